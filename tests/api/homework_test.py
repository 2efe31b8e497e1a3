"""The examples, copied out of the tree and built against an installation, as docs/extending.md tells it."""

import shutil
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import BUILD, CommandCase


class Homework(CommandCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.output("cmake", "--install", BUILD, "--prefix", "installed")
        # An installation may be moved.
        cls.prefix = (cls.folder / "installed").rename(cls.folder / "moved")
        cls.program = cls.prefix / "bin/stepwell"
        cls.samples = cls.prefix / "share/stepwell/samples"
        cls.plugin = cls.build("plugin", "right") / "split_loops.so"

    @classmethod
    def build(cls, example, name, edit=lambda text: text):
        folder = cls.folder / name
        shutil.copytree(cls.prefix / "share/stepwell/examples" / example, folder)
        for source in folder.glob("*.cpp"):
            source.write_text(edit(source.read_text()))
        cache = dict(line.split("=", 1) for line in (BUILD / "CMakeCache.txt").read_text().split("\n") if "=" in line)
        [compiler] = [value for key, value in cache.items() if key.startswith("CMAKE_CXX_COMPILER:")]
        flags = [f"-DCMAKE_PREFIX_PATH={cls.prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"]
        if cache["STEPWELL_SANITIZE:BOOL"] == "ON":
            flags.append("-DCMAKE_CXX_FLAGS=-fsanitize=address,undefined")
        cls.output("cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build", *flags)
        cls.output("cmake", "--build", folder / "build")
        return folder / "build"

    def test_only_three_headers_are_installed(self):
        headers = sorted(path.name for path in self.prefix.rglob("*.h"))
        self.assertEqual(headers, ["compiler.h", "ir.h", "plugin.h"])

    def test_the_pass_changes_each_language_and_is_judged_right(self):
        for sample in ("sum_lanes.pipe", "gemm.c", "mapped_matmul.mlir"):
            words = (self.samples / sample, "--plugin", self.plugin, "--option", "split-loops.factor=2")
            self.assertIn(".group in", self.stepwell("diff", *words, "split-loops"), sample)
            self.assertEqual(self.json("check", *words)["verdict"], "ok")

    def test_a_forgotten_rest_is_found_and_blamed(self):
        wrong = self.build("plugin", "wrong", lambda text: text.replace("{whole_groups, rest}", "{whole_groups}"))
        verdict = self.json("check", self.samples / "sum_lanes.pipe", "--plugin", wrong / "split_loops.so", status=1)
        self.assertEqual(verdict["first_bad_pass"], "split-loops")

    def test_the_window_shows_it(self):
        self.stepwell("export", self.samples / "sum_lanes.pipe", "--plugin", self.plugin, "--no-run", "-o", "page.html")
        self.assertIn("runs 4 iterations at a time", (self.folder / "page.html").read_text())

    def test_a_source_file_cannot_load_one(self):
        source = self.folder / "sly.pipe"
        source.write_text(f"{(self.samples / 'sum_lanes.pipe').read_text()}// stepwell: --plugin right.so\n")
        self.assertIn("sly.pipe:", self.stepwell("passes", source, status=2))

    def test_another_program_lowers_with_the_library(self):
        lower = self.build("embed", "lower") / "lower"
        ptx = self.output(lower, self.samples / "mapped_matmul.mlir", self.plugin)
        self.assertIn("// split-loops\n", ptx)
        self.assertIn(".entry", ptx)


if __name__ == "__main__":
    unittest.main()
