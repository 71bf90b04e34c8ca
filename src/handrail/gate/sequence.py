"""The order in which a reply's calls run: reads together, and effects one at a time.

An effect may rest on the effects before it in its reply, as a credit rests on a debit.

The model wrote them all before it saw any result. So once one has failed or been refused, the
later effects of other tools are skipped, and the model can ask for them again. Calls of one tool,
such as the e-mails of a mailing, are independent.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator

from handrail.core import events as e
from handrail.core.run import NO_MODEL, Call, Run
from handrail.gate.ledger import Draft
from handrail.text import notices


def next_batch(run: Run, paused: Collection[str] = (), step: int | None = None) -> list[Call]:
    """The calls to take up now. With `step`, only the calls of that reply count.

    `paused` holds the ids of the calls to other agents that have gone as far as they can.
    """
    open_calls = run.open_calls if step is None else [x for x in run.open_calls if x.step == step]
    if run.is_over or "started" in [call.status for call in open_calls]:
        return []
    reads: list[Call] = []
    effect_waits, deferred = False, list[Call]()
    for call in open_calls:
        if call.declaration.effect == "read":
            reads += [call] if call.may_start else []
        elif call.status == "deferred":
            deferred.append(call)
        elif effect_waits or not all(may_overtake(call, each) for each in deferred):
            effect_waits = True
        elif call.id not in paused and (call.may_start or call.delegate_id):
            return reads or [call]
        else:
            effect_waits = True
    return reads


def may_overtake(call: Call, earlier: Call) -> bool:
    """An effect need not wait for its own tool's deferred work, unless that changes the state."""
    work = earlier.deferral if earlier.status == "deferred" else None
    return work is not None and earlier.name == call.name and not work.state


def first_batch(run: Run) -> list[Call]:
    """The calls of the latest reply that can start in the commit that records it."""
    batch = [] if run.error else next_batch(run, step=run.steps)
    return [call for call in batch if not call.declaration.delegates]


def objection(run: Run, call: Call, is_effect: Callable[[Call], bool]) -> str | None:
    """Why `call` must be skipped, in words for the model."""
    if call.declaration.effect == "read":
        return None
    return next((why for x, why in _stranded(run, call.step, is_effect) if x.id == call.id), None)


def skip_stranded(draft: Draft) -> None:
    """Refuse such calls at once, so that no person is asked about one that cannot run."""

    def is_effect(call: Call) -> bool:
        # A call with no reason was refused on arrival, which `objection` has dealt with.
        return bool(call.reason) and call.declaration.effect != "read"

    for step in sorted({call.step for call in draft.run.open_calls}):
        for call, why in list(_stranded(draft.run, step, is_effect)):
            draft.add(e.CallRefused(draft.now, call.id, "skipped", why))


def _stranded(run: Run, step: int, is_effect: Callable[[Call], bool]) -> Iterator[tuple[Call, str]]:
    recent: Iterable[Call] = reversed(run.calls)
    if run.model != NO_MODEL:  # only the calls of someone else's replies can be interleaved
        recent = itertools.takewhile(lambda call: call.step >= step, recent)
    reply = [call for call in recent if call.step == step]
    broken: dict[tuple[str, bool], Call] = {}
    for call in reversed(reply) if len({call.name for call in reply}) > 1 else ():
        if call.refusal != "skipped" and _is_undone(call, run) and is_effect(call):
            broken.setdefault((call.name, call.refusal == "rejected"), call)
        elif broken and call.status in ("requested", "waiting", "ready") and is_effect(call):
            # People who reject one call and approve another have decided on each.
            is_theirs = call.status == "waiting" or call.approval
            for (name, was_rejected), earlier in broken.items():
                if name != call.name and not (was_rejected and is_theirs):
                    yield call, notices.skipped(name, earlier.status != "refused")
                    break


def _is_undone(call: Call, run: Run) -> bool:
    """It failed or was refused. So has a task, if its agent's last try at some effect was."""
    if call.status != "succeeded" or not (
        delegate := call.delegate_id and run.delegate(call.delegate_id)
    ):
        return call.status in ("failed", "refused")
    last_tries = {
        x.name: x for x in delegate.calls if x.fingerprint and x.declaration.effect != "read"
    }
    return any(_is_undone(each, delegate) for each in last_tries.values())
