"""The `mcp` commands. Each imports the SDK only when it runs."""

import contextlib
import logging
import re
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

import click

from handrail.cli import serve as listening
from handrail.cli.options import Options, common, is_url, stacked, variables, with_options
from handrail.cli.telemetry import export_if_asked, otel_option
from handrail.core.errors import UsageError

if TYPE_CHECKING:
    from handrail import Agent
    from handrail.integrations.mcp import McpServer

_PROXY_TIMEOUT = 300  # generous, because an effect that times out becomes unknown
_REST_IS_A_COMMAND = {"allow_interspersed_args": False}
_env = click.option(
    "--env", multiple=True, metavar="NAME", help="A secret variable to pass on to COMMAND."
)
_plain = click.option(
    "--plain",
    "plain_env",
    multiple=True,
    metavar="NAME",
    help="Like --env, for one that is no secret.",
)
_token = click.option("--token", metavar="NAME", help="A variable with the bearer token for a URL.")


@dataclass(frozen=True)
class _Serving:
    http: bool
    host: str
    port: int
    allow_host: tuple[str, ...]
    wait: float
    inbox_only: bool


_serving = stacked(
    click.option("--http", is_flag=True, help="Serve token holders over HTTP, instead of stdio."),
    listening.address_options(default_port=8421),
    click.option(
        "--wait",
        type=click.FloatRange(0, 3600),
        default=20,
        show_default=True,
        help="Seconds that a call waits for the inbox.",
    ),
    click.option("--inbox-only", is_flag=True, help="Never ask at the client's own prompt."),
    otel_option,
)


@click.group()
@common
def mcp() -> None:
    """Offer tools to MCP clients through the gate, and review the servers that you use."""


@mcp.command()
@_serving
@with_options
def serve(options: Options, /, **how: Any) -> None:
    """Offer the agent's tools."""
    if options.named_deps:
        raise UsageError("The gateway cannot give its tools deps. Leave --deps out.")
    serving = _Serving(**how)
    wire = _wire(serving)
    with contextlib.redirect_stdout(sys.stderr):  # keeps a module's prints out of stdout
        agent = options.open_agent()
    options.label_sample()
    offered = [name for name, tool in agent.tools.items() if not tool.declaration.delegates]
    _serve(options, serving, wire, agent, offered, options.origin())


@mcp.command(context_settings=_REST_IS_A_COMMAND)
@click.argument("command", metavar="[-- COMMAND...]", nargs=-1)
@_env
@_plain
@_token
@click.option("--name", help="What to call COMMAND in approvals and in the journal.")
@click.option(
    "--may-ask",
    multiple=True,
    type=click.Choice(["elicitation", "sampling"]),
    help="What COMMAND may ask of the client.",
)
@_serving
@with_options
def proxy(
    options: Options,
    /,
    command: tuple[str, ...],
    env: tuple[str, ...],
    plain_env: tuple[str, ...],
    token: str | None,
    name: str | None,
    may_ask: tuple[str, ...],
    **how: Any,
) -> None:
    """Put the gate in front of a server, or of all those in handrail.toml.

    COMMAND can also be a URL. Each of its tools asks for approval until you have reviewed it.
    """
    serving = _Serving(**how)
    wire = _wire(serving)
    from handrail import Agent
    from handrail.integrations.mcp.tools import McpTool

    if command:
        server = _wrapped(
            options, command, env, plain_env, token, name, may_ask=may_ask, timeout=_PROXY_TIMEOUT
        )
        options.ignores_folder = True  # the client chooses our working directory
        agent = Agent("local", server.tools(["*"]), journal=options.journal, name=server.name)
        return _serve(options, serving, wire, agent, list(agent.tools), server.identity, [server])
    is_for_command = env or plain_env or token or name or may_ask
    if is_for_command or not (config := options.config) or not config.has_servers:
        raise UsageError("Give -- COMMAND, or a handrail.toml with [mcp.NAME] tables.")
    agent = options.open_agent()
    offered = [name for name, tool in agent.tools.items() if isinstance(tool, McpTool)]
    passing = [server for server, table in config.servers() if table.resources is not False]
    opened = [server for server, table in config.servers() if table.resources]
    _serve(options, serving, wire, agent, offered, options.origin(), passing, opened)


@mcp.command()
@click.argument("words", metavar="[NAME]... | -- COMMAND...", nargs=-1)
@_env
@_plain
@_token
@click.option("--accept", multiple=True, metavar="TOOL", help="Pin it, and take its suggestion.")
@click.option("--pin", multiple=True, metavar="TOOL", help="Pin it, and take no suggestion.")
@with_options
def review(
    options: Options,
    words: tuple[str, ...],
    env: tuple[str, ...],
    plain_env: tuple[str, ...],
    token: str | None,
    accept: tuple[str, ...],
    pin: tuple[str, ...],
) -> None:
    """Read a server's tools, and accept them or what it says that they do.

    NAME is a server in handrail.toml, or of the --agent. Exit status 1 means that a tool is
    withheld, or that a server cannot be reached.
    """
    from handrail.cli import review as reviewing
    from handrail.integrations.mcp import McpServer
    from handrail.integrations.mcp.tools import McpTool

    options.ignores_folder = "--" in sys.argv and bool(words)  # click does not report the separator
    options.check_is_operator("A review")
    may_sign_in = not options.json
    if options.ignores_folder:
        servers = [_wrapped(options, words, env, plain_env, token, None, sign_in=may_sign_in)]
        servers[0].wanted = {"*": {}}
    elif env or plain_env or token:
        raise UsageError("--env, --plain and --token go with -- COMMAND.")
    elif options.config:
        servers = [server for server, _ in options.config.servers(words, sign_in=may_sign_in)]
    else:
        tools = options.open_agent().tools.values() if options.agent else ()
        used = dict.fromkeys(tool.server for tool in tools if isinstance(tool, McpTool))
        servers = [x for x in used if isinstance(x, McpServer) and (x.name in words or not words)]
    if not servers:
        raise UsageError("Give -- COMMAND, or a handrail.toml or an --agent that has MCP servers.")
    sys.exit(reviewing.review(servers, accept, pin, as_json=options.json))


def _wrapped(
    options: Options,
    command: tuple[str, ...],
    env: tuple[str, ...],
    plain_env: tuple[str, ...],
    token: str | None,
    name: str | None,
    **settings: Any,
) -> "McpServer":
    from handrail.config.equip import from_environment
    from handrail.integrations.mcp import McpServer
    from handrail.integrations.mcp.transports import host_of

    if options.agent:
        raise UsageError("Give either a COMMAND or --agent. A file names its own servers.")
    is_remote = len(command) == 1 and is_url(command[0])
    found = host_of(command[0]) if is_remote else _program(command)
    name = name or re.sub(r"[^A-Za-z0-9_.-]", "_", found)[:64] or "server"
    settings |= {"url": command[0]} if is_remote else {"command": command}
    settings |= {"token": from_environment(token)} if token else {}
    passed = variables([*env, *plain_env])
    return McpServer(
        name, prefix="", env={} if is_remote and not env else passed, plain=plain_env, **settings
    )


def _program(command: tuple[str, ...]) -> str:
    """Find the server's name in its command, skipping launchers such as npx and uvx."""
    from handrail.integrations.mcp.redaction import secrets_among

    secrets = secrets_among({}, command)
    # A Windows path is divided at either kind of slash.
    names = (
        PureWindowsPath(x).name for x in command if "://" not in x and secrets.removed_from(x) == x
    )
    found = (re.fullmatch(r"((?!-)[\w.-]*(?:mcp|server)[\w.-]*)(@.*)?", name) for name in names)
    return next((each[1] for each in found if each), PureWindowsPath(command[0]).name)


def _wire(serving: _Serving) -> Any:
    """Claim stdout for the protocol. Call this before any of the user's code can print."""
    from handrail.integrations.mcp.gateway.stdio import Wire

    logging.basicConfig(format="%(message)s", handlers=[logging.NullHandler()])
    log = logging.getLogger("handrail")  # clients log our stderr, so servers' logs go there
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    return None if serving.http else Wire()


def _serve(
    options: Options,
    serving: _Serving,
    wire: Any,
    agent: "Agent",
    offered: list[str],
    origin: str,
    passing: "Sequence[McpServer]" = (),
    opened: "Sequence[McpServer]" = (),
) -> None:
    from handrail.integrations.mcp.gateway import Gateway, http
    from handrail.integrations.mcp.gateway.client_runs import Identity
    from handrail.support.threads import portal

    agent = agent.using(journal=options.confined(agent.journal))
    holders = agent.journal.tokens.holders()  # fails now if the journal cannot be opened
    if serving.http and not any("ask" in holder.person.roles for holder in holders):
        making = options.command(agent.journal, "token", "add", "NAME", "--role", "ask")
        raise UsageError(f"Nobody could use it. First make a token: {making}")
    export_if_asked(agent.journal)
    gateway = Gateway(
        replace(agent.toolset, tools={name: agent.tools[name] for name in offered}),
        agent.journal,
        Identity(f"mcp:{agent.name}", origin),
        passing=passing,
        opened=opened,
        user=None if serving.http else options.person(),
        wait=serving.wait,
        prompts=not serving.inbox_only,
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        if wire:
            portal.call(lambda: wire.serve(gateway))
            return
        listener, name, address = listening.listen(serving.host, serving.port)
        options.echo({"url": address + http.PATH}, [address + http.PATH])
        portal.call(lambda: http.serve(gateway, listener, [name, *serving.allow_host]))
