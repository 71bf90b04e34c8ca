"""What a header or a label means, by the words in `headers.toml`."""

import functools
import re
import tomllib
from importlib import resources
from typing import Any

from handrail.text.words import words
from handrail.toolbox.data.amounts import currency_of

_CURRENCY = re.compile(r"(?<![^\W\d_])([A-Z]{0,2}\$|[€£¥₹]|[A-Za-z]{3,5})(?![^\W\d_])")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ASIDE = re.compile(r"\[[A-Z][a-z][\w ]*\]")  # a shop's name, as in "Price [Leeds]"
_MAX_TITLE = 100


def roles(kind: str) -> list[str]:
    return list(_file()[kind])


@functools.cache
def phrases(name: str) -> frozenset[str]:
    """Return a list under `[words]`, with each phrase as `plain` writes it."""
    return frozenset(map(plain, _file()["words"][name].split(",")))


def plain(text: str) -> str:
    return " ".join(words(text))


def claims(kind: str, title: str) -> dict[str, int]:
    """Return each role that a column with this header could have, with a rank. Zero is surest."""
    known, beginnings = _ranks(kind)
    whole = _key(title[:_MAX_TITLE])
    # "Variation 1 Name" is not "Variation Name": it holds Size, and not Large.
    alike = {role: rank for role, rank in known.get(_bare(title), {}).items() if role != "option"}
    return (
        known.get(whole)
        or alike
        or next((ranks for start, ranks in beginnings if whole.startswith(start)), {})
    )


def is_among(name: str, title: str) -> bool:
    """Whether a header is in a list under `[words]`."""
    return not {_key(title), _bare(title)}.isdisjoint(map(_key, phrases(name)))


def currency_in(title: str) -> str | None:
    return next(filter(None, map(currency_of, _CURRENCY.findall(_spaced(title)))), None)


def tax_in(title: str) -> str | None:
    said = plain(_spaced(title))
    return next((x for x in ("excluded", "included") if pattern(f"tax_{x}").search(said)), None)


@functools.cache
def pattern(*names: str) -> re.Pattern[str]:
    """Return a pattern that finds any phrase of these lists in `plain` text."""
    longest_first = sorted((x for name in names for x in phrases(name)), key=len, reverse=True)
    return re.compile(rf"\b(?:{'|'.join(longest_first)})\b")


@functools.cache
def _file() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("headers.toml").read_text("utf-8"))


@functools.cache
def _ranks(kind: str) -> tuple[dict[str, dict[str, int]], list[tuple[str, dict[str, int]]]]:
    known: dict[str, dict[str, int]] = {}
    beginnings = []
    lists = _file()["words"] | {role: ",".join(tiers) for role, tiers in _file()[kind].items()}
    for role, tiers in _file()[kind].items():
        for rank, tier in enumerate(tiers):
            for phrase in (lists[tier[1:]] if tier[0] == "@" else tier).split(","):
                if phrase.endswith("*"):
                    beginnings.append((_key(phrase), {role: rank}))
                else:
                    known.setdefault(_key(phrase), {}).setdefault(role, rank)
    return known, beginnings


def _key(title: str) -> str:
    return "".join(words(title))


def _spaced(title: str) -> str:
    return _CAMEL_CASE.sub(" ", title[:_MAX_TITLE])


def _bare(title: str) -> str:
    """Return the key of a header without its currency, its tax and the words that are ignored."""
    said = _CURRENCY.sub(lambda found: " " if currency_of(found[0]) else found[0], _spaced(title))
    said = plain(_ASIDE.sub(" ", said))
    return pattern("tax_excluded", "tax_included", "ignored").sub("", said).replace(" ", "")
