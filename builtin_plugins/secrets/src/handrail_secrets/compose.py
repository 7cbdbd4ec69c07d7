"""What `docker compose config` prints: its files, with their variables and env files filled in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from handrail import Context, Read, Run, Write
from handrail_secrets import detect, files, looks, routes, sieve
from handrail_secrets.sieve import Line

_NO_VALUES = "-q --quiet -o --output --services --volumes --networks --images --profiles --hash"
_ENV_FILES = r"(?m)^ *env_file:(.*(?:\n\s*(?:-|#|required:|format:).*)*)"
# `$NAME`, or a name alone under `environment`.
_VARIABLE = r"(?<!\$)\$\{?(\w++)(?!:?\+)|^[ -]*+(\w+):?\s*$"


def prints_config(run: Run) -> bool:
    words = " ".join((run.program, *run.operands[:2]))
    renders = re.match(r"(docker|podman|nerdctl)[ -]compose (config|convert)\b", words)
    return bool(renders) and not routes.has(run, "--variables", "--models", *_NO_VALUES.split())


def lines(run: Run, environment: list[Line], context: Context) -> Iterator[Line]:
    paths = _compose_files(run, run.cwd, context) if run.cwd and not run.remote else []
    if not paths:
        return
    given = [read.path for read in context.effects_of(Read) if read.origin is run and read.path]
    dotenv = [line for path in given or [paths[0].parent / ".env"] for line in _secrets(path)]
    if routes.has(run, "--environment"):
        yield from dotenv + environment
        return
    known = {pair[0]: line for line in dotenv + environment if (pair := files.setting(line.text))}
    text = "\n".join(_text(path, context) for path in paths)
    for line in () if routes.has(run, "--no-interpolate") else text.splitlines():
        for names in re.findall(_VARIABLE, line.partition("#")[0]):
            if found := known.get("".join(names)):
                yield Line(f"{line} {found.value}", found.value)
    for listed in () if routes.has(run, "--no-env-resolution") else re.findall(_ENV_FILES, text):
        for name in re.findall(r"[\w./-]+", listed):
            yield from _secrets(paths[0].parent / name)


def _compose_files(run: Run, cwd: Path, context: Context) -> list[Path]:
    if named := routes.values(run, "-f", "--file"):
        return [cwd / name for name in named]
    stems = ("compose", "compose.override", "docker-compose", "docker-compose.override")
    for folder in (cwd, *cwd.parents):
        usual = (folder / f"{stem}.{suffix}" for stem in stems for suffix in ("yaml", "yml"))
        if found := [path for path in usual if _text(path, context)]:
            return found
    return []


def _text(path: Path, context: Context) -> str:
    written = (write.text or "" for write in context.effects_of(Write) if write.path == path)
    return "\n".join((files.content(path) or "", *written)).strip()


def _secrets(path: Path) -> Iterator[Line]:
    for line in sieve.lines_of(files.content(path) or ""):
        name = line.text.partition("=")[0].removeprefix("export ").strip()
        if "#" not in name and (
            looks.is_secret_name(name) or detect.find(line.text.encode(), eager=True)
        ):
            yield Line(f"{name}: {line.value}", line.value)
