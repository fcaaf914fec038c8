"""An MCP server with the habits of real ones. It records each finished write in `effects`.

With `http`, it listens on a port that it prints, and forgets its session when `forget` exists.
It takes no call while `busy` exists.
A call can make it `wait` for the file `go`.
One that makes it `jam` starts a helper, which holds `lock` and ignores all but SIGKILL.
Over HTTP, one that makes it `fall silent` gets no answer, and `closed` appears when it hangs up.
"""

import fcntl
import json
import subprocess
import sys
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ANY = {"type": "object"}
PAIR = {"type": "array", "items": [{"type": "string"}, {"type": "number"}]}
OLD = {"properties": {"pair": PAIR, "n": {"minimum": 0, "exclusiveMinimum": True}}}
TOOLS = [
    {"name": "pay", "inputSchema": ANY, "_meta": {"anthropic/requiresUserInteraction": True}},
    {"name": "old", "inputSchema": ANY | OLD},
    {"name": "broken", "inputSchema": {"type": 7}},
    {"name": "files." + "x" * 60, "inputSchema": ANY},
]


def jam():
    with open("lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        helper = ["sh", "-c", "trap '' HUP INT TERM; : >jammed; exec sleep 300"]
        subprocess.run(helper, pass_fds=[lock.fileno()], check=False)


def messages_for(request):
    params = request.get("params", {})
    then = params.get("arguments", {}).get("then")
    if request["method"] == "initialize":
        result = {"protocolVersion": "2025-11-25", "instructions": "Pay in euros."}
    elif request["method"] == "tools/list":
        result = {"tools": TOOLS}
    elif then == "hang":
        time.sleep(1000)
    elif then == "jam":
        return jam()
    elif then in ("ask", "defer") and params.get("requestState") != "half way":
        asked = {"sure": {"method": "elicitation/create"}} if then == "ask" else {}
        result = {
            "resultType": "input_required",
            "requestState": "half way",
            "inputRequests": asked,
        }
    else:
        with open("effects", "a") as effects:
            print(json.dumps(params), file=effects)
        if token := params["_meta"].get("progressToken"):
            news = {"progressToken": token, "progress": 1}
            yield {"jsonrpc": "2.0", "method": "notifications/progress", "params": news}
        while then == "wait" and not Path("go").exists():
            time.sleep(0.01)
        if then == "fall silent":
            return
        result = {"content": [{"type": "text", "text": "Paid."}]}
    yield {"jsonrpc": "2.0", "id": request["id"], "result": result}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = "second" if Path("forget").exists() else "first"
        if self.headers["Authorization"] != "Bearer hunter2":
            return self.send_error(401)
        if request["method"] != "initialize" and self.headers["Mcp-Session-Id"] != session:
            return self.send_error(404)
        if request["method"] == "tools/call" and Path("busy").exists():
            return self.send_error(429)
        messages = list(messages_for(request)) if "id" in request else []
        if "drop" in json.dumps(request):
            return self.connection.close()
        self.send_response(200 if "id" in request else 202)
        self.send_header("Mcp-Session-Id", session)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for message in messages:
            self.wfile.write(f": wait\r\n\r\ndata: {json.dumps(message)}\r\n\r\n".encode())
        if "fall silent" in json.dumps(request):
            with suppress(ConnectionResetError):
                self.rfile.read()
            Path("closed").touch()

    def log_message(self, *_):
        pass


if Path("lock").exists():
    # Like a server that needs a port, it cannot start beside what an earlier one has left.
    with open("lock") as earlier:
        fcntl.flock(earlier, fcntl.LOCK_EX)
if "http" in sys.argv:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
for request in map(json.loads, sys.stdin):
    for message in messages_for(request) if "id" in request else []:
        print(json.dumps(message), flush=True)
