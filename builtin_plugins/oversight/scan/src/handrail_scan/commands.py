"""`handrail scan` and `handrail report`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from handrail import Check, Context, Registry, Report
from handrail.cli import Invocation, Result, options, plain
from handrail.state import write_atomic
from handrail_scan import baseline
from handrail_scan.scanning import filled_listing, listing_for, scan_listing
from handrail_scan.sources import Listing

_BY_SUFFIX = {
    ".json": "json",
    ".md": "markdown",
    ".sarif": "sarif",
    ".xml": "junit",
    ".html": "html",
}
_shared_options = options(
    click.argument("paths", nargs=-1, type=click.Path(readable=False)),
    click.option(
        "--format",
        "formats",
        multiple=True,
        metavar="NAME",
        help="terminal, json, markdown, sarif, junit, github, html, or a plugin's.",
    ),
    click.option(
        "--out",
        "outs",
        multiple=True,
        metavar="FILE",
        help="Write the matching --format here. Repeat both for several files.",
    ),
    click.option(
        "--baseline", "known", metavar="FILE", help="Leave out the findings recorded in FILE."
    ),
    click.option(
        "--config", metavar="FILE", help="Use FILE as the project's policy, and trust it."
    ),
)


class _Outputs:
    """Pairs each `--out` with the `--format` in the same position, or the one for its suffix."""

    def __init__(self, context: Context, formats: Sequence[str], outs: Sequence[str]) -> None:
        outs = [out for out in outs if out != "-"]
        guessed = [_BY_SUFFIX.get(Path(out).suffix, "terminal") for out in outs[len(formats) :]]
        *names, shown = [*formats, *guessed, "terminal"][: len(outs) + 1]
        if len(formats) > len(outs) + 1:
            raise click.UsageError("Only one --format can go without an --out.")
        self.shown = Registry(context).format(shown)
        self.files = [
            (Registry(context).format(name), context.cwd / os.path.expanduser(out))
            for name, out in zip(names, outs, strict=True)
        ]

    def deliver(self, report: Report) -> Result:
        for form, path in self.files:
            text = click.unstyle(form.render(report)).removesuffix("\n") + "\n"
            content = text.encode("utf-8", "backslashreplace")
            if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
                path.write_bytes(content)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomic(path, content)
        data = {"failed": report.failed, **plain(report)}
        return Result(data, self.shown.render(report), report.failed)


@click.command()
@_shared_options
@click.option("--staged", is_flag=True, help="Only what the next commit adds.")
@click.option("--base", metavar="REF", help="Only what was added since the branch left REF.")
@click.option("--history", is_flag=True, help="What each commit added; with --base, since REF.")
@click.option(
    "--write-baseline",
    is_flag=False,
    flag_value=baseline.DEFAULT_NAME,
    metavar="[FILE]",
    help=f"Record the findings as known, by default in {baseline.DEFAULT_NAME}.",
)
@click.pass_obj
def scan(invocation: Invocation, /, **asked: Any) -> Result:
    """Run every file gate over PATHS, or over the whole project."""
    context = invocation.context
    outputs = _Outputs(context, asked["formats"], asked["outs"])
    if asked["staged"] and (asked["base"] or asked["history"]):
        raise click.UsageError("--staged cannot be combined with --base or --history.")

    def fill(listing: Listing) -> None:
        if asked["staged"]:
            listing.staged()
        elif asked["history"]:
            listing.history(asked["base"])
        elif asked["base"]:
            listing.since(asked["base"])
        else:
            listing.tree()

    listing = filled_listing(context, asked["paths"], asked["config"], fill)
    known = context.resolve(asked["known"]) if asked["known"] else None
    if not (name := asked["write_baseline"]):
        return outputs.deliver(scan_listing(listing, known, invocation.shows_progress))
    findings = scan_listing(listing, None, invocation.shows_progress).shown
    default = known or listing.context.root / name
    path = default if name == baseline.DEFAULT_NAME else context.resolve(name)
    baseline.write(path, findings)
    spelled = os.path.relpath(path, context.cwd)
    text = f"Findings recorded: {len(findings)}. Pass `--baseline {spelled}` to leave them out."
    return Result({"baseline": path, "recorded": len(findings)}, text)


@click.command()
@_shared_options
@click.option("--no-tests", is_flag=True, help="Do not run the project's checks.")
@click.option("--base", metavar="REF", help="Judge the branch by the policy and tests of REF.")
@click.option("--accept-tests", is_flag=True, help="With --base, accept changes to existing tests.")
@click.pass_obj
def report(invocation: Invocation, /, **asked: Any) -> Result:
    """Scan, run the project's checks, and add install health and the risk policy."""
    from handrail_scan import governance, pull_request

    context = invocation.context
    outputs = _Outputs(context, asked["formats"], asked["outs"])
    if asked["accept_tests"] and not asked["base"]:
        raise click.UsageError("--accept-tests needs --base.")
    listing = listing_for(context, asked["paths"], asked["config"])
    project, progress = listing.context, invocation.shows_progress
    known, config = (context.resolve(asked[k]) if asked[k] else None for k in ("known", "config"))
    facts, changes, policy = governance.facts(project), [], project.policy
    if asked["base"]:
        listing.since(asked["base"])
        with pull_request.checked_out(project, asked["base"], config, known) as base:
            scanned = scan_listing(listing, base.baseline, progress, rules_from=base.context)
            changes = [pull_request.policy_changes(project, base, known)]
            facts["base"], policy = base.commit, base.context.policy
    else:
        listing.tree()
        scanned = scan_listing(listing, known, progress)
    tests = [Check("tests", "info", "Not run: --no-tests.")]
    if not asked["no_tests"]:
        tests = governance.run_tests(
            project,
            offline=invocation.offline,
            base=asked["base"],
            accept_tests=asked["accept_tests"],
        )
    judged = project.derive(dry_run=False)
    judged.policy = policy
    checks = (*governance.sections(judged, scanned, tests), *changes, *scanned.checks)
    facts = {**scanned.facts, **facts}
    return outputs.deliver(replace(scanned, title="Handrail report", checks=checks, facts=facts))
