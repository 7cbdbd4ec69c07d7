"""`handrail architecture`."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import click

from handrail import Check, Context, HandrailError
from handrail.cli import Invocation, Result, printable
from handrail.state import refuse_special, write_atomic
from handrail_architecture.document import BEGIN, Document
from handrail_architecture.rules import MARK, RULE_FILES
from handrail_architecture.settings import Architecture
from handrail_architecture.survey import Survey, survey


def _place(context: Context, name: str) -> Path:
    path = context.resolve(context.root / name)
    if not path.is_relative_to(context.root) or path.suffix != Path(name).suffix:
        raise HandrailError(
            "bad_path", f"{name} leads out of the project, or to another kind of file."
        )
    return path


def _read(context: Context, name: str) -> str:
    refuse_special(path := _place(context, name))
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""


def _stale(context: Context, found: Survey, rules: bool) -> tuple[dict[str, str], list[str]]:
    """The files to write, and how they have drifted."""
    name = context.settings(Architecture).file
    document = Document(name, _read(context, name))
    drift = document.drift(found) if document.has_map else [f"{name} holds no map."]
    files = {name: document.updated(found)} if drift else {}
    for name, derive in RULE_FILES.items():
        old = _read(context, name).replace("\r\n", "\n")
        if (rules or MARK in old) and (new := derive(found)) and new != old:
            if old and MARK not in old:
                hint = "Move it away; the linter can still be pointed at it by name."
                raise HandrailError("not_generated", f"{name} holds rules of your own.", hint)
            files[name] = new
            drift.append(f"{name} is out of date.")
    return files, drift


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; fail if anything has drifted.")
@click.option("--rules", is_flag=True, help="Also keep import-linter and dependency-cruiser rules.")
@click.option("--from-index", is_flag=True, help="Map the staged files, not the worktree.")
@click.pass_obj
def architecture(invocation: Invocation, check: bool, rules: bool, from_index: bool) -> Result:
    """Bring the map of modules and dependencies up to date. Your own words in it are kept."""
    context = invocation.context
    found = survey(context, from_index)
    files, drift = _stale(context, found, rules)
    written = {} if check else files
    for name, text in written.items():
        _place(context, name).parent.mkdir(parents=True, exist_ok=True)
        write_atomic(_place(context, name), text.encode("utf-8", "surrogateescape"))
    lines = [f"Wrote {name}." for name in written] or drift or ["The map is up to date."]
    if check and drift:
        lines = [*lines, "If that is intended, run `handrail architecture`."]
    cycle, violations = found.cycle, found.violations
    lines = [*lines, *violations, *([f"Note, a cycle: {' -> '.join(cycle)}"] if cycle else [])]
    data = {
        "file": context.settings(Architecture).file,
        "modules": [module.summary for module in found.modules.values()],
        "manifests": found.manifests,
        "schemas": found.schemas,
        "cycle": cycle,
        "violations": violations,
        "drift": drift,
        "written": list(written),
    }
    return Result(data, "\n".join(map(printable, lines)), bool(violations or (check and drift)))


def health(context: Context, stale: Literal["warn", "fail"]) -> list[Check]:
    path = context.root / context.settings(Architecture).file
    if not (context.repo and path.is_file() and BEGIN.encode() in path.read_bytes()):
        return []
    found = survey(context, from_index=False)
    if problems := _stale(context, found, rules=False)[1] + found.violations:
        return [Check("architecture", stale, problems[0], "Run `handrail architecture --check`.")]
    return [Check("architecture", "ok", "The map is up to date.")]
