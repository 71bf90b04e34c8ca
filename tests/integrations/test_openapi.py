import base64
import contextlib
import gzip
import json
import os
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from handrail import Agent
from handrail.core.errors import UsageError
from handrail.integrations.openapi import openapi_tools, paging, redirects
from handrail.policy import allow
from handrail.testing import ScriptedModel, call
from handrail.tools.arguments import InvalidArguments

KEY = "s3cret/key+1"
TEXT = {"type": "string"}
SCHEMES = {
    "header": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "query": {"type": "apiKey", "in": "query", "name": "api_key"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
    "bearer": {"type": "http", "scheme": "Bearer"},
    "basic": {"type": "http", "scheme": "basic"},
    "oauth": {"type": "oauth2"},
    "digest": {"type": "http", "scheme": "digest"},
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        status, content, headers = self.server.replies.get(self.path, self.server.reply)
        if status == "slow":
            self.server.release.wait(5)
        if isinstance(status, int):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    yield from serving()


@pytest.fixture
def storage():
    yield from serving()


def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.seen, made.reply, made.release = [], (200, b"ok", {}), threading.Event()
        made.replies = {}
        made.socket = tls.wrap_socket(made.socket, server_side=True) if tls else made.socket
        made.url = f"http://127.0.0.1:{made.server_port}/v1"
        threading.Thread(target=made.serve_forever, args=(0.005,)).start()
        yield made
        made.release.set()
        made.shutdown()


def api(method="get", path="/things", schemas=None, **operation):
    return {
        "openapi": "3.0.3",
        "info": {"title": "Shop"},
        "paths": {path: {method: {"operationId": "op", **operation}}},
        "components": {"securitySchemes": SCHEMES, "schemas": schemas or {}},
    }


def posting(schema, kind="application/json", encoding=None, **more):
    content = {kind: {"schema": schema, "encoding": encoding}}
    return api("post", requestBody={"required": True, "content": content}, **more)


def parameter(name, place, schema=None, **more):
    return {"name": name, "in": place, "schema": schema or {}, **more}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def make(document, url="http://127.0.0.1/unused", options=None, **keywords):
    return openapi_tools(document, {"op": options or {}}, base_url=url, **keywords)[0]


def use(tool, raw=None, /, **arguments):
    model = ScriptedModel(call(tool.name, raw, **arguments), "Done.")
    agent = Agent(model, [tool], journal=":memory:")
    run = agent.run("Go.")
    if run.calls[0].status == "waiting":
        agent.approve(run.calls[0].id, by="alice")
        run = agent.resume(run.id)
    return run.calls[0]


def accepts(tool, **arguments):
    with contextlib.suppress(InvalidArguments):
        return bool(tool.validate(json.dumps(arguments)))
    return False


def test_a_yaml_file(server):
    Path("api.yaml").write_text(f"""
openapi: 3.1.0
servers:
- url: http://127.0.0.1:{{port}}/{{version}}/
  variables: {{port: {{default: {server.server_port}}}, version: {{default: 1.10}}}}
paths:
  /elsewhere: {{$ref: other.yaml}}
  /orders/{{id}}:
    parameters:
    - {{name: id, in: path, schema: {{type: integer}}}}
    - {{name: on, in: query, schema: {{type: integer}}}}
    get:
      operationId: getOrder
      parameters: [{{name: on, in: query, schema: {{type: string, enum: [no, 2024-01-31, 7]}}}}]
      responses: {{200: {{$ref: other.yaml}}}}
    post: {{summary: Pay.}}
    delete: {{}}
""")
    get, post = openapi_tools("api.yaml", ["getOrder", "post /orders/{id}"])
    assert repr([get, post]) == "[<Tool getOrder: read>, <Tool post_orders_id: irreversible>]"
    assert get.spec.input_schema["properties"]["on"]["enum"] == ["no", "2024-01-31", "7"]
    assert use(get, id=7, on="no").result == "ok"
    assert Agent(ScriptedModel(call(post.name, id=7)), [post]).run("Go.").status == "waiting"
    assert [each.path for each in server.seen] == ["/1.10/orders/7?on=no"]
    with pytest.raises(UsageError, match="Did you mean getOrder"):
        openapi_tools("api.yaml", ["get_order"])


def test_options():
    options = {"name": "note", "description": "Note.", "effect": "write", "targets": ["to"]}
    tool = make(posting({"properties": {"to": TEXT}}), options=options)
    assert (tool.name, tool.spec.description) == ("note", "Note.")
    assert (tool.declaration.effect, tool.declaration.targets) == ("write", ("to",))


LIST, OBJECT = ["a b", "c,d"], {"x": 1, "y": True}


@pytest.mark.parametrize(
    ("place", "how", "value", "sent"),
    [
        ("query", {}, "a&b=c#", "?p=a%26b%3Dc%23"),
        ("query", {}, None, ""),
        ("query", {}, LIST, "?p=a%20b&p=c%2Cd"),
        ("query", {}, OBJECT, "?x=1&y=true"),
        ("query", {"explode": False}, OBJECT, "?p=x,1,y,true"),
        ("query", {"style": "pipeDelimited"}, [1, 2], "?p=1%7C2"),
        ("query", {"style": "deepObject"}, {"x": {"y": 1}}, "?p%5Bx%5D%5By%5D=1"),
        ("query", {"content": {"application/json": {}}}, [1], "?p=%5B1%5D"),
        ("path", {}, LIST, "/a%20b,c%2Cd"),
        ("path", {}, "a?b#c", "/a%3Fb%23c"),
        ("path", {"explode": True}, OBJECT, "/x=1,y=true"),
        ("path", {"style": "label", "explode": True}, [1, 2], "/.1.2"),
        ("path", {"style": "matrix", "explode": True}, [1, 2], "/;p=1;p=2"),
        ("path", {"style": "matrix", "explode": True}, OBJECT, "/;x=1;y=true"),
    ],
)
def test_styles(server, place, how, value, sent):
    path = "/things/{p}" if place == "path" else "/things"
    use(make(api(path=path, parameters=[parameter("p", place, **how)]), server.url), p=value)
    assert server.seen[0].path == "/v1/things" + sent


def test_names_that_clash_and_exact_numbers(server):
    listed = [parameter("id", "path"), parameter("id", "query"), parameter("page[n]", "query")]
    document = posting({"properties": {"page_n": {}}}, path="/things/{id}", parameters=listed)
    body = '{"page_n": 0.12345678901234567890}'
    use(
        make(document, server.url),
        f'{{"path_id": 1, "query_id": 2, "page_n": 1.10, "body": {body}}}',
    )
    assert (server.seen[0].path, server.seen[0].body) == (
        "/v1/things/1?id=2&page%5Bn%5D=1.10",
        body,
    )


def test_a_form(server):
    schema = {"properties": {"a": {}, "b": {}, "c": {}}}
    document = posting(schema, "application/x-www-form-urlencoded", {"b": {"style": "deepObject"}})
    use(make(document, server.url), a=["é&", 2], b={"x": 1}, c={})
    assert server.seen[0].body == "a=%C3%A9%26&a=2&b%5Bx%5D=1&c=%7B%7D"
    assert server.seen[0].headers["content-type"] == "application/x-www-form-urlencoded"


def test_schemas_of_3_0():
    properties = {
        "id": {"readOnly": True},
        "price": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
        "size": {"type": "string", "enum": ["S"], "nullable": True},
        "parent": {"allOf": [ref("Item")], "nullable": True},
        "parts": {"type": "array", "items": ref("Item")},
    }
    more = {"required": ["id", "price"], "properties": {"price": {"maximum": 9}}}
    schemas = {
        "Base": {"type": "object", "properties": properties},
        "Item": {"allOf": [ref("Base"), more]},
    }
    tool = make(posting(ref("Item"), schemas=schemas))
    assert accepts(tool, price=1, size=None, parent={"price": 2, "parent": None})
    assert accepts(tool, price=1, parts=[{"price": 1, "parts": [{"price": 1}]}])
    for bad in ({"price": 0}, {"price": 10}, {"id": 1}, {"parts": [{"price": 1, "parts": [{}]}]}):
        assert not accepts(tool, **{"price": 1} | bad)


def test_a_parent_that_lists_its_children():
    schemas = {
        "Pet": {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}},
        "Cat": {"allOf": [ref("Pet"), {"required": ["lives"]}]},
        "Dog": {"allOf": [ref("Pet"), {"required": ["bark"]}]},
    }
    tool = make(posting(ref("Pet"), schemas=schemas))
    assert accepts(tool, body={"lives": 9})
    assert not accepts(tool, body={})


def test_references_do_not_multiply():
    schemas = {f"S{n}": {"properties": dict.fromkeys("abc", ref(f"S{n + 1}"))} for n in range(30)}
    tool = make(posting(ref("S0"), schemas=schemas | {"S30": TEXT}))
    assert len(json.dumps(tool.spec.input_schema)) < 10_000


DEEP = {f"S{n}": {"items": ref(f"S{n + 1}")} for n in range(99)}


@pytest.mark.parametrize(
    ("document", "keywords", "message"),
    [
        ({"swagger": "2.0"}, {}, "Swagger 2"),
        ({"openapi": "4.0.0"}, {}, "3.0 or 3.1"),
        (posting({}, "multipart/form-data"), {}, "Operation op: .*multipart"),
        (posting({"$ref": "other.yaml#/A"}), {}, "Bundle remote references"),
        (posting(ref("Absent")), {}, "points to nothing"),
        (posting(ref("S0"), schemas=DEEP), {}, "50 levels"),
        (posting({"enum": ["x" * 600_000]}), {}, "too large"),
        (api(parameters=[ref("A")], schemas={"A": ref("A")}), {}, "only to other references"),
        (api(parameters=[parameter("a", "query", required="no")]), {}, "true or false"),
        (api(path="things"), {}, "must begin with /"),
        (api(servers=[{"url": "/v1"}]), {"url": None}, "Give a base_url"),
        (api(), {"url": "http://example.com"}, "https://"),
        (api(), {"options": {"efect": "read"}}, "no option efect"),
        (api(), {"credentials": {"baerer": KEY}}, "Did you mean bearer"),
        (api(), {"credentials": {"digest": KEY}}, "unsupported"),
        (api(), {"credentials": {"basic": KEY}}, "user:password"),
        (api(), {"headers": {"X-Key": f"{KEY}\nmore"}}, "one line"),
    ],
)
def test_what_is_refused(document, keywords, message):
    with pytest.raises(UsageError, match=message) as caught:
        make(document, **keywords)
    assert KEY not in str(caught.value)


def test_values_that_would_change_the_path(server):
    document = api(path="/things/{id}")
    document["paths"]["/things/export"] = {"get": {}}
    tool = make(document, server.url)
    for value in (
        "..",
        ".",
        "",
        "a/../b",
        "%2e%2e",
        "%252F",
        "a\\b",
        "..;",
        "Export",
        "a" * 70_000,
    ):
        assert "Nothing was sent" in use(tool, id=value).result
    assert server.seen == []


MULTI = {"x-multi-segment": True}


@pytest.mark.parametrize(
    ("variable", "marks", "sent"),
    [
        *(
            ("p", {mark: True}, "a/b%20c%3F")
            for mark in (*MULTI, "allowReserved", "x-ms-skip-url-encoding")
        ),
        *((each, {}, "a/b%20c%3F") for each in ("+p", "p+", "*p", "p*", "p=**", "p:path", "p:.*")),
        ("p", {"description": "The ID or URL-encoded path of the project."}, "a%2Fb%20c%3F"),
        ("p", {"x-multi-segment": False}, None),
    ],
)
def test_a_path_value_with_slashes(server, variable, marks, sent):
    listed = [parameter("p", "path", TEXT, **marks)]
    use(make(api(path=f"/files/{{{variable}}}/raw", parameters=listed), server.url), p="a/b c?")
    assert [each.path for each in server.seen] == ([f"/v1/files/{sent}/raw"] if sent else [])


def test_a_slash_that_must_be_escaped_is_escaped_once(server):
    listed = [parameter("p", "path", TEXT, description="Replace slashes with `%2F`.")]
    tool = make(api(path="/projects/{p}", parameters=listed), server.url)
    assert [use(tool, p=x).status for x in ("a%2fb", "a%2F..", "a%252Fb")] == [
        "succeeded",
        "failed",
        "failed",
    ]
    assert [each.path for each in server.seen] == ["/v1/projects/a%2Fb"]


def test_slashes_reach_no_other_operation(server):
    listed = [parameter("p", "path", TEXT, **MULTI)]
    document = api(path="/branches/{p}", parameters=listed)
    for path in (
        "/branches/{p}/lock/",
        "/branches/{p}:undo",
        "/branches/old/{id}",
        "/{any+}",
        "/branches/{a}...{b}",
    ):
        document["paths"][path] = {"get": {"parameters": listed}}
    document["paths"]["/branches/{p}/rename"] = {"post": {}}
    tool = make(document, server.url)
    for value in ("a/lock", "a/b/LOCK", "a/%6Cock", "a/ｌock", "a/b:undo", "old/7"):
        assert "another operation's" in use(tool, p=value).result
    for value in (
        "",
        "/a",
        "a/",
        "a//b",
        "a/../b",
        "a/%2e%2e/b",
        "a/..;/b",
        "a%2Fb",
        "a/b\\c",
        "a/．．",
    ):
        assert "Nothing was sent" in use(tool, p=value).result
    assert server.seen == []
    for value in ("lock", "a/lock/b", "a/rename", "old/7/8", "a...b", ".github/a.yml"):
        assert use(tool, p=value).status == "succeeded"


def test_any_value_with_slashes_stays_in_its_place(server):
    tool = make(api(path="/things/{+p}/notes"), server.url)
    pieces = st.sampled_from([*"./\\?#%; a", "..", "%2e", "%2f", "/a/"])

    @settings(max_examples=30)
    @given(st.lists(pieces, max_size=4).map("".join))
    def check(value):
        server.seen.clear()
        use(tool, p=f"a{value}a")
        for seen in server.seen:
            assert unquote(seen.path) == f"/v1/things/a{value}a/notes"
            assert not {"", ".", ".."} & set(unquote(unquote(seen.path)).split("/")[1:])

    check()


def listing(method="get"):
    numbers = [parameter(name, "query", {"type": "integer"}) for name in ("page", "per_page")]
    texts = [parameter(name, "query", TEXT) for name in ("state", "page[cursor]", "api_key")]
    return api(method, parameters=numbers + texts, security=[{"query": []}])


@pytest.mark.parametrize(
    ("headers", "told"),
    [
        ({"Link": '</x?page=9>; rel="last", </x?state=a,b&page=2>; rel="next"'}, {"page": 2}),
        (
            {"Link": '</x?page=1>; title="a; rel=next, <b>", </x?page=2>;REL="Next last"'},
            {"page": 2},
        ),
        ({"Link": f"</x?page%5Bcursor%5D=07%3D&api_key={KEY}>; rel=next"}, {"page_cursor": "07="}),
        ({"Link": "</x?page=2&after=abc&signature=private>; rel=next"}, {"page": 2}),
        ({"Link": "</x?per_page=30&after=private>; rel=next"}, None),
        ({"Link": "</x/private/2>; rel=next"}, None),
        ({"X-Next-Page": "3"}, {"page": 3}),
        ({"X-Next-Cursor": "abc"}, {"page_cursor": "abc"}),
        ({"x-ms-continuation": "private"}, None),
    ],
)
def test_the_model_is_told_of_the_next_page(server, headers, told):
    server.reply = 200, b'[{"price": 1.10}]', headers
    result = use(make(listing(), server.url, credentials={"query": KEY}), state="a,b").result
    page = json.loads(result)
    assert page["paging"].startswith("There is more") and page.get("next_page_arguments") == told
    assert result.endswith('"result": [{"price": 1.10}]}') and len(server.seen) == 1
    assert "s3cret" not in result and "private" not in result


@pytest.mark.parametrize(
    ("headers", "total"),
    [
        ({"X-Total-Count": "35"}, 35),
        ({"X-WP-Total": "35"}, 35),
        ({"Content-Range": "0-1/35"}, 35),
        ({"X-Total": "2"}, None),
        ({"X-Next-Page": "", "X-Total-Pages": "1"}, None),
        ({"Content-Range": "bytes 0-5/35", "X-RateLimit-Total": "60"}, None),
        ({"Link": '</x?page=1>; rel="prev"'}, None),
    ],
)
def test_a_total_is_told_unless_the_list_is_whole(server, headers, total):
    server.reply = 200, b"[1, 2]", headers
    page = json.loads(use(make(api(), server.url)).result)
    assert page["total_items"] == total if total else page == [1, 2]


def test_paging_outlasts_a_cut_and_never_asks_to_repeat_an_effect(server):
    server.reply = 200, b"row\n" * 50_000, {"X-Next-Page": "2"}
    read, effect = (
        use(make(listing(x), server.url, credentials={"query": KEY})) for x in ("get", "post")
    )
    assert '{"page": 2}' in read.result and "Cut here" in read.result
    assert "There is more" in effect.result and "call again" not in effect.result


@settings(max_examples=100)
@given(st.text('<>;,="\\ relnxt'), st.text("/?=&,;a"))
def test_any_link_header_is_read(noise, target):
    assert paging.next_link(f'<{target}>; rel="next", {noise}') == target
    assert (paging.next_link(noise) or "") in noise


def download(server, method="get"):
    document = api(method, responses={"302": {}}, security=[{"bearer": [], "query": []}])
    document["paths"]["/admin"] = {"get": {}}
    keys = {"credentials": {"bearer": KEY, "query": "query-key"}, "headers": {"X-Key": "fixed-key"}}
    return use(make(document, server.url, **keys))


def test_a_download_is_followed_without_credentials(server, storage):
    server.reply = 302, b"", {"Location": f"{storage.url}/log?sig=a%2Fb%3D"}
    storage.reply = 307, b"", {"Location": f"{server.url}/back"}
    server.replies["/v1/back"] = 200, b"The log.", {}
    assert download(server).result == "The log."
    assert storage.seen[0].path == "/v1/log?sig=a%2Fb%3D"
    for seen in (storage.seen[0], server.seen[1]):
        assert "authorization" not in seen.headers and "x-key" not in seen.headers


def test_a_redirect_within_the_service_keeps_its_credentials(server):
    server.reply = 302, b"", {"Location": "moved"}
    server.replies["/v1/moved?api_key=query-key"] = 200, b"Here.", {}
    assert download(server).result == "Here."
    assert server.seen[1].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    "location", ["admin", "x/../%61dmin", "ftp://127.0.0.1/a", "http://[", "{}/a?key=query-key", ""]
)
def test_a_redirect_that_is_not_followed(server, storage, location):
    server.reply = 302, b"", {"Location": location.format(storage.url)}
    assert "not followed" in download(server).result
    assert (len(server.seen), storage.seen) == (1, [])


def test_redirects_end_and_an_effect_follows_none(server):
    server.reply = 302, b"", {"Location": "again"}
    assert (download(server, "post").status, len(server.seen)) == ("unknown", 1)
    assert (download(server).status, len(server.seen)) == ("failed", 7)


@pytest.fixture
def files(server, monkeypatch):
    """A TLS server to which `server` redirects by name. Its `answers` are those of the resolver."""

    def resolve(host, port, *_, **__):
        if host != "files.example" and not host.startswith("127."):
            raise socket.gaierror
        found = made.answers.pop(0) if host == "files.example" else [host]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (each, port)) for each in found]

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("files.example").configure_cert(tls)
    authority.configure_trust(trust := ssl.create_default_context())
    monkeypatch.setattr("handrail.toolbox.web._trust", lambda: trust)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for made in serving(tls):
        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        made.host = f"files.example:{made.server_port}"
        server.reply = 302, b"", {"Location": f"https://{made.host}/log?sig=a%2Fb"}
        yield made


def test_a_name_that_leads_to_a_private_address_is_not_followed(server, files, monkeypatch):
    files.answers = [["127.0.0.1"], ["127.0.0.1", "127.0.0.2"]]
    assert "unsafe address" in download(server).result
    monkeypatch.setattr(redirects, "is_public", lambda address: address == "127.0.0.1")
    assert "unsafe address" in download(server).result
    server.reply = 302, b"", {"Location": "https://missing.example/log"}
    assert "cannot be found" in download(server).result
    assert not files.seen


def test_a_name_is_resolved_once_and_its_certificate_is_checked(server, files, monkeypatch):
    monkeypatch.setattr(redirects, "is_public", lambda _: True)
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.setenv("NO_PROXY", "files.example")
    files.answers = [["127.0.0.1"]]
    assert download(server).result == "ok"
    assert [(x.headers["host"], x.path) for x in files.seen] == [(files.host, "/log?sig=a%2Fb")]
    monkeypatch.setattr("handrail.toolbox.web._trust", ssl.create_default_context)
    files.answers = [["127.0.0.1"]]
    assert "cannot be reached" in download(server).result and len(files.seen) == 1


def test_a_proxy_is_given_the_name_only_after_the_check(server, storage, files, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", storage.url)
    files.answers, storage.reply = [["127.0.0.1"]] * 2, (403, b"", {})
    assert "unsafe address" in download(server).result and not storage.seen
    monkeypatch.setattr(redirects, "is_public", lambda _: True)
    assert download(server).status == "failed"
    assert ([x.path for x in storage.seen], files.seen) == ([files.host], [])


def test_which_addresses_count_as_public():
    public = ["1.2.3.4", "2600::1", "::ffff:1.2.3.4", "64:ff9b::1.2.3.4"]
    private = ["127.0.0.1", "10.0.0.1", "100.64.0.1", "224.0.0.1", "::1", "fd00::1", "fec0::1"]
    wrapped = ["::ffff:100.64.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "::10.0.0.1", "fe80::1%1"]
    assert list(filter(redirects.is_public, public + private + wrapped)) == public


def test_any_path_value_stays_in_its_segment(server):
    tool = make(api(path="/things/{id}/notes"), server.url)
    pieces = st.sampled_from([*"./\\?#%;@: a", "..", "%2e", "%2f", "{id}"])

    @settings(max_examples=30)
    @given(st.lists(pieces | st.characters(codec="utf-8"), max_size=4).map("".join))
    def check(value):
        server.seen.clear()
        if use(tool, id=value).status == "failed":
            assert server.seen == []
        else:
            path = server.seen[0].path
            assert unquote(path).split("/") == ["", "v1", "things", value, "notes"]
            assert value.strip(".") and not set(path) & set("?#\\;")

    check()


@pytest.mark.parametrize(
    ("scheme", "secret", "header", "sent"),
    [
        ("header", KEY, "x-key", KEY),
        ("query", KEY, None, "/v1/things?api_key=s3cret%2Fkey%2B1"),
        ("cookie", KEY, "cookie", f"sid={KEY}"),
        ("bearer", KEY, "authorization", f"Bearer {KEY}"),
        ("oauth", KEY, "authorization", f"Bearer {KEY}"),
        (
            "basic",
            f"al:{KEY}",
            "authorization",
            f"Basic {base64.b64encode(b'al:s3cret/key+1').decode()}",
        ),
    ],
)
def test_credentials_are_sent_and_never_shown(server, scheme, secret, header, sent):
    document = api(security=[{}, {"digest": []}, {scheme: []}], summary=f"Use {secret}.")
    tool = make(document, server.url, credentials={scheme: secret})
    for status in (200, 401):
        server.reply = status, json.dumps([sent, KEY]).replace("/", "\\/").encode(), {}
        shown = use(tool).result + repr(tool.spec)
        assert "s3cret" not in shown and sent not in shown
    assert (server.seen[0].headers[header] if header else server.seen[0].path) == sent


def test_no_argument_replaces_a_credential_or_the_host(server):
    listed = [parameter(name, "header") for name in ("x-key", "Host", "Note")]
    listed += [
        parameter("api_key", "query"),
        parameter("filter", "query"),
        parameter("c", "cookie"),
    ]
    document = api(parameters=listed, security=[{"query": [], "header": []}])
    tool = make(document, server.url, credentials={"query": KEY}, headers={"X-Key": "fixed-key"})
    assert list(tool.spec.input_schema["properties"]) == ["Note", "filter", "c"]
    assert use(tool, api_key="mine").status == "refused"
    assert "cannot set API_KEY" in use(tool, filter={"API_KEY": "mine"}).result
    assert "one line" in use(tool, Note="a\r\nX-Key: mine").result
    use(tool, c="a; sid=mine", Note=["a", "b"])
    (seen,) = server.seen
    assert (seen.headers["x-key"], seen.headers["note"]) == ("fixed-key", "a,b")
    assert seen.headers["cookie"] == "c=a%3B%20sid%3Dmine"


def test_a_public_operation_gets_no_credential(server):
    document = api(security=[]) | {"security": [{"bearer": []}]}
    use(make(document, server.url, credentials={"bearer": KEY}))
    assert "authorization" not in server.seen[0].headers


@pytest.mark.parametrize("credentials", [{}, {"bearer": ""}])
def test_not_configured(server, credentials):
    done = use(make(api("post", security=[{"bearer": []}]), server.url, credentials=credentials))
    assert (done.status, server.seen) == ("failed", [])
    assert "not configured: it needs the credential bearer" in done.result


@pytest.mark.parametrize(
    ("reply", "told", "of_an_effect"),
    [
        ((422, b"No such size.", {}), "No such size.", "failed"),
        ((429, b"", {"Retry-After": "7"}), "in 7 seconds", "failed"),
        ((503, b"", {}), "unavailable", "unknown"),
        ((303, b"", {"Location": "/other"}), "not followed", "unknown"),
        ((200, b"cut", {"Content-Length": 9}), "broke off", "unknown"),
        ((200, b" " * 10_000_001, {}), "more than", "unknown"),
        (
            (200, gzip.compress(bytes(10**6)) * 99, {"Content-Encoding": "gzip"}),
            "more than",
            "unknown",
        ),
        (("lost", b"", {}), "broke off", "unknown"),
        (("slow", b"", {}), "within", "unknown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures(server, reply, told, of_an_effect):
    server.reply, options = reply, {"timeout": 0.4} if reply[0] == "slow" else {}
    read = use(make(api(), server.url, options))
    assert read.status == "failed" and told in read.result
    assert use(make(api("post"), server.url, options)).status == of_an_effect
    assert len(server.seen) == 2


@pytest.mark.parametrize("status", [400, 401, 403, 404, 408, 409, 413, 422, 429, 499])
def test_a_repeat_asks_unless_the_error_proves_that_nothing_was_done(server, status):
    server.reply = status, b"No.", {}
    for method, may_have_acted in (("get", False), ("post", status not in (401, 403, 413, 429))):
        model = ScriptedModel(call("op"), call("op"), "Done.")
        run = Agent(model, [make(api(method), server.url)], rules=[allow("op")]).run("Go.")
        assert [x.status for x in run.calls] == [
            "failed",
            "waiting" if may_have_acted else "failed",
        ]


URI = TEXT | {"format": "uri"}


@pytest.mark.parametrize(
    ("name", "schema", "described", "is_url"),
    [
        *((name, TEXT, "", True) for name in ("url", "imageURL", "feedurl", "redirect_uri")),
        *((name, TEXT, "", True) for name in ("db_host", "X-Callback", "webhooks", "ip_address")),
        ("p", URI, "", True),
        ("p", TEXT | {"format": "hostname"}, "", True),
        ("p", TEXT | {"pattern": "^https://"}, "", True),
        ("p", TEXT, "The URL to fetch.", True),
        ("p", TEXT, "What to fetch. It must be an absolute URL.", True),
        ("p", TEXT, "Words to find. Too many will make the request's URL too long.", False),
        ("p", TEXT, "What to fetch, e.g. https://example.com", True),
        ("p", {"type": "array", "items": TEXT}, "Web pages to compare.", True),
        ("p", {"oneOf": [{"type": "integer"}, ref("Link")]}, "", True),
        ("p", ref("Tree"), "", True),
        ("p", TEXT, "Address of the page", True),
        ("p", TEXT | {"example": "https://example.com"}, "", True),
        ("p", {"type": "array", "items": TEXT | {"examples": ["example.com"]}}, "", True),
        *(("p", TEXT | {"example": x}, "", False) for x in ("a@example.com", "a.pdf", "See www.a")),
        *((name, TEXT, "", False) for name in ("q", "security", "origin", "link_color", "ghost")),
        ("webhook_id", TEXT, "The webhook whose URL to show.", False),
        ("include_urls", {"type": "boolean"}, "", False),
        ("site", {"enum": ["north", "south"]}, "", False),
        ("q", TEXT, "URL-encoded words. See [the URL guide](https://example.com/guide).", False),
    ],
)
@pytest.mark.parametrize("place", ["query", "header", "cookie", "path", "body"])
def test_an_operation_that_takes_a_url_is_outbound(name, schema, described, is_url, place):
    tree = {"properties": {"below": {"items": ref("Tree")}, "at": ref("Link")}}
    schemas = {"Link": URI, "Tree": tree}
    if place == "body":
        inner = {"items": {"properties": {name: schema | {"description": described}}}}
        document, name = (
            posting({"properties": {"rows": inner, "n": TEXT}}, schemas=schemas),
            "rows",
        )
    else:
        listed = [parameter(name, place, schema, description=described), parameter("n", "query")]
        document = api(
            path=f"/{{{name}}}" if place == "path" else "/", parameters=listed, schemas=schemas
        )
    declared = make(document, options={"effect": "read"}).declaration
    assert (declared.outbound, declared.targets) == (is_url, (name,) * is_url)


def test_the_field_that_a_callback_goes_to_is_a_url():
    document = posting(
        {"properties": {"to": TEXT}}, callbacks={"done": {"{$request.body#/to}": {}}}
    )
    assert make(document).declaration.targets == ("to",)


def test_examples_beside_a_schema_count_and_those_of_a_reply_do_not():
    shown = {"examples": {"a": {"value": "https://example.com"}}}
    replies = {"200": {"content": {"*/*": {"example": {"q": "https://example.com"}}}}}
    listed = [parameter("page[a]", "query", **shown), parameter("q", "query")]
    document = posting(
        {"properties": {"to": TEXT, "n": TEXT}}, parameters=listed, responses=replies
    )
    content = document["paths"]["/things"]["post"]["requestBody"]["content"]
    content["application/json"]["example"] = {"to": "https://example.com", "n": "words"}
    assert set(make(document).declaration.targets) == {"page_a", "to"}


@pytest.mark.parametrize(
    ("summary", "is_url"),
    [
        ("Fetch a URL and return a screenshot.", True),
        ("Extracts the text from any web page", True),
        ("Get the title of the given website", True),
        ("Fetch the URL of an avatar.", False),
        ("Get a download URL", False),
        ("List orders. Each can be read from a URL.", False),
    ],
)
def test_a_summary_can_show_that_some_argument_is_a_url(summary, is_url):
    listed = [
        parameter("address", "query", TEXT),
        parameter("width", "query", {"type": "integer"}),
        parameter("kind", "query", TEXT | {"default": "png"}),
    ]
    declared = make(api(parameters=listed, summary=summary)).declaration
    assert (declared.outbound, declared.targets) == (is_url, ("address",) * is_url)
    listed.append(parameter("url", "query", TEXT, required=True))
    assert make(api(parameters=listed, summary=summary)).declaration.targets == ("url",)


@pytest.mark.parametrize(
    ("text", "is_url"),
    [
        *((x, True) for x in ("summarise https://a.example", "see (www.a.example)", "a.example/")),
        *((x, True) for x in ("a.example?d=1", "a.example#d", "read a.example:8443/c, please")),
        *((x, True) for x in ("ann@a.example/c", "a.example./c", "a.example\\c", "a.js.example/c")),
        *((x, True) for x in ("a.example%2Fc", "a。example／c", "bücher.example/c", "a.md/c")),
        *((x, True) for x in ("192.0.2.1/c", "[2001:db8::1]/c", "site:a.example/c")),
        *((x, False) for x in ("ann@a.example", "Is it ann@a.example? Yes", "ann.lee@www.a.com")),
        *((x, False) for x in ("report.pdf", "src/a.test/b.py", "README.md#usage", ".github/a")),
        *((x, False) for x in ("1.2.3", "v1.2/v1.3", "10.0.0.0/8", "4.5/5", "Node.js/React")),
        *((x, False) for x in ("owner/repo", "socketio/socket.io/issues", "and/or", "U.S./U.K.")),
    ],
)
def test_what_counts_as_a_url_in_free_text(text, is_url):
    tool = make(api(parameters=[parameter("q", "query")]))
    assert tool.declaration_for(json.dumps({"q": text})).outbound == is_url


TYPED, OTHER = "https://example.com/a", "https://example.com/?private"


@pytest.mark.parametrize(
    ("options", "arguments", "status"),
    [
        ({}, {"url": TYPED, "q": "words"}, "succeeded"),
        ({}, {"url": OTHER}, "waiting"),
        ({}, {}, "waiting"),
        ({}, {"url": TYPED, "q": OTHER}, "waiting"),
        ({"outbound": False}, {"url": OTHER, "q": OTHER}, "succeeded"),
        ({"targets": ["q"]}, {"q": TYPED}, "succeeded"),
        ({"effect": "write"}, {"url": TYPED, "q": "words"}, "waiting"),
    ],
)
def test_after_untrusted_text_only_a_typed_url_leaves_unasked(server, options, arguments, status):
    listed = [parameter("url", "query", TEXT | {"default": TYPED}), parameter("q", "query")]
    tool = make(api(parameters=listed), server.url, options)
    agent = Agent(ScriptedModel(call("op", **arguments), "Done."), [tool])
    assert agent.run(f"Read {TYPED}.", untrusted=OTHER).calls[0].status == status
    assert len(server.seen) == (status == "succeeded")


@pytest.mark.parametrize(
    "value",
    [OTHER, " HTTP://example.com", [{"a": "//example.com"}], f"sum up {OTHER}", "a.example/c?d=1"],
)
def test_a_read_that_is_given_a_url_in_a_plain_argument_is_outbound(server, value):
    tool = make(api(parameters=[parameter("q", "query")]), server.url)
    calls = [call("op", q=each) for each in (value, TYPED, "words")]
    run = Agent(ScriptedModel(calls), [tool]).run(f"Read {TYPED}.", untrusted=OTHER)
    assert [each.status for each in run.calls] == ["waiting", "succeeded", "succeeded"]


def test_a_service_that_is_down():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = use(make(api("post"), f"http://127.0.0.1:{unheard.getsockname()[1]}"))
    assert done.status == "failed" and "cannot be reached" in done.result


@pytest.mark.parametrize(
    ("status", "content", "kind", "shown"),
    [
        (200, b'{\n "n": 1.10}', "application/json", '{"n": 1.10}'),
        (200, b"caf\xe9", "text/csv; charset=latin-1", "café"),
        (202, b"", "text/plain", "not yet done"),
        (204, b"", "text/plain", "no content (HTTP 204)"),
        (200, b"%PDF-1.7", "application/pdf", "file.pdf"),
        (200, b"%PDF" + KEY.encode(), "application/pdf", "[secret removed]"),
    ],
)
def test_replies(server, status, content, kind, shown):
    server.reply = status, content, {"Content-Type": kind}
    done = use(make(api(), server.url, headers={"Authorization": f"Token {KEY}"}))
    assert done.status == "succeeded" and shown in done.result
