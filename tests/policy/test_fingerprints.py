import functools
import os
import re
import subprocess
import sys
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from handrail.policy.fingerprints import fingerprint

LIMIT, NAMES, ORDERS = Decimal(5), frozenset("abcdef"), {"1": "pending"}


def is_small(amount):
    return amount < LIMIT or is_small(amount - 1)


def is_pending(order):
    return ORDERS[order] == "pending"


def imports():
    import shutil

    return bool(shutil)


class Shop:
    def owns(self, order):
        return True


@pytest.mark.parametrize(
    "function",
    [
        lambda amount: is_small(amount),
        lambda to: any(x in NAMES for x in to) and bool(re.match("a", to)),
        lambda day: day < date(2030, 1, 1),
        lambda context: len(context.calls) > 3 and context.state["verified"],
        functools.partial(lambda limit, amount: amount > limit, 5),
    ],
)
def test_one_that_only_computes(function):
    assert not fingerprint(function).is_live


@pytest.mark.parametrize(
    "function",
    [
        lambda orders: all(is_pending(each) for each in orders),
        lambda context: context.deps.is_open,
        lambda day: day < datetime.now(UTC),
        lambda: time.time() > 0,
        lambda path: os.access(path, os.R_OK),
        lambda order, known=ORDERS: order in known,
        lambda: Shop().owns(1),
        lambda: defined_later,  # noqa: F821
        Shop().owns,
        imports,
    ],
)
def test_one_that_may_read_live_data(function):
    assert fingerprint(function).is_live


def test_code_and_constants_count_but_not_where_the_code_stands():
    def above(limit):
        return lambda amount: amount > limit

    functions = [above(1), above(2), above([1]), above([2]), lambda a: a > 1, lambda a: a >= 1]
    assert len({fingerprint(each).digest for each in functions}) == len(functions)
    assert fingerprint(lambda a: a > 1) == fingerprint(functions[4])


def test_it_is_the_same_in_every_process():
    code = (
        "from handrail.policy.fingerprints import fingerprint"
        "\nseen, thing = {'a', 'b', 'c'}, object()"
        "\nprint(fingerprint(lambda x: x in {'p', 'q', 'r'} or x in seen or x is thing)[0])"
    )
    said = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": x}
        )
        for x in "12"
    }
    assert len(said) == 1


@pytest.mark.parametrize(
    "source",
    [
        "app = types.ModuleType('app'); app.MAX = {}\nrule = lambda x: x > app.MAX",
        "class Caps: MAX = {}\nrule = lambda x: x > Caps.MAX",
        "class Caps(enum.IntEnum): MAX = {}\nrule = lambda x: x > Caps.MAX",
        "class Cap:\n def __call__(self, x): return x > self.most\nrule = Cap(); rule.most = {}",
        "class Cap:\n most = {}\n def a(self, x): return self.b(x)\n"
        " def b(self, x): return x > self.most\nrule = Cap().a",
        "@functools.cache\ndef most(): return {}\nrule = lambda x: x > most()",
    ],
)
def test_a_changed_setting_is_a_changed_rule(source):
    def digest(cap):
        exec(f"import enum, functools, types\n{source.format(cap)}", names := {"__name__": "app"})
        return fingerprint(names["rule"]).digest

    assert digest(100) == digest(100) != digest(50)


def test_only_what_is_sure_to_end_needs_no_thread():
    def spins(order):
        while order:
            pass

    def adds(context):
        return sum(each.arguments["n"] for each in context.calls if each.name == "pay") > 3

    found = [fingerprint(each).may_block for each in (spins, is_pending, adds, is_small)]
    assert found == [True, True, False, False]
