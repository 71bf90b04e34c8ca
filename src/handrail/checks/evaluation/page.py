"""An evaluation as one HTML file, with no script and nothing to fetch."""

from collections.abc import Iterable, Sequence
from html import escape

from handrail.checks.evaluation.outcomes import Outcome, Summary, compare, summarise
from handrail.text import costs

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Handrail evaluation</title>
<style>
:root { --ink: #1A2230; --paper: #F4F7F6; --pass: #0F7A6C; --fail: #B4612A; --rule: #D3DEDB }
@media (prefers-color-scheme: dark) {
  :root { --ink: #E9F6F3; --paper: #1A2230; --pass: #4DBFAF; --fail: #E09A66; --rule: #394456 }
}
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: var(--ink);
  background: var(--paper); font: 1rem/1.5 system-ui, sans-serif }
table { border-collapse: collapse; width: 100% }
th, td { padding: .35rem .75rem .35rem 0; border-bottom: 1px solid var(--rule); text-align: left;
  vertical-align: top; white-space: pre-wrap; overflow-wrap: anywhere }
td:first-child, td:nth-child(7) { min-width: 4rem }
.chart td:nth-child(2) { width: 55% }
svg { display: block; width: 100%; height: 1.4rem }
.pass { fill: var(--pass) } .fail { fill: var(--fail) } .before { fill: var(--ink) }
</style>
"""


def render(outcomes: Sequence[Outcome], before: Sequence[Outcome] = ()) -> str:
    now, earlier = summarise(outcomes), summarise(before)
    models = ", ".join(dict.fromkeys(each.model for each in outcomes))
    parts = [
        f"<h1>{now.passed} of {now.cases} cases pass</h1>",
        f"<p>On {escape(models)}. Median {now.median_seconds:.1f} s a case, {now.tokens:,} tokens. "
        f"Cost: {costs.readable(now.cost)}. Unsourced figures shown: {now.unsourced}.</p>",
        "<p>Each bar's first part passes, and its copper part fails.</p>",
        _chart(now, earlier),
    ]
    if before:
        change = compare(before, outcomes)
        rows = [("broken", name) for name in change.broken] + [("fixed", n) for n in change.fixed]
        parts += [
            "<p>The line on each bar is the earlier evaluation.</p><h2>Changes</h2>",
            f"<p>Of the {change.cases} cases in both, {change.passed_before} passed before and "
            f"{change.passed_now} pass now.</p>",
            _table(("Change", "Case"), rows),
        ]
    if now.confusions:
        parts += [
            "<h2>Confused tools</h2>",
            _table(("Expected", "Called", "Times"), now.confusions),
        ]
    cases = (
        (
            "pass" if x.passed else "FAIL",
            x.name,
            "\n".join(x.calls),
            x.text,
            x.changes,
            "\n".join(x.reasons),
            costs.readable(x.cost),
        )
        for x in sorted(outcomes, key=lambda each: each.passed)
    )
    parts += [
        "<h2>Cases</h2>",
        _table(("Result", "Case", "Calls", "Answer", "Changes", "Why", "Cost"), cases),
    ]
    return _HEAD + "\n".join(parts) + "\n</html>\n"


def _chart(now: Summary, earlier: Summary) -> str:
    def scores(summary: Summary) -> dict[str, tuple[int, int]]:
        tags = {f"tag {tag}": score for tag, score in summary.by_tag.items()}
        tools = {f"expects {tool}": score for tool, score in summary.by_tool.items()}
        return {"all cases": (summary.passed, summary.cases)} | tags | tools

    rows, was = [], scores(earlier)
    for label, (passed, count) in scores(now).items():
        share, (old, old_count) = 100 * passed / (count or 1), was.get(label, (0, 0))
        mark = (
            f'<rect class="before" x="{99.4 * old / (old_count or 1):.1f}" width=".6" height="10"/>'
        )
        rows.append(
            f"<tr><td>{escape(label)}<td>"
            f'<svg viewBox="0 0 100 10" preserveAspectRatio="none" role="img" '
            f'aria-label="{share:.0f}% pass"><rect class="fail" y="2" width="100" height="6"/>'
            f'<rect class="pass" y="2" width="{share:.1f}" height="6"/>{mark * bool(old_count)}'
            f"</svg><td>{passed} of {count}"
        )
    return f'<table class="chart">{"".join(rows)}</table>'


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}" for cell in row) for row in rows)
    return f"<table><tr>{''.join(f'<th>{title}' for title in titles)}{body}</table>" if body else ""
