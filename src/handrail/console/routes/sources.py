"""The source of one figure in an answer. The answer's page fetches this, and shows it in place."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from handrail.console.desk import AtDesk, Desk, Person
from handrail.console.readable import fields
from handrail.console.routing import Number, page, page_router
from handrail.core.run import Call, Run, run_id_of
from handrail.core.values import Figure, Principal
from handrail.grounding import locating
from handrail.journal.chain import Altered
from handrail.journal.store import Erased
from handrail.text import notices

pages = page_router()


@dataclass(frozen=True)
class Source:
    figure: Figure
    call: Call | None = None
    """The call that gave the figure, if there is one and the reader may see it."""
    place: locating.InRecord | locating.InPassage | None = None


@pages.get("/runs/{run_id}/sources/{number}")
def source(desk: AtDesk, request: Request, person: Person, run_id: str, number: Number) -> Response:
    run = desk.run(person, run_id)
    if number > len(run.sources):
        raise HTTPException(404, f"The answer of run {run.id} has no source {number}.")
    chain = list(_chain(desk, person, run, run.sources[number - 1]))
    return page(request, "source", run=run, chain=chain, fields=fields)


def _chain(desk: Desk, person: Principal, run: Run, figure: Figure) -> Iterator[Source]:
    """Yield the figure's source and, if that is a delegate's answer, the delegate's source."""
    if figure.source == "attached":
        given = (text for turn in _visible_turns(desk, person, run) for text in turn.untrusted)
        texts = (x for each in given for x in notices.ATTACHED.findall(each) or [each])
        places = (locating.locate(figure, run.text, text, {}) for text in texts)
        yield Source(figure, place=next(filter(None, places), None))
        return
    holder = _visible_run(desk, person, run_id_of(figure.call_id)) if figure.call_id else None
    if not holder:
        yield Source(figure)
        return
    call = holder.call(figure.call_id)
    results = filter(None, [call.result, call.whole])  # the model may have read further pages
    places = (locating.locate(figure, run.text, text, call.arguments) for text in results)
    yield Source(figure, call, next(filter(None, places), None))
    delegate = _visible_run(desk, person, call.delegate_id) if call.delegate_id else None
    if delegate and (earlier := locating.repeated(figure, run.text, delegate)):
        yield from _chain(desk, person, delegate, earlier)


def _visible_turns(desk: Desk, person: Principal, run: Run) -> Iterator[Run]:
    """Yield the run, and then the earlier turns, newest first, if the person may see them."""
    yield run
    with contextlib.suppress(HTTPException, Altered):
        yield from reversed(desk.conversation(person, run)[:-1])


def _visible_run(desk: Desk, person: Principal, run_id: str) -> Run | None:
    try:
        return desk.run(person, run_id)
    except (HTTPException, Altered, Erased):
        return None
