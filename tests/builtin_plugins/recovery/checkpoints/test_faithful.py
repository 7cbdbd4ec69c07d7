"""Undo writes the true file or says that it could not, and a failed checkpoint is never silent."""

import sqlite3
import subprocess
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


def test_a_filtered_file_comes_back_unfiltered(project):
    project.git("config", "filter.strip.clean", "grep -v output")
    project.write(".gitattributes", "*.ipynb filter=strip\n")
    path = project.write("study.ipynb", "code\noutput\n")
    project.commit()
    project.git("status")
    project.shell("make tidy")
    path.unlink()
    assert undo(project).exit_code == 0
    assert path.read_text() == "code\noutput\n"


def test_a_committed_file_keeps_a_mode_that_git_does_not_record(project):
    path = project.root / "src/util.py"
    path.chmod(0o600)
    project.git("status")
    project.shell("make tidy")
    path.unlink()
    undo(project)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.tools
@pytest.mark.parametrize("tool", ["lfs", "crypt"])
def test_files_behind_real_filters_come_back_as_they_were(agent, project, tool):
    setup = {
        "lfs": "git lfs install --local; git lfs track '*.bin'",
        "crypt": "git crypt init; echo '*.bin filter=git-crypt diff=git-crypt' > .gitattributes",
    }
    path = project.write("model.bin", "true content\n")
    subprocess.run(
        f"{setup[tool]}; git add -A; git commit -m x", shell=True, cwd=project.root, check=True
    )
    agent.script("rm model.bin")
    assert undo(project).exit_code == 0
    assert path.read_text() == "true content\n"


def test_an_open_database_is_restored_under_its_own_locks(agent, project):
    with closing(open_database(project)) as server:
        add_rows(server, 5000)
        project.shell("make tidy")
        server.executescript("delete from t")
        assert "db.sqlite3 (overwritten)" in agent.report(project.after_shell("make tidy"))
        saved = undo(project).data["undo_checkpoint"]
        assert server.execute("select count(*) from t").fetchone() == (5000,)
        assert server.execute("pragma integrity_check").fetchone() == ("ok",)
        undo(project, saved)
        assert server.execute("select count(*) from t").fetchone() == (0,)


def test_ordinary_writes_to_a_database_are_no_loss(agent, project):
    with closing(open_database(project)) as server:
        add_rows(server, 50)
        project.shell("make test")
        server.executescript("update t set a = random(); delete from t where rowid < 5")
        assert agent.report(project.after_shell("make test")) == ""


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
        monkeypatch.setattr(Repository, "run", too_slow)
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
