"""All bundled plugins together, on commands that run the project's own scripts."""

import json
from unittest import mock

import pytest

from handrail import Event, Write
from handrail.git import Repository
from support.command_cases import furnish, judge

WIPE = "import psycopg\npsycopg.connect({}).execute('DELETE FROM users')"


def scripts(**bodies):
    named = {name.replace("_", ":"): body for name, body in bodies.items()}
    return {"package.json": json.dumps({"scripts": named})}


def decision_for(project, files, command):
    furnish(project, dirty=True)
    for name, text in files.items():
        project.write(name, text)
    return judge(project, command)


@pytest.mark.parametrize(
    ("files", "command", "location"),
    [
        (scripts(pretest="git reset --hard", test="jest"), "npm test", "package.json:1"),
        (scripts(show="cat .env"), "yarn show", "package.json:1"),
        (scripts(db_reset="some-tool reset"), "npm run db:reset", "npm run db:reset"),
        ({"Makefile": "clean:\n\trm -rf $(OUT)/*\n"}, "make clean", "Makefile:2"),
        ({"justfile": "down:\n  docker compose down -v\n"}, "just down", "justfile:2"),
        ({"a.py": WIPE.format("'postgres://localhost/shop'")}, "python a.py", "a.py:2"),
        ({"a.py": "import b", "b.py": WIPE.format("url")}, "python a.py", "b.py:2"),
    ],
)
def test_a_stop_names_the_file_and_line(handrail_project, files, command, location):
    decision = decision_for(handrail_project, files, command)
    assert decision.verdict.stops
    assert location in decision.reason


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (scripts(db_reset="dropdb shop_test && createdb shop_test"), "npm run db:reset"),
        (scripts(deploy_prod="echo Ask the release manager"), "npm run deploy:prod"),
        (scripts(build="tsc && rimraf dist && vite build"), "npm run build"),
        ({"Makefile": "clean:\n\trm -rf $(OUT)/*\n"}, "make clean OUT=dist"),
        ({"Makefile": "run: .env\n\tserve\n.env:\n\tcp .env.example .env\n"}, "make run"),
        ({"a.py": WIPE.format("'postgres://localhost/shop_test'")}, "python a.py"),
        ({"a.py": WIPE.format("url")}, "DATABASE_URL=postgres://localhost/shop_test python a.py"),
        ({"a.js": "prisma.user.deleteMany()"}, "NODE_ENV=test node a.js"),
        (
            {
                "a.py": "from b import db\ndb.execute('DROP TABLE a')",
                "b.py": "import sqlite3\ndb = sqlite3.connect(':memory:')",
            },
            "python a.py",
        ),
    ],
)
def test_a_harmless_script_passes(handrail_project, files, command):
    decision = decision_for(handrail_project, files, command)
    assert not decision.verdict.stops, decision.reason


MANAGE = "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')\n"
SETTINGS = """
BASE_DIR = Path(__file__).resolve().parent.parent
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": BASE_DIR / "db.sqlite3"}}
"""
DJANGO = {"site/manage.py": MANAGE, "site/shop/settings.py": SETTINGS, "site/db.sqlite3": "rows"}
UNDO_MIGRATIONS = "python site/manage.py migrate shop zero"


@pytest.mark.parametrize(
    "name", ['BASE_DIR / "db.sqlite3"', 'os.path.join(BASE_DIR, "db.sqlite3")', '"site/db.sqlite3"']
)
def test_undoing_migrations_in_sqlite_is_an_overwrite_of_its_file(project, name):
    files = DJANGO | {"site/shop/settings.py": SETTINGS.replace('BASE_DIR / "db.sqlite3"', name)}
    assert not decision_for(project, files, UNDO_MIGRATIONS).verdict.stops
    effects = project.context(Event.for_command(UNDO_MIGRATIONS, project.root)).effects_of(Write)
    assert [write.path for write in effects] == [project.root / "site/db.sqlite3"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"site/db.sqlite3": "rows" * 300_000}, UNDO_MIGRATIONS),
        ({"site/db.sqlite3-wal": "rows"}, UNDO_MIGRATIONS),
        ({"site/shop/settings.py": SETTINGS.replace("s.sqlite3", "s.mysql")}, UNDO_MIGRATIONS),
        ({"site/shop/settings.py": SETTINGS.replace("BASE_DIR /", "'/srv' /")}, UNDO_MIGRATIONS),
        ({"site/shop/settings.py": f"{SETTINGS}from .local import *\n"}, UNDO_MIGRATIONS),
        ({"site/shop/settings.py": f"{SETTINGS}DATABASES.update(env.db())\n"}, UNDO_MIGRATIONS),
        ({}, f"{UNDO_MIGRATIONS} --settings=shop.live"),
        ({}, f"DJANGO_SETTINGS_MODULE=shop.live {UNDO_MIGRATIONS}"),
        ({}, "python site/manage.py flush --noinput"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_undoing_migrations_stops_unless_a_checkpoint_surely_holds_the_data(
    project, files, command
):
    assert decision_for(project, DJANGO | files, command).verdict.stops


def test_a_script_that_clears_missing_or_ignored_output_does_not_start_git(project, monkeypatch):
    monkeypatch.setattr("handrail._lifetime.long_lived", True)
    files = scripts(test="touch out/a; echo a > out/b; rm -rf out dist coverage && jest")
    decision_for(project, files, "npm test")
    judge(project, "npm test")  # The engine trusts its status once it watches every folder.
    with mock.patch.object(Repository, "run", autospec=True, side_effect=Repository.run) as git:
        assert not judge(project, "npm test").verdict.stops
    assert git.call_args_list == []


def test_a_missing_folder_still_counts_if_work_is_moved_into_it(project):
    files = scripts(test="mkdir out && mv notes.md out && rm -rf out")
    assert "notes.md" in decision_for(project, files, "npm test").reason


def test_a_task_that_runs_each_test_file_is_a_suite_and_is_not_read(project):
    wipe = "require('fs').rmSync('src', {recursive: true})"
    files = {f"{folder}/{name}.js": wipe for folder in ("test", "jobs") for name in "abcdef"}
    files |= scripts(
        test="find test -name *.js | xargs -n1 node", jobs="ls jobs/* | xargs -n1 node"
    )
    assert not decision_for(project, files, "npm test").verdict.stops
    assert judge(project, "npm run jobs").verdict.stops
    assert judge(project, "node test/a.js").verdict.stops
