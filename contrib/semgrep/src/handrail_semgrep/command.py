"""`handrail semgrep`, for trying out rule files."""

import click

from handrail.cli import Invocation, Result, table
from handrail_semgrep.matcher import Semgrep


@click.command()
@click.option("--config", "configs", multiple=True, required=True, help="A local rule file.")
@click.argument("folder")
@click.pass_obj
def semgrep(invocation: Invocation, configs: tuple[str, ...], folder: str) -> Result:
    """Match Semgrep rule files against every file in FOLDER, offline."""
    context = invocation.context
    files = [context.resolve(config) for config in configs]
    matches = Semgrep(context).match(files, context.resolve(folder))
    text = table((f"{match.path}:{match.line}", match.rule) for match in matches)
    return Result(matches, text or "No matches.", bool(matches))
