import pytest

from handrail_workflow.discipline import weakening
from handrail_workflow.layout import Layout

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
PACKAGE = (
    '{"version": "1.0.0", "scripts": {"test": "vitest run", "lint": "eslint .", "dev": "vite"}}'
)
CI = "jobs:\n  a:\n    steps:\n      - uses: actions/checkout@v4\n      - run: pytest\n"
ESLINT = 'export default [{\n  rules: {\n    "no-undef": "error",\n  },\n}];\n'
TSCONFIG = '{\n// why\n"compilerOptions": {"strict": true, "target": "es2020",}}'

WEAKER = [
    ("package.json", PACKAGE, "eslint .", "echo ok"),
    ("package.json", PACKAGE, "eslint .", "eslint . || true"),
    ("Makefile", "lint:\n\truff check\n", "ruff", "-ruff"),
    ("vitest.config.ts", "thresholds: {\n lines: 90,\n}", "90", "50"),
    ("src/lib.rs", RS, "fn f", "#[allow(dead_code)]\nfn f"),
    ("a.py", "import os\n", "os", "os  # noqa: F401"),
    ("a.py", "x = f()\n", "()", "()  # type: ignore"),
    ("a.ts", "f();\n", "f", "// @ts-ignore\nf"),
    ("a.js", "f();\n", "f", "/* eslint-disable */\nf"),
    ("pyproject.toml", PROJECT, '"E", "F"', '"E"'),
    ("pyproject.toml", PROJECT, '"E501"', '"E501", "F401"'),
    ("pyproject.toml", PROJECT, "strict = true", "strict = false"),
    ("pyproject.toml", PROJECT, "= 90", "= 50"),
    ("pyproject.toml", "[tool.ruff]\n", "[tool.ruff]\n", ""),
    ("setup.cfg", "[flake8]\nignore = E1\n", "E1", "E1,\n  F4"),
    (".github/workflows/ci.yml", CI, "      - run: pytest\n", ""),
    (".github/workflows/ci.yml", CI, "pytest\n", "pytest\n        continue-on-error: true\n"),
    ("eslint.config.js", ESLINT, '"error"', '"warn"'),
    ("eslint.config.js", ESLINT, "rules: {", 'rules: {\n"eqeqeq": "off",'),
    ("web/tsconfig.json", TSCONFIG, "true", "false"),
    (".eslintignore", "a\n", "a", "a\nsrc/"),
]
AS_STRICT = [
    ("a.py", "assert x\nx = 1  # noqa\n", "assert x\nx = 1", "y = 2"),
    ("a.py", "x = 1\n", "1", "items.skip(2)"),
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
    ("package.json", PACKAGE, '"dev": "vite"', '"docs": "vitepress"'),
    (".github/workflows/ci.yml", CI, "@v4", "@v5"),
    (".github/workflows/ci.yml", CI, "pytest\n", "pytest -q\n      - run: ruff check .\n"),
    ("eslint.config.js", ESLINT, "rules: {", 'rules: {\n"eqeqeq": "error",'),
    ("tsconfig.json", TSCONFIG, '"es2020"', '"es2022", "skipLibCheck": true'),
]


@pytest.mark.parametrize(("edits", "is_weaker"), [(WEAKER, True), (AS_STRICT, False)])
def test_which_changes_weaken_checks(project, edits, is_weaker):
    layout, wrong = Layout(project.context()), []
    for name, text, old, new in edits:
        assert old in text
        if bool(weakening.find(layout, {name: (text, text.replace(old, new, 1))})) != is_weaker:
            wrong.append((name, old, new))
    assert wrong == []


def test_what_a_person_allowed_is_not_asked_again_at_the_close(agent):
    agent.open("fix", "patch")
    call = agent.replace("shop.py", "(prices)\n", "(prices)  # noqa\n", approved=True)
    assert call.before.verdict == "ask"
    agent.run("handrail verify")
    assert agent.obstacles() == []


def test_what_a_person_refused_is_not_waived_by_the_next_edit(agent, project):
    agent.open("fix", "patch")
    assert agent.replace("shop.py", "(prices)\n", "(prices)  # noqa\n").stopped
    assert agent.replace("shop.py", "sum(prices)", "sum(prices, 0)").fine
    assert project.cli("ticket", "show", "--json").data["waivers"] == {}


def test_what_a_script_weakened_keeps_the_ticket_open(agent):
    agent.open("fix", "patch")
    agent.write("scratch/s.py", "open('shop.py', 'a').write('x = 1  # noqa')")
    assert agent.run("python scratch/s.py").after.rules == ["workflow.weaken"]
    agent.run("handrail verify")
    assert agent.obstacles() == ["weakening"]
    assert agent.run("handrail ticket waive fix weakening it was wrong", approved=True).after
    assert agent.obstacles() == []
