import errno
import itertools
import os
import shutil
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from handrail import Delete, Event, Read, Registry
from handrail.git import Repository
from handrail.state import state_dir
from handrail.testing import Project
from handrail_checkpoints import database, keeping, pruning, scanning, stores
from handrail_checkpoints.project import opened
from handrail_checkpoints.record import Record


def listed(project):
    return project.cli("checkpoints", "--json", "--limit", 1000).data["checkpoints"]


def delete(project, name):
    return project.tool("Delete", Delete(path=project.root / name, spelled=name), kind="write")


def assert_whole(project):
    with opened(project.context(), project.root) as store:
        versions = store.record.versions("kind = 'file' AND problem = ''")
        assert store.problems(versions) == {}
        assert [len(store.read(version)) for version in versions] == [v.size for v in versions]


def test_reads_and_dry_runs_store_nothing(project):
    project.tool("Read", Read(path=project.root / "notes.md"), kind="read")
    project.cli("check", "make tidy; rm notes.md")
    project.cli("checkpoints")
    assert not (state_dir() / "checkpoints").exists()


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    time.sleep(0.03)
    project.shell("make")
    before = (project.root / "notes.md").stat()
    os.utime(
        project.write("notes.md", "THE ONLY COPY\n"), ns=(before.st_atime_ns, before.st_mtime_ns)
    )
    project.shell("make")
    assert len(listed(project)) == 2


def test_the_store_is_private_and_deduplicated(project):
    data = os.urandom(100_000)
    for name in "abcd":
        project.write(name, data)
        project.shell("make")
    paths = list((state_dir() / "checkpoints").rglob("*"))
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths if path.is_dir())
    assert sum(path.stat().st_size for path in paths if path.is_file()) < 300_000


def test_without_a_redactor_no_argument_is_stored(project):
    project.use(only=["checkpoints", "shell"]).shell("deploy --password hunter2 | sort")
    assert listed(project)[0]["command"] == "deploy, sort"


def test_an_uncertain_folder_keeps_every_worktree(project):
    project.git("worktree", "add", "-q", "../linked")
    event = Event.for_command("make tidy", project.root)
    tool = replace(event.tool, effects=(replace(event.tool.effects[0], cwd_known=False),))
    project.event("before_tool", tool=tool)
    assert len(listed(Project(project.root.parent / "linked"))) == 1


def test_a_named_file_in_an_ignored_folder_is_kept(project):
    path = project.write("data/table.csv", "rows\n")
    assert delete(project, "data/table.csv").verdict == "pass"
    path.unlink()
    project.cli("undo", "--yes")
    assert path.read_text() == "rows\n"


@pytest.mark.parametrize("cause", ["unwritable", "off"])
def test_without_a_checkpoint_only_deletes_of_uncommitted_work_stop(project, cause):
    if cause == "off":
        project.user_policy("[checkpoints]\nenabled = false\n")
    else:
        project.write(state_dir() / "checkpoints", "a file in the folder's place")
    assert delete(project, "notes.md").rules == ["checkpoints.unkept"]
    assert not delete(project, "src/util.py").verdict.stops
    assert not project.shell("make").verdict.stops
    statuses = [
        c.status for c in Registry(project.context()).health("status") if c.name == "checkpoints"
    ]
    assert statuses == ["warn" if cause == "off" else "fail"]


def test_calls_at_once_leave_the_store_whole(project):
    def work(number):
        project.write(f"{number}.txt", str(number))
        return project.shell("make").verdict

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(8))) == {"pass"}
    assert_whole(project)


def undo(project, *args):
    return project.cli("undo", "--yes", "--json", *args)


def test_an_unchanged_tree_starts_no_git_and_keeps_its_checkpoint(agent, project):
    for _ in range(2):
        time.sleep(0.03)
        agent.run("make", does="true")
    (first,) = listed(project)
    with (
        mock.patch.object(Repository, "run", side_effect=AssertionError),
        mock.patch.object(keeping.Keeper, "keep", side_effect=AssertionError),
    ):
        assert agent.script("true").verdict == "pass"
    assert [(c["id"], c["command"]) for c in listed(project)] == [(first["id"], "make tidy")]


def test_a_denied_or_unanswered_call_labels_no_checkpoint(project):
    project.shell("make")
    assert project.shell("git reset --hard").verdict == "deny"
    assert project.shell("rm .env").verdict == "ask"
    project.write("notes.md", "edited by hand\n")
    assert project.shell("git reset --hard").verdict == "deny"
    assert [each["command"] for each in listed(project)] == ["make"]


@pytest.mark.parametrize("name", ["data/labels.csv", "media/a/b.png", "recordings/take1.wav"])
def test_ignored_data_is_kept(agent, project, name):
    project.write(".git/info/exclude", "media/\nrecordings/\n")
    content = os.urandom(2 << 20)
    path = project.write(name, content)
    assert name in agent.report(agent.script(f"rm -r {name.split('/')[0]}"))
    assert undo(project).exit_code == 0
    assert path.read_bytes() == content


def test_generated_files_are_not_kept(agent, project):
    for name in ("node_modules/a/b.js", "env/pyvenv.cfg", "env/lib/c.py", "src/d.pyc"):
        project.write(name)
    assert agent.report(agent.script("rm -r node_modules env build src/d.pyc")) == ""
    assert undo(project).error["code"] == "nothing_to_undo"


@pytest.fixture
def large(project):
    project.user_policy("[checkpoints]\nmax_file_mb = 1\nmax_size_mb = 8\n")
    content = b"".join(b"%d\n" % number for number in range(400_000))
    return project.write("big.csv", content), content


def test_a_large_file_is_kept_against_a_delete_without_a_copy(agent, project, large):
    path, content = large
    agent.script("true")
    assert project.cli("checkpoints", "--json").data["bytes"] < 1 << 20
    assert "big.csv (deleted)" in agent.report(agent.script("rm big.csv"))
    assert undo(project).exit_code == 0
    assert path.read_bytes() == content


@pytest.mark.parametrize("command", ["sort big.csv > big.csv", "truncate -s 9 big.csv"])
def test_a_large_file_is_copied_before_a_call_that_rewrites_it(agent, project, large, command):
    agent.script("true")
    assert "big.csv (" in agent.report(agent.run(command))
    assert undo(project).exit_code == 0
    assert large[0].read_bytes() == large[1]


def test_the_link_to_a_large_file_does_not_make_gzip_refuse_it(agent, project, large):
    agent.script("true")
    assert agent.report(agent.run("gzip big.csv")) == ""


def test_a_rewrite_of_a_file_that_is_too_large_to_copy_stops(agent, project, large):
    project.write("big.csv", large[1] * 4)
    assert project.shell("sort big.csv > big.csv").rules == ["checkpoints.unkept"]
    assert project.cli("undo", "--json").error["code"] == "nothing_to_undo"
    assert project.shell("rm big.csv").verdict == "pass"
    assert project.shell("echo 1 >> big.csv").verdict == "pass"


def test_a_large_file_that_a_script_rewrites_in_place_is_reported_as_not_kept(
    agent, project, large, monkeypatch
):
    monkeypatch.setattr("handrail_checkpoints.filesystem.reflink", lambda *_: False)
    assert agent.report(agent.script("echo 1 >> big.csv")) == ""
    assert "big.csv (emptied; NOT KEPT" in agent.report(agent.script(": > big.csv"))
    done = undo(project)
    assert (done.exit_code, list(done.data["skipped"])) == (1, ["big.csv"])


def test_many_files_crowd_out_nothing(agent, project, monkeypatch):
    monkeypatch.setattr(scanning, "MOST_NEW_FILES", 900)
    for number in range(800):
        project.write(f"data/a/{number}.csv", f"row {number}\n")
    for number in range(200):
        project.write(f"data/b/{number}.csv")
    report = agent.report(agent.script(": > notes.md; rm -r data"))
    assert "data/b (deleted; NOT KEPT: it holds too many files)" in report
    assert list(undo(project).data["skipped"]) == ["data/b"]
    assert (project.root / "notes.md").read_text() == "the only copy\n"
    assert all((project.root / f"data/a/{n}.csv").read_text() == f"row {n}\n" for n in range(800))


def test_files_that_were_only_linked_are_copied_before_later_calls(agent, project):
    paths = [project.write(f"data/{number}.csv", f"row {number}\n") for number in range(700)]
    for _ in range(2):
        agent.script("true")
    assert {path.stat().st_nlink for path in paths} == {1}
    assert "NOT KEPT" not in agent.report(agent.script("for f in data/*; do : > $f; done"))
    assert undo(project).exit_code == 0
    assert [path.read_text() for path in paths] == [f"row {n}\n" for n in range(700)]


@pytest.mark.parametrize("how", ["skip-worktree", "hard link", "mmap"])
def test_edits_that_git_or_the_watcher_misses_are_kept(agent, project, home, how):
    import mmap

    path = project.root / "src/util.py"
    project.git(
        "update-index",
        "--skip-worktree" if how == "skip-worktree" else "--no-skip-worktree",
        "src/util.py",
    )
    for _ in range(2):
        time.sleep(0.03)
        agent.script("true")
    if how == "hard link":
        os.link(path, home / "link")
    with (
        open(home / "link" if how == "hard link" else path, "r+b") as file,
        mmap.mmap(file.fileno(), 0) as view,
    ):
        view[:5] = b"LIMIT"
        assert "src/util.py" in agent.report(agent.script("rm src/util.py"))
    undo(project)
    assert path.read_text() == "LIMIT\n"


def test_files_outside_the_project_are_kept_when_a_call_names_them(agent, project, home):
    path = project.write(home / ".zshrc", "export EDITOR=vim\n")
    path.chmod(0o600)
    assert agent.service.not_kept([path], in_place=True) == {}
    assert agent.report(agent.run("sed -i s/vim/nano/ ~/.zshrc")) == ""
    undo(project, "~/.zshrc")
    assert path.read_text() == "export EDITOR=vim\n"
    assert str(path) in agent.report(agent.run("rm ~/.zshrc"))
    undo(project)
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("export EDITOR=vim\n", 0o600)


def test_the_last_edit_of_a_turn_is_kept_without_an_after_tool_event(agent, project):
    project.propose("late.py", "last edit\n")
    path = project.write("late.py", "last edit\n")
    project.event("stop")
    path.unlink()
    undo(project, "late.py")
    assert path.read_text() == "last edit\n"


def test_checkpoints_follow_a_renamed_project(agent, project):
    agent.script("rm notes.md src/util.py")
    renamed = Project(project.root.rename(project.root.with_name("renamed")))
    Project.create(project.root)
    assert undo(renamed).exit_code == 0
    assert (renamed.root / "src/util.py").read_text() == "limit\n"
    assert listed(project) == []


def test_thinning_takes_the_agents_intermediate_versions_and_not_a_persons(agent, project):
    project.user_policy("[checkpoints]\nmax_size_mb = 1\n")
    agent.run("echo rewritten > notes.md")
    for _ in range(12):
        agent.script("head -c 200000 /dev/urandom > model.bin")
    with opened(project.context(), project.root) as store:
        assert store.contents.size < 1.2 * (1 << 20)
    assert_whole(project)
    undo(project)
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_a_version_is_kept_for_the_full_time_after_it_was_replaced(project, monkeypatch):
    def on_day(day):
        monkeypatch.setattr(time, "time", lambda: start + day * pruning.DAY)
        project.write("src/app.py", f"day {day}\n")
        project.shell("make")

    start, other = time.time(), Project.create(project.root.parent / "other")
    other.shell("make")
    on_day(0)
    on_day(20)
    on_day(33)
    assert listed(other) == []
    undo(project, listed(project)[-1]["id"], "src/app.py")
    assert (project.root / "src/app.py").read_text() == "day 0\n"
    on_day(60)
    on_day(80)
    assert len(listed(project)) == 2
    assert_whole(project)


def fail_at(step, failure):
    """A replacement for the one method through which the record is read and written."""
    count, execute = itertools.count(), Record.execute
    return lambda *args: failure() if next(count) == step else execute(*args)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_leaves_earlier_checkpoints_whole(project):
    project.use(only=["checkpoints"]).shell("make tidy")
    (project.root / "notes.md").unlink()
    project.shell("make")
    for step in itertools.count(0, 3):
        project.write("src/app.py", f"try {step}\n" * 50_000)
        if (child := os.fork()) == 0:
            Record.execute = fail_at(step, lambda: os.kill(os.getpid(), 9))
            project.shell("make")
            os._exit(0)
        killed = os.waitpid(child, 0)[1]
        assert_whole(project)
        if not killed:
            break
    assert step > 12
    undo(project, "notes.md")
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_a_full_disk_is_told_and_loses_nothing(agent, project, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    agent.script("rm notes.md")
    project.write("src/app.py", "newer work\n")
    with monkeypatch.context() as patch:
        patch.setattr(Record, "save_call", full)
        assert "No space left" in project.shell("make").reason
        assert delete(project, "src/app.py").rules == ["checkpoints.unkept"]
        assert "No space left" in str(Registry(project.context()).health("status"))
        assert undo(project).error["code"] == "checkpoint_failed"
    agent.script("rm src/app.py")
    assert [undo(project).exit_code for _ in range(2)] == [0, 0]
    assert (project.root / "src/app.py").read_text() == "newer work\n"
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_a_damaged_record_is_set_aside_but_a_newer_one_is_left_alone(project):
    project.shell("make")
    record = stores.folder_of(project.root) / "record.sqlite3"
    record.write_text("damaged" * 100)
    assert project.shell("make").rules == ["checkpoints.failed"]
    assert delete(project, "notes.md").verdict == "pass"
    with closing(sqlite3.connect(record)) as database:
        database.execute("pragma user_version = 3")
    before = record.read_bytes()
    assert delete(project, "notes.md").rules == ["checkpoints.unkept"]
    assert record.read_bytes() == before


def test_only_a_person_can_purge(project):
    project.shell("make")
    assert "in 1 project" in project.cli("checkpoints").stdout
    assert project.cli("checkpoints", "--purge", "--json").error["code"] == "needs_person"
    project.cli("checkpoints", "--purge", stdin="n\n", person=True)
    assert len(listed(project)) == 1
    assert "Freed" in project.cli("checkpoints", "--purge", stdin="y\n", person=True).stdout
    assert not (state_dir() / "checkpoints").exists()


def test_a_project_too_large_for_one_look_is_taken_in_over_several(agent, project, monkeypatch):
    monkeypatch.setattr(scanning, "MOST_TAKEN_AT_ONCE", 10)
    for number in range(30):
        project.write(f"deep/{number // 5}/er/{number}.py", f"module {number}\n")
    project.git("add", "deep")
    project.git("commit", "-m", "Add modules")
    project.write("deep/5/er/draft.md", "uncommitted\n")
    assert "deep/5/er/draft.md" in agent.report(agent.script("rm deep/5/er/draft.md"))
    for _ in range(4):
        agent.script("true")
    assert [change.path for change in agent.service.changed_files()] == ["deep/5/er/draft.md"]
    agent.script("rm -r deep")
    assert len(undo(project).data["files"]) == 30


def test_the_agents_deleted_large_files_do_not_fill_the_disk(agent, project, large, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: mock.Mock(free=4 * (5 << 20)))
    agent.script("rm big.csv")
    for _ in range(6):
        agent.script("head -c 2000000 /dev/urandom > build.img")
        agent.script("rm build.img")
    assert project.cli("checkpoints", "--json").data["bytes"] < 9 << 20
    undo(project)
    assert large[0].read_bytes() == large[1]


def test_status_and_the_listing_give_the_same_disk_space(agent, project):
    project.write("data/large.bin", os.urandom(300_000))
    agent.script("rm data/large.bin notes.md")
    listing = project.cli("checkpoints", "--json").data
    (check,) = (c for c in Registry(project.context()).health("status") if c.name == "checkpoints")
    assert check.data["bytes"] == listing["bytes"] > 300_000


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="it counts Linux's descriptors")
def test_calls_at_the_same_time_leave_no_descriptor_open(home):
    def descriptors():
        return sum(home in link.resolve().parents for link in Path("/proc/self/fd").iterdir())

    def connect(times):
        with ExitStack() as stack:
            for _ in range(times):
                stack.enter_context(database.connected(home / "store", reuse=True))
        database.release_spare_descriptors()

    connect(1)
    alone = descriptors()
    connect(4)
    assert descriptors() == alone > 0
