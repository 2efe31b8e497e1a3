#include "core/exec/dispatcher.h"

#include <algorithm>

namespace stepwell::exec {
namespace {

int64_t product(const std::array<int64_t, 3>& extents) {
  return extents[0] * extents[1] * extents[2];
}

}  // namespace

void Dispatcher::check_limits(const KernelLaunch& launch) const {
  const SourceRange where = launch.origin->source;
  const std::string& name = launch.kernel->name;
  const auto& block = launch.block;
  for (int axis = 0; axis < 3; ++axis) {
    if (block[axis] < 1 || block[axis] > Architecture::max_block[axis]) {
      throw refusal(where, "{} is launched with {} threads on thread.{}; {} allows 1 to {}", name, block[axis],
                    axis_names[axis], architecture_.name, Architecture::max_block[axis])
          .help("change the tile, or the parameters that size it");
    }
    if (launch.grid[axis] > Architecture::max_grid[axis]) {
      throw refusal(where, "{} is launched with {} blocks on block.{}; {} allows {}", name, launch.grid[axis],
                    axis_names[axis], architecture_.name, Architecture::max_grid[axis])
          .help("use a larger tile, or put this loop on block.x");
    }
  }
  if (product(block) > Architecture::threads_per_block) {
    throw refusal(where, "{} is launched with {}×{}×{} = {} threads a block; {} allows {}", name, block[0], block[1],
                  block[2], product(block), architecture_.name, Architecture::threads_per_block)
        .help("shrink the tile, or the parameters that size it");
  }
  if (launch.shared_bytes < 0 || launch.shared_bytes > architecture_.shared_bytes_per_block) {
    throw refusal(where, "{} is launched with {} bytes of shared memory a block; {} allows {}", name,
                  launch.shared_bytes, architecture_.name, architecture_.shared_bytes_per_block)
        .help("shrink the tile, or the parameters that size it");
  }
  if (launch.pool_bytes < 0) {
    throw refusal(where, "{} is launched with {} bytes of the pool a block", name, launch.pool_bytes)
        .help("check the parameters that size its storage");
  }
}

void Dispatcher::launch(const KernelLaunch& launch) {
  if (std::ranges::min(launch.grid) <= 0) return;
  check_limits(launch);
  LaunchReport report = device_.launch(launch);
  report.threads = product(launch.grid) * product(launch.block);
  record_launch(launch.kernel,
                {.name = launch.kernel->name,
                 .origin = launch.origin,
                 .grid = launch.grid,
                 .block = launch.block,
                 .bytes = launch.shared_bytes},
                std::move(report));
  for (size_t i = 0; i < launch.buffers.size(); ++i) {
    const Buffer& buffer = launch.kernel->buffers[i].buffer;
    result_.kernels[rows_.at(launch.kernel)].buffer_bytes[buffer.name()] +=
        launch.buffers[i]->elements * buffer.type().bytes();
  }
}

void Dispatcher::launch(const RegionLaunch& launch) {
  LaunchReport report = device_.launch_region(launch);
  if (report.threads == 0 && report.findings.empty()) return;
  record_launch(launch.region.identity(), {.name = launch.name, .origin = launch.region.origin()}, std::move(report));
}

void Dispatcher::copy(const HostBuffer& from, HostBuffer& to, const Origin& origin) {
  if (from.view.elements != to.view.elements) {
    throw refusal(origin->source, "{} has {} elements, and cannot be copied to {}, which has {}", from.buffer.name(),
                  from.view.elements, to.buffer.name(), to.view.elements)
        .help("give both buffers the same size");
  }
  if (from.bytes() == 0) return;
  RunEvent event{.origin = origin, .bytes = static_cast<int64_t>(from.bytes())};
  if (to.on_device()) {
    event.kind = RunEvent::Kind::CopyToDevice;
    event.name = from.buffer.name();
    event.time = device_.copy_to_device(to.view.address, {from.view.host, from.bytes()});
  } else {
    event.kind = RunEvent::Kind::CopyToHost;
    event.name = to.buffer.name();
    event.time = device_.copy_to_host({to.view.host, to.bytes()}, from.view.address);
  }
  if (to.view.written != nullptr) std::copy_n(from.view.written, from.view.elements, to.view.written);
  to.view.filled = from.view.filled;
  if (to.view.watch != nullptr) *to.view.watch = *from.view.watch;
  ++result_.copies;
  result_.copied_bytes += event.bytes;
  record(std::move(event));
}

void Dispatcher::record_launch(const void* code, RunEvent event, LaunchReport report) {
  const auto [row, is_new] = rows_.try_emplace(code, result_.kernels.size());
  if (is_new) result_.kernels.push_back({.name = event.name, .origin = event.origin});
  KernelRun& kernel = result_.kernels[row->second];
  ++kernel.launches;
  kernel.threads += report.threads;
  add_time(kernel.time, report.time);
  for (Finding& finding : report.findings) fold_into(result_.findings, std::move(finding));
  event.time = report.time;
  record(std::move(event));
}

void Dispatcher::collect_counters() {
  if (!device_.simulated()) return;
  for (const auto& [code, row] : rows_) {
    KernelRun& kernel = result_.kernels[row];
    kernel.statements = device_.statement_runs(code);
    const Counters total = total_of(kernel.statements);
    kernel.bank_conflicts = total.bank_conflicts;
    kernel.global_sectors = total.global_sectors;
    kernel.conflicts_estimated = total.conflicts_estimated;
  }
}

void Dispatcher::record(RunEvent event) {
  if (result_.events.size() < RunResult::most_events) {
    result_.events.push_back(std::move(event));
  } else {
    ++result_.dropped_events;
  }
}

}  // namespace stepwell::exec
