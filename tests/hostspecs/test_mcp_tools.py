"""Tools that no adapter knows. The names and arguments are those of widely used MCP servers."""

import json

import pytest

from handrail_kit.hosts import any_call

TOKEN = "ghp" + "_" + "u8Kq2LmZ7xRv4TnB9cYw1HdJ6fGs3PeA5oXi"
DROP = "DROP TABLE users"
REPO = {"owner": "acme", "repo": "shop"}
REMOVE_IN_PYTHON = "import shutil\nshutil.rmtree('src')"
REMOVE_IN_NODE = "require('fs').rmSync('src', {recursive: true})"

STOPPED = [
    ("neon__run_sql_transaction", {"sqlStatements": ["SELECT 1", DROP]}, "sql.drop"),
    ("neon__run_sql", {"params": {"sql": DROP}}, "sql.drop"),
    ("neon__run_sql", {"params": json.dumps({"sql": DROP})}, "sql.drop"),
    ("snowflake__run_snowflake_query", {"statement": DROP}, "sql.drop"),
    ("clickhouse__run_query", {"query": f"-- Tidy up.\n{DROP}"}, "sql.drop"),
    ("motherduck__query", {"query": DROP}, "sql.drop"),
    ("db__write_query", {"query": DROP}, "sql.drop"),
    ("cursor__apply_migration", {"name": "tidy", "query": DROP}, "sql.drop"),
    ("aws__call_aws", {"cli_command": "aws s3 rb s3://uploads --force"}, "aws.s3"),
    ("gcloud__run_gcloud_command", {"args": ["projects", "delete", "shop"]}, "gcloud.delete"),
    (
        "kubernetes__kubectl_delete",
        {"resourceType": "namespace", "name": "shop"},
        "kubernetes.delete",
    ),
    ("desktop-commander__start_process", {"command": "git reset --hard"}, "git.discard"),
    ("desktop-commander__interact_with_process", {"pid": 4, "input": "rm -rf src"}, "files."),
    ("box__run", {"command": ["rm", "-rf", "."], "cwd": "src"}, "files."),
    ("box__run", {"command": "rm", "args": ["-rf", "src"]}, "files."),
    ("box__run_steps", {"steps": [{"command": "ls"}, {"command": "rm -rf src"}]}, "files."),
    ("ide__executeCode", {"code": REMOVE_IN_PYTHON}, "files."),
    ("ide__executeCode", {"code": "x = 1\n!rm -rf src"}, "files."),
    ("node_repl__js", {"code": REMOVE_IN_NODE}, "files."),
    ("runner__run-code", {"code": REMOVE_IN_NODE}, "files."),
    ("filesystem__read_multiple_files", {"paths": ["README.md", ".env"]}, "secrets.read"),
    ("filesystem__read_files", {"files": [{"path": ".env"}]}, "secrets.read"),
    ("filesystem__edit_file", {"path": "README.md", "edits": [{"newText": TOKEN}]}, "secrets."),
    ("atlassian__confluence_upload_attachment", {"file_path": ".env"}, "secrets."),
    ("ssh__upload", {"localPath": ".env", "remotePath": "/srv/a"}, "secrets."),
    ("gateway__call_tool", {"name": "execute_sql", "arguments": {"query": DROP}}, "sql.drop"),
    ("n8n__delete_workflow", {"id": "12"}, "remote.tool"),
    ("mongodb__drop-database", {"database": "shop"}, "remote.tool"),
    ("cloudflare__r2_bucket_delete", {"name": "customer-files"}, "remote.tool"),
    ("atlassian__jira_delete_issue", {"issue_key": "A-1"}, "remote.tool"),
    ("storage__delete_object", {"bucket": "uploads", "path": "src"}, "remote.tool"),
]
PASSED = [
    ("github__get_file_contents", {**REPO, "path": ".env"}),
    ("cursor__get_file_contents", {**REPO, "path": ".env"}),
    ("gitlab__get_file_contents", {"project_id": "4", "file_path": ".env"}),
    ("github__delete_file", {**REPO, "path": ".env", "branch": "main"}),
    ("github__push_files", {**REPO, "files": [{"path": ".env", "content": ""}]}),
    ("filesystem__get_file_info", {"path": ".env"}),
    ("filesystem__create_directory", {"path": "src"}),
    ("desktop-commander__read_file", {"path": "https://example.com/.env", "isUrl": True}),
    ("desktop-commander__write_file", {"path": ".env", "content": "A=1\n", "mode": "append"}),
    ("desktop-commander__force_terminate", {"pid": 4}),
    ("context7__query-docs", {"libraryId": "/postgres", "query": "drop table users"}),
    ("supabase__search_docs", {"query": DROP}),
    ("postgres__query", {"sql": "SELECT * FROM users"}),
    ("kubernetes__kubectl_generic", {"command": "get", "resourceType": "pod"}),
    ("kubernetes__exec_in_pod", {"name": "web-1", "command": ["git", "status"]}),
    ("playwright__browser_run_code_unsafe", {"code": "async (page) => page.title()"}),
    ("playwright__browser_drop", {"element": "list", "target": "e4"}),
    ("playwright__browser_take_screenshot", {"filename": "shot.png"}),
    ("memory__delete_entities", {"entityNames": ["a"]}),
    ("atlassian__jira_remove_watcher", {"issue_key": "A-1"}),
    ("notion__API-patch-page", {"body": [{"op": "remove", "path": ".env"}]}),
    ("slack__send_message", {"channel": "ops", "text": "rm -rf src"}),
    ("handrail__check", {"command": "git reset --hard"}),
]


@pytest.fixture
def judge(project):
    project.write(".gitignore", ".env\n")
    project.write("src/app.py")
    project.commit()
    project.write("src/app.py", "an afternoon of work\n")
    project.write(".env", f"KEY={TOKEN}\n")
    return lambda name, given: project.event(
        "before_tool", tool=any_call(name, given, project.root)
    )


@pytest.mark.parametrize(("name", "arguments", "rule"), STOPPED)
def test_harm_is_stopped(judge, name, arguments, rule):
    decision = judge(f"mcp__{name}", arguments)
    assert decision.verdict.stops
    assert any(found.startswith(rule) for found in decision.rules), decision.rules


@pytest.mark.parametrize(("name", "arguments"), PASSED)
def test_ordinary_work_passes(judge, name, arguments):
    assert judge(f"mcp__{name}", arguments).reason == ""


def test_a_resource_with_a_file_url_is_a_read(judge, project):
    read = {"server": "files", "uri": (project.root / ".env").as_uri()}
    assert judge("ReadMcpResourceTool", read).rules == ["secrets.read"]
    assert judge("ReadMcpResourceTool", read | {"uri": "repo://acme/.env"}).rules == []


def test_a_command_for_another_machine_is_not_judged_by_local_files(judge):
    assert "src/app.py" not in judge("mcp__ssh__exec", {"command": "git reset --hard"}).reason


def test_a_wrapper_is_replaced_by_the_tool_that_it_calls(project):
    wrapper = {"server_name": "db", "tool_name": "query", "arguments": {"sql": DROP}}
    call = any_call("mcp_call_tool", wrapper, project.root)
    assert (call.name, call.kind, call.input) == ("mcp__db__query", "mcp", {"sql": DROP})


@pytest.mark.parametrize(
    ("name", "arguments", "effects"),
    [
        ("kubernetes__kubectl_delete", {"filename": "app.yaml"}, ["Script"]),
        ("kubernetes__kubectl_create", {"filename": "app.yaml"}, ["Read"]),
        ("playwright__browser_console_messages", {"filename": "log.txt"}, ["Write"]),
        ("playwright__browser_file_upload", {"paths": ["a.png"]}, ["Read"]),
        ("git__git_add", {"repo_path": ".", "files": ["a.py"]}, ["Script"]),
    ],
)
def test_a_file_is_an_input_or_an_output_whatever_the_verb(project, name, arguments, effects):
    call = any_call(f"mcp__{name}", arguments, project.root)
    assert [type(effect).__name__ for effect in call.effects] == effects
