import errno
import os
import shutil
import subprocess
import time

import pytest

from handrail.state import state_dir
from handrail.testing import Project
from handrail_checkpoints.contents import Contents


def listed(project):
    return project.cli("checkpoints", "--json").data["checkpoints"]


def undo(project, *args):
    return project.cli("undo", "--yes", "--json", *args).data


def read(project, name):
    return (project.root / name).read_text()


def contents(folder):
    paths = (p for p in folder.rglob("*") if p.is_symlink() or p.is_file())
    return {
        p: (p.lstat().st_mode, os.readlink(p) if p.is_symlink() else p.read_bytes()) for p in paths
    }


@pytest.mark.parametrize(
    "later", ["rm scratch.txt", "sed -i s/draft/limit/ src/util.py", "sh -c 'eval rm $0' a.tmp"]
)
def test_later_tidying_does_not_hide_a_loss(agent, project, later):
    agent.run("echo draft > src/util.py; echo a > scratch.txt; echo b > a.tmp")
    agent.script("rm notes.md")
    agent.run(later)
    assert [step["path"] for step in undo(project)["files"]] == ["notes.md"]
    assert len(undo(project)["files"]) == 1


@pytest.mark.parametrize("is_submodule", [False, True])
def test_work_in_an_inner_repository_is_kept_by_a_call_outside_it(project, is_submodule):
    inner = Project.create(project.root / "lib")
    if is_submodule:
        project.git("submodule", "add", "./lib", "lib")
    inner.write("draft.md", "only here\n")
    project.shell("make tidy")
    (inner.root / "draft.md").unlink()
    assert [step["path"] for step in undo(project)["files"]] == ["lib/draft.md"]
    assert read(inner, "draft.md") == "only here\n"


def test_an_edit_that_keeps_size_and_time_is_seen_after_an_unchanged_tree(project):
    time.sleep(0.05)  # Files that changed a moment ago are always read again.
    project.shell("make")
    project.shell("make")
    before = (project.root / "notes.md").stat()
    os.utime(project.write("notes.md", "the last copy\n"), ns=(0, before.st_mtime_ns))
    time.sleep(0.05)
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    undo(project)
    assert read(project, "notes.md") == "the last copy\n"


def test_paths_need_no_option(project):
    project.shell("make tidy")
    for name in ("notes.md", ".env", "src/util.py"):
        (project.root / name).unlink()
    first = listed(project)[0]["id"]
    assert [step["path"] for step in undo(project, "notes.md")["files"]] == ["notes.md"]
    assert [step["path"] for step in undo(project, first, "src")["files"]] == ["src/util.py"]


def test_restores_bytes_modes_links_and_committed_files_without_touching_git(project):
    project.write("src/run.sh", "#!/bin/sh\n").chmod(0o755)
    (project.root / "src/link").symlink_to("util.py")
    project.commit()
    project.write("src/app.py", "more work\r\n").chmod(0o640)
    (project.root / "src/dangling").symlink_to("nowhere")
    for name in ("src/a b\n'c*.txt", "src/-rf", "src/:(x)é", os.fsdecode(b"src/\xff.bin")):
        project.write(name, bytes(range(256)) + os.fsencode(name))
    before = contents(project.root)

    assert project.shell("make tidy").verdict == "pass"
    shutil.rmtree(project.root / "src")
    (project.root / ".env").unlink()
    assert undo(project)["applied"]
    assert contents(project.root) == before


def test_previews_and_changes_nothing_without_consent(project):
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    assert "recreate  notes.md" in project.cli("undo").stdout
    assert "recreate  notes.md" in project.cli("undo", stdin="n\n", person=True).stderr
    assert not (project.root / "notes.md").exists()
    project.cli("undo", stdin="y\n", person=True)
    assert read(project, "notes.md") == "the only copy\n"


def test_finds_the_last_loss_behind_later_edits_and_keeps_them(project):
    later = "the only copy of the limit\n"
    project.shell("python cleanup.py")
    project.git("checkout", "src/app.py")
    for name in ("src/util.py", "notes.md", "later.txt"):
        project.propose(name, later)
        project.write(name, later)
    project.shell("make test")
    assert [file["path"] for file in undo(project)["files"]] == ["src/app.py"]
    assert read(project, "src/app.py") == "an afternoon of work\n"
    assert {read(project, name) for name in ("src/util.py", "notes.md", "later.txt")} == {later}
    assert project.cli("undo", "--json").error["code"] == "nothing_to_undo"


def test_an_undo_can_be_undone(project):
    project.shell("make tidy")
    project.git("checkout", "src/app.py")
    (project.root / "notes.md").unlink()
    project.shell("make")
    project.write("src/app.py", "a second try\n")
    before = contents(project.root)
    done = undo(project)
    assert [f["path"] for f in done["files"] if f["replaces_later_edits"]] == ["src/app.py"]
    assert read(project, "src/app.py") == "an afternoon of work\n"
    project.shell("make")
    undo(project, done["undo_checkpoint"])
    assert contents(project.root) == before


def test_undoes_one_loss_after_another(project):
    for name in ("notes.md", "src/util.py"):
        project.shell("make tidy")
        (project.root / name).unlink()
    assert [undo(project)["files"][0]["path"] for _ in range(2)] == ["src/util.py", "notes.md"]


@pytest.mark.parametrize(
    "steps",
    [
        "git add -A && git commit -m x",
        "echo more >> src/app.py && git commit -am x",
        "mv notes.md renamed.md && git mv src/util.py src/other.py",
        "mv notes.md renamed.md && git add -A && git commit -m x",
        "echo notes.md >> .gitignore",
        "rm -r build",
        "git checkout -b topic && git add -A && git commit -m x && git checkout main",
    ],
)
def test_ordinary_work_is_no_loss(project, steps):
    project.shell("make")
    subprocess.run(steps, shell=True, cwd=project.root, check=True, capture_output=True)
    assert listed(project)[0]["lost"] == {}


def test_a_stash_that_came_back_is_no_loss(project):
    for step in ("stash", "stash pop"):
        project.shell("make")
        project.git(*step.split())
    project.shell("make")
    project.write("src/app.py", "an afternoon of work, and more\n")
    assert [each["lost"] for each in listed(project)] == [{}] * 3


def test_emptied_files_and_a_reset_to_another_commit_are_losses(project):
    project.shell("make")
    project.git("reset", "--hard", "HEAD~1")
    project.write("notes.md", "")
    assert listed(project)[0]["lost"] == {
        "branch main": "rewound",
        "notes.md": "emptied",
        "src/app.py": "deleted",
    }


def test_a_chosen_checkpoint_keeps_unrelated_later_work(project):
    project.propose("README.md", "spoilt\n")
    chosen = listed(project)[0]["id"]
    project.write("README.md", "spoilt\n")
    project.shell("make")
    project.write("src/app.py", "spoilt\n")
    project.shell("make")
    project.write("src/util.py", "later\n")
    project.write("later.txt")
    assert [f["path"] for f in undo(project, chosen[:5])["files"]] == ["README.md"]
    assert [f["path"] for f in undo(project, chosen, "--path", "src")["files"]] == [
        "src/app.py",
        "src/util.py",
    ]
    assert read(project, "src/util.py") == "limit\n"
    assert (project.root / "later.txt").exists()


def test_chosen_paths(project):
    project.shell("make")
    (project.root / "notes.md").unlink()
    (project.root / ".env").unlink()
    project.write("src/app.py", "overwritten\n")
    undo(project, "--path", "notes.md")
    assert not (project.root / ".env").exists()
    undo(project, "--cwd", project.root / "src", "--path", "app.py")
    assert read(project, "src/app.py") == "an afternoon of work\n"
    assert project.cli("undo", "--json", "--path", "../x").error["code"] == "nothing_to_undo"
    assert project.cli("undo", "--json", "zzz").error["code"] == "unknown_checkpoint"


def test_staged_versions_are_kept(project):
    project.git("add", "src/app.py")
    project.write("src/app.py", "after staging\n")
    project.shell("make")
    project.git("reset", "--hard")
    undo(project)
    assert read(project, "src/app.py") == "after staging\n"
    undo(project, "--staged")
    assert read(project, "src/app.py") == "an afternoon of work\n"


def test_committed_files_come_back_with_their_line_endings(project):
    project.write(".gitattributes", "*.bat text eol=crlf\n")
    path = project.write("go.bat", b"echo\r\n")
    project.commit()
    project.shell("make")
    path.unlink()
    undo(project)
    assert path.read_bytes() == b"echo\r\n"


def linked_worktree(project):
    project.git("worktree", "add", "-q", "../linked")
    return Project(project.root.parent / "linked")


def mid_rebase(project):
    project.commit()
    project.git("checkout", "-qb", "side", "HEAD~1")
    project.write("src/app.py", "theirs\n")
    project.commit()
    assert subprocess.run(
        ["git", "rebase", "main"], cwd=project.root, capture_output=True
    ).returncode
    return project


def no_commit(project):
    shutil.rmtree(project.root / ".git")
    project.git("init", "-q")
    project.git("add", "src")
    return project


def no_git(project):
    shutil.rmtree(project.root / ".git")
    return project


@pytest.mark.parametrize("arrange", [linked_worktree, mid_rebase, no_commit, no_git])
def test_works_in(project, arrange):
    place = arrange(project)
    place.write("src/app.py", "resolved\n")
    place.shell("make tidy")
    shutil.rmtree(place.root / "src")
    undo(place)
    assert (read(place, "src/app.py"), read(place, "src/util.py")) == ("resolved\n", "limit\n")


def test_kept_files_outlive_the_repository(project):
    project.shell("make tidy")
    shutil.rmtree(project.root)
    project.root.mkdir()
    undo(project)
    assert read(project, "src/app.py") == "an afternoon of work\n"


def test_never_writes_through_a_link_or_over_what_it_cannot_keep(project, home, monkeypatch):
    def on_another_file_system(*_):
        raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))

    monkeypatch.setattr(Contents, "link", on_another_file_system)
    project.user_policy("[checkpoints]\nmax_size_mb = 1\n")
    project.shell("make")
    chosen = listed(project)[0]["id"]
    shutil.rmtree(project.root / "src")
    (home / "elsewhere").mkdir()
    (project.root / "src").symlink_to(home / "elsewhere")
    large = project.write("notes.md", b"x" * (2 << 20))
    done = project.cli("undo", chosen, ".", "--yes", "--json")
    assert done.exit_code == 1
    assert done.data["skipped"].keys() >= {"src/app.py", "notes.md"}
    assert not list((home / "elsewhere").iterdir())
    assert large.stat().st_size == 2 << 20


def test_diffs_show_edits_and_mask_secrets(project):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    project.write("deploy.key", "only-here\n")
    project.use(only=["checkpoints", "shell", "secrets"]).shell("make")
    project.write("src/app.py", f"token = '{token}'\n\x1b[2J")
    project.write(".env", "GREETING=changed\n")
    (project.root / "deploy.key").unlink()
    chosen = listed(project)[0]["id"]
    for shown in (project.cli("checkpoints", chosen), project.cli("checkpoints", chosen, "--json")):
        assert "-an afternoon of work" in shown.stdout
        assert ".env" in shown.stdout
        assert not any(secret in shown.stdout for secret in ("only-here", token, "\x1b"))


def test_a_folder_that_a_person_made_in_place_of_a_lost_file_stays(project):
    project.shell("make")
    (project.root / "notes.md").unlink()
    project.after_shell("make")
    project.write("notes.md/index.md")
    assert undo(project)["skipped"] == {"notes.md": "a folder now has its name"}
    (project.root / "notes.md").rename(project.root / "notes")
    undo(project)
    assert read(project, "notes.md") == "the only copy\n"


@pytest.mark.parametrize("name", ["notes.md", "data/rows.csv"])
def test_taking_an_undo_back_spares_what_was_edited_since(project, name):
    path = project.write(name, "first\n")
    project.shell(f"rm {name} src/util.py")
    path.unlink()
    (project.root / "src/util.py").unlink()
    saved = undo(project)["undo_checkpoint"]
    project.write(name, "typed by hand, with no call in between\n")
    assert [step["path"] for step in undo(project, saved)["files"]] == ["src/util.py"]
    assert "by hand" in read(project, name)


@pytest.mark.parametrize("name", ["notes.md", "data/rows.csv"])
def test_the_preview_marks_later_work_that_is_committed_or_ignored(project, name):
    path = project.write(name, "first\n")
    project.shell(f"rm {name}")
    path.unlink()
    project.shell("make")
    project.write(name, "written anew\n")
    project.commit()
    (step,) = project.cli("undo", name, "--json").data["files"]
    assert step["replaces_later_edits"]


def test_an_edit_of_an_unchanged_tree_is_still_known_to_touch_its_file(project):
    time.sleep(0.05)
    project.shell("make")
    project.propose("src/util.py", "spoilt\n")
    project.write("src/util.py", "spoilt\n")
    (only,) = listed(project)
    assert [step["path"] for step in undo(project, only["id"])["files"]] == ["src/util.py"]


def test_content_that_a_power_cut_emptied_is_kept_again(project):
    project.shell("make")
    for path in (state_dir() / "checkpoints").rglob("*"):
        if path.is_file():
            path.write_bytes(b"")
    project.shell("make tidy")
    (project.root / "notes.md").unlink()
    undo(project)
    assert read(project, "notes.md") == "the only copy\n"


def test_a_named_file_stays_kept_while_other_calls_are_judged_before_its_delete(project):
    path = project.write("data/rows.csv", "rows\n")
    time.sleep(0.05)
    for command in ("rm data/rows.csv", "npm test", "make"):
        project.shell(command)
    path.unlink()
    assert [step["path"] for step in undo(project)["files"]] == ["data/rows.csv"]
