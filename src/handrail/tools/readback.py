"""Writing a call's converted values back as JSON, so that the approver sees what the tool gets.

A conversion can fill in a default, round a number, sort a list, merge two keys or ignore one.
A changed value is recorded in place of what the model wrote, and a lost one is an error.
"""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from decimal import Decimal
from typing import Any

import pydantic
import pydantic_core
from pydantic.fields import FieldInfo

from handrail.text import exact_json, notices
from handrail.text.exact_json import Ambiguous, Number
from handrail.tools.arguments import InvalidArguments, Path
from handrail.tools.containers import SEQUENCES, fields_of, json_keys, parts

_ABSENT: Any = object()
_NUMBERS = (int, float, Decimal, Number)
_UNWRITABLE = (ValueError, TypeError, pydantic.PydanticUserError)


def as_recorded(
    given: dict[str, Any], values: dict[str, Any], reads_back: Callable[[str, Any], bool]
) -> dict[str, Any]:
    """The `given` arguments as the tool gets them in `values`. Raises InvalidArguments.

    A value is recorded only if it `reads_back` as itself. The result of a validator that turns
    euros into cents does not, and neither does the default in `x: str = None`.
    """
    arguments = dict(given)
    problems: dict[Path, str] = {}
    for name, value in values.items():
        if (written := given.get(name, _ABSENT)) is value or _spells(written, value):
            continue
        unchanged, tried = written is not _ABSENT and exact_json.dumps(written), set()
        for json, lost in _attempts(name, written, value):
            # A key that seems ignored may have been read by a validator.
            problems |= {path: why for path, why in lost.items() if why != notices.IGNORED}
            if (text := exact_json.dumps(json)) == unchanged:
                break
            with contextlib.suppress(InvalidArguments):
                if text not in tried and reads_back(name, json):
                    arguments[name], problems = json, problems | lost
                    break
            tried.add(text)
    if problems:
        raise InvalidArguments(problems)
    return arguments


def _attempts(name: str, given: Any, value: Any) -> Iterator[tuple[Any, dict[Path, str]]]:
    """Ways to record one argument, the fullest first, each with what the conversion has lost."""
    found = []
    ways = (lambda _: True, lambda default: default is not None, lambda _: False)
    # Once a validator has moved items, the spelling at a place may be that of another item.
    for spelling, shows in itertools.product(
        [given] if given is _ABSENT else [given, _ABSENT], ways
    ):
        with contextlib.suppress(RecursionError, *_UNWRITABLE):
            writer = _Writer(shows, {(name,)} if given is _ABSENT else set())
            found.append(writer.json(spelling, value, (name,)))
            yield found[-1], writer.lost
    yield from ((_with_defaults(given, json), {}) for json in found if given is not _ABSENT)


class _Writer:
    """Writes a value as JSON, in the `given` spelling wherever that spelling means the value."""

    def __init__(self, shows_default: Callable[[Any], bool], defaults: set[Path]) -> None:
        self._shows = shows_default
        self._defaults = defaults
        """Where defaults are. Other values too can lack a `given`, if a validator moved them."""
        self.lost: dict[Path, str] = {}

    def json(self, given: Any, value: Any, path: Path) -> Any:
        if given is _ABSENT and (value is None or type(value) in (str, int, bool)):
            return value
        if isinstance(value, pydantic.RootModel):
            value = value.root
        if given is value or _spells(given, value):
            return given
        if isinstance(given, str) and (inner := _embedded(given, value)) is not _ABSENT:
            text = exact_json.dumps(self.json(inner, value, path))
            return given if text == exact_json.dumps(inner) else text
        if isinstance(given, Ambiguous):
            raise InvalidArguments({(*path, key): notices.GIVEN_TWICE for key in given.repeated})
        pairs = given if isinstance(given, dict) else {}
        items = given if isinstance(given, list) else []
        try:
            if isinstance(value, Mapping):
                return self._mapping(pairs, value, path)
            if isinstance(value, Set):
                return self._set(items, value, path)
            if isinstance(value, SEQUENCES):
                return self._list(items, list(value), path)
            is_object = isinstance(value, pydantic.BaseModel) or parts(value)
            return self._object(pairs, value, path) if is_object else self._scalar(value, path)
        except _UNWRITABLE:
            if given is _ABSENT:
                raise
            return given

    def _mapping(self, given: dict[str, Any], value: Mapping[Any, Any], path: Path) -> Any:
        if len(value) < len(given):
            self.lost[path] = notices.MERGED
        keys = [next(iter(pydantic_core.to_jsonable_python({key: None}))) for key in value]
        # Keys that were converted keep their order.
        sources = given if len(given) == len(keys) and given.keys() != set(keys) else keys
        return {
            key: self.json(given.get(source, _ABSENT), item, (*path, source))
            for key, source, item in zip(keys, sources, value.values(), strict=True)
        }

    def _set(self, given: list[Any], value: Set[Any], path: Path) -> list[Any]:
        """A set's items have no order by which to pair them, so they are compared all at once."""
        if len(value) < len(given):
            self.lost[path] = notices.MERGED
        items = self._list([], [Number(str(x)) if type(x) is Decimal else x for x in value], path)
        found = {exact_json.canonical(item): item for item in items}
        is_kept = found.keys() == set(map(exact_json.canonical, given))
        return given if is_kept else [found[text] for text in sorted(found)]

    def _list(self, given: list[Any], value: list[Any], path: Path) -> list[Any]:
        before, padded = len(self.lost), given + [_ABSENT] * len(value)
        json = [self.json(padded[at], item, (*path, at)) for at, item in enumerate(value)]
        # If a validator has moved items, a key that is missing at one position need not be lost.
        if len(self.lost) > before and (len(value) < len(given) or _keys(given) <= _keys(json)):
            self.lost = dict(list(self.lost.items())[:before])
        return json

    def _object(self, given: dict[str, Any], value: Any, path: Path) -> dict[str, Any]:
        kind: type = type(value)
        json = {}
        for name, item in parts(value).items():
            field = fields_of(kind).get(name)
            keys = json_keys(name, field)
            key = next((key for key in keys if key in given), keys[0])
            if field and key not in given and self._hides(field, item):
                continue
            is_set = key in given or name in getattr(value, "model_fields_set", ())
            if not (is_set or (field and field.is_required())):
                self._defaults.add((*path, key))
            with contextlib.suppress(*_UNWRITABLE):
                json[key] = self.json(given.get(key, _ABSENT), item, (*path, key))
        self.lost |= {(*path, key): notices.IGNORED for key in given if key not in json}
        return {key: json[key] for key in given if key in json} | json

    def _scalar(self, value: Any, path: Path) -> Any:
        """A default Decimal is text, as in the schema: a number might read back as a float."""
        if hasattr(value, "get_secret_value") or isinstance(value, Iterator):
            raise ValueError("Writing this value would reveal it or use it up.")
        is_default = any(path[: at + 1] in self._defaults for at in range(len(path)))
        is_exact = type(value) is Number or (type(value) is Decimal and not is_default)
        json = Number(str(value)) if is_exact else pydantic_core.to_jsonable_python(value)
        if not exact_json.is_plain(json):
            raise ValueError("JSON would change this value.")
        return json

    def _hides(self, field: FieldInfo, item: Any) -> bool:
        if field.exclude or field.init is False:
            return True
        return bool(field.default_factory or field.default == item) and not self._shows(item)


def _spells(given: Any, value: Any) -> bool:
    """Whether the text or number `given` is a way to write `value`."""
    if type(given) not in (str, *_NUMBERS) or type(value) is str:
        return type(given) is str and given == value
    with contextlib.suppress(ArithmeticError, *_UNWRITABLE):
        if type(value) in _NUMBERS:
            return Decimal(str(given)) == Decimal(str(value))
        if isinstance(given, str) and not parts(value):
            return bool(_adapter(value.__class__).validate_python(given) == value)
    return False


def _embedded(text: str, value: Any) -> Any:
    """The JSON in `text`, if `value` may have been parsed from it, as by pydantic's `Json`."""
    with contextlib.suppress(ValueError):
        if type(value) in _NUMBERS or isinstance(value, (Mapping, Set, *SEQUENCES)) or parts(value):
            return exact_json.loads(text)
    return _ABSENT


def _keys(json: Any) -> Counter[str | None]:
    """How often each key occurs at any depth. The items of lists are counted under None."""
    found = Counter(list(json) if isinstance(json, dict) else [None for _ in parts(json)])
    for item in parts(json).values():
        found.update(_keys(item))
    return found


def _with_defaults(given: Any, json: Any) -> Any:
    """`given` unchanged, except that the keys which only `json` has are added."""
    if isinstance(given, dict) and isinstance(json, dict):
        kept = {key: _with_defaults(item, json.get(key)) for key, item in given.items()}
        return kept | {key: item for key, item in json.items() if key not in given}
    if isinstance(given, list) and isinstance(json, list) and len(given) == len(json):
        return list(map(_with_defaults, given, json))
    return given


@functools.lru_cache(64)
def _adapter(kind: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(kind)
