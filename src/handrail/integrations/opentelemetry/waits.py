"""Gauges of the calls that wait now. They are read from the journal at each collection."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from opentelemetry.metrics import CallbackOptions, Meter, Observation

from handrail.core.errors import JournalError, NotFoundError
from handrail.gate.upkeep import as_of_now
from handrail.journal import Journal
from handrail.journal.chain import Altered
from handrail.journal.usage import OpenCall

WAITS = ("waiting", "unknown", "deferred")
_log = logging.getLogger("handrail")
_Series = tuple[tuple[str, Any], ...]


class Waits:
    def __init__(
        self, meter: Meter, bounded: Callable[[Mapping[str, Any]], dict[str, Any]]
    ) -> None:
        self._journals: list[Journal] = []
        self._bounded = bounded
        # A series that falls to zero must say so, or a backend goes on showing its last value.
        self._series: set[_Series] = {(("handrail.call.status", each),) for each in WAITS}
        meter.create_observable_gauge(
            "handrail.waits.open", [self._counts], "{call}", "Calls that wait now."
        )
        meter.create_observable_gauge(
            "handrail.waits.oldest", [self._oldest], "s", "The age of the oldest call that waits."
        )

    def watch(self, journal: Journal) -> None:
        if journal not in self._journals:
            self._journals.append(journal)

    def _counts(self, _: CallbackOptions) -> list[Observation]:
        return [Observation(len(ages), dict(x)) for x, ages in self._ages().items()]

    def _oldest(self, _: CallbackOptions) -> list[Observation]:
        return [Observation(max([0.0, *ages]), dict(x)) for x, ages in self._ages().items()]

    def _ages(self) -> dict[_Series, list[float]]:
        now = datetime.now(UTC)
        try:  # by id, since two of the journals may be one database
            calls = {x.id: x for each in self._journals for x in _waiting(each, now)}
        except JournalError as error:
            _log.warning("%s", error)
            return {}  # a zero would say that all is well
        found: dict[_Series, list[float]] = {each: [] for each in self._series}
        for call in calls.values():
            named = self._bounded({"gen_ai.agent.name": call.agent, "gen_ai.tool.name": call.tool})
            series = (("handrail.call.status", call.status), *named.items())
            found.setdefault(series, []).append((now - call.requested_at).total_seconds())
        self._series = set(found)
        return found


def _waiting(journal: Journal, now: datetime) -> Iterator[OpenCall]:
    """A crash is recorded only when its run is next taken up, which may be never."""
    calls, present = journal.open_calls(now), dict[str, str]()
    for run_id in {call.run_id for call in calls if call.may_have_lapsed}:
        with contextlib.suppress(Altered, NotFoundError):
            present |= {call.id: call.status for call in as_of_now(journal.run(run_id)).calls}
    for call in calls:
        if (status := present.get(call.id, call.status)) in WAITS:
            yield call._replace(status=status)
