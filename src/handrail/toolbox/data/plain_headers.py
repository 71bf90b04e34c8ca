"""Finding the header of a table whose columns have no known names, by the shape of its rows."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from handrail.toolbox.data import notations, timestamps
from handrail.toolbox.data.headers import MAX_COLUMNS, Header

_YEAR = re.compile(r"(19|20)\d\d")
_SEPARATORS = set(",;|")


@dataclass
class PlainHeader(Header):
    fit: tuple[int, ...] = ()

    @property
    def merit(self) -> tuple[int, ...]:
        return self.fit


class _Line:
    def __init__(self, number: int, cells: Sequence[object]) -> None:
        self.number, self.width = number, len(cells)
        self.texts = [" ".join(str(cell).split()) for cell in cells]
        while self.texts and not self.texts[-1]:
            self.texts.pop()
        filled = [text for text in self.texts[: MAX_COLUMNS + 1] if text]
        self.filled, self.values = len(filled), sum(map(_is_value, filled))
        # Years and days can head the columns of a cross table.
        periods = [x for x in filled[1:] if _YEAR.fullmatch(x) or timestamps.read(x)]
        is_cross = self.values == len(periods) == len(set(periods)) > 1 and filled[-1] in periods
        is_cross = is_cross and (len(periods) > 2 or all(map(_YEAR.fullmatch, periods)))
        is_caption = any(text.endswith(":") for text in filled) and not filled[-1].endswith(":")
        self.is_labels = (is_cross or not self.values) and not is_caption


def find(rows: Iterable[tuple[int, Sequence[object]]]) -> Header | None:
    """Return the first row of labels that is about as wide as the table."""
    lines = [_Line(*row) for row in rows if any(row[1]) and not str(row[1][0]).startswith("```")]
    lines = [line for line in lines if not "".join(line.texts).startswith("sep=")]
    most = max((line.filled for line in lines), default=0)
    wide = [line for line in lines if 2 * line.filled > most]
    start = next((at for at, line in enumerate(wide) if line.is_labels), None)
    if start is None:
        return None
    best = wide[start]
    for line, below in itertools.pairwise([*wide[start + 1 :], None]):
        if line is None or not line.is_labels or not _outdoes(line, best, below):
            break
        best = line
    # A full row of values right above shows that the labels are a record, in a file with no header.
    if any(x.values and x.filled >= best.filled and x.number + 1 == best.number for x in wide):
        return None
    body = [line for line in lines if line.number > best.number]
    if len(best.texts) == 1 and body and _SEPARATORS & {*best.texts[0]} & {*body[0].texts[0]}:
        return None  # whole lines, which were split at the wrong character
    is_even = len(best.texts) > 1 and 2 * sum(x.width >= best.width for x in body) >= len(body)
    fit = (is_even, sum(line.values for line in body), -best.number, best.filled)
    return PlainHeader(best.number, best.texts, width=best.width, fit=fit)


def _outdoes(line: _Line, above: _Line, below: _Line | None) -> bool:
    """Whether a row of labels is the header, and the one above only a title or a row of groups."""
    has_values_below = bool(below and below.values)
    if line.filled > above.filled:
        return has_values_below or len(line.texts) > len(above.texts)
    return has_values_below and line.filled == above.filled and line.number > above.number + 1


def _is_value(text: str) -> bool:
    return bool(notations.number(text).readings or timestamps.read(text))
