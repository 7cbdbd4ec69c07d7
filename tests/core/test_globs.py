import pytest

from handrail_kit.globs import name_matches, path_matches


@pytest.mark.parametrize("broken", ["a\\", "!", "a[z-a]"])
def test_a_pattern_that_git_cannot_read_matches_nothing_and_spoils_no_other(broken):
    assert name_matches("src/a.py", [broken, "*.py"])
    assert not name_matches("a", [broken, "*.py"])


def test_a_name_need_not_be_utf8():
    assert name_matches("odd\udcff.py", ["*.py"])
    assert name_matches("caf\udce9/a", ["caf\udce9/"])
    assert not name_matches("odd\udcff.py", ["*.js"])


def test_a_home_may_have_brackets_in_its_name(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path.resolve() / "me [work]"))
    assert path_matches(home / "keys/a.pem", ["~/keys/*.pem"], project.context())
    assert not path_matches(home / "keys/a.txt", ["~/keys/*.pem"], project.context())


def test_a_path_may_be_spelled_as_on_windows():
    assert name_matches("db/migrations/1.sql", [r".\db\migrations"])
    assert name_matches("a*", [r"a\*"])
    assert name_matches(r"a\b", [r"a\\b"])
    assert not name_matches("a/b", [r"a\*"])
