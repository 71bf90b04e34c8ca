"""Real servers on loopback for the toolbox: Open-Meteo's and Finnhub's shapes, and PostgreSQL."""

import json
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

FINNHUB_KEY = "finnhub-test-key"
TODAY = date(2031, 3, 5)  # a Wednesday
_FIELDS = ("name", "admin1", "admin2", "country", "country_code", "population")
PLACES = [
    {"latitude": 40.0 + at, "longitude": 2.5} | dict(zip(_FIELDS, place, strict=True))
    for at, place in enumerate(
        [
            ("Paris", "Île-de-France", "Paris", "France", "FR", 2_100_000),
            ("Lyon", "Auvergne-Rhône-Alpes", "Rhône", "France", "FR", 520_000),
            ("Springfield", "Missouri", "Greene", "United States", "US", 170_000),
            ("Springfield", "Illinois", "Sangamon", "United States", "US", 114_000),
            ("Paris", "Texas", "Lamar", "United States", "US", 25_000),
            ("Lyons", "Illinois", "Cook", "United States", "US", 10_000),
        ]
    )
]
_NOW = {
    "weather_code": 2,
    "temperature_2m": 18.4,
    "relative_humidity_2m": 61,
    "wind_speed_10m": 9.7,
}


class Services(ThreadingHTTPServer):
    """`instead` maps a path to (status, body, headers), or to a function that gives those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.instead = [], {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # a client that has given up


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        self.server.requests.append((path, query, self.headers))
        reply = self.server.instead.get(path) or self._usual(path, query)
        status, body, *headers = reply() if callable(reply) else reply
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for header in {"Content-Length": len(data), **dict(*headers)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(data)

    def _usual(self, path, query):
        if path == "/v1/search":
            found = [p for p in PLACES if p["name"].lower().startswith(query["name"].lower())]
            return 200, {"generationtime_ms": 0.1} | ({"results": found} if found else {})
        if path == "/v1/forecast":
            return 200, _forecast(query)
        if self.headers["X-Finnhub-Token"] != FINNHUB_KEY:
            return 401, {"error": "Invalid API key"}
        known = query["symbol"] in ("AAPL", "BRK.B")
        return 200, {"c": 261.74, "t": 1_900_000_000} if known else {"c": 0, "d": None, "t": 0}

    def log_message(self, *_):
        pass


def _forecast(query):
    if "current" in query:
        warmer = {"temperature_2m": 65.1} if query["temperature_unit"] == "fahrenheit" else {}
        values = {name: (_NOW | warmer)[name] for name in query["current"].split(",")}
        return {"current": {"time": f"{TODAY}T14:15", "interval": 900} | values}
    days = range(int(query.get("forecast_days", 7)))
    series = {name: [10.5 + day for day in days] for name in query["daily"].split(",")}
    times = [str(TODAY + timedelta(day)) for day in days]
    return {"daily": series | {"time": times, "weather_code": [61 for _ in days]}}
