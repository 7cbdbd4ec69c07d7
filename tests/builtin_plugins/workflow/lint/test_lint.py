import json
import os
import shutil
from pathlib import Path

import pytest

from support.workflow import Agent

ESLINT = 'export default [{ rules: { "prefer-const": "error", "no-undef": "error" } }];\n'


@pytest.fixture
def agent(project):
    project.use(only=("lint", "shell", "policy"))
    project.policy("enrolled = true\n")
    return Agent(project)


def trusting(project, **files):
    for name, text in files.items():
        project.write(name, text)
    assert project.cli("trust", stdin="y\n", person=True).exit_code == 0


def text(project, name):
    return (project.root / name).read_text()


def problems(call):
    return [line for finding in call.after.findings for line in finding.details]


@pytest.fixture
def fake_eslint(project, home):
    """A program in the project that leaves a mark if it is ever run."""
    project.write("node_modules/.bin/eslint", f"#!/bin/sh\ntouch {home}/ran\n").chmod(0o755)
    project.write(".gitignore", "node_modules/\n")
    project.write("eslint.config.mjs", ESLINT)
    return home / "ran"


def test_nothing_of_the_project_runs_without_trust_in_that_content(agent, project, fake_eslint):
    assert agent.write("a.js", "x\n").fine
    trusting(project)
    project.write("sub/eslint.config.js", ESLINT)
    assert "waits for `handrail trust`" in problems(agent.write("sub/a.js", "x\n"))[0]
    assert agent.write("sub/a.js", "y\n").fine
    project.write("eslint.config.mjs", ESLINT + "// changed\n")
    agent.write("a.js", "x\n")
    assert not fake_eslint.exists()
    trusting(project)
    agent.write("a.js", "x\n")
    assert fake_eslint.exists()


def test_a_missing_tool_is_named_once(agent, project):
    trusting(project, **{"dprint.json": "{}", ".prettierrc": "{}"})
    assert problems(agent.write("a.css", "a{}")) == ["dprint is configured, but is not installed"]
    assert agent.write("b.css", "a{}").fine


def test_starters_fit_the_frameworks_and_replace_nothing(agent, project):
    manifest = json.dumps({"dependencies": {"react": "19", "typescript": "5"}})
    for name, content in {
        "package.json": manifest,
        "app.py": "",
        "requirements.txt": "Django\n",
        ".prettierrc": "mine",
    }.items():
        project.write(name, content)
    assert "Nothing was written" in project.cli("lint", "--starter").stdout
    assert not (project.root / "ruff.toml").exists()
    project.cli("lint", "--starter", "--yes")
    assert '"DJ"' in text(project, "ruff.toml")
    assert "react-hooks" in text(project, "eslint.config.mjs")
    assert (text(project, ".prettierrc"), text(project, "package.json")) == ("mine", manifest)
    assert project.cli("lint", "--starter", "--json").data["starters"] == []


def test_missing_and_stale_dependencies_come_with_their_remedy(agent, project):
    def told():
        return agent.event("session_start", source="startup").reason

    project.write("web/package.json", '{"dependencies": {"left": "^1"}}')
    project.write(
        "web/package-lock.json", '{"packages": {"node_modules/left": {"version": "1.1"}}}'
    )
    assert "not installed" in told()
    assert "`npm ci` in web" in told()
    project.write("web/node_modules/left/package.json", '{"version": "1.0"}')
    assert "left is 1.0, but locked at 1.1" in told()
    project.write("web/node_modules/left/package.json", '{"version": "1.1"}')
    (project.root / "web/package-lock.json").touch()
    assert told() == ""

    project.write("pyproject.toml", '[project]\ndependencies = ["My_Lib>=1"]\n')
    project.write("uv.lock", '[[package]]\nname = "my-lib"\nversion = "2"\n')
    assert "uv sync --frozen" in told()
    project.write(".venv/pyvenv.cfg")
    assert "my-lib is missing" in told()
    project.write(".venv/lib/python3.11/site-packages/my_lib-2.dist-info/METADATA")
    assert told() == ""


@pytest.mark.tools
def test_dependencies_are_installed_only_where_a_trusted_project_asks(agent, project):
    project.write("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    project.write("package.json", '{"dependencies": {"lib": "file:lib"}}')
    project.write(".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
    assert agent.run("npm install --package-lock-only").exit_code == 0
    project.policy("enrolled = true\n[lint]\ninstall_dependencies = true\n")
    assert agent.event("session_start").rules == ["lint.dependencies"]
    trusting(project)
    assert "installed the dependencies" in agent.event("session_start").guidance
    assert (project.root / "node_modules/lib/package.json").exists()


@pytest.mark.tools
def test_ruff(agent, project):
    trusting(project)
    assert "F821" in problems(agent.write("a.py", "x=y\n"))[0]
    assert text(project, "a.py") == "x=y\n", "A project that has not chosen ruff is not reformatted"
    project.write("pyproject.toml", '[tool.ruff]\nexclude = ["made"]\nlint.select = ["F"]\n')
    call = agent.run("cat > './-odd name.py' <<'EOF'\nimport os\nx=f'a'\nEOF")
    assert text(project, "-odd name.py") == 'import os\n\nx = "a"\n'
    assert (call.after.verdict, len(problems(call))) == ("warn", 1)
    assert problems(call)[0].startswith("-odd name.py:1:8: F401")
    assert "formatted -odd name.py" in call.after.guidance
    assert agent.write("made/b.py", "x=y\n").fine
    assert agent.write("c.py", "x = 1\n").after.findings == ()
    assert project.cli("lint", "--no-fix", "a.py").exit_code == 1
    assert project.cli("lint", "c.py").exit_code == 0
    assert not list(project.root.rglob(".ruff_cache"))


@pytest.mark.tools
def test_eslint_and_prettier(agent, project):
    trusting(project, **{"eslint.config.mjs": ESLINT, ".prettierrc": '{"singleQuote": true}'})
    call = agent.write("src/a.js", 'let a   = "x"\nexport default a + b\n')
    assert text(project, "src/a.js") == "const a = 'x';\nexport default a + b;\n"
    assert problems(call) == ["src/a.js:2: 'b' is not defined. (no-undef)"]
    assert agent.write("a.ts", "export const a: number = 1;\n").fine
    assert "SyntaxError" in problems(agent.write("a.json", "{"))[0]


@pytest.mark.tools
def test_the_eslint_starter_works(agent, project):
    project.write(".gitignore", "node_modules\n")
    os.symlink(Path(shutil.which("eslint")).parent.parent, project.root / "node_modules")
    project.write("package.json", '{"devDependencies": {"typescript": "5"}}')
    project.cli("lint", "--starter", "--yes")
    project.write("a.ts", "export const a: any = process.env;\n")
    assert "no-explicit-any" in project.cli("lint", "a.ts").stdout


@pytest.mark.tools
@pytest.mark.parametrize(
    ("config", "name", "written", "formatted", "problem"),
    [
        (
            {"biome.json": "{}", ".prettierrc": "{}"},
            "a.js",
            "if(a){debugger}",
            "\tdebugger;",
            "debugger",
        ),
        ({}, "a.sh", "#!/bin/sh\necho $1\n", "echo $1", "SC2086"),
        (
            {".sqlfluff": "[sqlfluff]\ndialect = ansi\n"},
            "a.sql",
            "SELECT a  from b\n",
            "a  from",
            "CP01",
        ),
        (
            {"go.mod": "module example.invalid/a\n\ngo 1.21\n"},
            "a.go",
            "package a\nfunc  unused() {}\n",
            "func unused",
            "unused",
        ),
        (
            {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'},
            "src/lib.rs",
            "pub fn a()->u8{return 1;}",
            "    return 1;",
            "unneeded `return`",
        ),
    ],
    ids=["biome", "shellcheck", "sqlfluff", "go", "rust"],
)
def test_other_tools(agent, project, config, name, written, formatted, problem):
    trusting(project, **config)
    found = problems(agent.write(name, written))
    assert formatted in text(project, name)
    assert any(line.startswith(f"{name}:") and problem in line for line in found), found


@pytest.mark.parametrize(
    ("lock", "entry"),
    [
        ("yarn.lock", '"@a/left@^1", "@a/left@^1.1":\n  version "1.1.0"\n'),
        ("yarn.lock", '"@a/left@npm:^1, @a/left@npm:^1.1":\r\n  version: 1.1.0\r\n'),
        ("bun.lock", '{\n  "packages": {\n    "@a/left": ["@a/left@1.1.0", "", {}, ""],\n  }\n}'),
    ],
)
def test_a_stale_version_is_noticed_for_yarn_and_bun(agent, project, lock, entry):
    project.write("package.json", '{"dependencies": {"@a/left": "^1"}}')
    project.write(lock, entry)
    project.write("node_modules/@a/left/package.json", '{"version": "1.0.0"}')
    assert "@a/left is 1.0.0, but locked at 1.1.0" in agent.event("session_start").reason
    project.write("node_modules/@a/left/package.json", '{"version": "1.1.0"}')
    assert agent.event("session_start").reason == ""


def test_many_files_take_one_process_and_keep_their_own_problems(agent, project, home):
    script = f"#!/bin/sh\necho x >> {home}/runs\necho 'b/x.py:1:1: F1'; echo 'x.py:2:1: F2'; exit 1"
    project.write(".venv/bin/ruff", script).chmod(0o755)
    for name in ("a/x.py", "b/x.py", "x.py"):
        project.write(name)
    found = project.cli("lint", "a", "b", "--json").data["problems"]
    assert (found, (home / "runs").read_text()) == (["b/x.py:1:1: F1"], "x\n")


def test_a_tsconfig_calls_for_typescripts_linter(agent, project):
    project.write("package.json", "{}")
    project.write("tsconfig.json", "{}")
    assert "ts.configs.recommended" in project.cli("lint", "--starter").stdout


def test_a_folder_outside_git_gets_no_false_all_clear(agent, project):
    shutil.rmtree(project.root / ".git")
    assert project.cli("lint", ".", "--json").error["code"] == "not_a_repository"
