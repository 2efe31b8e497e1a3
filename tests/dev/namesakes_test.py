"""The linter's search for two types of one name."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

from namesakes import namesakes_in

TEXT = """\
namespace outer {
class Declared;
namespace {
struct Private {};
}  // namespace
namespace INNER {
struct Apart {};
}  // namespace INNER
class Shared : public Base {
};
}  // namespace outer
"""


class Namesakes(unittest.TestCase):
    def test_only_definitions_that_the_linker_would_mix_count(self):
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("a", "b")]
            for path in files:
                path.write_text(TEXT.replace("INNER", path.name))
            self.assertEqual(namesakes_in(files), {"outer::Shared": files})


if __name__ == "__main__":
    unittest.main()
