"""Finds the test cases in a source file of any common language, with regular expressions."""

from __future__ import annotations

import re

from handrail import lazy_pattern

_DECLARATION = lazy_pattern(
    r"""[ \t]*(?:
        (?:async[ ]+)?def[ ]+(test\w*)
      | func[ ]+(?:\([^)]*\)[ ]*)?((?:Test|Example|Fuzz)\w*)\(
      | (?:[xf]?it|x?test|specify|Deno\.test|@test)(?:\.\w+)*[ (]+["'`](.{1,300}?)["'`][ ]*[,{d)]
      | ((?:it|test)(?:\.\w+)*\.(?:each|for))\b
      | Scenario(?:[ ]Outline)?:[ ]*(.+)
      | (?:public[ ]+)?function[ ]+(test\w*)
    )""",
    re.VERBOSE,
)
_ATTRIBUTE = lazy_pattern(r"[ \t]*(?:#\[(?:\w+::)?(?:rs)?test\b|@Test\b|\[(?:Fact|Test|Theory)\b)")
_FUNCTION = lazy_pattern(r"[ \t]*(?:\w+ )+(\w+) ?\(")
_COMMENT = ("#", "//", "/*", "* ")
Cases = dict[str, str]


def code_lines(text: str) -> list[str]:
    """Return the lines that are neither blank nor comments."""
    return [
        line
        for line in text.split("\n")
        if (bare := line.lstrip()) and (bare.startswith("#[") or not bare.startswith(_COMMENT))
    ]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def cases(text: str) -> Cases:
    """Map each test's name to its body, without spaces and punctuation."""
    found: dict[str, list[str]] = {}
    body: list[str] | None = None
    depth, marked = 0, False
    for line in code_lines(text):
        match = _DECLARATION.match(line) or (_FUNCTION.match(line) if marked else None)
        if match:
            name = next(group for group in match.groups() if group)
            while name in found:
                name = f"{name.partition(' #')[0]} #{len(found)}"
            body = found[name] = [line[match.end() :]]
            depth, marked = _indent(line), False
        elif _ATTRIBUTE.match(line):
            marked = True
        elif body is not None and (_indent(line) > depth or line.lstrip().startswith((")", "]"))):
            body.append(line)
        else:
            body = None
    return {name: re.sub(r"""[\s'"`,;(){}]""", "", "".join(b)) for name, b in found.items()}


def title(test: str) -> str:
    """Return the bare name of a test whose key is `file::name` or `name #2`."""
    return test.split("::", 1)[-1].partition(" #")[0]


def named_in(failures: str, known: Cases) -> Cases:
    """Return the tests in `known` that the runner's failure lines mention."""

    def is_named(name: str) -> bool:
        return name in failures and bool(
            re.search(rf"(?<![^\W_]){re.escape(name)}(?!\w)", failures)
        )

    return {test: body for test, body in known.items() if is_named(title(test))}
