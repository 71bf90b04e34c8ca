"""Showing a tool's result as fields and tables. Its text is never read as Markdown."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from markupsafe import Markup

from handrail.text import escape, exact_json

MOST_VALUES = 400
MOST_CHARACTERS = 10_000
_LONGEST_TEXT, _LONGEST_NAME, _DEEPEST, _MOST_COLUMNS = 3000, 100, 6, 12
_LONGEST_JSON = 1_000_000
_TABLE = Markup(
    '<div class="scroll" tabindex="0" role="group" aria-label="Table">'
    "<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table></div>{}"
)


class Readable(NamedTuple):
    html: Markup
    is_exact: bool
    """Whether `html` shows the text whole, and as it was written."""


def readable(text: str) -> Readable:
    if len(text) <= _LONGEST_JSON:
        with contextlib.suppress(ValueError):
            if isinstance(value := exact_json.loads(text), dict | list):
                return Readable(_Writer().value(value, 0), is_exact=False)
    return Readable(_Writer().value(text, 0), len(text) <= _LONGEST_TEXT)


def fields(record: dict[str, Any], highlighted: str) -> Markup:
    """Show a record. The highlighted field is shown however large the record is."""
    return _Writer().fields(list(record.items()), 0, highlighted)


class _Writer:
    def __init__(self) -> None:
        self._values, self._characters = MOST_VALUES, MOST_CHARACTERS

    @property
    def _has_room(self) -> bool:
        return self._values > 0 and self._characters > 0

    def value(self, value: Any, depth: int) -> Markup:
        self._values -= 1
        if value in ("", [], {}):
            return _note("empty")
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, dict | list):
            return self._text(exact_json.dumps(value))
        if depth >= _DEEPEST:
            return _more(len(value))
        if isinstance(value, exact_json.Ambiguous):
            return self.fields(value.pairs, depth)
        if isinstance(value, dict):
            return self.fields(list(value.items()), depth)
        if _are_alike(value):
            return self._table(value, depth)
        items = [self.value(each, depth + 1) for each in value if self._has_room]
        return Markup("<ul>{}</ul>{}").format(_each("li", items), _more(len(value) - len(items)))

    def fields(
        self, pairs: list[tuple[str, Any]], depth: int, highlighted: str | None = None
    ) -> Markup:
        rows = []
        for name, value in pairs:
            if name == highlighted:
                row = Markup('<div class="found"><dt>{}</dt><dd>{}</dd></div>')
                shown = _Writer().value(value, depth + 1)
                if not isinstance(value, dict | list):
                    shown = _each("mark", [shown])
                rows.append(row.format(self._name(name), shown))
            elif self._has_room:
                row = Markup("<div><dt>{}</dt><dd>{}</dd></div>")
                rows.append(row.format(self._name(name), self.value(value, depth + 1)))
        listed = Markup('<dl class="fields">{}</dl>').format(Markup().join(rows))
        return listed + _more(len(pairs) - len(rows))

    def _table(self, records: list[dict[str, Any]], depth: int) -> Markup:
        names = list(records[0])
        header = _each("th", map(self._name, names))
        rows = [
            _each("td", (self.value(record[name], depth + 1) for name in names))
            for record in records
            if self._has_room
        ]
        return _TABLE.format(header, _each("tr", rows), _more(len(records) - len(rows)))

    def _name(self, name: str) -> str:
        self._characters -= min(len(name), _LONGEST_NAME)
        return escape.exact(name[:_LONGEST_NAME]) + "…" * (len(name) > _LONGEST_NAME)

    def _text(self, text: str) -> Markup:
        shown = text[:_LONGEST_TEXT]
        self._characters -= len(shown)
        left = len(text) - len(shown)
        rest = _note(f"… and {left:,} more characters") if left else ""
        return Markup('<span class="text">{}</span>{}').format(escape.prose(shown), rest)


def _are_alike(items: list[Any]) -> bool:
    """Whether these are records with the same few fields. One record reads better as a list."""
    if len(items) < 2 or not all(type(each) is dict for each in items):
        return False
    return 0 < len(items[0]) <= _MOST_COLUMNS and all(x.keys() == items[0].keys() for x in items)


def _each(tag: str, contents: Iterable[str]) -> Markup:
    return Markup().join(Markup("<{0}>{1}</{0}>").format(tag, each) for each in contents)


def _more(count: int) -> Markup:
    return _note(f"… and {count:,} more") if count else Markup()


def _note(text: str) -> Markup:
    return Markup('<i class="quiet">{}</i>').format(text)
