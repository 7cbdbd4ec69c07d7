"""Reads the policy files and merges them."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import ValidationError

from handrail._context import POLICY_FILE
from handrail._errors import HandrailError
from handrail._limits import POLICY_BYTES
from handrail._plugins import Plugins
from handrail.settings._sections import (
    General,
    Level,
    Section,
    Tighter,
    describe_errors,
    rank,
    unknown_key,
)
from handrail.state import Store, config_dir, digest

if TYPE_CHECKING:
    from handrail._context import Context

S = TypeVar("S", bound=Section)


def user_policy_file() -> Path:
    return config_dir() / POLICY_FILE


@dataclass(frozen=True)
class Layer:
    """One policy file's content."""

    path: Path
    content: bytes
    from_project: bool = False
    trusted: bool = True


@dataclass(frozen=True)
class Loosening:
    """A project's value that does not tighten. It is in force only if `granted`."""

    path: Path
    key: str
    value: Any
    granted: bool
    grantable: bool = True


class Policy:
    """Valid layers, weakest first. Raises `HandrailError` for one that is not valid."""

    def __init__(
        self, plugins: Plugins, layers: tuple[Layer, ...], problems: tuple[HandrailError, ...] = ()
    ) -> None:
        self.plugins, self.layers = plugins, layers
        self.problems = problems
        """Files that are broken. Their last valid content, if any, is among the layers."""
        self._parsed = [_parse(plugins, layer.path, layer.content) for layer in layers]
        self._merged: dict[type[Section], tuple[Section, list[Loosening], dict[str, Path]]] = {}

    def section(self, section: type[S]) -> S:
        return cast(S, self._merge(section)[0])

    @cached_property
    def general(self) -> General:
        return self.section(General)

    def level(self, env: Mapping[str, str]) -> Level:
        asked = env.get("HANDRAIL_LEVEL", "").strip().lower()
        return max([self.general.level, *(level for level in Level if level == asked)], key=rank)

    def origins(self, section: type[Section]) -> dict[str, Path]:
        """The file that gave each value that is not a default."""
        return self._merge(section)[2]

    @cached_property
    def loosenings(self) -> list[Loosening]:
        sections = {type(values) for parsed in self._parsed for values in parsed.values()}
        found = [loosening for section in sections for loosening in self._merge(section)[1]]
        return sorted(found, key=lambda loosening: loosening.key)

    def _merge(self, section: type[Section]) -> tuple[Section, list[Loosening], dict[str, Path]]:
        if section not in self._merged:
            merged, loosenings, origins = section.model_construct(), [], {}
            for layer, parsed in zip(self.layers, self._parsed, strict=True):
                given = parsed.get(section.section)
                for name in given.model_fields_set if given else ():
                    marks = section.model_fields[name].metadata
                    mark = next((m for m in marks if isinstance(m, Tighter)), None)
                    old, new = getattr(merged, name), getattr(given, name)
                    value = _combine(old, new, mark)
                    if layer.from_project and value != old and not _tightens(old, value, mark):
                        grantable = mark is not Tighter.USER_ONLY
                        granted = layer.trusted and grantable
                        key = f"{section.section}.{name}".lstrip(".")
                        loosenings.append(Loosening(layer.path, key, new, granted, grantable))
                        if not granted:
                            continue
                    merged, origins[name] = merged.model_copy(update={name: value}), layer.path
            self._merged[section] = merged, loosenings, origins
        return self._merged[section]


def _combine(old: Any, new: Any, mark: Tighter | None) -> Any:
    if isinstance(new, dict):
        return {**old, **new}
    if mark in (Tighter.MORE, Tighter.FEWER):
        return type(new)([*old, *(entry for entry in new if entry not in old)])
    return new


def _tightens(old: Any, new: Any, mark: Tighter | None) -> bool:
    if mark in (Tighter.HIGHER, Tighter.LOWER) and old is not None and new is not None:
        return bool(rank(new) > rank(old)) == (mark is Tighter.HIGHER)
    if mark is Tighter.MORE and isinstance(new, dict):
        return all(new[key] == value for key, value in old.items())
    if mark is Tighter.MORE:  # A negated pattern takes entries back.
        return not any(str(entry).startswith("!") for entry in new if entry not in old)
    return mark is Tighter.NEUTRAL


def _broken(path: Path, problem: object) -> HandrailError:
    return HandrailError(
        "bad_policy",
        f"{path} is not valid: {problem}.",
        "Until a person mends it, the last valid policy, or else the defaults, stays in force.",
    )


@lru_cache(maxsize=64)
def _parse(plugins: Plugins, path: Path, content: bytes) -> dict[str, Section]:
    if len(content) > POLICY_BYTES:
        raise _broken(path, "it is past the limit of 1 MiB")
    try:
        data = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise _broken(path, error) from error
    tables = {"": {key: data.pop(key) for key in General.model_fields if key in data}, **data}
    sections: dict[str, type[Section]] = {"": General}
    if data:
        sections |= {model.section: model for _, model in plugins.offers("handrail_settings")}
    parsed = {}
    for name, table in tables.items():
        if name not in sections:
            raise _broken(path, unknown_key(name, [*General.model_fields, *filter(None, sections)]))
        try:
            parsed[name] = sections[name].model_validate(table)
        except ValidationError as error:
            problem = describe_errors(error, sections[name], name and f"{name}.")
            raise _broken(path, problem) from error
    return parsed


def _last_valid(path: Path) -> Store:
    return Store(f"policies/{digest(str(path))}")


def _read(context: Context, path: Path, problems: list[HandrailError]) -> bytes | None:
    """The file's content if it is valid, else what it last validly held."""
    if not os.path.isfile(path):
        return None
    try:
        with path.open("rb") as file:
            content = file.read(POLICY_BYTES + 1)
        _parse(context.plugins, path, content)
    except (OSError, HandrailError) as error:
        problems.append(error if isinstance(error, HandrailError) else _broken(path, error))
        with suppress(HandrailError, KeyError):
            content = str(_last_valid(path).read()["text"]).encode()
            _parse(context.plugins, path, content)
            return content
        return None
    with suppress(OSError, HandrailError):
        if _last_valid(path).read().get("text") != (text := content.decode()):
            with _last_valid(path).edit() as kept:
                kept["text"] = text
    return content


_merged_policy = lru_cache(maxsize=64)(Policy)


def load_policy(context: Context) -> Policy:
    """The policy in force. Files are read anew each time, so an edit applies to the next call."""
    problems: list[HandrailError] = []
    layers = []
    user_file, project_file = user_policy_file(), context.root / POLICY_FILE
    if (content := _read(context, user_file, problems)) is not None:
        layers.append(Layer(user_file, content))
    if (
        project_file != user_file
        and (content := _read(context, project_file, problems)) is not None
    ):
        layers.append(Layer(project_file, content, True, context.trusts(project_file, content)))
    if problems:
        return Policy(context.plugins, tuple(layers), tuple(problems))
    return _merged_policy(context.plugins, tuple(layers))
