#include "core/exec/host.h"

#include <cstring>
#include <map>

#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

/// Stands where a GPU would: it keeps a log, and gives every operation a time.
class LoggingDevice : public Device {
 public:
  DeviceAddress allocate(size_t bytes) override {
    memory[++last_address].resize(bytes);
    log += fmt::format("allocate {}; ", bytes);
    return last_address;
  }
  void release(DeviceAddress address) noexcept override { memory.erase(address); }
  std::optional<Timing> copy_to_device(DeviceAddress to, std::span<const std::byte> from) override {
    memory.at(to).assign(from.begin(), from.end());
    log += "in; ";
    return Timing{1, 1, 1};
  }
  std::optional<Timing> copy_to_host(std::span<std::byte> to, DeviceAddress from) override {
    std::memcpy(to.data(), memory.at(from).data(), to.size());
    log += "out; ";
    return Timing{2, 2, 2};
  }
  LaunchReport launch(const KernelLaunch& launch) override {
    if (fails) throw Error(ErrorKind::Fault, {}, "the launch failed");
    memory.at(launch.buffers[1]->address) = memory.at(launch.buffers[0]->address);
    log += fmt::format("{}({}) grid {} block {}; ", launch.kernel->name, to_string(launch.scalars[0]), launch.grid[0],
                       launch.block[0]);
    return {.time = Timing{10, 9, 12, 5}};
  }

  std::map<DeviceAddress, std::vector<std::byte>> memory;
  DeviceAddress last_address = 0;
  std::string log;
  bool fails = false;
};

const std::string copying_program = R"(
param n: i32 = 5
input in: i16[n]
output out: i16[n]
kernel move(step: i32, from: const i16[], to: i16[]) block(2, 1, 1) {
}
device a: i16[n]
device b: i16[n]
copy in -> a
for step in 0..2 {
  launch move(step, a, b) grid((n + 1)/2, 1, 1) block(2, 1, 1) shared(0)
}
copy b -> out
)";

TEST(Host, HandsAllocationsCopiesAndLaunchesToTheDevice) {
  const Program program = loop_program(copying_program);
  const Inputs inputs = complete_inputs(program);
  LoggingDevice device;
  const RunResult result = run_host(program, inputs, device);
  EXPECT_EQ(device.log, "allocate 10; allocate 10; in; move(0) grid 3 block 2; move(1) grid 3 block 2; out; ");
  EXPECT_TRUE(device.memory.empty());
  EXPECT_EQ(*result.find_output("out"), inputs.arrays.at("in"));
  EXPECT_EQ(result.copies, 2);
  EXPECT_EQ(result.copied_bytes, 20);
  EXPECT_FALSE(result.computed_on_host);
  ASSERT_EQ(result.kernels.size(), 1);
  EXPECT_EQ(result.kernels[0].launches, 2);
  EXPECT_EQ(result.kernels[0].threads, 12);
  EXPECT_EQ(result.kernels[0].time->median_us, 20);
  EXPECT_FALSE(result.kernels[0].global_sectors);
  ASSERT_EQ(result.events.size(), 4);
  EXPECT_EQ(result.events[0].kind, RunEvent::Kind::CopyToDevice);
  EXPECT_EQ(result.events[3].name, "out");
  EXPECT_EQ(result.events[3].time->median_us, 2);
}

TEST(Host, EmptyArraysCopyAndLaunchNothing) {
  const Program program = loop_program(copying_program);
  LoggingDevice device;
  const RunResult result =
      run_host(program, complete_inputs(program, {{{"n", Scalar::from_integer(types::i32, 0)}}}), device);
  EXPECT_EQ(device.log, "allocate 1; allocate 1; ");
  EXPECT_EQ(result.outputs[0].array.extents, Extents{0});
}

TEST(Host, LocatesADevicesErrorAndReleasesItsMemory) {
  const Program program = loop_program(copying_program);
  LoggingDevice device;
  device.fails = true;
  EXPECT_EQ(error_of([&] { run_host(program, complete_inputs(program), device); }).diagnostic.where.line, 11);
  EXPECT_TRUE(device.memory.empty());
}

TEST(Host, KeepsUnfinishedProgramsFromARealDevice) {
  LoggingDevice device;
  const auto refusal = [&](const std::string& text) {
    return refusal_of([&] { run_host(loop_program(text), {}, device); });
  };
  EXPECT_TRUE(mentions(refusal("\noutput o: i32[1]\nfor b in 0..1 on block.x {\no[b] = 1\n}"), "not yet a kernel"));
  EXPECT_TRUE(mentions(refusal("\noutput o: i32[1]\nkernel k(p: i32[]) block(1, 1, 1) {\n}\n"
                               "launch k(o) grid(1, 1, 1) block(1, 1, 1) shared(0)"),
                       "o in host memory"));
  EXPECT_TRUE(mentions(refusal("\nalloc t: i32[?]"), "infer-bounds"));
}

TEST(Host, RunsLoopsOverBuffersThatDoNotStartAtZero) {
  EXPECT_EQ(output_of(R"(
output out: i32[3, 2]
alloc t: i32[-1..3, 5..7]
for y in 5..7 {
  for x in -1..3 {
    t[x, y] = x*10 + y
  }
}
assume 1 == 2
for y in 0..2 {
  for x in 0..3 {
    if x == 1 {
      out[y*3 + x] = 0
    } else {
      out[x, y] = t[x - 1, y + 5] + t[x, y + 5]
    }
  }
})"),
            (Numbers{0, 0, 40, 2, 0, 42}));
}

TEST(Host, RefusesAFailedRequirementWhereItStands) {
  const Error error = error_of([] { run_loop("\nparam w: i32 = 3\nrequire w >= 4, \"w is {}, not {}\", w, w + 1"); });
  EXPECT_EQ(error.kind, ErrorKind::Refused);
  EXPECT_STREQ(error.what(), "w is 3, not 4");
  EXPECT_EQ(error.diagnostic.where.line, 3);
}

TEST(Host, RefusesImpossibleSizes) {
  EXPECT_TRUE(mentions(refusal_of([] { run_loop("\nparam n: i32 = 65536\ninput i: u8[n*n + 3]"); }),
                       "the extent n*n + 3 of i does not fit in 32 bits"));
  EXPECT_TRUE(
      mentions(refusal_of([] { run_loop("\nparam w: i32 = -1\noutput o: u8[w]"); }), "o would have a negative extent"));
  EXPECT_TRUE(mentions(refusal_of([] { run_loop("\noutput o: u8[65536, 32768]"); }), "at most 2100000000"));
  EXPECT_TRUE(mentions(refusal_of([] { run_loop("\nalloc t: u8[-2000000000..2000000000]"); }), "at most 2100000000"));
  EXPECT_TRUE(
      mentions(refusal_of([] { run_loop("\ninput i: u8[2]", {}, {.arrays = {{"i", Array::zeros(types::u8, {3})}}}); }),
               "i must be u8[2], but its data is u8[3]"));
}

TEST(Host, RefusesLaunchesPastTheArchitecturesLimits) {
  const auto launch = [](const std::string& shape, std::string_view architecture = "sm_90") {
    return refusal_of([&] {
      run_loop("\nkernel k() block(0, 0, 0) {\n}\nlaunch k() " + shape,
               {.architecture = &find_architecture(architecture)});
    });
  };
  EXPECT_TRUE(mentions(launch("grid(1, 1, 1) block(32, 33, 1) shared(0)"), "1056 threads"));
  EXPECT_TRUE(mentions(launch("grid(1, 1, 1) block(1, 1, 65) shared(0)"), "65 threads on thread.z"));
  EXPECT_TRUE(mentions(launch("grid(1, 1, 1) block(0, 1, 1) shared(0)"), "0 threads on thread.x"));
  EXPECT_TRUE(mentions(launch("grid(1, 65536, 1) block(1, 1, 1) shared(0)"), "65536 blocks on block.y"));
  EXPECT_TRUE(mentions(launch("grid(1, 1, 1) block(1, 1, 1) shared(65537)", "sm_75"), "sm_75 allows 65536"));
}

TEST(Host, ChecksEachDimensionAndUnwrittenElements) {
  EXPECT_EQ(checked(R"(
output out: i32[4, 2]
alloc t: i32[2..4]
t[2] = 1
for x in 0..6 {
  out[x, 0] = t[2 + x%2]
})"),
            "line 6: uninitialized ×3: t[3] is read by the host, but has not been written\n"
            "line 6: out-of-bounds ×2: out[4, 0] is written by the host, outside out[0..4, 0..2]\n"
            "line 2: uninitialized ×4: out[0, 1] is an output, and is never written\n");
}

TEST(Host, KeepsIntermediatesOnlyWhenAsked) {
  const std::string text = "\nalloc t: i32[3..5]\nfor x in 3..5 {\nalloc inner: i32[1]\nt[x] = x\n}";
  EXPECT_TRUE(run_loop(text).intermediates.empty());
  const RunResult result = run_loop(text, {.keep_intermediates = true});
  ASSERT_EQ(result.intermediates.size(), 1);
  EXPECT_EQ(result.intermediates[0].begins, Extents{3});
  EXPECT_EQ(numbers(result.intermediates[0].array), (Numbers{3, 4}));
}

TEST(Budget, StopsEveryKindOfEndlessLoop) {
  const std::string endless = "for i in 0..2000000000 {\nfor j in 0..2000000000 {\n}\n}\n";
  for (const std::string& text :
       {endless, "for b in 0..64 on block.x {\n" + endless + "}",
        std::string("for b in 0..2000000000 on block.y {\nfor c in 0..2000000000 on block.x {\n}\n}"),
        std::string("for b in 0..2000000000 on thread.y {\nfor c in 0..2000000000 on thread.x {\n}\n}"),
        std::string("for t in 0..64 on thread.x {\nfor i in t..2000000000 {\n}\n}")}) {
    const Error error = error_of([&] { run_loop("\n" + text, {.budget = {.seconds = 0.02}, .workers = 2}); });
    EXPECT_EQ(error.kind, ErrorKind::Budget) << text;
    EXPECT_TRUE(mentions(error.what(), "0.02 s"));
  }
}

TEST(Budget, CountsMemoryOfEveryKindWhileItExists) {
  const RunOptions small{.budget = {.memory_bytes = 1 << 20}};
  for (const char* text : {"\noutput big: f32[300000]", "\nalloc big: f32[300000]", "\ndevice big: f32[300000]",
                           "\nfor t in 0..1000 on thread.x {\nalloc big: f32[300]\n}"}) {
    const Error error = error_of([&] { run_loop(text, small); });
    EXPECT_EQ(error.kind, ErrorKind::Budget) << text;
    EXPECT_TRUE(mentions(error.what(), "budget of 1 MiB has no room for big"));
  }
  EXPECT_NO_THROW(run_loop("\nif true {\nalloc a: f32[200000]\n}\nfor i in 0..9 {\ndevice b: f32[200000]\n}", small));
  EXPECT_EQ(error_of([] { complete_inputs(loop_program("\ninput big: f32[1000]"), {}, 1, 3999); }).kind,
            ErrorKind::Budget);
}

TEST(Budget, ProgressCanCancelARun) {
  RunOptions options{.workers = 2};
  std::string activity;
  options.progress = [&](const Progress& progress) {
    activity = progress.activity;
    options.cancellation.request();
  };
  const std::string text = "\ngpu slow {\nfor b in 0..2000000000 on block.x {\nfor i in 0..1000 {\n}\n}\n}";
  EXPECT_EQ(error_of([&] { run_loop(text, options); }).kind, ErrorKind::Cancelled);
  EXPECT_EQ(activity, "slow");
}

}  // namespace
}  // namespace stepwell::testing
