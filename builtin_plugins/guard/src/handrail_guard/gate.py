"""Lets a harmless call go before anything is imported or looked at."""

from __future__ import annotations

from handrail import Context, Delete, Effect, Finding, Opaque, Run, Write

JUDGED_GIT = frozenset(
    """reset checkout restore switch checkout-index read-tree apply archive rm clean submodule merge
    rebase cherry-pick revert am fetch push stash branch tag update-ref worktree""".split()  # noqa: SIM905
)


def check(context: Context) -> list[Finding]:
    if context.level == "standard" and not any(map(_needs_judging, context.effects)):
        return []
    from handrail_guard.judge import judge

    return judge(context)


def _needs_judging(effect: Effect) -> bool:
    if isinstance(effect, Run):
        if effect.program == "git":
            return not JUDGED_GIT.isdisjoint(effect.operands[:1])
        return effect.program == "patch"
    if isinstance(effect, Write):
        return effect.spelled != "/dev/null"
    return isinstance(effect, Delete | Opaque)
