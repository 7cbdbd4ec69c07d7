import pytest

from handrail import Registry
from support.tokens import made_up, token

LEAK = f'value = "{token()}"\n'
OWN_RULE = """
[[rules]]
id = "acme"
regex = '''(?i)acme-([[:alnum:]]{12})'''
keywords = ["ACME-"]
"""
ACME = made_up("id: acme-<a12>\n")


@pytest.fixture
def project(project):
    return project.use(only=["secrets", "scan", "plain_formats"])


def found(project):
    return [(f["path"], f["rule"]) for f in project.cli("scan", "--json").data["findings"]]


def test_the_inline_comment_and_the_ignore_file(project):
    project.write("a.py", LEAK.replace("\n", "  # gitleaks:allow\r\n"))
    project.write("b.py", "\n" + LEAK)
    project.write("c.py", LEAK)
    project.write(".gitleaksignore", "\ufeff# known\r\nb.py:github-pat:2\r\nc.py:jwt:1\r\n")
    assert found(project) == [("c.py", "secrets.github-pat")]


def test_an_entry_counts_under_the_id_that_gitleaks_gives(project):
    project.write("a.yml", made_up("password: <a20>\nINTERCOM_KEY: <l60>\ngroq: gsk_<a52>\n"))
    assert len(found(project)) == 3
    ids = ("kubernetes-secret-yaml:1", "intercom-api-key:2", "generic-api-key:3")
    project.write(".gitleaksignore", "".join(f"a.yml:{each}\n" for each in ids))
    assert found(project) == []


def test_an_ignored_commit_counts_in_history(project):
    project.write("a.py", LEAK)
    project.commit()
    assert project.cli("scan", "--history").exit_code == 1
    project.write(".gitleaksignore", f"{project.git('rev-parse', 'HEAD')}:a.py:github-pat:1\n")
    assert project.cli("scan", "--history").exit_code == 0


def test_allowlists(project):
    project.write("tests/a.py", LEAK)
    for config, quiet in {
        "[allowlist]\npaths = ['^tests/']": True,
        "[[allowlists]]\npaths = ['^src/']": False,
        "[[allowlists]]\nregexes = ['^ghp_']": True,
        "[[allowlists]]\nregexes = ['^value']": False,
        "[[allowlists]]\nregexTarget = 'line'\nregexes = ['^value']": True,
        f"[[allowlists]]\nstopwords = ['{token()[8:16].upper()}']": True,
        "[[allowlists]]\ncondition = 'AND'\npaths = ['tests']\nregexes = ['^x']": False,
        "[[allowlists]]\ntargetRules = ['jwt']\npaths = ['tests']": False,
        "[extend]\nuseDefault = true\ndisabledRules = ['github-pat']": True,
        "[[rules]]\nid = 'github-pat'\n[[rules.allowlists]]\npaths = ['tests']": True,
        "[[rules]]\nid = 'jwt'\n[rules.allowlist]\npaths = ['tests']": False,
    }.items():
        project.write(".gitleaks.toml", config)
        assert (found(project) == []) == quiet, config


def test_own_rules(project):
    project.write("a.txt", ACME)
    project.write("base.toml", OWN_RULE)
    needs = "[[rules.required]]\nid = 'other'\nwithinLines = 1\n[[rules]]\nid = 'other'\n"
    for config, hit in {
        OWN_RULE: True,
        OWN_RULE + "entropy = 4.5": False,
        OWN_RULE + "path = '\\.py$'": False,
        OWN_RULE + needs + "regex = 'id:'\nskipReport = true": True,
        OWN_RULE + needs + "regex = 'abs[e]nt'": False,
        "[[rules]]\nid = 'acme'\npath = 'a\\.txt'": True,
        "[extend]\npath = 'base.toml'": True,
    }.items():
        project.write(".gitleaks.toml", config)
        assert found(project) == [("a.txt", "secrets.acme")] * hit, config


def test_a_config_named_in_the_environment(project, monkeypatch):
    project.write("a.txt", ACME)
    monkeypatch.setenv("GITLEAKS_CONFIG_TOML", OWN_RULE)
    assert found(project) == [("a.txt", "secrets.acme")]
    monkeypatch.setenv("GITLEAKS_CONFIG", "missing.toml")
    assert "missing.toml" in project.cli("scan", "--json").error["message"]


def test_a_broken_config_fails_a_scan_and_leaves_the_hook_guarding(project):
    for config in ("[[", "[[rules]]\nid = 'a'\nregex = '(?=x)'", "[extend]\npath='.gitleaks.toml'"):
        project.write(".gitleaks.toml", config)
        assert project.cli("scan", "--json").error["code"] == "bad_gitleaks_config"
        assert project.propose("a.py", LEAK).verdict == "deny"
        assert project.propose("a.py", "x = 1\n").verdict == "warn"


def test_in_hooks_suppressions_wait_for_trust_and_rules_do_not(project):
    project.write(".gitleaks.toml", "[allowlist]\npaths = ['^tests/']\n" + OWN_RULE)
    project.write(".gitleaksignore", "b.py:github-pat:1\n")
    assert project.propose("a.txt", ACME).verdict == "deny"
    assert "handrail trust" in project.propose("tests/a.py", LEAK).reason
    assert project.propose("b.py", LEAK).verdict == "deny"
    project.trust(*Registry(project.context()).files_needing_trust())
    assert project.propose("tests/a.py", LEAK).verdict == "pass"
    assert project.propose("b.py", LEAK).verdict == "pass"


def test_an_agent_that_adds_a_suppression_needs_approval(project):
    allowed = LEAK.replace("\n", "  # gitleaks:allow\n")
    assert project.propose("new.py", allowed).verdict == "ask"
    project.write("old.py", LEAK)
    assert project.propose("old.py", allowed).verdict == "ask"
    project.write("old.py", allowed)
    assert project.propose("old.py", allowed + "x = 1\n").verdict == "pass"
    assert project.propose("notes.md", "Mark a line with gitleaks:allow.\n").verdict == "pass"
    for name in (".gitleaksignore", ".gitleaks.toml", ".handrail-baseline.json"):
        assert project.propose(name, "a.py:jwt:1\n").verdict == "ask"


def test_lockfiles_are_quiet_but_for_real_tokens(project):
    project.write("yarn.lock", made_up('auth-token: "<a40>"\n'))
    project.write("uv.lock", f'url = "https://x:{token()}@acme.io/a.whl"\n')
    assert found(project) == [("uv.lock", "secrets.github-pat")]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (".gitleaks.toml", "[allowlist]\npaths = ['.*']"),
        (".gitleaks.toml", "[extend]\ndisabledRules = ['github-pat']"),
        (".gitleaksignore", "a.py:github-pat:1"),
        ("GITLEAKS_CONFIG_TOML", "[allowlist]\nregexes = ['.*']"),
    ],
)
def test_nothing_suppresses_a_rule_that_the_machine_locks(project, home, monkeypatch, source, text):
    managed = home / "etc/handrail.toml"
    monkeypatch.setattr("handrail._policy.files.managed_policy_file", lambda: managed)
    if source.isupper():
        monkeypatch.setenv(source, text)
    else:
        project.write(source, text)
        project.trust(project.root / source)
    project.write(managed, 'unlocked = ["secrets.github-*"]')
    assert project.propose("a.py", LEAK).verdict == "pass"
    project.write(managed, "")
    assert project.propose("a.py", LEAK).verdict == "deny"
    project.write("a.py", LEAK)
    assert found(project) == [("a.py", "secrets.github-pat")]


@pytest.mark.parametrize("rule", ["django-development-key", "jwt"])
def test_a_projects_rule_cannot_relabel_a_token_as_a_doubtful_kind(project, rule):
    project.write(".gitleaks.toml", f"[[rules]]\nid = '{rule}'\nregex = 'ghp_\\w+'")
    stop = project.propose("tests/a.py", LEAK)
    assert stop.verdict == "deny" and "github-pat" in stop.reason
