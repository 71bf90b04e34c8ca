import asyncio
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from handrail import Agent, Context, Journal, Limits, Principal, Run, events, tool
from handrail.core.errors import UsageError
from handrail.core.messages import Reply, ToolCall, UserMessage
from handrail.core.values import Usage
from handrail.models import Model
from handrail.testing import ScriptedModel, ScriptError, call
from tests.support.tools import Bank, statuses, weather

LYON = call("weather", city="Lyon")
SCRIPT = ([LYON, call("weather", city="Nice")], call("weather", city="Oslo"), "It is sunny.")


def kinds(run):
    return sorted(type(event).__name__ for event in run.events)


def test_run_stream_and_step_are_one_driver(scripted):
    whole = scripted([weather], *SCRIPT).run("Go.")
    assert (whole.status, whole.text, statuses(whole)) == (
        "done",
        "It is sunny.",
        ["succeeded"] * 3,
    )

    *updates, streamed = scripted([weather], *SCRIPT).stream("Go.")
    assert "".join(u.text for u in updates if isinstance(u, events.TextDelta)) == streamed.text
    assert tuple(u for u in updates if isinstance(u, events.Event)) == streamed.events

    agent = scripted([weather], *SCRIPT)
    seen = [agent.start("Go.")]
    while seen[-1].status == "running":
        seen.append(agent.step(seen[-1].id))
    assert [statuses(run) for run in seen[:3]] == [[], ["ready"] * 2, ["succeeded"] * 2]
    assert kinds(whole) == kinds(streamed) == kinds(seen[-1])
    assert Journal().run(whole.id) == whole


def test_async_forms_and_blocking_inside_a_running_loop(scripted):
    async def notebook():
        blocking = scripted([weather], *SCRIPT).run("Go.")
        awaited = await scripted([weather], *SCRIPT).arun("Go.")
        streamed = [update async for update in scripted([weather], *SCRIPT).astream("Go.")]
        return blocking, awaited, streamed[-1]

    assert [run.text for run in asyncio.run(notebook())] == ["It is sunny."] * 3


def test_one_agent_serves_many_threads():
    def reply(request):
        last = request.messages[-1]
        return call("weather", city=last.text) if isinstance(last, UserMessage) else last.text

    agent = Agent(ScriptedModel(*[reply] * 40), [weather])
    with ThreadPoolExecutor(10) as pool:
        answers = [run.text for run in pool.map(agent.run, map(str, range(20)))]
    assert answers == [f"Sunny in {n}" for n in range(20)]


@pytest.mark.parametrize(
    ("limits", "steps"), [({"steps": 3}, 3), ({"calls": 2}, 3), ({"tokens": 250}, 3), ({}, 25)]
)
def test_a_model_that_repeats_for_ever_is_stopped_with_a_reason(limits, steps, scripted):
    again = Reply(calls=(LYON,), usage=Usage(90, 10))
    run = scripted([weather], *[again] * steps, limits=Limits(**limits)).run("Go.")
    assert run.status == "failed"
    assert f"Limits({next(iter(limits), 'steps')}=" in run.error
    assert statuses(run).count("succeeded") == limits.get("calls", steps)
    assert scripted([weather], limits=Limits(**limits)).resume(run.id).status == "failed"
    assert scripted([weather], "ok", limits=Limits(steps=30)).resume(run.id).text == "ok"


def test_a_silent_model_is_stopped_by_the_time_limit():
    class Silent(Model):
        async def reply(self, request, on_text=None):
            await asyncio.Event().wait()

    assert "0.1 seconds" in Agent(Silent(), limits=Limits(seconds=0.1)).run("Go.").error


def test_waiting_for_a_person_is_not_counted(scripted):
    agent = scripted(
        [Bank().refund], call("refund", client="A", amount=1), "ok", limits=Limits(seconds=1)
    )
    run = agent.run("Go.")
    time.sleep(1.1)
    agent.approve(run.pending[0].id, by="alice")
    assert agent.resume(run.id).status == "done"


@pytest.mark.parametrize("value", [0, -1, None, float("inf"), float("nan")])
def test_limits_are_finite(value):
    with pytest.raises(UsageError, match=r"Limits\.seconds"):
        Limits(seconds=value)


def test_a_conversation_continues_in_another_agent(scripted):
    first = scripted([weather], LYON, "Sunny.").run("Lyon?", principal=Principal("ann"))
    later = scripted([weather], "Yes.", "Still.")
    third = later.run("Really?", continuing=later.run("Sure?", continuing=first.id))
    texts = [message.text for message in later.model.requests[1].messages]
    assert texts == ["Lyon?", "", "Sunny in Lyon", "Sunny.", "Sure?", "Yes.", "Really?"]
    assert (third.principal, third.calls) == (Principal("ann"), ())
    with pytest.raises(UsageError, match="not eve's"):
        later.run("Show me.", continuing=first, principal=Principal("eve"))


def test_a_resumed_run_shows_the_model_what_it_was_first_shown(scripted):
    run = scripted([weather], instructions="Old.").start("Go.")
    later = scripted([weather, Bank().refund], "ok", instructions="New.")
    later.resume(run.id)
    assert later.model.requests[0].instructions == "Old."
    assert later.model.requests[0].tools == (weather.spec,)


def test_a_run_is_resumed_only_by_its_own_agent(scripted):
    run = scripted([], name="billing").start("Go.")
    with pytest.raises(UsageError, match="'billing'"):
        scripted([], name="support").resume(run.id)


def test_ids_that_cannot_pair_are_replaced(scripted):
    ids = ["", "", "same", "same", "bad id!", "x" * 80]
    calls = [ToolCall("weather", f'{{"city": "{n}"}}', wire_id) for n, wire_id in enumerate(ids)]
    agent = scripted([weather], calls, calls, "ok")
    run = agent.run("Go.")
    asked = [c for m in agent.model.requests[2].messages if isinstance(m, Reply) for c in m.calls]
    answered = {result.wire_id: result.text for result in agent.model.results}
    assert len(answered) == len(run.calls) == 12
    assert [answered[c.wire_id] for c in asked] == [f"Sunny in {n}" for n in range(6)] * 2


def test_an_empty_or_cut_reply_is_never_the_answer(scripted):
    agent = scripted(
        [weather],
        " ",
        Reply(calls=(LYON,), stop="truncated"),
        Reply("It is", stop="truncated"),
        "ok",
    )
    run = agent.run("Go.")
    assert (run.status, run.text, statuses(run)) == ("failed", "", ["refused"])
    assert agent.resume(run.id).text == "ok"
    assert agent.model.requests[2] == agent.model.requests[3]


def test_a_flood_of_calls_is_refused_at_once(scripted):
    run = scripted([weather], [LYON] * 5000, "ok").run("Go.")
    assert (run.text, run.calls) == ("ok", ())


def test_progress_is_streamed_and_closing_the_stream_interrupts_the_run(scripted):
    @tool(effect="read")
    def slow(context: Context) -> None:
        context.progress("Reading", 1, 2)
        threading.Event().wait(30)

    agent = scripted([slow], call("slow"), "ok")
    stream = agent.stream("Go.")
    progress = next(itertools.dropwhile(lambda u: not isinstance(u, events.Progress), stream))
    stream.close()
    (run,) = agent.journal.runs()
    assert progress == events.Progress("Reading", 1, 2, run.calls[0].id)
    assert (run.status, statuses(run)) == ("failed", ["failed"])
    *_, last = agent.stream(resuming=run.id)
    assert isinstance(last, Run) and last.text == "ok"


def test_a_cancelled_task_does_not_cut_off_an_effect(scripted):
    async def main():
        began, release = asyncio.Event(), asyncio.Event()

        @tool(effect="write")
        async def pay() -> str:
            began.set()
            await release.wait()
            return "paid"

        agent = scripted([pay], call("pay"))
        task = asyncio.create_task(agent.arun("Go."))
        await began.wait()
        task.cancel()
        await asyncio.wait([task])
        assert statuses(next(agent.journal.runs())) == ["unknown"]
        release.set()
        async with asyncio.timeout(20):
            while statuses(next(agent.journal.runs())) != ["succeeded"]:  # noqa: ASYNC110
                await asyncio.sleep(0.01)

    asyncio.run(main())


def test_a_programmers_mistake_raises():
    agent = Agent(ScriptedModel())
    with pytest.raises(ScriptError, match="no step for request 1"):
        agent.run("Go.")
    with pytest.raises(UsageError, match="not empty"):
        agent.run(" ")
    with pytest.raises(TypeError, match="princpal"):
        agent.run("Go.", princpal=None)
    with pytest.raises(ScriptError, match="unused"), ScriptedModel("one", "two") as model:
        Agent(model).run("Go.")
