import pytest


@pytest.fixture
def project(project):
    """A project with committed, edited, untracked and ignored files."""
    project.write(".gitignore", ".env\nbuild/\ndata/\n")
    project.write("src/app.py", "one\n")
    project.write("src/util.py", "limit\n")
    project.commit()
    project.write("src/app.py", "an afternoon of work\n")
    project.write("notes.md", "the only copy\n")
    project.write(".env", "GREETING=only-here\n")
    project.write("build/out.bin", "generated\n")
    return project
