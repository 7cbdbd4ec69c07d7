"""Reads the listed files in batches and passes them to the file gates, on every core."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import click

from handrail import Context, FileGate, Finding, HandrailError, Registry, blame
from handrail_scan.reading import Reader
from handrail_scan.sources import Item
from handrail_scan.workers import parallel_map

BATCH_BYTES = 1 << 20
BATCH_FILES = 500
PARALLEL_BATCHES = 4


class Outcome(NamedTuple):
    findings: list[Finding]
    skipped: dict[str, str]
    read: int


def file_gates(context: Context) -> list[tuple[str, FileGate]]:
    gates = Registry(context).file_gates()
    if not gates:
        hint = "Install a plugin that has one, such as `secrets`."
        raise HandrailError("no_gates", "No file gate is installed.", hint)
    return [(plugin, gate) for plugin, gate in gates if context.enrolled or not gate.enrolled_only]


def warm_up(context: Context) -> None:
    """Load the gates, so that the workers inherit them."""
    _check(Reader(context), context, [])


def _check(reader: Reader, context: Context, batch: Sequence[Item]) -> Outcome:
    skipped: dict[str, str] = {}
    files = list(reader.files(batch, skipped))
    findings: list[Finding] = []
    for plugin, gate in context.once(file_gates):
        try:
            findings += gate.check_files(files, context)
        except HandrailError:
            raise
        except Exception as error:
            raise blame(plugin, error) from error
    return Outcome([replace(finding, mask=None) for finding in findings], skipped, len(files))


def _redacted(finding: Finding, redact: Callable[[str], str]) -> Finding:
    details = tuple(map(redact, finding.details))
    message, path = redact(finding.message), finding.path and redact(finding.path)
    return replace(finding, message=message, details=details, path=path)


def _batches(items: Sequence[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    size = 0
    for item in items:
        if batch and (size + item.size > BATCH_BYTES or len(batch) == BATCH_FILES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += item.size
    if batch:
        yield batch


def run_gates(source: Context, context: Context, items: Sequence[Item], progress: bool) -> Outcome:
    """Read the items from the project of `source`, and judge them by the rules of `context`."""
    context.once(file_gates)
    batches = list(_batches(items))
    findings: list[Finding] = []
    skipped: dict[str, str] = {}
    read = 0
    is_large = len(batches) >= PARALLEL_BATCHES
    reader = Reader(source)
    outcomes = (parallel_map if is_large else map)(partial(_check, reader, context), batches)
    hidden = not (progress and is_large)
    with (
        closing(reader),
        click.progressbar(
            length=len(items), label="Scanning", show_pos=True, file=sys.stderr, hidden=hidden
        ) as bar,
    ):
        for outcome, batch in zip(outcomes, batches, strict=True):
            findings += outcome.findings
            skipped |= outcome.skipped
            read += outcome.read
            bar.update(len(batch))
    redact = cache(context.redact)
    findings = [_redacted(finding, redact) for finding in findings]
    findings.sort(key=lambda f: (f.path or "", f.line or 0, f.column or 0, f.rule))
    return Outcome(findings, skipped, read)
