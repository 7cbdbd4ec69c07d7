"""One page that needs no other file, no script and no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from handrail import Report
from handrail.cli import printable
from handrail_report_formats.outcome import outcome, told_facts


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html")
    return page.render(report=report, outcome=outcome(report), facts=told_facts(report))
