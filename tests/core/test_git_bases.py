def test_bases_put_the_remote_default_before_well_known_names_and_the_upstream(project):
    def bases():
        return project.context().repo.bases

    assert bases() == ["main"]
    project.git("branch", "release")
    project.git("switch", "-qc", "topic", "--track", "release")
    assert bases() == ["main", "release"]
    project.git("update-ref", "refs/remotes/origin/trunk", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert bases() == ["origin/trunk", "main", "release"]
