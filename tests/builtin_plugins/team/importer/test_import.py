import json
import tomllib

import pytest

PROPOSAL = "handrail.proposal.toml"


def imported(project, files, user=False):
    """Import, have `policy check` accept the proposal, and put it in force."""
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        project.write(name, "\ufeff" + text.replace("\n", "\r\n"))
    (proposal,) = project.cli("import", "--json").data["proposals"]
    check = project.cli("policy", "check", proposal["file"], *["--user"] * user)
    assert check.exit_code == 0, check.stdout + check.stderr
    text = (project.root / proposal["file"]).read_text()
    project.user_policy(text) if user else project.policy(text, trusted=True)
    return tomllib.loads(text), [each["what"] for each in proposal["not_carried"]]


def test_cc_safety_net(project):
    project.policy("# Ours\n[guard]\nallow_paths = ['cache/']\n")
    keep = {
        "command_path": ["stack", "drop"],
        "any_args": ["a|b c", "prod"],
        "exclude_args": ["-n"],
    }
    second = {
        "rulebook_version": 2,
        "name": "two",
        "rules": [{"name": "keep", "command": "acme", "match": keep, "reason": "No."}],
        "tests": [
            {"command": "acme stack drop 'a|b c'", "expect": "blocked", "rule": "keep"},
            {"command": "acme stack drop prod -n", "expect": "allowed"},
            {"command": "acme stack drop dev", "expect": "blocked", "rule": "keep"},
        ],
    }
    add = {"name": "add", "command": "git", "subcommand": "add", "block_args": ["-A", "."]}
    first = {"rulebook_version": 1, "name": "one", "rules": [add | {"reason": "Name files."}]}
    overrides = {"git.clean-force": "off", "git.reset-hard": "off"}
    policy, left = imported(
        project,
        {
            ".cc-safety-net/policy.json": {
                "version": 1,
                "safety": {"level": "strict"},
                "destructive_command_protection": {"overrides": overrides, "allow_paths": ["~/x"]},
                "secret_protection": {"deny_paths": ["hr/pay.csv"]},
            },
            ".cc-safety-net/rules/rule.json": {
                "rules": ["one", "acme/books#main/two", "gone"],
                "overrides": {"one/add": {"reason": "Ours."}},
            },
            ".cc-safety-net/rules/one/rulebook.json": first,
            ".cc-safety-net/rules/two/rulebook.json": second,
        },
    )
    assert policy["level"] == "strict"
    assert policy["guard"]["allow_paths"] == ["cache/", "~/x"]
    assert policy["policy"]["overrides"] == {"git.clean": "off"}
    assert left == [
        "the rulebook gone",
        "custom.two/keep does not stop 'acme stack drop dev'",
    ]
    assert "Ours. [custom.one/add]" in project.shell("git add -vA").reason
    assert project.shell("acme -v stack drop prod").rules == ["custom.two/keep"]
    assert policy["secrets"] == {"secret_paths": ["./hr/pay.csv"]}
    assert (project.root / PROPOSAL).read_text().count("# Ours") == 1
    assert project.cli("import").exit_code == 0


GROUNDWORK = """
version = 1
plugins = ["groundwork-logs"]
[[rules]]
id = "guard"
match = "*.sql"
actions = [
  {type = "inject_prompt", text = "Mind the data.", once_per_session = true},
  {type = "ensure_skill_loaded", skills = ["db"], mode = "block"},
]
[[rules]]
id = "picky"
match = "**"
content = [{pattern = "a", selector = "b"}]
actions = [{type = "block_tool"}]
"""
LOGS = """
[[rules]]
id = "logs"
match = ["src/**/*.ts"]
content = [{pattern = "console.log($$$)", language = "typescript"}]
actions = [{type = "require_human_override", message = "No logs."}]
"""


def test_groundwork(project):
    files = {"groundwork.toml": GROUNDWORK, ".groundwork/groundwork-logs.toml": LOGS}
    assert imported(project, files)[1] == ["the rule picky"]
    assert project.propose("deep/a.sql", "x").verdict == "pass"
    stopped = project.propose("a.sql", "x")
    assert (stopped.rules, stopped.guidance) == (["guard"], "Mind the data.")
    assert project.propose("src/a/b.ts", "console.log(1)").rules == ["logs"]


def test_code_warden(project):
    rules = [
        {"id": "deploy", "pattern": r"\bmake\s+deploy\b", "tier": "blocked", "message": "No."},
        {"id": "odd", "pattern": "a(?!b)", "tier": "high"},
    ]
    config = {
        "thresholds": {"max_file_length": 250},
        "lint": {"exclude_paths": ["generated/"]},
        "risk_policy": {"actions": {"dependency_change": {"tier": "high"}}, "command_rules": rules},
        "external_evidence": {"providers": {"scan": {"required": True, "trust_limit": "Static."}}},
    }
    policy, left = imported(project, {"codewarden.json": config})
    assert policy["loc"] == {"max_file_lines": 250, "exclude": ["./generated/"]}
    assert left == ["the rule odd"]
    scan = policy["evidence"]["providers"]["scan"]
    assert (scan["required"], scan["limits"]) == (True, "Static.")
    assert project.shell("npm install left-pad").rules == ["risk.dependency-change"]
    assert project.shell("make deploy").rules == ["deploy"]


def test_yoloing_safe_goes_to_the_users_policy(project, home):
    config = {
        "credential_patterns": [r"\.vault$", r"\.env(?!\.x)"],
        "zero_access_paths": ["~/private/"],
        "disable_rules": ["package_publishing", "brew_commands", "credential_access"],
    }
    policy, left = imported(project, {home / ".claude/yoloing-safe.json": config}, user=True)
    assert policy["secrets"]["secret_paths"] == ["*.vault", "~/private/"]
    assert left == [r"credential_patterns: \.env(?!\.x)", "disable_rules: credential_access"]
    assert project.shell("npm publish").verdict == "pass"


def test_safeword(project):
    config = {"paths": {"projectRoot": "plan"}, "reviewGate": True, "selfReport": {"file": True}}
    policy, left = imported(project, {".safeword/config.json": config})
    assert policy["paths"] == {"project_root": "plan"}
    assert (policy["enrolled"], policy["workflow"]) == (True, {"require_review": "any"})
    assert left == ["selfReport.file"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("codewarden.json", "{", "Expecting"),
        ("codewarden.json", '{"lint": {"exclude_paths": [1]}}', "wrong type"),
        ("groundwork.toml", "[[rules]]\nid = 'a'", "'match' is missing"),
        ("groundwork.toml", "includes = ['groundwork.toml']", "includes itself"),
    ],
)
def test_a_broken_source_is_named_and_nothing_is_written(project, name, text, cause):
    project.write(name, text)
    message = project.cli("import", "--json").error["message"]
    assert name in message and cause in message
    assert not (project.root / PROPOSAL).exists()


def test_an_edited_proposal_is_kept(project):
    project.write("codewarden.json", "{}")
    project.write(PROPOSAL, "# mine")
    assert project.cli("import", "--json").error["code"] == "exists"
    assert project.cli("import", "--force").exit_code == 0


def test_a_rulebook_in_both_the_home_and_the_project_gives_two_valid_policies(project, home):
    zap = {"name": "zap", "command": "Acme", "block_args": ["zap"], "reason": "No."}
    for folder in (home, project.root):
        project.write(folder / ".cc-safety-net/rules/rule.json", '{"rules": ["ops"]}')
        book = json.dumps({"name": "ops", "rules": [zap]})
        project.write(folder / ".cc-safety-net/rules/ops/rulebook.json", book)
    for _ in range(2):
        assert project.cli("import").exit_code == 0
        project.policy((project.root / PROPOSAL).read_text())
        project.user_policy((project.root / "handrail.user.proposal.toml").read_text())
        assert project.shell("ls").verdict == "pass"
        assert project.shell("acme zap").rules == ["custom.ops/zap", "custom.ops/zap/project"]


def test_groundwork_ids_may_be_any_text_and_its_tools_are_globs(project):
    rule = """
        [[rules]]
        id = "no peeking"
        match = "hr/**"
        tools_include = ["re*"]
        actions = [{ type = "block_tool" }]
    """
    _, left = imported(project, {"groundwork.toml": rule})
    assert left == []
    assert project.shell("cat hr/pay.csv").rules == ["no-peeking"]
    assert project.shell("touch hr/pay.csv").verdict == "pass"


@pytest.mark.parametrize(
    ("source", "config", "name"),
    [
        (".claude/yoloing-safe.json", {"zero_access_paths": ["~/private/"]}, "~/private/a.txt"),
        (".claude/yoloing-safe.json", {"credential_patterns": [r"\.vault$"]}, "a.vault"),
        (".cc-safety-net/policy.json", {"secret_protection": {"deny_paths": ["hr"]}}, "hr/a.csv"),
    ],
)
def test_a_forbidden_path_can_be_neither_read_nor_changed(project, home, source, config, name):
    path = project.write(name.replace("~", str(home)))
    imported(project, {home / source: config}, user=True)
    for command in ("cat", "echo x >>", "rm", "touch", "sed -i s/a/b/"):
        assert project.shell(f"{command} {name}").verdict == "deny", command
    assert project.propose(path, "x").verdict == "deny"


def test_an_import_keeps_the_stricter_values_of_the_present_policy(project):
    project.policy('level = "strict"\n[policy.overrides]\n"git.clean" = "deny"\n')
    theirs = {
        "safety": {"level": "standard"},
        "destructive_command_protection": {"overrides": {"git.clean-force": "off"}},
    }
    policy, left = imported(project, {".cc-safety-net/policy.json": theirs})
    assert policy == {"level": "strict", "policy": {"overrides": {"git.clean": "deny"}}}
    assert left == ["safety.level", "destructive_command_protection.overrides.git.clean-force"]


def test_rules_with_similar_ids_all_hold(project):
    rule = '[[rules]]\nid = "{}"\nmatch = "{}"\nactions = [{{ type = "block_tool" }}]\n'
    given = [("a b", "one"), ("a-b", "two"), ("c/d", "three"), ("c", "old"), ("c", "four")]
    imported(project, {"groundwork.toml": "".join(rule.format(*each) for each in given)})
    stopped = [name for _, name in given if project.propose(name, "x").verdict == "deny"]
    assert stopped == ["one", "two", "three", "four"]


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        (r"^sudo\s+make$", "sudo make"),
        (r"make\s*&&\s*ship", "make && ship"),
        (r">\s*prod\.cfg", "echo a > prod.cfg"),
        (r"\bSTAGE=prod\b", "STAGE=prod make"),
    ],
)
def test_a_command_rule_about_shell_syntax_still_matches(project, pattern, command):
    rules = [{"id": "ours", "pattern": pattern, "tier": "blocked"}]
    imported(project, {"codewarden.json": {"risk_policy": {"command_rules": rules}}})
    assert "ours" in project.shell(command).rules
    assert project.shell("make").verdict == "pass"


def test_the_import_says_where_handrail_stops_less(project):
    project.write("codewarden.json", "{}")
    project.write("groundwork.toml", LOGS)
    project.policy('[[rules.rule]]\nid = "logs"\nreason = "Mine."\nrun = "acme"\n')
    output = project.cli("import").stdout
    for expected in ("risk.dependency-change", "deleted lines", "logs replaces your present one"):
        assert expected in output


def test_a_single_rule_that_was_off_is_waived_for_its_command_alone(project):
    off = dict.fromkeys(
        ("git.reset-hard", "git.checkout-double-dash", "git.checkout-ambiguous"), "off"
    )
    theirs = {"destructive_command_protection": {"overrides": off}}
    _, left = imported(project, {".cc-safety-net/policy.json": theirs})
    assert left == ["destructive_command_protection.overrides.git.checkout-ambiguous"]
    assert project.cli("import").exit_code == 0
    project.write("README.md", "edited\n")
    passing = (
        "git reset --hard HEAD && make",
        "sh -c 'git -C . reset --hard'",
        "git checkout -- .",
    )
    assert [command for command in passing if project.shell(command).verdict.stops] == []
    stopped = ("git restore .", "git checkout main -- .", "git restore .; git reset --hard")
    assert [command for command in stopped if not project.shell(command).verdict.stops] == []
