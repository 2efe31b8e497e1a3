#include <QDir>

#include "tests/session/fixture.h"
#include "views/editor/document_model.h"
#include "views/editor/recovery_model.h"

namespace stepwell {
namespace {

using Files = SessionTest;

TEST_F(Files, ASaveKeepsTheMarkTheLineEndsAndBytesThatAreNotUtf8) {
  const std::string path = path_of("with space.pipe");
  write_file(path, "\xEF\xBB\xBF// caf\xE9\r\na\nb\r\n");
  Document document = Document::open(path);
  EXPECT_EQ(document.text(), "// caf\xE9\r\na\nb\r\n");
  EXPECT_EQ(document.line_end(), "\r\n");
  document.save(path, std::string(document.text()) + "c");
  EXPECT_EQ(read_file(path), "\xEF\xBB\xBF// caf\xE9\r\na\nb\r\nc");
}

TEST_F(Files, ADocumentTellsWhatHappenedOnDisk) {
  const std::string path = path_of("a.pipe");
  write_file(path, "one");
  Document document = Document::open(path);
  write_file(path, "one");
  EXPECT_EQ(document.disk_state(), Document::DiskState::Same);
  write_file(path, "two");
  EXPECT_EQ(document.disk_state(), Document::DiskState::Changed);
  QFile::remove(to_qt(path));
  EXPECT_EQ(document.disk_state(), Document::DiskState::Missing);

  EXPECT_THROW(document.save(path_of("no folder/b.pipe"), "three"), Error);
  EXPECT_EQ(document.path(), path);
  EXPECT_EQ(document.text(), "one");
}

TEST_F(Files, Utf16AndBinaryFilesAreRefusedRatherThanCorrupted) {
  EXPECT_THROW(Document::open(STEPWELL_SOURCE_DIR "/samples/photo.png"), Error);
  write_file(path_of("a.pipe"), "\xFF\xFE/");
  EXPECT_THROW(Document::open(path_of("a.pipe")), Error);
}

TEST_F(Files, ADraftIsAdoptedOnlyOnceItsOwnerIsGone) {
  const std::string text("two\nlines\0and a zero", 20);
  {
    Draft draft(folder.path());
    draft.keep("/some/where.pipe", text);
    EXPECT_TRUE(Draft::adopt_orphans(folder.path()).empty());
  }
  write_file(path_of("newer.draft"), std::string("stepwell-draft 2\n/a\0b", 21));
  std::vector<Draft::Orphan> orphans = Draft::adopt_orphans(folder.path());
  ASSERT_EQ(orphans.size(), 1);
  EXPECT_EQ(orphans[0].path, "/some/where.pipe");
  EXPECT_EQ(orphans[0].text, text);
  orphans[0].draft.discard();
  EXPECT_EQ(QDir(folder.path()).entryList(QDir::Files), QStringList("newer.draft"));
}

}  // namespace
}  // namespace stepwell
