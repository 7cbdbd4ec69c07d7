"""A policy can require plugins and a version, and says how to get them."""

import pytest


def test_a_missing_plugin_is_named_and_the_rest_of_the_policy_applies(project):
    project.policy('level = "strict"\nrequired_plugins = {acme = "./acme"}\n[acme]\nstrict = true')
    assert project.context().level == "strict"
    told = project.event("session_start").reason
    assert "needs the plugin 'acme' from ./acme" in told
    assert "handrail plugins add --required" in told
    assert "needs the plugin 'acme'" in project.cli("doctor").stdout
    assert project.shell("ls").verdict == "pass"


def test_an_unknown_table_is_an_error_once_every_required_plugin_is_there(project):
    project.policy('required_plugins = {shell = "./shell"}\n[acme]\nstrict = true')
    assert "unknown key 'acme'" in project.shell("ls").reason


@pytest.mark.parametrize(("wanted", "is_met"), [("0.1", True), ("0.2.0", True), ("0.100", False)])
def test_a_minimum_version_is_compared_by_number(project, wanted, is_met):
    project.policy(f'min_version = "{wanted}"')
    assert ("handrail upgrade" not in project.event("session_start").reason) == is_met


def test_a_project_cannot_lower_the_users_minimum_version(project):
    project.user_policy('min_version = "99"')
    project.policy('min_version = "0.1"')
    assert "needs Handrail 99" in project.event("session_start").reason
