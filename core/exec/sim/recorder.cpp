#include "core/exec/sim/recorder.h"

#include <algorithm>
#include <cstring>

#include "core/exec/sim/worker.h"

namespace stepwell {

Coordinates Recording::thread_at(int number) const {
  return Coordinates::within(block, {number % block[0], number / block[0] % block[1], number / block[0] / block[1]});
}

int Recording::number_of(Position thread) const {
  return (thread[2] * block[1] + thread[1]) * block[0] + thread[0];
}

namespace exec {
namespace {

/// What a list or an array takes besides its elements.
constexpr size_t overhead = 128;

int sharers_of(BufferPlan::Copies copies) {
  if (copies == BufferPlan::Copies::One) return 0;
  return copies == BufferPlan::Copies::PerWarp ? warp_size : 1;
}

template <class Number>
bool same(std::span<const Number> a, const std::vector<Number>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size_bytes()) == 0;
}

/// The elements of `data` at `offset_of(lane)`.
template <class Offset>
Array gather(Type type, const std::byte* data, std::span<const uint16_t> lanes, Offset offset_of) {
  Array values{type, {std::ssize(lanes)}, std::vector<std::byte>(lanes.size() * type.bytes())};
  with_element_size(type.bytes(), [&]<class Word>(Word) {
    std::ranges::transform(lanes, values.elements<Word>().begin(),
                           [&](int lane) { return reinterpret_cast<const Word*>(data)[offset_of(lane)]; });
  });
  return values;
}

}  // namespace

void Recorder::begin_launch(const Plan& plan) {
  for (const BufferPlan& buffer : plan.buffers) {
    recording.buffers.push_back(
        {buffer.buffer.name(), buffer.buffer.type(), buffer.space, buffer.origin, sharers_of(buffer.copies)});
  }
  recording.variables = plan.variables;
  for (const StatementPlan& statement : plan.statements)
    recording.statements.push_back({statement.stmt, statement.scope});
}

int64_t Recorder::choose_block(int axis, int64_t extent) {
  recording.grid[axis] = static_cast<int32_t>(extent);
  int32_t& chosen = recording.choice.block[axis];
  return chosen = static_cast<int32_t>(std::clamp<int64_t>(chosen, 0, extent - 1));
}

void Recorder::allocate(size_t buffer, int64_t elements, std::optional<int64_t> offset) {
  Recording::Storage& storage = recording.buffers[buffer];
  storage.elements = std::max(storage.elements, elements);
  storage.offset = offset;
  if (std::ranges::count(allocated_, buffer) == 0) allocated_.push_back(static_cast<int>(buffer));
}

const Recorder::Threads& Recorder::threads_of(const Worker& worker, std::span<const uint16_t> lanes) {
  const std::span numbering(worker.thread_numbers() + lanes.front(), worker.thread_numbers() + lanes.back() + 1);
  if (same(lanes, last_.given) && same(numbering, last_.numbering)) return last_;
  last_ = {{lanes.begin(), lanes.end()}, {numbering.begin(), numbering.end()}};
  std::vector<uint16_t> numbers;
  for (const uint16_t lane : lanes) {
    const int32_t number = worker.thread_numbers()[lane];
    if (number < 0) continue;
    last_.lanes.push_back(lane);
    numbers.push_back(static_cast<uint16_t>(number));
  }
  spend(overhead + numbers.size() * sizeof(uint16_t));
  last_.numbers = std::make_shared<const std::vector<uint16_t>>(std::move(numbers));
  return last_;
}

void Recorder::begin_step(const Worker& worker, size_t statement) {
  if (room_ == 0) {
    recording.truncated = true;
    throw RecordingFull();
  }
  spend(overhead);
  recording.steps.push_back(
      {static_cast<int>(statement), threads_of(worker, worker.lanes()).numbers, {}, std::exchange(allocated_, {})});
}

void Recorder::bind(const Worker& worker, int variable, std::span<const Value> values, bool in_step) {
  const auto& [given, numbering, lanes, threads] = threads_of(worker, worker.lanes());
  if (lanes.empty()) return;
  Recording::Binding binding{variable, recording.steps.size() - (in_step ? 1 : 0), threads, worker.thread_axes()};
  for (const Value& value : values) {
    const auto place = [&](int lane) { return value.varying ? lane : 0; };
    binding.values.push_back(gather(value.type, worker.at<std::byte>(value.slot),
                                    std::span(lanes).first(value.varying ? lanes.size() : 1), place));
    spend(2 * overhead + binding.values.back().bytes.size());
  }
  recording.bindings.push_back(std::move(binding));
}

void Recorder::access(const Worker& worker, const Site& site, std::span<const uint16_t> all_lanes,
                      const int32_t* offsets, const std::byte* data) {
  // A loop's range and a buffer's size have no step unless they read memory.
  if (recording.steps.empty() || std::cmp_not_equal(recording.steps.back().statement, site.statement)) {
    begin_step(worker, site.statement);
  }
  const BufferPlan& plan = worker.launch.plan.buffers[site.buffer];
  // Most accesses of a register-tiled kernel are these, and the stores already say what they read.
  if (!site.is_store && plan.space == Recording::Space::Private) return;
  const auto& [given, numbering, lanes, threads] = threads_of(worker, all_lanes);
  Recording::Access access{static_cast<int>(site.buffer), site.is_store, site.update != nullptr, site.bytes_moved,
                           threads};
  const int32_t size = worker.index(plan.size.slot);
  access.elements.resize(lanes.size());
  if (plan.copies == BufferPlan::Copies::One) {
    std::ranges::transform(lanes, access.elements.begin(), [&](int lane) { return offsets[lane]; });
  } else if (site.indices.size() == 1 && !site.indices[0].varying && !site.shape[0].begin.varying) {
    std::ranges::fill(access.elements, offsets[all_lanes[0]] % size);
  } else {
    std::ranges::transform(lanes, access.elements.begin(), [&](int lane) { return offsets[lane] % size; });
  }
  access.values = gather(site.data.type, data, lanes, [&](int lane) { return offsets[lane]; });
  spend(2 * overhead + lanes.size() * sizeof(int32_t) + access.values.bytes.size());
  recording.steps.back().accesses.push_back(std::move(access));
}

void Recorder::spend(size_t bytes) {
  room_ -= std::min(room_, bytes);
}

}  // namespace exec
}  // namespace stepwell
