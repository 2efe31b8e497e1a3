"""What the tests that run `stepwell` in a scratch folder share."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | {
    "CUDA_VISIBLE_DEVICES": ""
}


class CommandCase(unittest.TestCase):
    folder: Path
    program = BUILD / "bin/stepwell"

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="stepwell test ")
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)

    @classmethod
    def call(cls, *words: object, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = [str(word) for word in words]
        environment = ENVIRONMENT | {"TMPDIR": str(cls.folder)}
        return subprocess.run(command, cwd=cls.folder, env=environment, input=given, capture_output=True, check=False)

    @classmethod
    def output(cls, *words: object) -> str:
        done = cls.call(*words)
        assert done.returncode == 0, (words, done.stdout, done.stderr)
        return done.stdout.decode()

    def stepwell(self, *words: object, status: int = 0, given: bytes = b"") -> str:
        """Standard output, and then standard error."""
        done = self.call(self.program, *words, given=given)
        self.assertEqual(done.returncode, status, f"{words}\n{done.stderr.decode()}")
        return done.stdout.decode() + done.stderr.decode()

    def json(self, *words: object, status: int = 0, given: bytes = b"") -> dict[str, Any]:
        result: dict[str, Any] = json.loads(self.stepwell(*words, "--json", status=status, given=given).split("\n")[0])
        return result

    def changes(self, *words: object) -> list[tuple[str, str, str]]:
        """The rows of a diff that differ."""
        rows = self.json("diff", *words)["rows"]
        return [
            (row["kind"], (row["before"] or "").strip(), (row["after"] or "").strip())
            for row in rows
            if row["kind"] != "same"
        ]
