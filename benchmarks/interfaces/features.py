"""The rows of the table. Each function uses one feature once, and checks the outcome."""

import functools
import json
import secrets
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.interfaces import shop, sites
from benchmarks.interfaces.clients import INTERFACES, Client, CommandLine, Gateway, Http, Library
from benchmarks.speed import stub
from handrail import Principal, events
from handrail.checks.lint import lint as lint_tools
from handrail.checks.transcript import check_transcript
from handrail.toolbox import Store


def arguments(client: Client, size: int) -> None:
    order = {"reference": secrets.token_hex(4), "lines": shop.list_lines(size)}
    assert client.call([("save_order", order)]) == [f"Saved {size} lines."]


def result(client: Client, size: int) -> None:
    """A run shows the model only the start of a long result, but a gateway passes it all on."""
    (text,) = client.call([("list_lines", {"count": size})])
    assert f"SKU-{size - 1 if isinstance(client, Gateway) else 0:05}" in text


def calls(client: Client, size: int) -> None:
    results = client.call([("get_balance", {"client": x}) for x in range(size)])
    assert results == [str(shop.get_balance(x)) for x in range(size)]


def tools(client: Client, size: int) -> None:
    """An MCP client lists the tools first. A model searches them, once there are more than 64."""
    replies = [[("report_7", {"region": "north", "year": 2026})]]
    if isinstance(client, Gateway):
        with client.timed():
            listed = client.portal.call(
                functools.partial(client.mcp.list_tools, cache_mode="bypass")
            )
        assert len(listed.tools) > size
    elif size > 64:
        replies.insert(0, [("search_tools", {"query": "sales report of depot7"})])
    assert client.call(*replies)[-1] == "Report 7 is ready."


def rules(client: Client, size: int) -> None:
    *allowed, denied = client.call([("get_balance", {"client": x}) for x in (1, 2, 3, 4, 1001)])
    assert allowed == [str(shop.get_balance(x)) for x in (1, 2, 3, 4)]
    assert str(shop.get_balance(1001)) not in denied


def approval(client: Client, size: int) -> None:
    """The time covers asking, approving and resuming."""
    order = {"reference": secrets.token_hex(4), "lines": shop.list_lines(size)}
    assert client.call([("ship_order", order)]) == [f"Shipped {size} lines."]


def inbox(client: Client, size: int) -> None:
    match client:
        case Library():
            with client.timed():
                runs = client.site.agent.journal.runs(status="waiting")
                found = [call for run in runs for call in run.pending]
        case CommandLine():
            found = client.json("approvals")
        case Http():
            found, page = [], {"has_more": True}
            while page["has_more"]:
                page = client.json(f"/inbox?skip={len(found)}")
                found += page["calls"]
    assert len(found) == size


def conversation(client: Client, size: int) -> None:
    run = client.ask(*sites.lookup(size), continuing=client.site.last)
    assert (len(run["sources"]), len(run["unsourced"])) == (1, 0)


def grounding(client: Client, size: int) -> None:
    facts = (f"We have {line['quantity']:,} of them in stock." for line in shop.list_lines(size))
    answer = " ".join([*facts, "They cost 987,654.32 EUR."])
    run = client.ask("What is in stock?", [[("list_lines", {"count": size})], answer])
    assert (len(run["sources"]), len(run["unsourced"])) == (size, 1)


def streaming(client: Client, size: int) -> None:
    """The stub sends four characters in each event, as fast as they are read."""
    prompt, answer = "Tell me a story.", "and so it went. " * (size // 4) + "End."
    stub.teach(client.site.url, {prompt: [answer]})
    match client:
        case Library():
            with client.timed():
                updates = client.site.agent.stream(prompt)
                text = "".join(x.text for x in updates if isinstance(x, events.TextDelta))
        case CommandLine():
            text = client.command("ask", prompt).strip()
        case Http():
            text = client.run(prompt, None)["text"]
    assert text == answer


def typed_output(client: Client, size: int) -> None:
    prompt, lines = "List the order's lines.", shop.list_lines(size)
    stub.teach(client.site.url, {prompt: [[("final_answer", {"answer": lines})]]})
    with client.timed():
        output = client.site.agent.run(prompt, output=list[shop.Line]).output
    assert [line.model_dump() for line in output] == lines


def delegation(client: Client, size: int) -> None:
    tasks = [f"File order {number}." for number in range(size)]
    stub.teach(client.site.url, {task: ["Filed."] for task in tasks})
    assert client.call([("clerk", {"task": task}) for task in tasks]) == ["Filed."] * size


def listing(client: Client, size: int) -> None:
    """Each interface lists the newest 25 runs."""
    match client:
        case Library():
            with client.timed():
                found = list(client.site.agent.journal.runs(limit=25))
        case CommandLine():
            found = client.json("runs", "--limit", "25")
        case Http():
            found = client.json("/runs")["runs"]
    assert len(found) == 25


def search(client: Client, size: int) -> None:
    match client:
        case Library():
            with client.timed():
                found = list(client.site.agent.journal.runs(principal="ann", tool="get_balance"))
        case CommandLine():
            found = client.json("runs", "--principal", "ann", "--tool", "get_balance")
        case Http():
            found = client.json("/runs?principal=ann&tool=get_balance&q=owe")["runs"]
    assert len(found) == 5


def show(client: Client, size: int) -> None:
    match client:
        case Library():
            with client.timed():
                (run,) = client.site.agent.journal.runs(limit=1)
                count = len(run.calls)
        case CommandLine():
            text = client.command("show", client.site.last.id)
            count = sum(str(shop.get_balance(x)) in text for x in range(size))
        case Http():
            count = len(client.json(f"/runs/{client.site.last.id}")["calls"])
    assert count == size


def export(client: Client, size: int) -> None:
    match client:
        case Library():
            with client.timed():
                records = list(client.site.agent.journal.audit())
        case CommandLine():
            records = client.command("export").splitlines()
        case Http():
            with client.request("/export?format=jsonl") as response:
                records = response.read().splitlines()
    assert len(records) == size


def verify(client: Client, size: int) -> None:
    if isinstance(client, CommandLine):
        problems = client.json("verify")["problems"]
    else:
        with client.timed():
            problems = client.site.agent.journal.verify().problems
    assert problems == {}


def erase(client: Client, size: int) -> None:
    """Each sample adds the runs that it erases. They leave stubs, so this row follows `verify`."""
    for number in range(size // 50):
        client.site.record(*sites.lookup(number), principal=Principal("eve"))
    if isinstance(client, CommandLine):
        erased = client.json("erase", "--principal", "eve", "--yes")["erased"]
    else:
        with client.timed():
            erased = client.site.agent.journal.erase(principal="eve", by="alice").erased
    assert len(erased) == size // 50


def table_import(client: Client, size: int) -> None:
    folder = client.site.folder
    if isinstance(client, CommandLine):
        assert f"Imported {size:,} clients" in client.command("import", "clients", "clients.csv")
    else:
        with client.timed():
            imported = Store(folder / "data").import_table("clients", folder / "clients.csv")
        assert imported.count == size


def table_search(client: Client, size: int) -> None:
    (text,) = client.call([("search_client", {"name": sites.person(size - 1)})])
    assert f"client{size - 1}@example.com" in text


def live_search(client: Client, size: int) -> None:
    (text,) = client.call([("search_people", {"query": sites.person(size - 1)})])
    assert f"client{size - 1}@example.com" in text


def document_import(client: Client, size: int) -> None:
    folder = client.site.folder
    if isinstance(client, CommandLine):
        assert f"Imported {size:,} documents" in client.command("import", "documents", "documents")
    else:
        with client.timed():
            imported = Store(folder / "data").import_documents(folder / "documents")
        assert imported.count == size


def document_search(client: Client, size: int) -> None:
    (text,) = client.call([("search_documents", {"query": f"{sites.word(0)} refund for model7"})])
    assert "model7 takes a week" in text


def lint(client: Client, size: int) -> None:
    properties = {"region": {"type": "string", "description": "The region's name, such as north."}}
    schema = {"type": "object", "properties": properties, "required": ["region"]}
    definitions = [
        {
            "name": f"get_{sites.word(x)}_report",
            "description": f"Read the {sites.word(x)} report. Use it for {sites.word(-x)} sales.",
            "input_schema": schema,
        }
        for x in range(1, size)
    ]
    definitions.append({"name": "do_stuff", "description": "Does things.", "input_schema": schema})
    assert "name-vague" in _findings(client, definitions, "lint", lint_tools)


def transcript(client: Client, size: int) -> None:
    """Each turn has a question, a call, a result and an answer, but the last call has no result."""
    messages = []
    for number in range(size):
        prompt, (_, answer) = sites.lookup(number)
        use = {"type": "tool_use", "id": f"c{number}", "name": "get_balance", "input": {}}
        got = {"type": "tool_result", "tool_use_id": use["id"], "content": answer}
        contents = zip(("user", "assistant") * 2, (prompt, [use], [got], answer), strict=True)
        messages += ({"role": role, "content": content} for role, content in contents)
    assert _findings(client, messages[:-2], "check", check_transcript) == ["missing-result"]


def _findings(client: Client, data: list[dict], command: str, check: Callable) -> list[str]:
    match client:
        case CommandLine():
            (client.site.folder / "input.json").write_text(json.dumps(data))
            found = client.json(command, "input.json")
        case Http():
            found = client.json("/check", {"text": json.dumps(data)})
        case _:
            with client.timed():
                return [finding.name for finding in check(data)]
    return [finding["name"] for finding in found["findings"]]


def openapi(client: Client, size: int) -> None:
    (text,) = client.call([("orders_0", {"count": size})])
    assert len(json.loads(text)) == size


class Feature(NamedTuple):
    perform: Callable[[Client, int], None]
    usual: int
    unit: str
    site: sites.Builder
    interfaces: tuple[type[Client], ...]

    @property
    def name(self) -> str:
        return self.perform.__name__.replace("_", "-")

    @property
    def sizes(self) -> tuple[int, int]:
        return self.usual, 10 * self.usual


LOCAL, NO_GATEWAY = (Library, CommandLine), (Library, CommandLine, Http)
FEATURES = [
    Feature(arguments, 50, "order lines in a write", sites.plain, INTERFACES),
    Feature(result, 200, "rows in a result", sites.plain, INTERFACES),
    Feature(calls, 10, "calls in a reply", sites.plain, INTERFACES),
    Feature(tools, 50, "tools", sites.catalogue, INTERFACES),
    Feature(rules, 20, "rules and budgets, on 5 calls", sites.ruled, INTERFACES),
    Feature(approval, 20, "order lines to approve", sites.plain, INTERFACES),
    Feature(inbox, 20, "waiting calls", sites.waiting, NO_GATEWAY),
    Feature(conversation, 10, "earlier turns", sites.chat, NO_GATEWAY),
    Feature(grounding, 30, "figures in an answer", sites.plain, NO_GATEWAY),
    Feature(streaming, 500, "tokens", sites.plain, NO_GATEWAY),
    Feature(typed_output, 50, "records", sites.plain, (Library,)),
    Feature(delegation, 3, "tasks handed over", sites.plain, NO_GATEWAY),
    Feature(show, 20, "calls in the run", sites.long_run, NO_GATEWAY),
    Feature(listing, 100, "runs on record", sites.history, NO_GATEWAY),
    Feature(search, 100, "runs on record", sites.history, NO_GATEWAY),
    Feature(export, 100, "runs on record", sites.history, NO_GATEWAY),
    Feature(verify, 100, "runs on record", sites.history, LOCAL),
    Feature(erase, 100, "runs on record, 2% erased", sites.history, LOCAL),
    Feature(table_import, 5000, "clients in a CSV file", sites.clients, LOCAL),
    Feature(table_search, 5000, "imported clients", sites.clients, INTERFACES),
    Feature(live_search, 5000, "rows in a live table", sites.clients, INTERFACES),
    Feature(document_import, 20, "files of 10 kB", sites.documents, LOCAL),
    Feature(document_search, 20, "files of 10 kB", sites.documents, INTERFACES),
    Feature(lint, 30, "definitions", sites.plain, NO_GATEWAY),
    Feature(transcript, 20, "turns", sites.plain, NO_GATEWAY),
    Feature(openapi, 30, "operations, and rows in the reply", sites.api, INTERFACES),
]
