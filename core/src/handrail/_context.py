"""The object that plugins receive for each event or command."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from handrail import _deadlines, limits
from handrail._caching import cached_property
from handrail._crashes import blame
from handrail._effects import Effect, Script
from handrail._errors import HandrailError
from handrail._events import Event, EventKind
from handrail._files import Change, collect_changes
from handrail._plugins import Plugins, Reading, call
from handrail._services import missing_service
from handrail._workspace import Workspace
from handrail.state import Store, digest

if TYPE_CHECKING:
    from handrail._policy.policy import Policy
    from handrail._policy.sections import Level, Section

E = TypeVar("E", bound=Effect)
S = TypeVar("S", bound="Section")
T = TypeVar("T")
MOST_READINGS = 8
WITHHELD = "[withheld: the redactor failed]"


class Context(Workspace):
    """Everything that a plugin may know about one event or one command.

    Each value is computed on first use and is cached for this request only.
    """

    def __init__(
        self, plugins: Plugins, event: Event, env: Mapping[str, str], *, dry_run: bool = False
    ) -> None:
        super().__init__(plugins, event.cwd, env, event.session_id, dry_run)
        self.event = event
        """The event to judge. A command gets an event of the kind `other`."""
        self.decision_id = os.urandom(4).hex()
        """The id that this event's decision will have."""
        self.looked_at: list[str] = []
        """What the gates examined, in words, which `handrail explain` shows. Append to it."""
        self.faults: list[HandrailError] = []
        """The failures of plugins so far, such as of a reader. Each of them denies a tool call."""
        self._expanding_plugin = "core"
        self._observed: dict[tuple[Any, ...], Any] = {}

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """Everything that the tool call would do, in the order of execution."""
        given = self.event.tool.effects if self.event.tool else ()
        if len(given) == 1 and isinstance(given[0], Script) and self._plugins.readers_observe:
            return self._reused_or_read(given[0])
        return tuple(e for effect in given for e in self._expand(effect, 0))

    def observe(self, function: Callable[..., T], *args: Any) -> T:
        """Return `function(*args)`, for a reader that looks at the disk or at other state.

        The function is called once for this request, and must not raise. A later request reuses
        the call's effects only if every such function gives an equal result again.
        """
        key = (function, *[Context if arg is self else arg for arg in args])
        if key not in self._observed:
            self._observed[key] = function(*args)
        result: T = self._observed[key]
        return result

    def _reused_or_read(self, script: Script) -> tuple[Effect, ...]:
        """Only a command that reads scripts from files is slow enough to be worth keeping."""
        readings, key = self._plugins.readings, (script.source, script.cwd)
        surroundings = (vars(script), dict(self.env), self.root, self.home)
        kept = readings.get(key)
        if kept and kept.surroundings == surroundings and self._observes_again(kept):
            return kept.effects
        effects = tuple(self._expand(script, 0))
        if not self.faults and any(effect.location for effect in effects):
            if len(readings) >= MOST_READINGS:
                readings.clear()
            readings[key] = Reading(surroundings, dict(self._observed), effects)
        return effects

    def _observes_again(self, reading: Reading) -> bool:
        return all(
            function(*[self if arg is Context else arg for arg in args]) == result
            for (function, *args), result in reading.observed.items()
        )

    def effects_of(self, kind: type[E]) -> list[E]:
        """Return the effects of one class, as in `effects_of(Run)`."""
        return [effect for effect in self.effects if isinstance(effect, kind)]

    def _expand(self, effect: Effect, depth: int) -> Iterator[Effect]:
        """Yield an effect, followed by all the effects that the plugins derive from it."""
        if depth > limits.NESTING:
            raise limits.too_deep()
        if isinstance(effect, Script) and len(effect.source) > limits.COMMAND_BYTES:
            raise limits.over_limit("The command", "1 MiB")
        yield effect
        following: list[Effect] = []
        for implementation in self._plugins.implementing("handrail_effects"):
            self._expanding_plugin = implementation.plugin_name
            if _deadlines.before_step:
                _deadlines.before_step(implementation.plugin_name)
            try:
                following += call(implementation, effect=effect, context=self)
            except HandrailError as error:
                self.faults.append(error)
        for consequence in following:
            yield from self._expand(consequence, depth + 1)

    @cached_property
    def changes(self) -> list[Change]:
        """One entry for each file on this machine whose content the call would change."""
        return collect_changes(self.effects)

    @cached_property
    def policy(self) -> Policy:
        """The merged policy files."""
        from handrail._policy.files import load_policy  # It imports pydantic, which is slow.

        return load_policy(self)

    def settings(self, section: type[S]) -> S:
        """Return the values in force for one section of `handrail.toml`."""
        return self.policy.section(section)

    @cached_property
    def level(self) -> Level:
        """How much is stopped: `standard`, `strict` or `paranoid`."""
        return self.policy.level(self.env)

    @property
    def enrolled(self) -> bool:
        """Whether `handrail init` was run in this project."""
        return self.policy.general.enrolled

    def trusts(self, path: Path, content: bytes | None = None) -> bool:
        """Return whether a person has trusted a project's file as it is now, or with `content`."""
        from handrail._policy.trust import Trust

        return Trust(self).holds(path, content)

    def session_store(self, name: str) -> Store:
        """Return a plugin's stored state for the agent's session."""
        return Store(f"sessions/{digest(self.event.session_id)}/{name}")

    def project_store(self, name: str) -> Store:
        """Return a plugin's stored state for this worktree. The file lies outside the worktree."""
        return Store(f"projects/{digest(str(self.root))}/{name}")

    def service(self, protocol: Callable[..., T]) -> T | None:
        """Return another plugin's implementation of a protocol, or None if none is installed."""
        if protocol not in self._plugins.services:
            return None
        plugin, service = self._plugins.services[protocol]
        try:
            implementation: T = self.once(service.create)
        except Exception as error:
            raise blame(plugin, error) from error
        return implementation

    def require(self, protocol: Callable[..., T]) -> T:
        """Return `service(protocol)`, or raise the standard error that names the missing plugin."""
        implementation = self.service(protocol)
        if implementation is None:
            raise missing_service(protocol)
        return implementation

    def redact(self, text: str) -> str:
        """Return `text` with its secret values masked."""
        if not text:
            return text
        for implementation in self._plugins.implementing("handrail_redact"):
            try:
                (text,) = call(implementation, text=text, context=self)
            except (HandrailError, ValueError):
                return WITHHELD
        return text

    def derive(self, event: Event | None = None, *, dry_run: bool = True) -> Context:
        """Return a fresh context for another event, with the same plugins and environment."""
        event = event or Event(kind=EventKind.OTHER, cwd=self.cwd)
        return Context(self._plugins, event, self.env, dry_run=dry_run)
