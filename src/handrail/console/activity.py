"""What a run is doing between its stored events, for pages and streams to show."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Self

import msgspec

from handrail.console import limits
from handrail.core import events as e
from handrail.core.run import Run
from handrail.gate.ledger import now


@dataclass
class Activity:
    text: str = ""
    """The text so far of the reply that is being written."""
    reply: str = ""
    """It changes whenever the text begins anew, on any server."""
    follows: datetime | None = None
    """The time of the last reply that was stored before this text began."""
    progress: e.Progress | None = None
    is_queued: bool = False
    heard_at: datetime = field(default_factory=now)
    """When the run last gave a sign of life."""
    calls: list[str] = field(default_factory=list)
    """The ids of the calls whose tools are running."""

    @classmethod
    def decoded(cls, shared: str) -> Self:
        return msgspec.convert(json.loads(shared), cls, strict=False)

    def encoded(self) -> str:
        return json.dumps(asdict(self), default=str)

    @property
    def is_slow(self) -> bool:
        """Whether the run waits for a model that has been silent for long."""
        silence = (now() - self.heard_at).total_seconds()
        return not (self.is_queued or self.calls) and silence > limits.SLOW_SECONDS

    def text_after(self, run: Run) -> str:
        """Return the text, unless it belongs to an earlier or a later state of the run."""
        return self.text if self.text and self.follows == _last_reply(run) else ""

    def begin(self, run: Run) -> None:
        self.progress, self.heard_at, self.calls = None, now(), []
        self._begin_reply(_last_reply(run))

    def note(self, update: e.Update | Run) -> None:
        self.heard_at = now()
        self.progress = update if isinstance(update, e.Progress) else None
        match update:
            case e.TextDelta():
                self.text += update.text
            case e.ModelReplied():
                self._begin_reply(update.at)
            case Run():
                self.begin(update)
            case e.CallStarted():
                self.calls.append(update.call_id)
            case e.CallEnded() | e.CallDeferred() | e.CallLost() if update.call_id in self.calls:
                self.calls.remove(update.call_id)

    def _begin_reply(self, follows: datetime | None) -> None:
        self.text, self.reply, self.follows = "", secrets.token_hex(8), follows


def _last_reply(run: Run) -> datetime | None:
    events = (event for each in run.tree() for event in each.events)
    return max((event.at for event in events if isinstance(event, e.ModelReplied)), default=None)
