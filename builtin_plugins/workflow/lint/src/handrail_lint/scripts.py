"""Adds the usual scripts to `package.json`, for the tools that the project has set up."""

from __future__ import annotations

import json
import re

from handrail import Context, HandrailError
from handrail.state import write_atomic
from handrail_kit.json_data import table_in
from handrail_lint import dependencies, tools

_BY_TOOL = {
    "biome": {"lint": "biome check .", "format": "biome format --write ."},
    "eslint": {"lint": "eslint ."},
    "prettier": {"format": "prettier --write .", "format:check": "prettier --check ."},
}


def missing(context: Context) -> dict[str, str]:
    """Return the scripts that suit the project, and whose names it does not use yet."""
    scripts: dict[str, str] = {}
    for tool in tools.TOOLS:
        is_replaced = tools.find_configs(context.root, tool.replaced_by)
        if tools.find_configs(context.root, tool.configs) and not is_replaced:
            scripts |= _BY_TOOL.get(tool.program, {})
    if (context.root / "tsconfig.json").exists():
        scripts["typecheck"] = "tsc --noEmit"
    if any(name.endswith(".feature") for name in context.once(dependencies.project_files)):
        scripts["test:bdd"] = "cucumber-js"
    present = table_in(_manifest(context), "scripts")
    return {name: command for name, command in scripts.items() if name not in present}


def add(context: Context, scripts: dict[str, str]) -> None:
    """Write the scripts, keeping the file's indentation and line ends, as npm does."""
    path, manifest = context.root / "package.json", _manifest(context)
    old = path.read_bytes().decode("utf-8-sig")
    indent = re.search(r'\n([ \t]+)"', old)
    manifest["scripts"] = table_in(manifest, "scripts") | scripts
    text = json.dumps(manifest, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    write_atomic(path, text.replace("\n", "\r\n") if "\r\n" in old else text)


def _manifest(context: Context) -> dict[str, object]:
    try:
        return dict(json.loads((context.root / "package.json").read_bytes().decode("utf-8-sig")))
    except (OSError, ValueError, TypeError) as error:
        message = f"package.json cannot be read: {error}."
        raise HandrailError("bad_manifest", message, "Create or repair it first.") from error
