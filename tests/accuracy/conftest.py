"""Cases are only judged, never run, so the cases of a module can share one home and project."""

import os
from unittest import mock

import pytest

from handrail.testing import Project, scratch_environment
from support.command_cases import furnish, judge


@pytest.fixture(autouse=True)
def home():
    """Replaces the usual fixture, which would make a new home for each of thousands of cases."""


@pytest.fixture(scope="module")
def make_judge(tmp_path_factory):
    """Furnishes a project in a new home, and gives a function that judges a command there."""

    def make(*, dirty, files=()):
        home = tmp_path_factory.mktemp("home").resolve()
        environment = scratch_environment(home)
        with mock.patch.dict(os.environ, environment, clear=True):
            project = furnish(Project.create(home / "project"), dirty=dirty)
        for name, text in dict(files).items():
            project.write(name, text)

        def judge_there(command):
            with mock.patch.dict(os.environ, environment, clear=True):
                decision = judge(project, command)
            assert not any(rule.startswith("handrail.") for rule in decision.rules), decision.reason
            return decision

        return judge_there

    return make
