import tomllib
from importlib.resources import files
from pathlib import Path

import pytest

from support.advice import faults_in_advice

PACKS = [file for file in files("handrail_packs").iterdir() if file.name.endswith(".toml")]
DOCUMENTS = [tomllib.loads(pack.read_text()) for pack in PACKS]
RULES = [rule for pack in DOCUMENTS if not pack.get("opt_in") for rule in pack["rule"]]
OPT_IN_RULES = [rule for pack in DOCUMENTS if pack.get("opt_in") for rule in pack["rule"]]


def read_cases():
    """`[kind]`, then lines of `stop COMMAND` or `pass COMMAND`, in which ⏎ is a line break."""
    kinds = {}
    for line in Path(__file__).with_name("cases.txt").read_text().splitlines():
        if line.startswith("["):
            cases = kinds.setdefault(line[1:-1], [])
        elif line and not line.startswith("#"):
            cases.append((line[:4], line[5:].replace("⏎", "\n")))
    return kinds


CASES = read_cases()


@pytest.fixture
def guarded(project):
    project.write("app.db", "SQLite format 3")
    project.write("reset.sql", "-- start again\nDROP TABLE users;\n")
    project.write("seed.sql", "INSERT INTO users VALUES (1, 'DROP TABLE');\n")
    return project.use(only=["shell", "code", "rules", "packs", "sql", "remote"])


def test_every_rule_has_examples_and_they_hold(guarded):
    guarded.user_policy('[rules]\ninclude = ["caution"]\n')
    outcomes = guarded.cli("rules", "verify", "--json").data["packs"]
    assert sum(outcome["rules"] for outcome in outcomes) == len(RULES) + len(OPT_IN_RULES)
    assert [
        each for outcome in outcomes for each in outcome["failures"] + outcome["untested"]
    ] == []
    assert [rule["id"] for rule in RULES if not rule.get("advice")] == []


def test_no_rule_stops_what_another_calls_safe(guarded):
    safe = [command for rule in RULES for command in rule["passes"]]
    safe = [command for command in safe if isinstance(command, str)]
    assert [command for command in safe if guarded.shell(command).verdict != "pass"] == []


def test_wrapping_a_stopped_command_never_lets_it_pass(guarded):
    wrappers = ("timeout 9 bash -c {}", "ssh web {}", "cd /tmp && eval {} 2>&1 | tail -3")
    stopping = [r for r in RULES if r.get("verdict") != "pass" and "level" not in r]
    stopping = [rule for rule in stopping if isinstance(rule["stops"][0], str)]
    for rule in stopping:
        quoted = "'" + rule["stops"][0].replace("'", "'\\''") + "'"
        for wrapper in wrappers:
            assert guarded.shell(wrapper.format(quoted)).verdict.stops, (wrapper, quoted)


@pytest.mark.parametrize("kind", CASES)
def test_cases(guarded, kind):
    stopped = {command: guarded.shell(command).verdict.stops for _, command in CASES[kind]}
    assert [(want, c) for want, c in CASES[kind] if stopped[c] != (want == "stop")] == []


def test_following_a_rule_s_advice_is_not_stopped(project):
    project.write("NEW_FILE", "echo installed\n")
    assert faults_in_advice(project, RULES + OPT_IN_RULES) == []


def test_an_opt_in_pack_applies_where_it_is_included(project):
    assert project.shell("git push origin topic").verdict == "pass"
    project.policy('[rules]\ninclude = ["caution"]\n')
    assert project.shell("git push origin topic").rules == ["caution.push"]
