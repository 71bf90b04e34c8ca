"""The outcome of each case, and the summary of a whole evaluation."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pydantic

from handrail.checks.evaluation.judging import NO_CALL
from handrail.core.errors import UsageError


class Outcome(pydantic.BaseModel):
    """What happened when one case was run."""

    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)

    key: str
    """A digest of the case and of the agent's model, instructions and tool definitions."""
    name: str
    """The name of the case."""
    tags: list[str]
    """The tags of the case."""
    model: str
    """The name of the model that answered."""
    problems: list[str]
    """Each way in which the calls or the answer differed from what the case expects."""
    error: str | None
    """Why the run did not finish, or None if it did."""
    calls: list[str]
    """Each call that the model made, as the tool's name followed by its arguments in JSON."""
    pairs: list[tuple[str, str]]
    """Each expected tool, paired with the tool that was called. Either may be `(no call)`."""
    text: str
    """The final answer."""
    unsourced: int
    """How many figures and claims in the answer have no source."""
    seconds: float
    """How long the run took, without the time to load the model."""
    tokens: int
    """The run's input and output tokens together."""
    cost: Decimal | None = None
    """The run's cost in US dollars, or None if it is unknown."""
    changes: str = ""
    """The run's summary of what it changed. In an evaluation, those changes are only pretended."""

    @property
    def passed(self) -> bool:
        """Whether the run finished with no problems."""
        return not self.problems and not self.error

    @property
    def reasons(self) -> list[str]:
        """Why the case failed: the error if there is one, or else the problems."""
        return [self.error] if self.error else self.problems


def read_outcomes(path: Path) -> list[Outcome]:
    """Read a results file, ignoring a last line that an interrupted write left unfinished."""
    outcomes = {}
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], start=1):
        try:
            outcome = Outcome.model_validate_json(line)
        except pydantic.ValidationError:
            raise UsageError(f"{path}, line {number}, is not a result of handrail eval.") from None
        outcomes[outcome.name] = outcome
    return list(outcomes.values())


@dataclass(frozen=True)
class Summary:
    cases: int
    passed: int
    unsourced: int
    median_seconds: float
    tokens: int
    cost: Decimal | None
    """The cost of all the cases in US dollars, or None if any is unknown."""
    by_tag: dict[str, tuple[int, int]]
    """For each tag, how many cases passed and how many there are."""
    by_tool: dict[str, tuple[int, int]]
    """The same counts for the cases that expect each tool."""
    confusions: list[tuple[str, str, int]]
    """Each expected tool, the tool that was called instead, and how often that happened."""


@dataclass(frozen=True)
class Comparison:
    """A comparison of the cases that two evaluations share, matched by name."""

    cases: int
    passed_before: int
    passed_now: int
    fixed: list[str]
    broken: list[str]


def summarise(outcomes: Sequence[Outcome]) -> Summary:
    def tally(labels: list[set[str]]) -> dict[str, tuple[int, int]]:
        every = Counter(label for own in labels for label in own)
        right = Counter(
            label
            for own, each in zip(labels, outcomes, strict=True)
            for label in own
            if each.passed
        )
        return {label: (right[label], every[label]) for label in sorted(every)}

    expected = [{wanted for wanted, _ in each.pairs} for each in outcomes]
    confused = Counter(pair for each in outcomes for pair in each.pairs if pair[0] != pair[1])
    costs = [each.cost for each in outcomes if each.cost is not None]
    return Summary(
        len(outcomes),
        sum(each.passed for each in outcomes),
        sum(each.unsourced for each in outcomes),
        statistics.median(each.seconds for each in outcomes) if outcomes else 0,
        sum(each.tokens for each in outcomes),
        sum(costs, Decimal()) if len(costs) == len(outcomes) else None,
        tally([set(each.tags) for each in outcomes]),
        tally([own - {NO_CALL} or own for own in expected]),
        [(*pair, count) for pair, count in confused.most_common()],
    )


def compare(before: Sequence[Outcome], now: Sequence[Outcome]) -> Comparison:
    was = {each.name: each.passed for each in before}
    shared = [each for each in now if each.name in was]
    return Comparison(
        len(shared),
        sum(was[each.name] for each in shared),
        sum(each.passed for each in shared),
        [each.name for each in shared if each.passed and not was[each.name]],
        [each.name for each in shared if was[each.name] and not each.passed],
    )
