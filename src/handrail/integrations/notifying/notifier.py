"""What a notifier is given, and what it must do."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from handrail.core.errors import UsageError
from handrail.core.run import Call, Run
from handrail.journal import Journal
from handrail.views.notifications import TYPES, Interest, Notification

SECONDS = 15
"""How long a receiver may take to answer."""
Names = str | Collection[str]


class Undelivered(Exception):
    """The message will be tried again. The text is logged, so it must hold no secret."""

    def __init__(self, problem: str, *, is_refusal: bool = False, retry_after: str = "") -> None:
        super().__init__(problem)
        self.is_refusal = is_refusal
        """The receiver is up and will not take this message, so an early retry is of no use."""
        is_seconds = retry_after.isascii() and retry_after.isdigit() and len(retry_after) < 10
        self.retry_after = min(int(retry_after), 3600) if is_seconds else 0


@dataclass(frozen=True)
class Message:
    """News of one type, from one run. The run is as it stands now."""

    run: Run
    news: Sequence[Notification]

    @property
    def type(self) -> str:
        return self.news[0].type

    @property
    def calls(self) -> list[Call]:
        return [self.run.call(x) for x in dict.fromkeys(x.call_id for x in self.news) if x]

    @property
    def id(self) -> str:
        """It is the same at every attempt to deliver the same news."""
        return f"msg_{digest(self.run.id, *(f'{x.seq} {x.type}' for x in self.news))}"


class Notifier(ABC):
    """Give one to `journal.subscribe`. It never delays or fails a run."""

    def __init__(
        self, name: str, interest: Interest, console_url: str, all_tenants: bool = True
    ) -> None:
        """Processes that use the same `name` share the deliveries."""
        parts = urlsplit(console_url)
        is_plain = console_url.isprintable() and not set(console_url) & set(" <>|?#@")
        if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
            raise UsageError("Write the console's address as https://HOST or https://HOST/PATH.")
        self.name, self.interest, self.all_tenants = name, interest, all_tenants
        self._console_url = console_url.rstrip("/")

    @abstractmethod
    def send(self, message: Message) -> str | None:
        """Deliver it or raise Undelivered. Return a receipt if the message can be updated."""

    def update(self, receipt: str, run: Run, calls: Sequence[Call]) -> None:
        """Bring the message with this receipt up to date."""
        raise NotImplementedError

    def is_signed(self, body: bytes, headers: Mapping[str, str]) -> bool:
        """Whether a request to the console comes from this notifier's receiver."""
        return False

    def link(self, run: Run, calls: Sequence[Call]) -> str:
        """Opening it asks for a sign-in, and decides nothing."""
        call = next((each for each in calls if each.needs_person), calls[0] if calls else None)
        kind, name = ("calls", call.id) if call else ("runs", run.id)
        return f"{self._console_url}/{kind}/{quote(name, safe='')}"

    def attach(self, journal: Journal) -> None:
        from handrail.integrations.notifying import courier  # which imports this module

        if journal.scope.only is None and not self.all_tenants:
            journal = journal.of_tenant(None)
        courier.start(journal, self)


def interest(events: Names | None, roles: Names | None = None, people: bool = False) -> Interest:
    types = TYPES if events is None else _names(events, "events")
    if unknown := set(types) - set(TYPES):
        raise UsageError(f"There is no event {min(unknown)}. They are: {', '.join(TYPES)}.")
    return Interest(types, people, () if roles is None else _names(roles, "roles"))


def digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _names(given: Names, option: str) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else list(given)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise UsageError(f"A notifier's {option} must be a name or a list of names, not {given!r}.")
    return tuple(sorted(set(names)))
