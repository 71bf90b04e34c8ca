"""Checking and repairing a saved conversation, in any of the three wire formats."""

from typing import Any

from handrail.checks.findings import Finding
from handrail.checks.transcript import claims, content, figures
from handrail.checks.transcript.pairing import Pairing
from handrail.checks.transcript.reading import Transcript
from handrail.checks.transcript.repair import repaired

__all__ = ["check_transcript", "repaired"]


def check_transcript(data: Any, tools: Any = None) -> list[Finding]:
    """Check a list of messages or a request. `tools`, as for `lint`, override the request's."""
    transcript = Transcript(data, tools)
    pairing = Pairing(transcript)
    found = [
        *pairing.faults,
        *content.check(transcript, pairing),
        *figures.check(transcript, pairing),
        *claims.check(transcript, pairing),
    ]
    return [finding for _, finding in sorted(found, key=lambda pair: pair[0])]
