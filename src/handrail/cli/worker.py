"""The `worker` command."""

import contextlib
import logging
import signal

import click

from handrail.cli.options import Options, with_options
from handrail.cli.telemetry import export_if_asked, otel_option


@click.command()
@click.option("--runs-at-once", type=click.IntRange(1, 10_000), default=64, show_default=True)
@otel_option
@with_options
def worker(options: Options, runs_at_once: int) -> None:
    """Take the agent's runs further, as Temporal hands them out."""
    from handrail.integrations.temporal import Workers, work  # slow to import
    from handrail.support.threads import portal

    agent, workers = options.open_agent(), options.workers or Workers()
    deps = options.deps_for(agent)
    export_if_asked(agent.journal)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("handrail").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        portal.call(lambda: work(agent, workers, deps=deps, runs_at_once=runs_at_once))
