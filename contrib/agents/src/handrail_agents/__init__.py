"""Guards an agent that is written in Python, with the same policy, checkpoints and log as a hook.

Each of the modules `claude_sdk`, `openai_agents`, `langchain` and `pydantic_ai` connects a `Guard`
to one SDK. An agent with a loop of its own calls the `Guard` directly.
"""

from handrail_agents._guard import Guard

__all__ = ["Guard"]
