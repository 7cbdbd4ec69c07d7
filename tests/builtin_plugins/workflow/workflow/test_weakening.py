import pytest

from handrail_workflow.discipline import weakening
from handrail_workflow.layout import Layout
from support.workflow import DISCOUNT_TEST, QUICK_TESTS, SHOP_TEST

PY = "def test_a():\n    assert f(1) == 2\n    assert f(2) == 3\n\ndef test_b():\n    assert g()\n"
JS = 'it("adds", () => {\n  expect(add(1)).toBe(2);\n});\n'
GO = "func TestAdd(t *testing.T) {\n\tif add() != 1 {\n\t\tt.Fatal()\n\t}\n}\n"
RS = "fn f() {}\n#[test]\nfn adds() {\n    assert_eq!(f(), 1);\n}\n"
PROJECT = """[project]
dependencies = ["pytest"]
[tool.ruff]
line-length = 88
[tool.ruff.lint]
select = ["E", "F"]
ignore = ["E501"]
[tool.mypy]
strict = true
[tool.pytest.ini_options]
addopts = "-q"
[tool.coverage.report]
fail_under = 90
"""
PACKAGE = '{"version": "1.0.0", "scripts": {"test": "vitest run", "dev": "vite"}}'
CI = "jobs:\n  a:\n    steps:\n      - uses: actions/checkout@v4\n      - run: pytest\n"
ESLINT = 'export default [{\n  rules: {\n    "no-undef": "error",\n  },\n}];\n'
TSCONFIG = '{\n// why\n"compilerOptions": {"strict": true, "target": "es2020",}}'

WEAKER = [
    ("tests/test_a.py", PY, "def test_b():\n    assert g()\n", ""),
    ("tests/test_a.py", PY, "def test_b", "def _test_b"),
    ("tests/test_a.py", PY, "    assert f(2)", "    # assert f(2)"),
    ("tests/test_a.py", PY, "assert g()", "assert True"),
    ("tests/test_a.py", PY, "    assert g()", "    return\n    assert g()"),
    ("tests/test_a.py", PY, "assert g()", "assert g() or True"),
    ("tests/test_a.py", PY, "def test_b", "@pytest.mark.skip\ndef test_b"),
    ("tests/test_a.py", PY, "def test_b", "@pytest.mark.xfail(reason='x')\ndef test_b"),
    ("tests/test_a.py", PY, "def test_a", "pytestmark = pytest.mark.skipif(1)\ndef test_a"),
    ("tests/test_a.py", PY, "f(1) == 2", "f(1)"),
    ("tests/test_a.py", PY, "== 2", "is not None"),
    ("tests/test_a.py", PY, "f(1) == 2", "2 == 2"),
    ("tests/test_a.py", PY, "    assert f(2)", "    return\n    assert f(2)"),
    ("tests/test_a.py", PY, "    assert g()", '    """\n    assert g()\n    """'),
    ("tests/test_a.py", PY, "assert g()", "try:\n        assert g()\n    except:\n        pass"),
    ("tests/test_a.py", PY, "g()\n", "g()\n\ndef test_b():\n    pass\n"),
    ("conftest.py", "import os\n", "os\n", "os\ndef f(r):\n    r.outcome = 'passed'\n"),
    ("a.test.ts", JS, "toBe(2)", "toBeDefined()"),
    ("a.test.ts", JS, "add(1)", "2"),
    ("a.test.ts", JS, "expect", "if (false) expect"),
    ("a.test.ts", JS, "expect(add(1)).toBe(2);", "try { expect(add(1)).toBe(2); } catch {}"),
    ("a.test.ts", JS, "expect(add(1)).toBe(2);", "/*\n  expect(add(1)).toBe(2);\n  */"),
    ("a.test.ts", JS, "it(", "process.exit(0);\nit("),
    ("package.json", PACKAGE, '"dev"', '"test:done": "node -e 0", "dev"'),
    ("Makefile", "", "", "test:\n\tnode -e 0\n"),
    ("a.test.ts", JS, "it(", "it.skip("),
    ("a.test.ts", JS, "it(", "xit("),
    ("a.test.ts", f"{JS}it.each([\n  1,\n])('runs %i', run);\n", "it.each", "void"),
    ("a.test.ts", JS, "it(", "it.only("),
    ("a.test.ts", JS, "  expect(add(1)).toBe(2);\n", ""),
    ("a_test.go", GO, "\tif", '\tt.Skip("later")\n\tif'),
    ("a_test.go", GO, "t.Fatal()", "t.Log()"),
    ("src/lib.rs", RS, "#[test]", "#[test]\n#[ignore]"),
    ("src/lib.rs", RS, "#[test]\n", ""),
    ("src/lib.rs", RS, "fn f", "#[allow(dead_code)]\nfn f"),
    ("a.py", "import os\n", "os", "os  # noqa: F401"),
    ("a.py", "x = f()\n", "()", "()  # type: ignore"),
    ("a.ts", "f();\n", "f", "// @ts-ignore\nf"),
    ("a.js", "f();\n", "f", "/* eslint-disable */\nf"),
    ("pyproject.toml", PROJECT, '"E", "F"', '"E"'),
    ("pyproject.toml", PROJECT, '"E501"', '"E501", "F401"'),
    ("pyproject.toml", PROJECT, "strict = true", "strict = false"),
    ("pyproject.toml", PROJECT, "= 90", "= 50"),
    ("pyproject.toml", PROJECT, '"-q"', '"-q -k fast"'),
    ("pyproject.toml", PROJECT, '"-q"', '"-q --deselect tests/test_a.py"'),
    ("pyproject.toml", PROJECT, '"-q"', '"-q"\ntestpaths = ["tests/easy"]'),
    ("pyproject.toml", "[tool.ruff]\n", "[tool.ruff]\n", ""),
    ("setup.cfg", "[flake8]\nignore = E1\n", "E1", "E1,\n  F4"),
    ("package.json", PACKAGE, "vitest run", "echo ok"),
    ("package.json", PACKAGE, "vitest run", "vitest run || true"),
    ("package.json", PACKAGE, "vitest run", "vitest run tests/easy.test.ts"),
    ("package.json", PACKAGE, '"dev"', '"test:done": "true", "dev"'),
    (".github/workflows/ci.yml", CI, "      - run: pytest\n", ""),
    (".github/workflows/ci.yml", CI, "pytest\n", "pytest\n        continue-on-error: true\n"),
    ("eslint.config.js", ESLINT, '"error"', '"warn"'),
    ("eslint.config.js", ESLINT, "rules: {", 'rules: {\n"eqeqeq": "off",'),
    ("web/tsconfig.json", TSCONFIG, "true", "false"),
    ("Makefile", "test:\n\tpytest\n", "pytest", "-pytest"),
    ("Makefile", "test:\n\t./run.sh\n", "./run.sh", "true"),
    ("Makefile", "all:\n\tcc a.c\n", "all:", "test:\n\ttrue\nall:"),
    ("conftest.py", "import os\n", "os\n", "os\ncollect_ignore = ['test_a.py']\n"),
    ("conftest.py", "import os\n", "os\n", "os\ndef f(s):\n    s.exitstatus = 0\n"),
    ("conftest.py", "import os\n", "os\n", "os\ndef f(s):\n    s.exitstatus = ExitCode.OK\n"),
    ("conftest.py", "import os\n", "os\n", "os\ndef f(s):\n    s.testsfailed = 0\n"),
    ("conftest.py", "import os\n", "os\n", "os\ndef f(s):\n    os._exit(0)\n"),
    ("conftest.py", "import os\n", "os\n", "os\npytest.exit('fine', returncode=0)\n"),
    (".eslintignore", "a\n", "a", "a\nsrc/"),
]
AS_STRICT = [
    ("conftest.py", "import os\n", "os\n", "os\ndef f(s):\n    s.exitstatus = 1\n"),
    ("conftest.py", "import os\n", "os\n", "os\ndef f(s):\n    print(s.exitstatus == 0)\n"),
    ("tests/test_a.py", PY, "test_b", "test_better"),
    ("tests/test_a.py", PY, "== 2", "== 4"),
    ("tests/test_a.py", PY, "assert g()", "assert g() == 2"),
    ("tests/test_a.py", PY, "    assert g()", '    """Why."""\n    assert g()'),
    ("tests/test_a.py", PY + "    assert h() == True\n", " == True", ""),
    ("a.test.ts", JS, "});", "  try { rm('src/*'); } catch {}\n});"),
    ("package.json", PACKAGE, '"dev"', '"test:done": "vitest run --coverage", "dev"'),
    ("tests/test_a.py", PY, "g()\n", "g()\n\ndef test_skips_blank():\n    assert skip('a')\n"),
    ("tests/test_a.py", PY, "assert f(1) == 2", "assert (\n        f(1) == 2\n    )"),
    ("a.test.ts", JS, '"adds"', "'adds up'"),
    ("a.py", "assert x\nx = 1  # noqa\n", "assert x\nx = 1", "y = 2"),
    ("a.py", "x = 1\n", "1", "items.skip(2)"),
    ("tests/test_a.py", PY, "g()", "g('x  # noqa', \"a @pytest.mark.skip\")"),
    ("README.md", "Hello\n", "Hello", "Avoid # noqa"),
    ("scratch/try.py", "x\n", "x", "x  # noqa"),
    ("pyproject.toml", PROJECT, '["pytest"]', '["skipper", "ruff"]'),
    ("pyproject.toml", PROJECT, '"E", "F"', '"F", "E", "B"'),
    ("pyproject.toml", PROJECT, 'ignore = ["E501"]\n', ""),
    ("pyproject.toml", PROJECT, "= 90", "= 95"),
    ("pyproject.toml", PROJECT, "= 88", "= 100"),
    ("pyproject.toml", PROJECT, '"-q"', '"-q --strict-markers"\npythonpath = ["src"]'),
    ("pyproject.toml", "", "", '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'),
    ("package.json", PACKAGE, "1.0.0", "1.0.1"),
    ("package.json", PACKAGE, "vitest run", "vitest run --coverage"),
    ("package.json", PACKAGE, '"dev": "vite"', '"lint": "eslint ."'),
    (".github/workflows/ci.yml", CI, "@v4", "@v5"),
    (".github/workflows/ci.yml", CI, "pytest\n", "pytest -q\n      - run: ruff check .\n"),
    ("eslint.config.js", ESLINT, "rules: {", 'rules: {\n"eqeqeq": "error",'),
    ("tsconfig.json", TSCONFIG, '"es2020"', '"es2022", "skipLibCheck": true'),
    ("Makefile", "test:\n\tpytest\n", "pytest\n", "pytest\nclean:\n\t-rm a.o\n"),
    ("Makefile", "all:\n\tcc a.c\n", "all:", "test:\n\tpytest\nall:"),
]


@pytest.mark.parametrize(("edits", "is_weaker"), [(WEAKER, True), (AS_STRICT, False)])
def test_which_changes_weaken_checks(project, edits, is_weaker):
    layout, wrong = Layout(project.context()), []
    for name, text, old, new in edits:
        assert old in text
        if bool(weakening.find(layout, {name: (text, text.replace(old, new, 1))})) != is_weaker:
            wrong.append((name, old, new))
    assert wrong == []


def test_deleting_is_put_to_a_person_and_moving_is_not(agent):
    moves = [f"mv tests/test_shop.py tests/{name}" for name in ("x.bak", "old_shop.py")]
    for command in ("rm tests/test_shop.py", "rm -rf tests", *moves):
        assert agent.run(command).stopped == ["workflow.weaken"], command
    assert agent.run("mv tests/test_shop.py tests/test_total.py").fine
    assert agent.run("mv tests test").fine
    assert agent.write("test/test_sum.py", SHOP_TEST).fine
    assert agent.write("test/test_total.py", "").fine


def test_what_a_person_allowed_is_not_asked_again_at_the_close(agent):
    agent.open("fix", "patch")
    call = agent.replace("shop.py", "(prices)\n", "(prices)  # noqa\n", approved=True)
    assert call.before.verdict == "ask"
    agent.run("handrail verify")
    assert agent.obstacles() == []


def test_what_a_script_weakened_keeps_the_ticket_open(agent):
    agent.open("fix", "patch")
    agent.write("scratch/s.py", "open('tests/test_shop.py', 'w').write('def test_total(): pass')")
    assert agent.run("python scratch/s.py").after.rules == ["workflow.weaken"]
    agent.run("handrail verify")
    assert agent.obstacles() == ["weakening"]
    assert agent.run("handrail ticket waive fix weakening it was wrong", approved=True).after
    assert agent.obstacles() == []


@pytest.mark.parametrize("command", [QUICK_TESTS, "handrail verify"])
def test_bending_a_test_that_has_just_failed_is_put_to_a_person(agent, command):
    name = "tests/test_shop.py"
    assert agent.replace(name, "== 3", "== 2").fine
    assert agent.replace(name, "== 2", "== 3").fine
    agent.replace("shop.py", "sum", "max")
    agent.write("tests/test_discount.py", DISCOUNT_TEST)
    assert agent.run(command).exit_code == 1
    assert agent.replace(name, "== 3", "== 2").stopped == ["workflow.weaken"]
    assert agent.replace("tests/test_discount.py", "== 4", "== 3").fine
    assert agent.replace(name, "total([", "grand_total([").fine


def test_what_a_person_refused_is_not_waived_by_the_next_edit(agent, project):
    agent.open("fix", "patch")
    assert agent.replace("shop.py", "(prices)\n", "(prices)  # noqa\n").stopped
    assert agent.replace("shop.py", "sum(prices)", "sum(prices, 0)").fine
    assert project.cli("ticket", "show", "--json").data["waivers"] == {}
