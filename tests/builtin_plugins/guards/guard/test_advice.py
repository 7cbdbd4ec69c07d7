"""Following a rule's advice word for word must lose nothing, and must not be stopped."""

import re
import subprocess
from typing import NamedTuple

import pytest

from handrail.testing import Project
from handrail_guard import stops
from handrail_self_protection import stops as own_stops

WORK = "the only copy"
CONFLICT = (
    "git switch -qc other && echo a > README.md && git commit -qam a && git switch -q main && "
    "echo b > README.md && git commit -qam b; git merge other; "
    f"echo {WORK} > README.md; touch -d '1 minute' README.md"
)
TEAMMATE = (
    "git init -q --bare -b main ../origin.git && git remote add origin ../origin.git && "
    "git push -qu origin main && git clone -q ../origin.git ../theirs && "
    f"(cd ../theirs && echo {WORK} > a && git add a && git commit -qm a && git push -q) && "
    "rm -rf ../theirs && git commit -qm mine --allow-empty && git fetch -q"
)
IGNORE = "echo data > .git/info/exclude"


class Scenario(NamedTuple):
    rule: str
    setup: str
    command: str
    quoted: str
    """What the advice says."""
    steps: str
    """The same as a command, which only touches the scratch home."""
    retried: bool = True


SCENARIOS = {
    "edits": Scenario(
        "git.discard", f"echo {WORK} > README.md", "git reset --hard",
        "`git stash -u`", "git stash -u",
    ),
    "hidden edits": Scenario(
        "git.discard", f"git update-index --assume-unchanged README.md; echo {WORK} > README.md",
        "git reset --hard", "`mv FILE FILE.kept`", "mv README.md README.md.kept",
    ),
    "a resolved conflict": Scenario(
        "git.discard", CONFLICT, "git reset --hard", "Commit it", "git commit -am merged",
    ),
    "an ignored file in the way": Scenario(
        "git.discard",
        "git switch -qc other; touch data; git add data; git commit -qm a; git switch -q main; "
        f"{IGNORE}; echo {WORK} > data",
        "git reset --hard other", "`mv FILE FILE.kept`", "mv data data.kept",
    ),
    "clean": Scenario(
        "git.clean", f"echo {WORK} > notes.md", "git clean -f", "`git clean -n`", "git clean -n",
        retried=False,
    ),
    "abort": Scenario(
        "git.abort", CONFLICT, "git merge --abort",
        "`--continue`", "git add -u && GIT_EDITOR=true git merge --continue",
    ),
    "commits": Scenario(
        "git.drop-commits", f"echo {WORK} > README.md; git commit -qam a",
        "git reset --hard HEAD~1", "`git branch backup COMMIT`", "git branch backup HEAD",
    ),
    "stash": Scenario(
        "git.drop-stash", f"echo {WORK} > README.md; git stash", "git stash drop",
        "`git stash pop`", "git stash pop",
    ),
    "worktree": Scenario(
        "git.remove-worktree", f"git worktree add ../side; echo {WORK} > ../side/README.md",
        "git worktree remove -f ../side", "Commit that work", "git -C ../side commit -am kept",
    ),
    "push, by pulling": Scenario(
        "git.force-push", TEAMMATE, "git push --force",
        "`git pull --rebase`", "git pull --rebase && git push", retried=False,
    ),
    "push, by a lease": Scenario(
        "git.force-push", TEAMMATE, "git push --force",
        "`git push --force-with-lease --force-if-includes`",
        "git push --force-with-lease --force-if-includes", retried=False,
    ),
    "ignored data": Scenario(
        "files.delete-work", f"{IGNORE}; mkdir data; echo {WORK} > data/a.csv", "rm -rf data",
        "`mv PATH PATH.kept`", "mv data data.kept",
    ),
    "no git": Scenario(
        "files.delete-work", f"rm -rf .git; mkdir src; echo {WORK} > src/a.py", "rm -rf src",
        "`mv PATH PATH.kept`", "mv src src.kept",
    ),
    "secret file": Scenario(
        "files.irreplaceable", f"echo {WORK} > .env", "echo A=1 > .env",
        "Append to it", "echo A=1 >> .env", retried=False,
    ),
    "one name": Scenario(
        "files.name-collision", f"echo {WORK} > 'a 1.txt'; echo other > 'a 2.txt'",
        'for f in *.txt; do mv "$f" "${f%% *}.md"; done',
        "`mv -n`", 'for f in *.txt; do mv -n "$f" "${f%% *}.md"; done', retried=False,
    ),
    "empty variable": Scenario(
        "files.unset-variable", f"echo {WORK} > ../notes.md", 'rm -rf ~/"$NAME"',
        "`${NAME:?}`", 'rm -rf ~/"${NAME:?}"', retried=False,
    ),
}  # fmt: skip
NOT_COMMANDS = {"`git stash`"}


def run(command, project):
    done = subprocess.run(
        ["bash", "-c", command], cwd=project.root, capture_output=True, text=True, check=False
    )
    return done.stdout


@pytest.mark.parametrize("name", SCENARIOS)
def test_advice_loses_nothing_and_is_not_stopped(project, name):
    scenario = SCENARIOS[name]
    run(f"mkdir -p .git/info; {scenario.setup}", project)
    decision = project.shell(scenario.command)
    assert decision.rules == [scenario.rule]
    assert scenario.quoted in decision.findings[0].advice
    for command in [scenario.steps, scenario.command] if scenario.retried else [scenario.steps]:
        assert project.shell(command).verdict == "pass", command
        run(command, project)
    history = "git -C ../origin.git log -p" if scenario.setup == TEAMMATE else "git log -m -p --all"
    assert WORK in run(f"{history}; grep -r --exclude-dir=.git '{WORK}' ~", project)


def test_every_command_that_the_guard_advises_has_a_scenario():
    texts = [stops.UNSTASHABLE_ADVICE, *(rule.advice for rule in stops.RULES.values())]
    quoted = {command for text in texts for command in re.findall("`[^`]+`", text)}
    assert quoted - NOT_COMMANDS <= {scenario.quoted for scenario in SCENARIOS.values()}


def test_what_self_protection_advises_an_agent_to_run_is_not_stopped(dirty):
    everything = Project(dirty.root)
    kinds = [rule.id.removeprefix("self.") for rule in own_stops.list_rules(None)]
    texts = [finding.advice for finding in own_stops.findings((kind, "") for kind in kinds)]
    for_agents = [re.sub(r"A person can then run `[^`]+`", "", text) for text in texts]
    commands = {command for text in for_agents for command in re.findall("`([^`]+)`", text)}
    assert len(commands) > 5
    assert [c for c in commands if everything.shell(c).verdict.stops] == []
