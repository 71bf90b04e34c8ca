"""The next request to the model, and the ways round a request that it will not take."""

import itertools
from collections.abc import Set

from handrail.agent import catalogue, replies
from handrail.agent.setup import Setup
from handrail.core import events as e
from handrail.core.errors import ChoiceRefused, ContextOverflow, FilesRefused, ModelError
from handrail.core.family import Lineage
from handrail.core.messages import Request
from handrail.core.run import Run
from handrail.gate.ledger import now
from handrail.gate.session import Proposal
from handrail.text.strings import clean
from handrail.views import history


class Requests:
    """The requests of one run. Each is made from the last, so a long run's next costs no more."""

    def __init__(self, setup: Setup, run: Run, earlier: Lineage) -> None:
        self._setup, self._earlier = setup, earlier.shown
        self._shown: history.Shown | None = None
        self._calls_seen = 0
        self._wire_ids = set(self._earlier.reduce(_with_wire_ids, frozenset[str]()))
        for step in history.given(run, self._earlier):
            self._wire_ids.update([result.wire_id for result in step.results])

    @property
    def wire_ids(self) -> Set[str]:
        """The ids that the calls in the latest request have on the wire."""
        return self._wire_ids

    def next(self, run: Run) -> Request | e.Event:
        """The next request, or else an event that must be recorded before it."""
        setup, earlier = self._setup, self._earlier
        new_calls, self._calls_seen = run.calls[self._calls_seen :], len(run.calls)
        self._wire_ids.update([call.wire_id for call in new_calls])
        if self._shown and not any(map(catalogue.may_add_tools, new_calls)):
            self._shown = self._shown.after(run)
        else:
            self._shown = None
        if self._shown is None:
            due = setup.catalogue.due(run, earlier, setup.toolset.usable_by(run.principal))
            if due != history.offered(run):
                return e.ToolsOffered(now(), due)
            self._shown = history.shown(run, earlier, setup.toolset.effects, setup.toolset.assumed)
        if run.start.history and not run.steps:
            size = history.estimated_tokens(self._shown.request.messages)
        else:
            size = _last_size(run, earlier)
        if size > setup.limits.history_tokens and (cut := history.shorter(run, earlier)):
            return e.HistoryCompacted(now(), cut)
        return self._shown.request

    def after_refusal(self, error: ModelError, run: Run, request: Request) -> Proposal:
        """A change after which the model may take the request. Raises `error` if there is none."""
        earlier, choice = self._earlier, request.tool_choice
        if isinstance(error, ChoiceRefused) and choice != "auto":
            words = replies.choice_in_words(run, choice)
            return Proposal(e.ChoiceSpelledOut(now(), words, choice), seen=run)
        if isinstance(error, FilesRefused) and (cut := history.without_files(run, earlier)):
            return Proposal(e.HistoryCompacted(now(), cut), seen=run)
        if not isinstance(error, ContextOverflow):
            raise error
        if cut := history.shorter(run, earlier):
            return Proposal(e.HistoryCompacted(now(), cut), seen=run)
        remedy = "shorten the prompt, or resume on a model with a larger context"
        said = clean(f"{error} Nothing more can be left out: {remedy}.")
        failure = e.RunFailed(now(), said, "too_long")
        return Proposal(e.PromptTooLong(now()), closing=failure, seen=run)


def _with_wire_ids(known: frozenset[str], turn: Run) -> frozenset[str]:
    return known.union([call.wire_id for call in turn.calls])


def _last_size(run: Run, earlier: Lineage) -> int:
    """The tokens in the latest request, unless the history has been cut since."""
    for each in itertools.chain([run], reversed(earlier.turns)):
        for event in reversed(each.events):
            if isinstance(event, e.ModelReplied | e.HistoryCompacted):
                return event.reply.usage.total_tokens if isinstance(event, e.ModelReplied) else 0
    return 0
