"""The end of the conversation that led to a call, for the person who must judge the call."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from handrail.core import events as e
from handrail.core import family
from handrail.core.family import Lineage
from handrail.core.messages import PastStep
from handrail.core.run import NO_MODEL, Run
from handrail.text import notices

_EXCHANGES, _MESSAGES, _CHARACTERS = 4, 12, 600


@dataclass(frozen=True)
class Remark:
    """One message, shortened. Escape its text before you show it."""

    role: Literal["user", "model", "attached"]
    text: str
    is_untrusted: bool = True
    """False only for what the user is known to have typed. A model may repeat what it has read."""

    @property
    def label(self) -> str:
        return self.role.title() + " (untrusted)" * self.is_untrusted


def excerpt(run: Run, earlier: Lineage) -> list[Remark]:
    """The last few exchanges, oldest first. For a delegate, they are those of the user."""
    turns = (*earlier.turns[-_EXCHANGES:], family.root(run, earlier))
    remarks = [each for turn in turns for each in _remarks(turn) if each.text.strip()]
    questions = [at for at, each in enumerate(remarks) if each.role == "user"]
    first = questions[-_EXCHANGES] if len(questions) > _EXCHANGES else 0
    # However much the model has written since, it cannot push the user's words out.
    recent = len(remarks) - _MESSAGES
    kept = (x for at, x in enumerate(remarks) if at >= first and (at >= recent or x.role == "user"))
    return [Remark(each.role, _shortened(each.text), each.is_untrusted) for each in kept]


def _remarks(turn: Run) -> Iterator[Remark]:
    start = turn.start
    for step in start.history:
        yield from _given(step, start.trusts_user_messages)
    for event in turn.events:
        if isinstance(event, e.RunStarted | e.CallsSubmitted):
            # A gate is given the same words again with each reply.
            yield Remark("user", event.prompt * (start.model != NO_MODEL), is_untrusted=False)
            yield Remark("attached", _unwrapped(event.untrusted))
        elif isinstance(event, e.ModelReplied) and event.reply.calls:
            yield Remark("model", event.reply.text)
    if start.model == NO_MODEL:
        yield from (Remark("user", words, is_untrusted=False) for words in turn.words)
    yield Remark("model", turn.text)


def _given(step: PastStep, is_trusted: bool) -> Iterator[Remark]:
    yield from (Remark("user", x.text, not is_trusted) for x in step.told if not x.is_notice)
    if step.reply:
        yield Remark("model", step.reply.text)


def _unwrapped(text: str) -> str:
    """Without the words in which attached text is handed to a model."""
    if text.startswith(opening := notices.untrusted([""]).partition("<attached>")[0]):
        return text.removeprefix(opening).replace("<attached>", "").replace("</attached>", "")
    return text


def _shortened(text: str) -> str:
    """The middle goes, since the question that a "yes" answers is usually at the end."""
    text, half = text.strip(), _CHARACTERS // 2
    return text if len(text) <= _CHARACTERS else f"{text[:half]} […] {text[-half:]}"
