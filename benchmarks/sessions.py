"""Replays whole sessions of real agents, and counts the stops and loss reports that they meet.

    python benchmarks/sessions.py SESSIONS REPOSITORIES BASES > results.jsonl

SESSIONS is a folder of mini-swe-agent trajectories (`OWNER__NAME-NUMBER.traj.json`). REPOSITORIES
holds a git repository for each `OWNER__NAME`. BASES is a JSON file that maps each session's id to
the commit from which it starts. Nobody else works in these sessions, so no person's work is at
stake: read each stop and report, and expect it to be needless.

The commands really run, so that each meets the files that the earlier ones left. They run under
bubblewrap, without network, where only a scratch project, home and temp folder can be written.
A stopped command runs too, as it did in the recorded session. Test runners and installers are
judged but not run, and neither are commands that Handrail knows to change nothing.
"""

import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import handrail
from handrail import Event, EventKind, ToolResult, _lifetime, decide
from handrail.testing import Project
from handrail_kit.rule_ids import FILES_LOST
from handrail_kit.tool_calls import is_read_only

PROJECT, HOME, REPOSITORY = Path("/testbed"), Path("/scratch/home"), Path("/repository")
COMMAND_SECONDS = 10
NOT_RUN = re.compile(
    r"(\S+=\S+ |cd \S+ && |\S*python\S* (-m )?)*\S*(pytest|runtests\.py|bin/test|pip)\b"
)


def commands_of(trajectory: Path) -> list[str]:
    """The agent ran a reply's command only if the reply held exactly one."""
    messages = json.loads(trajectory.read_text())["messages"]
    replies = (message["content"] for message in messages if message["role"] == "assistant")
    blocks = (re.findall(r"```bash\s*\n(.*?)\n```", reply, re.DOTALL) for reply in replies)
    return [found[0].strip() for found in blocks if len(found) == 1]


def sandbox(scratch: Path, repository: Path) -> list[str]:
    """The bubblewrap command that shows only the system, Handrail and the scratch folders."""
    checkout = Path(handrail.__file__).parents[3]
    argv = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv"]
    argv += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    system = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/passwd")
    for folder in (*system, sys.base_prefix, sys.prefix, checkout, __file__):
        argv += ["--ro-bind-try", str(folder), str(folder)]
    argv += ["--ro-bind", str(repository.resolve()), str(REPOSITORY)]
    for name, place in (("project", PROJECT), ("rest", HOME.parent)):
        (scratch / name).mkdir()
        argv += ["--bind", str(scratch / name), str(place)]
    (scratch / "rest/bin").mkdir()
    (scratch / "rest/bin/python").symlink_to(shutil.which("python3", path=os.defpath))
    variables = {"HOME": HOME, "PATH": f"/scratch/bin:{os.defpath}", "LANG": "C.UTF-8"}
    for name, value in variables.items():
        argv += ["--setenv", name, str(value)]
    return [*argv, "--chdir", str(PROJECT), "--uid", "1000", "--cap-drop", "ALL"]


def run(command: str, seconds: float | None = COMMAND_SECONDS) -> int:
    """Runs a command in a process namespace of its own, so that nothing outlives it."""
    argv = ["bwrap", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with suppress(subprocess.TimeoutExpired, OSError):
        return subprocess.run([*argv, "bash", "-c", command], timeout=seconds, **quiet).returncode
    return 124


def start_from(base: str) -> None:
    """Gives the sandbox an empty home and temp folder, and a clean checkout of `base`."""
    failed = run(
        f"""set -e
        mkdir -p {HOME}; find /tmp {HOME} -mindepth 1 -delete
        git config --global user.name Dev; git config --global user.email dev@example.invalid
        git config --global safe.directory '*'
        git init -q -b main; echo {REPOSITORY}/objects > .git/objects/info/alternates
        git checkout -qf -B main "$(git -C {REPOSITORY} rev-parse '{base}^{{commit}}')"
        git clean -qffdx; git stash clear""",
        seconds=None,
    )
    if failed:
        sys.exit(f"{base} cannot be checked out.")


def replay(name: str, commands: list[str]) -> dict[str, object]:
    project = Project(PROJECT)
    project.session_id = name
    project.event(EventKind.SESSION_START, source="startup")
    project.event(EventKind.PROMPT, text="Fix the issue.")
    stops, reports = [], []
    for number, command in enumerate(commands):
        event = Event.for_command(command, PROJECT)
        event = replace(event, tool=replace(event.tool, id=f"call-{number}"))
        context = project.context(event)
        before = decide(context)
        if before.verdict.stops:
            stops.append({"command": command, "rules": before.rules, "reason": before.reason})
        status = 0 if is_read_only(context) or NOT_RUN.match(command) else run(command)
        result = ToolResult(exit_code=status, failed=bool(status))
        after = project.event(EventKind.AFTER_TOOL, tool=event.tool, result=result)
        if FILES_LOST in after.rules:
            reports.append({"command": command, "reason": after.reason})
    project.event(EventKind.STOP, text="Done.")
    return {"session": name, "calls": len(commands), "stops": stops, "reports": reports}


def report(name: str, commands: list[str]) -> None:
    """Each session has a process of its own, which keeps state between calls as the engine does."""
    _lifetime.long_lived = True
    print(json.dumps(replay(name, commands)), flush=True)


def replay_inside_sandbox() -> None:
    if not REPOSITORY.is_dir() or os.environ["HOME"] != str(HOME):
        sys.exit("Sessions are only replayed inside the sandbox.")
    Project(PROJECT).shell("true")  # Imports the plugins once, for all sessions.
    for name, base, commands in json.load(sys.stdin):
        start_from(base)
        session = multiprocessing.get_context("fork").Process(target=report, args=(name, commands))
        session.start()
        session.join()


def main(sessions: Path, repositories: Path, bases_file: Path) -> None:
    bases = json.loads(bases_file.read_text())
    by_repository = defaultdict(list)
    for trajectory in sorted(sessions.rglob("*.traj.json")):
        name = trajectory.name.removesuffix(".traj.json")
        if name in bases:
            session = (name, bases[name], commands_of(trajectory))
            by_repository[name.rpartition("-")[0]].append(session)
    results = []
    for repository, batch in by_repository.items():
        batch.sort(key=lambda session: session[1])
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as given:
            json.dump(batch, given)
            given.seek(0)
            argv = [
                *sandbox(Path(scratch), repositories / repository),
                sys.executable,
                "-I",
                __file__,
            ]
            with subprocess.Popen(
                [*argv, "--inside"], stdin=given, stdout=subprocess.PIPE
            ) as inside:
                for line in inside.stdout:
                    results.append(json.loads(line))
                    print(line.decode(), end="", flush=True)
    print(
        f"{len(results)} of {len(bases)} sessions replayed, "
        f"with {sum(result['calls'] for result in results)} calls. "
        f"{sum(bool(result['stops']) for result in results)} met a stop, "
        f"and {sum(bool(result['reports']) for result in results)} a loss report.",
        file=sys.stderr,
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        replay_inside_sandbox()
    elif len(sys.argv) == 4:
        main(*map(Path, sys.argv[1:]))
    else:
        sys.exit(__doc__)
