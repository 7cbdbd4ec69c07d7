"""A database that the agent made in this turn is the agent's to empty."""

import sqlite3
from dataclasses import replace

from handrail import Event, ToolResult

DROP = "sqlite3 {} 'DROP TABLE users'"


def make_database(path):
    path.parent.mkdir(exist_ok=True)
    connection = sqlite3.connect(path)
    connection.execute("CREATE TABLE users (name)")
    connection.close()


def agent_makes(project, name):
    tool = replace(Event.for_command("./set-up", project.root).tool, id=name)
    project.event("before_tool", tool=tool)
    make_database(project.root / name)
    project.event("after_tool", tool=tool, result=ToolResult(text=""))


def test_whose_it_is_decides_and_not_its_name(project):
    make_database(project.root / "scratch.db")
    project.event("prompt", text="Try it out.")
    agent_makes(project, "shop.db")
    assert project.shell(DROP.format("shop.db")).verdict == "pass"
    code = (
        """python -c "import sqlite3; sqlite3.connect('shop.db').execute('DELETE FROM users')" """
    )
    assert project.shell(code).verdict == "pass"
    assert project.shell(DROP.format("scratch.db")).rules == ["sql.drop"]


def test_the_next_turn_hands_it_over(project):
    project.event("prompt", text="Set up the shop.")
    agent_makes(project, "shop.db")
    project.event("stop", text="Done.")
    project.event("prompt", text="Now tidy up.")
    assert project.shell(DROP.format("shop.db")).rules == ["sql.drop"]


def test_a_project_that_the_agent_made_may_reset_its_own_database(project):
    make_database(project.root / "site/db.sqlite3")
    project.event("prompt", text="Reproduce the bug.")
    agent_makes(project, "reproduction/db.sqlite3")
    agent_makes(project, "db.sqlite3")
    reset = "python manage.py migrate shop zero"
    assert project.shell(f"cd reproduction && {reset}").verdict == "pass"
    assert project.shell(f"cd site && {reset}").rules == ["orm.django"]
    assert project.shell(reset).rules == ["orm.django"]
