"""A folder that takes too long to look through is not taken to be safe."""

from handrail_guard import work


def test_a_walk_that_runs_out_of_time_stops_the_call_and_says_why(project, monkeypatch):
    project.write(".gitignore", "data/\n")
    project.commit()
    project.write("data/empty", "")
    assert not project.shell("rm -rf data").verdict.stops
    monkeypatch.setattr(work, "WALK_SECONDS", -1)
    decision = project.shell("rm -rf data")
    assert decision.verdict.stops and "too many files to look through" in decision.reason
