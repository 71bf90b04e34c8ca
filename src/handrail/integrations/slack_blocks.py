"""Calls as a Slack message. Whatever a model may have written goes only into plain text."""

import html
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.integrations.notifying import wording
from handrail.integrations.notifying.notifier import digest
from handrail.text import escape
from handrail.text.strings import shorten
from handrail.views import narration

Block = dict[str, Any]
_SECTION, _VALUE = 3000, 2000  # Slack's documented limits
_BLOCKS = 12_000  # Slack refuses blocks of about 13,000 characters in all
_FACT = re.compile(r"  > .*(?:\n  > .*)*|.+(?:\n    \| .*)*")  # a preview, or an argument or a line
_TOO_LONG = "This is too long to show whole here, so it can be decided only in the console."
_READER = Principal("\0")  # a channel is not the requester


def shown(run: Run, calls: Sequence[Call]) -> str:
    """A digest of what a button approves. It changes with an edit, or a new wait."""
    return digest(*(part for call in calls for part in (run.binding(call), call.preview)))


def message(
    kind: str, run: Run, calls: Sequence[Call], link: str, notifier: str | None
) -> dict[str, Any]:
    """`notifier` is named in the buttons. With None, the details and buttons are left out."""
    waiting = [call for call in calls if call.status == "waiting"]
    is_alarm, heading = wording.is_alarm(calls), wording.heading(kind, run, calls)
    header = {"type": "header", "text": _plain(shorten(_escaped("🚨 " * is_alarm + heading), 145))}
    lines = wording.summary(run, calls)
    lines += (escape.exact(call.alarm) for call in waiting[:3] if call.alarm)
    head = [header, _section(shorten(_escaped("\n".join(lines)), _SECTION // 2))]
    opening = {"type": "mrkdwn", "text": f"<{_escaped(link)}|Open in the console>"}
    foot = [{"type": "context", "elements": [opening]}]
    details = [_section(_TOO_LONG)] if waiting and not is_alarm else []
    if notifier and not is_alarm:  # an alarm is read where it is decided
        whole = list(map(_section, _packed(_facts(run, waiting or calls))))
        numbers = [run.place(call.id) for call in waiting]
        named = [notifier, run.id, numbers, shown(run, waiting)]
        value = json.dumps(named, separators=(",", ":"))
        fits = len(value) <= _VALUE and all(_units(x["text"]["text"]) <= _SECTION for x in whole)
        whole += [_buttons(value, len(waiting))] if waiting else []
        if fits and len(json.dumps([*head, *whole, *foot])) <= _BLOCKS:
            details = whole
    return {"text": _escaped(heading), "blocks": [*head, *details, *foot]}


def notice(text: str) -> dict[str, Any]:
    safe = _escaped(shorten(escape.exact(text), _SECTION // 6))
    return {"text": "Handrail did not record your decision.", "blocks": [_section(safe)]}


def _facts(run: Run, calls: Sequence[Call]) -> Iterator[str]:
    """Every line of each call's card. What all the calls share is said once."""
    cards = []
    for call in calls:
        _, *lines = narration.card(call, run, _READER)
        cards.append([f"Tool: {escape.exact(call.name)}", *_FACT.findall("\n".join(lines))])
    shared = set.intersection(*map(set, cards)) if cards else set()
    yield from [f"In all {len(cards)} calls:"] if len(cards) > 1 else ()
    yield from (fact for card in cards[:1] for fact in card if fact in shared)
    for number, card in enumerate(cards if len(cards) > 1 else (), start=1):
        yield from (f"Call {number}:", *(fact for fact in card if fact not in shared))


def _packed(facts: Iterator[str]) -> Iterator[str]:
    """Sections of whole lines. The rest of a line that was split could pass for another line."""
    text = ""
    for line in (_escaped(line) for fact in facts for line in fact.split("\n")):
        if text and _units(f"{text}\n{line}") > _SECTION:
            yield text
            text = ""
        text = f"{text}\n{line}" if text else line
    yield from [text] if text else ()


def _buttons(value: str, count: int) -> Block:
    which = f" all {count}" * (count > 1)
    styles = {"reject": "danger", "approve": "primary"}
    buttons = [
        {"type": "button", "action_id": verb, "text": _plain(verb.capitalize() + which)}
        | {"style": style, "value": value}
        for verb, style in styles.items()
    ]
    return {"type": "actions", "elements": buttons}


def _section(text: str) -> Block:
    return {"type": "section", "text": _plain(text), "expand": True}  # none is behind "see more"


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def _escaped(text: str) -> str:
    """The three characters from which Slack makes mentions and links."""
    return html.escape(text, quote=False)


def _units(text: str) -> int:
    """The length in UTF-16, which is the longer of the two ways to count characters."""
    return len(text.encode("utf-16-le")) // 2
