import itertools

from hypothesis import given
from hypothesis import strategies as st

from handrail import Principal
from handrail.core.terms import Terms

ROLES = st.lists(st.sampled_from("abc"), unique=True).map(tuple)


@given(st.lists(ROLES, min_size=1, max_size=4), st.lists(ROLES, max_size=5))
def test_as_many_seats_are_filled_as_can_be_by_different_people(seats, roles):
    people = [Principal(f"p{at}", each) for at, each in enumerate(roles)]
    best = max(
        sum(
            bool(x and (not seat or {*seat} & {*x.roles}))
            for seat, x in zip(seats, order, strict=True)
        )
        for order in itertools.permutations([*people, *[None] * len(seats)], len(seats))
    )
    assert len(Terms(tuple(seats)).missing(people * 2, None)) == len(seats) - best
