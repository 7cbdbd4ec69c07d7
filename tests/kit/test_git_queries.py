import os

import pytest

from handrail.git import GitError
from handrail_kit import git

ODD_NAMES = ["plan b/x.txt", 'quo"te', "new\nline", "star*", ":colon", "ü.txt", "tab\there"]


@pytest.fixture
def repo(project):
    return project.context().repo


def test_base_branches_put_the_remote_default_before_usual_names_and_the_upstream(project, repo):
    assert git.base_branches(repo) == ["main"]
    assert git.default_branch(repo) is None
    project.git("branch", "release")
    project.git("switch", "-qc", "topic", "--track", "release")
    assert git.base_branches(repo) == ["main", "release"]
    project.git("update-ref", "refs/remotes/origin/live", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/live")
    assert git.base_branches(repo) == ["origin/live", "main", "release"]
    assert git.default_branch(repo) == "live"


@pytest.mark.parametrize("name", ["main", "master", "trunk", "develop", "development"])
def test_each_usual_trunk_name_is_a_base_without_a_remote(project, repo, name):
    project.git("branch", "-M", name)
    project.git("switch", "-qc", "feature")
    assert git.base_branches(repo) == [name]


def test_commits_are_found_and_compared(project, repo):
    first = git.commit_id(repo)
    project.git("switch", "-qc", "topic")
    project.commit()
    assert git.merge_base(repo, "main") == first == project.git("rev-parse", "main")
    assert git.is_ancestor(repo, "main", "topic")
    assert not git.is_ancestor(repo, "topic", "main")
    for unknown in ("nowhere", "--all", "HEAD:README.md"):
        assert git.commit_id(repo, unknown) is git.merge_base(repo, unknown) is None


def test_files_are_listed_by_kind(project, repo):
    project.write(".gitignore", "*.log\n")
    project.commit()
    for name in ("new.py", "run.log", "cache/x"):
        project.write(name)
    assert git.tracked_files(repo) == [".gitignore", "README.md"]
    assert git.untracked_files(repo, exclude=["cache/"]) == ["new.py"]
    assert git.untracked_files(repo, "*.log", include_ignored=True) == ["run.log"]
    assert {*git.project_files(repo)} == {".gitignore", "README.md", "new.py", "cache/x"}


def test_a_refused_pathspec_is_an_error_unless_tolerated(repo):
    assert git.tracked_files(repo, "../outside", tolerant=True) == []
    with pytest.raises(GitError):
        git.tracked_files(repo, "../outside")


def test_ignored_files_are_found_past_links_and_nested_repositories(project, repo):
    project.write(".gitignore", "*.log\n")
    project.write("inner/file")
    project.git("-C", "inner", "init", "-q")
    (project.root / "link").symlink_to("inner")
    names = ["inner/a.log", "link/a.log", "../a.log", ":b.log", "c.py", "deep/d.log"]
    assert git.ignored_files(repo, names) == {":b.log", "deep/d.log"}


@pytest.mark.parametrize("name", ODD_NAMES)
def test_any_name_can_be_listed_hashed_and_read(project, repo, name):
    project.write(name, "content\n")
    project.write("starry")
    blob = git.hash_files(repo, [name])[name]
    project.commit()
    assert git.tracked_files(repo, git.literal_pathspec(name)) == [name]
    assert git.tree_entries(repo, "HEAD", name) == {name: ("100644", blob)}
    assert git.read_blob(repo, f"HEAD:{name}") == b"content\n"
    assert git.hash_bytes(repo, b"content\n") == blob


def test_missing_empty_and_large_blobs_are_told_apart(project, repo):
    project.write("docs/empty", "")
    project.commit()
    specs = ["HEAD:gone 1", "HEAD:docs", "HEAD:docs/empty", "HEAD:no\nsuch", "HEAD:README.md"]
    assert git.read_blobs(repo, specs) == {"HEAD:docs/empty": b"", "HEAD:README.md": b"# Project\n"}
    assert git.blob_sizes(repo, specs) == {"HEAD:docs/empty": 0, "HEAD:README.md": 10}
    assert git.read_blob(repo, "HEAD:README.md", max_bytes=9) is None
    assert git.tree_entries(repo, "nowhere") is None
    assert git.tree_entries(repo, git.empty_tree(repo)) == {}


def test_changes_come_with_counts_and_renames(project, repo):
    project.git("mv", "README.md", "INTRO.md")
    project.write("image.png", b"\0\1")
    project.write("app.py", "a\nb\n")
    project.git("add", "-A")
    assert git.changed_names(repo) == []
    assert git.changed_names(repo, staged=True, pathspecs=["*.md"]) == ["INTRO.md", "README.md"]
    assert git.changed_files(repo, "HEAD") == [
        ("INTRO.md", "renamed", 0, 0, False, "README.md"),
        ("app.py", "added", 2, 0, False, None),
        ("image.png", "added", 0, 0, True, None),
    ]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_git_does_not_look_at_are_seen(project, repo, flag):
    project.git("update-index", flag, "README.md")
    before = git.worktree_blobs(repo)
    assert git.hidden_edits(repo) == []
    project.write("README.md", "edited\n")
    [entry] = git.hidden_edits(repo)
    assert (entry.name, entry.skip_worktree) == ("README.md", flag == "--skip-worktree")
    assert git.worktree_blobs(repo) != before


@pytest.mark.parametrize("file_modes", ["true", "false"])
def test_the_worktree_s_entries_are_what_a_commit_would_hold(project, repo, file_modes):
    project.git("config", "core.fileMode", file_modes)
    for name in ("gone", "becomes-folder", "tool.sh"):
        project.write(name)
    project.commit()
    for name in ("gone", "becomes-folder"):
        (project.root / name).unlink()
    for name in (*ODD_NAMES, "becomes-folder/file"):
        project.write(name, name)
    (project.root / "tool.sh").chmod(0o755)
    os.symlink("nowhere", project.root / "link")
    entries = git.worktree_entries(repo)
    project.commit()
    assert entries == git.tree_entries(repo, "HEAD") == git.worktree_entries(repo)


def test_the_content_hash_stays_as_stored_evidence_has_it(repo):
    assert (
        git.content_hash(git.worktree_blobs(repo))
        == "4908ae5e7124cf186b06d2047f3dd3ed9cf71b0c8cabf3a63f6ee1fed96f04e5"
    )
