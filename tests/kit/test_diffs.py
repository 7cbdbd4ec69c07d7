import os

import pytest

from handrail import Delete, HandrailError, Write
from handrail_kit import git
from handrail_kit.diffs import FileDiff, hunk_ranges, read_diff
from handrail_kit.patches import unified_diff_effects

NAMES = ["plan b/x.txt", 'quo"te', "new\nline", "ü.txt", "tab\there", "two words"]


def staged_diff(project, **options):
    project.git("add", "-A")
    return git.diff_text(project.context().repo, staged=True, **options)


@pytest.mark.parametrize("name", NAMES)
def test_names_are_read_whatever_git_s_settings_are(project, name):
    project.git("config", "diff.noprefix", "true")
    project.write(name, "one\n")
    [added] = read_diff(staged_diff(project))
    project.commit()
    project.git("mv", name, f"{name}2")
    [renamed] = read_diff(staged_diff(project))
    assert (added.name, added.status, added.added) == (name, "added", [("+", "one", 1)])
    assert (renamed.name, renamed.old_name, renamed.hunks) == (f"{name}2", name, ())


def test_lines_keep_their_numbers_and_bytes(project):
    project.write("f", b"1\n-- a/old\n3\n4\n5")
    project.commit()
    project.write("f", b"1\n++ b/new\n3\n4\ncaf\xe9\r\x0c\r\ndiff --git a/x b/x")
    [file] = read_diff(staged_diff(project, context_lines=0))
    assert os.fsencode(file.new_text) == b"\n++ b/new\n\n\ncaf\xe9\r\x0c\r\ndiff --git a/x b/x"
    assert file.old_text == "-- a/old\n5"
    assert [hunk.range for hunk in file.hunks] == hunk_ranges(file.patch)
    assert hunk_ranges(file.patch) == [(2, 1, 2, 1), (5, 1, 5, 2)]


def test_binary_and_deleted_files(project):
    blob = project.git("rev-parse", "HEAD:README.md")
    project.write("image.png", b"\0\1")
    project.git("rm", "README.md")
    deleted, image = read_diff(staged_diff(project, options=["--full-index"]))
    assert (deleted.status, deleted.old_blob, deleted.binary) == ("deleted", blob, False)
    assert (image.binary, image.hunks, image.new_mode) == (True, (), "100644")


def test_a_hunk_that_is_cut_short_is_an_error():
    with pytest.raises(HandrailError, match=r"app\.py"):
        _ = FileDiff("app.py", "@@ -1,2 +1,9 @@\n a\n+b").hunks


def test_an_agent_s_diff_applies_despite_wrong_counts(tmp_path):
    diff = "--- a/src/f.py\n+++ b/src/f.py\n@@ -40,9 +40,1 @@\n a\n-b\n+c\n-- \n2.39.5\n"
    [write] = unified_diff_effects(diff, tmp_path)
    [undo] = unified_diff_effects(diff, tmp_path, strip=2, reverse=True)
    assert (write.spelled, write.edit("a\nb\nz\n")) == ("src/f.py", "a\nc\nz\n")
    assert (undo.spelled, undo.edit("a\nc\n")) == ("f.py", "a\nb\n")
    assert write.edit("other\n") is None
    assert not list(unified_diff_effects("no patch", tmp_path))


def test_git_s_renames_and_deletes_without_hunks_are_effects(project):
    project.write("image.png", b"\0\1")
    project.commit()
    project.git("rm", "image.png")
    project.git("mv", "README.md", "INTRO.md")
    effects = unified_diff_effects(staged_diff(project), project.root)
    assert {(type(effect), effect.spelled) for effect in effects} == {
        (Write, "INTRO.md"),
        (Delete, "README.md"),
        (Delete, "image.png"),
    }
