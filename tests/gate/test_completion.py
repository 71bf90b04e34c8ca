import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from handrail import (
    Context,
    DecisionError,
    Deferred,
    File,
    Gate,
    Journal,
    Limits,
    Principal,
    ToolError,
    events,
    tool,
)
from handrail.agent import due
from handrail.core.errors import UsageError
from handrail.gate import decisions
from handrail.gate.ledger import now
from handrail.policy import budget
from handrail.testing import call
from handrail.text import notices
from tests.support.database import on_both_databases
from tests.support.tools import statuses

EXPORT, NOTE = call("export", month="May"), call("note")
BRIEFLY = timedelta(seconds=0.05)


def exporter(expires=timedelta(days=1), before=lambda context: None, **options):
    @tool(**{"effect": "write", "trusted": True} | options)
    def export(month: str, context: Context) -> Deferred:
        context.state["exported"] = month[:3]
        before(context)
        return Deferred(f"job-{month}", expires=expires)

    return export


@tool(effect="write", trusted=True)
def note(context: Context) -> list:
    return [context.state.get("exported"), [each.result for each in context.calls]]


@on_both_databases
def test_a_run_waits_until_another_process_completes_its_call(scripted):
    run = scripted([exporter(), note], [EXPORT, NOTE]).run("Go.")
    assert (run.status, statuses(run), run.pending) == ("waiting", ["deferred", "ready"], ())
    assert not due.can_move(run) and not decisions.inbox(Journal())

    other = scripted([exporter(), note], "Done.")
    assert other.deferred() == other.deferred("job-May") == list(run.deferred)
    assert other.deferred("job-June") == other.deferred("job-May", tenant="acme") == []
    assert other.resume(run).events == run.events
    done = other.resume(other.complete(run.deferred[0], result="412 rows", by="exporter"))
    assert [x.result for x in done.calls] == ["412 rows", '["May",["412 rows"]]']
    assert not other.deferred() and other.deferred("job-May")[0].status == "succeeded"
    record = next(other.journal.audit())
    assert (record.reference, record.result_source) == ("job-May", "completion")
    assert record.decided_by == "exporter" and not other.journal.verify().problems


def test_an_error_frees_the_budget_drops_the_state_and_skips_later_effects(scripted):
    export = exporter()
    rules = [budget(export, 1, per="run")]
    agent = scripted([export, note], [EXPORT, NOTE], NOTE, EXPORT, rules=rules)
    run = agent.resume(agent.complete(agent.run("Go.").deferred[0], error="The disk is full."))
    assert statuses(run) == ["failed", "refused", "succeeded", "deferred"]
    assert run.calls[0].result == "The disk is full." and run.calls[2].result.startswith("[null")


@pytest.mark.parametrize("how", ["completed", "settled"])
def test_a_message_before_the_resume_leaves_the_queued_effects(how, scripted):
    steps = [EXPORT, NOTE], "It is ready.", "Still ready.", "Done."
    agent = scripted([exporter(timedelta(days=1) if how == "completed" else BRIEFLY), note], *steps)
    job = (first := agent.run("Go.")).calls[0]
    if how == "completed":
        agent.complete(job, result="412 rows")
    else:
        time.sleep(BRIEFLY.total_seconds())
        agent.settle(job.id, by="ann", outcome="succeeded")
    third = agent.run("And now?", continuing=agent.run("Any news?", continuing=first))
    assert third.start.open_turns == (first.id,)
    assert statuses(done := agent.resume(first.id)) == ["succeeded"] * 2 and done.text == "Done."


def test_a_message_before_the_resume_leaves_the_effects_behind_another_agent(scripted):
    helper = scripted([exporter()], EXPORT, "Exported.", name="helper").as_tool("Exports.")
    agent = scripted([helper, note], [call("helper", task="Go."), NOTE], "It is ready.", "Done.")
    first = agent.run("Go.")
    agent.complete(first.deferred[0], result="412 rows")
    agent.run("Any news?", continuing=first)
    assert statuses(agent.resume(first.id)) == ["succeeded"] * 2


def test_calls_of_one_tool_are_under_way_together_but_a_repeat_asks(scripted):
    calls = [EXPORT, call("export", month="June"), EXPORT]
    stateless = exporter(before=lambda context: context.state.clear())
    assert statuses(scripted([stateless], calls).run("Go.")) == ["deferred", "deferred", "waiting"]
    assert statuses(scripted([exporter()], calls).run("Go.")) == ["deferred", "ready", "waiting"]


def test_the_same_again_changes_nothing_and_a_contradiction_raises(scripted):
    agent = scripted([exporter()], EXPORT)
    (job,) = agent.run("Go.").deferred
    run = agent.complete(job, result={"a": 1, "b": 2})
    assert agent.complete(job, result='{"b": 2, "a": 1}').events == run.events
    for other in ({"result": {"a": 2}}, {"result": None}, {"error": "No."}):
        with pytest.raises(DecisionError, match="stands"):
            agent.complete(job, **other)
    after = agent.journal.run(run.id)
    assert after.calls == run.calls and isinstance(after.events[-1], events.DecisionRefused)


def test_a_success_after_a_failure_is_refused_but_counted(scripted):
    agent = scripted([exporter()], EXPORT)
    (job,) = agent.run("Go.").deferred
    assert agent.complete(job, error=ToolError("No.")).calls[0].changed_nothing
    with pytest.raises(DecisionError, match="already failed"):
        agent.complete(job, result="Done after all.")
    assert not agent.journal.run(job.run_id).calls[0].changed_nothing


@on_both_databases
def test_of_racing_completions_one_stands(scripted):
    agent = scripted([exporter()], EXPORT)
    (job,) = agent.run("Go.").deferred
    with ThreadPoolExecutor(6) as pool:
        tries = {str(n): pool.submit(agent.complete, job, result=n) for n in range(6)}
    accepted = [n for n, each in tries.items() if not isinstance(each.exception(), DecisionError)]
    assert accepted == [agent.journal.run(job.run_id).calls[0].result]


@pytest.mark.parametrize("then", [None, OSError(), ToolError("No.")])
def test_a_completion_may_come_before_the_tool_has_returned(then, scripted):
    def answer_at_once(context):
        for _ in range(2):
            assert statuses(agent.complete(context.idempotency_key, result="Quick.")) == ["started"]
        if then:
            raise then

    agent = scripted([exporter(before=answer_at_once)], EXPORT, "Done.")
    run = agent.run("Go.")
    assert (run.status, statuses(run), run.calls[0].result) == ("done", ["succeeded"], "Quick.")
    assert bool(run.state_changes) == (then is None)


@on_both_databases
def test_after_its_expiry_nobody_knows_and_a_late_completion_still_counts(scripted):
    agent = scripted([exporter(timedelta(seconds=0.05), idempotent=True)], EXPORT, "Done.")
    run = agent.resume(agent.submit("Go."))
    time.sleep(0.05)
    assert due.can_move(run) and agent.journal.served_run_ids(agent.name, now()) == [run.id]
    assert agent.journal.pending_run_ids(now(), Principal("ann")) == [run.id]
    (lost,) = agent.resume(run).pending
    assert (lost.status, lost.changed_nothing) == ("unknown", False)
    assert not agent.journal.served_run_ids(agent.name, now())
    assert agent.resume(agent.complete(lost, result="Late.")).status == "done"


def test_a_read_that_expires_fails(scripted):
    agent = scripted([exporter(timedelta(microseconds=1), effect="read")], EXPORT, "Sorry.")
    assert agent.resume(agent.run("Go.")).calls[0].result == notices.NEVER_COMPLETED


def test_a_server_rests_until_the_expiry(scripted):
    agent = scripted([exporter(timedelta(hours=1))], EXPORT)
    run = agent.resume(agent.submit("Go."))
    assert 3500 < due.seconds_of_rest(run, now()) <= 3600
    assert not agent.journal.served_run_ids(agent.name, now())
    assert not agent.journal.pending_run_ids(now(), Principal("ann"))


def test_a_cancelled_run_is_kept_until_its_work_has_ended(scripted):
    agent = scripted([exporter()], EXPORT)
    run = agent.cancel(agent.run("Go."))
    assert agent.journal.erase(run_id=run.id, by="dpo").in_doubt == (run.id,)
    run = agent.complete(run.deferred[0], result="Done.")
    assert (run.status, statuses(run)) == ("cancelled", ["succeeded"])
    assert agent.journal.erase(run_id=run.id, by="dpo").erased and not agent.deferred("job-May")


def test_the_result_is_treated_like_any_other(scripted):
    options = {"secrets": ["hunter2"], "limits": Limits(result_bytes=300)}
    agent = scripted(
        [exporter(trusted=False), note], call("export", month="hunter2"), NOTE, **options
    )
    (job,) = agent.run("Go.").deferred
    result = ["hunter2", File(b"\x89PNG", "image/png"), (str(n) for n in range(500))]
    run = agent.resume(agent.complete(job, result=result))
    ended = run.calls[0]
    assert "hunter2" not in ended.whole + ended.reference and ended.whole.endswith('"499"]]')
    assert notices.READ_RESULT in ended.result and len(ended.attachments) == 1
    assert "untrusted result from export" in run.pending[0].reason


def test_what_cannot_be_a_completion_leaves_the_call_as_it_was(scripted):
    agent = scripted([exporter(), note], [EXPORT, NOTE])
    job, ready = agent.run("Go.", principal=Principal("ann", tenant="acme")).calls
    for bad in ({}, {"result": 1, "error": "x"}, {"result": object()}, {"error": OSError("key")}):
        with pytest.raises(UsageError):
            agent.complete(job, **bad)
    with pytest.raises(DecisionError, match="another tenant"):
        agent.complete(job, result=1, by=Principal("ann", tenant="bolt"))
    with pytest.raises(DecisionError, match="has not started"):
        agent.complete(ready, result=1)
    with pytest.raises(UsageError, match="belongs to"):  # it would not know the secrets
        scripted([], name="other").complete(job, result=1)
    assert agent.deferred() == [job]


@pytest.mark.parametrize("bad", [{"reference": None}, {"reference": ""}, {"expires": 60}])
def test_a_bad_deferral_is_named(bad):
    with pytest.raises(UsageError, match=next(iter(bad))):
        Deferred(**{"reference": "job"} | bad)


def test_the_conversation_goes_on_and_hears_the_result(scripted):
    agent = scripted([exporter()], EXPORT, "Under way.", "It is done.")
    first = agent.run("Go.")
    second = agent.run("Any news?", continuing=first)
    assert agent.model.results[0].text == notices.DEFERRED
    assert agent.complete(first.deferred[0], result="412 rows").status == "running"
    agent.run("And now?", continuing=second)
    assert "412 rows" in repr(agent.model.requests[-1].messages)


def test_a_delegates_call_makes_its_caller_wait(scripted):
    clerk = scripted([exporter()], EXPORT, "Exported.", name="clerk")
    agent = scripted([clerk.as_tool("Exports.")], call("clerk", task="Export."), "Done.")
    run = agent.run("Go.")
    assert run.status == "waiting" and not due.can_move(run)
    root = agent.complete(run.deferred[0], result="412 rows")
    assert root.id == run.id and due.can_move(root) and agent.resume(root).text == "Done."


def test_a_gate_gives_the_result_when_the_key_comes_again():
    gate, calls = Gate([exporter()]), [{"id": "1", "name": "export", "arguments": {"month": "May"}}]
    first = gate.submit(calls, key="1", run_id="chat")
    assert first.results[0].text == notices.DEFERRED and not first.pending
    gate.complete(first.deferred[0], result="412 rows")
    assert gate.submit(calls, key="1", run_id="chat").results[0].text == "412 rows"
