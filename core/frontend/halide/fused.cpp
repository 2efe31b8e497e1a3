// A kernel as Halide leaves it: block loops, its arena, one nest of thread loops, and barriers inside.

#include <algorithm>
#include <set>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/halide/lifter.h"
#include "core/ir/traverse.h"

namespace stepwell::halide {
namespace {

using Kind = Node::Kind;

bool is_access(const Node& node) {
  return node.kind == Kind::Load || node.kind == Kind::Store;
}

bool is_thread_loop(const Node& node) {
  return node.kind == Kind::Loop && (node.word == "gpu_thread" || node.word == "gpu_lane");
}

struct Access {
  const Node* node;
  /// The latest allocation of its name, if the kernel has one.
  const Node* allocation;
};

std::vector<Access> accesses_in(const Node& kernel) {
  std::vector<Access> accesses;
  std::unordered_map<std::string_view, const Node*> allocations;
  for_each_node(kernel, [&](const Node& node) {
    if (node.kind == Kind::Allocate) allocations[node.text] = &node;
    if (is_access(node)) accesses.push_back({&node, allocations[node.text]});
  });
  return accesses;
}

/// The name in an index that says where in the arena its buffer starts.
std::string_view offset_in(const Node& access) {
  std::string_view found;
  for_each_node(access.parts[0], [&](const Node& node) {
    if (node.kind == Kind::Name && node.text.starts_with(access.text) && node.text.ends_with(".offset"))
      found = node.text;
  });
  return found;
}

}  // namespace

struct Lifter::Fusion {
  /// Each access to the kernel's own storage, with the allocation that it was to before.
  std::vector<Access> accesses;
  /// Declared around the thread loops.
  std::vector<const Node*> arenas;
  std::vector<const Node*> registers;
  GpuRegion region{.block = {1, 1, 1}, .shared_bytes = 0};
  ThreadBody threads{.extents = {1, 1, 1}};
  bool has_lanes = false;
};

void Lifter::lift_fused_kernel(const Node& loop, Block& out) {
  const std::vector<const Node*> kernels = kernels_in(*unfused_);
  const size_t place = result_.kernels.size() - 1;
  if (place >= kernels.size() || kernels[place]->text != loop.text)
    throw refusal(loop.where, "the dump before has no such kernel");
  const std::vector<Access> old = accesses_in(*kernels[place]);
  const std::vector<Access> now = accesses_in(loop);
  const auto is_same = [](const Access& before, const Access& after) {
    return before.node->kind == after.node->kind && after.node->text.find(before.node->text) != std::string_view::npos;
  };
  if (!std::ranges::equal(old, now, is_same))
    throw refusal(loop.where, "its accesses are not those of the dump before, so their types are not known");
  Fusion fusion;
  fusion.region.name = result_.kernels.back().name;
  for (int copy = 2; std::ranges::count(kernel_names_, fusion.region.name) > 0; ++copy)
    fusion.region.name = fmt::format("{}_{}", result_.kernels.back().name, copy);
  kernel_names_.push_back(fusion.region.name);
  for (size_t i = 0; i < now.size(); ++i) {
    if (old[i].allocation != nullptr) fusion.accesses.push_back({now[i].node, old[i].allocation});
  }
  const NameScope scope(*this);
  // A let may use a thread's index before its loop.
  for_each_node(loop, [&](const Node& node) {
    if (!is_thread_loop(node)) return;
    const int axis = axis_of(node);
    fusion.threads.vars[axis] = Var(std::string("t") + axis_names[axis]);
    fusion.has_lanes |= node.word == "gpu_lane";
    bind(node.text, {{fusion.threads.vars[axis]}});
  });
  Block body;
  lift_launch_level({&loop, 1}, fusion, body);
  fusion.region.body = std::move(body);
  out.emplace_back(source_origin(loop.where), std::move(fusion.region));
}

/// Lets are inlined out here, so that the launch's sizes are of the host's names alone.
void Lifter::lift_launch_level(std::span<const Node> nodes, Fusion& fusion, Block& out) {
  for (const Node& node : nodes) {
    if (node.kind == Kind::Let) {
      bind(node, nullptr);
    } else if (node.kind == Kind::Allocate) {
      (node.word == "GPUShared" ? fusion.arenas : fusion.registers).push_back(&node);
    } else if (node.kind == Kind::Group) {
      lift_launch_level(node.body, fusion, out);
    } else if (is_block_loop(node)) {
      For loop{Var(std::string("b") + axis_names[axis_of(node)]), range_of(node), LoopKind::GpuBlock, axis_of(node)};
      bind(node.text, {{loop.var}});
      lift_launch_level(node.body, fusion, loop.body);
      out.emplace_back(source_origin(node.where), std::move(loop));
    } else if (is_thread_loop(node)) {
      const int axis = axis_of(node);
      fusion.region.block[axis] = fusion.threads.extents[axis] = simplify(range_of(node).end);
      axis == 0 ? lift_thread_body(node, fusion, out) : lift_launch_level(node.body, fusion, out);
    } else if (node.kind == Kind::If) {
      If branch{lanes_of(node.parts[0], nullptr)[0]};
      lift_launch_level(node.body[0].body, fusion, branch.then_body);
      if (node.body.size() > 1) lift_launch_level(node.body[1].body, fusion, branch.else_body);
      out.emplace_back(source_origin(node.where), std::move(branch));
    } else {
      lift_statement(node, out);
    }
  }
}

/// Each buffer that Halide has put in an arena reaches to the arena's end, as it does on the GPU.
void Lifter::declare_members(Fusion& fusion, Block& out) {
  std::set<std::string_view> offsets;
  for (const Node* arena : std::exchange(fusion.arenas, {})) {
    const int unit = arena->type->bytes();
    const Expr start = fusion.region.shared_bytes;
    const Expr bytes = simplify(size_of(*arena) * unit);
    std::map<std::pair<const Node*, std::string_view>, Buffer> members;
    for (const Access& access : fusion.accesses) {
      if (access.node->text != arena->text) continue;
      const std::string_view name = offset_in(*access.node);
      Buffer& member = members[{access.allocation, name}];
      if (!member) {
        member = Buffer(plain_name(access.allocation->text), *access.allocation->type);
        const Expr offset = name.empty() ? Expr(0) : simplify(integer_of({Kind::Name, name}, nullptr) * unit);
        out.emplace_back(source_origin(arena->where),
                         Allocate{.buffer = member,
                                  .shape = {{0, simplify((bytes - offset) / member.type().bytes())}},
                                  .memory = Memory::Shared,
                                  .offset = simplify(start + offset)});
      }
      members_[access.node] = member;
      offsets.insert(name);
    }
    fusion.region.shared_bytes = simplify(start + bytes);
  }
  for (const std::string_view name : offsets) bind(name, {{0}});
}

void Lifter::lift_thread_body(const Node& loop, Fusion& fusion, Block& out) {
  const NameScope scope(*this);
  declare_members(fusion, out);
  ThreadBody threads = fusion.threads;
  for (const Node* registers : std::exchange(fusion.registers, {})) {
    if (!fusion.has_lanes) {
      lift_allocation(*registers, threads.body);
      continue;
    }
    // Each row of lanes has its own, and several rows may share a warp.
    const std::optional<int64_t> lanes = as_integer(threads.extents[0]);
    const std::optional<int64_t> size = as_integer(size_of(*registers));
    if (!lanes || !size || *lanes < 1 || Architecture::warp_size % *lanes != 0)
      throw refusal(registers->where, "the lanes that share {} do not divide a warp", registers->text);
    const int rows = Architecture::warp_size / static_cast<int>(*lanes);
    const auto index = [&](int axis) { return threads.vars[axis] ? Expr(threads.vars[axis]) : Expr(0); };
    const Buffer buffer(plain_name(registers->text), *registers->type);
    buffers_[registers->text] = {buffer,
                                 simplify((index(2) * threads.extents[1] + index(1)) % rows * static_cast<int>(*size))};
    out.emplace_back(source_origin(registers->where),
                     Allocate{buffer, {{0, rows * static_cast<int>(*size)}}, Memory::Register, Scope::Warp});
  }
  lift_block(loop.body, threads.body);
  out.emplace_back(source_origin(loop.where), std::move(threads));
}

}  // namespace stepwell::halide
