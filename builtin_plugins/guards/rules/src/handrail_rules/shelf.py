"""Finds the packs in force, and keeps their book until one of its sources changes."""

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
from handrail_rules.book import Book
from handrail_rules.lock import PROJECT_LOCK, USER_LOCK, read_lock, vendored_file
from handrail_rules.packs import Pack, compile_pack, load

_SETTLED_NS = 50_000_000


class Shelf:
    def __init__(self, context: Context, offers: list[RulePack]) -> None:
        self.offers = offers
        self._looks: list[Callable[[], Any]] = []
        self._seen: list[Any] = []
        self.book = Book(self._packs(context))

    def is_current(self, offers: list[RulePack]) -> bool:
        return offers == self.offers and list(map(call, self._looks)) == self._seen

    def _watch(self, look: Callable[[], Any]) -> Any:
        self._looks.append(look)
        self._seen.append(look())
        return self._seen[-1]

    def _stamp(self, path: Path) -> object:
        found = self._watch(partial(stamp, str(path)))
        # Two edits within one tick of the file system's clock would look the same.
        if found and abs(time.time_ns() - found[-1]) < _SETTLED_NS:
            self._seen[-1] = object()
        return self._seen[-1]

    def _load(self, path: Path, origin: str, pinned: str | None = None) -> Pack:
        return _load_once(self._stamp(path), path, origin, pinned)

    def _packs(self, context: Context) -> Iterator[Pack]:
        layers = context.policy.layers
        own, left_out = self._declared(context)
        for offer in self.offers:
            pack = self._load(offer.path, offer.origin)
            if not (pack.origin == "installed" and pack.name in left_out):
                yield pack
        enclosing = (layer.path.parent for layer in layers if layer.from_project)
        for folder in dict.fromkeys((context.root, *enclosing)):
            yield from self._vendored(folder / PROJECT_LOCK, "project")
        yield from self._vendored(config_dir() / USER_LOCK, "user")
        yield from own

    def _declared(self, context: Context) -> tuple[list[Pack], list[str]]:
        """The packs that policy files hold or list, and the names of those that they leave out."""
        if not any("rules" in as_text(layer.content) for layer in context.policy.layers):
            return [], []  # Without loading pydantic.
        from handrail_rules.model import PackFile, RulesSettings

        inline, listed = [], []
        for layer, given in context.policy.given(RulesSettings):
            origin = "project" if layer.from_project else "user"
            if given.rule:
                written = PackFile.model_construct(rule=given.rule)
                inline.append(Pack(layer.path, origin, compile_pack(written), inline=written))
            for name in given.packs:
                look = partial(_files, layer.path.parent, name)
                files = self._watch(look) if "*" in name else look()
                listed += [self._load(Path(file), origin) for file in files]
        return inline + listed, context.settings(RulesSettings).without

    def _vendored(self, lock: Path, origin: str) -> list[Pack]:
        self._stamp(lock)
        try:
            pins = read_lock(lock)
        except HandrailError as error:  # Rules only add findings, so they can stay unchecked.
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
def _place(*_key: object) -> list[Shelf]:
    """Room for the one shelf of a policy, a project and a user."""
    return []


def _open(context: Context) -> Book:
    offers = Registry(context).rule_packs()
    place = _place(context.policy, str(context.root), str(config_dir()))
    if place and (shelf := place[0]).is_current(offers):
        return shelf.book
    place[:] = [shelf := Shelf(context, offers)]
    return shelf.book


def rulebook(context: Context) -> Book:
    return context.once(_open)
