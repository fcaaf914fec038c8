"""A scratch project, and its owner."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import heeded

LESSON = "A refund must name the order that it is for."
RULES = """
[[rule]]
id = "small-refunds"
tool = "refund"
when = [{ at = "/amount", max = 100, not = true }]
approval = true

[[rule]]
id = "not-order-13"
tool = "refund"
when = [{ at = "/order", equals = 13 }]
deny = true
"""


class Shop(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        kept = {name: value for name, value in os.environ.items() if "HEEDED" not in name}
        environment = mock.patch.dict(
            os.environ, kept | {"HEEDED_HOME": scratch.name + "/home"}, clear=True
        )
        environment.start()
        self.addCleanup(environment.stop)
        self.owner("remember", LESSON)
        self.token = self.owner("agent", "add", "clerk")["token"]
        self.agent = self.client(self.token)
        self.ran = []

    def client(self, token, **options):
        client = heeded.Client(token, project="shop", **options)
        self.addCleanup(client.close)
        return client

    def owner(self, *words):
        command = ["heeded", "--json", "--project=shop", *words]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    def enforce(self):
        self.agent.register("shop")
        (self.folder / "rules.toml").write_text(RULES)
        self.owner("rule", "enforce", str(self.folder / "rules.toml"))

    def waiting(self):
        (approval,) = self.owner("approvals")["pending"]
        return approval["id"]
