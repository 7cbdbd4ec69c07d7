"""`handrail plugins`."""

from __future__ import annotations

import shutil
import subprocess
import sys
from importlib.metadata import entry_points, version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from handrail import HandrailError, Plugin, Registry
from handrail.cli import Invocation, Result, table
from handrail.engine import ask_engine
from handrail_setup.installer.steps import carry_out, installed_setups, renew


def _package(plugin: Plugin) -> str | None:
    return plugin.point.dist.name if plugin.point and plugin.point.dist else None


@click.group(invoke_without_command=True)
@click.pass_context
def plugins(ctx: click.Context) -> Result | None:
    """List, add and remove plugins, in Handrail's own environment."""
    return None if ctx.invoked_subcommand else ctx.invoke(list_plugins)


@plugins.command("list")
@click.pass_obj
def list_plugins(invocation: Invocation) -> Result:
    """Show what loaded, what failed and what is missing."""
    found = Registry(invocation.context).plugins | {
        p.name: p for p in Registry(invocation.context).broken_plugins
    }
    rows: list[dict[str, Any]] = [
        {
            "name": name,
            "package": _package(plugin),
            "version": plugin.point.dist.version if plugin.point and plugin.point.dist else None,
            "hooks": sorted(hook.removeprefix("handrail_") for hook in plugin.hooks),
            "error": plugin.error and plugin.error.message,
        }
        for name, plugin in sorted(found.items())
    ]
    text = table(
        (r["name"], r["package"] or "-", r["error"] or ", ".join(r["hooks"])) for r in rows
    )
    return Result({"plugins": rows}, text or "No plugin is installed.")


@plugins.command()
@click.argument("packages", nargs=-1, required=True)
@click.pass_obj
def add(invocation: Invocation, packages: tuple[str, ...]) -> Result:
    """Install PACKAGES: names, folders, wheels or git URLs, as pip takes them."""
    with TemporaryDirectory() as scratch:
        # Our version has a local part, which no public index can serve: the core cannot change.
        pin = Path(scratch, "constraints.txt")
        pin.write_text(f"handrail=={version('handrail')}\n")
        offline = ["--no-index"] if invocation.offline else []
        _pip(invocation, "install", "--constraint", str(pin), *offline, "--", *packages)
    new = sorted(
        {p.name for p in entry_points(group="handrail")}
        - Registry(invocation.context).plugins.keys()
    )
    named = f" New plugins: {', '.join(new)}." if new else ""
    return _settle(invocation, f"Added {', '.join(packages)}.{named}")


@plugins.command()
@click.argument("name")
@click.pass_obj
def remove(invocation: Invocation, name: str) -> Result:
    """Uninstall the plugin or package NAME, or forget one that has vanished."""
    found = Registry(invocation.context).plugins.values()
    wanted = name.lower().replace("_", "-")
    named = [p for p in found if name == p.name or wanted == str(_package(p)).replace("_", "-")]
    package = _package(named[0]) if named else None
    if package == "handrail":
        raise HandrailError(
            "in_bundle",
            f"'{name}' is part of the bundle.",
            "Switch its rules off in handrail.toml, or install the core and your own pick.",
        )
    if not package and name not in Registry(invocation.context).plugin_record.read():
        raise HandrailError(
            "unknown_plugin", f"There is no plugin '{name}'.", "See `handrail plugins`."
        )
    # Once it is uninstalled, a plugin can no longer tell its package.
    gone = [name, *(p.name for p in found if package and _package(p) == package)]
    if package:
        _pip(invocation, "uninstall", *(["--yes"] if find_spec("pip") else []), package)
    return _settle(invocation, f"Removed {package or name}.", *gone)


@plugins.command(hidden=True)
@click.argument("gone", nargs=-1)
@click.pass_obj
def settle(invocation: Invocation, gone: tuple[str, ...]) -> Result:
    """Record the plugins that are now installed, and add the hook events that they need."""
    context = invocation.context
    missing = {
        name: hooks
        for name, hooks in Registry(invocation.context).plugin_record.read().items()
        if name not in gone
    }
    if any(installed_setups(context)):
        carry_out(context, renew)
    with Registry(invocation.context).plugin_record.edit() as record:
        record.update(missing | record)
        for name in gone:
            record.pop(name, None)
    errors = [p.error for p in Registry(invocation.context).plugins.values() if p.error]
    if errors and not gone:
        raise errors[0]
    return Result()


def _settle(invocation: Invocation, message: str, *gone: str) -> Result:
    """Run `plugins settle` in a new process, since this process still has the old plugins."""
    ask_engine("stop")
    argv = [sys.executable, "-P", "-m", "handrail", "plugins", "settle", *gone]
    done = subprocess.run(argv, cwd=invocation.cwd, capture_output=True, text=True)
    if done.returncode:
        raise HandrailError(
            "plugin_failed", f"{message} {done.stderr.strip().removeprefix('Error: ')}"
        )
    return Result({"message": message}, message)


def _pip(invocation: Invocation, action: str, *arguments: str) -> None:
    """Run pip in Handrail's environment, or uv, whose tool environments have no pip."""
    if find_spec("pip"):
        argv = [sys.executable, "-P", "-m", "pip", action]
    elif uv := shutil.which("uv"):
        argv = [uv, "pip", action, "--python", sys.executable]
    else:
        raise HandrailError(
            "no_installer",
            "Handrail's environment has no pip, and uv was not found.",
            f"Run `{sys.executable} -m ensurepip` and try again.",
        )
    done = subprocess.run([*argv, *arguments], cwd=invocation.cwd, capture_output=True, text=True)
    if done.returncode:
        problem = "\n".join(done.stderr.strip().splitlines()[-8:])
        raise HandrailError("installer_failed", f"The {action} failed:\n{problem}")
