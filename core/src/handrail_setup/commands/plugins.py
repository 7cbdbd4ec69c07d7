"""`handrail plugins`."""

from __future__ import annotations

from importlib.metadata import entry_points, version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from handrail import HandrailError, Plugin, Registry
from handrail.cli import Invocation, Result, printable, table
from handrail_kit.requirements import missing_plugins
from handrail_setup.installer.steps import carry_out, installed_setups, renew
from handrail_setup.packages import pip, refresh_hooks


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
@click.argument("packages", nargs=-1)
@click.option("--required", is_flag=True, help="Add the missing plugins that the policy requires.")
@click.pass_obj
def add(invocation: Invocation, packages: tuple[str, ...], required: bool) -> Result:
    """Install PACKAGES: names, folders, wheels or git URLs, as pip takes them."""
    if required:
        packages += _required_sources(invocation)
    if not packages and required:
        return Result({"message": "Nothing is missing."}, "Nothing is missing.")
    if not packages:
        raise click.UsageError("Name a package, or give --required.")
    with TemporaryDirectory() as scratch:
        # Our version has a local part, which no public index can serve: the core cannot change.
        pin = Path(scratch, "constraints.txt")
        pin.write_text(f"handrail=={version('handrail')}\n")
        pip(invocation, "install", "--constraint", str(pin), "--", *packages)
    new = sorted(
        {p.name for p in entry_points(group="handrail")}
        - Registry(invocation.context).plugins.keys()
    )
    named = f" New plugins: {', '.join(new)}." if new else ""
    return refresh_hooks(invocation, f"Added {', '.join(packages)}.{named}")


def _required_sources(invocation: Invocation) -> tuple[str, ...]:
    """A project names these sources, so a person at a terminal is shown them first."""
    root = invocation.context.root
    sources = tuple(
        str(root / source) if source.startswith(".") else source
        for source in missing_plugins(invocation.context).values()
    )
    if sources and invocation.interactive:
        question = printable(f"Install and run the code from {', '.join(sources)}?")
        if not invocation.confirm(question):
            raise HandrailError("declined", "Nothing was installed.")
    return sources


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
        pip(invocation, "uninstall", *(["--yes"] if find_spec("pip") else []), package)
    return refresh_hooks(invocation, f"Removed {package or name}.", *gone)


@plugins.command(hidden=True)
@click.argument("gone", nargs=-1)
@click.pass_obj
def settle(invocation: Invocation, gone: tuple[str, ...]) -> Result:
    """Record the plugins that are now installed, and add the hook events that they need."""
    context = invocation.context
    registry = Registry(context)
    recorded = registry.plugin_record.read()
    if any(installed_setups(context)):
        carry_out(context, renew)
    with registry.plugin_record.edit() as record:
        record.update(recorded | record)  # A plugin that vanished unasked stays a fault.
        for name in gone:
            record.pop(name, None)
    errors = [plugin.error for plugin in registry.plugins.values() if plugin.error]
    if errors and not gone:
        raise errors[0]
    return Result()
