import shutil
import time
from pathlib import Path

import pytest

from handrail import RulePack, hookimpl
from handrail.state import state_dir
from handrail_rules import packs
from support.rules import pack_rule, rule

LISTS = '[rules]\npacks = ["team.toml"]\n'
FORMATS = Path(__file__).parents[3] / "formats"


def test_an_edit_applies_to_the_next_call_however_it_is_saved(project):
    project.policy(LISTS)
    for word, encoding in {"aa": "utf-8-sig", "bb": "utf-8-sig", "cc": "utf-16"}.items():
        text = pack_rule(run=f"acme {word}")
        project.write("team.toml", text.replace("\n", "\r\n").encode(encoding))
        assert [project.shell(f"acme {w}").rules for w in (word, "zz")] == [["team.rule"], []]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[rule", "not valid"),
        (pack_rule(rnu="acme"), "unknown key 'rule.0.rnu'; the nearest valid key is 'rule.0.run'"),
        (pack_rule(run="a") + pack_rule(run="b"), "the id 'team.rule' is used 2 times"),
        (pack_rule(regex="(?<=a)b"), "RE2 rejects the pattern '(?<=a)b'"),
        (pack_rule(run="acme +re:("), "RE2 rejects"),
        (pack_rule(run="--force"), "does not begin with a program"),
        (pack_rule(ast="a($X)", language="cobol"), "the language 'cobol'"),
        pytest.param(
            f'[names]\na = "{"x" * 9000}"\n' + pack_rule(run="{a}" * 9000),
            "names expanded",
            id="names",
        ),
        (pack_rule(tools="a") + "stops = [{ input = { day = 2020-01-01 } }]", "rule.0.stops"),
        (pack_rule(paths="src/[z-a]"), "'src/[z-a]' is not a path pattern"),
        (pack_rule(paths="~/\0"), "rule.0.paths"),
        (pack_rule(), "needs `run`"),
        (pack_rule(run="a", reason=None), "needs a `reason`"),
    ],
)
def test_a_broken_pack_is_named_and_switches_nothing_off(project, text, cause):
    project.policy(LISTS + rule("inline", run="other"))
    project.write("team.toml", pack_rule(run="acme"))
    assert project.shell("acme").rules == ["team.rule"]
    project.write("team.toml", text)
    harmless = project.shell("ls")
    assert harmless.verdict == "warn"
    assert cause in harmless.reason and "team.toml" in harmless.reason
    rules = project.shell("acme; other; killall node").rules
    assert rules == ["inline", "process.broad-kill", "team.rule"]
    assert project.cli("rules", "verify", "team.toml").exit_code == 2


def test_a_project_cannot_replace_or_soften_the_user_s_rule(project):
    project.user_policy(rule("mine", run="acme"))
    weak = rule("mine", run="x", verdict="pass")
    project.policy(weak + '[policy.overrides]\nmine = "off"\n', trusted=True)
    decision = project.shell("acme")
    assert decision.rules == ["mine"]
    assert "the id 'mine' is taken" in decision.reason


def test_a_project_replaces_an_installed_rule_once_it_is_trusted(project):
    project.policy(rule("system.shutdown", run="poweroff"))
    assert project.shell("reboot").verdict == "deny"
    assert "handrail trust" in project.shell("ls").reason
    assert project.cli("trust", stdin="y\n", person=True).exit_code == 0
    verdicts = [project.shell(command).verdict for command in ("reboot", "ls", "poweroff")]
    assert verdicts == ["pass", "pass", "deny"]
    assert "system.shutdown is replaced" in project.cli("status").stdout


def test_the_last_of_three_rules_with_one_id_wins(project):
    project.user_policy('[rules]\npacks = ["~/a.toml", "~/b.toml"]\n')
    project.write("../a.toml", pack_rule("system.shutdown", run="halt"))
    project.write("../b.toml", pack_rule("system.shutdown", run="poweroff"))
    verdicts = [project.shell(command).verdict for command in ("reboot", "halt", "poweroff")]
    assert verdicts == ["pass", "pass", "deny"]


def test_a_new_pack_cannot_put_out_a_rule_by_taking_its_id(project):
    project.policy('[rules]\npacks = ["policy/*.toml"]\n')
    project.write("policy/a.toml", pack_rule(run="other", verdict="pass"))
    project.write("policy/b.toml", pack_rule(run="acme"))
    assert project.shell("acme").verdict == "deny"


def test_leaving_a_pack_out_needs_trust(project):
    project.policy('[rules]\nwithout = ["system"]\n')
    assert project.shell("reboot").verdict == "deny"
    project.trust("handrail.toml")
    assert project.shell("reboot").verdict == "pass"


def test_an_unreadable_installed_pack_fails_closed(project):
    class Plugin:
        @hookimpl
        def handrail_rules(self):
            return [RulePack(project.root / "gone.toml")]

    assert project.use(Plugin()).shell("ls").rules == ["rules.broken-pack"]


def test_agents_cannot_change_a_pack_in_force(project):
    project.policy('[rules]\npacks = ["policy/*.toml"]\n')
    project.write("policy/team.toml", pack_rule(run="acme"))
    project.commit()
    for command in ("echo > policy/team.toml", "rm -r policy", "mv policy/team.toml x"):
        assert "rules.pack-edit" in project.shell(command).rules
    assert project.shell("cat policy/team.toml > draft.toml").verdict == "pass"


def test_a_new_process_uses_the_cache_and_works_without_it(project, monkeypatch):
    path = project.write("team.toml", pack_rule(run="acme"))
    first = packs.load(path, "project", None).compiled
    with monkeypatch.context() as patch:
        patch.setattr(packs, "parse", None)
        assert packs.load(path, "project", None).compiled == first
    shutil.rmtree(state_dir() / "rules")
    (state_dir() / "rules").write_text("in the way")
    assert packs.load(path, "project", None).compiled == first


def test_the_stored_formats_still_open(project):
    path = project.write("team.toml", "broken")
    project.policy(LISTS)
    cache = state_dir() / "rules" / f"{packs.digest(str(path))}.json"
    project.write(cache, (FORMATS / "rules-cache-1.json").read_bytes())
    session = project.context().session_store("rules").path
    project.write(session, (FORMATS / "rules-session-1.json").read_bytes())
    assert project.shell("ls").ends_session
    project.write(".handrail/packs/lock.json", (FORMATS / "rules-lock-1.json").read_bytes())
    assert project.cli("rules", "remove", "acme", person=True).exit_code == 0


def test_a_kept_book_follows_its_files_globs_and_lock(project):
    def stopped():
        time.sleep(0.06)  # A book is kept only once its files have settled.
        project.shell("ls")
        return project.shell("acme a; acme b").rules

    project.policy('[rules]\npacks = ["policy/*.toml"]\n')
    project.write("policy/a.toml", pack_rule("a", run="other a"))
    assert stopped() == []
    project.write("policy/a.toml", pack_rule("a", run="acme  a"))
    assert stopped() == ["a"]
    project.write("policy/b.toml", pack_rule("b", run="acme b"))
    assert stopped() == ["a", "b"]
    project.write(".handrail/packs/lock.json", "broken")
    assert "lock.json is not valid" in project.shell("ls").reason


def test_a_path_too_long_to_exist_matches_nothing(project):
    project.policy(rule(paths="docs/" + "x" * 300))
    project.write("docs/a.log")
    assert project.shell("rm -r docs").verdict == "pass"


PROGRAMS = """\
[programs]
docker = { family = ["mydock"] }
vsql = { sql = "-c", sql_dialect = "postgres", sql_target = "server" }
"""


def test_one_entry_in_a_pack_teaches_a_program(project):
    project.user_policy(f'[rules]\npacks = ["{project.write("../own.toml", PROGRAMS)}"]\n')
    assert project.shell("mydock volume rm pgdata").rules == ["docker.volumes"]
    assert project.shell("mydock volume rm tmp_cache").verdict == "pass"
    assert project.shell("vsql shop -c 'drop table users'").rules == ["sql.drop"]
    assert project.shell("vsql shop_test -c 'drop table users'").verdict == "pass"


def test_a_project_s_program_table_needs_trust(project):
    pack = project.write("pack.toml", PROGRAMS)
    project.policy('[rules]\npacks = ["pack.toml"]\n')
    assert project.shell("vsql shop -c 'drop table users'").verdict == "pass"
    assert "pack.toml" in project.cli("doctor").stdout
    project.trust(pack)
    assert project.shell("vsql shop -c 'drop table users'").rules == ["sql.drop"]


def test_a_pack_s_examples_are_verified_with_its_own_table(project):
    examples = {"stops": "mydock wipe", "passes": "mydock ps"}
    pack = project.write("pack.toml", PROGRAMS + pack_rule(run="docker wipe", **examples))
    assert project.cli("rules", "verify", pack).exit_code == 0
    project.write("pack.toml", "[programs]\nvsql = { sequel = '-c' }\n")
    assert "sequel" in project.cli("rules", "verify", pack, "--json").error["message"]


def test_a_machine_wide_policy_allows_no_replacement_and_no_table(project, home, monkeypatch):
    file = project.write(home / "etc/handrail.toml", rule("org.wipe", run="acme"))
    monkeypatch.setattr("handrail._policy.files.managed_policy_file", lambda: file)
    pack = project.write(home / "own.toml", PROGRAMS)
    weak = rule("org.wipe", run="x") + rule("system.shutdown", run="x")
    project.user_policy(f'[rules]\npacks = ["{pack}"]\n{weak}')
    assert project.shell("acme; reboot").rules == ["org.wipe", "system.shutdown"]
    assert not project.shell("vsql shop -c 'drop table users'").verdict.stops
