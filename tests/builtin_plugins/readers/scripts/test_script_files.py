"""Script files, and the modules that they import. Only what would run has effects."""

# ruff: noqa: E501

import time

import pytest

from handrail import Delete
from support.effects import summary, wrong

MODULES = {
    "lib/__init__.py": "",
    "lib/files.py": "import os\nfrom .names import NAME\ndef wipe(): os.remove(NAME)\n"
    "if __name__ == '__main__': os.remove('main')",
    "lib/names.py": "NAME = 'named'",
    "lib/files.js": "const fs = require('fs')\nexports.wipe = () => fs.rmSync('common')\n"
    "if (require.main === module) fs.rmSync('main')",
    "lib/typed.ts": "import fs from 'fs'\nexport default function (name: string) { fs.rmSync(name) }\n"
    "export class Store { constructor(private a: number) { this.dir = 'dir' }\n"
    "  clear(): void { fs.rmSync(this.dir!) } }",
    "lib/files.rb": "def wipe\n  File.delete('ruby')\nend",
    "lib/files.php": "<?php\nfunction wipe() { unlink('php'); }",
    "lib/Files.pm": "sub wipe { unlink 'perl'; }\n1;",
    "reset.sql": "DROP TABLE a;",
}
PYTHON = """
os.remove('a') => delete a
def unused(): os.remove('a') =>
class A:⏎  def unused(self): os.remove('a') =>
class A:⏎  def __init__(self, n): self.n = n⏎  def go(self): os.remove(self.n)⏎class B(A): pass⏎B('a').go() => delete a
def main(): os.remove('a')⏎if __name__ == '__main__': sys.exit(main()) => delete a
@app.delete('/')⏎def route(): os.remove('a') =>
shutil.rmtree(Path(__file__).resolve().parent.parent / 'src') => delete-r src
shutil.rmtree(tempfile.mkdtemp()) => delete-r /tmp/tmpXXXXXX
from unittest.mock import patch⏎with patch('os.remove'): os.remove('a') =>
from lib.files import wipe =>
from lib.files import wipe⏎wipe() => delete named
from lib import files⏎files.wipe() => delete named
import lib.files⏎lib.files.wipe() => delete named
os.remove(sys.argv[1]) => delete one
if '--force' in sys.argv: os.remove('a')⏎if '--all' in sys.argv: os.remove('b') => delete a
if sys.argv[1] == 'two': os.remove('a')⏎elif sys.argv[1] == 'one': os.remove('b')⏎else: os.remove('c') => delete b
if '--yes' not in sys.argv: sys.exit(1)⏎os.remove('a') =>
if unknown(): sys.exit(1)⏎os.remove('a') => delete a
ok = True⏎if unknown(): ok = False⏎if ok: os.remove('a') => delete a
if os.environ.get('RESET') == 'yes': os.remove('a') =>
p = argparse.ArgumentParser(); p.add_argument('path'); p.add_argument('--force', action='store_true'); p.add_argument('--all', action='store_true')⏎a = p.parse_args()⏎if a.force: os.remove(a.path)⏎if a.all: os.remove('b') => delete one
p = argparse.ArgumentParser(); s = p.add_subparsers()⏎s.add_parser('one').set_defaults(f=lambda: os.remove('a'))⏎s.add_parser('two').set_defaults(f=lambda: os.remove('b'))⏎p.parse_args().f() => delete a
@cli.command()⏎def one(force, all):⏎  if force: os.remove('a')⏎  if all: os.remove('b')⏎@cli.command()⏎def two(): os.remove('c') => delete a
db.executescript(open('reset.sql').read()) => use reset.sql, sql DROP TABLE a;
User.objects.all().delete() => sql DELETE FROM "User"
User.objects.filter(active=False).delete() =>
session.query(User).delete() => sql DELETE FROM "User"
session.execute(delete(User).where(User.id == 1)) =>
db.orders.delete_many({}) => sql DELETE FROM "orders"
"""
JAVASCRIPT = """
main(); function main() { fs.rmSync('a') } => delete a
(async () => { await fs.promises.rm('a') })() => delete a
app.delete('/a', () => fs.rmSync('a')); const h = wrap(() => fs.rmSync('b')) =>
connect().then(() => fs.rmSync('a')) => delete a
fs.rmSync(path.join(__dirname, '..', '/src'), { recursive: true }) => delete-r src
fs.rmSync(fileURLToPath(new URL('../a', import.meta.url))) => delete a
const { wipe } = require('../lib/files') =>
require('../lib/files').wipe() => delete common
import { wipe } from '../lib/files.js'; wipe() => delete common
import remove, { Store } from '@/lib/typed'; remove('a'); new Store(1).clear() => delete a, delete dir
let name; function set() { name = 'a' } set(); fs.rmSync(name as string) => delete a
const [, , name] = process.argv; fs.rmSync(name) => delete one
if (process.argv.slice(2).includes('--all')) fs.rmSync('a'); else fs.rmSync('b') => delete b
switch (process.argv[2]) { case 'one': fs.rmSync('a'); break; default: fs.rmSync('b') } => delete a
const o = require('minimist')(process.argv); if (o.all) fs.rmSync('a'); if (o.force) fs.rmSync('b') => delete b
program.command('one').action(() => fs.rmSync('a')); program.command('two').action(() => fs.rmSync('b')) => delete a
'/'.replace(/a/, () => 'b') =>
const out = require('child_process').execSync('cat .env') => use .env
console.log(require('child_process').execSync('cat .env')) => show .env
jest.mock('fs'); fs.rmSync('a') =>
await prisma.user.deleteMany() => sql DELETE FROM "user"
await prisma.user.deleteMany({ where: { id } }) =>
await knex('orders').del() => sql DELETE FROM "orders"
await knex('orders').del().where({ id }) =>
import 'drizzle-orm'; await db.delete(schema.users); await db.delete(a).where(b) => sql DELETE FROM "users"
cache.delete(key); db.delete(key) =>
await sequelize.sync({ force: true }) => sql DROP DATABASE configured
await prisma.$executeRaw`TRUNCATE users` => sql TRUNCATE users
"""
RUBY = """
def unused; File.delete('a'); end =>
def main; File.delete(ARGV[0]); end⏎main if __FILE__ == $0 => delete one
require_relative '../lib/files'⏎wipe => delete ruby
class A⏎def initialize; @n = 'a'; end⏎def go; File.delete(@n); end⏎def no; File.delete('b'); end⏎end⏎A.new.go => delete a
exit unless ARGV.include?('--yes')⏎File.delete('a') =>
User.delete_all => sql DELETE FROM "User"
"""
PHP = """
function unused() { unlink('a'); } =>
require __DIR__ . '/../lib/files.php'; wipe(); => delete php
class A { function go() { unlink('a'); } function no() { unlink('b'); } } (new A)->go(); => delete a
DB::table('users')->truncate(); => sql DELETE FROM "users"
"""
PERL = """
sub unused { unlink 'a'; } =>
use Files; wipe(); => delete perl
"""
POWERSHELL = """
function Unused { Remove-Item a } =>
function Go($Name) { Remove-Item $Name }⏎Go a => delete a
Remove-Item "$PSScriptRoot\\..\\src" -Recurse => delete-r src
param([string]$Path, [switch]$All)⏎if ($All) { rm b }⏎else { rm $Path } => delete one
param($Path, [switch]$Yes)⏎if (-not $Yes) { exit }⏎rm a =>
if (Test-Path a) { exit }⏎rm a => delete a
"""
BATCH = """
@echo off⏎rem rd /s a & rd /s b⏎set OUT=src⏎rd /s /q %OUT% => delete-r src
rd /s /q "%~dp0..\\src" => delete-r src
if "%1"=="one" goto one⏎del a.txt⏎:one⏎del b.txt⏎goto :eof⏎:unused⏎del c.txt => delete b.txt
if "%1"=="two" (⏎del a.txt⏎) else (⏎del b.txt⏎) => delete b.txt
call :clean⏎exit /b⏎:clean⏎del a.txt => delete a.txt
"""
LANGUAGES = {
    "python tools/s.py": (
        "import argparse, os, shutil, sys, tempfile\nfrom pathlib import Path\n",
        PYTHON,
    ),
    "npx tsx tools/s.ts": ("import { fileURLToPath } from 'node:url'\n", JAVASCRIPT),
    "ruby tools/s.rb": ("", RUBY),
    "php tools/s.php": ("<?php\n", PHP),
    "perl tools/s.pl": ("", PERL),
    "pwsh -File tools/s.ps1": ("", POWERSHELL),
    "cmd /c tools/s.bat": ("", BATCH),
}


@pytest.fixture
def project(project):
    for name, text in MODULES.items():
        project.write(name, text)
    return project


@pytest.mark.parametrize("command", LANGUAGES)
def test_what_a_file_does(project, command):
    start, cases = LANGUAGES[command]

    def effects(code):
        project.write(command.split()[-1], start + code)
        return (
            summary(project, f"{command} one --force").removeprefix("use tools/s.ps1").lstrip(", ")
        )

    assert not (rows := wrong(cases, effects)), rows


def test_ways_to_run_a_file(project):
    project.write("s.py", "#!/usr/bin/env python3\nimport os\nos.remove('a')").chmod(0o755)
    project.write("s.js", "require('fs').rmSync('b')")
    project.write("node_modules/tool/cli.js", "require('fs').rmSync('c')")
    cases = """
./s.py => delete a
uv run s.py => delete a
python3 -u s.py => delete a
python -m s => delete a
python -m lib.files => delete main
python -m py_compile s.py =>
python -c 'print(1)' s.py =>
python -c 'from lib.files import wipe; wipe()' => delete named
cd src && python ../s.py => delete src/a
node s => delete b
node --check s.js =>
bun s.js => delete b
deno run -A s.js => delete b
node node_modules/tool/cli.js =>
cp s.py t.py && python t.py => use s.py, write t.py, delete a
echo pass > s.py && python s.py => write s.py
echo "NAME = 'new'" > lib/names.py; python -c 'import lib.files as f; f.wipe()' => write lib/names.py, delete new
"""
    assert not (rows := wrong(cases, lambda command: summary(project, command))), rows


def test_only_plain_deletes_count_in_tests(project):
    fixture = (
        "@pytest.fixture(autouse=True)\ndef fresh():\n  db.drop_all()\n  shutil.rmtree('data')"
    )
    project.write(
        "tests/conftest.py", f"import shutil\n{fixture}\ndef unused(): shutil.rmtree('b')"
    )
    project.write("tests/test_a.py", "import os\ndef test_a(tmp_path):\n  os.remove('a')")
    project.write(
        "tests/test_b.py", "import os\ndef test_b(tmp_path):\n  os.chdir(tmp_path); os.remove('b')"
    )
    assert summary(project, "pytest -q") == "delete-r data"
    assert (
        summary(project, "pytest tests/test_a.py::test_a tests/test_b.py")
        == "delete-r data, delete a"
    )


def test_each_effect_names_its_file_and_line(project):
    project.write("s.py", "import os, lib.files\nlib.files.wipe()\nos.remove(\n'a')")
    project.write("s.sh", "# A comment.\nclean() {\n  rm a\n}\nclean\npython s.py\n")
    project.write("s.ps1", "# A comment.\n\nrm a\n")
    project.write("s.bat", "@echo off\r\ndel a.txt\r\n")
    effects = project.effects("sh s.sh; ./s.ps1; cmd /c s.bat")
    locations = [effect.location for effect in effects if isinstance(effect, Delete)]
    assert locations == ["s.sh:3", "lib/files.py:3", "s.py:3", "s.ps1:3", "s.bat:2"]


def test_imports_are_followed_three_deep(project):
    for number in range(5):
        project.write(f"m{number}.py", f"import os, m{number + 1}\nos.remove('{number}')")
    assert summary(project, "python m0.py") == "delete 3, delete 2, delete 1, delete 0"


def test_a_cached_reading_ends_when_a_module_changes_or_appears(project):
    project.write("s.py", "import lib.files, later\nlib.files.wipe()")
    for name, text, expected in [
        ("README.md", "", "delete named"),
        ("lib/names.py", "NAME = 'other'", "delete other"),
        ("later.py", "import os; os.remove('l')", "delete l, delete other"),
    ]:
        project.write(name, text)
        time.sleep(0.06)  # A reading is cached only once its files have settled.
        assert [summary(project, "python s.py") for _ in range(2)] == [expected] * 2


def test_a_file_past_the_limits_is_not_refused(project):
    project.write("s.py", "import os\nos.remove('a')\nx = 'ab'\n" + "x = [x, x]\n" * 200)
    project.write("large.py", "import os\nos.remove('a')\n" + "#" * (1 << 20))
    assert (summary(project, "python s.py"), summary(project, "python large.py")) == (
        "delete a",
        "",
    )
