// What every view owes the eye: marks of staleness, and a size for the projector.

#include <QLabel>

#include "tests/window/fixture.h"
#include "views/canvas/drawn_view.h"
#include "views/common/controls.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

bool says_stale(const QWidget& view) {
  return std::ranges::any_of(view.findChildren<QLabel*>(), [](const QLabel* label) {
    return label->isVisible() && label->text().contains("stale", Qt::CaseInsensitive);
  });
}

TEST_F(Window, EachViewSaysThatItIsStaleUntilTheErrorIsMended) {
  const auto expect_all = [&](bool is_stale) {
    for (const char* name :
         {"passes", "diff", "why", "memory", "extents", "graph", "code", "timings", "occupancy", "data", "threads"}) {
      user->window.panels().show(name);
      user->window.settle();
      EXPECT_EQ(says_stale(user->view(name)), is_stale) << name;
    }
  };
  go_to("insert-barriers");
  user->press(Qt::Key_F5);
  expect_all(false);
  user->select_text(0, 0);
  user->type("(");
  expect_all(true);
  user->press(Qt::Key_Backspace);
  user->press(Qt::Key_F5);
  expect_all(false);
}

TEST_F(Window, AStalePictureFades) {
  const Canvas& canvas = user->view<DrawnView>("memory").canvas();
  const auto darkest = [&] {
    const QImage image = user->window.grab().toImage().copy({canvas.mapTo(&user->window, QPoint()), canvas.size()});
    int least = 255;
    for (int y = 0; y < image.height(); ++y) {
      for (int x = 0; x < image.width(); ++x) least = std::min(least, qGray(image.pixel(x, y)));
    }
    return least;
  };
  EXPECT_LT(darkest(), 60);
  user->select_text(0, 0);
  user->type("(");
  EXPECT_TRUE(QTest::qWaitFor([&] { return darkest() > 120; }, 60'000));
  user->press(Qt::Key_Backspace);
  EXPECT_LT(darkest(), 60);
}

TEST_F(Window, TheCodeViewGivesTheOccupancyAndFollowsAnEdit) {
  user->window.panels().show("code");
  user->window.settle();
  const QLabel& figures = child<QLabel>("resources");
  EXPECT_THAT(figures.text().toStdString(), HasSubstr("1,280 B shared"));
  EXPECT_THAT(figures.text().toStdString(), HasSubstr("60 of 64 warps on sm_90, in 6 blocks, limited by warps"));
  user->select_text(blur.find("32"), 2);
  user->type("64");
  EXPECT_TRUE(QTest::qWaitFor([&] { return figures.isEnabled(); }, 60'000));
  EXPECT_THAT(figures.text().toStdString(), HasSubstr("60 of 64 warps on sm_90, in 3 blocks"));
}

TEST_F(Window, PresentingMagnifiesCodePassesAndPicturesAndClicksStillLand) {
  go_to("pack-shared");
  const PassList& list = user->view<PassesView>("passes").list();
  const int row = list.sizeHintForRow(0);
  const int letter = application.theme.code_font().pixelSize();
  user->press(Qt::Key_F, Qt::ControlModifier | Qt::ShiftModifier);
  EXPECT_TRUE(user->window.isFullScreen());
  EXPECT_GT(application.theme.code_font().pixelSize(), letter);
  EXPECT_GT(list.sizeHintForRow(0), row);
  click_pass("align-vectors", 32);
  EXPECT_TRUE(user->session->options().skip.contains("align-vectors"));

  Canvas& canvas = user->view<DrawnView>("memory").canvas();
  canvas.setFixedSize(1400, 280);
  canvas.grab();
  const double scale = canvas.width() / canvas.picture_size().width();
  EXPECT_DOUBLE_EQ(scale, application.theme.magnification());
  const auto last_stage = std::ranges::find_if(canvas.hotspots(), [](const Hotspot& hotspot) {
    return !hotspot.subject.empty() && hotspot.area.left() > 300 && hotspot.area.height() < 30;
  });
  ASSERT_NE(last_stage, canvas.hotspots().end());
  const Selection subject = last_stage->subject;
  QTest::mouseClick(&canvas, Qt::LeftButton, {}, (last_stage->area.center() * scale).toPoint());
  EXPECT_EQ(user->session->selection(), subject);

  user->press(Qt::Key_F, Qt::ControlModifier | Qt::ShiftModifier);
  EXPECT_FALSE(user->window.isFullScreen());
  EXPECT_EQ(application.theme.code_font().pixelSize(), letter);
  EXPECT_EQ(list.sizeHintForRow(0), row);
}

}  // namespace
}  // namespace stepwell
