import pytest

from handrail import Read, Send
from support.rules import rule


@pytest.mark.parametrize(
    ("fields", "stops", "passes"),
    [
        (
            {"run": "acme db drop|wipe"},
            ["acme db drop", "sudo /opt/acme -v --zone eu db wipe x", "true && (acme db 'drop')"],
            ["acme db list drop", "acme drop", "echo acme db drop", "acme2 db drop"],
        ),
        ({"run": "acme ... drop $"}, ["acme a b drop", "acme drop"], ["acme drop a"]),
        (
            {"run": "acme* sync -f|--force !-n"},
            ["acme sync -vf", "acme-cli --force sync", "acme sync --force=true"],
            ["acme sync", "acme sync -fn", "acme sync --force=false", "acme sync -- -f"],
        ),
        (
            {"run": "acme --env=prod*", "unless": "--dry-run"},
            ["acme --env prod", "acme up --env=prod-eu", "acme --env prod --dry-run=false"],
            ["acme --env dev prod", "acme --env prod --dry-run"],
        ),
        ({"run": "STAGE=prod acme"}, ["STAGE=prod acme up"], ["acme up", "STAGE=dev acme"]),
        ({"run": "acme +re:(?i)flush.+"}, ["acme -x 1 FLUSHALL"], ["acme noflushall"]),
        ({"run": "acme", "text": "wipe all"}, ["echo wipe all | acme"], ["acme wipe"]),
        ({"run": "acme", "piped_from": "lister --all"}, ["lister --all | acme"], ["lister | acme"]),
        ({"run": "rm", "paths": "*.sql"}, ["rm db/a.sql"], ["rm a.txt", "touch db/a.sql"]),
        (
            {"paths": "db/**"},
            ["echo x > db/a.sql", "cd db && tee b.sql", "mv db/a.sql c", "rm -r db"],
            ["cat db/a.sql", "echo x > other/db.sql"],
        ),
    ],
)
def test_patterns(project, fields, stops, passes):
    project.use(only=["shell", "rules"]).write("db/a.sql")
    project.policy(rule(**fields))
    assert [c for c in stops + passes if project.shell(c).rules == ["team.rule"]] == stops


def test_tools_requests_and_reads(project):
    project.policy(
        rule("mcp", tools="mcp__db__drop_*|mcp__db__run", text="(?i)customers")
        + rule("api", sends="DELETE|PUT api.example.com/v1/*")
        + rule("read", paths="hr/", access="read")
    )
    assert project.tool("mcp__db__drop_table", input={"name": "Customers"}).rules == ["mcp"]
    assert project.tool("mcp__db__drop_table", input={"name": "scratch"}).rules == []
    assert project.tool("mcp__db__list", input={"name": "customers"}).rules == []
    address = "https://me@API.example.com/v1/a?b=c"
    assert project.tool("X", Send(destination=address, method="delete")).rules == ["api"]
    assert project.tool("X", Send(destination=address)).rules == []
    assert project.tool("Read", Read(path=project.write("hr/pay.csv"))).rules == ["read"]


def test_levels_and_opt_in_rules(project):
    rules = rule("late", run="acme a", level="strict") + rule("opt", run="acme b", verdict="pass")
    project.policy(rules)
    assert project.shell("acme a; acme b").verdict == "pass"
    project.policy(f'level = "strict"\n{rules}[policy.overrides]\nopt = "ask"\n')
    assert [project.shell(c).verdict for c in ("acme a", "acme b")] == ["deny", "ask"]


def test_a_stop_gives_reason_command_and_alternative(project):
    project.policy(rule(run="acme wipe", advice="Use acme trim."))
    told = project.shell("ls && acme wipe all").reason
    assert "It loses data. [team.rule]\n  acme wipe all\nUse acme trim." in told
