"""The lint cache must never hide a finding. A script stands in for clang-tidy, and the real compiler lists headers."""

import json
import os
import shlex
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STEPWELL_BINARY_DIR", ROOT / "build"))
sys.path.insert(0, str(ROOT / "tools"))
import tidy  # noqa: E402

LINTER = """#!/bin/sh
[ "$1" = --version ] && echo 1 && exit
echo ran >>runs
! grep -q finding "a header.h"
"""


class TidyCacheTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="with space ")
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name).resolve()
        self.source = self.root / "a.cpp"
        self.source.write_text('#include "a header.h"\n')
        (self.root / "a header.h").write_text("")
        (self.root / "linter").write_text(LINTER)
        (self.root / "linter").chmod(0o755)
        self.configure()

    def configure(self, *flags):
        compiler = next(iter(tidy.read_units(BUILD).values())).compiler
        command = shlex.join([compiler, *flags, "-o", "a.o", "-c", str(self.source)])
        entry = {"directory": str(self.root), "file": str(self.source), "command": command}
        (self.root / "compile_commands.json").write_text(json.dumps([entry]))

    def lint(self):
        """Whether the file passed, and how often the linter has run so far."""
        tidy.file_digest.cache_clear()
        passed = tidy.Tidy(str(self.root / "linter"), self.root, self.root, self.root / "cache").passes([self.source])
        return passed, len((self.root / "runs").read_text().split())

    def test_a_clean_file_is_checked_once(self):
        self.assertEqual([self.lint(), self.lint()], [(True, 1), (True, 1)])

    def test_a_finding_in_a_header_is_found_every_time(self):
        self.lint()
        (self.root / "a header.h").write_text("// finding\n")
        self.assertEqual([self.lint(), self.lint()], [(False, 2), (False, 3)])

    def test_new_flags_and_new_checks_count_as_changes(self):
        self.lint()
        self.configure("-DOTHER")
        self.assertEqual(self.lint(), (True, 2))
        (self.root / ".clang-tidy").write_text("Checks: misc-*\n")
        self.assertEqual(self.lint(), (True, 3))


if __name__ == "__main__":
    unittest.main()
