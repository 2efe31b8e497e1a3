#include "tests/random/nest.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/text.h"

namespace stepwell::random_programs {
namespace {

std::string stem(std::string name) {
  std::erase(name, '.');
  return name;
}

Names names_where(const std::vector<Loop>& loops, bool is_pure) {
  Names names;
  for (const Loop& loop : loops)
    if (loop.is_pure == is_pure) names.push_back(loop.name);
  return names;
}

}  // namespace

Nest::Nest(const Stage& stage) {
  for (const std::string& name : stage.reduction_vars) loops.push_back({name, false});
  for (const std::string& name : stage.pure_vars) loops.push_back({name, true});
}

std::string Nest::outer_of(const std::string& name) {
  return stem(name) + "o";
}

size_t Nest::place_of(const std::string& name) const {
  return std::ranges::find(loops, name, &Loop::name) - loops.begin();
}

Names Nest::pure_names() const {
  return names_where(loops, true);
}

Names Nest::reduction_names() const {
  return names_where(loops, false);
}

std::string Nest::divide(const std::string& name, int factor) {
  const size_t place = place_of(name);
  const Loop inner{stem(name) + "i", loops[place].is_pure, factor};
  loops[place].name = outer_of(name);
  if (factor > 0) loops[place].extent = (loops[place].extent + factor - 1) / factor;
  loops.insert(loops.begin() + place, inner);
  return inner.name;
}

std::string Nest::split(const std::string& name, int factor, const std::string& tail) {
  directives += fmt::format(".split({}, {}, {}i, {}{})", name, outer_of(name), stem(name),
                            factor == 0 ? "n + 1" : std::to_string(factor), tail);
  return divide(name, factor);
}

Names Nest::gpu_tile(const Names& names, const std::vector<int>& factors, const std::string& tail) {
  Names outer;
  Names inner;
  Names sizes;
  for (size_t i = 0; i < names.size(); ++i) {
    outer.push_back(outer_of(names[i]));
    inner.push_back(divide(names[i], factors[i]));
    sizes.push_back(std::to_string(factors[i]));
    loops[place_of(outer.back())].mark = Mark::Block;
    loops[place_of(inner.back())].mark = Mark::Thread;
  }
  directives += fmt::format(".gpu_tile({}, {}, {}, {}{})", join(names, ", "), join(outer, ", "), join(inner, ", "),
                            join(sizes, ", "), tail);
  Names order = inner;
  order.insert(order.end(), outer.begin(), outer.end());
  arrange(order);
  return inner;
}

void Nest::fuse(const std::string& inner, const std::string& outer) {
  Loop& fused = loops[place_of(inner)];
  const std::string name = stem(inner) + stem(outer) + "f";
  directives += fmt::format(".fuse({}, {}, {})", inner, outer, name);
  const size_t dropped = place_of(outer);
  fused.extent *= loops[dropped].extent;
  fused.name = name;
  loops.erase(loops.begin() + dropped);
}

void Nest::rename(const std::string& name) {
  const std::string renamed = stem(name) + "r";
  directives += fmt::format(".rename({}, {})", name, renamed);
  loops[place_of(name)].name = renamed;
}

/// As `reorder` does: these loops take one another's places.
void Nest::arrange(const Names& names) {
  const std::vector<Loop> before = loops;
  size_t next = 0;
  for (Loop& loop : loops) {
    if (std::ranges::count(names, loop.name) > 0) loop = *std::ranges::find(before, names[next++], &Loop::name);
  }
}

void Nest::write_order() {
  Names names;
  for (const Loop& loop : loops) names.push_back(loop.name);
  directives += fmt::format(".reorder({})", join(names, ", "));
}

void Nest::move_inside(const Names& names) {
  Names order = names;
  bool moves = false;
  for (size_t i = 0; i < loops.size(); ++i) {
    if (std::ranges::count(names, loops[i].name) == 0) order.push_back(loops[i].name);
    moves |= i < names.size() && names[i] != loops[i].name;
  }
  if (!moves) return;
  arrange(order);
  write_order();
}

void Nest::move_outside(const std::string& name) {
  Names others;
  for (const Loop& loop : loops)
    if (loop.name != name) others.push_back(loop.name);
  move_inside(others);
}

void Nest::swap(size_t first, size_t second) {
  std::swap(loops[first], loops[second]);
  write_order();
}

void Nest::single_thread() {
  directives += ".gpu_single_thread()";
  loops.insert(loops.end(), {{.mark = Mark::Thread}, {.mark = Mark::Block}});
}

void Nest::mark(const std::string& name, Mark mark) {
  constexpr const char* spellings[] = {"serial",      "unroll",    "vectorize", "gpu_blocks",
                                       "gpu_threads", "gpu_lanes", "parallel"};
  directives += fmt::format(".{}({})", spellings[static_cast<int>(mark)], name);
  loops[place_of(name)].mark = mark;
}

}  // namespace stepwell::random_programs
