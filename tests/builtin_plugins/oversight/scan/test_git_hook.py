import subprocess

import pytest

from handrail import Check, hookimpl
from support.tokens import token


@pytest.fixture
def project(project):
    return project.use(only=["secrets", "scan", "plain_formats"])


def commit(project, text):
    project.write("README.md", text)
    return subprocess.run(["git", "commit", "-am", "x"], cwd=project.root, capture_output=True)


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mode) for p in folder.rglob("*") if p.is_file()}


def test_a_new_hook_stops_a_secret_in_commit_all_and_is_removed(project):
    assert project.cli("git-hook", "install").exit_code == 0
    stopped = commit(project, token())
    assert stopped.returncode == 1
    assert b"README.md:1:1" in stopped.stderr
    assert project.cli("git-hook", "uninstall").exit_code == 0
    assert not (project.root / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize(
    ("name", "script"),
    [
        (".git/hooks/pre-commit", "#!/bin/bash\nexec touch ran"),
        (".git/hooks/pre-commit", "#!/usr/bin/env python3\nopen('ran', 'w')\n"),
        (".husky/pre-commit", "touch ran\n"),
    ],
)
def test_it_joins_an_existing_hook_and_leaves_it_as_it_was(project, name, script):
    hook = project.write(name, script)
    if "husky" in name:
        project.git("config", "core.hooksPath", ".husky/_")
        project.write(".husky/_/pre-commit", "#!/bin/sh\nsh -e .husky/pre-commit\n").chmod(0o755)
    else:
        hook.chmod(0o755)
    before = snapshot(hook.parent)
    project.cli("git-hook", "install")
    once = snapshot(hook.parent)
    project.cli("git-hook", "install")
    assert snapshot(hook.parent) == once
    assert commit(project, token()).returncode == 1
    assert commit(project, "clean\n").returncode == 0
    assert (project.root / "ran").exists()
    project.cli("git-hook", "uninstall")
    assert snapshot(hook.parent) == before


def test_hooks_shared_by_all_repositories_are_left_alone(project, home):
    project.git("config", "--global", "core.hooksPath", "~/hooks")
    assert project.cli("git-hook", "install", "--json").error["code"] == "shared_hooks"
    assert not (home / "hooks").exists()


def test_commit_warnings_are_printed_and_never_fail(project):
    class Boundary:
        @hookimpl
        def handrail_health(self, occasion):
            return [Check("boundary", "fail", "Out of scope.")] * (occasion == "commit")

    done = project.use(Boundary(), only=["secrets", "scan"]).cli("git-hook", "run")
    assert (done.exit_code, done.stdout) == (0, "fail  boundary: Out of scope.\n")


def test_uninstalling_handrail_names_the_git_hook(project):
    assert "git-hook uninstall" not in project.cli("uninstall").stdout
    project.cli("git-hook", "install")
    assert "git-hook uninstall" in project.cli("uninstall").stdout
