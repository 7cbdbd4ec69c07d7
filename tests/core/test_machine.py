"""`status` and `doctor` say so when nothing can be stored."""

from handrail.state import private_dir, state_dir


def storage_checks(project, command):
    checks = project.cli(command, "--json").data["checks"]
    return [check["status"] for check in checks if check["name"] == "storage"]


def test_a_state_folder_without_working_locks_fails_until_it_is_mended(project):
    lock = private_dir(state_dir() / "probe.lock")
    assert storage_checks(project, "status") == ["fail"]
    assert storage_checks(project, "doctor") == ["fail"]
    lock.rmdir()
    assert storage_checks(project, "status") == []
