import os
import subprocess

import pytest

from handrail_kit import processes


def test_run_gives_status_and_output(tmp_path):
    argv = ["sh", "-c", "cat; echo oops >&2; exit 3"]
    done = processes.run(argv, cwd=tmp_path, env=os.environ, timeout=60, stdin=b"hello")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"hello", b"oops\n")


def test_a_timeout_ends_the_children_too(tmp_path):
    os.mkfifo(tmp_path / "held")
    reader = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    argv = ["sh", "-c", "(echo started; exec sleep 600) > held & wait"]
    with pytest.raises(subprocess.TimeoutExpired):
        processes.run(argv, cwd=tmp_path, env=os.environ, timeout=1)
    os.set_blocking(reader, True)
    with open(reader, "rb") as pipe:
        assert pipe.read() == b"started\n"  # The pipe ends only once the child has.
