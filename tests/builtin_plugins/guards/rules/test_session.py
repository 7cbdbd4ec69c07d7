from handrail import Event, Registry, ToolCall, decide
from support.rules import rule


def brief(project):
    return " ".join(
        c.message for c in Registry(project.context()).health("brief") if c.name == "rules"
    )


def test_block_once(project):
    project.policy(rule(run="acme wipe", verdict="block-once"))
    decide(project.context(Event.for_command("acme wipe a", project.root), dry_run=True))
    tries = ("acme wipe a", "acme wipe b", "acme wipe a", "acme wipe a")
    assert [project.shell(c).verdict for c in tries] == ["deny", "deny", "warn", "warn"]
    assert project.after_shell("acme wipe a").rules == ["rules.ran-after-retry"]
    assert project.after_shell("ls").rules == []
    stored = project.context().session_store("rules").read()["tries"].values()
    assert sorted(each["runs"] for each in stored) == [0, 1]
    project.session_id = "another"
    assert project.shell("acme wipe a").verdict == "deny"
    project.session_id = ""
    assert [project.shell("acme wipe a").verdict for _ in range(2)] == ["deny", "deny"]


def test_guidance_once_returns_after_compaction(project):
    quiet = {"verdict": "pass", "reason": None, "paths": "*.sql"}
    project.policy(
        rule("a", guide="Always.", **quiet) + rule("b", guide="Once.", guide_once=True, **quiet)
    )
    assert project.propose("a.sql", "x").guidance == "Always.\n\nOnce."
    second = project.propose("a.sql", "x")
    assert (second.verdict, second.guidance) == ("pass", "Always.")
    project.event("session_start", source="compact")
    assert "Once." in project.propose("a.sql", "x").guidance


def test_skills_are_loaded_or_confirmed(project):
    project.policy(rule(paths="*.sql", skills=["Migrations", "style", "review"]))
    assert "Load the skill Migrations, style, review" in project.propose("a.sql", "x").reason
    project.event("prompt", text="Go on.\r\n/policy skill-loaded MIGRATIONS\r\n")
    project.event("after_tool", tool=ToolCall(name="Skill", input={"skill": "team:style"}))
    assert "Load the skill review " in project.propose("a.sql", "x").reason
    project.write("skills/review/SKILL.md")
    project.after_shell("cat skills/review/SKILL.md")
    assert project.propose("a.sql", "x").verdict == "pass"
    assert "migrations, review" in brief(project)


def test_an_override_lifts_its_lock_and_no_more(project, monkeypatch):
    project.policy(rule(paths="billing/**", verdict="require-override"))
    project.event("prompt", text="handrail override in advance")
    assert project.propose("billing/a.py", "x").verdict == "deny"
    assert "Edits are locked" in project.propose("other.py", "x").reason
    assert project.shell("ls").verdict == "pass"
    assert "Locked by the rule team.rule" in brief(project)
    for text in ("say handrail override x", "```\nhandrail override x\n```", "handrail override"):
        project.event("prompt", text=text)
    project.event("prompt", text="handrail override x", agent_id="subagent")
    assert project.propose("other.py", "x").verdict == "deny"
    assert project.event("prompt", text="handrail override agreed").rules == ["rules.override"]
    assert project.propose("other.py", "x").verdict == "pass"
    assert project.propose("billing/a.py", "y").verdict == "warn"
    assert project.shell("reboot").verdict == "deny"
    with monkeypatch.context() as patch:
        patch.setattr("handrail_rules.session.time.time", lambda: 4e9)
        assert project.propose("billing/a.py", "y").verdict == "deny"
    assert project.propose("billing/b.py", "y").verdict == "deny"


def test_a_prompt_cannot_lift_the_users_own_rule(project):
    project.user_policy(rule(run="acme", verdict="require-override"))
    project.shell("acme")
    project.event("prompt", text="handrail override please")
    assert project.shell("acme").verdict == "ask"


def test_an_ended_session_stays_ended(project):
    project.policy(rule(run="acme", verdict="end-session"))
    assert project.shell("acme").ends_session
    project.event("prompt", text="handrail override please")
    assert project.shell("ls").ends_session
    project.session_id = "new"
    assert project.shell("ls").verdict == "pass"


def test_a_stop_that_was_softened_locks_nothing(project):
    ending = rule(run="acme", verdict="end-session")
    project.policy(f"{ending}[policy]\ntrial_until = 2999-01-01\n", trusted=True)
    assert project.shell("acme").verdict == "warn"
    assert project.shell("ls").verdict == "pass"


BLOCK_ONCE = '[policy.overrides]\n"sql.drop" = "block-once"\n"git.push-to-main" = "block-once"\n'
DROP = "psql shop -c 'DROP TABLE users'"


def tries(project, *commands):
    return [project.shell(command).verdict for command in commands]


def test_block_once_can_override_any_rule(project):
    project.user_policy(BLOCK_ONCE)
    assert tries(project, DROP, DROP.replace("users", "orders"), DROP) == ["deny", "deny", "warn"]
    assert project.after_shell(DROP).rules == ["rules.ran-after-retry"]
    project.session_id = "another"
    assert tries(project, DROP) == ["deny"]


def test_a_project_s_block_once_tightens_at_once_and_loosens_with_trust(project):
    project.policy(BLOCK_ONCE)
    push = "git push origin main"
    assert tries(project, push, push, DROP, DROP) == ["deny", "warn", "deny", "deny"]
    project.trust("handrail.toml")
    assert tries(project, DROP, DROP) == ["deny", "warn"]


def test_an_untrusted_warn_does_not_lower_block_once(project):
    project.user_policy(BLOCK_ONCE)
    project.policy('[policy.overrides]\n"git.push-to-main" = "warn"\n')
    assert tries(project, "git push origin main") == ["deny"]
