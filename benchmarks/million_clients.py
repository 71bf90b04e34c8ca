"""Importing a million made-up clients with the real command, then searching and querying them.

python benchmarks/million_clients.py [--rows N] [--xlsx | --orders]

With --orders, the table is one of orders instead, with dates and two columns to multiply.
"""

import argparse
import contextlib
import io
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl

from handrail import ToolError
from handrail.toolbox import Store, clients_tool, table_tool

ONSETS = "b br c ch d f g gr j k l m n p r s st t v w z".split()  # noqa: SIM905
RHYMES = "a an ar au e el en er é i in is o on or ou u".split()  # noqa: SIM905
QUERIES = 200
Client = tuple[str, str, int]


def clients(count: int) -> Iterator[Client]:
    """As in a real file, a few names are very common and most are rare."""
    rng = random.Random(1)

    def draw(kinds: int, lengths: list[int]) -> list[str]:
        names = [
            "".join(rng.choice(ONSETS) + rng.choice(RHYMES) for _ in range(size)).title()
            for size in rng.choices(lengths, k=kinds)
        ]
        return rng.choices(names, [1 / (rank + 10) for rank in range(kinds)], k=count)

    for number, name in enumerate(zip(draw(5000, [2]), draw(400_000, [2, 3, 3, 4]), strict=True)):
        yield " ".join(name), f"client{number}@example.com", rng.randrange(10**6)


def write_csv(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("Nom;E-mail;Solde\n")
        for name, email, cents in clients(count):
            file.write(f"{name};{email};{cents // 100},{cents % 100:02}\n")


def orders(count: int) -> Iterator[tuple[int, int]]:
    rng = random.Random(3)
    return ((rng.randrange(1, 500), rng.randrange(10**6)) for _ in range(count))


def write_orders(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("Order no;Date;Client;Quantity;Price\n")
        for at, (quantity, cents) in enumerate(orders(count)):
            when = datetime.fromisoformat("2020-01-13") + timedelta(seconds=97 * at)
            price = f"{cents // 100},{cents % 100:02} €"
            file.write(f"{at};{when:%d/%m/%Y %H:%M:%S};Client {cents % 5000};{quantity};{price}\n")


def write_xlsx(path: Path, count: int) -> None:
    """With a table of shared strings, as Excel saves it. That is the costly form to read."""
    space, strings = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"', {}
    openpyxl.Workbook().save(empty := io.BytesIO())
    own = ("xl/worksheets/sheet1.xml", "xl/sharedStrings.xml")
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    declared = f'<Override PartName="/{own[1]}" ContentType="{kind}"/></Types>'.encode()

    def cell(place: str, value: str | int) -> str:
        if isinstance(value, int):
            return f'<c r="{place}"><v>{value / 100}</v></c>'
        return f'<c r="{place}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'

    with zipfile.ZipFile(empty) as model, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for name in set(model.namelist()) - set(own):
            book.writestr(name, model.read(name).replace(b"</Types>", declared))
        with io.TextIOWrapper(book.open(own[0], "w"), "utf-8") as sheet:
            sheet.write(f'<worksheet {space}><dimension ref="A1:C{count + 1}"/><sheetData>')
            for at, row in enumerate([("Nom", "E-mail", "Solde"), *clients(count)], start=1):
                cells = (cell(f"{column}{at}", v) for column, v in zip("ABC", row, strict=True))
                sheet.write(f'<row r="{at}">{"".join(cells)}</row>')
            sheet.write("</sheetData></worksheet>")
        items = "".join(f"<si><t>{text}</t></si>" for text in strings)
        book.writestr(own[1], f"<sst {space}>{items}</sst>")


def slip(word: str, rng: random.Random) -> str:
    at, letter = rng.randrange(len(word) - 1), rng.choice("aeioulmnrst")
    changes = [letter, "", letter + word[at]]
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return rng.choice([swapped, *(word[:at] + each + word[at + 1 :] for each in changes)])


def search(folder: Path, count: int) -> None:
    rng, find = random.Random(2), clients_tool(Store(folder / "handrail-data"))
    names = [name for name, *_ in itertools.islice(clients(count), 0, None, count // QUERIES)]
    kinds: dict[str, Callable[[str, str], str]] = {
        "whole name": lambda first, last: f"{first} {last}",
        "surname": lambda first, last: last.upper(),
        "one slip": lambda first, last: f"{first} {slip(last, rng)}",
        "a slip in each word": lambda first, last: f"{slip(first, rng)} {slip(last, rng)}",
        "surname with a slip": lambda first, last: slip(last, rng),
        "nobody": lambda first, last: f"Qy{first}x Xq{last}y",
    }
    for kind, written in kinds.items():
        times, hits = [], 0
        for name in names:
            query, began = written(*name.split()), time.perf_counter()
            try:
                reply = str(find({"name": query}))
            except ToolError as error:
                reply = str(error).partition("Did you mean")[2]
            times.append((time.perf_counter() - began) * 1000)
            hits += (name.split()[1] if "surname" in kind else name) in reply
        print(
            f"{kind}: median {statistics.median(times):.1f} ms, slowest {max(times):.1f} ms; "
            f"the name was returned or suggested in {hits} of {len(names)}"
        )


def query(folder: Path, table: str, count: int) -> None:
    """Time each question, and check a figure of its answer against plain Python."""
    amount = "price" if table == "orders" else "balance"
    cents = [row[-1] for row in (orders if table == "orders" else clients)(count)]
    over = [{"column": amount, "operator": ">", "value": 9000}]
    questions: dict[str, tuple[dict[str, Any], Decimal]] = {
        "a filter": ({"where": over}, Decimal(sum(each > 900_000 for each in cents))),
        "a top ten": ({"sort_by": amount, "order": "highest_first"}, Decimal(max(cents)) / 100),
        "a sum": ({"sum": amount}, Decimal(sum(cents)) / 100),
    }
    if table == "orders":
        worth = Decimal(sum(quantity * price for quantity, price in orders(count))) / 100
        questions["a sum of products"] = {"sum": "quantity * price"}, worth
    shown = ["date", "client", "quantity"] if table == "orders" else ["name", "email"]
    ask = table_tool(Store(folder / "handrail-data"), table, columns=[*shown, amount])
    ask({"limit": 1})  # loads SQLAlchemy
    for kind, (arguments, expected) in questions.items():
        began = time.process_time()
        answer = ask(arguments)
        print(f"{kind}: {time.process_time() - began:.2f} s of CPU")
        assert str(expected) in str(answer), (expected, answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--xlsx", action="store_true")
    form.add_argument("--orders", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table = "orders" if given.orders else "clients"
        path = Path(f"{table}.xlsx" if given.xlsx else f"{table}.csv")
        write = write_orders if given.orders else write_xlsx if given.xlsx else write_csv
        if not (writer := os.fork()):  # so that the import does not inherit the writer's memory
            write(path, given.rows)
            os._exit(0)
        os.waitpid(writer, 0)
        command = subprocess.Popen([sys.executable, "-m", "handrail", "import", table, path])
        _, status, used = os.wait4(command.pid, 0)
        assert status == 0
        seconds, megabytes = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6
        print(f"import: {seconds:.1f} s of CPU, {megabytes:.0f} MB")
        query(Path(folder), table, given.rows)
        if not given.orders:
            search(Path(folder), given.rows)


if __name__ == "__main__":
    main()
