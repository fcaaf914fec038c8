"""Registers a client's guarded tools, as the owner: python -m heeded register NAME MODULE:CLIENT"""

import argparse
import importlib
import sys

from . import HeededError


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m heeded", description=__doc__)
    parser.add_argument("command", choices=["register"])
    parser.add_argument("name", help="a name for this set of tools, such as shop")
    parser.add_argument("client", help="where the client is, such as refunds:agent")
    given = parser.parse_args()
    module, _, variable = given.client.partition(":")
    try:
        client = getattr(importlib.import_module(module), variable or "agent")
    except (ImportError, AttributeError) as cause:
        sys.exit(f"error: cannot find {given.client}: {cause}")
    try:
        print("Registered:", ", ".join(client.register(given.name)))
    except HeededError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
