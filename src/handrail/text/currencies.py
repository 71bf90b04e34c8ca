"""The currencies that are recognised beside an amount."""

import re

CODES = frozenset(
    """AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK DZD EGP EUR GBP HKD HUF IDR ILS INR ISK JPY
    KES KRW MAD MXN MYR NGN NOK NZD PHP PLN RON RUB SAR SEK SGD THB TND TRY TWD UAH USD VND XAF XOF
    XPF ZAR""".split()  # noqa: SIM905
)
SYMBOLS = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "₹": "INR", "¥": "¥"}
_NAMES = {
    "EUR": r"euros?|€",
    "USD": r"dollars?|\$",
    "GBP": r"pounds?|sterling|£",
    "JPY": r"yens?|¥",
    "CNY": r"yuans?|renminbi",
    "CHF": r"francs?",
    "INR": r"rupees?|roupies?|₹",
}


def named_in(text: str) -> set[str]:
    """Return the codes of the currencies in the text. "Dollar" counts as USD."""
    whole = r"(?i)(?<![^\W\d_])(?:{})(?![^\W\d_])"
    named = {
        code for code, name in _NAMES.items() if re.search(whole.format(f"{code}|{name}"), text)
    }
    return named | CODES.intersection(re.findall(r"\b[A-Z]{3}\b", text))
