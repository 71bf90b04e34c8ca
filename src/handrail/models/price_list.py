"""Public prices, from the data that ships inside genai-prices. Nothing is ever fetched.

A price is found by the server's address first. A model's name alone proves nothing, since a proxy
or a self-hosted server can answer to any name.
"""

import functools
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from handrail.core.values import Usage, dollars
from handrail.formats.wire import Json

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# The list knows these clouds, but what answers at such an address is the customer's own.
_CUSTOMERS_OWN = re.compile(r"\.modal\.|databricks|azure-api\.net|/endpoints/\d")
_STANDARD_TIERS = (None, "", "default", "standard", "auto", "on_demand")
_ALIASES = {"gemini": "google", "bedrock": "aws"}


@dataclass(frozen=True)
class Listing:
    """One model in one provider's list."""

    provider: "Provider"
    model: "ModelInfo"

    def cost(self, usage: Usage, tier: str = "") -> Decimal | None:
        """The cost of one request. The size of its input decides the long-context rate."""
        import genai_prices

        if not usage.is_countable:
            return None
        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_5m_tokens=usage.cache_write_tokens - usage.cache_write_1h_tokens,
            cache_write_1h_tokens=usage.cache_write_1h_tokens,
            output_reasoning_tokens=min(usage.reasoning_tokens, usage.output_tokens),
        )
        context = {"service_tier": tier, "speed": tier} if tier else None
        try:
            priced = self.model.calc_price(
                counts, self.provider, genai_request_timestamp=_now(), price_context=context
            )
        except ValueError:  # its rates need a count that the reply does not give
            return None
        return dollars(priced.total_price)


@dataclass(frozen=True, eq=False)
class PriceList:
    """The prices of one provider."""

    provider: "Provider"

    @property
    def reports_cost(self) -> bool:
        """Whether each reply says, in US dollars, what it has cost."""
        return self.provider.id == "openrouter"

    def cost(self, usage: Usage, asked_for: str, body: Json) -> Decimal | None:
        """The cost of the reply `body`, by the model that it says gave it."""
        if self.reports_cost and (reported := _reported(body.get("usage") or {})) is not None:
            return reported
        served = str(body.get("model") or asked_for)[:200]
        if served in asked_for:  # Bedrock's reply leaves out the region, which changes the price
            listing = find(self, asked_for) or find(self, served)
        else:
            is_snapshot = re.fullmatch(re.escape(asked_for) + r"-[\d-]{4,10}", served)
            listing = find(self, served) or (find(self, asked_for) if is_snapshot else None)
        return listing.cost(usage, tier_of(body)) if listing else None


@functools.lru_cache(256)
def at(address: str) -> PriceList | None:
    """The list of the provider at this address. The first call is slow, since it loads them all."""
    if not may_be_listed(address):
        return None
    origin = f"https://{urlsplit(address).hostname}"
    for provider in _providers():
        found = re.match(provider.api_pattern, address)
        if found and found.end() >= len(origin):  # so not api.openai.com.example.org
            return PriceList(provider)
    return None


def may_be_listed(address: str) -> bool:
    return address.startswith("https://") and not _CUSTOMERS_OWN.search(address)


@functools.lru_cache(1024)
def find(prices: PriceList, name: str) -> Listing | None:
    model = prices.provider.find_model(name.removeprefix("models/"), all_providers=_providers())
    if model is None:
        return None
    rates = model.get_prices(_now())
    # The library counts a missing rate as free.
    is_whole = rates.input_mtok is not None and rates.output_mtok is not None
    return Listing(prices.provider, model) if is_whole or name.endswith(":free") else None


@functools.lru_cache(256)
def named(name: str) -> Listing | None:
    """The listing for a name such as `anthropic:claude-sonnet-5-6`."""
    kind, _, model = name.partition(":")
    provider = next((x for x in _providers() if x.id == _ALIASES.get(kind, kind)), None)
    return find(PriceList(provider), model) if provider else None


def tier_of(body: Json) -> str:
    """The speed or service tier that a reply names, unless it is the standard one."""
    usage = body.get("usage") or {}
    given = (usage.get("speed"), usage.get("service_tier"), body.get("service_tier"))
    tier = next((x for x in given if x not in _STANDARD_TIERS), "")
    return tier if isinstance(tier, str) and re.fullmatch(r"[a-z_]{1,30}", tier) else ""


def _reported(usage: Json) -> Decimal | None:
    """With the customer's own key, OpenRouter's `cost` is only its fee."""
    parts: list[Any] = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    amounts = [amount for part in parts if (amount := dollars(part)) is not None]
    return dollars(sum(amounts)) if len(amounts) == len(parts) else None


def _now() -> datetime:
    return datetime.now(UTC)


def _providers() -> "list[Provider]":
    from genai_prices.data import providers  # slow to import

    return providers
