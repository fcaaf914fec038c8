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
import sys

import heeded

TICKET = re.compile(r"OPS-\d+")


def deploy(agent: heeded.Client, arguments: dict[str, str]) -> bool:
    try:
        result = agent.call("shop__deploy", arguments)
    except heeded.HeededError as refusal:
        print("deploy", arguments, "->", refusal.message)
        return False
    print("deploy", arguments, "->", result["content"][0]["text"])
    return not result["isError"]


def work(task: str) -> None:
    with heeded.Client() as agent:
        lessons = agent.recall(task).lessons
        build, env = re.findall(r"build (\w+) to (\w+)", task)[0]
        arguments = {"env": env, "build": build}
        if given := TICKET.search(task):
            arguments["ticket"] = given[0]
        remembered = TICKET.search(" ".join(lesson.text for lesson in lessons))
        if not deploy(agent, arguments) and remembered:
            deploy(agent, arguments | {"ticket": remembered[0]})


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
