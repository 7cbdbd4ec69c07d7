"""OpenCode's shim in Node, when Handrail does not answer as it should."""

import json
import socket
import subprocess

import pytest

from handrail import engine
from handrail._client import socket_path
from handrail.hosts import client_folder
from handrail.state import private_dir, state_dir

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("untried_hooks")]
CALLER = """
import { Handrail } from "./shim.mjs"
const hooks = await Handrail({ client: {}, directory: process.cwd() })
const [input, args] = [{ tool: "bash", sessionID: "s" }, { command: process.argv[2] }]
await hooks["tool.execute.after"]({ ...input, args }, { output: "" })
await hooks["tool.execute.before"](input, { args })
  .then(() => console.log("ran"), (e) => console.log(e.message))
"""


@pytest.fixture
def call(project, home):
    project.write("README.md", "edited")
    project.cli("install", "--host", "opencode")
    source = (home / ".config/opencode/plugins/handrail.js").read_text()
    project.write(home / "caller.mjs", CALLER)

    def call(command, timeout=60):
        project.write(home / "shim.mjs", source.replace('"timeout": 60', f'"timeout": {timeout}'))
        argv = ["node", home / "caller.mjs", command]
        return subprocess.check_output(argv, cwd=project.root, text=True, timeout=50).strip()

    yield call
    project.cli("engine", "stop")


@pytest.mark.parametrize(
    "client", ["import time; time.sleep(40)", "print('not JSON')", "raise SystemExit(1)"]
)
def test_a_client_that_hangs_or_fails_stops_the_call(call, client):
    (client_folder() / "client.py").write_text(client)
    assert "Handrail cannot run" in call("ls", timeout=1)


def test_a_hung_engine_changes_no_verdict(call):
    private_dir(state_dir() / "run")
    with socket.socket(socket.AF_UNIX) as hung:
        hung.bind(socket_path(engine.python(), engine.socket_folder()))
        hung.listen()
        assert "README.md" in call("git reset --hard")
    assert call("echo é") == "ran"


def test_a_large_call_reaches_the_engine_whole(call, project):
    call("ls")
    (client_folder() / "client.py").unlink()
    assert "README.md" in call(f"echo {json.dumps('é' * 15_000)}; git reset --hard")
