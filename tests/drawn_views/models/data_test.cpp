#include <gmock/gmock.h>

#include <cmath>

#include "core/exec/simulator.h"
#include "tests/drawn_views/programs.h"
#include "views/data/raster.h"

namespace stepwell {
namespace {

using testing::ElementsAre;

DataItem item_with(Type type, const Extents& extents, const std::vector<double>& values) {
  Array array = Array::zeros(type, extents);
  for (int64_t offset = 0; offset < std::ssize(values); ++offset)
    array.set(offset, Scalar::from_real(type, values[offset]));
  const ValueRange range = find_range(array);
  return {.name = "a",
          .type = type,
          .extents = extents,
          .array = std::make_shared<const Array>(std::move(array)),
          .range = range};
}

std::shared_ptr<RunRecord> simulated(const std::string& text) {
  auto run = std::make_shared<RunRecord>(RunRecord{.number = 1, .trace = test::lowered(text)});
  const Program& program = run->trace->result().program;
  run->inputs = std::make_shared<const Inputs>(complete_inputs(program));
  run->execution.result = simulate(program, *run->inputs, {.keep_intermediates = true});
  return run;
}

TEST(Plane, ChoosesTheLookThatSuitsAnArray) {
  const auto look = [](Type type, const Extents& extents, Look wanted = Look::Automatic) {
    return Plane(item_with(type, extents, {}), wanted, {}).look;
  };
  EXPECT_EQ(look(types::u8, {4, 4, 3}), Look::Colour);
  EXPECT_EQ(look(types::u8, {4, 4}), Look::Grey);
  EXPECT_EQ(look(types::i32, {4, 4, 7}), Look::Heat);
  EXPECT_EQ(look(types::f32, {4}, Look::Heat), Look::Plot);
  EXPECT_EQ(look(types::f32, {}), Look::Table);
}

TEST(Plane, SlicesAndNamesElements) {
  DataItem item = item_with(types::i32, {2, 1, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  item.begins = {-1, 5, 0, 0};
  const Plane plane(item, Look::Automatic, {0, 99});
  EXPECT_EQ(plane.element_name(1, 0), "a[0, 5, 0, 1]");
  EXPECT_EQ(plane.values_at(*item.array, 1, 0), "5");
}

TEST(Raster, KeepsAPhotographsColours) {
  const DataItem item = item_with(types::u8, {2, 1, 3}, {10, 20, 30, 40, 50, 60});
  const Plane plane(item, Look::Automatic, {});
  const QImage zoomed = rasterise(plane, {0, 0, 2, 1}, {4, 2});
  EXPECT_EQ(zoomed.pixel(1, 1), qRgb(10, 30, 50));
  EXPECT_EQ(zoomed.pixel(2, 0), qRgb(20, 40, 60));
  EXPECT_EQ(rasterise(plane, {0, 0, 2, 1}, {1, 1}).pixel(0, 0), qRgb(15, 35, 55));
  EXPECT_EQ(plane.element_name(1, 0), "a[1, 0, 0..3]");
  EXPECT_EQ(plane.values_at(*item.array, 1, 0), "20, 40, 60");
}

TEST(Raster, StretchesAHeatMapOverTheFiniteValues) {
  const DataItem item = item_with(types::f64, {4, 1}, {-1e308, 1e308, NAN, INFINITY});
  EXPECT_EQ(item.range.not_finite, 2);
  const Plane plane(item, Look::Automatic, {});
  EXPECT_EQ(plane.colour_at(0, 0), scale_colour(Look::Heat, 0));
  EXPECT_EQ(plane.colour_at(1, 0), scale_colour(Look::Heat, 1));
  EXPECT_EQ(plane.colour_at(2, 0), not_finite_colour);
  EXPECT_EQ(plane.colour_at(3, 0), not_finite_colour);
}

TEST(Raster, OneWrongElementShowsAtAnyZoom) {
  DataItem item = item_with(types::u8, {1000, 1000}, {});
  ArrayDifference difference{.wrong = std::vector<uint8_t>(1'000'000), .count = 1};
  difference.wrong[701 * 1000 + 333] = 1;
  item.difference = std::make_shared<const ArrayDifference>(std::move(difference));
  const QImage marks = rasterise_difference(Plane(item, Look::Grey, {}), {0, 0, 1000, 1000}, {10, 10}, 0xffff0000);
  for (int pixel = 0; pixel < 100; ++pixel) EXPECT_EQ(marks.pixel(pixel % 10, pixel / 10) != 0, pixel == 73) << pixel;
}

TEST(Raster, APlotKeepsItsSpikes) {
  std::vector<double> values(1000, 1);
  values[777] = 50;
  const DataItem item = item_with(types::f32, {1000}, values);
  const Envelope envelope = find_envelope(Plane(item, Look::Automatic, {}), 0, 1000, 10);
  EXPECT_EQ(envelope.columns[7].high, 50);
  EXPECT_EQ(envelope.columns[6].high, 1);
  EXPECT_FALSE(envelope.sampled);
}

TEST(DataItems, AFlatIntermediateGetsItsShapeBack) {
  const std::vector<DataItem> items = result_items(simulated(test::two_kernels));
  ASSERT_EQ(items.size(), 2U);
  EXPECT_EQ(items[1].label(), "soft (intermediate)");
  EXPECT_THAT(items[1].extents, ElementsAre(47, 19));
  EXPECT_THAT(items[1].begins, ElementsAre(-1, 0));
}

TEST(DataItems, FindsWhereAnOutputDiffersFromTheReference) {
  const std::shared_ptr<RunRecord> run = simulated(test::blur);
  const auto difference = [&] { return *compare_with_reference(*run, result_items(run)).front().difference; };
  EXPECT_EQ(difference().count, 0);
  const std::span<float> values = run->execution.result.outputs[0].array.elements<float>();
  values[75] += 1;
  values[9] = std::nextafter(values[9], 2.0F);
  EXPECT_EQ(difference().count, 2);
  EXPECT_EQ(difference().first, 9);
  // Generated code may round differently.
  run->execution.ran_on = Target::Cuda;
  EXPECT_EQ(difference().count, 1);
  EXPECT_EQ(difference().wrong[75], 1);
}

TEST(DataItems, HalfFloatsHaveARangeAndAPicture) {
  const DataItem item = item_with(types::f16, {2, 2}, {2, 4, 6, INFINITY});
  EXPECT_EQ(item.range.low, 2);
  EXPECT_EQ(item.range.high, 6);
  EXPECT_EQ(item.range.not_finite, 1);
  const Plane plane(item, Look::Grey, {});
  EXPECT_EQ(plane.colour_at(0, 1), qRgb(255, 255, 255));
  EXPECT_EQ(plane.colour_at(1, 1), not_finite_colour);
}

TEST(DataItems, EachComponentOfATupleIsAnOutput) {
  const auto run = simulated("output out[4];\nout(x) = {x, f16(x) / 2};\nout.gpu_tile(x, xo, xi, 4);\n");
  const std::vector<DataItem> items = compare_with_reference(*run, result_items(run));
  ASSERT_EQ(items.size(), 4U);
  EXPECT_EQ(items[1].label(), "out.1 (output)");
  EXPECT_EQ(items[1].range.high, 1.5);
  EXPECT_EQ(items[1].difference->count, 0);
}

TEST(DataItems, AScheduleThatReassociatesMayRoundDifferently) {
  const auto run = simulated(
      "input in: f32[80, 64];\noutput out[16];\nrdom r(0, 64, 0, 64);\nout(x) = 0.0f;\nout(x) += in(x + r.x, r.y);\n"
      "out.update().atomic().reorder(r.y, r.x).gpu_threads(r.y).gpu_blocks(r.x);\n");
  const std::vector<DataItem> items = compare_with_reference(*run, result_items(run));
  ASSERT_NE(items[0].array->bytes, items[0].difference->right->bytes);
  EXPECT_EQ(items[0].difference->count, 0);
}

TEST(DataItems, ReorderedStorageIsNotShownInTheSourcesShape) {
  const auto run =
      simulated("output out[4, 2];\nf(x, y) = x;\nout(x, y) = f(x, y);\nf.compute_root().reorder_storage(y, x);\n");
  EXPECT_THAT(result_items(run).at(1).extents, ElementsAre(8));
}

TEST(DataItems, InputsAreReadAgainOnlyIfTheyMayDiffer) {
  const auto signature = [](const CompileOptions& options, const InputRequest& request = {}) {
    return inputs_signature(test::lowered(test::blur, options)->snapshots.front().program, request);
  };
  EXPECT_EQ(signature({}), signature({.values = {{"rows", "4"}}}));
  EXPECT_NE(signature({}), signature({.values = {{"w", "71"}}}));
  EXPECT_NE(signature({}), signature({}, {.files = {{"in", "mine.npy"}}}));
}

}  // namespace
}  // namespace stepwell
