"""A weaker policy that comes from a teammate."""

import json
from pathlib import Path

import pytest

from handrail.testing import Project
from handrail_self_protection import drift

POLICY = 'level = "{}"\n\n\n\n[policy]\n\n\n\nprotected_paths = {}\n'.format


@pytest.fixture
def teammate(project):
    project.use(only=["self_protection", "shell", "policy"])
    project.policy(POLICY("strict", ["a"]))
    project.commit()
    project.git("clone", "-q", ".", "../theirs")
    project.git("remote", "add", "origin", "../theirs")
    project.git("fetch", "-q")
    project.git("branch", "-qu", "origin/main")
    return Project(project.root / "../theirs")


def told(decision):
    return [(f.rule, f.verdict, *f.details) for f in decision.findings]


def test_what_is_known_to_weaken_asks(project, teammate):
    teammate.policy(POLICY("standard", ["a"]))
    teammate.commit()
    project.git("fetch", "-q")
    project.git("branch", "theirs", "origin/main")
    project.policy(POLICY("strict", ["a", "b"]))  # A merge keeps this, though they lack it.
    project.commit()
    asking = "merge theirs,merge,rebase origin/main,pull,pull -r origin main,pull . theirs"
    asking += ",merge -X ours theirs"
    for command in [*asking.split(","), "cherry-pick -x theirs", "merge --squash theirs"]:
        assert told(project.shell(f"git {command}")) == [("self.weaker-policy", "ask", "level")]
    ours = ("merge -s ours theirs", "merge --strategy=ours theirs")
    for command in ("merge --abort", *ours, "rebase -i HEAD~1", "pull up main"):
        assert told(project.shell(f"git {command}")) == [], command


def test_a_very_long_script_does_not_outlast_the_gate(project, teammate):
    assert told(project.shell("\n".join(f"git merge topic{n}" for n in range(3000)))) == []


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
@pytest.mark.parametrize("by_agent", [True, False])
def test_a_pull_passes_and_what_it_drops_is_told_once(project, teammate, how, by_agent):
    teammate.git("rm", "-q", "handrail.toml")
    teammate.commit()
    project.write("mine")
    project.commit()
    assert told(project.shell("git pull")) == []
    project.git("pull", "-q", how)
    project.commit()
    drift._last_seen.cache_clear()  # As after the engine's restart.
    decision = project.after_shell("git pull") if by_agent else project.shell("ls")
    assert told(decision) == [("self.policy-weakened", "warn", "level", "policy.protected_paths")]
    assert told(project.shell("ls")) == []


def test_a_tighter_pull_and_a_persons_own_edits_are_silent(project, teammate):
    teammate.policy(POLICY("paranoid", ["a"]))
    teammate.commit()
    project.git("fetch", "-q")
    assert told(project.shell("git pull")) == []
    project.git("pull", "-q")
    assert told(project.after_shell("git pull")) == []
    project.policy(POLICY("standard", ["a"]))
    assert told(project.shell("ls")) == []


def test_the_stored_sample_is_read(project, teammate):
    sample = Path(__file__).parents[3] / "formats/policy-seen-1.json"
    store = project.context().project_store("policy-seen")
    project.write(
        store.path, sample.read_text().replace("/project", json.dumps(str(project.root))[1:-1])
    )
    project.git("switch", "-qc", "topic")
    assert told(project.shell("ls")) == [("self.policy-weakened", "warn", "level")]
