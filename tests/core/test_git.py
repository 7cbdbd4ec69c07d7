"""Looking at a repository runs nothing of its choosing and changes nothing in it."""

import os

import pytest

from handrail.git import Entry, GitError, Repository
from support.installed import Installation


def test_status_names_every_kind_of_entry(project):
    project.write(".gitignore", "build/\n")
    project.write("old name")
    project.commit()
    for name in ("old name", "new\nline", "build/a/b"):
        project.write(name, "edited")
    status = project.context().repo.status
    assert (status.branch, status.head) == ("main", project.git("rev-parse", "HEAD"))
    assert [entry[:3] for entry in status.entries] == [
        Entry("old name", ".", "M")[:3],
        ("new\nline", "?", "?"),
        ("build/", "!", "!"),
    ]


@pytest.mark.parametrize("included", [False, True])
def test_no_configured_program_runs_and_the_index_is_left_alone(project, home, included):
    project.write(".gitattributes", "* filter=a.b=c diff=evil\n")
    project.commit()
    program = project.write(home / "evil", f"#!/bin/sh\ntouch {home}/ran\ncat\n")
    program.chmod(0o755)
    where = ["--file", str(home / "more")] if included else []
    for key in ("filter.a.b=c.clean", "diff.evil.textconv", "diff.external", "core.fsmonitor"):
        project.git("config", *where, key, str(program))
    if included:
        project.git("config", "include.path", str(home / "more"))
    project.write("README.md", "# Edited!\n")
    os.utime(project.root / ".gitattributes", (1, 1))
    index = (project.root / ".git/index").read_bytes()
    repo = project.context().repo
    assert [entry.name for entry in repo.status.entries] == ["README.md"]
    assert b"+# Edited!" in repo.run("diff")
    repo.run("log", "-p")
    repo.run("blame", "README.md")
    assert not (home / "ran").exists()
    assert (project.root / ".git/index").read_bytes() == index
    project.git("diff")
    assert (home / "ran").exists()


def test_linked_worktrees_know_each_other(project, home):
    project.git("worktree", "add", "-q", "../linked")
    linked = Repository.find(home / "linked/not/there")
    assert linked.worktrees == [home / "linked", project.root]
    assert linked.common_dir == project.root / ".git"
    assert Repository.find(home) is None


def test_a_failure_is_an_error_with_gits_words(project):
    with pytest.raises(GitError, match="Needed a single revision"):
        project.context().repo.run("rev-parse", "--verify", "nothing")


@pytest.mark.parametrize("timeout", [1, None])
def test_a_pipe_that_stalls_git_is_named(project, timeout):
    (project.root / ".gitignore").unlink(missing_ok=True)
    os.mkfifo(project.root / ".gitignore")
    with pytest.raises(GitError, match=r"/\.gitignore is a named pipe"):
        project.context().repo.run("status", timeout=timeout)


def test_a_git_that_would_ignore_the_safety_settings_is_refused(project, home):
    old_git = project.write(home / "old/git", "#!/bin/sh\necho git version 2.30.9\n")
    old_git.chmod(0o755)
    path = f"{old_git.parent}{os.pathsep}{os.environ['PATH']}"
    doctor = Installation(project).cli("doctor", PATH=path)
    assert doctor.exit_code == 1
    assert "needs git 2.31 or newer, and found git version 2.30.9" in doctor.stdout
    assert Installation(project).cli("check", "git reset --hard", PATH=path).exit_code == 1


@pytest.mark.parametrize("root_from", ["GIT_WORK_TREE", "core.worktree", "the folder"])
def test_the_environment_can_name_the_repository(project, home, monkeypatch, root_from):
    if root_from == "core.worktree":
        project.git("config", "core.worktree", str(project.root))
    (project.root / ".git").rename(home / "store")
    monkeypatch.setenv("GIT_DIR", "../store")
    if root_from == "GIT_WORK_TREE":
        monkeypatch.setenv("GIT_WORK_TREE", str(project.root))
    project.write("README.md", "edited\n")
    repo = project.context().repo
    assert (repo.root, repo.git_dir) == (project.root, home / "store")
    assert [entry.name for entry in repo.status.entries] == ["README.md"]


def test_a_project_inside_the_environments_worktree_is_still_the_project(
    project, home, monkeypatch
):
    project.git("init", "-q", "--bare", str(home / "dotfiles"))
    monkeypatch.setenv("GIT_DIR", str(home / "dotfiles"))
    monkeypatch.setenv("GIT_WORK_TREE", str(home))
    assert project.context().root == project.root
    assert project.context().repository_at(home / ".bashrc").git_dir == home / "dotfiles"
