"""Cases are only judged, never run, so the cases with the same scene share one home and project."""

import functools
import os
from contextlib import contextmanager
from unittest import mock

import pytest

from handrail.testing import Project, scratch_environment
from support.command_cases import judge, prepare


@pytest.fixture(autouse=True)
def home():
    """Replaces the usual fixture, which would make a new home for each of thousands of cases."""


@pytest.fixture(scope="session")
def project_for(tmp_path_factory):
    """A context manager that gives the project which a scene describes, in its environment."""

    @functools.cache
    def build(scene):
        home = tmp_path_factory.mktemp("home").resolve()
        environment = scratch_environment(home)
        with mock.patch.dict(os.environ, environment, clear=True):
            return prepare(Project.create(home / "project"), scene), environment

    @contextmanager
    def entered(scene):
        project, environment = build(scene)
        with mock.patch.dict(os.environ, environment, clear=True):
            yield project

    return entered


@pytest.fixture(scope="module")
def judge_in(project_for):
    """A function that judges a command in the project that a scene describes."""

    def judge_there(scene, command, tool=None):
        with project_for(scene) as project:
            decision = judge(project, command, tool)
        assert not any(rule.startswith("handrail.") for rule in decision.rules), decision.reason
        return decision

    return judge_there
