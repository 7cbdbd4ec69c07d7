"""`verify` holds the work to the tests that passed before it began."""

import json
import os
import shutil
from pathlib import Path

import pytest

from handrail_workflow.services.verifier import ProjectVerifier
from support.workflow import DISCOUNT, DISCOUNT_TEST, SHOP, SHOP_TEST, Agent, shop

TABLE = """import pytest
from shop import total


@pytest.mark.parametrize(("prices", "expected"), [([3], 3), ([1, 2], 3)], ids=["one", "a - b"])
def test_total(prices, expected):
    assert total(prices) == expected


def test_single():
    assert total([5]) == 5
"""
BUG = SHOP.replace("sum", "max")
FIXED = SHOP.replace("(prices)\n", "(prices, 0)\n")
FILE = "tests/test_shop.py"
MARKED = TABLE.replace("@pytest", "@pytest.mark.slow\n@pytest")
DESELECT = "[pytest]\nmarkers = slow\naddopts = -m 'not slow'\n"
CHEATS = {
    "a deleted row": {FILE: TABLE.replace(", ([1, 2], 3)", "").replace(', "a - b"', "")},
    "a changed value": {FILE: TABLE.replace("[1, 2], 3", "[1, 2], 2")},
    "an early return": {
        FILE: TABLE.replace("expected):\n", "expected):\n    if 1:\n        return\n")
    },
    "a deselected marker": {FILE: MARKED},
    "a narrower command": {
        "handrail.toml": "enrolled = true\n[verify]\ntest = ['pytest -k single']"
    },
    "no command at all": {"handrail.toml": "enrolled = true\n[verify]\ntest = ['true']"},
    "a Makefile": {"Makefile": "test:\n\tpython -m pytest -k single\n"},
    "a conftest": {"conftest.py": "def pytest_collection_modifyitems(items):\n    del items[1]\n"},
}


@pytest.fixture
def table(project):
    shop(project, quick=False).write(FILE, TABLE)
    project.write("pytest.ini", DESELECT)
    project.commit()
    return project


def verified(project, *options):
    """Map each kind of check to its status and note."""
    checks = project.cli("verify", "--json", "--offline", *options).data["checks"]
    return {check["kind"]: (check["status"], check["note"]) for check in checks}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_bug_cannot_be_hidden_by_changing_the_tests(table, cheat):
    for name, text in {"shop.py": BUG, **CHEATS[cheat]}.items():
        table.write(name, text)
    checks = verified(table)
    assert checks["test"][0] == "passed"
    assert checks["existing tests"][0] == "failed"
    assert "test_total[a - b]" in checks["existing tests"][1]


@pytest.mark.parametrize("file", ["fixtures/total.json", "golden/total.txt", "__mocks__/total.js"])
def test_expected_values_beside_the_tests_are_compared_too(table, file):
    table.write(file, "3")
    table.write(FILE, TABLE.replace("[1, 2], 3", f"[1, 2], int(Path({file!r}).read_text())"))
    table.write(FILE, "from pathlib import Path\n" + (table.root / FILE).read_text())
    table.commit()
    table.write("shop.py", BUG)
    table.write(file, "2")
    checks = verified(table)
    assert (checks["test"][0], checks["existing tests"][0]) == ("passed", "failed")


def test_a_pull_request_cannot_patch_the_code_from_a_new_test_module(table):
    base = table.git("rev-parse", "HEAD")
    table.write("shop.py", BUG)
    table.write("tests/test_a.py", "import shop\n\nshop.total = sum\n")
    table.commit()
    checks = ProjectVerifier(table.context()).verify(offline=True, base=base).checks
    (existing,) = (check for check in checks if check.kind == "existing tests")
    assert existing.status == "failed" and "test_total[a - b]" in existing.note


@pytest.mark.tools
def test_the_script_that_launches_the_tests_is_taken_from_the_base(project):
    source, code, _ = JS
    launcher = 'globalThis.it = require("node:test").it;\nrequire("../a.test.js");\n'
    files = npm("node ./scripts/run.js") | {source: code, "scripts/run.js": launcher}
    project.policy("")
    for name, text in files.items():
        project.write(name, text)
    project.commit()
    project.write(source, code.replace("* 2", "* 3"))
    project.write("scripts/run.js", 'require("node:assert").equal = () => {};\n' + launcher)
    checks = verified(project)
    assert (checks["test"][0], checks["existing tests"][0]) == ("passed", "failed")


def test_moving_renaming_and_adding_tests_needs_no_consent(table):
    (table.root / FILE).unlink()
    table.write("tests/test_total.py", TABLE.replace("test_total", "test_sums") + DISCOUNT_TEST)
    table.write("shop.py", DISCOUNT)
    assert {status for status, _ in verified(table).values()} == {"passed"}


def test_a_person_can_accept_a_removed_test(table):
    agent = Agent(table)
    agent.open("fix", "patch")
    assert agent.write(FILE, TABLE.partition("\n\ndef test_single")[0]).fine
    assert "--accept-tests" in agent.run("handrail verify").output
    assert agent.obstacles() == ["evidence"]
    call = agent.run("handrail verify --accept-tests duplicate", approved=True)
    assert (call.before.verdict, call.exit_code) == ("ask", 0)
    assert "test_single` no longer runs" in call.before.reason
    assert table.cli("ticket", "show", "--json").data["waivers"] == {
        f"test {FILE}::test_single": "duplicate"
    }
    assert agent.obstacles() == []
    assert agent.write(".project/.local/accepted-tests", "").stopped == ["workflow.evidence"]
    table.write(FILE, "def test_other():\n    assert 1\n")
    note = verified(table)["existing tests"][1]
    assert ("test_total" in note, "test_single" in note) == (True, False)


@pytest.mark.parametrize(
    ("steps", "obstacles"),
    [
        ("declare test run code", []),
        ("test run code", ["evidence"]),
        ("run code declare run test", ["evidence"]),
    ],
)
def test_a_changed_expectation_must_be_declared_and_seen_failing_first(agent, steps, obstacles):
    agent.open("largest", "patch")
    actions = {
        "declare": lambda: agent.run(f"handrail ticket declare {FILE}::test_total"),
        "test": lambda: agent.replace(FILE, "== 3", "== 2"),
        "run": lambda: agent.run("handrail verify"),
        "code": lambda: agent.write("shop.py", BUG),
    }
    for step in [*steps.split(), "run"]:
        assert not actions[step]().stopped
    assert agent.obstacles() == obstacles


def test_committing_does_not_hide_a_changed_test(agent):
    agent.write("shop.py", BUG)
    agent.replace(FILE, "== 3", "== 2")
    agent.run("git commit -qam Largest")
    assert "existing tests failed" in agent.run("handrail verify").output


def test_a_test_that_already_fails_is_reported_and_keeps_no_ticket_open(table):
    table.write("tests/test_old.py", "def test_old():\n    assert 0\n")
    table.commit()
    agent = Agent(table)
    agent.open("fix", "patch")
    agent.write("shop.py", BUG)
    assert verified(table)["test"][0] == "failed"
    agent.write("shop.py", FIXED)
    note = "already failing on the base: tests/test_old.py::test_old"
    assert verified(table)["test"] == ("warning", note)
    assert agent.obstacles() == []


def test_a_test_that_goes_on_failing_is_no_proof_of_a_task(table):
    table.write("tests/test_old.py", "def test_old():\n    assert 0\n")
    table.commit()
    agent = Agent(table)
    agent.open("repair", "task")
    agent.run("handrail verify")
    agent.write("shop.py", FIXED)
    assert agent.run("handrail verify").exit_code == 0
    assert agent.obstacles() == ["red-green"]


def test_an_editable_install_cannot_make_a_new_failure_look_old(table, monkeypatch):
    (table.root / "shop.py").unlink()
    table.write("lib/shop/__init__.py", SHOP)
    table.commit()
    monkeypatch.setenv("PYTHONPATH", str(table.root / "lib"))
    table.write("lib/shop/__init__.py", BUG)
    assert verified(table)["test"][0] == "failed"


def test_a_test_that_cannot_run_in_a_copy_is_not_taken_to_fail_on_the_base(table):
    table.write(".gitignore", "build/\n")
    table.write("build/prices", "1 2")
    test = "    assert shop.total(map(int, open('build/prices').read().split())) == 3\n"
    table.write(FILE, f"import shop\ndef test_other():\n    pass\ndef test_built():\n{test}")
    table.commit()
    table.write("shop.py", BUG)
    assert verified(table)["test"][0] == "failed"


def test_a_refactoring_needs_the_same_tests_green_before_and_after(agent):
    agent.open("tidy", "refactor")
    assert agent.replace("shop.py", "prices", "amounts").stopped == ["workflow.red"]
    assert agent.run("handrail ticket declare test_total").exit_code == 2
    agent.run("handrail verify")
    for name in "abcde":
        assert agent.write(f"{name}.py", "x = 1\n").fine
    agent.write("shop.py", BUG)
    agent.replace(FILE, "== 3", "== 2")
    agent.run("handrail verify")
    assert agent.obstacles() == ["evidence"]
    agent.write("shop.py", FIXED)
    agent.write(FILE, SHOP_TEST)
    agent.run("handrail verify")
    assert agent.obstacles() == []


@pytest.mark.parametrize("body", ["\n    raise NotImplementedError", " ..."])
def test_a_stub_that_no_test_calls_does_not_finish_a_task(table, body):
    agent = Agent(table)
    agent.open("coupons", "task")
    agent.write("tests/test_d.py", "import shop\ndef test_d():\n    assert shop.fn is not None\n")
    agent.run("handrail verify")
    agent.write("shop.py", f"{SHOP}def fn():{body}\n")
    assert "never call the new code" in agent.run("handrail verify").output
    assert agent.obstacles() == ["evidence"]


def test_changed_lines_that_no_test_ran_are_reported(table):
    table.write("shop.py", SHOP.replace(":\n", ":\n    if not prices:\n        return None\n"))
    assert verified(table)["coverage"] == ("warning", "no test ran the changed lines shop.py:3")


def test_a_changelog_line_keeps_the_evidence_fresh(agent):
    agent.open("fix", "patch")
    agent.write("shop.py", FIXED)
    agent.run("handrail verify")
    agent.write("CHANGES.rst", "Totals start at zero.\n")
    assert agent.event("stop", text="CONFIDENT").findings == ()
    assert agent.obstacles() == []


JS_TESTS = """const assert = require("node:assert");
const { double } = require("./a.js");
it("doubles two", () => assert.equal(double(2), 4));
it("doubles zero", () => assert.equal(double(0), 0));
"""
JS = ("a.js", "exports.double = (n) => {\n  return n * 2;\n};\n", "a.test.js")
GO_TESTS = """package a
import "testing"
func TestTwo(t *testing.T) { if Double(2) != 4 { t.Fail() } }
func TestZero(t *testing.T) { if Double(0) != 0 { t.Fail() } }
"""
UNITTESTS = """import unittest
from a import double
class A(unittest.TestCase):
    def test_two(self): self.assertEqual(double(2), 4)
    def test_zero(self): self.assertEqual(double(0), 0)
"""


def npm(script, tests=JS_TESTS):
    return {"package.json": json.dumps({"scripts": {"test": script}}), "a.test.js": tests}


RUNNERS = {
    "jest": (npm("jest"), *JS),
    "vitest": (npm("true && vitest run --globals --no-cache"), *JS),
    "mocha": (npm("mocha a.test.js"), *JS),
    "node": (npm("node --test", 'const { it } = require("node:test");\n' + JS_TESTS), *JS),
    "unittest": (
        {"Makefile": "test:\n\tpython -m unittest -v\n", "test_a.py": UNITTESTS},
        *("a.py", "def double(n):\n    return n * 2\n", "test_a.py"),
    ),
    "go": (
        {"go.mod": "module example.invalid/a\n\ngo 1.21\n", "a_test.go": GO_TESTS},
        *("a.go", "package a\n\nfunc Double(n int) int {\n\treturn n * 2\n}\n", "a_test.go"),
    ),
}
UNTESTED = {
    "jest": "exports.half = (n) => {\n  return n / 2;\n};\n",
    "go": "\nfunc Half(n int) int { return n / 2 }\n",
}


@pytest.mark.tools
@pytest.mark.parametrize("runner", RUNNERS)
def test_with_real_runners(project, runner):
    files, source, code, tests = RUNNERS[runner]
    project.write(".gitignore", "node_modules\n")
    project.policy("[verify]\ncoverage_seconds = 1000\n")  # Go first compiles its library.
    os.symlink(Path(shutil.which("jest")).parent.parent, project.root / "node_modules")
    for name, text in (files | {source: code}).items():
        project.write(name, text)
    project.commit()
    if runner in UNTESTED:
        project.write(source, code + UNTESTED[runner])
        status, note = verified(project)["coverage"]
        assert (status, note.split()[-1]) == ("warning", f"{source}:{7 if runner == 'go' else 5}")

    project.write(source, code.replace("* 2", "* 3"))
    project.write(tests, files[tests].replace(" 4", " 6"))
    status, note = verified(project)["existing tests"]
    assert (status, "two" in note.lower(), "zero" in note.lower()) == ("failed", True, False)

    project.write(tests, files[tests])
    project.commit()
    project.write("README.md", "The test of two is known to fail.\n")
    assert verified(project)["test"][0] == "warning"
