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
    """Check a request, a response or a message, or a list of them.

    `tools`, as for `lint`, override the request's.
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
