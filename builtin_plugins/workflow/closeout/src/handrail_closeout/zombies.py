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

from handrail import Context, HandrailError, lazy_pattern
from handrail.cli import Invocation, Result, printable, table
from handrail.hosts import Host
from handrail_kit.hosts.facts import hosts_with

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
_INIT_PROCESSES = frozenset(("systemd", "launchd", "init", "tini", "docker-init", "dumb-init"))
_NEVER_STRAY = lazy_pattern(r"jupyter|ipykernel|marimo|handrail|mcp|language-?server|lsp")


@dataclass
class Candidate:
    pid: int
    command: str
    ports: list[int]
    kept_because: str
    """Why the process is not a stray. This is empty for a stray."""
    process: psutil.Process = field(repr=False)


def _names(process: psutil.Process) -> list[str]:
    """The program's name and, for an interpreter, the name of its script or module."""
    words = process.cmdline() or [process.name()]
    if len(words) == 1:  # The process has replaced its arguments with a title.
        words = words[0].split()[:1]
    names = [os.path.basename(word) for word in words if not word.startswith("-")] or [""]
    if not _INTERPRETER.fullmatch(names[0]):
        names = names[:1]
    elif names[1:2] == ["manage.py"]:  # Django's subcommand, such as `runserver`, counts too.
        names = names[:3]
    else:
        names = names[:2]
    return [re.sub(r"\.[cm]?js$", "", name) for name in names]


def _in_project(context: Context, process: psutil.Process) -> bool:
    """Whether the process is this user's and runs in this project, not in a nested repository."""
    cwd = Path(process.cwd())
    own = cwd.is_relative_to(context.root) and context.repository_at(cwd) is context.repo
    return own and process.username() == psutil.Process().username()


def _reason_to_keep(context: Context, process: psutil.Process) -> str:
    """Says what the process is still attached to. Empty if it has been abandoned."""
    if process.terminal():
        return "it has a terminal"
    for each in (process, *process.parents()):
        if each.pid == 1 or each.name() in _INIT_PROCESSES:
            break
        if each.environ().get("SYSTEMD_EXEC_PID") == str(each.pid):
            return "it is a service"
        if each is not process and not _only_launches(context, each):
            return f"{each.name()} ({each.pid}) still runs it"
    return ""


def _only_launches(context: Context, process: psutil.Process) -> bool:
    """Whether a parent is a mere wrapper, such as `npm` or `sh`, and not a real owner."""
    if not _in_project(context, process) or process in psutil.Process().parents():
        return False
    return any(_LAUNCHER.fullmatch(name) or name in DEV_TOOLS for name in _names(process))


def _candidates(
    context: Context, ports: tuple[int, ...], programs: tuple[str, ...]
) -> Iterator[Candidate]:
    spared = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    hosts = {host.program for host in hosts_with(context, Host).values()}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid in spared or not _in_project(context, process):
                continue
            names = _names(process)
            sockets = process.net_connections("tcp")
            own_ports = sorted({s.laddr.port for s in sockets if s.status == psutil.CONN_LISTEN})
            if hosts & set(names) or any(map(_NEVER_STRAY.search, names)):
                continue
            serves = own_ports and _INTERPRETER.fullmatch(names[0])
            known = serves or (DEV_TOOLS | set(programs)) & set(names)
            is_wanted = set(ports) & set(own_ports) if ports else known
            if is_wanted:
                command = context.redact(" ".join(process.cmdline()))[:200]
                yield Candidate(
                    process.pid, command, own_ports, _reason_to_keep(context, process), process
                )


def _with_workers(context: Context, strays: list[Candidate]) -> list[Candidate]:
    found = {stray.pid: stray for stray in strays}
    for stray in strays:
        with suppress(psutil.Error):
            for child in stray.process.children(recursive=True):
                with suppress(psutil.Error):
                    if child.pid not in found and _in_project(context, child):
                        command = context.redact(" ".join(child.cmdline()))[:200]
                        found[child.pid] = Candidate(child.pid, command, [], "", child)
    return list(found.values())


def _end(processes: list[psutil.Process]) -> list[int]:
    """Sends SIGTERM and then SIGKILL, and returns the ids of the processes that survive.

    psutil refuses to signal a process id that has been reused in the meantime.
    """
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.Error):
                signal(process)
        processes = psutil.wait_procs(processes, GRACE_SECONDS)[1]
    survivors = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                survivors.append(process.pid)
    return survivors


@click.command()
@click.option("--yes", is_flag=True, help="End them. Without it they are only listed.")
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    multiple=True,
    help="Only processes that listen on this port.",
)
@click.option("--pid", type=int, multiple=True, help="Only these of the listed processes.")
@click.option("--program", multiple=True, help="Count this program or script as a dev tool too.")
@click.option(
    "--attached", is_flag=True, help="Include processes that have a terminal or a parent."
)
@click.pass_obj
def cleanup_zombies(
    invocation: Invocation,
    yes: bool,
    port: tuple[int, ...],
    pid: tuple[int, ...],
    program: tuple[str, ...],
    attached: bool,
) -> Result:
    """List your dev servers and test runs in this project that have been abandoned."""
    context = invocation.context
    if context.home.is_relative_to(context.root):
        message = f"{context.root} holds all of your projects."
        raise HandrailError("not_a_project", message, "Run it inside one of them.")
    candidates = [
        each for each in _candidates(context, port, program) if not pid or each.pid in pid
    ]
    strays = _with_workers(
        context, [each for each in candidates if attached or not each.kept_because]
    )
    stray_ids = {stray.pid for stray in strays}
    kept = [each for each in candidates if each.pid not in stray_ids]
    survivors = _end([stray.process for stray in strays]) if yes else []
    data = {"strays": strays, "left_alone": kept, "ended": yes, "survivors": survivors}
    return Result(data, _summary(strays, kept, survivors, ended=yes), failed=bool(survivors))


def _summary(
    strays: list[Candidate], kept: list[Candidate], survivors: list[int], *, ended: bool
) -> str:
    outcome = "ended" if ended else "stray"
    rows = [("survived" if s.pid in survivors else outcome, s.pid, s.command) for s in strays]
    lines = [table(rows) or "No stray process belongs to this project."]
    lines += [printable(f"Left alone, as {s.kept_because}: {s.pid} {s.command}") for s in kept]
    if strays and not ended:
        lines.append("End the strays with --yes.")
    if kept:
        lines.append("--attached counts those too.")
    return "\n".join(lines)
