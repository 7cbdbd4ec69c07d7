"""Submodules and nested repositories."""

import shutil
import subprocess
import time

import pytest

from handrail.testing import Project


def undo(project, *args):
    return project.cli("undo", "--yes", "--json", *args).data


def lost(project):
    return project.cli("checkpoints", "--json").data["checkpoints"][0]["lost"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".sample")
    return {path: (path.stat().st_mode, path.read_bytes()) for path in files}


def run(project, steps):
    subprocess.run(steps, shell=True, cwd=project.root, check=True, capture_output=True)


@pytest.fixture(params=["clone", "submodule"])
def inner(project, request):
    """A repository at `lib` with commits that are nowhere else, an edit and a new file."""
    inner = Project.create(project.root / "lib")
    inner.write("src/core.c", "committed\n")
    inner.write("run.sh").chmod(0o755)
    inner.commit()
    if request.param == "submodule":
        project.git("submodule", "add", "./lib", "lib")
        project.git("submodule", "absorbgitdirs")
    inner.write("README.md", "edited\n")
    inner.write("draft.md", "only here\n")
    return inner


@pytest.mark.parametrize(
    "steps",
    [
        "rm -rf lib",
        "rm -rf lib/.git",
        "rm -rf lib/src lib/draft.md",
        ": > lib/src/core.c",
        "git -C lib show HEAD:README.md > lib/README.md",
    ],
)
def test_whatever_it_loses_comes_back(project, inner, steps):
    before, log = contents(inner.root), inner.git("log")
    project.shell("make tidy")
    run(project, steps)
    project.shell("make")
    assert undo(project)["skipped"] == {}
    assert contents(inner.root) == before
    assert inner.git("log") == log
    inner.git("fsck")
    assert project.cli("undo", "--json").error["code"] == "nothing_to_undo"


def test_a_changed_committed_file_is_shown_and_restored_by_name(project, inner):
    project.shell("make format")
    inner.write("src/core.c", "spoilt\n")
    chosen = project.cli("checkpoints", "--json").data["checkpoints"][0]["id"]
    assert "-committed\n+spoilt" in project.cli("checkpoints", chosen).stdout
    assert [step["path"] for step in undo(project, "lib")["files"]] == ["lib/src/core.c"]
    assert (inner.root / "src/core.c").read_text() == "committed\n"


@pytest.mark.parametrize(
    "steps",
    ["cd lib; echo more >> README.md; git commit -am x; git gc", "mv lib vendor"],
)
def test_ordinary_work_is_no_loss(project, steps):
    Project.create(project.root / "lib").write("README.md", "edited\n")
    project.shell("make")
    run(project, steps)
    assert lost(project) == {}


def test_the_newest_commit_outlives_an_unchanged_status(project):
    inner = Project.create(project.root / "lib")
    for number in range(4):
        inner.commit(f"Step {number}")
        time.sleep(0.03)
        project.shell("make")
    shutil.rmtree(inner.root)
    undo(project)
    assert inner.git("log", "-1", "--format=%s") == "Step 3"
    assert inner.git("status", "--porcelain") == ""


def test_a_new_branch_or_tag_of_an_unchanged_clone_comes_back(project):
    inner = Project.create(project.root / "lib")
    for step in ("branch topic/a", "branch topic/b", "tag v1"):
        inner.git(*step.split())
        time.sleep(0.03)
        project.shell("make")
    refs = inner.git("for-each-ref")
    shutil.rmtree(inner.root)
    undo(project)
    assert inner.git("for-each-ref") == refs
