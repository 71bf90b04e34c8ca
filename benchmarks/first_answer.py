"""Time and memory of the README's first command, with the model cached and no network.

python benchmarks/first_answer.py [RUNS]
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

QUESTION = "What is the Dupont customer's balance?"


def main(runs: int) -> None:
    seconds, right = [], 0
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "handrail", "ask", QUESTION, "--json"]
            command += ["--journal", f"{folder}/journal.db"]
            began = time.perf_counter()
            output = subprocess.check_output(
                command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, stderr=subprocess.DEVNULL
            )
            seconds.append(time.perf_counter() - began)
        run = json.loads(output)
        right += "12,400" in run["text"] and run["calls"][0]["name"] == "search_client"
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024  # Linux counts in KiB
    print(f"right: {right} of {runs}")
    print(f"seconds: median {statistics.median(seconds):.1f}, slowest {max(seconds):.1f}")
    print(f"peak memory: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
