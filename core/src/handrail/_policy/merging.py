"""Merges what several policy files say in one section, and finds what a project loosens."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from handrail._policy.layers import Layer, Lock, Loosening
from handrail._policy.sections import Section, Tighter, rank

_NOTHING: Any = object()
"""Stands for "no part of the value", since None is a value that a setting can have."""


class Merged(NamedTuple):
    values: Section
    loosenings: list[Loosening]
    sources: dict[str, list[Path]]
    """For each field that is not at its default, the files that make up its value."""


def merge(
    section: type[Section], given: list[tuple[Layer, Section]], lock: Lock | None = None
) -> Merged:
    """Apply each layer's values to the section's defaults, in order."""
    values = dict(section.model_construct())
    loosenings: list[Loosening] = []
    sources: dict[str, list[Path]] = {}
    for layer, layer_values in given:
        for name in layer_values.model_fields_set:
            setting = _Setting(section, name, layer, lock)
            old, new = values[name], getattr(layer_values, name)
            if not setting.may_loosen_freely:
                new, found = setting.permitted_part(old, new)
                loosenings += found
            if new is not _NOTHING:
                values[name] = _combine(old, new, setting.direction)
                earlier = sources.get(name, []) if _is_joined(old, new, setting.direction) else []
                sources[name] = [*earlier, layer.path]
    return Merged(section.model_construct(set(sources), **values), loosenings, sources)


class _Setting:
    """One field of a section, as one layer sets it."""

    def __init__(self, section: type[Section], name: str, layer: Layer, lock: Lock | None) -> None:
        self.layer, self.key = layer, key_of(section, name)
        self.direction = direction_of(section, name)
        self.is_users_alone = layer.from_project and self.direction is Tighter.USER_ONLY
        listed = section.fields_needing_trust
        needs_trust = listed is None or name in listed
        # The lock covers what the machine-wide policy names, and every safety setting besides.
        is_safety = needs_trust and self.direction not in (None, Tighter.USER_ONLY)
        is_covered = lock is not None and (is_safety or self.key in lock.keys_set)
        self.lock = lock if lock and is_covered and lock.covers(self.key) else None
        is_restricted = layer.from_project and (
            needs_trust or layer.from_variable or self.is_users_alone
        )
        self.may_loosen_freely = layer.managed or not (self.lock or is_restricted)

    def permitted_part(self, old: Any, new: Any) -> tuple[Any, list[Loosening]]:
        """Return the part of `new` that takes effect, and the loosenings in `new`."""
        tight, loose = _split(old, new, self.direction)
        if loose is _NOTHING:
            return tight, []
        groups: dict[tuple[bool, bool], list[Any]] = {}
        refused = []
        for entry in entries(loose, self.direction):
            grantable = not self.is_users_alone and not self._is_locked(entry)
            granted = grantable and self.layer.is_trusted_with(self.key, entry)
            groups.setdefault((granted, grantable), []).append(entry)
            if not granted:
                refused.append(entry)
        found = [
            Loosening(self.layer.path, self.key, _join_entries(group), granted, grantable)
            for (granted, grantable), group in groups.items()
        ]
        if not any(loosening.granted for loosening in found):
            return tight, found
        return (_without(new, _join_entries(refused)) if refused else new), found

    def _is_locked(self, entry: Any) -> bool:
        names = list(entry) if isinstance(entry, dict) else [self.key]
        return self.lock is not None and all(map(self.lock.covers, names))


def entries(value: Any, direction: Tighter | None) -> list[Any]:
    """Split a table or a joined list into tables or lists of one entry, which are trusted apart."""
    if isinstance(value, dict):
        return [{key: item} for key, item in value.items()]
    if isinstance(value, list | tuple) and direction in (Tighter.MORE, Tighter.FEWER):
        return [[item] for item in value]
    return [value]


def _join_entries(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], dict):
        return {key: item for part in parts for key, item in part.items()}
    return [item for part in parts for item in part]


def _without(value: Any, refused: Any) -> Any:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key not in refused}
    return type(value)(item for item in value if item not in refused)


def direction_of(section: type[Section], name: str) -> Tighter | None:
    """Return the `Tighter` mark on a field, if it has one."""
    marks = section.model_fields[name].metadata
    return next((mark for mark in marks if isinstance(mark, Tighter)), None)


def key_of(section: type[Section], name: str) -> str:
    """Return a field's name as users write it, with its section."""
    return f"{section.section}.{section.model_fields[name].alias or name}".lstrip(".")


def _is_joined(old: Any, new: Any, direction: Tighter | None) -> bool:
    """Return whether `new` is added to `old`. Otherwise `new` replaces `old`."""
    if old is None:
        return False
    return isinstance(new, dict) or direction in (Tighter.MORE, Tighter.FEWER)


def _combine(old: Any, new: Any, direction: Tighter | None) -> Any:
    if not _is_joined(old, new, direction):
        return new
    if isinstance(new, dict):
        return {**old, **new}
    # A repeated pattern moves to the end, where it outweighs an earlier negation.
    patterns = {entry for entry in new if isinstance(entry, str)}  # A set keeps this linear.
    kept = [entry for entry in old if entry not in (patterns if isinstance(entry, str) else new)]
    return type(new)([*kept, *new])


def _is_negation(entry: Any) -> bool:
    return isinstance(entry, str) and entry.startswith("!")


def _split(old: Any, new: Any, direction: Tighter | None) -> tuple[Any, Any]:
    """Return the part of `new` that a project may set freely, and the part that needs trust."""
    if isinstance(new, dict):
        return _split_table(old or {}, new, direction)
    if direction is Tighter.MORE:  # A negated pattern takes entries back.
        tight = type(new)(entry for entry in new if not _is_negation(entry))
        return tight or _NOTHING, list(filter(_is_negation, new)) or _NOTHING
    if direction is Tighter.FEWER:  # Not every list reads `!` as a negation, so no entry is free.
        known = {str(entry) for entry in old or ()}
        if any(map(_is_negation, known)):  # Repeating a known entry could undo the negation.
            known = set()
        return _NOTHING, [entry for entry in new if str(entry) not in known] or _NOTHING
    return (new, _NOTHING) if _tightens(old, new, direction) else (_NOTHING, new)


def _split_table(
    old: dict[Any, Any], new: dict[Any, Any], direction: Tighter | None
) -> tuple[Any, Any]:
    tight = {key: value for key, value in new.items() if _tightens_key(old, key, value, direction)}
    loose = {key: value for key, value in new.items() if key not in tight}
    return tight or _NOTHING, loose or _NOTHING


def _tightens_key(old: dict[Any, Any], key: Any, value: Any, direction: Tighter | None) -> bool:
    if key in old:
        return _tightens(old[key], value, direction)
    if direction is Tighter.HIGHER and isinstance(value, Enum):
        return value is list(type(value))[-1]  # Only the strictest member is sure to tighten.
    return direction in (Tighter.MORE, Tighter.NEUTRAL)


def _tightens(old: Any, new: Any, direction: Tighter | None) -> bool:
    if old == new or direction is Tighter.NEUTRAL:
        return True
    if old is None or new is None:
        return False
    if direction is Tighter.HIGHER:
        return bool(rank(new) > rank(old))
    return direction is Tighter.LOWER and bool(rank(new) < rank(old))


def weakens(old: Any, new: Any, direction: Tighter | None) -> bool:
    """Return whether replacing the merged value `old` by `new` gives up some protection."""
    if old is None or direction not in (Tighter.HIGHER, Tighter.LOWER, Tighter.MORE):
        return False
    if isinstance(old, dict):
        return any(weakens(value, (new or {}).get(key), direction) for key, value in old.items())
    if direction is Tighter.MORE and isinstance(old, tuple | list):
        return any(entry not in (new or ()) and not _is_negation(entry) for entry in old)
    if new is None:  # Removing a value weakens, unless the value was already the loosest.
        return direction is Tighter.MORE or (direction is Tighter.HIGHER and bool(rank(old)))
    return not _tightens(old, new, direction)
