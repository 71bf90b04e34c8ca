"""Holding a small model's calls to what the conversation says, before the gate sees them."""

import itertools
import re
from dataclasses import dataclass
from typing import Any

from rapidfuzz import fuzz, process

from handrail.core.messages import Reply, ToolCall
from handrail.core.values import Schema, ToolSpec
from handrail.grounding.facts import Facts
from handrail.grounding.mentions import mentions
from handrail.models.local.turn import Done, Turn
from handrail.text import currencies, exact_json
from handrail.text.references import resolved
from handrail.text.words import FILLERS, name_words, stem, words

_PROSE = 3
"""A text of this many words is taken as the model's to compose, like the body of a message."""
_ALIKE = 75
"""How alike, out of 100, a word must be to one that was said. It forgives typos and endings."""


_PLACEHOLDER = re.compile(r"<\w+>|\b[a-z]+(?:_[a-z]+)+\b")
"""What the model writes in place of a value that it has yet to look up."""


@dataclass(frozen=True)
class Vetted:
    name: str
    arguments: dict[str, Any]
    """The arguments, without the optional values that the model made up."""
    invented: list[str]
    """The required parameters whose values the model made up."""
    lacks_words: bool = False
    """Whether it is an effect whose text, such as a message, says nothing that the user said."""

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.name, exact_json.dumps(self.arguments))


class Vetter:
    def __init__(self, turn: Turn, meaning: str) -> None:
        """`meaning` is the model's own English for the message, which tools may need."""
        told = (x.text for x in turn.request.messages if not isinstance(x, Reply))
        text = " ".join([turn.request.instructions, meaning, *told])
        self._text, self._meaning = text, meaning
        self._turn, self._words = turn, {*words(text), *words(" ".join(currencies.named_in(text)))}

    def vetted(self, spec: ToolSpec, given: dict[str, Any]) -> Vetted:
        schema = resolved(spec.input_schema, spec.input_schema)
        kept, invented = {}, []
        for name, value in given.items():
            part = resolved(schema.get("properties", {}).get(name, {}), spec.input_schema)
            is_required = name in schema.get("required", ())
            if self._is_founded(spec, name, value, part, is_required):
                kept[name] = value
            elif is_required:
                kept[name] = value
                invented.append(name)
        prose = [name for name in kept if _is_prose(kept[name])]
        if (
            self._turn.acts(spec.name)
            and prose
            and not invented
            and not self._is_ordered(spec, kept)
        ):
            return Vetted(spec.name, kept, prose, lacks_words=True)
        return Vetted(spec.name, kept, invented)

    def is_repeat(self, call: Vetted) -> bool:
        """Whether the call was made already. An effect is not made new by rewording its prose."""

        def essence(given: dict[str, Any]) -> dict[str, Any]:
            short = {key: x for key, x in given.items() if not _is_prose(x)}
            return short if call.name in self._turn.request.effects else given

        made = (x.arguments for x in self._turn.done if x.name == call.name)
        return essence(call.arguments) in map(essence, made)

    def untranslated(self, call: Done) -> str:
        """Return the text that was sought, if the model's English for the message lacks it."""
        sought = (x for x in call.arguments.values() if isinstance(x, str) and x.islower())
        said, english = set(words(self._turn.current.said)), set(words(self._meaning))
        return next((x for x in sought if set(words(x)) & said - english), "")

    def unused_figures(self) -> list[str]:
        """Return the numbers of the question that have gone into no call."""
        said, calls = self._turn.current.said, (x.arguments for x in self._turn.done)
        used = Facts(map(exact_json.dumps, calls))
        numbers = (x for x in mentions(said) if x.kind in ("number", "amount"))
        unused = (x for x in numbers if x.values != [1] and not used.has(x, is_argument=True))
        return [said[x.start : x.end] for x in itertools.islice(unused, 3)]

    def _is_founded(
        self, spec: ToolSpec, name: str, value: Any, part: Schema, is_required: bool
    ) -> bool:
        acts = self._turn.acts(spec.name)
        if isinstance(value, bool) or "enum" in part:
            return is_required or not acts or self._is_said([*name_words(name), *words(str(value))])
        if isinstance(value, list | dict) and not (acts or is_required):
            return True  # without its filter, a lookup would answer another question
        if self._turn.evidence.unsourced_in({name: value}, spec.input_schema):
            return False
        known = self._text + spec.description + part.get("description", "")
        if isinstance(value, str) and any(x not in known for x in _PLACEHOLDER.findall(value)):
            return False
        if not isinstance(value, str) or (is_required and _is_prose(value)):
            return value is not None or is_required
        own = words(value)
        is_offered = set(own) <= set(words(part.get("description", "")))
        return bool(own) and (
            is_offered or any(map(str.isdigit, own)) or value.isupper() or self._is_said(own)
        )

    def _is_ordered(self, spec: ToolSpec, given: dict[str, Any]) -> bool:
        """Whether an effect's text shares a word with the order, other than whom it is for."""
        turn, texts = self._turn, [x for x in given.values() if _is_prose(x)]
        if any(map(self._is_quoted, texts)):
            return True  # it is a long name or a quotation, rather than the model's own prose
        last = (y for x in turn.earlier[-1:] for y in (x.said, *(z.reply.text for z in x.steps)))
        chat = " ".join([*last, turn.current.said, self._meaning])
        values = (x for each in (given, *(y.arguments for y in turn.done)) for x in each.values())
        topic = _stems(chat) - _stems(" ".join(str(x) for x in values if self._is_quoted(x)))
        return not topic.isdisjoint(_stems(" ".join(texts)))

    def _is_quoted(self, value: Any) -> bool:
        return str(value).lower() in self._text.lower()

    def _is_said(self, own: list[str]) -> bool:
        return any(
            process.extractOne(x, self._words, scorer=fuzz.ratio, score_cutoff=_ALIKE) for x in own
        )


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and len(value.split()) >= _PROSE


def _stems(text: str) -> set[str]:
    return {stem(word)[:5] for word in words(text) if word not in FILLERS}
