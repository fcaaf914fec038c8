"""Heeded against the real mem0ai package: mem0_library.py HEEDED

Mem0's open-source `Memory` runs on a local Qdrant, with a scripted embedder on loopback. The package
has no REST server, so two routes here pass requests to `Memory.search` and `Memory.get`, as those of
Mem0's own server do. The hosted service's routes lead there too, so that Heeded's requests can be
compared with those of Mem0's `MemoryClient`.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from pathlib import Path

HEEDED = os.path.abspath(sys.argv[1])
DIMENSIONS = 512
TICKET = "A deploy needs a ticket."
DRAIN = 'Drain the café\'s "jobs" queue before a deploy.\nThen wait.'
FREEZE = "No deploy on a Friday."


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(None)

    def do_POST(self):
        self.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def reply(self, body):
        answer = json.dumps(self.answer(body)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


class Embedder(Handler):
    """Texts are as near as the words that they share."""

    def answer(self, body):
        data = []
        for index, text in enumerate(body["input"]):
            vector = [0.0] * DIMENSIONS
            for word in re.findall(r"\w+", text.lower()):
                vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
            data.append({"index": index, "embedding": vector})
        return {"data": data}


class Routes(Handler):
    def answer(self, body):
        if self.path == "/v1/ping/":
            return {"org_id": "o", "project_id": "p", "user_email": "ann@example.com"}
        self.server.requests.append((self.command, self.path, self.headers["Authorization"], body))
        if body is None:
            return self.server.memory.get(self.path.strip("/").split("/")[-1])
        found = self.server.memory.search(**body)
        while self.server.to_delete_after_search:
            self.server.memory.delete(self.server.to_delete_after_search.pop())
        return found


def serve(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def stay_on_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError(f"this test does not leave the machine, but looked up {arguments[0]}")


def heeded(project, *words):
    environment = {"HEEDED_HOME": os.path.abspath("home"), "MEM0_API_KEY": "key"}
    command = [HEEDED, "--json", "--project", project, *words]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done
    return json.loads(done.stdout)


def texts(answer):
    return sorted(lesson["text"] for lesson in answer["lessons"])


def recall(url, location, hosted="false"):
    Path("heeded.toml").write_text(f"""
        surface."agent.recall".corpora = ["notes"]
        corpus.notes = {{ provider = "mem0", location = "{location}" }}
        provider.mem0 = {{ kind = "mem0", url = "{url}", hosted = {hosted} }}
    """)
    heeded("provider", "config", "apply", "heeded.toml")
    return texts(heeded("provider", "recall", "deploy"))


def imported(name, export):
    Path(name).write_text(json.dumps(export, indent=2) + "\n")
    return heeded(name, "import", name), texts(heeded(name, "lessons"))


def open_memory():
    from mem0 import Memory

    model = {"api_key": "none", "openai_base_url": serve(HTTPServer(("127.0.0.1", 0), Embedder))}
    store = {"path": "qdrant", "embedding_model_dims": DIMENSIONS}
    return Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "embedder": {"provider": "openai", "config": model},
            "llm": {"provider": "openai", "config": model},
        }
    )


def add(memory, text, **settings):
    return memory.add(text, infer=False, **settings)["results"][0]["id"]


def check_exports(memory):
    of_ann = memory.get_all(filters={"user_id": "ann"}, show_expired=True)
    report, lessons = imported("all.json", of_ann)
    assert (lessons, report["skipped"]) == ([TICKET, DRAIN], 1), (lessons, report)
    assert imported("all.json", of_ann)[0]["unchanged"] == 2

    _, lessons = imported("found.json", memory.search("deploy", filters={"user_id": "ann"}))
    assert lessons == [TICKET, DRAIN], lessons
    _, lessons = imported("one.json", memory.get(add(memory, FREEZE, user_id="cy")))
    assert lessons == [FREEZE], lessons
    _, lessons = imported("users.json", memory.get_all(filters={"agent_id": "coder"}))
    assert lessons == [f"User ann: {TICKET}", f"User bob: {FREEZE}"], lessons

    # What `get_all` has left out by default must not be taken for deleted.
    for number in range(25):
        add(memory, f"Shelf {number} is checked on day {number}.", user_id="dee")
    imported("many.json", memory.get_all(filters={"user_id": "dee"}, top_k=100))
    report, lessons = imported("many.json", memory.get_all(filters={"user_id": "dee"}))
    assert (len(lessons), report["retired"]) == (25, 0), report


def check_provider(memory):
    from mem0 import MemoryClient

    server = ThreadingHTTPServer(("127.0.0.1", 0), Routes)
    server.memory, server.requests, server.to_delete_after_search = memory, [], []
    url = serve(server)
    assert recall(url, "ann") == [TICKET, DRAIN]
    assert recall(url, "agent_id:coder") == [TICKET, FREEZE]
    assert recall(url, "nobody") == []
    server.to_delete_after_search.append(add(memory, "Deploy by hand.", run_id="r1"))
    assert recall(url, "run_id:r1") == [FREEZE]

    server.requests.clear()
    assert recall(url, "bob", hosted="true") == [FREEZE]
    ours = server.requests.copy()
    server.requests.clear()
    client = MemoryClient(api_key="key", host=url)
    found = client.search("deploy", filters={"user_id": "bob"}, top_k=ours[0][3]["top_k"])
    client.get(found["results"][0]["id"])
    assert ours == server.requests, (ours, server.requests)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    # Mem0 reads these when it is imported.
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder, "no_proxy": "127.0.0.1"}
    sys.addaudithook(stay_on_loopback)
    memory = open_memory()
    add(memory, TICKET, user_id="ann", agent_id="coder", metadata={"team": "shop"})
    memory.update(add(memory, "Drain.", user_id="ann", expiration_date="2999-01-01"), DRAIN)
    add(memory, "Deploy from the old branch.", user_id="ann", expiration_date="2001-01-01")
    memory.delete(add(memory, "Deploy without tests.", user_id="ann"))
    add(memory, FREEZE, user_id="bob", agent_id="coder", run_id="r1")
    check_exports(memory)
    check_provider(memory)
print("Mem0's exports, answers and requests are as Heeded expects.")
