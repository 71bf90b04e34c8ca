"""Gated tools inside the real frameworks. Each function runs one until it pauses, and returns
a way to resume it with the framework's own "yes", which by itself must run nothing."""

import asyncio

import pytest

from handrail import Gate, Principal, deny, tool
from handrail.testing import call
from tests.support import wires
from tests.support.provider import Raw
from tests.support.tools import Bank, statuses, weather

pytestmark = pytest.mark.peers
WHOSE = {"run_id": "chat-1", "principal": Principal("ann"), "prompt": "Go."}


def pydantic_ai(gate, url):
    from pydantic_ai import Agent, DeferredToolRequests

    from handrail.integrations.pydantic_ai import tools

    agent = Agent(
        "openai-chat:test", tools=tools(gate, **WHOSE), output_type=[str, DeferredToolRequests]
    )
    result = agent.run_sync("Go.")
    while isinstance(result.output, DeferredToolRequests):
        yield None
        approved = result.output.build_results(approve_all=True)
        result = agent.run_sync(
            message_history=result.all_messages(), deferred_tool_results=approved
        )
    yield result.output


def openai_agents(gate, url):
    from agents import Agent, OpenAIChatCompletionsModel, Runner
    from openai import AsyncOpenAI

    from handrail.integrations.openai_agents import tools

    agent = Agent(
        "test", model=OpenAIChatCompletionsModel("test", AsyncOpenAI()), tools=tools(gate, **WHOSE)
    )
    with asyncio.Runner() as loop:
        result = loop.run(Runner.run(agent, "Go."))
        while result.interruptions:
            yield None
            state = result.to_state()
            for interruption in result.interruptions:
                state.approve(interruption)
            result = loop.run(Runner.run(agent, state))
    yield result.final_output


def langchain(gate, url, is_async=False):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    from handrail.integrations.langchain import tools

    model = ChatOpenAI(model="test", base_url=url, use_responses_api=False)
    agent = create_agent(model, tools(gate, **WHOSE), checkpointer=InMemorySaver())
    config, given = {"configurable": {"thread_id": "1"}}, {"messages": [("user", "Go.")]}
    with asyncio.Runner() as loop:
        while "__interrupt__" in (
            state := loop.run(agent.ainvoke(given, config))
            if is_async
            else agent.invoke(given, config)
        ):
            yield None
            given = Command(resume=True)
    yield state["messages"][-1].content


def langchain_async(gate, url):
    return langchain(gate, url, is_async=True)


@tool
def shut_down() -> None: ...


@pytest.mark.parametrize("framework", [pydantic_ai, openai_agents, langchain, langchain_async])
@pytest.mark.parametrize("decision", ["approve", "reject", None])
def test_a_gated_call_pauses_the_framework_and_only_the_gate_lets_it_run(
    framework, decision, provider
):
    bank = Bank()
    gate = Gate([weather, bank.refund, shut_down], rules=[deny(shut_down)])
    provider.script(call("weather", city="Lyon"), call("refund", client="A", amount=True))
    provider.script(call("refund", client="A", amount=0.1), "Done.")
    steps = framework(gate, provider.url)
    assert next(steps) is None
    run = gate.journal.run("chat-1")
    assert statuses(run) == ["succeeded", "refused", "waiting"]
    assert "shut_down" not in str(provider.requests) and "Sunny in Lyon" in str(provider.requests)

    if decision:
        getattr(gate, decision)(run.pending[0], by="alice")
    assert next(steps) == "Done." or not decision
    assert (len(bank.paid), len(gate.journal.run("chat-1").calls)) == (decision == "approve", 3)
    told = {"approve": "payment 1", "reject": "a person rejected", None: ""}[decision]
    assert told in str(provider.requests[-1])


@pytest.mark.parametrize("framework", [pydantic_ai, langchain])
def test_a_server_that_repeats_its_ids_gets_fresh_results(framework, provider):
    same = Raw(wires.Chat.reply({"messages": []}, "", [call("weather", city="Lyon")]))
    provider.strict = False
    provider.script(same, same, "Done.")
    gate = Gate([weather])
    assert next(framework(gate, provider.url)) == "Done."
    assert statuses(gate.journal.run("chat-1")) == ["succeeded"] * 2
