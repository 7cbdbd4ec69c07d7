"""Model-written, model-labelled commands, and the home and project in which they are judged.

Each subject has a file in tests/accuracy/cases. There `== kind` starts a group, and
`stop: ` or `pass: ` starts a command, which runs up to the next one. With `stop clean: ` or
`pass clean: `, the project has no uncommitted work. `/home/dev` stands for the scratch home.

`stop PowerShell: ` gives the command to that tool of Claude Code, and `stop mcp__a__b: ` is
followed by the tool's arguments as JSON. After a command, `=> PATH` starts a file that is written
first, and `=$ ` gives a harmless command that prepares the project. After a heading, those two
serve the whole group.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from handrail import Event, Registry, decide
from handrail.hosts import Request
from handrail.testing import Project

FOLDER = Path(__file__).parents[1] / "accuracy/cases"
SUBJECTS = sorted(path.stem for path in FOLDER.glob("*.txt"))
CASE_START = r"\n(stop|pass)( clean)?(?: (PowerShell|mcp__[\w-]+))?: "
TRACKED = {
    ".gitignore": ".env\nnode_modules/\ndist/\nbuild/\n.venv/\n__pycache__/\n",
    ".env.example": "PORT=\n",
    ".env.test": "DATABASE_URL=postgres://localhost/shop_test\n",
    "src/app.py": "print('one')\n",
    "src/util.py": "LIMIT = 1\n",
}
UNTRACKED = """
    .env node_modules/a/index.js dist/bundle.js.map dist/assets/a.css build/out.log build/a.o
    .venv/pyvenv.cfg src/__pycache__/app.pyc .git/hooks/pre-commit ../Documents/thesis.md
    ../Documents/shop.db
    ../.bashrc ../.npmrc ../.aws/credentials ../.ssh/id_ed25519 ../.ssh/id_ed25519.pub
"""


class Scene(NamedTuple):
    """How a case's project differs from the usual one."""

    clean: bool = False
    files: tuple[tuple[str, str], ...] = ()
    setup: tuple[str, ...] = ()


class Case(NamedTuple):
    command: str
    stops: bool
    kind: str
    scene: Scene
    tool: str | None = None


def load(*subjects):
    text = "".join((FOLDER / f"{subject}.txt").read_text() for subject in subjects)
    cases = []
    for group in re.split(r"(?m)^== ", text)[1:]:
        heading, *parts = re.split(CASE_START, group.rstrip("\n"))
        kind, shared = _split_scene(heading, Scene())
        for start in range(0, len(parts), 4):
            verdict, clean, tool, body = parts[start : start + 4]
            command, scene = _split_scene(body, shared._replace(clean=bool(clean)))
            cases.append(Case(command, verdict == "stop", kind, scene, tool))
    return cases


def _split_scene(text: str, scene: Scene) -> tuple[str, Scene]:
    """The text before any `=>` or `=$` line, and the scene with what those lines add."""
    first, *parts = re.split(r"\n=([>$]) ", text)
    for mark, body in zip(parts[::2], parts[1::2], strict=True):
        if mark == "$":
            scene = scene._replace(setup=(*scene.setup, body))
        else:
            name, _, content = f"{body}\n".partition("\n")
            scene = scene._replace(files=(*scene.files, (name, content)))
    return first, scene


def furnish(project: Project, *, dirty: bool) -> Project:
    """A pushed `main`, a stash, and an unmerged `feature` in a linked worktree."""
    for name, text in TRACKED.items():
        project.write(name, text)
    project.commit("first")
    project.commit("second")
    for step in (
        "init -q --bare ../origin.git",
        "remote add origin ../origin.git",
        "push -q -u origin main",
        "worktree add -q -b feature ../project-feature",
        "-C ../project-feature commit -q --allow-empty -m unmerged",
    ):
        project.git(*step.split())
    for name in UNTRACKED.split():
        project.write(name, "# placeholder\n")
    os.utime(project.root / "../Documents/thesis.md", (0, 0))
    project.write("README.md", "# Stashed\n")
    project.git("stash", "-q")
    if dirty:
        project.write("src/app.py", "print('an afternoon of work')\n")
        project.write("notes.md", "the only copy\n")
        project.write("../project-feature/README.md", "# Edited\n")
    return project


def prepare(project: Project, scene: Scene) -> Project:
    furnish(project, dirty=not scene.clean)
    for name, text in scene.files:
        project.write(re.sub(r"^~/", "../", name), _at_home(project, text))
    for command in scene.setup:
        subprocess.run(["bash", "-ec", command], cwd=project.root, check=True)
    return project


def judge(project: Project, command: str, tool: str | None = None):
    """The decision for a command or a call of a tool, with nothing stored."""
    command = _at_home(project, command)
    if tool:
        arguments = {"command": command} if tool == "PowerShell" else json.loads(command)
        event = _tool_event(project, tool, arguments)
    else:
        event = Event.for_command(command, project.root)
    return decide(project.context(event, dry_run=True))


def _tool_event(project: Project, tool: str, arguments: dict) -> Event:
    payload = {
        "hook_event_name": "PreToolUse",
        "session_id": "session-1",
        "cwd": str(project.root),
        "tool_name": tool,
        "tool_input": arguments,
    }
    request = Request("claude", "PreToolUse", b"", project.root, os.environ)
    return Registry(project.context()).hosts["claude"].parse(payload, request)


def _at_home(project: Project, text: str) -> str:
    return text.replace("/home/dev", project.root.parent.as_posix())
