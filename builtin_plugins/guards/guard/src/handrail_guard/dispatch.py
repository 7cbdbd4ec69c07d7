"""Goes through a call's effects in order, and passes each to the module that judges its kind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from handrail import Context, Delete, Effect, Finding, Opaque, Read, Run, Script, Unknown, Write
from handrail_guard import deletes, git_refs, git_tree, other_vcs, writes
from handrail_guard.analysis import Analysis
from handrail_guard.gate import needs_judging
from handrail_guard.git_call import GitCall
from handrail_guard.stops import Stop, findings

GIT_JUDGES = git_tree.JUDGES | git_refs.JUDGES
_INTERPRETED = ("python", "javascript", "ruby", "perl", "php", "powershell")


def judge(context: Context) -> list[Finding]:
    analysis = Analysis(context)
    stops: list[Stop] = []
    for given in context.effects:
        if isinstance(given, Read) or (isinstance(given, Script) and not analysis.paranoid):
            continue
        effect = _as_spelled_on_disk(analysis, given)
        analysis.earlier.current = effect
        if analysis.strict or needs_judging(effect):
            stops += (_with_cause(analysis, stop) for stop in _judge_effect(analysis, effect))
        analysis.earlier.record(effect)
    once = analysis.stops_given_once(is_stopped_anyway=bool(stops))
    stops += (_with_cause(analysis, stop) for stop in once)
    return [f for f in findings(stops) if f.final or analysis.places.settings.enabled]


def _as_spelled_on_disk(analysis: Analysis, effect: Effect) -> Effect:
    """On a disk that ignores letter case, `rm -rf Src` deletes `src`."""
    if effect.remote or not isinstance(effect, Write | Delete):
        return effect
    respelled: dict[str, Any] = {}
    for field in ("path", "within", "moved_to"):
        path = getattr(effect, field, None)
        # The texts are compared, because paths on Windows are equal whatever their case.
        if path and str(on_disk := analysis.places.spellings.of(path)) != str(path):
            respelled[field] = on_disk
    return replace(effect, **respelled) if respelled else effect


def _with_cause(analysis: Analysis, stop: Stop) -> Stop:
    """Explains a stop in a folder that the agent meant to leave with a `cd` that may fail."""
    run = stop.effect if isinstance(stop.effect, Run) else stop.effect.origin
    if run and run.cwd in analysis.earlier.folders_maybe_not_left and not stop.doubt:
        return stop._replace(
            doubt="it runs here if the `cd` before it fails, so write `cd X || exit`"
        )
    return stop


def _judge_effect(analysis: Analysis, effect: Effect) -> Iterator[Stop]:
    match effect:
        case Delete():
            yield from deletes.judge(analysis, effect)
        case Write():
            yield from writes.judge(analysis, effect)
        case Run(program="git", operands=(name, *_)) if name in GIT_JUDGES:
            if not effect.has("--help", "-h"):
                yield from GIT_JUDGES[name](GitCall(analysis, effect))
            if analysis.strict and any(isinstance(word, Unknown) for word in effect.operands):
                yield Stop("shell.unresolved", effect)
        case Run(family="hg" | "jj" | "svn"):
            yield from other_vcs.judge(analysis, effect)
        case Run(program="find"):
            yield from deletes.judge_search(analysis, effect)
        case Run(program="patch"):
            yield from git_tree.apply(GitCall(analysis, effect))
        case Opaque(reason="fork bomb"):
            yield Stop("system.fork-bomb", effect)
        case Opaque() if analysis.strict:
            yield Stop("shell.unresolved", effect, [effect.reason])
        case Run(program=Unknown()) | Run(program="git", operands=(Unknown(), *_)) if (
            analysis.strict
        ):
            yield Stop("shell.unresolved", effect)
        case Script(origin=Run(), location="") if analysis.paranoid:
            if effect.language in _INTERPRETED:
                yield Stop("shell.inline-code", effect)
