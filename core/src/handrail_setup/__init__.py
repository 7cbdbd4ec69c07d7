"""The commands that install, check and repair Handrail.

This is an ordinary plugin. It ships in the core's distribution, because every installation needs
`install`, `doctor` and `plugins`, whichever other plugins it has.
"""

from collections.abc import Iterable

from handrail import Check, Command, Context, Occasion, hookimpl


@hookimpl(trylast=True)  # This puts the hook first in pluggy's list, and so its checks on top.
def handrail_health(occasion: Occasion, context: Context) -> Iterable[Check]:
    if occasion == "uninstall":
        from handrail_setup.leftovers import leftover_checks

        return leftover_checks(context)
    if occasion not in ("status", "doctor", "report"):
        return ()
    from handrail_setup.installer.health import installation_checks

    return installation_checks(context, occasion)


@hookimpl
def handrail_commands() -> list[Command]:
    return [
        Command(
            "init",
            "handrail_setup.commands.init:init",
            "Enrol this project in the size and workflow gates.",
            ("handrail init",),
            area="Set-up",
        ),
        Command(
            "install",
            "handrail_setup.commands.install:install",
            "Add the hooks to your agents.",
            (
                "handrail install",
                "handrail install --host codex --trust-hooks",
                "handrail install --scope project --dry-run",
            ),
            area="Set-up",
        ),
        Command(
            "upgrade",
            "handrail_setup.commands.upgrade:upgrade",
            "Update Handrail from where it came from, and refresh the hooks.",
            ("handrail upgrade",),
            area="Set-up",
            people_only=("upgrade",),
        ),
        Command(
            "help",
            "handrail_setup.commands.help:show_help",
            "List every command by area.",
            ("handrail help", "handrail help undo"),
            area="Installation",
        ),
        Command(
            "plan",
            "handrail_setup.commands.install:plan",
            "Show what install would change.",
            ("handrail plan", "handrail plan --scope project --mcp playwright"),
            area="Installation",
        ),
        Command(
            "uninstall",
            "handrail_setup.commands.install:uninstall",
            "Take the hooks out again.",
            ("handrail uninstall --yes",),
            area="Set-up",
            people_only=("uninstall",),
        ),
        Command(
            "status",
            "handrail_setup.commands.status:status",
            "Show what is protected.",
            ("handrail status",),
            area="Every day",
        ),
        Command(
            "doctor",
            "handrail_setup.commands.status:doctor",
            "Try the installed hooks and find what is wrong.",
            ("handrail doctor", "handrail doctor --live --host claude"),
            area="Set-up",
        ),
        Command(
            "plugins",
            "handrail_setup.commands.plugins:plugins",
            "List, add and remove plugins.",
            (
                "handrail plugins",
                "handrail plugins add ./contrib/longtail",
                "handrail plugins remove longtail",
            ),
            area="Installation",
            people_only=("plugins add", "plugins remove", "plugins settle"),
        ),
        Command(
            "hook",
            "handrail_setup.commands.engine:hook",
            "Answer a host's hook call.",
            ("handrail hook claude PreToolUse",),
            area="For programs",
            people_only=("hook",),  # An agent could forge a prompt or a result with it.
        ),
        Command(
            "engine",
            "handrail_setup.commands.engine:engine",
            "Show or stop the resident engine.",
            ("handrail engine status",),
            area="Installation",
        ),
    ]
