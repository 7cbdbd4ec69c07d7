"""The engine follows a large project's file events, and still reports every loss."""

import shutil
import time

import pytest

from handrail_checkpoints import scanning, watchers
from handrail_kit import _windows_events, watching
from handrail_kit._tree_watcher import MARKERS


def make_watched_folder(root, folder, events):
    for _ in range(100):
        (root / folder).mkdir()
        (root / folder / "probe").touch()
        time.sleep(0.1)
        (root / folder / "probe").unlink()
        time.sleep(0.1)
        if f"{folder}/probe" in events.take():
            return
        (root / folder).rmdir()
    pytest.fail(f"No event arrives for {folder}.")


@pytest.fixture
def project(project, home, monkeypatch):
    """Wine reports only on folders that are newer than the watch, so the watch starts first."""
    monkeypatch.setattr(watching, "_LARGE_INDEX_BYTES", 0)
    for name in ("src/app.py", "src/deep/Zoë.py", "build/out.js"):
        project.write(name, "one\n")
    project.commit()
    old = project.root.rename(home / "old")
    project.root.mkdir()
    events = _windows_events.WindowsEvents(project.root)
    for folder in (".git", MARKERS, "src", "src/deep", "build"):
        make_watched_folder(project.root, folder, events)
    shutil.copytree(old, project.root, dirs_exist_ok=True)
    monkeypatch.setattr(_windows_events, "WindowsEvents", lambda _: events)
    yield project
    events.close()


@pytest.fixture
def watcher(project):
    watcher = watching.watcher_for(project.root)
    for folder in ("", "src", "src/deep"):
        watcher.add(folder)
    yield watcher
    watcher.close()


def test_each_change_is_named_at_once(project, watcher):
    for number in range(20):
        name = ("src/app.py", "src/deep/Zoë.py", f"new{number}")[number % 3]
        project.write(name, f"{number}\n")
        project.write("build/out.js", f"{number}\n")
        assert watcher.changes() == {name}
    (project.root / "src/app.py").rename(project.root / "app.py")
    assert watcher.changes() == {"src/app.py", "app.py"}
    shutil.rmtree(project.root / "src/deep")
    assert "src/deep/" in watcher.changes()
    assert watcher.changes() == set()


def test_a_burst_calls_for_a_full_look(project, watcher, monkeypatch):
    monkeypatch.setattr(_windows_events, "MOST_EVENTS", 0)
    project.write("src/app.py", "two\n")
    assert watcher.changes() is None


def test_a_small_project_is_not_watched(project, monkeypatch):
    monkeypatch.setattr(watching, "_LARGE_INDEX_BYTES", 10**6)
    with pytest.raises(OSError, match="too small"):
        watching.watcher_for(project.root)


def test_a_loss_is_reported_without_a_look_at_other_folders(project, monkeypatch):
    monkeypatch.setattr("handrail._lifetime.long_lived", True)
    project.use(only=["checkpoints", "shell"])
    notes = project.write("src/deep/notes.md", "the only copy\n")
    try:
        project.shell("./build")
        project.after_shell("./build")
        listed, entries = [], scanning._entries
        monkeypatch.setattr(scanning, "_entries", lambda path: listed.append(path) or entries(path))
        project.shell("./tidy")
        notes.unlink()
        assert "src/deep/notes.md" in project.after_shell("./tidy").findings[0].describe()
        assert listed == []
    finally:
        watchers.discard(project.root)
    assert project.cli("undo", "--yes").exit_code == 0
    assert notes.read_text() == "the only copy\n"
