"""The content that edits and patches would leave."""

import pytest

from handrail import Event, EventKind, HandrailError, ToolCall, Write
from handrail_kit.patches import patch_effects, replacement


def changes(project, *effects):
    tool = ToolCall(name="Edit", effects=effects)
    context = project.context(Event(kind=EventKind.BEFORE_TOOL, cwd=project.root, tool=tool))
    return {context.name(change.path): change for change in context.changes}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_adds_updates_moves_and_deletes(project, newline):
    project.write("a.py", "def f():\n    x\ndef g():\n    x\nend\n".replace("\n", newline))
    project.write("b.py", "one\n")
    patch = (
        "*** Begin Patch\n*** Add File: new/c.py\n+hello\n"
        "*** Update File: a.py\n@@ def g():\n-    x\n+    y\n end\n*** End of File\n"
        "*** Update File: b.py\n*** Move to: d.py\n@@\n one\n+two\n"
        "*** Delete File: README.md\n*** End Patch\n"
    )
    found = changes(project, *patch_effects(patch.replace("\n", newline), project.root))
    assert {name: change.after for name, change in found.items() if not change.deleted} == {
        "new/c.py": "hello\n",
        "a.py": "def f():\n    x\ndef g():\n    y\nend\n",
        "d.py": "one\ntwo\n",
    }
    assert [name for name, change in found.items() if change.deleted] == ["b.py", "README.md"]
    assert found["a.py"].added == [(4, "    y")]


def test_an_edit_that_does_not_apply_still_shows_its_text(project):
    (change,) = changes(project, replacement(project.root / "README.md", "absent", "new")).values()
    assert (change.after, change.added) == (None, [(None, "new")])


def test_writes_to_one_file_add_up(project):
    path = project.root / "README.md"
    effects = (
        Write(path=path, mode="append", text="a a\n"),
        replacement(path, "a", "b", everywhere=True),
    )
    assert changes(project, *effects)["README.md"].after == "# Project\nb b\n"


def test_a_patch_without_files_is_refused(project):
    with pytest.raises(HandrailError, match="names no file"):
        list(patch_effects("*** Begin Patch\n*** End Patch", project.root))
