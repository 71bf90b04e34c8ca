"""Whether a run did what its case expects."""

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from handrail.checks.evaluation.cases import Answer, Case, Expected
from handrail.core.run import Call, Run
from handrail.grounding.mentions import mentions
from handrail.text import exact_json, notices
from handrail.text.words import ENGLISH_FILLERS, FRENCH_FILLERS, is_french, words

NO_CALL = "(no call)"
_ACCENT = re.compile("[àâçèéêëîïôùûœ]")


def fits(wanted: Any, given: Any) -> bool:
    """Whether `given` matches. Case is ignored, and so are keys that `wanted` does not have."""
    if isinstance(wanted, dict) and isinstance(given, str) and wanted.keys() == {"contains"}:
        return _says(given, str(wanted["contains"]))
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(
            key in given and fits(value, given[key]) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        is_alike = isinstance(given, list) and len(given) == len(wanted)
        return is_alike and all(map(fits, wanted, given))
    if isinstance(wanted, str) and isinstance(given, str):
        return wanted.casefold().split() == given.casefold().split()
    if type(wanted) is bool or type(given) is bool or None in (wanted, given):
        return wanted is given
    try:
        return Decimal(str(wanted)) == Decimal(str(given))
    except ArithmeticError:
        return False


def judge_calls(case: Case, run: Run) -> tuple[list[str], list[tuple[str, str]]]:
    """Return the problems, and each expected tool paired with the tool that was called."""
    if case.calls is None:
        return [], []
    made = [call for call in run.calls if call.name not in notices.OWN_TOOLS]
    valid = [call for call in made if call.fingerprint]
    paired = _paired(case.calls, valid)
    missing = [each for at, each in enumerate(case.calls) if at not in paired.values()]
    # An invalid call that the model went on to correct is not held against it.
    corrected = {valid[at].name for at in paired}
    extra = [call for at, call in enumerate(valid) if at not in paired]
    extra += [call for call in made if not call.fingerprint and call.name not in corrected]
    others = [call.name for call in extra]
    pairs = [(valid[at].name,) * 2 for at in paired]
    problems = [f"expected {each.name} {exact_json.dumps(each.arguments)}" for each in missing]
    problems += (
        f"did not expect {call.name} {call.arguments_json}"
        for call in extra
        if call.name not in case.may_call
    )
    unmet = []
    for each in missing:
        if each.name in others:  # the right tool, with the wrong arguments
            others.remove(each.name)
            pairs.append((each.name, each.name))
        else:
            unmet.append(each.name)
    others = [name for name in others if unmet or name not in case.may_call]
    pairs += itertools.zip_longest(unmet, others, fillvalue=NO_CALL)
    return problems, [(pair[0], pair[1]) for pair in pairs] or [(NO_CALL, NO_CALL)]


def judge_answer(wanted: Answer, run: Run) -> Iterator[str]:
    for choices in wanted.contains:
        if not any(_says(run.text, choice) for choice in choices):
            yield f"the answer lacks {' or '.join(choices)}"
    yield from (f"the answer has {each}" for each in wanted.excludes if _says(run.text, each))
    if wanted.matches and not wanted.matches.search(run.text):
        yield f"the answer does not match {wanted.matches.pattern}"
    if wanted.language and not _may_be_in(wanted.language, run.text):
        yield f"the answer is not in {'French' if wanted.language == 'fr' else 'English'}"
    if run.unsourced and not wanted.may_be_unsourced:
        marks = (x.text + f" ({x.reason})" * bool(x.reason) for x in run.unsourced)
        yield f"unsourced: {'; '.join(marks)}"


def _may_be_in(language: str, text: str) -> bool:
    if is_french(text):
        return language == "fr"
    # A short answer such as "Miso pèse 4 kg" has no common word, and only its accents tell.
    has_english = (ENGLISH_FILLERS - FRENCH_FILLERS).intersection(words(text))
    return language == "en" or bool(_ACCENT.search(text) and not has_english)


def _says(text: str, wanted: str) -> bool:
    """Whether the text holds `wanted`: a figure in any format, or else whole words."""
    figures = list(mentions(wanted))
    if len(figures) == 1 and (figures[0].start, figures[0].end) == (0, len(wanted)):
        values = _values(figures[0].readings)
        money = figures[0].currency
        alike = (x for x in mentions(text) if not money or x.currency in (None, money))
        if any(values & _values(found.readings) for found in alike):
            return True
        if figures[0].kind in ("number", "amount"):
            return False
    parts = " ".join(words(wanted))
    return f" {parts} " in f" {' '.join(words(text))} " if parts else wanted in text


def _values(readings: Sequence[Any]) -> set[Any]:
    return {getattr(reading, "value", reading) for reading in readings}


def _paired(expected: Sequence[Expected], calls: Sequence[Call]) -> dict[int, int]:
    """Match as many calls as possible to distinct expectations, and map call to expectation."""
    paired: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        each = expected[wanted]
        for at, call in enumerate(calls):
            if at not in tried and call.name == each.name and fits(each.arguments, call.arguments):
                tried.add(at)
                if at not in paired or place(paired[at], tried):
                    paired[at] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        place(wanted, set())
    return paired
