"""The folders that the features are timed in. Each has a `handrail.toml` and a journal on disk.

The settings are the defaults, but for the limits on steps and calls. Building a site is not timed.
"""

import contextlib
import functools
import json
import random
import sqlite3
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.interfaces import shop
from benchmarks.interfaces.clients import Client
from benchmarks.speed import stub
from handrail import Principal, Run
from handrail.config import Config
from handrail.toolbox import Store

_SYLLABLES = [a + b for a in "bcdfglmnprstv" for b in ("a", "e", "i", "o", "u", "an", "er")]


class Site:
    def __init__(self, folder: Path, url: str) -> None:
        folder.mkdir()
        self.folder, self.url = folder, url
        self.gateway = ["mcp", "serve"]
        self.last: Run | None = None

    def configure(self, *tools: str, more: str = "") -> None:
        """Write `handrail.toml` with these tools and further tables, and load its agent."""
        (self.folder / "handrail.toml").write_text(
            f'[agent]\nname = "shop"\nmodel = "{stub.scripted(self.url)}"\n'
            f'journal = "journal.db"\ntools = {json.dumps(tools)}\n'
            f"[limits]\nsteps = 1000\ncalls = 1000\n{more}"
        )
        self.agent = Config(self.folder / "handrail.toml").agent()

    def open_shop(self, reports: int = 0, rules: str = "") -> None:
        """Give the agent the shop's tools, and put the gateway in front of the shop's server."""
        module, rules = f"tools_{self.folder.name}", f'[[allow]]\ntool = "save_order"\n{rules}'
        (self.folder / f"{module}.py").write_text(
            "from benchmarks.interfaces import shop\n"
            f"tools = shop.tools({reports}, {stub.scripted(self.url)!r})\n"
        )
        self.configure(f"{module}:tools", more=rules)
        effects = {each.__name__: effect for each, effect in shop.effects(reports).items()}
        (self.folder / "gateway.toml").write_text(
            'agent.journal = "journal.db"\n[mcp.shop]\nprefix = ""\nresources = false\n'
            f"command = {json.dumps([sys.executable, shop.__file__, str(reports)])}\n"
            f"tools = {json.dumps(list(effects))}\n"
            + "".join(f'options.{name}.effect = "{x}"\n' for name, x in effects.items())
            + rules
        )
        self.gateway = ["mcp", "proxy", "--agent", "gateway.toml"]

    def record(self, prompt: str, script: stub.Script, **options: Any) -> Run:
        """Add a run to the journal, through the library."""
        stub.teach(self.url, {prompt: script})
        self.last = self.agent.run(prompt, **options)
        assert not self.last.error, self.last.error
        return self.last


Builder = Callable[[Site, int], None]


class Sites:
    """Each site and each server is made when a row first needs it, and later rows share it."""

    def __init__(self, root: Path, url: str, servers: contextlib.ExitStack) -> None:
        self._root, self._url, self._servers = root, url, servers
        self._site, self._client = functools.cache(self._build), functools.cache(self._connect)

    def client(self, interface: type[Client], build: Builder, size: int) -> Client:
        return self._client(interface, self._site(build, 0 if build is plain else size))

    def _build(self, build: Builder, size: int) -> Site:
        site = Site(self._root / f"{build.__name__}_{size}", self._url)
        build(site, size)
        return site

    def _connect(self, interface: type[Client], site: Site) -> Client:
        return interface(site, self._servers)


def lookup(client: int) -> tuple[str, stub.Script]:
    """Return the prompt and the replies of a run that reads one figure and answers with it."""
    answer = f"The balance is {shop.get_balance(client)}."
    return f"What does client {client} owe?", [[("get_balance", {"client": client})], answer]


def word(seed: int) -> str:
    return "".join(random.Random(seed).choices(_SYLLABLES, k=4))


def person(number: int) -> str:
    """Return a name. First names and surnames repeat, as real ones do, but no pair does."""
    return f"{word(number % 499)} {word(1000 + number % 4999)}".title()


def plain(site: Site, size: int) -> None:
    site.open_shop()


def catalogue(site: Site, size: int) -> None:
    site.open_shop(reports=size)


def ruled(site: Site, size: int) -> None:
    """Every rule covers `get_balance`. A tenth are budgets, and the rest deny one client each."""
    rules = (
        f'[[deny]]\ntool = "get_balance"\nwhen.client.equals = {1000 + x}\n'
        if x % 10
        else f'[[budget]]\ntool = "get_balance"\nlimit = 1000\nper = "{x + 2} hours"\n'
        for x in range(size)
    )
    site.open_shop(rules="".join(rules))


def chat(site: Site, size: int) -> None:
    """The turns belong to the user of the HTTP API, so that every interface may continue them."""
    site.open_shop()
    for turn in range(size):
        site.record(*lookup(turn), continuing=site.last, principal=Client.user)


def long_run(site: Site, size: int) -> None:
    site.open_shop()
    script = [[("get_balance", {"client": x})] for x in range(size)]
    site.record("Check every client.", [*script, "Finished."])


def waiting(site: Site, size: int) -> None:
    site.open_shop()
    for number in range(size):
        order = {"reference": f"A{number}", "lines": shop.list_lines(2)}
        site.record(f"Ship order A{number}.", [[("ship_order", order)]])


def history(site: Site, size: int) -> None:
    """Each run makes one call. The five oldest are Ann's, and the rest are Bob's."""
    site.open_shop()
    for number in range(size):
        site.record(*lookup(number), principal=Principal("ann" if number < 5 else "bob"))


def clients(site: Site, size: int) -> None:
    """The same people are in an imported CSV file and in a live SQLite table."""
    rows = [(person(x), f"client{x}@example.com", f"{x}.50") for x in range(size)]
    lines = ("Name,E-mail,Balance (EUR)", *map(",".join, rows))
    (site.folder / "clients.csv").write_text("\n".join(lines))
    Store(site.folder / "data").import_table("clients", site.folder / "clients.csv")
    with contextlib.closing(sqlite3.connect(site.folder / "crm.db")) as database, database:
        database.execute("CREATE TABLE people (name, email, balance)")
        database.executemany("INSERT INTO people VALUES (?, ?, ?)", rows)
    live = (
        '[[search]]\nname = "search_people"\ndescription = "Find a person."\ndatabase = "crm.db"\n'
        'table = "people"\ncolumns = ["name", "email", "balance"]\nsearch = ["name"]\n'
    )
    site.configure("search_client", more=f'[data]\nfolder = "data"\n{live}')


def documents(site: Site, size: int) -> None:
    """Each file has 10 kB of words, of which a few are common and most are rare."""
    (folder := site.folder / "documents").mkdir()
    words, weights = list(map(word, range(5000))), [1 / rank for rank in range(1, 5001)]
    for number in range(size):
        text = random.Random(number).choices(words, weights, k=1000)
        parts = (f"## Part {x}\n\n{' '.join(text[x::10])}.\n\n" for x in range(10))
        ending = f"## Refunds\n\nThe refund for model{number} takes a week.\n"
        (folder / f"{number}.md").write_text("".join(parts) + ending)
    Store(site.folder / "data").import_documents(folder)
    site.configure("search_documents", more='[data]\nfolder = "data"\n')


def api(site: Site, size: int) -> None:
    """The document has `size` operations, and a tenth of them become tools."""
    count = {"name": "count", "in": "query", "required": True, "schema": {"type": "integer"}}
    get = {"summary": "List a shop's orders.", "parameters": [count]}
    paths = {f"/orders/{x}": {"get": get | {"operationId": f"orders_{x}"}} for x in range(size)}
    document = {"openapi": "3.1.0", "info": {"title": "Orders", "version": "1"}, "paths": paths}
    (site.folder / "api.json").write_text(json.dumps(document))
    listed = json.dumps([f"orders_{x}" for x in range(size // 10)])
    site.configure(
        more=f'[[openapi]]\ndocument = "api.json"\nbase_url = "{site.url}"\noperations = {listed}\n'
    )
