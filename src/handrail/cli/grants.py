"""The options that give a grant, and the commands that list and revoke grants."""

from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal

import click

from handrail.cli import describe
from handrail.cli.options import Options, stacked, with_options
from handrail.core.errors import UsageError
from handrail.core.grants import Grant
from handrail.views import narration, plain

giving = stacked(
    click.option("--grant", is_flag=True, help="Also approve later calls to the same targets."),
    click.option("--grant-target", multiple=True, metavar="VALUE", help="Grant calls to these."),
    click.option("--grant-limit", metavar="NAME=AMOUNT", help="Grant calls up to this total."),
    click.option("--grant-for", metavar="PERIOD", help='In any conversation, as in "2 days".'),
)


def given(
    grant: bool, grant_target: Sequence[str], grant_limit: str | None, grant_for: str | None
) -> Grant | None:
    """The grant that the options describe. Each of them implies --grant."""
    if not (grant or grant_target) and grant_limit is None and grant_for is None:
        return None
    from handrail.config.shape import period  # slow to import

    name, _, amount = (grant_limit or "").rpartition("=")
    try:
        limit = None if grant_limit is None else Decimal(amount if name else "")
    except ArithmeticError:
        raise UsageError("Write it as --grant-limit NAME=AMOUNT, such as amount=500.") from None
    try:
        until = None if grant_for is None else datetime.now(UTC) + period(grant_for)
    except (ValueError, OverflowError):
        raise UsageError('Give --grant-for a period such as "8 hours" or "2 weeks".') from None
    return Grant(tuple(grant_target), limit, name, until)


@click.command()
@with_options
def grants(options: Options) -> None:
    """List the grants that still hold."""
    from handrail.gate import granting

    found = granting.standing(options.open_journal())
    lines = [
        f"{x.id}  {x.by} granted {x.tool} for {narration.requester(x.principal)}: "
        f"{narration.reach(x.grant, x.left)}, until {describe.moment(x.expires)}."
        for x in found
    ]
    options.echo(list(map(plain.grant_data, found)), lines or ["No grants."])


@click.command()
@click.argument("grant_id", metavar="GRANT")
@with_options
def revoke(options: Options, grant_id: str) -> None:
    """End a grant. Its id is that of the call with which it was given."""
    from handrail.gate import decisions

    decisions.revoke(options.open_journal(), grant_id, by=options.person())
    options.echo({"revoked": grant_id}, [f"Revoked the grant {grant_id}."])


COMMANDS = (grants, revoke)
