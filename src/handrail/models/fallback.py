"""A model that turns to the next one when one fails."""

import contextlib
import logging
from dataclasses import replace

from handrail.core.errors import ChoiceRefused, ContextOverflow, ModelError, UsageError
from handrail.core.messages import Reply, Request
from handrail.models.base import Model, OnText, Report

_log = logging.getLogger("handrail")


class FallbackModel(Model):
    """Asks each model in order, at every step, until one answers."""

    def __init__(self, *models: Model) -> None:
        if not models:
            raise UsageError("Give at least one model.")
        self.name = " or ".join(model.name for model in models)
        self._models, self.result_bytes = models, models[0].result_bytes

    async def prepare(self, report: Report) -> None:
        with contextlib.suppress(ModelError):  # `reply` meets it again, and falls back
            await self._models[0].prepare(report)

    async def reply(self, request: Request, on_text: OnText = None) -> Reply:
        errors = []
        for model in self._models:
            try:
                await model.prepare(lambda _: None)
                return replace(await model.reply(request, on_text), model=model.name)
            except (ContextOverflow, ChoiceRefused):
                raise  # the loop changes the request, and asks again
            except ModelError as error:
                _log.warning("%s", error)
                errors.append(str(error))
        raise ModelError("Every model failed. " + " ".join(errors))
