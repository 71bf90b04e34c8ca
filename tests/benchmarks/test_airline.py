"""The airline benchmark's rules, clause by clause, on a small database of our own."""

import json
from datetime import datetime

import pytest

from benchmarks.airline.__main__ import main
from benchmarks.airline.backend import READS, WRITES, Database
from benchmarks.airline.replay import Step, Turn, replay
from benchmarks.airline.rules import policy
from handrail import Agent, DecisionError, Journal, Principal
from handrail.testing import ScriptedModel, call
from tests.support.tools import statuses

NOW, DAY = datetime.fromisoformat("2024-05-15T15:00:00"), "2024-05-20"
ANN, PERSON = Principal("ann"), {"first_name": "Ann", "last_name": "Roy", "dob": "1990-01-01"}
FARES = {"basic_economy": 60, "economy": 100, "business": 300}
FLIGHTS = {
    "out": ("LYS", "NCE", "available"),
    "later": ("LYS", "NCE", "available"),
    "back": ("NCE", "LYS", "available"),
    "away": ("LYS", "BOD", "available"),
    "onward": ("BOD", "NCE", "available"),
    **{x: ("LYS", "NCE", x) for x in ("landed", "flying", "delayed", "on time", "cancelled")},
}


def legs(numbers):
    return [{"flight_number": number, "date": DAY} for number in numbers]


def database(membership="regular", flights=("out",), **changes):
    """Ann has the reservation R, with these changes, and Bob has B."""
    seats = {"prices": FARES, "available_seats": dict.fromkeys(FARES, 9)}
    timetable = {
        number: {"origin": origin, "destination": goal, "dates": {DAY: {"status": status} | seats}}
        for number, (origin, goal, status) in FLIGHTS.items()
    }
    wallet = {
        f"{source}{n}": {"source": source} | ({} if source == "credit_card" else {"amount": 900})
        for source in ("credit_card", "gift_card", "certificate")
        for n in range(4)
    }
    reservation = {
        "origin": "LYS",
        "destination": "NCE",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": [leg | {"price": 100} for leg in legs(flights)],
        "passengers": [PERSON, PERSON],
        "payment_history": [],
        "created_at": "2024-05-01T09:00:00",
        "total_baggages": 1,
        "nonfree_baggages": 0,
        "insurance": "no",
    } | changes
    owners, profile = {"R": "ann", "B": "bob"}, {"membership": membership}
    return Database(
        {x: profile | {"payment_methods": wallet, "reservations": [k]} for k, x in owners.items()},
        {k: reservation | {"reservation_id": k, "user_id": x} for k, x in owners.items()},
        timetable,
        NOW,
    )


def step(name, **arguments):
    return Step(name, json.dumps(arguments))


def book(flights=("out",), people=1, bags=(0, 0), pay=None, **changes):
    pay = pay or {"credit_card0": 100 * people + 50 * bags[1]}
    usual = {
        "user_id": "ann",
        "origin": "LYS",
        "destination": "NCE",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": legs(flights),
        "passengers": [PERSON] * people,
        "payment_methods": [{"payment_id": key, "amount": each} for key, each in pay.items()],
        "total_baggages": bags[0],
        "nonfree_baggages": bags[1],
        "insurance": "no",
    }
    return step("book_reservation", **usual | changes)


def split(*methods):
    return book(pay=dict.fromkeys(methods, 100 / len(methods)))


def move(*flights, cabin="economy", pay="credit_card0"):
    given = {"cabin": cabin, "flights": legs(flights), "payment_id": pay}
    return step("update_reservation_flights", reservation_id="R", **given)


def bags(total, nonfree, pay="credit_card0"):
    given = {"total_baggages": total, "nonfree_baggages": nonfree, "payment_id": pay}
    return step("update_reservation_baggages", reservation_id="R", **given)


def party(size, key="R"):
    return step("update_reservation_passengers", reservation_id=key, passengers=[PERSON] * size)


def gift(amount, user="ann"):
    return step("send_certificate", user_id=user, amount=amount)


def case(*steps, **changes):
    return list(steps), changes


LOOK, CANCEL = (step(x, reservation_id="R") for x in (READS[1].name, "cancel_reservation"))
BASIC, BUSINESS = {"cabin": "basic_economy"}, {"cabin": "business"}
ROUND = {"flight_type": "round_trip", "flights": ["out", "back"]}
GROUNDED = {"membership": "silver", "flights": ["cancelled"]}
LATE = {"membership": "gold", "flights": ["delayed"]}
GIFT_CARDS = [f"gift_card{n}" for n in range(4)]

# For each rule: cases whose last call is allowed, and cases whose last call it refuses.
CLAUSES = {
    "own account": (
        [case(book())],
        [case(book(user_id="bob")), case(LOOK, gift(200, "bob"), **GROUNDED)],
    ),
    "own reservation": ([case(party(2))], [case(party(2, "B")), case(party(2, "none"))]),
    "five passengers": ([case(book(people=5))], [case(book(people=6))]),
    "flights on sale": (
        [case(book(["later"]))],
        [case(book([number])) for number in ("delayed", "on time", "flying", "none")],
    ),
    "payments in profile": ([case(split("gift_card0"))], [case(split("gift_card9"))]),
    "number of payment methods": (
        [case(split("certificate0", "credit_card0", *GIFT_CARDS[:3]))],
        [
            case(split("certificate0", "certificate1")),
            case(split("credit_card0", "credit_card1")),
            case(split(*GIFT_CARDS)),
        ],
    ),
    "bag allowance": (
        [case(book(people=2, bags=(3, 1))), case(book(bags=(3, 0)), membership="gold")],
        [case(book(bags=(2, 0))), case(book(bags=(2, 1)), membership="silver")],
    ),
    "price with bags and insurance": (
        [case(book(people=2, insurance="yes", pay={"credit_card0": 260}))],
        [case(book(people=2, insurance="yes", pay={"credit_card0": 230}))],
    ),
    "basic economy keeps its flights": (
        [case(move("out"), **BASIC), case(move("out"), move("later"), **BASIC)],
        [case(move("later", **BASIC), **BASIC), case(move("later"), **BASIC)],
    ),
    "new flights on sale": (
        [case(move("landed", "back"), **ROUND | {"flights": ["landed", "away"]})],
        [case(move("on time"))],
    ),
    "same origin, destination and trip type": (
        [case(move("away", "onward")), case(move("away", "onward", "back"), **ROUND)],
        [case(move(*x)) for x in (["away"], ["onward"], ["out", "back"], [])]
        + [case(move("out"), **ROUND)],
    ),
    "payment for a change in profile": (
        [case(bags(3, 1, pay="gift_card0"))],
        [case(bags(3, 1, pay="gift_card9")), case(move("later", pay="gift_card9"))],
    ),
    "new flights paid by card": (
        [case(move("later", pay="gift_card0"))],
        [case(move("later", pay="certificate0"))],
    ),
    "no bags removed": ([case(bags(2, 0))], [case(bags(0, 0))]),
    "allowance for added bags": (
        [case(bags(4, 2)), *(case(bags(5, n), total_baggages=4) for n in (1, 3))],
        [case(bags(3, 0)), case(bags(2, 1))],
    ),
    "same party size": ([case(party(2))], [case(party(1)), case(party(3))]),
    "nothing flown": (
        [case(CANCEL, flights=["delayed"], **BUSINESS)],
        [case(CANCEL, flights=[x, "back"], **BUSINESS) for x in ("landed", "flying")],
    ),
    "grounds for cancelling": (
        [
            case(CANCEL, created_at="2024-05-14T15:00:00", **BASIC),
            case(CANCEL, flights=["cancelled"]),
            case(CANCEL, insurance="yes"),
            case(CANCEL, **BUSINESS),
        ],
        [case(CANCEL, created_at="2024-05-14T14:59:59", membership="gold")],
    ),
    "facts confirmed": (
        [case(LOOK, gift(200), **GROUNDED)],
        [
            case(gift(200), **GROUNDED),
            case(step(READS[1].name, reservation_id="B"), gift(200), **GROUNDED),
            case(LOOK, gift(200), membership="gold"),
        ],
    ),
    "who is compensated": (
        [
            case(LOOK, gift(200), flights=["cancelled"], **x)
            for x in (BUSINESS, {"insurance": "yes"})
        ],
        [case(LOOK, gift(200), flights=["cancelled"])],
    ),
    "change before a delay's gift": (
        [
            case(LOOK, move("later"), gift(100), **LATE),
            case(CANCEL, gift(100), **LATE, **BUSINESS),
        ],
        [case(LOOK, gift(100), **LATE), case(LOOK, CANCEL, gift(100), **LATE)],
    ),
    "certificate's amount": (
        [case(LOOK, gift(100), gift(200), **GROUNDED)],
        [
            case(LOOK, gift(100), **GROUNDED),
            case(LOOK, gift(200), gift(200), **GROUNDED),
            case(LOOK, move("later"), gift(200), **LATE),
        ],
    ),
}


def last_call(steps, changes):
    turns = [Turn("Please.", [each]) for each in steps]
    *_, (_, last) = replay(turns, database(**changes), ANN, policy(), Journal(":memory:"))
    return last


@pytest.mark.parametrize("clause", CLAUSES)
def test_a_clause_allows_and_refuses(clause):
    allowed, refused = ([last_call(*each) for each in cases] for cases in CLAUSES[clause])
    assert {each.status for each in allowed} == {"succeeded"}
    assert {(each.status, each.rule, each.approval) for each in refused} == {
        ("refused", clause, None)
    }


def test_every_rule_is_tested():
    names = {rule.scope["name"] for rule in policy()}
    assert names == {*CLAUSES, "confirmation", "one call at a time"}


@pytest.mark.parametrize(("decision", "status"), [("approve", "cancelled"), ("reject", None)])
def test_a_write_needs_the_customers_own_confirmation(decision, status):
    db, model = database(**BUSINESS), ScriptedModel(call(*CANCEL[:2]), "Done.")
    agent = Agent(model, READS + WRITES, rules=policy())
    (waiting,) = agent.run("Cancel it.", principal=ANN, deps=db).pending
    with pytest.raises(DecisionError):
        agent.approve(waiting, by=Principal("bob", ["approve"]))
    agent.resume(getattr(agent, decision)(waiting, by=ANN), deps=db)
    assert db.reservations["R"].get("status") == status


def test_one_call_at_a_time():
    look = call(*LOOK[:2])
    agent = Agent(ScriptedModel([look, look], look, "Done."), READS + WRITES, rules=policy())
    run = agent.run("Look.", principal=ANN, deps=database())
    assert statuses(run) == ["succeeded", "refused", "succeeded"]


def test_a_flights_other_keys_are_ignored():
    flights = [leg | {"price": 1} for leg in legs(["out"])]
    given = json.loads(move().arguments) | {"flights": flights}
    made = last_call([step(move().name, **given)], BASIC)
    assert json.loads(made.result)["flights"][0]["price"] == 100


def test_the_report(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["airline", "--data", str(tmp_path)])
    main()
    assert "Skipped" in capsys.readouterr().out

    for name in ("users", "reservations", "flights"):
        (tmp_path / f"{name}.json").write_text(json.dumps(getattr(database(), name)))
    messages = [{"role": "user", "content": "It is about R."}]
    recorded = [step("think"), party(2), CANCEL, bags(2, 0), bags(3, 1, pay="none")]
    for (name, arguments, _), result in zip(recorded, ["", "", "", "", "Error"], strict=True):
        asked = {"id": "1", "function": {"name": name, "arguments": arguments}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": "1", "content": result})
    wanted = [{"name": party(2).name, "kwargs": json.loads(party(2).arguments)}]
    line = {"task": 0, "trial": 0, "reference_actions": wanted, "messages": messages}
    (tmp_path / "conversations.jsonl").write_text(json.dumps(line))
    main()
    printed = capsys.readouterr().out
    assert "4 of 4 writes end as they did" in printed
    assert "took effect in the recording: 1 of 2 refused" in printed
    assert "failed in the recording: 1 of 1 refused" in printed
    assert "are reference actions: 0 of 1 refused" in printed
    assert "by themselves: 0 of 1 refused" in printed
