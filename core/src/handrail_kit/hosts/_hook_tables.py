"""Finds the hooks in a settings file, and puts Handrail's among the user's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from handrail.hosts import is_ours
from handrail_kit.json_data import table_in


class Hook(NamedTuple):
    """One hook in a settings file."""

    event: str
    group_index: int
    """The position of the hook's group among the event's groups."""
    handler_index: int
    """The position of the hook in its group."""
    matcher: Any
    handler: dict[str, Any]

    @property
    def command(self) -> str:
        """The hook's shell command. It is empty for other types of hook."""
        return str(self.handler.get("command") or self.handler.get("bash") or "")


@dataclass(frozen=True)
class HookTable:
    """The layout of the hooks in a settings file."""

    key: str = "hooks"
    """The key that holds the events. It is empty if the events are at the top of the file."""
    grouped: bool = True
    """Whether each event lists `{"hooks": [HANDLER]}` groups rather than handlers."""
    version: int | None = None
    """The `version` that the file must declare."""

    def hooks(self, settings: dict[str, Any]) -> Iterator[Hook]:
        """Every hook in the settings. Malformed entries are skipped."""
        events = table_in(settings, self.key) if self.key else settings
        for event, groups in events.items():
            if not isinstance(groups, list):
                continue
            for group_index, group in enumerate(groups):
                for index, handler in enumerate(self._handlers(group)):
                    if isinstance(handler, dict):
                        yield Hook(event, group_index, index, group.get("matcher"), handler)

    def ours(self, settings: dict[str, Any]) -> list[Hook]:
        """The hooks that any installation of Handrail wrote."""
        return [hook for hook in self.hooks(settings) if is_ours(hook.command)]

    def set_ours(self, handlers: Mapping[str, Any], settings: dict[str, Any]) -> None:
        """Change `settings` so that Handrail's hooks are exactly these, one for each event.

        An existing hook keeps its position, because a host may record trust by position.
        """
        if not handlers and not self.ours(settings):
            return
        events = settings.get(self.key, {}) if self.key else settings
        self._set_in_events(handlers, events)
        if self.version and handlers:
            settings.setdefault("version", self.version)
        if self.key and events:
            settings[self.key] = events
        elif self.key:
            del settings[self.key]
        if self.version and settings.keys() == {"version"}:
            settings.clear()

    def _set_in_events(self, handlers: Mapping[str, Any], events: Any) -> None:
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

    def _handlers(self, group: Any) -> list[Any]:
        if not self.grouped:
            return [group]
        handlers = table_in(group).get("hooks")
        return handlers if isinstance(handlers, list) else []

    def _groups_with(self, handler: Any, groups: list[Any]) -> list[Any]:
        """An event's groups, with `handler` in place of any earlier hook of Handrail's."""
        unplaced = []
        if handler:
            unplaced.append({"hooks": [handler]} if self.grouped else handler)
        result = []
        for group in groups:
            entries = self._handlers(group)
            theirs = [entry for entry in entries if not is_ours(table_in(entry).get("command"))]
            if theirs == entries:
                result.append(group)
            elif theirs:
                result.append(group | {"hooks": theirs})
            elif unplaced:
                result.append(unplaced.pop())
        return result + unplaced
