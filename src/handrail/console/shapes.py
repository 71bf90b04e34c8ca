"""What all of the API's requests share, and the types of its decisions."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field
from typing_extensions import TypedDict

from handrail.console import limits
from handrail.core.grants import Grant
from handrail.core.run import RunStatus
from handrail.core.terms import Signer
from handrail.core.transitions import CallStatus
from handrail.views.batches import MAX_BATCH, Table
from handrail.views.excerpt import Remark
from handrail.views.plain import CallData

Short = Annotated[str, Field(max_length=200)]
Note = Annotated[str, Field(max_length=limits.NOTE_CHARACTERS, description="The model reads it.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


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


class Problem(TypedDict):
    detail: str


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


class Decided(TypedDict):
    run_id: str
    status: RunStatus
    goes_on: bool
    """False where the run is left to the program that began it."""
    needs: list[Signer]
    """Whose yes the call still waits for."""
    progress: str
    """A sentence for people if the call has not run: who must still say yes, or what holds it."""
