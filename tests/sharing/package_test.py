"""The .deb, unpacked into a folder of its own."""

import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import BUILD, CommandCase


class Package(CommandCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.output(
            "cpack",
            "--config",
            BUILD / "CPackConfig.cmake",
            "-B",
            cls.folder,
            "-D",
            "CPACK_DEBIAN_COMPRESSION_TYPE=gzip",
        )
        [cls.package] = cls.folder.glob("stepwell_*.deb")
        cls.output("dpkg-deb", "--extract", cls.package, "root")
        cls.usr = cls.folder / "root/usr"

    def test_it_declares_what_it_needs(self):
        needs = self.output("dpkg-deb", "--field", self.package, "Depends")
        for name in ("libllvm22", "libclang-cpp22", "libqt6widgets6", "libgvc6", "qt6-qpa-plugins"):
            self.assertIn(name, needs)

    def test_each_language_runs_and_the_window_draws(self):
        for sample in ("blur.pipe", "wavefront.c", "affine_blur.mlir"):
            self.output(
                self.usr / "bin/stepwell", "export", self.usr / "share/stepwell/samples" / sample, "-o", "page.html"
            )
            self.assertIn("no GPU times", (self.folder / "page.html").read_text())

    def test_its_lessons_are_its_own_and_not_the_checkouts(self):
        lesson = self.usr / "share/stepwell/resources/lessons/01-blocks.md"
        lesson.write_text(lesson.read_text().replace("1.5f", "7.25f"))
        self.assertIn("7.25f", self.output(self.usr / "bin/stepwell", "grade", "blocks"))

    def test_the_manual_and_the_completions_follow_the_help(self):
        self.assertIn(r"\-\-max\-seconds", self.output("zcat", self.usr / "share/man/man1/stepwell.1.gz"))
        script = 'source "$0"; COMP_WORDS=(stepwell "$@"); COMP_CWORD=$#; _stepwell; echo "${COMPREPLY[@]}"'
        completions = self.usr / "share/bash-completion/completions/stepwell"
        for words, completed in [
            (["gr"], "grade"),
            (["run", "--cou"], "--counters"),
            (["ide", "--les"], "--lesson"),
            (["run", "x"], ""),
        ]:
            self.assertEqual(self.output("bash", "-c", script, completions, *words).strip(), completed)


if __name__ == "__main__":
    unittest.main()
