"""The rules for transcripts. Those that begin with C1 are about pairing and order."""

from handrail.checks.findings import CheckRule

STRAY_RESULT = CheckRule(
    "C101",
    "stray-result",
    "error",
    "A result's id matches no call.",
    "Copy the id from the call that it answers.",
)
MISSING_RESULT = CheckRule(
    "C102",
    "missing-result",
    "error",
    "A call has no result.",
    "Answer every call, with an error if it failed or never ran.",
)
MISPLACED_RESULT = CheckRule(
    "C103",
    "misplaced-result",
    "error",
    "A result does not come straight after its call.",
    "Put all the results of a reply right after it, before any other text.",
)
WRONG_ROLE = CheckRule(
    "C104",
    "wrong-role",
    "error",
    "A call or a result is under the wrong role, or in another format's shape.",
    "Send calls as the assistant, and results in the shape that the format gives them.",
)
DROPPED_HISTORY = CheckRule(
    "C105",
    "dropped-history",
    "error",
    "The reply that made a call, or the question before it, is missing.",
    "Send the whole history each time. To shorten it, drop whole exchanges.",
)
DUPLICATE_ID = CheckRule(
    "C106",
    "duplicate-id",
    "error",
    "Two calls have one id, or one call has two results.",
    "Give each call an id of its own, and one result.",
)
UNUSABLE_ID = CheckRule(
    "C107",
    "unusable-id",
    "error",
    "A call's id is empty, or has characters that the provider refuses.",
    "Use letters, digits, `_` and `-`, in the call and in its result.",
)
UNKNOWN_TOOL = CheckRule(
    "C201",
    "unknown-tool",
    "warning",
    "A call names a tool that was not offered.",
    "Answer with an error that lists the real tools.",
)
INVALID_ARGUMENTS = CheckRule(
    "C202",
    "invalid-arguments",
    "warning",
    "A call's arguments do not fit the tool's schema.",
    "Validate before running, and send the problems back as an error.",
)
UNMARKED_ERROR = CheckRule(
    "C301",
    "unmarked-error",
    "warning",
    "A result reads as an error, but has no `is_error`.",
    'Set `"is_error": true`.',
)
EMPTY_SUCCESS = CheckRule(
    "C302",
    "empty-success",
    "warning",
    'A lookup answers with a bare "OK", so the model has to invent the data.',
    "Return what was found, or say that nothing was.",
)
UNSOURCED_FIGURE = CheckRule(
    "C303",
    "unsourced-figure",
    "warning",
    "No result, and nothing that the user said, supports a figure in an answer.",
    "Have the model look it up, or compute it with a tool.",
)
FALSE_CLAIM = CheckRule(
    "C304",
    "false-claim",
    "warning",
    "An answer says that something was done, and no call did it.",
    "Show the user what the calls really did, beside the answer.",
)
