"""`handrail context`."""

from __future__ import annotations

import click

from handrail.cli import Invocation, Result
from handrail_context import delivery, instructions, sessions
from handrail_context.sessions import for_terminal


@click.group("context")
def context_group() -> None:
    """What Handrail tells an agent about its surroundings."""


@context_group.command()
@click.argument("path")
@click.option("--include-root", is_flag=True, help="Include the project's top folder.")
@click.option("--include-content", is_flag=True, help="Print each file's text.")
@click.pass_obj
def discover(
    invocation: Invocation, path: str, include_root: bool, include_content: bool
) -> Result:
    """List the instruction files that apply to PATH, outermost first. Nothing is stored."""
    context = invocation.context
    names = instructions.discover(context, [context.resolve(path)], include_root=include_root)
    files = [{"path": name} for name in names]
    if include_content:
        for file in files:
            file["content"] = context.redact(instructions.read(context, file["path"]))
    text = "\n".join("\n".join(file.values()) for file in files)
    return Result({"files": files}, for_terminal(text) or "No instructions lie above that path.")


@context_group.command("touched-paths")
@click.argument("paths", nargs=-1, required=True)
@click.option("--session-id", required=True, help="The agent's session.")
@click.pass_obj
def touched_paths(invocation: Invocation, paths: tuple[str, ...], session_id: str) -> Result:
    """Print the instructions for PATHS that this session has not received yet."""
    context = sessions.context_of(invocation.context, session_id, dry_run=False)
    found = instructions.discover(context, map(context.resolve, paths))
    given_before = delivery.read_ledger(context).get("given", [])
    guidance = delivery.pending_guidance(context, found)
    ledger = delivery.read_ledger(context)
    data = {
        "discovered": found,
        "new_files": [name for name in ledger.get("given", []) if name not in given_before],
        "repeated_files": [name for name in found if name in given_before],
        "waiting_files": ledger.get("waiting", []),
        "guidance": guidance,
    }
    return Result(data, for_terminal(guidance) or "Nothing new.")


@context_group.command()
@click.option("--session-id", help="By default, this project's latest session.")
@click.pass_obj
def brief(invocation: Invocation, session_id: str | None) -> Result:
    """Show the ticket, scope, locks and next step, as an agent gets them at start."""
    session_id = session_id or sessions.latest(invocation.context) or ""
    return sessions.briefing(sessions.context_of(invocation.context, session_id))
