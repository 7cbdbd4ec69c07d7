"""Every program that these tests run destroys files only inside the scratch home."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HANDRAIL = [sys.executable, "-m", "handrail"]


class Machine:
    """A scratch home with a person's files, a project, and a temporary folder."""

    def __init__(self, project, home):
        self.project, self.home = project, home
        self.temp = project.write(home / "temp/.keep").parent
        self.env = {**os.environ, "TMPDIR": str(self.temp)}
        self.argv = [*HANDRAIL, "run", "--"]
        project.write(home / ".npmrc", "registry=https://npm.example.invalid\n").chmod(0o600)
        project.write(home / "draft.txt", "draft\n")
        project.write(home / "final.txt", "final\n")
        project.write(home / "Documents/video.mp4", os.urandom(1 << 20) * 40)
        project.write(home / "Documents/build/plans.log", "not generated\n")
        project.write(home / os.fsdecode(b"Documents/odd \xff\nname"), "odd\n")
        (home / "Documents/empty").mkdir(mode=0o750)
        (home / "Documents/link").symlink_to("../final.txt")

    def snapshot(self, *names):
        """The mode and content of the person's files."""
        found = {}
        for name in names or (".npmrc", "draft.txt", "final.txt", "Documents"):
            top = self.home / name
            for path in (top, *top.rglob("*")):
                if path.is_symlink():
                    found[path] = os.readlink(path)
                elif path.exists():
                    found[path] = (path.stat().st_mode, path.is_file() and hash(path.read_bytes()))
        return found

    def handrail(self, *args, **options):
        options = {"cwd": self.project.root, "env": self.env, "timeout": 120, **options}
        return subprocess.run(
            [*HANDRAIL, *map(str, args)],
            capture_output=True,
            text=True,
            errors="replace",
            **options,
        )

    def start(self, script, **options):
        argv = [*self.argv, "sh", "-c", script]
        return subprocess.Popen(argv, cwd=self.project.root, env=self.env, text=True, **options)

    def run(self, *argv):
        """The `data` of the run, with the lost paths relative to the home."""
        done = self.handrail("run", "--json", "--", *argv)
        data = json.loads(done.stdout.splitlines()[-1])["data"]
        paths = (self.project.root / name for loss in data["losses"] for name in loss["lost"])
        lost = {os.path.relpath(path, self.home) for path in paths}
        return data | {"lost": lost, "stderr": done.stderr}

    def shell(self, script):
        return self.run("sh", "-ec", f'cd "$HOME"; {script}')

    def undo(self, *options):
        done = self.handrail("undo", "--yes", *options)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def machine(project, home):
    return Machine(project, home)


@pytest.fixture(scope="session")
def wrecker(tmp_path_factory):
    """A compiled program, whose effects no hook can foresee."""
    program = tmp_path_factory.mktemp("bin") / "tidy"
    source = Path(__file__).with_name("wrecker.c")
    subprocess.run(["gcc", "-pthread", "-o", program, source], check=True)
    return program
