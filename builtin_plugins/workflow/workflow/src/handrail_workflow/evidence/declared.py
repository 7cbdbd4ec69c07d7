"""Reads the commands that a project's tox and CI configuration run."""

from __future__ import annotations

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from handrail_kit.json_data import table_in, texts_in
from handrail_kit.yaml_text import load_yaml
from handrail_workflow.layout import read

_CI_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml")
_LAUNCHER = (
    r"(?:(?:uv|poetry|pdm|hatch) run (?:--(?:group|extra|with|python) \S+ |-\S+ )*"
    r"|(?:python[\d.]*|\{env_?python\}) (?:-[A-Z]\S* )*-I?m |coverage run (?:-[^m]\S* )*-m "
    r"|npx |pnpm (?:exec )?(?=tsc)|\{env_?bin_?dir\}/)*"
)
# These options need a plugin or a C compiler that only CI has, or write reports into the project.
_CI_ONLY = (
    r"(?:--cov(?:-report|-config|-fail-under)?|--junit-?xml|--numprocesses|-n|--dist|--basetemp"
    r"|--output-format|-coverprofile|-covermode|-coverpkg)(?:=.*)?"
)
_CI_ONLY_FLAGS = ("--cov-branch", "--cov-append", "-nauto", "-race", "-cover", "-json")


class Declared(NamedTuple):
    """One command, without the launcher that precedes it."""

    words: tuple[str, ...]
    source: str
    """`tox` or `CI`."""


def ci_text(root: Path) -> str:
    """Return the text of all CI files, which is empty for a project without CI."""
    return "\n".join(read(path) for path in _ci_files(root))


def commands(root: Path, folder: str) -> list[Declared]:
    """Return the commands for the package in `folder`, those of tox first."""
    lines = [(line, "tox") for line in _tox_lines(root / folder)]
    for path in _ci_files(root):
        with suppress(ValueError):
            lines += [(line, "CI") for line in _ci_lines(load_yaml(read(path)), ".", folder)]
    found: dict[tuple[str, ...], Declared] = {}
    for line, source in lines:
        if words := _runnable(line):
            found.setdefault(words, Declared(words, source))
    return list(found.values())


def _ci_files(root: Path) -> list[Path]:
    """Return the CI files, with those that are named after testing first."""
    paths = sorted(path for pattern in _CI_FILES for path in root.glob(pattern))
    return sorted(paths, key=lambda path: path.stem not in ("ci", "test", "tests"))


def _runnable(line: str) -> tuple[str, ...]:
    """Split a command into words. Returns nothing if it depends on variables that only CI has."""
    line = re.sub(r"\{posargs(?::([^{}]*))?\}", lambda found: found[1] or "", line.strip())
    line = re.sub(r"\{tox_?(?:inidir|root)\}", ".", re.sub(f"^{_LAUNCHER}", "", line))
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return ()
    kept: list[str] = []
    takes_value = False
    for word in words:
        is_value = takes_value and not word.startswith("-")
        is_ci_only = bool(re.fullmatch(_CI_ONLY, word))
        takes_value = is_ci_only and "=" not in word
        if not (is_value or is_ci_only or word in _CI_ONLY_FLAGS):
            kept.append(word)
    return () if re.search(r"[{$`|;<>&]", " ".join(kept)) else tuple(kept)


def _tox_lines(folder: Path) -> Iterator[str]:
    with suppress(ValueError):
        own_file = tomllib.loads(read(folder / "tox.toml"))
        tools = table_in(tomllib.loads(read(folder / "pyproject.toml")), "tool")
        tox = own_file or table_in(tools, "tox")
        yield from _tox_toml_lines(tox)
        yield from _tox_ini_lines(str(tox.get("legacy_tox_ini", "")))
    yield from _tox_ini_lines(read(folder / "tox.ini"))


def _tox_toml_lines(tox: dict[str, Any]) -> Iterator[str]:
    environments = table_in(tox, "env")
    for table in (
        table_in(tox, "env_run_base"),
        *(table_in(environments, n) for n in environments),
    ):
        listed = table.get("commands")
        if not isinstance(listed, list):
            continue
        for command in listed:
            if isinstance(command, list):
                yield " ".join(word for item in command for word in _tox_words(item))


def _tox_words(item: object) -> list[str]:
    """An item is a word, or a table such as `{replace = "posargs", default = ["tests"]}`."""
    words = texts_in(item.get("default")) if isinstance(item, dict) else [str(item)]
    return [word if "{" in word else shlex.quote(word) for word in words]


def _tox_ini_lines(text: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    for section in sorted(parser.sections(), key=lambda name: name != "testenv"):
        if section.startswith("testenv") and not parser.has_option(section, "changedir"):
            yield from parser.get(section, "commands", fallback="").replace("\\\n", " ").split("\n")


def _ci_lines(node: object, cwd: str, folder: str) -> Iterator[str]:
    """Yield the shell lines below a node of a CI file that run in `folder`."""
    if isinstance(node, list):
        for item in node:
            yield from _ci_lines(item, cwd, folder)
    if not isinstance(node, dict):
        return
    defaults = table_in(table_in(node, "defaults"), "run")
    cwd = str(node.get("working-directory") or defaults.get("working-directory") or cwd)
    for key, value in node.items():
        is_script = key in ("run", "script", "command") and not isinstance(value, dict)
        if not is_script:
            yield from _ci_lines(value, cwd, folder)
        elif Path(cwd) == Path(folder):
            yield from _script_lines(
                "\n".join(texts_in(value if isinstance(value, list) else [value]))
            )


def _script_lines(script: str) -> Iterator[str]:
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        if line.split()[:1] in (["cd"], ["pushd"]):
            return
        yield line
