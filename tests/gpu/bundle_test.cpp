#include "core/device/bundle.h"

#include "core/run/make_bundle.h"
#include "tests/gpu/fixtures.h"

namespace stepwell::test {
namespace {

using testing::HasSubstr;

std::string refusal_of(const std::string& bytes) {
  return diagnostic_of(ErrorKind::Refused, [&] { decode_bundle(bytes, "a.bundle"); }).message;
}

class BundleTest : public testing::Test {
 protected:
  const Trace trace = trace_of(two_stages);
  Inputs inputs = complete_inputs(trace.result().program);
  const std::string bytes = make_bundle(trace, inputs);
};

TEST_F(BundleTest, RoundTrips) {
  const Bundle bundle = decode_bundle(bytes, "");
  EXPECT_EQ(bundle.program, trace.result().listing().text);
  EXPECT_EQ(bundle.architecture, "sm_90");
  EXPECT_THAT(bundle.ptx, HasSubstr(".entry " + bundle.entries.at(0).symbol));
  EXPECT_EQ(bundle.params.at("w").integer(), 70);
  EXPECT_EQ(bundle.right_outputs.at(0).values, run(trace, {.target = Target::Sim}).result.outputs.at(0).array);
  EXPECT_EQ(encode_bundle(bundle), bytes);
}

TEST_F(BundleTest, KeepsOnlyTheInputsThatTheSeedWouldNotBringBack) {
  EXPECT_TRUE(decode_bundle(bytes, "").arrays.empty());
  EXPECT_EQ(decode_bundle(make_bundle(trace, inputs, {.seed = 2}), "").arrays, inputs.arrays);
  inputs.random.clear();
  EXPECT_EQ(decode_bundle(make_bundle(trace, inputs), "").arrays, inputs.arrays);
}

TEST_F(BundleTest, IsRefusedWhereverItIsCut) {
  for (size_t size = 0; size < bytes.size(); ++size)
    ASSERT_THAT(refusal_of(bytes.substr(0, size)), HasSubstr("a.bundle is cut short"));
}

TEST_F(BundleTest, IsRefusedWhicheverByteIsChanged) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] ^= static_cast<char>(1 << i % 8);
    ASSERT_THAT(refusal_of(damaged), HasSubstr("a.bundle")) << i;
  }
}

TEST_F(BundleTest, NamesAnotherVersionOrFormat) {
  std::string newer = bytes;
  newer[newer.find('1')] = '7';
  EXPECT_THAT(refusal_of(newer), HasSubstr("version 7"));
  EXPECT_EQ(refusal_of(two_stages), "a.bundle is not a Stepwell bundle");
}

class VerdictTest : public testing::Test {
 protected:
  BundleVerdict judge(size_t sampled_bytes, const std::map<int64_t, int>& changes, bool uses_libdevice = false) const {
    const Bundle bundle{.right_outputs = {RightOutput::sample(right, sampled_bytes)}, .uses_libdevice = uses_libdevice};
    RunResult result{.outputs = {right}};
    for (const auto& [offset, change] : changes) result.outputs[0].array.elements<int32_t>()[offset] += change;
    return judge_outputs(bundle, result);
  }

  const NamedArray right = {"out", Array::random(types::i32, {50, 30}, 1)};
};

TEST_F(VerdictTest, SaysHowMuchWasCompared) {
  EXPECT_EQ(judge(6000, {}).detail, "all 1,500 values match the reference");
  EXPECT_EQ(judge(400, {}).detail, "a sample of 100 of 1,500 values matches the reference");
  EXPECT_TRUE(judge(400, {}).right);
}

TEST_F(VerdictTest, SamplesFromTheFirstElementToTheLast) {
  EXPECT_FALSE(judge(400, {{0, 1}}).right);
  EXPECT_THAT(judge(400, {{1499, 1}}).detail, HasSubstr("out[49, 29] is"));
}

TEST_F(VerdictTest, ExcusesOnlyRareStepsOfOneAfterLibdevice) {
  EXPECT_TRUE(judge(6000, {{7, -1}}, true).right);
  EXPECT_THAT(judge(6000, {{7, -1}}, true).detail, HasSubstr("1 off by 1"));
  EXPECT_FALSE(judge(6000, {{7, -1}}, false).right);
  EXPECT_FALSE(judge(6000, {{7, 2}}, true).right);
  EXPECT_FALSE(judge(6000, {{7, 1}, {8, 1}}, true).right);
}

}  // namespace
}  // namespace stepwell::test
