"""A full and a read-only state folder, as real mounts in a namespace of the test's own."""

import subprocess
from contextlib import suppress

import pytest

from handrail.state import state_dir
from support.installed import Installation

pytestmark = pytest.mark.tools


class Mounted(Installation):
    """Its programs run in a mount namespace, which lasts as long as `holder`."""

    def __init__(self, project, holder):
        super().__init__(project, seconds=30)
        self.holder = holder

    def run(self, *argv, **options):
        enter = ["nsenter", "-t", self.holder.pid, "-U", "-m", "--preserve-credentials"]
        return super().run(*enter, "env", "-C", self.project.root, *argv, **options)

    def sh(self, script):
        done = self.run("sh", "-ec", script, "sh", state_dir())
        assert done.exit_code == 0, done.stderr


@pytest.fixture
def mounted(project):
    argv = ["unshare", "-rm", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        installation = Mounted(project, holder)
        yield installation
        with suppress(OSError):
            installation.cli("engine", "stop")


FAULTS = {
    "full": ('cat /dev/zero > "$1/filler" || true', 'rm "$1/filler"'),
    # The mount is busy until the last thread of the stopped engine has closed its files.
    "read-only": (
        'until mount -o remount,bind,ro "$1"; do sleep 0.05; done',
        'mount -o remount,bind,rw "$1"',
    ),
}


@pytest.mark.parametrize("engine", ["on", "off"])
@pytest.mark.parametrize("fault", FAULTS)
def test_verdicts_stay_right_and_nothing_is_lost(mounted, project, fault, engine):
    def reason(command):
        return mounted.stop_reason(command, HANDRAIL_ENGINE=engine)

    mounted.sh('mkdir -p "$1"; mount -t tmpfs -o size=2m,mode=700 none "$1"')
    project.policy('enrolled = true\n[[rules.rule]]\nid = "a.b"\nreason = "No."\nrun = "acme"\n')
    project.commit()
    mounted.data("install", "--host", "claude")
    project.write("README.md", "edited\n")
    notes = project.write("notes.md", "the only copy\n")
    assert reason("rm notes.md") is None
    notes.unlink()
    assert reason("make") is None
    mounted.cli("engine", "stop")

    mounted.sh(FAULTS[fault][0])
    project.write("draft.md", "never kept\n")
    for command in ("git status", "echo hello > new.txt", "git add README.md", "make"):
        assert reason(command) is None
    assert "README.md" in reason("git reset --hard")
    assert "a.b" in reason("acme")
    assert "draft.md" in reason("rm draft.md")
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd"):
        sent = {"hook_event_name": event, "cwd": str(project.root), "session_id": "s", "prompt": ""}
        reply = mounted.hook(sent, event, HANDRAIL_ENGINE=engine)
        assert reply.exit_code == 0
        assert "plugin_failed" not in reply.stdout, event
    for command in ("status", "doctor", "log", "checkpoints", "undo --yes", "uninstall --yes"):
        reply = mounted.cli(*command.split())
        assert "Unexpected" not in reply.stdout + reply.stderr, command

    mounted.sh(FAULTS[fault][1])
    mounted.cli("undo", "--yes")
    assert notes.read_text() == "the only copy\n"
    mounted.data("install", "--host", "claude")
    assert reason("git status") is None
    assert mounted.cli("log", "--verify").exit_code == 0
