"""Writes docs/reference/ from the installed bundle. A test fails when a page is outdated."""

import inspect
import io
import json
import os
import runpy
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import groupby
from pathlib import Path

import click

from handrail import Context, Registry, hookspecs
from handrail._loading import HOOKS, load_plugins
from handrail._plugins import Plugins
from handrail.cli import Invocation, all_commands, own_parameters, plain, run
from handrail.settings import Tighter

FOLDER = Path(__file__).resolve().parent.parent / "docs/reference"
NOTE = "<!-- Written by tools/write_reference.py. -->"
API = runpy.run_path(str(Path(__file__).with_name("api_reference.py")))
WITHOUT_TRUST = {
    Tighter.HIGHER: "raise",
    Tighter.LOWER: "lower",
    Tighter.MORE: "add to",
    Tighter.NEUTRAL: "set",
    Tighter.USER_ONLY: "never, even trusted",
}


def table(head: list[str], rows: list[list[object]]) -> str:
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *cells])


def commands(invocation: Invocation) -> Iterator[str]:
    yield "# Commands"
    yield (
        "Every command takes `--json`, `--no-input`, `--cwd`, `--quiet`, `--offline` and "
        "`--verbose`; see [the command line](../command-line.md)."
    )
    for name, command in all_commands(invocation).items():
        ctx = click.Context(command)
        parameters = own_parameters(command)
        pieces = [piece for parameter in parameters for piece in parameter.get_usage_pieces(ctx)]
        yield f"## `{' '.join(['handrail', name, *pieces])}`"
        yield inspect.cleandoc(command.help or "").replace("\b\n", "")
        options = [record for each in parameters if (record := each.get_help_record(ctx))]
        if options:
            yield table(["Option", "Meaning"], [[f"`{form}`", text] for form, text in options])


def settings(context: Context) -> Iterator[str]:
    yield "# Settings"
    yield (
        "The keys of `handrail.toml`. The last column says what a project's file may do with a "
        "key before a person has [trusted it](../policy.md)."
    )
    for model in context.policy.sections.values():
        yield f"## `[{model.section}]`" if model.section else "## Top level"
        rows: list[list[object]] = []
        for name, field in model.model_fields.items():
            default = json.dumps(plain(field.get_default(call_default_factory=True)))
            mark = next((each for each in field.metadata if isinstance(each, Tighter)), None)
            shown = "none" if default == "null" else f"`{default}`"
            rows.append(
                [
                    f"`{field.alias or name}`",
                    shown,
                    field.description,
                    WITHOUT_TRUST.get(mark, "nothing"),
                ]
            )
        yield table(["Key", "Default", "Meaning", "Untrusted"], rows)


def hooks() -> Iterator[str]:
    yield "# Hooks"
    yield inspect.cleandoc(hookspecs.__doc__ or "").partition("\n\n")[2]
    for name, spec in vars(hookspecs).items():
        if name in HOOKS:
            signature = str(inspect.signature(spec)).replace("'", "")
            yield f"## `{name}`\n\n```python\ndef {name}{signature}\n```"
            yield inspect.cleandoc(spec.__doc__)


def rules(context: Context) -> Iterator[str]:
    yield "# Rules"
    yield (
        "The ids that a policy can [override](../policy.md#overrides), each with the strictest "
        "verdict that it gives. Final rules ignore overrides. `handrail rules show ID` gives the "
        "examples of a rule from a [pack](../rule-packs.md)."
    )
    listed = sorted(Registry(context).rules().values())
    for family, members in groupby(listed, lambda rule: rule.id.split(".")[0]):
        yield f"## {family}"
        ids: dict[tuple[str, str], list[str]] = {}
        for rule in members:
            verdict = f"{rule.verdict}, final" if rule.final else rule.verdict
            ids.setdefault((verdict, rule.summary), []).append(f"`{rule.id}`")
        rows: list[list[object]] = [[", ".join(names), *about] for about, names in ids.items()]
        yield table(["Rule", "Verdict", "Why"], rows)


def pages(plugins: Plugins, cwd: Path) -> dict[Path, str]:
    invocation = Invocation(plugins, os.environ, cwd)
    parts = {
        "commands": commands(invocation),
        "settings": settings(invocation.context),
        "hooks": hooks(),
        "api": API["page"]("handrail"),
        "kit": API["page"]("handrail_kit"),
        "rules": rules(invocation.context),
    }
    texts = {f"{name}.md": "\n\n".join([NOTE, *page]) for name, page in parts.items()}
    with redirect_stdout(io.StringIO()) as printed:
        run(["policy", "schema", "--json"], plugins, os.environ, cwd)
    texts["../handrail.schema.json"] = json.dumps(json.loads(printed.getvalue())["data"], indent=2)
    return {FOLDER / name: f"{text}\n" for name, text in texts.items()}


if __name__ == "__main__":
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as home:
        os.environ.update(dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"), home))
        FOLDER.mkdir(exist_ok=True)
        for path, text in pages(load_plugins(), Path(home)).items():
            path.write_text(text, "utf-8")
