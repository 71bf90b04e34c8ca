"""The weather now and for the next seven days, from Open-Meteo."""

import functools
import os
from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from handrail.core.errors import ToolError
from handrail.toolbox import places, web
from handrail.toolbox.dates import WEEKDAYS, named_day
from handrail.tools.tool import Tool, tool

CREDIT = "Weather data by Open-Meteo.com"
_SERVICE = "The weather service"
_DAYS_AHEAD = 7
_NOW = {
    "temperature_2m": "temperature",
    "relative_humidity_2m": "humidity_percent",
    "wind_speed_10m": "wind_kmh",
}
_DAY = {
    "temperature_2m_min": "temperature_min",
    "temperature_2m_max": "temperature_max",
    "precipitation_sum": "precipitation_mm",
    "precipitation_probability_max": "precipitation_chance_percent",
}
_WMO_CODES = {
    **{0: "clear sky", 1: "mainly clear", 2: "partly cloudy", 3: "overcast"},
    **{45: "fog", 48: "rime fog", 51: "light drizzle", 53: "drizzle", 55: "dense drizzle"},
    **{56: "freezing drizzle", 57: "freezing drizzle", 66: "freezing rain", 67: "freezing rain"},
    **{61: "light rain", 63: "rain", 65: "heavy rain", 77: "snow grains"},
    **{71: "light snow", 73: "snow", 75: "heavy snow", 85: "snow showers", 86: "snow showers"},
    **{80: "light showers", 81: "showers", 82: "violent showers", 95: "thunderstorm"},
    **{96: "thunderstorm with hail", 99: "thunderstorm with heavy hail"},
}


def weather_tool(
    *, api_key: str | None = None, base_url: str | None = None, seconds: float = 8
) -> Tool[..., dict[str, Any]]:
    """Build `get_weather`, which asks Open-Meteo for the weather now or up to 7 days ahead.

    A city is a name in any script or a postal code. Up to three areas may follow it after commas,
    as in `Washington, D.C.` or `69002, France`. Long numbers, e-mail and street addresses, URLs and
    text that looks like a sentence are refused, and nothing is sent.

    "Paris" means the city in France, and the result lists up to two smaller namesakes.
    "Springfield" gives an error that asks which is meant, and a misspelt name gets a suggestion.

    Args:
        api_key: Open-Meteo's key. The default is `OPEN_METEO_API_KEY`. With no key, the service is
            for non-commercial use only.
        base_url: Another address for the service. The default is `OPEN_METEO_BASE_URL`, if it is
            set.
        seconds: How long each request may take. A call makes several requests.
    """
    key = api_key or os.environ.get("OPEN_METEO_API_KEY", "").strip()
    base = base_url or os.environ.get("OPEN_METEO_BASE_URL")
    base = base and web.checked_url(base, "the weather service")

    def get(host: str, path: str, **query: Any) -> dict[str, Any]:
        origin = base or f"https://{'customer-' if key else ''}{host}.open-meteo.com"
        query |= {"apikey": key} if key else {}
        return web.get_object(_SERVICE, origin + path, seconds, params=query)

    @tool(effect="read", timeout=6 * seconds)
    def get_weather(
        city: Annotated[str, Field(max_length=200)],
        unit: Literal["celsius", "fahrenheit"] = "celsius",
        day: Annotated[str, Field(max_length=30)] = "now",
    ) -> dict[str, Any]:
        """Get the weather in a city, now or forecast.

        Use it for questions about temperature, rain, snow or wind, up to 7 days ahead. Do not use
        it for past weather or climate. Returns the place, the conditions and the temperature,
        with a credit to pass on. An unknown or ambiguous city is an error that suggests names.

        Args:
            city: The city's name. Add its region or country after a comma if the user gave one.
            unit: The unit of temperature.
            day: "now", "today", "tomorrow", a weekday, or a date as YYYY-MM-DD.
        """
        is_now = day.strip().lower() in ("now", "")
        if not is_now and named_day(day, datetime.now(UTC).date()) is None:
            raise ToolError('Give the day as "now", "today", "tomorrow", a weekday or YYYY-MM-DD.')
        try:
            place, others = places.locate(
                city, functools.partial(get, "geocoding-api", "/v1/search")
            )
            forecast = functools.partial(
                get,
                "api",
                "/v1/forecast",
                latitude=place.latitude,
                longitude=place.longitude,
                timezone="auto",
                temperature_unit=unit,
            )
            report = _now(forecast) if is_now else _on(day, forecast)
        except (KeyError, IndexError, TypeError, ValueError, AttributeError):
            raise web.unreadable(_SERVICE) from None
        namesakes = {"smaller_namesakes": others} if others else {}
        symbol = "°C" if unit == "celsius" else "°F"
        return {"place": place.label, **report, "unit": symbol, **namesakes, "credit": CREDIT}

    return get_weather


def _now(forecast: Callable[..., dict[str, Any]]) -> dict[str, Any]:
    values = forecast(current=",".join(["weather_code", *_NOW])).get("current", {})
    return _report(values, _NOW) | {"local_time": values["time"]}


def _on(day: str, forecast: Callable[..., dict[str, Any]]) -> dict[str, Any]:
    daily = forecast(daily=",".join(["weather_code", *_DAY]), forecast_days=_DAYS_AHEAD + 1)[
        "daily"
    ]
    days = [date.fromisoformat(each) for each in daily["time"]][: _DAYS_AHEAD + 1]
    wanted = named_day(day, today=days[0])  # today at that place, which may not be today here
    assert wanted is not None
    if wanted not in days:
        why = "Past weather is not available" if wanted < days[0] else "That is too far ahead"
        raise ToolError(f"{why}. The forecast covers {days[0]} to {days[-1]}.")
    values = {name: series[days.index(wanted)] for name, series in daily.items()}
    return {"day": f"{WEEKDAYS[wanted.weekday()]} {wanted}"} | _report(values, _DAY)


def _report(values: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """Build the report. A value that the service left empty is omitted, and never shown as 0."""
    report = {"conditions": _WMO_CODES.get(values.get("weather_code", -1))}
    report |= {ours: values.get(theirs) for theirs, ours in names.items()}
    if known := {name: value for name, value in report.items() if value is not None}:
        return known
    raise ToolError(f"{_SERVICE} has no data for that place and time.")
