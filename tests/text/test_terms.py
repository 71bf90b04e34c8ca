import pytest
from hypothesis import given
from hypothesis import strategies as st

from handrail.text.terms import indexed, sought


def finds(query, text):
    stored, wanted = indexed(text), sought(query)
    return all(
        any(x == t.text or (t.is_prefix and x.startswith(t.text)) for x in stored) for t in wanted
    )


AMOUNTS = ["12400", "12,400.00", "12 400,00 €", "12.400,00", "12'400", "$12400.0", "EUR12,400"]


@pytest.mark.parametrize("text", AMOUNTS)
def test_an_amount_is_found_however_it_is_written(text):
    assert all(finds(query, text) for query in AMOUNTS[:-1])
    assert not any(finds(query, text) for query in ("1240", "124000", "12400.5"))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("ord10023", "ORD-10023"),
        ("10023", '{"order":"ORD0010023"}'),
        ("28.8", "28,80"),
        ("450.5", "10023,450.50,paid"),
        ("10023", "10023,450.50,paid"),
        ("pi_3Nx9aB7", "pi_3Nx9aB7cD2"),
        ("elodie", '"Dear\\n\\u00c9lodie"'),
        ("temp", "C:\\temp"),
        ("返金", "注文を返金してください"),
    ],
)
def test_what_is_found(query, text):
    assert finds(query, text)


@given(st.text() | st.text("ab01 ,.'-\\nu返"))
def test_a_text_finds_itself(text):
    assert finds(text, text)
