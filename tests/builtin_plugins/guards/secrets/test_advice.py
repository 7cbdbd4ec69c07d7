"""Following the advice of a stop is not stopped, shows no secret and loses nothing."""

import re
import subprocess

import pytest

from support.tokens import made_up, private_key, token

PASSWORD = made_up("<a20>")


@pytest.fixture
def project(project, monkeypatch):
    project.write(".gitignore", ".env\n")
    project.write("compose.yaml", "services:\n  db:\n    environment:\n      P: ${DB_PASSWORD}\n")
    project.write("main.tf", 'output "key" {\n  sensitive = true\n}\n')
    project.commit()
    project.write(".env", f"DB_PASSWORD={PASSWORD}\n")
    monkeypatch.setenv("API_TOKEN", PASSWORD)
    return project


def advice_for(project, command):
    decision = project.shell(command)
    assert decision.verdict.stops
    return next(f.advice for f in decision.findings if f.rule.startswith("secrets."))


def follow(project, command):
    assert not project.shell(command).verdict.stops, command
    done = subprocess.run(["sh", "-c", command], cwd=project.root, capture_output=True, check=True)
    assert PASSWORD.encode() not in done.stdout


@pytest.mark.parametrize("stopped", ["cat .env", "echo $API_TOKEN", "env"])
def test_the_advised_command_runs_and_shows_no_secret(project, stopped):
    (command,) = re.findall("`([^`]+)`", advice_for(project, stopped))
    follow(project, command.replace("NAME", "API_TOKEN"))


@pytest.mark.parametrize(
    ("stopped", "advised", "followed"),
    [
        ("gh auth token", 'NAME="$(COMMAND)"', 'NAME="$(gh auth token)"'),
        ("terraform output -json", "terraform output", "{}"),
        ("docker compose config", "-q", "docker compose config {}"),
        (
            "docker compose config",
            "--no-interpolate --no-env-resolution",
            "docker compose config {}",
        ),
        ("docker inspect app-db-1", "--format '{{json .State}}'", "docker inspect app-db-1 {}"),
        ("grep -r PASSWORD .", ".env", "grep -r PASSWORD . --exclude {}"),
        ("echo $API_TOKEN > notes.md", ".env", "echo KEY=$API_TOKEN >> {}"),
        (f"deploy --token {token()}", '"$NAME"', "deploy --token {}"),
    ],
)
def test_the_advised_form_passes(project, stopped, advised, followed):
    assert advised in advice_for(project, stopped)
    assert not project.shell(followed.replace("{}", advised)).verdict.stops


def test_cut_is_not_advised_where_it_would_show_a_value(project):
    project.write(".env", f'SIGNING_KEY="{private_key()}"\n')
    assert "cut" not in advice_for(project, "cat .env")


def test_a_staged_secret_file_can_be_taken_out_of_the_commit(project):
    path = project.write(".env.local", "DB_PASSWORD=hunter\n")
    project.git("add", ".env.local")
    (command,) = re.findall("`([^`]+)`", advice_for(project, "git commit -m x"))
    follow(project, "echo .env.local >> .gitignore")
    follow(project, command.replace("FILE", ".env.local"))
    follow(project, "git add -A && git commit -m x")
    assert path.read_text() == "DB_PASSWORD=hunter\n"


def test_ignoring_is_not_advised_for_a_tracked_file(project):
    project.write(".env.production", "PORT=1\n")
    project.commit()
    assert ".gitignore" not in advice_for(project, f"echo KEY={token()} >> .env.production")
    follow(project, f"echo KEY={token()} >> .env")
