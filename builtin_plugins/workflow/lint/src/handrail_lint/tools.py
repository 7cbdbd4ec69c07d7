"""Describes each linter and formatter, and chooses the ones that apply to a file."""

from __future__ import annotations

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from handrail import Context, read_text
from handrail_kit.json_data import read_json, table_in

_SCRIPTS = ".js .jsx .mjs .cjs .ts .tsx .mts .cts"
_COMPONENTS = ".vue .svelte .astro"
_DOCUMENTS = ".json .jsonc .css .scss .less .html .md .mdx .yaml .yml .graphql"
_BIOME = ("biome.json", "biome.jsonc")
_OTHER_FORMATTERS = (*_BIOME, "dprint.json*", ".dprint.json*", ".oxfmtrc.*", "deno.json*")
_PROGRAM_FOLDERS = (".venv/bin", ".venv/Scripts", "venv/bin", "node_modules/.bin")
_CARGO = ("Cargo.toml", "build.rs", "rust-toolchain*", ".cargo/config*")


@dataclass(frozen=True)
class Tool:
    """A linter or formatter.

    The arguments in `fix` and `check` may contain placeholders. `{files}` stands for the files,
    `{edition}` for the Rust edition, and `{fix}` for `--fix` when fixing is allowed. With
    `{stdin}`, each file is piped through the tool and replaced with the output.
    """

    program: str
    suffixes: str
    configs: tuple[str, ...] = ()
    """Globs for files which show that a project uses the tool. `FILE:KEY` also needs that key."""
    fix: tuple[str, ...] = ()
    check: str = ""
    needs_config: bool = True
    """If false, the tool reports even without a config. It still rewrites files only with one."""
    replaced_by: tuple[str, ...] = ()
    """The configs of other tools. If the project has one of them, this tool is not run."""
    runs_code: tuple[str, ...] = ()
    """The configs that can make the tool run code. A person must trust them first."""
    by_package: bool = False
    """Whether the tool also reports on files that it was not asked about."""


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
            "check --fix-only --extend-unfixable F401 --no-cache --force-exclude -q {files}",
            "format --no-cache --force-exclude -q {files}",
        ),
        "check --no-fix --no-cache --force-exclude --output-format concise -q {files}",
        needs_config=False,
    ),
    Tool(
        "biome",
        f"{_SCRIPTS} {_COMPONENTS} .json .jsonc .css .graphql",
        _BIOME,
        ("check --write --no-errors-on-unmatched {files}",),
        "lint --reporter=github --no-errors-on-unmatched {files}",
    ),
    Tool(
        "eslint",
        f"{_SCRIPTS} {_COMPONENTS}",
        _ESLINT,
        check="{fix} --format json {files}",
        replaced_by=_BIOME,
        runs_code=_ESLINT,
    ),
    Tool(
        "prettier",
        f"{_SCRIPTS} {_COMPONENTS} {_DOCUMENTS}",
        (*_PRETTIER, "package.json:devDependencies.prettier"),
        ("--write --ignore-unknown --log-level error {files}",),
        replaced_by=_OTHER_FORMATTERS,
        runs_code=_PRETTIER,
    ),
    Tool(
        "dprint",
        f"{_SCRIPTS} {_COMPONENTS} {_DOCUMENTS}",
        _DPRINT,
        ("fmt --allow-no-files {files}",),
        runs_code=_DPRINT,
    ),
    Tool("oxfmt", _SCRIPTS, (".oxfmtrc.*",), ("--no-error-on-unmatched-pattern {files}",)),
    Tool("deno", f"{_SCRIPTS} .json .jsonc .md", ("deno.json*",), ("fmt -q {files}",)),
    Tool("gofmt", ".go", ("go.mod",), ("-w {files}",)),
    Tool(
        "golangci-lint",
        ".go",
        (".golangci.*",),
        check="run --show-stats=false --output.text.print-issued-lines=false .",
        needs_config=False,
        runs_code=(".golangci.*",),
        by_package=True,
    ),
    # Given a file's name, rustfmt would also rewrite every module that it declares.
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
        check="--format gcc {files}",
        needs_config=False,
    ),
    Tool(
        "sqlfluff",
        ".sql",
        (".sqlfluff", "pyproject.toml:tool.sqlfluff"),
        ("fix --library-path none {files}",),
        "lint --library-path none --format github-annotation-native {files}",
        runs_code=(".sqlfluff", "pyproject.toml:tool.sqlfluff"),
    ),
)
SUFFIXES = frozenset(suffix for tool in TOOLS for suffix in tool.suffixes.split())


def read(path: Path) -> str:
    return read_text(path) or ""


def _has_key(path: Path, key: str) -> bool:
    if path.suffix == ".toml":
        return f"[{key}" in read(path)
    *tables, name = key.split(".")
    return name in table_in(read_json(path), *tables)


def find_configs(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    """The files in a folder that match patterns in the form of `Tool.configs`."""
    found: list[Path] = []
    for pattern in patterns:
        name, _, key = pattern.partition(":")
        found += (path for path in sorted(folder.glob(name)) if not key or _has_key(path, key))
    return found


def folders_up_to_root(context: Context, folder: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(context.root)]


def find_program(context: Context, name: str, folders: list[Path] | None = None) -> str | None:
    """The project's own copy, else the one on the PATH. Nothing is ever downloaded."""
    own = [str(folder / place) for folder in folders or () for place in _PROGRAM_FOLDERS]
    path = [
        place for place in context.env.get("PATH", "").split(os.pathsep) if os.path.isabs(place)
    ]
    return shutil.which(name, path=os.pathsep.join([*own, *path]))


class Job(NamedTuple):
    """A tool with its config and folder. Files that share a job are linted by one process."""

    tool: Tool
    config: Path | None
    program: str | None
    code: tuple[Path, ...]
    """The files that match the tool's `runs_code`."""
    cwd: Path


def jobs(context: Context, files: Iterable[Path]) -> dict[Job, list[Path]]:
    """Each job with its files. The order is that of `TOOLS`, so a formatter runs after a fixer."""
    in_folder, found = cache(find_configs), defaultdict(list)

    def above(folder: Path, patterns: tuple[str, ...]) -> tuple[Path, ...]:
        return tuple(
            p for each in folders_up_to_root(context, folder) for p in in_folder(each, patterns)
        )

    @cache
    def job_for(tool: Tool, folder: Path) -> Job | None:
        config = next(iter(above(folder, tool.configs)), None)
        if (tool.needs_config and not config) or above(folder, tool.replaced_by):
            return None
        program = find_program(context, tool.program, folders_up_to_root(context, folder))
        cwd = config.parent if config else context.root
        if ".go" in tool.suffixes:  # Go's tools work on the package in the current folder.
            cwd = folder
        job = Job(tool, config, program, above(folder, tool.runs_code), cwd)
        return job if config or program else None

    for tool, file in product(TOOLS, dict.fromkeys(files)):
        if file.suffix in tool.suffixes.split() and (job := job_for(tool, file.parent)):
            found[job].append(file)
    return found
