"""Resolving a name to one place with Open-Meteo's geocoder. An ambiguous name is an error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from handrail.core.errors import ToolError
from handrail.text.words import words
from handrail.toolbox import place_names
from handrail.toolbox.spelling import edits

_DOMINANT = 10  # "Paris" is the one in France because it is this many times larger than any other
_LISTED = 5
_COUNTRIES = {"usa": "us", "united states of america": "us", "uk": "gb", "great britain": "gb"}

Search = Callable[..., dict[str, Any]]


@dataclass(frozen=True)
class Place:
    name: str
    latitude: float
    longitude: float
    population: int
    county: str
    region: str
    country: str
    country_code: str

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.name, self.region, self.country]))

    def lies_in(self, areas: list[str]) -> bool:
        own = {_key(area) for area in (self.county, self.region, self.country, self.country_code)}
        return all(_COUNTRIES.get(_key(area), _key(area)) in own for area in areas)


def locate(text: str, search: Search) -> tuple[Place, list[str]]:
    """Return the place and its far smaller namesakes. Raises ToolError with suggestions."""
    name, *areas = place_names.parts_of(text)
    found = everywhere = _places(search, name)
    if areas and everywhere:
        found = [place for place in everywhere if place.lies_in(areas)]
        # The service knows abbreviations such as "CA", and places beyond the first hundred.
        found = found or _places(search, ", ".join([name, *areas]))
    named = [place for place in found if _key(place.name) == _key(name)]
    if found and found[0] not in named and _is_other_name(name, found[0].name):
        named.append(found[0])
    if not named:
        near = found or everywhere or _spelt_alike(name, search)
        hint = f" Did you mean {_listed(near[:3])}?" if near else " Check the spelling."
        raise ToolError(f'No place is named "{text}".{hint}')
    first, *others = sorted(named, key=lambda place: -place.population)
    is_clear = not others or first.population > _DOMINANT * others[0].population
    is_respelt = _key(first.name) != _key(name) and edits(_key(name), _key(first.name))
    if is_respelt and not others and not _key(first.name).startswith(_key(name) + " "):
        raise ToolError(f'No place is named "{text}". Did you mean {first.label}?')
    if not is_clear or (is_respelt and others):
        raise ToolError(
            f'Several places are named "{text}". Which one: {_listed([first, *others])}?'
        )
    return first, list(dict.fromkeys(place.label for place in others))[:2]


def _places(search: Search, name: str) -> list[Place]:
    """The geocoder writes proto3 JSON, which leaves out every field that is 0 or empty."""
    return [
        Place(
            each["name"],
            float(each.get("latitude", 0)),
            float(each.get("longitude", 0)),
            int(each.get("population") or 0),
            *(each.get(key) or "" for key in ("admin2", "admin1", "country", "country_code")),
        )
        for each in search(name=name, count=100).get("results") or ()
        if each.get("name") and ("latitude" in each or "longitude" in each)  # 0, 0 is open sea
    ]


def _is_other_name(asked: str, found: str) -> bool:
    """Whether the service matched a translation (Londres), rather than a mere prefix (Lyo)."""
    asked, found = _key(asked), _key(found)
    return found.startswith(asked + " ") or not found.startswith(asked)


def _spelt_alike(name: str, search: Search) -> list[Place]:
    """Find places with a similar name. The service matches only prefixes, so search for those."""
    for beginning in dict.fromkeys([name[: max(3, len(name) - 2)], name[:3]]):
        found = _places(search, beginning) if beginning != name else []
        if near := [place for place in found if edits(_key(name), _key(place.name))]:
            return sorted(near, key=lambda place: -place.population)
    return []


def _listed(places: list[Place]) -> str:
    labels = [place.label for place in places]
    distinct = (
        label if labels.count(label) == 1 else label.replace(",", f", {place.county},", 1)
        for place, label in zip(places[:_LISTED], labels, strict=False)
    )
    return " or ".join(f'"{label.replace(", ,", ",")}"' for label in distinct)


def _key(name: str) -> str:
    return " ".join("saint" if word == "st" else word for word in words(name))
