import json
import tomllib


def test_safewords_ticket_bridge_is_imported(project):
    bridge = {"provider": "linear", "body": "full", "target": {"team": "ENG", "repo": "a/b"}}
    project.write(".safeword/config.json", json.dumps({"ticketBridge": bridge}))
    assert project.cli("import").exit_code == 0
    proposal = tomllib.loads((project.root / "handrail.proposal.toml").read_text())
    assert proposal["tracker"] == {"provider": "linear", "body": "full", "target": "ENG"}
