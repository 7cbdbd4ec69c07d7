"""The real bash, find and sed must agree with us. Nothing here changes a file."""

import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Delete
from support.effects import furnish, runs, writes

PIECES = r"""
a b.py src/ * ? [a-u] *.py . / ~ ~/ {x,y} {1..3} {,z} 'q_r' "q_$X" ${X} "$X" ${E} "$E" ${X}s ${E:-d}
${X%_*} ${X#*.} ${X/a/b} ${#X} "${A[@]}" ${A[@]} "${A[*]}" ${A[1]} ${G} "$G" \* \_ $'\t' ""
$(echo_c_d) "$(echo_c_d)" `echo_e` "$@" $1 = , - : "\$" '\'
"""
SET_UP = "X='a.b c'; E=; G='src/*.py'; A=(1 '2 3'); set -- p 'q r'; "
TESTS = (
    "-name *.py", "-iname A*", "-type f", "-type d", "-type l", "-path */pkg/*", "-empty",
    "-size -2c", "-size +1c", "-mtime -1", "-mmin +5", "! -name *.o", "( -name a* -o -name u* )",
    "-name src -prune -o -true", "-regex .*/[ab][a-z]+\\.py",
)  # fmt: skip


@pytest.fixture
def project(handrail_project):
    return furnish(handrail_project)


def output(project, *argv):
    return subprocess.run(argv, cwd=project.root, capture_output=True, text=True, check=True).stdout


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=4))
def test_words_expand_as_in_bash(project, pieces):
    command = SET_UP + r"printf '%s\0' start ./" + "".join(pieces).replace("_", " ")
    real = output(project, "bash", "-c", command).split("\0")[:-1]
    assert set(runs(project, command)[-1].args[1:]) == set(real)


@pytest.mark.tools
@settings(max_examples=200)
@given(st.lists(st.sampled_from(TESTS), max_size=3), st.sampled_from([" ", " -o "]))
def test_find_chooses_what_gnu_find_does(project, tests, joint):
    words = ["find", ".", "-maxdepth", "3", "(", *(joint.join(tests) or "-true").split(), ")"]
    effects = project.effects(shlex.join([*words, "-exec", "unlink", "{}", "+"]))
    chosen = {effect.spelled for effect in effects if isinstance(effect, Delete)} - {"./{}"}
    assert chosen == set(output(project, *words).splitlines())


@pytest.mark.parametrize(
    "script",
    [
        "s/o/0/",
        "s/o/0/g",
        r"s/\(o*\)n/[\1&]/",
        "s|^|# |",
        "s/$/;/",
        "s/[[:space:]]/_/",
        "s/(a+)/b/",
    ],
)
def test_a_substitution_gives_what_sed_does(project, script):
    text = project.write("text", "one two\n\nfoo (a+) noon\n").read_text()
    (write,) = writes(project, shlex.join(["sed", "-i", script, "text"]))
    assert write.edit(text) == output(project, "sed", script, "text")
