#include "views/memory/memory_model.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/support/text.h"
#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

constexpr int most_numbered_stages = 10'000;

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
  for (MemoryLane* lane : {&timeline.shared, &timeline.pool, &timeline.registers, &timeline.global}) {
    for (TimelineBuffer& buffer : lane->buffers) by_name.emplace(buffer.facts.name, &buffer);
  }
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

void add_global_buffers(MemoryTimeline& timeline, const KernelFacts& kernel) {
  std::unordered_set<std::string> known;
  for (const AllocationFacts& allocation : kernel.allocations) known.insert(allocation.name);
  for (const BarrierFacts& barrier : kernel.barriers) {
    if (!barrier.hazard || !known.insert(barrier.hazard->earlier.buffer).second) continue;
    const auto& [earlier, later] = *barrier.hazard;
    timeline.global.buffers.push_back({{.name = earlier.buffer,
                                        .origin = (earlier.is_write ? earlier : later).origin,
                                        .memory = Memory::Device,
                                        .live = {0, timeline.stage_count() - 1}}});
  }
}

void place_arena(MemoryLane& lane, Size bytes, const std::optional<PackingFacts>& packing) {
  lane.place_by_offset(packing || bytes, bytes);
  lane.find_reuse();
  if (packing && lane.to_scale) lane.lower_bound = packing->peak_live_bytes;
}

std::vector<MemoryFigure> summarise(const MemoryTimeline& timeline, const KernelFacts& kernel,
                                    const Architecture& architecture) {
  const MemoryLane& shared = timeline.shared;
  const bool known = shared.to_scale;
  const int64_t used = shared.top;
  std::vector<MemoryFigure> figures;
  figures.push_back({shared.packed || shared.empty() ? "Shared memory" : "Before packing",
                     known ? format_bytes(used) : "varies",
                     known ? fmt::format("Each block asks for {}.", grouped_count(used, "byte"))
                           : "The size differs from launch to launch, so the picture is not to scale."});
  if (known && kernel.packing && kernel.packing->unpacked_bytes && !shared.empty()) {
    const int64_t unpacked = *kernel.packing->unpacked_bytes;
    figures.push_back({"Without reuse", format_bytes(unpacked), "What it would take if no two buffers shared bytes."});
    figures.push_back({"Saved by reuse",
                       unpacked > used ? fmt::format("{} · {}", format_bytes(unpacked - used),
                                                     format_share(unpacked - used, unpacked))
                                       : "nothing",
                       "Buffers that are never live in the same stage can share bytes."});
  }
  if (const Size& peak = shared.lower_bound; peak && !shared.empty()) {
    figures.push_back({"Lower bound", format_bytes(*peak) + (*peak == used ? " · optimal" : ""),
                       "The most bytes live in any one stage, which no packing can beat. " +
                           (*peak == used ? "This packing reaches it."
                                          : fmt::format("This packing takes {} more.", format_bytes(used - *peak)))});
  }
  if (known && shared.packed && !shared.empty()) {
    figures.push_back({"Padding", format_bytes(shared.padding), "Bytes that no buffer ever holds, left to align one."});
  }
  if (!timeline.pool.empty()) {
    figures.push_back({"Global pool", timeline.pool.to_scale ? format_bytes(timeline.pool.top) + " a block" : "varies",
                       "Each block's part of one allocation in global memory, for what cannot be kept on chip."});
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

MemorySource find_memory_source(const Trace& trace, int cursor, bool needs_packing) {
  const auto placed = [&](int index) {
    const Snapshot& snapshot = trace.snapshots[index];
    const auto has_buffers = [](const KernelFacts& kernel) {
      return !kernel.allocations.empty() || kernel.shared_bytes;
    };
    return std::ranges::any_of(snapshot.facts->kernels, has_buffers);
  };
  const int count = static_cast<int>(trace.snapshots.size());
  if (cursor < 0 || cursor >= count) return {};
  const Snapshot* packing = trace.find("pack-shared");
  if (needs_packing && packing != nullptr && !packing->skipped && packing > &trace.snapshots[cursor]) {
    const int index = static_cast<int>(packing - trace.snapshots.data());
    if (placed(index)) return {index, {index}};
  }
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

Selection selection_of(const BarrierFacts& barrier) {
  Selection selection = Selection::of(barrier.origin);
  if (!barrier.hazard) return selection;
  for (const Origin& origin : {barrier.hazard->earlier.origin, barrier.hazard->later.origin}) {
    if (origin) selection.origins.push_back(origin);
  }
  return selection;
}

MemoryTimeline::MemoryTimeline(const KernelFacts& kernel, const Architecture& architecture, bool hoisted)
    : stages(stages_of(kernel)),
      barriers(kernel.barriers),
      registers_hoisted(hoisted),
      limit(architecture.shared_bytes_per_block) {
  for (int index = 0; index < std::ssize(kernel.allocations); ++index) {
    AllocationFacts allocation = kernel.allocations[index];
    // A lifetime in `.loop` text is whatever its author typed.
    allocation.live.last = std::clamp(allocation.live.last, 0, stage_count() - 1);
    allocation.live.first = std::clamp(allocation.live.first, 0, allocation.live.last);
    MemoryLane& lane = allocation.memory == Memory::Shared ? shared
                       : allocation.memory == Memory::Pool ? pool
                                                           : registers;
    lane.buffers.push_back({std::move(allocation), index});
  }
  for (const LoopFacts& loop : kernel.loops) {
    int depth = 0;
    for (const TimelineLoop& outer : loops) {
      if (overlap(outer.facts.stages, loop.stages)) depth = std::max(depth, outer.depth + 1);
    }
    loops.push_back({loop, depth});
    loop_rows = std::max(loop_rows, depth + 1);
  }
  add_global_buffers(*this, kernel);
  record_uses(*this);
  for (TimelineBuffer& buffer : global.buffers) {
    if (!buffer.uses.empty()) buffer.facts.live = {buffer.uses.front().stage, buffer.uses.back().stage};
  }
  place_arena(shared, kernel.shared_bytes, kernel.packing);
  place_arena(pool, kernel.pool_bytes, kernel.pool_packing);
  registers.place_in_rows();
  global.place_in_rows();
  figures = summarise(*this, kernel, architecture);
}

std::string MemoryTimeline::owner_of(const AllocationFacts& allocation) const {
  if (allocation.memory != Memory::Register) return "block";
  return allocation.scope == Scope::Warp                          ? "lane"
         : registers_hoisted || allocation.scope == Scope::Thread ? "thread"
                                                                  : "block";
}

std::optional<Lifetime> MemoryTimeline::loop_around(const Hazard& hazard) const {
  if (hazard.later.stage > hazard.earlier.stage) return std::nullopt;
  Lifetime innermost = {hazard.later.stage, hazard.earlier.stage};
  for (const TimelineLoop& loop : loops) {
    const Lifetime& span = loop.facts.stages;
    if (span.first <= hazard.later.stage && hazard.earlier.stage <= span.last) innermost = span;
  }
  return innermost;
}

std::string MemoryTimeline::describe(const AccessFacts& access) const {
  return fmt::format("{} {} {}", stages.at(access.stage).name, access.is_write ? "writes" : "reads", access.text);
}

std::string MemoryTimeline::describe(const TimelineBuffer& buffer) const {
  const AllocationFacts& facts = buffer.facts;
  std::vector<std::string> lines = {facts.name + ", in global memory"};
  if (buffer.allocation >= 0) {
    lines = {fmt::format("{} {}: {}[{}]", keyword_of(facts.memory), facts.name, to_string(facts.type),
                         facts.bytes ? std::to_string(*facts.bytes / facts.type.bytes()) : "?"),
             fmt::format("{} for each {}{}", facts.bytes ? grouped_count(*facts.bytes, "byte") : "A size that varies,",
                         owner_of(facts), facts.offset ? ", at offset " + with_commas(*facts.offset) : ""),
             "Live in " + describe_span(stages, facts.live)};
  }
  if (facts.scope == Scope::Warp) lines.emplace_back("Spread over the lanes, which read each other's by shuffles");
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
  std::string text =
      barrier.after_stage < 0 ? "Barrier before the first stage" : "Barrier after " + stages[barrier.after_stage].name;
  if (barrier.on_back_edge) text += ", before the loop's next iteration";
  if (barrier.hazard) {
    text += fmt::format("\nBefore it, {}\nAfter it, {}", describe(barrier.hazard->earlier),
                        describe(barrier.hazard->later));
  }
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
