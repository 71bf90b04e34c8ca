"""Small immutable values that every layer shares."""

import functools
import json
import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from handrail.core.errors import UsageError
from handrail.text import exact_json

Effect = Literal["read", "write", "irreversible"]
Schema = dict[str, Any]
ChosenLimits = tuple[tuple[str, int | float | str], ...]
FigureKind = Literal["number", "amount", "date", "time", "address", "url", "identifier", "claim"]
FigureSource = Literal["user", "instructions", "attached", "result", "worked out"]

CONSOLE_ROLES = ("ask", "approve", "audit", "complete")
MAX_PERIOD = timedelta(days=3660)
MAX_SMALL_JSON, _MAX_DEPTH = 64_000, 20

# The kinds of file that every provider takes, each with its largest size in base64.
_SENDABLE = {f"image/{kind}": 5_000_000 for kind in ("png", "jpeg", "gif", "webp")}
_SENDABLE["application/pdf"] = 20_000_000


@dataclass(frozen=True)
class Principal:
    """A person who asks or decides. Handrail believes it, so you must authenticate them."""

    id: str
    """The name or id by which your application knows the person."""
    roles: tuple[str, ...] = ()
    """The roles that rules can ask for. Give them as any collection of strings."""
    tenant: str | None = None
    """The organisation that the person belongs to. Those with none form a tenant of their own."""
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """JSON data for rules and tools, such as a customer's number. It is recorded with each run."""

    if TYPE_CHECKING:  # the roles are kept as a tuple, but may be given as any collection

        def __init__(
            self,
            id: str,
            roles: Collection[str] = (),
            tenant: str | None = None,
            attributes: Mapping[str, Any] = ...,
        ) -> None: ...

    def __post_init__(self) -> None:
        is_text = all(isinstance(part, str) and part for part in (self.id, *self.roles))
        if not is_text or isinstance(self.roles, str):
            raise UsageError('Write a principal as Principal("alice", roles=["support"]).')
        if not (self.tenant is None or (isinstance(self.tenant, str) and self.tenant.strip())):
            raise UsageError(f"A principal's tenant must be a name, not {self.tenant!r}.")
        object.__setattr__(self, "roles", tuple(sorted(set(self.roles))))
        object.__setattr__(self, "attributes", small_json(self.attributes, "attributes"))

    def is_same(self, other: "Principal | None") -> bool:
        """Whether both are one person, whatever their roles and attributes."""
        return other is not None and (self.id, self.tenant) == (other.id, other.tenant)


def tenant_of(principal: Principal | None) -> str | None:
    return principal.tenant if principal else None


def small_json(given: Mapping[str, Any], what: str) -> dict[str, Any]:
    """Copy a mapping that is to be stored. Raises UsageError unless it would come back the same."""

    def copied(value: Any, path: str, depth: int) -> Any:
        if depth and isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {key: copied(x, f"{path}[{key!r}]", depth - 1) for key, x in value.items()}
        if depth and isinstance(value, list | tuple):
            return [copied(x, f"{path}[{at}]", depth - 1) for at, x in enumerate(value)]
        if isinstance(value, str | int | float | None) and exact_json.is_plain(value):
            return json.loads(json.dumps(value))  # as an enum's plain value
        raise UsageError(
            f"{path} cannot be stored. Use text, finite numbers, True, False, None, lists, and "
            f"dicts with text keys, up to {_MAX_DEPTH} levels deep."
        )

    if not isinstance(given, Mapping):
        raise UsageError(f"Give {what} as a dict, not {type(given).__name__}.")
    result: dict[str, Any] = copied(given, what, _MAX_DEPTH)
    if result and len(json.dumps(result)) > MAX_SMALL_JSON:
        raise UsageError(f"The JSON of {what} may have up to {MAX_SMALL_JSON:,} characters.")
    return result


def check_principal(given: object) -> None:
    if not isinstance(given, Principal | None):
        raise UsageError(f"Write the principal as Principal({given!r}).")


def dollars(given: object) -> Decimal | None:
    """An amount from 0 up to a trillion, to 12 decimal places. It is None for anything else."""
    try:
        amount = Decimal(str(given))
        if not 0 <= amount <= 10**12:
            return None
    except ArithmeticError:
        return None
    return Decimal(f"{amount.copy_abs():.12f}".rstrip("0"))


class _Default(int):
    """A limit that nobody chose. It lets `Limits(steps=3)` for a run leave the agent's others."""


@dataclass(frozen=True)
class Limits:
    """How much one run may use. At a limit it fails, and can be resumed under a higher one."""

    steps: int = _Default(25)
    """The most requests to the model."""
    calls: int = _Default(100)
    """The most tool calls that the model may ask for, refused ones included."""
    tokens: int = _Default(1_000_000)
    """The most input and output tokens over all requests. It is checked before each request."""
    seconds: float = _Default(600)
    """The most time spent on the model and on tools.

    Tools that declare a long `timeout` do not count, nor does the first download of an embedded
    model. An effect that has started gets its whole timeout.
    """
    result_bytes: int = _Default(32_000)
    """How much of one result the model sees at once. The journal keeps the whole result.

    The embedded model lowers it to two bytes for every three tokens of its context.
    """
    history_tokens: int = _Default(150_000)
    """The size of request past which the oldest exchanges are left out.

    Each cut is recorded as an event. It leaves out the older half of a given `history`, or all of
    it if that is the smaller part of the request. Later cuts leave out the older half of the
    earlier runs, then the older steps of this run, and then shorten this run's results.
    """
    listed_tools: int = _Default(64)
    """With more tools than this, the model searches for them instead of being sent them all."""
    rule_seconds: float = _Default(10)
    """How long a call's conditions and check may take together. Its preview gets as long again."""
    cost: Decimal | float | str | None = None
    """US dollars over all requests, checked before each request. By default there is no limit.

    Give `math.inf` to free one run from its agent's limit.
    """

    def __post_init__(self) -> None:
        if self.cost is not None:
            is_lifted = str(self.cost) in ("inf", "Infinity")
            if not (amount := Decimal("Infinity") if is_lifted else dollars(self.cost)):
                raise UsageError(f"Limits.cost must be US dollars above 0, not {self.cost!r}.")
            object.__setattr__(self, "cost", amount)
        for limit in (each for each in fields(self) if each.name != "cost"):
            value = getattr(self, limit.name)
            if not isinstance(value, int | float) or not 0 < value < math.inf:
                raise UsageError(f"Limits.{limit.name} must be finite and above 0, not {value!r}.")

    @property
    def chosen(self) -> ChosenLimits:
        """The limits that were given, and not left at their defaults."""
        given = ((name, x) for name, x in vars(self).items() if not isinstance(x, _Default | None))
        return tuple((name, str(x) if name == "cost" else x) for name, x in given)

    @property
    def dollars(self) -> Decimal | None:
        """The limit on cost, or None if there is none."""
        return self.cost if isinstance(self.cost, Decimal) and self.cost.is_finite() else None


@dataclass(frozen=True)
class Usage:
    """Tokens as the provider counted them, and what they cost."""

    input_tokens: int = 0
    """All input, cached or not."""
    output_tokens: int = 0
    """All output, reasoning included."""
    cached_tokens: int = 0
    """The part of the input that was read from a cache."""
    cache_write_tokens: int = 0
    """The part of the input that was written to a cache."""
    cache_write_1h_tokens: int = 0
    """The part of `cache_write_tokens` that is kept for an hour, which costs more."""
    reasoning_tokens: int = 0
    """The part of the output that was reasoning, if the provider says so."""
    cost: Decimal | None = None
    """The cost in US dollars, at the prices of the time. It is None if any part is unknown."""

    @property
    def total_tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    @property
    def is_countable(self) -> bool:
        """Whether the counts can be priced. Every request has input, so 0 means unreported."""
        fresh = self.input_tokens - self.cached_tokens - self.cache_write_tokens
        short = self.cache_write_tokens - self.cache_write_1h_tokens
        parts = (self.output_tokens, self.cached_tokens, self.cache_write_1h_tokens, fresh, short)
        return self.input_tokens > 0 and min(parts) >= 0 and self.total_tokens < 10**12

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            self.cache_write_1h_tokens + other.cache_write_1h_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )


NOTHING_USED = Usage(cost=Decimal())


class Spent(NamedTuple):
    """What counts against the Limits."""

    steps: int = 0
    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    cost: Decimal = Decimal()
    unpriced: int = 0
    """How many of the runs have an unknown cost, which `cost` leaves out."""

    def plus(self, other: "Spent", less: "Spent | None" = None) -> "Spent":
        return Spent(*[a + b - c for a, b, c in zip(self, other, less or Spent(), strict=True)])  # type: ignore[operator]


@dataclass(frozen=True)
class ToolSpec:
    """What a model is told about a tool."""

    name: str
    """The name by which the model asks for the tool."""
    description: str
    """The text that tells the model what the tool does."""
    input_schema: Schema
    """The JSON Schema of the tool's arguments."""
    output_schema: Schema = field(default_factory=dict)
    """The shape of the result, for models that are told about their tools in the prompt."""

    @functools.cached_property
    def as_json(self) -> str:
        """The definition as the journal stores it."""
        return json.dumps(asdict(self), separators=(",", ":"))


@dataclass(frozen=True)
class Declaration:
    """What a tool's author says it does. The policy decides on this, never on a name."""

    effect: Effect = "irreversible"
    trusted: bool = False
    outbound: bool = False
    targets: tuple[str, ...] = ()
    idempotent: bool = False
    assumed: bool = False
    """The author named no effect, so the worst is assumed."""
    delegates: bool = False
    """The tool is an agent, whose own calls each pass the gate."""


@dataclass(frozen=True)
class Attachment:
    """A file in a result or with a prompt, as it is stored and sent."""

    name: str
    media_type: str
    base64: str = field(repr=False)

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def can_be_sent(self) -> bool:
        """A file that providers refuse would fail every later request of its conversation."""
        return 0 < len(self.base64) <= _SENDABLE.get(self.media_type, -1)

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True)
class Cut:
    """What a model is no longer shown of a conversation."""

    runs: int = 0
    """The first runs, whole."""
    steps: int = 0
    """The first replies of the next run, each with its results. Its prompt stays."""
    result_bytes: int | None = None
    """All but this much of each result of that run."""
    files: int = 0
    """The files in the results of this many calls."""
    given_files: int = 0
    """The files that came with the prompts and history of this many runs."""
    history: int = 0
    """The first steps of the history that the conversation began with."""


@dataclass(frozen=True)
class Origin:
    """Where one target of a call came from."""

    parameter: str
    """The name of the argument that holds the target."""
    value: str
    """The target, as JSON."""
    source: Literal["user", "listed", "number", "attached", "result", "none"]
    """Where the value was found. `number` means that the user typed it, perhaps for another use."""
    tool: str = ""
    """The tool in whose result the value first appeared."""
    call_id: str = ""
    """The call in whose result the value first appeared."""
    is_link: bool = False
    """It is a link inside an argument, and not a whole one."""

    @property
    def is_vouched_for(self) -> bool:
        return self.source in ("user", "listed")


@dataclass(frozen=True)
class Figure:
    """A number, amount, date, address, URL, identifier or claim of action that a model wrote."""

    text: str
    """The figure as the model wrote it."""
    kind: FigureKind
    """What sort of figure it is."""
    start: int
    """The index of the figure's first character in the answer, or in the argument."""
    end: int
    """The index just past the figure's last character."""
    source: FigureSource | None = None
    """The kind of source that supports the figure, or None if nothing does."""
    call_id: str = ""
    """The id of the call whose result holds the figure."""
    tool: str = ""
    """The name of that call's tool."""
    parameter: str = ""
    """The argument that holds it, for a figure in a call."""
    reason: str = ""
    """Why it has no source, in a sentence, with the value that the data holds if there is one."""
    record: str = ""
    """The record of the result that holds the figure. It is empty if that cannot be told."""
    field: str = ""
    """The field of that record. It is empty if that cannot be told, as in prose."""
    working: str = ""
    """How it follows from other figures, as in "240 * 12% = 28.8", if code has worked it out."""

    @property
    def is_confirmed(self) -> bool:
        """Whether its place or its working was checked, and not only that it occurs in a source."""
        return bool(self.source and (self.record or self.field or self.working))

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Charge:
    """What a call takes from one budget, or a reply from one spending cap."""

    account: str
    amount: str
    seconds: float | None = None
    """The budget's window. It is None for a budget per run, and in journals before format 3."""


@dataclass(frozen=True)
class Lease:
    """Which process runs a call, and until when. It only tells "running elsewhere" from "died"."""

    host: str
    pid: int
    token: str
    seconds: float
    namespace: int = 0
    """That of its `pid`, on Linux. Two containers can have the same host name."""
