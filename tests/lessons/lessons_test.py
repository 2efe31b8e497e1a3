"""The lessons that ship, and `stepwell grade`."""

import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import ROOT, CommandCase

ANSWERS = Path(__file__).with_name("answers")
BANKS = (ANSWERS / "06-banks.pipe").read_text()
LESSON = """\
<!-- stepwell-lesson 1 -->
# Mine
## Do it
```step
file: a.pipe
goal: kernels == 1
```
```pipe file=a.pipe
output out[8];
out(x) = x;
```
"""


class Grading(CommandCase):
    def grade(self, text, *flags, status=1):
        (self.folder / "mine.pipe").write_text(text)
        return self.json("grade", "banks", "mine.pipe", *flags, status=status)["solutions"][0]

    def test_each_model_answer_passes_and_each_starting_point_fails(self):
        lessons = sorted((ROOT / "resources/lessons").glob("*.md"))
        self.assertEqual(len(lessons), 10)
        for lesson in lessons:
            with self.subTest(lesson.stem):
                [answer] = ANSWERS.glob(f"{lesson.stem}.*")
                self.stepwell("grade", lesson, answer)
                start = self.folder / f"start{answer.suffix}"
                start.write_text(self.stepwell("grade", lesson))
                # It must fail for what the lesson teaches, and not for a slip in its text.
                self.stepwell("passes", start)
                [own] = self.json("grade", lesson, start, status=1)["solutions"]
                self.assertTrue(own["goals"] or own["problem"].startswith("race"), own)

    def test_goals_that_are_met_do_not_excuse_another_output(self):
        self.assertIn("not the same", self.grade(BANKS.replace("tile(y, x)", "tile(x, y)"))["problem"])
        self.assertIn("keep its name", self.grade(BANKS.replace("out[n, n]", "out[n, 32]"))["problem"])

    def test_sizes_are_the_lessons(self):
        direct = BANKS[: BANKS.index("tile.compute_at")].replace("= 128", "= 32")
        self.assertEqual(
            [(own["value"], own["met"]) for own in self.grade(direct)["goals"]], [(0, True), (18432, False)]
        )

    def test_a_spent_budget_is_no_mark(self):
        slow = BANKS.replace(
            "tile(x, y) = in(x, y);", "rdom r(0, 90000000);\ntile(x, y) = in(x, y);\ntile(x, y) += r * 0.0f;"
        )
        self.assertEqual(self.grade(slow, "--max-seconds", "2", status=4)["mark"], "unknown")

    def test_a_folder_is_graded_whole_whatever_is_in_it(self):
        for name, text in {"a/x.pipe": BANKS, "b.pipe": "out(x) = ;", "c.pipe": "\0", "notes.txt": ""}.items():
            (self.folder / "class" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "class" / name).write_text(text)
        (self.folder / "class/d.pipe").symlink_to("gone")
        solutions = self.json("grade", "6", "class", status=1)["solutions"]
        self.assertEqual([own["mark"] for own in solutions], ["pass", "fail", "fail", "fail"])
        self.assertEqual(solutions[1]["line"], 1)
        self.assertIn("1 of 4 solutions pass", self.stepwell("grade", "6", "class", status=1))

    def test_a_mistake_in_a_lesson_is_refused_at_its_line(self):
        for old, new, said in [
            ("lesson 1", "lesson 2", ":1:1: error: this lesson is in a format of a newer"),
            ("kernels ==", "kernel ==", "did you mean 'kernels'?"),
            ("== 1", "< 1", ":6:1: error: a goal is"),
            ("== 1", "== 1k", ":6:1: error: a goal is"),
            ("goal:", "gaol:", ":6:1: error: a step has no setting"),
            ("file: a.pipe", "file: b.pipe", ":3:1: error: the lesson has no program b.pipe"),
            ("file=a.pipe", "file=../a.pipe", ":8:1: error: '../a.pipe' is no name"),
            ("x;\n```", "x;", ":8:1: error: this block is never closed"),
            ("goal: kernels == 1", "highlight: absent", ":3:1: error: no line of a.pipe"),
            ("goal: kernels == 1", "hint: none", ":3:1: error: this exercise has no goal"),
            ("= x;", "= y;", ":3:1: error: a.pipe cannot give the right outputs"),
            ("x;\n```", "x;\n```\n## More", ":12:1: error: the exercise must be the last"),
        ]:
            with self.subTest(new):
                (self.folder / "own.md").write_text(LESSON.replace(old, new))
                self.assertIn(said, self.stepwell("grade", "own.md", status=2))


if __name__ == "__main__":
    unittest.main()
