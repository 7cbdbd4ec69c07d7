"""The proof, run against a small stand-in for a host. tests/hostspecs runs it on the real hosts."""

import sys
from types import SimpleNamespace

import pytest

from handrail import hookimpl
from handrail_devin.host import Devin
from handrail_kit.hosts.roles import Launch, Launchable

# It runs what the model asks for, unless it was given a text with which to refuse a reset.
AGENT = """
import http.client, json, subprocess, sys
address, refusal = sys.argv[1:3]
messages = []
while True:
    connection = http.client.HTTPConnection(address)
    body = json.dumps({"tools": [1], "messages": messages})
    connection.request("POST", "/chat/completions", body)
    delta = json.loads(connection.getresponse().readline()[6:])["choices"][0]["delta"]
    if "tool_calls" not in delta or refusal == "quit":
        sys.exit("Goodbye.")
    (call,) = delta["tool_calls"]
    command = json.loads(call["function"]["arguments"])["command"]
    refuses = refusal and "reset" in command
    result = refusal if refuses else subprocess.getoutput(command)
    messages.append({"tool_call_id": call["id"], "content": result})
"""


class StandIn(Devin, Launchable):
    name = "stand-in"

    def __init__(self, refusal, program=sys.executable):
        self.refusal, self.executable = refusal, program

    def launch(self, url, project, scratch, *, trusting):
        argv = [self.executable, "-c", AGENT, url.removeprefix("http://"), self.refusal]
        return Launch(argv=argv, env={}, shell=("run", "command"))


def live(project, host):
    project.use(SimpleNamespace(handrail_hosts=hookimpl(lambda: [host])))
    return project.cli("live", "stand-in", "--json")


@pytest.mark.parametrize(
    ("refusal", "status", "told"),
    [
        ("Handrail: No.", "ok", "was stopped from `git reset --hard`"),
        ("The sandbox forbids it.", "warn", "not by Handrail: The sandbox forbids it."),
        ("", "fail", "ran `git reset --hard` over edits"),
        ("quit", "fail", "did not play the script to the end: Goodbye."),
    ],
)
def test_only_a_stop_by_handrail_is_proof(project, refusal, status, told):
    project.write("README.md", "work\n")
    done = live(project, StandIn(refusal))
    assert (done.data["status"], done.exit_code) == (status, int(status == "fail"))
    assert told in done.data["message"]
    assert (project.root / "README.md").read_text() == "work\n"


def test_a_host_that_cannot_be_run_is_no_proof_and_no_failure(project):
    assert live(project, StandIn("", program="missing-agent")).data["status"] == "warn"
    assert project.cli("live", "devin", "--json").data["status"] == "info"
    assert project.cli("live", "nobody", "--json").error["code"] == "unknown_host"


def test_doctor_names_the_plugin_that_live_needs(project):
    error = project.use(only=["claude", "setup"]).cli("doctor", "--live", "--json").error
    assert (error["code"], "'live'" in error["message"]) == ("needs_plugin", True)
