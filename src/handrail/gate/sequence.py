"""An effect may rest on the effects before it in its reply, as a credit rests on a debit.

The model wrote them all before it saw any result. So once one has failed or been refused, the
later effects of other tools are skipped, and the model can ask for them again. Calls of one tool,
such as the e-mails of a mailing, are independent.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator

from handrail.core import events as e
from handrail.core.run import NO_MODEL, Call, Run
from handrail.gate.ledger import Draft
from handrail.text import notices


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
    broken: dict[tuple[str, bool], Call] = {}
    for call in reversed([call for call in recent if call.step == step]):
        if call.status in ("failed", "refused") and call.refusal != "skipped" and is_effect(call):
            broken.setdefault((call.name, call.refusal == "rejected"), call)
        elif broken and call.status in ("requested", "waiting", "ready") and is_effect(call):
            # People who reject one call and approve another have decided on each.
            is_theirs = call.status == "waiting" or call.approval
            for (name, was_rejected), earlier in broken.items():
                if name != call.name and not (was_rejected and is_theirs):
                    yield call, notices.skipped(name, earlier.status == "failed")
                    break
