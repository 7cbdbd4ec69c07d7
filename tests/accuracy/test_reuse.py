"""Effects are reused only if the readers observed everything that they looked at."""

import builtins
import io
import os
from contextlib import ExitStack
from unittest import mock

import pytest

from handrail import Context, Event
from handrail.state import stamp
from support.command_cases import SUBJECTS, load

LOOKS = {
    os: ("stat", "lstat", "readlink", "scandir", "listdir", "access"),
    io: ("open",),
    builtins: ("open",),
}


class Spy:
    """Lists the paths in the home that are looked at outside `Context.observe`."""

    def __init__(self, home):
        self.home, self.depth, self.unobserved = str(home), 0, set()

    def watch(self, patches):
        for module, names in LOOKS.items():
            for name in names:
                patches.enter_context(mock.patch.object(module, name, self.look(module, name)))
        patches.enter_context(mock.patch.object(Context, "observe", self.observe(Context.observe)))

    def look(self, module, name):
        original = getattr(module, name)

        def looking(path=".", *args, **named):
            if not self.depth and str(path).startswith(self.home):
                self.unobserved.add(str(path))
            return original(path, *args, **named)

        return looking

    def observe(self, original):
        def observing(*args):
            self.depth += 1
            try:
                return original(*args)
            finally:
                self.depth -= 1

        return observing


def unobserved_paths(project, command):
    context = project.context(Event.for_command(command, project.root), dry_run=True)
    spy = Spy(context.home)
    assert context.root
    with ExitStack() as patches:
        spy.watch(patches)
        assert context.effects
    if (object,) in context._observed:
        return set()
    return spy.unobserved - {key[1] for key in context._observed if key[0] is stamp}


@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_readers_observe_all_that_they_look_at(subject, project_for):
    missed = {}
    for case in load(subject):
        with project_for(case.scene) as project:
            command = case.command.replace("/home/dev", project.root.parent.as_posix())
            if not case.tool and (paths := unobserved_paths(project, command)):
                missed[command] = paths
    assert missed == {}
