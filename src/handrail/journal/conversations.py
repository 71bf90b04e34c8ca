"""The earlier runs of recent conversations, kept so that a new turn need not read them again."""

import threading
from collections.abc import Callable

from handrail.core.events import Earlier
from handrail.core.family import Lineage
from handrail.core.run import Run
from handrail.journal import erasure, store
from handrail.journal.database import Database

_MAX_CHARACTERS = 64_000_000
_CHARACTERS_FOR_AN_EVENT = 500


class Conversations:
    def __init__(self, database: Database, load: Callable[[str, int], Run]) -> None:
        self._database, self._load = database, load
        self._lock = threading.Lock()
        self._kept: dict[Earlier, tuple[Lineage, int]] = {}
        """Each conversation and its size, by its last turn. The least recently used is first."""
        self._size, self._erasures = 0, 0

    def before(self, run: Run) -> Lineage:
        if link := run.start.parent:
            return self.before(caller := self._run_at(link)).with_caller(caller)
        return self._through(run.start.continues) if run.start.continues else Lineage()

    def _through(self, last: Earlier) -> Lineage:
        with self._database.transaction(write=False) as cursor:
            (erasures,) = cursor.execute("SELECT erasures FROM handrail_format").fetchone()
        unread: list[Run] = []
        link: Earlier | None = last
        while (found := self._take(link, erasures)) is None and link:
            unread.append(self._run_at(link))
            link = unread[-1].start.continues
        lineage, size = found or (Lineage(), 0)
        lineage, size = lineage.with_turns(reversed(unread)), size + sum(map(_size, unread))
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
        try:
            return self._load(link.run_id, link.events)
        except store.Erased as erased:
            return erasure.stand_in(link.run_id, erased.event)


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
