"""A repeated command reuses its effects, until anything that they depend on changes."""

import json
import time

import pytest

from handrail import hookimpl
from support.effects import summary

SCRIPTS = {"test": "rm build/*.o out/log $OUT/a && node tidy.js && make -s clean && ./extra"}
FILES = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "tidy.js": "require('./helper')",
    "helper.js": "require('fs').rmSync('one')",
    "Makefile": "clean: stamp\n\trm $(wildcard *.tmp) made\nstamp:\n\trm old",
    "extra": "#!/bin/sh\nrm extra-file",
}


def add_hook(project, _):
    project.write("package.json", json.dumps({"scripts": SCRIPTS | {"pretest": "rm pre"}}))


def make_executable(project, _):
    (project.root / "extra").chmod(0o755)


CHANGES = {
    "delete pre": add_hook,
    "sweep build/b.o": lambda project, _: project.write("build/b.o"),
    "delete src/log": lambda project, _: (project.root / "out").symlink_to("src"),
    "delete /srv/a": lambda _, monkeypatch: monkeypatch.setenv("OUT", "/srv"),
    "delete two": lambda project, _: project.write("helper.js", "require('fs').rmSync('two')"),
    "delete new.tmp": lambda project, _: project.write("new.tmp"),
    "delete extra-file": make_executable,
}


@pytest.fixture
def project(project):
    for name, text in FILES.items():
        project.write(name, text)
    time.sleep(0.05)  # A file that has only just changed is never trusted to stay as it is.
    return project


@pytest.mark.parametrize("effect", CHANGES)
def test_a_change_is_seen_by_the_next_call(project, monkeypatch, effect):
    assert project.effects("npm test") is project.effects("npm test")
    assert effect not in summary(project, "npm test")
    CHANGES[effect](project, monkeypatch)
    assert effect in summary(project, "npm test")


def test_a_file_that_becomes_up_to_date_is_not_remade(project):
    assert "delete old" in summary(project, "npm test")
    project.write("stamp")
    assert "delete old" not in summary(project, "npm test")


def test_a_search_by_name_is_reused_until_it_would_find_more(project):
    project.write("package.json", json.dumps({"scripts": {"test": "find src -name '*.o' -delete"}}))
    project.write("src/deep/a.o")
    time.sleep(0.05)
    assert project.effects("npm test") is project.effects("npm test")
    project.write("src/deep/b.o")
    assert "src/deep/b.o" in summary(project, "npm test")


def test_a_search_by_size_is_made_anew(project):
    project.write("package.json", json.dumps({"scripts": {"test": "find src -empty -delete"}}))
    project.write("src/a.log", "A line.")
    time.sleep(0.05)
    assert "src/a.log" not in summary(project, "npm test")
    project.write("src/a.log", "")
    assert "src/a.log" in summary(project, "npm test")


def test_a_reader_that_does_not_observe_is_asked_every_time(project):
    asked = []

    class Reader:
        @hookimpl
        def handrail_effects(self, effect):
            asked.append(effect)

    project.use(Reader(), only=["shell", "code", "scripts"])
    assert len(project.effects("npm test")) + len(project.effects("npm test")) == len(asked)
