"""Both official SDKs' servers behind the guard, over HTTP and TLS: remote_upstreams.py HEEDED"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
HEEDED = os.path.abspath(sys.argv[1])
PYTHON = [sys.executable, HERE / "python_server.py"]
TYPESCRIPT = ["node", HERE / "typescript_server.mjs"]
NEW_KEY = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
FOR_LOCALHOST = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"


def heeded(*words, lines=(), **variables):
    environment = {"HEEDED_HOME": "home"} | variables
    text = "".join(json.dumps({"jsonrpc": "2.0"} | line) + "\n" for line in lines)
    done = subprocess.run(
        [HEEDED, "--json", *words],
        input=text,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def check(name, program, form, tls=()):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([*program, str(port), form, *tls])
    try:
        while server.poll() is None and not is_listening(port):
            time.sleep(0.05)
        add = ["server", "add", name, "--upstream-url"]
        add.append(f"{'https' if tls else 'http'}://localhost:{port}/mcp")
        trust = {"SSL_CERT_FILE": "root.crt"} if tls else {}
        if tls:
            assert "certificate" in heeded(*add)[0]["message"]
        added = heeded(*add, **trust)[0]
        assert added["ok"], added
        call = {
            "name": f"{name}__add",
            "arguments": {"a": 2, "b": 3},
            "_meta": {"progressToken": "p"},
        }
        lines = [
            {"id": 1, "method": "initialize"},
            {"id": 2, "method": "tools/call", "params": call},
        ]
        token = heeded("agent", "add", name)[0]["token"]
        opened, *progress, answer = heeded("mcp", lines=lines, HEEDED_TOKEN=token, **trust)
        assert f"`{name}__` says:\nAdd small numbers." in opened["result"]["instructions"], opened
        assert answer["result"]["content"][0]["text"] == "5", answer
        assert [it["params"]["progressToken"] for it in progress] == ["p"] * (form == "sse"), (
            progress
        )
        print("ok", name)
    finally:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for words in (
        "-subj /CN=root -keyout root.key -out root.crt",
        f"-subj /CN=localhost -CA root.crt -CAkey root.key -keyout key -out crt {FOR_LOCALHOST}",
    ):
        subprocess.run(f"{NEW_KEY} {words}".split(), check=True, capture_output=True)
    check("python-sse-tls", PYTHON, "sse", ("crt", "key"))
    check("python-json", PYTHON, "json")
    check("typescript-sse", TYPESCRIPT, "sse")
    check("typescript-json", TYPESCRIPT, "json")
