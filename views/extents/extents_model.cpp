#include "views/extents/extents_model.h"

#include <algorithm>

#include "core/support/text.h"
#include "views/canvas/quantities.h"

namespace stepwell {
namespace {

/// Axes of extent 1 are dropped from the end.
std::string format_index(const Index3& index, const Index3& extents) {
  if (extents[2] > 1) return fmt::format("({}, {}, {})", index[0], index[1], index[2]);
  return extents[1] > 1 ? fmt::format("({}, {})", index[0], index[1]) : std::to_string(index[0]);
}

Size3 sizes_of(const Index3& extents) {
  return {extents[0], extents[1], extents[2]};
}

/// There must be at least two.
bool evenly_spaced(const std::set<int64_t>& offsets) {
  const int64_t step = *++offsets.begin() - *offsets.begin();
  return std::ranges::adjacent_find(offsets, [&](int64_t a, int64_t b) { return b - a != step; }) == offsets.end();
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

ExtentsModel::ExtentsModel(const Trace& trace, KernelFacts kernel) : facts_(std::move(kernel)) {
  if (const Snapshot* normalized = trace.find("normalize-threads"); normalized && !normalized->skipped) {
    probe_ = KernelProbe::create(normalized->program, facts_.name);
    if (probe_ && probe_->stage_count() != stage_count()) probe_.reset();
  }
  for (int axis = 0; axis < 3; ++axis) {
    axes_[axis].blocks = probe_ ? probe_->grid()[axis] : facts_.grid[axis].value_or(0);
    block_shape_[axis] = probe_ ? probe_->block_shape()[axis] : facts_.block[axis].value_or(0);
    drawable_ &= axes_[axis].blocks > 0 && axes_[axis].blocks <= Architecture::max_grid[axis] &&
                 block_shape_[axis] > 0 && block_shape_[axis] <= Architecture::max_block[axis];
  }
  drawable_ = drawable_ && volume(block_shape_) <= Architecture::threads_per_block;
  if (!drawable_) return;
  if (facts_.stages.empty()) facts_.stages.push_back({.name = facts_.name, .threads = facts_.block});
  if (probe_) {
    shapes_ = buffer_shapes(trace);
    measure_tiles();
  }
  choose_block(block_);
}

ElementBox ExtentsModel::bounds(const Touched& elements) const {
  const auto shape = shapes_.find(elements.buffer);
  if (shape == shapes_.end()) return {{*elements.offsets.begin(), *elements.offsets.rbegin() + 1}};
  ElementBox box(shape->second.size(), {INT64_MAX, INT64_MIN});
  for (int64_t rest : elements.offsets) {
    for (size_t dimension = 0; dimension < box.size(); ++dimension) {
      const auto [begin, end] = shape->second[dimension];
      const int64_t coordinate = begin + (dimension + 1 == box.size() ? rest : rest % (end - begin));
      rest /= end - begin;
      box[dimension] = {std::min(box[dimension].begin, coordinate), std::max(box[dimension].end, coordinate + 1)};
    }
  }
  return box;
}

void ExtentsModel::measure_tiles() {
  const ProbedAccesses first = probe_->output_written({0, 0, 0});
  if (first.buffers.empty() || first.buffers[0].offsets.empty()) return;
  const ElementBox first_box = bounds(first.buffers[0]);
  for (int axis = 0; axis < 3; ++axis) {
    if (axes_[axis].blocks == 1) continue;
    Index3 block = {0, 0, 0};
    block[axis] = axes_[axis].blocks - 1;
    const ProbedAccesses last = probe_->output_written(block);
    if (last.buffers.empty() || last.buffers[0].offsets.empty()) {
      if (last.complete && last.buffers.empty()) axes_[axis].last_fill = 0;
      continue;
    }
    const ElementBox box = bounds(last.buffers[0]);
    if (first.complete && last.complete) {
      const double fill = static_cast<double>(last.buffers[0].offsets.size()) / first.buffers[0].offsets.size();
      axes_[axis].last_fill = std::min(1.0, fill);
    }
    for (size_t dimension = 0; dimension < box.size() && shapes_.contains(probe_->output()); ++dimension) {
      if (box[dimension].begin == first_box[dimension].begin) continue;
      axes_[axis].tile = first_box[dimension].end - first_box[dimension].begin;
      if (!first.complete || !last.complete) {
        const double fill = static_cast<double>(box[dimension].end - box[dimension].begin) / axes_[axis].tile;
        axes_[axis].last_fill = std::min(1.0, fill);
      }
      break;
    }
  }
}

bool ExtentsModel::partial(const Index3& block) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (block[axis] == axes_[axis].blocks - 1 && axes_[axis].last_fill < 1) return true;
  }
  return false;
}

int64_t ExtentsModel::partial_count() const {
  int64_t whole = 1;
  for (const GridAxis& axis : axes_) whole *= axis.blocks - (axis.last_fill < 1 ? 1 : 0);
  return volume(grid()) - whole;
}

void ExtentsModel::choose_block(const Index3& block) {
  if (!drawable_) return;
  const Index3 before = block_;
  for (int axis = 0; axis < 3; ++axis) block_[axis] = std::clamp<int64_t>(block[axis], 0, axes_[axis].blocks - 1);
  if (block_ == before && !activity_.working.empty()) return;
  if (probe_) {
    activity_ = probe_->activity(block_);
    return;
  }
  activity_.working.clear();
  for (const StageFacts& stage : facts_.stages) {
    std::vector<bool>& working = activity_.working.emplace_back(volume(block_shape_), true);
    for (int64_t thread = 0; thread < std::ssize(working); ++thread) {
      const Index3 index = index_at(thread, block_shape_);
      for (int axis = 0; axis < 3; ++axis) {
        if (index[axis] >= stage.threads[axis].value_or(INT64_MAX)) working[thread] = false;
      }
    }
  }
}

int64_t ExtentsModel::working_count(int stage) const {
  return std::ranges::count(working(stage), true);
}

std::vector<StageThread> ExtentsModel::suppliers(const StageThread& reader) const {
  std::vector<StageThread> found;
  if (!probe_) return found;
  for (const Touched& read : probe_->accesses(block_, reader.stage, index_at(reader.thread, block_shape_)).buffers) {
    if (read.written) continue;
    // The nearest stage that wrote any of the elements.
    for (int stage = reader.stage - 1; stage >= 0; --stage) {
      if (!contains(facts_.stages[stage].writes, read.buffer.name())) continue;
      const std::set<int64_t> writers = probe_->writers(block_, stage, read);
      for (const int64_t thread : writers) found.push_back({stage, thread});
      if (!writers.empty()) break;
    }
  }
  return found;
}

std::string ExtentsModel::describe(const Touched& elements, bool complete) const {
  const std::string& name = elements.buffer.name();
  if (elements.offsets.empty()) return name + ", at an index that depends on data";
  const auto element = [&](const ElementBox& box) {
    std::vector<std::string> parts;
    for (const auto& [begin, end] : box) {
      parts.push_back(end == begin + 1 ? std::to_string(begin) : fmt::format("{}..{}", begin, end));
    }
    return fmt::format("{}[{}]", name, join(parts, ", "));
  };
  const ElementBox box = bounds(elements);
  int64_t box_size = 1;
  for (const auto& [begin, end] : box) box_size *= end - begin;
  const int64_t count = std::ssize(elements.offsets);
  const auto single = [&](int64_t offset) { return element(bounds({elements.buffer, false, {offset}})); };
  std::string text = element(box);
  if (count != box_size && !complete) {
    text = "elements that reach across " + text;
  } else if (count != box_size && count <= 5) {
    std::vector<std::string> each;
    each.reserve(count);
    for (const int64_t offset : elements.offsets) each.push_back(single(offset));
    text = join(each, ", ");
  } else if (count != box_size && evenly_spaced(elements.offsets)) {
    text = fmt::format("{}, {}, … {} ({} elements)", single(*elements.offsets.begin()),
                       single(*++elements.offsets.begin()), single(*elements.offsets.rbegin()), with_commas(count));
  } else if (count != box_size) {
    text = fmt::format("{} within {}", grouped_count(count, "element"), text);
  }
  return elements.data_dependent ? text + ", and more that depend on data" : text;
}

std::string ExtentsModel::grid_title() const {
  std::string title = format_shape(sizes_of(grid())) + (volume(grid()) == 1 ? " block" : " blocks");
  if (!probe_ || !probe_->output()) return title;
  std::vector<std::string> extents;
  if (const auto shape = shapes_.find(probe_->output()); shape != shapes_.end()) {
    for (const auto& [begin, end] : shape->second) extents.push_back(std::to_string(end - begin));
  }
  return title + " over " + probe_->output().name() + (extents.empty() ? "" : "[" + join(extents, ", ") + "]");
}

std::string ExtentsModel::block_name(const Index3& block) const {
  return "Block " + format_index(block, grid());
}

std::string ExtentsModel::tile_of(const Index3& block) const {
  if (!probe_) return {};
  const ProbedAccesses written = probe_->output_written(block);
  if (written.buffers.empty()) return written.complete ? "nothing" : "";
  return describe(written.buffers[0], written.complete);
}

std::string ExtentsModel::axes_set_by(int stage) const {
  std::vector<std::string> names;
  for (int axis = 0; axis < 3; ++axis) {
    if (facts_.set_by[axis] == stage && block_shape_[axis] > 1) names.emplace_back(1, axis_names[axis]);
  }
  return names.empty() ? "" : list_of(names);
}

std::string ExtentsModel::caveat() const {
  if (!probe_) return "the most threads that each stage uses in any block";
  if (!activity_.exact) return "estimated: long loops are sampled, and conditions on data count as true";
  const bool varies = sizes_of(grid()) != facts_.grid || sizes_of(block_shape_) != facts_.block;
  return varies ? "first launch; the shape varies" : "";
}

std::string ExtentsModel::describe_block(const Index3& block) const {
  std::string text = block_name(block);
  if (const std::string tile = tile_of(block); !tile.empty()) text += "\nWrites " + tile;
  if (partial(block)) text += "\nA partial tile: it hangs over the edge of the output";
  return block == block_ ? text : text + "\nClick to see its threads";
}

std::string ExtentsModel::describe_stage(int stage) const {
  const StageFacts& facts = facts_.stages[stage];
  std::string text = fmt::format("Stage {}: {}\n{} of {} work in this block\nIt needs at most {} in any block", stage,
                                 facts.name, with_commas(working_count(stage)),
                                 grouped_count(volume(block_shape_), "thread"), format_shape(facts.threads));
  if (const std::string axes = axes_set_by(stage); !axes.empty()) {
    text += fmt::format("\nNo stage needs more in {}, so this one sets the block's size there", axes);
  }
  return text;
}

std::string ExtentsModel::describe_thread(const StageThread& thread) const {
  const Index3 index = index_at(thread.thread, block_shape_);
  std::string text = fmt::format("Thread {} in {}\nWarp {}, lane {}", format_index(index, block_shape_),
                                 facts_.stages[thread.stage].name, thread.thread / Architecture::warp_size,
                                 thread.thread % Architecture::warp_size);
  if (!working(thread.stage)[thread.thread]) return text + "\nIdle in this stage";
  if (!probe_) return text;
  const ProbedAccesses accesses = probe_->accesses(block_, thread.stage, index);
  for (const Touched& elements : accesses.buffers) {
    text += fmt::format("\n{} {}",
                        elements.atomic    ? "Atomically updates"
                        : elements.written ? "Writes"
                                           : "Reads",
                        describe(elements, accesses.complete));
    if (elements.lanes > 1) text += fmt::format(", in vectors of {}", elements.lanes);
  }
  return accesses.complete ? text : text + "\nLong loops are sampled";
}

}  // namespace stepwell
