"""Building the MCP servers that the file names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from handrail.config import shape
from handrail.config.equip import from_environment
from handrail.core.errors import UsageError
from handrail.integrations.mcp import McpServer
from handrail.integrations.mcp.redaction import LONG, looks_secret
from handrail.integrations.mcp.server import EVERY_TOOL
from handrail.integrations.mcp.variables import Variables

PINS_FOLDER = "mcp-pins"


def server(
    name: str, table: shape.Mcp, folder: Path, secret: Callable[[str], str], sign_in: bool
) -> McpServer:
    where = f"[mcp.{name}]"
    variables = Variables(table.plain)
    for variable in table.headers.values():
        from_environment(variable)  # fails without printing a secret pasted here by mistake
    env = table.env if isinstance(table.env, dict) else {key: f"${{{key}}}" for key in table.env}
    # A literal value in the file is not secret, unless it looks like a credential.
    variables.plain += [x for x in env if "${" not in env[x] and not looks_secret(x, env[x])]
    settings: dict[str, Any] = {
        "env": {key: variables.expanded(value, where, key) for key, value in env.items()},
        "cwd": (folder / Path(table.cwd or "").expanduser()).absolute()
        if table.command or table.cwd
        else None,
        "token": table.token and secret(table.token),
        "headers": {
            key: variables.expanded(f"${{{variable}}}", where, key)
            for key, variable in table.headers.items()
        },
        "pins": folder / PINS_FOLDER / f"{name}.json",
        "sign_in": sign_in,
        **table.model_dump(include={"prefix", "timeout", "may_ask"}),
    }
    settings = {key: value for key, value in settings.items() if value is not None}
    if sum(map(bool, (table.command, table.url, table.file))) != 1 or (
        table.oauth and not table.url
    ):
        raise UsageError(f"{where} needs one of command, url and file. oauth goes with url.")
    if client := table.oauth:
        from mcp.client.oauth import ClientCredentialsAuth  # after the check for the extra

        try:
            given: Any = client.model_dump() | {"client_secret": secret(client.client_secret)}
            settings["auth"] = ClientCredentialsAuth(table.url or "", **given)
        except ValueError as error:
            raise UsageError(f"{where}: {error}") from None
    # Other tools may see these secrets too, for example in a file that the server wrote.
    for variable in (name for name, value in variables.secret.items() if len(value) >= LONG):
        secret(variable)
    settings |= {"plain": variables.plain, "secrets": list(variables.secret.values())}
    if table.file:
        path = folder / Path(table.file).expanduser()
        made = McpServer.from_json(path, table.entry or name, name, **settings)
    else:
        made = McpServer(name, table.command, url=table.url, **settings)
    made.wanted = _wanted(table)
    return made


def _wanted(table: shape.Mcp) -> dict[str, Any]:
    if EVERY_TOOL not in table.tools and (stray := table.options.keys() - set(table.tools)):
        raise UsageError(f"There are options for {min(stray)}, which tools does not list.")
    options = {name: each.model_dump(exclude_none=True) for name, each in table.options.items()}
    return {name: {} for name in table.tools} | options
