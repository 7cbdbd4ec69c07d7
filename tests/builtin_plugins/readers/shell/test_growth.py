"""Lines that would take quadratic or exponential time, if they were followed naively."""

import pytest

from handrail import HandrailError
from support.effects import furnish, summary, writes

LONG = "a" * 200_000


@pytest.fixture
def project(handrail_project):
    return furnish(handrail_project)


READ = {
    "open brackets": (f"find dist -name '{'[' * 4000}' -delete", ""),
    "a pattern too long to match": (
        f"find dist -type f -name '{'[' * 200_000}' -delete",
        "sweep dist/app.js",
    ),
    "its negation": (f"find dist -type f ! -name {LONG} -delete", "sweep dist/app.js"),
    "many alternatives": (f"rm dist/@({'a|' * 900}){'b' * 2000}", "sweep dist/app.js"),
    "a long glob": (f"rm dist/{'*/' * 100_000}", "sweep ?in:dist"),
    "a long case": (f"case {LONG} in *{LONG}b) rm x;; *) rm y; esac", "delete x, delete y"),
    "a run of syntax errors": ("| then " * 50_000 + "rm x", "opaque, delete x"),
    "bundled options": (f"rm -{LONG}r x", "delete-r x"),
    "many assignments": ("".join(f"v{n}=a " for n in range(5000)) + "rm x", "delete x"),
    "ever deeper folders": (f"cd {'a' * 200} && " * 1000 + "rm x", "delete ?"),
    "a diff's header": (f"patch <<E\n--- {LONG}\nE", "edit ?in:."),
    "a package's name": (f"npx {'a@' * 100_000}/rm x", "delete x"),
    "a long word to split": (f"env -S {LONG}", "opaque"),
    "doubling names": (f"ls | sed '{'s/./&&/g;' * 60}' | xargs rm", "sweep ?in:."),
    "escaped quotes in awk": ("awk '/" + r"\"" * 100_000 + '/\n{system("rm x")}\'', "delete x"),
    "blank lines in PowerShell": ("pwsh -c 'a |" + "\n" * 50_000 + "b; rm x'", "delete x"),
}
REFUSED = {
    "a variable, used often": f"X={LONG}; " + "echo $X; " * 20_000,
    "a function, called often": f"f() {{ echo {LONG}; }}; " + "f; " * 20_000,
    "a file, read often": f"echo {LONG} > f; cat " + "f " * 20_000,
    "a format, used often": f"printf {LONG}%s " + "b " * 20_000,
    "many marks for many items": f"echo {LONG} | xargs -I@ rm " + "@" * 20_000,
    "data for many addresses": f"curl -d {LONG} " + "u " * 20_000,
    "a command, run often": f"python -c \"x = '{LONG}'\n" + "os.system(x)\n" * 20_000 + '"',
    "text that is copied often": f"python -c \"x = '{LONG}'\n" + "y = x + x\n" * 5000 + '"',
}


@pytest.mark.parametrize("name", READ)
def test_it_is_read(project, name):
    command, effects = READ[name]
    assert summary(project, command) == effects


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(project, name):
    with pytest.raises(HandrailError, match="unfolds"):
        project.effects(REFUSED[name])


def test_a_script_file_cannot_use_up_the_budget_of_the_line(project):
    project.write("big.sh", f"X={LONG[:100_000]}\n" + "echo $X\n" * 1000)
    assert summary(project, "sh big.sh; " * 40 + "rm x").endswith("opaque, delete x")


def test_a_file_that_doubles_ends_up_unknown(project):
    written = writes(project, "echo a > f; for i in {1..40}; do cat f f > g; mv g f; done")
    assert (written[2].text, written[-1].text) == ("a\na\n", None)


def test_a_grammar_is_not_waited_for(project, monkeypatch):
    monkeypatch.setattr("handrail_code.parsing._CPU_SECONDS", 0.2)
    with pytest.raises(HandrailError, match="seconds to parse"):
        project.effects("perl -e '" + "q(" * 400_000 + "'")


@pytest.mark.parametrize(
    "command",
    [
        f"sed -i '{'s/o/oo/g;' * 60}' notes.md",
        "python -c \"s = open('notes.md').read()\n"
        + "s = s.replace('o', 'oo')\n" * 60
        + "open('notes.md', 'w').write(s)\"",
    ],
    ids=["sed", "python"],
)
def test_an_edit_that_doubles_has_no_known_result(project, command):
    (write,) = writes(project, command)
    assert (write.edit("a\n"), write.edit("o\n")) == ("a\n", None)
