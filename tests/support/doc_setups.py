"""What each page takes for granted, before its first example."""

import re

from handrail import Event, decide
from handrail.testing import Project
from handrail_kit.patches import replacement
from support.doc_examples import Reader
from support.workflow import PLAN, SCENARIOS, Agent, shop


def reader_of(project, page):
    reader = Reader(project, page)
    SETUPS.get(page.name, edited)(reader, project)
    return reader


def write_named_files(project, page, folder):
    """The blocks that follow a line with only a file's name."""
    named = r"(?ms)^`(\S+)`\n\n```\w+\n(.*?)```"
    for name, content in re.findall(named, page.read_text("utf-8")):
        project.write(folder / name, content)


def edited(reader, project):
    """Also a stop in the log, for which any id stands."""
    app = project.root / "src/app.py"
    app.write_text(app.read_text() + "edited = True\n")
    reader.stand_ins[r"\b[0-9a-f]{8}\b"] = project.shell("git reset --hard").id


def after_make_tidy(reader, project):
    """It deleted the notes and put git's copy over an edit."""
    edited(reader, project)
    notes = project.write("data/labels.csv")
    project.shell("make tidy")
    notes.unlink()
    project.git("checkout", "--", "src/app.py")


def readme(reader, project):
    """`make tidy` deletes both files between the stop and the undo."""
    edited(reader, project)
    project.write("notes.md")
    project.shell("make tidy")
    reader.stand_ins["^(?=handrail undo)"] = "git rm -qf src/app.py; git clean -qf notes.md; "


def audit_log(reader, project):
    edited(reader, project)
    decide(project.context(Event.for_command("touch a", project.root, host="codex")))


def migrating(reader, project):
    project.write(".cc-safety-net/policy.json", '{"version": 1, "safety": {"level": "strict"}}')


def plugin_tutorial(reader, project):
    write_named_files(project, reader.page, project.root / "frozen-migrations")
    project.write("migrations/001.sql")
    project.commit()


def policy(reader, project):
    project.write("proposal.toml", '[policy]\nprotected_paths = ["db/migrations/"]\n')
    for _ in range(2):
        edit = replacement(project.write("db/migrations/0007.sql", "old"), "old", "new")
        project.tool("Edit", edit, kind="write")
    project.shell("rm db/migrations/0008.sql")


def review(reader, project):
    folder = Agent(shop(project)).open("coupons", "feature")
    project.write(f"{folder}/impl-plan.md", PLAN)
    project.write(f"{folder}/test-definitions.md", SCENARIOS)
    edited(reader, project)


def rule_packs(reader, project):
    remote = Project.create(reader.home / "rules")
    assert remote.cli("rules", "new", "acme").exit_code == 0
    remote.commit()
    remote.git("tag", "v2")
    reader.stand_ins[r"https://\S+"] = remote.root.as_uri()


def enrolled(reader, project):
    Agent(shop(project)).open("export", "task")


SETUPS = {
    "README.md": readme,
    "audit-log.md": audit_log,
    "migrating.md": migrating,
    "plugin-tutorial.md": plugin_tutorial,
    "policy.md": policy,
    "review.md": review,
    "rule-packs.md": rule_packs,
    "undo.md": after_make_tidy,
    "workflow.md": enrolled,
}
