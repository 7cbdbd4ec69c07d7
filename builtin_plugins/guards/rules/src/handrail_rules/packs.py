"""Reads and compiles one pack.

Validating a large pack is slow, so the compiled form is cached in the state folder. The cached
rules also stay in force while the pack's file is broken.
"""

from __future__ import annotations

import os
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handrail import HandrailError, as_text, cached_property
from handrail.state import Store, digest
from handrail_rules.patterns import command_pattern

if TYPE_CHECKING:
    from handrail_rules.model import PackFile, Rule

CACHE_VERSION = 1
PACK_BYTES = 4 << 20
RULE_TABLE = r"\[\[ *rule *\]\]"
_STATEFUL = ("block-once", "require-override", "end-session")


@dataclass(eq=False)
class Pack:
    path: Path
    origin: str
    compiled: dict[str, Any]
    problem: HandrailError | None = None
    inline: PackFile | None = None
    """The rules, if they are written in a policy file."""
    _rules: dict[int, Rule] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.compiled.get("name") or self.path.stem)

    @property
    def program_table(self) -> dict[str, Any]:
        """The pack's `[programs]` table, validated."""
        return dict(self.compiled.get("program_table", {}))

    @cached_property
    def table_key(self) -> str:
        return digest(repr(self.program_table), 32)

    def rule(self, number: int) -> Rule:
        """A rule without its examples. It is built when a call first has to be tested on it."""
        if number not in self._rules:
            from handrail_rules.model import Rule

            self._rules[number] = Rule.model_construct(**self.compiled["rules"][number])
        return self._rules[number]

    def source(self) -> PackFile:
        """The pack as it is written, examples included."""
        return self.inline or parse(read(self.path), self.path)


def content_hash(content: bytes) -> str:
    """A hash that does not depend on line endings or on a byte order mark."""
    return digest(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"), 64)


def bad_pack(path: Path | str, problem: object) -> HandrailError:
    hint = "Fix it, then run `handrail rules verify`."
    return HandrailError("bad_pack", f"The rule pack {path} is not valid: {problem}.", hint)


def read(path: Path) -> bytes:
    if not os.path.isfile(path):
        problem = "it is not a file" if os.path.lexists(path) else "there is no such file"
        raise bad_pack(path, problem)
    try:
        with path.open("rb") as file:
            return file.read(PACK_BYTES + 1)
    except OSError as error:
        raise bad_pack(path, error.strerror) from error


def parse(content: bytes, path: Path | str) -> PackFile:
    """A pack file, or the rules written in a policy file."""
    from pydantic import ValidationError

    from handrail.settings import describe_errors
    from handrail_rules.model import PackFile

    if len(content) > PACK_BYTES:
        raise bad_pack(path, "it is past the limit of 4 MiB")
    try:
        data = tomllib.loads(as_text(content, "strict"))
        if isinstance(data.get("rules"), dict):
            data = {"rule": data["rules"].get("rule", [])}
        return PackFile.model_validate(data)
    except ValidationError as error:
        raise bad_pack(path, describe_errors(error, PackFile)) from error
    except (ValueError, RecursionError) as error:
        raise bad_pack(path, error) from error


def compile_pack(pack: PackFile) -> dict[str, Any]:
    """The pack as JSON values: its rules, and their positions by program and by kind of effect."""
    programs: dict[str, dict[str, list[int]]] = {}
    kinds: dict[str, list[int]] = {}
    for number, rule in enumerate(pack.rule):
        for program, operand in {key for line in rule.run for key in command_pattern(line).keys}:
            programs.setdefault(program, {}).setdefault(operand, []).append(number)
        for kind in _kinds(rule):
            kinds.setdefault(kind, []).append(number)
    rules = [r.model_dump(exclude_defaults=True, exclude={"stops", "passes"}) for r in pack.rule]
    return {
        "name": pack.name,
        "opt_in": pack.opt_in,
        "unless": pack.unless,
        "rules": rules,
        "programs": programs,
        "kinds": kinds,
        "program_table": pack.programs,
    }


def _kinds(rule: Rule) -> list[str]:
    kinds = ["stateful"] if rule.verdict in _STATEFUL or rule.skills or rule.guide_once else []
    if rule.run or rule.sends:
        return [*kinds, "send"] if rule.sends else kinds
    if rule.reads_content:
        return [*kinds, "content"]
    return [*kinds, *(rule.access if rule.paths else ["tool"])]


def load(path: Path, origin: str, pinned: str | None) -> Pack:
    """Load a pack. `pinned` is the hash that its lock file demands, if it has one."""
    store = Store(f"rules/{digest(str(path))}", CACHE_VERSION)
    cached: dict[str, Any] = {}
    with suppress(HandrailError):
        cached = store.read()
    try:
        content = read(path)
        found = content_hash(content)
        if pinned and found != pinned:
            raise HandrailError(
                "pack_changed",
                f"The rule pack {path} does not have the hash in its lock file.",
                f"Restore it, or in a terminal run `handrail rules update {path.stem} --force`.",
            )
        if cached.get("hash") != found:
            cached = compile_pack(parse(content, path)) | {"hash": found}
            with suppress(OSError):
                store.write(cached)
    except HandrailError as error:
        return Pack(path, origin, cached, error)
    return Pack(path, origin, cached)
