"""The fields that gates rely on."""

from dataclasses import replace

import pytest

from handrail import Event, Opaque, Read, Run, Unknown
from handrail_kit.tool_calls import is_read_only
from support.effects import furnish, runs, summary, writes


@pytest.fixture
def project(handrail_project):
    return furnish(handrail_project)


@pytest.mark.parametrize(
    ("command", "flags", "operands"),
    [
        ("rm -rf --verb a -- -b", {"-r": (), "-f": (), "--verbose": (), "--": ("-b",)}, "a -b"),
        ("git -C src reset --har", {"--hard": ()}, "reset"),
        ("git commit -anm -x", {"-a": (), "-n": (), "-m": ("-x",)}, "commit"),
        ("git push --force-with o", {"--force-with-lease": ()}, "push o"),
        ("git -c a=b switch -C c", {"-c": ("a=b",), "-C": ("c",)}, "switch"),
        ("docker compose -f a down -v", {"-f": ("a",), "-v": ()}, "compose down"),
        ("kubectl -n a delete ns b", {"-n": ("a",)}, "delete ns b"),
        ("aws --profile a s3 rm b", {"--profile": ("a",)}, "s3 rm b"),
        ("terraform apply -destroy -var a", {"-destroy": (), "-var": ("a",)}, "apply"),
        ("python manage.py flush --noinput", {"--noinput": ()}, "manage.py flush"),
        ("unheard-of -ab --c=d e", {"-a": (), "-b": (), "--c": ("d",)}, "e"),
    ],
)
def test_options_and_operands(project, command, flags, operands):
    (run,) = runs(project, command)
    assert (run.flags, run.operands) == (flags, tuple(operands.split()))


def test_wrappers_are_looked_through(project):
    (run,) = runs(project, "A=1 sudo env B=2 python3.12 -m pip install x")
    assert (run.program, run.env) == ("pip", {"A": "1", "B": "2"})
    assert run.wrappers == ("sudo", "env", "python3.12")


def test_git_follows_its_folder_and_aliases(project):
    project.git("config", "alias.wipe", "reset --hard")
    project.git("config", "alias.sweep", "!f() { git clean $1; }; f")
    (run,) = runs(project, "git -C src wipe -q")
    assert (run.cwd, run.operands, set(run.flags)) == (
        project.root / "src",
        ("reset",),
        {"--hard", "-q"},
    )
    assert runs(project, "git sweep -fd")[-1].args == ("clean", "-fd")
    assert runs(project, "git config alias.n 'stash drop'; git n")[-1].operands == ("stash", "drop")


def test_a_secret_variable_keeps_its_spelling(project, monkeypatch):
    monkeypatch.setenv("STRIPE_SECRET_KEY", "/looks-like-a-path")
    monkeypatch.setenv("OUT_DIR", "/srv/out")
    *_, run = runs(project, 'K=$STRIPE_SECRET_KEY; echo "is $K" ${STRIPE_SECRET_KEY:-x} $OUT_DIR')
    assert run.args == ("is $STRIPE_SECRET_KEY", "${STRIPE_SECRET_KEY:-x}", "/srv/out")
    assert [isinstance(word, Unknown) for word in run.args] == [True, True, False]


def test_a_sourced_settings_file_is_not_expanded(project):
    project.write(".env", "NAME=hunter2\n")
    project.write("env.sh", "export API_TOKEN=hunter2\nOUT=dist\n")
    assert "hunter2" not in repr(project.effects("source .env; echo $NAME $(cat .env)"))
    assert "hunter2" not in repr(project.effects("source env.sh; echo $API_TOKEN"))
    assert runs(project, ". ./env.sh; echo $API_TOKEN $OUT")[-1].args == ("$API_TOKEN", "dist")


def test_where_content_comes_from(project):
    (write,) = writes(project, "git show HEAD:notes.md | sort | tee notes.md")
    assert [run.program for run in (*write.origin.piped_from, write.origin)] == [
        "git",
        "sort",
        "tee",
    ]
    assert [run.shown for run in runs(project, "echo a | wc; echo b > f; echo c")] == [
        False,
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("echo -n a b > notes.md", "a b"),
        ("printf '%s=%s\\n' a b c d >> notes.md", "one two\na=b\nc=d\n"),
        ("X=1; cat > notes.md <<E\n$X \\$X\nE", "1 $X\n"),
        ("{ echo a; echo b; } | tee notes.md", "a\nb\n"),
        ("cp README.md notes.md", "# Project\n"),
        (r"sed -i 's/\(one\) \(.*\)/\2 & \1/; s|o|0|g' notes.md", "tw0 0ne tw0 0ne\n"),
        ("sed -Ei 's/(o)+/[\\1]/' notes.md", "[o]ne two\n"),
        ("perl -pi -e 's/(\\w+) /$1-/' notes.md", "one-two\n"),
        ("sed -i '/one/d' notes.md", ""),
        ("patch notes.md <<E\n--- a\n+++ b\n@@ -1 +1 @@\n-one two\n+three\nE", "three\n"),
        ("date > notes.md", None),
    ],
)
def test_the_content_that_results(project, command, after):
    (change,) = project.context(Event.for_command(command, project.root)).changes
    assert change.after == after


def test_a_filtered_copy_put_back_is_an_edit(project):
    assert writes(project, "grep -v A .env > t && mv t .env")[-1].mode == "edit"
    assert writes(project, "git show HEAD:.env > t && mv t .env")[-1].mode == "replace"


def test_a_recursive_search_says_what_it_covers(project):
    def read(command):
        (found,) = [effect for effect in project.effects(command) if isinstance(effect, Read)]
        return found.pattern, found.include, found.exclude, found.skips_ignored

    assert read("grep -r --include '*.py' --exclude-dir=x a .") == ("a", ("*.py",), ("x",), False)
    assert read("rg a") == ("a", (), (".*",), True)
    assert read("rg -uu -e a -e b") == ("a|b", (), (), False)


@pytest.mark.parametrize(
    ("command", "read_only"),
    [
        ("git status && git diff | head; ls -la; cd src; grep -rn a . 2>/dev/null", True),
        ("find . -name '*.py' | xargs wc -l", True),
        ("find . -exec make {} +", False),
        ("sed -n 'w out' a", False),
        ("sort -o a b", False),
        ("git branch -D a", False),
        ("echo $(make)", False),
    ],
)
def test_read_only(project, command, read_only):
    assert is_read_only(project.context(Event.for_command(command, project.root))) is read_only


def test_a_fork_bomb_but_not_recursion(project):
    def reasons(command):
        return {effect.reason for effect in project.effects(command) if isinstance(effect, Opaque)}

    assert reasons(":(){ :|:& };:") == {"fork bomb"}
    assert reasons("walk() { walk a; }; walk | cat") == set()


def test_a_local_script_as_people_save_it(project):
    script = '#!/bin/bash\ncd "$(dirname "$0")"\ncase $1 in\nclean) rm a;;\n*) rm b;;\nesac\n'
    project.write("src/run.sh", "\ufeff" + script.replace("\n", "\r\n"))
    assert summary(project, "src/run.sh clean") == "delete src/a"
    project.write("again.sh", "sh again.sh; rm c")
    assert summary(project, "sh again.sh") == "use again.sh, use again.sh, delete c"


def test_a_call_whose_folder_the_host_does_not_report(project):
    project.commit()
    other = project.root.parent / "other"
    project.git("worktree", "add", "-q", str(other))

    def effects(command):
        event = Event.for_command(command, project.root)
        script = replace(event.tool.effects[0], cwd_known=False)
        return project.context(replace(event, tool=replace(event.tool, effects=(script,)))).effects

    assert (
        summary(project, "", effects("rm app.py"))
        == "delete app.py, delete src/app.py, delete ~/other/src/app.py"
    )
    assert (
        summary(project, "", effects("cd pkg && rm a"))
        == "delete src/pkg/a, delete ~/other/src/pkg/a"
    )
    assert summary(project, "", effects("rm *.o")) == "sweep build/a.o, sweep ~/other/build/a.o"
    assert summary(project, "", effects("cd ~ && rm app.py")) == "delete ~/app.py"
    assert [e.cwd_known for e in effects("git status; git -C ~ log") if isinstance(e, Run)] == [
        False,
        True,
    ]
