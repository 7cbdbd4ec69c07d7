"""Tools that no adapter knows. The names and arguments are those of widely used MCP servers."""

import json

import pytest

from handrail_kit.hosts import any_call

TOKEN = "ghp" + "_" + "u8Kq2LmZ7xRv4TnB9cYw1HdJ6fGs3PeA5oXi"
DROP = "DROP TABLE users"
REPO = {"owner": "acme", "repo": "shop"}
IN_APP = {"relative_path": "src/app.py"}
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
    ("serena__execute_shell_command", {"command": "rm -rf .", "cwd": "src"}, "files."),
    ("serena__read_file", {"relative_path": ".env"}, "secrets.read"),
    ("serena__create_text_file", {"relative_path": ".env", "content": ""}, "files."),
    ("serena__replace_content", {**IN_APP, "needle": "a", "repl": TOKEN}, "secrets."),
    ("serena__replace_symbol_body", {**IN_APP, "name_path": "A", "body": TOKEN}, "secrets."),
    ("heroku__pg_psql", {"app": "shop", "command": DROP}, "sql.drop"),
    ("heroku__pg_psql", {"app": "shop", "file": "wipe.sql"}, "sql.drop"),
    ("heroku__pipelines_promote", {"app": "shop-staging"}, "deploy.production"),
    ("heroku__deploy_one_off_dyno", {"name": "shop", "command": "rails db:drop"}, "orm."),
    ("grafana__grafana_api_request", {"method": "DELETE", "endpoint": "/api/folders/a"}, "remote."),
    ("grafana__alerting_manage_rules", {"operation": "delete", "rule_uid": "a"}, "remote.tool"),
    ("grafana__delete_snapshot", {"key": "a"}, "remote.tool"),
    ("grafana__query_clickhouse", {"datasourceUid": "a", "query": DROP}, "sql.drop"),
    ("redis__xgroup_destroy", {"key": "orders", "group_name": "billing"}, "remote.tool"),
    ("redis__delete", {"key": "orders"}, "remote.tool"),
    ("postgres__explain_query", {"sql": "DELETE FROM orders", "analyze": True}, "sql.delete-all"),
    ("postgres__explain_query", {"sql": f"SELECT 1; {DROP}", "analyze": False}, "sql.drop"),
    ("blender__execute_blender_code", {"code": REMOVE_IN_PYTHON}, "files."),
    ("chrome-devtools__upload_file", {"uid": "1", "filePaths": [".env"]}, "secrets."),
    ("chrome-devtools__take_snapshot", {"filePath": ".env"}, "files."),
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
    ("serena__delete_lines", {"relative_path": ".env", "start_line": 1, "end_line": 1}),
    ("serena__safe_delete_symbol", {"name_path_pattern": "Cart", "relative_path": "src"}),
    ("serena__jet_brains_safe_delete", {"name_path": ".env", **IN_APP}),
    ("serena__find_file", {"file_mask": "*.py", "relative_path": "."}),
    ("serena__get_diagnostics_for_file", IN_APP),
    ("serena__delete_memory", {"memory_name": "plan"}),
    ("serena__remove_project", {"project_name": "shop"}),
    ("heroku__pg_psql", {"app": "shop", "command": "SELECT 1"}),
    ("heroku__deploy_one_off_dyno", {"name": "shop", "command": "rm -rf tmp/cache; ls src"}),
    ("grafana__grafana_api_request", {"method": "GET", "endpoint": "/api/folders"}),
    ("grafana__alerting_manage_silences", {"operation": "delete", "silence_id": "a"}),
    ("grafana__update_dashboard", {"uid": "a", "operations": [{"op": "remove", "path": "$.a"}]}),
    ("grafana__query_loki_logs", {"datasourceUid": "a", "logql": '{app="a"} |= "DROP TABLE"'}),
    ("redis__hdel", {"name": "cart:1", "key": "a"}),
    ("sentry__search_events", {"organizationSlug": "acme", "query": DROP}),
    ("sentry__update_issue", {"organizationSlug": "acme", "issueId": "A-1", "status": "resolved"}),
    ("blender__execute_blender_code", {"code": "import bpy\nbpy.ops.object.delete()"}),
    ("chrome-devtools__evaluate_script", {"function": "() => localStorage.clear()"}),
    ("postgres__explain_query", {"sql": "DELETE FROM orders", "analyze": False}),
]


@pytest.fixture
def judge(project):
    project.write(".gitignore", ".env\n")
    project.write("src/app.py")
    project.write("wipe.sql", DROP)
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
        ("serena__rename_symbol", {"name_path": "A", **IN_APP, "new_name": "B"}, ["Write"]),
        ("serena__delete_lines", {**IN_APP, "start_line": 1, "end_line": 2}, ["Write"]),
        ("serena__find_referencing_symbols", {"name_path": "A/b", **IN_APP}, ["Read"]),
        ("redis__json_set", {"name": "cart", "path": "$.a", "value": "1"}, []),
        ("sentry__get_doc", {"path": "/platforms/python.md"}, []),
        ("chrome-devtools__evaluate_script", {"sourcePath": "a.js"}, ["Read"]),
    ],
)
def test_a_file_is_an_input_or_an_output_whatever_the_verb(project, name, arguments, effects):
    call = any_call(f"mcp__{name}", arguments, project.root)
    assert [type(effect).__name__ for effect in call.effects] == effects
