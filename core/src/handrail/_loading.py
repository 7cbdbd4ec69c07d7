"""Finds plugins through their entry points and imports them, each under a deadline."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from pathlib import Path

import pluggy

from handrail import hookspecs
from handrail._crashes import blame
from handrail._deadlines import Step, Work, perform
from handrail._errors import HandrailError, PluginError
from handrail._plugins import Plugin, Plugins
from handrail._text import read_text

LOAD_SECONDS = 8
ALL_LOADS_SECONDS = 15
"""Several plugins may hang on the same library, and the host will not wait for each in turn."""
HOOKS = frozenset(name for name in vars(hookspecs) if name.startswith("handrail_"))


def load_plugins(
    extra: Mapping[str, object] = {}, only: Iterable[str] | None = None, command: str = ""
) -> Plugins:
    """Load the installed plugins, or `only` those named, and add the `extra` modules by name.

    The plugin that is named like `command` may say that the command `starts_with` only a few.
    """
    points = sorted(entry_points(group="handrail"), key=lambda point: point.name)
    if named := [point for point in points if point.name == command]:
        first = _Loader()
        perform(first.load(named))
        only = getattr(first.manager.get_plugin(command), "starts_with", only)
    wanted = {point.name for point in points} if only is None else set(only)
    loader = _Loader()
    perform(loader.load([p for p in points if p.name in wanted]), seconds=ALL_LOADS_SECONDS)
    for name, module in extra.items():
        loader.register(name, module)
    return Plugins(loader.manager, loader.found)


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        # Classes and dunder names are never hooks, and skipping them speeds up every start.
        is_skipped = name.startswith("__") or name[0].isupper()
        return None if is_skipped else super().parse_hookimpl_opts(plugin, name)


class _Loader:
    def __init__(self) -> None:
        self.manager = _Manager("handrail")
        self.manager.add_hookspecs(hookspecs)
        self.found: dict[str, Plugin] = {}

    def load(self, points: list[EntryPoint]) -> Work[None]:
        for point in points:
            try:
                module = yield Step(point.name, point.load, LOAD_SECONDS)
            except HandrailError as error:
                self.found[point.name] = Plugin(point.name, _hooks_in_source(point), point, error)
            else:
                self.register(point.name, module, point)

    def register(self, name: str, module: object, point: EntryPoint | None = None) -> None:
        earlier = self.found.get(name)
        if earlier and earlier.point and point and earlier.point.value == point.value:
            return  # This is a member of the bundle that was also installed by itself.
        hooks, error = self._marked_hooks(module), None
        requires: tuple[object, ...] = ()
        try:
            if earlier:
                hooks |= earlier.hooks
                raise PluginError(name, "is installed twice, by different packages")
            if unknown := hooks - HOOKS:
                hooks = frozenset()  # A misspelt gate must not pass for a harmless plugin.
                raise PluginError(name, f"implements the unknown hook {min(unknown)}")
            requires = tuple(getattr(module, "requires", ()))
            self.manager.register(module, name)
        except Exception as raised:
            error = blame(name, raised)
        self.found[name] = Plugin(name, hooks, point, error, requires)

    def _marked_hooks(self, module: object) -> frozenset[str]:
        parse = self.manager.parse_hookimpl_opts
        return frozenset(name for name in dir(module) if parse(module, name) is not None)


def source_of(point: EntryPoint) -> Path | None:
    """Return the file of an entry point's module, without importing anything."""
    package, *inner = point.module.split(".")
    with suppress(ValueError):
        if (spec := find_spec(package)) and spec.origin:
            module = Path(spec.origin).parent.joinpath(*inner)
            files = (module / "__init__.py", module.with_suffix(".py")) if inner else ()
            return next(filter(Path.is_file, files), Path(spec.origin))
    return None


def _hooks_in_source(point: EntryPoint) -> frozenset[str]:
    """Return the hooks that a module's source mentions, for a module that cannot be imported."""
    source = source_of(point)
    text = read_text(source) if source else None
    return HOOKS.intersection(re.findall(r"handrail_\w+", text or ""))
