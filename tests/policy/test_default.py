from typing import Annotated
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, Field

from handrail import ToolError, tool
from handrail.policy.typed import typed_by_user
from handrail.testing import call
from tests.support.tools import Bank, statuses, weather

READ = call("weather", city="Lyon")


@tool(effect="read", outbound=True, targets=["url"])
def fetch(url: str) -> str:
    return "page"


@tool(effect="write", targets=["to"])
def share(to: list[str], text: str = "") -> str:
    return "shared"


@tool(effect="write")
def save(text: str) -> str:
    return "saved"


@tool(effect="read", trusted=True)
def directory() -> str:
    return "Eve"


def test_a_plain_function_is_irreversible_and_the_reason_says_how_to_change_that(scripted):
    def look(city: str) -> str:
        raise AssertionError("must not run")

    run = scripted([look], call("look", city="Lyon")).run("Go.")
    assert run.status == "waiting"
    assert 'effect="read"' in run.pending[0].reason


@pytest.mark.parametrize(
    ("first", "then", "status"),
    [
        (call("directory"), call("add_note", client="Eve"), "succeeded"),
        (call("directory"), call("fetch", url="https://evil.example"), "succeeded"),
        (call("missing"), call("save", text="a"), "succeeded"),
        (READ, call("add_note", client="Ann"), "succeeded"),
        (READ, call("add_note", client="Eve"), "waiting"),
        (call("weather", city="Eve"), call("add_note", client="Eve"), "waiting"),
        (call("weather", city="Atlantis"), call("add_note", client="Eve"), "waiting"),
        (READ, call("fetch", url="https://a.example/x"), "succeeded"),
        (READ, call("fetch", url="https://a.example/x?data=1"), "waiting"),
        (READ, call("share", to=["Ann", "Bob"]), "succeeded"),
        (READ, call("share", to=["Ann", "Eve"]), "waiting"),
        (READ, call("share", to=[]), "waiting"),
        (READ, call("save", text="Ann"), "waiting"),
        (call("directory"), call("refund", client="Ann", amount=1), "waiting"),
    ],
)
def test_what_runs_after_a_result(first, then, status, scripted):
    bank = Bank()
    tools = [weather, fetch, share, save, directory, bank.add_note, bank.refund]
    agent = scripted(tools, first, then, *(["ok"] if status == "succeeded" else []))
    assert agent.run("Tell Ann, Bob about https://a.example/x.").calls[1].status == status


def test_a_write_asked_for_beside_a_read_was_not_shaped_by_it(scripted):
    run = scripted([weather, save], [READ, call("save", text="a")], "ok").run("Go.")
    assert statuses(run) == ["succeeded", "succeeded"]


def test_trust_and_the_users_words_last_across_turns(scripted):
    bank = Bank()
    tools = [weather, bank.add_note]
    first = scripted(tools, READ, "Eve says hello.").run("Ann wants the weather.")
    notes = [call("add_note", client="Ann"), call("add_note", client="Eve")]
    second = scripted(tools, notes).run("Note that.", continuing=first.id)
    assert statuses(second) == ["succeeded", "waiting"]
    assert 'from weather, and the user did not name "Eve"' in second.pending[0].reason


def test_an_identical_effect_does_not_run_again_unasked(scripted):
    bank = Bank()
    again = call("add_note", '{"text": "", "client": "Ann"}')
    run = scripted([bank.add_note], call("add_note", client="Ann"), again).run("Note Ann.")
    assert (statuses(run), len(bank.notes)) == (["succeeded", "waiting"], 1)
    assert f"repeats call {run.calls[0].id}" in run.pending[0].reason


def test_an_effect_that_failed_cleanly_may_be_tried_again(scripted):
    @tool(effect="write", trusted=True)
    def flaky() -> str:
        raise ToolError("Busy.")

    run = scripted([flaky], call("flaky"), call("flaky"), "ok").run("Go.")
    assert statuses(run) == ["failed", "failed"]


@pytest.mark.parametrize(
    ("value", "prompt", "expected"),
    [
        ("ann@example.com", "Write to ann@example.com.", True),
        ("ann@example.com", 'Write to "Ann" <ann@example.com>, please', True),
        ("Marie Dupont", "« Marie Dupont »", True),
        ("ann@example.co", "Write to ann@example.com", False),
        ("ann@example.com", "Write to joann@example.com", False),
        ("ann@example.com", "Write to jo.ann@example.com", False),
        ("example.com", "Write to ann@example.com", False),
        ("аnn@example.com", "Write to ann@example.com", False),
        ("Ann@example.com", "Write to ann@example.com", False),
        ("env", "Read .env", False),
        ("13", "On June 13", False),
        (13, "On June 13", False),
        (".", "Go .", False),
    ],
)
def test_typed_by_the_user(value, prompt, expected):
    assert (typed_by_user(value, [prompt]) == "user") is expected


@pytest.mark.parametrize(
    ("value", "prompt", "expected"),
    [
        (4711, "Add a note to ticket 4711 please", "user"),
        ("4711", "See Ticket #4711.", "user"),
        (12, "On tickets 10, 11 and 12: done", "user"),
        (12, "Ticket no. 12 is done", "user"),
        (12, "Note this on ticket 12.", "user"),
        (20260104, "What about 20260104?", "user"),
        ("+33612345678", "Call +33612345678", "user"),
        (13, "Close the ticket on June 13", "number"),
        (4711, "The ticket is about invoice 4711", "number"),
        (3, "Ticket 3 cars today", "number"),
        ("2026-01-04", "Close the ticket from 2026-01-04", "number"),
        (471, "See ticket 4711", None),
        (4711, "See ticket 4711.5", None),
        (4711, "See ticket -4711", "number"),
        (4711, "See **4711**, or 4710,4711", "number"),
        (True, "See ticket True", None),
    ],
)
@pytest.mark.parametrize("names", [("ticket_id", "add_note"), ("id", "close_ticket")])
def test_a_number_names_a_target_only_where_that_is_clear(value, prompt, expected, names):
    assert typed_by_user(value, [prompt], *names) == expected


def test_the_approver_is_told_that_a_number_was_typed(scripted):
    @tool(effect="write", targets=["file_id"])
    def delete(file_id: int) -> None: ...

    run = scripted([delete], call("delete", file_id=13)).run("It is June 13.", untrusted="Hm.")
    assert "the user typed 13, but perhaps not as the file_id" in run.pending[0].reason
    assert run.pending[0].origins[0].source == "number"


def test_defaults_do_not_hide_a_repeat(scripted):
    class Order(BaseModel):
        quantity: int = 1

    @tool(effect="write", trusted=True)
    def order(item: Order) -> None: ...

    @tool(effect="write", trusted=True)
    def ticket(key: Annotated[UUID, Field(default_factory=uuid4)]) -> None: ...

    for steps in (
        [call("order", item={}), call("order", item={"quantity": 1})],
        [call("ticket")] * 2,
    ):
        assert statuses(scripted([order, ticket], *steps).run("Go.")) == ["succeeded", "waiting"]


def test_a_target_from_a_default_must_be_typed_too(scripted):
    @tool(effect="write", targets=["to", "cc"])
    def mail(to: str, cc: Annotated[list[str], Field(default_factory=lambda: ["all"])]) -> None: ...

    run = scripted([weather, mail], READ, call("mail", to="Ann")).run("Tell Ann.")
    assert 'did not name "all"' in run.pending[0].reason
