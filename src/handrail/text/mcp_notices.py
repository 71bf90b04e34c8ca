"""What Handrail says to a model about MCP servers, and as one."""

from handrail.text import notices

UNREADABLE_FILE = "[A file in this result could not be read.]"
THE_FILE = "[the file]"
NOT_RUN_AGAIN = "[This is the result of the identical call made before. It was not run again.]\n"
AWAITING_APPROVAL = "Waiting for a person's approval."
TOO_MANY = "Not run: too many calls are running, or waiting for a person. Tell the user."
NOT_CHECKED = (
    "Not run yet: the call is approved, but could not be checked just now. "
    "Call again later with exactly the same arguments."
)
NOT_RECORDED = (
    "Handrail could not keep its record, so this call may not have run. Tell the user. "
    "Calling again with exactly the same arguments will not run it twice."
)
UNSEEN = "[What the client has read elsewhere is not seen here.]"
WRITES_PLACEHOLDER = (
    f"They hold {notices.SECRET}, which would be written in place of the real value. "
    "Leave that part out, or tell the user."
)
NOT_PERMITTED = "This is not permitted. Tell the user."


def was_read(kind: str, name: str) -> str:
    return f"[The client read the {kind} {name}]"


def was_kept_back(kind: str, name: str, rule: str) -> str:
    return f'[The rule "{rule}" kept the {kind} {name} from the client]'


def unfinished(status: str, call_id: str) -> str:
    """Say that a call has not finished. No command is named, or a model might approve it."""
    again = "call again with exactly the same arguments"
    if status == "unknown":
        return f"{notices.OUTCOME_UNKNOWN} Its id in Handrail's inbox is {call_id}."
    if status in ("started", "deferred"):
        return f"This call is still running. For its result, {again}: it will not run twice."
    return (
        f"Not run yet: approval is pending in Handrail's inbox, as call {call_id}. Tell the user, "
        f"and do not try another way. Once they have decided, {again}: it will then run once."
    )


def link(uri: str, about: str = "") -> str:
    return f"[resource: {uri}{about and ', '}{about}]"


def unreachable(server: str, cause: str, last_words: str) -> str:
    return (
        f"Cannot reach the MCP server {server}: {cause}.{last_words and ' It wrote: '}{last_words}"
    )


def skipped(name: str) -> str:
    """The reason is left to the log, because it quotes a definition that nobody has pinned."""
    return (
        f"The tool {name} cannot be used, because its server's definition of it is invalid. "
        "Tell the user. Handrail's log has the reason."
    )


def not_sent(server: str) -> str:
    return f"The MCP server {server} was not ready in time, so the call was not sent."


def failed(server: str, cause: str) -> str:
    return f"The MCP server {server} gave no result: {cause}."


def sign_in(server: str) -> str:
    how = f"`handrail mcp review {server}` or, with no handrail.toml, `handrail mcp review -- URL`"
    return f"it wants a person to sign in, with {how}"
