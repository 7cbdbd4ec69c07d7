"""Reads YAML from a repository safely, and the YAML front matter of Markdown files."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Any

from handrail import lazy_pattern

if TYPE_CHECKING:
    import yaml

__all__ = ["load_yaml", "read_front_matter", "split_front_matter"]

_MAX_CHARACTERS = 256 * 1024
_MAX_DEPTH = 64
_MAX_VALUES = 200_000
_FRONT_MATTER = lazy_pattern(
    r"\s*+(?<![^\n])---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE
)


def load_yaml(text: str, *, max_characters: int = _MAX_CHARACTERS) -> Any:
    """The data in one YAML document. Raises `ValueError` with the cause and the line.

    A document is refused if it is too long, is nested more than 64 deep, or has aliases that expand
    to more than 200,000 values. Unknown tags, such as Compose's `!override`, are ignored.
    """
    if len(text) > max_characters:
        raise ValueError(f"it is longer than {max_characters:,} characters")
    import yaml

    try:
        _check_size(yaml.parse(text, _loader()))
        return yaml.load(text, _loader())
    except yaml.MarkedYAMLError as error:
        place = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{place}") from None
    except (yaml.YAMLError, LookupError, AttributeError) as error:  # PyYAML: `!!bool maybe`.
        raise ValueError(f"it has a value that cannot be read: {error}") from None


@cache
def _loader() -> Any:
    import yaml

    def without_tag(loader: yaml.SafeLoader, node: yaml.Node) -> object:
        if isinstance(node, yaml.MappingNode):
            return loader.construct_mapping(node, deep=True)
        if isinstance(node, yaml.SequenceNode):
            return loader.construct_sequence(node, deep=True)
        return node.value

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.add_constructor(None, without_tag)
    return loader


def _check_size(events: Iterable[yaml.Event]) -> None:
    """Counts the values, with aliases expanded, before any of them is built."""
    import yaml

    total = 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            anchor_sizes[event.anchor] = _MAX_VALUES  # An alias inside its own anchor never ends.
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, total_before = open_collections.pop()
            anchor_sizes[anchor] = total - total_before
        total += anchor_sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_collections) > _MAX_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
        if total > _MAX_VALUES:
            raise ValueError(f"it expands to more than {_MAX_VALUES:,} values")


def split_front_matter(text: str) -> tuple[str, str]:
    """The text between the two `---` lines, and the body after them. YAML is not imported.

    The first part is empty if there is no front matter. Both parts have `\\n` line endings.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    found = _FRONT_MATTER.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def read_front_matter(text: str) -> dict[str, Any]:
    """The fields of a Markdown file's front matter. Raises `ValueError` if they are not valid."""
    header, _ = split_front_matter(text)
    # The added line stands for the opening `---`, so that errors give the file's line numbers.
    fields = load_yaml(f"\n{header}") if header else None
    if not isinstance(fields, dict | None):
        raise ValueError("it is not a list of `key: value` lines")
    return fields or {}
