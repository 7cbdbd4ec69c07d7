import subprocess

import pytest

from handrail_checkpoints import watchers
from handrail_kit.services.checkpoints import Checkpoints


@pytest.fixture(params=["scanning", "watching"])
def both_ways(request, monkeypatch):
    """Runs a test as without the engine, and as in the engine, which follows file events."""
    monkeypatch.setattr("handrail._lifetime.long_lived", request.param == "watching")
    yield
    for root in list(watchers._projects):
        watchers.discard(root)


class Agent:
    """Really runs its calls in the scratch project, between the two hooks."""

    def __init__(self, project):
        self.project = project

    def run(self, command, *, does=None):
        """With `does`, Handrail sees only `command`, as for a program that it cannot read."""
        self.project.shell(command)
        subprocess.run(
            ["bash", "-ec", does or command], cwd=self.project.root, check=True, capture_output=True
        )
        return self.project.after_shell(command)

    def script(self, does):
        return self.run("make tidy", does=does)

    def report(self, decision):
        return "\n".join(f.describe() for f in decision.findings if f.rule == "checkpoints.lost")

    def hand_over(self):
        self.project.event("stop")
        self.project.event("prompt", text="Go on.")

    @property
    def service(self):
        return self.project.context().require(Checkpoints)

    def owns(self, name):
        return self.service.is_own(self.project.root / name)


@pytest.fixture
def agent(project, both_ways):
    return Agent(project.use(only=["checkpoints", "shell", "secrets"]))


@pytest.fixture
def project(project):
    """A project with committed, edited, untracked and ignored files."""
    project.write(".gitignore", ".env\nbuild/\ndata/\n")
    project.write("src/app.py", "one\n")
    project.write("src/util.py", "limit\n")
    project.commit()
    project.write("src/app.py", "an afternoon of work\n")
    project.write("notes.md", "the only copy\n")
    project.write(".env", "GREETING=only-here\n")
    project.write("build/out.bin", "generated\n")
    return project
