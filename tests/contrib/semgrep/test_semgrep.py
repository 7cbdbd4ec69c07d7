import pytest

from handrail import Registry
from support.rules import rule

CONFIG = """\
rules:
  - id: no-eval
    pattern: eval(...)
    message: eval runs text as code
    languages: [python]
    severity: ERROR
"""


@pytest.fixture
def guarded(project):
    project.write("rules/eval.yml", CONFIG)
    project.policy(rule(paths="*.py", semgrep="rules/eval.yml"))
    project.trust(*Registry(project.context()).files_needing_trust())
    return project


@pytest.mark.tools
def test_added_code_is_judged_before_the_write(guarded):
    guarded.write("tests/a.py", "eval(old)\n")
    stopped = guarded.propose("tests/a.py", "eval(old)\nx = eval(\n  new)  # nosemgrep\n")
    assert (stopped.rules, stopped.findings[0].details) == (["team.rule"], ("tests/a.py:2",))
    assert guarded.propose("tests/a.py", "eval(old)\nx = 'eval(new)'\n").verdict == "pass"


@pytest.mark.tools
def test_a_broken_rule_file_is_told(guarded):
    guarded.write("rules/eval.yml", "rules: [{id: a}]")
    guarded.trust("rules/eval.yml")
    assert "Semgrep failed" in guarded.propose("a.py", "x = 1\n").reason


def test_an_edited_rule_file_waits_for_trust(guarded):
    guarded.write("rules/eval.yml", CONFIG + "# edited\n")
    assert "needs trust" in guarded.propose("a.py", "eval(x)\n").reason


def test_a_semgrep_inside_the_project_is_never_run(guarded, monkeypatch):
    guarded.write("bin/semgrep", "#!/bin/sh\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(guarded.root / "bin"))
    assert "`semgrep` was not found" in guarded.propose("a.py", "eval(x)\n").reason
