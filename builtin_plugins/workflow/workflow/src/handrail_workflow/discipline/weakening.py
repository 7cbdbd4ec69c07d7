"""Finds changes that would let checks pass without the code getting better."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from handrail import lazy_pattern
from handrail_workflow.content import Texts
from handrail_workflow.discipline import configs
from handrail_workflow.discipline.cases import cases, code_lines, named_in
from handrail_workflow.layout import Layout, Role, is_code

_STRING = lazy_pattern(r"""(?<!\\)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')""")
_ASSERTION = lazy_pattern(
    r"(?<![\w'\"])(?:assert(?:_\w+|[A-Z]\w*)?\b|expect\(|raises\(|"
    r"require\.\w+\(|t\.(?:Error|Fatal|Fail)\w*\(|should[. ]|Then )"
)
_EMPTY_ASSERTION = lazy_pattern(
    r"assert\w*[ (]+(?:True|true|1)\W*$|expect\(true\)| or True\b|assert (\S{1,80}) == \1$"
    r"|Equal\((\w+), \2\)|expect\((\w+)\)\.to(?:Be|Equal)\(\3\)"
)
_EXACT = lazy_pattern(r"(?:== |Equal\(|\.equal\(|toBe\(|assert_eq!)(?!True|False|None|true|\[\])")
_VAGUE = lazy_pattern(
    r"is not None|IsNotNone|toBe(?:Defined|Truthy)|assert(?:\.ok|True)\("
    r"|assert [\w.]+\([^=<>]{0,400}\)$"
)
_BYPASS = lazy_pattern(
    r"^([ \t]+)return;?\n+\1\w|\bif (?:False:|\(false\))|except AssertionError"
    r"|\btry(?::| \{)\s+(?:assert|expect)[^}\n]*\s*(?:except.*\s+pass|\}\s*catch[^{\n]*\{\s*\})"
    r"|^(?:process|sys|os)\._?exit\(0\)",
    re.MULTILINE,
)
"""Assertions that are still there, but are never reached or cannot fail the test."""
_DOCSTRING = lazy_pattern(r'""".*?"""|' r"'''.*?'''", re.DOTALL)
_BLOCK_COMMENT = lazy_pattern(r"^[ \t]*/\*.*?(?:\*/|\Z)", re.DOTALL | re.MULTILINE)
_LITERAL = lazy_pattern(rf"{_STRING.pattern}|-?\b\d[\d._]*|\b(?:[Tt]rue|[Ff]alse|None|null|nil)\b")
_SKIP = lazy_pattern(
    r"(?<![\w'\"])(?:(?:pytest\.|mark\.|unittest\.|self\.|@)(?:skip|xfail|importorskip|"
    r"expectedFailure)|SkipTest\b|(?:it|test|describe|suite|context|t)\.(?:skip|only|todo|fixme)\b|"
    r"(?:xit|xtest|xdescribe|fit|fdescribe)[ (]+['\"`]|[tb]\.Skip|@(?:Disabled|Ignore|wip)\b|"
    r"__test__ *= *False)|#\[ignore\b|[{,] *(?:skip|todo): *(?:true|['\"])"
)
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
    told: str

    @property
    def subject(self) -> str:
        """How a ticket's waivers name it."""
        return f"{self.kind} in {self.name}"

    def __str__(self) -> str:
        return f"{self.name}: {self.told}"


def concerns(layout: Layout, name: str) -> bool:
    return layout.is_source(name) or configs.is_config(name)


def _count(pattern: re.Pattern[str], text: str) -> int:
    lines = (line for line in code_lines(text) if not line.startswith(("import ", "from ")))
    return sum(len(pattern.findall(line)) for line in lines if not _EMPTY_ASSERTION.search(line))


def _skips(text: str) -> int:
    bare = _STRING.sub('""', text)
    return _count(_SKIP, bare) + len(_BYPASS.findall(bare))


def _suppressions(text: str) -> int:
    return len(_SUPPRESSION.findall(_STRING.sub('""', text))) if _SUPPRESSION.search(text) else 0


def _live(name: str, text: str) -> str:
    """A test file without what is commented out, or replaced by a later test of the same name."""
    if not name.endswith(".py"):
        return _BLOCK_COMMENT.sub("", text)
    parts = _DOCSTRING.sub('""', "\n" + text).split("\ndef test")
    return "\ndef test".join({part.partition("(")[0]: part for part in parts}.values())


def _is_collected(name: str) -> bool:
    return not name.endswith(".py") or bool(re.search(r"(?:^|/)test[^/]*$|_tests?\.py$", name))


def _changed_part(before: str, after: str) -> tuple[str, str]:
    """Both texts without the paragraphs that they share at either end, so that edits are quick."""
    old, new = before.split("\n\n"), after.split("\n\n")
    shared = os.path.commonprefix  # Of lists, it compares whole items.
    start = len(shared([old, new]))
    end = len(shared([old[start:][::-1], new[start:][::-1]]))
    return "\n\n".join(old[start : len(old) - end]), "\n\n".join(new[start : len(new) - end])


def _change(texts: Texts, count: Callable[[str], int]) -> dict[str, int]:
    parts = {name: _changed_part(*pair) for name, pair in texts.items()}
    return {name: count(after) - count(before) for name, (before, after) in parts.items()}


def _lost(texts: Texts, elsewhere: Callable[[], Texts]) -> Iterator[Weakening]:
    """Tests and assertions that are gone. Moved and renamed ones are not."""
    for kind, count in (
        ("deleted tests", lambda text: len(cases(text))),
        ("removed assertions", lambda text: _count(_ASSERTION, text)),
    ):
        change = _change(texts, count)
        if kind == "deleted tests" and any(_is_collected(n) for n in change if change[n] < 0):
            change = {n: gain for n, gain in change.items() if gain < 0 or _is_collected(n)}
        if sum(change.values()) >= 0:
            continue
        arrived = {
            title
            for before, after in elsewhere().values()
            for title in cases(after).keys() - cases(before).keys()
        }
        for name in (name for name, difference in change.items() if difference < 0):
            before, after = map(cases, texts[name])
            gone = before.keys() - after.keys()
            if gone and gone <= arrived:
                continue
            if kind == "deleted tests":
                yield Weakening(name, kind, f"deletes {', '.join(sorted(gone)[:5])}")
            elif len(after) >= len(before):
                yield Weakening(name, kind, f"removes {-change[name]} of its assertions")


def _loosened(texts: Texts) -> Iterator[Weakening]:
    exact, vague = (_change(texts, partial(_count, pattern)) for pattern in (_EXACT, _VAGUE))
    for name in (name for name in texts if exact[name] < 0 < vague[name]):
        yield Weakening(name, "removed assertions", "no longer asserts an exact value")


def bent(layout: Layout, texts: Texts, failures: str) -> Iterator[Weakening]:
    """Committed tests that have just failed, in an edit that changes nothing but values."""
    for name, pair in texts.items():
        if layout.role(name) is not Role.TEST or len({_shape(text) for text in pair}) > 1:
            continue
        before, after = map(cases, pair)
        changed = named_in(failures, dict(before.items() - after.items()))
        if not changed.keys() & after.keys():
            continue
        committed = cases(layout.repo.text("cat-file", "blob", f"HEAD:{name}", ok=(0, 128)))
        if titles := sorted(title for title, _ in changed.items() & committed.items()):
            told = f"changes the values in {', '.join(titles[:5])}, which has just failed"
            yield Weakening(name, "changed values", told)


def _shape(text: str) -> str:
    return re.sub(r"[\s,]", "", _LITERAL.sub("", "\n".join(code_lines(text))))


def find(layout: Layout, texts: Texts, elsewhere: Callable[[], Texts] = dict) -> list[Weakening]:
    """`elsewhere` gives test files that were changed earlier, to which a test may have moved."""
    roles = {name: layout.role(name) for name in texts}
    sources = {
        name: pair
        for name, pair in texts.items()
        if layout.is_source(name) and (is_code(name) or name.endswith((".feature", ".bats")))
    }
    tests = {
        name: (_live(name, pair[0]), _live(name, pair[1]))
        for name, pair in sources.items()
        if roles[name] is Role.TEST or (name.endswith(".rs") and "test]" in "".join(pair))
    }
    found = list(_lost(tests, elsewhere)) or list(_loosened(tests))
    for kind, told, files, count in (
        ("skipped tests", "skips tests", tests, _skips),
        ("suppressions", "silences a linter", sources, _suppressions),
    ):
        change = _change(files, count)
        if sum(change.values()) > 0:
            found += [Weakening(name, kind, told) for name in change if change[name] > 0]
    for name, (before, after) in texts.items():
        if roles[name] is not Role.EXEMPT and (told := configs.weakened(name, before, after)):
            found.append(Weakening(name, "config", told))
    return found
