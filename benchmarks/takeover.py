"""How long a killed server's run stands still before another server asks the model again.

    python -m benchmarks.takeover [--kills 10]

It starts its own PostgreSQL, whose programs must be on the PATH. "Another host" is a process on
this machine that reports another host name, so that the survivor cannot see that it has died.
"""

import argparse
import contextlib
import os
import random
import statistics
import tempfile
import time

from handrail.console import limits
from tests.support.fleet import Fleet
from tests.support.provider import Provider
from tests.support.servers import PostgreSQL, new_schema
from tests.support.tools import wait_until


def seconds_to_take_over(url: str, host: str, pause: float) -> float:
    os.environ["HANDRAIL_JOURNAL"] = new_schema(url)
    with Provider() as provider, Fleet(provider) as fleet:
        victim, client = fleet.serve(host, limits.CLAIM_SECONDS)
        client.post("/api/runs", json={"prompt": "0 model"})
        wait_until(lambda: fleet.asked)
        fleet.serve("here", limits.CLAIM_SECONDS)[1].get("/readyz").raise_for_status()
        time.sleep(pause)
        killed_at = time.monotonic()
        victim.kill()
        victim.wait()
        wait_until(lambda: len(fleet.asked) > 1, 60)
        took = time.monotonic() - killed_at
        fleet.journal.close()
    return took


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10)
    kills, chance = parser.parse_args().kills, random.Random(0)
    with PostgreSQL() as server, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for label, host in (("The same host", "here"), ("Another host", "there")):
            took = [seconds_to_take_over(server.url, host, chance.random()) for _ in range(kills)]
            print(f"{label}: median {statistics.median(took):.1f} s, longest {max(took):.1f} s")


if __name__ == "__main__":
    main()
