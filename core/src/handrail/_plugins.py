"""Holds the loaded plugins and calls them one at a time, so that a failure names its plugin."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint
from typing import Any, NamedTuple

import pluggy

from handrail._caching import cached_property
from handrail._crashes import blame
from handrail._effects import Effect
from handrail._errors import HandrailError, PluginError
from handrail.state import Store, stamp

JUDGING_HOOKS = frozenset(
    (
        "handrail_hosts",
        "handrail_effects",
        "handrail_programs",
        "handrail_rules",
        "handrail_gates",
        "handrail_amend",
    )
)


@dataclass(frozen=True)
class Plugin:
    """One installed plugin, whether or not it could be loaded."""

    name: str
    """The name of its entry point."""
    hooks: frozenset[str]
    """The hooks that it implements."""
    point: EntryPoint | None = None
    """Its entry point, which also tells its distribution. None if the plugin is not installed."""
    error: HandrailError | None = None
    """Why the plugin could not be loaded."""
    requires: tuple[object, ...] = ()
    """The `requires` attribute of its module: service protocols, and names of plugins."""

    @property
    def judges(self) -> bool:
        """Whether the plugin takes part in verdicts. A broken one with unknown hooks may have."""
        is_unknown = self.error is not None and not self.hooks
        return is_unknown or bool(self.hooks & JUDGING_HOOKS)


class Reading(NamedTuple):
    """The effects of a command, and everything that the readers derived them from."""

    surroundings: object
    observed: dict[tuple[Any, ...], Any]
    effects: tuple[Effect, ...]


class Plugins:
    """The plugins of one process. `handrail._loading` creates this object."""

    def __init__(self, manager: pluggy.PluginManager, found: dict[str, Plugin]) -> None:
        self.manager, self.found = manager, found
        self.cached_results: dict[tuple[str, str], list[Any]] = {}
        """The result of each hook without arguments, by plugin and hook."""
        self.readings: dict[object, Reading] = {}

    @cached_property
    def _implementations(self) -> dict[str, list[pluggy.HookImpl]]:
        return {name: hook.get_hookimpls() for name, hook in vars(self.manager.hook).items()}

    def implementing(self, hook: str) -> list[pluggy.HookImpl]:
        return self._implementations[hook]

    @cached_property
    def readers_observe(self) -> bool:
        readers = self.implementing("handrail_effects")
        return all(getattr(reader.plugin, "observes", False) for reader in readers)

    def result_of(self, implementation: pluggy.HookImpl, hook: str) -> list[Any]:
        """Return one plugin's result for a hook without arguments, which is called only once."""
        key = (implementation.plugin_name, hook)
        if key not in self.cached_results:
            self.cached_results[key] = call(implementation)
        return self.cached_results[key]

    def collect(self, hook: str) -> Iterator[tuple[str, Any]]:
        """Yield each object that a hook returns, with its plugin's name. Failures are skipped."""
        for implementation in self.implementing(hook):
            try:
                results = self.result_of(implementation, hook)
            except HandrailError:
                continue
            for result in results:
                yield implementation.plugin_name, result

    @cached_property
    def services(self) -> dict[object, tuple[str, Any]]:
        """For each protocol, the name of the plugin that provides it and the `Service`."""
        provided = self.collect("handrail_services")
        return {service.protocol: (plugin, service) for plugin, service in provided}

    def broken(self) -> list[Plugin]:
        """Return the plugins that failed to load, and the recorded ones that have vanished."""
        record = plugin_record().path
        broken = [plugin for plugin in self.found.values() if plugin.error]
        for name, hooks in _read_record(record, stamp(record)).items():
            if name not in self.found:
                problem = "was there when Handrail was installed and is now missing"
                broken.append(Plugin(name, frozenset(hooks), error=PluginError(name, problem)))
        return broken


def call(implementation: pluggy.HookImpl, **arguments: object) -> list[Any]:
    """Call one plugin's hook and return a list. Any exception becomes an error that names it."""
    try:
        result: Any = implementation.function(*[arguments[a] for a in implementation.argnames])
        return [result] if isinstance(result, str) else list(result or ())
    except (Exception, SystemExit) as error:
        raise blame(implementation.plugin_name, error) from error


def plugin_record() -> Store:
    """Return the installer's record of each plugin's hooks, which reveals a vanished guard."""
    return Store("plugins")


@lru_cache(maxsize=1)
def _read_record(*_cache_key: object) -> dict[str, list[str]]:
    try:
        return plugin_record().read()
    except HandrailError:
        return {}
