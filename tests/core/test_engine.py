"""The installed hook as a whole process, with and without its engine."""

import json
import os
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from handrail import Registry
from handrail._deadlines import hung_plugins
from handrail._loading import load_plugins
from handrail.state import state_dir
from support.installed import Environment

DEMO_GATE = """
    if "linger" in command:
        (context.cwd / "lingering").touch()
        while not (context.cwd / "release").exists():
            time.sleep(0.02)
    if "forbidden" in command:
        yield Finding("demo.no", "deny", f"No, in {context.cwd.name}{context.env.get('NOTE', '')}.")
"""


@pytest.fixture
def installed(project, tmp_path):
    environment = Environment(project, tmp_path / "env")
    environment.add_gate("demo", DEMO_GATE)
    assert environment.cli("install", "--host", "claude").exit_code == 0
    yield environment
    environment.cli("engine", "stop")


def engines(installed):
    found = psutil.process_iter(["cmdline"])
    lines = {p: p.info["cmdline"] or [""] for p in found}
    return [
        p for p, line in lines.items() if line[0] == installed.python and "handrail._engine" in line
    ]


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def assert_verdicts_are_right(installed, **env):
    assert "demo.no" in installed.stop_reason("echo forbidden", **env)
    assert installed.stop_reason("echo fine", **env) is None


def test_the_verdict_is_the_same_without_an_engine(installed):
    installed.cli("engine", "stop")
    wait_for(lambda: not engines(installed))
    assert_verdicts_are_right(installed, HANDRAIL_ENGINE="off")
    assert not engines(installed)
    assert_verdicts_are_right(installed)
    assert installed.data("engine", "status")["requests"] == 2


def test_32_cold_clients_start_one_engine_and_keep_their_own_environments(installed):
    installed.cli("engine", "stop")
    wait_for(lambda: not engines(installed))
    with ThreadPoolExecutor(32) as pool:
        reasons = pool.map(lambda n: installed.stop_reason("forbidden", NOTE=f" #{n}"), range(32))
    assert all(f"No, in project #{n}." in reason for n, reason in enumerate(reasons))
    (engine,) = engines(installed)
    assert os.getsid(engine.pid) == engine.pid
    assert (
        state_dir().stat().st_mode
        | Path(engine.net_connections("unix")[0].laddr).parent.stat().st_mode
    ) & 0o077 == 0


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_an_engine_that_dies_or_hangs_mid_request_changes_no_verdict(installed, project, blow):
    (engine,) = engines(installed)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(installed.stop_reason, "linger forbidden")
        wait_for((project.root / "lingering").exists)
        assert_verdicts_are_right(installed)  # The slow request holds up no other.
        engine.send_signal(blow)
        project.write("release")
    assert "demo.no" in slow.result()
    assert_verdicts_are_right(installed)
    if blow == signal.SIGSTOP:
        engine.resume()
        wait_for(lambda: engine not in engines(installed))


def test_a_state_folder_that_cannot_be_written_changes_no_verdict(installed):
    shutil.rmtree(state_dir())
    state_dir().write_text("not a folder")
    assert_verdicts_are_right(installed)


def test_added_and_removed_plugins_and_edited_policies_apply_to_the_next_call(installed, project):
    installed.add_gate("late", "yield Finding('late.no', 'deny', f'Level {context.level}.')")
    assert "Level standard" in installed.stop_reason("ls")
    project.user_policy('level = "strict"')
    assert "Level strict" in installed.stop_reason("ls")
    installed.remove_plugin("late")
    assert installed.stop_reason("ls") is None


def test_a_vanished_guard_is_a_fault_until_a_person_forgets_it(installed):
    installed.remove_plugin("demo")
    assert "'demo' was there when Handrail was installed" in installed.stop_reason("ls")
    assert installed.cli("doctor").exit_code == 1
    assert installed.cli("plugins", "remove", "demo").exit_code == 0
    assert installed.stop_reason("ls") is None


@pytest.mark.parametrize("engine", ["on", "off"])
def test_a_plugin_that_prints_cannot_cancel_a_denial(installed, engine):
    installed.add_gate("noisy", "print('hello'); os.system('echo hello'); os.write(1, b'{}')")
    assert_verdicts_are_right(installed, HANDRAIL_ENGINE=engine)


@pytest.mark.parametrize("body", ["os._exit(0)", "re.match('(a+)+b', 'a' * 33)"])
def test_a_plugin_that_ends_or_holds_the_process_stops_the_call_and_is_named(installed, body):
    installed.add_gate("fatal", body)
    engine = "on" if "exit" in body else "off"
    assert "the plugin 'fatal' crashed or held" in installed.stop_reason(
        "ls", HANDRAIL_ENGINE=engine
    )


def test_a_recorder_that_hangs_is_waited_for_once(installed, project):
    source = """
        import time
        def record(context, decision):
            with open(context.cwd / "asked", "a") as file:
                file.write("x")
            time.sleep(600)
        @hookimpl
        def handrail_reporters():
            return [Recorder("slow", record)]
    """
    installed.add_plugin("slow", source)
    assert_verdicts_are_right(installed)
    assert (project.root / "asked").read_text() == "x"
    assert installed.data("engine", "status")["requests"] == 2


@pytest.mark.parametrize("hook", ["gates", "reporters"])
def test_a_broken_plugin_that_is_mended_in_place_works_at_the_next_call(installed, project, hook):
    installed.add_plugin("draft", f"def handrail_{hook}(:")
    assert bool(installed.stop_reason("ls")) == (hook == "gates")
    (installed.site / "draft.py").write_text(f"open({str(project.root / 'loaded')!r}, 'w')")
    assert installed.stop_reason("ls") is None
    assert (project.root / "loaded").exists()


def test_a_deleted_folder_is_an_error_for_commands_and_none_for_the_hook(installed, project):
    def in_deleted_folder(*args, stdin=""):
        script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@"'
        argv = (installed.python, "-P", "-m", "handrail", *args)
        return installed.run("sh", "-c", script, "sh", *argv, stdin=stdin)

    assert json.loads(in_deleted_folder("status", "--json").stdout)["error"]["code"] == "no_folder"
    assert in_deleted_folder("status", f"--cwd={project.root}").exit_code == 0
    payload = Registry(project.context()).hosts["claude"].sample_payload("forbidden", project.root)
    assert "demo.no" in in_deleted_folder("hook", "claude", stdin=json.dumps(payload)).stdout


def test_a_plugin_that_cannot_be_imported_stops_calls_only_if_it_judges(installed):
    installed.add_plugin("lost_log", "import nowhere\ndef handrail_reporters(): ...")
    assert_verdicts_are_right(installed)
    installed.add_plugin("lost_gate", "import nowhere\ndef handrail_gates(): ...")
    reason = installed.stop_reason("forbidden")
    assert "'lost_gate' failed (ModuleNotFoundError" in reason
    assert "demo.no" in reason


@pytest.mark.parametrize("gone", ["package", "environment"])
def test_the_client_outlives_a_removed_package(installed, gone):
    client = installed.home / ".local/share/handrail/client/client.py"
    hidden = Path(installed.python if gone == "environment" else installed.link)
    installed.cli("engine", "stop")
    hidden.rename(hidden.with_suffix(".away"))
    reason = installed.stop_reason("ls")
    at_stop = installed.run("python", "-IS", client, "claude", "Stop", "stop", stdin="{}")
    hidden.with_suffix(".away").rename(hidden)
    assert "reinstall it" in reason
    assert ".claude/settings.json" in reason
    assert (at_stop.exit_code, at_stop.stdout, at_stop.stderr) == (0, "", "")


def test_an_oversized_payload_is_refused(installed):
    reply = installed.hook(json.dumps({"padding": "x" * (17 << 20)}).encode())
    assert "past the limit of 16 MiB" in reply.stdout


def test_a_deep_home_still_gets_an_engine(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("deep" * 30)))
    environment = Environment(project, tmp_path / "env")
    environment.cli("install", "--host", "claude")
    assert environment.data("engine", "stop") == {"stopped": True}


def test_the_hook_command_gives_the_clients_answer(installed, project):
    payload = Registry(project.context()).hosts["claude"].sample_payload("forbidden", project.root)
    assert "demo.no" in installed.cli("hook", "claude", stdin=json.dumps(payload)).stdout
    unknown = installed.cli("hook", "nobody", stdin=json.dumps(payload))
    assert unknown.exit_code == 2
    assert "adapts the host 'nobody'" in unknown.stderr


def test_the_project_that_starts_the_engine_lends_it_no_program(installed, project):
    installed.cli("engine", "stop")
    wait_for(lambda: not engines(installed))
    assert_verdicts_are_right(installed, PATH=f"{project.root}/.venv/bin:/usr/bin:/bin")
    (engine,) = engines(installed)
    assert engine.environ()["PATH"] == "/usr/bin:/bin"


def test_a_plugins_forked_child_does_not_hold_up_the_reply(installed, project):
    body = """
        if not os.fork():
            while not (context.cwd / "release").exists():
                time.sleep(0.02)
            os._exit(0)
    """
    installed.add_gate("forks", body)
    installed.seconds = 25  # Without its engine, the client would wait longer.
    try:
        assert_verdicts_are_right(installed)
    finally:
        project.write("release")


def test_a_huge_message_is_shortened_and_keeps_its_rule(installed):
    installed.add_gate("wordy", "yield Finding('wordy.no', 'deny', 'word ' * 10**6)")
    reason = installed.stop_reason("ls")
    assert "[wordy.no]" in reason
    assert len(reason) < 11_000


def test_plugins_that_hang_on_import_share_one_deadline(project, monkeypatch):
    release = threading.Event()
    points = [SimpleNamespace(name=name, module=name, load=release.wait) for name in "abc"]
    monkeypatch.setattr("handrail._loading.entry_points", lambda group: points)
    monkeypatch.setattr("handrail._loading.ALL_LOADS_SECONDS", 0)
    errors = [str(plugin.error) for plugin in load_plugins().found.values()]
    release.set()
    wait_for(lambda: not hung_plugins)
    assert errors == [f"The plugin '{name}' took over 0.5 seconds." for name in "abc"]
