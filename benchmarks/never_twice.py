"""Kill and race real processes around approved effects, and count the effects.

    python benchmarks/never_twice.py [--kills N] [--races N] [--runtime NAME ...] [--postgres URL]

With no runtime, it runs each of Handrail's scenarios. With a URL, each trial makes a schema in that
database. The LangGraph runtimes need the `peers` extra. Every step runs in a forked process.
"""

import argparse
import contextlib
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from handrail import Agent, Context, DecisionError, Deferred, Journal, Run, ToolError, tool
from handrail.core.messages import Request, ToolResult
from handrail.gate import decisions
from handrail.policy import approvers
from handrail.testing import ScriptedModel, call

CLIENTS = ("ann", "bob")
RACERS = 8


def log(name: str, line: str) -> None:
    with Path(name).open("a") as file:
        file.write(line + "\n")


def lines(name: str) -> list[str]:
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def pay(client: str) -> str:
    """The effect. Its result is different each time, so that a replaced one shows."""
    log("effects", client)
    time.sleep(0.005)
    return f"{client}:{os.getpid()}"


class Killer:
    """Counts the moments just before and just after each write, and dies at one of them."""

    def __init__(self, at: int | None = None) -> None:
        self.at, self.count = at, 0

    def moment(self) -> None:
        self.count += 1
        log("moments", "")
        if self.count == self.at:
            os.kill(os.getpid(), signal.SIGKILL)

    def around(self, write: Callable[..., Any], recorded: Callable[..., list[str]]) -> Any:
        def wrapped(*arguments: Any, **options: Any) -> Any:
            self.moment()
            result = write(*arguments, **options)
            for each in recorded(*arguments):
                log("recorded", each)
            self.moment()
            return result

        return wrapped


def schema_in(url: str) -> str:
    """Named after the trial's folder."""
    import psycopg

    name = f"trial_{Path.cwd().name}"
    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {name}")
    return f"{url}?options=-csearch_path%3D{name}"


class Runtime:
    """A kill trial calls `finish`. A race calls `prepare`, `race` in each racer, and `check`."""

    may_need_settling = True

    def begin(self) -> Any:
        raise NotImplementedError

    def prepare(self) -> None:
        self.begin()

    def check(self) -> None:
        """Raises if a race has left anything wrong, apart from the number of effects."""


class Handrail(Runtime):
    """Two refunds, one after the other, each of which waits for approval.

    Each further scenario is a subclass, with a line in SCENARIOS.
    """

    signers: tuple[str, ...] = ("alice",)
    at_once = 1

    def __init__(
        self, killer: Killer, clients: tuple[str, ...] = CLIENTS, postgres: str = ""
    ) -> None:
        def reply(request: Request) -> Any:
            results = (x for x in request.messages if isinstance(x, ToolResult))
            paid = {x.text.partition(":")[0] for x in results if not x.is_error}
            calls = [call("pay", client=client) for client in clients if client not in paid]
            return calls[: self.at_once] or "Done."

        def recorded(appends: Any, *_: Any) -> list[str]:
            landed = (self.journal.run(append.run.id) for append in appends)
            return [
                each.result for run in landed for each in run.calls if each.status == "succeeded"
            ]

        self.journal = Journal(schema_in(postgres) if postgres else "store.db")
        writer = self.journal._writer
        writer._commit = killer.around(writer._commit, recorded)
        self.agent = Agent(
            ScriptedModel(*[reply] * 20), [self.tool()], rules=self.rules(), journal=self.journal
        )

    def tool(self) -> Any:
        return tool(pay, effect="irreversible")

    def rules(self) -> list[Any]:
        return []

    def begin(self) -> Any:
        begun = self.journal.run_ids()
        return self.agent.resume(begun[0]) if begun else self.agent.run("Refund them.")

    def race(self) -> None:
        run_id = self.journal.run_ids()[0]
        self.agent.resume(self.agent.approve(f"{run_id}-1", by=str(os.getpid())))

    def check(self) -> None:
        run = self.begin()
        assert run.status == "done" and not self.journal.verify().problems
        assert all(len(each.signatures) == len(self.signers) for each in run.calls)

    def finish(self) -> list[str]:
        while (run := self.begin()).status != "done":
            self.attend(run)
        self.check()
        if run.failures:
            log("asked again", "")
        return [each.result for each in run.calls]

    def attend(self, run: Run) -> None:
        """Do what the run waits for."""
        (waiting,) = decisions.inbox(self.journal)
        if waiting.status == "waiting":
            self.agent.approve(waiting, by=self.signers[len(waiting.signatures)])
            return
        log("unknown", "")  # a person looks at the bank's statement
        if (client := waiting.arguments["client"]) in lines("effects"):
            self.agent.settle(waiting, by="alice", result=f"{client}:on the statement")
        else:
            self.agent.settle(waiting, by="alice", retry=True)


class Reconciled(Handrail):
    """The tool can look at the bank's statement itself. If it finds nothing, the model asks again.

    In a race, the process that paid has died, and the racers all resume its run.
    """

    may_need_settling = dies = False

    def tool(self) -> Any:
        return tool(self.pay, effect="irreversible", reconcile=self.find)

    def pay(self, client: str) -> str:
        result = pay(client)
        if self.dies:
            os._exit(0)
        return result

    def find(self, client: str) -> Any:
        if client not in lines("effects"):
            raise ToolError("The bank has no such payment.")
        return f"{client}:found by {os.getpid()}"

    def prepare(self) -> None:
        self.dies = True
        self.agent.resume(self.agent.approve(self.begin().pending[0], by="alice"))

    def race(self) -> None:
        assert not self.begin().pending


class Signed(Reconciled):
    """Each refund needs two people. In a race, each racer is another person."""

    signers = ("alice", "bruno")
    prepare, race = Handrail.prepare, Handrail.race

    def rules(self) -> list[Any]:
        return [approvers("pay", count=2)]


class Batched(Reconciled):
    """Both refunds are asked for together, and approved in one decision."""

    at_once = len(CLIENTS)
    prepare = Handrail.prepare

    def __init__(self, killer: Killer, _: object = None, postgres: str = "") -> None:
        super().__init__(killer, CLIENTS, postgres)

    def attend(self, run: Run) -> None:
        assert run.pending == run.open_calls  # no kill leaves half of a batch approved
        self.agent.approve(run.pending, by="alice")

    def race(self) -> None:
        calls = self.journal.run(self.journal.run_ids()[0]).calls
        self.agent.resume(self.agent.approve(calls, by=str(os.getpid())))

    def check(self) -> None:
        super().check()
        assert set(lines("effects")) == set(CLIENTS)


class Completed(Reconciled):
    """The bank only accepts a refund, and gives its result later.

    In a race, each racer brings another result, perhaps before the tool has returned.
    """

    prepare = Handrail.prepare

    def pay(self, client: str, context: Context) -> Any:
        pay(client)
        return Deferred(context.idempotency_key)

    def find(self, client: str, context: Context) -> Any:
        super().find(client)
        return Deferred(context.idempotency_key)

    def attend(self, run: Run) -> None:
        if not run.deferred:
            return super().attend(run)
        (deferred,) = run.deferred
        self.agent.complete(deferred, result=f"{deferred.arguments['client']}:{os.getpid()}")

    def race(self) -> None:
        Handrail.race(self)
        result = f"{CLIENTS[0]}:{os.getpid()}"
        with contextlib.suppress(DecisionError):
            self.agent.complete(f"{self.journal.run_ids()[0]}-1", result=result)
            log("accepted", result)
        self.begin()

    def check(self) -> None:
        super().check()
        if accepted := lines("accepted"):
            assert accepted == [self.begin().calls[0].result]


class State(TypedDict, total=False):
    ann: str
    bob: str


class LangGraph(Runtime):
    """The same, with `interrupt` in a node before each effect, on its SQLite checkpointer."""

    def __init__(self, killer: Killer, clients: tuple[str, ...] = CLIENTS, **options: str) -> None:
        import sqlite3

        from langgraph.checkpoint.sqlite import SqliteSaver
        from langgraph.graph import StateGraph
        from langgraph.types import interrupt

        def recorded(config: Any, writes: Any, *_: Any) -> list[str]:
            return [value for channel, value in writes if channel in clients]

        saver = SqliteSaver(sqlite3.connect("store.db", timeout=30, check_same_thread=False))
        saver.put = killer.around(saver.put, lambda *_: [])
        saver.put_writes = killer.around(saver.put_writes, recorded)
        steps: list[Any] = []
        for client in clients:
            steps.append((f"ask_{client}", lambda _: interrupt("May I?") and None))
            steps.append((f"pay_{client}", lambda _, client=client: {client: pay(client)}))
        graph = StateGraph(State).add_sequence(steps).set_entry_point(steps[0][0])
        self.graph, self.config = graph.compile(saver), {"configurable": {"thread_id": "1"}}
        self.invoke = partial(self.graph.invoke, config=self.config, **options)

    def begin(self) -> Any:
        return self.invoke(None if self.graph.get_state(self.config).created_at else {})

    def race(self) -> Any:
        from langgraph.types import Command

        return self.invoke(Command(resume=True))

    def finish(self) -> list[str]:
        state = self.begin()
        while "__interrupt__" in state:
            state = self.race()
        return list(state.values())


SCENARIOS = {
    "handrail": Handrail,
    "reconcile": Reconciled,
    "signatures": Signed,
    "batch": Batched,
    "complete": Completed,
}
RUNTIMES = {
    **SCENARIOS,
    "langgraph": LangGraph,
    "langgraph-sync": partial(LangGraph, durability="sync"),
}


def fork(folder: str, work: Callable[[], object]) -> int:
    if pid := os.fork():
        return pid
    try:
        os.chdir(folder)
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def wait(pid: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def finish(runtime: Any, at: int | None) -> None:
    for result in runtime(Killer(at)).finish():
        log("final", result)


def crashes(runtime: Any, kills: int, seed: int) -> Counter[str]:
    """Die at each moment in turn. On later rounds, die once more while recovering."""
    with tempfile.TemporaryDirectory() as folder:
        assert wait(fork(folder, partial(finish, runtime, None))) == 0
        moments = len(lines(f"{folder}/moments"))
    chance, score = random.Random(seed), Counter(moments=moments)
    while score["kills"] < kills or score["runs"] % moments:
        first = score["runs"] % moments + 1
        again = [chance.randint(1, 8)] if score["runs"] >= moments else []
        with tempfile.TemporaryDirectory() as folder:
            for at in (first, *again):
                score["kills"] += (
                    wait(fork(folder, partial(finish, runtime, at))) == -signal.SIGKILL
                )
            ended = wait(fork(folder, partial(finish, runtime, None))) == 0
            effects = Counter(lines(f"{folder}/effects"))
            score["runs"] += 1
            score["unfinished"] += not ended or set(effects) != set(CLIENTS)
            score["repeated"] += max(effects.values(), default=0) > 1
            score["lost"] += len({*lines(f"{folder}/recorded")} - {*lines(f"{folder}/final")})
            for mark in ("unknown", "asked again"):
                score[mark] += bool(lines(f"{folder}/{mark}"))
    return score


def races(runtime: Any, rounds: int) -> Counter[int]:
    """How many rounds had each number of executions of one effect."""

    def race(start: int, opened: int) -> None:
        racer = runtime(Killer(), CLIENTS[:1])
        os.close(opened)
        os.read(start, 1)  # returns in every racer at once, when the last has closed its end
        racer.race()

    executions: Counter[int] = Counter()
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            assert wait(fork(folder, lambda: runtime(Killer(), CLIENTS[:1]).prepare())) == 0
            start, opened = os.pipe()
            racers = [fork(folder, partial(race, start, opened)) for _ in range(RACERS)]
            os.close(opened)
            assert [wait(racer) for racer in racers] == [0] * RACERS
            os.close(start)
            assert wait(fork(folder, lambda: runtime(Killer(), CLIENTS[:1]).check())) == 0
            executions[max(Counter(lines(f"{folder}/effects")).values(), default=0)] += 1
    return executions


def is_sound(name: str, given: argparse.Namespace) -> bool:
    """Run one runtime's trials, and print its counts."""
    runtime, faults = RUNTIMES[name], ["repeated", "lost", "unfinished"]
    if name in SCENARIOS:
        faults += [] if runtime.may_need_settling else ["unknown"]
        runtime = partial(runtime, postgres=given.postgres)
    score = crashes(runtime, given.kills, given.seed)
    print(f"{name}:", ", ".join(f"{what} {count}" for what, count in score.items()), flush=True)
    executions = races(runtime, given.races)
    print(f"{name}: rounds by executions:", dict(sorted(executions.items())), flush=True)
    return not any(score[fault] for fault in faults) and set(executions) <= {1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--races", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runtime", choices=RUNTIMES, nargs="+", default=list(SCENARIOS))
    parser.add_argument("--postgres", metavar="URL")
    given = parser.parse_args()
    if given.postgres:
        import handrail.journal.postgres  # noqa: F401 (once, before the forks)
    if set(given.runtime) - set(SCENARIOS):
        os.environ["LANGSMITH_TRACING"] = "false"
        import langgraph.checkpoint.sqlite  # once, before the forks
        import langgraph.graph  # noqa: F401
    faulty = [name for name in given.runtime if not is_sound(name, given)]
    sys.exit(1 if faulty else 0)


if __name__ == "__main__":
    main()
