import errno
import itertools
import os
import shutil
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from handrail import Delete, Event, Read, Registry
from handrail.git import Repository
from handrail.state import stamp, state_dir
from handrail.testing import Project
from handrail_checkpoints import pruning
from handrail_checkpoints.vault import Vault

FORMATS = Path(__file__).parents[3] / "formats"


def listed(project):
    return project.cli("checkpoints", "--json", "--limit", 1000).data["checkpoints"]


def delete(project, name):
    return project.tool("Delete", Delete(path=project.root / name, spelled=name), kind="write")


def assert_whole(project):
    vault = Vault(project.root)
    for checkpoint in vault.checkpoints():
        vault.lost(checkpoint)
        for kept in vault.tree(checkpoint).files.values():
            assert len(vault.get(kept.content)) == kept.size


def test_reads_and_dry_runs_store_nothing(project):
    project.tool("Read", Read(path=project.root / "notes.md"), kind="read")
    project.cli("check", "make tidy; rm notes.md")
    project.cli("checkpoints")
    assert not (state_dir() / "checkpoints").exists()


def test_an_unchanged_tree_costs_one_git_status_and_keeps_its_checkpoint(project):
    time.sleep(0.03)
    project.shell("make")
    (first,) = listed(project)
    with (
        mock.patch.object(Repository, "run", autospec=True, side_effect=Repository.run) as git,
        mock.patch("handrail_checkpoints.capture.Capture._copy") as copy,
    ):
        assert project.shell("make tidy").verdict == "pass"
    assert [call.args[1] for call in git.call_args_list] == ["status"]
    assert not copy.called
    assert [(c["id"], c["command"]) for c in listed(project)] == [(first["id"], "make tidy")]


def test_an_unchanged_tree_leaves_the_list_unwritten_and_damaged_notes_cost_nothing(project):
    time.sleep(0.03)
    project.shell("make")
    vault = Vault(project.root)
    written = stamp(vault.index.path)
    project.shell("make tidy")
    assert stamp(vault.index.path) == written
    (project.root / "notes.md").unlink()
    project.shell("make test")
    assert [each["command"] for each in listed(project)] == ["make test", "make tidy"]
    for note in (vault.latest, vault.stamps):
        note.path.write_text('{"version": 1, "da')
    assert delete(project, "src/app.py").verdict == "pass"
    assert_whole(project)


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
    for name in "abc":
        project.write(name, data)
        project.shell("make")
    paths = list((state_dir() / "checkpoints").rglob("*"))
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in paths)
    assert sum(path.stat().st_size for path in paths if path.is_file()) < 120_000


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


def test_says_what_is_too_large_and_stops_its_delete(project):
    project.user_policy("[checkpoints]\nmax_file_mb = 1\n")
    for name in ("film.mov", "build/big.bin"):
        project.write(name, b"x" * (2 << 20))
    assert project.shell("make").verdict == "pass"
    assert "film.mov: too large (2.0 MiB)" in project.cli("checkpoints").stdout
    assert delete(project, "film.mov").rules == ["checkpoints.unkept"]
    assert project.cli("check", "rm film.mov").exit_code == 1
    assert delete(project, "build/big.bin").verdict == "pass"
    (project.root / "film.mov").unlink()
    assert "film.mov was not kept: too large (2.0 MiB)" in project.cli("undo").stderr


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


def test_pruning_by_size_takes_last_what_precedes_a_loss(project):
    project.user_policy("[checkpoints]\nmax_size_mb = 1\n")
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    for _ in range(8):
        project.write("model.bin", os.urandom(300_000))
        project.shell("make")
    assert sum(path.stat().st_size for path in Vault(project.root).objects.iterdir()) < 1 << 20
    assert_whole(project)
    project.cli("undo", "--yes")
    assert (project.root / "notes.md").exists()


def test_pruning_by_count_and_age(project, monkeypatch):
    monkeypatch.setattr(pruning, "MOST_CHECKPOINTS", 5)
    other = Project.create(project.root.parent / "other")
    other.shell("make")
    for number in range(8):
        project.write("notes.md", str(number))
        project.shell("make")
    assert 4 <= len(listed(project)) <= 5
    later = time.time() + 15 * pruning.DAY
    monkeypatch.setattr(time, "time", lambda: later)
    project.write("notes.md", "new")
    project.shell("make")
    assert len(listed(project)) == 1
    assert listed(other) == []
    assert_whole(project)


def test_calls_at_once_leave_the_store_whole(project):
    def work(number):
        project.write(f"{number}.txt", str(number))
        return project.shell("make").verdict

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(8))) == {"pass"}
    assert_whole(project)


def fail_at(step, failure):
    """Wrap the two operations through which the store changes."""
    count = itertools.count()

    def wrap(operation):
        return lambda *args, **kw: failure() if next(count) == step else operation(*args, **kw)

    return wrap(Path.replace), wrap(Path.unlink)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_leaves_earlier_checkpoints_whole(project, monkeypatch):
    monkeypatch.setattr(pruning, "MOST_CHECKPOINTS", 2)
    project.use(only=["checkpoints"]).shell("make tidy")
    (project.root / "notes.md").unlink()
    project.shell("make")
    for step in itertools.count():
        project.write("src/app.py", f"try {step}\n")
        if (child := os.fork()) == 0:
            Path.replace, Path.unlink = fail_at(step, lambda: os.kill(os.getpid(), 9))
            project.shell("make")
            os._exit(0)
        killed = os.waitpid(child, 0)[1]
        assert_whole(project)
        if not killed:
            break
    assert step > 6
    project.cli("undo", "--yes")
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_a_full_disk_at_any_step_loses_nothing(project, monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    stored = set(Vault(project.root).objects.iterdir())
    for step in range(4):
        project.write("src/app.py", f"try {step}\n")
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", fail_at(step, full)[0])
            assert "No space left" in delete(project, "src/app.py").reason
        assert set(Vault(project.root).objects.iterdir()) == stored
        assert_whole(project)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail_at(0, full)[0])
        assert project.cli("undo", "--yes", "--json").error["code"] == "checkpoint_failed"
    project.cli("undo", "--yes")
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_opens_a_store_of_the_first_format(home):
    project = Project(home / "plain")
    project.root.mkdir()
    shutil.copytree(FORMATS / "checkpoints-1", Vault(project.root).objects.parent)
    assert listed(project)[0]["command"] == "make tidy"
    project.cli("undo", "--yes")
    assert (project.root / "notes.md").read_text() == "the only copy\n"


def test_an_emptied_list_starts_anew_but_a_newer_one_is_left_alone(project):
    project.shell("make")
    index = Vault(project.root).index.path
    index.write_text("")
    assert delete(project, "notes.md").verdict == "pass"
    assert len(listed(project)) == 1
    index.write_text('{"version": 2}')
    assert delete(project, "notes.md").rules == ["checkpoints.unkept"]
    assert index.read_text() == '{"version": 2}'
