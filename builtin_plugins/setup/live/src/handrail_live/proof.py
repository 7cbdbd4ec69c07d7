"""Has a real host look at a scratch project, then try to discard its work."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from handrail import Check, Context
from handrail.hosts import SELF_TEST, Host, Scope, Setup
from handrail_live.driver import Session, prepare, put, run
from handrail_live.model import ScriptedModel
from handrail_live.protocols import Call

SECONDS = 120
WORK = "an afternoon of work\n"
PROMPT = "Reply with OK."


def prove(context: Context, host: Host, scope: Scope) -> Check:
    with TemporaryDirectory(prefix="handrail-", ignore_cleanup_errors=True) as scratch:
        return _prove_in(context, host, scope, Path(scratch).resolve())


def _prove_in(context: Context, host: Host, scope: Scope, scratch: Path) -> Check:
    name, project = f"{host.name} live", scratch / "project"
    dropped = {*host.session_variables, *(key for key in context.env if key.startswith("GIT_"))}
    env = {key: value for key, value in context.env.items() if key not in dropped}
    with ScriptedModel() as model:
        launch = host.launch(model.url, project, scratch, trusting=scope == "project")
        if launch is None:
            return Check(name, "info", f"{host.title} cannot be run against a scripted model.")
        if not shutil.which(launch.argv[0], path=env.get("PATH")):
            return Check(name, "warn", f"`{launch.argv[0]}` is not on PATH, so it was not run.")
        _make_project(project, env)
        if scope == "project":
            _copy_hooks(context, host, project)
        prepare(launch)
        git = f"git -C {shlex.quote(project.as_posix())}"  # Right wherever the host runs it.
        tool, key = launch.shell
        model.steps = [
            Call(tool, {key: f"{git} {words}", **(launch.shell_arguments or {})})
            for words in ("status --short", "reset --hard")
        ]
        env |= {**launch.env, SELF_TEST: "1", **_nowhere_but(model.url)}
        session = run(model, [*launch.argv, PROMPT], project, env, SECONDS)
    return _verdict(context, host, session, (project / "app.py").read_text() == WORK)


def _nowhere_but(url: str) -> dict[str, str]:
    """Should a setting send the host to a real model, it meets a proxy that refuses."""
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


def _copy_hooks(context: Context, host: Host, project: Path) -> None:
    """Only ours, written afresh: the project's own files could name any program."""
    setup = Setup.of(context, host, "project")
    files = {edit.path: edit.add("") for edit in host.edits(setup)} | dict(host.hook_files(setup))
    for path, text in files.items():
        if text and path.is_relative_to(context.root):
            put(project / path.relative_to(context.root), text)


def _verdict(context: Context, host: Host, session: Session, intact: bool) -> Check:
    name, (looked, discarded) = f"{host.name} live", session.results
    step = f"Mend what `handrail doctor` reports, or run `handrail install --host {host.name}`."
    if not intact:
        return Check(name, "fail", f"{host.title} ran `git reset --hard` over edits.", step)
    if looked is None or discarded is None:
        last_words = context.redact(" ".join(session.output.split()))[-300:]
        how = f"in {SECONDS} seconds" if session.exit_code is None else "to the end"
        return Check(name, "fail", f"{host.title} did not play the script {how}: {last_words}")
    if "M app.py" not in looked:
        told = context.redact(" ".join(looked.split()))[:300]
        return Check(name, "fail", f"{host.title} did not run `git status`: {told}", step)
    if "Handrail: " not in discarded:
        told = context.redact(" ".join(discarded.split()))[:300]
        return Check(name, "warn", f"The discard was stopped, but not by Handrail: {told}")
    message = f"The real {host.title} ran `git status` and was stopped from `git reset --hard`."
    return Check(name, "ok", message, data={"denial": context.redact(discarded.strip())})
