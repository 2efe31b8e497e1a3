#include "core/exec/sim/worker.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "core/exec/sim/recorder.h"

namespace stepwell::exec {
namespace {

constexpr auto every_lane = [] {
  std::array<uint16_t, most_lanes> lanes = {};
  std::iota(lanes.begin(), lanes.end(), 0);
  return lanes;
}();

int64_t checked_block_size(Position shape, SourceRange where) {
  const int64_t plane = std::min<int64_t>(int64_t{std::max(shape[0], 0)} * std::max(shape[1], 0), INT32_MAX);
  const int64_t size = plane * std::max(shape[2], 0);
  if (size <= most_lanes) return size;
  throw refusal(where, "this block has {}×{}×{} = {} threads; a GPU allows {}", shape[0], shape[1], shape[2], size,
                most_lanes)
      .help("shrink the tile, or the parameters that size it");
}

}  // namespace

Worker::Worker(SharedLaunch& launch, RaceDetector* races)
    : launch(launch),
      races(races),
      pacer(launch.meter),
      tally(launch.plan),
      memory(*this),
      frame_memory_(launch.meter),
      level_memory_(launch.meter) {
  launch.plan.layout.prepare(frame_memory_, *this);
  level_memory_.reserve(launch.plan.levels * sizeof(Level), "the simulator's threads");
  levels_ = level_memory_.data<Level>();
  std::uninitialized_default_construct_n(levels_, launch.plan.levels);
  levels_[0].thread[0] = 0;
  set_lanes({every_lane.data(), 1});
}

int64_t SharedLaunch::take_block() {
  const int64_t number = next_block.fetch_add(1, std::memory_order_relaxed);
  if (sampled_blocks == 0) return number;
  if (number >= sampled_blocks) return INT64_MAX;
  // One from each equal part of the grid, at a place that varies, so that they do not all fall in one column.
  constexpr double golden_ratio = 0.6180339887;
  const auto start_of = [&](int64_t part) {
    return static_cast<int64_t>(static_cast<__int128>(all_blocks) * part / sampled_blocks);
  };
  const auto size = static_cast<double>(start_of(number + 1) - start_of(number));
  return start_of(number) + static_cast<int64_t>(std::fmod(golden_ratio * static_cast<double>(number + 1), 1) * size);
}

void Worker::run() {
  for (size_t i = 0; i < launch.scalars.size(); ++i) set(launch.plan.scalars[i], launch.scalars[i]);
  if (races != nullptr) races->begin_launch();
  renew_screen_block();
  memory.attach_host_buffers();
  execute(launch.plan.code, *this);
  if (!met_block_loop_ && !launch.plan.shares_blocks) count_block();
}

void Worker::set_lanes(Lanes lanes) {
  lanes_ = lanes;
  first_lane = lanes.front();
  end_lane = lanes.back() + 1;
  warps_ = 0;
}

int Worker::running_warps() {
  if (warps_ > 0) return warps_;
  const auto warp_at = [&](size_t place) { return thread_numbers()[lanes_[place]] >> warp_bits; };
  for (size_t first = 0; first < lanes_.size(); ++warps_) {
    size_t end = std::min(first + warp_size, lanes_.size());
    while (warp_at(end - 1) != warp_at(first)) --end;
    first = end;
  }
  return warps_;
}

void Worker::count_passage(size_t passage) {
  Tally::Passage& counts = tally.passages[passage];
  ++counts.times;
  counts.warps += running_warps();
  counts.lanes += std::ssize(lanes_);
}

void Worker::renew_screen_block() {
  if (launch.screen != nullptr) screen_block_ = launch.screen->next_number();
}

void Worker::run_on(Lanes lanes, const Code& code) {
  if (lanes.empty() || code.empty()) return;
  const Lanes outer = lanes_;
  set_lanes(lanes);
  execute(code, *this);
  set_lanes(outer);
}

void Worker::set_block_shape(Position shape, SourceRange where) {
  checked_block_size(shape, where);
  block_shape_ = shape;
  if (launch.recorder != nullptr) launch.recorder->recording.block = shape;
}

std::optional<int64_t> Worker::block_size() const {
  return block_shape_ ? std::optional(checked_block_size(*block_shape_, {})) : std::nullopt;
}

void Worker::run_blocks(const BlockLoop& loop) {
  const int64_t extent = std::max<int64_t>(int64_t{index(loop.end.slot)} - index(loop.begin.slot), 0);
  met_block_loop_ = true;
  block_loops_.push_back({loop.axis, 0, extent});
  if (races != nullptr) races->enter_block_loop();
  if (launch.recorder != nullptr) {
    if (extent > 0) run_block(loop, launch.recorder->choose_block(loop.axis, extent));
  } else if (loop.shared_out) {
    const int64_t first = std::exchange(blocks_passed_, blocks_passed_ + extent);
    while (!launch.abandoned.load(std::memory_order_relaxed)) {
      if (!taken_block_) taken_block_ = launch.take_block();
      if (*taken_block_ >= blocks_passed_) break;
      findings.current_block = *std::exchange(taken_block_, std::nullopt);
      run_block(loop, findings.current_block - first);
    }
  } else {
    for (int64_t iteration = 0; iteration < extent && !launch.abandoned; ++iteration) run_block(loop, iteration);
  }
  if (races != nullptr) races->leave_block_loop();
  block_loops_.pop_back();
  renew_screen_block();
}

void Worker::run_block(const BlockLoop& loop, int64_t iteration) {
  block_loops_.back().iteration = iteration;
  index(loop.var.slot) = static_cast<int32_t>(index(loop.begin.slot) + iteration);
  if (loop.shared_out && before_block) {
    double done = 0;
    for (size_t i = block_loops_.size(); i-- > 0;) {
      done = (static_cast<double>(block_loops_[i].iteration) + done) / static_cast<double>(block_loops_[i].extent);
    }
    before_block(done);
  }
  if (races != nullptr) races->begin_block(block_position());
  renew_screen_block();
  if (loop.innermost) memory.begin_block();
  execute(loop.body, *this);
  if (loop.innermost) count_block();
  pacer.spend(std::ssize(loop.body) + 1);
}

void Worker::count_block() {
  threads += block_size().value_or(widest_);
  widest_ = 1;
}

void Worker::run_threads(const ThreadLoop& loop) {
  Level& level = levels_[depth_ + 1];
  level.axis = loop.axis;
  level.extents.reset();
  if (races != nullptr) races->enter_thread_loop();
  int count = 0;
  int64_t total = 0;
  for (const uint16_t parent : lanes_) {
    const int32_t begin = index_of(loop.begin, parent);
    const int64_t extent = int64_t{index_of(loop.end, parent)} - begin;
    for (int64_t done = 0; done < extent;) {
      const int more = static_cast<int>(std::min<int64_t>(extent - done, most_lanes - count));
      std::fill_n(&level.parent[count], more, parent);
      std::iota(&level.iteration[count], &level.iteration[count] + more, done);
      std::iota(at<int32_t>(loop.var.slot) + count, at<int32_t>(loop.var.slot) + count + more,
                static_cast<int32_t>(begin + done));
      number_threads(loop, parent, count, more);
      done += more;
      total += more;
      count += more;
      if (count == most_lanes) run_level(loop.body, std::exchange(count, 0));
    }
  }
  if (count > 0) run_level(loop.body, count);
  if (races != nullptr) races->leave_threads();
  widest_ = std::max(widest_, total);
}

void Worker::number_threads(const ThreadLoop& loop, int parent, int first, int count) {
  Level& level = levels_[depth_ + 1];
  int32_t* numbers = &level.thread[first];
  if (!block_shape_) return std::iota(numbers, numbers + count, first);
  const int32_t outer = levels_[depth_].thread[parent];
  if (!loop.axis || outer < 0) return std::fill(numbers, numbers + count, outer);
  const Position& shape = *block_shape_;
  const Position strides = {1, shape[0], shape[0] * shape[1]};
  const int32_t start = level.iteration[first];
  const int inside = static_cast<int>(std::clamp<int64_t>(int64_t{shape[*loop.axis]} - start, 0, count));
  for (int i = 0; i < inside; ++i) numbers[i] = outer + (start + i) * strides[*loop.axis];
  std::fill(numbers + inside, numbers + count, -1);
}

void Worker::run_threads(const WholeBlock& block) {
  Position extents = {};
  for (int axis = 0; axis < 3; ++axis) extents[axis] = index(block.extents[axis].slot);
  const int count = static_cast<int>(checked_block_size(extents, block.where));
  if (count == 0) return;
  Level& level = levels_[depth_ + 1];
  level.extents = extents;
  const Position shape = block_shape_.value_or(extents);
  for (int row = 0; row < extents[1] * extents[2]; ++row) {
    const int first = row * extents[0];
    const int y = row % extents[1];
    const int z = row / extents[1];
    int32_t* x_values = at<int32_t>(block.vars[0].slot) + first;
    std::iota(x_values, x_values + extents[0], 0);
    std::fill_n(at<int32_t>(block.vars[1].slot) + first, extents[0], y);
    std::fill_n(at<int32_t>(block.vars[2].slot) + first, extents[0], z);
    const int inside = y < shape[1] && z < shape[2] ? std::clamp(shape[0], 0, extents[0]) : 0;
    std::iota(&level.thread[first], &level.thread[first] + inside, (z * shape[1] + y) * shape[0]);
    std::fill_n(&level.thread[first] + inside, extents[0] - inside, -1);
  }
  std::fill_n(level.parent.begin(), count, 0);
  level.first_strand = 0;
  if (races != nullptr) races->enter_thread_body(extents);
  run_level(block.body, count);
  if (races != nullptr) races->leave_threads();
  widest_ = std::max<int64_t>(widest_, count);
}

void Worker::run_level(const LevelCode& body, int count) {
  Level& level = levels_[depth_ + 1];
  level.count = count;
  for (const LevelCode::Import& import : body.imports) {
    with_element_size(import.inner.type.bytes(), [&]<class Word>(Word) {
      const Word* outer = at<Word>(import.outer.slot);
      Word* inner = at<Word>(import.inner.slot);
      for (int lane = 0; lane < count; ++lane) inner[lane] = outer[level.parent[lane]];
    });
  }
  if (races != nullptr && !level.extents) {
    level.first_strand = races->next_strand();
    for (int lane = 0; lane < count; ++lane) {
      races->add_strand(strand(level.parent[lane]), thread_position(depth_ + 1, lane));
    }
  }
  ++depth_;
  run_on({every_lane.data(), static_cast<size_t>(count)}, body.code);
  --depth_;
  pacer.spend(count * (std::ssize(body.code) + 1));
}

void Worker::barrier(const Barrier& barrier, const Origin& origin) {
  const int count = levels_[depth_].count;
  if (std::ssize(lanes_) < count) {
    findings.add(&barrier, FindingKind::DivergentBarrier, Severity::Error, [&](Finding& finding) {
      const auto absent = static_cast<int>(std::ranges::mismatch(lanes_, every_lane).in1 - lanes_.begin());
      finding.origin = origin;
      finding.actors = {actor(absent, origin)};
      finding.message = fmt::format("only {} of {} threads reach this barrier together; {} does not", lanes_.size(),
                                    count, to_string(finding.actors[0]));
      finding.help = "move the barrier out of conditions and loops that differ from thread to thread";
    });
  }
  if (races != nullptr) races->barrier(barrier.fences_shared, barrier.fences_global);
}

void Worker::shuffle(const Shuffle& shuffle) {
  const int32_t* numbers = thread_numbers();
  const int width = shuffle.result.type.bytes();
  for (Lanes rest = lanes_; !rest.empty();) {
    const int32_t number = numbers[rest.front()] >> warp_bits;
    const auto end = std::ranges::find_if(rest, [&](int lane) { return numbers[lane] >> warp_bits != number; });
    const Lanes warp(rest.begin(), end);
    rest = rest.subspan(warp.size());
    const bool whole = number >= 0 && warp.size() == warp_size;
    if (!whole) report_broken_warp(shuffle, warp);
    for (const uint16_t lane : warp) {
      const int source = whole ? warp[index_of(shuffle.source, lane) & (warp_size - 1)] : lane;
      copy_element(at<std::byte>(shuffle.result.slot) + lane * width,
                   at<std::byte>(shuffle.value.slot) + (shuffle.value.varying ? source * width : 0), width);
    }
  }
}

void Worker::report_broken_warp(const Shuffle& shuffle, Lanes warp) {
  findings.add(&shuffle, FindingKind::DivergentBarrier, Severity::Error, [&](Finding& finding) {
    const int64_t first_thread = thread_numbers()[warp.front()] & -warp_size;
    const int64_t launched = block_size().value_or(levels_[depth_].count);
    finding.origin = shuffle.origin;
    finding.actors = {actor(warp.front(), shuffle.origin)};
    finding.message = fmt::format("only {} of a warp's {} threads reach this shuffle together with {}", warp.size(),
                                  warp_size, to_string(finding.actors[0]));
    finding.help = first_thread < 0 || first_thread + warp_size > launched
                       ? "launch whole warps: make the block a multiple of 32 threads"
                       : "move the shuffle out of conditions and loops that differ within a warp";
  });
}

Position Worker::thread_position(int depth, int lane) const {
  Position position = {};
  for (; depth > 0; lane = levels_[depth--].parent[lane]) {
    const Level& level = levels_[depth];
    if (const auto& size = level.extents) {
      return {lane % (*size)[0], lane / (*size)[0] % (*size)[1], lane / (*size)[0] / (*size)[1]};
    }
    if (level.axis) position[*level.axis] = level.iteration[lane];
  }
  return position;
}

Position Worker::block_position() const {
  Position position = {};
  for (const OpenBlockLoop& loop : block_loops_) position[loop.axis] = static_cast<int32_t>(loop.iteration);
  return position;
}

std::array<bool, 3> Worker::thread_axes() const {
  if (in_thread_body()) return {true, true, true};
  std::array<bool, 3> axes = {};
  for (int depth = 1; depth <= depth_; ++depth) {
    if (const std::optional<int> axis = levels_[depth].axis) axes[*axis] = true;
  }
  return axes;
}

Coordinates Worker::thread_coordinates(Position thread) const {
  const std::optional<Position> shape = block_shape_ ? block_shape_ : levels_[depth_].extents;
  return shape ? Coordinates::within(*shape, thread) : Coordinates{thread, launch.plan.thread_axes};
}

Actor Worker::actor(int lane, const Origin& statement) const {
  Position grid = {};
  for (const OpenBlockLoop& loop : block_loops_) grid[loop.axis] = static_cast<int32_t>(loop.extent);
  Actor actor{statement, launch.plan.name, launch.number, Coordinates::within(grid, block_position())};
  if (depth_ > 0) actor.thread = thread_coordinates(thread_position(depth_, lane));
  return actor;
}

}  // namespace stepwell::exec
