"""`handrail init`."""

import click
import tomlkit

from handrail._context import POLICY_FILE
from handrail.cli import Invocation, Result, check_lines
from handrail.state import write_atomic


@click.command()
@click.pass_obj
def init(invocation: Invocation) -> Result:
    """Enrol this project in the size and workflow gates, in its handrail.toml."""
    context = invocation.context
    path = context.root / POLICY_FILE
    if context.policy.problems:
        raise context.policy.problems[0]
    document = tomlkit.parse(
        path.read_bytes().decode("utf-8-sig") if path.exists() else "version = 1\n"
    )
    changed = document.get("enrolled") is not True
    if changed:
        document["enrolled"] = True
        write_atomic(path, tomlkit.dumps(document))
    told = f"Enrolled. Commit {path} to share it." if changed else f"Already enrolled, in {path}."
    standing = check_lines(context.derive().health("explain"))
    return Result({"path": path, "changed": changed}, f"{told}\n{standing}")
