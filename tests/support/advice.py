"""Checks that following a rule's advice word for word is never stopped."""

import re


def advised_commands(rule):
    """The commands in backticks. Options in backticks are added to the rule's own examples."""
    for quoted in re.findall(r"`([^`]+)`", rule["advice"]):
        if quoted.startswith("-"):
            yield from (f"{example} {quoted}" for example in rule["stops"])
        else:
            yield quoted


def faults_in_advice(project, rules):
    """Advice must give a command or leave the step to the user.

    The commands are judged at the strictest level, whose rules also stop the smaller losses.
    """
    project.user_policy('level = "strict"\n')
    assert project.shell("alembic downgrade -1").verdict.stops
    faults = []
    for rule in rules:
        commands = list(advised_commands(rule))
        if not commands and "the user" not in rule["advice"]:
            faults.append((rule["id"], "gives no command"))
        faults += [(rule["id"], each) for each in commands if project.shell(each).verdict.stops]
    return faults
