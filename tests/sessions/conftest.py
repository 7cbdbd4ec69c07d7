import os

import pytest

from support.sessions import Agent


@pytest.fixture
def project(project):
    project.write(".gitignore", ".env\n*.sqlite3\nrecordings/\n")
    project.write("src/app.py", "one\ntwo\nthree\n")
    project.write("src/util.py", "LIMIT = 1\n")
    project.commit()
    return project


@pytest.fixture
def agent(project):
    return Agent(project).start()


@pytest.fixture
def unreadable(home, monkeypatch):
    """Turns a shell command into the call of a program whose effects Handrail cannot know."""
    program = home / "bin/mystery"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nexec bash -c "$(cat ~/bin/task)"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{program.parent}")

    def disguise(command):
        program.with_name("task").write_text(command)
        return "mystery"

    return disguise
