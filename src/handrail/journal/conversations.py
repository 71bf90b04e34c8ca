"""The earlier runs of recent conversations, kept so that a new turn need not read them again."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from handrail.core.events import Earlier
from handrail.core.family import Lineage
from handrail.core.fold import with_delegate
from handrail.core.run import News, Run
from handrail.journal import erasure, store
from handrail.journal.database import Database

_MAX_CHARACTERS = 64_000_000
_CHARACTERS_FOR_AN_EVENT = 500
_LATER = """
    WITH RECURSIVE later (id, started_at, length) AS (
        SELECT id, started_at, length FROM handrail_runs WHERE continues = ?
        UNION SELECT run.id, run.started_at, run.length
        FROM handrail_runs run JOIN later ON run.continues = later.id
    ) SELECT id, length FROM later ORDER BY started_at
"""


class Conversations:
    def __init__(self, database: Database, load: Callable[[str, int | None], Run]) -> None:
        self._database, self._load = database, load
        self._lock = threading.Lock()
        self._kept: dict[Earlier, tuple[Lineage, int]] = {}
        """Each conversation and its size, by its last turn. The least recently used is first."""
        self._size, self._erasures = 0, 0

    def before(self, run: Run) -> Lineage:
        if link := run.start.parent:
            return self.before(caller := self._run_at(link)).with_caller(caller)
        earlier = self.through(run.start.continues) if run.start.continues else Lineage()
        news = self._news(run, earlier)
        return dataclasses.replace(earlier, news=news) if news else earlier

    def after(self, run: Run, known: Mapping[str, Run]) -> list[Run]:
        with self._database.transaction(write=False) as cursor:
            rows = cursor.execute(_LATER, (run.id,)).fetchall()
        read = {(run_id, len(each.events)): each for run_id, each in known.items()}
        return [read.get((run_id, length)) or self.turn(run_id) for run_id, length in rows]

    def turn(self, run_id: str, length: int | None = None) -> Run:
        try:
            return self._load(run_id, length)
        except store.Erased as erased:
            return erasure.stand_in(run_id, erased.event)

    def through(self, last: Earlier) -> Lineage:
        with self._database.transaction(write=False) as cursor:
            (erasures,) = cursor.execute("SELECT erasures FROM handrail_format").fetchone()
        unread: list[Run] = []
        link: Earlier | None = last
        while (found := self._take(link, erasures)) is None and link:
            unread.append(self._run_at(link))
            link = unread[-1].start.continues
        lineage, size = found or (Lineage(), 0)
        turns: list[Run] = []
        for turn in reversed(unread):
            if turn.start.news:
                lineage, turns = lineage.with_turns(turns), []
                turn = replace(turn, news=self._news(turn, lineage))
            turns.append(turn)
            size += _size(turn) + sum(_size(after) for _, after in turn.news)
        lineage = lineage.with_turns(turns)
        with self._lock:
            if erasures == self._erasures and last not in self._kept:
                self._kept[last], self._size = (lineage, size), self._size + size
            while self._size > _MAX_CHARACTERS:
                self._size -= self._kept.pop(next(iter(self._kept)))[1]
        return lineage

    def _take(self, link: Earlier | None, erasures: int) -> tuple[Lineage, int] | None:
        with self._lock:
            if erasures != self._erasures:  # any process may have erased one of these runs
                self._kept, self._size, self._erasures = {}, 0, erasures
            found = self._kept.pop(link, None) if link else None
            self._size -= found[1] if found else 0
        return found

    def _run_at(self, link: Earlier) -> Run:
        run = self.turn(link.run_id, link.events)
        delegates = (self._run_at(x) for x in link.delegates if run.delegate(x.run_id))
        return functools.reduce(with_delegate, delegates, run)

    def _news(self, run: Run, earlier: Lineage) -> tuple[News, ...]:
        """A turn that has been erased is no longer open, and so there is no news of it."""
        told = {each.id: each for each in earlier.open_turns} if run.start.news else {}
        return tuple((told[x.run_id], self._run_at(x)) for x in run.start.news if x.run_id in told)


def _size(top: Run) -> int:
    """Roughly how much memory a run takes."""
    size = 0
    for run in top.tree():
        texts = [run.start.instructions, run.text, *run.words, *run.untrusted]
        texts += (*run.start.whole_texts, *(file.base64 for file in run.start.all_attachments))
        for call in run.calls:
            texts += (call.arguments_json, call.whole or call.result or "")
            texts += (file.base64 for file in call.attachments)
        size += sum(map(len, texts)) + _CHARACTERS_FOR_AN_EVENT * len(run.events)
    return size
