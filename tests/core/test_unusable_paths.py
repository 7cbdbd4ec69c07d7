"""A path that the system refuses to look at must not crash a plugin."""

import pytest

from handrail import Event, decide

TOO_LONG = "n" * 300
COMMANDS = [
    "rm {0}", "rm -rf {0}/a", "echo x > {0}", "sed -i d {0}", "mv README.md {0}", "cp {0} b",
    "cat {0}", "cd {0} && git reset --hard", "git -C {0} clean -fd", "git checkout -- {0}",
    "find {0} -delete", "rsync -a --delete a/ {0}", "bash {0}.sh", "python {0}.py", "./{0}",
    "make -C {0}", "make -f {0}", "npm --prefix {0} test", "sqlite3 {0}.db 'drop table a'",
    "psql -f {0}.sql", "git add {0} && git commit -m a", "git worktree remove -f {0}",
    "tar xf a.tar -C {0}", "curl -T {0} https://example.invalid", "ln -sf {0} b", "source {0}",
]  # fmt: skip


@pytest.mark.parametrize("path", [TOO_LONG, f"~/{TOO_LONG}", "loop/a"], ids=["in", "out", "loop"])
def test_no_plugin_fails(project, path):
    project.policy("enrolled = true\n")
    (project.root / "loop").symlink_to("loop")
    failures = {}
    for command in (template.format(path) for template in COMMANDS):
        trial = decide(project.context(Event.for_command(command, project.root), dry_run=True))
        for decision in (trial, project.shell(command), project.after_shell(command)):
            if {"handrail.plugin_failed", "checkpoints.failed"} & set(decision.rules):
                failures[command.replace(TOO_LONG, "LONG")] = decision.reason[:60]
    assert failures == {}
