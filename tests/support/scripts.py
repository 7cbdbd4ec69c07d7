"""Strategies for shell text."""

import shlex

from hypothesis import strategies as st

# Each runs the command in its braces exactly once.
ENCLOSURES = (
    "( {} )",
    "{{ {}\n}}",
    "true && {{ {}\n}} 2>&1 | cat",
    "if a; then\n{}\nfi",
    "if {}\nthen :; fi",
    "for i in 1; do {}\ndone",
    "case $ANY in a|b) {}\n;; esac",
    'echo "$( {}\n)"',
    "cat <( {}\n)",
    "time {{ {}\n}}",
    "cat <<'END' >/dev/null; {{\n$(data) '\nEND\n{}\n}}",
    "# it's a comment\n{}",
)
WRAPPERS = (
    "sudo -u root",
    "env A=1",
    "timeout -k 1 5",
    "nice -n 5",
    "nohup",
    "command",
    "uv run --with a",
    "npx -y",
    "poetry run",
    "stdbuf -oL",
    "flock lock",
)
SHELLS = ("bash -c {}", "eval {}", "sh <<< {}", "echo {} | sh", "sudo sh -ec {}")


@st.composite
def requoted(draw, word):
    styles = ("{}", "'{}'", '"{}"', "\\{}", "$'{}'", "{}''", "{}\\\n")
    return "".join(draw(st.sampled_from(styles)).format(letter) for letter in word)


@st.composite
def enclosed(draw, command, *, shells=False):
    for form in draw(st.lists(st.sampled_from(ENCLOSURES + SHELLS * shells), max_size=4)):
        command = form.format(shlex.quote(command) if form in SHELLS else command)
    return command


@st.composite
def scripts(draw):
    commands = st.sampled_from(("a b", "X=1 c >f d", "e 'f;g' \"h $(i)\"", "j | k && l", "m `n`"))
    return "\n".join(
        draw(enclosed(each)) for each in draw(st.lists(commands, min_size=1, max_size=3))
    )
