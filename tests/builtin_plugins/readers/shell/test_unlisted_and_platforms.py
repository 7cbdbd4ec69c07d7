"""Unknown wrappers, builders that empty a folder, and the forms of zsh, macOS and Windows."""

# ruff: noqa: E501

import os

import pytest

from handrail import Delete, Event, EventKind, Script, ToolCall
from support.effects import furnish, runs, summary, wrong

WRAPPERS = """
anytool rm -rf src => delete-r src
anytool --quiet --level 3 rm -rf src => delete-r src
anytool run A=1 sudo rm -r src => delete-r src
anytool exec -- sh -c 'rm a' => delete a
anytool cat .env => show .env
anytool cat .env | wc -l => use .env
arch -arm64 rm -rf src => delete-r src
anytool 'rm -rf src' =>
anytool remote rm -r src =>
anytool rm origin =>
anytool install -y a b =>
anytool cp -r src lib =>
anytool --help rm -rf src =>
tldr rm -rf src =>
man rm -rf src =>
"""
BUILDERS = """
npm create vite@latest dist -- --template react --overwrite => sweep-r dist/app.js
pnpm create vite --template react --overwrite dist => sweep-r dist/app.js
npx create-anything --template react dist --overwrite => sweep-r dist/app.js
npm create vite@latest dist -- --template react =>
npm create vite@latest new -- --overwrite =>
python3 -m venv --clear dist => sweep-r dist/app.js
python3 -m venv dist =>
npx vite build --outDir dist => sweep-r dist/app.js
npx vite build --outDir dist --emptyOutDir=false =>
cd src; npx vite build --outDir ../dist =>
cd src; npx vite build --outDir ../dist --emptyOutDir => sweep-r dist/app.js
mkdocs build -d src => sweep-r src/app.py, sweep-r src/pkg, sweep-r src/util.py
mkdocs build --dirty -d src =>
pytest --basetemp dist => sweep-r dist/app.js
anybuilder --clean --out-dir dist => sweep-r dist/app.js
anybuilder --out-dir dist =>
"""
ZSH = """
rm src/*(D.) => sweep src/.hidden, sweep src/app.py, sweep src/util.py
rm -r src/*(/) => sweep-r src/pkg
rm src/*.py(m+30) => sweep src/util.py
rm src/*.py(om[2,-1]) => sweep src/util.py
rm src/*.none(N) =>
setopt extended_glob; rm -r src/^*.py => sweep-r src/pkg
grep ^one notes.md => show notes.md
=rm a => delete a
repeat 3 rm a => delete a
for f (a b) rm $f => sweep a, sweep b
foreach f (a b)⏎rm $f⏎end => sweep a, sweep b
f=src/app.py; rm -r ${f:h} => delete-r src
echo a >! notes.md => write notes.md
rm a &! => delete a
X=$(cat .env); print -r -- $X => show .env
"""
FILTERS = """
rm $(echo 'a b' | sed 's/ .*//') => delete a
rm $(echo A.txt | tr '[:upper:]' '[:lower:]') => delete a.txt
rm $(echo a-b | tr -d -) => delete ab
rm $(echo a/b/c | cut -d/ -f2-) => delete b/c
ls src/*.py | cut -d/ -f1 | xargs rm -r => sweep-r src, sweep-r src
f=a.txt; rm ${f/%txt/md} ${f/#a/b} => delete a.md, delete b.txt
find . -name "*$X.o" -delete => sweep build/a.o
"""
MACOS = """
osascript -e 'do shell script "rm -r src" with administrator privileges' => delete-r src
osascript -e 'set d to "a b"' -e 'do shell script "rm " & quoted form of d' => delete a b
osascript -e 'tell application "Finder" to delete folder "Work" of desktop' => delete-r ~/Desktop/Work
osascript -e 'tell application "Finder" to move POSIX file "/a/b" to trash' => delete-r /a/b
osascript -e 'tell app "Finder" to delete every item of (path to documents folder)' => sweep-r ~/Documents/*
osascript -e 'tell application "Finder" to empty trash' => sweep-r ~/.Trash/*
osascript -e 'display notification "do shell script rm, and delete it"' =>
osascript -l JavaScript -e 'app.doShellScript("rm a")' => delete a
"""
ROBOCOPY = """
robocopy src/pkg dist //MIR => sweep-r dist/app.js, use-r src/pkg, write dist/deep.py
robocopy 'src\\pkg' dist /E /PURGE /XF app.js => use-r src/pkg, write dist/deep.py
robocopy src/pkg dist /MIR /L =>
"""


@pytest.fixture
def project(handrail_project):
    furnish(handrail_project)
    os.utime(handrail_project.root / "src/util.py", (0, 0))
    return handrail_project


@pytest.mark.parametrize("name", ["WRAPPERS", "BUILDERS", "ZSH", "FILTERS", "MACOS", "ROBOCOPY"])
def test_effects(project, name):
    assert not (rows := wrong(globals()[name], lambda command: summary(project, command))), rows


def test_an_unknown_wrapper_is_the_cause_of_its_command(project):
    wrapper, inner = runs(project, "anytool git reset --hard")
    assert (inner.origin, inner.operands, wrapper.described) == (wrapper, ("reset",), False)


@pytest.mark.parametrize(
    ("command", "deleted"),
    [
        (r'cmd /c "rd /s /q \"E:\Work\build\""', ["/", "E:\\Work\\build\\"]),
        (r'cmd /c "rd /s /q `"build`""', ["build"]),
        (r"robocopy .\dist D:\Photos /MIR", ["D:\\Photos/*"]),
        ("gci -LiteralPath build -Include *.o | rm", ["build/*", "build/*"]),
        ("gci -LiteralPath build -Filter *.o | rm", ["build/*.o"]),
    ],
)
def test_windows_powershell(project, command, deleted):
    script = Script(language="powershell", source=command, cwd=project.root)
    tool = ToolCall(name="PowerShell", kind="shell", effects=(script,))
    context = project.context(Event(kind=EventKind.BEFORE_TOOL, cwd=project.root, tool=tool))
    assert [effect.spelled for effect in context.effects_of(Delete)] == deleted
