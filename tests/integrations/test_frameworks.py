"""Gated tools inside the real frameworks.

Each framework is a generator that yields None when it pauses, and the final answer at the end.
`next` resumes it with the framework's own "yes", which by itself must run nothing. `send` takes
the names of the tools to say "no" to. `guard` is the framework's own check of a call, by name.
`asks` names the tools that the framework itself pauses for. `search` is an ungated tool.
"""

import asyncio
import time
from decimal import Decimal

import pytest

from handrail import Deferred, Gate, Principal, ToolError, ask, deny, tool
from handrail.core.errors import DecisionError
from handrail.core.messages import ToolCall
from handrail.policy import approvers, confirm
from handrail.testing import call
from tests.support import mailing, wires
from tests.support.provider import Raw, events
from tests.support.tools import Bank, statuses, weather

pytestmark = pytest.mark.peers
WHOSE = {"run_id": "chat-1", "principal": Principal("ann"), "prompt": "Go."}
LONG = "1.234567890123456789"
REFUND, NOTE = call("refund", client="A", amount=1), call("add_note", client="A")
DEBIT, CREDIT = call("debit", amount=1), call("credit", amount=2)
BROKEN = ToolCall("debit", '{"amount": 5 EUR}')
PAUSES = []
"""What the application was given with each pause."""


def search(query: str) -> str:
    """Search the web."""
    return "Nothing."


def pydantic_ai(gate, guard=None, model="openai-chat:test", asks=(), is_asked_by_hook=True):
    from pydantic_ai import (
        Agent,
        ApprovalRequired,
        DeferredToolRequests,
        DeferredToolResults,
        ToolFailed,
    )
    from pydantic_ai.capabilities import AbstractCapability

    from handrail.integrations.pydantic_ai import tools

    class Guard(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            if guard and not await asyncio.to_thread(guard, call.tool_name):
                raise ToolFailed("Blocked.")
            if call.tool_name in asks and not ctx.tool_call_approved:
                raise ApprovalRequired
            return args

    gated = tools(gate, **WHOSE)
    for each in gated:
        each.requires_approval = each.name in asks and not is_asked_by_hook
    agent = Agent(
        model,
        tools=[*gated, search],
        output_type=[str, DeferredToolRequests],
        capabilities=[Guard()],
    )
    result = agent.run_sync("Go.")
    while isinstance(result.output, DeferredToolRequests):
        PAUSES.extend(result.output.metadata.values())
        declined = (yield None) or ()
        answers = {x.tool_call_id: x.tool_name not in declined for x in result.output.approvals}
        result = agent.run_sync(
            message_history=result.all_messages(),
            deferred_tool_results=DeferredToolResults(approvals=answers),
        )
    yield result.output


def openai_agents(gate, guard=None, asks=(), is_streamed=False, **config):
    import agents
    from openai import AsyncOpenAI

    from handrail.integrations.openai_agents import details, tools

    @agents.tool_input_guardrail
    async def guardrail(data):
        if await asyncio.to_thread(guard, data.context.tool_name):
            return agents.ToolGuardrailFunctionOutput.allow()
        return agents.ToolGuardrailFunctionOutput.reject_content("Blocked.")

    def build():
        gated = tools(gate, **WHOSE)
        for each in gated if guard else ():
            each.tool_input_guardrails = [guardrail]
        for each in gated:
            each.needs_approval = each.name in asks or each.needs_approval
        model = agents.OpenAIChatCompletionsModel("test", AsyncOpenAI())
        return agents.Agent("test", model=model, tools=[*gated, agents.function_tool(search)])

    async def run(agent, given):
        settings = agents.RunConfig(tool_not_found_behavior="return_error_to_model", **config)
        if not is_streamed:
            return await agents.Runner.run(agent, given, run_config=settings)
        result = agents.Runner.run_streamed(agent, given, run_config=settings)
        async for _ in result.stream_events():
            pass
        return result

    with asyncio.Runner() as loop:
        result = loop.run(run(build(), "Go."))
        while result.interruptions:
            PAUSES.extend(map(details, result.interruptions))
            declined = (yield None) or ()
            agent = build()  # as another process would
            state = loop.run(agents.RunState.from_string(agent, result.to_state().to_string()))
            for each in state.get_interruptions():
                (state.reject if each.name in declined else state.approve)(each)
            result = loop.run(run(agent, state))
    yield result.final_output


def langchain(
    gate, guard=None, is_async=False, is_one_node=False, asks=(), keeps_text=False, **model_options
):
    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.messages import ToolMessage
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from langgraph.types import Command, interrupt

    from handrail.integrations.langchain import KeepArgumentText, tools

    def blocked(request):
        name = request.tool_call["name"]
        if name == "provided":  # a tool that only the middleware knows
            return ToolMessage("Provided.", tool_call_id=request.tool_call["id"])
        if (guard and not guard(name)) or (name in asks and not interrupt({"name": name})):
            return ToolMessage("Blocked.", tool_call_id=request.tool_call["id"])

    class Guard(AgentMiddleware):
        def wrap_tool_call(self, request, handler):
            return blocked(request) or handler(request)

        async def awrap_tool_call(self, request, handler):
            return await asyncio.to_thread(blocked, request) or await handler(request)

    class Exact(KeepArgumentText, ChatOpenAI):
        pass

    options = {"model": "test", "use_responses_api": False} | model_options
    model = (Exact if keeps_text else ChatOpenAI)(**options)
    gated = [*tools(gate, **WHOSE), search]
    if is_one_node:
        graph, bound = StateGraph(MessagesState), model.bind_tools(gated)
        graph.add_node("model", lambda state: {"messages": [bound.invoke(state["messages"])]})
        graph.add_node("tools", ToolNode(gated, wrap_tool_call=Guard().wrap_tool_call))
        graph.add_edge(START, "model").add_edge("tools", "model")
        agent = graph.add_conditional_edges("model", tools_condition).compile(InMemorySaver())
    else:
        agent = create_agent(model, gated, middleware=[Guard()], checkpointer=InMemorySaver())
    config, given = {"configurable": {"thread_id": "1"}}, {"messages": [("user", "Go.")]}
    with asyncio.Runner() as loop:
        while "__interrupt__" in (
            state := loop.run(agent.ainvoke(given, config))
            if is_async
            else agent.invoke(given, config)
        ):
            PAUSES.extend(each.value for each in state["__interrupt__"])
            declined = (yield None) or ()
            calls = {each.id: each.name for each in calls_in(gate)}
            answers = {
                each.id: (each.value.get("name") or calls[each.value["handrail_call_id"]])
                not in declined
                for each in state["__interrupt__"]
            }
            given = Command(resume=answers if len(answers) > 1 else all(answers.values()))
    yield state["messages"][-1].text


def langchain_async(gate, guard=None, **options):
    return langchain(gate, guard, is_async=True, **options)


def langchain_exact(gate):
    return langchain(gate, keeps_text=True)


def langchain_exact_streamed(gate):
    return langchain(gate, keeps_text=True, streaming=True)


def openai_agents_streamed(gate, guard=None, **options):
    return openai_agents(gate, guard, is_streamed=True, **options)


def pydantic_ai_requiring_approval(gate, **options):
    return pydantic_ai(gate, is_asked_by_hook=False, **options)


def langgraph_node(gate, guard=None):
    return langchain(gate, guard, is_one_node=True)


def langchain_responses(gate):
    return langchain(gate, use_responses_api=True, store=False)


def pydantic_ai_anthropic(gate):
    return pydantic_ai(gate, model="anthropic:test")


def openai_agents_untraced(gate):
    return openai_agents(gate, trace_include_sensitive_data=False)


AGENTS = [pydantic_ai, openai_agents, langchain, langchain_async]
everywhere = pytest.mark.parametrize("framework", [*AGENTS, langgraph_node])


@tool
def shut_down() -> None: ...


class Books:
    def __init__(self):
        self.done = []

    @tool(effect="write", trusted=True)
    def debit(self, amount: Decimal) -> str:
        """Take money."""
        if amount > 100:
            raise ToolError("Not enough money.")
        self.done.append(("debit", amount))
        return "debited"

    @tool(effect="write", trusted=True)
    def credit(self, amount: Decimal) -> str:
        """Give money."""
        self.done.append(("credit", amount))
        return "credited"

    @tool(effect="read", trusted=True)
    def entries(self) -> str:
        """Count the entries."""
        return f"{len(self.done)} entries"

    @property
    def gate(self):
        return Gate([self.debit, self.credit, self.entries])


def calls_in(gate):
    return gate.journal.run("chat-1").calls


def record_of(gate):
    return [(each.name, each.refusal or each.status) for each in calls_in(gate)]


def as_assistant(*calls):
    """A step whose stream names its role, which LangChain needs in order to read the calls."""

    def step(request):
        if not request.get("stream"):
            return list(calls)
        chunks = list(wires.Chat.stream(wires.Chat.reply(request, "", calls)))
        chunks[0]["choices"][0]["delta"]["role"] = "assistant"
        return events(*chunks)

    return step


def reply_of(*calls, finish_reason="tool_calls"):
    body = wires.Chat.reply({"messages": []}, "", calls)
    body["choices"][0]["finish_reason"] = finish_reason
    return body


@everywhere
def test_a_pause_carries_its_alarm_and_the_frameworks_yes_does_not_pass_it(framework, provider):
    PAUSES.clear()
    provider.script(*mailing.steps([mailing.EVE]))
    steps = framework(gate := Gate(mailing.TOOLS))
    next(steps), next(steps)
    alarm = calls_in(gate)[-1]
    assert alarm.status == "waiting" and mailing.EVE in alarm.alarm
    assert PAUSES[0] == PAUSES[-1] == {"handrail_call_id": alarm.id, "handrail_alarm": alarm.alarm}


@everywhere
@pytest.mark.parametrize("decision", ["approve", "reject", None])
def test_a_gated_call_pauses_the_framework_and_only_the_gate_lets_it_run(
    framework, decision, provider
):
    bank = Bank()
    gate = Gate([weather, bank.refund, shut_down], rules=[deny(shut_down)])
    provider.script(call("weather", city="Lyon"), call("refund", client="A", amount=True))
    provider.script(call("refund", client="A", amount=0.1), "Done.")
    steps = framework(gate)
    assert next(steps) is None
    run = gate.journal.run("chat-1")
    assert statuses(run) == ["succeeded", "refused", "waiting"]
    assert "shut_down" not in str(provider.requests) and "Sunny in Lyon" in str(provider.requests)

    if decision:
        getattr(gate, decision)(run.pending[0], by="alice")
    if decision or framework is openai_agents:
        told = {"approve": "payment 1", "reject": "a person rejected", None: "waits for a person"}
        assert next(steps) == "Done."
        assert told[decision] in provider.requests[-1]["messages"][-1]["content"]
    else:
        assert (next(steps), len(provider.requests)) == (None, 3)
    last = {"approve": "succeeded", "reject": "refused", None: "waiting"}[decision]
    assert statuses(gate.journal.run("chat-1")) == ["succeeded", "refused", last]
    assert bank.paid == [("A", Decimal("0.1"))] * (decision == "approve")


@pytest.mark.parametrize("framework", [pydantic_ai, openai_agents, langchain])
@pytest.mark.parametrize("declined", [[], ["refund"]])
def test_a_tenants_call_is_confirmed_and_approved(framework, declined, provider, monkeypatch):
    bank, ann = Bank(), Principal("ann", tenant="acme")
    gate = Gate([bank.refund], rules=[confirm(bank.refund), approvers(bank.refund, by="finance")])
    gate.submit([{"id": "1", "name": "refund", "arguments": "{}"}], key="1", **WHOSE)
    monkeypatch.setitem(WHOSE, "principal", ann)
    monkeypatch.setitem(
        globals(), "calls_in", lambda _: next(gate.journal.runs(principal=ann)).calls
    )
    provider.script(REFUND, "Done.")
    steps = framework(gate)
    assert next(steps) is None
    (waiting,) = calls_in(gate)
    assert gate.approve(waiting, by=ann).pending
    gate.approve(waiting, by=Principal("fay", ["finance"], "acme"))
    assert steps.send(declined) == "Done."
    assert record_of(gate) == [("refund", "rejected" if declined else "succeeded")]
    assert len(bank.paid) == (not declined) and len(gate.journal.run("chat-1").calls) == 1


@pytest.mark.parametrize("framework", [pydantic_ai, langchain, langgraph_node])
def test_a_server_that_repeats_its_ids_gets_fresh_results(framework, provider):
    same = Raw(reply_of(call("weather", city="Lyon")))
    provider.strict = False
    provider.script(same, same, "Done.")
    gate = Gate([weather])
    assert next(framework(gate)) == "Done."
    assert statuses(gate.journal.run("chat-1")) == ["succeeded"] * 2


def test_a_repeated_id_gets_a_fresh_result_in_the_next_message_too(provider):
    same, gate = Raw(reply_of(call("weather", city="Lyon"))), Gate([weather])
    provider.script(same, "One.", same, "Two.")
    assert [next(openai_agents(gate)) for _ in range(2)] == ["One.", "Two."]
    assert statuses(gate.journal.run("chat-1")) == ["succeeded"] * 2


@pytest.mark.parametrize(
    "framework",
    [pydantic_ai, openai_agents, langchain_responses, langchain_exact, langchain_exact_streamed],
)
def test_the_models_own_text_is_judged(framework, provider):
    books, bank = Books(), Bank()
    gate = Gate([books.debit, bank.refund])
    provider.strict = False
    asked = (
        ToolCall("debit", '{"amount": 5, "amount": 90}'),
        ToolCall("refund", '{"client": "A", "amount": 5, "amount": 9000}'),
        ToolCall("debit", '{"amount": 0.10000000000000000001}'),
        ToolCall("refund", f'{{"client": "A", "amount": {LONG}}}'),
    )
    provider.script(*map(as_assistant, asked), "Done.")
    steps = framework(gate)
    assert next(steps) is None
    first, second, _, waiting = calls_in(gate)
    assert "more than once" in first.result and "more than once" in second.result
    assert LONG in waiting.arguments_json
    gate.approve(waiting, by="alice")
    assert next(steps) == "Done."
    assert books.done == [("debit", Decimal("0.10000000000000000001"))]
    assert bank.paid == [("A", Decimal(LONG))]


@pytest.mark.parametrize(
    "framework", [langchain, langchain_async, pydantic_ai_anthropic, openai_agents_untraced]
)
def test_without_the_text_a_long_number_must_come_in_quotes(framework, provider):
    bank = Bank()
    gate = Gate([bank.refund])
    provider.strict = False
    provider.script(ToolCall("refund", f'{{"client": "A", "amount": {LONG}}}'))
    provider.script(call("refund", client="A", amount=LONG), "Done.")
    steps = framework(gate)
    assert next(steps) is None
    assert "amount: may have lost digits" in str(provider.requests[1])
    gate.approve(calls_in(gate)[1], by="alice")
    assert (next(steps), bank.paid) == ("Done.", [("A", Decimal(LONG))])


def test_an_approval_of_parsed_arguments_does_not_cover_other_text(provider):
    bank = Bank()
    gate = Gate([bank.refund])
    provider.script(ToolCall("refund", '{"client": "A", "amount": 5, "amount": 9000}'), "Done.")
    steps = openai_agents_untraced(gate)
    assert next(steps) is None
    gate.approve(calls_in(gate)[0], by="alice")
    assert (next(steps), bank.paid) == ("Done.", [])
    assert statuses(gate.journal.run("chat-1")) == ["refused"] * 2


@pytest.mark.parametrize("framework", [pydantic_ai, langchain])
def test_nothing_runs_from_a_reply_that_was_cut_off(framework, provider):
    books = Books()
    provider.script(Raw(reply_of(call("debit", amount=1), finish_reason="length")), "Done.")
    assert (next(framework(books.gate)), books.done) == ("Done.", [])
    assert "your reply was cut off" in str(provider.requests[-1])


def test_a_streamed_call_that_langchain_completes_does_not_run(provider):
    books, cut = Books(), reply_of(ToolCall("debit", '{"amount": 12'), finish_reason="length")
    chunks = list(wires.Chat.stream(cut))
    chunks[0]["choices"][0]["delta"]["role"] = "assistant"
    provider.strict = False
    provider.script(events(*chunks), "Done.")
    assert (next(langchain(books.gate, streaming=True)), books.done) == ("Done.", [])
    assert "your reply was cut off" in str(provider.requests[-1])


@pytest.mark.parametrize("framework", [*AGENTS, openai_agents_streamed])
def test_a_call_that_the_frameworks_guard_stops_skips_the_later_effects(framework, provider):
    books = Books()
    asked = [call("credit", amount=1), DEBIT, call("entries"), call("entries"), CREDIT]
    provider.script(asked, call("credit", amount=3), "Done.")
    assert next(framework(gate := books.gate, lambda name: name != "debit")) == "Done."
    assert books.done == [("credit", 1), ("credit", 3)]
    assert record_of(gate)[:-1] == [
        ("credit", "succeeded"),
        ("debit", "invalid"),
        *[("entries", "succeeded")] * 2,
        ("credit", "skipped"),
    ]
    assert [each.step for each in calls_in(gate)[:-1]] == [1] * 5
    assert "debit, which came before it" in str(provider.requests[1])


@everywhere
@pytest.mark.parametrize("first", [BROKEN, call("debbit", amount=1), call("shut_down")])
def test_a_broken_misspelt_or_hidden_call_skips_the_later_effects(framework, first, provider):
    books = Books()
    gate = Gate([books.debit, books.credit, shut_down], rules=[deny(shut_down)])
    provider.strict = False
    provider.script([first, CREDIT, call("credit", amount=3)], "Done.")
    assert list(framework(gate))[-1] == "Done."  # OpenAI Agents pauses for broken JSON
    assert books.done == []
    assert record_of(gate) == [(first.name, "invalid"), *[("credit", "skipped")] * 2]


@pytest.mark.parametrize("framework", [pydantic_ai, openai_agents, langchain_exact])
def test_a_broken_call_does_not_skip_the_effects_before_it(framework, provider):
    books = Books()
    provider.strict = False
    provider.script([CREDIT, BROKEN], "Done.")
    assert (list(framework(books.gate))[-1], books.done) == ("Done.", [("credit", 2)])


@everywhere
@pytest.mark.parametrize("arguments", ['{"query": "a"}', '{"query": a}'])
def test_the_applications_own_tool_skips_nothing(framework, arguments, provider):
    provider.strict = False
    provider.script([ToolCall("search", arguments), CREDIT], "Done.")
    assert next(framework(gate := Books().gate, lambda name: name != "search")) == "Done."
    assert record_of(gate) == [("credit", "succeeded")]


def test_a_tool_that_a_middleware_provides_skips_nothing(provider):
    provider.strict = False
    provider.script([call("provided"), CREDIT], "Done.")
    assert next(langchain(gate := Books().gate)) == "Done."
    assert record_of(gate) == [("credit", "succeeded")]


@pytest.mark.parametrize("framework", AGENTS)
def test_a_stopped_read_is_recorded_and_skips_nothing(framework, provider):
    provider.script([call("entries"), CREDIT], "Done.")
    assert next(framework(gate := Books().gate, lambda name: name != "entries")) == "Done."
    assert record_of(gate) == [("entries", "invalid"), ("credit", "succeeded")]


@pytest.mark.parametrize("framework", [*AGENTS[:3], pydantic_ai_requiring_approval])
@pytest.mark.parametrize("is_declined", [False, True])
def test_an_effect_waits_behind_one_that_the_framework_has_paused(framework, is_declined, provider):
    books = Books()
    provider.script([call("entries"), DEBIT, CREDIT], "Done.")
    steps = framework(gate := books.gate, asks={"debit"})
    assert (next(steps), record_of(gate)) == (None, [("entries", "succeeded")])
    assert steps.send({"debit"} if is_declined else ()) == "Done."
    ends = ["invalid", "skipped"] if is_declined else ["succeeded"] * 2
    assert record_of(gate)[1:] == list(zip(["debit", "credit"], ends, strict=True))
    assert {each.step for each in calls_in(gate)} == {1}


def test_a_no_from_a_handler_within_the_run_skips_the_later_effect(provider):
    from pydantic_ai import Agent, DeferredToolResults
    from pydantic_ai.capabilities import HandleDeferredToolCalls

    from handrail.integrations.pydantic_ai import tools

    def answer(_, requests):
        answers = {x.tool_call_id: x.tool_name != "refund" for x in requests.approvals}
        return DeferredToolResults(approvals=answers)

    bank = Bank()
    gate = Gate([bank.refund, bank.add_note])
    provider.script([REFUND, NOTE], "Done.")
    handler = HandleDeferredToolCalls(answer)
    agent = Agent("openai-chat:test", tools=tools(gate, **WHOSE), capabilities=[handler])
    assert agent.run_sync("Go.").output == "Done."
    assert record_of(gate) == [("refund", "rejected"), ("add_note", "skipped")]


@pytest.mark.parametrize("framework", AGENTS[:3])
def test_a_failure_still_skips_an_effect_that_the_framework_has_paused(framework, provider):
    provider.script([call("debit", amount=900), CREDIT], "Done.")
    assert list(framework(gate := Books().gate, asks={"credit"})) == [None, "Done."]
    assert record_of(gate) == [("debit", "failed"), ("credit", "skipped")]


def test_in_one_node_an_effect_does_not_overtake_a_call_that_never_came(provider, monkeypatch):
    monkeypatch.setattr("handrail.integrations.langchain.PATIENCE", 0)
    books = Books()
    provider.script([call("debit", amount=1), call("credit", amount=2)], "Done.")
    assert next(langgraph_node(books.gate, lambda name: name != "debit")) == "Done."
    assert books.done == [] and "calls run in order" in str(provider.requests[-1])


def test_a_langchain_callback_can_stop_a_call():
    from langchain_core.callbacks import BaseCallbackHandler

    from handrail.integrations.langchain import tools

    class Stop(BaseCallbackHandler):
        raise_error = True

        def on_tool_start(self, *_, **__):
            raise PermissionError

    books = Books()
    debit = tools(books.gate, **WHOSE)[0]
    asked = {"type": "tool_call", "id": "a", "name": "debit", "args": {"amount": 1}}
    with pytest.raises(PermissionError):
        debit.invoke(asked, {"callbacks": [Stop()]})
    assert books.done == []
    assert debit.invoke(asked).content == "debited"


@everywhere
def test_effects_run_in_the_order_of_the_reply(framework, provider):
    books = Books()

    def guard(name):
        # The delay only invites the later calls to overtake. The right outcome does not rely on it.
        if name == "debit":
            time.sleep(0.2)
        return True

    asked = [call("debit", amount=1), call("credit", amount=2), call("credit", amount=3)]
    provider.script([*asked, call("entries")], "Done.")
    assert next(framework(gate := books.gate, guard)) == "Done."
    assert books.done == [("debit", 1), ("credit", 2), ("credit", 3)]
    assert calls_in(gate)[-1].result == "3 entries"
    assert len({each.step for each in calls_in(gate)}) == 1


@everywhere
def test_a_failure_stops_the_later_effects_of_other_tools_in_its_reply(framework, provider):
    books = Books()
    asked = [call("debit", amount=900), call("debit", amount=1), call("credit", amount=900)]
    provider.script(asked, call("credit", amount=2), "Done.")
    assert next(framework(gate := books.gate)) == "Done."
    assert books.done == [("debit", 1), ("credit", 2)]
    assert [x.status for x in calls_in(gate)] == ["failed", "succeeded", "refused", "succeeded"]


@everywhere
@pytest.mark.parametrize("has_usage", [True, False])
def test_what_an_earlier_reply_read_is_not_trusted(framework, has_usage, provider):
    bank, read = Bank(), reply_of(call("weather", city="Lyon"))
    write = wires.Chat.reply({"messages": [0]}, "", [call("add_note", client="Eve")])
    provider.script(*(Raw(x if has_usage else x | {"usage": None}) for x in (read, write)))
    assert next(framework(gate := Gate([weather, bank.add_note]))) is None
    assert statuses(gate.journal.run("chat-1")) == ["succeeded", "waiting"]


@everywhere
def test_an_effect_waits_behind_one_that_needs_a_person(framework, provider):
    bank = Bank()
    gate = Gate([bank.refund, bank.add_note])
    provider.script([REFUND, NOTE], "Done.")
    steps = framework(gate)
    assert (next(steps), bank.notes) == (None, [])
    gate.approve(calls_in(gate)[0], by="alice")
    assert next(steps) == "Done."
    first, second = calls_in(gate)
    assert (first.status, second.status) == ("succeeded", "succeeded")
    ended = [type(x).__name__ for x in gate.journal.run("chat-1").events[-4:]]
    assert ended == ["CallStarted", "CallSucceeded"] * 2


@everywhere
def test_the_second_of_two_waiting_calls_does_not_go_first(framework, provider):
    bank = Bank()
    gate = Gate([bank.refund])
    provider.script([REFUND, call("refund", client="B", amount=2)], "Done.")
    steps = framework(gate)
    assert next(steps) is None
    first, second = calls_in(gate)
    gate.approve(second, by="alice")
    answer = next(steps)
    assert bank.paid == []
    if framework is openai_agents:  # which cannot pause twice for one call
        assert answer == "Done." and "calls run in order" in str(provider.requests[-1])
    else:
        gate.approve(first, by="alice")
        assert (next(steps), bank.paid) == ("Done.", [("A", 1), ("B", 2)])


@everywhere
@pytest.mark.parametrize("is_approved", [False, True])
@pytest.mark.parametrize("later", [[], [NOTE]])
def test_a_no_in_the_framework_withdraws_the_call(framework, is_approved, later, provider):
    bank = Bank()
    gate = Gate([bank.refund, bank.add_note])
    provider.script([REFUND, *later], "Done.")
    steps = framework(gate)
    assert next(steps) is None
    if is_approved:
        gate.approve(calls_in(gate)[0], by="alice")
    assert steps.send({"refund"}) == "Done."
    assert statuses(gate.journal.run("chat-1")) == ["refused"] * (1 + len(later))
    assert calls_in(gate)[0].refusal == "rejected"
    with pytest.raises(DecisionError, match="refused"):
        gate.approve(calls_in(gate)[0], by="alice")
    assert bank.paid == []


@everywhere
def test_a_no_to_one_call_leaves_the_yes_to_the_next(framework, provider):
    bank, books = Bank(), Books()
    gate = Gate([bank.refund, books.credit], rules=[ask(books.credit)])
    provider.script([REFUND, call("credit", amount=2)], "Done.")
    steps = framework(gate)
    assert next(steps) is None
    gate.approve(calls_in(gate)[1], by="alice")
    assert steps.send({"refund"}) == "Done."
    assert (bank.paid, books.done) == ([], [("credit", 2)])


def test_a_call_that_was_left_waiting_as_a_submission_of_its_own_is_resumed():
    from handrail.integrations.langchain import tools

    bank = Bank()
    gate = Gate([bank.refund])
    waiting = gate.submit([REFUND], key="None:a:0123456789abcdef", **WHOSE).pending[0]
    gate.approve(waiting, by="alice")
    asked = {"type": "tool_call", "id": "a", "name": "refund", "args": waiting.arguments}
    assert tools(gate, **WHOSE)[0].invoke(asked).content == "payment 1"
    assert len(calls_in(gate)) == 1


@pytest.mark.parametrize("framework", AGENTS)
def test_the_frameworks_guard_can_stop_an_approved_call(framework, provider):
    bank, blocked = Bank(), set()
    gate = Gate([bank.refund, bank.add_note])
    provider.script([REFUND, NOTE], "Done.")
    steps = framework(gate, lambda name: name not in blocked)
    assert next(steps) is None
    gate.approve(calls_in(gate)[0], by="alice")
    blocked.add("refund")
    assert next(steps) == "Done."
    assert (statuses(gate.journal.run("chat-1")), bank.paid) == (["refused"] * 2, [])


def test_a_guardrail_before_the_approval_leaves_nothing_in_the_inbox(provider):
    gate = Gate([Bank().refund])
    provider.script(REFUND, "Done.")
    early = {"pre_approval_tool_input_guardrails": True}
    assert next(openai_agents(gate, lambda _: False, tool_execution=early)) == "Done."
    assert statuses(gate.journal.run("chat-1")) == ["refused"]


def test_the_sdks_limit_on_concurrency_keeps_a_reply_together(provider):
    books, one_at_a_time = Books(), {"max_function_tool_concurrency": 1}
    provider.script([call("debit", amount=1), call("credit", amount=2)], "Done.")
    assert next(openai_agents(gate := books.gate, tool_execution=one_at_a_time)) == "Done."
    assert [(each.status, each.step) for each in calls_in(gate)] == [("succeeded", 1)] * 2


@everywhere
def test_deferred_work_pauses_the_framework_until_it_is_completed(framework, provider):
    gate = Gate([tool(lambda: Deferred("job"), name="export", effect="write")])
    provider.script(call("export"), "Done.")
    steps = framework(gate)
    if framework is not openai_agents:  # which cannot pause once a tool has run
        assert (next(steps), next(steps)) == (None, None)
        gate.complete(gate.deferred("job")[0], result="412 rows")
    assert next(steps) == "Done." and len(gate.deferred("job")) == 1
    told = "under way" if framework is openai_agents else "412 rows"
    assert told in provider.requests[-1]["messages"][-1]["content"]
