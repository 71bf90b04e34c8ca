"""How sure the model was of what it wrote. A grammar makes a guess look like any other call."""

import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from handrail.formats.wire import Json
from handrail.text import exact_json

_CERTAIN = 0.9
_CALL = re.compile(r'\{"name": "([^"]+)", "arguments": ')


@dataclass(frozen=True)
class Token:
    text: str
    odds: dict[str, float]
    """The probabilities of this token and the likeliest others, before the grammar applies."""


@dataclass(frozen=True)
class CallOdds:
    calling: float = 1
    """The probability that the model would make any call."""
    offered: float = 1
    """The probability that it would name an offered tool, and not one that it wishes it had."""
    chosen: float = 1
    """The probability that it would name this tool."""
    certain: frozenset[str] = frozenset()
    """The parameters for which it would hardly have written anything else."""
    values: float = 1
    """The probability that it would give all these values."""


def tokens_in(whole: Json) -> list[Token]:
    return [
        Token(
            each["token"],
            {x["token"]: math.exp(x["logprob"]) for x in (*each["top_logprobs"], each)},
        )
        for each in whole["choices"][0]["logprobs"]["content"]
    ]


def of_word(tokens: Sequence[Token], word: str, other: str) -> float | None:
    """Return the odds that the reply is `word` and not `other`, or None if neither is likely."""
    first = [(text.strip().lower(), x) for each in tokens[:1] for text, x in each.odds.items()]
    ours, theirs = (sum(x for text, x in first if text == each) for each in (word, other))
    return ours / (ours + theirs) if ours + theirs else None


def of_calls(
    tokens: Sequence[Token], calls: Sequence[tuple[str, dict[str, Any]]], names: Collection[str]
) -> list[CallOdds]:
    written = _Written(tokens)
    found = list(_CALL.finditer(written.text))
    if [each[1] for each in found] != [name for name, _ in calls]:
        return [CallOdds()] * len(calls)
    every: list[CallOdds] = []
    doubted: set[tuple[str, str]] = set()  # after one guess, the next call's is only imitation
    for each, (name, given) in zip(found, calls, strict=True):
        values = {key: written.odds_of_value(key, given[key], each.end()) for key in given}
        doubted |= {(name, key) for key in given if values[key] < _CERTAIN}
        every.append(
            CallOdds(
                written.odds(0, found[0].start() + 1),
                written.odds_of_any(names, *each.span(1)),
                written.odds(*each.span(1)),
                frozenset(key for key in given if (name, key) not in doubted),
                math.prod(values.values()),
            )
        )
    return every


class _Written:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self.text = "".join(each.text for each in tokens)
        starts = itertools.accumulate((len(each.text) for each in tokens), initial=0)
        self._placed = list(zip(starts, tokens, strict=False))

    def odds(self, start: int, end: int) -> float:
        return math.prod(each.odds[each.text] for _, each in self._between(start, end))

    def odds_of_any(self, names: Collection[str], start: int, end: int) -> float:
        def fits(before: str, text: str) -> bool:
            is_shortened = text.startswith('"')
            return is_shortened or any(f'{name}",'.startswith(before + text) for name in names)

        return math.prod(
            sum(x for text, x in each.odds.items() if fits(self.text[start:at], text))
            for at, each in self._between(start, end)
        )

    def odds_of_value(self, key: str, value: Any, after: int) -> float:
        label, text = f"{exact_json.dumps(key)}: ", exact_json.dumps(value)
        if (start := self.text.find(label + text, after)) < 0:
            return 0
        start += len(label)
        if not isinstance(value, str):
            return self.odds(start - 1, start + len(text))
        first = next((each for _, each in self._between(start + 1, start + len(text))), None)
        # Torn between "California" and "CA", it is sure of the thing.
        odds = first.odds.items() if first else ()
        alike = sum(x for text, x in odds if text[:1].lower() == value[:1].lower())
        return alike * self.odds(start + 2, start + len(text) - 1)

    def _between(self, start: int, end: int) -> Iterator[tuple[int, Token]]:
        return ((at, each) for at, each in self._placed if start <= at < end)
