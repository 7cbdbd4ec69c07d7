"""How a plugin declares its section, and which way each value tightens."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from enum import Enum, StrEnum, auto
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Tighter(Enum):
    """Marks a field, as in `Annotated[int, Tighter.LOWER]`.

    A project may tighten freely. Any other change, and any change to an unmarked field, waits
    for `handrail trust`. Tables merge by key, and lists marked `MORE` or `FEWER` are joined.
    Their entries are judged one by one, so those that tighten apply before trust.
    """

    HIGHER = auto()
    """A larger number, `true`, or a later member of an enum."""
    LOWER = auto()
    MORE = auto()
    """Each entry added to the list or table tightens, except a pattern negated with `!`."""
    FEWER = auto()
    """Each entry added to the list loosens."""
    NEUTRAL = auto()
    """It has no bearing on protection."""
    USER_ONLY = auto()
    """A project cannot set it, even when trusted."""


class Section(BaseModel):
    """One table of `handrail.toml`. Every field needs a default and a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    section: ClassVar[str]
    """The table's name."""

    @classmethod
    def loosening_part(cls, key: str, value: Any, context: Any) -> Any:
        """What of a value really loosens, where its mark cannot tell; None if nothing does.

        This only decides what is listed. The section's owner must apply the rest by itself.
        """
        return value


class Level(StrEnum):
    STANDARD = "standard"
    STRICT = "strict"
    PARANOID = "paranoid"

    def at_least(self, other: Level | str) -> bool:
        return bool(rank(self) >= rank(Level(other)))


class General(Section):
    """The keys at the top of the file."""

    section = ""
    version: Annotated[Literal[1], Tighter.NEUTRAL] = Field(1, description="The file's format.")
    include: Annotated[tuple[Annotated[str, Field(pattern="^[^\0]+$")], ...], Tighter.NEUTRAL] = (
        Field(
            (),
            description="Policy files that lie under this one, relative to it. Globs are allowed.",
        )
    )
    level: Annotated[Level, Tighter.HIGHER] = Field(
        Level.STANDARD, description="How much is stopped. `HANDRAIL_LEVEL` can only raise it."
    )
    enrolled: Annotated[bool, Tighter.HIGHER] = Field(
        False, description="Whether the size and workflow gates are on. `handrail init` sets it."
    )


def rank(value: Any) -> Any:
    return list(type(value)).index(value) if isinstance(value, Enum) else value


def unknown_key(key: str, valid: Iterable[str], prefix: str = "") -> str:
    key = key[:100]
    nearest = get_close_matches(key, list(valid), 1, 0)
    hint = f"; the nearest valid key is '{prefix}{nearest[0]}'" if nearest else ""
    return f"unknown key '{prefix}{key}'{hint}"


def describe_errors(error: ValidationError, model: type[BaseModel], prefix: str = "") -> str:
    """A validation error in one line: each key with its fault, or the nearest valid key."""
    told = []
    for problem in error.errors()[:5]:
        *tables, key = [str(part) for part in problem["loc"]] or [""]
        place = prefix + "".join(f"{table}." for table in tables)
        if problem["type"] == "extra_forbidden":
            told.append(unknown_key(key, _keys_under(model, tables), place))
        else:
            name = (place + key).rstrip(".")
            fault = problem["msg"].removeprefix("Value error, ").rstrip(".")
            fault = fault.replace("valid tuple", "list").replace("valid dictionary", "table")
            told.append(f"'{name}': {fault}" if name else fault)
    return "; ".join(told)


def _keys_under(model: type[BaseModel], tables: list[str]) -> list[str]:
    fields = {info.alias or name: info for name, info in model.model_fields.items()}
    for position, table in enumerate(tables):
        if table in fields:
            inner = _models_in(fields[table].annotation)
            return [key for each in inner for key in _keys_under(each, tables[position + 1 :])]
    return list(fields)


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
