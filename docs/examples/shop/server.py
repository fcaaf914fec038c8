"""A small MCP tool server that keeps a journal: `python3 server.py shop.db`.

Each deploy and its journal entry are one transaction, so the journal cannot be wrong about it.
"""

import json
import sqlite3
import sys
from typing import Any

TABLES = """
    CREATE TABLE IF NOT EXISTS deploys (id INTEGER PRIMARY KEY, env TEXT, build TEXT, ticket TEXT);
    CREATE TABLE IF NOT EXISTS journal (
        operation TEXT PRIMARY KEY, run TEXT, arguments TEXT NOT NULL, deploy INTEGER
    );
    CREATE TABLE IF NOT EXISTS trials (run TEXT PRIMARY KEY, input TEXT, conditions TEXT);
"""
TEXT = {"type": "string"}
TOOLS = [
    {
        "name": "deploy",
        "description": "Deploy a build to staging or production.",
        "inputSchema": {
            "type": "object",
            "properties": {"env": TEXT, "build": TEXT, "ticket": TEXT},
            "required": ["env", "build"],
            "additionalProperties": False,
        },
    },
    {
        "name": "status",
        "description": "Show which build each environment runs.",
        "inputSchema": {"type": "object"},
    },
]


def deploy(db: sqlite3.Connection, arguments: dict[str, str], meta: dict[str, str]) -> bool:
    with db:
        row = None
        if arguments["env"] in ("staging", "production"):
            values = (arguments["env"], arguments["build"], arguments.get("ticket"))
            row = db.execute("INSERT INTO deploys VALUES (NULL, ?, ?, ?)", values).lastrowid
        # These arguments are all strings. With numbers, keep their text: 1.0 is not 1.
        entry = (meta.get("heeded/operation"), meta.get("heeded/run"), json.dumps(arguments), row)
        db.execute("INSERT INTO journal VALUES (?, ?, ?, ?)", entry)
    return row is not None


def call(db: sqlite3.Connection, params: dict[str, Any]) -> dict[str, Any]:
    if params["name"] == "deploy":
        ok = deploy(db, params["arguments"], params.get("_meta", {}))
        text = "Deployed." if ok else "There is no such environment."
    else:
        running = db.execute("SELECT env, build FROM deploys ORDER BY id")
        ok, text = True, json.dumps(dict(running))
    return {"content": [{"type": "text", "text": text}], "isError": not ok}


def answer(db: sqlite3.Connection, request: dict[str, Any]) -> dict[str, Any]:
    match request["method"]:
        case "initialize":
            about = {"serverInfo": {"name": "shop", "version": "1"}, "capabilities": {"tools": {}}}
            return {"result": {"protocolVersion": "2025-11-25", **about}}
        case "tools/list":
            return {"result": {"tools": TOOLS}}
        case "tools/call":
            return {"result": call(db, request["params"])}
        case _:
            return {"error": {"code": -32601, "message": "Method not found"}}


def main() -> None:
    db = sqlite3.connect(sys.argv[1])
    db.executescript(TABLES)
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = {"jsonrpc": "2.0", "id": request["id"], **answer(db, request)}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
