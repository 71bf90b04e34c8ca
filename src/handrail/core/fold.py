"""From events to a run: the only place where state changes."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from handrail.core import events as e
from handrail.core.errors import TransitionError
from handrail.core.messages import UserMessage
from handrail.core.run import Call, Run
from handrail.core.transitions import FINAL, TRANSITIONS
from handrail.text import exact_json

_UNSETTLED = frozenset({"waiting", "unknown", "deferred"})


def fold(events: Iterable[e.Event], run: Run | None = None) -> Run:
    """The run after `events`. Raises TransitionError at one that cannot follow."""
    added = tuple(events)
    rest = added
    if run is None:
        if not added or not isinstance(start := added[0], e.RunStarted):
            raise TransitionError("A run's first event must be RunStarted.")
        typed = "" if start.parent else start.prompt  # a delegate's task is a model's words
        run = Run(start.run_id, start, start.model, limits=start.limits)
        run = _with_history(run) if start.history else run
        run, rest = _told(run, typed, start.untrusted), added[1:]
    for event in rest:
        run = advanced(run, event)
    return with_events(run, added)


def advanced(run: Run, event: e.Event) -> Run:
    """The run after `event`, but for its `events`. Add those at once, with `with_events`."""
    return _with_status(_apply(run, event))


def with_events(run: Run, added: Iterable[e.Event]) -> Run:
    return replace(run, events=run.events + tuple(added))


def with_delegate(run: Run, delegate: Run) -> Run:
    """`run` with the latest state of one of its delegates, whose events are its own."""
    older = run.delegate(delegate.id)
    delegates = (*run.delegates, delegate)
    if older:
        delegates = tuple(delegate if each is older else each for each in run.delegates)
    spent = run.spent_by_delegates.plus(delegate.spent, less=older.spent if older else None)
    return _with_status(replace(run, delegates=delegates, spent_by_delegates=spent))


def with_arguments(call: Call, validated: str, requested: str, digests: Iterable[str]) -> Call:
    call = replace(call, arguments_json=validated, requested_json=requested)
    if call.declaration.effect == "read":
        return call
    return replace(call, likeness=call.spellings().union(digests))


def _apply(run: Run, event: e.Event) -> Run:
    if isinstance(event, e.CallEvent) and not isinstance(event, e.CallRequested):
        return _apply_to_call(run, event)
    if isinstance(event, e.ModelAsked):
        return replace(run, own_usage=run.own_usage + event.usage) if event.usage else run
    if run.is_over:
        raise TransitionError(f"Run {run.id} is {run.status}: {_name(event)} cannot follow.")
    match event:
        case e.RunResumed():
            wasted = 0 if run.error else run.wasted_steps
            limits = tuple(dict(run.limits + event.limits).items())
            return replace(run, model=event.model, error=None, wasted_steps=wasted, limits=limits)
        case e.ModelReplied() if not run.open_calls:
            return replace(
                _worked(run, event.at, event.seconds),
                steps=run.steps + 1,
                wasted_steps=run.wasted_steps + 1,
                own_usage=run.own_usage + event.reply.usage,
            )
        case e.CallsSubmitted():
            run = _told(run, event.prompt, event.untrusted)
            return replace(run, steps=run.steps + 1, joined_step=event.joins)
        case e.ModelReminded() | e.ToolsOffered() | e.HistoryCompacted() | e.PromptTooLong():
            return run
        case e.CallRequested() if event.call_id == run.next_call_id():
            call = Call(event.call_id, event.name, event.arguments, wire_id=event.wire_id)
            call = replace(call, step=run.joined_step or run.steps, requested_at=event.at)
            places = (*run.open_places, len(run.calls))
            return replace(run, calls=run.calls + (call,), open_places=places)  # noqa: RUF005 (one copy)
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
    before = run.calls[place := run.place(event.call_id)]
    status = TRANSITIONS[before.status].get(type(event))
    starts = isinstance(event, e.CallStarted | e.CallDelegated)
    starts_unbidden = starts and (run.is_over or not before.may_start)
    if status is None or starts_unbidden:
        raise TransitionError(f"Call {before.id} is {before.status}: {_name(event)} cannot follow.")
    calls = list(run.calls)
    calls[place] = replace(_call_after(before, event), status=status)
    places = run.open_places
    if status in FINAL:
        places = tuple([at for at in places if at != place])
    run = replace(run, calls=tuple(calls), open_places=places)
    if isinstance(event, e.CallSucceeded) and event.state:
        changes = {key: (event.at, text) for key, text in event.state}
        run = replace(run, state_changes={**run.state_changes, **changes})
    if isinstance(event, e.CallRefused) and event.cause == "rejected":
        return replace(run, has_rejection=True)
    if isinstance(event, e.CallAllowed | e.CallHeld):
        return replace(run, wasted_steps=0)
    if before.status == "started" and isinstance(event, e.CallEnded | e.CallLost | e.CallDeferred):
        is_exempt = bool(before.attempt and before.attempt.has_own_time)
        return _worked(run, event.at, event.seconds, is_exempt)
    return run


def _call_after(call: Call, event: e.CallEvent) -> Call:
    match event:
        case e.CallValidated():
            call = replace(call, fingerprint=event.fingerprint, declaration=event.declaration)
            return with_arguments(call, event.arguments, call.arguments_json, event.digests)
        case e.CallAllowed():
            return replace(call, reason=event.reason, rule=event.rule, terms=event.terms)
        case e.CallHeld():
            call = replace(call, reason=event.reason, rule=event.rule, terms=event.terms)
            call = replace(
                call, origins=event.origins, preview=event.preview, unsourced=event.unsourced
            )
            call = replace(
                call, held_at=event.at, expires=event.expires, new_targets=event.new_targets
            )
            return replace(call, approval=None, signatures=(), is_previewed=True, escalated_after=0)
        case e.CallEscalated():
            terms = call.terms.escalated(event.waited)
            return replace(call, terms=terms, escalated_after=event.waited)
        case e.CallEdited():
            call = replace(call, origins=(), unsourced=(), signatures=(), terms=event.terms)
            call = replace(call, edit_notice=event.notice, preview=event.preview or "")
            call = replace(
                call, is_previewed=event.preview is not None, new_targets=event.new_targets
            )
            call = replace(call, terms=call.terms.escalated(call.escalated_after))
            return with_arguments(call, event.arguments, call.requested_json, event.digests)
        case e.CallSigned():
            approval = event if isinstance(event, e.CallApproved) else None
            return replace(call, approval=approval, signatures=(*call.signatures, event))
        case e.GrantGiven() | e.GrantRevoked():
            return replace(call, grant=event if isinstance(event, e.GrantGiven) else None)
        case e.CallRefused():
            call = replace(call, rule=event.rule or call.rule, quotes_data=event.quotes_data)
            return replace(call, result=event.result, refusal=event.cause)
        case e.CallStarted():
            return replace(_claimed(call, event), attempt=event, deferral=None)
        case e.CallDeferred():
            call = replace(call, deferral=event, seconds=event.seconds or call.seconds)
            return replace(call, retry_ordered=False, awaits_reconcile=False)
        case e.CompletedEarly():
            return replace(call, early_ending=event.success or event.failure)
        case e.CallDelegated():
            return replace(_claimed(call, event), delegate_id=event.run_id)
        case e.CallEnded():
            call = replace(call, whole=event.whole, attachments=event.attachments)
            call = replace(call, seconds=event.seconds or call.seconds)
            call = replace(call, may_have_acted=getattr(event, "may_have_acted", False))
            call = replace(call, ending=event, awaits_reconcile=False)
            return replace(call, result=event.result, retry_ordered=False)
        case e.CallLost() if call.status == "unknown":
            return replace(call, reason=event.reason, retry_ordered=False, awaits_reconcile=False)
        case e.CallLost():
            reconciles = bool(call.attempt and call.attempt.reconciles)
            call = replace(call, at_work=event.at_work, awaits_reconcile=reconciles)
            call = replace(call, seconds=event.seconds or call.seconds)
            return replace(call, reason=event.reason, retry_ordered=False)
        case e.LateOutcome(outcome="succeeded"):
            return replace(call, succeeded_late=True, reason="an attempt succeeded after all")
        case e.RetryOrdered():
            return replace(call, retry_ordered=True, awaits_reconcile=False)
    return call


def _with_history(run: Run) -> Run:
    """Only the user's messages can be trusted. A model's may repeat anything that it had read."""
    typed, others = list[str](), list[str]()
    for message in (each for step in run.start.history for each in step.messages):
        is_typed = isinstance(message, UserMessage) and not message.is_notice
        (typed if is_typed and run.start.trusts_user_messages else others).append(message.text)
    words = tuple(text for text in typed if text != run.start.prompt)  # the prompt comes last
    return replace(run, words=words, untrusted=("\n".join(others),) if others else ())


def _told(run: Run, typed: str, pasted: str) -> Run:
    words = (*run.words, typed) if typed and typed not in run.words else run.words
    return replace(
        run, words=words, untrusted=(*run.untrusted, pasted) if pasted else run.untrusted
    )


def _claimed(call: Call, event: e.CallStarted | e.CallDelegated) -> Call:
    if event.charges:
        call = replace(call, charges=event.charges, charged_at=event.at)
    return replace(call, rule=event.rule or call.rule, retry_ordered=False)


def _worked(run: Run, until: datetime, seconds: float, is_exempt: bool = False) -> Run:
    """Count work that just ended, less what overlaps work already counted."""
    if run.busy_until is not None:
        seconds = min(seconds, max(0, (until - run.busy_until).total_seconds()))
    exempt = run.exempt_seconds + seconds * is_exempt
    return replace(run, seconds=run.seconds + seconds, exempt_seconds=exempt, busy_until=until)


def _with_status(run: Run) -> Run:
    if run.is_over:
        return run
    stopped = [x for x in run.delegates if x.status != "done"]
    unsettled = [x for x in map(run.calls.__getitem__, run.open_places) if x.status in _UNSETTLED]
    waits = any(x.needs_person or x.status == "deferred" for x in unsettled)
    if waits or any(x.pending or x.deferred for x in stopped):
        return run if run.status == "waiting" else replace(run, status="waiting")
    if run.error:
        return replace(run, status="failed")
    return run if run.status == "running" else replace(run, status="running")


def _name(event: e.Event) -> str:
    return type(event).__name__
