"""A first scan of Python's standard library, in turn with Kingfisher, and a 100 kB write.

Put `kingfisher` (`kingfisher-bin` on PyPI) on PATH, and run this in a namespace without network:
`unshare --net python benchmarks/scan.py`.
"""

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
from harness import HANDRAIL, in_turn, payload, run, scratch_project

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 10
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


def main() -> None:
    peer = shutil.which("kingfisher") or sys.exit("Put kingfisher on PATH.")
    with scratch_project() as project:
        tree = Path.home() / "stdlib"
        leave_out = shutil.ignore_patterns(*NOT_SOURCE)
        shutil.copytree(sysconfig.get_path("stdlib"), tree, ignore=leave_out)
        size = sum(path.stat().st_size for path in tree.rglob("*") if path.is_file())
        scanners = {
            "Handrail": [HANDRAIL, "scan", str(tree), "--json"],
            "Kingfisher": [peer, "scan", str(tree), "--no-validate", "--no-update-check"],
        }
        found = json.loads(run(scanners["Handrail"], project))["data"]
        assert b"Findings" in run(scanners["Kingfisher"], project)
        print(f"{size / 1e6:.0f} MB, {found['facts']['files']} text files")
        # Handrail keeps nothing between scans. Kingfisher has its compiled rules cached by now.
        times = in_turn({name: partial(run, a, project) for name, a in scanners.items()}, ROUNDS)
        for name, argv in scanners.items():
            print(f"{name:11} {times[name]:6.0f} ms {peak_megabytes(argv):6.0f} MB")
        print(f"Handrail is {times['Kingfisher'] / times['Handrail']:.2f}x as fast")

        project.policy("")
        source = (tree / "http/cookiejar.py").read_text() + (tree / "ftplib.py").read_text()
        socket = _client.socket_path(engine.python(), engine.socket_folder())
        arguments = {"file_path": str(project.root / "src/new.py"), "content": source[:100_000]}
        call = payload(project, "Write", **arguments)
        write = partial(_client.exchange, socket, "claude", "PreToolUse", call)
        assert write() == b"0\0\0\0"
        taken = in_turn({"write": write}, 10 * ROUNDS)["write"]
        print(f"a 100 kB write, in the engine: {taken:.1f} ms")


if __name__ == "__main__":
    main()
