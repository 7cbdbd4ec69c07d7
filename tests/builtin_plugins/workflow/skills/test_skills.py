import re
import shlex

import yaml

from handrail import Registry

WANTED = (
    "handrail bdd elicit brainstorm architecture tickets testing debug refactor spike verify lint "
    "audit quality-review explain retro closeout"
)


def folders(project):
    return [skill.path for skill in Registry(project.use(only=["skills"]).context()).skills]


def test_each_skill_is_short_and_says_when_it_applies(project):
    assert sorted(folder.name for folder in folders(project)) == sorted(
        [*WANTED.split(), "handrail-stops"]
    )
    for folder in folders(project):
        assert [file.name for file in folder.iterdir()] == ["SKILL.md"], "Projects commit these"
        _, front, body = (folder / "SKILL.md").read_text().split("---", 2)
        about = yaml.safe_load(front)
        assert about["name"] == folder.name
        assert " Use " in about["description"]
        assert len(body.split()) < 400


def test_the_handbook_comes_at_the_start_of_enrolled_projects_and_routes_to_every_skill(project):
    project.use(only=["skills"])
    assert project.event("session_start").guidance == ""
    project.policy("enrolled = true")
    decision = project.event("session_start", source="compact")
    assert decision.verdict == "pass"
    assert all(f"`{name}`" in decision.guidance for name in WANTED.split()[1:])


def test_every_command_and_option_that_is_named_exists(project):
    pages = [page.read_text() for page in folders(project)[0].parent.rglob("*.md")]
    project.use()
    lines = {line for page in pages for line in re.findall(r"`handrail ([^`]+)`", page)}
    assert len(lines) > 40
    for line in lines:
        words = shlex.split(line)
        command = [word for word in words[:2] if word.islower() and not word.startswith("-")]
        shown = project.cli(*command, "--help")
        assert f"Usage: handrail {' '.join(command)}" in shown.stdout, line
        assert all(word in shown.stdout for word in words if word.startswith("--")), line


def test_guides_are_chosen_by_path(project):
    def chosen(path):
        return {g["name"] for g in project.cli("references", path, "--json").data["references"]}

    assert chosen("src/main.rs") == {"rust"}
    assert chosen("db/migrations/0001.py") == {"python", "safety"}
    assert chosen("picture.png") == {"planning-gates", "operations"}


def written(project):
    return project.git("ls-files", "--others").split()


def test_init_writes_few_files_and_the_other_skills_are_read_from_the_installation(project):
    for host in ("claude", "codex", "cursor"):
        project.cli("install", "--host", host)
    project.cli("init")
    assert ".claude/skills/handrail/SKILL.md" in written(project)
    assert len(written(project)) <= 5
    assert project.cli("skills", "debug").stdout.startswith("# Debug")
    assert project.cli("skills", "none", "--json").error["code"] == "unknown_skill"

    project.cli("init", "--skills")
    every = written(project)
    assert {".agents/skills/debug/SKILL.md", ".claude/skills/bdd/SKILL.md"} <= set(every)
    project.cli("init")
    assert written(project) == every


def test_a_windsurf_project_gets_the_handbook_as_a_rule(project):
    project.write(".windsurf/rules/own.md", "Mine.\n")
    project.cli("install", "--host", "devin")
    project.cli("init")
    rule = (project.root / ".windsurf/rules/handrail.md").read_text()
    assert rule.startswith("---\ntrigger: always_on\n---\n\n# Working with Handrail")
