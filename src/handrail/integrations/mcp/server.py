"""An MCP server as a source of tools."""

import contextlib
import hashlib
import logging
import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import httpx2
import platformdirs

from handrail.core.errors import ToolError, UsageError
from handrail.core.values import ToolSpec
from handrail.integrations.mcp import definitions, desktop, oauth, redaction, transports
from handrail.integrations.mcp.connection import Connection
from handrail.integrations.mcp.pins import Definition, Pin, Pins
from handrail.integrations.mcp.tools import McpTool, mcp_name
from handrail.integrations.mcp.variables import Variables
from handrail.support.threads import portal
from handrail.text import escape
from handrail.text.strings import clean
from handrail.tools.mistakes import suggestion
from handrail.tools.options import Options
from handrail.tools.tool import Tool

EVERY_TOOL = "*"
_START_SECONDS, _SIGN_IN_SECONDS = 120, 300  # npx may first have to download the server
_REVIEW = "Use handrail mcp review, with the same COMMAND, file or --agent."
_SHORT = (
    "The short value of {name} is removed from all that the MCP server {server} says. "
    "If it is no secret, list it in plain, or pass it with --plain."
)
_log = logging.getLogger("handrail")


class ToolOptions(Options, total=False):
    """The options of `@tool`, and a name and description to replace the server's."""

    name: str
    """The tool's whole name, in place of the prefix and the server's name for it."""
    description: str
    """What the model is told about the tool, in place of the server's description."""


class Settings(TypedDict, total=False):
    """The keyword arguments of `McpServer`.

    A `command` takes `env` and `cwd`. A `url` takes `token`, `headers` or `auth`.
    """

    env: Mapping[str, str]
    """The command's whole environment, apart from a few basic variables such as PATH."""
    plain: Collection[str]
    """The names of the variables and headers that are not secret.

    The values of all the others are removed from what the server says. A secret is removed wherever
    it occurs if it has 8 or more characters, or 4 or more that are not all letters or all digits.
    It is also removed as JSON, in a URL and in base64.

    Any other short value is removed only where it stands whole, so `test` stays in `latest`. A
    warning at the start names each variable or header with under 8 characters, since it is often a
    setting. A single character, `true`, `false`, `yes`, `no`, `on`, `off`, the basic variables and
    `PWD` are never removed.
    """
    secrets: Collection[str]
    """Further values to remove from what the server says, such as a word of the command.

    A value in a command or a URL is already secret if it is a URL's password, or follows a name
    like `--api-key`. So is an environment variable's value of 8 or more characters that names no
    file.

    These parts of a secret are also removed by themselves:

    - A password that is known by its place, as in `user:password`, a URL or a `Basic` header.
    - A value that is known by its name, as after `Pwd=`, `sig=`, `"password":` or `Bearer`.
    - An item of 8 or more characters in a list such as `API_KEYS`.
    - A piece of 8 or more characters that looks like a key, such as the key in a Sentry DSN or a
      line of a private key.

    Other words, small numbers, dates, hosts and file names stay. So does a URL's password that only
    repeats its scheme, as in `postgres://postgres:postgres@db`.
    """
    cwd: str | os.PathLike[str]
    """The folder in which the command runs."""
    token: str
    """A bearer token to send to a remote server."""
    headers: Mapping[str, str]
    """Headers to send to a remote server with every request."""
    auth: httpx2.Auth
    """How to authenticate to a remote server, such as with an auth from `mcp.client.oauth`.

    By default, Handrail uses the OAuth tokens that `handrail mcp review` has saved.
    """
    sign_in: bool
    """Whether to open a browser if the server wants OAuth and there are no tokens yet."""
    prefix: str
    """The prefix of each tool's name. The default is the server's name and `_`."""
    pins: str | os.PathLike[str]
    """The JSON file that pins the definitions.

    The default is a file in Handrail's data folder, which belongs to the exact command or URL and
    any `cwd`.
    """
    timeout: float
    """How many seconds each call may take, unless a tool has a timeout. The default is 30."""
    may_ask: Collection[str]
    """What the server may ask of a gateway's client: `elicitation`, `sampling` or both."""


class McpServer:
    r"""An MCP server as a source of tools. It connects on first use, and reconnects if it must.

    Text, images and structured content are all kept, in errors too, and progress is streamed.
    Numbers keep their digits in both directions.

    A read that takes too long or is cancelled fails, and the server is told. A call with an effect
    is left to finish, and its outcome is unknown once its time is up. If this process is killed,
    the server's process is left with its input closed.

    Definitions are compared with their pins on connecting, when the server announces a change, when
    a gateway's client lists tools, and before a call.

    Args:
        name: What to call the server, in up to 64 letters, digits, `_`, `.` and `-`.
        command: The command that starts the server, with no shell. A list of words needs no
            quoting. One string is split as a POSIX shell would split it. On Windows, or if it has a
            path such as `C:\tools\server.exe`, backslashes stay and only double quotes group words.
            On Windows, the command gets Windows' basic variables, and `npx` finds `npx.cmd`.
            Windows runs such a batch file through its shell, so an argument with an unquoted `&`,
            `|`, `<` or `>` is refused.
        url: The address of a remote server, in place of a `command`.
        **settings: The options that `Settings` lists.
    """

    def __init__(
        self,
        name: str,
        command: str | Sequence[str] | None = None,
        *,
        url: str | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        if unknown := settings.keys() - Settings.__annotations__.keys():
            raise TypeError(f"McpServer takes no option {', '.join(sorted(unknown))}.")
        if not isinstance(name, str) or not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
            raise UsageError(f"{name!r} cannot name a server. Use letters, digits and _.-")
        way = _way(command, url, settings)
        _warn_of_short_secrets(name, settings)
        self.name, self.prefix = name, settings.get("prefix", f"{name}_")
        folder = settings.get("cwd") and os.path.realpath(settings["cwd"])
        self.identity = hashlib.sha256(ascii([way.identity, folder]).encode()).hexdigest()[:16]
        own = platformdirs.user_data_path("handrail") / "mcp-pins" / f"{self.identity}.json"
        self.wanted: dict[str, ToolOptions] = {}
        """The tools that are in use, which are the ones that a review shows."""
        self.pins = Pins(Path(settings.get("pins", own)).absolute())
        self._timeout = settings.get("timeout")
        seconds = _SIGN_IN_SECONDS if settings.get("sign_in") else _START_SECONDS
        self.connection = Connection(
            name, way, seconds=seconds, may_ask=settings.get("may_ask", ())
        )

    @classmethod
    def from_json(
        cls, path: str | os.PathLike[str], entry: str, name: str = "", **settings: Unpack[Settings]
    ) -> Self:
        """Build a server from an entry of `mcpServers` in a desktop's or an editor's JSON file.

        Args:
            path: The file. It may have comments and `${VARIABLE}`. The value of each such variable
                is secret, unless `plain` names it.
            entry: The server's name in the file.
            name: What to call the server. The default is made from `entry`.
            **settings: These replace the entry's settings, but `env` and `headers` add to them.
        """
        variables = Variables(settings.get("plain", ()))
        found: dict[str, Any] = desktop.server(Path(path).expanduser(), entry, variables)
        for key in {"env", "headers"} & found.keys():
            found[key] |= settings.pop(key, {})  # type: ignore[misc]
        found |= settings
        found["plain"] = variables.plain
        found["secrets"] = [*settings.get("secrets", ()), *variables.secret.values()]
        return cls(name or re.sub(r"[^A-Za-z0-9_.-]+", "_", entry), **found)

    def definitions(self) -> dict[str, Definition]:
        """Fetch the server's definitions, by its names. Raises UsageError if it is unreachable."""
        try:
            portal.call(lambda: self.connection.ready(max_age=0))
        except ToolError as error:
            raise UsageError(str(error)) from None
        return self.connection.definitions

    def tools(self, wanted: Sequence[str] | Mapping[str, ToolOptions]) -> list[Tool[..., Any]]:
        """Connect to the server, and return the tools that you name.

        A tool is irreversible unless its options or a review say otherwise. It is untrusted unless
        its options say otherwise. A name that a provider or the protocol would refuse is changed,
        always in the same way.

        **Odd definitions.** A definition with no `inputSchema`, no `type` in it, or `null` for
        `properties` or `required` is taken to accept an object. A schema that names no draft, and
        is valid only in draft 7 or 4, is read in that draft. An invalid description, title,
        `annotations` or `outputSchema` is left out.

        **Skipped tools.** A tool is skipped if its schema is invalid, describes no object or has a
        `$ref` to a URL or a file. It is also skipped if it has no usable name, or shares its name
        with a different tool. Asking for such a tool by name raises `UsageError`. If it was pinned
        earlier, it is withheld instead.

        **Pages.** Every page of the server's list is read, and an empty cursor is sent back like
        any other. If an older server answers that cursor with an error, or with entries that it has
        already given, the list ends there.

        Args:
            wanted: A list of the server's names for the tools, or a mapping from each name to its
                options. The name `"*"` stands for every tool, and takes no options. Each new tool
                is then logged, and so is each skipped tool with its reason.
        """
        if isinstance(wanted, str) or not all(isinstance(name, str) for name in wanted):
            raise UsageError('Give the tools as a list of names, such as ["read_file"].')
        given = wanted if isinstance(wanted, Mapping) else {}
        asked = {name: given.get(name) or ToolOptions() for name in wanted}
        if asked.get(EVERY_TOOL):
            raise UsageError(
                'Options go by a tool\'s name. "*" takes none: it covers tools unseen.'
            )
        self.wanted |= asked
        made: dict[str, Tool[..., Any]] = {}
        for name, pin in self.pinned(wanted, self._offered(wanted)).items():
            try:
                tool = self._tool(pin, asked.get(name, {}))
                if made.setdefault(tool.name, tool) is not tool:
                    raise UsageError(f"Two tools of {self.name} would be named {tool.name}.")
            except UsageError as error:
                if name in wanted:
                    raise
                _log.warning("%s", escape.exact(f"Left out: {error}"))
            else:
                if tool.is_withheld:
                    _log.warning("%s has changed or gone, and is withheld. %s", tool.name, _REVIEW)
        return list(made.values())

    def close(self) -> None:
        """Stop the server's process, or disconnect from it. This also happens at exit."""
        portal.call(self.connection.aclose)

    def pinned(self, wanted: Collection[str], offered: Mapping[str, Definition]) -> dict[str, Pin]:
        """Return the wanted tools' pins. A tool with no pin yet is pinned as it is offered now."""
        named, known = [name for name in wanted if name != EVERY_TOOL], self.pins.read()
        for name in self.connection.skipped:
            if name in named and name not in known:
                raise UsageError(self.connection.why_skipped(name))
            if name in named or EVERY_TOOL in wanted:
                _log.warning("%s", self.connection.why_skipped(name))
        for name in (name for name in named if name not in offered and name not in known):
            raise UsageError(
                f"The server {self.name} has no tool {name}.{suggestion(name, offered)}"
            )
        names = list(dict.fromkeys([*offered, *named])) if EVERY_TOOL in wanted else named
        new = [name for name in names if name not in known]
        if known and (unasked := ", ".join(name for name in new if name not in named)):
            gone = ", ".join(known.keys() - offered.keys()) or "none"
            _log.warning(
                "%s", escape.exact(f"New at {self.name}: {unasked}. Gone: {gone}. {_REVIEW}")
            )
        if new:
            known = self.pins.with_first_sight_of({name: offered[name] for name in new})
        # A pin may hold a value that was declared secret only later.
        clear = partial(redaction.cleared_definition, self.connection.way.secrets)
        return {x: known[x] | {"definition": clear(known[x]["definition"])} for x in names}

    def _offered(self, wanted: Collection[str]) -> dict[str, Definition]:
        try:
            return self.definitions()
        except UsageError as error:
            known = self.pins.read()
            if not known or set(wanted) - {EVERY_TOOL, *known}:
                raise
            _log.warning("%s", escape.prose(str(error)))  # the other servers' tools still work
            return {name: pin["definition"] for name, pin in known.items()}

    def _tool(self, pin: Pin, given: ToolOptions) -> McpTool:
        definition, accepted = pin["definition"], pin.get("accepted", {})
        options: Any = {} if self._timeout is None else {"timeout": self._timeout}
        # A review's suggestions apply only if the user has not declared a different effect.
        options |= accepted if given.get("effect") in (None, accepted.get("effect")) else {}
        options |= given
        schema = {"type": "object", **definition["inputSchema"]}
        with contextlib.suppress(ValueError):  # the tool says what is wrong with its pin
            schema = definitions.with_draft(schema)
        spec = ToolSpec(
            options.pop("name", None) or mcp_name(self.prefix + definition["name"]),
            clean(options.pop("description", None) or definition.get("description", "")),
            schema,
        )
        return McpTool(self, definition, spec, options)

    def __repr__(self) -> str:
        return f"<McpServer {self.name}>"


def _way(
    command: str | Sequence[str] | None, url: str | None, settings: Settings
) -> transports.Command | transports.Endpoint:
    others = {"env", "cwd"} if url else {"token", "headers", "auth"}
    if bool(command) == bool(url) or any(settings.get(key) for key in others):
        raise UsageError(
            "Give a server a command, with env and cwd, or else a url, with token, headers or auth."
        )
    hidden = {"plain": settings.get("plain", ()), "secrets": settings.get("secrets", ())}
    if any(isinstance(each, str) for each in hidden.values()):
        raise UsageError('Give plain and secrets as lists, such as plain=["MODE"].')
    if not url:
        env, cwd = settings.get("env", {}), settings.get("cwd")
        return transports.Command(command or (), env, cwd, **hidden)
    transports.host_of(url)
    headers, auth = dict(settings.get("headers", {})), settings.get("auth")
    if token := (settings.get("token") or "").strip():
        headers["Authorization"] = f"Bearer {token}"
    if not auth and "authorization" not in map(str.lower, headers) and transports.is_private(url):
        auth = oauth.stored(url, may_open_browser=settings.get("sign_in", False))
    return transports.Endpoint(url, headers, auth, **hidden)


def _warn_of_short_secrets(server: str, settings: Settings) -> None:
    """Warn of short values. Most are settings, such as a port, and removing them spoils results."""
    given = {**settings.get("env", {}), **settings.get("headers", {})}
    for name, value in redaction.not_plain(given, settings.get("plain", ())).items():
        if len(value) < redaction.LONG:
            _log.warning("%s", escape.exact(_SHORT.format(name=name, server=server)))
