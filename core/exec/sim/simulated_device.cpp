#include "core/exec/sim/simulated_device.h"

#include <algorithm>
#include <thread>

#include "core/exec/host.h"
#include "core/exec/reference/evaluator.h"
#include "core/exec/sim/worker.h"
#include "core/exec/simulator.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace exec {
namespace {

/// A kernel as the block loops and thread body that it stands for, so that kernels and regions run by the same code.
/// Its variables are the kernel's scalars, then the grid, the block, and the bytes of shared memory and the pool.
RegionLaunch as_region(const Kernel& kernel) {
  std::vector<Var> vars = kernel.scalars;
  const auto extents = [&] {
    Dim3 result;
    for (Expr& extent : result) extent = vars.emplace_back("extent");
    return result;
  };
  const Dim3 grid = extents();
  const Dim3 block = extents();
  const Var shared_bytes = vars.emplace_back("shared");
  const Var pool_bytes = vars.emplace_back("pool");

  const std::array<Var, 3> blocks = {Var("block.x"), Var("block.y"), Var("block.z")};
  const std::array<Var, 3> threads = {Var("thread.x"), Var("thread.y"), Var("thread.z")};
  const Block body = map_all_exprs(kernel.body, [&](const Expr& expr) {
    return map_nodes(expr, [&](const Expr& node) -> Expr {
      if (node->op == Op::BlockIndex) return blocks[node->axis];
      return node->op == Op::ThreadIndex ? threads[node->axis] : node;
    });
  });
  Stmt nest(kernel.origin, ThreadBody{threads, block, body});
  for (int axis = 0; axis < 3; ++axis) {
    nest = Stmt(kernel.origin, For{blocks[axis], {0, grid[axis]}, LoopKind::GpuBlock, axis, {nest}});
  }
  RegionLaunch region{Stmt(kernel.origin, GpuRegion{kernel.name, block, shared_bytes, {nest}, pool_bytes}), kernel.name,
                      vars};
  for (const KernelBuffer& buffer : kernel.buffers) region.buffers.push_back(buffer.buffer);
  return region;
}

/// The workers of one launch. The caller's thread is the first, and calls for more only if the launch is not over
/// soon, because starting threads costs more than a small launch does.
class Crew {
 public:
  Crew(SharedLaunch& launch, int most_workers, bool reports_progress)
      : launch_(launch), helpers_wanted_(most_workers - 1), reports_progress_(reports_progress) {}

  LaunchReport run() {
    Member& first = members_.emplace_back();
    first.worker = std::make_unique<Worker>(launch_);
    first.worker->before_block = [this](double done) {
      if (reports_progress_) launch_.meter.report(launch_.plan.name, done);
      if (helpers_wanted_ > 0 && Clock::now() - start_ > std::chrono::microseconds(200)) start_helpers();
    };
    work(first);
    for (Member& member : members_) {
      if (member.thread.joinable()) member.thread.join();
    }
    return collect();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Member {
    std::unique_ptr<Worker> worker;
    std::exception_ptr failure;
    std::thread thread;
  };

  void work(Member& member) noexcept {
    try {
      member.worker->run();
    } catch (...) {
      member.failure = std::current_exception();
      launch_.abandoned = true;
    }
  }

  void start_helpers() {
    try {
      for (; helpers_wanted_ > 0; --helpers_wanted_) {
        Member& member = members_.emplace_back(Member{std::make_unique<Worker>(launch_)});
        member.thread = std::thread([this, &member] { work(member); });
      }
    } catch (const std::exception&) {
      helpers_wanted_ = 0;  // No memory or no thread to be had: those that have started do all the work.
    }
  }

  LaunchReport collect() {
    LaunchReport report{.bank_conflicts = 0, .global_sectors = 0};
    std::multimap<int64_t, Finding> by_block;
    for (const Member& member : members_) {
      if (member.failure) std::rethrow_exception(member.failure);
      Worker& worker = *member.worker;
      report.threads += worker.threads;
      *report.bank_conflicts += worker.memory.bank_conflicts;
      *report.global_sectors += worker.memory.global_sectors;
      report.conflicts_estimated |= worker.memory.conflicts_estimated;
      for (auto& [block, finding] : worker.findings.entries) by_block.emplace(block, std::move(finding));
    }
    for (auto& [block, finding] : by_block) fold_into(report.findings, std::move(finding));
    return report;
  }

  SharedLaunch& launch_;
  int helpers_wanted_;
  bool reports_progress_;
  Clock::time_point start_ = Clock::now();
  std::deque<Member> members_;
};

class SimulatedDevice final : public Device {
 public:
  SimulatedDevice(const RunOptions& options, Meter& meter)
      : options_(options), meter_(meter), races_(meter), workers_(worker_count(options)) {}

  [[nodiscard]] bool simulated() const override { return true; }

  DeviceAddress allocate(size_t bytes) override {
    void* memory = std::calloc(bytes, 1);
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
    std::unique_ptr<Plan>& plan = plans_[launch.kernel];
    if (!plan) plan = make_plan(as_region(*launch.kernel));
    std::vector<Scalar> scalars = launch.scalars;
    for (const auto& extents : {launch.grid, launch.block}) {
      for (const int64_t extent : extents) scalars.push_back(Scalar::from_integer(types::i32, extent));
    }
    scalars.push_back(Scalar::from_integer(types::i32, launch.shared_bytes));
    scalars.push_back(Scalar::from_integer(types::i32, launch.pool_bytes));
    return run(*plan, scalars, launch.buffers);
  }

  LaunchReport launch_region(const RegionLaunch& launch) override {
    std::unique_ptr<Plan>& plan = plans_[launch.region.identity()];
    if (!plan) plan = make_plan(launch);
    return run(*plan, launch.values, launch.views);
  }

 private:
  LaunchReport run(const Plan& plan, std::span<const Scalar> scalars, std::span<const BufferView* const> views) {
    // Checking on one thread makes its findings the same every time. `check` spreads the snapshots instead.
    SharedLaunch launch{plan, scalars, views, meter_, options_.checks ? &races_ : nullptr};
    return Crew(launch, options_.checks ? 1 : workers_, static_cast<bool>(options_.progress)).run();
  }

  const RunOptions& options_;
  Meter& meter_;
  RaceDetector races_;
  int workers_;
  /// By kernel or region.
  std::unordered_map<const void*, std::unique_ptr<Plan>> plans_;
};

}  // namespace

int worker_count(const RunOptions& options) {
  return options.workers > 0 ? options.workers : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter) {
  if (program.pipeline) return run_reference(program, inputs, options, meter);
  SimulatedDevice device(options, meter);
  return run_host(program, inputs, device, options, meter);
}

}  // namespace exec

RunResult simulate(const Program& program, const Inputs& inputs, const RunOptions& options) {
  Meter meter(options);
  return exec::simulate(program, inputs, options, meter);
}

}  // namespace stepwell
