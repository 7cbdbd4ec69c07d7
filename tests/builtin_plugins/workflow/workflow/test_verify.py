import json
import os
import shutil
from pathlib import Path

import pytest

from handrail import Registry
from handrail.state import state_dir
from support.workflow import DISCOUNT, DISCOUNT_TEST, QUICK_TESTS, SHOP_TEST, Agent, shop

FORMATS = Path(__file__).parents[3] / "formats"


def verified(project, *options):
    return project.cli("verify", "--json", *options).data


def commands(project):
    steps = verified(project, "--list")["steps"]
    return [(step["kind"], step["folder"], step["command"]) for step in steps]


def test_evidence_holds_commands_exit_codes_counts_and_the_content(project):
    folder = Agent(shop(project, quick=False)).open("fix", "patch")
    project.write("tests/test_more.py", "import pytest\ndef test_later():\n    pytest.skip()\n")
    data = verified(project)
    page = (project.root / folder / "verify.md").read_text()
    assert "test passed: `pytest` (exit 0, 1 passed, 1 skipped)" in page
    assert data["tree"] in page


def test_the_hash_follows_the_content_and_nothing_else(project):
    project.policy("enrolled = true\n[verify]\ntest = ['true']")
    odd = project.write('odd "name"\n.txt')
    (project.root / "link").symlink_to("README.md")
    first = verified(project)["tree"]
    project.cli("ticket", "new", "fix")
    project.write("src/__pycache__/a.pyc")
    assert verified(project)["tree"] == first
    shutil.rmtree(project.root / "src")
    project.commit()
    assert verified(project)["tree"] == first
    project.git("update-index", "--assume-unchanged", "README.md")
    seen = {first}
    for change in (lambda: project.write("README.md"), odd.unlink, lambda: project.write("new")):
        change()
        seen.add(verified(project)["tree"])
    assert len(seen) == 4


def test_evidence_survives_a_checkout_with_crlf_but_no_move_to_another_ticket(agent, project):
    first, second = (project.root / agent.open(slug, "patch") for slug in ("first", "second"))
    verified(project)
    shutil.copy(second / "verify.md", first)
    assert agent.obstacles("first") == ["evidence"]
    for path in second.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert agent.obstacles("second") == []
    project.write("later.py")
    assert verified(project, "second")["path"] is None
    assert Registry(project.context()).health("report")[-1].data["proven"] == 1
    (second / "verify.md").write_text("All passed.")
    assert Registry(project.context()).health("report")[-1].data["proven"] == 0


def test_stored_formats_still_open(project):
    project.policy("enrolled = true")
    shutil.copytree(FORMATS / "tickets-1", project.root / ".project/tickets")
    assert Registry(project.context()).health("report")[-1].data["proven"] == 1
    receipt = project.cli("receipt", "validate", "coupons", "--json").data
    assert not any(failure.startswith("`evidence") for failure in receipt["failures"])
    claims = project.context().project_store("workflow-claims").path
    project.write(claims, (FORMATS / "workflow-claims-1.json").read_bytes())
    assert list(project.cli("ticket", "show", "coupons", "--json").data["sessions"]) == ["one"]


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("true", True),
        ("exit 3", False),
        ("no-such-program", False),
        ("echo '1 failed, 2 passed in 0.1s'", False),
        ("echo '3 skipped in 0.1s'", False),
        ("printf 'Ran 0 tests in 0.0s\\n\\nOK'", False),
        ("echo changed >> shop.py", False),
        ("echo built > output.bin", True),
        ("sleep 30", False),
    ],
)
def test_how_a_command_is_judged(project, command, passes):
    project.write("shop.py")
    project.policy(f"[verify]\ntimeout = 0.5\ntest = [{json.dumps(command)}]")
    assert project.cli("verify").exit_code == (not passes)


def test_an_audit_without_a_network_is_not_run(project):
    said = (
        "error: POST https://registry.invalid/-/npm/v1/security/advisories/bulk - DNSResolveFailed"
    )
    project.policy(f"[verify]\ntest = ['true']\naudit = ['echo {said}; exit 1']")
    assert [check["status"] for check in verified(project)["checks"]] == ["passed", "not run"]


def test_the_caller_cannot_choose_the_tests_and_no_secret_is_shown(project, monkeypatch):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
    shop(project, quick=False).write(
        "tests/test_x.py", f"def test_x():\n    assert not '{token}'\n"
    )
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k total")
    done = project.cli("verify", "--no-write")
    assert (done.exit_code, "test_x" in done.stdout, token in done.stdout) == (1, True, False)
    assert project.git("status", "--porcelain", "--ignored") == "?? tests/test_x.py"


def test_a_monorepo(project):
    scripts = {"test": "vitest", "lint": "eslint .", "build": "vite build"}
    for name, text in {
        "api/pyproject.toml": "[tool.ruff]\n[tool.mypy]\n",
        "api/tests/test_a.py": SHOP_TEST,
        "api/tests/fixtures/package.json": json.dumps({"scripts": scripts}),
        "web/package.json": json.dumps({"scripts": scripts}),
        "web/pnpm-lock.yaml": "",
        "worker/go.mod": "",
        "worker/Makefile": "test:\n\tgo test\n",
        "core/Cargo.toml": "[workspace]\n",
        "core/inner/Cargo.toml": "",
    }.items():
        project.write(name, text)
    found = commands(project)
    assert [step[1:] for step in found if step[0] == "test"] == [
        ("api", "pytest"),
        ("core", "cargo test --workspace"),
        ("web", "pnpm run test"),
        ("worker", "make test"),
    ]
    assert {("types", "api", "mypy ."), ("build", "web", "pnpm run build")} <= set(found)


def test_only_a_runners_own_word_counts_as_red(agent):
    agent.open("coupons", "task")
    agent.write("notes.txt", "FAILED tests/test_shop.py::test_total\n1 failed in 0.1s\n")
    for command in (
        "echo '1 failed in 0.1s'; false",
        "cat notes.txt",
        f"{QUICK_TESTS} >/dev/null 2>&1; cat notes.txt",
        f"{QUICK_TESTS} >/dev/null 2>&1; echo '1 failed in 0.1s'",
        f"{QUICK_TESTS} >/dev/null 2>&1; false",
        f"{QUICK_TESTS} >/dev/null 2>&1; python -S -c 'print(1, \"failed in 0.1s\")'",
        f"no-such-build 2>/dev/null && {QUICK_TESTS}",
        "python -S -m pytest",
    ):
        agent.run(command)
        assert agent.write("shop.py", DISCOUNT).stopped == ["workflow.red"], command
    agent.run(f"cat > tests/test_d.py <<'EOF'\n{DISCOUNT_TEST}EOF\n{QUICK_TESTS}; echo $?")
    assert agent.write("shop.py", DISCOUNT).fine
    agent.run("handrail verify")
    assert agent.obstacles() == []


@pytest.mark.parametrize(
    "command",
    [
        ". ./activate && {}",
        "cat tests/test_d.py; {}",
        "{} > run.log 2>&1; tail -20 run.log",
        "{} || echo FAILED",
        "PYTHONPATH=. python -S tests/test_d.py",
    ],
)
def test_a_run_counts_among_the_commands_that_agents_put_round_it(agent, project, command):
    project.write("activate", "export A=1\n")
    agent.open("coupons", "task")
    main = 'if __name__ == "__main__":\n    test_discount()\n'
    agent.write("tests/test_d.py", DISCOUNT_TEST + main)
    agent.run(command.format(QUICK_TESTS))
    assert agent.write("shop.py", DISCOUNT).fine
    agent.run("handrail verify")
    assert agent.obstacles() == []


def npm(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


JS_TEST = 'test("doubles", () => {\n  assert.equal(require("./a.js")(2), 4);\n});\n'
JS_TEST = 'const assert = require("node:assert");\n' + JS_TEST
JS = ("a.js", "module.exports = (n) => n;\n", "module.exports = (n) => n * 2;\n")
PY = ("a.py", "", "def double(n):\n    return n * 2\n")
FEATURE = "Feature: A\n  Scenario: doubles\n    Then two makes four\n"
RUNNERS = {
    "pytest": (
        {"tests/test_a.py": "from a import double\ndef test_a():\n    assert double(2) == 4\n"},
        PY,
    ),
    "unittest": (
        {
            "Makefile": "test:\n\tpython -m unittest\n",
            "test_a.py": "import a, unittest\nclass A(unittest.TestCase):\n"
            "    def test_a(self):\n        self.assertEqual(a.double(2), 4)\n",
        },
        PY,
    ),
    "behave": (
        {
            "features/a.feature": FEATURE,
            "features/steps/a_steps.py": "import runpy\n@then('two makes four')\ndef _(_):\n"
            "    assert runpy.run_path('a.py')['double'](2) == 4\n",
        },
        PY,
    ),
    "cucumber": (
        {
            "package.json": '{"devDependencies": {"@cucumber/cucumber": "11"}}',
            "features/a.feature": FEATURE,
            "features/step_definitions/a.js": 'require("@cucumber/cucumber").Then("two makes four",'
            ' () => require("assert").equal(require("../../a.js")(2), 4));',
        },
        JS,
    ),
    "node": (
        npm("node --test") | {"a.test.js": 'const test = require("node:test");\n' + JS_TEST},
        JS,
    ),
    "jest": (npm("jest") | {"a.test.js": JS_TEST}, JS),
    "vitest": (npm("vitest --globals --no-cache") | {"a.test.js": JS_TEST}, JS),
    "mocha": (npm("mocha a.test.js") | {"a.test.js": JS_TEST.replace("test(", "it(")}, JS),
    "go": (
        {
            "go.mod": "module example.invalid/a\n\ngo 1.21\n",
            "a_test.go": 'package a\n\nimport "testing"\n\nfunc TestDouble(t *testing.T) {\n'
            "\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n",
        },
        ("a.go", "package a\n", "package a\n\nfunc Double(n int) int { return n * 2 }\n"),
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "tests/a.rs": "#[test]\nfn doubles() {\n    assert_eq!(a::double(2), 4);\n}\n",
        },
        ("src/lib.rs", "", "pub fn double(n: u8) -> u8 {\n    n * 2\n}\n"),
    ),
}


@pytest.mark.tools
@pytest.mark.parametrize("runner", RUNNERS)
def test_red_then_green_with_real_runners(project, runner):
    files, (source, wrong, right) = RUNNERS[runner]
    project.policy("enrolled = true")
    project.write(".gitignore", "node_modules\n")
    os.symlink(Path(shutil.which("jest")).parent.parent, project.root / "node_modules")
    for name, text in (files | {source: wrong}).items():
        project.write(name, text)
    project.commit()
    project.cli("ticket", "new", "double")
    assert not verified(project, "--offline")["passed"]
    project.write(source, right)
    green = verified(project, "--offline")
    assert green["passed"], green
    assert green["checks"][0]["counts"] == {"passed": 1, "failed": 0, "skipped": 0}
    assert Agent(project).obstacles() == []
    (proof,) = project.cli("receipt", "--json").data["receipt"]["test_first"]["turned_green"]
    assert "::" in proof, "The failing test is known by name"


@pytest.mark.tools
@pytest.mark.parametrize(
    "lock",
    ["npm install --package-lock-only", "pnpm i --lockfile-only", "bun install", "yarn --offline"],
)
def test_a_manifest_that_has_drifted_from_its_lock_fails(project, lock):
    project.write("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    project.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
    manifest = {"scripts": {"test": "true"}, "dependencies": {"lib": "file:lib"}}
    project.write("package.json", json.dumps(manifest))
    assert Agent(project).run(lock).exit_code == 0
    assert verified(project, "--offline")["passed"]
    project.write("unlocked/package.json", '{"name": "unlocked", "version": "1.0.0"}')
    manifest["dependencies"]["unlocked"] = "^1.0.0" if "yarn" in lock else "file:unlocked"
    project.write("package.json", json.dumps(manifest))
    checks = verified(project, "--offline")["checks"]
    audit = [] if "yarn" in lock else [("audit", "not run")]
    assert [(c["kind"], c["status"]) for c in checks[1:]] == [("deps", "failed"), *audit]


@pytest.mark.parametrize(
    "lock",
    [
        '"@types/ms@^0.7.0":\n  version "0.7.34"\n\nms@^2.0.0, ms@^2.1.0:\n  version "2.1.3"\n',
        '"@types/ms@npm:^0.7.0":\r\n  version: 0.7.34\r\n\r\n"ms@npm:^2.0.0, ms@npm:^2.1.0":\r\n',
    ],
    ids=["yarn 1", "yarn 4"],
)
def test_yarns_lock_is_compared_with_every_workspace(project, lock):
    def drift(**needs):
        project.write("apps/a/package.json", json.dumps({"name": "a", "dependencies": needs}))
        return [
            (c["status"], c["note"]) for c in verified(project)["checks"] if c["kind"] == "deps"
        ]

    project.policy("[verify]\ntest = ['true']")
    root = {"devDependencies": {"a": "*", "@types/ms": "^0.7.0"}, "resolutions": {"**/pinned": "2"}}
    root["dependencies"] = {"@types/ms": "0"}
    project.write("package.json", json.dumps(root | {"workspaces": ["apps/*"]}))
    project.write("yarn.lock", lock)
    assert drift(ms="^2.1.0", pinned="^1", local="file:../x")[0][0] == "passed"
    assert drift(ms="^3.0.0") == [("failed", "yarn.lock lacks ms@^3.0.0: run `yarn install`")]
    for pattern in ("apps/**", "app**/*", "apps/***"):
        project.write("package.json", json.dumps(root | {"workspaces": [pattern]}))
        assert "lacks ms@^3.0.0" in drift(ms="^3.0.0")[0][1]
    project.write("package.json", json.dumps(root | {"workspaces": ["a" * 300 + "/*"]}))
    assert "is not a valid path" in drift()[0][1]


@pytest.mark.tools
def test_a_projects_formatter_has_nothing_against_the_tickets(agent, project):
    agent.run("handrail knowledge init")
    agent.run("handrail knowledge learn 'Dates are UTC' --covers exports")
    agent.open("coupons", "feature")
    agent.run("handrail scope set --goal 'A goal: this' --in shop.py --covers 'a, b'")
    agent.write("tests/test_discount.py", DISCOUNT_TEST)
    agent.run("handrail verify")
    checked = agent.run("prettier --check --use-tabs .project")
    assert checked.exit_code == 0, checked.output


def test_a_stored_note_of_a_call_still_opens(agent, project):
    agent.open("fix", "patch")
    project.shell("make")
    (note,) = state_dir().rglob("workflow-calls/*.json")
    shutil.copy(FORMATS / "workflow-call-1.json", note)
    project.after_shell("make")
    assert list(project.cli("ticket", "show", "--json").data["waivers"]) == [
        "suppressions in shop.py"
    ]
    assert not note.exists()


@pytest.mark.tools
def test_checking_pnpms_lock_leaves_modules_from_another_store_alone(project, home):
    project.write("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    project.write(".gitignore", "node_modules\n")
    manifest = {"scripts": {"test": "true"}, "dependencies": {"lib": "file:lib"}}
    project.write("package.json", json.dumps(manifest))
    assert Agent(project).run(f"pnpm install --offline --store-dir {home}/other").exit_code == 0
    assert verified(project, "--offline")["passed"]
    assert (project.root / "node_modules/lib/package.json").exists()
