"""Time each feature through each interface, on a usual input and on one ten times as large.

    python -m benchmarks.interfaces [--only NAME]...

Run it from the root of a checkout, with the `console` and `mcp` extras. Each figure is a median of
clock times, and the two sizes take turns. Every sample's outcome is checked.
"""

import argparse
import contextlib
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.interfaces.clients import INTERFACES, Client
from benchmarks.interfaces.features import FEATURES, Feature
from benchmarks.interfaces.sites import Sites
from benchmarks.speed import stub

MOST_SAMPLES, SECONDS = 7, 0.5
"""A cell samples each size until it has used these seconds and has enough for a median."""


def is_enough(times: list[float]) -> bool:
    """Two samples that agree will do, since the median of three would lie between them."""
    return len(times) > 2 or (len(times) == 2 and max(times) < 1.15 * min(times))


def measure(feature: Feature, interface: type[Client], sites: Sites) -> str:
    """Return a cell of the table: the small time, the large time and their ratio."""
    if interface not in feature.interfaces:
        return ""
    clients = {x: sites.client(interface, feature.site, x) for x in feature.sizes}
    times: dict[int, list[float]] = {size: [] for size in clients}
    end = time.monotonic() + SECONDS
    for _ in range(MOST_SAMPLES):
        for size, client in clients.items():
            client.seconds = 0
            feature.perform(client, size)
            times[size].append(1000 * client.seconds)
        if time.monotonic() > end and all(map(is_enough, times.values())):
            break
    small, large = map(statistics.median, times.values())
    figures = (f"{x:,.0f}" if x >= 10 else f"{x:.1f}" for x in (small, large))
    return f"{' / '.join(figures)} ({large / small:.1f})"


def main() -> None:
    names = [feature.name for feature in FEATURES]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument(
        "--only", action="append", choices=names, metavar="NAME", help=", ".join(names)
    )
    chosen = parser.parse_args().only or names
    print("Milliseconds for the small input / for the large input (their ratio).\n")
    print("| Feature | Sizes |", " | ".join(each.title for each in INTERFACES), "|")
    print("|---" * (len(INTERFACES) + 2) + "|")
    with (
        stub.running() as url,
        # The system's temporary folder may be in memory, and the journals belong on a disk.
        tempfile.TemporaryDirectory(dir=Path.cwd()) as folder,
        contextlib.ExitStack() as servers,
    ):
        sites = Sites(Path(folder), url, servers)
        for feature in FEATURES:
            if feature.name in chosen:
                cells = " | ".join(measure(feature, each, sites) for each in INTERFACES)
                sizes = " / ".join(f"{size:,}" for size in feature.sizes)
                print(f"| {feature.name} | {sizes} {feature.unit} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
