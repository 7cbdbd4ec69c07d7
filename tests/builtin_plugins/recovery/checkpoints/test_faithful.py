"""Undo writes the true file or says that it could not, and a failed checkpoint is never silent."""

import sqlite3
from contextlib import closing

import pytest

from handrail.git import GitError, Repository
from handrail.state import state_dir


def undo(project, *args):
    return project.cli("undo", "--yes", "--json", *args)


def add_rows(database, count):
    database.executemany("insert into t values (?)", [("x" * 100,)] * count)
    database.commit()


def open_database(project):
    database = sqlite3.connect(project.root / "db.sqlite3")
    database.executescript("pragma journal_mode = wal; create table if not exists t (a)")
    return database


def rows(project):
    with closing(open_database(project)) as database:
        return database.execute("select count(*) from t").fetchone()[0]


def test_the_journal_of_a_database_that_was_closed_is_not_restored(project):
    server = open_database(project)
    add_rows(server, 50)
    leftovers = [project.write(name, "4242\n") for name in ("server.pid", "run/app.lock")]
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    project.shell("make")
    add_rows(server, 50)
    server.close()
    for path in leftovers:
        path.unlink()
    assert [step["path"] for step in undo(project).data["files"]] == ["notes.md"]
    assert rows(project) == 100
    assert undo(project).error["code"] == "nothing_to_undo"


def test_a_deleted_database_comes_back_with_the_rows_in_its_journal(project):
    with closing(open_database(project)) as server:
        add_rows(server, 50)
        project.shell("make tidy")
        for path in project.root.glob("db.sqlite3*"):
            path.unlink()
    assert undo(project).exit_code == 0
    assert rows(project) == 50


def test_a_filtered_file_is_restored_truly_or_named(project):
    project.git("config", "filter.strip.clean", "grep -v output")
    project.write(".gitattributes", "*.ipynb filter=strip\n")
    path = project.write("study.ipynb", "code\noutput\n")
    project.commit()
    project.git("status")
    project.shell("make tidy")
    path.unlink()
    done = undo(project)
    if path.exists():
        assert path.read_text() == "code\noutput\n"
    else:
        assert (done.exit_code, list(done.data["skipped"])) == (1, ["study.ipynb"])


def test_line_endings_come_back_as_they_were_under_autocrlf(project):
    project.git("config", "core.autocrlf", "true")
    files = {"run.sh": b"echo\n", "run.bat": b"echo\r\n"}
    for name, content in files.items():
        project.write(name, content)
    project.commit()
    project.shell("make tidy")
    for name in files:
        (project.root / name).unlink()
    undo(project)
    assert {name: (project.root / name).read_bytes() for name in files} == files


@pytest.mark.parametrize("trouble", ["slow", "index", "HEAD"])
def test_undo_and_the_list_do_not_need_git(project, monkeypatch, trouble):
    def too_slow(*_, **__):
        raise GitError("`git status` took over 3 seconds.")

    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    if trouble == "slow":
        monkeypatch.setattr(Repository, "look", too_slow)
    else:
        project.write(f".git/{trouble}", "damaged")
    assert project.cli("checkpoints", "--json").data["total"] == 1
    undo(project)
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_a_failed_checkpoint_is_told_and_shown_until_it_is_fixed(project):
    def status():
        checks = project.cli("status", "--json").stdout
        return "None can be taken" in checks

    obstacle = project.write(state_dir() / "checkpoints", "a file in the folder's place")
    assert project.shell("make").rules == ["checkpoints.failed"]
    assert status()
    obstacle.unlink()
    assert project.shell("make").verdict == "pass"
    assert not status()
