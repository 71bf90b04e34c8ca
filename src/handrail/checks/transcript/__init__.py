"""Checking and repairing a saved conversation, in any of the three wire formats."""

from dataclasses import replace
from typing import Any

from handrail.checks.documents import conversations
from handrail.checks.findings import Finding
from handrail.checks.transcript import claims, content, figures
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Transcript
from handrail.checks.transcript.repair import repaired

__all__ = ["check_transcript", "repaired"]


def check_transcript(data: Any, tools: Any = None) -> list[Finding]:
    """Find faults in a saved conversation, such as a call with no result or an unsourced figure.

    Figures are traced only in replies that make no call, and only in a conversation that has tools
    or calls. They are not traced after an image or a document. Beyond the last hundred or so
    results and messages, a figure that a result merely echoed from its call counts as supported.

    Neither figures nor claims of action are checked when the provider holds the history, or when a
    response is given alone. The calls in a final response need no results yet.

    Args:
        data: A request, a response or a message as plain data, or a list of them. If there are
            several conversations, each finding's place begins with `conversations[N]`, counted from
            0. A response with several choices, or a chunk of a stream, raises `UsageError`.
        tools: Tool definitions to use in place of the request's, in a form that `lint` takes.
    """
    first, *others = found = conversations(data)
    if not others:
        return _findings(Transcript(first, tools))
    return [
        replace(finding, place=f"conversations[{at}].{finding.place}")
        for at, each in enumerate(found)
        for finding in _findings(Transcript(each, tools))
    ]


def _findings(transcript: Transcript) -> list[Finding]:
    pairing = Pairing(transcript)
    found = [
        *pairing.faults,
        *content.check(transcript, pairing),
        *figures.check(transcript, pairing),
        *claims.check(transcript, pairing),
    ]
    return [finding for _, finding in sorted(found, key=lambda pair: pair[0])]
