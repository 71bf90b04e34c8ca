"""What can go wrong, sorted by whose fault it is."""

from typing import Literal

Cause = Literal[
    "unreachable",  # no connection to the model could be made
    "slow",  # the model gave no reply in time
    "busy",  # its server is overloaded, or limits the rate of requests
    "key",  # there is no key, or the server refused it
    "setup",  # the model's name, address or installation is wrong
    "cut",  # the reply broke off before its end
    "model",  # any other failure of the model or its server
    "truncated",  # the reply reached its limit of tokens
    "declined",  # the model or a content filter would not answer
    "stuck",  # several replies in a row were of no use
    "too_long",  # the conversation does not fit the model's context
    "files",  # the model does not take a file
    "limit",  # the run reached one of its limits
    "cost",  # the run reached its limit on cost
    "cap",  # its principal or tenant has reached a spending cap
    "unpriced",  # a limit on cost or a spending cap cannot be enforced
    "rule",  # a rule, check or preview raised an error
    "interrupted",  # the run's task or process was stopped
    "internal",  # an error that nothing expected
]
"""Why a run failed."""


class ToolError(Exception):
    """Raise this in a tool to say that it failed and changed nothing. The model reads the text."""


class HandrailError(Exception):
    """The base of Handrail's own errors. The text names the cause and the remedy."""


class UsageError(HandrailError, ValueError):
    """The program or the command asked for something that cannot be done."""


class KeyReused(UsageError):
    """An idempotency key was used again for a different request."""


class NotFoundError(HandrailError, LookupError):
    """The journal has no run or call with this id."""


class DecisionError(HandrailError):
    """The call cannot take this decision, usually because an earlier one stands."""


class InvalidEdit(DecisionError):
    """An approver's changes do not pass. The call still waits."""


class JournalError(HandrailError):
    """The journal cannot be read or written. What it had recorded is intact."""


class DataError(HandrailError):
    """A file cannot be read as it is. Nothing was changed."""


class ModelError(HandrailError):
    """The model or its provider failed. The loop turns this into a run that can be resumed."""

    cause: Cause = "model"

    def __init__(self, *args: object, cause: Cause | None = None) -> None:
        super().__init__(*args)
        self.cause = cause or self.cause


class ContextOverflow(ModelError):
    """The conversation is longer than the model can read."""

    cause = "too_long"


class FilesRefused(ModelError):
    """The model does not take a file that a result or a prompt holds."""

    cause = "files"


class ChoiceRefused(ModelError):
    """The model or its server does not take this `tool_choice`, so it must be asked in words."""


class TransitionError(HandrailError):
    """An event does not follow from those before it: a fault in Handrail, or an edited journal."""


class RuleError(HandrailError):
    """A rule, check or preview failed when an approved call was due. The approval stands."""
