"""The `serve` command, and the tokens that open it."""

import json
import secrets
import socket
from collections.abc import Callable
from dataclasses import replace

import click

from handrail.cli import describe
from handrail.cli.options import SAMPLE_NOTICE, Command, Options, common, stacked, with_options
from handrail.cli.telemetry import export_if_asked, otel_option
from handrail.core.errors import UsageError
from handrail.core.values import CONSOLE_ROLES, Principal
from handrail.text import escape
from handrail.views import narration


def address_options(default_port: int) -> Callable[[Command], Command]:
    port = click.IntRange(0, 65535)
    return stacked(
        click.option(
            "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
        ),
        click.option("--port", type=port, default=default_port, show_default=True),
        click.option(
            "--allow-host", multiple=True, metavar="NAME", help="A name that it is reached by."
        ),
    )


@click.command()
@address_options(default_port=8420)
@click.option(
    "--allow-origin", multiple=True, metavar="ORIGIN", help="A site whose pages may use AG-UI."
)
@otel_option
@with_options
def serve(
    options: Options,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    allow_origin: tuple[str, ...],
) -> None:
    """Open the web console and the HTTP API."""
    from handrail.console import create_app, server  # slow to import

    agent, owner, token = options.open_agent(), options.person(), secrets.token_urlsafe(32)
    agent.journal.tokens.holders()  # fails now if the journal cannot be opened
    export_if_asked(agent.journal)
    listener, name, origin = listen(host, port)
    app = create_app(
        agent,
        hosts=[name, *allow_host],
        deps=options.deps_for(agent),
        origins=allow_origin,
        notice=SAMPLE_NOTICE if options.is_sample else "",
        passes={token: replace(owner, roles=(*owner.roles, *CONSOLE_ROLES))},
        workers=options.workers,
    )
    link = f"{origin}/signin?token={token}"
    warning = "This link lets you ask, approve and audit, so keep it to yourself:"
    options.echo({"url": origin, "link": link, "token": token}, [warning, link])
    server.run(app, listener)


@click.group()
@common
def token() -> None:
    """Let other people, and programs, into the console."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    "roles",
    multiple=True,
    required=True,
    metavar="ROLE",
    help="ask, approve, audit or complete; and any that your rules name.",
)
@click.option("--attributes", default="{}", metavar="JSON", help="An object, for rules and tools.")
@with_options
def add(options: Options, name: str, roles: tuple[str, ...], attributes: str) -> None:
    """Make a token, in your tenant or that of --tenant. It is shown only this once."""
    given = {role.strip() for each in roles for role in each.split(",")} - {""}
    if not name:
        raise UsageError("Give the name of the person or program that the token is for.")
    if not given & set(CONSOLE_ROLES):
        own = ", ".join(CONSOLE_ROLES)
        raise UsageError(f"Beside any roles of your own, give at least one of these: {own}.")
    try:
        data = json.loads(attributes)
    except (ValueError, RecursionError):
        raise UsageError("""Write --attributes as JSON, such as '{"customer": 42}'.""") from None
    holder = Principal(name, tuple(given), options.person().tenant, data)
    made = (journal := options.open_journal(may_create=True)).tokens.create(holder)
    click.echo(escape.exact(f"This token is for the journal {journal.location}."), err=True)
    options.echo({"name": name, "token": made}, [made])


@token.command("list")
@with_options
def list_(options: Options) -> None:
    """List who has a token."""
    holders = options.open_journal().tokens.holders()
    lines = [
        f"{narration.person(x.person):<16}  {describe.moment(x.since)}  {', '.join(x.person.roles)}"
        + ("" if x.works else "  (not signed by the journal's key: revoke it, and add a new one)")
        for x in holders
    ]
    options.echo(holders, lines or ["No tokens."])


@token.command()
@click.argument("name")
@with_options
def revoke(options: Options, name: str) -> None:
    """Revoke a token, and sign out every browser of that name."""
    options.open_journal().tokens.revoke(name)
    options.echo({"revoked": name}, ["Revoked."])


COMMANDS = (serve, token)


def listen(host: str, port: int) -> tuple[socket.socket, str, str]:
    """Start listening, and return the socket, the host name to reach it by and the URL."""
    address = (listener := _bound(host, port)).getsockname()
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address[0], host)
    if not address[0].startswith(("127.", "::1")):
        click.echo("Plain HTTP lets the network read tokens. Put a TLS proxy in front.", err=True)
    return listener, name, f"http://{f'[{name}]' if ':' in name else name}:{address[1]}"


def _bound(host: str, port: int) -> socket.socket:
    if not host.strip():  # perhaps an unset variable, and "" would bind every address
        raise UsageError("--host needs an address.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}. See --port.") from None
