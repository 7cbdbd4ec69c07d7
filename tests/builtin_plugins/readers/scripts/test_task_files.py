"""justfiles, Taskfiles and the tasks in pyproject.toml."""

import pytest

from handrail import Delete
from support.effects import summary, wrong

JUSTFILE = """\
set dotenv-load
import 'more.just'
mod web
alias c := clean
out := "dist"  # A comment: with a colon.
home := env_var('HOME') / "cache"
kind := if out == "dist" {
  "usual"
} else { "rare" }
export MODE := "exported"

# Removes the output.
clean: first && (remove "last")
    rm -r {{out}} \\
      {{ kind }}

@first:
    -rm first

remove name +more='extra':
    rm {{name}} {{more}}

one name:
    rm {{name}}

caches:
    rm -r {{home}} $MODE {{justfile_directory()}}/x

script:
    #!/usr/bin/env bash
    cd src
    rm a

python:
    #!/usr/bin/env python3
    import os
    os.remove("p")

[windows]
system:
    rm windows

[unix, no-cd]
system:
    rm unix

[positional-arguments]
pass *args:
    rm "$@"
"""
JUST = """
just => delete first, delete-r dist, delete-r usual, delete last, delete extra
just out=src c => delete first, delete-r src, delete-r rare, delete last, delete extra
just --set out src first first => delete first
just remove a b c => delete a, delete b, delete c
just one a first => delete a, delete first
just one =>
just caches => delete-r ~/cache, delete-r exported, delete-r x
just script => delete src/a
just python => delete p
cd src; just system first => delete src/unix, delete first
just pass -r a => delete-r a
just imported => delete imported
just web::build => delete web/w
just web build => delete web/w
just --dry-run clean =>
just --list =>
"""
TASKFILE = """\
version: '3'
includes:
  web: {taskfile: ./web, dir: ./web}
vars:
  OUT: '{{.OUT | default "dist"}}'
  HERE: {sh: pwd}
env:
  MODE: exported
tasks:
  default: rm default
  clean:
    aliases: [c]
    deps: [first]
    cmds:
      - rm -r {{.OUT}} {{.HERE}}/x
      - task: remove
        vars: {NAME: passed}
      - defer: rm $MODE
  first:
    dir: src
    cmd: rm first
  remove:
    - rm -r {{.NAME}}/a {{.CLI_ARGS}}
  careful:
    requires: {vars: [NAME]}
    cmds: ['rm -r {{.NAME}}/a']
  setup:
    status: [test -f .env]
    cmds: [cp example .env]
  choice:
    cmds:
      - rm {{if .ALL}}all{{else}}some{{end}}
      - {cmd: rm windows, platforms: [windows]}
      - {for: [a, b], cmd: 'rm {{.ITEM}}'}
"""
TASK = """
task => delete default
task c => delete src/first, delete-r dist, delete-r x, delete-r passed/a, delete exported
task remove NAME=n -- b => delete-r n/a, delete-r b
task remove => delete-r /a
task careful =>
task setup =>
task choice => delete some, delete a, delete b
task web:build => delete web/w
task --dry clean =>
task --list =>
"""
PYPROJECT = """\
[project.scripts]
tidy = "tools.tidy:main"

[tool.poe.tasks]
clean = "rm -r dist"
shell = { shell = "rm a; rm $NAME", env = { NAME = "b" } }
both = ["clean", { cmd = "rm c" }]
call = { script = "tools.tidy:main" }

[tool.pdm.scripts]
pre_clean = "rm pre"
clean = { cmd = ["rm", "-r", "a b"] }
test = { composite = ["clean", "rm {args:default}"] }

[tool.hatch.envs.default.scripts]
clean = ["rm {root}/h", "inner {args}"]
inner = "rm inner"

[tool.hatch.envs.docs.scripts]
clean = "rm docs"

[tool.rye.scripts]
clean = { chain = ["one"] }
one = ["rm", "rye"]

[tool.pixi.tasks]
one = "rm one"
clean = { cmd = "rm pixi", depends-on = ["one"], cwd = "src" }

[tool.taskipy.tasks]
clean = "rm taskipy"
"""
PYTHON_TASKS = """
poe clean src => delete-r dist, delete-r src
uv run poe shell => delete a, delete b
poetry poe both => delete-r dist, delete c
poe call => delete tidied
poe --dry-run clean =>
pdm run test x => delete pre, delete-r a b, delete x
pdm clean => delete pre, delete-r a b
hatch run clean => delete h, delete inner
hatch run docs:clean => delete docs
rye run clean => delete rye
pixi run clean => delete one, delete src/pixi
task clean => delete taskipy
uv run tidy => delete tidied
uv run python tools/tidy.py =>
uv run clean =>
"""
FILES = {
    "just": {
        "justfile": JUSTFILE,
        "more.just": "imported:\n\trm imported\n",
        "web/mod.just": "build:\n  rm w\n",
    },
    "task": {"Taskfile.yml": TASKFILE, "web/Taskfile.yml": "tasks:\n  build: rm w\n"},
    "poe": {
        "pyproject.toml": PYPROJECT,
        "tools/tidy.py": "import os\ndef main(): os.remove('tidied')",
    },
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("runner", "cases"), [("just", JUST), ("task", TASK), ("poe", PYTHON_TASKS)], ids=list(FILES)
)
def test_what_a_task_runs(project, runner, cases, line_end):
    for name, text in FILES[runner].items():
        project.write(name, text.replace("\n", line_end))
    assert not (rows := wrong(cases, lambda command: summary(project, command))), rows


@pytest.mark.parametrize(
    ("command", "location"),
    [
        ("just first", "justfile:18"),
        ("just script", "justfile:32"),
        ("task first", "Taskfile.yml:21"),
        ("poe clean", "pyproject.toml:5"),
        ("poe call", "tools/tidy.py:2"),
    ],
)
def test_each_effect_names_its_file_and_line(project, command, location):
    for name, text in FILES[command.split()[0]].items():
        project.write(name, text)
    assert [e.location for e in project.effects(command) if isinstance(e, Delete)] == [location]


@pytest.mark.parametrize("runner", FILES)
def test_a_file_that_is_cut_off_anywhere_crashes_nothing(project, runner):
    name, text = next(iter(FILES[runner].items()))
    for end in range(0, len(text), 7):
        project.write(name, text[:end])
        assert project.effects(f"{runner} clean")
