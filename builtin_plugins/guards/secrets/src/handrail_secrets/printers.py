"""Commands whose own output is a credential, such as `gh auth token`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from handrail import Context, Run
from handrail_secrets import compose, files, filters, flow
from handrail_secrets.filters import SAMPLE_VALUE, Line, Printed

# An annotation of a Kubernetes secret holds the whole manifest as it was applied.
_KUBERNETES_DATA = r"\bdata\b|annotations|\.\.|\{(\.|\.items(\[\S?\])?)?\}"
_METADATA_FIELD = r"(?i)[\w.\[\]*]*(name|arn|version(id)?|expir\w*|date|labels|type)"
_CAPTURE = 'Pass it straight to the program that needs it, as in `NAME="$(COMMAND)"`.'
_ENVIRONMENT_FIELD = r"\bEnv\b|\.Config *(\}\}|$)"
_SECRET_TOPIC = r"(?i)passw|secret|token|_key"
_SENSITIVE = r"(?m)^[^#\n]*\bsensitive *= *true"
_KEPT_IN_STATE = rf'{_SENSITIVE}|^resource "(random_password|tls_private_key|aws_iam_access_key)"'


def printed(run: Run, context: Context) -> Printed | None:
    """The credentials that the command would print, if any."""
    if "prints_secret" in run.facts:
        if not (_asks_for_help(run) or _selects_metadata(run, context)):
            return Printed(f"a credential from `{run.program}`", [filters.ONE_VALUE], _CAPTURE)
    elif run.family == "terraform":
        names = _sensitive_fields(run, context)
        lines = [Line(f"{name}: {SAMPLE_VALUE}", SAMPLE_VALUE) for name in names]
        advice = f"Plain `{run.program} output` hides them. {_CAPTURE}"
        return Printed("Terraform's sensitive values", lines, advice)
    elif run.family == "docker" and "inspect" in run.operands[:2]:
        advice = "Ask for the fields that you need, as with `--format '{{json .State}}'`."
        return Printed("the container's secret variables", _inspected(run, context), advice)
    return None


def _selects_metadata(run: Run, context: Context) -> bool:
    """Whether an option or a filter such as `jq` picks only a name, a date or the like."""
    if run.family == "kubectl" and run.operands[:1] == ("get",):
        style, _, template = (run.value("-o", "--output") or "").lstrip("=").partition("=")
        if style in ("name", "wide") or (template and not re.search(_KUBERNETES_DATA, template)):
            return True
    return bool(
        re.fullmatch(_METADATA_FIELD, run.value("--query") or _selection(run, context) or "")
    )


def _asks_for_help(run: Run) -> bool:
    return run.has("--help") or "-help" in run.args or run.args[-1:] == ("help",)


def _selection(run: Run, context: Context) -> str | None:
    """The operands of the first program that picks a part of the output. None if there is none."""
    pickers = (
        " ".join(consumer.operands)
        for consumer in flow.downstream(run, context)
        if not (filters.is_search(consumer) or consumer.program in ("cat", "tee", "less"))
    )
    return next((picked for picked in pickers if picked not in (".", ".[]", ".[0]")), None)


def _sensitive_fields(run: Run, context: Context) -> Iterator[str]:
    """Terraform's state may be remote, so this goes by what the `.tf` files mark as sensitive."""
    action, *names = run.operands or ("",)
    as_json = run.has("-json", "--json")
    shows_state = (action, names) == ("state", ["pull"]) or (action == "show" and as_json)
    shows_outputs = action == "output" and bool(names or as_json)
    if run.remote or _asks_for_help(run) or not (run.cwd and (shows_state or shows_outputs)):
        return
    module = "\n".join(files.content(path) or "" for path in run.cwd.glob("*.tf"))
    selection = _selection(run, context)
    if shows_outputs:
        yield from _sensitive_outputs(module, names, selection)
    elif selection is None and re.search(_KEPT_IN_STATE, module):
        yield "password"


def _sensitive_outputs(module: str, names: list[str], selection: str | None) -> Iterator[str]:
    shows_all = not names and selection is None
    wanted = names or re.findall(r"[\w-]+", selection or "")
    for block in re.split(r"(?m)^(?=\w)", module):
        output = re.match(r'output +"?([\w-]+)', block)
        if output and (shows_all or output[1] in wanted) and re.search(_SENSITIVE, block):
            yield output[1]


def _inspected(run: Run, context: Context) -> list[Line]:
    """Only the daemon knows a container's variables, so this goes by the query and by Compose."""
    if run.operands[0] not in ("inspect", "container") or "image" in run.values("--type"):
        return []
    formats = [word for word in run.args if "{{" in word and not re.search(r"json \. *}}", word)]
    names = [word for word in run.operands if "{{" not in word][run.operands.index("inspect") + 1 :]
    containers = [name for name in names if not re.fullmatch(r"[\w.-]+[:/][\w./:@-]+", name)]
    selection = " ".join(formats) or _selection(run, context)
    if not containers or not (selection is None or re.search(_ENVIRONMENT_FIELD, selection)):
        return []
    searches = filter(filters.is_search, flow.downstream(run, context))
    seeks = any(re.search(_SECRET_TOPIC, word) for search in searches for word in search.operands)
    known = [Line('"Env": [', ""), *compose.container_lines(run, containers, context)]
    return [*known, filters.ANY_VARIABLE] if selection or seeks else known
