"""Conversations, attached files, and what the Ask page and the inbox say of a call."""

import base64
import codecs
import re
import threading

import pytest

from handrail import Agent, Deferred, Principal, tool
from handrail.console import chat, limits
from handrail.core.errors import ModelError
from handrail.policy import approvers, ask, confirm
from handrail.testing import ScriptedModel, call
from tests.support.console import client, follow, reaches, start
from tests.support.database import sql
from tests.support.tools import wait_until

REFUND = call("refund", client="Dupont", amount=30)
ANN = Principal("ann", ["ask"])
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def talk(agent, *prompts, run=None):
    runs = []
    for prompt in prompts:
        runs.append(run := agent.run(prompt, principal=ANN, continuing=run))
    return runs


def token_of(page):
    return {"Handrail-Has": re.search(r'data-has="(.*?)"', page)[1]}


def upload(name, data):
    return {"name": name, "data": base64.b64encode(data).decode()}


@pytest.mark.both_databases
def test_any_turn_opens_the_whole_conversation_for_its_owner_only(console):
    served = console([], *"ABCD")
    runs = talk(served.agent, "One.", "Two.", "Three.")
    (other,) = talk(served.agent, "Other.")
    ann, bob = served.client("ann", "ask"), served.client("bob", "ask", "audit")
    for run in runs:
        turns = ann.get(f"/api/conversations/{run.id}").json()
        assert [each["text"] for each in turns] == list("ABC")
        assert bob.get(f"/api/conversations/{run.id}").status_code == 403
    listed = ann.get("/api/conversations").json()["conversations"]
    assert [(x["id"], x["turns"]) for x in listed] == [(other.id, 1), (runs[0].id, 3)]
    assert bob.get("/api/conversations").json()["conversations"] == []


def test_older_conversations_are_on_later_pages(console, monkeypatch):
    monkeypatch.setattr(limits, "PAGE", 2)
    served = console([], *"ABC")
    oldest, *_ = [talk(served.agent, prompt)[0] for prompt in "123"]
    ann = served.client("ann", "ask")
    after = ann.get("/api/conversations").json()["next"]
    last = ann.get("/api/conversations", params={"after": after}).json()
    assert ([x["id"] for x in last["conversations"]], last["next"]) == ([oldest.id], None)


def test_a_fork_and_erased_turns_are_told_as_such(console):
    served = console([], *"ABCDE")
    first, second, third = talk(served.agent, "Secret.", "Two.", "Three.")
    (fork,) = talk(served.agent, "Again.", run=second)
    (last,) = talk(served.agent, "Secret too.", run=fork)
    ann = served.client("ann", "ask")
    before = ann.get("/ask", params={"run": third.id}).text
    for run in (first, last):
        served.agent.journal.erase(by="ann", run_id=run.id)
    page = ann.get("/ask", params={"run": first.id}, headers=token_of(before)).text
    assert "Secret" not in page and page.count("This turn was erased.") == 2
    assert page.count("went on from an earlier point") == 1 and f'data-run="{fork.id}"' in page


def test_an_altered_last_turn_neither_closes_the_chat_nor_tells_a_stranger_of_it(console):
    served = console([], "A", "B")
    first, _ = talk(served.agent, "One.", "Two.")
    sql("UPDATE handrail_events SET body = replace(body, 'Two.', 'Ten.')")
    ann, bob = (served.client(x, "ask").get(f"/ask?run={first.id}") for x in ("ann", "bob"))
    assert f'data-run="{first.id}"' in ann.text and "this turn was altered" in ann.text
    assert bob.status_code == 404


def test_an_earlier_turn_that_failed_says_so_in_plain_words(console, bank):
    busy = ModelError("HTTP 529 from the host", cause="busy")
    served = console([bank.refund], busy, REFUND, "It waits.", busy)
    ann, run = served.client("ann", "ask"), {"id": None}
    _, waiting, _ = [run := start(ann, continuing=run["id"]) for _ in range(3)]
    served.agent.approve(f"{waiting['id']}-1", by="fay")
    reaches(ann, waiting["id"], "failed")
    page = ann.get("/ask", params={"run": run["id"]}).text
    assert page.count("The model is busy.") == 3 and "529" not in page


def test_a_refresh_reads_only_the_turns_that_can_have_changed(console, bank, monkeypatch):
    served = console([bank.refund], "A", REFUND, *"BCD", "Paid.")
    runs = talk(served.agent, "One.", "Refund.", "Three.", "Four.", "Five.")
    ann, path = served.client("ann", "ask"), f"/ask?run={runs[0].id}"
    has, read, turn = token_of(ann.get(path).text), [], chat._turn
    monkeypatch.setattr(chat, "_turn", lambda *given: read.append(given[2]) or turn(*given))
    page = ann.get(path, headers=has).text
    assert read == [runs[1].id, runs[4].id] and page.count("data-same") == 3
    assert token_of(page) == has
    served.agent.approve(runs[1].pending[0], by="fay")
    assert "Approved by fay" in ann.get(path, headers=has).text
    assert "data-same" not in ann.get(path, headers={"Handrail-Has": "4:0000:"}).text


@pytest.mark.parametrize(
    "data",
    [
        "Café;€5".encode(),
        "Café;€5".encode("utf-8-sig"),
        "Café;€5".encode("cp1252"),
        codecs.BOM_UTF16_LE + "Café;€5".encode("utf-16le"),
    ],
)
def test_attached_files_reach_the_model_as_untrusted(console, data):
    served = console([], "Read.")
    files = [upload("prices.csv", data), upload("photo.jpg", PNG)]
    begun = served.agent.journal.run(start(served.client(), files=files)["id"]).start
    assert "[file: prices.csv]\nCafé;€5\n" in begun.untrusted
    assert [(x.name, x.media_type) for x in begun.attachments] == [("photo.jpg", "image/png")]


@pytest.mark.parametrize(
    ("file", "status", "said"),
    [
        (upload("book.xlsx", b"PK\3\4" + bytes(30)), 422, "cannot read book.xlsx"),
        (upload("empty.txt", b""), 422, "empty.txt is empty"),
        ({"name": "a.txt", "data": "é!"}, 422, "base64"),
        (upload("long.txt", b"a" * 1001), 413, "files of a message"),
    ],
)
def test_a_file_that_cannot_be_read_starts_nothing(console, monkeypatch, file, status, said):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    served = console()
    response = served.client().post("/api/runs", json={"prompt": "Read.", "files": [file]})
    assert response.status_code == status and said in response.json()["detail"]
    assert served.agent.journal.run_ids() == []


def test_a_large_message_is_read_only_from_someone_who_is_signed_in(console):
    served = console([], "Seen.")
    body = {"prompt": "Look.", "files": [upload("a.png", PNG + bytes(3_000_000))]}
    with client(served.url) as stranger:
        assert stranger.post("/api/runs", content=b"{not read").status_code == 401
    assert start(served.client(), **body)["text"] == "Seen."


def test_the_calls_of_a_delegate_are_in_the_chat(console, bank):
    clerk = Agent(ScriptedModel(REFUND, "Not paid."), [bank.refund], name="clerk")
    served = console([clerk.as_tool("Pays.")], call("clerk", task="Pay."), "Sorry.")
    ann = served.client("ann", "ask")
    run = start(ann)
    assert "The agent clerk asked for ann" in served.client("fay", "approve").get("/inbox").text
    served.agent.reject(run["pending"][0]["id"], by="fay", note="Their note: too much.")
    reaches(ann, run["id"], "done")
    page = ann.get("/ask", params={"run": run["id"]}).text
    assert "Rejected by fay" in page and "<blockquote>Their note: too much.<" in page


@pytest.mark.both_databases
def test_the_inbox_says_what_became_of_a_call_and_no_more(console, bank):
    rules = [approvers("refund", by="finance")]
    served = console([bank.refund], REFUND, REFUND, "Not paid.", rules=rules)
    withdrawn, rejected = (talk(served.agent, "Private words.")[0] for _ in range(2))
    served.agent.cancel(withdrawn, by=ANN)
    fay, gus = (served.client(name, "approve", "finance") for name in ("fay", "gus"))
    fay.post(f"/api/calls/{rejected.id}-1/reject", json={"note": "Too much."})
    own, others = fay.get("/inbox").text, gus.get("/inbox").text
    assert all("Withdrawn by ann" in x and "Rejected by fay" in x for x in (own, others))
    assert all(x in own and x not in others for x in ("Too much.", "Dupont", "Private words."))
    assert "refund" not in served.client("hal", "approve").get("/inbox").text
    served.agent.journal.erase(by="ann", principal="ann", unfinished=True)
    assert served.agent.journal.attended(Principal("fay", ["finance"]), withdrawn.start.at) == []


def test_a_card_that_is_being_edited_joins_no_table_and_keeps_its_place(console, bank):
    served = console([bank.refund], [REFUND] * 3)
    ids = [each.id for each in served.agent.run("Refund.").pending]
    fay = served.client("fay", "approve")
    for path, cards in (("/inbox", ids[1:2]), ("/inbox?apart=1", ids)):
        page = fay.get(path, headers={"Handrail-Keep": ids[1]}).text
        assert re.findall(r'data-call="(.*?)"', page) == cards


def test_a_customers_inbox_holds_only_their_own_confirmations_and_work(console, bank):
    @tool(effect="write")
    def export(name: str) -> Deferred:
        return Deferred(f"job-{name}")

    steps = [REFUND, call("export", name="ann"), REFUND, call("export", name="bob")]
    served = console([bank.refund, export], *steps, rules=[confirm("refund")])
    ann, bob = served.client("ann", "ask"), served.client("bob", "ask")
    own, *_ = (start(who) for who in (ann, ann, bob, bob))
    assert [x["call"]["id"] for x in ann.get("/api/inbox").json()["calls"]] == [f"{own['id']}-1"]
    page = ann.get("/inbox").text
    assert "job-ann" in page and "bob" not in page and "It is done" not in page


def test_an_approver_sees_only_the_work_that_was_theirs_to_decide(console):
    @tool(effect="write")
    def export(name: str) -> Deferred:
        return Deferred(f"job-{name}")

    rules = [ask("export", when={"name": {"equals": "held"}})]
    served = console([export], *(call("export", name=x) for x in ("free", "held")), rules=rules)
    ann, fay = served.client("ann", "ask"), served.client("fay", "approve")
    _, held = start(ann), start(ann)
    fay.post(f"/api/calls/{held['id']}-1/approve")
    wait_until(lambda: "job-held" in fay.get("/inbox").text)
    others = served.client("gus", "approve").get("/inbox").text
    assert others.count("took the work on") == 1 and "job-" not in others
    assert served.client("hal", "complete").get("/inbox").text.count("job-") == 2


def test_a_stream_sends_nothing_more_once_its_token_is_revoked(console, bank):
    served = console([bank.refund], REFUND, "Paid.")
    ann = served.client("ann", "ask")
    run = start(ann)
    stream = follow(ann, run["id"])
    next(x for x in stream if x[1] == "run")
    served.agent.journal.tokens.revoke("ann")
    served.agent.approve(f"{run['id']}-1", by="fay")
    assert list(stream) == []


def test_an_old_link_and_signing_out_work_for_anyone(console):
    served = console()
    with client(served.url) as browser:
        assert browser.get("/signin?token=old").status_code == 401
        browser.get("/signin", params={"token": served.token("ann", "ask")})
        assert browser.get("/signin?token=old").headers["location"] == "/"
        served.agent.journal.tokens.revoke("ann")
        assert browser.delete("/api/session").status_code == 204 and not browser.cookies


def test_a_fault_of_ours_is_told_in_plain_words(console, monkeypatch):
    monkeypatch.setattr(chat, "opened", lambda *_: {}["secret"])
    response = console().client().get("/ask?run=x")
    assert response.status_code == 500 and "went wrong on our side" in response.text
    assert "secret" not in response.text and "content-security-policy" in response.headers


def test_resuming_never_interrupts_a_tool(console, monkeypatch):
    monkeypatch.setattr(limits, "SLOW_SECONDS", 0)
    begun, may_end, starts = threading.Event(), threading.Event(), []

    @tool(effect="read")
    def look() -> str:
        starts.append(begun.set())
        return str(may_end.wait(20))

    owner = console([look], call("look"), "Seen.").client()
    run = start(owner, until=["running"])
    begun.wait(20)
    assert "slow" not in owner.get("/ask", params={"run": run["id"]}).text
    owner.post(f"/api/runs/{run['id']}/resume")
    may_end.set()
    assert reaches(owner, run["id"], "done")["text"] == "Seen." and len(starts) == 1
