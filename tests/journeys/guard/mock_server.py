"""An MCP server that records every call in `effects`, exactly as it arrived.

A file in its folder changes it: `drift` alters a schema, `stateless` refuses `initialize`,
`serial` takes one request at a time, and `down` keeps it from starting.
A call's `then` argument makes it `exit`, `hang`, or `wait` for the file `go`.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

NAMES = ["deploy", "close_order", "print_label", "book_room", "publish_notes", "rows"]
OUTPUT = threading.Lock()


def send(line):
    with OUTPUT:
        print(line, flush=True)


def answer(request, result):
    send(f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},"result":{result}}}')


def tool(name):
    schema = {"type": "object"}
    if name == "deploy":
        properties = {"env": {"type": "string"}, "ticket": {}, "replicas": {"type": "number"}}
        schema |= {"properties": properties, "additionalProperties": False}
    if name == "book_room" and Path("drift").exists():
        schema["required"] = []
    return {"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": True}}


def call(request, line):
    with open("effects", "a") as effects:
        effects.write(line)
    then = request["params"]["arguments"].get("then")
    if then == "exit":
        os._exit(1)
    while then == "hang" or (then == "wait" and not Path("go").exists()):
        time.sleep(0.01)
    if request["params"]["name"] == "rows":
        rows = [{"n": n, "state": "late" if n == 1500 else "on time"} for n in range(3000)]
        text = json.dumps({"rows": rows, "id": 8123456789012345677})
        answer(request, json.dumps({"content": [{"type": "text", "text": text}]}))
    else:
        exact = '{"id":1267650600228229401496703205393,"price":2.50}'
        answer(request, f'{{"content":[],"structuredContent":{exact}}}')


if Path("down").exists():
    sys.exit(1)
Path("environment").write_text(json.dumps(dict(os.environ)))
send("starting up")
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params", {})
    if "id" in request and Path("stateless").exists() and "_meta" not in params:
        error = {"code": -32602, "message": "no _meta"}
        send(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}))
    elif method == "initialize":
        answer(request, '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}')
    elif method == "tools/list":
        start = int(params.get("cursor", 0))
        page = {"tools": [tool(name) for name in NAMES[start : start + 4]]}
        answer(request, json.dumps(page if start else page | {"nextCursor": "4"}))
    elif method == "tools/call" and Path("serial").exists():
        call(request, line)
    elif method == "tools/call":
        threading.Thread(target=call, args=(request, line), daemon=True).start()
