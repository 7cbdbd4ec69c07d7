"""`handrail rules new`."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

import click

from handrail import HandrailError
from handrail.cli import Invocation, Result

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "handrail-pack-{name}"
version = "0.1.0"
description = "Handrail rules for {name}"
requires-python = ">=3.11"
# Do not list "handrail" here: the package of that name on PyPI is an unrelated project.
dependencies = []

[project.entry-points.handrail]
pack_{module} = "handrail_pack_{module}"

[tool.pytest.ini_options]
pythonpath = ["src"]
""",
    "src/handrail_pack_{module}/__init__.py": """\
from pathlib import Path

from handrail import RulePack, hookimpl

PACK = RulePack(Path(__file__).with_name("rules.toml"))


@hookimpl
def handrail_rules():
    return [PACK]
""",
    "src/handrail_pack_{module}/rules.toml": """\
name = "{name}"
description = "Rules for {name}"
unless = ["--help", "--dry-run"]

[[rule]]
id = "{name}.purge"
verdict = "deny"
reason = "This erases the stored data for good."
advice = "See what it would erase with --dry-run."
run = ["{name}ctl purge", "{name}ctl data delete --all|-a"]
stops = ["{name}ctl purge", "sudo {name}ctl --region eu data delete -a"]
passes = ["{name}ctl purge --dry-run", "echo '{name}ctl purge'"]
""",
    "tests/test_rules.py": """\
from handrail_pack_{module} import PACK


def test_every_example_holds(handrail_project):
    run = handrail_project.cli("rules", "verify", PACK.path)
    assert run.exit_code == 0, run.stdout + run.stderr
""",
}


@click.command()
@click.argument("name")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@click.pass_obj
def new(invocation: Invocation, name: str, folder: Path | None) -> Result:
    """Start a pip-installable pack, with its test, in FOLDER (by default handrail-pack-NAME)."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        hint = "Use lower-case letters, digits and hyphens."
        raise HandrailError("usage", f"'{name}' cannot name a pack.", hint)
    root = invocation.context.resolve(folder or f"handrail-pack-{name}")
    if root.exists() and any(root.iterdir()):
        raise HandrailError("exists", f"{root} is not empty.", "Name another folder.")
    names = {"name": name, "module": name.replace("-", "_")}
    files = {root / file.format(**names): text.format(**names) for file, text in _FILES.items()}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    pack = next(path for path in files if path.name == "rules.toml")
    here = shlex.quote(os.path.join(".", os.path.relpath(root, invocation.context.cwd)))
    text = (
        f"Write your rules in {os.path.relpath(pack, invocation.context.cwd)}\n"
        f"Test them with `handrail rules verify {here}`\n"
        f"Install the pack with `handrail plugins add {here}`, or push it to git for `rules add`"
    )
    return Result({"folder": root, "files": list(files)}, text)
