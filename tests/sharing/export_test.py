"""`stepwell export`, as headless Chromium reads its page."""

import base64
import sys
import unittest
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from command_case import ROOT, CommandCase

MARKUP = "</p></pre><script>document.title='ran'</script><img src=x onerror=alert(1)>&amp;"
OFFLINE = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [own[attribute] for _, own in self.tags if attribute in own]

    def words_of_pictures(self):
        pictures = [ElementTree.fromstring(base64.b64decode(own.split(",")[1])) for own in self.values("src")]
        return [" ".join("".join(picture.itertext()).split()) for picture in pictures]


class Export(CommandCase):
    def page(self, *words):
        self.assertEqual(self.json("export", *words, "-o", "page.html")["file"], "page.html")
        done = self.call(
            "chromium",
            *OFFLINE,
            f"--user-data-dir={self.folder}/browser",
            "--dump-dom",
            (self.folder / "page.html").as_uri(),
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return Page(done.stdout.decode())

    def test_it_has_each_pass_with_its_reasons_the_pictures_and_the_run(self):
        program = [ROOT / "samples/blur.pipe", "--set", "rows=4"]
        page, report = self.page(*program), self.json("report", *program)
        self.assertEqual(
            [own[5:] for own in page.values("id") if own.startswith("pass-")],
            [own["name"] for own in report["passes"] if own["name"] != "source"],
        )
        for words in [*(own["message"] for own in report["remarks"]), "barrier shared", "rows = 4", "no GPU times"]:
            self.assertIn(words, page.text)
        self.assertEqual(["bx" in own for own in page.words_of_pictures()], [True, True, True])
        self.assertLessEqual({own[1:] for own in page.values("href")}, set(page.values("id")))
        self.assertNotIn(str(ROOT), page.text + "".join(page.words_of_pictures()))

    def test_the_users_text_stays_text(self):
        name = '<i>"&.c'
        source = (ROOT / "samples/wavefront.c").read_text().replace("/ 3;", f"/* {MARKUP} */ / 3;")
        (self.folder / name).write_text(source)
        page = self.page(name, "--no-run")
        self.assertIn(MARKUP, page.text)
        self.assertIn(name, page.text)
        self.assertEqual({"script", "i"} & {tag for tag, _ in page.tags}, set())
        self.assertTrue(all(name in own for own in page.words_of_pictures()))
        self.assertNotIn("run", page.values("id"))

    def test_a_fault_or_a_failed_pass_is_on_the_page(self):
        self.assertIn("error: race", self.page(ROOT / "samples/false_claim.mlir").text)
        page = self.page(ROOT / "samples/blur.pipe", "--set", "rows=64")
        self.assertIn("pass-infer-bounds", page.values("id"))
        self.assertIn("allows 1024", page.text)

    def test_a_refusal_writes_nothing(self):
        (self.folder / "bad.pipe").write_text("out(x) = ;")
        self.assertIn("bad.pipe:1:10: error", self.stepwell("export", "bad.pipe", "-o", "none.html", status=2))
        self.assertFalse((self.folder / "none.html").exists())
        self.stepwell("export", "bad.pipe", "-o", "bad.pipe", status=2)
        self.assertEqual((self.folder / "bad.pipe").read_text(), "out(x) = ;")


if __name__ == "__main__":
    unittest.main()
