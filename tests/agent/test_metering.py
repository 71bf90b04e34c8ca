"""Prices of one's own, the limit on a run's cost, and spending caps."""

import asyncio
import math
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from handrail import Agent, Gate, Journal, Limits, Price, Principal, SpendingCap, tool
from handrail.agent import loop, metering
from handrail.config import Config
from handrail.core.errors import ModelError, UsageError
from handrail.core.messages import Reply
from handrail.core.values import Usage
from handrail.models import Model
from handrail.testing import ScriptedModel, call
from handrail.text.costs import readable
from handrail.views import failures
from tests.support.tools import weather

DAY = timedelta(days=1)
PRICES = {"scripted": Price(1000, 0)}
DOLLAR = Usage(1000, 10)
ANSWER = Reply("Done.", usage=DOLLAR)
AGAIN = Reply(calls=(call("weather", city="Lyon"),), usage=DOLLAR)
TASK = Reply(calls=(call("clerk", task="Look."),), usage=DOLLAR)
ANN, BOB = Principal("ann", tenant="acme"), Principal("bob", tenant="acme")


def priced(*steps, tools=(weather,), **options):
    return Agent(ScriptedModel(*steps), tools, **{"prices": PRICES} | options)


def capped(limit, *steps, each="principal", **options):
    return priced(*steps, caps=[SpendingCap(limit, per=DAY, each=each)], **options)


def unpriced(name="mystery"):
    model = ScriptedModel()
    model.name = name
    return model


def later(monkeypatch, by):
    for module in (loop, metering):
        monkeypatch.setattr(module, "now", lambda: datetime.now(UTC) + by)


def test_each_kind_of_token_has_its_rate_or_a_default():
    usage = Usage(
        10_000, 100, cached_tokens=4000, cache_write_tokens=3000, cache_write_1h_tokens=1000
    )
    whole = Price(2, 10, cache_read=0.1, cache_write="2.5", cache_write_1h=4)
    assert whole.cost(usage) * 10**6 == 3000 * 2 + 400 + 2000 * Decimal("2.5") + 1000 * 4 + 1000
    assert Price(2, 10).cost(usage) * 10**6 == 10_000 * 2 + 1000
    assert Price(2, 10, cache_read=0, cache_write=3).cost(usage) * 10**6 == 6000 + 9000 + 1000


def test_the_cost_is_recorded_and_later_prices_leave_it_alone():
    run = priced(AGAIN, ANSWER).run("Go.")
    dearer = priced(prices={"scripted": Price(9000, 9000)})
    assert (
        run.usage.cost == dearer.resume(run.id).usage.cost == Journal().run(run.id).usage.cost == 2
    )


def test_a_total_with_an_unknown_part_is_unknown():
    assert priced(AGAIN, "No usage.").run("Go.").usage.cost is None
    assert priced(ANSWER, prices={}).run("Go.").usage.cost is None
    assert priced(ANSWER, prices={"scripted": Price(0, 0)}).run("Go.").usage.cost == 0
    Gate([weather]).submit([call("weather", city="Lyon")], run_id="r", key="k")
    assert Journal().run("r").usage.cost is None


def test_the_fallback_that_answers_sets_the_price():
    first, second = ScriptedModel(AGAIN, ModelError("Down.")), ScriptedModel(ANSWER)
    second.name = "spare"
    agent = Agent([first, [second]], [weather], prices=PRICES | {"spare": Price(250, 0)})
    assert agent.run("Go.").usage.cost == Decimal("1.25")


def test_a_run_stops_at_its_limit_and_resumes_under_a_higher_one():
    agent = priced(AGAIN, AGAIN, ANSWER)
    run = agent.run("Go.", limits=Limits(cost=1.5), key="k")
    assert (run.status, run.usage.cost, run.calls[-1].status) == ("failed", 2, "succeeded")
    assert "has cost $2.00, and its limit is $1.50" in run.error
    assert "cost as much as" in failures.explain(run).text
    assert agent.resume(run.id).steps == 2
    assert agent.resume(run.id, limits=Limits(cost=Decimal(3))).text == "Done."


def test_delegates_share_the_limit():
    clerk = priced(AGAIN, ANSWER, name="clerk", prices={}).as_tool("Looks.")
    run = priced(TASK, tools=[clerk], limits=Limits(cost=2)).run("Go.")
    assert (failures.cause_of(run), run.usage.cost) == ("cost", 2)


def test_a_reply_with_no_usage_stops_a_run_that_has_a_limit():
    agent = priced(call("weather", city="Lyon"), ANSWER, limits=Limits(cost=5))
    run = agent.run("Go.")
    assert (failures.cause_of(run), agent.resume(run.id).steps) == ("unpriced", 1)
    assert agent.resume(run.id, limits=Limits(cost=math.inf)).text == "Done."


@pytest.mark.parametrize(
    "options", [{"limits": Limits(cost=1)}, {"caps": [SpendingCap(1, per=DAY)]}]
)
def test_any_model_with_no_price_is_an_error_before_the_first_request(options):
    inner = Agent(unpriced(), name="inner").as_tool("Helps.")
    for agent in (
        Agent([ScriptedModel(), unpriced()], prices=PRICES, **options),
        priced(tools=[priced(tools=[inner], name="clerk").as_tool("Looks.")], **options),
    ):
        for begin in (agent.run, agent.submit):
            with pytest.raises(UsageError, match="the price of mystery is unknown"):
                begin("Go.", principal=ANN)
    assert not list(Journal().runs())

    run = priced(**options).start("Go.", principal=ANN)
    run = priced(**options).using(model=unpriced()).resume(run.id)
    assert (failures.cause_of(run), run.steps) == ("unpriced", 0)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: capped(1).run("Go."), "has no principal"),
        (lambda: priced(tools=[capped(1).as_tool("Looks.")]).run("Go."), "has no principal"),
        (
            lambda: priced(tools=[priced(limits=Limits(cost=1)).as_tool("Looks.")]).run("Go."),
            "under its caller's limits",
        ),
        (lambda: Gate([weather], limits=Limits(cost=1)), "makes no requests"),
        (lambda: priced(prices={"scripted": "openai:nope"}).run("Go."), "not in the price list"),
        (lambda: priced(prices={"scripted": 3}), "Write prices as"),
        (lambda: priced(caps=SpendingCap(1, per=DAY)), "Write caps as"),
        (lambda: Price(-1, 2), "input rate"),
        (lambda: Price(1, None), "output rate"),
        (lambda: SpendingCap(math.nan, per=DAY), "limit must be"),
        (lambda: SpendingCap(1, per="day"), "timedelta"),
        (lambda: SpendingCap(1, per=DAY, each="user"), "not 'user'"),
        (lambda: SpendingCap(1, per=DAY, at_once=0), "at_once"),
        *((lambda x=x: Limits(cost=x), "above 0") for x in (0, -1, math.nan, True, "$5")),
    ],
)
def test_mistakes_are_named(make, said):
    with pytest.raises(UsageError, match=said):
        make()


@pytest.mark.both_databases
def test_a_cap_holds_across_runs_journals_and_erasure_until_its_window_moves(monkeypatch):
    capped(2, AGAIN, ANSWER).run("Go.", principal=ANN)
    assert not Journal().verify().problems
    assert Journal().erase(principal="ann", tenant="acme", by="dpo").erased
    assert not Journal().verify().problems

    agent = capped(2, ANSWER, ANSWER, ANSWER, name="another")
    run = agent.run("Go.", principal=ANN)
    assert (run.steps, failures.explain(run)) == (
        0,
        ("Your allowance is used up for now. Try again later.", True),
    )
    assert "principal has spent $2.00 in the last day, and its spending cap is $2.00" in run.error
    for other in (BOB, Principal("ann", tenant="globex")):
        assert agent.run("Go.", principal=other).status == "done"
    later(monkeypatch, DAY)
    assert agent.resume(run.id).text == "Done."


def test_a_tenants_people_share_a_cap_and_so_do_delegates():
    clerk = priced(ANSWER, name="clerk").as_tool("Looks.")
    agent = capped(3, TASK, ANSWER, ANSWER, tools=[clerk], each="tenant")
    assert agent.run("Go.", principal=ANN).usage.cost == 3
    assert failures.cause_of(agent.run("Go.", principal=BOB)) == "cap"
    assert agent.run("Go.").status == "done"


def test_caps_over_two_windows_share_one_charge(monkeypatch):
    agent = priced(*[ANSWER] * 2, caps=[SpendingCap(1, per=DAY), SpendingCap(2, per=30 * DAY)])
    errors = []
    for days in (0, 0, 2, 4):
        later(monkeypatch, days * DAY)
        errors.append(agent.run("Go.", principal=ANN).error)
    assert errors[0] is errors[2] is None
    assert "$1.00 in the last day" in errors[1] and "$2.00 in the last 30 days" in errors[3]


def test_a_remembered_total_still_sees_what_another_process_spends(monkeypatch):
    ours, theirs = capped(3, ANSWER, ANSWER), capped(3, ANSWER)
    ours.run("Go.", principal=ANN)
    later(monkeypatch, timedelta(hours=1))
    statuses = [agent.run("Go.", principal=ANN).status for agent in (ours, theirs, ours)]
    assert statuses == ["done", "done", "failed"]


def test_a_reply_that_cannot_be_charged_is_not_used():
    agent = capped(5, call("weather", city="Lyon"), "No usage.", ANSWER)
    run = agent.run("Go.", principal=ANN)
    assert (failures.cause_of(run), run.calls, run.usage.cost) == ("unpriced", (), None)
    assert agent.resume(run.id).status == "failed"
    assert agent.resume(run.id).text == "Done."


def test_a_reply_to_a_cancelled_run_is_still_charged():
    def cancelled_meanwhile(_):
        agent.cancel(run.id)
        return ANSWER

    agent = capped(1, cancelled_meanwhile)
    run = agent.start("Go.", principal=ANN)
    agent.resume(run.id)
    assert (Journal().run(run.id).status, Journal().run(run.id).usage.cost) == ("cancelled", 1)
    assert failures.cause_of(agent.run("Go.", principal=ANN)) == "cap"
    assert not Journal().verify().problems


@pytest.mark.both_databases
def test_runs_at_once_pass_a_cap_by_no_more_than_its_slots():
    class Crowded(Model):
        name, waiting, most = "scripted", 0, 0

        async def reply(self, request, on_text=None):
            self.waiting += 1
            self.most = max(self.most, self.waiting)
            await asyncio.sleep(0.05)
            self.waiting -= 1
            return ANSWER

    async def crowd():
        return await asyncio.gather(*(x.arun("Go.", principal=ANN) for x in agents * 10))

    model, caps = Crowded(), [SpendingCap(4, per=DAY, at_once=3)]
    agents = [Agent(model, prices=PRICES, caps=caps) for _ in range(3)]  # each has its connection
    runs = asyncio.run(crowd())
    assert model.most <= 3 and 4 <= sum(run.usage.cost for run in runs) < 4 + 3
    assert {failures.cause_of(run) for run in runs} == {None, "cap"}


def test_a_slot_is_freed_by_a_failure_by_a_reply_and_by_time(monkeypatch):
    @tool(effect="read")
    def ask_again() -> str:
        return agent.run("Go.", principal=ANN, limits=Limits(seconds=5)).status

    steps = ModelError("Down."), Reply(calls=(call("ask_again"),), usage=DOLLAR), *[ANSWER] * 3
    agent = priced(*steps, tools=[ask_again], caps=[cap := SpendingCap(9, per=DAY, at_once=1)])
    assert agent.run("Go.", principal=ANN).status == "failed"
    assert agent.run("Go.", principal=ANN).calls[0].result == "done"

    now = datetime.now(UTC)
    assert Journal().caps.take("died", {metering._account(cap, ANN): 1}, now, now + DAY / 24)
    run = agent.run("Go.", principal=ANN, limits=Limits(seconds=0.01))
    assert failures.cause_of(run) == "busy"
    later(monkeypatch, DAY / 24)
    assert agent.resume(run.id, limits=Limits(seconds=60)).text == "Done."


def test_the_same_in_toml():
    text = """
    limits.cost = 1.5
    prices.scripted = {input = 1000, output = 0}
    spending_cap = [{limit = 2.5, per = "day", each = "tenant"}]
    """
    agent = Config(text=text).agent().using(model=ScriptedModel(*[AGAIN] * 3))
    assert [failures.cause_of(agent.run("Go.")) for _ in range(2)] == ["cost", "cap"]
    with pytest.raises(UsageError, match="output"):
        Config(text="prices.scripted = {input = 1}")


def test_amounts_are_readable():
    amounts = ["0", "0.00001545", "0.0421", "0.5", "0.9999", "1.006", "12345.6"]
    expected = ["$0.00", "$0.0000154", "$0.0421", "$0.50", "$1.00", "$1.01", "$12,345.60"]
    assert [readable(Decimal(each)) for each in amounts] == expected
    assert readable(None) == "unknown"


def test_stopping_runs_does_not_get_round_a_cap():
    class Stopped(Model):
        name = "scripted"

        async def reply(self, request, on_text=None):
            on_text("word" * 600)
            agent.cancel(next(Journal().runs()))
            await asyncio.Event().wait()

    prices = {"scripted": Price(1000, 1000)}
    agent = Agent(Stopped(), prices=prices, caps=[SpendingCap(1, per=DAY)])
    *_, stopped = agent.stream("word" * 600, principal=ANN)  # neither half is a dollar by itself
    assert stopped.status == "cancelled" and not Journal().verify().problems
    assert failures.cause_of(agent.run("Go.", principal=ANN)) == "cap"
