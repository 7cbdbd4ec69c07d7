"""`handrail provenance`: one subcommand for each tool."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import click
from click import Argument, Choice, IntRange, Option

from handrail import HandrailError
from handrail.cli import JSON_OBJECT, Invocation, Result, plain
from handrail_provenance import activity, authorship, changes, layers, pulls, spans
from handrail_provenance.query import Facts, Query
from handrail_provenance.render import as_text


@click.group()
def provenance() -> None:
    """Ask where code came from. Every answer has a size limit, and says when it was cut."""


def _number(
    name: str, default: int | None, text: str, minimum: int = 1, maximum: int = 10**9
) -> Option:
    kind = IntRange(minimum, maximum)
    return Option([f"--{name}"], type=kind, default=default, show_default=True, help=text)


def _choice(name: str, choices: tuple[str, ...], default: str, text: str) -> Option:
    return Option(
        [f"--{name}"], type=Choice(choices), default=default, show_default=True, help=text
    )


def _tool(answer: Callable[..., Facts], text: str, *own: click.Parameter, rows: int = 20) -> None:
    """Adds a subcommand that is named after `answer`, and calls it with the parameters in `own`."""

    @click.pass_obj
    def ask(
        invocation: Invocation, /, limit: int, max_bytes: int, base: str | None = None, **given: Any
    ) -> Result:
        query = Query(invocation, limit, max_bytes, base)
        data = answer(query, **given) | {"meta": query.meta(answer.__name__)}
        return Result(data, "" if invocation.json else as_text(plain(data)))

    bounds = [
        _number("limit", rows, "Maximum number of rows in each list.", maximum=200),
        _number(
            "max-bytes",
            12_000,
            "Maximum size of the text in the output, in bytes.",
            maximum=100_000,
        ),
    ]
    name = answer.__name__.replace("_", "-")
    provenance.add_command(click.Command(name, callback=ask, params=[*own, *bounds], help=text))


PATH = Argument(["path"])
ANY_PATH = Argument(["path"], required=False)
COMMIT = Argument(["commit"], default="HEAD")
BASE = Option(["--base"], help="The branch to compare with. By default it is detected.")
PATCH = Option(["--include-patch"], is_flag=True, help="Include the patch.")
LAYER = _choice("layer", layers.LAYERS, "worktree", "Which version of the file to read.")
LINES = (
    _number("start-line", None, "The first line, unless PATH ends in :START-END."),
    _number("end-line", None, "The last line."),
)
PULL = (
    Argument(["pr"], type=IntRange(1), required=False),
    _choice("mode", pulls.MODES, "hybrid", "Ask GitHub, the local branch, or one then the other."),
    BASE,
)
MAX_COMMITS = _number("max-commits", 250, "Maximum number of commits to read.")

_tool(layers.repo_state, "The branch, its base, and what is not committed.", BASE)
_tool(layers.file_state, "A file in the base, HEAD, the index and the worktree.", PATH, BASE)
_tool(layers.read, "A file's content in one layer.", PATH, LAYER, BASE)
_tool(spans.span_history, "The commits that shaped PATH:START-END.", PATH, *LINES)
_tool(
    spans.block_read,
    "The numbered lines PATH:START-END, with their history and uncommitted changes.",
    *(PATH, *LINES, LAYER, BASE),
    _number("radius", 3, "Lines to show on each side.", minimum=0),
    _number("window-start", None, "The first line to show, instead of a radius."),
    _number("window-end", None, "The last line to show."),
)
_tool(changes.diff_expand, "A file's changes in each layer, or a patch file's.", PATH, PATCH, BASE)
_tool(changes.commit_materialize, "A commit, against its first parent.", COMMIT, PATCH)
_tool(changes.commit_expand, "A commit, with the repository's state.", COMMIT, PATCH, BASE)
_tool(pulls.pr_materialize, "A pull request's description, files and reviews.", *PULL)
_tool(pulls.pr_expand, "A pull request, with the repository's state.", *PULL)
_tool(
    changes.tree_expand,
    "The changed areas, files and commits under PATH.",
    Argument(["path"], default="."),
    *(BASE, _choice("scope", changes.SCOPES, "branch", "Which changes to include.")),
    _number("max-depth", 2, "How many folders deep an area is."),
)
_tool(
    changes.worktree_overview,
    "The changed areas, files and commits of the whole repository.",
    *(BASE, _choice("scope", changes.SCOPES, "working_tree", "Which changes to include.")),
)
_tool(
    activity.hotspots,
    "The paths that change most.",
    *(ANY_PATH, MAX_COMMITS, _choice("group-by", ("file", "directory"), "file", "What to rank.")),
    Option(
        ["--windows"],
        type=IntRange(1),
        multiple=True,
        default=(7, 30, 90),
        help="The number of days to look back. Repeat it for several windows.",
    ),
    _number("directory-depth", 2, "How many folders deep a directory is."),
    rows=5,
)
_tool(
    activity.authority,
    "The authors who know PATH best.",
    *(ANY_PATH, MAX_COMMITS, _number("window-days", 90, "The number of days to look back.")),
    rows=5,
)
_tool(
    activity.stability_report,
    "Whether PATH is steady, worth watching, or volatile.",
    *(ANY_PATH, MAX_COMMITS, _number("recent-window-days", 14, "The days that count as recent.")),
    _number("baseline-window-days", 90, "The days to compare with."),
)
_tool(
    authorship.who_wrote,
    "The agent, session and ticket behind PATH, PATH:START-END or a commit.",
    *(ANY_PATH, *LINES, Option(["--commit"], help="Ask about this commit's files.")),
)


@provenance.command()
@click.argument("tool")
@click.option(
    "--args", type=JSON_OBJECT, default={}, help="The tool's arguments, as a JSON object."
)
@click.pass_context
def run(ctx: click.Context, tool: str, args: Facts) -> Any:
    """Run TOOL by name."""
    name = tool.removeprefix("gw_").replace("_", "-")
    tools = {key: command for key, command in provenance.commands.items() if command is not run}
    if name not in tools:
        raise HandrailError(
            "unknown_tool", f"There is no tool '{tool}'.", f"Try {', '.join(tools)}."
        )
    with tools[name].make_context(name, ["--input", json.dumps(args)], ctx.parent) as inner:
        return tools[name].invoke(inner)
