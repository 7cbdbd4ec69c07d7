import json


def line(project, **options):
    return project.cli("statusline", **options).stdout.strip()


def test_it_names_whatever_needs_attention(project):
    project.use(only=["statusline", "policy"])
    assert line(project) == "Handrail standard · not installed"
    project.policy('level = "strict"\n[policy]\ntrial_until = 2999-01-01')
    assert line(project) == "Handrail strict · not installed · awaiting trust: policy.trial_until"
    project.trust("handrail.toml")
    assert line(project).endswith("trial through 2999-01-01 · loosened: policy.trial_until")
    project.policy("broken")
    assert "Handrail strict · not installed · broken: policy" in line(project)


def test_it_takes_the_folder_from_the_host_and_ignores_anything_else(project, home):
    project.use(only=["statusline"]).policy('level = "strict"')
    assert "standard" in line(project, stdin=json.dumps({"cwd": str(home)}))
    for given in ("[", "[]", '{"cwd": 3}', '{"cwd": "/no/such"}', b"\xff"):
        assert "strict" in line(project, stdin=given)
