"""`handrail cleanup-zombies`: dev servers and test runs that outlived whoever started them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import click
import psutil

from handrail import Context, HandrailError, Registry, lazy_pattern
from handrail.cli import Invocation, Result, printable, table

GRACE_SECONDS = 3
_DEV_TOOLS = (
    "vite vitest jest mocha karma playwright cypress chromedriver geckodriver headless_shell "
    "chrome-headless-shell next next-server nuxt astro remix storybook webpack webpack-dev-server "
    "parcel nodemon live-server http-server wrangler pytest py.test http.server uvicorn gunicorn "
    "hypercorn flask streamlit mkdocs runserver rspec puma jekyll hugo air"
)
DEV_TOOLS = frozenset(_DEV_TOOLS.split())
_INTERPRETER = lazy_pattern(r"(?i)node|bun|deno|python[\d.]*|ruby[\d.]*|php[\d.]*")
_LAUNCHER = lazy_pattern(r"(?:ba|da|z)?sh|npm|npx|pnpm|yarn|uv|poetry|make|timeout|go|cargo|bundle")
_ADOPTERS = frozenset(("systemd", "launchd", "init", "tini", "docker-init", "dumb-init"))
_HOLDS_WORK = lazy_pattern(r"jupyter|ipykernel|marimo|handrail|mcp|language-?server|lsp")


@dataclass
class Suspect:
    pid: int
    command: str
    ports: list[int]
    kept_because: str
    """Empty for a stray."""
    process: psutil.Process = field(repr=False)


def _names(process: psutil.Process) -> list[str]:
    """Its program and, for an interpreter, its script or module and that one's first word."""
    words = process.cmdline() or [process.name()]
    words = [*words[0].split()[:1], *words[1:]] if len(words) == 1 else words  # A rewritten title.
    names = [os.path.basename(word) for word in words if not word.startswith("-")] or [""]
    runs_a_script = _INTERPRETER.fullmatch(names[0])
    names = names[:1] if not runs_a_script else names[: 2 + (names[1:2] == ["manage.py"])]
    return [re.sub(r"\.[cm]?js$", "", name) for name in names]


def _in_project(context: Context, process: psutil.Process) -> bool:
    """Another repository or worktree inside this one is another project."""
    cwd = Path(process.cwd())
    own = cwd.is_relative_to(context.root) and context.repository_at(cwd) is context.repo
    return own and process.username() == psutil.Process().username()


def _holder(context: Context, process: psutil.Process) -> str:
    """Whoever still looks after it; empty if nobody does."""
    if process.terminal():
        return "it has a terminal"
    for each in (process, *process.parents()):
        if each.pid == 1 or each.name() in _ADOPTERS:
            break
        if each.environ().get("SYSTEMD_EXEC_PID") == str(each.pid):
            return "it is a service"
        if each is not process and not _only_launches(context, each):
            return f"{each.name()} ({each.pid}) still runs it"
    return ""


def _only_launches(context: Context, process: psutil.Process) -> bool:
    if not _in_project(context, process) or process in psutil.Process().parents():
        return False
    return any(_LAUNCHER.fullmatch(name) or name in DEV_TOOLS for name in _names(process))


def _suspects(
    context: Context, ports: tuple[int, ...], programs: tuple[str, ...]
) -> Iterator[Suspect]:
    spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    hosts = {host.program for host in Registry(context).hosts.values()}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid in spared or not _in_project(context, process):
                continue
            names = _names(process)
            sockets = process.net_connections("tcp")
            own_ports = sorted({s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN})
            if hosts & set(names) or any(map(_HOLDS_WORK.search, names)):
                continue
            serves = own_ports and _INTERPRETER.fullmatch(names[0])
            known = serves or (DEV_TOOLS | set(programs)) & set(names)
            if set(ports) & set(own_ports) if ports else known:
                command = context.redact(" ".join(process.cmdline()))[:200]
                yield Suspect(process.pid, command, own_ports, _holder(context, process), process)


def _with_workers(context: Context, strays: list[Suspect]) -> list[Suspect]:
    found = {stray.pid: stray for stray in strays}
    for stray in strays:
        with suppress(psutil.Error):
            for child in stray.process.children(recursive=True):
                with suppress(psutil.Error):
                    if child.pid not in found and _in_project(context, child):
                        command = context.redact(" ".join(child.cmdline()))[:200]
                        found[child.pid] = Suspect(child.pid, command, [], "", child)
    return list(found.values())


def _end(processes: list[psutil.Process]) -> list[int]:
    """Asks first, then insists. psutil refuses to signal a number that has been reused."""
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                signal(process)
        processes = psutil.wait_procs(processes, GRACE_SECONDS)[1]
    survivors = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            survivors += [process.pid] if process.status() != psutil.STATUS_ZOMBIE else []
    return survivors


@click.command()
@click.option("--yes", is_flag=True, help="End them. Without it they are only listed.")
@click.option(
    "--port", type=click.IntRange(1, 65535), multiple=True, help="Only what listens here."
)
@click.option("--pid", type=int, multiple=True, help="Only these of the listed processes.")
@click.option("--program", multiple=True, help="Count this program or script as a dev tool too.")
@click.option("--attached", is_flag=True, help="Also those that a terminal or a parent still has.")
@click.pass_obj
def cleanup_zombies(
    invocation: Invocation,
    yes: bool,
    port: tuple[int, ...],
    pid: tuple[int, ...],
    program: tuple[str, ...],
    attached: bool,
) -> Result:
    """List your dev servers and test runs in this project that nobody looks after any more."""
    context = invocation.context
    if context.home.is_relative_to(context.root):
        message = f"{context.root} holds all of your projects."
        raise HandrailError("not_a_project", message, "Run it inside one of them.")
    suspects = [each for each in _suspects(context, port, program) if not pid or each.pid in pid]
    strays = _with_workers(
        context, [each for each in suspects if attached or not each.kept_because]
    )
    kept = [each for each in suspects if each.pid not in {stray.pid for stray in strays}]
    survivors = _end([stray.process for stray in strays]) if yes else []
    fate = "ended" if yes else "stray"
    rows = [("survived" if s.pid in survivors else fate, s.pid, s.command) for s in strays]
    lines = [table(rows) or "No stray process belongs to this project."]
    lines += [printable(f"Left alone, as {s.kept_because}: {s.pid} {s.command}") for s in kept]
    lines += ["End the strays with --yes."] if strays and not yes else []
    lines += ["--attached counts those too."] if kept else []
    data = {"strays": strays, "left_alone": kept, "ended": yes, "survivors": survivors}
    return Result(data, "\n".join(lines), failed=bool(survivors))
