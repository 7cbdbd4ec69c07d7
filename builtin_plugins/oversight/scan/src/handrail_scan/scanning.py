"""Runs one scan, from the command's arguments to a report."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail import (
    Check,
    Context,
    Event,
    EventKind,
    HandrailError,
    Registry,
    Report,
    Verdict,
    amend,
)
from handrail.state import refuse_special
from handrail_kit.git import commit_id
from handrail_scan import baseline
from handrail_scan.runner import file_gates, run_gates, warm_up
from handrail_scan.sources import Item, Listing
from handrail_scan.workers import parallel_map

if TYPE_CHECKING:
    from handrail.settings import Layer


def listing_for(
    context: Context, spelled: Sequence[str] = (), config: str | None = None
) -> Listing:
    """Return an empty listing for the project that contains the paths."""
    listing = _empty_listing(context, spelled)
    _load_policy(listing.context, context.resolve(config) if config else None)
    return listing


def filled_listing(
    context: Context, spelled: Sequence[str], config: str | None, fill: Callable[[Listing], None]
) -> Listing:
    """Like `listing_for`, but a worker lists the files while the policy and the gates load."""
    listing = _empty_listing(context, spelled)

    def prepare() -> None:
        _load_policy(listing.context, context.resolve(config) if config else None)
        warm_up(listing.context)

    def listed() -> tuple[str, list[Item], dict[str, str]]:
        fill(listing)
        return listing.scope, listing.items, listing.skipped

    jobs: list[Callable[[], Any]] = [prepare, listed]  # The first job runs in this process.
    _, (listing.scope, listing.items, listing.skipped) = parallel_map(lambda job: job(), jobs)
    return listing


def _empty_listing(context: Context, spelled: Sequence[str]) -> Listing:
    paths = [context.resolve(path) for path in spelled] or [context.root]
    common = Path(os.path.commonpath(paths))
    folder = common if os.path.isdir(common) and not os.path.islink(common) else common.parent
    there = context.derive(Event(kind=EventKind.OTHER, cwd=folder), dry_run=False)
    if not there.repo and folder.is_relative_to(context.root):
        there = context.derive(dry_run=False)
    return Listing(there, paths)


def _load_policy(there: Context, config: Path | None) -> None:
    if config:
        # A file named on the command line counts as trusted, because nobody can run `handrail
        # trust` in CI.
        users = tuple(layer for layer in there.policy.layers if not layer.from_project)
        there.policy = there.policy.with_layers((*users, _layer(config)))
    if there.policy.problems:
        raise there.policy.problems[0]


def _layer(config: Path) -> Layer:
    from handrail.settings import (
        Layer,
    )  # This imports pydantic, which must not hold up the listing.

    try:
        refuse_special(config)
        return Layer(config, config.read_bytes(), from_project=True)
    except OSError as error:
        message = f"The policy {config} cannot be read: {error.strerror}."
        raise HandrailError("bad_policy", message, "Check the path.") from error


def scan_listing(
    listing: Listing, known: Path | None, progress: bool, rules_from: Context | None = None
) -> Report:
    """Scan the listed files. `known` is a baseline, and `rules_from` supplies other rules."""
    context = rules_from or listing.context
    excused = baseline.read(known) if known else {}
    found, skipped, read = run_gates(listing.context, context, listing.items, progress)
    found = [f for f in amend(context, found) if f.verdict is not Verdict.PASS] if found else []
    findings = baseline.new_findings(found, excused)
    gates = sorted({gate.name for _, gate in context.once(file_gates)})
    not_run = sorted({gate.name for _, gate in Registry(context).file_gates()}.difference(gates))
    facts = _about(listing.context) | {"scope": listing.scope, "files": read, "gates": gates}
    notes = list(_notes(context, unexcused=bool(findings) and not known))
    if not_run:
        facts["not_run"] = not_run
        message = f"These gates apply only to enrolled projects: {', '.join(not_run)}."
        notes.append(Check("not run", "info", message, "`handrail init` turns them on."))
    if known:
        facts |= {"baseline": context.name(known), "baselined": len(found) - len(findings)}
    return Report(
        title="Handrail scan",
        findings=tuple(findings),
        checks=tuple(notes),
        skipped={context.redact(n): why for n, why in sorted((listing.skipped | skipped).items())},
        facts=facts,
    )


def _about(context: Context) -> dict[str, object]:
    return {
        "project": context.root.name,
        "commit": commit_id(context.repo, timeout=None) if context.repo else None,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def _notes(context: Context, unexcused: bool) -> Iterator[Check]:
    if waiting := [
        loosening.key
        for loosening in context.policy.listed_loosenings(context)
        if not loosening.granted
    ]:
        step = "Run `handrail trust`, or in CI pass `--config handrail.toml`."
        yield Check("policy", "warn", f"Not in force until trusted: {', '.join(waiting)}.", step)
    if unexcused and (context.root / baseline.DEFAULT_NAME).is_file():
        step = f"To leave out known findings, pass `--baseline {baseline.DEFAULT_NAME}`."
        yield Check("baseline", "info", "The project's baseline was not applied.", step)
