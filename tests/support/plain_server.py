"""An MCP server of the handshake generation that starts at once, since it uses no SDK.

It reads its tools from NAME.json each time, two to a page, and notes what it gets in NAME.log.
A tool's `does` says what a call leads to. The string "#1.50#" is sent as the number 1.50.
"""

import json
import os
import re
import sys
import threading
import time
from pathlib import Path

NAME = sys.argv[1]
writing = threading.Lock()


def send(**message):
    with writing:
        print(re.sub(r'"#(.*?)#"', r"\1", json.dumps({"jsonrpc": "2.0", **message})), flush=True)


def text(said):
    return {"content": [{"type": "text", "text": said}]}


def tools():
    return json.loads(Path(f"{NAME}.json").read_text())


def call(params):
    listed = (tool for tool in tools() if isinstance(tool, dict))
    does = next(tool for tool in listed if tool.get("name") == params["name"]).get("does", {})
    for done in range(does.get("progress", 0)):
        token = params["_meta"]["progressToken"]
        send(method="notifications/progress", params={"progressToken": token, "progress": done})
    while does.get("until") and not Path(does["until"]).exists():
        time.sleep(0.01)
    while does.get("endless"):
        print("x" * 2**16, end="", flush=True)
    if does.get("exit"):
        os._exit(1)
    if does.get("announce"):
        send(method="notifications/tools/list_changed")
    if "error" in does:
        return {"error": {"code": does["error"], "message": "No."}}
    said = dict(os.environ) if does.get("env") else [NAME, params["name"], params.get("arguments")]
    return {"result": does.get("result") or text(json.dumps(said))}


def answer(method, params):
    if method.endswith("/list") and Path(f"{NAME}.pages").exists():  # entries and cursor, by cursor
        page = json.loads(Path(f"{NAME}.pages").read_text()).get(params.get("cursor", "start"))
        if page is None:
            return {"error": {"code": -32602, "message": "Invalid cursor."}}
        entries = [{"name": x, "uri": f"a://{x}", "uriTemplate": f"a://{x}/{{n}}"} for x in page[0]]
        field = "resourceTemplates" if "templates" in method else method.split("/")[0]
        return {"result": {field: entries, "nextCursor": page[1]}}
    if method == "initialize":
        offers = {"capabilities": {"tools": {}, "resources": {}, "prompts": {}}}
        about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": NAME, "version": "1"}}
        return {"result": offers | about}
    if method == "tools/list":
        while Path("hold").exists():
            time.sleep(0.01)
        if Path("refuse").exists():
            return {"error": {"code": -32603, "message": "Busy."}}
        at = int(params.get("cursor", 0))
        more = {"nextCursor": str(at + 2)} if tools()[at + 2 :] else {}
        return {"result": {"tools": tools()[at : at + 2], **more}}
    if method == "tools/call":
        return call(params)
    results = {
        "resources/list": {"resources": [{"uri": f"{NAME}://one", "name": "one"}]},
        "resources/templates/list": {
            "resourceTemplates": [{"uriTemplate": f"{NAME}://page/{{n}}", "name": "page"}]
        },
        "resources/read": {"contents": [{"uri": params.get("uri"), "text": f"From {NAME}."}]},
        "prompts/list": {"prompts": [{"name": "greet"}]},
        "prompts/get": {"messages": [{"role": "user", "content": text(NAME)["content"][0]}]},
    }
    if Path(f"{NAME}.results").exists():
        results |= json.loads(Path(f"{NAME}.results").read_text())
    unknown = {"error": {"code": -32601, "message": "Method not found"}}
    return {"result": results[method]} if method in results else unknown


def reply(message):
    send(id=message["id"], **answer(message["method"], message.get("params", {})))


for line in sys.stdin:
    message = json.loads(line)
    with Path(f"{NAME}.log").open("a") as log:
        print(json.dumps(message | {"pid": os.getpid(), "line": line}), file=log)
    if message["method"] == "server/discover" and "strict" in sys.argv:
        sys.exit("expected initialize")
    if "id" in message:
        threading.Thread(target=reply, args=(message,), daemon=True).start()
