"""The slips in a call's values that code puts right, and the values that it must leave alone."""

import pytest

from handrail.core.messages import Request, UserMessage
from handrail.core.values import ToolSpec
from handrail.models.local.odds import CallOdds
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetter
from handrail.text.local_notices import TAGGED

TEXT, SWITCH = {"type": "string"}, {"type": "boolean"}


def vetted(question, given, parts, *, required=None, is_effect=False, certain=()):
    needed = list(given if required is None else required)
    schema = {"type": "object", "properties": parts, "required": needed}
    spec = ToolSpec("crossings", "Ferry crossings.", schema)
    effects = frozenset([spec.name] * is_effect)
    turn = Turn(Request("", (UserMessage(question),), (spec,), effects=effects), TAGGED)
    return Vetter(turn).vet(spec, given, CallOdds(certain=frozenset(certain)))


@pytest.mark.parametrize(
    ("described", "written", "meant"),
    [
        ("In percent.", 0.05, 5),
        ("In percent.", 5, 5),
        ("As a decimal.", 5, 0.05),
        ("In percent (0-1).", 0.05, 0.05),
        ("In percent, e.g. .2", 0.05, 0.05),
        ("In percent, from 0.5 to 10.", 5, 5),
        ("A percentage, e.g. 0.2 for 20%.", 0.05, 0.05),
        ("The rate.", 0.05, 0.05),
        ("The rate.", 5, 5),
        ("20 for 20%, not as a decimal.", 5, 5),
    ],
)
def test_a_rate_takes_the_scale_that_its_definition_gives(described, written, meant):
    parts = {"rate": {"type": "number", "description": described}}
    call = vetted("Take 5% off.", {"rate": written}, parts)
    assert (call.arguments, call.lacking) == ({"rate": meant}, [])


@pytest.mark.parametrize(
    ("question", "is_effect"), [("Pay 20 euros with a 20% tip.", False), ("Add 20%.", True)]
)
def test_no_amount_and_no_effect_is_rescaled(question, is_effect):
    parts = {"amount": {"type": "number", "description": "As a decimal."}}
    assert vetted(question, {"amount": 20}, parts, is_effect=is_effect).arguments == {"amount": 20}


@pytest.mark.parametrize(
    ("question", "certain", "count"),
    [("Oslo or Kiel", (), 2), ("Oslo or Kiel", ["ports"], 3), ("Oslo, Kiel or LA", (), 3)],
)
def test_an_item_that_stands_for_no_word_leaves_the_list(question, certain, count):
    ports, parts = ["Oslo", "Kiel", "Los Angeles"], {"ports": {"type": "array", "items": TEXT}}
    call = vetted(question, {"ports": ports}, parts, certain=certain)
    assert call.arguments == {"ports": ports[:count]}


@pytest.mark.parametrize(
    ("value", "part", "is_kept"),
    [(True, SWITCH, True), (False, SWITCH, True), (False, SWITCH | {"default": True}, False)],
)
def test_a_switch_named_in_other_words_stays_if_the_model_is_certain(value, part, is_kept):
    given, parts = {"port": "Kiel", "full": value}, {"port": TEXT, "full": part}
    call = vetted("Kiel, with room", given, parts, required=["port"], certain=given)
    assert ("full" in call.arguments) == is_kept


@pytest.mark.parametrize(("question", "is_kept"), [("Kiel, with wifi", True), ("Kiel", False)])
@pytest.mark.parametrize(("part", "value"), [(SWITCH, True), ({"enum": ["True", "False"]}, "True")])
def test_a_doubtful_switch_stays_only_if_it_was_named(question, is_kept, part, value):
    given, parts = {"port": "Kiel", "has_wifi": value}, {"port": TEXT, "has_wifi": part}
    call = vetted(question, given, parts, required=["port"])
    assert ("has_wifi" in call.arguments) == is_kept


@pytest.mark.parametrize(
    ("written", "described", "meant"),
    [
        ("Japanese Yen", "", "JPY"),
        ("dollars", "", "dollars"),
        ("Japanese Yen", "Its name.", "Japanese Yen"),
    ],
)
def test_a_currency_is_given_by_its_code(written, described, meant):
    parts = {"currency": TEXT | {"description": described}}
    call = vetted("In Japanese Yen or Canadian dollars", {"currency": written}, parts)
    assert call.arguments == {"currency": meant}


@pytest.mark.parametrize(
    ("question", "written", "meant"),
    [
        ("On 'King Pride'", "King's Pride", "King Pride"),
        ("Like 'rose'", "%rose%", "%rose%"),
        ("On 'my-ship'", "my-ship", "my-ship"),
        ("On 'Rose' or 'Roses'", "Roses", "Roses"),
    ],
)
def test_a_quoted_name_is_given_as_it_was_written(question, written, meant):
    call = vetted(question, {"ship": written}, {"ship": TEXT})
    assert (call.arguments, call.lacking) == ({"ship": meant}, [])


@pytest.mark.parametrize(("name", "meant"), [("Trade Act", "Trade Act"), ("War", "War of 1812")])
def test_a_year_is_not_given_twice(name, meant):
    given = {"name": f"{name} of 1812", "year": 1812}
    call = vetted(f"The {name} of 1812", given, {"name": TEXT, "year": {"type": "integer"}})
    assert call.arguments == {"name": meant, "year": 1812}


@pytest.mark.parametrize(
    ("question", "written", "outcome"),
    [
        ("Kiel on the 2nd of march 2031", "2031-03-02", "kept"),
        ("Kiel on 2 March 2031 at 1:45 pm", "2031-03-02T13:45:00Z", "kept"),
        ("Kiel tomorrow", "tomorrow", "kept"),
        ("Kiel tomorrow", "2022-01-01", "asked for"),
        ("Kiel", "2022-01-01", "dropped"),
        ("Kiel in the Black Friday sale", "2022-01-01", "dropped"),
    ],
)
def test_a_day_that_the_user_named_is_never_dropped(question, written, outcome):
    given, parts = {"port": "Kiel", "when": written}, {"port": TEXT, "when": TEXT}
    call = vetted(question, given, parts, required=["port"])
    assert ("when" in call.arguments, call.lacking) == (
        outcome != "dropped",
        ["when"] * (outcome == "asked for"),
    )
