"""The slips in a call's values that code puts right, and the values that it must leave alone."""

import pytest

from handrail.core.messages import Request, UserMessage
from handrail.core.values import ToolSpec
from handrail.models.local.odds import CallOdds
from handrail.models.local.turn import Turn
from handrail.models.local.vetting import Vetter

TEXT, SWITCH = {"type": "string"}, {"type": "boolean"}


def vetted(question, given, parts, *, required=None, is_effect=False, certain=()):
    needed = list(given if required is None else required)
    schema = {"type": "object", "properties": parts, "required": needed}
    spec = ToolSpec("crossings", "Ferry crossings.", schema)
    effects = frozenset([spec.name] * is_effect)
    turn = Turn(Request("", (UserMessage(question),), (spec,), effects=effects))
    return Vetter(turn).vet(spec, given, CallOdds(certain=frozenset(certain)))


@pytest.mark.parametrize(
    ("described", "written", "meant"),
    [
        ("In percent.", 0.05, 5),
        ("In percent.", 5, 5),
        ("As a decimal.", 5, 0.05),
        ("A percentage, e.g. 0.2 for 20%.", 0.05, 0.05),
        ("The rate.", 0.05, 0.05),
        ("The rate.", 5, 5),
    ],
)
def test_a_rate_takes_the_scale_that_its_definition_gives(described, written, meant):
    parts = {"rate": {"type": "number", "description": described}}
    call = vetted("Take 5% off for 5 years.", {"rate": written}, parts)
    assert (call.arguments, call.lacking) == ({"rate": meant}, [])


@pytest.mark.parametrize(
    ("question", "is_effect", "meant"),
    [
        ("With a cabin and for pets", False, ["cabin", "pets"]),
        ("With a cabin, but no pets", False, ["cabin", "meals"]),
        ("With a cabin and something to eat", False, ["cabin", "meals"]),
    ],
)
def test_a_stray_choice_gives_way_to_the_one_that_was_named(question, is_effect, meant):
    parts = {"extras": {"type": "array", "items": {"enum": ["cabin", "meals", "pets"]}}}
    call = vetted(question, {"extras": ["cabin", "meals"]}, parts, is_effect=is_effect)
    assert call.arguments == {"extras": meant}


@pytest.mark.parametrize(("certain", "count"), [((), 2), (["ports"], 3)])
def test_an_item_that_the_model_only_fancied_leaves_the_list(certain, count):
    ports, parts = ["Oslo", "Kiel", "Le Havre"], {"ports": {"type": "array", "items": TEXT}}
    call = vetted("From Oslo or Kiel", {"ports": ports}, parts, certain=certain)
    assert call.arguments == {"ports": ports[:count]}


@pytest.mark.parametrize(
    ("question", "is_effect", "is_set"),
    [
        ("A night sailing to Kiel.", False, True),
        ("A night sailing to Kiel.", True, False),
        ("To Kiel, but not a night sailing.", False, False),
        ("To Kiel. And a night sailing to Oslo.", False, False),
    ],
)
def test_a_switch_that_was_named_is_set_for_a_read(question, is_effect, is_set):
    parts = {"port": TEXT, "night_sailing": SWITCH}
    call = vetted(question, {"port": "Kiel"}, parts, is_effect=is_effect)
    assert call.arguments == {"port": "Kiel"} | ({"night_sailing": True} if is_set else {})


@pytest.mark.parametrize(("question", "is_kept"), [("Kiel, with wifi", True), ("Kiel", False)])
@pytest.mark.parametrize(("part", "value"), [(SWITCH, True), ({"enum": ["True", "False"]}, "True")])
def test_a_switch_stays_only_if_it_was_named(question, is_kept, part, value):
    given, parts = {"port": "Kiel", "has_wifi": value}, {"port": TEXT, "has_wifi": part}
    call = vetted(question, given, parts, required=["port"], certain=given)
    assert ("has_wifi" in call.arguments) == is_kept


@pytest.mark.parametrize(
    ("written", "described", "meant"),
    [
        ("Japanese Yen", "", "JPY"),
        ("Canadian dollars", "", "Canadian dollars"),
        ("Japanese Yen", "Its name.", "Japanese Yen"),
    ],
)
def test_a_currency_is_given_by_its_code(written, described, meant):
    parts = {"currency": TEXT | {"description": described}}
    assert vetted(f"In {written}", {"currency": written}, parts).arguments == {"currency": meant}


@pytest.mark.parametrize(
    ("question", "written", "meant"),
    [
        ("On 'King Pride'", "King's Pride", "King Pride"),
        ("On 'my-ship'", "my-ship", "my-ship"),
        ("On 'Rose' or 'Roses'", "Roses", "Roses"),
    ],
)
def test_a_quoted_name_is_given_as_it_was_written(question, written, meant):
    call = vetted(question, {"ship": written}, {"ship": TEXT})
    assert (call.arguments, call.lacking) == ({"ship": meant}, [])


@pytest.mark.parametrize(
    ("question", "written", "outcome"),
    [
        ("Kiel on the 2nd of march 2031", "2031-03-02", "kept"),
        ("Kiel on 2 March 2031 at 1:45 pm", "2031-03-02T13:45:00Z", "kept"),
        ("Kiel tomorrow", "tomorrow", "kept"),
        ("Kiel tomorrow", "2022-01-01", "asked for"),
        ("Kiel", "2022-01-01", "dropped"),
    ],
)
def test_a_day_that_the_user_named_is_never_dropped(question, written, outcome):
    given, parts = {"port": "Kiel", "when": written}, {"port": TEXT, "when": TEXT}
    call = vetted(question, given, parts, required=["port"])
    assert ("when" in call.arguments, call.lacking) == (
        outcome != "dropped",
        ["when"] * (outcome == "asked for"),
    )
