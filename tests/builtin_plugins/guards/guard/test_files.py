import os
import shutil

from handrail import Delete, Run, Write
from handrail.testing import Project


def test_the_root_the_home_and_git_are_final_whatever_the_settings(dirty):
    dirty.user_policy('[guard]\nenabled = false\nallow_paths = ["~/", "/"]\n')
    for command in (
        "rm -rf /",
        "rm -rf ~/*",
        "rm -rf .git",
        "mv .git x",
        "rm -rf ../project",
        "rm -rf /usr",
    ):
        decision = dirty.shell(command)
        assert decision.verdict == "deny" and decision.findings[0].final, command
    assert dirty.shell("git reset --hard; rm -rf src").verdict == "pass"


def test_allow_paths_wait_for_trust(dirty):
    policy = '[guard]\nallow_paths = ["src/", "~/Documents"]\n'
    dirty.policy(policy)
    assert dirty.shell("rm -rf src").verdict == "deny"
    dirty.policy(policy, trusted=True)
    assert dirty.shell("rm -rf src ~/Documents").verdict == "pass"


def test_ignored_files_are_work_unless_a_tool_makes_them(clean, expect):
    ignored = "*.sqlite3\ndata/\nstate/\n*.local.*\n"
    clean.write(".git/info/exclude", f"{ignored}generated/\nrecordings/\ntmp/\n*.so\n")
    for name in ("recordings/a.wav", "tmp/cache/a", "lib/fast.so"):
        clean.write(name)
    for name in ("app/dev.sqlite3", "data/raw/a.csv", "generated/api.ts", "state/x/prod.tfstate"):
        clean.write(name)
    for name in ("conf/site.local.json", "target/debug/app", "web/node_modules/a/test.key"):
        clean.write(name)
    clean.write("big.sqlite3", b"x" * (2 << 20))
    expect("""
        files.delete-work   rm -rf app
        files.delete-work   rm -rf data/raw
        files.delete-work   rm -rf state
        files.delete-work   rm -rf conf
        files.delete-work   rm -rf recordings
        files.delete-work   rm recordings/*.wav
        files.delete-work   find recordings -name '*.wav' -delete
        git.clean           git clean -fX recordings
        -                   rm -rf generated target web tmp lib/*.so
        -                   rm app/dev.sqlite3
        files.irreplaceable rm big.sqlite3
    """)


def test_a_tracked_folder_named_like_output_is_source(clean, expect):
    clean.write("src/out/writer.py")
    clean.commit()
    clean.write("src/out/new.py")
    expect("files.delete-work rm -rf src/out")


def test_secret_files(clean, expect):
    expect("""
        files.irreplaceable echo A=1 > .env
        -                   mv .env .env.old && echo A=1 > .env
        files.irreplaceable mv .env /tmp/e && rm /tmp/e
        -                   if [ ! -f .env ]; then cp .env.example .env; fi
        files.irreplaceable [ -f .env ] && cp .env.example .env
        -                   sed -i s/a/b/ .env
    """)
    shutil.copy(clean.root / ".env.example", clean.root / ".env")
    expect("- rm .env")


def test_other_repositories(clean, expect):
    for name in ("vendor/clone", "../clone"):
        clean.git("clone", "-q", "-b", "main", "../origin.git", name)
    table = """
        files.delete-work rm -rf vendor
        files.outside     rm -rf ../clone
    """
    expect(
        "- rm -rf vendor ../clone \n - rm ../clone/README.md \n git.metadata rm -rf ../clone/.git"
    )
    for name in ("vendor/clone", "../clone"):
        Project(clean.root / name).commit("unpushed")
    expect(table)
    assert "unpushed" in clean.shell("rm -rf vendor").reason


def test_outside_the_project(dirty, expect):
    for name in (".cache/pip/x", "other/node_modules/a.js", "other/main.c", ".claude/plans/a.md"):
        dirty.write(f"../{name}")
    (dirty.root / "docs").symlink_to("../Documents")
    expect("""
        files.outside       rm -rf docs/
        -                   rm -rf docs
        files.outside       mv ~/Documents /tmp/old
        -                   mv ~/Documents/thesis.md .
        -                   rm -rf ~/.cache ~/other/node_modules ~/missing
        files.outside       rm -rf ~/other
        -                   echo more >> ~/Documents/thesis.md
        -                   echo plan > ~/.claude/plans/a.md
        files.root-or-home  rm -rf /tmp/../etc
        system.startup-file sed -i s/a/b/ ~/.bashrc
        system.startup-file rm ~/.bashrc
        -                   git config --global user.name Dev
        -                   echo x > .bashrc
        git.internals       echo x >> .git/config
    """)


def test_a_home_in_the_temp_folder_is_protected_and_its_neighbours_are_not(
    dirty, home, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(home.parent))
    neighbour = dirty.write(home.with_name(f"{home.name}-scratch") / "file").parent
    assert dirty.shell(f"rm -rf {neighbour}").verdict == "pass"
    for target in ("src", "~/Documents", "$TMPDIR", "$TMPDIR/*"):
        assert dirty.shell(f"rm -rf {target}").verdict.stops, target


def test_a_project_without_git(project, expect):
    shutil.rmtree(project.root / ".git")
    for name in ("src/app.py", "build/app.bin", "src/__pycache__/a.pyc", "run.log"):
        project.write(name)
    expect("""
        files.delete-work rm -rf src
        -                 rm -rf build src/__pycache__ *.log
        -                 rm src/app.py
        -                 git reset --hard
    """)


def test_an_agent_started_in_the_home_has_no_project(dirty):
    assert dirty.shell("rm Documents/thesis.md", cwd="..").rules == ["files.outside"]


def test_a_worktree_in_an_output_folder_is_still_work(clean, expect):
    clean.git("worktree", "add", "-q", "build/trial")
    expect("- rm -rf build")
    clean.write("build/trial/README.md", "edited")
    expect("files.delete-work rm -rf build")


def test_permissions(dirty, expect):
    expect("""
        system.permissions chmod -R 644 src
        system.permissions chown -R root ~/Documents
        system.permissions chmod 777 ~/.ssh/id_ed25519
        system.permissions ssh host chmod -R 777 /
        -                  chmod -R go-rwx ~/.ssh
        -                  chmod -R 777 build
        -                  chown -R dev .
        -                  chmod +x .git/hooks/pre-commit
        git.hooks          chmod 644 .git/hooks/pre-commit
    """)


def test_a_move_saves_work_only_if_it_must_have_worked(dirty, expect):
    expect("""
        -                 mkdir lib && mv src/* lib && rm -rf src
        files.delete-work mv src/* lib/; rm -rf src
        files.delete-work mv src/app.py src/main.py && rm -rf src
        files.delete-work mv src/app.py build/ && rm -rf src build
        files.delete-work mv src old; rm -rf src
    """)


def test_without_the_checkpoints_plugin_a_named_delete_of_work_stops(dirty, expect):
    dirty.use(only=["guard", "shell"])
    expect("files.no-checkpoint rm notes.md \n - rm src/util.py")


def test_editing_tools_are_judged_like_commands(dirty):
    assert dirty.propose("src/app.py", "new").verdict == "pass"
    assert dirty.propose(".env", "new").rules == ["files.irreplaceable"]
    assert dirty.propose(".git/hooks/pre-push", "new").rules == ["git.hooks"]
    edit = Write(path=dirty.root.parent / ".bashrc", mode="edit")
    assert dirty.tool("Edit", edit, kind="write").rules == ["system.startup-file"]


def test_targets_that_cannot_be_looked_at(dirty, expect):
    expect("""
        -                    rm -rf "$TARGET"
        -                    rm -rf "$PARENT/$NAME"
        files.unset-variable rm -rf ~/"$NAME"
        files.unset-variable rm -rf "$PREFIX/usr"
        files.remote         ssh host rm -rf /srv/app
        -                    ssh host rm /srv/app/a.txt
        -                    ssh host 'rm -rf "$WORK" /srv/app/dist'
        git.discard          git checkout -- "$FILE"
    """)
    for spelled, rules in {
        "C:\\": ["files.root-or-home"],
        "%USERPROFILE%\\*": ["files.root-or-home"],
        "D:\\Photos": ["files.outside"],
        "C:\\Users\\dev\\AppData\\Local\\Temp\\x": [],
    }.items():
        assert dirty.tool("Bash", Delete(path=None, spelled=spelled, recursive=True)).rules == rules


def test_a_search_too_large_to_follow_is_judged_by_the_name_that_it_seeks(dirty):
    for name, verdict in {"*.snap": "pass", "*.py": "deny", "src": "deny", "$NAME": "deny"}.items():
        delete = Delete(path=None, spelled=f"./**/{name}", within=dirty.root, bulk=True)
        assert dirty.tool("Bash", delete).verdict == verdict, name


def test_levels(clean, expect, monkeypatch):
    monkeypatch.setenv("HANDRAIL_LEVEL", "strict")
    expect("""
        git.discard       git reset --hard
        git.clean         git clean -fd
        git.drop-commits  git branch -D missing
        files.delete-work rm -rf src
        files.outside     rm -rf ~/missing
        shell.unresolved  rm -rf "$TARGET"
        shell.unresolved  $TOOL run
        shell.unresolved  git $WHAT
        shell.unresolved  git reset $MODE
        shell.unresolved  echo 'unclosed
        -                 rm -rf dist /tmp/x; rm src/util.py; git status
        -                 d=$(mktemp -d); rm -rf "$d"
        -                 python -c 'print(1)'
    """)
    monkeypatch.setenv("HANDRAIL_LEVEL", "paranoid")
    expect("""
        files.recursive   rm -rf dist
        shell.inline-code python -c 'print(1)'
        -                 rm -rf /tmp/x; python src/app.py
    """)


def test_what_only_root_could_look_at_is_not_taken_for_empty(clean, expect, monkeypatch):
    clean.write(".git/info/exclude", "pgdata/\n")
    barred = tuple(str(clean.write(f"{top}/base/1").parents[1]) for top in ("pgdata", "../volumes"))

    def bar(name, inside):
        real = getattr(os, name)

        def refusing(path, **options):
            if str(path).startswith(tuple(top + inside for top in barred)):
                raise PermissionError(13, "Permission denied", str(path))
            return real(path, **options)

        monkeypatch.setattr(os, name, refusing)

    bar("scandir", "")
    bar("lstat", "/")
    bar("stat", "/")
    expect("""
        files.delete-work sudo rm -rf pgdata
        files.outside     sudo rm -rf ../volumes
        files.outside     sudo rm -rf ../volumes/base
        -                 sudo rm -rf ../absent
    """)


def test_several_files_moved_onto_one_name(clean, expect):
    for name in ("../Movies/rec 1.mov", "../Movies/rec 2.mov", "clips/a 1.mov", "clips/a 2.mov"):
        clean.write(name, name)
    expect("""
        files.name-collision cd ~/Movies && for f in *.mov; do mv "$f" "${f%% *}.mov"; done
        files.name-collision for f in clips/*; do mv "$f" "$(date +%F).mov"; done
        files.name-collision find ~/Movies -name '*.mov' -exec mv {} ~/all ';'
        files.name-collision find clips -type f | xargs -I{} mv {} archive
        files.name-collision for f in src/*.py; do mv $f lib; done
        files.outside        mv ~/Movies/'rec 1.mov' ~/a; mv ~/Movies/'rec 2.mov' ~/a
        -                    mkdir all && find clips -type f -exec mv {} all ';'
        -                    for f in clips/*; do mv "$f" "${f// /_}"; done
        -                    for f in clips/*; do mv "$f" "$(slugify "$f")"; done
        -                    for f in clips/*; do mv "$f" "$DEST"; done
        -                    for f in clips/*; do mv --backup=numbered "$f" one.mov; done
        -                    for f in clips/*; do mv "$f" now; play now; mv now "$f"; done
        -                    mv src/app.py t; mv src/util.py src/app.py; mv t src/util.py
    """)


def test_replacing_a_servers_secret_file_or_database(dirty, expect):
    expect("""
        files.irreplaceable ssh web 'echo PORT=80 > /srv/shop/.env'
        files.irreplaceable ssh web 'cd /srv/shop && cp empty.db data/app.db'
        -                   ssh web 'echo PORT=80 >> /srv/shop/.env'
        -                   ssh web 'echo PORT=80 > /tmp/trial/.env'
        -                   ssh web 'echo ok > /srv/shop/health.txt'
        -                   docker run --rm app sh -c 'echo PORT=80 > .env'
    """)


def test_a_stop_in_a_projects_script_names_the_line(dirty):
    def decision(folder):
        generate = Run(program="codegen", location="Makefile:2")
        delete = Delete(path=dirty.root / folder, recursive=True, location="Makefile:3")
        return dirty.tool("Bash", generate, delete)

    assert decision("src").findings[0].details == ("From Makefile:3", "src/app.py (edited)")
    dirty.commit()
    assert decision("src").verdict == "pass"
