"""What the model had read when it asked for a call, and where the call's targets came from."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from handrail.core import family
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.values import Origin
from handrail.policy.targets import Target
from handrail.policy.typed import typed_by_user
from handrail.text import exact_json


class Past(NamedTuple):
    """What the policy needs to know of a conversation's earlier turns."""

    words: tuple[str, ...] = ()
    pasted: tuple[str, ...] = ()
    answered: tuple[Call, ...] = ()
    """The calls whose result, or error, the model has seen."""
    untrusted: tuple[Call, ...] = ()
    """The first of those that is not trusted, if there is one."""
    unsettled: tuple[Call, ...] = ()
    """The calls of which nobody knows for sure that they did nothing, or that they succeeded.

    It also holds all calls of a delegate that has not yet reported.
    """


def past_of(earlier: Lineage) -> Past:
    return earlier.reduce_told(_with_turn, Past())


def unheard(earlier: Lineage) -> Collection[Call]:
    """The calls of other turns whose outcome the model has not been told, as they stand now."""
    if not (earlier.turns or earlier.meanwhile):
        return ()
    unsettled = past_of(earlier).unsettled
    if not earlier.meanwhile:
        return unsettled
    found = {call.id: call for call in unsettled}
    told = {call.id for turn in earlier.open_turns for call in _calls(turn)} - found.keys()
    newer = (call for turn in earlier.meanwhile for call in _calls(turn))
    return (found | {call.id: call for call in newer if call.id not in told}).values()


def _calls(turn: Run) -> list[Call]:
    return [call for run in turn.tree() for call in run.calls]


def _with_turn(past: Past, turn: Run) -> Past:
    """A turn that was left open comes again, in its newer state."""
    calls = _calls(turn)
    answered = tuple(filter(_is_answered, calls))
    unsettled = [x for x in calls if not x.is_final or x.succeeded_late or x.may_have_acted]
    unsettled += (x for run in turn.delegates if not run.is_over for x in _calls(run) if x.is_final)
    ids = {call.id for call in calls}
    return Past(
        past.words + turn.words,
        past.pasted + turn.untrusted,
        past.answered + answered,
        past.untrusted or tuple(x for x in answered if not x.declaration.trusted)[:1],
        (*(x for x in past.unsettled if x.id not in ids), *unsettled),
    )


def distrust(call: Call, run: Run, earlier: Lineage) -> str | None:
    """Names something untrusted that the model had read, if there was any."""
    if _pasted(run, earlier):
        return "text that is not the user's own"
    seen = past_of(earlier).untrusted or _answered(call, run, earlier)
    untrusted = (other for other in seen if not other.declaration.trusted)
    return next((f"an untrusted result from {other.name}" for other in untrusted), None)


def origins(
    found: Sequence[Target], call: Call, run: Run, earlier: Lineage, listed: Collection[str]
) -> Iterator[Origin]:
    past, words = past_of(earlier), users_words(run, earlier) if found else []
    for target in found:
        name, text = target.parameter, target.text
        origin = partial(Origin, name, target.shown, is_link=target.is_link)
        spellings = [target.value, target.written]
        if target.is_link:  # a user seldom types the scheme
            spellings.append(re.sub("^https?://", "", text).removesuffix("/"))
        typed = {typed_by_user(each, words, name, call.name) for each in spellings}
        if "user" in typed:
            yield origin("user")
        elif text in listed or target.written in listed:
            yield origin("listed")
        elif "number" in typed:
            yield origin("number")
        elif any(text in pasted for pasted in _pasted(run, earlier)):
            yield origin("attached")
        elif source := _first_holding(text, [*past.answered, *_answered(call, run, earlier)]):
            yield origin("result", source.name, source.id)
        else:
            yield origin("none")


def users_words(run: Run, earlier: Lineage) -> list[str]:
    """The prompts of the conversation, the latest first."""
    return [*past_of(earlier).words, *family.root(run, earlier).words][::-1]


def _pasted(run: Run, earlier: Lineage) -> tuple[str, ...]:
    return past_of(earlier).pasted + family.root(run, earlier).untrusted


def _answered(call: Call, run: Run, earlier: Lineage) -> list[Call]:
    """The calls under the same prompt whose result, or error, the model had seen."""
    own = [other for other in run.calls if other.step < call.step]
    reported = {other.delegate_id for other in own} if run.delegates else ()
    delegates = [each for top in run.delegates if top.id in reported for each in top.tree()]
    seen = [other for each in (*family.relatives(run, earlier), *delegates) for other in each.calls]
    return list(filter(_is_answered, (*seen, *own)))


def _is_answered(call: Call) -> bool:
    return call.status in ("succeeded", "failed") or call.quotes_data


def _first_holding(text: str, calls: list[Call]) -> Call | None:
    forms = (text, exact_json.dumps(text)[1:-1])
    holding = (c for c in calls if any(form in (c.whole or c.result or "") for form in forms))
    return min(
        holding, key=lambda c: c.attempt.at.timestamp() if c.attempt else float("inf"), default=None
    )
