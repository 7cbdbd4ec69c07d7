"""The policy proposal that an import builds."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from handrail import Context, HandrailError, as_text
from handrail.settings import Layer, project_policy_file, user_policy_file
from handrail_importer.sources import read_settings, rule_id


class Skipped(NamedTuple):
    """A setting that could not be carried over."""

    file: str
    what: str
    why: str


class Draft:
    """The present policy file plus the imported settings that this installation accepts.

    Methods take `what`, the setting's name in the other guard, to report it if it is skipped.
    """

    def __init__(self, context: Context, for_user: bool) -> None:
        self.context, self.for_user = context, for_user
        self.scope = "user" if for_user else "project"
        self.target = user_policy_file() if for_user else project_policy_file(context)
        present = self.target.read_bytes() if self.target.is_file() else b""
        self._present = context.policy.with_layers(
            (Layer(self.target, present, from_project=True),)
        )
        self._document = tomlkit.parse(as_text(present).replace("\r\n", "\n"))
        self.rules: dict[str, dict[str, Any]] = {}
        self.source = Path()
        """The file that is being imported."""
        self.sources: list[Path] = []
        self.skipped: list[Skipped] = []
        self.differences: list[str] = []
        """Where Handrail stops less than the other guard did, although the setting was carried."""
        self.groundwork_ids: dict[str, list[str]] = {}
        """The ids of the rules that each Groundwork rule became."""

    def open(self, path: Path) -> dict[str, Any]:
        self.source = path
        self.sources.append(path)
        return read_settings(path)

    def skip(self, what: str, why: str = "Handrail has no such setting") -> None:
        self.skipped.append(Skipped(self.context.name(self.source), what, why))

    def set(self, what: str, key: str, value: Any) -> None:
        """Set `section.name`. Lists and tables are merged with the present value."""
        section, _, name = key.rpartition(".")
        fragment = {section: {name: value}} if section else {name: value}
        if not self._validate(what, fragment):
            return
        if self._weakens_present_policy(key, fragment):
            self.skip(what, f"it would weaken {key} in your present policy, which is kept")
            return
        table: Any = self._document.setdefault(section, {}) if section else self._document
        if name in table and isinstance(value, list):
            table[name].extend(entry for entry in value if entry not in table[name])
        elif name in table and isinstance(value, dict):
            table[name].update(value)
        else:
            table[name] = value

    def override(self, what: str, rule: str, verdict: str) -> None:
        self.set(what, "policy.overrides", {rule: verdict})

    def forbid_access(self, what: str, patterns: list[str]) -> None:
        """Keep agents from reading these paths, and from changing them too."""
        self.set(what, "secrets.secret_paths", patterns)
        self.set(what, "policy.protected_paths", patterns)

    def add_rule(self, rule: dict[str, Any]) -> str:
        """Add a rule and return its id, which gets a number if a different rule already has it."""
        name = rule_id(rule["id"])
        rule = {key: value for key, value in rule.items() if value} | {"id": name}
        number = 1
        while self.rules.get(rule["id"], rule) != rule:
            number += 1
            rule["id"] = f"{name}/{number}"
        if self._validate(f"the rule {rule['id']}", {"rules": {"rule": [rule]}}):
            self.rules[rule["id"]] = rule
        return str(rule["id"])

    def rename_rules(self, taken: Collection[str]) -> None:
        """Rename the rules whose ids are taken, because Handrail applies both rules."""
        for name in [name for name in self.rules if name in taken]:
            new = f"{name}/{self.scope}"
            self.rules[new] = self.rules.pop(name) | {"id": new}
            why = f"another rule has it, so this one is {new}"
            self.skipped.append(Skipped("rules", f"the id {name}", why))

    def finish(self) -> str:
        """Return the proposal. A rule replaces its earlier copy, so importing twice is harmless."""
        if self.rules:
            table: Any = self._document.setdefault("rules", tomlkit.table(True))
            present = {rule["id"]: rule.unwrap() for rule in table.pop("rule", [])}
            for name, rule in self.rules.items():
                if present.get(name, rule) != rule:
                    self.differences.append(f"The imported rule {name} replaces your present one.")
            table["rule"] = list((present | self.rules).values())
        return tomlkit.dumps(self._document)

    def _validate(self, what: str, fragment: dict[str, Any]) -> bool:
        """Return whether a part of a policy is valid. If not, report the setting as skipped."""
        try:
            self.context.policy.with_layers((Layer(Path("It"), tomlkit.dumps(fragment).encode()),))
        except HandrailError as error:
            self.skip(what, error.message.removeprefix("It is not valid: ").rstrip("."))
            return False
        return True

    def _weakens_present_policy(self, key: str, fragment: dict[str, Any]) -> bool:
        added = Layer(Path("imported"), tomlkit.dumps(fragment).encode(), from_project=True)
        combined = self.context.policy.with_layers((*self._present.layers, added))
        return key in self._present.weakened_in(combined)
