"""Arguments that another program has parsed."""

import json

import pytest

from handrail.formats import parsed

TEXT = '{"client": "A", "amount": 1.234567890123456789}'


def test_a_hook_may_change_one_argument_while_the_others_keep_their_digits():
    changed = parsed.as_written(json.loads(TEXT) | {"client": "B"}, TEXT)
    assert parsed.as_text(changed) == TEXT.replace("A", "B")


@pytest.mark.parametrize("text", ['{"amount": 12', '{"amount": 1, "amount": 12}'])
def test_text_that_a_parser_has_repaired_is_judged_as_it_was_written(text):
    assert parsed.as_written({"amount": 12}, text) == text


def test_rounded_numbers_are_found_at_any_depth():
    lines = [{"price": 123456789.012345}, {"price": 123456789.0123456}]
    assert list(parsed.rounded({"lines": lines, "tiny": 5e-324})) == ["lines.1.price", "tiny"]


@pytest.mark.parametrize(
    ("arguments", "same"),
    [
        (json.loads(TEXT), True),
        (TEXT.replace("}", "0}"), True),
        (TEXT.replace("9}", "8}"), False),
        (TEXT.replace('"A"', '"B", "client": "A"'), False),
    ],
)
def test_arguments_are_compared_on_the_digits_that_they_have(arguments, same):
    assert parsed.are_same(arguments, TEXT) == same
