import pytest

from support.command_cases import furnish, judge


@pytest.fixture
def project(project):
    return project.use(only=["guard", "shell", "checkpoints"])


@pytest.fixture
def dirty(project):
    return furnish(project, dirty=True)


@pytest.fixture
def clean(project):
    return furnish(project, dirty=False)


@pytest.fixture
def expect(project):
    """Checks lines of the form `RULE COMMAND`, where the rule `-` means a pass."""

    def check(table):
        wanted = dict(line.strip().split(None, 1)[::-1] for line in table.strip().splitlines())
        found = {command: ",".join(judge(project, command).rules) or "-" for command in wanted}
        assert {c: rule for c, rule in found.items() if rule != wanted[c]} == {}

    return check
