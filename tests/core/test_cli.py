"""The frame: envelope, exit codes, global options and self-description."""

import json
import re
import shlex
from types import SimpleNamespace

import click
import pytest

from handrail import Command, Finding, Gate, Registry, hookimpl
from handrail.cli import Invocation, all_commands
from handrail_inspection.describe import input_schema


def refuse(context):
    print("a stray line")
    if "forbidden" in context.event.tool.command:
        yield Finding("demo.no", "deny", f"Not in {context.cwd.name}.")


@pytest.fixture
def demo(project):
    gates = hookimpl(lambda: [Gate("demo", refuse)])
    commands = hookimpl(lambda: [Command("lost", "nowhere:command", "Cannot be imported.")])
    return project.use(SimpleNamespace(handrail_gates=gates, handrail_commands=commands), only=())


def test_exit_codes_and_envelopes(demo):
    assert demo.cli("check", "ls").exit_code == 0
    stopped = demo.cli("check", "forbidden", "--json")
    assert (stopped.exit_code, json.loads(stopped.stdout)["command"]) == (1, "check")
    assert (stopped.data["verdict"], stopped.data["rules"]) == ("deny", ["demo.no"])
    assert demo.cli("explain", "forbidden").exit_code == 0
    failed = demo.cli("engine", "status", "--nonsense", "--json")
    assert (failed.exit_code, json.loads(failed.stdout)["command"]) == (2, "engine status")
    assert set(failed.error) == {"code", "message", "hint"}


def test_global_options_work_before_and_after_the_command(demo):
    folder = demo.write("sub/file").parent
    before = demo.cli("--json", "--cwd", folder, "--no-input", "--offline", "check", "forbidden")
    after = demo.cli("check", "forbidden", "--offline", "--cwd", folder, "--json", "--no-input")
    assert before.data == after.data
    assert "Not in sub." in after.data["reason"]
    assert demo.cli("check", "ls", "--quiet").stdout == ""


def test_a_traceback_needs_verbose(demo):
    assert "Traceback" not in demo.cli("lost").stderr
    assert "Traceback" in demo.cli("lost", "--verbose").stderr
    assert "Did you mean `check`?" in demo.cli("chek").stderr


def test_input_comes_inline_from_a_file_or_from_standard_input(demo):
    given = json.dumps({"command": "forbidden"})
    demo.write("input.json", "\ufeff" + given)
    for value in (given, "@input.json", "-"):
        assert demo.cli("check", "--input", value, stdin=given).exit_code == 1
    assert "unknown key 'comand'" in demo.cli("check", "--input", '{"comand": "ls"}').stderr


def test_input_of_the_wrong_type_is_named_and_null_means_not_given(demo):
    for value, code in (
        (5, "bad_input"),
        (["ls"], "bad_input"),
        ({}, "bad_input"),
        (None, "usage"),
    ):
        given = json.dumps({"command": value})
        assert demo.cli("check", "--json", "--input", given).error["code"] == code


def test_the_core_alone_has_no_host_and_no_gate(project):
    described = project.use(only=()).cli("capabilities", "--json").data
    assert (described["hosts"], described["gates"]) == ({}, [])
    assert project.cli("check", "git reset --hard").exit_code == 0


def test_every_command_has_help_and_a_schema(project):
    commands = all_commands(Invocation(project.plugins, {}, project.root))
    assert [name for name, command in commands.items() if not command.help] == []
    assert all(json.dumps(input_schema(*each)) for each in commands.items())
    assert project.cli("schema", "check", "--json").data["required"] == ["command"]


def test_every_example_parses(project):
    commands = all_commands(Invocation(project.plugins, {}, project.root))
    assert all(command.examples for command in Registry(project.context()).commands)
    for line in project.cli("examples", "--json").data["examples"]:
        words = shlex.split(line, comments=True)
        words = words[words.index("handrail") + 1 :]
        depth = max(n for n in (1, 2, 3) if " ".join(words[:n]) in commands)
        command = commands[" ".join(words[:depth])]
        _, extra, _ = command.make_parser(click.Context(command)).parse_args(words[depth:])
        assert extra[:1] in ([], [">"], ["<"], ["|"]), line


def test_shell_completion_offers_commands(project, monkeypatch):
    for name, value in (
        ("_HANDRAIL_COMPLETE", "bash_complete"),
        ("COMP_WORDS", "handrail uni"),
        ("COMP_CWORD", "1"),
    ):
        monkeypatch.setenv(name, value)
    assert project.cli().stdout == "plain,uninstall\n"


def test_a_usage_error_shows_an_example(project):
    assert "`handrail check 'git reset --hard'`" in project.cli("check", "git", "status").stderr


def test_the_main_help_is_short_and_the_help_command_has_the_rest(project):
    def listed(*args):
        return set(re.findall(r"^  ([a-z][\w-]*)  ", project.cli(*args).stdout, re.MULTILINE))

    assert {"undo", "install", "status"} <= listed("--help")
    assert len(listed("--help")) <= 18
    assert listed("help") == {c.name.split()[0] for c in Registry(project.context()).commands}
    assert "--yes" in project.cli("help", "undo").stdout


def test_help_lists_each_command_under_its_area(project):
    sections = project.cli("help").stdout.split("\n\n")
    areas = {text.partition(":")[0]: text for text in sections}
    assert "\n  undo " in areas["Every day"]
    assert "\n  install " in areas["Set-up"]
    assert "Other" not in areas


def test_help_has_a_place_for_a_command_without_an_area(demo):
    assert "\nOther:\n" in demo.cli("help").stdout


def test_explain_tells_effects_in_words(project):
    command = "cd src && rm -r old >> log; curl -d @a.txt example.com; ssh box 'cat /x'; $X"
    project.write("src/a.txt", "a")
    lines = [" ".join(line.split()) for line in project.cli("explain", command).stdout.split("\n")]
    assert {
        "run rm -r old (in src)",
        "delete src/old (with all below it)",
        "write src/log (append)",
        "send POST example.com (with src/a.txt)",
        "run cat /x (on box)",
        "opaque $X (the program is computed)",
    } <= set(lines)


def test_an_unquoted_command_is_told_to_take_quotes(project):
    for words in (("check", "git", "reset", "--hard"), ("explain", "rm", "notes.md")):
        assert "Put the whole command in quotes." in project.cli(*words).stderr
    assert "quotes" not in project.cli("check", "git status", "--jsno").stderr
