"""Cases are only judged, never run, so the cases with the same scene share one home and project."""

import functools
import os
from unittest import mock

import pytest

from handrail.testing import Project, scratch_environment
from support.command_cases import judge, prepare


@pytest.fixture(autouse=True)
def home():
    """Replaces the usual fixture, which would make a new home for each of thousands of cases."""


@pytest.fixture(scope="module")
def judge_in(tmp_path_factory):
    """A function that judges a command in the project that a scene describes."""

    @functools.cache
    def build(scene):
        home = tmp_path_factory.mktemp("home").resolve()
        environment = scratch_environment(home)
        with mock.patch.dict(os.environ, environment, clear=True):
            return prepare(Project.create(home / "project"), scene), environment

    def judge_there(scene, command, tool=None):
        project, environment = build(scene)
        with mock.patch.dict(os.environ, environment, clear=True):
            decision = judge(project, command, tool)
        assert not any(rule.startswith("handrail.") for rule in decision.rules), decision.reason
        return decision

    return judge_there
