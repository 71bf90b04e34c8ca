"""From a prompt and its options to a run's first event."""

import contextlib
import hashlib
import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from handrail.agent import continuation, limits, metering
from handrail.agent.attachments import FileLike, Inputs
from handrail.agent.imported import read_history
from handrail.agent.output import Output, remembered
from handrail.agent.setup import Setup
from handrail.core.errors import KeyReused, NotFoundError, UsageError
from handrail.core.events import RunStarted
from handrail.core.fold import fold
from handrail.core.run import Run, id_of
from handrail.core.values import Limits, Principal, check_principal, tenant_of
from handrail.journal import Conflict
from handrail.text import notices
from handrail.text.strings import clean


class RunOptions(TypedDict, total=False):
    """The keyword arguments that `Agent.run` and its siblings take for a new run."""

    principal: Principal | None
    """The person who is asking. A continued conversation keeps its principal."""
    continuing: Run | str | None
    """The run that this prompt follows, or its id. To another tenant, that run does not exist.

    The earlier run stays open if one of its calls waits for a person, has been approved, is
    deferred, or is an effect with an unknown outcome. It also stays open if effects are queued
    behind a call that has just been completed or settled. Any other unfinished run is cancelled.

    When an open call has ended, the next turn tells the model once, with the result, any note, and
    whatever else the resumed run did. That result counts like any other for trust and for
    grounding. If the model repeats a call that has run before it is told so, a person is asked.

    The model has the tool `withdraw_waiting_call` only while a call of its conversation has not
    started, and only when `tool_choice` is `auto`. A withdrawn call is recorded as rejected by that
    tool. Its run is cancelled, unless another of its calls waits.
    """
    key: str | None
    """An idempotency key. For one agent and principal, the same key gives the same run.

    When a key comes again, `stream` first yields the events that are already recorded, while
    `start` and `submit` only return the run as it stands. An empty key counts as no key.
    """
    message_id: str | None
    """Your application's id for the prompt. It is recorded as `run.start.message_id`."""
    tool_choice: str | None
    """Whether the model must call a tool: `auto`, `any`, `none` or a tool's name.

    A forced choice holds until a valid call meets it.
    """
    instructions: str | None
    """Instructions that are added to the agent's, for this run only."""
    limits: Limits | None
    """The limits that you name take the place of the agent's, for this run only."""
    untrusted: str | Sequence[str]
    """Pasted or attached text. The model reads it, but it does not count as the user's words."""
    files: FileLike | Iterable[FileLike] | None
    """Images, PDFs or text files, given as `File` objects or paths. They count as untrusted.

    PNG, JPEG, GIF and WebP up to 3.75 MB, and PDF up to 15 MB, are sent as files. If the model
    refuses a file, it is sent only the name. UTF-8 with a `text/` or JSON media type is sent as
    text, without the agent's secrets, in pages of `Limits.result_bytes`. For any other file, the
    model is told its name and that it cannot be shown. A file that is not text and holds a secret
    is dropped.
    """
    history: Iterable[Any] | None
    """The messages before this prompt, in the shape of Messages, Chat Completions or Responses.

    The history's calls are not in `run.calls`. A call with no result is sent with a result which
    says that none was recorded. A result with no call is quoted as data. A result longer than
    `Limits.result_bytes` is read in pages.

    Images and documents are treated as `files` are. A link or a provider's file id is not fetched,
    and the model is told that it cannot see the file. Reasoning, and the work of a provider's own
    tools, are left out.

    A figure in an answer can have its source in the history's messages and successful results, but
    not in the model's earlier replies.
    """
    trust_user_messages: bool
    """Set this if the user's messages in `history` hold only what the user typed."""


def may_block(options: RunOptions) -> bool:
    """Whether making an Opening reads the journal or the disk, or may be much work."""
    return any(map(options.get, ("continuing", "key", "files", "history")))


def keyed_run_id(agent: str, principal: Principal | None, key: object) -> str:
    """Return the id of the run that `key` begins, for the agent of this name and the principal."""
    tenant = [principal.tenant] if principal and principal.tenant else []
    return _digest([agent, principal and principal.id, key, *tenant])[:16]


class Opening:
    """A request for a run, checked. Making one may cancel an unfinished run that it continues."""

    def __init__(
        self,
        setup: Setup,
        prompt: str | None,
        output: Any,
        options: RunOptions,
        *,
        has_deps: bool = False,
        is_served: bool = False,
    ) -> None:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"A run takes no option {', '.join(sorted(unknown))}.")
        if not isinstance(prompt, str) or not prompt.strip():
            raise UsageError("The prompt must be text, and not empty.")
        check_principal(principal := options.get("principal"))
        if not isinstance(key := options.get("key"), str | int | None):
            raise UsageError(f"The key must be text, not {type(key).__name__}.")
        chosen = limits.chosen(options.get("limits"))
        self._setup = setup = setup.within(chosen)
        self.has_key = key not in (None, "")

        continuing = options.get("continuing")
        earlier = self._to_continue(id_of(continuing), principal) if continuing else None
        run_id = self._id_for(key, principal, earlier) if self.has_key else secrets.token_hex(8)
        principal = principal or (earlier.principal if earlier else None)
        if said := metering.objection(setup, principal):
            raise UsageError(said)
        start = setup.first_event(run_id, prompt, principal, options.get("tool_choice"))
        typed = None if output is None else Output(output)
        contents = self._contents(start, typed, options)
        self.start = replace(
            start, has_deps=has_deps, is_served=is_served, limits=chosen, **contents
        )
        self._earlier_id = earlier and earlier.id

        self.begun = self.already_begun() if self.has_key else None
        """The run that the key has begun before. Nothing is then cancelled."""
        if typed and not self.begun:
            remembered(run_id).append(typed)
        if earlier and not self.begun:
            self.start = replace(self.start, **continuation.links(setup.journal, earlier))

    def record(self) -> Run:
        """The key names the run, so the append that begins it can land only once."""
        while not self.begun:
            with contextlib.suppress(Conflict):
                self._setup.journal.append(run := fold([self.start]), 0)
                return run
            self.begun = self.already_begun()
        return self.begun

    def already_begun(self) -> Run | None:
        """Raises KeyReused if the key's run was begun with another request."""
        if not self._setup.journal.length(self.start.run_id):
            return None
        run = self._setup.journal.run(self.start.run_id)
        follows = run.start.continues and run.start.continues.run_id
        if (_request(run.start), follows) != (_request(self.start), self._earlier_id):
            raise KeyReused(f"This key began run {run.id}, with another request. Use a new key.")
        return run

    def _contents(
        self, start: RunStarted, output: Output | None, options: RunOptions
    ) -> dict[str, Any]:
        """The fields of the first event that say what else the model is given."""
        fields: dict[str, Any] = {"message_id": clean(str(options.get("message_id") or ""))}
        pasted, added = options.get("untrusted") or (), options.get("instructions") or ""
        texts = [pasted] if isinstance(pasted, str) else list(pasted)
        if not all(isinstance(text, str) for text in texts):
            raise UsageError("untrusted= takes text, or a list of texts.")
        if not isinstance(added, str):
            raise UsageError("The instructions must be text.")
        if not isinstance(trusts := options.get("trust_user_messages", False), bool):
            raise UsageError("trust_user_messages must be True or False.")
        if added:
            fields["instructions"] = "\n\n".join(filter(None, [start.instructions, clean(added)]))
        if output and output.spec.name in self._setup.tools:
            raise UsageError(f"Rename your tool {output.spec.name}: typed output needs that name.")
        if output:
            fields |= {"tools": (*start.tools, output.spec), "output": output.spec}
        # What is stored depends on the agent's settings, which may change before a retry.
        given: list[object] = [added, output and output.spec.as_json]
        given.append(limits.chosen(options.get("limits")))
        files, history, named = options.get("files"), options.get("history"), list[str]()
        if files or history:
            inputs = Inputs(start.run_id, self._setup.toolset)
            named, fields["attachments"] = inputs.files(files or ())
            if steps := read_history(history or (), inputs):
                fields |= {"history": steps, "trusts_user_messages": trusts}
            if steps and options.get("continuing"):
                raise UsageError(
                    "Give history= or continuing=, not both: a continued run has its history."
                )
            fields["whole_texts"] = tuple(inputs.whole_texts)
            given += [inputs.digest(), trusts and bool(steps)] if named or steps else []
        if self.has_key and any(given):
            fields["request_digest"] = _digest([given, texts])
        return fields | {"untrusted": clean(notices.untrusted([*texts, *named]))}

    def _id_for(self, key: object, principal: Principal | None, earlier: Run | None) -> str:
        def scoped_to(whose: Principal | None) -> str:
            return keyed_run_id(self._setup.name, whose, key)

        if principal or not (earlier and earlier.principal):
            return scoped_to(principal)
        # Before format 3, a key was not scoped to the principal that a conversation keeps.
        with contextlib.suppress(NotFoundError):
            stored = self._setup.journal.run(scoped_to(None)).start
            if stored.continues and stored.continues.run_id == earlier.id:
                return stored.run_id
        return scoped_to(earlier.principal)

    def _to_continue(self, run_id: str, principal: Principal | None) -> Run:
        journal, earlier = self._setup.journal, None
        # An erased run no longer says whose it was, so a principal is not told that it existed.
        with contextlib.suppress(NotFoundError) if principal else contextlib.nullcontext():
            earlier = journal.run(run_id)
        if not earlier or (principal and principal.tenant != tenant_of(earlier.principal)):
            raise NotFoundError(f"There is no run {run_id} in the journal {journal.location}.")
        if earlier.start.parent:
            raise UsageError(f"Run {earlier.id} served a tool call. Continue the run that made it.")
        if principal and not principal.is_same(earlier.principal):
            raise UsageError(
                f"Run {earlier.id} is not {principal.id}'s to continue: it was begun for "
                f"{'another' if earlier.principal else 'no'} principal. Begin a new conversation."
            )
        return earlier


def _request(start: RunStarted) -> tuple[str, ...]:
    return start.prompt, start.tool_choice, start.request_digest or start.untrusted


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()
