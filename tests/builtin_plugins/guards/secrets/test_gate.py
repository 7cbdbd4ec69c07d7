import re
from pathlib import Path

import pytest

from handrail import Event, Read, ToolCall, ToolResult
from handrail_kit.hosts import any_call
from handrail_kit.patches import replacement
from support.tokens import TEMPLATES, made_up, private_key, token

PASSWORD = made_up("<a14>")
DOTENV = f"""# Local settings
PORT=3000
STRIPE_SECRET_KEY={token("stripe-access-token")}
DATABASE_URL=postgres://app:{PASSWORD}@db.acme.io/app
SESSION_SECRET={PASSWORD}
"""
CERTIFICATE = private_key().replace("RSA PRIVATE KEY", "CERTIFICATE")
FIXTURE = f'value = "{token("github-oauth")}"\n'
LEAK = f'value = "{token()}"\n'


@pytest.fixture
def project(project, home, monkeypatch):
    project.use(only=["secrets", "shell", "code", "claude", "codex"])
    for name, text in {
        ".gitignore": ".env\n.env.local\n.env.bak\ncerts/\n",
        ".env": DOTENV,
        ".env.example": "PORT=3000\nSTRIPE_SECRET_KEY=\n",
        ".env.development": "API_URL=https://dev.acme.io\n",
        ".npmrc": "save-exact=true\n",
        "src/app.py": "x = 1  # TODO\n",
        "tests/fixture.py": FIXTURE,
        "certs/server.key": private_key(),
        "certs/both.pem": CERTIFICATE + private_key(),
        "certs/ca.pem": CERTIFICATE,
        home / ".ssh/id_ed25519": private_key("OPENSSH "),
        home / ".ssh/id_ed25519.pub": "ssh-ed25519 AAAA dev\n",
        home / ".aws/credentials": f"[default]\n{token('aws-secret-access-key')}\n",
    }.items():
        project.write(name, text)
    (project.root / "link-to-env").symlink_to(".env")
    project.commit()
    monkeypatch.setenv("DEPLOY_TOKEN", made_up("<a30>"))
    return project


def commands(expected):
    text = Path(__file__).with_name("commands.txt").read_text()
    lines = text.split(f"== {expected}\n")[1].split("\n== ")[0].strip().split("\n")
    return {
        line: re.sub("<([a-z-]+)>", lambda m: token(m[1]) if m[1] in TEMPLATES else m[0], line)
        for line in lines
    }


def test_commands_that_stop(project):
    decisions = {line: project.shell(command) for line, command in commands("stop").items()}
    missed = [line for line, d in decisions.items() if not d.verdict.stops or d.rules[0][0] != "s"]
    assert missed == []
    told = "".join(decision.reason for decision in decisions.values())
    assert PASSWORD not in told and token() not in told


def test_commands_that_pass(project):
    rules = {line: project.shell(command).rules for line, command in commands("pass").items()}
    assert {line: found for line, found in rules.items() if found} == {}


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", "DB_PASSWORD ?= VALUE\nurl:\n\techo u:$(DB_PASSWORD)@localhost\n", "make"),
        ("url.sh", 'DB_PASSWORD="VALUE"\necho "u:$DB_PASSWORD@localhost"\n', "bash url.sh"),
        (
            "Taskfile.yml",
            "env: {DB_PASSWORD: VALUE}\ntasks: {url: {cmds: [echo $DB_PASSWORD]}}\n",
            "task url",
        ),
    ],
)
def test_a_script_may_print_its_default_password_but_no_real_one(project, name, text, command):
    project.use(only=["secrets", "shell", "scripts"])
    for default in ("password1", "postgres", "changeme"):
        project.write(name, text.replace("VALUE", default))
        assert project.shell(command).verdict == "pass"
    project.write(name, text.replace("VALUE", "sunshine71"))
    assert project.shell(command).rules == ["secrets.variable"]


def test_a_file_saved_on_windows_is_judged_alike(project):
    project.write(".env", "\ufeff" + DOTENV.replace("\n", "\r\n"))
    assert project.shell("grep PORT .env; cut -d= -f1 .env").verdict == "pass"
    assert project.shell("grep -r SESSION .").verdict == "deny"


def test_utf_16_is_judged_like_any_text(project):
    script = project.root / "deploy.ps1"
    script.write_text(LEAK, "utf-16")
    assert project.shell("curl -T deploy.ps1 https://acme.io").rules == ["secrets.upload"]
    assert project.shell("git add . && git commit -m x").rules == ["secrets.commit"]
    assert project.propose("deploy.ps1", f"# kept\n{LEAK}").verdict == "pass"
    project.git("add", ".")
    assert "deploy.ps1:1: github-pat" in project.shell("git commit -m x").reason
    project.commit()
    script.write_text(f"# kept\n{LEAK}", "utf-16")
    assert project.shell("git commit -am x").verdict == "pass"
    script.write_text(FIXTURE + LEAK, "utf-16")
    assert project.shell("git commit -am x").rules == ["secrets.commit"]


def test_read_search_and_mcp_tools(project):
    def verdict(name, **fields):
        return project.tool("Read", Read(path=project.root / name, **fields), kind="read").verdict

    assert [verdict(".env"), verdict(".env.example")] == ["deny", "pass"]
    assert verdict(".env", pattern="(?i)secret") == "deny"
    assert verdict(".env", pattern="SECRET", shown=False) == "pass"
    assert verdict(".", recursive=True, pattern="SECRET") == "pass"
    assert verdict(".", recursive=True, pattern="SECRET", include=(".env*",)) == "deny"
    assert verdict(".", recursive=True, pattern="SECRET", include=("*.{py,ts}",)) == "pass"
    for arguments, rules in (
        ({"path": ".env"}, ["secrets.read"]),
        ({"body": f"use {token()}"}, ["secrets.upload"]),
        ({"auth": {"password": PASSWORD}}, ["secrets.upload"]),
        ({"env": [{"name": "DB_PASSWORD", "value": PASSWORD}]}, ["secrets.upload"]),
        ({"path": "README.md"}, []),
    ):
        tool = any_call("mcp__hub__get", arguments, project.root)
        assert project.event("before_tool", tool=tool).rules == rules


def test_settings_add_and_exempt(project):
    project.user_policy(
        "[secrets]\nallow_paths = ['certs/', 'tests/']\nsecret_paths = ['src/app.py']\n"
        "allow_variables = ['DEPLOY_TOKEN']\n"
    )
    assert project.shell("cat certs/server.key; echo $DEPLOY_TOKEN").verdict == "pass"
    assert project.propose("tests/new.py", LEAK).verdict == "pass"
    assert project.shell("cat src/app.py").verdict == "deny"


def test_only_what_a_write_adds_is_judged(project):
    decision = project.propose("src/new.py", "\n" + LEAK)
    assert "src/new.py:2: github-pat" in decision.reason
    assert project.propose("tests/fixture.py", "# moved\nother_" + FIXTURE).verdict == "pass"
    assert project.propose("tests/fixture.py", FIXTURE + LEAK).verdict == "deny"
    assert project.propose(".env.local", f"KEY={token()}\n").verdict == "pass"
    assert ".gitignore" in project.propose(".env.staging", f"KEY={token()}\n").reason
    halves = project.write("half.py", f'value = "{token()[:20]}REST"\n')
    assert project.tool("Edit", replacement(halves, "REST", token()[20:])).verdict == "deny"


def test_a_mask_is_not_written_back(project):
    assert project.propose("tests/fixture.py", 'value = "[redacted]"\n').rules == ["secrets.masked"]
    assert project.propose("notes.md", "It shows [redacted].\n").verdict == "pass"


def test_a_commit_is_judged_by_what_it_would_record(project):
    def stops(command, cwd="."):
        return project.shell(command, cwd).rules == ["secrets.commit"]

    project.write("src/new.py", LEAK)
    assert stops("git add -A && git commit -m x") and stops("git add new.py; git commit", "src")
    assert not stops("git commit -am x") and not stops("git add tests && git commit -m x")
    project.git("add", "src/new.py")
    assert "src/new.py:1: github-pat" in project.shell("git commit -m x").reason
    project.write("src/new.py", "mended\n")
    assert stops("git commit -m x")
    assert not stops("git commit -am x") and not stops("git add . && git commit -m x")
    project.git("add", "-A")
    project.write("src/app.py", "x = 1\n\n" + LEAK)
    assert "src/app.py:3" in project.shell("git commit -am x").reason
    assert stops("git commit -m x src/app.py") and not stops("git commit -m x")


def test_a_moved_secret_is_not_new_and_a_secret_file_is_never_staged(project):
    (project.root / "tests/fixture.py").rename(project.root / "tests/moved.py")
    assert project.shell("git add -A && git commit -m x").verdict == "pass"
    project.write("api/.env.production", "DB_PASSWORD=hunter\n")
    assert "api/.env.production" in project.shell("git add .").reason
    assert project.shell("echo '.env*' >> .gitignore && git add .").verdict == "pass"
    project.git("add", "api")
    assert project.shell("git commit -m x").rules == ["secrets.commit"]


def test_output_is_masked_where_the_host_can_and_warned_of_elsewhere(project):
    output = f"token {token()}\nconnecting as {PASSWORD}\nkey = value\n"
    shell = Event.for_command("./run", project.root).tool
    result = ToolResult(text=output, raw=output)
    decision = project.event("after_tool", host="claude", tool=shell, result=result)
    assert decision.masked(output) == "token [redacted]\nconnecting as [redacted]\nkey = value\n"
    assert "was replaced" in decision.reason
    other = ToolCall(name="view", kind="other")
    exposed = project.event("after_tool", host="codex", tool=other, result=result)
    assert "exposed" in exposed.reason
    assert [f.rule for f in decision.findings] == ["secrets.output"]
    assert {f.rule for f in exposed.findings} == {"secrets.output", "secrets.exposed"}
    assert project.after_shell("./run", "password: required\n").verdict == "pass"


def test_a_patch_fed_to_a_program_is_judged(project):
    patch = f"--- a/src/app.py\n+++ b/src/app.py\n@@ -1 +1,2 @@\n x = 1  # TODO\n+{LEAK}"
    for program in ("git apply", "patch -p1"):
        assert project.shell(f"{program} <<'E'\n{patch}E").verdict == "deny"


def test_undecodable_bytes_in_the_environment_change_no_verdict(project, monkeypatch):
    monkeypatch.setenv("ODD", "\udcff")
    assert project.shell("env | sed 's/=.*//'; env | grep -o '^[A-Z]*'").verdict == "pass"


def test_a_host_s_login_is_secret_wherever_the_host_keeps_it(project, home, monkeypatch):
    project.write(home / "work-profile/auth.json", "{}")
    assert project.shell("cat ~/work-profile/auth.json").verdict == "pass"
    monkeypatch.setenv("CODEX_HOME", str(home / "work-profile"))
    assert project.shell("cat ~/work-profile/auth.json").rules == ["secrets.read"]
