"""The guard's entry point. It lets a harmless call pass before the rest is imported."""

from __future__ import annotations

import os

from handrail import (
    Context,
    Delete,
    Effect,
    Finding,
    HandrailError,
    Opaque,
    Registry,
    Run,
    Script,
    Write,
)

READERS = {"bash": "shell", "powershell": "code", "cmd": "code"}
JUDGED_GIT = frozenset(
    """reset checkout restore switch checkout-index read-tree apply archive rm clean submodule merge
    rebase cherry-pick revert am fetch push stash branch tag update-ref worktree""".split()  # noqa: SIM905
)


def check(context: Context) -> list[Finding]:
    _require_reader(context)
    if context.level == "standard" and not any(map(needs_judging, context.effects)):
        return []
    from handrail_guard.dispatch import judge

    return judge(context)


def _require_reader(context: Context) -> None:
    """Refuses a command that no plugin has read, because without effects it looks harmless."""
    if len(context.effects) == 1 and isinstance(script := context.effects[0], Script):
        reader = READERS.get(script.language)
        if reader and reader not in Registry(context).plugins:
            message = f"The guard cannot read this command without the plugin '{reader}'."
            hint = "In a terminal, add it with `handrail plugins add`."
            raise HandrailError("needs_plugin", message, hint)


def needs_judging(effect: Effect) -> bool:
    """Whether the effect could be stopped at the standard level."""
    if isinstance(effect, Run):
        if effect.program == "git":
            return not JUDGED_GIT.isdisjoint(effect.operands[:1])
        if effect.program == "find":  # It finds nothing to delete in a folder that cannot be seen.
            return effect.cwd is not None and not os.path.isdir(effect.cwd)
        return effect.family in ("patch", "hg", "jj", "svn")
    if isinstance(effect, Write):
        return effect.spelled != "/dev/null"
    return isinstance(effect, Delete | Opaque)
