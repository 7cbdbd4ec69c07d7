"""The linters and formatters, as data, and which of them a file calls for."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from handrail import Context

_SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts"
_COMPONENTS = ".vue .svelte .astro"
_DOCUMENTS = ".json .jsonc .css .scss .less .html .md .mdx .yaml .yml .graphql"
_BIOME = ("biome.json", "biome.jsonc")
_OTHER_FORMATTERS = (*_BIOME, "dprint.json*", ".dprint.json*", ".oxfmtrc.*", "deno.json*")
_PROGRAM_FOLDERS = (".venv/bin", ".venv/Scripts", "venv/bin", "node_modules/.bin")
_CARGO = ("Cargo.toml", "build.rs", "rust-toolchain*", ".cargo/config*")


@dataclass(frozen=True)
class Tool:
    """In arguments, `{file}` is the file, `{folder}` its folder, and `{edition}` its Rust's."""

    program: str
    suffixes: str
    configs: tuple[str, ...] = ()
    """Files by which a project says that it uses the tool. `FILE:KEY` is a part of a manifest."""
    fix: tuple[str, ...] = ()
    check: str = ""
    needs_config: bool = True
    """If not, it reports wherever it is installed, but rewrites only where it is configured."""
    yields_to: tuple[str, ...] = ()
    runs_code: tuple[str, ...] = ()
    """The files through which a project can make it run code. They must be trusted."""
    by_package: bool = False
    """Whether it also reports on files that it was not asked about."""


_PRETTIER = (".prettierrc*", "prettier.config.*", "package.json:prettier", "package.yaml")
_ESLINT = ("eslint.config.*", ".eslintrc*", "package.json:eslintConfig")
_DPRINT = ("dprint.json*", ".dprint.json*")
TOOLS = (
    Tool(
        "ruff",
        ".py .pyi",
        ("ruff.toml", ".ruff.toml", "pyproject.toml:tool.ruff"),
        # An import is often added one edit before its use.
        (
            "check --fix-only --extend-unfixable F401 --no-cache --force-exclude -q {file}",
            "format --no-cache --force-exclude -q {file}",
        ),
        "check --no-fix --no-cache --force-exclude --output-format concise -q {file}",
        needs_config=False,
    ),
    Tool(
        "biome",
        f"{_SCRIPTS} {_COMPONENTS} .json .jsonc .css .graphql",
        _BIOME,
        ("check --write --no-errors-on-unmatched {file}",),
        "lint --reporter=github --no-errors-on-unmatched {file}",
    ),
    Tool(
        "eslint",
        f"{_SCRIPTS} {_COMPONENTS}",
        _ESLINT,
        check="{fix} --format json {file}",
        yields_to=_BIOME,
        runs_code=_ESLINT,
    ),
    Tool(
        "prettier",
        f"{_SCRIPTS} {_COMPONENTS} {_DOCUMENTS}",
        (*_PRETTIER, "package.json:devDependencies.prettier"),
        ("--write --ignore-unknown --log-level error {file}",),
        yields_to=_OTHER_FORMATTERS,
        runs_code=_PRETTIER,
    ),
    Tool(
        "dprint",
        f"{_SCRIPTS} {_COMPONENTS} {_DOCUMENTS}",
        _DPRINT,
        ("fmt --allow-no-files {file}",),
        runs_code=_DPRINT,
    ),
    Tool("oxfmt", _SCRIPTS, (".oxfmtrc.*",), ("--no-error-on-unmatched-pattern {file}",)),
    Tool("deno", f"{_SCRIPTS} .json .jsonc .md", ("deno.json*",), ("fmt -q {file}",)),
    Tool("gofmt", ".go", ("go.mod",), ("-w {file}",)),
    Tool(
        "golangci-lint",
        ".go",
        (".golangci.*",),
        check="run --show-stats=false --output.text.print-issued-lines=false {folder}",
        needs_config=False,
        runs_code=(".golangci.*",),
        by_package=True,
    ),
    Tool("rustfmt", ".rs", ("Cargo.toml",), ("--edition {edition} {stdin}",), runs_code=_CARGO),
    Tool(
        "cargo-clippy",
        ".rs",
        ("Cargo.toml",),
        check="clippy --offline --quiet --all-targets --message-format short",
        runs_code=_CARGO,
        by_package=True,
    ),
    Tool(
        "shellcheck",
        ".sh .bash",
        (".shellcheckrc",),
        check="--format gcc {file}",
        needs_config=False,
    ),
    Tool(
        "sqlfluff",
        ".sql",
        (".sqlfluff", "pyproject.toml:tool.sqlfluff"),
        ("fix --library-path none {file}",),
        "lint --library-path none --format github-annotation-native {file}",
        runs_code=(".sqlfluff", "pyproject.toml:tool.sqlfluff"),
    ),
)
SUFFIXES = frozenset(suffix for tool in TOOLS for suffix in tool.suffixes.split())


def read(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes().decode("utf-8-sig", "replace")
    return ""


def _holds(path: Path, key: str) -> bool:
    text = read(path)
    if path.suffix == ".toml":
        return f"[{key}" in text
    try:
        value = json.loads(text)
        for part in key.split("."):
            value = value[part]
    except (ValueError, LookupError, TypeError):
        return False
    return True


def matching(folder: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    starts = tuple(re.split("[*/:]", pattern)[0] for pattern in patterns)
    here = [n for n in os.listdir(folder) if n.startswith(starts)] if folder.is_dir() else []
    for pattern, start in zip(patterns, starts, strict=True) if here else ():
        name, _, key = pattern.partition(":")
        if any(entry.startswith(start) for entry in here):
            found = (
                folder / each for each in sorted(glob(name, root_dir=folder, include_hidden=True))
            )
            yield from (path for path in found if not key or _holds(path, key))


def upwards(context: Context, folder: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(context.root)]


def find_program(context: Context, name: str, folders: list[Path] | None = None) -> str | None:
    """The project's own copy, else the one on the PATH. Nothing is ever downloaded."""
    own = [str(folder / place) for folder in folders or () for place in _PROGRAM_FOLDERS]
    path = [
        place for place in context.env.get("PATH", "").split(os.pathsep) if os.path.isabs(place)
    ]
    return shutil.which(name, path=os.pathsep.join([*own, *path]))


@dataclass(frozen=True)
class Job:
    """One tool for one file."""

    tool: Tool
    file: Path
    config: Path | None
    program: str | None
    code: tuple[Path, ...]


def jobs(context: Context, file: Path) -> Iterator[Job]:
    folders = upwards(context, file.parent)

    def above(patterns: tuple[str, ...]) -> tuple[Path, ...]:
        return tuple(path for folder in folders for path in matching(folder, patterns))

    for tool in TOOLS:
        if file.suffix in tool.suffixes.split() and not above(tool.yields_to):
            config = next(iter(above(tool.configs)), None)
            program = find_program(context, tool.program, folders)
            if config or (program and not tool.needs_config):
                yield Job(tool, file, config, program, above(tool.runs_code))
