import os
import shutil
from pathlib import Path
from typing import Annotated

import pytest

from handrail import Event, EventKind, hookimpl
from handrail.settings import Level, Section, Tighter, Trust, load_policy


class Demo(Section):
    section = "demo"
    enabled: Annotated[bool, Tighter.HIGHER] = True
    most: Annotated[int, Tighter.LOWER] = 100
    deny: Annotated[tuple[str, ...], Tighter.MORE] = ()
    allow: Annotated[tuple[str, ...], Tighter.FEWER] = ()
    layers: Annotated[dict[str, str], Tighter.MORE] = {}
    levels: Annotated[dict[str, Level], Tighter.HIGHER] = {}
    colour: Annotated[str, Tighter.NEUTRAL] = "red"
    days: Annotated[int, Tighter.USER_ONLY] = 30
    program: str = ""


class DemoPlugin:
    @hookimpl
    def handrail_settings(self):
        return [Demo]


@pytest.fixture
def project(project):
    return project.use(DemoPlugin(), only=[])


def demo(project):
    return project.context().settings(Demo)


def at(project, folder):
    return project.context(Event(kind=EventKind.OTHER, cwd=folder))


def loosenings(project):
    return {each.key: (each.value, each.granted) for each in project.context().policy.loosenings}


def problem(project):
    return " ".join(error.message for error in project.context().policy.problems)


def test_a_project_tightens_freely(project):
    user = project.user_policy('[demo]\nmost = 50\ndeny = ["a"]\nenabled = false')
    own = project.policy(
        'level = "strict"\n[demo]\nmost = 10\ndeny = ["b"]\nenabled = true\ncolour = "blue"'
    )
    assert demo(project) == Demo(most=10, deny=("a", "b"), enabled=True, colour="blue")
    assert project.context().level == "strict" and loosenings(project) == {}
    sources = project.context().policy.sources(Demo)
    assert (sources["deny"], sources["most"]) == ([user, own], [own]) and "days" not in sources


def test_loosening_waits_for_trust_in_that_content(project):
    project.user_policy('level = "strict"')
    text = 'level = "standard"\n[demo]\nenabled = false\nmost = 200\nprogram = "x"\ndays = 1\n'
    project.policy(text)
    assert demo(project).model_dump() == Demo().model_dump()
    assert project.context().level == "strict"
    assert len(loosenings(project)) == 5
    project.trust("handrail.toml")
    assert (demo(project).most, demo(project).days) == (200, 30)
    assert [key for key, (_, granted) in loosenings(project).items() if not granted] == [
        "demo.days"
    ]
    project.write("handrail.toml", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert project.context().level == "standard"
    project.policy(text.replace("200", "201"))
    assert (project.context().level, demo(project).most) == ("standard", 100)
    Trust(project.context()).revoke()
    assert project.context().level == "strict"


def test_each_entry_of_a_list_or_table_is_trusted_by_itself(project):
    project.user_policy('[demo]\nlevels = {a = "strict", b = "strict"}')
    project.policy('[demo]\nallow = ["x"]\nlevels = {a = "standard"}', trusted=True)
    project.policy('[demo]\nallow = ["y", "x"]\nlevels = {a = "standard", b = "standard"}')
    assert demo(project).allow == ("x",)
    assert demo(project).levels == {"a": "standard", "b": "strict"}
    waiting = [each.value for each in project.context().policy.loosenings if not each.granted]
    assert waiting == [["y"], {"b": "standard"}]


def test_a_gate_that_the_project_turned_on_needs_trust_only_for_programs(project, monkeypatch):
    monkeypatch.setattr(Demo, "fields_needing_trust", ("program",))
    project.policy('[demo]\nmost = 999\nprogram = "./lint"\ndays = 1')
    assert (demo(project).most, demo(project).program, demo(project).days) == (999, "", 30)
    project.write("local.toml", "[demo]\nmost = 5000")
    monkeypatch.setenv("HANDRAIL_POLICY", "local.toml")
    assert demo(project).most == 999


def test_mixed_lists_and_tables_are_judged_entry_by_entry(project):
    project.user_policy(
        '[demo]\ndeny = ["a"]\nallow = ["x/", "y"]\nlayers = {ui = "1"}\nlevels = {a = "strict"}'
    )
    project.policy(
        '[demo]\ndeny = ["b", "!a"]\nallow = ["!x/keep", "y", "z"]\nlayers = {ui = "2", db = "3"}\n'
        'levels = {a = "standard", b = "paranoid", c = "strict"}'
    )
    values = demo(project)
    assert (values.deny, values.allow) == (("a", "b"), ("x/", "y"))
    assert values.layers == {"ui": "1", "db": "3"}
    assert values.levels == {"a": "strict", "b": "paranoid"}
    assert {key: value for key, (value, _) in loosenings(project).items()} == {
        "demo.deny": ["!a"],
        "demo.allow": ["!x/keep", "z"],
        "demo.layers": {"ui": "2"},
        "demo.levels": {"a": "standard", "c": "strict"},
    }
    project.trust("handrail.toml")
    assert demo(project).deny == ("a", "b", "!a") and demo(project).layers["ui"] == "2"


def test_repeating_a_pattern_cannot_undo_the_users_negation(project):
    project.user_policy('[demo]\nallow = ["x/*", "!x/keep"]')
    project.policy('[demo]\nallow = ["x/*"]')
    assert demo(project).allow == ("x/*", "!x/keep")


def test_includes_lie_under_their_file_and_need_trust_of_their_own(project):
    project.write("team/b.toml", 'include = ["../base.toml"]\n[demo]\ndeny = ["b"]')
    project.write("team/a.toml", 'include = ["../base.toml"]\n[demo]\ndeny = ["a"]\nmost = 500')
    project.write("base.toml", '[demo]\ndeny = ["base"]')
    project.policy('include = ["team/*.toml"]\n[demo]\ndeny = ["own"]')
    assert demo(project).deny == ("base", "a", "b", "own") and problem(project) == ""
    project.trust("handrail.toml")
    assert demo(project).most == 100
    project.trust("team/a.toml")
    assert demo(project).most == 500
    project.write("team/a.toml", "[demo]\nmost = 600")
    assert demo(project).most == 100


def test_the_users_includes_need_no_trust(project, home):
    project.write(home / "mine.toml", "[demo]\ndays = 7")
    project.user_policy('include = ["~/mine.toml"]')
    project.policy('include = ["~/mine.toml"]')
    assert demo(project).days == 7 and loosenings(project) == {}


def test_include_errors_keep_the_rest_in_force(project):
    project.write("a.toml", 'include = ["handrail.toml"]\n[demo]\nmost = 5')
    project.policy('level = "strict"\ninclude = ["a.toml"]')
    assert "cycle: handrail.toml -> a.toml -> handrail.toml" in problem(project)
    (project.root / "a.toml").unlink()
    assert "a.toml is not valid" in problem(project) and "no such file" in problem(project)
    assert (project.context().level, demo(project).most) == ("strict", 5)
    project.policy('include = ["none/*.toml"]')
    assert "no such file" in problem(project)


@pytest.mark.parametrize("variable", ["HANDRAIL_POLICY", "HANDRAIL_BASE_POLICY"])
def test_variables_add_files_under_the_same_trust_rule(project, home, monkeypatch, variable):
    project.user_policy("[demo]\nmost = 50")
    project.policy('[demo]\ncolour = "project"')
    extra = project.write(home / "ci.toml", 'level = "strict"\n[demo]\nmost = 70\ncolour = "ci"')
    monkeypatch.setenv(variable, str(extra))
    assert (project.context().level, demo(project).most) == ("strict", 50)
    assert demo(project).colour == ("ci" if variable == "HANDRAIL_POLICY" else "project")
    project.trust(extra)
    assert demo(project).most == 70
    monkeypatch.setenv(variable, "missing.toml")
    assert f"{variable} names it" in problem(project)


def test_the_level_variable_only_raises(project, monkeypatch):
    project.policy('level = "strict"')
    for asked, level in {"standard": "strict", "PARANOID": "paranoid", "x": "strict"}.items():
        monkeypatch.setenv("HANDRAIL_LEVEL", asked)
        assert project.context().level == level


BROKEN = {
    'levle = "strict"': "unknown key 'levle'; the nearest valid key is 'level'",
    "[demo]\nmots = 1": "unknown key 'demo.mots'; the nearest valid key is 'demo.most'",
    "[dmeo]\nmost = 1": "the nearest valid key is 'demo'",
    "enabled = false": "the nearest valid key is 'demo.enabled'",
    '[demo]\nlevel = "strict"': "'level' belongs above the first table",
    '[""]\nlevel = "standard"': "unknown key ''",
    'level = "lax"': "'level': Input should be 'standard', 'strict' or 'paranoid'",
    'include = ["a\\u0000"]': "'include.0'",
    "demo = 3": "'demo'",
    "version = 2": "'version'",
    "level = ": "Invalid value",
    "a = " + "[" * 5000: "recursion",
    "#" * 2**20 + "\n": "limit of 1 MiB",
    b"\xff\xfe": "decode",
}


def test_a_broken_file_is_named_and_its_last_valid_content_stays(project):
    path = project.policy('level = "paranoid"')
    assert project.context().level == "paranoid"
    for text, told in BROKEN.items():
        project.write(path, text)
        assert str(path) in problem(project) and told in problem(project)
        assert project.context().level == "paranoid"
    assert project.shell("ls").rules == ["handrail.policy"]
    path.unlink()
    os.mkfifo(path)
    assert "not a regular file" in problem(project)
    path.unlink()
    assert (problem(project), project.context().level) == ("", "standard")


def test_a_draft_is_tried_but_never_remembered(project):
    path = project.policy('level = "strict"')
    assert project.context().level == "strict"
    assert load_policy(project.context(), {path: b"[demo]\nmost = 1"}).section(Demo).most == 1
    project.policy("broken")
    assert project.context().level == "strict"


def test_found_from_subfolders_worktrees_and_nested_repositories(project, home):
    project.git("worktree", "add", "-q", str(home / "linked"))
    project.git("init", "-q", "vendor/lib")
    project.policy('level = "strict"\n[demo]\nmost = 200', trusted=True)
    deep = project.write("a/b/c.txt").parent
    for folder, most in ((deep, 200), (home / "linked", 200), (project.root / "vendor/lib", 100)):
        assert (at(project, folder).level, at(project, folder).settings(Demo).most) == (
            "strict",
            most,
        )
    project.write(home / "plain/handrail.toml", 'level = "paranoid"')
    assert at(project, project.write(home / "plain/sub/x").parent).level == "paranoid"
    assert (
        at(project, project.write(home / "plain/sub/handrail.toml", "").parent).level == "paranoid"
    )
    assert at(project, home).level == "standard"


def test_every_trusted_version_holds_in_all_worktrees_but_not_in_a_clone(project, home):
    project.policy("[demo]\nmost = 200", trusted=True)
    project.commit()
    project.git("worktree", "add", "-q", str(home / "linked"))
    project.policy("[demo]\nmost = 300", trusted=True)
    project.policy("[demo]\nmost = 400", trusted=True)
    assert (at(project, home / "linked").settings(Demo).most, demo(project).most) == (200, 400)
    project.policy("[demo]\nmost = 300")
    assert demo(project).most == 300
    project.git("clone", "-q", ".", str(home / "clone"))
    assert at(project, home / "clone").settings(Demo).most == 100


def test_the_stored_trust_format_opens_and_a_damaged_one_trusts_nothing(project):
    project.policy("[demo]\nmost = 200")
    store = project.write(Trust(project.context()).store.path, "{")
    assert demo(project).most == 100
    shutil.copy(Path(__file__).parents[1] / "formats/trust-1.json", store)
    assert demo(project).most == 200
    project.policy("[demo]\nmost = 200\ndeny = ['more']")
    assert demo(project).most == 200


def test_the_stored_entries_open(project):
    project.policy("[demo]\nmost = 200")
    files = Trust(project.context()).store.path
    sample = Path(__file__).parents[1] / "formats/trust-entries-1.json"
    project.write(files.with_stem(f"{files.stem}-entries"), sample.read_bytes())
    assert demo(project).most == 200


@pytest.fixture
def managed(project, tmp_path, monkeypatch):
    path = tmp_path / "managed.toml"
    monkeypatch.setattr("handrail._policy.files.managed_policy_file", lambda: path)
    return path


LOOSE = 'level = "standard"\n[demo]\nmost = 900\nallow = ["x"]\ndays = 1\nprogram = "mine"'


def test_nobody_loosens_a_machine_wide_policy(project, managed):
    managed.write_text('level = "strict"\n[demo]\nmost = 150\ndays = 90')
    project.user_policy(LOOSE)
    project.policy(f'unlocked = ["*"]\n{LOOSE}\ndeny = ["tighter"]', trusted=True)
    assert project.context().level == "strict"
    assert demo(project) == Demo(most=150, days=90, deny=("tighter",), program="mine")
    assert project.context().policy.is_locked("git.discard")


def test_a_machine_wide_policy_can_leave_some_things_unlocked(project, managed):
    managed.write_text('unlocked = ["demo.allow", "git.*"]')
    project.user_policy(LOOSE)
    assert (demo(project).allow, demo(project).most) == (("x",), 100)
    assert not project.context().policy.is_locked("git.discard")
    assert project.context().policy.is_locked("files.outside")


def test_a_broken_machine_wide_policy_still_locks(project, managed):
    managed.write_text("level = ")
    project.user_policy(LOOSE)
    assert demo(project).most == 100
    assert "managed.toml is not valid" in problem(project)
