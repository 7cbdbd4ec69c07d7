"""JUnit XML: a test case for each check, finding and skipped file."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from handrail import Report
from handrail.cli import printable
from handrail_report_formats.outcome import told_facts


def _text(value: object) -> str:
    """XML cannot hold control characters, U+FFFE or U+FFFF, even when they are escaped."""
    return printable(value).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")


def _case(suite: Element, group: str, name: str, outcome: str, message: str) -> None:
    case = SubElement(suite, "testcase", classname=_text(group), name=_text(name))
    attributes = {} if outcome == "system-out" else {"message": _text(message)}
    SubElement(case, outcome, attributes).text = _text(message)


def render(report: Report) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=_text(report.title))
    properties = SubElement(suite, "properties")
    for name, value in told_facts(report).items():
        SubElement(properties, "property", name=_text(name), value=_text(value))
    for check in report.checks:
        outcome = "failure" if check.status == "fail" else "system-out"
        _case(suite, "checks", check.name, outcome, f"{check.message} {check.next_step}".strip())
    for finding in report.shown:
        outcome = "failure" if finding.verdict.stops else "system-out"
        message = " ".join((finding.message, *finding.details, finding.advice)).strip()
        _case(suite, finding.rule, finding.place or finding.rule, outcome, message)
    if not (report.shown or report.checks):  # CI systems take an empty suite for a broken one.
        _case(suite, "checks", report.title, "system-out", "No findings.")
    for name, why in report.skipped.items():
        _case(suite, "skipped", name, "skipped", why)
    for total, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(total, str(len(suite.findall(path))))
    suite.set("errors", "0")
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode")
