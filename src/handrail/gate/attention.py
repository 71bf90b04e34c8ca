"""What a page, a command or a prompt must check before it records a person's yes."""

from collections.abc import Sequence

from handrail.core import alarms
from handrail.core.errors import DecisionError
from handrail.core.run import Call
from handrail.core.values import Principal
from handrail.gate import decisions
from handrail.gate.ledger import Ledger
from handrail.journal import Journal
from handrail.views import narration


def check_acknowledged(
    journal: Journal, call: Call, person: Principal, typed: str, way: str
) -> None:
    """Refuse a yes to an alarm, unless the person typed how its new target begins.

    `way` says where to type it. Someone who may not decide at all is left to the gate.
    """
    if not narration.alarm(call) or alarms.is_acknowledged(call.new_targets, typed):
        return
    if not (run := journal.run(call.run_id)).objection(call, person):
        why = "it is an alarm, and its new target was not typed"
        decisions.record_refusal(Ledger(journal, run), call.id, person, "approve", why)
        raise DecisionError(
            f"Cannot approve {call.id}: it is an alarm. If you have checked it, "
            f"type {alarms.challenge(call.new_targets)} {way}. {call.alarm}"
        )


def check_unedited(calls: Sequence[Call]) -> None:
    """A list of ids stands for the arguments that a table showed, and those were the model's."""
    for call in calls:
        if call.edit_notice:
            raise DecisionError(
                f"Cannot approve {call.id} in a list, so nothing was decided. Someone has edited "
                "its arguments. Look at it again, and approve it by itself."
            )
