"""The watcher that Windows uses, on scripted events. `tests/windows` gives it real ones."""

import os
import shutil

import pytest

from handrail_kit import _tree_watcher
from handrail_kit._tree_watcher import MARKERS, TreeWatcher


class ScriptedEvents:
    """Delivers what a test has queued one name at a time, and the marker's event after those."""

    def __init__(self, root, monkeypatch):
        self.queue, self.is_closed, self.is_silent = [], False, False
        unlink = os.unlink

        def noted(path, **options):
            unlink(path, **options)
            if MARKERS in os.fspath(path) and not self.is_silent:
                self.queue.append(os.path.relpath(path, root))

        monkeypatch.setattr(os, "unlink", noted)

    def take(self):
        if not self.queue:
            return []
        name = self.queue.pop(0)
        return None if name is None else [name]

    def close(self):
        self.is_closed = True


@pytest.fixture
def events(project, monkeypatch):
    for name in ("src/app.py", "src/Long report.txt", "src/deep/util.py", "build/out.js"):
        project.write(name, "one\n")
    return ScriptedEvents(project.root, monkeypatch)


@pytest.fixture
def watcher(project, events):
    watcher = TreeWatcher(project.root, events)
    for folder in ("", "src", "src/deep"):
        watcher.add(folder)
    return watcher


def test_it_waits_for_events_that_are_still_on_their_way(project, events, watcher):
    names = ["README.md", "src/app.py", "src/deep/util.py"]
    events.queue += names
    assert watcher.changes() == set(names)
    assert watcher.changes() == set()
    assert os.listdir(project.root / MARKERS) == []


def test_a_folder_that_was_not_added_is_left_out(project, events, watcher):
    project.write("build/more/new.js")
    events.queue += ["build/out.js", "build/more", "build/more/new.js", ".git/index"]
    assert watcher.changes() == set()


def test_new_and_removed_folders_are_named_as_folders(project, events, watcher):
    project.write("src/new/inner/file")
    shutil.rmtree(project.root / "src/deep")
    events.queue += ["src/new/inner/file", "src/new", "src/deep"]
    assert watcher.changes() == {"src/new/", "src/deep/"}


def test_a_folder_that_was_replaced_is_named(project, events, watcher):
    shutil.rmtree(project.root / "src/deep")
    (project.root / "build").rename(project.root / "src/deep")
    events.queue += ["src/deep", "build"]
    assert {"src/deep/", "build/"} <= watcher.changes()


@pytest.mark.parametrize("spelling", ["src/LONGRE~1.TXT", "src/long REPORT.txt"])
def test_a_file_that_is_deleted_under_another_spelling_keeps_its_name(
    project, events, watcher, spelling
):
    (project.root / "src/Long report.txt").unlink()
    events.queue.append(spelling)
    assert "src/Long report.txt" in watcher.changes()


@pytest.mark.parametrize("spelling", ["src/LONGRE~1.TXT", "SRC/app.py"])
def test_a_write_under_another_spelling_calls_for_a_full_look(
    events, watcher, monkeypatch, spelling
):
    monkeypatch.setattr(os.path, "lexists", lambda _: True)  # As on NTFS, the spelling is found.
    events.queue.append(spelling)
    assert watcher.changes() is None


def test_a_file_that_came_and_went_is_named(events, watcher):
    events.queue.append("src/app.py.tmp")
    assert watcher.changes() == {"src/app.py.tmp"}


def test_lost_events_call_for_a_full_look(events, watcher):
    events.queue += ["src/app.py", None]
    assert watcher.changes() is None


def test_silence_is_not_taken_for_no_change(project, events, watcher, monkeypatch):
    monkeypatch.setattr(_tree_watcher, "MARKER_SECONDS", 0.05)
    events.is_silent = True
    assert watcher.changes() is None
    with pytest.raises(OSError, match="no file events"):
        TreeWatcher(project.root, events)
    assert events.is_closed


def test_a_deleted_git_folder_calls_for_a_full_look_and_is_not_made_again(project, watcher):
    shutil.rmtree(project.root / ".git")
    assert watcher.changes() is None
    assert not (project.root / ".git").exists()
