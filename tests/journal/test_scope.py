"""Tenants, through the library."""

from datetime import UTC, datetime, timedelta

import pytest

from handrail import Agent, DecisionError, Gate, Journal, Principal
from handrail.core.errors import NotFoundError, UsageError
from handrail.gate import decisions
from handrail.policy import budget
from tests.support import tenants
from tests.support.database import on_both_databases, sql
from tests.support.tenants import Obedient, ann, look, refund
from tests.support.tools import statuses

pytestmark = on_both_databases
TENANTS = ("acme", "bolt", None)
KEY = "a long key that is kept elsewhere"


@pytest.fixture
def agent():
    return tenants.agent.using(journal=Journal())


def one_each(agent, prompt):
    return {tenant: agent.run(prompt, principal=ann(tenant)).id for tenant in TENANTS}


@pytest.mark.parametrize("tenant", TENANTS)
def test_each_way_to_name_a_person_reaches_only_their_tenant(tenant, agent):
    journal, own = agent.journal, one_each(agent, "refund 1")[tenant]
    denying = Agent(Obedient(), [refund], rules=[budget(refund, 0, per="run")])
    ways = [
        (journal, {"principal": ann(tenant)}),
        (journal, {"principal": "ann", "tenant": tenant}),
        (journal, {"tenant": tenant}),
        (journal.of_tenant(tenant), {}),
        (journal.of_tenant(tenant), {"principal": "ann"}),
        *[(journal, {"principal": "ann"})] * (tenant is None),
    ]
    for each, whose in ways:
        assert each.run_ids(**whose) == [run.id for run in each.runs(**whose)] == [own]
        assert [(x.run_id, x.tenant) for x in each.audit(**whose)] == [(own, tenant)]
        assert [call.run_id for call in decisions.inbox(each, **whose)] == [own]
        assert [x.call_id for x in denying.using(journal=each).rehearse(**whose)] == [f"{own}-1"]
    assert journal.pending_run_ids(datetime.now(UTC), ann(tenant)) == [own]
    assert len(journal.run_ids()) == 3


def test_erasing_spares_a_namesake_and_forgets_the_tenants_name(agent):
    journal, ids = agent.journal, one_each(agent, "look 1")
    for nothing in ({"tenant": None}, {"tenant": ""}, {"tenant": "acme", "principal": ""}):
        with pytest.raises(UsageError):
            journal.erase(by="dpo", **nothing)
    with pytest.raises(NotFoundError):
        journal.erase(by="dpo", run_id=ids["acme"], tenant="bolt")
    assert journal.erase(by="dpo", principal="ann").erased == (ids[None],)
    assert journal.erase(by="dpo", principal=ann("acme")).erased == (ids["acme"],)
    assert journal.erase(by="dpo", tenant="bolt").erased == (ids["bolt"],)
    assert not {"acme", "bolt"} & {x for (x,) in sql("SELECT tenant FROM handrail_runs")}
    assert journal.verify().problems == {}
    for owner, run_id in ids.items():
        for tenant in TENANTS:
            with pytest.raises(NotFoundError, match="erased" if tenant == owner else "There is no"):
                journal.of_tenant(tenant).run(run_id)


@pytest.mark.parametrize("table", ["handrail_runs", "handrail_calls"])
def test_a_run_that_is_moved_in_the_index_is_reported_and_not_shown(table, agent):
    run = agent.run("refund 1", principal=ann("acme"))
    sql(f"UPDATE {table} SET tenant = 'bolt'")
    assert "index entry" in agent.journal.verify().problems[run.id]
    bolt = agent.journal.of_tenant("bolt")
    assert list(bolt.runs()) == decisions.inbox(bolt) == []


def test_a_confined_journal_cannot_be_widened(agent):
    run, bolt = agent.run("refund 1", principal=ann("acme")), agent.journal.of_tenant("bolt")
    for attempt in (
        lambda: bolt.of_tenant(None),
        lambda: bolt.run_ids(tenant="acme"),
        lambda: bolt.erase(by="dpo", principal=ann("acme")),
        lambda: bolt.tokens.create(ann("acme")),
        lambda: agent.using(journal=bolt).run("Hello", principal=ann("acme")),
        lambda: bolt.copy_to(Journal("new.db")),
        *(bolt.heads, bolt.verify, bolt.adopt, bolt.rekey),
    ):
        with pytest.raises(UsageError, match="confined to the tenant bolt"):
            attempt()
    assert (bolt.length(run.id), agent.journal.run_ids()) == (0, [run.id])


def test_a_copy_keeps_the_tenants(agent):
    ids, token = one_each(agent, "look 1"), agent.journal.tokens.create(ann("acme"))
    agent.journal.copy_to(copy := Journal("new.db"))
    assert {tenant: copy.run_ids(tenant=tenant)[0] for tenant in TENANTS} == ids
    assert (copy.verify().problems, copy.tokens.person(token)) == ({}, ann("acme"))


def test_only_its_own_tenant_or_the_program_cancels_a_run(agent):
    first, second = (agent.run("refund 1", principal=ann("acme")) for _ in range(2))
    for other in ("ann", ann("bolt"), ann(None)):
        with pytest.raises(DecisionError, match="another tenant"):
            agent.cancel(first, by=other)
    assert agent.journal.latest(first) is first
    assert agent.cancel(first, by=ann("acme")).status == agent.cancel(second).status == "cancelled"


def test_namesakes_have_budgets_of_their_own():
    agent = Agent(Obedient(), [look], rules=[budget(look, 1, per=timedelta(days=1))])
    runs = [agent.run("look 1", principal=ann(tenant)) for tenant in TENANTS * 2]
    assert list(map(statuses, runs)) == [["succeeded"]] * 3 + [["refused"]] * 3
    assert runs[2].calls[0].charges[0].account == '["principal", "ann", "look", ""]'


def test_tenants_that_choose_the_same_run_id_and_key_share_nothing():
    def submit(tenant):
        asked = [{"id": "1", "name": "refund", "arguments": {"order": str(tenant)}}]
        return gate.submit(asked, run_id="chat", key="1", principal=ann(tenant)).calls[0]

    gate = Gate([refund])
    calls = {tenant: submit(tenant) for tenant in TENANTS}
    assert calls[None].run_id == "chat" and len({x.run_id for x in calls.values()}) == 3
    with pytest.raises(UsageError, match="Give a run_id"):
        gate.submit([], run_id=calls["acme"].run_id, key="1")
    gate.approve(calls["acme"], by=ann("acme"))
    gate.cancel("chat", by=ann("bolt"))
    assert [submit(tenant).status for tenant in TENANTS] == ["succeeded", "refused", "waiting"]


def test_namesakes_have_tokens_of_their_own():
    tokens = Journal().tokens
    made = {tenant: tokens.create(ann(tenant)) for tenant in TENANTS}
    tokens.revoke("ann")
    tokens.revoke(ann("bolt"))
    assert [tokens.person(made[tenant]) for tenant in TENANTS] == [ann("acme"), None, None]


@pytest.mark.parametrize(
    "change", ["tenant = 'bolt'", "tenant = '', attributes = NULL", "attributes = '{}'"]
)
def test_the_signature_covers_a_tokens_tenant_and_attributes(change):
    tokens, person = Journal(key=KEY).tokens, Principal("ann", ["ask"], "acme", {"customer": 7})
    assert tokens.person(token := tokens.create(person)) == person
    sql(f"UPDATE handrail_tokens SET {change}")
    assert tokens.person(token) is None


def test_a_token_that_was_signed_before_tenants_still_works():
    (tokens := Journal(key=KEY).tokens).holders()
    sql(
        "INSERT INTO handrail_tokens (digest, name, roles, since, signature) VALUES ("
        "'73bee6a487b9b62bdb700f4488220a1a24490de646cd58822e031a987d74b933', 'fay', "
        """'["audit"]', '2027-01-01T08:00:00+00:00', """
        "'0aa8c6f5b00fd792cebd8009229892d915e09151f6bcf5ba1d9473a7922b62e8')"
    )
    assert tokens.person("hr_released") == Principal("fay", ["audit"])
