"""How hooks lie in a settings file, and how ours are put among the user's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from handrail.hosts._commands import is_ours


class Hook(NamedTuple):
    event: str
    position: int
    """Its group's place among the event's groups."""
    inner: int
    matcher: Any
    handler: dict[str, Any]

    @property
    def command(self) -> str:
        return str(self.handler.get("command") or self.handler.get("bash") or "")


@dataclass(frozen=True)
class HookTable:
    key: str = "hooks"
    """The key that holds the events; empty if the file is nothing else."""
    grouped: bool = True
    """Whether each event lists `{"hooks": [HANDLER]}` groups rather than handlers."""
    version: int | None = None
    """The `version` that the file must declare."""

    def hooks(self, settings: Mapping[str, Any]) -> Iterator[Hook]:
        events = settings.get(self.key) if self.key else settings
        for event, groups in events.items() if isinstance(events, dict) else ():
            for position, group in enumerate(groups if isinstance(groups, list) else ()):
                for inner, handler in enumerate(self._handlers(group)):
                    if isinstance(handler, dict):
                        yield Hook(event, position, inner, group.get("matcher"), handler)

    def ours(self, settings: Mapping[str, Any]) -> list[Hook]:
        return [hook for hook in self.hooks(settings) if is_ours(hook.command)]

    def converge(self, handlers: Mapping[str, Any], settings: dict[str, Any]) -> None:
        """Leave exactly these handlers of ours. They keep their place, as trust may go by it."""
        if not handlers and not self.ours(settings):
            return
        events = settings.get(self.key, {}) if self.key else settings
        if not isinstance(events, dict) or not all(
            isinstance(events.get(event, []), list) for event in handlers
        ):
            raise ValueError("its hooks are not an object that holds a list for each event")
        for event in {**events, **handlers}:
            groups = events.get(event, [])
            if isinstance(groups, list) and (groups or event in handlers):
                events[event] = self._groups_with(handlers.get(event), groups)
                if not events[event]:
                    del events[event]
        if self.version and handlers:
            settings.setdefault("version", self.version)
        if self.key and events:
            settings[self.key] = events
        elif self.key:
            del settings[self.key]
        if self.version and settings.keys() == {"version"}:
            settings.clear()

    def _handlers(self, group: Any) -> list[Any]:
        if not self.grouped:
            return [group]
        handlers = group.get("hooks") if isinstance(group, dict) else None
        return handlers if isinstance(handlers, list) else []

    def _groups_with(self, handler: Any, groups: list[Any]) -> list[Any]:
        waiting = [{"hooks": [handler]} if self.grouped else handler] if handler else []
        result = []
        for group in groups:
            entries = self._handlers(group)
            theirs = [e for e in entries if not (isinstance(e, dict) and is_ours(e.get("command")))]
            if theirs == entries:
                result.append(group)
            elif theirs:
                result.append(group | {"hooks": theirs})
            elif waiting:
                result.append(waiting.pop())
        return result + waiting
