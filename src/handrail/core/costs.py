"""What a model's tokens cost, and how much a person or a tenant may spend on them."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Literal

from handrail.core.errors import UsageError
from handrail.core.values import MAX_PERIOD, Usage, dollars

Amount = Decimal | float | str


@dataclass(frozen=True)
class Price:
    """A model's rates, in US dollars for a million tokens."""

    input: Amount
    """The rate for input that no cache served."""
    output: Amount
    """The rate for output, reasoning included."""
    _: KW_ONLY
    cache_read: Amount | None = None
    """The rate for input that was read from a cache. The default is the `input` rate."""
    cache_write: Amount | None = None
    """The rate for input that was written to a cache. The default is the `input` rate."""
    cache_write_1h: Amount | None = None
    """The rate for input that is cached for an hour. The default is the `cache_write` rate."""

    def __post_init__(self) -> None:
        for name, rate in vars(self).items():
            if rate is not None or name in ("input", "output"):
                object.__setattr__(self, name, _checked(rate, f"A price's {name} rate"))

    def cost(self, usage: Usage) -> Decimal | None:
        """The cost of one request, or None if its tokens were not reported."""
        if not usage.is_countable:
            return None
        write = self.input if self.cache_write is None else self.cache_write
        parts = (
            (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, self.input),
            (usage.cached_tokens, self.input if self.cache_read is None else self.cache_read),
            (usage.cache_write_tokens - usage.cache_write_1h_tokens, write),
            (
                usage.cache_write_1h_tokens,
                write if self.cache_write_1h is None else self.cache_write_1h,
            ),
            (usage.output_tokens, self.output),
        )
        return dollars(sum(count * Decimal(rate) for count, rate in parts) / Decimal(1_000_000))


@dataclass(frozen=True)
class SpendingCap:
    """The most that each principal, or each tenant, may spend on models within a period."""

    limit: Amount
    """The amount in US dollars. No request starts once this much has been spent."""
    _: KW_ONLY
    per: timedelta
    """The period. It is a sliding window that ends at the time of each request."""
    each: Literal["principal", "tenant"] = "principal"
    """Whose spending is added up. All runs that have no tenant count as one tenant."""
    at_once: int = 10
    """How many of their requests may be under way together. Any others wait for their turn.

    A request's cost is known only when it ends, so the cap can be passed by this many requests.
    """

    def __post_init__(self) -> None:
        object.__setattr__(self, "limit", _checked(self.limit, "A spending cap's limit"))
        if not (isinstance(self.per, timedelta) and timedelta() < self.per <= MAX_PERIOD):
            raise UsageError("Give a spending cap's per as a timedelta: above 0, up to ten years.")
        if self.each not in ("principal", "tenant"):
            raise UsageError(
                f'A spending cap is for each "principal" or "tenant", not {self.each!r}.'
            )
        if type(self.at_once) is not int or self.at_once < 1:
            raise UsageError("A spending cap's at_once must be a whole number from 1 up.")


def _checked(given: object, what: str) -> Decimal:
    if (amount := dollars(given)) is None:
        raise UsageError(f"{what} must be a number of US dollars from 0 up, not {given!r}.")
    return amount


def checked_prices(given: Mapping[str, Price | str] | None) -> dict[str, Price | str]:
    if given is not None and not (
        isinstance(given, Mapping)
        and all(isinstance(name, str) and isinstance(x, Price | str) for name, x in given.items())
    ):
        raise UsageError('Write prices as {"MODEL": Price(input=..., output=...)}.')
    return dict(given or {})


def checked_caps(given: Iterable[SpendingCap]) -> tuple[SpendingCap, ...]:
    if isinstance(given, Iterable):
        caps = tuple(given)
        if all(isinstance(cap, SpendingCap) for cap in caps):
            return caps
    raise UsageError("Write caps as [SpendingCap(5, per=timedelta(days=1))].")
