from handrail import Registry
from support.workflow import DISCOUNT, Agent, shop


def test_edits_outside_the_scope_stop_until_a_person_widens_it(agent, project):
    project.write(".gitignore", "*.log\n")
    project.write("mine.py", "the user's own unfinished work\n")
    folder = agent.open("fix", "patch")
    assert agent.run("handrail scope set --in shop.py --in 'app/[id]' --out tests/frozen/").fine
    for name in ("shop.py", "app/[id]/page.txt", "tests/test_x.py", "docs/a.md", "a.log", "../x"):
        assert agent.write(name, DISCOUNT).fine, name
    for name in ("other.py", "lib/shop.py", "README.md", "tests/frozen/test_a.py"):
        assert agent.write(name, "x = 1\n").stopped == ["workflow.scope"], name
    assert agent.write("a.log", "It exists by now.\n").fine
    assert agent.run("rm README.md").stopped == ["workflow.scope"]

    assert agent.run("handrail scope set --in .").exit_code == 2
    for command in (
        "handrail scope add other.txt",
        "handrail scope clear",
        "handrail scope set --in . --force",
        "handrail ticket new escape --type patch",
    ):
        assert agent.run(command).before.verdict == "ask", command
    assert agent.run("handrail ticket set --status backlog").exit_code == 2
    assert agent.run("handrail ticket new later --backlog").fine
    assert agent.replace(f"{folder}/ticket.md", "/shop.py", "*.py").stopped == ["workflow.loosen"]

    project.write("other.txt")
    agent.run("handrail verify")
    assert agent.obstacles() == ["scope"]
    agent.run("handrail scope add other.txt", approved=True)
    assert agent.write("other.txt", "x").fine
    assert agent.run("handrail scope set --in shop.py --in app/").exit_code == 2
    assert agent.run("handrail scope set --in shop.py --in 'app/[id]'").fine
    assert agent.write("other.txt", "y").stopped == ["workflow.scope"]
    project.cli("scope", "add", "other.txt")
    agent.run("handrail verify")
    assert agent.obstacles() == []


def test_the_plan_is_kept_briefed_and_its_checks_are_run(agent, project):
    plan = "--verify 'test -e made' --rollback 'git revert HEAD' --order first --blast-radius HIGH"
    assert agent.run(f"handrail scope set --goal 'Add coupons' --in shop.py {plan}").fine
    scope = project.cli("scope", "--json").data
    assert (scope["blast_radius"], scope["patch_order"]) == ("high", ["first"])
    (brief,) = Registry(project.context()).health("brief")
    assert all(part in brief.message for part in ("Add coupons", "shop.py", "git revert HEAD"))
    assert "test that fails" in brief.next_step
    assert agent.run("handrail verify").exit_code == 1
    project.write("made")
    assert agent.run("handrail verify").exit_code == 0


def test_the_checkpoint_asks_once_and_counts_no_exempt_file(project):
    agent = Agent(shop(project, "[workflow]\ncheckpoint_files = 2\n"))
    for name in ("a.py", "tests/test_a.py", "docs/a.md", "scripts/a.py", "b.toml", "a.py"):
        assert agent.write(name, f"# {name}\n").fine
    assert agent.write("c.toml", "#").stopped == ["workflow.checkpoint"]
    assert agent.write("c.toml", "#", approved=True).after
    assert agent.write("d.toml", "#").fine


def test_what_a_merge_or_another_ticket_brings_is_not_this_tickets(agent, project):
    project.git("checkout", "-qb", "theirs")
    for name in "abcde":
        project.write(f"{name}.py", "x = 1\n")
    project.commit()
    project.git("checkout", "-q", "main")
    agent.open("fix", "patch")
    agent.run("handrail scope set --in shop.py")
    agent.write("shop.py", DISCOUNT)
    project.commit()
    assert agent.run("git merge -q --no-edit theirs").fine
    other = Agent(project, "two")
    other.open("theirs", "patch")
    other.run("handrail scope set --in theirs.py")
    assert other.write("theirs.py", "x = 1\n").fine
    assert agent.run("handrail verify").fine
    assert agent.run("handrail ticket close").fine


def test_what_other_tickets_declare_is_not_this_ones_work(agent, project):
    scopes = {"a": "['lib/', '!lib/x.py', '!lib/y.py']", "b": "['*/y.py']", "c": "['app/[id]']"}
    for slug in (*scopes, "ours"):
        project.cli("ticket", "new", slug, "--type", "patch")
    for slug, scope in scopes.items():
        (ticket,) = project.root.rglob(f"*-{slug}/ticket.md")
        ticket.write_text(ticket.read_text().replace("---\n", f"---\nfiles_in: {scope}\n", 1))
    project.cli("scope", "set", "--in", "shop.py")
    for name in ("lib/w.py", "lib/x.py", "lib/y.py", "app/[id]/page.py", "z.py"):
        project.write(name)
    obstacles = project.cli("ticket", "show", "--json").data["obstacles"]
    outside = [each["message"].split()[0] for each in obstacles if each["code"] == "scope"]
    assert outside == ["lib/x.py", "z.py"]


def test_one_file_of_a_barred_folder_can_be_let_in(agent, project):
    project.write("frozen/b.py")
    agent.open("fix", "patch")
    project.cli("scope", "set", "--in", "shop.py", "--out", "frozen/")
    project.cli("scope", "add", "frozen/a.py")
    assert agent.write("frozen/a.py", "x = 1\n").fine
    assert agent.write("frozen/b.py", "x = 1\n").stopped == ["workflow.scope"]
