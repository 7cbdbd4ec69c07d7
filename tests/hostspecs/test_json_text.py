import json

from hypothesis import given
from hypothesis import strategies as st

from handrail_kit._json_text import rewrite, without_comments

VALUES = st.recursive(
    st.none() | st.integers(2, 4) | st.sampled_from(["", "//", '",]', "/* é */"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abcd"), inner),
    max_leaves=10,
)


@given(VALUES, VALUES, st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain_and_takes_the_new_value(old, new, indent):
    assert json.loads(rewrite(json.dumps({"k": old}, indent=indent), {"k": new})) == {"k": new}


@given(VALUES, VALUES)
def test_comments_and_last_commas_do_not_disturb_it(old, new):
    text = json.dumps({"k": old}, indent=2).replace("\n", " // a, [note\n").removesuffix("}") + ",}"
    assert json.loads(without_comments(rewrite(text, {"k": new}))) == {"k": new}


def test_comments_and_layout_survive():
    text = '// top\r\n{\r\n\t"a": [1,2], // why\r\n\t/* last */ "b": 1\r\n}\r\n'
    added = rewrite(text, {"a": [1, 2], "b": 1, "c": {"d": 2}})
    assert added == text.replace('"b": 1', '"b": 1,\r\n\t"c": {\r\n\t\t"d": 2\r\n\t}')
    assert rewrite(added, {"a": [1, 2], "b": 1}) == text


@given(st.lists(st.sampled_from([" ", "\n", "\r\n", "// a \n", "/*\nb */"]), min_size=12), VALUES)
def test_a_member_goes_without_taking_part_of_a_comment(gaps, new):
    tokens = ["{", '"a"', ":", "1", ",", '"b"', ":", "2", ",", '"c": 3', "}", ""]
    text = "".join(map("".join, zip(tokens, gaps, strict=False)))
    for kept in ({"a": 1}, {"b": 2}, {"c": 3, "d": new}, {}):
        assert json.loads(without_comments(rewrite(text, kept))) == kept
