from handrail import Event
from handrail_kit.locations import is_temporary


def test_a_project_or_home_in_the_temp_folder_is_not_temporary(project, tmp_path):
    context = project.context(Event.for_command("ls", project.root))
    assert is_temporary(context, tmp_path / "scratch")
    for path in (project.root, project.root / "src", context.home / "notes", tmp_path / "/srv/a"):
        assert not is_temporary(context, path)
