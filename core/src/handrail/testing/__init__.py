"""pytest fixtures for plugin authors. pytest finds them once Handrail is installed.

def test_stops_deploys(handrail_project):
    handrail_project.use(my_plugin)
    assert handrail_project.shell("./deploy prod").verdict == "deny"
"""

import os
from pathlib import Path

import pytest

from handrail.testing._project import CliRun, Project, scratch_environment

__all__ = ["CliRun", "Project", "handrail_home", "handrail_project", "scratch_environment"]


@pytest.fixture
def handrail_home(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """An empty home, in an environment that holds nothing of the user's."""
    home = tmp_path_factory.mktemp("home").resolve()
    scratch = scratch_environment(home)
    for name in os.environ.keys() - scratch.keys():
        if not name.startswith(("PYTEST", "COV")):
            monkeypatch.delenv(name)
    for name, value in scratch.items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture
def handrail_project(handrail_home: Path) -> Project:
    """A git project with one commit, in a scratch home, guarded by all installed plugins."""
    return Project.create(handrail_home / "project")
