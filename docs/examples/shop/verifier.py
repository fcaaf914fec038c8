"""Reads the shop's journal back for Heeded: `python3 verifier.py shop.db`.

It takes only ids from the question. Every argument and effect in its answer is the journal's.
"""

import json
import sqlite3
import sys
from pathlib import Path
from typing import Any


def record(db: sqlite3.Connection, operation: str) -> dict[str, Any]:
    sql = "SELECT arguments, deploy FROM journal WHERE operation = ?"
    match db.execute(sql, [operation]).fetchone():
        case None:
            # This server answers at once. One that queues work would have to say "pending".
            return {"operation": operation, "status": "absent"}
        case (_, None):
            return {"operation": operation, "status": "failed"}
        case entry:
            arguments, deploy = entry
            row = db.execute("SELECT env, build FROM deploys WHERE id = ?", [deploy]).fetchone()
            sent = json.loads(arguments)
            return {
                "operation": operation,
                "status": "succeeded",
                "arguments": sent,
                "effect_ref": f"deploys/{deploy}",
                "state_ok": row == (sent["env"], sent["build"]),
            }


def main() -> None:
    db = sqlite3.connect(f"{Path(sys.argv[1]).resolve().as_uri()}?mode=ro", uri=True)
    inquiry = json.load(sys.stdin)
    asked = {it["operation"] for it in inquiry["operations"]}
    of_run = db.execute("SELECT operation FROM journal WHERE run = ?", [inquiry["run"]])
    operations = sorted(asked | {operation for (operation,) in of_run})
    answer: dict[str, Any] = {"operations": [record(db, it) for it in operations], "complete": True}
    trials = db.execute("SELECT input, conditions FROM trials WHERE run = ?", [inquiry["run"]])
    for task, conditions in trials:
        answer |= {"evaluation_input": task, "evaluation": json.loads(conditions)}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
