"""Decides whether a change makes lint, type, coverage or CI settings more lenient.

A file is read as a set of statements: `key.path=value` if it is structured, and otherwise its
lines. The file is weakened if a lenient statement appears or a demanding one disappears. Which
tests run is left to `evidence.comparison`.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from handrail import lazy_pattern
from handrail_kit.json_data import parse_json
from handrail_workflow.discipline.cases import code_lines

LONGEST = 400
_CHECKERS = r"ruff|mypy|pyright|coverage|flake8|pylint|tox|bandit"
_TOOL_TABLE = rf"^tool\.(?:{_CHECKERS})[\w-]*\."
_SCRIPTS = r"scripts\.(?:lint|type-?check|check)"
_FILES = [
    # A pattern for the file's name, and one for the statements in it that concern checks.
    (r"pyproject\.toml", _TOOL_TABLE),
    (r"setup\.cfg", rf"(?:tool:)?(?:{_CHECKERS})"),
    (r"package\.json", rf"{_SCRIPTS}|jest\.coverage|eslintConfig\."),
    (r"Cargo\.toml", r"(?:workspace\.)?lints\."),
    (r"(?:GNU)?[Mm]akefile|[Jj]ustfile", _SCRIPTS),
    (r"(?:jest|vitest?)\.config\.\w+", r".*\b(?:lines|branches|functions|statements)\b"),
    (
        r"\.?(?:ruff|clippy)\.toml|\.?(?:mypy|tox)\.ini|\.(?:flake8|coveragerc)"
        r"|\.?pylintrc|pyrightconfig\.json|[jt]sconfig[\w.-]*\.json|biome\.jsonc?|\.sqlfluff"
        r"|\.(?:eslintrc|nycrc|oxlintrc|golangci|rubocop)[\w.]*|\.shellcheckrc"
        r"|eslint\.config\.\w+|\.(?:eslint|prettier)ignore"
        r"|\.pre-commit-config\.yaml|\.gitlab-ci\.yml|azure-pipelines\.yml|Jenkinsfile"
        r"|\.github/workflows/[^/]+\.ya?ml|\.circleci/config\.yml",
        r"",
    ),
]
_ANY_FILE = lazy_pattern("(?:^|/)(?:" + "|".join(f"({names})" for names, _ in _FILES) + ")$")
_LENIENT = lazy_pattern(
    r"ignore|exclude|\bomit\b|skip|disable|deselect|passWithNoTests|exit-zero"
    r"|\bpytest\b.* -[km] |\|\| *(?:true|:|exit 0)|; *exit 0"
    r"|continue-on-error|allow_failure|\bif: *(?:\$\{\{ *)?false|when: *(?:never|manual)"
    rf"|^{_SCRIPTS}[\w:-]*=@?(?:-|(?:true|:|exit 0)$|echo(?!.*&&))"
    r"|[=:\[] *['\"]?(?:off|allow)['\"]?(?:[],]|$)|['\"]: *\[?0\b|rules\.\S+=0$"
    r"|(?:strict|disallow|noImplicit|noUnused|check|warn|test|enabled)\w*['\"]? *[=:] *false",
    re.IGNORECASE,
)
_HARMLESS = lazy_pattern(
    r"(?:disable|ignore|skip|continue-on-error|allow_failure)[\w-]*['\"]? *[=:] *false"
    r"|warn_unused_ignores|node_modules|\bdist\b|\.venv|skipLibCheck|--ignore-scripts|^import ",
    re.IGNORECASE,
)
_DEMANDING = lazy_pattern(
    r"select|strict|error|deny|forbid|disallow|noImplicit|noUnused|warn_|enable|extends|recommended"
    rf"|include|{_SCRIPTS}|pull_request|^- id:|^(?:test|lint|check)\w*:"
    r"|\b(?:pytest|unittest|ruff|mypy|pyright|tox|eslint|tsc|jest|vitest|clippy|golangci-lint)\b"
    r"|\b(?:npm|pnpm|yarn|bun|go|cargo|make|handrail) "
    r"(?:run )?(?:test|lint|vet|check|verify|report)",
    re.IGNORECASE,
)
_NO_CHECK = lazy_pattern(r"^(?:- )?(?:uses|rev|repo|name|image|key):|\binstall\b|no test specified")
_FLOOR = lazy_pattern(r"fail.under|threshold|\b(?:lines|branches|functions|statements)\b", re.I)
_CEILING = lazy_pattern(r"max.(?:complexity|warnings)", re.IGNORECASE)
_NARROWING = lazy_pattern(r"-[kt]|--grep|--testNamePattern|-run|\S*tests?[/._]\S+")
_NUMBER = lazy_pattern(r"\d+(?:\.\d+)?")


def is_config(name: str) -> bool:
    return bool(_ANY_FILE.search(name))


def _flattened(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if key.count(".") == 1 and key.startswith("tool."):
            yield f"{key}.enabled=True"
        for inner, item in value.items():
            yield from _flattened(f"{key}.{inner}".lstrip("."), item)
    elif isinstance(value, list):
        for item in value:
            yield from _flattened(key, item)
    else:
        yield f"{key}={value}"


def _from_ini(text: str) -> Iterator[str]:
    section = key = ""
    for line in code_lines(text):
        if line.startswith("["):
            section = line.strip("[] ")
            continue
        if not line[0].isspace():
            key, _, line = line.partition("=")
        yield from (f"{section}.{key.strip()}={v.strip()}" for v in line.split(",") if v.strip())


def _from_makefile(text: str) -> Iterator[str]:
    """Read a Makefile's recipes as `scripts.TARGET=LINE`, the form of a package's scripts.

    Lines that only print are left out, unless the recipe has no others.
    """
    for target, needs, recipe in re.findall(r"(?m)^([\w-]+) *:(?!=)(.*)\n((?:[ \t]+.*\n?)*)", text):
        lines = [line.strip() for line in (needs, *code_lines(recipe)) if line.strip()]
        working = [line for line in lines if not re.match(r"@?echo\b", line)]
        yield from (f"scripts.{target}={line}" for line in working or lines)


def _statements(name: str, text: str) -> set[str]:
    """Return a file's statements. Raises `ValueError` if a structured file cannot be parsed."""
    if name.endswith(".toml"):
        return set(_flattened("", tomllib.loads(text)))
    if name.endswith(".json"):
        return set(_flattened("", parse_json(text, comments=True)))
    if name.endswith((".ini", ".cfg", ".flake8", ".coveragerc", "pylintrc", ".sqlfluff")):
        return set(_from_ini(text))
    is_makefile = name.lower().endswith(("makefile", "justfile"))
    return set(_from_makefile(text)) if is_makefile else _lines(text)


def _lines(text: str) -> set[str]:
    return {line.strip().rstrip(",").replace("'", '"') for line in code_lines(text)}


def _is_lenient(statement: str) -> bool:
    return bool(_LENIENT.search(statement)) and not _HARMLESS.search(statement)


def _kept(old: str, added: set[str]) -> bool:
    """Return whether a removed statement survives in a longer or stricter added one."""
    if bound := _FLOOR.search(old) or _CEILING.search(old):
        shape, numbers = _NUMBER.sub("", old), list(map(float, _NUMBER.findall(old)))
        for new in (new for new in added if _NUMBER.sub("", new) == shape):
            others = list(map(float, _NUMBER.findall(new)))
            return others >= numbers if bound.re.pattern == _FLOOR.pattern else others <= numbers
    elif not _DEMANDING.search(old):
        return True
    words = _words(old)
    extras = (_words(new) - words for new in added if words <= _words(new))
    return any(not any(map(_NARROWING.fullmatch, extra)) for extra in extras)


def _words(statement: str) -> set[str]:
    return set(re.findall(r"[\w.:/-]+", statement)) - {"-", "run:"}


def _changed_statements(name: str, before: str, after: str, relevant: str) -> list[set[str]]:
    """Return the added and the removed statements that match the pattern `relevant`."""
    try:
        old, new = _statements(name, before), _statements(name, after)
    except (ValueError, RecursionError):
        old, new = _lines(before), _lines(after)
    return [
        {re.sub(_TOOL_TABLE, "", s[:LONGEST]) for s in statements if re.match(relevant, s)}
        for statements in (new - old, old - new)
    ]


def weakened(name: str, before: str, after: str) -> str:
    """Describe how the change weakens the file, or return "" if it does not."""
    match = _ANY_FILE.search(name)
    if not match or not match.lastindex or before == after:
        return ""
    relevant = _FILES[match.lastindex - 1][1]
    added, removed = _changed_statements(name, before, after, relevant)
    if name.endswith("ignore"):
        lenient = [statement for statement in added if not _HARMLESS.search(statement)]
        return f"adds `{min(lenient)[:120]}`" if lenient else ""
    if before.strip() and not after and not relevant:
        return "is removed"
    for statement in sorted(added):
        if _is_lenient(statement):
            return f"adds `{statement[:120]}`"
    for statement in sorted(removed):
        if not (_is_lenient(statement) or _NO_CHECK.search(statement) or _kept(statement, added)):
            return f"drops `{statement[:120]}`"
    return ""
