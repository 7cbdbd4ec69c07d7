import subprocess

from handrail import Event

SCRIPTS = ("2d", "$d", "2,3d", "3,1d", "2,$d", "/^b/d", "/b/,/b/d", "/a/,2d", "1i top", "/b/a next")


def test_deleted_and_inserted_lines_are_foreseen_as_sed_has_them(project):
    path = project.write("a.txt", "a\nb1\nc\nb2\nd\nb3\ne\n")
    for script in SCRIPTS:
        (change,) = project.context(
            Event.for_command(f"sed -i '{script}' a.txt", project.root)
        ).changes
        assert change.after == subprocess.check_output(["sed", script, path], text=True), script
