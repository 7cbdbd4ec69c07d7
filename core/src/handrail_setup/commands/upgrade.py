"""`handrail upgrade`."""

import os

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result, printable
from handrail.engine import ask_engine
from handrail_setup.packages import pip, refresh_hooks
from handrail_setup.sources import installed_sources


@click.command()
@click.pass_obj
def upgrade(invocation: Invocation) -> Result:
    """Reinstall Handrail and its plugins from where they came from, and refresh the hooks.

    A local clone is installed as it is, so run `git pull` there first.
    """
    sources = installed_sources(invocation.context)
    if not sources or sources[0].package.name != "handrail":
        message = "Handrail's installer did not record where Handrail came from."
        raise HandrailError("no_source", message, "Run `python3 install.py` in a clone.")
    core = sources[0]
    if core.is_local and not os.path.exists(core.location):
        message = f"Handrail was installed from {core.location}, which no longer exists."
        raise HandrailError("no_source", message, "Run `python3 install.py` in a clone.")
    if not all(source.is_local for source in sources):
        invocation.require_network()
    gone = [each for each in sources if each.is_local and not os.path.exists(each.location)]
    locations = [each.location for each in sources if not each.is_editable and each not in gone]
    if locations:
        ask_engine("stop")  # Windows cannot replace the libraries of a running process.
        # The first run brings new dependencies, before any code needs them. The second replaces
        # the packages from a URL, which pip skips while their version number is the same.
        pip(invocation, "install", "--", *locations)
        pip(invocation, "install", "--force-reinstall", "--no-deps", "--", *locations)
    lines = [f"Upgraded from {', '.join(locations)}."] if locations else []
    lines += [f"{each.package.name} stays as it is: {each.location} is gone." for each in gone]
    refresh_hooks(invocation, " ".join(lines))
    lines.append("The hooks are up to date. Restart any agent that is running.")
    data = {"upgraded": locations, "skipped": [each.package.name for each in gone]}
    return Result(data, "\n".join(map(printable, lines)))
