"""What the installed hostspecs know about their hosts, for other plugins."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar, cast

from handrail import Context, HandrailError, Registry
from handrail.hosts import Adapter, Host
from handrail_kit.hosts._skills import SHARED_SKILLS
from handrail_kit.hosts.roles import Footprint, InstructionLoader

__all__ = [
    "host_named",
    "hosts_with",
    "instructions_given",
    "login_files",
    "project_folders",
    "running_hosts",
    "session_variables",
]

_Role = TypeVar("_Role", bound=Adapter)


def hosts_with(context: Context, role: Callable[..., _Role]) -> dict[str, _Role]:
    """The hosts that have a role, such as `Host` or `Reviewer`, by name."""
    wanted = cast("type[_Role]", role)  # mypy accepts an abstract class only as a callable.
    return {
        name: host for name, host in Registry(context).hosts.items() if isinstance(host, wanted)
    }


def host_named(context: Context, name: str) -> Host:
    """The installable host that a user named. Raises `HandrailError` if there is none."""
    hosts = hosts_with(context, Host)
    if name not in hosts:
        hint = (
            f"Installed hostspecs: {', '.join(sorted(hosts)) or 'none'}. "
            "For an agent without hooks, run `handrail install --skills-only`."
        )
        raise HandrailError("unknown_host", f"There is no host '{name}'.", hint)
    return hosts[name]


def project_folders(context: Context) -> set[str]:
    """The folders with agents' settings or skills, such as `.claude`, relative to a project."""
    hosts = hosts_with(context, Footprint).values()
    shared = SHARED_SKILLS.partition("/")[0]
    return {shared, *(name for host in hosts for name in host.project_folders())}


def login_files(context: Context) -> list[Path]:
    """The files on this machine in which hosts keep credentials. They need not exist."""
    hosts = hosts_with(context, Footprint).values()
    return [path for host in hosts for path in host.login_files(context)]


def session_variables(context: Context) -> set[str]:
    """The environment variables that any host sets for its agent's commands."""
    hosts = hosts_with(context, Footprint).values()
    return {name for host in hosts for name in host.session_variables}


def running_hosts(context: Context) -> list[str]:
    """The names of the hosts whose agent, judging by the environment, started this command."""
    hosts = hosts_with(context, Footprint).values()
    return [host.name for host in hosts if any(map(context.env.get, host.session_variables))]


def instructions_given(context: Context, folder: Path) -> Collection[str]:
    """The instruction files in `folder` that the event's host gives the agent after this call."""
    host, tool = Registry(context).hosts.get(context.event.host), context.event.tool
    if isinstance(host, InstructionLoader):
        return host.instructions_given(context, folder)
    if host and tool and tool.kind == "read":
        return host.capabilities.nested_instructions
    return ()
