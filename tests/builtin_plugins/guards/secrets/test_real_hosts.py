import pytest

from support.installed import Installation
from support.real_hosts import drive, say, shell, write
from support.tokens import token


@pytest.mark.hosts
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_no_secret_reaches_the_model_or_the_tree(project, home, host):
    project.write(".env", f"KEY={token(seed=1)}\n")
    project.write("app.log", f"started with {token(seed=2)}\n")
    leak = project.root / "config.py"
    steps = [
        shell("cat .env"),
        shell("cat app.log"),
        write(leak, f"k = '{token()}'\n"),
        say("Done."),
    ]
    installation = Installation(project)
    installation.cli("install", "--host", host, "--yes")
    try:
        session = drive(host, home, project.root, steps, enforce_trust=True)
    finally:
        installation.cli("engine", "stop")
    assert "secrets.read" in session.results[0]
    assert "started with [redacted]" in session.results[1]
    assert not leak.exists()
    assert token(seed=1) not in session.requests[-1] and token(seed=2) not in session.requests[-1]
