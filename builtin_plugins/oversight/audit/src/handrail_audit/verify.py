"""Recomputes the chain and says where it breaks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from handrail import Check, Context, Occasion, Registry
from handrail_audit import chain, index
from handrail_audit.chain import Head, Link


@dataclass
class Verification:
    entries: int = 0
    last: Link = field(default_factory=Link)
    breaks: list[str] = field(default_factory=list)


def verify() -> Verification:
    head = chain.read_head()  # Read first, so that every entry that it counts is in the files.
    result = Verification(last=head.pruned)
    for place, line in _lines(head):
        if not (sealed := chain.unseal(line)):
            result.breaks.append(f"{place} is not a log entry")
            continue
        body, link = sealed
        if link.seq <= head.pruned.seq and not result.entries:
            continue  # This old entry remains because pruning was interrupted.
        if problem := _fault(result.last, body, link, head):
            result.breaks.append(f"{place}: {problem}")
        result.entries, result.last = result.entries + 1, link
    if result.last.seq < head.last.seq:
        result.breaks.append(f"the tail was cut: {_missing(result.last.seq, head.last.seq + 1)}")
    if result.entries and not head.day:
        result.breaks.append("the head is missing, so a cut tail would not show")
    return result


def _lines(head: Head) -> Iterator[tuple[str, bytes]]:
    for path in chain.day_files():
        index.discard_if_wrong(path)
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                # An unfinished last line is being written, or its writer was killed.
                if line.endswith(b"\n") or path.stem < head.day:
                    yield f"{path.name} line {number}", line.removesuffix(b"\n")


def _fault(previous: Link, body: bytes, link: Link, head: Head) -> str | None:
    if link.seq > previous.seq + 1:
        return _missing(previous.seq, link.seq)
    if link.seq <= previous.seq:
        return f"entry {link.seq} follows entry {previous.seq}: lines were moved or the head lost"
    if link != previous.follow(body):
        return f"entry {link.seq} was changed"
    if link.seq == head.last.seq and link != head.last:
        return f"the chain up to entry {link.seq} was rewritten"
    return None


def _missing(after: int, before: int) -> str:
    first, last = after + 1, before - 1
    return (
        f"entry {first} is missing" if first == last else f"entries {first} to {last} are missing"
    )


def health(occasion: Occasion, context: Context) -> list[Check]:
    """`status` checks that the log takes entries. `doctor` also verifies the chain."""
    try:
        chain.probe()
    except OSError as error:
        problem = chain.cannot_write(error)
        return [Check("audit log", "fail", problem.message, problem.hint)]
    if occasion != "doctor":
        return []
    result = verify()
    if result.breaks:
        message = f"The chain is broken: {result.breaks[0]}."
        return [Check("audit log", "warn", message, "`handrail log --verify` lists every break.")]
    without = (
        "" if Registry(context).can_redact else " Commands are left out: no redactor is installed."
    )
    return [Check("audit log", "ok", f"{result.entries:,} entries, chain intact.{without}")]
