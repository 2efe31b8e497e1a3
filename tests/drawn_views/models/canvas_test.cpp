#include <gtest/gtest.h>

#include "views/canvas/quantities.h"
#include "views/canvas/viewport.h"

namespace stepwell {
namespace {

TEST(Quantities, ReadAsPeopleWriteThem) {
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(-123456), "-123,456");
  EXPECT_EQ(format_bytes(1280), "1,280 B");
  EXPECT_EQ(format_bytes(232448), "227 KiB");
  EXPECT_EQ(format_bytes(1572864), "1.50 MiB");
  EXPECT_EQ(format_time(0.85), "850 ns");
  EXPECT_EQ(format_time(12.34), "12.3 µs");
  EXPECT_EQ(format_time(999.7), "1.00 ms");
  EXPECT_EQ(format_shape(Size3{32, 10, 1}), "32×10");
  EXPECT_EQ(format_shape(Size3{1, std::nullopt, 1}), "1×?");
}

TEST(Quantities, AShareIsNeverRoundedToNoneOrAll) {
  EXPECT_EQ(format_share(0, 1000), "0%");
  EXPECT_EQ(format_share(1, 1000), "<1%");
  EXPECT_EQ(format_share(999, 1000), ">99%");
  EXPECT_EQ(format_share(1000, 1000), "100%");
}

TEST(Quantities, StepsAreRound) {
  EXPECT_EQ(round_step(1), 1);
  EXPECT_EQ(round_step(21), 50);
  EXPECT_EQ(round_step(501), 1000);
  EXPECT_DOUBLE_EQ(round_step(0.015), 0.02);
}

const Viewport::Pane pane = {{100, 0, 400, 200}, {400, 100}, {8, 8}};

TEST(Viewport, CentresASmallPicture) {
  EXPECT_EQ(Viewport().place(pane), QRectF(100, 50, 400, 100));
}

TEST(Viewport, ZoomKeepsThePointUnderThePointer) {
  Viewport viewport;
  viewport.zoom(pane, 4, 4, {200, 100});
  EXPECT_EQ(viewport.place(pane), QRectF(-200, -100, 1600, 400));
  viewport.fit();
  EXPECT_FALSE(viewport.zoomed());
}

TEST(Viewport, StopsAtItsLimitsAndTurnsBackAtOnce) {
  Viewport viewport;
  viewport.zoom(pane, 1000, 1000, {300, 100});
  EXPECT_EQ(viewport.place(pane).width(), 3200);
  viewport.pan(pane, {1e6, 0});
  EXPECT_EQ(viewport.place(pane).left(), 100);
  viewport.pan(pane, {-10, 0});
  EXPECT_NEAR(viewport.place(pane).left(), 90, 1e-9);
  viewport.zoom(pane, 1e-6, 1e-6, {300, 100});
  EXPECT_EQ(viewport.place(pane), Viewport().place(pane));
}

}  // namespace
}  // namespace stepwell
