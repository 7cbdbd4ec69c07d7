import pytest

from support.workflow import Agent, shop


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return project.use(only=("workflow", "shell", "secrets"))


@pytest.fixture
def agent(project):
    return Agent(shop(project))
