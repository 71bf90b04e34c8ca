"""A message of several errands, put to the model one at a time."""

import pytest

from handrail.models.local import loops
from handrail.models.local.errands import errands_in
from tests.support.led import boat, calls, led, made

THREE = "Find the boat Petrel. Then find Blue Gull. Finally, find Grey Gull."
NAMES = ["Petrel", "Blue Gull", "Grey Gull"]


def test_each_errand_is_asked_with_the_earlier_ones_in_view():
    run, prompts = led(THREE, *(calls(boat(name)) for name in NAMES), "They are 14, 9 and 11 m.")
    assert made(run) == [("find_boat", name, "") for name in NAMES]
    assert [each["content"] for each in prompts[2].chat[1:]] == [
        "Find the boat Petrel.",
        calls(boat("Petrel")),
        "Then find Blue Gull.",
        calls(boat("Blue Gull")),
        "Finally, find Grey Gull.",
    ]


@pytest.mark.parametrize("second", [calls(), calls(boat("Albatross")), calls(boat("Petrel"))])
def test_the_message_is_read_whole_if_a_part_is_no_errand_of_its_own(second):
    whole = calls(*map(boat, NAMES))
    run, prompts = led(THREE, calls(boat("Petrel")), second, whole, "They are 14, 9 and 11 m.")
    assert (prompts[2].chat[-1]["content"], len(run.calls)) == (THREE, 3)


def test_second_thoughts_make_no_second_effect():
    first, second = (calls(("reserve_berth", {"boat": name})) for name in NAMES[:2])
    question = "Reserve a berth for Petrel. Then again, make it Blue Gull. Finally, tell me."
    run, _ = led(question, first, second)
    assert made(run) == [("reserve_berth", "Blue Gull")]


@pytest.mark.parametrize(
    ("message", "count"),
    [
        ("Help me. First, find A. Secondly, find 'B'. Lastly, find C.", 3),
        ("Cherche A. Ensuite, cherche B. Enfin, cherche C.", 3),
        ("Find A. Also, in metres.", 0),
        ("Find A. Then B. Finally C, and give them all in feet.", 0),
        ("Go." + " Then go." * 20, 0),
    ],
)
def test_which_messages_are_taken_apart(message, count):
    assert len(errands_in(message)) == count


@pytest.mark.parametrize(
    ("written", "asked", "is_stuck"),
    [
        ('["tolls", ' + '"ferries", ' * 30, "No ferries.", True),
        ("-" * 300, "Draw a line.", True),
        ("[" + "0, " * 100, "Add up " + "0," * 100, False),
        (calls(*(boat(f"Gull {n}") for n in range(16))), "Find them.", False),
    ],
)
def test_a_loop_is_seen_early_and_a_copy_is_no_loop(written, asked, is_stuck):
    assert loops.is_stuck(written, [{"content": asked}]) == is_stuck
    assert loops.was_looping(written) or not is_stuck
