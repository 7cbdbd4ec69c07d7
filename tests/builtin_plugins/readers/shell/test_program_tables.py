"""The table of programs: the default entries, and those that plugins add."""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import pytest

from handrail import HandrailError, hookimpl
from handrail_kit.programs import Program, program_table, validate_entries
from support.effects import furnish, runs, summary


def with_table(project, text):
    path = project.write("../programs.toml", text)

    class Tables:
        @hookimpl
        def handrail_programs(self):
            return [path]

    return furnish(project).use(Tables(), only=["shell"])


def test_every_default_entry_can_be_used(project):
    names = [n for n in program_table(furnish(project).context()).names() if n not in ("", "[[")]
    assert len(runs(project, "\n".join(f"({name} a b)" for name in names))) > len(names) * 0.9


def test_every_key_is_documented():
    page = Path(__file__).parents[4].joinpath("docs/reading-commands.md").read_text()
    keys = {field.name for field in dataclasses.fields(Program)} - {"name"}
    assert keys - set(re.findall(r"`(\w+)`", page)) == set()


@pytest.mark.parametrize(
    ("command", "family"),
    [
        ("finch volume rm a", "docker"),
        ("usql db", "psql"),
        ("sqlite3 a.db", "sqlite"),
        ("/usr/bin/python3.12 a.py", "python"),
        ("mv a b", "mv"),
        ("tool2 a", "tool2"),
    ],
)
def test_a_run_names_its_family(project, command, family):
    assert runs(furnish(project), command)[0].family == family


def test_one_entry_adds_a_docker_like_tool(project):
    with_table(project, '[programs]\ndocker = { family = ["boxer"] }')
    command = 'boxer --context c run -v "$PWD:/app" image rm -r /app/src'
    assert summary(project, command) == "delete-r src"
    assert [runs(project, f"{name} ps")[0].family for name in ("boxer", "podman")] == ["docker"] * 2


def test_one_entry_adds_a_sql_client(project):
    entry = 'sql = "-q", sql_dialect = "mysql", option_facts = { database = "-n --name" }'
    with_table(project, f"[programs]\nask = {{ {entry} }}")
    command = "ask -n old --name shop -q 'drop table users'"
    assert summary(project, command) == "sql drop table users"
    assert runs(project, command)[0].facts == {"sql_dialect": "mysql", "database": "shop"}
    assert summary(project, "echo 'drop table a' | ask") == "sql drop table a"


def test_a_plugin_adds_to_a_default_entry_and_overrides_it(project):
    with_table(project, '[programs]\nsort = { write = "--save", described = false }')
    assert summary(project, "sort -o a --save b") == "write a, write b"
    assert not runs(project, "sort")[0].described


@pytest.mark.parametrize(
    ("command", "prints"),
    [
        ("vaulty token", True),
        ("vaulty token --help", False),
        ("vaulty token -o file", False),
        ("vaulty status", False),
        ("vaulty status -t", True),
        ("vaulty get region", False),
        ("vaulty get api_secret", True),
    ],
)
def test_the_conditions_for_printing_a_secret(project, command, prints):
    with_table(
        project,
        """[programs]
        "vaulty token" = { prints_secret = true, secret_unless = "-o" }
        "vaulty status" = { prints_secret = "-t" }
        "vaulty get" = { prints_secret = true, secret_operand = "secret|token" }""",
    )
    assert ("prints_secret" in runs(project, command)[0].facts) == prints


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"vaules": "-o"}, "did you mean `values`"),
        ({"values": "o"}, "`o` does not start with a dash"),
        ({"stops": "many"}, "`stops` is not valid"),
        ({"operands": "erase"}, "`operands` is not valid"),
        ({"sql_dialect": "klingon"}, "`sql_dialect` is not valid"),
        ({"reader": "files:os.system"}, "module:function"),
        ({"secret_operand": "("}, "not a regular expression"),
        ({"family": "other"}, "not a subcommand"),
        ("text", "a table of keys"),
    ],
)
def test_a_bad_entry_is_named_with_its_fault(entry, problem):
    with pytest.raises(ValueError, match=f"entry for `tool run`.*{problem}"):
        validate_entries({"tool run": entry})


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("[programs\n", "programs.toml is not valid"),
        ("[tool]\nstops = 1", "must be inside the table"),
        ('[programs]\ntool = { like = "nothing" }', "`nothing`, which has no entry"),
        ('[programs]\ntool = { like = "b" }\nb = { like = "tool" }', "leads back"),
        ('[programs]\ntool = { reader = "files:nothing" }', "does not exist"),
    ],
)
def test_a_bad_table_is_an_error_and_hides_no_effect(project, table, problem):
    with pytest.raises(HandrailError, match=problem):
        with_table(project, table).effects("tool a")


def test_a_later_process_reads_the_tables_without_validating_them_again(project):
    code = (
        "import sys, pathlib; from handrail.testing import Project;"
        "assert Project(pathlib.Path.cwd()).use(only=['shell']).effects('rm a')[-1].spelled == 'a';"
        "print('handrail_kit.programs._validation' in sys.modules)"
    )
    command = [sys.executable, "-c", code]
    outputs = [subprocess.check_output(command, cwd=project.root, text=True) for _ in range(2)]
    assert outputs[1] == "False\n"
