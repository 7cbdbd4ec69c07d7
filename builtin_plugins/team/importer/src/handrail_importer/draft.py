"""A proposal in the making, and the files that feed it."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import tomlkit

from handrail import Context, HandrailError, as_text, as_utf8
from handrail.settings import Layer, project_policy_file, user_policy_file
from handrail.state import digest

SOURCE_BYTES = 4 << 20


def read(path: Path) -> dict[str, Any]:
    try:
        if not path.is_file() or path.stat().st_size > SOURCE_BYTES:
            raise ValueError("it is not a file of at most 4 MiB")
        text = (as_utf8(path.read_bytes()) or b"").decode()
        data = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
        if not isinstance(data, dict):
            raise ValueError("it does not hold an object")
    except (OSError, ValueError, RecursionError) as error:
        raise bad_source(path, error) from error
    return data


def bad_source(path: Path, problem: object) -> HandrailError:
    return HandrailError("bad_source", f"{path} cannot be read: {problem}.", "Nothing was written.")


def flattened(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        elif key not in ("version", "$schema") and value not in (None, []):
            yield prefix + key, value


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def anchored(path: str) -> str:
    """A literal path as a pattern. A relative one starts at the project's root."""
    escaped = path.replace("\\", "/").replace("[", "\\[")
    return escaped if escaped.startswith(("/", "~/", "./", "**/")) else f"./{escaped}"


def rule_id(name: str) -> str:
    """Other guards allow any text as an id."""
    return re.sub(r"[^A-Za-z0-9_./-]+", "-", name).lstrip("_./-") or f"rule-{digest(name, 8)}"


class Draft:
    """The present policy file, with each setting added only if this installation accepts it."""

    def __init__(self, context: Context, for_user: bool) -> None:
        self.context, self.for_user = context, for_user
        self.target = user_policy_file() if for_user else project_policy_file(context)
        present = self.target.read_bytes() if self.target.is_file() else b""
        self._present = context.policy.with_layers(
            (Layer(self.target, present, from_project=True),)
        )
        self.document = tomlkit.parse(as_text(present).replace("\r\n", "\n"))
        self.rules: dict[str, dict[str, Any]] = {}
        self.source = Path()
        self.sources: list[Path] = []
        self.left: list[dict[str, str]] = []
        self.differences: list[str] = []
        """Where Handrail stops less than the other guard did, although the setting was carried."""
        self.groundwork_ids: dict[str, list[str]] = {}
        """The ids of the rules that each Groundwork rule became."""

    def open(self, path: Path) -> dict[str, Any]:
        self.source = path
        self.sources.append(path)
        return read(path)

    def leave(self, what: str, why: str = "Handrail has no such setting") -> None:
        self.left.append({"file": self.context.name(self.source), "what": what, "why": why})

    def _accepts(self, what: str, table: dict[str, Any]) -> bool:
        try:
            self.context.policy.with_layers((Layer(Path("It"), tomlkit.dumps(table).encode()),))
        except HandrailError as error:
            self.leave(what, error.message.removeprefix("It is not valid: ").rstrip("."))
            return False
        return True

    def _weakens_present_policy(self, key: str, table: dict[str, Any]) -> bool:
        added = Layer(Path("imported"), tomlkit.dumps(table).encode(), from_project=True)
        combined = self.context.policy.with_layers((*self._present.layers, added))
        return key in self._present.weakened_in(combined)

    def forbid_access(self, what: str, patterns: list[str]) -> None:
        """Keep agents from reading these paths, and from changing them too."""
        self.set(what, "secrets.secret_paths", patterns)
        self.set(what, "policy.protected_paths", patterns)

    def set(self, what: str, key: str, value: Any) -> None:
        """Set `section.name`. Lists and tables are joined with what is there."""
        section, _, name = key.rpartition(".")
        if not self._accepts(what, {section: {name: value}} if section else {name: value}):
            return
        if self._weakens_present_policy(
            key, {section: {name: value}} if section else {name: value}
        ):
            self.leave(what, f"it would weaken {key} in your present policy, which is kept")
            return
        table: Any = self.document.setdefault(section, {}) if section else self.document
        if name in table and isinstance(value, list):
            table[name].extend(entry for entry in value if entry not in table[name])
        elif name in table and isinstance(value, dict):
            table[name].update(value)
        else:
            table[name] = value

    def override(self, what: str, rule: str, verdict: str) -> None:
        self.set(what, "policy.overrides", {rule: verdict})

    def add_rule(self, rule: dict[str, Any]) -> str:
        """Add a rule and return its id, which gets a number if a different rule already has it."""
        name = rule_id(rule["id"])
        rule = {key: value for key, value in rule.items() if value} | {"id": name}
        number = 1
        while self.rules.get(rule["id"], rule) != rule:
            number += 1
            rule["id"] = f"{name}/{number}"
        if self._accepts(f"the rule {rule['id']}", {"rules": {"rule": [rule]}}):
            self.rules[rule["id"]] = rule
        return str(rule["id"])

    def rename_rules(self, taken: Collection[str]) -> None:
        """There, one rule hides another of the same id. Here both hold, so each needs its own."""
        scope = "user" if self.for_user else "project"
        for name in [name for name in self.rules if name in taken]:
            new = f"{name}/{scope}"
            self.rules[new] = self.rules.pop(name) | {"id": new}
            why = f"another rule has it, so this one is {new}"
            self.left.append({"file": "rules", "what": f"the id {name}", "why": why})

    def text(self) -> str:
        """Importing twice gives the same proposal: a rule replaces its earlier copy."""
        if self.rules:
            table: Any = self.document.setdefault("rules", tomlkit.table(True))
            present = {rule["id"]: rule.unwrap() for rule in table.pop("rule", [])}
            for name in present.keys() & self.rules.keys():
                if present[name] != self.rules[name]:
                    self.differences.append(f"The imported rule {name} replaces your present one.")
            table["rule"] = list((present | self.rules).values())
        return tomlkit.dumps(self.document)
