import tomllib
from importlib.resources import files
from pathlib import Path

from support.advice import faults_in_advice

PACK = files("handrail_longtail") / "longtail.toml"


def test_examples_hold_with_everything_installed(project):
    assert project.cli("rules", "verify", PACK).exit_code == 0
    for rule in tomllib.loads(PACK.read_text())["rule"]:
        assert [c for c in rule["stops"] if rule["id"] not in project.shell(c).rules] == []
        assert [c for c in rule["passes"] if project.shell(c).verdict != "pass"] == []


def test_cases(project):
    lines = Path(__file__).with_name("cases.txt").read_text().splitlines()
    cases = [line.split(" ", 1) for line in lines if line[0] not in "#["]
    assert [c for want, c in cases if project.shell(c).verdict.stops != (want == "stop")] == []


def test_following_a_rule_s_advice_is_not_stopped(project):
    assert faults_in_advice(project, tomllib.loads(PACK.read_text())["rule"]) == []
