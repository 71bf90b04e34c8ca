"""The body of a request as the step view shows it, with a caption that says how exact it is."""

import contextlib
import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from handrail.core.errors import UsageError
from handrail.core.messages import Request, SentRequest
from handrail.formats import recipes
from handrail.formats.transcript import Format
from handrail.models import AnthropicModel, ChatModel, Model, OpenAIModel, resolve
from handrail.text import exact_json
from handrail.views.history import with_stale_reasoning

FORMATS = {"messages": "Anthropic", "chat": "OpenAI Chat", "responses": "OpenAI Responses"}


class Captioned(NamedTuple):
    caption: str
    json: Any
    doubt: str = ""
    """How the JSON may differ from what was sent."""


@dataclass(frozen=True)
class BodyMaker:
    model: Model | None
    """The console's own model, whose settings stand in for those that were not recorded."""
    chosen: Format | None = None
    """The format in which to show a model that has no wire."""

    def body(self, request: Request, sent: SentRequest | None, name: str) -> Captioned:
        """`name` is the model that the run was on, for a request of which there is no note."""
        if sent is None:
            model = self._named(name)
            body = (model and model.body(request)) or self._stand_in().body(request)
            doubt = (
                "This record is from an older Handrail, which did not note how a request was sent "
                "or how often. The body is made again with today's settings."
            )
            return Captioned(f"The request to {name}", body, doubt)
        if sent.is_stale:
            request = replace(request, messages=tuple(with_stale_reasoning(request.messages)))
        if not sent.recipe:
            what = "The request's body" if self.chosen else f"What {sent.model} was given, shown"
            caption = f"{what} in the {FORMATS[self.chosen or 'chat']} format"
            return Captioned(caption, self._stand_in().body(recipes.worded(sent, request)))
        made = recipes.body(sent, request)
        if recipes.checksum(made) == sent.checksum:
            caption, doubt = f"The request's body, as sent to {sent.model}", ""
            if recipes.read(sent).by_sdk:
                doubt = "An SDK's client sent it. One for a cloud may have moved some fields."
        elif json.dumps(recipes.NOT_RECORDED) in sent.recipe:
            caption = f"The request to {sent.model}"
            doubt = "A setting that may be a secret was not recorded, so this cannot be checked."
        else:
            caption = f"The request to {sent.model}"
            doubt = (
                "This differs from what was sent: its checksum does not match. A model of your "
                "own may have changed the request, or Handrail may have been upgraded since."
            )
        return Captioned(caption, exact_json.loads(made.decode()), doubt)

    def _stand_in(self) -> Model:
        kind = {"messages": AnthropicModel, "responses": OpenAIModel}.get(self.chosen or "chat")
        return kind("MODEL") if kind else ChatModel("MODEL", "http://localhost")

    def _named(self, name: str) -> Model | None:
        """Return the named model, only for its wire format. Nothing is loaded or sent."""
        if self.model and self.model.name == name:
            return self.model
        with contextlib.suppress(UsageError):
            return resolve(name)
        return None
