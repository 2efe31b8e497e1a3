#include "views/memory/memory_model.h"

#include <algorithm>
#include <unordered_map>

#include "core/support/text.h"
#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr int most_numbered_stages = 10'000;

bool overlap(const Lifetime& a, const Lifetime& b) {
  return a.first <= b.last && b.first <= a.last;
}

bool share_bytes(const TimelineBuffer& a, const TimelineBuffer& b) {
  return a.bottom < b.bottom + b.height && b.bottom < a.bottom + a.height;
}

std::vector<StageFacts> stages_of(const KernelFacts& kernel) {
  int count = std::max<int>(1, kernel.stages.size());
  for (const AllocationFacts& allocation : kernel.allocations)
    count = std::max(count, std::min(allocation.live.last, most_numbered_stages - 1) + 1);
  for (const BarrierFacts& barrier : kernel.barriers) count = std::max(count, barrier.after_stage + 1);
  std::vector<StageFacts> stages = kernel.stages;
  while (std::ssize(stages) < count) stages.push_back({.name = fmt::format("stage {}", stages.size())});
  return stages;
}

void record_uses(MemoryTimeline& timeline) {
  std::unordered_multimap<std::string, TimelineBuffer*> by_name;
  for (TimelineBuffer& buffer : timeline.shared) by_name.emplace(buffer.facts.name, &buffer);
  for (TimelineBuffer& buffer : timeline.registers) by_name.emplace(buffer.facts.name, &buffer);
  const auto record = [&](const std::string& name, int stage, bool BufferUse::* kind) {
    for (auto [entry, end] = by_name.equal_range(name); entry != end; ++entry) {
      TimelineBuffer& buffer = *entry->second;
      // Unrolling makes several buffers of one name, and their lifetimes tell them apart.
      if (!overlap(buffer.facts.live, {stage, stage})) continue;
      if (buffer.uses.empty() || buffer.uses.back().stage != stage) buffer.uses.push_back({stage});
      buffer.uses.back().*kind = true;
    }
  };
  for (int stage = 0; stage < timeline.stage_count(); ++stage) {
    for (const std::string& name : timeline.stages[stage].reads) record(name, stage, &BufferUse::reads);
    for (const std::string& name : timeline.stages[stage].writes) record(name, stage, &BufferUse::writes);
  }
}

void place_shared(MemoryTimeline& timeline) {
  int64_t largest = 1;
  for (const TimelineBuffer& buffer : timeline.shared) {
    largest = std::max(largest, buffer.facts.bytes.value_or(0));
    if (!buffer.facts.bytes || (timeline.packed && !buffer.facts.offset)) timeline.to_scale = false;
  }
  for (TimelineBuffer& buffer : timeline.shared) {
    buffer.height = buffer.facts.bytes.value_or(largest);
    buffer.bottom = timeline.packed && timeline.to_scale ? *buffer.facts.offset : timeline.top;
    timeline.top = std::max(timeline.top, buffer.bottom + buffer.height);
  }
}

void find_reuse(std::vector<TimelineBuffer>& buffers) {
  std::vector<const TimelineBuffer*> last_to_die_first;
  last_to_die_first.reserve(buffers.size());
  for (const TimelineBuffer& buffer : buffers) last_to_die_first.push_back(&buffer);
  std::ranges::sort(last_to_die_first, {}, [](const auto* each) { return std::pair(-each->facts.live.last, each); });
  for (TimelineBuffer& buffer : buffers) {
    const auto dead = std::ranges::partition_point(
        last_to_die_first, [&](const auto* each) { return each->facts.live.last >= buffer.facts.live.first; });
    std::vector<const TimelineBuffer*> tenants;
    for (auto earlier = dead; earlier != last_to_die_first.end(); ++earlier) {
      const auto succeeds = [&](const TimelineBuffer* tenant) { return share_bytes(*tenant, **earlier); };
      if (!share_bytes(buffer, **earlier) || std::ranges::any_of(tenants, succeeds)) continue;
      tenants.push_back(*earlier);
      buffer.reuses.push_back((*earlier)->facts.name);
    }
  }
}

int64_t bytes_ever_held(const std::vector<TimelineBuffer>& buffers) {
  std::vector<std::pair<int64_t, int64_t>> spans;
  spans.reserve(buffers.size());
  for (const TimelineBuffer& buffer : buffers) spans.emplace_back(buffer.bottom, buffer.bottom + buffer.height);
  std::ranges::sort(spans);
  int64_t held = 0;
  int64_t reached = 0;
  for (const auto& [begin, end] : spans) {
    held += std::max<int64_t>(0, end - std::max(begin, reached));
    reached = std::max(reached, end);
  }
  return held;
}

/// Gives each buffer the first row that is free when it is born, and returns the number of rows.
int place_registers(std::vector<TimelineBuffer>& buffers) {
  std::ranges::sort(buffers, {},
                    [](const TimelineBuffer& each) { return std::tie(each.facts.live.first, each.facts.name); });
  std::vector<int> busy_until;
  for (TimelineBuffer& buffer : buffers) {
    const auto free = std::ranges::find_if(busy_until, [&](int last) { return last < buffer.facts.live.first; });
    buffer.bottom = free - busy_until.begin();
    buffer.height = 1;
    if (free == busy_until.end()) busy_until.emplace_back();
    busy_until[buffer.bottom] = buffer.facts.live.last;
  }
  return static_cast<int>(busy_until.size());
}

std::vector<MemoryFigure> summarise(const MemoryTimeline& timeline, const KernelFacts& kernel,
                                    const Architecture& architecture) {
  const bool known = timeline.to_scale;
  const int64_t used = timeline.top;
  std::vector<MemoryFigure> figures;
  figures.push_back({timeline.packed || timeline.shared.empty() ? "Shared memory" : "Before packing",
                     known ? format_bytes(used) : "varies",
                     known ? fmt::format("Each block asks for {}.", grouped_count(used, "byte"))
                           : "The size differs from launch to launch, so the picture is not to scale."});
  if (known && kernel.packing && kernel.packing->unpacked_bytes && !timeline.shared.empty()) {
    const int64_t unpacked = *kernel.packing->unpacked_bytes;
    figures.push_back({"Without reuse", format_bytes(unpacked), "What it would take if no two buffers shared bytes."});
    figures.push_back({"Saved by reuse",
                       unpacked > used ? fmt::format("{} · {}", format_bytes(unpacked - used),
                                                     format_share(unpacked - used, unpacked))
                                       : "nothing",
                       "Buffers that are never live in the same stage can share bytes."});
  }
  if (const Size& peak = timeline.peak_live_bytes; peak && !timeline.shared.empty()) {
    figures.push_back({"Peak live", format_bytes(*peak) + (*peak == used ? " · optimal" : ""),
                       "The most bytes live in any one stage, which no packing can beat. " +
                           (*peak == used ? "This packing reaches it."
                                          : fmt::format("This packing takes {} more.", format_bytes(used - *peak)))});
  }
  if (known && timeline.packed && !timeline.shared.empty()) {
    figures.push_back(
        {"Padding", format_bytes(timeline.padding), "Bytes that no buffer ever holds, left to align one."});
  }
  figures.push_back({fmt::format("{} limit", architecture.name),
                     format_bytes(timeline.limit) + (known ? " · " + format_share(used, timeline.limit) + " used" : ""),
                     fmt::format("The most shared memory that one block may have on {}.", architecture.name)});
  return figures;
}

std::string describe_span(const std::vector<StageFacts>& stages, const Lifetime& span) {
  if (span.first == span.last) return fmt::format("stage {} ({})", span.first, stages[span.first].name);
  return fmt::format("stages {} to {} ({} to {})", span.first, span.last, stages[span.first].name,
                     stages[span.last].name);
}

}  // namespace

MemorySource find_memory_source(const Trace& trace, int cursor) {
  const auto placed = [&](int index) {
    const Snapshot& snapshot = trace.snapshots[index];
    const auto has_buffers = [](const KernelFacts& kernel) {
      return !kernel.allocations.empty() || kernel.shared_bytes;
    };
    return std::ranges::any_of(snapshot.facts->kernels, has_buffers);
  };
  const int count = static_cast<int>(trace.snapshots.size());
  if (cursor < 0 || cursor >= count) return {};
  if (placed(cursor)) return {cursor};
  MemorySource source;
  for (int index = cursor + 1; index < count; ++index) {
    if (!placed(index)) continue;
    const Snapshot& snapshot = trace.snapshots[index];
    if (!snapshot.skipped && (snapshot.name == "pack-shared" || snapshot.name == "insert-barriers")) {
      source.awaited.push_back(index);
    }
    if (source.snapshot < 0) source.snapshot = index;
  }
  if (source.snapshot < 0) return {};
  if (source.awaited.empty()) source.awaited = {source.snapshot};
  source.snapshot = source.awaited.back();
  return source;
}

MemoryTimeline::MemoryTimeline(const KernelFacts& kernel, const Architecture& architecture)
    : stages(stages_of(kernel)), barriers(kernel.barriers), limit(architecture.shared_bytes_per_block) {
  packed = kernel.packing || kernel.shared_bytes;
  for (AllocationFacts allocation : kernel.allocations) {
    // A lifetime in `.loop` text is whatever its author typed.
    allocation.live.last = std::clamp(allocation.live.last, 0, stage_count() - 1);
    allocation.live.first = std::clamp(allocation.live.first, 0, allocation.live.last);
    (allocation.memory == Memory::Shared ? shared : registers).push_back({std::move(allocation)});
  }
  for (const LoopFacts& loop : kernel.loops) {
    int depth = 0;
    for (const TimelineLoop& outer : loops) {
      if (overlap(outer.facts.stages, loop.stages)) depth = std::max(depth, outer.depth + 1);
    }
    loops.push_back({loop, depth});
    loop_rows = std::max(loop_rows, depth + 1);
  }
  place_shared(*this);
  register_rows = place_registers(registers);
  record_uses(*this);
  if (packed && to_scale) {
    top = std::max(top, kernel.shared_bytes.value_or(0));
    padding = top - bytes_ever_held(shared);
    if (kernel.packing) peak_live_bytes = kernel.packing->peak_live_bytes;
    find_reuse(shared);
  }
  figures = summarise(*this, kernel, architecture);
}

std::string MemoryTimeline::describe(const TimelineBuffer& buffer) const {
  const AllocationFacts& facts = buffer.facts;
  const bool is_shared = facts.memory == Memory::Shared;
  std::vector<std::string> lines = {
      fmt::format("{} {}: {}[{}]", is_shared ? "shared" : "register", facts.name, to_string(facts.type),
                  facts.bytes ? std::to_string(*facts.bytes / facts.type.bytes()) : "?"),
      fmt::format("{} for each {}{}", facts.bytes ? grouped_count(*facts.bytes, "byte") : "A size that varies,",
                  is_shared ? "block" : "thread", facts.offset ? ", at offset " + grouped(*facts.offset) : ""),
      "Live in " + describe_span(stages, facts.live)};
  std::vector<std::string> writers;
  std::vector<std::string> readers;
  for (const BufferUse& use : buffer.uses) {
    if (use.writes) writers.push_back(stages[use.stage].name);
    if (use.reads) readers.push_back(stages[use.stage].name);
  }
  if (!writers.empty()) lines.push_back("Written by " + list_of(writers));
  if (!readers.empty()) lines.push_back("Read by " + list_of(readers));
  if (!buffer.reuses.empty()) lines.push_back("Reuses bytes of " + list_of(buffer.reuses));
  return join(lines, "\n");
}

std::string MemoryTimeline::describe(const BarrierFacts& barrier) const {
  std::string text = barrier.after_stage < 0 ? "Barrier" : "Barrier after " + stages[barrier.after_stage].name;
  if (barrier.on_back_edge) text += ", before the loop's next iteration";
  return barrier.reason.empty() ? text : text + "\n" + barrier.reason;
}

std::string MemoryTimeline::describe(const TimelineLoop& loop) const {
  return fmt::format(
      "Serial loop {}\nThe whole block repeats {} {}", loop.facts.name, describe_span(stages, loop.facts.stages),
      loop.facts.iterations ? grouped_count(*loop.facts.iterations, "time") : "a varying number of times");
}

std::string MemoryTimeline::describe_stage(int stage) const {
  const StageFacts& facts = stages[stage];
  if (!facts.origin) return fmt::format("Stage {}", stage);
  std::string text = fmt::format("Stage {}: {}\nThreads: {}", stage, facts.name, format_shape(facts.threads));
  if (!facts.reads.empty()) text += "\nReads " + list_of(facts.reads);
  if (!facts.writes.empty()) text += "\nWrites " + list_of(facts.writes);
  return text;
}

}  // namespace stepwell
