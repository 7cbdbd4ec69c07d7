import re
from datetime import date, timedelta
from pathlib import Path

import pytest

from handrail import Delete, EventKind, Finding, Gate, Registry, Verdict, Write, hookimpl
from support.demo_gates import DemoGate


class Others:
    @hookimpl
    def handrail_gates(self):
        return [Gate("others", self.check, (EventKind.BEFORE_TOOL, EventKind.PROMPT))]

    def check(self, context):
        yield Finding("tip", Verdict.PASS, guidance="A tip.")
        if context.event.kind is EventKind.PROMPT:
            yield Finding("note", Verdict.WARN, "A note.")
        elif context.event.tool.command == "mine":
            yield Finding("my.rule", Verdict.DENY, "Mine.", personal=True)


@pytest.fixture
def project(project):
    return project.use(DemoGate(), Others(), only=["policy"])


def loosenings(project, occasion):
    return [
        check for check in Registry(project.context()).health(occasion) if check.name == "loosening"
    ]


def verdicts(project, *commands):
    return " ".join(project.shell(command).verdict for command in commands)


def test_a_project_raises_freely_and_lowers_once_trusted(project):
    project.policy('[policy.overrides]\n"a.*" = "ask"\nb.c = "off"\nd = "deny"')
    calls = ("pass a.x", "warn a.x", "deny a.x", "deny b.c", "warn d", "final b.c")
    assert verdicts(project, *calls) == "ask ask deny deny deny deny"
    (check,) = loosenings(project, "status")
    assert check.data["value"] == {"a.*": "ask", "b.c": "off"} and "waits" in check.message
    project.trust("handrail.toml")
    assert verdicts(project, *calls) == "ask ask ask pass deny deny"
    assert "in force" in loosenings(project, "doctor")[0].message


def test_the_most_specific_key_of_the_last_file_wins(project):
    project.user_policy('[policy.overrides]\n"a.b" = "ask"\n"a.*" = "warn"\n"*" = "off"')
    assert verdicts(project, "deny a.b", "deny a.c", "deny z") == "ask warn pass"
    assert project.shell("ls").guidance == ""
    project.policy('[policy.overrides]\n"*" = "deny"')
    assert verdicts(project, "deny a.b", "deny a.c", "deny z", "ls") == "deny deny deny pass"
    assert project.event("prompt").verdict == "pass"


def test_a_broad_glob_neither_stops_guidance_nor_locks_the_user_out(project):
    project.policy('[policy.overrides]\n"*" = "deny"')
    assert (project.shell("ls").verdict, project.shell("ls").guidance) == ("pass", "A tip.")
    assert project.event("prompt").verdict == "warn"


def test_no_project_softens_the_users_own_rules(project):
    project.user_policy('[policy]\nprotected_paths = ["notes.md"]')
    project.policy(
        '[policy]\ntrial_until = 2999-01-01\nprotected_paths = ["!notes.md"]\n'
        '[policy.overrides]\n"*" = "off"',
        trusted=True,
    )
    assert verdicts(project, "mine", "deny a") == "deny pass"
    assert project.propose("notes.md", "x").verdict == "deny"
    project.user_policy('[policy.overrides]\n"my.rule" = "warn"')
    assert verdicts(project, "mine") == "warn"


def test_trial_mode_warns_through_its_last_day(project):
    today = date.today()
    project.policy(f"[policy]\ntrial_until = {today}")
    assert verdicts(project, "deny a") == "deny"
    project.trust("handrail.toml")
    assert verdicts(project, "deny a", "ask a", "final a") == "warn warn deny"
    assert f"only warns through {today}" in project.shell("deny a").reason
    assert "trial mode" in [check.name for check in Registry(project.context()).health("status")]
    project.policy(f'[policy]\ntrial_until = "{today - timedelta(1)}"', trusted=True)
    assert verdicts(project, "deny a") == "deny"


def test_protected_paths_hold_for_every_kind_of_change(project, home):
    names = "db/migrations/1.sql db/seed.sql app/yarn.lock node_modules/x/yarn.lock new/1.sql"
    for name in (*names.split(), "real/a.txt", "other/notes.txt", home / "keep/a"):
        project.write(name)
    (project.root / "linked").symlink_to("real")
    project.policy(
        '[policy]\nprotected_paths = ["db/migrations/*.sql", "*.lock", "!ok.lock", '
        '"linked", "~/keep"]',
        trusted=True,
    )
    root = project.root
    stopped = [
        Write(path=root / "db/migrations/2.sql"),
        Write(path=root / "app/yarn.lock", mode="metadata"),
        Write(path=root / "real/a.txt"),
        Write(path=home / "keep/b"),
        Write(path=root / "db/migrations", source=root / "new", recursive=True),
        Delete(path=root / "db", recursive=True),
        Delete(path=root / "app", moved_to=root / "web"),
        Delete(path=None, within=home / "keep"),
    ]
    passed = [
        Write(path=root / "db/seed.sql"),
        Write(path=root / "ok.lock"),
        Write(path=root / "db", mode="metadata"),
        Write(path=root / "db", source=root / "other", recursive=True),
        Write(path=root / "a.lock", remote="server"),
        Delete(path=root / "node_modules", recursive=True),
        Delete(path=root / "other", recursive=True),
    ]
    for effect in stopped + passed:
        expected = ["policy.protected-path"] if effect in stopped else []
        assert project.tool("Tool", effect).rules == expected, effect


def test_bad_values_are_named(project):
    for text, told in {
        '[policy.overrides]\n"a.b" = "block"': "'policy.overrides.a.b': Input should be 'off'",
        '[policy]\nprotected_paths = ["!"]': "'policy.protected_paths'",
        '[policy]\ntrial_until = "soon"': "'policy.trial_until'",
    }.items():
        project.policy(text)
        assert told in project.shell("ls").reason


def test_a_leading_slash_also_anchors_at_the_project(project):
    project.user_policy('[policy]\nprotected_paths = ["/LICENSE", "/db/*", "!/db/seed"]')
    names = ("LICENSE", "sub/LICENSE", "db/1.sql", "db/seed")
    assert [project.propose(name, "x").verdict for name in names] == ["deny", "pass"] * 2


def test_an_override_that_can_only_raise_is_no_loosening(project):
    def listed():
        return [check.data["value"] for check in loosenings(project, "status")]

    project.use(only=["policy", "shell", "guard", "rules", "packs", "statusline"])
    project.policy('[policy.overrides]\n"risk.*" = "ask"\n"git.drop-stash" = "ask"')
    assert listed() == []
    assert "trust" not in project.cli("statusline").stdout
    assert "Loosened" not in project.cli("explain", "ls").stdout
    assert '"risk.*": "ask"' in project.cli("policy", "show", "--changed").stdout
    assert "needs trust" not in project.cli("policy", "check").stdout
    project.user_policy('[policy.overrides]\n"risk.dependency-change" = "deny"')
    assert listed() == [{"risk.*": "ask"}]
    project.policy('[policy.overrides]\n"git.*" = "ask"\n"*.drop-stash" = "ask"\nmine = "warn"')
    assert listed() == [{"git.*": "ask", "*.drop-stash": "ask", "mine": "warn"}]


def test_a_misspelt_rule_id_is_named_with_the_nearest(project):
    project.use(only=["policy", "shell", "guard", "rules", "packs"])
    keys = ("git.discrad", "risks.*", "git.discard", "risk.*", "loc.*", "secrets.write", "*")
    project.policy("[policy.overrides]\n" + "".join(f'"{key}" = "deny"\n' for key in keys))
    told = [
        check.message
        for check in Registry(project.context()).health("status")
        if check.name == "overrides"
    ]
    assert told == [
        f"handrail.toml overrides '{key}', which names no rule; the nearest is '{nearest}'."
        for key, nearest in (("git.discrad", "git.discard"), ("risks.*", "risk.*"))
    ]
    assert project.cli("policy", "check", "--json").data["warnings"] == told


def test_the_ids_of_every_gate_are_checked(project):
    project.use(only=None)
    slips = {
        "secrets.raed": "secrets.read",
        "sql.dorp": "sql.drop",
        "loc.file-lenght": "loc.file-length",
        "workflow.weakn": "workflow.weaken",
        "lint.problem": "lint.problems",
        "self.sorce": "self.source",
    }
    keys = (*slips, *slips.values(), "secrets.private-key", "self.hooks", "self.*")
    project.policy("[policy.overrides]\n" + "".join(f'"{key}" = "off"\n' for key in keys))
    *misspelt, final = project.cli("policy", "check", "--json").data["warnings"]
    assert dict(told.split("'")[1::2] for told in misspelt) == slips
    assert "'self.hooks', which is final" in final
    assert "(deny): The call would discard" in project.cli("rules", "show", "git.discard").stdout


def test_every_id_that_a_bundled_gate_writes_out_is_listed(project):
    project.use(only=None)
    sources = (Path(__file__).parents[4] / "builtin_plugins").glob("*/*/src/**/*.py")
    text = "".join(path.read_text("utf-8") for path in sources)
    written = set(re.findall(r'(?:Finding|stop)\(\s*"(\w+\.[\w-]+)"', text))
    assert len(written) > 25
    assert written - Registry(project.context()).rules().keys() == {
        "skills.handbook"
    }  # It only guides.


def test_a_policy_as_powershell_saves_it_is_in_force_and_is_remembered(project):
    path = project.root / "handrail.toml"
    path.write_text('# caf\xe9\n[policy]\nprotected_paths = ["db/"]\n', "utf-16", newline="\r\n")
    write = Write(path=project.root / "db/a.sql", text="")
    assert project.tool("Write", write, kind="write").rules == ["policy.protected-path"]
    path.write_text("broken =")
    assert project.tool("Write", write, kind="write").rules == ["policy.protected-path"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('[policy.overrides]\n"*" = "off"', "policy.overrides"),
        ('[policy.overrides]\n"git.discard" = "warn"', "policy.overrides"),
        ("[guard]\nenabled = false", "guard.enabled"),
        ("[checkpoints]\nenabled = false", "checkpoints.enabled"),
        ('[secrets]\nallow_paths = [".env"]', "secrets.allow_paths"),
        ('[rules]\nwithout = ["git"]', "rules.without"),
    ],
)
def test_a_loosening_in_the_users_own_files_is_shown(project, text, key):
    project.use()
    project.write(project.user_policy('include = ["more.toml"]').with_name("more.toml"), text)
    for occasion in ("status", "doctor", "explain"):
        assert [(c.status, c.data["key"]) for c in loosenings(project, occasion)] == [("warn", key)]
    assert f"loosened: {key}" in project.cli("statusline").stdout
    assert "your own setting" in project.cli("policy", "show").stdout


def test_the_users_tightenings_and_preferences_are_no_loosenings(project):
    project.use().user_policy(
        'level = "strict"\n[audit]\nretention_days = 5\n[guard]\nenabled = true\n'
        '[policy.overrides]\n"risk.network" = "ask"\n"git.discard" = "deny"'
    )
    assert loosenings(project, "status") == []
