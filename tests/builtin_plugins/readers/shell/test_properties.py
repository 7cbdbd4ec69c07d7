"""What must hold for any command, and the limits."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Delete, HandrailError, Run, Write
from handrail_kit.programs import program_table
from handrail_shell import limits
from support.effects import furnish, summary
from support.scripts import WRAPPERS, enclosed, requoted

COMMANDS = ("rm -rf src", "cat .env", "cp notes.md .env", "find build -type f -delete")
SYNTAX = r"""
; & | && || ( ) { } (( )) [[ ]] < > >> << <<< <( >& $( ${ $(( ` " ' $' \ # ! = * ? [ ] ~ , .. / $
if then else fi for in do done while case esac ;; function time E x X= $X $@ :- % - -- -c -e {} 1
rm cd eval echo f() x=( é
"""
CODE = r"""
( ) [ ] { } , ; . : = + / % " ' ` # $ @ * | > => -> \ 0 x $x f def for in if class import open
print os shutil fs File require unlink system 'a' "$x" Remove-Item -Path foreach del rd /s lambda
.join .replace .glob .format .split with as return my qw( eval '' <<E
"""


@pytest.fixture
def project(handrail_project):
    return furnish(handrail_project)


def soup(words):
    return st.lists(st.sampled_from([*words.split(), *" " * 25, "\n", "\0"]), max_size=25).map(
        "".join
    )


@settings(max_examples=200)
@given(st.sampled_from(COMMANDS), st.lists(st.sampled_from(WRAPPERS), max_size=3), st.data())
def test_requoting_and_wrapping_leave_the_effects_alone(project, command, wrappers, data):
    words = [data.draw(requoted(word)) for word in command.split()]
    disguised = data.draw(enclosed(" ".join(wrappers + words), shells=True))
    assert summary(project, disguised).replace("use", "show") == summary(project, command).replace(
        "use", "show"
    )


@settings(max_examples=600)
@given(soup(SYNTAX) | st.text(max_size=30))
def test_no_text_crashes_it(project, text):
    assert project.effects(text)[0].source == text


@settings(max_examples=400)
@given(st.lists(soup(SYNTAX), max_size=3), st.data())
def test_no_arguments_crash_it(project, words, data):
    table = program_table(project.context())
    name = data.draw(st.sampled_from(table.names()))
    options = sorted(table.named(name).value_options) or ["-r"]
    given = data.draw(st.lists(st.sampled_from([*options, "src", ".env", "$X", "''"]), max_size=4))
    assert project.effects(" ".join([name, *given, *map(shlex.quote, words)]))


@settings(max_examples=500)
@given(
    st.sampled_from(["python -c", "node -e", "ruby -e", "perl -e", "pwsh -c", "cmd /c", "awk"]),
    soup(CODE),
)
def test_no_code_crashes_it(project, program, code):
    assert project.effects(f"{program} {shlex.quote(code)}")


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("$(", ")"), ("( ", " )"), ("{ ", "; }"), ("${a:-", "}"), ("sudo ", ""), ("eval ", "")],
)
def test_nesting_has_a_limit(project, opening, closing):
    assert project.effects(opening * 60 + "a" + closing * 60)
    for depth in (66, 5000):
        with pytest.raises(HandrailError, match=r"limit of 64|unfolds"):
            project.effects(opening * depth + "a" + closing * depth)


@pytest.mark.parametrize("joint", [" && ", "; ", " | ", "\n"])
def test_a_long_chain_is_read_to_its_end(project, joint):
    effects = project.effects(joint.join(["true"] * 5000 + ["rm x"]))
    assert sum(isinstance(effect, Run) for effect in effects) == 5001
    assert isinstance(effects[-1], Delete)


def test_a_large_heredoc(project):
    body = "it's a (line) of text\n" * 45_000
    (write,) = [e for e in project.effects(f"cat > f <<E\n{body}E") if isinstance(e, Write)]
    assert write.text == body


def test_what_multiplies_is_cut_short(project):
    assert summary(project, "rm build/" + "{a,b}" * 40) == "sweep ?in:build"
    assert summary(project, "X=aa; " + "X=$X$X; " * 60 + "rm $X") == "delete ?"
    doubling = "".join(f"f{n}() {{ f{n + 1}; f{n + 1}; }}\n" for n in range(40)) + "f0"
    with pytest.raises(HandrailError, match="unfolds"):
        project.effects(doubling)
    project.write("big.sh", doubling)
    assert summary(project, "sh big.sh; rm x") == "use big.sh, opaque, delete x"
    assert summary(project, "sh big.sh; " * 10 + "rm x").endswith("opaque, delete x")
    project.write("library.sh", doubling.removesuffix("f0"))
    assert summary(project, ". library.sh; f0; rm x") == "use library.sh, opaque, delete x"


def test_a_huge_folder_is_not_listed(project):
    for number in range(limits.MATCHES + 1):
        project.write(f"node_modules/{number}.o")
    assert summary(project, "rm node_modules/*") == "sweep ?in:node_modules"
    found = summary(project, "find . -name '*.o' -delete").split(", ")
    assert (found[0], found[-1]) == ("sweep build/a.o", "sweep-r ?in:node_modules")
