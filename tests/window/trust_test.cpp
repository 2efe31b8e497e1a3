// What the window must never do with a user's text: lose it, or take it for markup.

#include <sys/resource.h>

#include <QMessageBox>
#include <QPushButton>
#include <QTextDocument>
#include <QXmlStreamReader>
#include <csignal>

#include "core/support/text.h"
#include "tests/window/fixture.h"
#include "views/canvas/canvas.h"
#include "views/session/runs.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

/// While it lives, a write past this size fails half way, as on a full disk.
class FullDisk {
 public:
  explicit FullDisk(rlim_t room) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit small = {room, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit usual_{};
};

TEST_F(Window, AFullDiskLeavesTheSavedCopyAndTheText) {
  user->type(" ");
  {
    const FullDisk full(20);
    user->press(Qt::Key_S, Qt::ControlModifier);
  }
  EXPECT_THAT(tab().notice().toStdString(), HasSubstr("Not saved"));
  EXPECT_EQ(read_file(path), blur);
  EXPECT_TRUE(tab().modified());
  EXPECT_EQ(QDir(folder.path()).entryList(QDir::Files), QStringList("blur.pipe"));

  user->press(Qt::Key_S, Qt::ControlModifier);
  EXPECT_EQ(read_file(path), " " + std::string(blur));
}

TEST_F(Window, TabsThatHaveRunCanBeSwitched) {
  start({path, STEPWELL_SOURCE_DIR "/samples/matmul.pipe"});
  for (int turn = 0; turn < 4; ++turn) {
    user->press(Qt::Key_F5);
    user->press(Qt::Key_Tab, Qt::ControlModifier);
  }
  EXPECT_EQ(user->session->runs().history().size(), 2);
}

TEST_F(Window, ARestoredTextKeepsTheFilesLineEnds) {
  write_file(path, with_line_ends(blur, "\r\n"));
  start({path});
  user->session->rewrite("// more\n" + std::string(blur), {}, {});
  user->press(Qt::Key_S, Qt::ControlModifier);
  EXPECT_EQ(read_file(path), "// more\r\n" + with_line_ends(blur, "\r\n"));
}

TEST_F(Window, TheSettingsOfALaterVersionAreLeftAlone) {
  user->window.close();
  user.reset();
  const std::string settings = folder.filePath("state/window.ini").toStdString();
  write_file(settings, "[General]\nversion=99\nlaunchers=ssh far\n");
  start({path});
  user->window.close();
  EXPECT_EQ(read_file(settings), "[General]\nversion=99\nlaunchers=ssh far\n");
}

class Markup : public Window {
 protected:
  static constexpr const char* tag = "<img src=x>";

  /// Returns how many places show the tag.
  int expect_only_text() {
    int places = 0;
    const auto look = [&](const QString& text, bool may_be_rich) {
      places += text.contains("img src=x") ? 1 : 0;
      EXPECT_FALSE(text.contains(tag) && may_be_rich && Qt::mightBeRichText(text)) << text.toStdString();
    };
    for (const QWidget* widget : user->window.findChildren<QWidget*>()) {
      look(widget->toolTip(), true);
      if (const auto* label = qobject_cast<const QLabel*>(widget))
        look(label->text(), label->textFormat() != Qt::PlainText);
      if (const auto* tabs = qobject_cast<const QTabBar*>(widget)) {
        for (int index = 0; index < tabs->count(); ++index) look(tabs->tabToolTip(index), true);
      }
      const auto* list = qobject_cast<const QAbstractItemView*>(widget);
      for (int row = 0; list != nullptr && list->model() != nullptr && row < list->model()->rowCount(); ++row) {
        for (int column = 0; column < list->model()->columnCount(); ++column)
          look(list->model()->index(row, column).data(Qt::ToolTipRole).toString(), true);
      }
    }
    return places;
  }

  void expect_plain_pictures() {
    const QString picture = folder.filePath("picture.svg");
    for (QWidget* widget : user->window.findChildren<QWidget*>()) {
      auto* canvas = dynamic_cast<Canvas*>(widget);
      if (canvas == nullptr || !canvas->isVisible()) continue;
      canvas->save(picture, std::string(tag) + "\x01");
      QXmlStreamReader svg(QByteArray::fromStdString(read_file(picture.toStdString())));
      QString text;
      while (!svg.atEnd()) {
        svg.readNext();
        text += svg.text();
        EXPECT_NE(svg.name(), u"img");
      }
      EXPECT_FALSE(svg.hasError()) << svg.errorString().toStdString();
      EXPECT_TRUE(text.contains(tag));
      ++pictures;
    }
  }

  int pictures = 0;
};

TEST_F(Markup, InNamesStaysTextInEveryView) {
  const std::string source = folder.filePath(QString(tag) + "&\x01.mlir").toStdString();
  write_file(source, R"(func.func @"<img src=x>"(%a: memref<64xf32>, %b: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    %v = affine.load %a[%i] : memref<64xf32>  // <img src=x>
    affine.store %v, %b[%i] : memref<64xf32>
  }
  return
})");
  start({source});
  ASSERT_FALSE(user->session->failure());
  user->press(Qt::Key_F5);
  go_to("insert-copies");
  for (const std::string& view : Panels::names()) {
    user->window.panels().show(to_qt(view));
    user->window.settle();
    EXPECT_GT(expect_only_text(), 0);
    expect_plain_pictures();
  }
  EXPECT_GT(pictures, 1);

  user->select_text(0, 0);
  user->type("\"<img src=x>\"");
  ASSERT_TRUE(user->session->failure());
  QTimer::singleShot(0, [&] {
    expect_only_text();
    user->window.findChild<QMessageBox*>()->button(QMessageBox::Cancel)->click();
  });
  EXPECT_FALSE(user->window.close());
}

}  // namespace
}  // namespace stepwell
