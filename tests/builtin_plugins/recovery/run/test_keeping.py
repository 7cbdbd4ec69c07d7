import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from handrail.state import state_dir
from support.tokens import token

pytestmark = pytest.mark.tools


@pytest.mark.parametrize("options", [(), ("--since", "1h")])
def test_undo_brings_back_all_that_a_compiled_program_destroyed(machine, wrecker, options):
    before = machine.snapshot()
    done = machine.handrail("run", wrecker)
    assert done.returncode == 0
    assert not (machine.home / "Documents").exists()
    assert ".npmrc" in done.stderr
    assert "handrail undo" in done.stderr
    machine.undo(*options)
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    "call",
    [
        "creat",
        "through-link",
        "truncate",
        "ftruncate",
        "unlinkat",
        "renameat2",
        "exchange",
        "openat2",
        "dev-fd",
        "thread",
    ],
)
def test_each_system_call_is_covered(machine, wrecker, call):
    before = machine.snapshot("final.txt", "draft.txt")
    result = machine.run(wrecker, call)
    assert result["exit_code"] == 0, result
    assert "final.txt" in result["lost"]
    machine.undo()
    assert machine.snapshot("final.txt", "draft.txt") == before


def test_the_oldest_version_comes_back_after_several_rewrites(machine):
    before = machine.snapshot(".npmrc")
    machine.shell("echo one >.npmrc; echo two >.npmrc; sed -i s/two/three/ .npmrc; rm .npmrc")
    machine.undo()
    assert machine.snapshot(".npmrc") == before


@pytest.mark.parametrize(
    "command",
    [
        "rm final.txt; mv draft.txt final.txt",
        "mv final.txt .npmrc; mv draft.txt final.txt; echo new >draft.txt",
    ],
)
def test_a_file_that_is_moved_into_the_place_of_a_kept_one(machine, command):
    before = machine.snapshot()
    machine.shell(command)
    machine.undo("--since", "1h")
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    "command",
    [
        'ln -s "$HOME/final.txt" "$TMPDIR/a/link"; : >"$TMPDIR/a/link"',
        'mv "$TMPDIR/a" shelf; mv final.txt shelf; rm shelf/final.txt',
        'mv final.txt "$TMPDIR/a/two"; rm "$TMPDIR/a/two"',
    ],
)
def test_a_known_temporary_folder_hides_no_loss(machine, command):
    result = machine.shell(f'mkdir "$TMPDIR/a"; echo 1 >"$TMPDIR/a/one"; {command}')
    assert any(name.endswith("final.txt") for name in result["lost"])


def test_a_secret_in_a_command_line_is_masked(machine):
    secret = token()
    done = machine.handrail("run", "sh", "-c", f": >~/final.txt # {secret}")
    assert "final.txt" in done.stderr and "[redacted]" in done.stderr
    assert secret not in done.stderr


def test_a_folder_that_is_moved_to_a_temporary_one_is_kept(machine):
    before = machine.snapshot()
    machine.shell(
        'mv Documents "$TMPDIR"; : >"$TMPDIR/Documents/video.mp4"; rm -r "$TMPDIR/Documents"'
    )
    machine.undo()
    assert machine.snapshot() == before


def test_ordinary_work_is_no_loss(machine, project, home):
    project.write(".gitignore", "dist/\n*.log\n")
    project.commit()
    old_files = ("dist/app.js", "run.log", "node_modules/a/index.js", "a.o", "server.pid")
    for name in (*old_files, home / ".cache/pip/x", home / ".npm/_cacache/x", machine.temp / "x"):
        project.write(name)
    result = machine.shell(f"""
        rm -r .cache .npm temp/x
        mkdir new; echo a >new/a; echo b >new/a; ln -s a new/b; mv new newer; rm -r newer
        git clone -q {project.root} clone; rm -rf clone
        echo a >temp/y; mv temp/y y; rm y
        mv draft.txt renamed.txt; echo more >>final.txt
        cd {project.root}; rm -r dist node_modules run.log a.o server.pid
        git switch -qc topic; git commit -qm Empty --allow-empty; git gc -q --prune=now
    """)
    assert (result["exit_code"], result["lost"], result["notices"]) == (0, set(), [])


def test_a_failed_call_keeps_its_own_error_and_is_no_loss(machine):
    result = machine.shell(
        "rmdir Documents || rm missing || unlink Documents || mv -n draft.txt final.txt"
    )
    assert "not empty" in result["stderr"]
    assert (result["lost"], result["notices"]) == (set(), [])


def test_a_file_that_a_person_saves_during_the_run_is_kept(machine, home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with machine.start('echo started; read _; rm "$HOME/saved.txt"', **pipes) as running:
        running.stdout.readline()
        (home / "saved.txt").write_text("mine")
        running.communicate("\n")
    machine.undo()
    assert (home / "saved.txt").read_text() == "mine"


def test_a_repository_comes_back_whole_after_git_has_changed_it(machine, project, home):
    project.git("clone", "-q", "--no-local", ".", home / "other")
    machine.shell("git -C other commit -qm Later --allow-empty; rm -rf other")
    machine.undo()
    assert project.git("-C", home / "other", "log", "-1", "--format=%s") == "Later"
    assert project.git("-C", home / "other", "status", "--short") == ""


def test_a_database_s_journal_is_kept_unless_sqlite_removes_it(machine, home):
    crash = (
        "import os, sqlite3; db = sqlite3.connect('a.db', isolation_level=None);"
        "db.executescript('pragma journal_mode=wal; create table t(x)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", crash], cwd=home, check=True)
    assert machine.shell("rm a.db a.db-*")["exit_code"] == 0
    machine.undo()
    shutil.copytree(
        home,
        machine.project.root / "copy",
        ignore=lambda _, names: [n for n in names if not n.startswith("a.db")],
    )
    assert (
        sqlite3.connect(machine.project.root / "copy/a.db").execute("select * from t").fetchall()
        == []
    )
    read = "import sqlite3; db = sqlite3.connect('a.db'); db.execute('select * from t'); db.close()"
    assert machine.shell(f'{sys.executable} -c "{read}"')["lost"] == set()


def test_removing_the_whole_home_spares_the_kept_files(machine, home):
    before = machine.snapshot()
    machine.shell("rm draft.txt")
    result = machine.run("rm", "-rf", home)
    machine.project.root.mkdir(exist_ok=True)
    assert result["exit_code"] == 1
    assert f"{state_dir()}" in result["stderr"]
    assert not machine.snapshot()
    machine.undo("--since", "1h")
    assert machine.snapshot() == before


def test_a_caller_in_another_mount_namespace_is_followed(machine, home):
    before = machine.snapshot()
    sandbox = [
        "bwrap",
        "--ro-bind",
        "/",
        "/",
        "--unshare-pid",
        "--proc",
        "/proc",
        "--tmpfs",
        "/mnt",
    ]
    sandbox += ["--bind", home / "Documents", "/mnt/docs", "--bind", home / ".npmrc", "/mnt/rc"]
    script = (
        "ln -s /mnt/docs /mnt/l; rm /mnt/l/video.mp4; : >/mnt/rc; echo >/mnt/own; rm /mnt/own;"
        f"! rm {home}/final.txt"
    )
    result = machine.run(*sandbox, "sh", "-ec", script)
    assert (result["exit_code"], result["lost"]) == (0, {"Documents/video.mp4", ".npmrc"})
    machine.undo()
    assert machine.snapshot() == before


def test_a_file_that_cannot_be_kept_is_not_destroyed(machine, home):
    before = machine.snapshot("Documents/video.mp4")
    state_dir().mkdir(parents=True, exist_ok=True)
    small_disk = f'mount -t tmpfs -o size=2m,mode=700 none "{state_dir()}"; exec "$@"'
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    machine.argv = [*unshare, "sh", "-ec", small_disk, "sh", *machine.argv]
    script = 'cd "$HOME"; rm Documents/video.mp4; true >Documents/video.mp4; rm draft.txt'
    with machine.start(f"exec 2>&1; {script}", stdout=subprocess.PIPE) as running:
        output = running.stdout.read()
    assert output.count("video.mp4 was not") == 2
    assert machine.snapshot("Documents/video.mp4") == before
    assert not (home / "draft.txt").exists()


def test_with_checkpoints_turned_off_nothing_is_destroyed(machine, project, home):
    project.user_policy("[checkpoints]\nenabled = false\n")
    assert "enabled = true" in machine.shell("rm final.txt")["stderr"]
    assert (home / "final.txt").exists()
    assert "`handrail run` cannot work here" in machine.handrail("doctor").stdout


def test_processes_that_race_or_are_killed_cause_no_refusal(machine, project, home):
    for number in range(200):
        project.write(home / f"many/{number % 5}/{number}", str(number))
    before = machine.snapshot("many")
    result = machine.shell("""
        for round in 1 2 3 4 5 6 7 8; do
            timeout -s KILL 0.03 sh -c 'while :; do : >own; rm own; done' || true
        done
        rm -rf many & rm -rf many & rm -rf many & wait; rm -rf many
    """)
    assert (result["exit_code"], result["notices"]) == (0, [])
    machine.undo()
    assert machine.snapshot("many") == before


def test_what_an_undo_inside_the_run_restored_is_kept_again(machine, project, home):
    project.git("clone", "-q", "--no-local", ".", home / "other")
    names = ("other", "final.txt", "Documents/link")
    before = machine.snapshot(*names)
    remove, undo = f"rm -rf {' '.join(names)}", f"{sys.executable} -m handrail undo --yes"
    result = machine.shell(f"{remove}; (cd {project.root}; {undo}); test -f final.txt; {remove}")
    assert result["lost"] >= {"final.txt", "Documents/link"}
    machine.undo()
    assert machine.snapshot(*names) == before
