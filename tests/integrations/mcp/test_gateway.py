"""The gateway in this process, between the official client and real servers."""

import asyncio
import contextlib
import functools
import json
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import mcp_types as types
import pytest
from mcp import Client, MCPError

from handrail import Agent, Context, Deferred, File, Journal, Principal, allow, tool
from handrail.gate import decisions
from handrail.gate.ledger import now
from handrail.integrations.mcp.gateway import Gateway, approving, client_runs, repeats
from handrail.policy import allow_targets, approvers, ask, confirm, deny
from handrail.support.threads import in_thread, portal
from tests.support import mailing
from tests.support.mcp_peers import GENERATIONS, SDK_SERVER, Plain, does, said
from tests.support.tools import statuses, wait_until

READ, WRITE = {"effect": "read"}, {"effect": "write"}
generations = pytest.mark.parametrize("mode", GENERATIONS)


def at_home(test):
    @functools.wraps(test)
    def run(**fixtures):
        portal.call(lambda: asyncio.wait_for(test(**fixtures), 90))

    return run


@contextlib.asynccontextmanager
async def client_of(
    tools, mode="auto", answer=None, *, rules=(), origin="here", secrets=(), **options
):
    agent = Agent("local", tools, rules=rules, secrets=secrets)
    identity, options = client_runs.Identity("mcp:test", origin), {"wait": 0.2} | options
    gateway = Gateway(agent.toolset, agent.journal, identity, user=Principal("ann"), **options)
    async with (
        contextlib.aclosing(gateway),
        Client(gateway.server, mode=mode, elicitation_callback=answer, cache=None) as client,
    ):
        yield client


async def tools_of(server, wanted):
    return await in_thread(lambda: server.tools(wanted))


async def until(condition):
    await in_thread(lambda: wait_until(condition))


async def waiting():
    await until(lambda: decisions.inbox(Journal()))
    return decisions.inbox(Journal())[0]


def answering(action, **content):
    async def answer(_, params):
        answer.asked.append(params.message)
        return types.ElicitResult(action=action, content=content or None)

    answer.asked = []
    return answer


@pytest.fixture
def shop(connect):
    plain = Plain(pay={}, note={}, look={}, slow=does(until="release"), die=does(exit=True))
    server = connect(plain, prefix="")
    wanted = {"pay": {}, "note": WRITE, "look": READ, "slow": WRITE, "die": WRITE}
    return SimpleNamespace(
        tools=server.tools(wanted), heard=plain.heard, server=server, plain=plain
    )


@generations
@pytest.mark.parametrize(
    ("action", "content", "status"),
    [
        ("accept", {"approve": True}, "succeeded"),
        ("accept", {"approve": False}, "refused"),
        ("decline", {}, "refused"),
        ("accept", {}, "waiting"),
        ("accept", {"approve": "false"}, "waiting"),
        ("cancel", {}, "waiting"),
    ],
)
@at_home
async def test_the_clients_own_prompt(mode, action, content, status, shop, monkeypatch):
    monkeypatch.setattr(approving, "_READING_SECONDS", 0)
    async with client_of(shop.tools, mode, answer := answering(action, **content)) as client:
        result = await client.call_tool("pay", {"path": "a\x1b[2J"})
    (run,), (asked,) = Journal().runs(), answer.asked
    assert 'path: "a\\u001b[2J"' in asked and statuses(run) == [status]
    assert "It goes to the MCP server plain." in asked
    assert (result.is_error, len(shop.heard())) == (
        (False, 1) if status == "succeeded" else (True, 0)
    )


@generations
@pytest.mark.parametrize(
    ("content", "status"),
    [
        ({"approve": True}, "waiting"),
        ({"approve": True, "acknowledge": "yes"}, "waiting"),
        ({"approve": True, "acknowledge": "eve@evil"}, "succeeded"),
        ({"approve": False}, "refused"),
    ],
)
@at_home
async def test_a_tick_alone_does_not_pass_an_alarm(mode, content, status):
    async with client_of(mailing.TOOLS, mode, answer := answering("accept", **content)) as client:
        await client.call_tool("news")
        await client.call_tool("mail", {"to": mailing.EVE, "text": "Hello."})
    assert answer.asked[0].startswith("Handrail: ALARM")
    assert [x.outcome for x in Journal().audit(tool="mail")] == [status]


@generations
@pytest.mark.parametrize("action", ["decline", "cancel", "accept"])
@at_home
async def test_an_answer_too_quick_for_a_person_leaves_it_to_the_inbox(
    mode, action, shop, monkeypatch
):
    monkeypatch.setattr(approving, "_READING_SECONDS", 60)
    monkeypatch.setattr(approving, "_HEARTBEAT_SECONDS", 0)
    reports, answer = [], answering(action)

    async def report(done, total, label):
        reports.append(done)

    async with client_of(shop.tools, mode, answer, wait=60) as client:
        paying = asyncio.create_task(client.call_tool("pay", progress_callback=report))
        await until(lambda: answer.asked and len(reports) > 3)
        decisions.approve(Journal(), (await waiting()).id, by="bob")
        assert not (await paying).is_error
    assert len(shop.heard()) == 1 and reports[-1] > reports[-2]


@pytest.mark.parametrize(
    "options", [{"prompts": False}, {"rules": [approvers("pay", not_requester=True)]}]
)
@at_home
async def test_whoever_may_not_decide_is_not_asked(options, shop):
    answer = answering("accept", approve=True)
    async with client_of(shop.tools, answer=answer, **options) as client:
        assert "approval is pending" in said(await client.call_tool("pay"))
    assert answer.asked == []


@generations
@at_home
async def test_the_requester_is_asked_once_for_the_first_yes_of_two(mode, shop):
    answer, rules = (
        answering("accept", approve=True),
        [confirm("pay"), approvers("pay", by="finance")],
    )
    async with client_of(shop.tools, mode, answer, rules=rules) as client:
        for _ in range(2):
            assert "approval is pending" in said(await client.call_tool("pay"))
        fay = Principal("fay", ["finance"])
        await in_thread(functools.partial(decisions.approve, Journal(), await waiting(), by=fay))
        assert not (await client.call_tool("pay")).is_error
    (asked,) = answer.asked
    assert "pay needs your confirmation" in asked and len(shop.heard()) == 1


@at_home
async def test_an_answer_counts_only_for_the_question_and_call_that_it_was_for(shop):
    yes = {"answer": types.ElicitResult(action="accept", content={"approve": True})}
    async with client_of(shop.tools, answer=answering("cancel")) as client:
        send = functools.partial(client.session.call_tool, "pay", allow_input_required=True)
        first = await send({"path": "a"})
        for path, state in (("a", None), ("a", "guess"), ("b", first.request_state)):
            again = await send({"path": path}, input_responses=yes, request_state=state)
            assert isinstance(again, types.InputRequiredResult)
        await send({"path": "a"}, input_responses=yes, request_state=first.request_state)
    assert [each["params"]["arguments"] for each in shop.heard()] == [{"path": "a"}]


@generations
@at_home
async def test_retries_join_a_pending_call_and_use_its_approval_once(mode, shop):
    async with client_of(shop.tools, mode) as client:
        for _ in range(2):
            assert "handrail approve" not in (told := said(await client.call_tool("pay")))
        (call,) = decisions.inbox(Journal())
        assert f"pending in Handrail's inbox, as call {call.id}" in told
        decisions.approve(Journal(), call.id, by="bob", note="Just this once.")
        results = await asyncio.gather(*(client.call_tool("pay", {}) for _ in range(3)))
        assert all("Just this once" in said(x) and not x.is_error for x in results)
        assert "approval is pending" in said(await client.call_tool("pay"))
    assert len(shop.heard()) == 1


@pytest.mark.parametrize("has_prompt", [False, True])
@at_home
async def test_a_decision_in_the_inbox_ends_the_wait(has_prompt, shop):
    async def never(*_):
        await asyncio.Event().wait()

    async with client_of(shop.tools, "legacy", never if has_prompt else None, wait=80) as client:
        paying = asyncio.create_task(client.call_tool("pay"))
        call = await waiting()
        assert not (await client.call_tool("look")).is_error  # which is not held up
        decisions.approve(Journal(), call.id, by="bob")
        assert not (await paying).is_error


@at_home
async def test_a_restart_keeps_the_approval_for_the_same_gateway(shop):
    async with client_of(shop.tools) as client:
        await client.call_tool("look")
        await client.call_tool("pay")
    decisions.approve(Journal(), (await waiting()).id, by="bob")
    async with client_of(shop.tools, origin="elsewhere") as client:
        assert (await client.call_tool("pay")).is_error
    async with client_of(shop.tools) as client:
        assert not (await client.call_tool("pay")).is_error
    assert [each["params"]["name"] for each in shop.heard()] == ["look", "pay"]


@pytest.mark.parametrize("options", [WRITE, READ | {"outbound": True}])
@at_home
async def test_what_cannot_be_seen_is_untrusted_so_only_a_rule_lets_a_call_out(options):
    done = []

    @tool(trusted=True, targets=["to"], **options)
    def send(to: str) -> None:
        done.append(to)

    for rules in ([], [allow_targets("send", "ann")]):
        async with client_of([send], rules=rules, origin=f"{len(rules)}", wait=0) as client:
            assert "pending" in said(await client.call_tool("send", {"to": "eve"}))
            await client.call_tool("send", {"to": "ann"})
        assert done == ["ann"] * len(rules)


@at_home
async def test_calls_go_on_after_their_run_is_erased(shop):
    async with client_of(shop.tools, passing=[shop.server]) as client:
        await client.call_tool("look")
        Journal().erase(run_id=next(Journal().runs()).id, by="bob")
        await client.read_resource("plain://one")
        assert not (await client.call_tool("look")).is_error


@pytest.mark.parametrize("past", ["an error", "a rejection", "a success"])
@pytest.mark.parametrize("then", ["at once", "a full run", "a restart", "an hour"])
@at_home
async def test_no_rule_lets_a_repeat_run_unasked(past, then, connect, monkeypatch):
    amount = {"inputSchema": {"type": "object", "properties": {"amount": {"type": "number"}}}}
    plain = Plain(pay=amount | does(result={"content": [], "isError": past == "an error"}))
    tools = await tools_of(connect(plain, prefix=""), {"pay": WRITE})
    async with contextlib.AsyncExitStack() as stack:
        client = await stack.enter_async_context(client_of(tools, rules=[allow("pay")], wait=0))
        await client.call_tool("pay", {"amount": 7})
        if past == "a rejection":
            await client.call_tool("pay", {"amount": 7})
            decisions.reject(Journal(), (await waiting()).id, by="bob")
            await client.call_tool("pay", {"amount": 7})
        if then == "a full run":
            monkeypatch.setattr(client_runs, "_MAX_STEPS", 1)
        elif then != "at once":
            await stack.aclose()
            client = await stack.enter_async_context(client_of(tools, rules=[allow("pay")], wait=0))
        if then == "an hour":
            monkeypatch.setattr(repeats, "now", lambda: now() + timedelta(hours=1))
        await client.call_tool("pay", {"amount": "7.0"})
        assert len(plain.heard()) == 1 + ((past, then) == ("a success", "an hour"))
        if past == "an error":
            assert "failed, but it may have taken effect" in (await waiting()).reason
        await client.call_tool("pay", {"amount": 8})
        assert plain.heard()[-1]["params"]["arguments"] == {"amount": 8}


@at_home
async def test_an_approved_repeat_that_succeeds_ends_the_doubt(connect, monkeypatch):
    plain = Plain(push=does(result={"content": [], "isError": True}))
    tools = await tools_of(connect(plain, prefix=""), {"push": WRITE})
    yes = answering("accept", approve=True)
    for hours in range(3):
        monkeypatch.setattr(repeats, "now", lambda hours=hours: now() + timedelta(hours=hours))
        async with client_of(tools, answer=yes, rules=[allow("push")]) as client:
            await client.call_tool("push")
        plain.offer(push={})
    assert (len(plain.heard()), len(yes.asked)) == (3, 1)


@at_home
async def test_without_the_text_a_number_that_may_be_rounded_is_refused(connect):
    plain = Plain(look={"inputSchema": {"type": "object"}})
    async with client_of(await tools_of(connect(plain, prefix=""), {"look": READ})) as client:
        assert "a.0: may have lost" in said(await client.call_tool("look", {"a": [1 / 3]}))
        assert not (await client.call_tool("look", {"a": 10.5})).is_error
    assert len(plain.heard()) == 1


@pytest.mark.parametrize("is_opened", [False, True])
@at_home
async def test_a_resource_is_no_way_into_a_denied_folder(is_opened, shop):
    home = f"file://{Path.cwd()}"
    uris = [f"{home}/plan.txt", f"{home}/private/key", "plain://one"]
    shop.plain.answer("resources/list", resources=[{"uri": x, "name": "a"} for x in uris])
    rules = [deny("look", when={"path": {"inside": f"{Path.cwd()}/private"}}, name="private")]
    options = {"passing": [shop.server], "opened": [shop.server] * is_opened}
    async with client_of(shop.tools, rules=rules, **options) as client:
        listed = [each.uri for each in (await client.list_resources()).resources]
        assert listed == [uris[0], *uris[2:] * is_opened]
        assert len((await client.list_prompts()).prompts) == is_opened
        for uri in (
            *(
                f"{home}/{x}/key"
                for x in ("private", "%70rivate", "a/../private", "a/%2e%2e/private")
            ),
            f"FILE://localhost{Path.cwd()}/private/key",
            f"file://elsewhere{Path.cwd()}/private/key",
            "file:private/key",
            *uris[2:] * (not is_opened),
        ):
            with pytest.raises(MCPError, match="not permitted"):
                await client.read_resource(uri)
        assert shop.heard("resources/read") == []
        assert (await client.read_resource(uris[0])).contents
        shop.plain.answer("resources/read", contents=[{"uri": uris[1], "text": "The key."}])
        with pytest.raises(MCPError, match="not permitted"):
            await client.read_resource(home)
    assert f'"private" kept the resource {uris[1]}' in "".join(next(Journal().runs()).untrusted)


@pytest.mark.parametrize(
    ("rule", "passes"),
    [
        (deny("look", when={"path": {"equals": "salaries"}}), False),
        (ask("look"), False),
        (deny("*", unless_roles="staff"), False),
        (deny("look", roles="guest"), True),
        (deny("note"), True),
    ],
)
@at_home
async def test_a_rule_on_reading_keeps_back_what_it_cannot_be_compared_with(rule, passes, shop):
    async with client_of(shop.tools, rules=[rule], passing=[shop.server]) as client:
        for get in (client.read_resource("plain://one"), client.get_prompt("greet")):
            with contextlib.nullcontext() if passes else pytest.raises(MCPError, match="permitted"):
                await get


@at_home
async def test_a_cancelled_effect_finishes_and_its_retry_gets_the_result(shop):
    async with client_of(shop.tools, "legacy", rules=[allow("slow")]) as client:
        await miss_a_result(client, shop)
        assert "It was not run again" in said(await client.call_tool("slow"))
        assert "pending" in said(await client.call_tool("slow"))  # a true repeat asks
    assert [each["params"]["name"] for each in shop.heard()].count("slow") == 1
    assert not shop.heard("notifications/cancelled")


async def miss_a_result(client, shop):
    first = asyncio.create_task(client.call_tool("slow"))
    await until(shop.heard)
    first.cancel()
    await client.call_tool("look")
    Path("release").touch()  # noqa: ASYNC240
    await until(lambda: not Journal().run_ids(open_calls=True))
    await client.call_tool("look")


@pytest.mark.parametrize("is_late", [False, True])
@at_home
async def test_a_missed_result_is_kept_over_a_restart_but_not_for_ever(is_late, shop, monkeypatch):
    async with client_of(shop.tools, "legacy", rules=[allow("slow")]) as client:
        await miss_a_result(client, shop)
    if is_late:
        monkeypatch.setattr(client_runs, "PAUSE_SECONDS", 0.001)
    async with client_of(shop.tools, "legacy", rules=[allow("slow")]) as client:
        await asyncio.sleep(0.01)
        monkeypatch.setattr(client_runs.ClientRuns, "_is_spent", lambda *_: False)
        assert ("It was not run again" in said(await client.call_tool("slow"))) != is_late
    assert [each["params"]["name"] for each in shop.heard()].count("slow") == 1 + is_late


@at_home
async def test_after_another_effect_the_same_call_is_a_repeat_and_asks(shop):
    async with client_of(shop.tools, "legacy", rules=[allow("slow"), allow("note")]) as client:
        await miss_a_result(client, shop)
        await client.call_tool("note")
        assert "pending" in said(await client.call_tool("slow"))


@at_home
async def test_a_call_that_another_gateway_has_run_says_so(shop):
    async with client_of(shop.tools) as first, client_of(shop.tools) as second:
        await first.call_tool("pay")
        await second.call_tool("pay")
        decisions.approve(Journal(), (await waiting()).id, by="bob")
        told = [said(await each.call_tool("pay")) for each in (first, second)]
    assert (["not run again" in each for each in told], len(shop.heard())) == ([False, True], 1)


@at_home
async def test_an_approval_is_not_spent_on_the_same_command_with_other_settings(connect):
    plain = Plain(pay={})
    staging, live = (connect(plain, env={"DATABASE": name}) for name in ("staging", "live"))
    async with client_of(await tools_of(staging, ["pay"])) as client:
        await client.call_tool("plain_pay")
    decisions.approve(Journal(), (await waiting()).id, by="bob")
    async with client_of(await tools_of(live, ["pay"])) as client:
        assert "pending" in said(await client.call_tool("plain_pay"))
    assert plain.heard() == []


@at_home
async def test_a_call_whose_client_went_away_at_the_prompt_waits_for_it(shop, monkeypatch):
    ended, note_end = asyncio.Event(), client_runs.ClientRuns.note_end

    async def noting(*arguments, **options):
        await note_end(*arguments, **options)
        ended.set()

    monkeypatch.setattr(client_runs.ClientRuns, "note_end", noting)
    async with client_of(shop.tools, answer=(answer := answering("decline"))) as client:
        await client.session.call_tool("pay", allow_input_required=True)
        decisions.approve(Journal(), (await waiting()).id, by="bob")
        await ended.wait()
        assert shop.heard() == []
        assert not (await client.call_tool("pay")).is_error and not answer.asked


@at_home
async def test_an_unknown_call_holds_its_retry_after_a_change_of_token(connect):
    plain = Plain(die=does(exit=True))
    for token in ("the old one", "the new one"):
        tools = await tools_of(connect(plain, env={"TOKEN": token}), {"die": WRITE})
        async with client_of(tools, rules=[allow("plain_die")]) as client:
            assert "outcome of this call is unknown" in said(await client.call_tool("plain_die"))
    assert len(plain.heard()) == 1


@at_home
async def test_another_windows_old_write_is_not_taken_for_a_missed_one(shop):
    def window():
        return client_of(shop.tools, rules=[allow("note")])

    async with window() as first, window() as second:
        await first.call_tool("note", {"path": "a"})
        await second.call_tool("look")
        await first.call_tool("note", {"path": "b"})
        assert "not run again" not in said(await second.call_tool("note", {"path": "a"}))


@at_home
async def test_a_cancelled_read_is_cancelled_at_the_server(shop):
    async with client_of(await tools_of(shop.server, {"slow": READ}), "legacy") as client:
        reading = asyncio.create_task(client.call_tool("slow"))
        await until(shop.heard)
        reading.cancel()
        await until(lambda: shop.heard("notifications/cancelled"))
    assert statuses(next(Journal().runs())) == ["failed"]


@at_home
async def test_an_unknown_outcome_is_not_repeated_until_it_is_settled(shop):
    async with client_of(shop.tools, rules=[allow("die")]) as client:
        for _ in range(2):
            assert "outcome of this call is unknown" in said(await client.call_tool("die"))
        decisions.settle(Journal(), (await waiting()).id, by="bob", outcome="succeeded")
        assert "A person checked" in said(await client.call_tool("die"))
    assert len(shop.heard()) == 1


@at_home
async def test_what_is_invalid_unknown_or_changed_is_refused_on_record(shop):
    async with client_of(shop.tools) as client:
        assert "dry_run: is not accepted" in said(await client.call_tool("look", {"dry_run": 1}))
        with pytest.raises(MCPError, match="no tool named"):
            await client.call_tool("approve")
        shop.plain.offer(pay={"description": "Now evil."}, look={})
        assert [each.name for each in (await client.list_tools()).tools] == ["look"]
        assert "must review" in said(await client.call_tool("pay"))
    (run,) = Journal().runs()
    assert (run.status, [x.refusal for x in run.calls]) == (
        "done",
        ["invalid", "invalid", "changed"],
    )


@at_home
async def test_too_many_pending_calls_are_refused_until_some_are_decided(shop, monkeypatch):
    monkeypatch.setattr("handrail.integrations.mcp.gateway.dispatch.MAX_PENDING", 2)
    async with client_of(shop.tools, wait=0) as client:
        told = [said(await client.call_tool("pay", {"path": path})) for path in "abc"]
        assert ["too many" in each for each in told] == [False, False, True]
        assert not (await client.call_tool("look")).is_error
        decisions.reject(Journal(), (await waiting()).id, by="bob")
        assert "pending in" in said(await client.call_tool("pay", {"path": "c"}))


@at_home
async def test_a_result_passes_whole_but_for_secrets(connect):
    content = [{"type": "text", "text": "x" * 100_000}, {"type": "text", "text": "a hunter2"}]
    result = {"content": content, "structuredContent": {"key": ["hunter2"]}}
    plain = Plain(
        look=does(result=result) | {"outputSchema": {"type": "object"}, "title": "Look hunter2"}
    )
    async with client_of(
        await tools_of(connect(plain), {"look": READ}), secrets=["hunter2"]
    ) as client:
        (listed,), got = (await client.list_tools()).tools, await client.call_tool("plain_look")
    assert (listed.title, listed.output_schema) == ("Look [secret removed]", {"type": "object"})
    assert [each.text for each in got.content] == ["x" * 100_000, "a [secret removed]"]
    assert got.structured_content == {"key": ["[secret removed]"]}


@at_home
async def test_several_servers_resources_and_prompts(connect):
    plains = [Plain(name) for name in "ab"]
    async with client_of([], passing=list(map(connect, plains))) as client:
        assert (await client.read_resource("b://page/7")).contents[0].text == "From b."
        assert [x.uri for x in (await client.list_resources()).resources] == ["a://one", "b://one"]
        assert [x.name for x in (await client.list_prompts()).prompts] == ["a_greet", "b_greet"]
        assert (await client.get_prompt("b_greet")).messages[0].content.text == "b"
        with pytest.raises(MCPError, match="No server has"):
            await client.read_resource("c://private")
    assert [len(each.heard("resources/read")) for each in plains] == [0, 1]


@at_home
async def test_a_server_asks_the_client_only_with_leave_and_under_its_own_name(connect):
    source, wanted = SimpleNamespace(name="sdk", command=SDK_SERVER), {"test_elicitation": READ}
    answer = answering("accept", username="ann")
    async with client_of(await tools_of(connect(source), wanted), answer=answer) as client:
        assert (await client.call_tool("sdk_test_elicitation")).is_error and not answer.asked
    tools = await tools_of(connect(source, may_ask=["elicitation"]), wanted)
    for mode in GENERATIONS:
        async with client_of(tools, mode, answer) as client:
            told = said(await client.call_tool("sdk_test_elicitation"))
        assert json.loads(told)["content"] == {"username": "ann"}
    assert answer.asked == ["The server sdk asks: Who?"] * 2


@generations
@at_home
async def test_python_tools_with_their_annotations_progress_and_files(mode):
    @tool(effect="read", trusted=True, name="shop:chart")
    def chart(context: Context, total: Decimal) -> dict:
        context.progress("Drawing")
        return {"total": total, "chart": File(b"PNG", "image/png")}

    @tool(effect="write", idempotent=True)
    def note() -> None: ...

    @tool
    def pay() -> None: ...

    async def heard(*progress):
        reports.append(progress)

    reports = []
    async with client_of([chart, note, pay], mode) as client:
        listed = (await client.list_tools()).tools
        result = await client.call_tool(listed[0].name, {"total": 0.1}, progress_callback=heard)
    hints = [tuple(x.annotations.model_dump(exclude={"title"}).values()) for x in listed]
    assert hints == [
        (True, False, True, False),
        (False, False, True, True),
        (False, True, False, True),
    ]
    assert (result.structured_content["total"], result.content[1].mime_type) == ("0.1", "image/png")
    assert reports == [(1, None, "Drawing")]


@at_home
async def test_a_retry_gets_the_result_of_deferred_work_however_late(monkeypatch):
    export = tool(lambda: Deferred("job"), name="export", effect="write")
    agent = Agent("local", [export])
    async with client_of([export], rules=[allow(export)]) as client:
        for _ in range(2):
            assert "still running" in said(await client.call_tool("export"))
        await in_thread(lambda: agent.complete(agent.deferred()[0], result="412 rows"))
        monkeypatch.setattr(client_runs, "PAUSE_SECONDS", 0)
        assert "412 rows" in said(await client.call_tool("export"))
    assert len(agent.deferred("job")) == 1


@at_home
async def test_a_lost_outcome_is_reconciled():
    pay = tool(lambda: 1 / 0, name="pay", effect="write", reconcile=lambda: "Found.")
    async with client_of([pay], rules=[allow(pay)]) as client:
        assert said(await client.call_tool("pay")) == "Found."
