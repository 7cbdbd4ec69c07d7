"""Judges what a call would do to Handrail's own files and to the hosts' hook settings."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from handrail import Change, Context, Delete, Finding, Read, Run, Unknown, Write, read_text
from handrail.state import data_dir, state_dir
from handrail_kit.paths import real_path
from handrail_kit.services.checkpoints import Checkpoints
from handrail_self_protection.places import POLICY_FILE, Place, key_of, protected_places
from handrail_self_protection.stops import Violation, findings

_FORMATTERS = frozenset(("prettier", "biome", "dprint", "taplo"))
_OUTPUTS = frozenset(("-o", "--out", "--output"))
_REWRITES = frozenset(
    ("-i", "--in-place", "--inplace", "--write", "--fix", "put", "set", "unset", "edit", "fmt")
)


def check(context: Context) -> list[Finding]:
    violations: list[Violation] = []
    for effect in context.effects:
        if effect.remote:
            continue
        if isinstance(effect, Write | Delete):
            violations += _changed(effect, context)
        elif isinstance(effect, Read):
            violations += _reads_checkpoints(effect, context)
        elif isinstance(effect, Run) and not effect.described:
            violations += _passed_to_unknown_program(effect, context)
    return findings(violations)


def _checkpoint_store(context: Context) -> Path | None:
    checkpoints = context.service(Checkpoints)
    return checkpoints.store_folder if checkpoints else None


def _state_key(_: Context) -> str:
    return key_of(state_dir())


def _reads_checkpoints(read: Read, context: Context) -> Iterator[Violation]:
    path = read.path or read.within
    if path:
        key, state = key_of(path), context.once(_state_key)
        is_near = key.startswith(state) or state.startswith(key)
    else:
        is_near = "handrail" in read.spelled
    store = _checkpoint_store(context) if is_near else None
    if store and _reaches_store(read, store):
        yield Violation("checkpoints", context.name(store))


def _reaches_store(read: Read, store: Path) -> bool:
    path = read.path or read.within
    if path is None:
        return "/".join(store.parts[-2:]) in read.spelled
    key = key_of(path)
    if key.startswith(key_of(store)):
        return True
    # A search from far above finds nothing in the store, because the store is compressed.
    reads_everything = read.pattern is None or key.startswith(key_of(state_dir()))
    is_above = read.recursive and read.path is not None and key_of(store).startswith(key)
    return is_above and reads_everything and store.is_dir()


def _passed_to_unknown_program(run: Run, context: Context) -> Iterator[Violation]:
    """Judges the paths that are given to a program whose effects Handrail does not know.

    The program may not be given the checkpoint store or the hook client. Nor may it be given a
    protected file together with an option that suggests writing, such as `--write` or `-o`.
    """
    rewrites = not _REWRITES.isdisjoint(run.args) and "--check" not in run.args
    rewrites = rewrites and run.program not in ("git", "handrail")
    for previous, word in pairwise(("", *run.args)):
        option, _, value = word.rpartition("=")
        written = rewrites or (option or previous) in _OUTPUTS
        if not (written or "handrail" in word) or isinstance(word, Unknown) or "\0" in word:
            continue
        path = real_path(run.cwd or context.cwd, value, context.env)
        store = _checkpoint_store(context) if path.is_relative_to(state_dir()) else None
        if store and path.is_relative_to(store):
            yield Violation("checkpoints", context.name(store))
        elif path.is_relative_to(data_dir() / "client"):
            yield Violation("people-only", context.name(path))
        elif written and os.path.isfile(path):
            yield from _changed(Write(path=path, mode="edit", origin=run), context)


def _changed(effect: Write | Delete, context: Context) -> Iterator[Violation]:
    path = effect.path
    if path is None:
        yield from _perhaps_changed(effect, context)
        return
    key = key_of(path)
    for place in context.once(protected_places):
        if key.startswith(place.key) or (place.kind == "policy" and _matches_glob(key, place)):
            if not place.host or _disarmed(place, _result(effect, place, context)):
                yield Violation(place.kind, context.name(path))
        elif place.key.startswith(key) and _reached_from_above(effect, path, place, context):
            yield Violation(place.kind, context.name(Path(place.path)))
    if isinstance(effect, Write) and effect.source and _links(effect):
        yield from _linked_to(effect.source, context)
    if path.name == "handrail" and path.resolve() == Path(sys.executable).with_name("handrail"):
        yield Violation("code", context.name(path))  # This link puts Handrail on PATH.
    if _is_other_policy(path):
        yield Violation("policy", context.name(path))


def _linked_to(target: Path, context: Context) -> Iterator[Violation]:
    """A protected file could later be written through a link to it."""
    for place in context.once(protected_places):
        if place.kind in ("policy", "state", "hooks") and key_of(target).startswith(place.key):
            yield Violation(place.kind, context.name(Path(place.path)))


def _matches_glob(key: str, place: Place) -> bool:
    """Whether a glob in a policy's `include` would pick up this file."""
    return key.count(os.sep) == place.key.count(os.sep) and fnmatchcase(key, place.key)


def _links(write: Write) -> bool:
    run = write.origin
    if run and run.program == "cp":
        return run.has("-l", "--link", "-s", "--symbolic-link")
    return run is not None and run.program in ("ln", "link")


def _is_other_policy(path: Path) -> bool:
    """Whether this is the policy of another project or worktree, where an agent may work next."""
    named = path.name.lower() == POLICY_FILE
    return named and os.path.lexists(path) and os.path.lexists(path.parent / ".git")


def _perhaps_changed(effect: Write | Delete, context: Context) -> Iterator[Violation]:
    """Judges a computed path by the folder that holds it, or by how its spelling ends."""
    within = key_of(effect.within) if effect.within else ""
    spelled = key_of(f"/{effect.spelled}".replace('"', ""))
    ends = context.once(_telling_ends)
    if not (within or "handrail" in spelled or spelled.endswith(ends)):
        return
    for place, tail in zip(context.once(protected_places), ends, strict=True):
        named = spelled.endswith(tail) or ("handrail" in tail and tail in spelled)
        if within.startswith(place.key) or (named and place.key.startswith(within)):
            yield Violation(place.kind, effect.spelled or context.name(Path(place.path)))


def _telling_ends(context: Context) -> tuple[str, ...]:
    return tuple(_telling_end(place.path) for place in context.once(protected_places))


@lru_cache(maxsize=512)
def _telling_end(path: str) -> str:
    """The last parts of a protected path, which are enough to recognise the path."""
    parts = Path(path).parts
    return key_of(os.sep + os.path.join(*(parts[-1:] if parts[-1] == POLICY_FILE else parts[-2:])))


def _reached_from_above(
    effect: Write | Delete, folder: Path, place: Place, context: Context
) -> bool:
    """Whether copying onto, moving or deleting a folder above the place would change the place."""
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
    """A project that is moved or deleted whole takes its policy along. The guard judges that."""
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
