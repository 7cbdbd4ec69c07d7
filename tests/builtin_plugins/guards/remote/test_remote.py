"""Deletes on services that no rule knows. The calls are judged, never made."""

import pytest

from handrail import Delete

ASKS = {
    "remote.command": """
        auth0 apps delete abc --force
        npx sanity dataset delete staging
        acmecloud --region eu load-balancers destroy lb-1
        acmecloud delete cluster shop
        acmecloud delete-backup 41
        acmecloud delete widget w1
        acmecloud destroy --force
        acmecloud db:drop shop
        acmecloud servers rm web-1
        acmecloud instance terminate 7
        oncall escalation-policy delete P345
        ssh web 'acmecloud volume delete data'
        heroku domains:remove shop.example.com
        acmecloud apps delete shop --dry-run=false
    """,
    "remote.request": """
        curl -X DELETE https://api.acme.io/v2/databases/db1
        curl -sS -XDELETE "$API_URL/customers/4"
        http DELETE api.acme.io/projects/4
        wget --method=DELETE https://10.0.0.5/volumes/1
        python -c "import requests; requests.delete('https://api.acme.io/users/4')"
        node -e "fetch('https://api.acme.io/users/4', {method: 'DELETE'})"
        curl -X POST https://slack.com/api/admin.conversations.delete -d channel_id=C1
        curl https://acme.io/graphql -d '{"query":"mutation { volumeDelete(id: 1) }"}'
        curl a.io/gql --json '{"query":"mutation A($i: ID) {\\n x: deleteUser(id: $i) {id}}"}'
        curl https://acme.io/graphql -d @query.json
    """,
}
PASSES = """
    auth0 apps list
    auth0 apps delete abc --dry-run
    auth0 apps delete --help
    auth0 help apps delete
    acmecloud cache delete
    acmecloud config profiles delete old
    acmecloud apps create delete
    acmecloud search --query delete
    acmecloud apps delete e2e-41
    acmecloud --url http://localhost:8080 apps delete shop
    acmecloud members remove bob
    todo delete 3
    shopctl orders delete 3
    ./bin/admin orders delete 3
    pm2 delete server
    kind delete cluster
    conda env remove -n old
    grep -r users delete
    echo apps delete
    curl -X DELETE http://localhost:3000/api/users/1
    curl -X DELETE "http://127.0.0.1:$PORT/users/1"
    curl -X DELETE http://api:8000/users/1
    curl -X DELETE http://shop.test/users/1
    curl -X DELETE https://api.acme.io/issues/4/labels/bug
    curl https://api.acme.io/users/4/delete-requests
    curl https://acme.io/graphql -d '{"query":"query { deletedUsers { id } }"}'
    curl a.io/gql -d '{"query":"mutation { addNote(text: \\"delete it\\") { deleteUrl } }"}'
"""
DELETING_TOOLS = """
    n8n__delete_workflow mongodb__drop-database mongodb__delete-many cloudflare__r2_bucket_delete
    astra__DeleteCollection notion__API-delete-a-block atlassian__jira_delete_issue redis__delete
    azure__azmcp-appconfig-kv-delete aws__terminate_instances supabase__delete_branch
"""
OTHER_TOOLS = """
    neon__list_projects github__delete_pending_pull_request_review github__remove_sub_issue
    memory__delete_entities playwright__browser_drop ui__drag_and_drop serena__delete_lines
    discord__discord_remove_reaction okta__remove_user_from_group drive__list_deleted_files
    aws__set_delete_protection desktop-commander__force_terminate k8s__delete_pod
"""


@pytest.fixture
def project(project):
    project.write("query.json", '{"query": "mutation { projectDelete(id: 4) }"}')
    project.write("pyproject.toml", '[project.scripts]\nshopctl = "shop.cli:main"\n')
    return project


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.mark.parametrize(("rule", "command"), [(r, c) for r in ASKS for c in lines(ASKS[r])])
def test_a_remote_delete_asks(project, rule, command):
    decision = project.shell(command)
    assert (decision.verdict, decision.rules) == ("ask", [rule])


@pytest.mark.parametrize("command", lines(PASSES))
def test_a_look_alike_passes(project, command):
    assert project.shell(command).verdict == "pass"


def verdict_of_tool(project, name, *effects, **arguments):
    return project.tool(f"mcp__{name}", *effects, kind="mcp", input=arguments).verdict


@pytest.mark.parametrize("name", DELETING_TOOLS.split())
def test_a_tool_that_deletes_asks(project, name):
    assert verdict_of_tool(project, name) == "ask"


@pytest.mark.parametrize("name", OTHER_TOOLS.split())
def test_other_tools_pass(project, name):
    assert verdict_of_tool(project, name) == "pass"


def test_an_argument_can_choose_the_action_or_a_dry_run(project):
    assert verdict_of_tool(project, "search__manage_index", action="delete") == "ask"
    assert verdict_of_tool(project, "search__manage_index", action="refresh") == "pass"
    assert verdict_of_tool(project, "github__label_write", method="delete") == "pass"
    assert verdict_of_tool(project, "search__delete_index", dryRun=True) == "pass"


def test_a_local_file_is_left_to_the_command_guard(project):
    delete = Delete(path=project.root / "README.md")
    assert verdict_of_tool(project, "files__delete_file", delete) == "pass"
