import asyncio
import contextvars
import logging
import sqlite3
import threading
import time

import pytest

from handrail import Context, DecisionError, Gate, Journal, Limits, Tool, ToolError, events, tool
from handrail.core.errors import JournalError
from handrail.testing import call
from tests.support.database import on_both_databases, only_on_sqlite
from tests.support.processes import python
from tests.support.tools import statuses, wait_until, weather

pytestmark = on_both_databases


def make(name, handler, **options):
    return Tool.from_schema(name, "", {}, lambda _: handler(), **options)


def crash():
    raise RuntimeError("password=" + "hunter2")


def test_reads_run_together_and_results_keep_their_order(scripted):
    together = threading.Barrier(3, timeout=10)

    @tool(effect="read")
    def meet(n: int) -> int:
        together.wait()
        time.sleep(0.02 * (3 - n))
        return n

    agent = scripted([meet], [call("meet", n=n) for n in range(3)], "ok")
    agent.run("Go.")
    assert [result.text for result in agent.model.results] == ["0", "1", "2"]


def test_effects_run_alone_and_in_order(scripted):
    log = []

    async def act(arguments):
        log.append(f"+{arguments['n']}")
        await asyncio.sleep(0.02)
        log.append(f"-{arguments['n']}")

    tools = [Tool.from_schema(effect, "", {}, act, effect=effect) for effect in ("read", "write")]
    calls = [call(name, n=n) for n, name in enumerate(["read", "write", "write", "read"])]
    scripted(tools, calls, "ok").run("Go.")
    assert log == ["+0", "-0", "+1", "-1", "+2", "-2", "+3", "-3"]


def test_the_start_is_on_record_before_the_tool_runs(scripted):
    @tool(effect="write")
    def look(context: Context) -> str:
        return Journal().run(context.run_id).calls[0].status

    assert scripted([look], call("look"), "ok").run("Go.").calls[0].result == "started"


def test_one_failure_leaves_the_others_working(scripted):
    tools = [
        weather,
        make("crash", crash, effect="read"),
        make("save", lambda: "ok", effect="write"),
    ]
    calls = [
        call("weather", city="Atlantis"),
        call("crash"),
        call("weather", city="Lyon"),
        call("save"),
    ]
    agent = scripted(tools, calls, "ok")
    assert statuses(agent.run("Go.")) == ["failed", "failed", "succeeded", "succeeded"]
    assert [result.is_error for result in agent.model.results] == [True, True, False, False]
    assert agent.model.results[0].text == "No such city."


def test_an_exceptions_text_goes_to_the_journal_only(scripted, caplog):
    caplog.set_level(logging.DEBUG)
    agent = scripted([make("crash", crash, effect="read")], call("crash"), "ok")
    run = agent.run("Go.")
    assert "hunter2" not in repr(agent.model.requests) + caplog.text + repr(run)
    assert run.calls[0].id in agent.model.results[0].text
    assert "RuntimeError at" in caplog.text and "test_execute.py:" in caplog.text
    assert any("hunter2" in (getattr(event, "traceback", "") or "") for event in run.events)


@pytest.mark.parametrize(
    "error", [SystemExit, KeyboardInterrupt, asyncio.CancelledError, StopIteration]
)
@pytest.mark.parametrize("is_async", [False, True])
def test_no_exception_from_a_tool_takes_the_runtime_down(error, is_async, scripted):
    def throw():
        raise error

    async def throw_later():
        throw()

    tools = [make("throw", throw_later if is_async else throw, effect="read")]
    assert statuses(scripted(tools, call("throw"), "ok").run("Go.")) == ["failed"]


def test_a_hung_read_fails_and_is_cancelled(scripted):
    cancelled = threading.Event()

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    run = scripted([make("hang", hang, effect="read", timeout=0.2)], call("hang"), "ok").run("Go.")
    assert (run.status, run.calls[0].status) == ("done", "failed")
    assert "0.2 seconds" in run.calls[0].result
    assert cancelled.wait(10)


def test_a_process_with_a_hung_tool_can_exit():
    done = python("""
        import threading
        from handrail import Agent, tool
        from handrail.testing import ScriptedModel, call

        @tool(effect="write", timeout=0.1)
        def hang() -> None:
            threading.Event().wait()

        print(Agent(ScriptedModel(call("hang")), [hang]).run("Go.").pending[0].status)
        print(tool(lambda: None, name="other").timeout)
    """)
    assert done.stdout == "unknown\n30.0\n"
    assert "hang is stopped part-way" in done.stderr


@pytest.mark.parametrize(
    ("define", "sleep"), [("def", "time.sleep"), ("async def", "await asyncio.sleep")]
)
def test_an_exiting_process_lets_a_slow_effect_finish(define, sleep):
    python(f"""
        import asyncio, time
        from handrail import Agent, tool
        from handrail.testing import ScriptedModel, call

        @tool(effect="write", timeout=0.1)
        {define} slow() -> None:
            {sleep}(1)

        assert Agent(ScriptedModel(call("slow")), [slow]).run("Go.").status == "waiting"
    """)
    assert statuses(next(Journal().runs())) == ["succeeded"]


def test_the_runs_time_limit_bounds_a_read(scripted):
    hang = make("hang", threading.Event().wait, effect="read")
    run = scripted([hang], call("hang"), limits=Limits(seconds=0.3)).run("Go.")
    assert (run.status, statuses(run)) == ("failed", ["failed"])
    assert "limit of 0.3 seconds" in run.error


@pytest.mark.parametrize("effect", ["read", "write"])
def test_a_long_timeout_is_neither_cut_short_nor_held_against_the_run(effect, scripted):
    job = make("job", lambda: time.sleep(0.5), effect=effect, timeout=3600)
    run = scripted([job], call("job"), "Done.", limits=Limits(seconds=0.4)).run("Go.")
    assert (run.status, statuses(run)) == ("done", ["succeeded"])
    assert run.seconds >= 0.5 > run.spent.seconds


def test_the_time_of_a_tool_with_a_short_timeout_counts(scripted):
    job = make("job", lambda: time.sleep(0.1), effect="read", timeout=5)
    assert scripted([job], call("job"), "Done.").run("Go.").spent.seconds >= 0.1


@pytest.mark.parametrize("is_async", [False, True])
def test_a_slow_effect_is_unknown_until_its_late_result_lands(is_async, scripted):
    release = threading.Event()

    async def later():
        return await asyncio.to_thread(release.wait)

    slow = make("slow", later if is_async else release.wait, effect="write", timeout=0.1)
    agent = scripted([slow], call("slow"), "ok")
    run = agent.run("Go.")
    assert (run.status, run.pending[0].status) == ("waiting", "unknown")
    assert agent.resume(run.id).status == "waiting"
    release.set()
    wait_until(lambda: statuses(agent.journal.run(run.id)) == ["succeeded"])
    assert agent.resume(run.id).text == "ok"


def test_a_late_result_outlives_the_event_loop_and_does_not_overturn_a_finding(scripted):
    release = threading.Event()
    agent = scripted([make("slow", release.wait, effect="write", timeout=0.1)], *[call("slow")] * 2)
    run = asyncio.run(agent.arun("Go."))
    agent.settle(run.pending[0].id, by="alice", outcome="failed")
    release.set()
    wait_until(lambda: isinstance(agent.journal.run(run.id).events[-1], events.LateOutcome))
    assert next(agent.journal.audit(outcome="succeeded")).succeeded_late
    again = agent.resume(run.id)
    assert statuses(again) == ["failed", "waiting"]
    assert again.pending[0].reason == f"it repeats call {run.calls[0].id} (succeeded)"


def test_an_effect_that_raises_is_unknown_and_holds_back_later_effects(scripted):
    ran = []
    tools = [
        make("crash", crash, effect="write"),
        make("next", lambda: ran.append(1), effect="write"),
    ]
    agent = scripted(tools, [call("crash"), call("next")], "ok")
    run = agent.run("Go.")
    assert (statuses(run), ran) == (["unknown", "ready"], [])
    assert "hunter2" not in run.pending[0].reason
    with pytest.raises(DecisionError, match="settle"):
        agent.approve(run.pending[0].id, by="alice")
    agent.settle(run.pending[0].id, by="alice", outcome="succeeded", note="Seen in the ledger.")
    assert statuses(agent.resume(run.id)) == ["succeeded", "succeeded"]
    assert "Seen in the ledger." in agent.model.results[0].text


def test_an_effect_that_fails_cleanly_has_failed(scripted):
    def decline():
        raise ToolError("Declined.")

    assert statuses(
        scripted([make("pay", decline, effect="write")], call("pay"), "ok").run("Go.")
    ) == ["failed"]


@pytest.mark.parametrize("idempotent", [False, True])
def test_only_an_order_or_idempotence_starts_an_unknown_call_again(idempotent, scripted):
    keys = []

    @tool(effect="write", idempotent=idempotent)
    def pay(context: Context) -> None:
        keys.append(context.idempotency_key)
        if len(keys) == 1:
            crash()

    agent = scripted([pay], call("pay"), "ok")
    run = agent.run("Go.")
    if not idempotent:
        assert (agent.resume(run.id).status, len(keys)) == ("waiting", 1)
        agent.settle(run.pending[0].id, by="alice", retry=True)
    assert agent.resume(run.id).status == "done"
    assert keys == [run.calls[0].id] * 2


def test_a_tool_sees_the_callers_context_variables(scripted):
    tenant = contextvars.ContextVar("tenant")

    async def later():
        return tenant.get()

    tools = [make("now", tenant.get, effect="read"), make("later", later, effect="read")]
    tenant.set("acme")
    run = scripted(tools, [call("now"), call("later")], "ok").run("Go.")
    assert [each.result for each in run.calls] == ["acme", "acme"]


def test_a_tools_check_refuses_before_anyone_is_asked_and_again_at_the_start(scripted):
    closed = {"Oslo"}

    def is_open(depot):
        if depot in closed:
            raise ToolError(f"{depot} is closed.")

    @tool(check=is_open)
    def ship(depot: str, parcels: int = 1):
        raise AssertionError("it must not run")

    agent = scripted([ship], [call("ship", depot="Oslo"), call("ship", depot="Bern")], "No.")
    run = agent.run("Ship.")
    assert statuses(run) == ["refused", "waiting"] and "Oslo is closed." in run.calls[0].result
    agent.approve(run.pending[0].id, by="ann")
    closed.add("Bern")
    assert statuses(agent.resume(run.id)) == ["refused", "refused"]


def test_what_one_run_leaves_in_a_thread_never_reaches_another(scripted):
    local, found = threading.local(), []

    def enter():
        found.append(getattr(local, "user", user))
        local.user = user

    for user in ["ann", "bob"] * 10:
        tools = [make("work", enter, effect="read", check=enter)]
        scripted(tools, call("work"), "ok").run("Go.")
        Gate(tools, journal=":memory:").submit([call("work")], run_id="chat", key="1")
        assert set(found) == {user}
        found.clear()


@only_on_sqlite
@pytest.mark.parametrize("is_async", [False, True])
def test_an_effects_result_is_kept_until_the_journal_takes_it(is_async, scripted, monkeypatch):
    monkeypatch.setattr("handrail.journal.sqlite._BUSY_SECONDS", 0.05)
    other = sqlite3.connect("journal.db", isolation_level=None, check_same_thread=False)

    def book():
        other.execute("BEGIN IMMEDIATE")
        return "receipt 77"

    async def book_later(_):
        return book()

    handler = book_later if is_async else lambda _: book()
    agent = scripted(
        [Tool.from_schema("book", "", {}, handler, effect="write")], call("book"), "ok"
    )
    run = agent.start("Go.")
    with pytest.raises(JournalError, match="locked"):
        asyncio.run(agent.aresume(run))
    time.sleep(0.6)  # for several more tries to fail
    other.close()
    wait_until(lambda: statuses(agent.journal.run(run.id)) == ["succeeded"])
    run = agent.resume(run)
    assert (run.text, run.calls[0].result, run.calls[0].succeeded_late) == (
        "ok",
        "receipt 77",
        False,
    )


def test_an_effect_is_recorded_although_its_event_loop_has_stopped(scripted):
    loop, release = asyncio.new_event_loop(), threading.Event()

    def book():
        loop.call_soon_threadsafe(loop.stop)
        return release.wait()

    task = loop.create_task(
        scripted([make("book", book, effect="write")], call("book")).arun("Go.")
    )
    loop.run_forever()
    release.set()
    wait_until(lambda: statuses(next(Journal().runs())) == ["succeeded"])
    task.cancel()
    loop.run_until_complete(asyncio.wait([task]))
    loop.close()
    assert not next(Journal().runs()).calls[0].succeeded_late
