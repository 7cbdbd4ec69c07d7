"""An engine answers only callers that see the same files as the engine does."""

import subprocess
from contextlib import contextmanager

import pytest

from support.installed import Installation

pytestmark = pytest.mark.tools


class Sandboxed(Installation):
    """Runs programs in the mount namespace of the process `holder`."""

    def __init__(self, project, holder):
        super().__init__(project)
        self.holder = holder

    def run(self, *argv, **options):
        enter = ["nsenter", "-t", self.holder.pid, "-U", "-m", "--preserve-credentials"]
        return super().run(*enter, "env", "-C", self.project.root, *argv, **options)


@contextmanager
def sandbox(project, mount):
    argv = ["unshare", "-rm", "sh", "-ec", f"{mount}; echo; exec cat"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        inside = Sandboxed(project, holder)
        yield inside
        inside.cli("engine", "stop")


@pytest.fixture
def outside(project):
    project.write("src/app.py")
    project.commit()
    installation = Installation(project)
    installation.data("install", "--host", "claude")
    installation.cli("engine", "stop")
    yield installation
    installation.cli("engine", "stop")


def test_an_engine_that_cannot_see_the_edits_does_not_answer_for_them(outside, project):
    project.write("src/app.py", "edited\n")
    with sandbox(project, f"mount -t tmpfs none {project.root}") as inside:
        inside.stop_reason("ls")
        assert inside.data("engine", "status")["running"]
        assert "src/app.py" in outside.stop_reason("git reset --hard")
        assert "src/app.py" in outside.stop_reason("rm -rf src")


def test_a_sandbox_with_its_own_edits_gets_its_own_engine(outside, project, home):
    project.write(home / "edited/app.py", "edited\n")
    assert outside.stop_reason("git reset --hard") is None
    with sandbox(project, f"mount --bind {home}/edited {project.root}/src") as inside:
        assert "src/app.py" in inside.stop_reason("git reset --hard")
        assert inside.data("engine", "status")["pid"] != outside.data("engine", "status")["pid"]
