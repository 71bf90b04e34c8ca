"""Grounding on what real models answered. The recordings are kept outside the project."""

import json
import re
from decimal import Decimal

import pytest

from handrail.core.messages import Reply, Request, ToolCall, ToolResult, UserMessage
from handrail.grounding import gathering
from tests.support import recorded
from tests.support.processes import ROOT

FILES = sorted((ROOT.parent / "shared" / "recordings").glob("*-*/*.json"))
pytestmark = [pytest.mark.recordings, pytest.mark.skipif(not FILES, reason="no recordings here")]
NUMBER = re.compile(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?")


def final_answers():
    """Each with the evidence for it, and the text of its results."""
    for file in FILES:
        for exchange in json.loads(file.read_text()).get("exchanges", ()):
            text, calls, _, _ = recorded.outcome(exchange["response"])
            entries = recorded.history(exchange["request"]) if text and not calls else []
            if results := " ".join(e[2] for e in entries if e[0] == "result" and not e[3]):
                messages = tuple(filter(None, map(as_message, entries)))
                request = Request(recorded.instructions(exchange["request"]), messages)
                yield text, gathering.from_messages(request), results


def as_message(entry):
    match entry:
        case "user", text:
            return UserMessage(text)
        case "call", pair, name, arguments:
            return Reply(calls=(ToolCall(name, json.dumps(arguments), pair),))
        case "result", pair, text, is_error:
            return ToolResult(pair, "", text, is_error)


def copied(text, results):
    """Where the answer has a number that a result has too, found without the code under test."""
    given = {Decimal(each.replace(",", "")) for each in NUMBER.findall(results)}
    for found in NUMBER.finditer(text):
        is_numbering = re.match(r"[.)] ", text[found.end() :]) and re.search(
            r"(^|\n)\W*$", text[: found.start()]
        )
        if Decimal(found[0].replace(",", "")) in given and not is_numbering:
            yield found.span()


def is_marked(text, at, evidence):
    return any(f.start <= at < f.end and not f.source for f in evidence.trace(text))


def test_figures_from_results_pass_and_with_one_digit_changed_are_marked():
    true, changed = [], []
    for text, evidence, results in final_answers():
        for start, end in copied(text, results):
            true.append(is_marked(text, start, evidence))
            for at in (at for at in range(start, end) if text[at].isdigit()):
                for digit in set("0123456789") - {text[at]}:
                    changed.append(is_marked(text[:at] + digit + text[at + 1 :], at, evidence))
    print(f"marked: {sum(true)} of {len(true)} true, {sum(changed)} of {len(changed)} changed")
    assert len(true) >= 20
    assert sum(true) < 0.05 * len(true)
    assert sum(changed) >= 0.98 * len(changed)
