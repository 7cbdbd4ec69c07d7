"""What a `Run` records about the earlier commands that it depends on."""

import pytest

from support.effects import furnish, runs


def earlier(project, command, field="after_success_of"):
    found = runs(furnish(project), command)
    last = next(run for run in found if run.program == "last")
    return {run.program for run in found if run in getattr(last, field)}


@pytest.mark.parametrize(
    "command",
    [
        "save && last",
        'save && echo "a; b" && last',
        "save && status | head && last",
        "if save; then last; fi",
        "if ! save; then exit 1; fi; last",
        "save || exit 1; last",
        "save || { echo failed >&2; exit 1; }\nlast",
        "save && { other; last; }",
        "save && (other || last)",
        "save && for f in a b; do last; done",
        "echo y | save && last",
        "(cd src && save) && last",
        "(other || exit 1; save) && last",
        "sudo timeout 5 save >/dev/null && last",
        "bash -c 'other; save' && last",
        "save && bash -c last",
        "save && python -c 'import os; os.system(\"last\")'",
        "OUT=$(save) && last",
        "f() { other; save; }; f && last",
        "cd missing; save && last",
        "find . -name notes.md -exec save {} + && last",
        "ls | xargs save && last",
        "while save; do last; done",
    ],
)
def test_it_runs_only_if_the_earlier_command_succeeded(project, command):
    assert "save" in earlier(project, command)


@pytest.mark.parametrize(
    "command",
    [
        "save; last",
        "save || last",
        "save & last",
        "save && other; last",
        "save && other || last",
        "! save && last",
        "save | tail && last",
        "other || save && last",
        "save || true && last",
        "if save; then other; else last; fi",
        "if other; then save || exit; fi; last",
        "(save; other) && last",
        "(other || exit 0; save) && last",
        "f() { other || return; save; }; f && last",
        "echo $(save) && last",
        "export OUT=$(save) && last",
        "set -e; save; last",
        "find . -name notes.md -exec save {} ';' && last",
        "until save; do last; done",
        "last; save && other",
    ],
)
def test_it_may_run_although_the_earlier_command_failed(project, command):
    assert "save" not in earlier(project, command)


def test_a_move_that_is_only_assumed_to_work_is_not_proven(project):
    assert "mv" not in earlier(project, "mv src lib && mkdir src; last")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("set -e; save > log; last", True),
        ("set -euo pipefail\nsudo save\nif other; then last; fi", True),
        ("save; set -e; last", False),
        ("set -e; save && other; last", False),
        ("set -e; if other; then save; fi; last", False),
        ("set -e; set +e; save; last", False),
    ],
)
def test_statements_under_errexit(project, command, expected):
    assert ("save" in earlier(project, command, "after_errexit_of")) == expected


def test_the_options_of_a_run(project):
    (run,) = runs(furnish(project), "docker build -t a --tag=b -q .")
    assert (run.has("-q", "--quiet"), run.has("--pull")) == (True, False)
    assert (run.values("-t", "--tag"), run.value("-t"), run.value("-f")) == (("a", "b"), "a", None)


@pytest.mark.parametrize(
    ("text", "project_name"),
    [
        ("services: {db: {ports: !reset []}}\nvolumes: {test_data: {}}", "e2e-compose.test.yml"),
        ('{"volumes": {"data": null}}', None),
        ("volumes:\n  other:\n    name: shop_data", None),
        ("name: shop", None),
        ("volumes: [", None),
    ],
)
def test_a_compose_file_with_its_own_volumes_counts_as_a_project(project, text, project_name):
    furnish(project).write("e2e/compose.yml", "volumes:\n  data:\n")
    project.write("e2e/compose.test.yml", text)
    (run,) = runs(project, "docker compose -f e2e/compose.test.yml down -v")
    assert run.facts.get("compose_project") == project_name
