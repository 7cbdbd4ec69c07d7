"""Finds new suppressions, and laxer lint, coverage and CI settings.

Changes to tests are not judged by their text. `evidence.comparison` runs the base's tests instead.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from handrail import lazy_pattern
from handrail_workflow.content import Texts
from handrail_workflow.discipline import configs
from handrail_workflow.layout import Layout, Role, is_code

_STRING = lazy_pattern(r"""(?<!\\)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')""")
_SUPPRESSION = lazy_pattern(
    r"(?:#|//|/\*|--) *(?:(?:ruff: *|flake8: *)?noqa|(?:type|pyright|ty|mypy): *ignore|nosec|"
    r"pylint: *disable|pragma: *no cover|(?:es|ox|style)lint-disable|biome-ignore|nolint|"
    r"@ts-(?:ignore|nocheck|expect-error)|(?:istanbul|c8|v8) ignore|shellcheck disable|"
    r"rubocop:disable|deno-lint-ignore)|#!?\[(?:allow|expect)\(|@SuppressWarnings",
    re.IGNORECASE,
)


class Weakening(NamedTuple):
    name: str
    kind: str
    description: str

    @property
    def subject(self) -> str:
        """The name under which a ticket's waivers list this weakening."""
        return f"{self.kind} in {self.name}"

    def __str__(self) -> str:
        return f"{self.name}: {self.description}"


def concerns(layout: Layout, name: str) -> bool:
    return layout.is_source(name) or configs.is_config(name)


def _suppressions(text: str) -> int:
    return len(_SUPPRESSION.findall(_STRING.sub('""', text))) if _SUPPRESSION.search(text) else 0


def _changed_part(before: str, after: str) -> tuple[str, str]:
    """Drop the paragraphs that both texts share at either end, so that small edits are quick."""
    old, new = before.split("\n\n"), after.split("\n\n")
    shared = os.path.commonprefix  # Of lists, it compares whole items.
    start = len(shared([old, new]))
    end = len(shared([old[start:][::-1], new[start:][::-1]]))
    return "\n\n".join(old[start : len(old) - end]), "\n\n".join(new[start : len(new) - end])


def find(layout: Layout, texts: Texts) -> list[Weakening]:
    added = {}
    for name, pair in texts.items():
        if layout.is_source(name) and is_code(name):
            before, after = _changed_part(*pair)
            added[name] = _suppressions(after) - _suppressions(before)
    found = []
    if sum(added.values()) > 0:  # A suppression that only moves to another file is not new.
        found += [Weakening(n, "suppressions", "silences a linter") for n in added if added[n] > 0]
    for name, (before, after) in texts.items():
        if layout.role(name) is not Role.EXEMPT and (how := configs.weakened(name, before, after)):
            found.append(Weakening(name, "config", how))
    return found
