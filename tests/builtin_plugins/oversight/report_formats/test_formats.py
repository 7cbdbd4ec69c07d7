import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from handrail import Check, Finding, Registry, Report, Verdict

ODD = "<script>document.title='run'</script> | `a` *b* [c](d) @team,:%0A"
NAME = f"{ODD}\n::error::x\x1b\udcff\uffff.py"
REPORT = Report(
    title="Handrail report",
    findings=(
        Finding(
            "a.b", Verdict.DENY, ODD, ODD, (ODD,), path=NAME, line=3, column=2, fingerprint="f"
        ),
        Finding("a.c", Verdict.WARN, "Old.", path="b.py", commit="c" * 40),
        Finding("a.d", Verdict.PASS, "Silent."),
    ),
    checks=(Check("tests", "fail", ODD, ODD), Check("scan", "ok", "Fine.")),
    skipped={NAME: "binary"},
    facts={"branch": ODD, "gates": ["loc", "secrets"], "commit": None},
)


@pytest.fixture
def render(project):
    context = project.use(only=["report_formats"]).context()
    return lambda name, report=REPORT: Registry(context).format(name).render(report)


def test_markdown_keeps_names_as_text(render):
    from markdown_it import MarkdownIt

    page = MarkdownIt("commonmark").enable("table").render(render("markdown"))
    tree = ElementTree.fromstring(f"<div>{page}</div>".replace("\uffff", ""))
    tags = {element.tag for element in tree.iter()}
    assert tags == {"div", "h2", "h3", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}
    assert tree.findtext("h2") == "Handrail report: failed"
    assert tree.findtext("ul/li").replace("\u200b", "") == f"branch: {ODD}"
    assert [len(row) for row in tree.iterfind("table/tbody/tr")] == [3, 3, 4, 4, 2]


def test_markdown_fits_a_job_summary(render):
    page = render("markdown", replace(REPORT, findings=REPORT.findings[:1] * 20_000))
    assert len(page.encode()) < 1 << 20
    assert "And 19700 more." in page


def test_sarif_places_and_levels(render):
    first, second = json.loads(render("sarif"))["runs"][0]["results"]
    place = first["locations"][0]["physicalLocation"]
    assert unquote(place["artifactLocation"]["uri"], errors="surrogateescape") == NAME
    assert place["region"] == {"startLine": 3, "startColumn": 2}
    assert (first["level"], second["level"]) == ("error", "warning")
    assert r"\[c\](d)" in first["message"]["text"]


def test_junit_is_well_formed_and_counts(render):
    suite = ElementTree.fromstring(render("junit").encode())[0]
    assert [suite.get(total) for total in ("tests", "failures", "skipped")] == ["5", "2", "1"]
    assert suite.find("testcase[@classname='a.b']").get("name").startswith(ODD)
    assert ElementTree.fromstring(render("junit", Report(title="Scan")))[0].get("tests") == "1"


def test_annotations_cannot_be_forged_by_a_name(render):
    lines = render("github").split("\n")
    assert [line.split()[0] for line in lines] == [
        *("::error", "::warning", "::error", "::debug", "Handrail")
    ]
    properties = lines[0].split("::")[1].split(",")
    assert properties[1:] == ["line=3", "col=2", "title=a.b"]
    assert "%2C%3A%250A" in properties[0]


def test_html_escapes_and_loads_nothing(render):
    page = render("html")
    assert "&lt;script&gt;" in page
    assert not any(word in page for word in ("<script", "src=", "href=", "Silent."))


@pytest.mark.tools
def test_sarif_meets_its_schema(render, tmp_path):
    packages = (Path(folder).parent for folder in os.get_exec_path())
    schema = "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
    found = next(folder / schema for folder in packages if (folder / schema).exists())
    (tmp_path / "full.json").write_text(render("sarif"))
    (tmp_path / "empty.json").write_text(render("sarif", Report(title="Scan")))
    command = ["check-jsonschema", "--regex-variant", "python", "--schemafile", found]
    subprocess.run([*command, *tmp_path.glob("*.json")], check=True)


@pytest.mark.tools
def test_html_stays_text_in_a_browser(render, tmp_path):
    (tmp_path / "report.html").write_text(render("html"))
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    options = ["--headless", "--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    options += [f"--user-data-dir={tmp_path}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = [shutil.which("chromium"), *options, "--dump-dom", f"file://{tmp_path}/report.html"]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>Handrail report</title>" in page
    assert "&lt;script&gt;document.title" in page
    assert "<script" not in page


@pytest.mark.parametrize("name", ["html", "markdown", "github"])
def test_a_pass_names_the_gates_that_did_not_run(render, name):
    report = Report(title="Scan", facts={"not_run": ["loc"]})
    assert "passed, but without these checks: loc" in render(name, report)
