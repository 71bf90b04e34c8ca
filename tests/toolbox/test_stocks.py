import pytest

from handrail import ToolError
from handrail.toolbox import stock_tool
from tests.support.services import FINNHUB_KEY


@pytest.mark.parametrize(("typed", "symbol"), [(" aapl", "AAPL"), ("BRK-B", "BRK.B")])
def test_a_quote(typed, symbol, services, monkeypatch):
    monkeypatch.setenv("FINNHUB_API_KEY", FINNHUB_KEY)
    quote = {"price": 261.74, "currency": "USD", "timestamp": "2030-03-17T17:46:40Z"}
    assert stock_tool()(typed) == {"symbol": symbol} | quote
    assert services.requests[0][:2] == ("/quote", {"symbol": symbol})  # no key in the address


@pytest.mark.parametrize(
    ("key", "symbol", "reply", "message"),
    [
        (FINNHUB_KEY, "NOPE", None, "no price for NOPE.*busy.*does not know"),
        (FINNHUB_KEY, "AAPL", (200, {"c": 0, "pc": 0, "t": 0}), "no price for AAPL.*busy"),
        (FINNHUB_KEY, "AAPL", (200, {"c": 0, "pc": 261.7, "t": 1_900_000_000}), "no price"),
        (FINNHUB_KEY, "AAPL", (200, {"c": None, "t": None}), "no price"),
        (FINNHUB_KEY, "MC.PA", None, "not a US ticker"),
        (FINNHUB_KEY, "A&token=x", None, "not a US ticker"),
        (None, "AAPL", None, "FINNHUB_API_KEY is not set"),
        ("wrong", "AAPL", None, "refused access"),
        (FINNHUB_KEY, "AAPL", (429, {"error": "API limit reached."}), "rate limit"),
        (FINNHUB_KEY, "AAPL", (200, {"error": "?"}), "cannot be read"),
        (FINNHUB_KEY, "AAPL", (200, b'{"c": NaN, "t": 1}'), "cannot be read"),
    ],
)
def test_no_price_is_made_up(key, symbol, reply, message, services):
    services.instead["/quote"] = reply
    with pytest.raises(ToolError, match=message):
        stock_tool(api_key=key)(symbol)


@pytest.mark.parametrize("text", ["DE89370400440532", "4111 1111", "Martin", "a.io", "ann is in"])
def test_only_a_ticker_is_sent(text, services):
    with pytest.raises(ToolError, match="not a US ticker"):
        stock_tool(api_key=FINNHUB_KEY)(text)
    assert services.requests == []
