"""Checkpoints that version 0.1 stored still restore, and so do those of today's format."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handrail.testing import Project
from handrail_checkpoints import stores

FORMATS = Path(__file__).parents[3] / "formats"


def undo(project, *args):
    return project.cli("undo", "--yes", "--json", *args)


def texts(project, *names):
    return [(project.root / name).read_bytes() for name in names]


@pytest.mark.parametrize("sample", ["checkpoints-1", "checkpoints-2"])
def test_a_store_without_git(home, sample):
    project = Project(home / "plain")
    project.root.mkdir()
    store = shutil.copytree(FORMATS / sample, stores.folder_of(project.root))
    if (dump := store / "record.sql").exists():
        with closing(sqlite3.connect(store / "record.sqlite3")) as record:
            record.executescript(dump.read_text())
    (listed,) = project.cli("checkpoints", "--json").data["checkpoints"]
    assert listed["command"] == "make tidy"
    undo(project)
    assert texts(project, "notes.md") == [b"the only copy\n"]


def commit_as_in_the_sample(project, monkeypatch):
    for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
        monkeypatch.setenv(name, "2026-01-01T00:00:00Z")
    project.write(".gitattributes", "*.bat text eol=crlf\n")
    project.write(".gitignore", "data/\n")
    project.write("go.bat", b"echo\r\n")
    project.write("app.py", "one\n")
    project.write("util.py", "limit\n")
    project.git("init", "-q", "-b", "main", "--template=")
    project.commit()


@pytest.fixture
def upgraded(home, monkeypatch):
    """In the sample, `make tidy` deleted notes.md and util.py, and `make clean` came last."""
    project = Project(home / "upgraded")
    commit_as_in_the_sample(project, monkeypatch)
    project.write("app.py", "an afternoon of work\n")
    project.write("data/rows.csv", "never kept before\n")
    (project.root / "util.py").unlink()
    store = shutil.copytree(FORMATS / "checkpoints-1-git", stores.folder_of(project.root))
    first = json.loads((store / "index.json").read_text())["data"]["checkpoints"][0]
    monkeypatch.setattr("time.time", lambda: first["time"] + 60)
    return project, first["id"]


def test_its_losses_and_staged_versions_come_back(upgraded):
    project, first = upgraded
    listed = project.cli("checkpoints", "--json").data["checkpoints"]
    assert [each["command"] for each in listed] == ["make clean", "make tidy"]
    assert (listed[1]["id"], list(listed[1]["lost"])) == (first, ["notes.md", "util.py"])
    assert undo(project).exit_code == 0
    assert texts(project, "notes.md", "util.py") == [b"the only copy\n", b"limit\n"]
    undo(project, first, "--staged")
    assert texts(project, "app.py") == [b"staged\n"]


def test_what_its_last_call_destroyed_comes_back_and_nothing_is_removed(upgraded):
    project, _ = upgraded
    for name in ("app.py", "go.bat"):
        (project.root / name).unlink()
    last = project.cli("checkpoints", "--json").data["checkpoints"][0]["id"]
    assert undo(project, last).exit_code == 0
    assert texts(project, "app.py", "go.bat") == [b"an afternoon of work\n", b"echo\r\n"]
    assert texts(project, "data/rows.csv") == [b"never kept before\n"]
