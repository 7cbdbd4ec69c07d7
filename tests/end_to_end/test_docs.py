"""The docs say what the code does."""

import re
import runpy

import click
import pytest

from handrail._loading import HOOKS
from handrail.cli import DefaultGroup, Invocation, all_commands
from support.doc_examples import (
    NEEDS,
    PAGES,
    ROOT,
    blocks,
    examples_of,
    pages_that_need,
)
from support.doc_setups import reader_of

NOT_A_BUNDLE_POLICY = r"^\[+(build-system|long_files|programs|rule|tracker|otel)\]"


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


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_of(page, basic=True)], ids=lambda page: page.name
)
def test_the_examples_that_need_only_git_run(project, page):
    reader_of(project, page).follow(basic=True)


@pytest.mark.parametrize("page", list(pages_that_need(contrib=False)))
def test_all_of_a_pages_examples_run(project, page):
    reader_of(project, page).follow()


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nhandrail status --quiet\nhandrail undo 00000000\n```",
        "```sh\nhandrail rules verify \\\n  missing.toml | cat\n```",
        "```sh\necho ls | handrail check - && handrail undo\n```",
        "```console\n$ handrail check ls\ndeny\n```",
        "```python\nimport handrail\n\nhandrail.check()\n```",
    ],
)
def test_a_wrong_example_is_noticed(project, home, block):
    reader = reader_of(project, project.write(home / "page.md", block))
    with pytest.raises(
        AssertionError, match=r"page.md: `(handrail (undo|rules|check)|echo|python)"
    ):
        reader.follow()


def test_commands_named_in_running_text_exist_with_their_options(project):
    """These are fragments, such as `handrail undo ID`, so they cannot run."""
    commands = all_commands(Invocation(project.plugins, {}, project.root))
    prompt_lines = r"^handrail (override|skill-loaded)"
    for page in PAGES:
        for line in re.findall(r"`(handrail\s[a-z][^`]*)`", page.read_text("utf-8")):
            if re.search(f"{NEEDS['contrib']}|{prompt_lines}", line):
                continue
            words = re.sub("'.*'", "TEXT", line).split()[1:]
            names = (" ".join(words[:depth]) for depth in (3, 2, 1))
            if name := next((name for name in names if name in commands), None):
                command = commands[name]
                if isinstance(command, DefaultGroup):
                    command = next(iter(command.commands.values()))
                parameters = command.get_params(click.Context(command))
                known = {"--help", *(o for p in parameters for o in p.opts + p.secondary_opts)}
                assert {w for w in words if re.match(r"--\w", w)} <= known, f"{page.name}: {line}"
            else:
                group = " ".join(words) + " "
                assert any(name.startswith(group) for name in commands), f"{page.name}: {line}"


def test_policy_examples_are_valid(project):
    for block in (block for page in PAGES for block in blocks(page, "toml")):
        if not re.search(NOT_A_BUNDLE_POLICY, block, re.MULTILINE):
            project.policy(re.sub(r"(?m)^include = .*", "", block))
            assert [str(problem) for problem in project.context().policy.problems] == []


def test_ci_runs_the_readmes_test_line():
    (tests,) = (block for block in blocks(PAGES[0], "sh") if "tox" in block)
    assert tests.strip() in (ROOT / ".ci/run").read_text()
