"""Who is shown the conversation behind a call."""

from handrail.core.errors import JournalError
from handrail.core.family import Lineage
from handrail.core.run import Call, Run
from handrail.core.values import Principal
from handrail.journal import Journal
from handrail.views.excerpt import Remark, excerpt


def briefing(journal: Journal, run: Run, call: Call, reader: Principal) -> list[Remark]:
    """The recent exchanges behind a call in the tree of `run`, if `reader` may decide on it."""
    if not call.needs_person or run.objection(call, reader):
        return []
    try:
        return excerpt(run, journal.earlier(run))
    except JournalError:  # one altered turn must not take the whole inbox down
        return [] if run.start.parent else excerpt(run, Lineage())
