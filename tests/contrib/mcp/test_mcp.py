import json
import os
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters

from support import real_hosts

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "kLmNoPqRsTuVwXyZ"
SERVER = {"command": sys.executable, "args": ["-P", "-m", "handrail", "mcp"]}


def test_the_sdks_client_gets_answers_and_can_change_nothing(project):
    project.write("README.md", f"Edited, with {TOKEN}\n")
    project.write("pkg/AGENTS.md", "Be brief.")
    project.write("handrail.py", "raise SystemExit('the project was imported')")
    before = project.git("status", "--porcelain")

    async def talk():
        server = StdioServerParameters(**SERVER, cwd=project.root, env=dict(os.environ))
        async with Client(server) as client:

            async def ask(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert TOKEN not in str(result)
                return result.content[0].text if result.is_error else result.structured_content

            tools = (await client.list_tools()).tools
            assert all(tool.annotations.read_only_hint for tool in tools)
            assert sum(tool.name.startswith("provenance_") for tool in tools) == 16
            assert (await ask("check", command="git reset --hard"))["verdict"] == "deny"
            assert (await ask("explain", command="ls"))["effects"]
            assert [each["path"] for each in (await ask("scan"))["findings"]] == ["README.md"]
            assert (await ask("context_discover", path="pkg/a"))["files"] == [
                {"path": "pkg/AGENTS.md"}
            ]
            assert (await ask("provenance_read", path="README.md"))["content"].startswith("Edited")
            assert (await ask("provenance_read", path="../x")).startswith("bad_path")
            assert "takes no 'outs'" in await ask("scan", outs=["report.json"])
            assert "no tool" in await ask("uninstall")

    anyio.run(talk)
    assert project.git("status", "--porcelain") == before


@pytest.mark.hosts
def test_claude_code_calls_a_tool(project, home):
    project.write("README.md", "Edited.\n")
    config = json.dumps({"mcpServers": {"handrail": SERVER}})
    argv = ["claude", "-p", "Go.", "--mcp-config", config, "--allowedTools", "mcp__handrail"]
    steps = [real_hosts.tool("mcp__handrail__check", {"command": "git reset --hard"})]
    session = real_hosts.run_isolated(argv, home, project.root, [*steps, real_hosts.say("Done.")])
    assert json.loads(session.results[0])["verdict"] == "deny"
