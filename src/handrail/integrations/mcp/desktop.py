"""Reading the `mcpServers` JSON of desktop and editor clients."""

import os
from pathlib import Path
from typing import Any

import pydantic

from handrail.core.errors import UsageError
from handrail.integrations.mcp.variables import Variables
from handrail.tools.data_files import read_data
from handrail.tools.mistakes import suggestion


class _Entry(pydantic.BaseModel):
    """One server's entry. Unknown keys are ignored, because each client adds its own."""

    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] | None = None
    cwd: str = ""
    url: str = pydantic.Field(
        "", validation_alias=pydantic.AliasChoices("url", "serverUrl", "httpUrl")
    )
    headers: dict[str, str] | None = None
    disabled: bool = False
    env_file: str = pydantic.Field("", alias="envFile")


def server(path: Path, name: str, variables: Variables | None = None) -> dict[str, Any]:
    """Return McpServer's arguments for one entry. `variables` records the variables it uses."""
    entry, where = _entry(path, name), f"The server {name} in {path}"
    if entry.disabled:
        raise UsageError(f"{where} is disabled.")
    if entry.type.lower() in ("sse", "ws", "websocket"):
        raise UsageError(f"{where} uses {entry.type}. Only stdio and Streamable HTTP are spoken.")
    if entry.env_file:
        raise UsageError(f"{where} has an envFile, which is not read. Name its variables in env.")
    if bool(entry.command) == bool(entry.url):
        raise UsageError(f"{where} needs either a command or a url.")
    folder = path.absolute().parent
    project = folder.parent if folder.name in (".vscode", ".cursor") else folder

    variables = variables or Variables()
    known = {"workspaceFolder": str(project), "userHome": str(Path.home())}
    known |= dict.fromkeys(("pathSeparator", "/"), os.sep)

    def filled(text: str, name: str = "") -> str:
        return variables.expanded(text, where, name, known)

    if entry.url:
        headers = {key: filled(value, key) for key, value in (entry.headers or {}).items()}
        return {"url": filled(entry.url), "headers": headers}
    return {
        "command": [filled(word) for word in (entry.command, *entry.args)],
        "env": {key: filled(value, key) for key, value in (entry.env or {}).items()},
        "cwd": project / filled(entry.cwd),
    }


def _entry(path: Path, name: str) -> _Entry:
    data = read_data(path, has_comments=True)
    holders = [data, data.get("mcp")] if isinstance(data, dict) else []
    listings = (
        x.get(key) for x in holders if isinstance(x, dict) for key in ("mcpServers", "servers")
    )
    entries = next((each for each in listings if isinstance(each, dict)), None)
    if entries is None:
        raise UsageError(f"{path} has no mcpServers.")
    if name not in entries:
        known = suggestion(name, entries) or f" It has: {', '.join(list(entries)[:20]) or 'none'}."
        raise UsageError(f"{path} has no server {name}.{known}")
    try:
        return _Entry.model_validate(entries[name])
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, (name, *problem["loc"])))
        raise UsageError(f"Cannot read {path}, at {where}: {problem['msg']}.") from None
