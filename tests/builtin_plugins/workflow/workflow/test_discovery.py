"""`verify` runs the commands that the project itself runs."""

import json

import pytest

from support.workflow import SHOP_TEST

CI = "jobs:\n  a:\n    steps:\n      - run: |\n          {}\n"
TOX_TOML = """[tool.pyright]
[tool.mypy]
[tool.tox.env_run_base]
commands = [["pytest", "-q", "--basetemp={env_tmp}", {replace = "posargs", default = ["tests"]}]]
[tool.tox.env.stress]
commands = [["pytest", "-m", "stress"]]
[tool.tox.env.typing]
commands = [["mypy", "src"], ["pyright", "--verifytypes", "shop"]]
"""
TOX_INI = """[testenv:lint]
commands =
    flake8 src
    ruff check --fix .
[testenv]
commands = coverage run -p -m pytest -n auto --cov shop --cov-report=xml {posargs:tests}
"""


def found(project, files):
    for name, text in files.items():
        project.write(name, text)
    steps = project.cli("verify", "--list", "--json").data["steps"]
    return [(step["command"], step["source"]) for step in steps if step["kind"] != "audit"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": TOX_TOML},
            [
                ("pytest -q tests", "tox"),
                ("pyright --verifytypes shop", "tox"),
                ("mypy src", "tox"),
            ],
        ),
        ({"tox.ini": TOX_INI}, [("pytest tests", "tox"), ("flake8 src", "tox")]),
        (
            {
                "pyproject.toml": "[tool.pyright]\n[tool.mypy]\n",
                ".github/workflows/ci.yml": CI.format(
                    "uv run --group dev mypy -p shop && python -m pytest ${{ matrix.flags }}"
                ),
            },
            [("pytest", "default"), ("mypy -p shop", "CI")],
        ),
        ({".github/workflows/ci.yml": "jobs: [", "tox.ini": "[["}, [("pytest", "default")]),
    ],
    ids=["tox in TOML", "tox.ini", "CI", "broken files"],
)
def test_python_commands_come_from_tox_and_ci(project, files, expected):
    assert found(project, files | {"tests/test_a.py": SHOP_TEST}) == expected


def test_a_script_that_another_script_runs_is_not_run_again(project):
    scripts = {"test": "npm run lint && vitest", "lint": "eslint .", "build": "unbuild"}
    files = {"package.json": json.dumps({"scripts": scripts}), "tsconfig.json": "{}"}
    files[".github/workflows/ci.yml"] = CI.format("npm test")
    assert [command for command, _ in found(project, files)] == ["npm run test", "npm run build"]


def test_a_feature_file_without_a_runner_fails_and_the_set_up_is_offered(project):
    project.policy("[verify]\ntest = ['true']")
    project.write("features/pay.feature", "Feature: Pay\n  Scenario: Cash\n")
    verified = project.cli("verify")
    assert (verified.exit_code, "pip install behave" in verified.stdout) == (1, True)
    project.policy("[verify]\ntest = ['true']\nscenarios = []")
    assert project.cli("verify").exit_code == 0


def test_init_shows_the_commands_and_can_try_them(project):
    project.use().write("Makefile", "test:\n\t@touch ran; false\n")
    assert "make test" in project.cli("init").stdout
    assert not (project.root / "ran").exists()
    assert "test failed: make test" in project.cli("init", "--verify").stdout
