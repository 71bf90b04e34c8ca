"""Asking the person at the terminal about calls that wait."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from handrail.cli import describe
from handrail.core import alarms
from handrail.core.errors import DecisionError
from handrail.core.run import Call
from handrail.text import escape
from handrail.views import batches, narration
from handrail.views.batches import Entry

if TYPE_CHECKING:
    from handrail import Journal

_ANSWERS = {"y": "yes", "yes": "yes", "n": "no", "no": "no", "later": "later"}


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_about(journal: "Journal", entries: Iterable[Entry]) -> None:
    """Ask about each alarm, then about each call or table. What is left for later still waits."""
    from handrail.gate import decisions  # slow to import

    groups = batches.grouped(entries)
    while groups:
        run, call, person = (group := groups.pop(0))[0]
        click.echo(f"\n{shown(journal, group)}", err=True)
        verb = "Confirm" if narration.asks_to_confirm(call, run, person) else "Run"
        answer = _answer(verb, len(group), is_alarm=bool(call.alarm))
        if isinstance(answer, set):  # both parts are shown again, each with its own totals
            parts = ([x for at, x in enumerate(group, 1) if (at in answer) == y] for y in (0, 1))
            groups[:0] = filter(None, parts)
            continue
        chosen = [each.call for each in group] if len(group) > 1 else call
        try:
            if answer == "no":
                decisions.reject(journal, chosen, by=person)
            elif answer == "yes" and (not call.alarm or acknowledgement(call)):
                decisions.approve(journal, chosen, by=person)
        except DecisionError as error:
            click.echo(escape.exact(str(error)), err=True)


def shown(journal: "Journal", group: Sequence[Entry]) -> str:
    """One call's card, or the table of several."""
    from handrail.gate.briefing import briefing  # slow to import

    one_of_each = {each.run.id: each for each in group}
    remarks = {run_id: briefing(journal, *each) for run_id, each in one_of_each.items()}
    run, call, reader = group[0]
    if len(group) > 1:
        return describe.table(group, remarks)
    return describe.card(call, run, reader, remarks[run.id])


def acknowledgement(call: Call) -> str:
    """Ask until the person types how an alarm's new target begins. Empty if they give up."""
    question = f"{escape.exact(narration.challenge(call))}, or press Enter to leave it waiting"
    discard_type_ahead()
    while typed := click.prompt(question, "", show_default=False, err=True):
        if alarms.is_acknowledged(call.new_targets, typed):
            break
        click.echo("That is not how it begins.", err=True)
    return str(typed)


def discard_type_ahead() -> None:
    """Keys pressed before the question was shown are not an answer to it."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _answer(verb: str, count: int, *, is_alarm: bool) -> str | set[int]:
    """Returns "yes", "no", "later", or the numbers of the rows to leave out."""

    def read(text: str) -> str | set[int]:
        if answer := _ANSWERS.get(text.strip().lower()) or (count > 1 and _rows(text, count)):
            return answer
        raise click.BadParameter(
            "Answer y, n or later" + f", or rows from 1 to {count}" * (count > 1)
        )

    question = f"{verb} it{' despite the alarm' * is_alarm}? [y]es, [n]o or later"
    if count > 1:
        question = f"{verb} all {count:,}? [y]es, [n]o, later, or rows to leave out, as in 2 5-7"
    discard_type_ahead()
    answer: str | set[int] = click.prompt(question, "later", value_proc=read, err=True)
    return answer


def _rows(text: str, count: int) -> set[int]:
    """The numbers in a text such as "2, 5-7". Empty if any part of it is not a row."""
    rows = set[int]()
    for word in text.replace(",", " ").split():
        span = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", word)
        if not span or not 1 <= int(span[1]) <= (last := int(span[2] or span[1])) <= count:
            return set()
        rows.update(range(int(span[1]), last + 1))
    return rows
