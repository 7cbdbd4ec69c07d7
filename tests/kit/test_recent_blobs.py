from handrail.git import Repository
from handrail_kit.git import recent_blobs, tree_entries


def test_git_is_asked_once_for_a_small_blob(project, monkeypatch):
    project.write("small", "text\n")
    project.write("large", "x" * 200_000)
    project.commit()
    repo = Repository.find(project.root)
    small, large = (tree_entries(repo, "HEAD")[name].blob for name in ("small", "large"))
    assert recent_blobs(repo, [small, large], max_bytes=1000) == {small: b"text\n"}
    assert len(recent_blobs(repo, [large])[large]) == 200_000
    monkeypatch.delattr(Repository, "run")
    assert recent_blobs(repo, [small]) == {small: b"text\n"}
    assert recent_blobs(repo, [small], max_bytes=2) == {}
