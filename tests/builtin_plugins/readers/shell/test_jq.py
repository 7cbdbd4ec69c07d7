import json
import shlex

from handrail import Event

RESULTS = {
    '.c = "p|q" | .a.list += [2]': {"a": {"list": [1, 2]}, "c": "p|q"},
    '.["x y"]."z" = {k: $text, n: $number} | del(.a)': {"c": 1, "x y": {"z": {"k": "7", "n": 7}}},
    ". + {c: null} | del(.no.such) | .": {"a": {"list": [1]}, "c": None},
    **dict.fromkeys((".c + 1", ".c == 1", ".c |= 2", ".c = .a", ".c = 1, 2", ".c = 1 | .a")),
    **dict.fromkeys((".c = $unset", ".c.d = 1", '.c = "\\(.a)"', ".a.list[0] = 2", "del(.a, .c)")),
}


def test_plain_assignments_have_a_known_result_and_other_filters_none(project):
    project.use(only=["shell"]).write("in.json", '{"a": {"list": [1]}, "c": 1}')
    for program, expected in RESULTS.items():
        command = f"jq --arg text 7 --argjson number 7 {shlex.quote(program)} in.json > out.json"
        (change,) = project.context(Event.for_command(command, project.root)).changes
        assert (change.after and json.loads(change.after)) == expected, program
