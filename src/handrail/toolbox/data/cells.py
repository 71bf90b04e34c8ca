"""What the readers of all spreadsheet formats share: how a cell is given, and how they fail."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime, time
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from handrail.core.errors import DataError
from handrail.text.strings import shorten
from handrail.toolbox.data.amounts import NumericCell, currency_of

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
NO_RESULT = "(a formula that was saved without its result)"
NEEDS_PASSWORD = "as a workbook, needs a password. Save a copy without one."

Cell = str | NumericCell
Rows = Iterator[tuple[int, list[Cell]]]


class Tab(NamedTuple):
    is_visible: bool
    size: int | None
    """The number of the last row, which serves only to show progress."""


class Book(Protocol):
    sheets: dict[str, Tab]

    def rows(self, title: str) -> Rows: ...


def cell(value: Any, style: str = "General") -> Cell:
    """Convert a value that has an Excel number format. Dates and times become ISO 8601 text."""
    if value is None or isinstance(value, str):
        return (value or "").replace("_x000D_", "").strip()
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # A spreadsheet shows 15 digits. Those beyond are the noise of binary arithmetic.
    text = str(value) if isinstance(value, int) else f"{Decimal(f'{value:.15g}'):f}"
    if style == "General":
        return NumericCell(text, None)
    style = style.replace("\\", "")
    if "%" in re.sub(r'"[^"]*"', "", style):  # 0.2 is shown as 20%, and so it is in a CSV file
        return NumericCell(f"{Decimal(text).scaleb(2):f}", "%")
    scale = re.search(r"[kKM] ?(?:[€£$]|EUR|USD)", style)
    if scale and not re.search(r"[0#],(?![0#,])|,,", style):  # which would scale only what is shown
        return f"{text} {scale[0]}"
    marks = re.findall(r"[A-Z]{0,2}\$|[€£¥₹]|[A-Z]{3}", style.replace("[$", "["))
    currency = next(filter(None, map(currency_of, marks)), None)
    return NumericCell(text.zfill(len(style)) if not style.strip("0") else text, currency)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # a damaged file can make a reader raise anything
        raise DataError(
            f"as a workbook, cannot be read ({shorten(str(error) or 'it is damaged', 100)}). "
            "Save it again as .xlsx, with no password."
        ) from None
