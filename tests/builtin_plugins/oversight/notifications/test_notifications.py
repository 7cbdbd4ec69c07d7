"""Real sender processes and the real Apprise, against a server on loopback."""

import os
import shutil
import time
from pathlib import Path

import pytest

from handrail.state import state_dir
from handrail_notifications.outbox import read_outbox
from support.loopback import Service
from support.night import TOKEN, Session


class Receiver(Service):
    status = 200

    def answer(self, call):
        return self.status, {}

    @property
    def messages(self):
        return [f"{call.body['title']}\n{call.body['message']}" for call in self.calls]


def settings(receiver, interval=1, stuck_after=1):
    url = receiver.url.replace("http", "json")
    return (
        f'[notifications]\nurls = ["{url}/private-topic"]\n'
        f"min_interval_seconds = {interval}\nstuck_after_seconds = {stuck_after}\n"
    )


@pytest.fixture
def receiver(project):
    with Receiver() as server:
        project.user_policy(settings(server))
        yield server
        wait_until_sent()


def wait_until_sent():
    deadline = time.monotonic() + 60
    while read_outbox().sender_alive_until:
        assert time.monotonic() < deadline, read_outbox()
        time.sleep(0.05)


def test_a_loss_and_an_exposed_secret_are_sent_after_the_reply(project, receiver):
    project.write("notes.md", "the only copy\n")
    night = Session(project)
    night.script("rm notes.md")
    assert receiver.messages == []
    for _ in range(3):
        night.pretend("./deploy", f"bad credentials: {TOKEN}", exit_code=1)
    wait_until_sent()
    text = "\n".join(receiver.messages)
    assert "Files were lost in project" in text and "notes.md" in text
    assert text.count("A secret was exposed") == 1 and TOKEN not in text


def test_a_repeated_stop_is_sent_once_and_redacted(project, receiver):
    project.user_policy(settings(receiver, stuck_after=3600))
    night = Session(project)
    stops = [night.attempt(f"npm publish --token {TOKEN}") for _ in range(13)]
    wait_until_sent()
    (message,) = receiver.messages
    assert "An agent is stuck" in message and TOKEN not in message
    assert any(f"handrail approve {stop.id}" in message for stop in stops)


def test_a_stop_is_sent_only_if_the_agent_does_not_move_on(project, receiver):
    project.user_policy(settings(receiver, stuck_after=3600))
    moves_on, gives_up = Session(project, "moves-on"), Session(project, "gives-up")
    moves_on.attempt("cargo publish")
    moves_on.pretend("ls")
    gives_up.attempt("npm publish")
    for session in (moves_on, gives_up):
        session.end_turn()
    wait_until_sent()
    (message,) = receiver.messages
    assert "`npm publish` was stopped" in message and "cargo" not in message


def test_an_unanswered_prompt_is_sent_and_many_are_combined(project, receiver):
    night = Session(project)
    for number in range(20):
        night.attempt(f"npm publish --tag t{number}")
    wait_until_sent()
    assert 0 < len(receiver.messages) < 10
    assert any("things need your attention" in message for message in receiver.messages)


def test_a_project_cannot_name_a_destination_and_urls_are_never_printed(project, receiver):
    for command in ("policy show", "policy show --json", "doctor", "notify test"):
        assert "private-topic" not in project.cli(*command.split()).stdout
    assert len(receiver.messages) == 1
    project.user_policy("")
    project.policy(settings(receiver), trusted=True)
    Session(project).pretend("./deploy", TOKEN, exit_code=1)
    assert read_outbox().pending == {} and len(receiver.messages) == 1
    assert project.cli("notify", "test", "--json").error["code"] == "no_destination"


def test_a_failing_destination_shows_in_status_until_it_works(project, receiver):
    receiver.status = 500
    assert project.cli("notify", "test").exit_code == 1
    assert "did not reach URL 1 (json)" in project.cli("status").stdout
    receiver.status = 200
    assert project.cli("notify", "test").exit_code == 0
    assert "did not reach" not in project.cli("status").stdout


def test_the_desktop_gets_plain_text_through_a_program_outside_the_project(
    project, home, monkeypatch
):
    for folder in (project.root / "bin", home / "bin"):
        program = project.write(folder / "notify-send", '#!/bin/sh\nprintf "%s\\n" "$@" > "$0.got"')
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.root}/bin:{home}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    Session(project).pretend("./deploy '<b>'", TOKEN, exit_code=1)
    wait_until_sent()
    assert "./deploy '&lt;b&gt;'" in (home / "bin/notify-send.got").read_text()
    assert not (project.root / "bin/notify-send.got").exists()


def test_the_stored_format_opens(project):
    (state_dir() / "notifications").mkdir(parents=True)
    sample = Path(__file__).parents[3] / "formats/notifications-1.json"
    shutil.copy(sample, state_dir() / "notifications/outbox.json")
    assert [notice.title for notice in read_outbox().pending.values()] == [
        "Files were lost in shop"
    ]
