"""Scans in turn with Kingfisher: Python's standard library, trees and history. Also a 100 kB write.

Put `kingfisher` (`kingfisher-bin` on PyPI) on PATH, and run this in a namespace without network:
`unshare --net python benchmarks/scan.py --tree FOLDER --history CLONE`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from handrail import _client, engine
from handrail.testing import Project
from harness import HANDRAIL, in_turn, payload, run, scratch_project

NOT_SOURCE = ("site-packages", "__pycache__", "lib-dynload", "config-3*")


def peak_megabytes(argv: list[str]) -> float:
    """The most resident memory of all its processes together. Shared pages count in each."""
    process = psutil.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children(True))))
        time.sleep(0.005)
    return peak / 1e6


def cpu_milliseconds(argv: list[str], project: Project) -> float:
    """The processor time of one run, in all its processes."""
    before = psutil.Process().cpu_times()
    run(argv, project)
    after = psutil.Process().cpu_times()
    return 1000 * (sum(after[2:4]) - sum(before[2:4]))


def compare(folder: Path, project: Project, rounds: int, *, history: bool) -> None:
    peer = shutil.which("kingfisher") or sys.exit("Put kingfisher on PATH.")
    offline = ("--no-validate", "--no-update-check")
    scanners = {
        "Handrail": [HANDRAIL, "scan", str(folder), "--json", *(["--history"] if history else [])],
        "Kingfisher": [peer, "scan", str(folder), *offline],
    }
    scanners["Kingfisher"] += ["--git-history", "full" if history else "none"]
    facts = json.loads(run(scanners["Handrail"], project))["data"]["facts"]
    assert b"Findings" in run(scanners["Kingfisher"], project)
    print(f"{folder.name}, {facts['scope']}: {facts['files']} text files")
    # Handrail keeps no results between scans. Kingfisher has its compiled rules cached by now.
    times = in_turn({name: partial(run, argv, project) for name, argv in scanners.items()}, rounds)
    for name, argv in scanners.items():
        cpu, memory = cpu_milliseconds(argv, project), peak_megabytes(argv)
        print(f"  {name:11} {times[name]:6.0f} ms {cpu:6.0f} ms of CPU {memory:6.0f} MB")
    print(f"  Handrail is {times['Kingfisher'] / times['Handrail']:.2f}x as fast")


def time_a_write(library: Path, project: Project, rounds: int) -> None:
    project.policy("")
    source = (library / "http/cookiejar.py").read_text() + (library / "ftplib.py").read_text()
    socket = _client.socket_path(engine.python(), engine.socket_folder())
    arguments = {"file_path": str(project.root / "src/new.py"), "content": source[:100_000]}
    call = payload(project, "Write", **arguments)
    write = partial(_client.exchange, socket, "claude", "PreToolUse", call)
    assert write() == b"0\0\0\0"
    print(f"a 100 kB write, in the engine: {in_turn({'write': write}, rounds)['write']:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int, nargs="?", default=10)
    parser.add_argument("--tree", type=Path, nargs="+", default=[], help="Scan these as they are.")
    parser.add_argument("--history", type=Path, nargs="+", default=[], help="Scan every commit.")
    asked = parser.parse_args()
    with scratch_project() as project:
        library = Path.home() / "stdlib"
        leave_out = shutil.ignore_patterns(*NOT_SOURCE)
        shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=leave_out)
        for folder in (library, *asked.tree):
            compare(folder.resolve(), project, asked.rounds, history=False)
        for folder in asked.history:
            compare(folder.resolve(), project, asked.rounds, history=True)
        time_a_write(library, project, 10 * asked.rounds)


if __name__ == "__main__":
    main()
