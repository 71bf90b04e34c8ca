"""Share prices from Finnhub."""

import math
import os
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field

from handrail.core.errors import ToolError
from handrail.text import notices
from handrail.toolbox import web
from handrail.tools.tool import Tool, tool

_SERVICE = "The stock price service"
# A quote names no currency, so only listings that are known to be in dollars are asked for.
_US_SYMBOL = re.compile(r"[A-Z]{1,5}(\.[ABC])?")


def stock_tool(
    *, api_key: str | None = None, base_url: str | None = None, seconds: float = 8
) -> Tool[..., dict[str, Any]]:
    """Build `get_stock_price`, which asks Finnhub for the latest price of a US listing.

    A symbol has up to five letters and may have a share class, as in `AAPL` or `BRK.B`. Anything
    else is refused, and nothing is sent. Finnhub answers with zeros both for an unknown symbol and
    when it is busy. The call then fails and names both causes, so a price of 0 is never returned.

    Args:
        api_key: Finnhub's key. The default is `FINNHUB_API_KEY`. With no key, every call fails.
        base_url: Another address for the service. The default is `FINNHUB_BASE_URL`, if it is set.
        seconds: How long a request may take.
    """
    key = (api_key or os.environ.get("FINNHUB_API_KEY", "")).strip()
    base = base_url or os.environ.get("FINNHUB_BASE_URL") or "https://finnhub.io/api/v1"
    url = web.checked_url(base, "the stock price service") + "/quote"

    @tool(effect="read", trusted=True)
    def get_stock_price(symbol: Annotated[str, Field(max_length=20)]) -> dict[str, Any]:
        """Get the latest share price of a company on the US stock market.

        Use it when the user asks what a share is worth now. Do not use it for past prices, other
        markets, currencies or products in a shop. Returns the price, its currency and the time of
        the quote. An unknown symbol is an error.

        Args:
            symbol: The ticker symbol, such as AAPL, not the company's name.
        """
        if not key:
            raise ToolError(f"{_SERVICE} is not configured: FINNHUB_API_KEY is not set.")
        ticker = symbol.strip().upper().removeprefix("$").replace("-", ".")
        if not _US_SYMBOL.fullmatch(ticker):
            raise ToolError("That is not a US ticker symbol. Other markets are not covered.")
        quote = web.get_object(
            _SERVICE, url, seconds, params={"symbol": ticker}, headers={"X-Finnhub-Token": key}
        )
        try:
            price, moment = quote["c"], quote["t"]
            if not price or not moment:  # Finnhub sends zeros for an unknown symbol, and under load
                raise ToolError(notices.no_quote(ticker))
            if not 0 < price < math.inf:
                raise web.unreadable(_SERVICE)
            quoted = datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")
        except (KeyError, TypeError, ValueError, OverflowError, OSError):
            raise web.unreadable(_SERVICE) from None
        return {"symbol": ticker, "price": price, "currency": "USD", "timestamp": quoted}

    return get_stock_price
