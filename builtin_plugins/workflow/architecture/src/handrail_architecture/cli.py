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


def _path_in_project(context: Context, name: str) -> Path:
    path = context.resolve(context.root / name)
    if not path.is_relative_to(context.root) or path.suffix != Path(name).suffix:
        raise HandrailError(
            "bad_path", f"{name} leads out of the project, or to another kind of file."
        )
    return path


def _read(context: Context, name: str) -> str:
    refuse_special(path := _path_in_project(context, name))
    return path.read_bytes().decode("utf-8", "surrogateescape") if path.exists() else ""


def _outdated_files(
    context: Context, found: Survey, rules: bool
) -> tuple[dict[str, str], list[str]]:
    """The new text of each file that is out of date, and a sentence for each difference."""
    name = context.settings(Architecture).file
    document = Document(name, _read(context, name))
    drift = document.drift(found) if document.has_map else [f"{name} holds no map."]
    files = {name: document.updated(found)} if drift else {}
    for name, derive in RULE_FILES.items():
        old = _read(context, name).replace("\r\n", "\n")
        if (rules or MARK in old) and (new := derive(found)) and new != old:
            if old and MARK not in old:
                hint = "Rename your file, and give the linter its new name."
                raise HandrailError("not_generated", f"{name} holds rules of your own.", hint)
            files[name] = new
            drift.append(f"{name} is out of date.")
    return files, drift


@click.command()
@click.option("--check", is_flag=True, help="Write nothing; fail if anything has drifted.")
@click.option(
    "--rules", is_flag=True, help="Also write import-linter and dependency-cruiser rules."
)
@click.option("--from-index", is_flag=True, help="Map the staged files, not the worktree.")
@click.pass_obj
def architecture(invocation: Invocation, check: bool, rules: bool, from_index: bool) -> Result:
    """Bring the map of modules and dependencies up to date. Your own text in it is kept."""
    context = invocation.context
    found = survey(context, from_index)
    files, drift = _outdated_files(context, found, rules)
    written = {} if check else files
    for name, text in written.items():
        _path_in_project(context, name).parent.mkdir(parents=True, exist_ok=True)
        write_atomic(_path_in_project(context, name), text.encode("utf-8", "surrogateescape"))
    lines = [f"Wrote {name}." for name in written] or list(drift) or ["The map is up to date."]
    if check and drift:
        lines.append("If that is intended, run `handrail architecture`.")
    cycle, violations = found.cycle, found.violations
    lines += violations
    if cycle:
        lines.append(f"Note, a cycle: {' -> '.join(cycle)}")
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
    """Checks the map, if the project has one. `stale` is the status to give an outdated map."""
    path = context.root / context.settings(Architecture).file
    if not (context.repo and path.is_file() and BEGIN.encode() in path.read_bytes()):
        return []
    found = survey(context, from_index=False)
    if problems := _outdated_files(context, found, rules=False)[1] + found.violations:
        return [Check("architecture", stale, problems[0], "Run `handrail architecture --check`.")]
    return [Check("architecture", "ok", "The map is up to date.")]
