"""What `handrail run` costs: each workload with and without it, in turn, in a scratch home.

Usage: python benchmarks/run.py [WORKLOAD...]

The packages are downloaded once, with this machine's own pip and npm settings. The timed installs
are offline, so that the network does not hide the overhead. It needs gcc, make and npm.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from harness import HANDRAIL, scratch_project

OUTER_ENV = dict(os.environ)
PIP_PACKAGES = "django sqlalchemy sphinx pytest"
NPM_PACKAGES = "eslint webpack jest typescript"
FILES_TO_REMOVE = 50_000


class Workload(NamedTuple):
    command: str
    reset: str = "true"
    """Runs before each timed command."""
    rounds: int = 5


def shell(command: str, folder: Path, env: dict[str, str] | None = None, *prefix: str) -> float:
    started = time.perf_counter()
    done = subprocess.run([*prefix, "sh", "-ec", command], cwd=folder, env=env, capture_output=True)
    if done.returncode:
        sys.exit(f"{command} failed: {(done.stdout + done.stderr).decode()[-2000:]}")
    return time.perf_counter() - started


def pip_download(folder: Path, arguments: str) -> None:
    shell(
        f"{sys.executable} -m venv tools; tools/bin/pip download -d got {arguments}",
        folder,
        OUTER_ENV,
    )


def unpack_source(folder: Path, package: str) -> None:
    pip_download(folder, f"--no-deps --no-binary {package.partition('=')[0]} {package}")
    with tarfile.open(next(folder.glob("got/*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
        (folder / archive.getnames()[0].partition("/")[0]).rename(folder / "source")


def start_up(_: Path) -> Workload:
    return Workload("true", rounds=20)


def pip_install(folder: Path) -> Workload:
    pip_download(folder, PIP_PACKAGES)
    install = f".venv/bin/pip install --no-index --find-links got {PIP_PACKAGES}"
    return Workload(install, reset=f"rm -rf .venv; {sys.executable} -m venv .venv")


def npm_ci(folder: Path) -> Workload:
    options = "--cache .cache --no-audit --no-fund --ignore-scripts --no-update-notifier"
    options += " --omit-lockfile-registry-resolved=false"
    shell(f"echo '{{}}' >package.json; npm install {options} {NPM_PACKAGES}", folder, OUTER_ENV)
    return Workload(f"npm ci --offline {options}", reset="rm -rf node_modules")


def c_build(folder: Path) -> Workload:
    """Lua, as the source distribution of `lupa` contains it."""
    unpack_source(folder, "lupa==2.4")
    build = "make -C source/third-party/lua54 -j2 o MYCFLAGS= CFLAGS=-O2"
    return Workload(build, reset="find source -name '*.o' -delete")


def test_suite(folder: Path) -> Workload:
    """The tests of `cookiecutter`, most of which create and remove project folders."""
    unpack_source(folder, "cookiecutter==2.6.0")
    shell(
        "tools/bin/pip install ./source pytest pytest-cov pytest-mock freezegun", folder, OUTER_ENV
    )
    return Workload("cd source; ../tools/bin/python -m pytest -q --no-cov || test $? = 1")


def remove_tree(folder: Path) -> Workload:
    for number in range(FILES_TO_REMOVE):
        file = folder / f"original/{number // 500}/{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{number}\n")
    return Workload('rm -rf "$HOME/tree"', reset='cp -r original "$HOME/tree"; sync', rounds=3)


WORKLOADS: dict[str, Callable[[Path], Workload]] = {
    each.__name__: each
    for each in (start_up, pip_install, npm_ci, c_build, test_suite, remove_tree)
}


def supervisor_megabytes(workload: Workload, folder: Path) -> float:
    """The supervisor's resident memory at the end of the workload."""
    shell(workload.reset, folder)
    argv = [
        HANDRAIL,
        "run",
        "sh",
        "-c",
        f"({workload.command}) >/dev/null 2>&1; echo $PPID; read _",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=folder, **pipes) as running:
        memory = psutil.Process(int(running.stdout.readline())).memory_info().rss
        running.communicate(b"\n")
    return memory / 1e6


def main() -> None:
    for name in sys.argv[1:] or WORKLOADS:
        with scratch_project(files=0) as project:
            workload = WORKLOADS[name](project.root)
            times: dict[tuple[str, ...], list[float]] = {(): [], (HANDRAIL, "run"): []}
            for _ in range(workload.rounds):
                for prefix, taken in times.items():
                    shell(workload.reset, project.root)
                    taken.append(shell(workload.command, project.root, None, *prefix))
            plain, covered = map(statistics.median, times.values())
            memory = supervisor_megabytes(workload, project.root)
            ratio = (
                f"{covered / plain:.2f}x" if plain > 0.1 else f"+{(covered - plain) * 1000:.0f} ms"
            )
            print(f"{name}: {plain:.2f} s alone, {covered:.2f} s covered, {ratio}, {memory:.0f} MB")


if __name__ == "__main__":
    if missing := [name for name in ("gcc", "make", "npm") if not shutil.which(name)]:
        sys.exit(f"Install {', '.join(missing)} first.")
    main()
