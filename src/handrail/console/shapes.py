"""The HTTP API's request and response types, apart from runs and calls."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from handrail.checks.findings import Finding
from handrail.checks.safety import Path
from handrail.console import limits
from handrail.core.grants import Grant
from handrail.core.run import RunStatus
from handrail.core.terms import Signer
from handrail.core.transitions import CallStatus
from handrail.core.values import Declaration
from handrail.journal.index import Day, Search
from handrail.views.batches import MAX_BATCH, Table
from handrail.views.excerpt import Remark
from handrail.views.plain import CallData, RunData

Short = Annotated[str, Field(max_length=200)]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS, description="The model reads it.")]
Date = Annotated[date, Field(ge=date(1970, 1, 1), le=date(9000, 1, 1))]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class SignIn(Body):
    token: Short


class NewRun(Body):
    prompt: Annotated[str, Field(pattern=r"\S", max_length=limits.PROMPT_CHARACTERS)]
    continuing: Short | None = None
    """The id of one of your runs to continue. If that run is unfinished, it is cancelled."""
    untrusted: Annotated[list[str], Field(max_length=100)] = []
    """Pasted or attached text, which does not count as the user's words."""
    tool_choice: Short = "auto"


class Rejection(Body):
    note: Note = ""


class NewGrant(Body):
    """With neither `targets` nor `limit`, it covers the targets of the call that is approved."""

    targets: Annotated[list[str], Field(max_length=1000)] = []
    limit: Annotated[Decimal, BeforeValidator(str), Field(strict=False, max_digits=60)] | None = (
        None
    )
    """The most that the later calls may add up to, in the argument `of`."""
    of: Short = ""
    until: Annotated[AwareDatetime, Field(strict=False)] | None = None
    """With a time, it holds in any conversation until then. Without, only in this one."""

    def grant(self) -> Grant:
        return Grant(tuple(self.targets), self.limit, self.of, self.until)


class Approval(Rejection):
    arguments: dict[str, Any] = {}
    """These replace the arguments of the same name, and the call is checked again."""
    version: Short | None = None
    """The call's `version` as you saw it. If someone has edited it since, nothing is done."""
    acknowledge: Annotated[str, Field(max_length=2000)] = ""
    """For an alarm: the first of its `new_targets`, or how it begins, as a person typed it."""
    grant: NewGrant | None = None
    """Also say yes to later calls like this one."""


class Batch(Rejection):
    calls: Annotated[list[Short], Field(min_length=1, max_length=MAX_BATCH)]
    """Their ids. None may be an alarm or, for an approval, have been edited."""


class Settlement(Rejection):
    outcome: Literal["succeeded", "failed", "retry"]
    attempt: Short | None = None
    """The call's `attempt` as you saw it. If there has been another since, nothing is done."""
    result: Any = None
    """What the tool would have returned, or its error. The model reads it."""


class Completion(Body):
    """Give exactly one of the two."""

    result: Any = None
    """Text or other JSON, which the model reads as the tool's result."""
    error: str | None = None
    """Why the work failed. Give it only if nothing was changed."""


class Pasted(Body):
    text: str
    """Tool definitions or a transcript, in JSON or YAML."""


class NewSimulation(Body):
    scenario: Short


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    q: Short | None = None
    """Words of the question, or a run's id."""
    status: RunStatus | None = None
    principal: Short | None = None
    tool: Short | None = None
    outcome: CallStatus | None = None
    """Only runs that have a call with this outcome."""
    since: Date | None = None
    until: Date | None = None
    """The last day to include, in UTC. `since` is included too."""
    after: Short | None = None
    """The `next` value of the previous page."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if value != ""}  # as a form sends them

    def search(self) -> Search:
        return Search(
            text=self.q,
            status=self.status,
            principal=self.principal,
            tool=self.tool,
            outcome=self.outcome,
            since=datetime.combine(self.since, time(), UTC) if self.since else None,
            until=datetime.combine(self.until + timedelta(1), time(), UTC) if self.until else None,
            after=self.after,
        )


class ExportFilters(Filters):
    format: Literal["jsonl", "csv"] = "jsonl"
    run: Short | None = None
    """Only this run."""


class Problem(TypedDict):
    detail: str


class Me(TypedDict):
    id: str
    roles: tuple[str, ...]
    tenant: str | None
    attributes: dict[str, Any]


class RunList(TypedDict):
    runs: list[RunData]
    altered: list[str]
    """The ids of the runs on this page whose chain does not verify."""
    next: str | None


class Waiting(TypedDict):
    call: CallData
    prompt: str
    conversation: list[Remark]
    """The last few exchanges that led to the call, oldest first."""
    principal: str | None
    expires: datetime | None


class DeferredCall(TypedDict):
    id: str
    name: str
    status: CallStatus
    reference: str


class InboxData(TypedDict):
    calls: list[Waiting]
    batches: list[Table]
    """The like calls among them, as tables. An alarm is never in one."""
    has_more: bool


class ToolData(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]
    declaration: Declaration
    findings: list[Finding]
    days: list[Day]


class AnswerData(TypedDict):
    question: str
    yes: bool
    evidence: tuple[str, ...]
    findings: tuple[Finding, ...]


class Safety(TypedDict):
    answers: list[AnswerData]
    paths: tuple[Path, ...]


class Checked(TypedDict):
    kind: Literal["definitions", "transcript"]
    findings: list[Finding]


class ScenarioData(TypedDict):
    name: str
    title: str
    lesson: str
    prompt: str


class Simulation(TypedDict):
    id: str
    scenario: str
    is_scripted: bool
    run: RunData


class Decided(TypedDict):
    run_id: str
    status: RunStatus
    goes_on: bool
    """False where the run is left to the program that began it."""
    needs: list[Signer]
    """Whose yes the call still waits for."""
    progress: str
    """A sentence for people if the call has not run: who must still say yes, or what holds it."""
