"""The engine's followed status is git's own, whatever happens to the tree."""

import random
import shutil
import subprocess
import sys
from contextlib import suppress
from unittest import mock

import pytest

from handrail.git import Repository
from handrail_kit import _folder_watcher, following
from handrail_kit.following import followed_status

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it follows Linux's file events")
FOLDERS = ("", "src/", "src/deep/", "build/", "build/sub/", "new/", "new/build/", "odd *[é]/")
FILES = ("a.py", "b.log", "-c", "src", "build")
FLAGS = ("--skip-worktree", "--no-skip-worktree", "--assume-unchanged", "--no-assume-unchanged")
IGNORES = ("", "build/\n", "*.log\n", "build/*\n!build/sub/\n", "/new\n", "*\n")


@pytest.fixture
def follow(project, monkeypatch):
    monkeypatch.setattr(_folder_watcher, "_is_local", lambda _: True)
    monkeypatch.setattr("handrail._lifetime.long_lived", True)
    follower = following._Follower()
    return lambda: follower.status(Repository.find(project.root))


def disturb(project, chance):
    def place():
        return project.root / (chance.choice(FOLDERS) + chance.choice(FILES))

    def folder():
        return project.root / chance.choice(FOLDERS[1:])

    def git(*words):
        subprocess.run(["git", *words], cwd=project.root, capture_output=True)

    on_files = [
        lambda: project.write(place(), chance.choice(("one\n", "two\n", "three\n", ""))),
        lambda: place().unlink(),
        lambda: place().chmod(chance.choice((0o644, 0o755))),
        lambda: place().rename(place()),
        lambda: place().symlink_to("README.md"),
    ]
    rarer = [
        lambda: shutil.rmtree(folder()),
        lambda: folder().rename(folder()),
        lambda: folder().mkdir(parents=True),
        lambda: project.write(chance.choice(FOLDERS) + ".gitignore", chance.choice(IGNORES)),
        lambda: project.write(".git/info/exclude", chance.choice(IGNORES[:-1])),
        lambda: git("add", "-f", str(place())),
        lambda: (git("add", "-A"), git("commit", "-m", "Work")),
        lambda: git("reset", "--soft", "HEAD~"),
        lambda: git("stash", "-u"),
        lambda: git("rm", "--cached", str(place())),
        lambda: git("add", "--intent-to-add", str(place())),
        lambda: git("update-index", chance.choice(FLAGS), str(place())),
    ]
    with suppress(OSError):
        chance.choice(on_files[:1] * 6 + on_files * 3 + rarer)()


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_a_new_status_after_any_change(project, follow, seed):
    chance = random.Random(seed)
    for step in range(150):
        for _ in range(chance.randrange(3)):
            disturb(project, chance)
        assert follow() == Repository.find(project.root).status, step


def test_git_is_asked_only_about_what_changed(project, follow, monkeypatch):
    asked, look = [], Repository.look
    follow(), follow()
    monkeypatch.setattr(Repository, "look", lambda *args: asked.append(args[1:]) or look(*args))
    assert follow().entries == ()
    project.write("notes.md")
    assert [entry.name for entry in follow().entries] == ["notes.md"]
    project.write("new/deep/a.py")
    assert [entry.name for entry in follow().entries] == ["new/deep/a.py", "notes.md"]
    project.write("new/deep/b.py")
    assert len(follow().entries) == 3
    assert asked == [("notes.md",), ("new",), ("new",)]


def commit_files(project, *names):
    for name in names:
        project.write(name, "one\n")
    project.commit()


def test_git_is_not_asked_about_an_edit_that_changes_the_size(project, follow):
    commit_files(project, "a.py", "src/a.py")
    follow(), follow()
    project.write("src/draft.tmp", "one\ntwo\n").rename(project.root / "src/a.py")
    with mock.patch.object(Repository, "look", side_effect=AssertionError):
        followed = follow()
    assert followed == Repository.find(project.root).status
    assert [entry[:3] for entry in followed.entries] == [("src/a.py", ".", "M")]
    project.write("src/a.py", "one\n")
    assert follow().entries == ()


@pytest.mark.parametrize(
    "option", ["--index-version=4", "--split-index", "--skip-worktree", "--assume-unchanged"]
)
def test_an_unusual_index_is_left_to_git(project, follow, option):
    commit_files(project, "src/a.py", "src/b.py")
    project.git("update-index", option, "src/a.py")
    follow(), follow()
    project.write("src/a.py", "one\ntwo\n")
    (project.root / "src/b.py").unlink()
    assert follow() == Repository.find(project.root).status


def test_git_is_not_asked_again_about_a_file_that_it_does_not_track(project, follow, monkeypatch):
    project.write(".git/info/exclude", "*.log\n")
    names = ["notes.md", "server.log"]
    for name in names:
        project.write(name, "one\n")
    follow(), follow()
    monkeypatch.delattr(Repository, "look")
    for name in names:
        project.write(name, "two\n")
    assert [entry.name for entry in follow().entries] == names


def test_an_inner_repository_is_followed_too(project, follow):
    project.write("inner/file")
    follow(), follow()
    project.git("init", "-q", "inner")
    for _ in range(3):
        project.git("-C", "inner", "commit", "--allow-empty", "-m", "Work")
        assert follow() == Repository.find(project.root).status
        project.commit()
        follow(), follow()
    with mock.patch.object(Repository, "look", side_effect=AssertionError):
        assert follow().entries == ()


def test_a_replaced_project_is_followed_anew(project, follow, home):
    follow(), follow()
    project.root.rename(home / "old")
    shutil.copytree(home / "old", project.root)
    follow(), follow()
    project.write("notes.md")
    assert [entry.name for entry in follow().entries] == ["notes.md"]


@pytest.mark.parametrize("then", ["nothing", "git add", "a long pause"])
def test_catching_up_spares_the_next_call_its_look(project, follow, monkeypatch, then):
    followed_status(Repository.find(project.root))
    project.write("notes.md")
    following._catch_up(project.root / "src")
    if then == "git add":
        project.git("add", "notes.md")
    elif then == "a long pause":
        following._followers[project.root].expires -= 3600
    following._catch_up(project.root / "src")
    monkeypatch.delattr(Repository, "look")
    assert [e.name for e in followed_status(Repository.find(project.root)).entries] == ["notes.md"]
