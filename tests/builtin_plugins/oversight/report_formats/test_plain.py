import json

import click

from handrail import Finding, Registry, Report, Verdict

REPORT = Report(
    title="Scan",
    findings=(Finding("demo.rule", Verdict.DENY, "Bad.", "Mend it.", path="a\x1b[2J.py", line=3),),
    skipped={"logo.png": "binary"},
)


def test_terminal_shows_place_rule_and_next_step_and_defuses_escapes(project):
    text = click.unstyle(Registry(project.context()).format("terminal").render(REPORT))
    assert text.splitlines() == [
        "deny  a\\x1b[2J.py:3: Bad. [demo.rule]",
        "      Mend it.",
        "skipped  logo.png: binary",
        "Scan: 1 finding.",
    ]


def test_json_carries_a_version_and_every_finding(project):
    report = json.loads(Registry(project.context()).format("json").render(REPORT))
    assert report["version"] == 1
    assert [(f["rule"], f["verdict"], f["line"]) for f in report["findings"]] == [
        ("demo.rule", "deny", 3)
    ]
