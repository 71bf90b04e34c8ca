"""Checking an answer's claims of action against the calls that were really made."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from handrail.core.family import Lineage
from handrail.core.messages import PastStep
from handrail.core.run import Call, Run
from handrail.core.values import Figure, ToolSpec
from handrail.grounding.claims import Claim, claims
from handrail.grounding.verbs import (
    Vocabulary,
    is_vague,
    noun_keys,
    noun_senses,
    past_senses,
    senses,
    vocabulary,
)
from handrail.text import exact_json, notices
from handrail.text.strings import shorten
from handrail.text.words import FILLERS, is_french
from handrail.views import history

_LETTERS = re.compile(r"[^\W\d_]+")
_NOUN = re.compile(r"\b(?:the|my|our|your|this|ma|mon|mes|notre|cette) \w+")
_ASIDE = re.compile(r"\b(?:about|regarding|saying|to say|concernant|au sujet)\b.*")
_TOKEN = re.compile(r"\w+(?:[-+.@]\w+)*")
_NOT_A_TARGET = {"from", "of", "replace", "replaces", "replacing", "not", "de", "depuis", "non"}
_ABOUT_THE_ANSWER = re.compile(r"\b(?:below|above|here|draft|summary|ci-dessous|brouillon)\b")
_RECALLING = re.compile(r"\b(?:already|earlier|previously|before|déjà|précédemment)\b")
_ASKING_MESSAGES = 10


class EffectTool(NamedTuple):
    description: str
    is_assumed: bool = False
    """Nobody has declared that it has an effect, so its verb decides."""
    parameters: tuple[str, ...] = ()

    @staticmethod
    def of(spec: ToolSpec, is_assumed: bool = False) -> "EffectTool":
        parameters = tuple(spec.input_schema.get("properties", ()))
        return EffectTool(spec.description, is_assumed, parameters)


class Attempt(NamedTuple):
    """A call of any tool, and what became of it."""

    tool: str
    arguments: str
    result: str
    outcome: str
    """`succeeded`, or a key of `notices.NOT_DONE`."""
    is_current: bool
    """It was made since the user last spoke."""
    call_id: str = ""


class Conversation(NamedTuple):
    attempts: Sequence[Attempt]
    requests: Sequence[str]
    """The user's messages."""


def false_claims(
    text: str, tools: Mapping[str, EffectTool], conversation: Callable[[], Conversation]
) -> list[Figure]:
    """Return the claims that one of `tools` has acted, where the conversation does not show it."""
    if not tools or not (found := sorted(claims(text), key=lambda claim: claim.start)):
        return []
    judge, figures = _Judge(tools, conversation), list[Figure]()
    verdict = functools.cache(judge.verdict)
    for claim in found:
        start, end = claim.start, claim.end
        is_apart = not figures or figures[-1].end <= start
        if is_apart and (fault := verdict(claim._replace(start=0, end=0))):
            tool, call_id, reason = fault
            figures.append(
                Figure(text[start:end], "claim", start, end, None, call_id, tool, reason=reason)
            )
    return figures


class _Judge:
    def __init__(
        self, tools: Mapping[str, EffectTool], conversation: Callable[[], Conversation]
    ) -> None:
        self._tools, self._conversation = tools, functools.cache(conversation)
        self._effects = {
            name: known
            for name, tool in tools.items()
            for known in [vocabulary(name, tool.description, tool.parameters)]
            if known.is_known_change or not tool.is_assumed
        }

    def verdict(self, claim: Claim) -> tuple[str, str, str] | None:
        """The tool, the call and the reason, if the claim is false."""
        if not (meant := self._meant(claim)):
            return None
        attempts = self._conversation().attempts
        own = [x for x in attempts if x.tool in meant]
        tried = [x for x in own if x.is_current]
        if not (tried or self._is_about_an_effect(claim, meant)):
            return None
        done = [x for x in attempts if x.outcome == "succeeded" and self._covers(x, claim, meant)]
        undone = [x for x in own if x.outcome != "succeeded"]
        if target := _other_target(claim, done, undone, self._effects[meant[0]]):
            undone = [x for x in undone if target in x.arguments.lower()]
            if not undone:
                return done[-1].tool, "", notices.done_for_another(done[-1].tool, target)
        elif done and not _is_superseded(claim, done, tried):
            return None
        if not undone:
            return meant[0], "", notices.never_called(meant)
        last = undone[-1]
        return last.tool, last.call_id, notices.NOT_DONE[last.outcome].format(tool=last.tool)

    def _meant(self, claim: Claim) -> list[str]:
        """The tools that have the claim's verb: those whose object it names best, if any."""
        if claim.voice == "done":
            attempts, requests = self._conversation()
            if tried := dict.fromkeys(x.tool for x in attempts if x.is_current):
                return [name for name in tried if name in self._effects]
            request = "".join(requests[-1:])[:200].lower()
            order = next((x for x in _TOKEN.findall(request) if x not in FILLERS), "")
            verb = noun_senses(order.replace("e-mail", "email"))
            claim = claim._replace(senses=frozenset() if is_vague(verb) else verb, topic=request)
        able = {name: x for name, x in self._effects.items() if x.verbs & claim.senses}
        said = noun_keys(claim.topic)
        if not able and claim.voice == "own" and claim.senses & {"create", "delete"}:
            # To add or remove a part is to update the whole.
            named = noun_keys(claim.clause)
            able = {
                k: x for k, x in self._effects.items() if "update" in x.verbs and x.topics & named
            }
        best = max((len(x.nouns & said) for x in able.values()), default=0)
        return [name for name, x in able.items() if len(x.nouns & said) == best]

    def _is_about_an_effect(self, claim: Claim, meant: list[str]) -> bool:
        """For a claim with no call in this turn: it may be about the answer, or about the past."""
        (attempts, requests), tools = self._conversation(), [self._effects[x] for x in meant]
        request, current = "".join(requests[-1:])[:2000], [x for x in attempts if x.is_current]
        is_asked = bool(claim.senses & self._asked)
        if is_vague(claim.senses & tools[0].verbs or claim.senses):
            said = noun_keys(f"{claim.clause} {request * is_asked}")
            if not any(x.topics & said for x in tools) or _ABOUT_THE_ANSWER.search(claim.clause):
                return False
        if claim.voice in ("own", "done"):
            return True
        if claim.voice == "rule" or claim.senses & self._reported:
            return False
        if "cancel" in claim.senses and any(x.outcome in ("rejected", "refused") for x in current):
            return False  # it is that other call which was cancelled
        if claim.voice == "state":
            return is_asked and not current
        is_enquiry = self._read and (current or "?" in request)
        return is_asked or (claim.voice == "perfect" and not is_enquiry)

    def _covers(self, attempt: Attempt, claim: Claim, meant: list[str]) -> bool:
        """Whether a call that succeeded may be what the claim speaks of."""
        if attempt.tool in meant:
            return True
        if not (known := self._effects.get(attempt.tool)):  # a lookup, or a tool of the past
            known = vocabulary(attempt.tool, "")
            return known.is_known_change and bool(known.verbs & claim.senses)
        head = noun_keys("".join(claim.topic.split()[-1:]))
        names_another = self._effects[meant[0]].nouns & head - known.nouns
        if known.verbs & claim.senses:  # "I sent the e-mail" is not true of a text message
            return "update" in claim.senses or not names_another
        is_loose = is_vague(claim.senses) and not names_another
        if attempt.is_current and (is_loose or "run" in known.verbs):  # a script can do anything
            return True
        # One tool may do several things, as when a cancellation is also refunded.
        described = _senses_in(self._tools[attempt.tool].description)
        return bool(claim.senses & (described | _past_senses_in(attempt.result)))

    @functools.cached_property
    def _asked(self) -> frozenset[str]:
        recent = self._conversation().requests[-_ASKING_MESSAGES:]
        return frozenset().union(*map(_senses_in, recent))

    @functools.cached_property
    def _read(self) -> list[str]:
        attempts = self._conversation().attempts
        return [
            x.result for x in attempts if x.outcome == "succeeded" and x.tool not in self._effects
        ]

    @functools.cached_property
    def _reported(self) -> frozenset[str]:
        """What the lookups, or the user, say has happened."""
        told = (x for x in self._conversation().requests if re.search(r"\b(?:was|been|été)\b", x))
        return _past_senses_in("\n".join([*self._read, *told]))


def _senses_in(text: str) -> frozenset[str]:
    """The senses of a text's verbs, but for those in the past."""
    language = "french" if is_french(text) else "english"
    found = set(_LETTERS.findall(_NOUN.sub("", text[:2000].lower()))) - FILLERS
    present = (word for word in found if not word.endswith(("ed", "é", "ée")))
    return frozenset().union(*(senses(word, language) for word in present))


def _past_senses_in(text: str) -> frozenset[str]:
    found = set(_LETTERS.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))
    return frozenset().union(
        *(past_senses(word, "english" if word.isascii() else "french") for word in found)
    )


def _is_superseded(claim: Claim, done: list[Attempt], tried: list[Attempt]) -> bool:
    """Whether only an earlier turn succeeded, while the claim speaks of this turn's attempt."""
    if not tried or any(x.is_current for x in done) or _RECALLING.search(claim.clause):
        return False
    if {x.arguments for x in tried} <= {x.arguments for x in done}:
        return False
    older = _tokens(x.arguments for x in done) - _tokens(x.arguments for x in tried) - FILLERS
    return older.isdisjoint(_TOKEN.findall(claim.clause))


def _other_target(
    claim: Claim, done: list[Attempt], undone: list[Attempt], tool: Vocabulary
) -> str | None:
    """An address or id in the claim that no successful call had, though one had its like."""
    reached = _tokens(text for x in done for text in (x.arguments, x.result))
    shapes = {_shape(value) for x in done for value in _values(x.arguments)} - {None}
    stopped = _tokens(value for x in undone for value in _values(x.arguments) if " " not in value)
    names = {part for value in stopped if "@" in value for part in _LETTERS.findall(value)}
    tokens = _TOKEN.findall(_ASIDE.sub("", claim.clause)) if done else []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token in reached or before in _NOT_A_TARGET:
            continue
        if token.isdigit() and not noun_keys(before) & tool.nouns:
            continue  # an amount or a date, which is traced as a figure
        is_name = before in ("to", "à") and token in stopped | names
        if _shape(token) in shapes or (is_name and not any(token in x for x in reached)):
            return str(shorten(token, 100))
    return None


def _shape(value: str) -> str | None:
    """What two addresses, or two ids of one kind, have in common."""
    if "@" in value and " " not in value:
        return "@"
    is_id = _TOKEN.fullmatch(value) and re.search(r"\d", value)
    if not is_id or re.fullmatch(r"[\d.-]+[.-]\d+", value):
        return None
    return "9" if value.isdigit() else re.sub(r"[^\W_]", "x", value)


def _tokens(texts: Iterable[str]) -> set[str]:
    return {token for text in texts for token in _TOKEN.findall(text.lower().replace("\\n", " "))}


def _values(arguments: str) -> Iterator[str]:
    given: Iterable[Any] = (exact_json.plain_object(arguments) or {}).values()
    for value in given:
        for each in value if isinstance(value, list) else [value]:
            if not isinstance(each, dict | list):
                yield str(each).lstrip("#")


def conversation_of(run: Run, earlier: Lineage) -> Conversation:
    past = earlier.reduce_told(_with_turn, Conversation((), ()))
    for other in (*(earlier.meanwhile or ()), *earlier.callers):
        past = _with_turn(past, other)
    return _with_turn(past, run, is_current=True)


def _with_turn(past: Conversation, run: Run, is_current: bool = False) -> Conversation:
    given = history.first_shown(run)
    attempts = [
        Attempt(x.name, x.arguments_json, x.result or "", _outcome(x), is_current, x.id)
        for each in run.tree()
        for x in each.calls
        if not x.declaration.delegates
    ]
    told = (x.text for step in given for x in step.told if not x.is_notice)
    newer = {x.call_id for x in attempts}  # a turn that was left open comes again
    return Conversation(
        (*(x for x in past.attempts if x.call_id not in newer), *_given_attempts(given), *attempts),
        (*past.requests, *told, run.start.prompt),
    )


def _given_attempts(steps: Sequence[PastStep]) -> Iterator[Attempt]:
    for step in steps:
        for call, result in zip(step.reply.calls if step.reply else (), step.results, strict=True):
            has_failed = result.is_error or result.text.startswith(notices.ERROR_LABEL)
            failure = "unknown" if result.text == notices.NO_RESULT else "failed"
            outcome = failure if has_failed else "succeeded"
            yield Attempt(call.name, call.arguments, result.text, outcome, False)


def _outcome(call: Call) -> str:
    if call.status == "succeeded" or call.succeeded_late:
        return "succeeded"
    if call.changed_nothing:
        return "rejected" if call.refusal == "rejected" else call.status
    if call.status in ("failed", "unknown"):
        return "unknown"
    return "waiting" if call.status == "waiting" else "unfinished"
