"""The --otel option of the commands that go on running."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from handrail.journal import Journal

otel_option = click.option(
    "--otel",
    is_flag=True,
    envvar="HANDRAIL_OTEL",
    show_envvar=True,
    expose_value=False,
    callback=lambda context, _, is_on: context.meta.update({__name__: is_on}),
    help="Send metrics and traces to the collector at OTEL_EXPORTER_OTLP_ENDPOINT.",
)


def export_if_asked(journal: "Journal") -> None:
    """With --otel, export the journal's metrics and traces until the command ends."""
    if (context := click.get_current_context()).meta.get(__name__):
        from handrail.integrations.opentelemetry.exporting import exported  # slow to import

        context.with_resource(exported(journal))
