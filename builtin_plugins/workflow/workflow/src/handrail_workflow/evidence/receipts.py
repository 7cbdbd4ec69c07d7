"""Builds and validates `receipt.json`, which summarises a ticket from what Handrail recorded."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handrail import HandrailError
from handrail.cli import plain
from handrail.state import digest
from handrail_workflow.content import Content
from handrail_workflow.evidence import document
from handrail_workflow.evidence.providers import RECEIPT_FILE as RECEIPT_FILE
from handrail_workflow.layout import Layout, read, write_file
from handrail_workflow.tickets.progress import Progress
from handrail_workflow.tickets.ticket import Ticket
from handrail_workflow.tickets.views import scope_of

KIND = "handrail/receipt"
_HEADING = {"version": 1, "kind": KIND}
_AUTHORED = ("outside_evidence", "notes")


def load(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise HandrailError("no_receipt", f"{path} does not exist.", "Run `handrail receipt fill`.")
    try:
        receipt = json.loads(read(path))
        if not isinstance(receipt, dict) or not _HEADING.items() <= receipt.items():
            raise ValueError(f"it is not a `{KIND}` of version 1")
        outside = receipt.setdefault("outside_evidence", [])
        if not (isinstance(outside, list) and all(isinstance(entry, dict) for entry in outside)):
            raise ValueError("`outside_evidence` is not a list of objects")
    except (ValueError, RecursionError) as error:
        message = f"{path} cannot be read: {error}."
        raise HandrailError("bad_receipt", message, "Repair it, or move it away.") from error
    return receipt


def save(ticket: Ticket, receipt: dict[str, Any]) -> None:
    write_file(ticket.folder / RECEIPT_FILE, json.dumps(receipt, indent=2) + "\n")


def authored(ticket: Ticket) -> dict[str, Any]:
    """Return the parts of the receipt that people and agents wrote. Refilling keeps them."""
    path = ticket.folder / RECEIPT_FILE
    earlier = load(path) if path.exists() else {}
    return {key: earlier.get(key, []) for key in _AUTHORED}


def draft(ticket: Ticket) -> dict[str, Any]:
    """Return a receipt that holds the declared scope, and no claim about what was done."""
    about = {"id": ticket.id, "type": ticket.type, "title": ticket.title}
    return _HEADING | {"status": "draft", "ticket": about, "scope": scope_of(ticket)}


def filled(layout: Layout, ticket: Ticket) -> dict[str, Any]:
    progress, evidence = Progress(layout, ticket), document.load(layout, ticket)
    return draft(ticket) | {
        "status": "incomplete" if progress.obstacles else "complete",
        "unproven": [obstacle.message for obstacle in progress.obstacles],
        "change": {
            "base": ticket.record.base,
            "content": progress.content.hash,
            "files": progress.diff.files,
            "outside_scope": progress.outside_scope,
            "weakenings": list(map(str, progress.weakenings)),
        },
        "evidence": evidence and plain(evidence) | {"checksum": evidence.checksum},
        "test_first": {
            "last_run": ticket.record.last_outcome,
            "turned_green": progress.turned_green,
        },
        "waivers": ticket.reasons("waivers") | ticket.reasons("phase_skips"),
    }


def artifact_hash(layout: Layout, name: str) -> str | None:
    path = layout.resolve(name)
    return digest(path.read_bytes(), 64) if path.is_file() else None


def _differences(key: str, claimed: Any, recorded: Any) -> Iterator[str]:
    if isinstance(claimed, dict) and isinstance(recorded, dict):
        for inner in dict.fromkeys([*recorded, *claimed]):
            name = f"{key}.{inner}".lstrip(".")
            yield from _differences(name, claimed.get(inner), recorded.get(inner))
    elif claimed != recorded:
        said, found = (json.dumps(value)[:80] for value in (claimed, recorded))
        yield f"`{key}` says {said}, but the record gives {found}"


def validate(
    layout: Layout, ticket: Ticket, receipt: dict[str, Any]
) -> tuple[list[str], list[str]]:
    """Return the receipt's failures, and a note for each outside evidence that is only advisory."""
    recorded = filled(layout, ticket)
    claimed = {key: value for key, value in receipt.items() if key not in _AUTHORED}
    if receipt.get("status") == "draft":
        failures = ["it is a draft: run `handrail receipt fill`"]
    else:
        failures = list(_differences("", claimed, recorded))
    failures += [f"unproven: {message}" for message in recorded["unproven"]]
    advisory = []
    for entry in receipt["outside_evidence"]:
        name = f"the evidence from {entry.get('provider') or 'an unnamed provider'}"
        kept = entry.get("artifact_sha256")
        if missing := [key for key in ("provider", "commit", "limits") if not entry.get(key)]:
            failures.append(f"{name} has no {' and no '.join(missing)}")
        elif kept and kept != artifact_hash(layout, str(entry.get("artifact"))):
            failures.append(f"the artifact of {name} has changed")
        elif not Content(layout).matches_commit(str(entry["commit"])):
            advisory.append(f"{name} is about other content than the present")
        elif not (entry.get("paths") and entry.get("time")):
            advisory.append(f"{name} does not say which paths it covers, or when")
    return failures, advisory
