"""Finds the packs in force, and caches their index until one of the files changes."""

from __future__ import annotations

import glob
import os
import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from operator import call
from pathlib import Path
from typing import Any

from handrail import Context, HandrailError, Registry, RulePack, as_text
from handrail.state import config_dir, stamp
from handrail_rules.index import Entry, RuleIndex
from handrail_rules.lock import PROJECT_LOCK, USER_LOCK, read_lock, vendored_file
from handrail_rules.packs import Pack, compile_pack, load

_CLOCK_TICK_NS = 50_000_000


class _CachedIndex:
    """An index, with the checks that tell whether its sources have changed since."""

    def __init__(self, context: Context, provided: list[RulePack]) -> None:
        self.provided = provided
        self._checks: list[Callable[[], Any]] = []
        self._results: list[Any] = []
        self.index = RuleIndex(self._packs(context))

    def is_current(self, provided: list[RulePack]) -> bool:
        return provided == self.provided and list(map(call, self._checks)) == self._results

    def _watch(self, check: Callable[[], Any]) -> Any:
        self._checks.append(check)
        self._results.append(check())
        return self._results[-1]

    def _stamp(self, path: Path) -> object:
        found = self._watch(partial(stamp, str(path)))
        # Two edits within one tick of the file system's clock would look the same.
        if found and abs(time.time_ns() - found[-1]) < _CLOCK_TICK_NS:
            self._results[-1] = object()
        return self._results[-1]

    def _load(self, path: Path, origin: str, pinned: str | None = None) -> Pack:
        return _load_once(self._stamp(path), path, origin, pinned)

    def _packs(self, context: Context) -> Iterator[Pack]:
        layers = context.policy.layers
        own, included, left_out = self._declared(context)
        for each in self.provided:
            pack = self._load(each.path, each.origin)
            is_off = pack.compiled.get("opt_in") and pack.name not in included
            if pack.origin != "installed" or not (is_off or pack.name in left_out):
                yield pack
        enclosing = (layer.path.parent for layer in layers if layer.from_project)
        for folder in dict.fromkeys((context.root, *enclosing)):
            yield from self._vendored(folder / PROJECT_LOCK, "project")
        yield from self._vendored(config_dir() / USER_LOCK, "user")
        yield from own

    def _declared(self, context: Context) -> tuple[list[Pack], list[str], list[str]]:
        """The packs that policy files hold or list, and the names in `include` and `without`."""
        if not any("rules" in as_text(layer.content) for layer in context.policy.layers):
            return [], [], []  # This saves importing pydantic.
        from handrail_rules.model import PackFile, RulesSettings

        inline, listed = [], []
        for layer, given in context.policy.given(RulesSettings):
            origin = "project" if layer.from_project else "user"
            if layer.managed:
                origin = "machine"
            if given.rule:
                written = PackFile.model_construct(rule=given.rule)
                inline.append(Pack(layer.path, origin, compile_pack(written), inline=written))
            for name in given.packs:
                check = partial(_files, layer.path.parent, name)
                files = self._watch(check) if "*" in name else check()
                listed += [self._load(Path(file), origin) for file in files]
        settings = context.settings(RulesSettings)
        return inline + listed, settings.include, settings.without

    def _vendored(self, lock: Path, origin: str) -> list[Pack]:
        """The packs that `handrail rules add` copied from git."""
        self._stamp(lock)
        try:
            pins = read_lock(lock)
        except HandrailError as error:
            # Rules only add findings, so it is safe to load them without checking their hashes.
            files = self._watch(partial(_files, lock.parent, "*.toml"))
            found = (self._load(Path(file), origin) for file in files if os.path.isfile(file))
            return [Pack(lock, origin, {}, error), *found]
        return [self._load(vendored_file(lock, n), origin, pin.sha256) for n, pin in pins.items()]


def _files(folder: Path, name: str) -> list[str]:
    """A glob that matches nothing stays as it is, and so is reported as a missing file."""
    name = os.path.expanduser(name)
    names = sorted(glob.glob(name, root_dir=folder)) if "*" in name else ()
    return [os.path.normpath(os.path.join(folder, each)) for each in names or [name]]


@lru_cache(maxsize=512)
def _load_once(_stamp: object, path: Path, origin: str, pinned: str | None) -> Pack:
    return load(path, origin, pinned)


@lru_cache(maxsize=32)
def _cache_slot(*_key: object) -> list[_CachedIndex]:
    """A list that holds the one cached index for a policy, a project and a user."""
    return []


def _open(context: Context) -> RuleIndex:
    provided = Registry(context).rule_packs()
    slot = _cache_slot(context.policy, str(context.root), str(config_dir()))
    if slot and (cached := slot[0]).is_current(provided):
        return cached.index
    cached = _CachedIndex(context, provided)
    slot[:] = [cached]
    return cached.index


def rule_index(context: Context) -> RuleIndex:
    """The rules in force for this request."""
    return context.once(_with_replacements)


def _with_replacements(context: Context) -> RuleIndex:
    """Trust can change while no file does, so it is not a part of the cached index."""
    index = _open(context)
    while replaced := {old for old, new in index.repeated if _may_replace(old, new, context)}:
        index = _leaving_out(index, index.replaced | replaced)
    return index


def _may_replace(old: Entry, new: Entry, context: Context) -> bool:
    if new.pack.origin == "machine":
        return True
    if old.pack.origin == "machine" or context.policy.is_locked(old.id):
        return False
    if new.pack.origin == "user":
        return True
    # A broken pack's cached rules are not the content that the person trusted.
    return old.pack.origin != "user" and not new.pack.problem and context.trusts(new.pack.path)


@lru_cache(maxsize=32)
def _leaving_out(index: RuleIndex, replaced: frozenset[Entry]) -> RuleIndex:
    return RuleIndex(index.packs, replaced)
