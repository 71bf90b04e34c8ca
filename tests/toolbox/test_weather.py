import gzip
import json
import logging
import time
import tracemalloc
import zoneinfo

import pytest

from handrail import ToolError
from handrail.core.errors import UsageError
from handrail.toolbox import weather_tool
from handrail.toolbox.place_names import parts_of
from tests.support.processes import ROOT
from tests.support.servers import free_port

RECORDED = ROOT.parent / "shared/recordings/open-meteo"


@pytest.mark.parametrize(
    ("given", "left_out"), [("latitude", "longitude"), ("longitude", "latitude")]
)
def test_a_coordinate_that_is_left_out_is_zero(given, left_out, services):
    found = [{"name": "Edge"}, {"id": 7, given: 1}, {"name": "Edge", given: 51.5}]
    services.instead["/v1/search"] = 200, {"results": found}
    assert weather_tool()("Edge")["place"] == "Edge"
    asked = services.requests[1][1]
    assert (float(asked[given]), float(asked[left_out])) == (51.5, 0)


def test_now(services):
    assert weather_tool()("lyon") == {
        "place": "Lyon, Auvergne-Rhône-Alpes, France",
        "conditions": "partly cloudy",
        "temperature": 18.4,
        "humidity_percent": 61,
        "wind_kmh": 9.7,
        "local_time": "2031-03-05T14:15",
        "unit": "°C",
        "credit": "Weather data by Open-Meteo.com",
    }
    assert services.requests[1][1]["timezone"] == "auto"
    report = weather_tool()("Lyon", "fahrenheit")
    assert (report["temperature"], report["unit"]) == (65.1, "°F")


@pytest.mark.parametrize(
    ("day", "named", "highest"),
    [
        ("today", "Wednesday 2031-03-05", 10.5),
        ("Tomorrow", "Thursday 2031-03-06", 11.5),
        ("monday", "Monday 2031-03-10", 15.5),
        ("2031-03-12", "Wednesday 2031-03-12", 17.5),
    ],
)
def test_a_day_is_counted_where_the_city_is(day, named, highest, services):
    report = weather_tool()("Lyon", day=day)
    assert (report["day"], report["temperature_max"]) == (named, highest)


@pytest.mark.parametrize(
    ("city", "region", "namesakes"),
    [
        ("Paris", "Île-de-France", ["Paris, Texas, United States"]),
        ("Paris, France", "Île-de-France", None),
        ("paris,USA", "Texas", None),
        ("Springfield, Illinois, United States", "Illinois", None),
    ],
)
def test_namesakes(city, region, namesakes, services):
    report = weather_tool()(city)
    assert (report["place"].split(", ")[1], report.get("smaller_namesakes")) == (region, namesakes)


@pytest.mark.parametrize(
    ("city", "day", "message"),
    [
        ("Springfield", "now", 'Which one: "Springfield, Missouri, United States" or "Spr'),
        ("Lyom", "now", 'Did you mean "Lyon, Auv'),
        ("Lyo", "now", 'Did you mean "Lyon, Auv'),
        ("Lyon, Spain", "now", 'No place is named "Lyon, Spain". Did you mean'),
        ("Qwxzy", "now", "Check the spelling"),
        (" , ", "now", "Give the name"),
        ("Lyon", "yesterday", "Past weather is not available"),
        ("Lyon", "2031-03-13", "too far ahead. The forecast covers 2031-03-05 to 2031-03-12"),
        ("Lyon", "05/03", "YYYY-MM-DD"),
    ],
)
def test_a_doubt_is_an_error(city, day, message, services):
    with pytest.raises(ToolError, match=message):
        weather_tool()(city, day=day)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((503, b"<html>"), "is unavailable"),
        ((429, {"error": True}, {"Retry-After": "30"}), "rate limit. Try again in 30 seconds"),
        ((400, {"error": True, "reason": "x"}), "did not accept"),
        ((302, b"", {"Location": "/elsewhere"}), "did not accept"),
        ((200, b"<html>"), "cannot be read"),
        ((200, {"current": []}), "cannot be read"),
        ((200, {"current": {"time": "t", "temperature_2m": None}}), "has no data"),
        ((200, b"{", {"Content-Length": "99"}), "broke off"),
        ((200, b" " * 10_000_001), "sent more than"),
    ],
    ids=range(9),
)
def test_a_failing_service(reply, message, services):
    services.instead["/v1/forecast"] = reply
    with pytest.raises(ToolError, match=message):
        weather_tool()("Lyon")


@pytest.mark.parametrize(
    "body",
    [gzip.compress(b" " * 1_000_000) * 500, gzip.compress(b"{}") + bytes(10_000_000)],
    ids=["unpacks to much", "unpacks to little"],
)
def test_a_compressed_reply_is_bounded_on_both_sides(body, services):
    services.instead["/v1/forecast"] = (200, gzip.compress(b"{}"), {"Content-Encoding": "gzip"})
    with pytest.raises(ToolError, match="has no data"):
        weather_tool()("Lyon")
    services.instead["/v1/forecast"] = (200, body, {"Content-Encoding": "gzip"})
    tracemalloc.start()
    try:
        with pytest.raises(ToolError, match="sent more than 10,000,000 bytes"):
            weather_tool()("Lyon")
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "city",
    [
        *("St. John's", "Washington, D.C.", "'s-Hertogenbosch", "Biel/Bienne", "Halle (Saale)"),
        *("rio de janeiro", "NEW YORK", "Newcastle upon Tyne, England, United Kingdom"),
        *("Saint-Remy-en-Bouzemont-Saint-Genest-et-Isson", "Nice, Provence-Alpes-Côte d'Azur"),
        *("東京", "Санкт-Петербург", "القاهرة", "नई दिल्ली", "กรุงเทพมหานคร", "서울", "תל אביב-יפו"),
        *("Lyon 03", "25 de Mayo", "69002", "69002, France", "SW1A 1AA", "100-0001", "1012 AB"),
    ],
)
def test_what_can_be_a_place_is_looked_up(city, services):
    with pytest.raises(ToolError, match="No place is named"):
        weather_tool()(city)
    assert services.requests[0][1]["name"] == city.partition(",")[0]


def test_the_city_of_each_time_zone_can_be_a_place():
    for zone in zoneinfo.available_timezones():
        if zone.startswith(("Africa", "America", "Antarctica", "Asia", "Europe", "Pacific")):
            city = zone.rpartition("/")[2].replace("_", " ")
            assert parts_of(city) == [city] and parts_of(city.lower())


@pytest.mark.parametrize(
    "private",
    [
        *("DE89370400440532013000", "GB29 NWBK 6016 1331 9268 19", "4111 1111 1111 1111"),
        *("4111, 1111, 1111, 1111", "٤١١١١١١١١١١١١١١١", "078-05-1120", "+33 6 12 34 56 78"),
        *("ann@example.com", "https://example.com/a", "example.com", "bit.ly/a", "10.0.0.12"),
        *("221B Baker Street", "8 rue de la Paix", "Hauptstraße 5", "sk-live-4eC39HqLy"),
        *(
            "Ann earns 52000",
            "Ann leaves tomorrow",
            "the safe is open",
            "Le code est sous le pot bleu",
        ),
        *("AnnLeavesTheFirmNextMonthForGoodReasons", "安娜下个月就要离开公司去别的地方工作了"),
    ],
)
def test_other_text_is_never_sent(private, services):
    for city in (private, f"Lyon, {private}"):
        with pytest.raises(ToolError, match="not the name of a place"):
            weather_tool()(city)
    with pytest.raises(ToolError, match="Give the day"):
        weather_tool()("Lyon", day=private)
    assert services.requests == []


def test_a_service_that_is_slow_or_down(services):
    services.instead["/v1/search"] = lambda: time.sleep(2)
    with pytest.raises(ToolError, match=r"within 0\.2 seconds"):
        weather_tool(seconds=0.2)("Lyon")
    with pytest.raises(ToolError, match="cannot be reached"):
        weather_tool(base_url=f"http://127.0.0.1:{free_port()}")("Lyon")


def test_a_paid_key_is_sent_and_never_logged(services, caplog):
    with caplog.at_level(logging.DEBUG):
        weather_tool(api_key="paid-key")("Lyon")
    assert [query["apikey"] for _, query, _ in services.requests] == ["paid-key"] * 2
    assert "paid-key" not in caplog.text
    with pytest.raises(UsageError, match="https"):
        weather_tool(base_url="http://weather.example")


@pytest.mark.recordings
@pytest.mark.skipif(not RECORDED.is_dir(), reason="the recordings are not part of the project")
@pytest.mark.parametrize(
    ("name", "city", "day", "expected"),
    [
        ("geocoding_ambiguous", "Hollywood", "now", "Hollywood, California, United States"),
        ("geocoding_ambiguous", "Hollywood, Florida", "now", "'place': 'Hollywood, Florida"),
        ("geocoding_missing_fields", "Antarctica", "now", "'place': 'Antarctica'"),
        ("geocoding_no_result", "Lyon", "now", "No place is named"),
        ("forecast_current_hourly_daily", "Lyon", "now", "'overcast', 'local_time'"),
        ("forecast_no_variables", "Lyon", "now", "has no data"),
        ("forecast_null_values", "Lyon", "today", "'temperature_max': 18.3, 'unit'"),
        ("forecast_null_values", "Lyon", "tomorrow", "has no data"),
    ],
)
def test_recorded_replies(name, city, day, expected, services):
    reply = json.loads((RECORDED / f"{name}.json").read_text())["exchanges"][0]["response"]
    services.instead["/v1/search" if "geocoding" in name else "/v1/forecast"] = (200, reply)
    try:
        outcome = weather_tool()(city, day=day)
    except ToolError as error:
        outcome = error
    assert expected in str(outcome)
