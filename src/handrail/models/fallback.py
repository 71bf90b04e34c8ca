"""A model that turns to the next one when one fails."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from dataclasses import replace

from handrail.core.errors import (
    ChoiceRefused,
    ContextOverflow,
    FilesRefused,
    ModelError,
    UsageError,
)
from handrail.core.messages import Reply, Request
from handrail.models import sending
from handrail.models.base import Model, OnText, Report

_log = logging.getLogger("handrail")


class FallbackModel(Model):
    """Asks several models in order until one answers. Each request starts again with the first.

    Giving `Agent` a list of models makes a `FallbackModel`.

    Args:
        *models: The models, with the preferred model first.
        patience: How many seconds a model may stay silent before the next is asked. This does not
            apply to the last model.
    """

    notes_requests = True

    def __init__(self, *models: Model, patience: float = 180) -> None:
        if not models:
            raise UsageError("Give at least one model.")
        self.name = " or ".join(model.name for model in models)
        self._models, self.result_bytes = models, models[0].result_bytes
        self._patience, self.invents = patience, any(model.invents for model in models)

    @property
    def members(self) -> Sequence[Model]:
        return [member for model in self._models for member in model.members]

    async def prepare(self, report: Report) -> None:
        with contextlib.suppress(ModelError):  # `reply` meets it again, and falls back
            await self._models[0].prepare(report)

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        errors: list[ModelError] = []
        for model in self._models:
            try:
                await model.prepare(lambda _: None)
                return replace(await self._ask(model, request, on_text), model=model.name)
            except ChoiceRefused:
                raise  # the loop asks again in words, which every model takes
            except ModelError as error:
                _log.warning("%s", error)
                errors.append(error)
        # The history is cut to suit the first model only: a passing outage must not shrink it.
        kind = (
            type(errors[0]) if isinstance(errors[0], ContextOverflow | FilesRefused) else ModelError
        )
        raise kind("Every model failed. " + " ".join(map(str, errors)), cause=errors[0].cause)

    async def _ask(self, model: Model, request: Request, on_text: OnText) -> Reply:
        if model is self._models[-1]:
            return await sending.ask(model, request, on_text)
        loop = asyncio.get_running_loop()

        def wait_longer() -> None:
            with contextlib.suppress(RuntimeError):  # the wait is over
                deadline.reschedule(loop.time() + self._patience)

        def heard(text: str) -> None:
            loop.call_soon_threadsafe(wait_longer)
            if on_text:
                on_text(text)

        try:
            async with asyncio.timeout(self._patience) as deadline:
                return await sending.ask(model, request, heard if on_text else None)
        except TimeoutError:
            said = f"{model.name} was silent for {self._patience:g} s."
            raise ModelError(said, cause="slow") from None
