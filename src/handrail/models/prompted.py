"""`prompted:MODEL`: tools for a model that has no native ones."""

import os
from collections.abc import Sequence
from dataclasses import astuple, replace
from string import Template

from handrail.core.errors import ChoiceRefused, UsageError
from handrail.core.messages import Reply, Request
from handrail.formats import prompted, text_calls
from handrail.formats.wire import Json
from handrail.models import sending
from handrail.models.base import Model, OnText, Report
from handrail.text import notices


class PromptedModel(Model):
    """Gives tools to a model that has no native tool calling. `prompted:MODEL` makes one.

    The system prompt lists each tool with its parameters and its return format, and calls are read
    from the reply's text. Chat-template markers in prompts and results are broken up, so that they
    cannot open a turn.

    Args:
        inner: The model that writes the replies.
        language: `en` or `fr`, for Handrail's wording. The default is `HANDRAIL_LANGUAGE`, or
            English if that is not set.
        system_template: Replaces the text that explains the tools. It must hold `$tools`.
        result_template: Replaces the text around each result. It must hold `$result`, and may hold
            `$name` for the tool's name.
    """

    notes_requests = True

    def __init__(
        self,
        inner: Model,
        *,
        language: str | None = None,
        system_template: str | None = None,
        result_template: str | None = None,
    ) -> None:
        self.name = f"prompted:{inner.name}"
        self._inner, self.result_bytes = inner, inner.result_bytes
        self.invents = inner.invents
        wording = choose_wording(language, system_template, result_template)
        self._encoder, self._wording = prompted.Encoder(wording), astuple(wording)

    @property
    def members(self) -> Sequence[Model]:
        return self._inner.members

    async def prepare(self, report: Report) -> None:
        await self._inner.prepare(report)

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        if request.tool_choice != "auto":
            raise ChoiceRefused(f"{self.name} can only be asked in words.")
        names = [spec.name for spec in request.tools]
        held = text_calls.HeldText(on_text, names, request) if on_text else None
        with sending.marked(wording=self._wording):
            plain = self._encoder.encode(request)
            reply = await sending.ask(self._inner, plain, held.add if held else None)
        reply = text_calls.from_prompted(reply, request)
        if held:
            held.finish(reply)
        return reply

    def body(self, request: Request) -> Json | None:
        return self._inner.body(self._encoder.encode(request))


def choose_wording(language: str | None, system: str | None, result: str | None) -> notices.Wording:
    language = language or os.environ.get("HANDRAIL_LANGUAGE") or "en"
    if language not in notices.WORDINGS:
        raise UsageError(f"There is no wording in {language!r}. Use en or fr, or give templates.")
    wording = notices.WORDINGS[language]
    wording = replace(wording, system=system or wording.system, result=result or wording.result)
    for name, template, place in (
        ("system", wording.system, "tools"),
        ("result", wording.result, "result"),
    ):
        if place not in Template(template).get_identifiers():
            raise UsageError(f"The {name} template needs ${place}, to mark where that goes.")
    return wording
