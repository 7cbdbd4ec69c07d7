"""Reads and writes baselines, which identify known findings by content and not by line number."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from handrail import Finding, HandrailError
from handrail.state import digest, refuse_special, write_atomic

DEFAULT_NAME = ".handrail-baseline.json"
KIND, VERSION = "handrail-baseline", 1

Key = tuple[str, str, str]


def _key(finding: Finding) -> Key:
    return finding.path or "", finding.rule, finding.fingerprint or digest(finding.message, 32)


def read(path: Path) -> dict[Key, list[int]]:
    """Return the recorded size of each occurrence of each known finding."""
    known = defaultdict(list)
    try:
        refuse_special(path)
        stored = json.loads(path.read_bytes())
        if not isinstance(stored, dict) or stored.get("kind") != KIND:
            raise ValueError("Handrail did not write it")
        if stored["version"] > VERSION:
            raise ValueError("a newer Handrail wrote it")
        for entry in stored["findings"]:
            known[entry["path"], entry["rule"], entry["fingerprint"]].append(
                int(entry.get("size", 0))
            )
    except FileNotFoundError:
        hint = "Make one with `handrail scan --write-baseline`."
        raise HandrailError("no_baseline", f"The baseline {path} does not exist.", hint) from None
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        problem = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        message = f"{path} is not a baseline: {problem}."
        raise HandrailError("bad_baseline", message, "Name another file, or remove it.") from error
    return known


def new_findings(findings: Iterable[Finding], known: dict[Key, list[int]]) -> list[Finding]:
    """Return the findings that the baseline does not excuse.

    Each entry excuses one occurrence, and only if the finding has not grown.
    """
    new = []
    for finding in findings:
        sizes = known.get(_key(finding))
        if not sizes or sizes.pop() < (finding.size or 0):
            new.append(finding)
    return new


def write(path: Path, findings: Iterable[Finding]) -> None:
    if path.exists():
        read(path)  # Only a baseline may be overwritten.
    entries = [
        dict(zip(("path", "rule", "fingerprint"), _key(finding), strict=True))
        | ({"size": finding.size} if finding.size else {})
        for finding in sorted(findings, key=_key)
    ]
    stored = {"kind": KIND, "version": VERSION, "findings": entries}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, json.dumps(stored, indent=2) + "\n")
