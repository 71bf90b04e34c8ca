"""How long the console's lists take over HTTP, on a large journal.

python benchmarks/console_lists.py [RUNS] [EMPTY_POSTGRESQL_URL]

A few real runs of the sample shop are stored over and over, with new ids, people and questions.
All fall within the last 14 days, so that the charts count every call. One in 100 waits.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import httpx2

from handrail import Agent, Journal, Principal, Run, events
from handrail.core.fold import fold
from handrail.testing import ScriptedModel, call
from handrail.toolbox import SampleShop

WORDS = "invoice balance delivery refund order stock price parcel client quote".split()  # noqa: SIM905
LISTS = {
    "owner": [
        *("/runs", "/api/runs", "/runs?q=refund+parcel", "/runs?q=nowhere", "/runs?status=failed"),
        *("/runs?tool=get_date", "/runs?tool=send_email&outcome=waiting", "/runs?principal=nobody"),
        *("/runs?q=12400", "/runs?q=dupont", "/runs?q=customer+54321", "/runs?q=cust"),
        *("/runs?q=what+about+customer+dupont&status=done", "/runs?q=000000000000002a-1"),
        *("/runs?person=SER1", "/runs?status=waiting", "/runs?status=running"),
        *("/runs?tool=search_client&ending=refused", "/runs?tool=search_client&ending=succeeded"),
        "/runs?tool=search_client&called_by=sample-shop&called_since=2020-01-01&ending=failed",
        "/runs?tool=search_client&called_by=sample-shop&called_since=2020-01-01",
        *("/runs?after=000000000000002a", "/inbox", "/api/inbox", "/tools", "/api/tools"),
    ],
    "user0": ["/runs", "/runs?q=nowhere", "/runs?q=12400"],
}


def copies(folder: Path, count: int) -> Iterator[Run]:
    script = [
        call("search_client", name="Dupont"),
        "12,400.",
        call("search_client", name="X"),
        "No.",
    ]
    script.append(call("send_email", to="ann@example.com", subject="Hello", body="Hello."))
    tools = SampleShop(folder).tools
    agent = Agent(ScriptedModel(*script), tools, journal=":memory:", name="sample-shop")
    found, missed, waiting = (agent.run("Go.") for _ in range(3))
    rng = random.Random(1)
    for number in range(count):
        model = waiting if number % 100 == 0 else missed if number % 10 == 0 else found
        run_id, age = f"{number:016x}", timedelta(days=13) * (1 - number / count)
        moved = [replace(event, at=event.at - age) for event in model.events]
        prompt = f"What about the {' and the '.join(rng.sample(WORDS, 4))} of customer {number}?"
        person = Principal(f"user{number % 2 and number % 50}")  # user0 has half of them
        moved[0] = replace(moved[0], run_id=run_id, prompt=prompt, principal=person)
        yield fold(
            replace(x, call_id=f"{run_id}-1") if isinstance(x, events.CallEvent) else x
            for x in moved
        )


def fill(location: str, folder: Path, count: int) -> None:
    journal, room = Journal(location), threading.Semaphore(256)
    for run in copies(folder, count):
        room.acquire()
        journal.submit(run, 0).add_done_callback(lambda _: room.release())
    for _ in range(256):
        room.acquire()
    journal.close()


def main(count: int, url: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = url or str(Path(folder, "journal.db"))
        journal = Journal(path)
        tokens = {"user0": journal.tokens.create(Principal("user0", ["ask"]))}
        journal.close()
        fill(path, Path(folder), count)
        began = time.perf_counter()
        journal.index_for_search()  # as a console does while runs come in, and an upgrade does
        print(f"{journal.count():,} runs, indexed in {time.perf_counter() - began:.0f} s")
        journal.close()
        if not url:
            print(f"{Path(path).stat().st_size / 1e6:,.0f} MB", flush=True)
        command = [sys.executable, "-m", "handrail", "serve", "--port", "0", "--json"]
        with subprocess.Popen(
            [*command, "--journal", path], stdout=subprocess.PIPE, cwd=folder
        ) as server:
            try:
                printed = json.loads(server.stdout.readline())
                tokens["owner"] = printed["token"]
                for person, paths in LISTS.items():
                    headers = {"Authorization": f"Bearer {tokens[person]}"}
                    with httpx2.Client(base_url=printed["url"], headers=headers) as client:
                        client.get("/api/me", timeout=60)
                        for each in paths:
                            print(f"{person} {each}: {timed(client, each)}")
            finally:
                server.terminate()


def timed(client: httpx2.Client, path: str) -> str:
    times = []
    for _ in range(11):
        began = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - began))
    first, *rest = times
    return (
        f"first {first:.0f} ms, then median {statistics.median(rest):.0f}, slowest {max(rest):.0f}"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000, next(iter(sys.argv[2:]), None))
