"""Goes through a call's effects in order and gives each to its judge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from handrail import Context, Delete, Effect, Finding, Opaque, Run, Script, Unknown, Write
from handrail_guard import deletes, git_refs, git_tree, writes
from handrail_guard.git_call import GitCall
from handrail_guard.scene import Scene
from handrail_guard.stops import Stop, findings

GIT_JUDGES = git_tree.JUDGES | git_refs.JUDGES
_INTERPRETED = ("python", "javascript", "ruby", "perl", "php", "powershell")


def judge(context: Context) -> list[Finding]:
    scene = Scene(context)
    stops: list[Stop] = []
    for written in context.effects:
        effect = _as_spelled_on_disk(scene, written)
        scene.line.current = effect
        stops += (_with_cause(scene, stop) for stop in _judge_effect(scene, effect))
        scene.line.note(effect)
    found = [f for f in findings(stops) if f.final or scene.places.settings.enabled]
    if not found and not context.dry_run:
        scene.scratch.remember()
    return found


def _as_spelled_on_disk(scene: Scene, effect: Effect) -> Effect:
    """On a disk that ignores letter case, `rm -rf Src` deletes `src`."""
    if effect.remote or not isinstance(effect, Write | Delete):
        return effect
    respelled: dict[str, Any] = {}
    for field in ("path", "within", "moved_to"):
        path = getattr(effect, field, None)
        if path and (on_disk := scene.places.spellings.of(path)) != path:
            respelled[field] = on_disk
    return replace(effect, **respelled) if respelled else effect


def _with_cause(scene: Scene, stop: Stop) -> Stop:
    """An agent that meant another folder needs to hear why this one was judged."""
    run = stop.effect if isinstance(stop.effect, Run) else stop.effect.origin
    if run and run.cwd in scene.line.left_unsurely and not stop.doubt:
        return stop._replace(
            doubt="it runs here if the `cd` before it fails, so write `cd X || exit`"
        )
    return stop


def _judge_effect(scene: Scene, effect: Effect) -> Iterator[Stop]:
    match effect:
        case Delete():
            yield from deletes.judge(scene, effect)
        case Write():
            yield from writes.judge(scene, effect)
        case Run(program="git", operands=(name, *_)) if name in GIT_JUDGES:
            if not {"--help", "-h"} & effect.flags.keys():
                yield from GIT_JUDGES[name](GitCall(scene, effect))
            if scene.strict and any(isinstance(word, Unknown) for word in effect.operands):
                yield Stop("shell.unresolved", effect)
        case Run(program="find"):
            yield from deletes.judge_unseen_search(scene, effect)
        case Run(program="patch"):
            yield from git_tree.apply(GitCall(scene, effect))
        case Opaque(reason="fork bomb"):
            yield Stop("system.fork-bomb", effect)
        case Opaque() if scene.strict:
            yield Stop("shell.unresolved", effect, [effect.reason])
        case Run(program=Unknown()) | Run(program="git", operands=(Unknown(), *_)) if scene.strict:
            yield Stop("shell.unresolved", effect)
        case Script() if scene.paranoid and effect.origin and effect.language in _INTERPRETED:
            yield Stop("shell.inline-code", effect)
