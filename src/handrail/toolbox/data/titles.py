"""What a column's name says of its numbers, for imported and live tables alike."""

from collections.abc import Sequence

from handrail.text.words import name_words
from handrail.toolbox.data.notations import vocabulary


def says(title: str, *kinds: str) -> bool:
    """Whether the title has a word from one of these lists of `column_types.toml`."""
    return any(not vocabulary()[kind].isdisjoint(name_words(title)) for kind in kinds)


def is_count(title: str) -> bool:
    """Whether the title names a quantity, as "Total quantity" does and "Price per kg" not."""
    return says(title, "count") and not says(title, "price")


def is_code(title: str) -> bool:
    """Whether the column's digits name something, so that it makes no sense to add them."""
    known, words = vocabulary(), [word for word in name_words(title) if not word.isdigit()]
    if not words or "of" in words:  # as in "No. of guests"
        return title == "#"
    first, last = words[0], words[-1]
    if last in known["code_last"] or last.endswith(tuple(known["code_ending"])):
        return True
    is_counted = says(last, "count", "money", "price")  # as in "N items"
    return title.endswith("#") or (first in known["code_first"] and not is_counted)


def currency_column(amount: str, currencies: Sequence[str], columns: Sequence[str]) -> str | None:
    """Return which of the `currencies` an amount is in. `columns` has all, in the table's order.

    "Cost currency" belongs to "Cost". Other amounts go with a plain "Currency", or with the nearest
    of several. "Original currency" belongs to "Original amount" alone, if there is such a column.
    """

    def shared(currency: str, name: str) -> int:
        return sum(any(x.startswith(word) for x in name_words(name)) for word in whose(currency))

    def is_taken(currency: str) -> bool:
        is_foreign = not vocabulary()["foreign"].isdisjoint(whose(currency))
        return is_foreign and any(shared(currency, x) for x in columns if x not in currencies)

    def rank(currency: str) -> tuple[int, int, float]:
        own, words, at = shared(currency, amount), whose(currency), columns.index(currency)
        distance = abs(at - columns.index(amount) - 0.25)  # of two neighbours, the one after it
        return -own, len(words) - own, at if words else distance

    possible = (each for each in currencies if shared(each, amount) or not is_taken(each))
    return min(possible, key=rank, default=None)


def whose(currency: str) -> set[str]:
    """Return the words that tell a column of currencies from others, also in "Fremdwährung"."""
    ends = vocabulary()["currency"]
    words = (min((word.removesuffix(x) for x in ends), key=len) for word in name_words(currency))
    return {word for word in words if word.isalpha()} - {"code", "id", "iso", "of"}
