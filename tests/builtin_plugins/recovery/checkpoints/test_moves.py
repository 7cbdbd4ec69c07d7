def test_undo_gives_a_file_that_replaced_another_its_name_back(agent, project):
    draft = project.write("draft.md", "a different text altogether\n")
    assert "notes.md" in agent.report(agent.script("mv draft.md notes.md"))
    assert project.cli("undo", "--yes").exit_code == 0
    assert (project.root / "notes.md").read_text() == "the only copy\n"
    assert draft.read_text() == "a different text altogether\n"


def test_rotating_files_loses_none(agent, project):
    project.write("draft.md", "a different text altogether\n")
    assert not agent.report(agent.script("mv notes.md notes.1.md; mv draft.md notes.md"))
