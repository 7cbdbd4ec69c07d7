"""Model-written, model-labelled commands, and the home and project in which they are judged.

Each subject has a file in tests/accuracy/cases. There `== kind` starts a group, and
`stop: ` or `pass: ` starts a command, which runs up to the next one. With `stop clean: ` or
`pass clean: `, the project has no uncommitted work. `/home/dev` stands for the scratch home.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from handrail import Event, decide
from handrail.testing import Project

FOLDER = Path(__file__).parents[1] / "accuracy/cases"
SUBJECTS = sorted(path.stem for path in FOLDER.glob("*.txt"))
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


class Case(NamedTuple):
    command: str
    stops: bool
    clean: bool
    kind: str


def load(*subjects):
    text = "".join((FOLDER / f"{subject}.txt").read_text() for subject in subjects)
    cases = []
    for group in re.split(r"(?m)^== ", text)[1:]:
        kind, *parts = re.split(r"\n(stop|pass)( clean)?: ", group.rstrip("\n"))
        triples = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
        cases += [
            Case(command, word == "stop", bool(clean), kind) for word, clean, command in triples
        ]
    return cases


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


def judge(project: Project, command: str):
    """The decision for a command, with nothing stored."""
    event = Event.for_command(
        command.replace("/home/dev", project.root.parent.as_posix()), project.root
    )
    return decide(project.context(event, dry_run=True))
