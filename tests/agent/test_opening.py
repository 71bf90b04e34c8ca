"""A run's own instructions and limits."""

import pytest

from handrail import Limits
from handrail.core.errors import UsageError
from handrail.testing import call
from tests.support.tools import Bank, weather

LOOK = call("weather", city="Lyon")


def test_instructions_are_added_for_one_run_and_survive_a_resume(scripted):
    agent = scripted([], "Ja.", "Yes.", instructions="Be brief.")
    begun = scripted([], instructions="Be brief.").start("Hi.", instructions="Speak German.")
    agent.run("Again.", continuing=agent.resume(begun.id))
    shown = [request.instructions for request in agent.model.requests]
    assert shown == ["Be brief.\n\nSpeak German.", "Be brief."]


def test_only_the_limits_that_are_named_are_chosen():
    assert Limits().chosen == ()
    assert Limits(25, seconds=0.5).chosen == (("steps", 25), ("seconds", 0.5))


def test_a_runs_limits_hold_for_another_agent_until_they_are_raised(scripted):
    begun = scripted([weather]).submit("Go.", limits=Limits(steps=1))
    other = scripted([weather], LOOK, LOOK, "Sunny.", LOOK, "Yes.", limits=Limits(steps=50))
    assert "limit of 1 steps" in other.resume(begun.id).error
    assert "limit of 1 steps" in other.resume(begun.id, limits=Limits(calls=9)).error
    other.resubmit(begun.id, limits=Limits(steps=2))
    assert "limit of 2 steps" in other.resume(begun.id).error
    *_, done = other.stream(resuming=begun.id, limits=Limits(steps=3))
    assert dict(done.limits) == {"steps": 3, "calls": 9}
    assert other.run("Sure?", continuing=done).limits == ()


def test_the_agents_other_limits_still_hold(scripted):
    agent = scripted([weather], LOOK, [LOOK] * 2, limits=Limits(steps=1, calls=2))
    assert "limit of 2 calls" in agent.run("Go.", limits=Limits(steps=25)).error


def test_a_delegate_runs_under_the_runs_limits(scripted):
    clerk = scripted([weather], LOOK, "Sunny.", name="clerk")
    agent = scripted([clerk.as_tool("Looks.")], call("clerk", task="Look."), "Sunny.")
    run = agent.run("Go.", limits=Limits(steps=2))
    assert "limit of 2 steps" in run.delegates[0].error
    assert agent.resume(run, limits=Limits(steps=4)).text == "Sunny."


def test_a_run_can_choose_how_many_tools_are_listed(scripted):
    agent = scripted([weather, Bank().refund], "ok")
    agent.run("Go.", limits=Limits(listed_tools=1))
    assert [spec.name for spec in agent.model.requests[0].tools] == ["search_tools"]


@pytest.mark.parametrize(
    "options", [{"limits": {"steps": 1}}, {"instructions": ["a"]}, {"trust_user_messages": "no"}]
)
def test_an_option_of_the_wrong_type_is_named(scripted, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        scripted([]).run("Go.", **options)
