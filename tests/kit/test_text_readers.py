import subprocess
import sys
from datetime import UTC, datetime, timedelta

import click
import pytest

from handrail.cli._options import add_global_options
from handrail_kit import own_commands
from handrail_kit.durations import parse_duration, parse_moment
from handrail_kit.safe_regex import compile_re2
from handrail_kit.yaml_text import load_yaml, read_front_matter, split_front_matter


def test_yaml_with_merges_and_unknown_tags():
    text = "base: &b {image: x}\nweb:\n  <<: *b\n  ports: !override [80]\n  env: !reset null\n"
    assert load_yaml(text)["web"] == {"image": "x", "ports": [80], "env": "null"}
    assert load_yaml("!!python/object/apply:os.getcwd []") == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: [\n", "line 3"),
        ("[" * 50_000, "nest"),
        ("- " * 70 + "x", "nested"),
        ("a" * 300_000, "longer"),
        ("a: &a [*a]", "expands"),
        (
            "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(30)),
            "expands",
        ),
        ("a: \0", "cannot be read"),
        ("a: !!bool maybe", "cannot be read"),
    ],
    ids=range(8),
)
def test_bad_yaml_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        load_yaml(text)


@pytest.mark.parametrize("start", ["", "\ufeff", "\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_front_matter_as_editors_save_it(start, newline):
    text = f"{start}---\nname: a --- b\n--- \nBody\n---\nMore\n".replace("\n", newline)
    assert read_front_matter(text) == {"name": "a --- b"}
    assert split_front_matter(text)[1] == "Body\n---\nMore\n"


def test_text_without_front_matter_is_all_body():
    assert split_front_matter("# Title\n---\na: b\n---\n") == ("", "# Title\n---\na: b\n---\n")
    assert read_front_matter("---\n---\nBody") == {}
    with pytest.raises(ValueError, match="key: value"):
        read_front_matter("---\n- a\n---\n")


def test_durations_and_moments():
    assert parse_duration("1h30m") == timedelta(minutes=90)
    assert abs(datetime.now(UTC) - timedelta(weeks=2) - parse_moment("2w")) < timedelta(minutes=5)
    assert parse_moment("2026-05-01T02:00+02:00") == datetime(2026, 5, 1, tzinfo=UTC)


@pytest.mark.parametrize("text", ["", "5", "-1h", "1.5h", "1y", "999999999w", "soon"])
@pytest.mark.parametrize("parse", [parse_duration, parse_moment])
def test_bad_times_are_refused(parse, text):
    with pytest.raises(ValueError, match="such as"):
        parse(text)


def test_re2_compiles_text_and_bytes_and_explains_a_refusal():
    assert compile_re2("a+", ignore_case=True).search("bAA")[0] == "AA"
    assert compile_re2(b"a+").search(b"\xffaa")[0] == b"aa"
    with pytest.raises(ValueError, match="invalid perl operator"):
        compile_re2("(?=a)")


def test_the_global_options_are_those_of_the_real_command_line():
    command = add_global_options(click.Command("x", params=[click.Argument(["own"])]))
    options = {option.opts[0]: option.is_flag for option in command.params[1:]}
    valued = {*own_commands.GLOBAL_OPTIONS, own_commands.INPUT_OPTION}
    assert options == dict.fromkeys(own_commands.GLOBAL_FLAGS, True) | dict.fromkeys(valued, False)


def test_global_options_are_dropped_wherever_they_stand():
    line = "--cwd a ticket --json new --cwd=b --input {} -- --quiet"
    kept = own_commands.without_global_options(line.split())
    assert " ".join(kept) == "ticket new --input {} -- --quiet"


def test_importing_the_kit_loads_no_heavy_library():
    modules = "git file_classes diffs patches safe_regex yaml_text durations github own_commands"
    imports = "; ".join(f"import handrail_kit.{name}" for name in modules.split())
    code = f"{imports}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"yaml", "re2", "unidiff", "click", "pydantic", "githubkit", "pathspec"}
    assert heavy.isdisjoint(loaded.stdout.split())
