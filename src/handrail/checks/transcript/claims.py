"""Answers that claim an action which no call before them carried out."""

import itertools
from collections.abc import Iterator

from handrail.checks.transcript import rules
from handrail.checks.transcript.content import is_surely_error
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Fault, Transcript
from handrail.formats.transcript import mapping
from handrail.grounding.actions import Attempt, Conversation, EffectTool, false_claims


def check(transcript: Transcript, pairing: Pairing) -> Iterator[Fault]:
    if transcript.is_continued:
        return
    tools = {
        x.name: EffectTool("", True) for x in transcript.calls if x.name not in transcript.tools
    }
    for name, tool in transcript.tools.items():
        if not tool.is_read:
            parameters = tuple(mapping(mapping(tool.schema).get("properties")))
            tools[name] = EffectTool(tool.description, not tool.is_destructive, parameters)
    attempts, requests, turn_start = list[Attempt](), list[str](), 0
    calling = {call.at for call in transcript.calls}
    for at, group in itertools.groupby(transcript.parts, lambda part: part.at):
        parts = list(group)
        for part in parts:
            if part.kind == "call":
                result = pairing.result_of.get(part)
                has_failed = result and (result.is_error or is_surely_error(result))
                outcome = "failed" if has_failed else "succeeded" if result else "unknown"
                text = result.text if result else ""
                attempts.append(Attempt(part.name, part.arguments, text, outcome, True))
            elif (part.kind, part.role) == ("text", "user"):
                requests.append(part.text)
                attempts[turn_start:] = [
                    x._replace(is_current=False) for x in attempts[turn_start:]
                ]
                turn_start = len(attempts)
        answer = "".join(p.text for p in parts if (p.kind, p.role) == ("text", "assistant"))
        if at not in calling:
            for claim in false_claims(answer, tools, lambda: Conversation(attempts, requests)):
                message = f'It says "{claim.text}". {claim.reason}'
                yield transcript.fault(rules.FALSE_CLAIM, parts[0], message)
