"""Judges what a call would do to Handrail's own files and to the hosts' hook settings."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from handrail import Change, Context, Delete, Finding, Read, Run, Unknown, Write, read_text
from handrail.state import data_dir, state_dir
from handrail_self_protection.places import POLICY_FILE, Place, checkpoint_store, key_of, places
from handrail_self_protection.stops import findings

_LINKERS = {"ln": None, "link": None, "cp": {"-l", "--link", "-s", "--symbolic-link"}}
_FORMATTERS = frozenset(("prettier", "biome", "dprint", "taplo"))
_OUTPUTS = frozenset(("-o", "--out", "--output"))
_REWRITES = frozenset(
    ("-i", "--in-place", "--inplace", "--write", "--fix", "put", "set", "unset", "edit", "fmt")
)


def check(context: Context) -> list[Finding]:
    reached: list[tuple[str, str]] = []
    for effect in context.effects:
        if effect.remote:
            continue
        if isinstance(effect, Write | Delete):
            reached += _changed(effect, context)
        elif isinstance(effect, Read) and _reads_checkpoints(effect):
            reached.append(("checkpoints", context.name(checkpoint_store())))
        elif isinstance(effect, Run) and not effect.described:
            reached += _handed_over(effect, context)
    return findings(reached)


def _reads_checkpoints(read: Read) -> bool:
    path = read.path or read.within
    if path is None:
        return "handrail/checkpoints" in read.spelled
    key = key_of(path)
    if not (read.recursive or "checkpoints" in key):
        return False
    store = key_of(checkpoint_store())
    if key.startswith(store):
        return True
    # A search from far above finds nothing in it, since the store is compressed.
    takes_all = read.pattern is None or key.startswith(key_of(state_dir()))
    above = read.recursive and read.path is not None and store.startswith(key)
    return above and takes_all and checkpoint_store().is_dir()


def _handed_over(run: Run, context: Context) -> Iterator[tuple[str, str]]:
    """A program without a table gets neither store nor client, nor a file to rewrite."""
    rewrites = not _REWRITES.isdisjoint(run.args) and "--check" not in run.args
    rewrites = rewrites and run.program not in ("git", "handrail")
    for previous, word in zip(("", *run.args), run.args, strict=False):
        option, _, value = word.rpartition("=")
        written = rewrites or (option or previous) in _OUTPUTS
        if not (written or "handrail" in word) or isinstance(word, Unknown) or "\0" in word:
            continue
        path = Path(os.path.realpath((run.cwd or context.cwd) / value))
        if path.is_relative_to(checkpoint_store()):
            yield "checkpoints", context.name(checkpoint_store())
        elif path.is_relative_to(data_dir() / "client"):
            yield "people-only", context.name(path)
        elif written and os.path.isfile(path):
            yield from _changed(Write(path=path, mode="edit", origin=run), context)


def _changed(effect: Write | Delete, context: Context) -> Iterator[tuple[str, str]]:
    path = effect.path
    if path is None:
        yield from _perhaps_changed(effect, context)
        return
    key = key_of(path)
    linked = (
        key_of(effect.source)
        if isinstance(effect, Write) and _links(effect) and effect.source
        else ""
    )
    for place in context.once(places):
        if key.startswith(place.key) or (place.kind == "policy" and _matches_glob(key, place)):
            if not place.host or _disarmed(place, _result(effect, place, context)):
                yield place.kind, context.name(path)
        elif place.key.startswith(key):
            if _reached_from_above(effect, path, place, context):
                yield place.kind, context.name(Path(place.path))
        elif linked and linked.startswith(place.key) and place.kind in ("policy", "state", "hooks"):
            yield place.kind, context.name(Path(place.path))  # It could be written through later.
    if path.name == "handrail" and path.resolve() == Path(sys.executable).with_name("handrail"):
        yield "code", context.name(path)  # The link that puts it on PATH.
    if _is_other_policy(path):
        yield "policy", context.name(path)


def _matches_glob(key: str, place: Place) -> bool:
    """A file that an include's glob would pick up."""
    return key.count(os.sep) == place.key.count(os.sep) and fnmatchcase(key, place.key)


def _links(write: Write) -> bool:
    run = write.origin
    if run is None or run.program not in _LINKERS:
        return False
    options = _LINKERS[run.program]
    return options is None or not options.isdisjoint(run.flags)


def _is_other_policy(path: Path) -> bool:
    """That of another project or worktree, where an agent may work next."""
    named = path.name.lower() == POLICY_FILE
    return named and os.path.lexists(path) and os.path.lexists(path.parent / ".git")


def _perhaps_changed(effect: Write | Delete, context: Context) -> Iterator[tuple[str, str]]:
    """The path is computed, so go by the folder that holds it or by how its spelling ends."""
    within = key_of(effect.within) if effect.within else ""
    spelled = key_of(f"/{effect.spelled}".replace('"', ""))
    for place in context.once(places):
        parts = Path(place.path).parts
        tail = key_of(os.sep + os.path.join(*parts[-1 if parts[-1] == POLICY_FILE else -2 :]))
        named = spelled.endswith(tail) or ("handrail" in tail and tail in spelled)
        if within.startswith(place.key) or (named and place.key.startswith(within)):
            yield place.kind, effect.spelled or context.name(Path(place.path))


def _reached_from_above(
    effect: Write | Delete, folder: Path, place: Place, context: Context
) -> bool:
    if isinstance(effect, Write):
        if effect.source is None or effect.mode == "metadata":
            return False
        incoming = effect.source / os.path.relpath(place.path, folder)
        if os.path.lexists(incoming):
            return not place.host or _disarmed(place, read_text(incoming))
        if not os.path.islink(folder):
            return False
    elif context.root.is_relative_to(folder) and _goes_with_project(place, context):
        return False
    return os.path.lexists(place.path) and (not place.host or _disarmed(place, ""))


def _goes_with_project(place: Place, context: Context) -> bool:
    """A project that goes as a whole takes its policy along. Any loss is the guard's to judge."""
    inside = place.key.startswith(key_of(context.root)) and context.root != context.home
    return inside and place.kind in ("policy", "hooks")


def _result(effect: Write | Delete, place: Place, context: Context) -> str | None:
    """What a host would read in its file after the call; None if that is not known."""
    if isinstance(effect, Write) and effect.mode == "metadata":
        return Change(Path(place.path)).before if _leaves_readable(effect.origin) else ""
    if isinstance(effect, Write) and effect.origin and effect.origin.program in _FORMATTERS:
        return Change(Path(place.path)).before
    return next((change.after for change in context.changes if effect in change.effects), None)


def _leaves_readable(run: Run | None) -> bool:
    if run and run.program == "chmod" and run.operands:
        return bool(re.fullmatch(r"0?[4-7][0-7]{2}|([ugoa]*\+\w+|[go]+[-=]\w*)", run.operands[0]))
    return run is not None and run.program in ("touch", "mkdir")


def _disarmed(place: Place, after: str | None) -> bool:
    assert place.host and place.listed
    return place.host.disarms(place.listed, Change(Path(place.path)).before, after)
