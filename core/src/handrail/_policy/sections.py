"""How a plugin declares its section of the policy, and in which direction each value tightens."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from enum import Enum, StrEnum, auto
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError


class Tighter(Enum):
    """Says in which direction a setting tightens, as in `Annotated[int, Tighter.LOWER]`.

    A project may tighten a setting freely. Any other change, and any change to an unmarked field,
    waits for `handrail trust`. Tables are merged by key, and lists that are marked `MORE` or
    `FEWER` are joined. Their entries are judged one by one, so the entries that tighten apply
    before trust.
    """

    HIGHER = auto()
    """A larger number, `true`, or a later member of an enum is tighter."""
    LOWER = auto()
    """A smaller number, `false`, or an earlier member of an enum is tighter."""
    MORE = auto()
    """Each entry added to the list or table tightens, except a pattern negated with `!`."""
    FEWER = auto()
    """Each entry added to the list loosens."""
    NEUTRAL = auto()
    """The setting has no bearing on protection."""
    USER_ONLY = auto()
    """A project cannot change the setting, even when the project is trusted."""


class Section(BaseModel):
    """One table of `handrail.toml`, as a model. Give each field a default and description."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)
    section: ClassVar[str]
    """The table's name."""
    fields_needing_trust: ClassVar[tuple[str, ...] | None] = None
    """The only fields that a project needs trust to loosen. None stands for all fields.

    A gate that the project itself turns on lists just the fields that name a program to run.
    """

    @classmethod
    def loosening_part(cls, key: str, value: Any, context: Any) -> Any:
        """Return the part of a value that really loosens, or None if no part does.

        Override this where a `Tighter` mark cannot tell. `context` is the request's `Context`. The
        result only decides what is listed for people, so the section's owner must apply the rest of
        the value by itself.
        """
        return value


class Level(StrEnum):
    """How much is stopped: `standard`, `strict` or `paranoid`."""

    STANDARD = "standard"
    STRICT = "strict"
    PARANOID = "paranoid"

    def at_least(self, other: Level | str) -> bool:
        """Return whether this level is as strict as `other`, or stricter."""
        return bool(rank(self) >= rank(Level(other)))


class General(Section):
    """The keys at the top of the file, above the first table."""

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
    min_version: Annotated[str | None, Tighter.NEUTRAL] = Field(
        None,
        pattern=r"^\d+(\.\d+)*$",
        description="The oldest Handrail that can apply this policy.",
    )
    required_plugins: Annotated[dict[str, str], Tighter.MORE] = Field(
        {}, description="The plugins that this policy needs: each name, and where pip finds it."
    )
    install_from: Annotated[str | None, Tighter.NEUTRAL] = Field(
        None,
        pattern=r"^\w[\w@:/.+~%=#-]*$",
        description="The git URL from which the team installs Handrail. New teammates are told it.",
    )
    unlocked: Annotated[tuple[str, ...], Tighter.NEUTRAL] = Field(
        (),
        description="In the machine-wide policy only: globs of the rule ids and settings that "
        "users and projects may still loosen.",
    )


def rank(value: Any) -> Any:
    """Return a value that sorts an enum's members in their order, and other values as they are."""
    return list(type(value)).index(value) if isinstance(value, Enum) else value


def unknown_key(key: str, valid: Iterable[str], prefix: str = "") -> str:
    key = key[:100]
    nearest = get_close_matches(key, list(valid), 1, 0)
    hint = f"; the nearest valid key is '{prefix}{nearest[0]}'" if nearest else ""
    return f"unknown key '{prefix}{key}'{hint}"


def describe_errors(error: ValidationError, model: type[BaseModel], prefix: str = "") -> str:
    """Return a validation error as one line that names each key and what is wrong with it."""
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
    """Return the valid keys of the nested model that the path `tables` leads to."""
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
