"""Decides whether a shell call has the same effects as one that a person approved.

A call is split into steps, one for each program together with what that program does. The steps
that may change something must be the same, and in the same order. A step that only reads or
prints may be added, provided that it would pass on its own.
"""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field
from typing import TypedDict

from handrail import (
    Context,
    Delete,
    Effect,
    Event,
    FileEffect,
    Opaque,
    Read,
    Run,
    Script,
    Send,
    Unknown,
    Write,
    decide,
)
from handrail.state import digest

MOST_ADDED_STEPS = 10
JUDGED_ALONE = "JudgedAlone"
"""The `Event.name` of a step that is judged on its own, to which no waiver may apply."""
# These programs copy the folder `a`, but the content of `a/`.
_TRAILING_SLASH_MATTERS = frozenset(("cp", "rsync", "rclone", "scp"))


class Signature(TypedDict):
    """A call's effects as digests, so that storing them stores no secret."""

    changing: list[str]
    reading: list[str]


@dataclass
class _Step:
    run: Run | None
    """None for the effects that no program causes, such as a bare redirection."""
    effects: list[Effect] = field(default_factory=list)

    @property
    def only_reads(self) -> bool:
        if self.run is None or not self.run.described or self.run.remote or self.run.wrappers:
            return False
        return all(isinstance(effect, Read) for effect in self.effects)


def signature(context: Context) -> Signature | None:
    """Return None unless the call is a shell call whose programs could be read."""
    steps = _steps(context)
    if not steps:
        return None
    reading = [_key(step) for step in steps if step.only_reads]
    return {"changing": _changing_keys(steps), "reading": reading}


def has_same_effects(context: Context, approved: Signature | None) -> bool:
    steps = _steps(context)
    if not steps or not approved or _changing_keys(steps) != approved["changing"]:
        return False
    added = [s.run for s in steps if s.run and s.only_reads and _key(s) not in approved["reading"]]
    if len(added) == len(steps) or len(added) > MOST_ADDED_STEPS:
        return False
    return all(stopping_rules_alone(run, context) == set() for run in added)


def _steps(context: Context) -> list[_Step]:
    tool = context.event.tool
    if tool is None or tool.kind != "shell" or not context.effects_of(Run):
        return []
    steps: dict[Run | None, _Step] = {}
    for effect in context.effects:
        if isinstance(effect, Run):
            steps.setdefault(effect, _Step(effect))
        elif not (isinstance(effect, Script) and effect.language == "bash"):
            steps.setdefault(effect.origin, _Step(effect.origin)).effects.append(effect)
    return list(steps.values())


def _changing_keys(steps: list[_Step]) -> list[str]:
    """Each key includes the step's conditions, because `a && b` is safer than `a; b`."""
    changing = [step for step in steps if not step.only_reads]
    positions = {step.run: position for position, step in enumerate(changing)}
    keys = []
    for step in changing:
        earlier = step.run.after_success_of if step.run else ()
        keys.append(f"{_key(step)}{sorted(positions[run] for run in earlier if run in positions)}")
    return keys


def _key(step: _Step) -> str:
    effects = [_effect_parts(effect) for effect in step.effects]
    run = step.run
    if run is None:
        return digest(ascii(effects), 32)
    inputs = [run.stdin, [(each.program, each.args) for each in run.piped_from]]
    program = [run.program, run.wrappers, run.remote, sorted(run.env.items())]
    return digest(ascii([program, _arguments(run, step.effects), inputs, effects]), 32)


def _arguments(run: Run, effects: list[Effect]) -> object:
    """The arguments in a form that does not depend on how paths are spelled."""
    if run.program in _TRAILING_SLASH_MATTERS or run.remote or run.cwd is None:
        return run.cwd, run.args
    paths = {each.spelled for each in effects if isinstance(each, FileEffect) and each.path}
    if run.described and run.operands and paths.issuperset(run.operands):
        return sorted(run.flags.items())  # The effects hold the real path of every operand.
    return run.cwd, [_normalised(argument, run) for argument in run.args]


def _normalised(argument: str, run: Run) -> str:
    """Drop a leading `./` and a trailing `/` if the argument names the same file without them."""
    short = argument.removeprefix("./").rstrip("/")
    if not short or run.cwd is None or isinstance(argument, Unknown):
        return argument
    path = run.cwd / short
    return short if os.path.exists(path) and not os.path.islink(path) else argument


def _effect_parts(effect: Effect) -> list[object]:
    parts: list[object] = [type(effect).__name__, effect.remote]
    if isinstance(effect, FileEffect):
        parts += [effect.path or (effect.within, effect.spelled), effect.recursive]
    match effect:
        case Read():
            parts += [effect.pattern, effect.include, effect.exclude]
        case Write():
            parts += [effect.mode, effect.text, effect.source]
        case Delete():
            parts += [effect.moved_to]
        case Send():
            parts += [effect.destination, effect.method, effect.files, effect.data]
        case Script():
            parts += [effect.language, effect.source, effect.cwd]
        case Opaque():
            parts += [effect.reason, effect.text]
        case _:
            parts += [effect]
    return parts


def stopping_rules_alone(run: Run, context: Context) -> set[str] | None:
    """The rules that would stop one program on its own, or None if its arguments are unknown."""
    words = [run.program, *run.args]
    if run.cwd is None or any(isinstance(word, Unknown) and "$?" not in word for word in words):
        return None
    # The text as written keeps redirections and variables, and the words keep what they expand to.
    event = Event.for_command(
        f"{run.text or 'true'}\n{shlex.join(words)}", run.cwd, name=JUDGED_ALONE
    )
    findings = decide(context.derive(event)).findings
    return {finding.rule for finding in findings if finding.verdict.stops}
