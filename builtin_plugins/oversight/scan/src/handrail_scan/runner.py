"""Reads the listed files in batches and passes them to the file gates, on every core."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import click

from handrail import Context, FileGate, Finding, HandrailError, Registry, SourceFile, as_utf8, blame
from handrail_kit.git import read_blobs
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


def _blobs(context: Context, batch: Sequence[Item]) -> dict[str, bytes | None]:
    wanted = list({blob for item in batch for blob in (item.blob, item.before) if blob})
    if not (wanted and context.repo):
        return {}
    found = read_blobs(context.repo, wanted, timeout=None)
    return {blob: as_utf8(data) for blob, data in found.items()}


def _read(context: Context, batch: Sequence[Item], skipped: dict[str, str]) -> Iterator[SourceFile]:
    blobs = _blobs(context, batch)
    for item in batch:
        if item.blob:
            data = blobs[item.blob]
        else:
            try:
                with open(f"{context.root}/{item.name}", "rb") as file:
                    data = as_utf8(file.peek()) and as_utf8(file.read())
            except OSError as error:
                skipped[item.name] = f"unreadable: {error.strerror}"
                continue
        if data is None:
            skipped[item.name] = "binary"
            continue
        source = SourceFile(name=item.name, data=data, commit=item.commit)
        yield source if item.before is None else source.since(blobs.get(item.before) or b"")


def _check(source: Context, context: Context, batch: Sequence[Item]) -> Outcome:
    skipped: dict[str, str] = {}
    files = list(_read(source, batch, skipped))
    findings: list[Finding] = []
    for plugin, gate in context.once(file_gates):
        try:
            findings += gate.check_files(files, context)
        except HandrailError:
            raise
        except Exception as error:
            raise blame(plugin, error) from error
    return Outcome([_redacted(finding, context) for finding in findings], skipped, len(files))


def _redacted(finding: Finding, context: Context) -> Finding:
    details = tuple(map(context.redact, finding.details))
    message, path = context.redact(finding.message), finding.path and context.redact(finding.path)
    return replace(finding, message=message, details=details, path=path, mask=None)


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
    outcomes = (parallel_map if is_large else map)(partial(_check, source, context), batches)
    hidden = not (progress and is_large)
    with click.progressbar(
        length=len(items), label="Scanning", show_pos=True, file=sys.stderr, hidden=hidden
    ) as bar:
        for outcome, batch in zip(outcomes, batches, strict=True):
            findings += outcome.findings
            skipped |= outcome.skipped
            read += outcome.read
            bar.update(len(batch))
    findings.sort(key=lambda f: (f.path or "", f.line or 0, f.column or 0, f.rule))
    return Outcome(findings, skipped, read)
