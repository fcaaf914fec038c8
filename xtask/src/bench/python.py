"""Prints how many milliseconds each recall and each guarded call took."""

import json
import sys
import timeit

import heeded

binary, token, count = sys.argv[1:]
with heeded.Client(token, home="home", project="bench", binary=binary) as agent:

    @agent.guard
    def refund(order: int) -> int:
        return order

    agent.register("shop")
    assert agent.recall("refund order 7").lessons
    works = (lambda: agent.recall("refund order 7"), lambda: refund(7))
    seconds = [timeit.repeat(work, repeat=int(count), number=1) for work in works]
    print(json.dumps([[1000 * time for time in times] for times in seconds]))
