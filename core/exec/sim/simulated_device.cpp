#include "core/exec/sim/simulated_device.h"

#include <algorithm>
#include <thread>

#include "core/exec/host.h"
#include "core/exec/reference/evaluator.h"
#include "core/exec/sim/crew.h"
#include "core/exec/sim/recorder.h"
#include "core/exec/simulator.h"

namespace stepwell {
namespace exec {
namespace {

/// A kernel as the block loops and thread body that it stands for, so that kernels and regions run by the same code.
/// Its variables are the kernel's scalars and then, without names, the grid, the block, and the bytes of shared memory
/// and of the pool.
RegionLaunch as_region(const Kernel& kernel) {
  std::vector<Var> vars = kernel.scalars;
  const auto extents = [&] {
    Dim3 result;
    for (Expr& extent : result) extent = vars.emplace_back("");
    return result;
  };
  const Dim3 grid = extents();
  const Dim3 block = extents();
  const Var shared_bytes = vars.emplace_back("");
  const Var pool_bytes = vars.emplace_back("");

  const std::array<Var, 3> blocks = {Var("block.x"), Var("block.y"), Var("block.z")};
  const std::array<Var, 3> threads = {Var("thread.x"), Var("thread.y"), Var("thread.z")};
  Stmt nest(kernel.origin, ThreadBody{threads, block, kernel.body});
  for (int axis = 0; axis < 3; ++axis) {
    nest = Stmt(kernel.origin, For{blocks[axis], {0, grid[axis]}, LoopKind::GpuBlock, axis, {nest}});
  }
  RegionLaunch region{Stmt(kernel.origin, GpuRegion{kernel.name, block, shared_bytes, {nest}, pool_bytes}), kernel.name,
                      vars};
  for (const KernelBuffer& buffer : kernel.buffers) region.buffers.push_back(buffer.buffer);
  return region;
}

enum class RaceChecks {
  None,
  Screened,  ///< on all cores; it gives up with a SuspectedRace
  Exact,     ///< one block after another, which also makes its findings the same every time
};

class SimulatedDevice final : public Device {
 public:
  /// With a recorder, nothing runs after the launch that it records.
  SimulatedDevice(const RunOptions& options, Meter& meter, RaceChecks checks, Recorder* recorder = nullptr)
      : options_(options), meter_(meter), recorder_(recorder) {
    if (checks == RaceChecks::Screened) screen_.emplace(meter);
    const int workers = checks == RaceChecks::Exact || options.watched_element ? 1 : worker_count(options);
    while (std::ssize(detectors_) < workers) {
      detectors_.push_back(
          checks == RaceChecks::None ? nullptr : &detector_storage_.emplace_back(meter, checks == RaceChecks::Exact));
    }
  }

  [[nodiscard]] bool simulated() const override { return true; }

  DeviceAddress allocate(size_t bytes) override {
    void* memory = allocate_zeros(bytes);
    if (memory == nullptr) throw out_of_memory(bytes, "simulated device memory");
    return reinterpret_cast<DeviceAddress>(memory);
  }

  void release(DeviceAddress address) noexcept override { std::free(reinterpret_cast<void*>(address)); }

  std::optional<Timing> copy_to_device(DeviceAddress to, std::span<const std::byte> from) override {
    std::ranges::copy(from, reinterpret_cast<std::byte*>(to));
    return std::nullopt;
  }

  std::optional<Timing> copy_to_host(std::span<std::byte> to, DeviceAddress from) override {
    std::copy_n(reinterpret_cast<const std::byte*>(from), to.size(), to.begin());
    return std::nullopt;
  }

  LaunchReport launch(const KernelLaunch& launch) override {
    std::vector<Scalar> scalars = launch.scalars;
    for (const auto& extents : {launch.grid, launch.block}) {
      for (const int64_t extent : extents) scalars.push_back(Scalar::from_integer(types::i32, extent));
    }
    scalars.push_back(Scalar::from_integer(types::i32, launch.shared_bytes));
    scalars.push_back(Scalar::from_integer(types::i32, launch.pool_bytes));
    return run(
        launch.kernel, [&] { return as_region(*launch.kernel); }, scalars, launch.buffers,
        launch.grid[0] * launch.grid[1] * launch.grid[2]);
  }

  LaunchReport launch_region(const RegionLaunch& launch) override {
    return run(launch.region.identity(), [&] { return launch; }, launch.values, launch.views);
  }

  [[nodiscard]] std::vector<StatementRun> statement_runs(const void* code) const override {
    const Launched& launched = launched_.at(code);
    return launched.tally.statements(*launched.plan);
  }

 private:
  struct Launched {
    explicit Launched(const RegionLaunch& region) : plan(make_plan(region, false)), tally(*plan) {}

    std::unique_ptr<Plan> plan;
    Tally tally;
    int64_t launches = 0;
  };

  LaunchReport run(const void* code, FunctionRef<RegionLaunch()> make_region, std::span<const Scalar> scalars,
                   std::span<const BufferView* const> views, int64_t blocks = 0) {
    if (!launched_.contains(code)) launched_.try_emplace(code, make_region());
    Launched& launched = launched_.at(code);
    if (recorder_ != nullptr) {
      Recording& recording = recorder_->recording;
      if (launched.plan->name == recording.choice.kernel && recording.launches++ == recording.choice.launch) {
        record(make_region(), scalars, views);
      }
      if (recording.launches > recording.choice.launch) return {};
    }
    SharedLaunch launch{*launched.plan, scalars, views, meter_, launched.launches++};
    if (screen_) prepare_screen(launch, *screen_);
    Crew crew(launch, detectors_, static_cast<bool>(options_.progress));
    if (options_.sampled_blocks == 0 || blocks <= options_.sampled_blocks || !launched.plan->shares_blocks)
      return crew.run(launched.tally);
    launch.sampled_blocks = options_.sampled_blocks;
    launch.all_blocks = blocks;
    Tally sample(*launched.plan);
    LaunchReport report = crew.run(sample);
    sample.scale(static_cast<double>(blocks) / static_cast<double>(options_.sampled_blocks));
    launched.tally.add(sample, false);
    return report;
  }

  static void prepare_screen(SharedLaunch& launch, RaceScreen& screen) {
    launch.screen = &screen;
    launch.screen_number = screen.next_number();
    for (size_t i = 0; i < launch.views.size(); ++i) {
      launch.screen_cells.push_back(launch.plan.buffers[i].stored ? screen.cells(i, launch.views[i]->elements)
                                                                  : nullptr);
    }
  }

  void record(const RegionLaunch& region, std::span<const Scalar> scalars, std::span<const BufferView* const> views) {
    const auto* frame = region.region.as<GpuRegion>();
    if (frame == nullptr || !frame->block[0]) {
      throw refusal(region.region.where(), "the block of {} has not been measured yet", region.name)
          .help("record it after measure-block, or any later pass");
    }
    const std::unique_ptr<Plan> plan = make_plan(region, true);
    recorder_->begin_launch(*plan);
    SharedLaunch launch{.plan = *plan, .scalars = scalars, .views = views, .meter = meter_, .recorder = recorder_};
    try {
      Worker(launch, nullptr).run();
    } catch (const RecordingFull&) {
      return;
    }
  }

  const RunOptions& options_;
  Meter& meter_;
  Recorder* recorder_;
  std::optional<RaceScreen> screen_;
  std::deque<RaceDetector> detector_storage_;
  /// One for each worker.
  std::vector<RaceDetector*> detectors_;
  /// By kernel or region.
  std::unordered_map<const void*, Launched> launched_;
};

}  // namespace

int worker_count(const RunOptions& options) {
  return options.workers > 0 ? options.workers : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter) {
  if (program.pipeline) return run_reference(program, inputs, options, meter);
  const auto run = [&](RaceChecks checks) {
    SimulatedDevice device(options, meter, checks);
    return run_host(program, inputs, device, options, meter);
  };
  try {
    return run(options.checks ? RaceChecks::Screened : RaceChecks::None);
  } catch (const SuspectedRace&) {
    try {
      return run(RaceChecks::Exact);
    } catch (Error& error) {
      if (error.kind == ErrorKind::Budget)
        error.diagnostic.notes.emplace_back("this was a second, costlier run, to look into a possible race");
      throw;
    }
  }
}

}  // namespace exec

RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options) {
  Meter meter(options);
  return exec::simulate(program, inputs, options, meter);
}

Recording record_block(const Program& program, const Inputs& inputs, const BlockChoice& choice,
                       const RunOptions& options, size_t most_bytes) {
  RunOptions unchecked = options;
  unchecked.checks = false;
  Meter meter(unchecked);
  exec::Recorder recorder(choice, most_bytes);
  exec::SimulatedDevice device(unchecked, meter, exec::RaceChecks::None, &recorder);
  run_host(program, inputs, device, unchecked, meter);
  return std::move(recorder.recording);
}

}  // namespace stepwell
