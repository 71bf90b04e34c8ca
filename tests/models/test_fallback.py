import asyncio

from handrail import Agent, events
from handrail.core.errors import ContextOverflow, ModelError
from handrail.models import FallbackModel, Model
from handrail.testing import ScriptedModel

FULL, DOWN = ContextOverflow("Too long."), ModelError("Down.")


def second_turn(first, second):
    agent = Agent([ScriptedModel("One.", *first), ScriptedModel(*second)])
    run = agent.run("b", continuing=agent.run("a"))
    return run, any(isinstance(event, events.HistoryCompacted) for event in run.events)


def test_a_silent_model_gives_way():
    class Silent(Model):
        async def reply(self, request, on_text=None):
            await asyncio.Event().wait()

    assert Agent(FallbackModel(Silent(), ScriptedModel("ok"), patience=0.1)).run("Go.").text == "ok"


def test_an_overflow_tries_the_next_model_before_anything_is_cut():
    run, was_cut = second_turn([FULL], ["ok"])
    assert (run.text, was_cut) == ("ok", False)
    run, was_cut = second_turn([FULL, "ok"], [FULL])
    assert (run.text, was_cut) == ("ok", True)


def test_an_outage_never_shrinks_the_history_and_every_cause_is_named():
    run, was_cut = second_turn([DOWN], [FULL])
    assert (run.error, was_cut) == ("Every model failed. Down. Too long.", False)
