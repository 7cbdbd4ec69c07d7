"""Starter configs for the languages and frameworks that a project uses."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from handrail import Context
from handrail_lint import dependencies, tools

_RUFF_RULES = {"django": "DJ", "fastapi": "FAST", "pytest": "PT", "pandas": "PD", "numpy": "NPY"}
# Each row has a pattern for a dependency, its ESLint plugin, the plugin's variable, and its preset.
_ESLINT_PARTS = (
    ("typescript", "typescript-eslint", "ts", "ts.configs.recommended"),
    ("react", "eslint-plugin-react-hooks", "hooks", "hooks.configs.flat.recommended"),
    ("next", "@next/eslint-plugin-next", "next", "next.configs.recommended"),
    ("vue", "eslint-plugin-vue", "vue", 'vue.configs["flat/essential"]'),
    ("svelte", "eslint-plugin-svelte", "svelte", "svelte.configs.recommended"),
    ("astro", "eslint-plugin-astro", "astro", "astro.configs.recommended"),
    (
        "vitest",
        "@vitest/eslint-plugin",
        "vitest",
        '{ ...vitest.configs.recommended, files: ["**/*.{test,spec}.*"], ignores: ["**/e2e/**"] }',
    ),
    (
        "@playwright/test",
        "eslint-plugin-playwright",
        "playwright",
        '{ ...playwright.configs["flat/recommended"], files: ["**/e2e/**/*.[jt]s", "**/*.e2e.*"] }',
    ),
    ("storybook", "eslint-plugin-storybook", "storybook", 'storybook.configs["flat/recommended"]'),
    (
        "tailwindcss",
        "eslint-plugin-better-tailwindcss",
        "tailwind",
        'tailwind.configs["correctness-warn"]',
    ),
    ("turbo", "eslint-plugin-turbo", "turbo", 'turbo.configs["flat/recommended"]'),
    (
        r"@tanstack/\w+-query",
        "@tanstack/eslint-plugin-query",
        "query",
        'query.configs["flat/recommended"]',
    ),
    (
        r"@tanstack/\w+-router",
        "@tanstack/eslint-plugin-router",
        "router",
        'router.configs["flat/recommended"]',
    ),
)
_GOLANGCI = 'version: "2"\nlinters:\n  default: standard\n  enable: [errorlint, gosec]\n'


class Starter(NamedTuple):
    file: str
    text: str
    install: str
    """The command that installs the tools. Handrail shows it and never runs it."""


def _ruff(context: Context) -> Starter:
    manifests = ("pyproject.toml", "requirements.txt", "setup.cfg", "setup.py")
    declared = " ".join(tools.read(context.root / name) for name in manifests).lower()
    extra = [rule for name, rule in _RUFF_RULES.items() if re.search(rf"\b{name}\b", declared)]
    rules = json.dumps(["E4", "E7", "E9", "F", "I", "B", "UP", *extra])
    return Starter("ruff.toml", f"[lint]\nselect = {rules}\n", "pip install ruff")


def _eslint(context: Context) -> Starter:
    manifest = tools.read(context.root / "package.json")
    manifest += '"typescript":' if (context.root / "tsconfig.json").exists() else ""
    parts = [("", "@eslint/js", "js", "js.configs.recommended")]
    parts += [part for part in _ESLINT_PARTS if re.search(rf'"{part[0]}"\s*:', manifest)]
    lines = ['import { defineConfig } from "eslint/config";', 'import globals from "globals";']
    lines += [f'import {name} from "{package}";' for _, package, name, _ in parts]
    lines += ["", "export default defineConfig(", '  { ignores: ["dist/", "build/", ".next/"] },']
    lines.append("  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },")
    lines += [f"  {config}," for *_, config in parts]
    used = {part[0] for part in parts}
    if "typescript" in used and used & {"vue", "svelte"}:
        lines.append("  { languageOptions: { parserOptions: { parser: ts.parser } } },")
    lines += [");", ""]
    packages = " ".join(["eslint", "globals", *(part[1] for part in parts)])
    return Starter("eslint.config.mjs", "\n".join(lines), f"npm install --save-dev {packages}")


def starters(context: Context) -> Iterator[Starter]:
    """A config for each tool that suits the project, unless it or a replacement is set up."""
    suffixes = {name[name.rfind(".") :] for name in context.once(dependencies.project_files)}
    is_node = (context.root / "package.json").exists()
    configs_by_tool = {
        "ruff": _ruff(context),
        "eslint": _eslint(context),
        "prettier": Starter(".prettierrc", "{}\n", "npm install --save-dev prettier"),
        "golangci-lint": Starter(".golangci.yml", _GOLANGCI, "see golangci-lint.run"),
        "sqlfluff": Starter(".sqlfluff", "[sqlfluff]\ndialect = ansi\n", "pip install sqlfluff"),
    }
    for tool in tools.TOOLS:
        applies = is_node if ".js" in tool.suffixes else suffixes & set(tool.suffixes.split())
        is_set_up = tools.find_configs(context.root, (*tool.configs, *tool.replaced_by))
        if tool.program in configs_by_tool and applies and not is_set_up:
            yield configs_by_tool[tool.program]
