#pragma once

#include <gmock/gmock.h>

#include <QAbstractButton>
#include <QApplication>
#include <QMouseEvent>
#include <QTemporaryDir>
#include <QTest>

#include "tests/drawn_views/programs.h"
#include "views/canvas/drawn_view.h"

namespace stepwell::test {

/// One view in a window the size of the bottom dock, on a session that compiles and simulates for real.
template <class ViewType>
class ViewFixture : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    static int count = 0;
    application = new QApplication(count, nullptr);
  }
  static void TearDownTestSuite() { delete application; }

  void open(const std::string& text, const CompileOptions& options = {}) {
    session.runs().set_target(Target::Sim);
    session.open(SourceFile::from_text("test.pipe", text), options);
    view.resize(1366, 250);
    view.show();
    settle();
  }

  /// Waits for background work, and paints.
  void settle() {
    const auto idle = [&] {
      if constexpr (requires { view.busy(); }) {
        if (view.busy()) return false;
      }
      return session.idle();
    };
    ASSERT_TRUE(QTest::qWaitFor(idle, 120'000));
    view.grab();
  }

  void run() {
    session.runs().run();
    settle();
  }

  template <class Widget>
  Widget& child(const char* name) {
    auto* found = view.template findChild<Widget*>(name);
    if (!found) throw internal_error("the view has no control named {}", name);
    return *found;
  }

  void press(const char* button) {
    child<QAbstractButton>(button).click();
    settle();
  }

  /// A point whose tooltip starts with this text.
  QPoint find(const std::string& tooltip) {
    const Canvas& canvas = view.canvas();
    for (const Hotspot& hotspot : canvas.hotspots()) {
      const QRect area = hotspot.area.toRect();
      if (canvas.tooltip_at(area.center()).starts_with(tooltip)) return area.center();
    }
    for (int y = 0; y < canvas.height(); y += 6) {
      for (int x = 0; x < canvas.width(); x += 6) {
        if (canvas.tooltip_at(QPointF(x, y)).starts_with(tooltip)) return {x, y};
      }
    }
    throw internal_error("no tooltip starts with '{}'", tooltip);
  }

  void click(QPoint point) {
    QTest::mouseClick(&view.canvas(), Qt::LeftButton, {}, point);
    settle();
  }

  void point_at(QPoint point) {
    QMouseEvent move(QEvent::MouseMove, point, point, Qt::NoButton, {}, {});
    QApplication::sendEvent(&view.canvas(), &move);
    settle();
  }

  void type(Qt::Key key, int times = 1) {
    for (int time = 0; time < times; ++time) QTest::keyClick(&view.canvas(), key);
    settle();
  }

  QImage picture() { return view.canvas().grab().toImage(); }
  std::string notice() { return view.notice().toStdString(); }
  std::string empty_title() { return view.shown_empty_state() ? view.shown_empty_state()->title().toStdString() : ""; }

  static inline QApplication* application = nullptr;
  QTemporaryDir folder;
  Theme theme;
  Session session{compile};
  ViewType view{session, theme};
};

}  // namespace stepwell::test
