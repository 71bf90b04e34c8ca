"""The `eval` command."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from handrail.cli.live import LiveView
from handrail.cli.options import Options, with_options
from handrail.core.errors import UsageError
from handrail.text import costs, escape
from handrail.text.strings import shorten

if TYPE_CHECKING:
    from handrail.checks.evaluation import Case, Outcome
    from handrail.checks.evaluation.outcomes import Comparison, Summary

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("path", metavar="CASES", type=_FILE)
@click.option("--tag", "tags", multiple=True, help="Only the cases that have this tag.")
@click.option("--out", type=_FILE, help="Where results are kept.  [default: CASES.results.jsonl]")
@click.option("--resume", is_flag=True, help="Keep the results that are already there.")
@click.option("--compare", type=_FILE, metavar="RESULTS", help="An earlier evaluation.")
@click.option("--html", type=_FILE, help="Write a report.")
@click.option(
    "--min-pass",
    type=click.FloatRange(0, 100),
    default=100,
    metavar="PERCENT",
    show_default=True,
    help="Below this, exit with status 1.",
)
@click.option("--save-run", metavar="RUN", help="Only add a journaled run to CASES.")
@with_options
def eval_(
    options: Options,
    path: Path,
    tags: tuple[str, ...],
    out: Path | None,
    resume: bool,
    compare: Path | None,
    html: Path | None,
    min_pass: float,
    save_run: str | None,
) -> None:
    """Measure your tools on cases in YAML or JSON Lines. Only reads really run."""
    from handrail.checks.evaluation import cases, outcomes, page  # slow to import

    if save_run:
        cases.save_run(options.find_run(save_run), path)
        return click.echo(escape.exact(f"Added to {path}. Check that it expects the right thing."))
    every = cases.read_cases(path)
    chosen = [case for case in every if set(tags) <= set(case.tags)]
    if not chosen:
        raise UsageError(f"No case in {path} has the tags {', '.join(tags)}.")
    out = out or path.with_suffix(".results.jsonl")
    if html and html.resolve() in (path.resolve(), out.resolve()):
        raise UsageError("The report needs a file of its own.")
    for folder in (each.parent for each in (out, html) if each and not each.parent.is_dir()):
        raise UsageError(f"There is no folder {folder}.")
    if compare and not compare.exists():
        raise UsageError(f"There is no file {compare} to compare with.")
    before = outcomes.read_outcomes(compare) if compare else []
    known = outcomes.read_outcomes(out) if out.exists() else []  # refuses any other kind of file
    if out.exists() and out.stat().st_size and not known:
        raise UsageError(f"{out} holds something other than results. Choose another --out.")
    others = {case.name for case in every} - {case.name for case in chosen}
    kept = [each for each in known if resume or each.name in others]
    with contextlib.redirect_stdout(sys.stderr):  # keeps a tool's prints out of the report
        done = list(_run(options, chosen, kept, out))
    summary, change = outcomes.summarise(done), outcomes.compare(before, done) if compare else None
    if html:
        with _private(html) as file:
            file.write(page.render(done, before))
    results = [each.model_dump() | {"passed": each.passed} for each in done]
    data = vars(summary) | {"comparison": change, "results": results}
    options.echo(data, _report(done, summary, change))
    sys.exit(100 * summary.passed < min_pass * summary.cases)


def _run(
    options: Options, cases: Sequence["Case"], known: Sequence["Outcome"], out: Path
) -> Iterator["Outcome"]:
    from handrail.checks.evaluation import evaluate

    view, agent = LiveView(), options.open_agent()
    results = evaluate(
        agent,
        cases,
        principal=options.person(),
        deps=options.deps_for(agent),
        known=known,
        report=view.show,
    )
    with contextlib.ExitStack() as stack:
        stack.callback(view.pause)
        file = None
        for number, outcome in enumerate(results, start=1):
            if file is None:  # opened late, so that a faulty case destroys no earlier result
                file = stack.enter_context(_private(out))
                file.writelines(each.model_dump_json() + "\n" for each in known)
            if outcome not in known:
                file.write(outcome.model_dump_json() + "\n")
            file.flush()
            view.pause()
            verdict = click.style(*(("pass", "green") if outcome.passed else ("FAIL", "red")))
            name = escape.exact(shorten(outcome.name, 80))
            click.echo(
                f"[{number}/{len(cases)}] {verdict} {outcome.seconds:5.1f} s  {name}", err=True
            )
            yield outcome


def _report(
    done: Sequence["Outcome"], summary: "Summary", change: "Comparison | None"
) -> Iterator[str]:
    for outcome in (each for each in done if not each.passed):
        yield f"FAIL {shorten(outcome.name, 200)}"
        yield from (f"  {shorten(reason, 300)}" for reason in outcome.reasons)
        told = {"answer": outcome.text, "changes": outcome.changes}
        yield from (f"  {label}: {shorten(text, 300)}" for label, text in told.items() if text)
        yield ""
    if summary.confusions:
        rows = [("Expected", "Called", "Times"), *summary.confusions]
        width = max(len(name) for row in rows for name in row[:2]) + 2
        yield from (f"{wanted:{width}}{called:{width}}{count}" for wanted, called, count in rows)
        yield ""
    yield from (f"{tag}: {right} of {count}" for tag, (right, count) in summary.by_tag.items())
    if change:
        yield from (f"fixed: {name}" for name in change.fixed)
        yield from (f"broken: {name}" for name in change.broken)
        before, now = change.passed_before, change.passed_now
        yield f"Of {change.cases} cases in both, {before} passed before and {now} now."
    yield (
        f"{summary.passed} of {summary.cases} passed ({summary.passed / summary.cases:.0%}). "
        f"Median {summary.median_seconds:.1f} s. Unsourced figures: {summary.unsourced}. "
        f"Cost: {costs.readable(summary.cost)}."
    )


def _private(path: Path) -> IO[str]:
    """Answers can hold clients' data."""
    return open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600))
