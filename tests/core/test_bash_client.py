"""The bash client answers as the Python client does, and only the user can use its port."""

import json
import socket
import sys
import threading
from pathlib import Path

import pytest

from handrail.hosts import client_folder
from support.installed import Environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the bash client is for Linux")

ECHO_GATE = """
    seen = [command, context.env.get("NOTE")]
    yield Finding("echo", "deny", " ".join(os.fsencode(text or "").hex() for text in seen))
"""


@pytest.fixture
def installed(project, tmp_path):
    environment = Environment(project, tmp_path / "env")
    environment.add_gate("echo", ECHO_GATE)
    environment.cli("install", "--host", "claude")
    # From here on, a call that reaches the Python client is easy to tell.
    (client_folder() / "client.py").write_text("import sys; print(len(sys.stdin.buffer.read()))")
    yield environment
    environment.cli("engine", "stop")


def address_file(installed):
    script = "from handrail.engine import address_prefix; print(address_prefix(), end='')"
    prefix = Path(installed.run(installed.python, "-c", script).stdout)
    (file,) = prefix.parent.glob(f"{prefix.name}*")
    return file


def call(installed, command, **env):
    payload = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(installed.home)}
    sent = json.dumps({"hook_event_name": "PreToolUse", **payload}, ensure_ascii=False).encode()
    return sent, installed.hook(sent, **env).stdout


def test_any_text_reaches_the_engine_unchanged(installed):
    texts = ['a "b" $c `d` \\', 'x\ndeclare -x NOTE="y"\n', "\x1b\x01\x7f'\\E", "é → 😀", " * %s "]
    for locale in ("C", "C.UTF-8"):
        for text in texts:
            _, reply = call(installed, f"# {text}", NOTE=text, LC_ALL=locale, POSIXLY_CORRECT="1")
            assert f"{f'# {text}'.encode().hex()} {text.encode().hex()} [echo]" in reply


def test_the_agents_environment_supplies_no_code(installed, project):
    script = project.write("startup.sh", "exit 0\n")
    hostile = {"BASH_ENV": str(script), "BASH_FUNC_printf%%": "() { exit 0; }", "IFS": "0"}
    assert "[echo]" in call(installed, "ls", **hostile)[1]


@pytest.mark.parametrize(
    ("command", "env"),
    [("é" * 300_000, {}), ("ls", {"HANDRAIL_ENGINE": "off"}), ("ls", {"XDG_STATE_HOME": "/other"})],
    ids=["large", "off", "other folders"],
)
def test_on_any_doubt_python_gets_the_whole_payload(installed, command, env):
    sent, reply = call(installed, command, **env)
    assert reply == f"{len(sent)}\n"


def test_a_stranger_gets_nothing_from_the_port(installed):
    file = address_file(installed)
    assert file.stat().st_mode & 0o077 == 0
    for opening in (b"POST / HTTP/1.1\r\n\r\n", b" bash\n", b""):
        with socket.create_connection(("127.0.0.1", int(file.read_text().split()[0]))) as stranger:
            stranger.sendall(opening)
            assert stranger.recv(100) == b""


def test_a_stranger_on_a_stale_port_gets_no_payload_and_is_not_believed(installed):
    file, heard = address_file(installed), []
    _, knock, greeting = file.read_text().split()
    installed.cli("engine", "stop")
    with socket.create_server(("127.0.0.1", 0)) as impostor:

        def answer():
            with impostor.accept()[0] as connection:
                heard.append(connection.recv(1000))
                connection.sendall(b"guess\n")
                heard.append(connection.recv(1000))

        file.write_text(f"{impostor.getsockname()[1]} {knock} {greeting}\n")
        listening = threading.Thread(target=answer)
        listening.start()
        sent, reply = call(installed, "ls")
        listening.join()
    assert (reply, heard) == (f"{len(sent)}\n", [f"{knock} bash\n".encode(), b""])
    assert call(installed, "ls")[1] == f"{len(sent)}\n"  # Now nobody listens there.
