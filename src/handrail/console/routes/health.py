"""Probes for a load balancer or a supervisor. They need no sign-in, so they tell nothing else."""

from concurrent.futures import Future

from fastapi import APIRouter, Response

from handrail.console import limits
from handrail.console.desk import AtOffice
from handrail.console.exact import Json
from handrail.journal import Journal
from handrail.support import threads


def router(journal: Journal) -> APIRouter:
    probes = APIRouter(include_in_schema=False)
    query: Future[int] | None = None

    async def journal_answers() -> bool:
        nonlocal query
        # Probes share a query that is under way, so a database that hangs costs only one thread.
        if query is None or query.done():
            query = threads.submit(lambda: journal.length(""))
        await threads.waited(ours := query, limits.PROBE_SECONDS)
        return ours.done() and not ours.exception()

    @probes.api_route("/healthz", methods=["GET", "HEAD"])
    async def alive() -> Response:
        return Json({"alive": True})

    @probes.api_route("/readyz", methods=["GET", "HEAD"])
    async def ready(office: AtOffice) -> Response:
        checks = {
            "journal": await journal_answers(),
            "sweep": office.driver.is_sweeping,
            "accepting": not office.driver.is_closing,
        }
        is_ready = all(checks.values())
        return Json({"ready": is_ready, **checks}, 200 if is_ready else 503)

    return probes
