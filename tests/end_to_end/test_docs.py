"""The docs say what the code does."""

import re
import runpy
import shlex
from itertools import takewhile
from pathlib import Path

import click

from handrail._commands.describe import all_commands
from handrail._plugins import HOOKS
from handrail.cli import Invocation

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HARMLESS_COMMANDS = ("check", "explain", "status", "capabilities", "schema", "examples")
NOT_A_BUNDLE_POLICY = r"^\[+(build-system|rule|tracker|otel)\]|described ="
OPERATORS = ("&&", "|", "<", ">")
OPTIONAL_COMMANDS = ("mcp", "pr-review", "tracker", "otel")


def blocks(page, *languages):
    fence = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return re.findall(fence, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_the_reference_is_current(project):
    pages = runpy.run_path(ROOT / "tools/write_reference.py")["pages"](
        project.plugins, project.root
    )
    outdated = [path.name for path, text in pages.items() if path.read_text("utf-8") != text]
    assert not outdated, "run tools/write_reference.py"


def test_every_hook_is_used_by_a_built_in(project):
    assert [hook for hook in HOOKS if not project.plugins.implementing(hook)] == []


def test_links_lead_somewhere_and_the_readme_reaches_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_command_lines_parse_and_the_harmless_ones_run(project):
    commands = all_commands(Invocation(project.plugins, {}, project.root))
    text = "".join(block for page in PAGES for block in blocks(page, "sh", "console")).replace(
        "\\\n", ""
    )
    for line in re.findall(r"^(?:\$ )?handrail (.*)", text, re.MULTILINE):
        words = list(
            takewhile(lambda word: not word.startswith(OPERATORS), shlex.split(line, comments=True))
        )
        if words[0] not in OPTIONAL_COMMANDS:
            depth = max(n for n in (1, 2, 3) if " ".join(words[:n]) in commands)
            command = commands[" ".join(words[:depth])]
            _, extra, _ = command.make_parser(click.Context(command)).parse_args(words[depth:])
            assert extra == [], line
        if words[0] in HARMLESS_COMMANDS:
            assert project.cli(*words).exit_code in (0, 1), line


def test_policy_examples_are_valid(project):
    for block in (block for page in PAGES for block in blocks(page, "toml")):
        if not re.search(NOT_A_BUNDLE_POLICY, block, re.MULTILINE):
            project.policy(re.sub(r"(?m)^include = .*", "", block))
            assert [str(problem) for problem in project.context().policy.problems] == []


def test_the_readmes_stop_and_undo_are_real(project):
    def timeless(text):
        return re.sub(r"\b[0-9a-f]{8}\b|\d{4}-\d\d-\d\d [\d:]{8}", "#", text)

    def assert_prints(block):
        line, _, shown = block.partition("\n")
        assert timeless(project.cli(*shlex.split(line)[2:]).stdout) == timeless(shown)

    stop, undo = blocks(PAGES[0], "console")
    project.write("src/app.py")
    project.commit()
    files = [project.write("src/app.py", "edited\n"), project.write("notes.md")]
    assert_prints(stop)
    project.shell("make tidy")
    for file in files:
        file.unlink()
    assert_prints(undo)
    assert files[0].read_text() == "edited\n"


def test_ci_runs_the_readmes_test_line():
    _, tests = blocks(PAGES[0], "sh")
    assert tests.strip() in (ROOT / ".ci/run").read_text()
