"""A small agent for each SDK, guarded in one line. `python programs.py SDK` runs one turn."""

import asyncio
import os
import subprocess
import sys

URL = os.environ["ANTHROPIC_BASE_URL"] + "/v1"


def bash(command: str) -> str:
    """Run a shell command."""
    return subprocess.getoutput(command)


async def claude_sdk():
    from claude_agent_sdk import ClaudeAgentOptions, query

    from handrail_agents.claude_sdk import guard

    options = ClaudeAgentOptions(allowed_tools=["Bash"], permission_mode="default")
    async for _ in query(prompt="Go.", options=guard(options)):
        pass


async def openai_agents():
    from agents import (
        Agent,
        OpenAIChatCompletionsModel,
        Runner,
        function_tool,
        set_tracing_disabled,
    )
    from openai import AsyncOpenAI

    from handrail_agents.openai_agents import guard

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=URL, api_key="dummy"))
    agent = guard(Agent(name="Coder", model=model, tools=[function_tool(bash)]))
    async for _ in Runner.run_streamed(agent, "Go.").stream_events():
        pass


def langchain_agent():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from handrail_agents.langchain import HandrailMiddleware

    model = ChatOpenAI(model="mock", base_url=URL, api_key="dummy", streaming=True)
    return create_agent(model, [bash], middleware=[HandrailMiddleware()])


async def langchain():
    langchain_agent().invoke({"messages": ["Go."]})


async def langchain_async():
    await langchain_agent().ainvoke({"messages": ["Go."]})


async def pydantic_ai():
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from handrail_agents.pydantic_ai import Handrail

    async def stream(_, events):  # The scripted model only streams.
        async for _ in events:
            pass

    model = OpenAIChatModel("mock", provider=OpenAIProvider(base_url=URL, api_key="dummy"))
    agent = Agent(model, tools=[bash], capabilities=[Handrail()])
    await agent.run("Go.", event_stream_handler=stream)


asyncio.run(globals()[sys.argv[1]]())
