from handrail import Event


def test_a_project_or_home_in_the_temp_folder_is_not_temporary(project, tmp_path):
    context = project.context(Event.for_command("ls", project.root))
    assert context.is_temporary(tmp_path / "scratch")
    for path in (project.root, project.root / "src", context.home / "notes", tmp_path / "/srv/a"):
        assert not context.is_temporary(path)
