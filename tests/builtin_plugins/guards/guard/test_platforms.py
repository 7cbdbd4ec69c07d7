"""Disks that ignore case, git's environment and storage formats, and unseen folders."""

import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from handrail import Event, decide
from handrail.testing import Project


@pytest.fixture
def ignoring_case(home, monkeypatch):
    """Makes the scratch home find a name in any letter case, as macOS and Windows do."""
    listdir = os.listdir

    def stored(path):
        if isinstance(path, int) or not os.fsdecode(path).startswith(str(home)):
            return path
        found = str(home)
        for name in Path(os.fsdecode(path)).parts[len(home.parts) :]:
            with suppress(OSError):
                name = next((s for s in listdir(found) if s.lower() == name.lower()), name)
            found = f"{found}/{name}"
        return found

    def fold(name):
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda path, **options: real(stored(path), **options))

    for name in ("stat", "lstat", "scandir", "listdir", "readlink"):
        fold(name)


def test_a_disk_that_ignores_case(dirty, expect, ignoring_case):
    expect("""
        files.delete-work   rm -rf Src
        files.delete-work   rm -rf ../Project/SRC
        files.delete-work   find SRC -name '*.py' -delete
        files.delete-work   RM -rf src
        git.metadata        rm -rf .GIT
        git.metadata        rm -rf ../PROJECT
        git.hooks           echo exit > .Git/Hooks/pre-push
        files.irreplaceable rm .ENV
        system.startup-file echo x >> ~/.BASHRC
        git.discard         cd SRC && git checkout .
        git.discard         Git reset --hard
        git.discard         git show HEAD:src/app.py > Src/App.py
        -                   rm ../Project/notes.md
        -                   rm -rf Node_Modules DIST
    """)
    assert Project(dirty.root).shell("echo x > HANDRAIL.TOML").rules == ["self.policy"]


def test_a_case_sensitive_disk_keeps_names_apart(dirty, expect):
    if (dirty.root / "SRC").exists():
        pytest.skip("This disk ignores case.")
    expect("- rm -rf Src .GIT")
    (dirty.root / "SRC").mkdir()
    expect("- rm -rf SRC")


@pytest.mark.parametrize("absolute", [True, False])
def test_git_variables_in_the_agents_environment(project, home, monkeypatch, absolute):
    shutil.move(project.root / ".git", home / "store.git")
    project.write("README.md", "edited\n")
    monkeypatch.setenv("GIT_DIR", str(home / "store.git") if absolute else "../store.git")
    monkeypatch.setenv("GIT_WORK_TREE", str(project.root) if absolute else ".")
    for command in ("git reset --hard", "git checkout .", "cd /tmp && git reset --hard"):
        assert project.shell(command).rules == ["git.discard"], command


def test_a_working_folder_that_cannot_be_seen_proves_nothing(project, home):
    def verdict(command):
        return decide(project.context(Event.for_command(command, home / "unseen/app"))).verdict

    for command in ("git reset --hard", "git clean -fd", "git stash clear", "git checkout a.py"):
        assert verdict(command).stops, command
    for command in ("rm -rf src", "rm -rf *", "rm -rf ../other", "rm a.py"):
        assert verdict(command).stops, command
    for command in ("find . -delete", "find src -exec rm {} +", "find . -type f | xargs rm"):
        assert verdict(command).stops, command
    for command in ("ls", "rm -rf node_modules /tmp/x", f"cd {project.root} && git reset --hard"):
        assert verdict(command) == "pass", command


def test_writes_pass_where_access_cannot_skip_links(project, monkeypatch):
    """Python on Windows raises for `os.access(follow_symlinks=False)`."""
    access = os.access

    def like_windows(path, mode, *, follow_symlinks=True):
        if not follow_symlinks:
            raise NotImplementedError
        return access(path, mode)

    monkeypatch.setattr(os, "access", like_windows)
    assert Project(project.root).propose("new.py", "pass\n").verdict == "pass"


def test_a_filtered_file_is_no_edit_until_it_is_changed(project, expect):
    project.git("config", "filter.rot13.clean", "tr a-z n-za-m")
    project.write(".gitattributes", "*.txt filter=rot13\n")
    # Git distrusts a timestamp that is no older than its index, as after a checkout.
    os.utime(project.write("plan.txt", "plain\n"), (time.time() + 60.5,) * 2)
    project.commit()
    expect("- git reset --hard")
    project.write("plan.txt", "other\n")
    expect("git.discard git reset --hard")


@pytest.mark.tools
def test_a_clean_lfs_clone_may_be_reset(project, home):
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.write("model.bin", b"weights" * 1000)
    project.commit()
    project.git("clone", "-q", ".", "../clone")
    clone = Project(home / "clone")
    assert clone.shell("git reset --hard").verdict == "pass"
    (clone.root / "model.bin").touch()
    assert clone.shell("git reset --hard").verdict == "pass"
    clone.write("model.bin", b"trained" * 1000)
    assert clone.shell("git reset --hard").findings[0].details == ("model.bin",)


@pytest.mark.tools
@pytest.mark.parametrize("operation", ["cherry-pick", "rebase"])
def test_a_conflict_in_a_reftable_repository_is_no_edit(project, expect, operation):
    if "ref-format" not in subprocess.getoutput("git init -h"):
        pytest.skip("Reftable needs git 2.45.")
    shutil.rmtree(project.root / ".git")
    project.git("init", "-q", "-b", "main", "--ref-format=reftable")
    project.commit()
    for branch, text in (("-b other", "a"), ("main", "b")):
        project.git("checkout", "-q", *branch.split())
        project.write("README.md", text)
        project.commit()
    subprocess.run(["git", operation, "other"], cwd=project.root, capture_output=True, check=False)
    expect(f"- git reset --hard \n - git {operation} --abort")
    path = project.write("README.md", "resolved by hand\n")
    os.utime(path, (path.stat().st_mtime + 2,) * 2)
    expect(f"git.discard git reset --hard \n git.abort git {operation} --abort")
