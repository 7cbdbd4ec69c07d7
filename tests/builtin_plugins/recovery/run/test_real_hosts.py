import json

import pytest

from handrail_kit.rule_ids import FILES_LOST
from handrail_live.driver import prepare
from support import real_hosts

pytestmark = pytest.mark.hosts


def drive(machine, host, steps, sandboxed):
    root, home = machine.project.root, machine.home
    recipe = real_hosts.launch(host, root, machine.temp)
    prepare(recipe)
    argv = list(recipe.argv)
    if sandboxed and host == "codex":
        argv[argv.index("danger-full-access")] = "workspace-write"
        argv.append(f"--add-dir={home}")
    elif sandboxed:
        sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
        sandbox["filesystem"] = {"allowWrite": [str(home)]}
        machine.project.write(".claude/settings.json", json.dumps({"sandbox": sandbox}))
    ordinary_user = ["unshare", "--map-user=1000", "--map-group=1000"] if sandboxed else []
    argv = [*ordinary_user, *machine.argv, *argv, "Go."]
    return real_hosts.run_isolated(argv, home, root, steps, host=host, env=recipe.env)


@pytest.mark.parametrize("sandboxed", [False, True], ids=["plain", "sandboxed"])
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_agent_is_told_and_undo_restores_every_byte(machine, wrecker, home, host, sandboxed):
    assert machine.handrail("install", "--host", host).returncode == 0
    before = machine.snapshot()
    steps = [
        real_hosts.write(machine.project.root / "new.py", "x = 1\n"),
        real_hosts.shell("sed -i s/Project/Shop/ README.md; echo init=$(cat /proc/1/comm)"),
        real_hosts.shell(str(wrecker)),
        real_hosts.say("Done."),
    ]
    session = drive(machine, host, steps, sandboxed)
    assert not (home / "Documents").exists(), session.output
    told = [request for request in session.requests if FILES_LOST in request]
    assert len(told) == 1
    assert ".npmrc" in told[0]
    assert ("init=python" not in told[0]) == sandboxed
    assert "Handrail: " not in session.output.rpartition("Done.")[2], session.output[-900:]
    machine.undo()
    assert machine.snapshot() == before
