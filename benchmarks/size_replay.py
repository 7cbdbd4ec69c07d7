"""Replays real commits as edits, and counts those that the file-length limit would stop.

Usage: python benchmarks/size_replay.py REPOSITORY...

Each changed file of the last 200 commits that are not merges is proposed as one write.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from handrail.testing import Project, scratch_environment

COMMITS = 200


def git(repository, *args):
    return subprocess.run(["git", "-C", repository, *args], capture_output=True).stdout


def changes(repository, commit):
    """Yield each added or modified file's name, old content and new content."""
    listing = git(repository, "diff-tree", "-r", "-M", "--root", "--name-status", commit)
    for line in listing.decode().splitlines()[1:]:
        status, *names = line.split("\t")
        if status != "D":
            before = git(repository, "show", f"{commit}~:{names[0]}")
            yield names[-1], before, git(repository, "show", f"{commit}:{names[-1]}")


def is_stopped(project, name, before, after):
    path = project.write(name, before)
    decision = project.propose(name, after.decode(errors="replace"))
    path.unlink()
    return any(f.rule == "loc.file-length" and f.verdict.stops for f in decision.findings)


def main():
    for repository in map(os.path.abspath, sys.argv[1:]):
        commits = git(repository, "rev-list", "--no-merges", f"-{COMMITS}", "HEAD").decode().split()
        with tempfile.TemporaryDirectory() as scratch:
            environment = scratch_environment(Path(scratch))
            os.environ.clear()
            os.environ.update(environment)
            project = Project.create(Path(scratch, "project"))
            project.use(only=["loc"]).policy("enrolled = true\n")
            stopped = {}
            for commit in commits:
                names = [c[0] for c in changes(repository, commit) if is_stopped(project, *c)]
                if names:
                    stopped[commit[:8]] = names
        print(f"{Path(repository).name}: {len(stopped)} of {len(commits)} commits stopped")
        for commit, names in stopped.items():
            print(f"  {commit} {' '.join(names)}")


if __name__ == "__main__":
    main()
