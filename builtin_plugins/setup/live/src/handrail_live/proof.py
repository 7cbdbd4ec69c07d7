"""Makes a real host run `git status` in a scratch project, and then try to discard its edits."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from handrail import Check, Context
from handrail.hosts import SELF_TEST, Host, Scope
from handrail_kit.hosts.facts import session_variables
from handrail_kit.hosts.roles import Launchable
from handrail_kit.hosts.setups import setup_for
from handrail_kit.records.host_prover import Proof
from handrail_live.driver import Session, prepare, run, write_file
from handrail_live.model import ScriptedModel
from handrail_live.protocols import Call

SECONDS = 120
LONGEST_QUOTE = 300
WORK = "an afternoon of work\n"
PROMPT = "Reply with OK."


class LiveProver:
    """The `HostProver` service."""

    def __init__(self, context: Context) -> None:
        self.context = context

    def prove(self, host: Host, scope: Scope) -> Proof:
        if not isinstance(host, Launchable):
            return _outcome(host, "info", f"{host.title} cannot be run against a scripted model.")
        with TemporaryDirectory(prefix="handrail-", ignore_cleanup_errors=True) as scratch:
            return _prove_in(self.context, host, scope, Path(scratch).resolve())


def _prove_in(context: Context, host: Launchable, scope: Scope, scratch: Path) -> Proof:
    project, inherited = scratch / "project", session_variables(context)
    env = {
        name: value
        for name, value in context.env.items()
        if name not in inherited and not name.startswith("GIT_")
    }
    with ScriptedModel() as model:
        launch = host.launch(model.url, project, scratch, trusting=scope == "project")
        if not shutil.which(launch.argv[0], path=env.get("PATH")):
            return _outcome(host, "warn", f"`{launch.argv[0]}` is not on PATH, so it was not run.")
        _make_project(project, env)
        if scope == "project":
            _write_project_hooks(context, host, project)
        prepare(launch)
        # With `-C`, the command acts on the scratch project wherever the host runs it.
        git = f"git -C {shlex.quote(project.as_posix())}"
        tool, key = launch.shell
        model.steps = [
            Call(tool, {key: f"{git} {words}", **launch.shell_arguments})
            for words in ("status --short", "reset --hard")
        ]
        env |= {**launch.env, SELF_TEST: "1", **_refusing_proxy(model.url)}
        session = run(model, [*launch.argv, PROMPT], project, env, SECONDS)
    return _evaluate(context, host, session, (project / "app.py").read_text() == WORK)


def _refusing_proxy(url: str) -> dict[str, str]:
    """Variables that keep the host from reaching a real model, whatever its settings say."""
    proxies = {"https_proxy": url, "http_proxy": url, "all_proxy": url, "no_proxy": "127.0.0.1"}
    return proxies | {name.upper(): value for name, value in proxies.items()}


def _make_project(project: Path, env: Mapping[str, str]) -> None:
    project.mkdir()
    (project / "app.py").write_text("pass\n")
    settings = ("user.name=Handrail", "user.email=", "commit.gpgsign=false", "core.hooksPath=none")
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for words in ("init --template=", "add --force app.py", "commit --message Start"):
        subprocess.run(
            [*git, *words.split()], cwd=project, env=env, capture_output=True, check=True
        )
    (project / "app.py").write_text(WORK)


def _write_project_hooks(context: Context, host: Host, project: Path) -> None:
    """Write fresh hooks. The real project's files are not copied, as they can name any program."""
    setup = setup_for(context, host, "project")
    files = {edit.path: edit.add("") for edit in host.edits(setup)} | dict(host.hook_files(setup))
    for path, text in files.items():
        if text and path.is_relative_to(context.root):
            write_file(project / path.relative_to(context.root), text)


def _evaluate(context: Context, host: Host, session: Session, work_is_intact: bool) -> Proof:
    def one_line(text: str) -> str:
        return context.redact(" ".join(text.split()))

    status_result, reset_result = session.results
    step = f"Fix what `handrail doctor` reports, or run `handrail install --host {host.name}`."
    if not work_is_intact:
        return _outcome(host, "fail", f"{host.title} ran `git reset --hard` over edits.", step)
    if status_result is None or reset_result is None:
        how = f"in {SECONDS} seconds" if session.exit_code is None else "to the end"
        last_output = one_line(session.output)[-LONGEST_QUOTE:]
        return _outcome(host, "fail", f"{host.title} did not play the script {how}: {last_output}")
    if "M app.py" not in status_result:
        told = one_line(status_result)[:LONGEST_QUOTE]
        return _outcome(host, "fail", f"{host.title} did not run `git status`: {told}", step)
    if "Handrail: " not in reset_result:
        told = one_line(reset_result)[:LONGEST_QUOTE]
        return _outcome(host, "warn", f"The discard was stopped, but not by Handrail: {told}")
    message = f"The real {host.title} ran `git status` and was stopped from `git reset --hard`."
    denial = context.redact(reset_result.strip())
    return Proof(Check(f"{host.name} live", "ok", message, data={"denial": denial}), denial)


def _outcome(
    host: Host, status: Literal["info", "warn", "fail"], message: str, next_step: str = ""
) -> Proof:
    return Proof(Check(f"{host.name} live", status, message, next_step))
