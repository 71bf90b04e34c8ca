"""The currencies that are recognised beside an amount."""

CODES = frozenset(
    """AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK DZD EGP EUR GBP HKD HUF IDR ILS INR ISK JPY
    KES KRW MAD MXN MYR NGN NOK NZD PHP PLN RON RUB SAR SEK SGD THB TND TRY TWD UAH USD VND XAF XOF
    XPF ZAR""".split()  # noqa: SIM905
)
SYMBOLS = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "₹": "INR", "¥": "¥"}
