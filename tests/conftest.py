import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(handrail_home):
    """Every test gets a scratch home."""
    return handrail_home


@pytest.fixture
def project(handrail_project):
    return handrail_project
