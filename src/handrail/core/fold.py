"""From events to a run: the only place where state changes."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from handrail.core import events as e
from handrail.core import exact_json
from handrail.core.errors import TransitionError
from handrail.core.run import Call, Run
from handrail.core.transitions import TRANSITIONS


def fold(events: Iterable[e.Event], run: Run | None = None) -> Run:
    """The run after `events`. Raises TransitionError at one that cannot follow."""
    added = tuple(events)
    rest = added
    if run is None:
        if not added or not isinstance(start := added[0], e.RunStarted):
            raise TransitionError("A run's first event must be RunStarted.")
        typed = "" if start.parent else start.prompt  # a delegate's task is a model's words
        run, rest = _told(Run(start.run_id, start, start.model), typed, start.untrusted), added[1:]
    for event in rest:
        run = _with_status(_apply(run, event))
    return replace(run, events=run.events + added)


def with_delegate(run: Run, delegate: Run) -> Run:
    """`run` with the latest state of one of its delegates, whose events are its own."""
    known = {each.id: each for each in (*run.delegates, delegate)}
    return _with_status(replace(run, delegates=tuple(known.values())))


def _apply(run: Run, event: e.Event) -> Run:
    if isinstance(event, e.CallEvent) and not isinstance(event, e.CallRequested):
        return _apply_to_call(run, event)
    if run.is_over:
        raise TransitionError(f"Run {run.id} is {run.status}: {_name(event)} cannot follow.")
    match event:
        case e.RunResumed():
            wasted = 0 if run.error else run.wasted_steps
            return replace(run, model=event.model, error=None, wasted_steps=wasted)
        case e.ModelReplied() if not run.open_calls:
            return replace(
                _worked(run, event.at, event.seconds),
                steps=run.steps + 1,
                wasted_steps=run.wasted_steps + 1,
                own_usage=run.own_usage + event.reply.usage,
            )
        case e.CallsSubmitted():
            return replace(_told(run, event.prompt, event.untrusted), steps=run.steps + 1)
        case e.ModelReminded() | e.ToolsOffered() | e.HistoryCompacted() | e.PromptTooLong():
            return run
        case e.CallRequested() if event.call_id == run.next_call_id():
            call = Call(
                event.call_id, event.name, event.arguments, wire_id=event.wire_id, step=run.steps
            )
            return replace(run, calls=(*run.calls, call))
        case e.RunFinished() if not run.open_calls:
            output = exact_json.loads(event.text) if run.start.output else None
            run = replace(
                run,
                sources=tuple(figure for figure in event.figures if figure.source),
                unsourced=tuple(figure for figure in event.figures if not figure.source),
                withheld=event.withheld,
            )
            return replace(run, status="done", text=event.text, output=output, error=None)
        case e.RunFailed():
            return replace(run, error=event.error)
        case e.RunCancelled():
            return replace(run, status="cancelled", error=None)
    raise TransitionError(f"{_name(event)} cannot follow in run {run.id}.")


def _apply_to_call(run: Run, event: e.CallEvent) -> Run:
    before = run.call(event.call_id)
    status = TRANSITIONS[before.status].get(type(event))
    starts = isinstance(event, e.CallStarted | e.CallDelegated)
    starts_unbidden = starts and (run.is_over or not before.may_start)
    if status is None or starts_unbidden:
        raise TransitionError(f"Call {before.id} is {before.status}: {_name(event)} cannot follow.")
    after = replace(_changed(before, event), status=status)
    run = replace(run, calls=tuple(after if call is before else call for call in run.calls))
    if isinstance(event, e.CallAllowed | e.CallHeld):
        return replace(run, wasted_steps=0)
    if isinstance(event, e.CallEnded | e.CallLost) and before.status == "started":
        return _worked(run, event.at, event.seconds)
    return run


def _changed(call: Call, event: e.CallEvent) -> Call:
    match event:
        case e.CallValidated():
            return replace(
                call,
                arguments_json=event.arguments,
                requested_json=call.arguments_json,
                fingerprint=event.fingerprint,
                declaration=event.declaration,
            )
        case e.CallAllowed():
            return replace(call, reason=event.reason, rule=event.rule, terms=event.terms)
        case e.CallHeld():
            call = replace(call, reason=event.reason, rule=event.rule, terms=event.terms)
            call = replace(
                call, origins=event.origins, preview=event.preview, unsourced=event.unsourced
            )
            return replace(call, held_at=event.at, expires=event.expires, approval=None)
        case e.CallEdited():
            call = replace(call, origins=(), preview="", unsourced=(), terms=event.terms)
            return replace(call, arguments_json=event.arguments, edit_notice=event.notice)
        case e.CallApproved():
            return replace(call, approval=event)
        case e.CallRefused():
            return replace(
                call, result=event.result, refusal=event.cause, rule=event.rule or call.rule
            )
        case e.CallStarted():
            return replace(_claimed(call, event), attempt=event)
        case e.CallDelegated():
            return replace(_claimed(call, event), delegate_id=event.run_id)
        case e.CallEnded():
            call = replace(call, whole=event.whole, attachments=event.attachments)
            return replace(call, result=event.result, retry_ordered=False)
        case e.CallLost():
            return replace(call, reason=event.reason, retry_ordered=False)
        case e.LateOutcome(outcome="succeeded"):
            return replace(call, succeeded_late=True, reason="an attempt succeeded after all")
        case e.RetryOrdered():
            return replace(call, retry_ordered=True)
    return call


def _told(run: Run, typed: str, pasted: str) -> Run:
    words = (*run.words, typed) if typed and typed not in run.words else run.words
    return replace(
        run, words=words, untrusted=(*run.untrusted, pasted) if pasted else run.untrusted
    )


def _claimed(call: Call, event: e.CallStarted | e.CallDelegated) -> Call:
    if event.charges:
        call = replace(call, charges=event.charges, charged_at=event.at)
    return replace(call, rule=event.rule or call.rule, retry_ordered=False)


def _worked(run: Run, until: datetime, seconds: float) -> Run:
    """Count work that just ended, less what overlaps work already counted."""
    if run.busy_until is not None:
        seconds = min(seconds, max(0, (until - run.busy_until).total_seconds()))
    return replace(run, seconds=run.seconds + seconds, busy_until=until)


def _with_status(run: Run) -> Run:
    if run.is_over:
        return run
    if run.pending:
        return run if run.status == "waiting" else replace(run, status="waiting")
    if run.error:
        return replace(run, status="failed")
    return run if run.status == "running" else replace(run, status="running")


def _name(event: e.Event) -> str:
    return type(event).__name__
