import shlex
import sys

import pytest

RESETS = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
LEAVES = "import os\ndef pytest_sessionfinish():\n    os._exit(0)\n"


@pytest.mark.parametrize(("conftest", "option"), [(RESETS, "-qq"), (LEAVES, ""), (LEAVES, "-v")])
def test_a_conftest_cannot_hide_a_failure_from_verify(project, conftest, option):
    command = f"{shlex.quote(sys.executable)} -m pytest --disable-plugin-autoload {option}"
    project.user_policy(f"[verify]\ntest = [{command!r}]")
    project.write("conftest.py", conftest)
    project.write("test_a.py", "def test_a():\n    assert 0\n\ndef test_b():\n    assert 1\n")
    verified = project.cli("verify", "--no-write", "--json")
    (test,) = (check for check in verified.data["checks"] if check["kind"] == "test")
    assert (verified.exit_code, test["exit_code"]) == (1, 0)
    assert test["counts"] == {"passed": 1, "failed": 1, "skipped": 0}
