// A `gpu.launch` is already the program of one thread, so it becomes block loops around a thread body.

#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/architecture/architecture.h"
#include "core/frontend/mlir/importer.h"
#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

constexpr int warp_size = Architecture::warp_size;

/// `gpu.all_reduce`'s name for an operation, as `arith` spells it.
std::string arith_name(const std::string& name, Type type) {
  if (name == "add" || name == "mul") return name + (type.is_float() ? "f" : "i");
  return name == "and" || name == "or" || name == "xor" ? name + "i" : name;
}

}  // namespace

bool Importer::read_gpu(const Operation& op) {
  const std::string& name = op.name;
  if (name == "gpu.launch" || name == "gpu.launch_func") {
    read_launch(op);
    return true;
  }
  if (!launch_) return name == "gpu.wait";
  const auto dimension = op.attributes.find("dimension");
  const int axis = dimension == op.attributes.end() ? 0 : last_word(dimension->second.text)[0] - 'x';
  Expr value;
  if (name == "gpu.thread_id") value = launch_->thread_ids[axis];
  if (name == "gpu.block_id") value = launch_->block_ids[axis];
  if (name == "gpu.block_dim") value = launch_->block[axis];
  if (name == "gpu.grid_dim") value = launch_->grid[axis];
  if (name == "gpu.global_id")
    value = simplify(launch_->block_ids[axis] * launch_->block[axis] + launch_->thread_ids[axis]);
  if (name == "gpu.lane_id") value = thread_number() % warp_size;
  if (name == "gpu.subgroup_id") value = thread_number() / warp_size;
  if (name == "gpu.subgroup_size") value = warp_size;
  if (value) {
    define(op.results[0], value);
  } else if (name == "gpu.barrier") {
    emit(Barrier{true, true});
  } else if (name == "gpu.shuffle") {
    read_shuffle(op);
  } else if (name == "gpu.all_reduce") {
    read_all_reduce(op);
  } else if (name == "gpu.dynamic_shared_memory") {
    if (!launch_->dynamic_arena.view) {
      const Buffer arena(name_of(op.results[0], "arena"), types::i8);
      share({arena, {{0, launch_->dynamic_bytes}}});
      launch_->dynamic_arena = whole_view(arena, {launch_->dynamic_bytes}, true);
    }
    meanings_[op.results[0]] = launch_->dynamic_arena;
  } else {
    return false;
  }
  return true;
}

Expr Importer::thread_number() const {
  const auto& [x, y, z] = launch_->thread_ids;
  return simplify((z * launch_->block[1] + y) * launch_->block[0] + x);
}

void Importer::read_launch(const Operation& op) {
  constexpr size_t first_cluster_size = 7;
  constexpr size_t dynamic_bytes = 10;
  constexpr size_t ids_and_sizes = 12;
  if (launch_) throw refusal(op.where, "a kernel cannot launch another");
  if (!segment(op, first_cluster_size).empty()) throw refusal(op.where, "Stepwell does not read launches of clusters");
  const auto size = [&](size_t group) {
    const Expr value = size_of(scalar(segment(op, group)[0]));
    // It is a let so that no load is inlined into a launch's shape.
    return is_data(value) ? named("size", value, {0, INT32_MAX}) : value;
  };
  OpenLaunch launch{.dynamic_bytes = segment(op, dynamic_bytes).empty() ? 0 : size(dynamic_bytes)};
  for (int axis = 0; axis < 3; ++axis) {
    launch.grid[axis] = size(1 + axis);
    launch.block[axis] = size(4 + axis);
    launch.block_ids[axis] = Var(fmt::format("b{}", axis_names[axis]));
    launch.thread_ids[axis] = Var(fmt::format("t{}", axis_names[axis]));
    integers_.declare(launch.block_ids[axis],
                      {0, std::clamp<int64_t>(integers_.range(launch.grid[axis]).high, 1, INT32_MAX) - 1});
    integers_.declare(
        launch.thread_ids[axis],
        {0, std::clamp<int64_t>(integers_.range(launch.block[axis]).high, 1, Architecture::threads_per_block) - 1});
    launch.inner.insert({launch.block_ids[axis], launch.thread_ids[axis]});
  }
  launch_ = std::move(launch);

  const Operation& function = op.regions.empty() ? module_.symbols[op.target.value()] : op;
  if (function.name != "gpu.launch" && function.name != "gpu.func")
    throw refusal(op.where, "this kernel is no gpu.func any more")
        .help("give Stepwell the file from before --convert-gpu-to-nvvm");
  const Ids arguments = function.regions[0].arguments;
  const Ids passed = op.regions.empty() ? segment(op, dynamic_bytes + 1) : Ids();
  for (size_t i = 0; i < passed.size(); ++i) meanings_[arguments[i]] = meanings_[passed[i]];
  for (int axis = 0; axis < 3 && !op.regions.empty(); ++axis) {
    meanings_[arguments[axis]] = {launch_->block_ids[axis]};
    meanings_[arguments[3 + axis]] = {launch_->thread_ids[axis]};
    meanings_[arguments[6 + axis]] = {launch_->grid[axis]};
    meanings_[arguments[9 + axis]] = {launch_->block[axis]};
  }
  Block thread = collect([&] {
    for (const ValueId id : arguments.subspan(op.regions.empty() ? passed.size() : ids_and_sizes))
      meanings_[id] = allocate(name_of(id, "buffer"), module_.values[id].type, type_of(id), {}, false);
    read_region(function.regions[0]);
  });
  const auto symbol = function.attributes.find(op.regions.empty() ? "sym_name" : "function");
  emit(closed_launch(identifier(symbol == function.attributes.end() ? "" : symbol->second.text, "kernel"), thread,
                     other_attributes(op)));
  launch_.reset();
}

/// Axes of extent 1 are left out, and so is an arena that only its views use.
GpuRegion Importer::closed_launch(const std::string& wanted, const Block& thread, const std::string& attributes) {
  Substitution zeros;
  ThreadBody threads{launch_->thread_ids, launch_->block};
  for (int axis = 1; axis < 3; ++axis) {
    if (is_constant(launch_->block[axis], 1)) zeros[std::exchange(threads.vars[axis], {})] = 0;
    if (is_constant(launch_->grid[axis], 1)) zeros[launch_->block_ids[axis]] = 0;
  }
  threads.body = substitute(thread, zeros);
  std::unordered_set<Buffer> used;
  for_each_access(thread, [&](const Stmt&, const Buffer& buffer, bool) { used.insert(buffer); });
  Block body = launch_->shared;
  std::erase_if(body, [&](const Stmt& stmt) { return !used.contains(stmt.as<Allocate>()->buffer); });
  body.emplace_back(source_origin(where_), std::move(threads));
  for (int axis = 0; axis < 3; ++axis) {
    if (zeros.contains(launch_->block_ids[axis])) continue;
    body = {Stmt(source_origin(where_),
                 For{launch_->block_ids[axis], {0, launch_->grid[axis]}, LoopKind::GpuBlock, axis, std::move(body)})};
  }
  return {take_name(wanted, launch_names_), launch_->block, launch_->arena_bytes, std::move(body), {}, attributes};
}

void Importer::share(Allocate allocate) {
  allocate.memory = Memory::Shared;
  const Stmt stmt(source_origin(where_), std::move(allocate));
  for_each_expr(stmt, [&](const Expr& expr) {
    if (!any_var(expr, [&](const Var& var) { return launch_->inner.contains(var); })) return;
    throw refusal(where_, "the size and place of workgroup memory must be known before the launch")
        .help("compute them outside it");
  });
  launch_->shared.push_back(stmt);
}

/// Views of one arena may overlap, so each becomes a buffer at its byte offset.
View Importer::view_of_arena(const Operation& op) {
  constexpr int alignment = 16;
  const View& source = view(op.operands[0]);
  const auto is_source = [&](const Stmt& stmt) { return stmt.as<Allocate>()->buffer == source.buffer; };
  if (!launch_ || !source.is_whole || std::ranges::none_of(launch_->shared, is_source)) {
    throw refusal(op.where, "Stepwell reads memref.view only of a launch's workgroup memory")
        .help("allocate this memref with its own element type");
  }
  Stmt& declaration = *std::ranges::find_if(launch_->shared, is_source);
  Allocate arena = *declaration.as<Allocate>();
  if (!arena.offset) {
    arena.offset =
        launch_->arena_bytes ? simplify((launch_->arena_bytes + (alignment - 1)) / alignment * alignment) : 0;
    launch_->arena_bytes = simplify(arena.offset + arena.shape[0].end);
    declaration = declaration.rewritten(arena);
  }
  const ValueId id = op.results[0];
  const Type type = op.attributes.contains("stepwell.unsigned") ? unsigned_type(type_of(id).bits) : type_of(id);
  ValueType shared = module_.values[id].type;
  shared.space = ValueType::Space::Workgroup;
  const Meaning made = allocate(name_of(id, "view"), shared, type, Ids(op.operands).subspan(2), false);
  Allocate placed = *launch_->shared.back().as<Allocate>();
  launch_->shared.pop_back();
  placed.offset = simplify(arena.offset + Integers::low(scalar(op.operands[1])));
  share(std::move(placed));
  return *made.view;
}

void Importer::read_shuffle(const Operation& op) {
  const std::string mode = last_word(op.attributes.at("mode").text);
  const Expr own = thread_number() % warp_size;
  const Expr& offset = scalar(op.operands[1]);
  const Expr source = mode == "idx"   ? offset
                      : mode == "xor" ? binary(Op::BitXor, own, offset)
                      : mode == "up"  ? own - offset
                                      : own + offset;
  const Expr is_valid = simplify(both(less_equal(0, source), less(source, scalar(op.operands[2]))));
  define(op.results[1], is_valid);
  const Expr value = stored(scalar(op.operands[0]), type_of(op.operands[0]));
  define(op.results[0], shuffle(value, simplify(select(is_valid, source, own))));
}

/// Every thread leaves its value in shared memory, and then combines them all.
void Importer::read_all_reduce(const Operation& op) {
  const ValueId result = op.results[0];
  const Type type = type_of(result);
  const auto kind = op.attributes.find("op");
  const Reduction reduction = kind != op.attributes.end()
                                  ? named_reduction(arith_name(last_word(kind->second.text), type), type)
                                  : reduction_of(op.regions[0], result);
  const Expr threads = simplify(launch_->block[0] * launch_->block[1] * launch_->block[2]);
  const Buffer terms(name_of(result, "total") + ".terms", type);
  share({terms, {{0, threads}}});
  emit(Store{terms, {thread_number()}, stored(scalar(op.operands[0]), type)});
  emit(Barrier{true, false});
  const Buffer total = cell_for(result, "total");
  emit(Store{total, {0}, load(terms, {0})});
  const Var other = loop_var("other", "");
  const Block step = collect(
      [&] { emit(Store{total, {0}, stored(reduction.combine(load(total, {0}), load(terms, {other})), type)}); });
  emit(For{other, {1, threads}, LoopKind::Serial, 0, step});
  emit(Barrier{true, false});
  define(result, load(total, {0}));
}

}  // namespace stepwell::ml
