import os
import subprocess

import pytest

from handrail import Registry

PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["click>=8", "attrs[x]"]\n',
    "src/shop/__init__.py": "",
    "src/shop/api/__init__.py": "from . import views\n",
    "src/shop/api/views.py": "import os\nfrom ..core import price\ntype New = int\n",
    "src/shop/core.py": "\ufeffdef price():\r\n    from shop import db\r\n",
    "src/shop/db.py": '"""import shop.api"""\n',
    "tests/test_it.py": "import shop.api\n",
}
JAVASCRIPT = {
    "package.json": '{"name": "web", "dependencies": {"react": "1"}}',
    "src/ui/page.js": "import {a} from '../lib/index.js';\nimport b from './b.js';\n",
    "src/ui/b.js": "// import x from '../store.js'\n",
    "src/lib/index.js": "const s = require('../store');\n",
    "src/store.js": "",
}


def write(project, files):
    for name, text in files.items():
        project.write(name, text)


def graph(project, *args):
    modules = project.cli("architecture", "--json", *args).data["modules"]
    return {module["path"]: module["depends_on"] for module in modules}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            PYTHON,
            {
                "src/shop": [],
                "src/shop/api": ["src/shop/core.py"],
                "src/shop/core.py": ["src/shop/db.py"],
                "src/shop/db.py": [],
            },
        ),
        (JAVASCRIPT, {"src/lib": ["src/store.js"], "src/store.js": [], "src/ui": ["src/lib"]}),
        (
            {
                "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"],}, // c\n}}',
                "src/a/x.tsx": "import type {T} from '@/b/y';\nexport * from '../c.js';\n",
                "src/b/y.ts": "const c = await import('../c');\n",
                "src/c.ts": "",
            },
            {"src/a": ["src/b", "src/c.ts"], "src/b": ["src/c.ts"], "src/c.ts": []},
        ),
        (
            {
                "package.json": '{"imports": {"#*": {"default": "./src/*"}}}',
                "tsconfig.json": '{"extends": "./config/base"}',
                "config/base.json": '{"compilerOptions": {"baseUrl": "../src"}}',
                "src/a.ts": "import '#b/x.mjs';\nimport 'c';\nimport 'react';\n",
                "src/b/x.mjs": "",
                "src/c.ts": "",
            },
            {"src/a.ts": ["src/b", "src/c.ts"], "src/b": [], "src/c.ts": []},
        ),
        (
            {
                "apps/web/package.json": '{"name": "web"}',
                "apps/web/src/main.ts": "import {Button} from '@acme/ui';\n",
                "packages/ui/package.json": '{"name": "@acme/ui"}',
                "packages/ui/src/index.ts": "",
            },
            {"apps/web/src": ["packages/ui/src"], "packages/ui/src": []},
        ),
        (
            {
                "go.mod": "module example.com/m\n",
                "main.go": 'package main\nimport (\n"fmt"\nd "example.com/m/internal/db"\n)\n',
                "internal/db/db.go": "package db\n",
            },
            {".": ["internal/db"], "internal/db": []},
        ),
        (
            {
                "Cargo.toml": '[package]\nname = "x"\n',
                "src/a.rs": "use crate::{b::{One, Two}, c};\n",
                "src/a/inner.rs": "use super::thing;\n",
                "src/b/mod.rs": "fn f() { crate::c::g() }\n",
                "src/c.rs": "",
            },
            {"src/a": ["src/b", "src/c"], "src/b": ["src/c"], "src/c": []},
        ),
    ],
)
def test_modules_and_their_dependencies(project, files, expected):
    write(project, files)
    assert graph(project) == expected


def test_check_finds_drift_but_not_ordinary_edits(project):
    write(project, PYTHON)
    assert project.cli("architecture", "--check").exit_code == 1
    assert not (project.root / "ARCHITECTURE.md").exists()
    project.cli("architecture")
    assert "`attrs`, `click`" in (project.root / "ARCHITECTURE.md").read_text()
    project.write("src/shop/api/more.py", "from shop.core import price\n")
    assert project.cli("architecture", "--check").exit_code == 0
    project.commit()
    project.write("src/shop/db.py", "import shop.api.views\n")
    drifted = project.cli("architecture", "--check")
    assert drifted.exit_code == 1
    assert "`src/shop/db.py` now depends on `src/shop/api`." in drifted.stdout
    assert "a cycle" in drifted.stdout
    assert project.cli("architecture", "--check", "--from-index").exit_code == 0
    assert [
        c.status for c in Registry(project.context()).health("report") if c.name == "architecture"
    ] == ["fail"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_human_word_is_kept(project, newline):
    write(project, PYTHON)
    path = project.write("ARCHITECTURE.md", f"\ufeff# Ours{newline}{newline}Before.{newline}")
    project.cli("architecture")
    text = path.read_bytes().decode() + f"After.{newline}"
    text = text.replace("| `src/shop/db.py` |  |  |", "|`src/shop/db.py`   |  | Stores a \\| b. |")
    text = text.replace("| `src/shop/core.py` |  |", "| `src/shop/core.py` | Serves. |")
    project.write(path, text.replace("<!-- /", f"A note inside.{newline}<!-- /"))
    assert project.cli("architecture", "--check").exit_code == 0
    (project.root / "src/shop/db.py").unlink()
    project.cli("architecture")
    text = path.read_bytes().decode()
    assert text.startswith(f"\ufeff# Ours{newline}{newline}Before.")
    assert text.endswith(f"-->{newline}{newline}A note inside.{newline}After.{newline}")
    assert "| `src/shop/db.py` | *gone* | Stores a \\| b. |" in text and "| Serves. |" in text
    assert text.count("\n") == text.count(newline)
    assert project.cli("architecture", "--check").exit_code == 0


def test_layers_and_refusals(project, home):
    write(project, PYTHON)
    project.policy('[architecture]\nlayers = ["src/shop/core.py", "src/shop/api/"]\n')
    run = project.cli("architecture")
    assert run.exit_code == 1 and "src/shop/api depends on src/shop/core.py" in run.stdout
    project.write(".importlinter", "mine")
    assert project.cli("architecture", "--rules", "--json").error["code"] == "not_generated"
    assert (project.root / ".importlinter").read_text() == "mine"
    project.policy('[architecture]\nfile = "../elsewhere.md"\n')
    assert project.cli("architecture", "--json").error["code"] == "bad_path"
    project.write("package.json", "{")
    assert "package.json" in project.cli("architecture", "--json").error["message"]


@pytest.mark.tools
@pytest.mark.parametrize(
    ("files", "argv", "name", "text"),
    [
        (PYTHON, ["lint-imports", "--no-cache"], "src/shop/api/views.py", "import shop.db\n"),
        (JAVASCRIPT, ["depcruise", "src"], "src/ui/b.js", "import '../store.js';\n"),
    ],
)
def test_the_real_linters_pass_the_map_and_refuse_a_new_dependency(
    project, files, argv, name, text
):
    def lint():
        env = {**os.environ, "PYTHONPATH": "src"}
        return subprocess.run(argv, cwd=project.root, env=env, capture_output=True, text=True)

    write(project, files)
    project.cli("architecture", "--rules")
    assert (passed := lint()).returncode == 0, passed.stdout + passed.stderr
    project.write(name, text)
    assert (refused := lint()).returncode and "map" in refused.stdout
    project.cli("architecture")
    assert lint().returncode == 0


@pytest.mark.parametrize(("encoding", "newline"), [("utf-16", "\r\n"), ("utf-8-sig", "\r")])
def test_requirements_are_read_however_they_were_saved(project, encoding, newline):
    (project.root / "requirements.txt").write_text("flask==2\nrich\n", encoding, newline=newline)
    assert project.cli("architecture", "--json").data["manifests"][0]["needs"] == ["flask", "rich"]


def test_a_pipe_in_the_maps_place_is_refused(project):
    os.mkfifo(project.root / "ARCHITECTURE.md")
    assert "Not a regular file" in project.cli("architecture", "--json").error["message"]
