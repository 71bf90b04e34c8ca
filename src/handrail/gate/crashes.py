"""Reporting an exception from users' code without leaking its text, which may hold a secret."""

import logging
import traceback

from handrail.text.strings import clean, shorten
from handrail.tools.secrets import Secrets

_log = logging.getLogger("handrail")


def report(error: BaseException, tool: str, call_id: str, secrets: Secrets) -> str:
    """Log the exception's type and line, and return its traceback for the journal alone."""
    frames = traceback.extract_tb(error.__traceback__)
    _log.warning(
        "The code for %s raised %s at %s. For the traceback: handrail show %s --errors",
        tool,
        type(error).__name__,
        f"{frames[-1].filename}:{frames[-1].lineno}" if frames else "an unknown line",
        call_id,
    )
    return clean(shorten(secrets.removed_from("".join(traceback.format_exception(error))), 100_000))
