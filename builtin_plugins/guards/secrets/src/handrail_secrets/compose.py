"""The secrets that Compose fills in from variables and env files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from handrail import Change, Context, Read, Run
from handrail_secrets import detect, environment, files, looks, routes, sieve
from handrail_secrets.sieve import Line

_NO_VALUES = "-q --quiet -o --output --services --volumes --networks --images --profiles --hash"
_ENV_FILES = r"(?m)^ *env_file:(.*(?:\n\s*(?:-|#|required:|format:).*)*)"
# `$NAME`, or a name alone under `environment`.
_VARIABLE = r"(?<!\$)\$\{?(\w++)(?!:?\+)|^[ -]*+(\w+):?\s*$"


def config_lines(run: Run, context: Context) -> Iterator[Line]:
    """Those that `docker compose config` prints."""
    words = " ".join((run.program, *run.operands[:2]))
    renders = re.match(r"\w+[ -]compose (config|convert)\b", words)
    if not renders or routes.has(run, "--variables", "--models", *_NO_VALUES.split()):
        return
    if paths := _compose_files(run, routes.values(run, "-f", "--file"), context):
        text = "\n".join(_text(path, context) for path in paths)
        yield from _filled_in(text, paths[0].parent, run, context)


def container_lines(run: Run, containers: list[str], context: Context) -> Iterator[Line]:
    """Those of the services that these containers are named after."""
    for path in _compose_files(run, [], context):
        services = re.search(r"(?ms)^services:.*?^( +)(\w.*?)(?=^\w|\Z)", _text(path, context))
        for service in re.split(rf"(?m)^{services[1]}(?=\w)", services[2]) if services else ():
            own_name = re.search(r"container_name: *\W?([\w.-]+)", service)
            numbered = rf"[-_]{re.escape(service.partition(':')[0])}[-_]\d+$"
            named = rf"^{re.escape(own_name[1])}$" if own_name else numbered
            if any(re.search(named, container) for container in containers):
                yield from _filled_in(service, path.parent, run, context)


def _filled_in(text: str, folder: Path, run: Run, context: Context) -> Iterator[Line]:
    given = [e.path for e in routes.caused_by(run, context) if isinstance(e, Read) and e.path]
    variables = [line for path in given or [folder / ".env"] for line in _secrets(path)]
    variables += environment.lines(context)
    if routes.has(run, "--environment"):
        yield from variables
        return
    known = {pair[0]: line for line in variables if (pair := files.setting(line.text))}
    for line in () if routes.has(run, "--no-interpolate") else text.splitlines():
        for names in re.findall(_VARIABLE, line.partition("#")[0]):
            if found := known.get("".join(names)):
                yield Line(f"{line} {found.value}", found.value)
    for listed in () if routes.has(run, "--no-env-resolution") else re.findall(_ENV_FILES, text):
        for name in re.findall(r"[\w./-]+", listed):
            yield from _secrets(folder / name)


def _compose_files(run: Run, named: list[str], context: Context) -> list[Path]:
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


def _text(path: Path, context: Context) -> str:
    change = context.once(_changes).get(path)
    return ((change and change.after) or files.content(path) or "").strip()


def _changes(context: Context) -> dict[Path, Change]:
    return {change.path: change for change in context.changes}


def _secrets(path: Path) -> Iterator[Line]:
    for line in sieve.lines_of(files.content(path) or ""):
        name = line.text.partition("=")[0].removeprefix("export ").strip()
        if "#" not in name and (
            looks.is_secret_name(name) or detect.find(line.text.encode(), eager=True)
        ):
            yield Line(f"{name}: {line.value}", line.value)
