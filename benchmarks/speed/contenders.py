"""Each runtime with its defaults, but for the limits on steps and on listed tools.

A contender takes the server's address and the tools, and gives a function from prompt to answer.
It imports its own library, so that a cold start pays for that one alone.
"""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

Tools = list[Callable[..., Any]]
Ask = Callable[[str], Awaitable[Any]]
STEPS = 10_000


def handrail(url: str, tools: Tools, effect: str = "read") -> Ask:
    from handrail import Agent, Limits, tool

    limits = Limits(steps=STEPS, calls=STEPS, listed_tools=len(tools))
    declared = [tool(each, effect=effect, trusted=effect == "write") for each in tools]
    agent = Agent(f"chat:stub@{url}", declared, limits=limits)

    async def ask(prompt: str) -> str:
        run = await agent.arun(prompt)
        return run.error or run.text

    return ask


def pydantic_ai(url: str, tools: Tools) -> Ask:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = Agent(OpenAIChatModel("stub", provider=OpenAIProvider(base_url=url)), tools=tools)

    async def ask(prompt: str) -> str:
        return (await agent.run(prompt, usage_limits=UsageLimits(request_limit=STEPS))).output

    return ask


def openai_agents(url: str, tools: Tools) -> Ask:
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
    from openai import AsyncOpenAI

    model = OpenAIChatCompletionsModel("stub", AsyncOpenAI(base_url=url))
    agent = Agent("adder", model=model, tools=list(map(function_tool, tools)))

    async def ask(prompt: str) -> str:
        return (await Runner.run(agent, prompt, max_turns=STEPS)).final_output

    return ask


def langchain(url: str, tools: Tools) -> Ask:
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(model="stub", base_url=url), tools)

    async def ask(prompt: str) -> str:
        return (await agent.ainvoke({"messages": [("user", prompt)]}))["messages"][-1].content

    return ask


def agno(url: str, tools: Tools) -> Ask:
    from agno.agent import Agent
    from agno.models.openai import OpenAIChat

    agent = Agent(model=OpenAIChat("stub", base_url=url), tools=tools, telemetry=False)

    async def ask(prompt: str) -> str:
        return (await agent.arun(prompt)).content

    return ask


def bare(url: str, tools: Tools) -> Ask:
    """This loop on aiohttp alone is the floor: it checks nothing and records nothing."""
    import aiohttp

    # The session lasts as long as the process. Its default of 100 connections would queue the runs.
    session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True)
    schema = {"type": "object", "properties": dict.fromkeys("ab", {"type": "integer"})}  # noqa: RUF024
    listed = [{"name": x.__name__, "description": x.__doc__, "parameters": schema} for x in tools]
    offered = [{"type": "function", "function": each} for each in listed]

    async def ask(prompt: str) -> str:
        body = {
            "model": "stub",
            "tools": offered,
            "messages": [{"role": "user", "content": prompt}],
        }
        while True:
            async with session.post(f"{url}/chat/completions", json=body) as response:
                reply = await response.json()
            body["messages"].append(message := reply["choices"][0]["message"])
            if message["content"]:
                return message["content"]
            (call,) = message["tool_calls"]
            result = str(await tools[0](**json.loads(call["function"]["arguments"])))
            body["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": result})

    return ask


CONTENDERS: dict[str, Callable[[str, Tools], Ask]] = {
    "Handrail": handrail,
    "Handrail, writes": partial(handrail, effect="write"),
    "Pydantic AI": pydantic_ai,
    "OpenAI Agents": openai_agents,
    "LangChain": langchain,
    "Agno": agno,
    "Bare aiohttp loop": bare,
}
