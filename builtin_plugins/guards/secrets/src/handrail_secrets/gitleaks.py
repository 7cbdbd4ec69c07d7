"""Reads `.gitleaks.toml` and `.gitleaksignore`. Their patterns are RE2, as in gitleaks."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from handrail import HandrailError, as_text
from handrail.settings import describe_errors
from handrail_kit.safe_regex import compile_re2
from handrail_secrets.heuristics import entropy
from handrail_secrets.leaks import Leak


def _compiled(pattern: str) -> re.Pattern[bytes]:
    try:
        return compile_re2(pattern.encode())
    except ValueError as error:
        raise ValueError(f"not an RE2 pattern: {error}") from None


def _valid(pattern: str) -> str:
    _compiled(pattern)
    return pattern


def _found(patterns: list[str], text: bytes) -> bool:
    return any(_compiled(pattern).search(text) for pattern in patterns)


Pattern = Annotated[str, AfterValidator(_valid)]


class _Table(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _as_gitleaks_reads_it(cls, table: Any) -> Any:
        """Keys are case-insensitive, and `allowlist` is the older form of `allowlists`."""
        if not isinstance(table, dict):
            return table
        table = {key.lower(): value for key, value in table.items()}
        if single := table.pop("allowlist", None):
            table.setdefault("allowlists", single if isinstance(single, list) else [single])
        return table


class Allowlist(_Table):
    condition: Annotated[
        Literal["or", "||", "", "and", "&&"], BeforeValidator(lambda word: str(word).lower())
    ] = "or"
    commits: list[str] = []
    paths: list[Pattern] = []
    regexes: list[Pattern] = []
    regextarget: Literal["", "secret", "match", "line"] = "secret"
    stopwords: list[str] = []
    targetrules: list[str] = []

    def allows(self, leak: Leak) -> bool:
        if self.targetrules and not any(map(leak.matches_rule, self.targetrules)):
            return False
        target = {"match": leak.match, "line": leak.text}.get(self.regextarget, leak.value)
        tests = (
            (self.commits, leak.commit in [commit.lower() for commit in self.commits]),
            (self.paths, _found(self.paths, leak.name.encode("utf-8", "replace"))),
            (self.regexes, _found(self.regexes, target)),
            (self.stopwords, any(w.lower().encode() in leak.value.lower() for w in self.stopwords)),
        )
        met = [holds for given, holds in tests if given]
        return bool(met) and (all(met) if self.condition in ("and", "&&") else any(met))


class Companion(_Table):
    """An entry of a rule's `required` list: another rule that must match nearby."""

    id: str
    withinlines: int | None = None
    withincolumns: int | None = None

    def accompanies(self, leak: Leak, other: Leak) -> bool:
        gaps = (
            (self.withinlines, other.line - leak.line),
            (self.withincolumns, other.column - leak.column),
        )
        return other.kind == self.id and all(most is None or abs(gap) <= most for most, gap in gaps)


class Rule(_Table):
    id: Annotated[str, Field(min_length=1)]
    regex: Pattern = ""
    path: Pattern = ""
    secretgroup: int = 0
    entropy: float = 0
    keywords: list[str] = []
    allowlists: list[Allowlist] = []
    required: list[Companion] = []
    skipreport: bool = False

    @model_validator(mode="after")
    def _group_exists(self) -> Rule:
        if self.regex and not 0 <= self.secretgroup <= _compiled(self.regex).groups:
            raise ValueError(f"the regex has no group {self.secretgroup}")
        return self

    def spans(self, name: str, data: bytes, lowered: bytes) -> Iterator[tuple[int, int, bytes]]:
        """Where each secret starts and ends, with the whole match."""
        if self.path and not _found([self.path], name.encode("utf-8", "replace")):
            return
        if not self.regex:
            if self.path:
                yield 0, 0, b""
        elif not self.keywords or any(word.lower().encode() in lowered for word in self.keywords):
            for found in _compiled(self.regex).finditer(data):
                filled = (number for number, text in enumerate(found.groups(), 1) if text)
                group = self.secretgroup or next(filled, 0)
                if found[group] and (
                    not self.entropy or entropy(found[group].decode("latin-1")) > self.entropy
                ):
                    yield *found.span(group), found[0]


class Extend(_Table):
    path: str = ""
    disabledrules: list[str] = []


class Config(_Table):
    extend: Extend = Extend()
    rules: list[Rule] = []
    allowlists: list[Allowlist] = []


@lru_cache(maxsize=32)
def parse(path: Path, content: bytes) -> Config:
    try:
        return Config.model_validate(tomllib.loads(as_text(content, "strict")))
    except ValidationError as error:
        raise broken(path, describe_errors(error, Config)) from error
    except (ValueError, RecursionError) as error:
        raise broken(path, error) from error


def broken(path: Path, problem: object) -> HandrailError:
    message = f"{path} cannot be used: {problem}."
    return HandrailError("bad_gitleaks_config", message, "Fix the file, or remove it.")
