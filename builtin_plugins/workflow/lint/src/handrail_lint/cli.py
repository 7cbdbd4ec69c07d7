"""`handrail lint`."""

from __future__ import annotations

from pathlib import Path

import click

from handrail import Context, HandrailError
from handrail.cli import Invocation, Result, printable
from handrail.state import write_atomic
from handrail_kit.locations import require_repo
from handrail_lint import dependencies, running, scripts, tools
from handrail_lint.settings import Lint
from handrail_lint.starters import starters

TIMEOUT_SECONDS = 1800


@click.command()
@click.argument("paths", nargs=-1)
@click.option("--no-fix", is_flag=True, help="Only report problems, and rewrite no file.")
@click.option("--starter", is_flag=True, help="Show starter configs for the project's languages.")
@click.option("--scripts", "add_scripts", is_flag=True, help="Show scripts for package.json.")
@click.option("--yes", is_flag=True, help="With --starter or --scripts, write without asking.")
@click.pass_obj
def lint(
    invocation: Invocation,
    paths: tuple[str, ...],
    no_fix: bool,
    starter: bool,
    add_scripts: bool,
    yes: bool,
) -> Result:
    """Fix and lint PATHS, or the uncommitted files, with the project's own tools."""
    if starter and add_scripts:
        raise click.UsageError("Run --starter first, and then --scripts.")
    if add_scripts:
        return _package_scripts(invocation, yes)
    if starter:
        return _starter_configs(invocation, yes)
    context = invocation.context
    files = [file for file in _files(context, paths) if running.is_lintable(context, file)]
    jobs = tools.jobs(context, files)
    fix = context.settings(Lint).fix and not no_fix
    outcome = running.run(context, jobs, fix=fix, seconds=TIMEOUT_SECONDS)
    outcome.problems = context.redact("\n".join(outcome.problems)).splitlines()
    rows = [*(f"Fixed {name}" for name in outcome.rewritten), *outcome.problems, *outcome.not_run]
    linted = len({file for job, own in jobs.items() if job.program for file in own})
    rows.append(f"Files linted: {linted}. Problems: {len(outcome.problems)}.")
    return Result(outcome, "\n".join(map(printable, rows)), bool(outcome.problems))


def _files(context: Context, paths: tuple[str, ...]) -> list[Path]:
    if not paths:
        entries = require_repo(context).status.entries
        return [context.root / entry.name for entry in entries if entry.staged != "!"]
    files = []
    for given in paths:
        if not (path := context.resolve(given)).exists():
            raise HandrailError("not_found", f"{given} does not exist.")
        if path.is_dir():
            require_repo(context)  # Git knows which files are the project's own.
            known = (context.root / name for name in context.once(dependencies.project_files))
            files += [file for file in known if file.is_relative_to(path)]
        else:
            files.append(path)
    return files


def _starter_configs(invocation: Invocation, yes: bool) -> Result:
    configs = list(starters(invocation.context))
    if not configs:
        text = "Every language that was found has its linter set up."
        return Result({"starters": [], "written": False}, text)
    names = ", ".join(config.file for config in configs)
    write = invocation.confirm(f"Write {names}?", yes=yes)
    rows = []
    for config in configs:
        if write:
            write_atomic(invocation.context.root / config.file, config.text)
        rows.append(f"Wrote {config.file}" if write else f"# {config.file}\n{config.text}")
        rows.append(f"To get its tools: {config.install}")
    if not write:
        rows.append("Nothing was written. Add --yes to write them.")
    return Result({"starters": configs, "written": write}, "\n".join(rows))


def _package_scripts(invocation: Invocation, yes: bool) -> Result:
    if not (new := scripts.missing(invocation.context)):
        return Result({"scripts": {}, "written": False}, "package.json lacks no script.")
    write = invocation.confirm(f"Add {', '.join(new)} to package.json?", yes=yes)
    if write:
        scripts.add(invocation.context, new)
    rows = [f"{name}: {command}" for name, command in new.items()]
    rows.append("Added to package.json." if write else "Nothing was written. Add --yes to write.")
    return Result({"scripts": new, "written": write}, "\n".join(rows))
