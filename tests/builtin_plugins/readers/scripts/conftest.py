import pytest

from support.effects import furnish


@pytest.fixture
def project(handrail_project):
    return furnish(handrail_project).use(only=["shell", "code", "scripts"])
