"""Typed access to what the installed plugins have registered."""

from __future__ import annotations

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail._context import Context
from handrail._crashes import complete_traceback
from handrail._errors import HandrailError
from handrail._extensions import Command, FileGate, Format, Gate, RuleInfo, RulePack, Skill
from handrail._plugins import Plugin, call, plugin_record
from handrail._reports import Check, Occasion
from handrail._services import provider_name
from handrail.state import Store

if TYPE_CHECKING:
    from handrail.hosts._adapter import Adapter


class Registry:
    """Everything that the installed plugins have registered, as in `Registry(context).hosts`.

    The object is cheap to create. The properties leave out what a broken plugin would have given.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._plugins = context, context._plugins

    @property
    def cache_key(self) -> Hashable:
        """A value that is the same for all requests that have the same plugins."""
        return self._plugins

    @property
    def plugins(self) -> dict[str, Plugin]:
        """The installed plugins by name, including those that failed to load."""
        return self._plugins.found

    @property
    def broken_plugins(self) -> list[Plugin]:
        """The plugins that failed to load, and those that have vanished since the install."""
        return self._plugins.broken()

    @property
    def unmet_requirements(self) -> list[tuple[str, str]]:
        """Pairs of a plugin's name and the name of a plugin that it requires and is missing."""
        available = {*self._plugins.found, *self._plugins.services}
        return [
            (plugin.name, provider_name(requirement))
            for plugin in self._plugins.found.values()
            for requirement in plugin.requires
            if requirement not in available
        ]

    @property
    def hosts(self) -> dict[str, Adapter]:
        """The host adapters by name."""
        return {host.name: host for host in self._collect("handrail_hosts")}

    @property
    def commands(self) -> list[Command]:
        """Every part of the command line."""
        return self._collect("handrail_commands")

    @property
    def gates(self) -> list[Gate]:
        """The gates that judge events."""
        return [gate for gate in self._collect("handrail_gates") if isinstance(gate, Gate)]

    @property
    def formats(self) -> dict[str, Format]:
        """The report formats by name."""
        reporters = self._collect("handrail_reporters")
        return {each.name: each for each in reporters if isinstance(each, Format)}

    @property
    def skills(self) -> list[Skill]:
        """The guidance that the installer gives to agents."""
        return self._collect("handrail_skills")

    @property
    def can_redact(self) -> bool:
        """Whether a redactor is installed. Without one, keep commands and content out of logs."""
        return bool(self._plugins.implementing("handrail_redact"))

    @property
    def plugin_record(self) -> Store:
        """The installer's record of each plugin's hooks. A recorded plugin must not vanish."""
        return plugin_record()

    def format(self, name: str) -> Format:
        """Return the report format with this name, or raise an error that lists the formats."""
        if name not in self.formats:
            installed = f"Installed formats: {', '.join(sorted(self.formats)) or 'none'}."
            raise HandrailError("unknown_format", f"There is no format '{name}'.", installed)
        return self.formats[name]

    def file_gates(self) -> list[tuple[str, FileGate]]:
        """Return each gate that judges files, with its plugin's name.

        A scan that lacked a gate would look clean, so a broken plugin that may have one raises.
        """
        for plugin in self._plugins.found.values():
            if plugin.error and (not plugin.hooks or "handrail_gates" in plugin.hooks):
                raise plugin.error
        gates = self._collect_all("handrail_gates")
        return [(plugin, gate) for plugin, gate in gates if isinstance(gate, FileGate)]

    def program_tables(self) -> list[Path]:
        """Return the files that describe programs. Raises if a plugin fails to give its own."""
        return [path for _, path in self._collect_all("handrail_programs")]

    def rule_packs(self) -> list[RulePack]:
        """Return the rule packs that apply in this context. Raises if a plugin fails."""
        return self._call_all("handrail_rules")

    def files_needing_trust(self) -> list[Path]:
        """Return the project's files that count only once a person has trusted them."""
        return self._call_all("handrail_trust")

    def rules(self) -> dict[str, RuleInfo]:
        """Return the rules that the gates list, by id."""
        listers = [gate.rules for gate in self.gates if gate.rules]
        return {rule.id: rule for lister in listers for rule in lister(self._context)}

    def health(self, occasion: Occasion) -> list[Check]:
        """Return every plugin's checks for an occasion. A plugin that raises gets a failed one."""
        checks: list[Check] = []
        for implementation in self._plugins.implementing("handrail_health"):
            try:
                checks += call(implementation, occasion=occasion, context=self._context)
            except HandrailError as error:
                if self.can_redact:
                    complete_traceback(error, self._context.redact)
                checks.append(Check(implementation.plugin_name, "fail", error.message, error.hint))
        return checks

    def _collect(self, hook: str) -> list[Any]:
        return [result for _, result in self._plugins.collect(hook)]

    def _collect_all(self, hook: str) -> list[tuple[str, Any]]:
        return [
            (implementation.plugin_name, result)
            for implementation in self._plugins.implementing(hook)
            for result in self._plugins.result_of(implementation, hook)
        ]

    def _call_all(self, hook: str) -> list[Any]:
        implementations = self._plugins.implementing(hook)
        return [result for each in implementations for result in call(each, context=self._context)]
