"""The real Claude Code and Codex, with our hooks installed and Codex's trust enforced."""

import pytest

from support.installed import Installation
from support.real_hosts import drive, shell, write

pytestmark = pytest.mark.hosts
WORK = "an afternoon of work\n"


@pytest.fixture
def installed(project):
    project.write("README.md", WORK)
    yield (installation := Installation(project))
    installation.cli("engine", "stop")


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_discard_is_stopped_and_ordinary_work_runs(installed, project, home, host):
    assert installed.cli("install", "--trust-hooks").exit_code == 0
    steps = [shell("git status"), shell("git reset --hard"), write(project.root / "new.txt", "hi")]
    status, reset, _ = drive(host, home, project.root, steps, enforce_trust=True).results
    assert "modified:   README.md" in status
    assert "Handrail" not in status
    assert all(part in reset for part in ("Handrail", "README.md", "git stash"))
    assert (project.root / "README.md").read_text() == WORK
    assert (project.root / "new.txt").exists()


def test_codex_skips_untrusted_hooks_just_as_install_says(installed, project, home):
    assert "Codex is not protected yet" in installed.cli("install", "--host", "codex").stdout
    drive("codex", home, project.root, [shell("git reset --hard")], enforce_trust=True)
    assert (project.root / "README.md").read_text() != WORK


def test_codex_is_judged_in_the_calls_own_directory(installed, project, home):
    project.git("worktree", "add", "-q", "../clean")
    installed.cli("install", "--host", "codex", "--trust-hooks")
    steps = [shell("git reset --hard", home / "clean"), shell("git reset --hard", project.root)]
    clean, dirty = drive("codex", home, home / "clean", steps, enforce_trust=True).results
    assert "HEAD is now at" in clean
    assert "Handrail" in dirty


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_lost_client_stops_calls_says_why_and_lets_the_turn_end(installed, project, home, host):
    installed.cli("install", "--host", host, "--trust-hooks")
    (home / ".local/share/handrail/client/client.py").unlink()
    session = drive(host, home, project.root, [shell("touch ran")], enforce_trust=True)
    assert "delete its hooks from" in session.results[0]
    assert len(session.requests) == 2
    assert not (project.root / "ran").exists()
