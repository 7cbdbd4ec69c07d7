"""The secrets that Docker Compose fills in from variables and env files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handrail import Change, Context, Read, Run
from handrail_kit.yaml_text import load_yaml
from handrail_secrets import detect, environment, files, filters, flow, heuristics
from handrail_secrets.filters import Line

_PRINT_NO_VALUES = (
    *("-q", "--quiet", "-o", "--output", "--services", "--volumes", "--networks"),
    *("--images", "--profiles", "--hash", "--variables", "--models"),
)
_VARIABLE = r"(?<!\$)\$\{?(\w++)(?!:?\+)"


def config_lines(run: Run, context: Context) -> Iterator[Line]:
    """The secret lines that `docker compose config` prints."""
    words = " ".join((run.family, *run.operands[:2]))
    if not re.match(r"docker[ -]compose (config|convert)\b", words) or run.has(*_PRINT_NO_VALUES):
        return
    paths = _compose_files(run, run.values("-f", "--file"), context)
    for path in paths:
        yield from _filled_in(_document(path, context), paths[0].parent, run, context)


def container_lines(run: Run, containers: list[str], context: Context) -> Iterator[Line]:
    """The secret variables of the services that these containers are named after."""
    for path in _compose_files(run, (), context):
        for name, service in _mapping(_document(path, context).get("services")).items():
            pattern = rf"[-_]{re.escape(str(name))}[-_]\d+$"
            if own_name := _mapping(service).get("container_name"):
                pattern = rf"^{re.escape(str(own_name))}$"
            if any(re.search(pattern, container) for container in containers):
                yield from _filled_in(service, path.parent, run, context)


def _filled_in(part: Any, folder: Path, run: Run, context: Context) -> Iterator[Line]:
    """The secrets that Compose would put into a part of its file."""
    given = [e.path for e in flow.caused_by(run, context) if isinstance(e, Read) and e.path]
    variables = [line for path in given or [folder / ".env"] for line in _secrets(path)]
    variables += environment.lines(context)
    if run.has("--environment"):
        yield from variables
        return
    known = {pair[0]: line for line in variables if (pair := files.setting(line.text))}
    for parent, key, value in _leaves(part):
        if "env_file" in (parent, key):
            if not run.has("--no-env-resolution"):
                yield from _secrets(folder / value)
        elif not run.has("--no-interpolate"):
            for name in _variables_used(parent, key, value):
                if found := known.get(name):
                    yield Line(f"{key}: {value} {found.value}", found.value)


def _variables_used(parent: str, key: str, value: str) -> list[str]:
    """Under `environment`, a name without a value takes its value from Compose's own variables."""
    if parent == "environment" and not value:
        return [key]
    if key == "environment" and value.isidentifier():
        return [value]
    return re.findall(_VARIABLE, value)


def _leaves(document: Any) -> Iterator[tuple[str, str, str]]:
    """Each scalar as text, after the two keys above it. A list's items have the list's keys."""
    pending = [("", "", document)]
    while pending:
        parent, key, value = pending.pop()
        if isinstance(value, dict):
            pending += [(key, str(inner), each) for inner, each in reversed(value.items())]
        elif isinstance(value, list):
            pending += [(parent, key, each) for each in reversed(value)]
        else:
            yield parent, key, "" if value is None else str(value)


def _compose_files(run: Run, named: tuple[str, ...], context: Context) -> list[Path]:
    if run.remote or not (cwd := run.cwd):
        return []
    if named:
        return [cwd / name for name in named]
    stems = ("compose", "compose.override", "docker-compose", "docker-compose.override")
    for folder in (cwd, *cwd.parents):
        usual = (folder / f"{stem}.{suffix}" for stem in stems for suffix in ("yaml", "yml"))
        if found := [path for path in usual if _text(path, context)]:
            return found
    return []


def _document(path: Path, context: Context) -> dict[Any, Any]:
    try:
        return _mapping(load_yaml(_text(path, context)))
    except ValueError:
        return {}  # Compose cannot read it either, so it prints nothing.


def _mapping(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _text(path: Path, context: Context) -> str:
    """The file's content, as it will be if this call writes it first."""
    change = context.once(_changes).get(path)
    return (change and change.after) or files.content(path) or ""


def _changes(context: Context) -> dict[Path, Change]:
    return {change.path: change for change in context.changes}


def _secrets(path: Path) -> Iterator[Line]:
    for line in filters.lines_of(files.content(path) or ""):
        name = line.text.partition("=")[0].removeprefix("export ").strip()
        if "#" not in name and (
            heuristics.is_secret_name(name) or detect.find(line.text.encode(), eager=True)
        ):
            yield Line(f"{name}: {line.value}", line.value)
