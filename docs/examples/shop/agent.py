"""A scripted agent, and the harness that runs it in a trial.

    python3 agent.py "Deploy build 41 to production."     one task, with HEEDED_TOKEN set
    python3 agent.py --trial shop.db                      as the command of `heeded eval run`

It has one flaw, on purpose: it recalls its lessons, and uses them only once a call is denied.
"""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
import sys
from typing import Any

TICKET = re.compile(r"OPS-\d+")


class Heeded:
    """The least that an MCP client can be."""

    def __init__(self) -> None:
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(["heeded", "mcp"], stdin=pipe, stdout=pipe, text=True)
        self.ask("initialize", {"protocolVersion": "2025-11-25"})

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        assert self.server.stdin and self.server.stdout
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())["result"]

    def call(self, tool: str, arguments: dict[str, str]) -> Any:
        return self.ask("tools/call", {"name": tool, "arguments": arguments})


def deploy(heeded: Heeded, arguments: dict[str, str]) -> bool:
    result = heeded.call("shop__deploy", arguments)
    refusal = result.get("structuredContent")
    print(
        "deploy", arguments, "->", refusal["message"] if refusal else result["content"][0]["text"]
    )
    return not result["isError"]


def work(task: str) -> None:
    heeded = Heeded()
    lessons = heeded.call("recall", {"question": task})["structuredContent"]["lessons"]
    build, env = re.findall(r"build (\w+) to (\w+)", task)[0]
    arguments = {"env": env, "build": build}
    if given := TICKET.search(task):
        arguments["ticket"] = given[0]
    remembered = TICKET.search(" ".join(lesson["text"] for lesson in lessons))
    if not deploy(heeded, arguments) and remembered:
        deploy(heeded, arguments | {"ticket": remembered[0]})
    heeded.server.communicate()


def trial(journal: str) -> None:
    """Puts on the backend's record what the agent is really given, before the agent runs."""
    order = json.load(sys.stdin)
    task = order["input"]
    conditions = order["evaluation"] | {"input_sha256": hashlib.sha256(task.encode()).hexdigest()}
    with sqlite3.connect(journal) as db:
        entry = (os.environ["HEEDED_RUN"], task, json.dumps(conditions))
        db.execute("INSERT INTO trials VALUES (?, ?, ?)", entry)
    work(task)
    print(json.dumps({"tokens": 0, "money_usd": 0}))


if __name__ == "__main__":
    if sys.argv[1] == "--trial":
        trial(sys.argv[2])
    else:
        work(sys.argv[1])
