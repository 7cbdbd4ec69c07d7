"""Makefiles. The expected commands are compared with those that GNU Make prints."""

import os
import shutil
import subprocess

import pytest

from handrail import Delete, Opaque
from support.effects import runs, summary, wrong

MAKEFILE = """\
OUT ?= dist
LATE = $(LATER)/x
LATER := build
NAMES := a b
NAMES += c
FILES = $(addprefix out/,$(NAMES:%=%.o)) $(patsubst %.py,%.pyc,$(wildcard src/*.py))
export MODE := test
include rules.mk
-include missing.mk

ifeq ($(OUT),dist) # A comment.
  KIND = usual
else ifdef OTHER
  KIND = other
else
  KIND = rare
endif

define remove
rm $(1)
@rm $(1).bak
endef
$(foreach name,$(NAMES),$(eval drop-$(name): ; rm $(name)))

.PHONY: all clean notes.md
all: first second
first: second
\t@rm first
second: ; -rm second
clean:
\trm -r $(OUT) \\
\t  ${LATE}
files:
\t$(RM) $(FILES)
kind:
\trm $(KIND) $(if $(NOTHING),yes,no) $(notdir $(abspath src/x))
macro:
\t$(call remove,m)
specific: OUT = other
specific: clean
purge-%:
\trm -r $* $@
.env:
\tcp example $@
dist/app.js: src/app.py
\trm $< $(@D)
notes.md:
\trm phony
"""
GOALS = "all clean files kind macro specific purge-src drop-b included .env notes.md dist/app.js"


@pytest.fixture
def project(project):
    project.write("Makefile", MAKEFILE)
    project.write("rules.mk", ".DEFAULT_GOAL := all\nincluded:\n\trm included\n")
    os.utime(project.root / "dist/app.js", (0, 0))
    return project


@pytest.mark.tools
@pytest.mark.parametrize(
    "arguments", ["", *GOALS.split(), "kind OUT=x", "kind clean OUT=x OTHER=1"]
)
def test_it_finds_the_commands_that_make_would_run(project, arguments):
    assert shutil.which("make")
    printed = subprocess.check_output(
        ["make", "-sn", *arguments.split()], cwd=project.root, text=True
    )
    found = [[r.program, *r.args] for r in runs(project, f"make {arguments}") if r.program == "rm"]
    assert found == [line.split() for line in printed.replace("\\\n", "").splitlines()]


def test_the_command_line(project):
    project.write("src/Makefile", "inner:\n\trm $(NAME)\n")
    project.write("outer.mk", "outer:\n\t$(MAKE) -C src\n")
    cases = """
make -j 4 => delete second, delete first
make clean OUT=src => delete-r src, delete-r build/x
OUT=src make clean => delete-r src, delete-r build/x
make -n clean =>
make .env =>
make -B .env => use example, write .env
make nothing =>
make -f outer.mk NAME=n => delete src/n
cd build && make clean =>
"""
    assert not (rows := wrong(cases, lambda command: summary(project, command))), rows


def test_what_only_a_run_would_tell(project):
    cases = """
a:⏎\trm -r $(OUT)/notes.md => delete-r /notes.md
a:⏎\trm -r $(HOME)/a $$HOME/b => delete-r ~/a, delete-r ~/b
D := $(shell pwd)⏎a:⏎\trm -r $(D)/src => delete-r src
a:⏎\trm -r build/$(dir $(shell date)) => delete-r ?in:build
include generated.mk⏎a:⏎\trm -r $(OUT)/x => delete-r ?
X := $(shell rm early)⏎a: => delete early
ifeq ($(shell uname),Darwin)⏎a: ; rm mac⏎else⏎a: ; rm other⏎endif => delete mac, delete other
ifndef OUT⏎$(error Set OUT)⏎endif⏎a:⏎\trm -r $(OUT)/x =>
a:⏎\t@test -n "$(OUT)" || exit 1⏎\trm -r $(OUT)/x =>
a:⏎\tcd src⏎\trm a => delete a
.ONESHELL:⏎a:⏎\tcd src⏎\trm a => delete src/a
A = $(A) x⏎a: a⏎\trm $(A) => delete x
"""

    def effects(text):
        project.write("Makefile", text + "\n")
        return summary(project, "make")

    assert not (rows := wrong(cases, effects)), rows


def test_each_effect_names_its_file_and_line(project):
    effects = project.effects("make first included")
    locations = [effect.location for effect in effects if isinstance(effect, Delete)]
    assert locations == ["Makefile:29", "Makefile:28", "rules.mk:3"]


def test_a_later_line_depends_on_the_success_of_an_earlier_one(project):
    project.write("Makefile", "a:\n\tsave\n\t-try\n\tlast\n")
    earlier = [run.program for run in runs(project, "make")[-1].after_success_of]
    assert earlier == ["save"]


def test_secrets_stay_out_of_the_commands(project, monkeypatch):
    monkeypatch.setenv("URL", "from-environment")
    project.write(".env", "DATABASE=from-env-file\n")
    project.write(
        "Makefile", "include .env\nTOKEN = from-makefile\na:\n\ttool $(DATABASE) $(TOKEN) $(URL)"
    )
    assert "from-" not in repr(project.effects("make"))


def test_a_file_that_multiplies_is_cut_short_and_not_refused(project):
    lines = [f"V{n + 1} = $(V{n}) $(V{n})" for n in range(40)]
    project.write("Makefile", "\n".join(["V0 = x", *lines, "a:\n\trm $(V40)\n"]))
    assert isinstance(project.effects("make")[-1], Opaque)
