#include "core/exec/sim/plan.h"

#include <algorithm>

#include "core/exec/sim/lane_arithmetic.h"
#include "core/exec/sim/recorder.h"
#include "core/exec/sim/worker.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"

namespace stepwell::exec {
namespace {

using Copies = BufferPlan::Copies;
using Space = BufferPlan::Space;

constexpr auto is_block_loop = [](const Stmt& stmt) {
  return stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::GpuBlock;
};

bool reads_memory(const Stmt& stmt) {
  bool reads = false;
  for_each_expr(stmt, [&](const Expr& expr) { reads |= expr->has_load; });
  return reads;
}

/// The block loop whose iterations the workers share out: the innermost that is reached by code which touches no
/// memory, for every worker runs that code. Null if there is none.
const For* find_loop_to_share(const Block& block) {
  const Stmt* only = nullptr;
  for (const Stmt& stmt : block) {
    if (reads_memory(stmt)) return nullptr;
    if (stmt.as<Let>() != nullptr || stmt.as<Assume>() != nullptr) continue;
    if (only != nullptr) return nullptr;
    only = &stmt;
  }
  if (only == nullptr) return nullptr;
  if (const auto* region = only->as<GpuRegion>()) return find_loop_to_share(region->body);
  if (const auto* produce = only->as<Produce>()) return find_loop_to_share(produce->body);
  if (const auto* branch = only->as<If>()) {
    return branch->else_body.empty() ? find_loop_to_share(branch->then_body) : nullptr;
  }
  if (!is_block_loop(*only)) return nullptr;
  const For* inner = find_loop_to_share(only->as<For>()->body);
  return inner != nullptr ? inner : only->as<For>();
}

/// Site::bytes_moved, for one element of an access.
int bytes_moved(const Buffer& buffer, Exprs indices, size_t element) {
  const int bytes = access_alignment(buffer, indices);
  return element * buffer.type().bytes() % bytes == 0 ? bytes : 0;
}

/// Writes to `kept` those of `lanes` that pass the test. `kept` may be where `lanes` is.
template <class Test>
Worker::Lanes filter(Worker::Lanes lanes, uint16_t* kept, Test test) {
  size_t count = 0;
  for (const uint16_t lane : lanes) {
    kept[count] = lane;
    count += test(lane) ? 1 : 0;
  }
  return {kept, count};
}

template <class Action>
void emit_step(Code& code, Action action) {
  emit(code, [action = std::move(action)](Frame& frame) { action(static_cast<Worker&>(frame)); });
}

class Planner : ExprCompiler {
 public:
  Planner(Plan& plan, bool for_recording) : plan_(plan), for_recording_(for_recording) {}

  void compile_launch(const RegionLaunch& launch) {
    for (const Var& var : launch.vars) {
      for (const Var& element : elements_of(var)) plan_.scalars.push_back(bind(element));
    }
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      BufferPlan& buffer = declare(launch.buffers[i]);
      buffer.size = fresh(types::i32);
      const size_t rank = launch.views.empty() ? 0 : launch.views[i]->extents.size();
      while (buffer.shape.size() < rank) buffer.shape.push_back({fresh(types::i32), fresh(types::i32)});
    }
    shared_loop_ = find_loop_to_share({launch.region});
    plan_.shares_blocks = shared_loop_ != nullptr;
    // The variables that as_region adds to a kernel's own have no names.
    std::vector<Var> named;
    std::ranges::copy_if(launch.vars, std::back_inserter(named), [](const Var& var) { return !var.name().empty(); });
    plan_.code = compile_block({launch.region}, named);
    plan_.layout = layout();
  }

 private:
  struct OpenLevel {
    LevelCode code;
    /// A slot of the level around this one, to its copy on this one.
    std::unordered_map<Slot, Value> imported;
  };

  [[nodiscard]] int level() const { return static_cast<int>(open_levels_.size()); }

  BufferPlan& declare(const Buffer& buffer) {
    buffers_[buffer] = plan_.buffers.size();
    return plan_.buffers.emplace_back(BufferPlan{.buffer = buffer, .level = level()});
  }

  /// Keeps a temporary until the end of the block being compiled.
  Value hold(Value value) {
    held_.push_back(value);
    value.temporary = false;
    return value;
  }

  void name(const Var& var, const Value& value) {
    bind(var, value);
    var_levels_[var] = level();
  }

  /// A value of level `home`, as the present level sees it.
  Value import(Value value, int home) {
    value.temporary = false;
    for (int inner = home + 1; value.varying && inner <= level(); ++inner) {
      OpenLevel& open = open_levels_[inner - 1];
      const auto [copy, is_new] = open.imported.try_emplace(value.slot);
      if (is_new) {
        // It is filled before the level's code runs, so it must not be a slot that this code has used already.
        copy->second = fresh(value.type, true, inner);
        open.code.imports.push_back({value, copy->second});
      }
      value = copy->second;
      value.temporary = false;
    }
    return value;
  }

  Value variable(const Var& var) override {
    const Value value = ExprCompiler::variable(var);
    return value.varying ? import(value, var_levels_.at(var)) : value;
  }

  Value compile_operation(Op op, Type type, std::vector<Value>& operands, Code& code) override {
    if (std::ranges::none_of(operands, &Value::varying))
      return ExprCompiler::compile_operation(op, type, operands, code);
    if (find_lane_operation(op, type, operands) == nullptr) {
      for (Value& operand : operands) {
        if (operand.varying) continue;
        const Value spread = fresh(operand.type, true);
        code.push_back({.run = find_broadcast(operand.type), .result = spread.slot, .operands = {operand.slot}});
        release(std::exchange(operand, spread));
      }
    }
    return emit_operation(find_lane_operation(op, type, operands), type, operands, code);
  }

  Value compile_position(const Expr& index) override {
    return variable((index->op == Op::BlockIndex ? block_vars_ : thread_vars_)[index->axis]);
  }

  Value compile_load(const Expr& load, Code& code) override { return compile_vector_load(load, code)[0]; }

  std::vector<Value> compile_vector_load(const Expr& load, Code& code) override {
    std::vector<Value> results;
    for (std::vector<Value>& indices : compile_coordinates(load->args, code)) {
      const Value result = fresh(load->type.element(), level() > 0);
      Site& site = emit_access(load->buffer, std::move(indices), result, false, code);
      site.bytes_moved = bytes_moved(load->buffer, load->args, results.size());
      results.push_back(result);
    }
    return results;
  }

  Value compile_shuffle(const Expr& shuffle, Code& code) override {
    const Value value = compile(shuffle->args[0], code);
    const Value source = compile(shuffle->args[1], code);
    const Value result = fresh(shuffle->type, true);
    emit_step(code, [step = Shuffle{value, source, result, origin_}](Worker& worker) { worker.shuffle(step); });
    release(std::array{value, source});
    return result;
  }

  Site& emit_access(const Buffer& buffer, std::vector<Value> indices, const Value& data, bool is_store, Code& code) {
    release(indices);
    const auto number = static_cast<uint32_t>(plan_.sites.size());
    Site& site = plan_.sites.emplace_back(Site{number, buffers_.at(buffer), origin_, is_store, std::move(indices)});
    BufferPlan& plan = plan_.buffers[site.buffer];
    (is_store ? plan.stored : plan.loaded) = true;
    plan.contended |= plan.copies == Copies::PerLane && level() > plan.level;
    site.statement = statement_;
    site.data = data;
    site.base = import(plan.base, plan.level);
    if (site.indices.size() == plan.shape.size()) {
      for (const auto& [begin, extent] : plan.shape) {
        site.shape.push_back({import(begin, plan.level), import(extent, plan.level)});
      }
    } else {
      site.shape.push_back({constant_value(Scalar::from_integer(types::i32, 0)), plan.size});
    }
    emit_step(code, [&site](Worker& worker) { worker.memory.access(site); });
    return site;
  }

  /// `vars` are those that come into scope with it. `loop` is the serial loop whose body it is.
  Code compile_block(const Block& block, std::span<const Var> vars = {}, std::optional<size_t> loop = {}) {
    Code code;
    const size_t mark = held_.size();
    const int outer_scope = scope_;
    if (loop) record_step(*loop, code);
    for (const Var& var : vars) {
      if (var) record_binding(var, loop, code);
    }
    const size_t passage = plan_.passages++;
    if (!block.empty()) emit_step(code, [passage](Worker& worker) { worker.count_passage(passage); });
    for (const Stmt& stmt : block) {
      origin_ = stmt.origin();
      statement_ = plan_.statements.size();
      plan_.statements.push_back({stmt, passage, scope_});
      stmt.visit([&](const auto& node) { compile_stmt(node, code); });
    }
    for (; held_.size() > mark; held_.pop_back()) release(held_.back());
    scope_ = outer_scope;
    return code;
  }

  void record_step(size_t statement, Code& code) const {
    if (!for_recording_) return;
    emit_step(code, [statement](Worker& worker) { worker.launch.recorder->begin_step(worker, statement); });
  }

  /// `setter` is the statement whose step gives the variable its value, if it has one.
  void record_binding(const Var& var, std::optional<size_t> setter, Code& code) {
    if (!for_recording_) return;
    plan_.variables.push_back({var, scope_});
    scope_ = static_cast<int>(plan_.variables.size()) - 1;
    if (setter) plan_.statements[*setter].scope = scope_;
    std::vector<Value> values;
    for (const Var& element : elements_of(var)) values.push_back(variable(element));
    emit_step(code, [number = scope_, values, in_step = setter.has_value()](Worker& worker) {
      worker.launch.recorder->bind(worker, number, values, in_step);
    });
  }

  /// `vars` are given the values in `slots` on the new level.
  LevelCode compile_level(const Block& body, std::span<const Var> vars, std::span<const Value> slots) {
    open_levels_.emplace_back();
    plan_.levels = std::max(plan_.levels, level() + 1);
    for (size_t i = 0; i < vars.size(); ++i) {
      if (vars[i]) name(vars[i], slots[i]);
    }
    Code code = compile_block(body, vars);
    LevelCode result = std::move(open_levels_.back().code);
    result.code = std::move(code);
    for (const LevelCode::Import& imported : result.imports) release(imported.inner, level());
    open_levels_.pop_back();
    return result;
  }

  template <class Node>
  static void compile_stmt(const Node& /*node*/, Code& /*code*/) {
    throw internal_error("GPU code holds a statement that only the host can run");
  }

  static void compile_stmt(const Assume& /*assume*/, Code& /*code*/) {}
  static void compile_stmt(const PrefetchRequest& /*request*/, Code& /*code*/) {}
  static void compile_stmt(const Prefetch& /*prefetch*/, Code& /*code*/) {}

  void compile_stmt(const Let& let, Code& code) {
    record_step(statement_, code);
    const std::vector<Value> values = compile_elements(let.value, code);
    const std::vector<Var> names = elements_of(let.var);
    for (size_t i = 0; i < names.size(); ++i) name(names[i], hold(values[i]));
    record_binding(let.var, statement_, code);
  }

  void compile_stmt(const Produce& produce, Code& code) {
    std::ranges::move(compile_block(produce.body), std::back_inserter(code));
  }

  void compile_stmt(const Store& store, Code& code) {
    record_step(statement_, code);
    std::vector<std::vector<Value>> coordinates = compile_coordinates(store.indices, code);
    const std::vector<Value> values = compile_elements(store.value, code);
    for (size_t i = 0; i < values.size(); ++i) {
      Site& site = emit_access(store.buffer, std::move(coordinates[i]), values[i], true, code);
      site.update = store.atomic ? find_atomic_update(*store.atomic, store.buffer.type()) : nullptr;
      // Each element of an atomic store is an access of its own.
      site.bytes_moved = store.atomic ? store.buffer.type().bytes() : bytes_moved(store.buffer, store.indices, i);
    }
    release(values);
    if (!store.atomic) return;
    BufferPlan& plan = plan_.buffers[buffers_.at(store.buffer)];
    plan.updated_atomically = true;
    if (plan.arena_offset) arena(plan.arena()).updated_atomically = true;
  }

  ArenaPlan& arena(ArenaKind kind) { return plan_.arenas[static_cast<size_t>(kind)]; }

  void compile_stmt(const GpuRegion& region, Code& code) {
    if (region.block[0]) {
      knows_block_ = true;
      const std::vector<Value> shape = compile({region.block.begin(), region.block.end()}, code);
      emit_step(code, [shape, where = origin_->source](Worker& worker) {
        worker.set_block_shape({worker.index(shape[0].slot), worker.index(shape[1].slot), worker.index(shape[2].slot)},
                               where);
      });
      release(shape);
    }
    for (const ArenaKind kind : arena_kinds) {
      const Expr& size = kind == ArenaKind::Shared ? region.shared_bytes : region.pool_bytes;
      if (!size) continue;
      arena(kind).sized = true;
      const Value bytes = compile(size, code);
      emit_step(code, [kind, bytes](Worker& worker) { worker.memory.set_arena(kind, worker.index(bytes.slot)); });
      release(bytes);
    }
    std::ranges::move(compile_block(region.body), std::back_inserter(code));
  }

  void compile_stmt(const Allocate& allocate, Code& code) {
    const size_t number = plan_.buffers.size();
    BufferPlan& plan = declare(allocate.buffer);
    plan.origin = origin_;
    plan.space = allocate.memory == Memory::Shared ? Space::Shared : Space::Private;
    if (allocate.memory == Memory::Pool) plan.space = Space::Global;
    if (plan.space == Space::Private && level() > 0) plan.copies = Copies::PerLane;
    if (allocate.scope == Scope::Thread && level() == 0) plan.copies = Copies::PerThread;
    if (allocate.scope == Scope::Warp) plan.copies = Copies::PerWarp;
    plan.contended = plan.copies == Copies::One;

    std::vector<Value> ends;
    bool varies = false;
    for (const Range& range : allocate.shape) {
      plan.shape.push_back({.begin = hold(compile(range.begin, code))});
      ends.push_back(compile(range.end, code));
      varies = varies || plan.shape.back().begin.varying || ends.back().varying;
    }
    for (Dimension& dimension : plan.shape) dimension.extent = hold(fresh(types::i32, varies));
    plan.size = hold(fresh(types::i32));
    if (plan.copies == Copies::PerLane) plan.base = hold(fresh(types::i32, true));
    if (allocate.offset) {
      plan.arena_offset = hold(compile(allocate.offset, code));
      varies = varies || plan.arena_offset->varying;
      int& granule = arena(plan.arena()).granule;
      granule = std::min(granule, allocate.buffer.type().bytes());
    }
    check_placement(plan, varies);
    emit_step(code, [number, ends](Worker& worker) { worker.memory.allocate(number, ends); });
    release(ends);
  }

  void check_placement(const BufferPlan& plan, bool varies) {
    const std::string& name = plan.buffer.name();
    const char* keyword = plan.space == Space::Shared ? "shared" : "pool";
    if (varies && plan.space != Space::Private) {
      throw refusal(origin_->source, "the size or offset of {} {} differs from thread to thread", keyword, name)
          .help("a block has one copy of it: size it by constants, parameters and block indices");
    }
    if (plan.arena_offset && !arena(plan.arena()).sized) {
      throw refusal(origin_->source, "{} {} has an offset, but the size of {} is not given", keyword, name,
                    to_string(plan.arena()))
          .help(fmt::format("put the block loops in `gpu NAME {}(BYTES) {{ … }}`, or leave out the offset", keyword));
    }
    if ((plan.copies == Copies::PerThread || plan.copies == Copies::PerWarp) && !knows_block_) {
      throw refusal(origin_->source, "{} is per {}, but the block's shape is not given", name,
                    plan.copies == Copies::PerWarp ? "warp" : "thread")
          .help("put the block loops in `gpu NAME block(X, Y, Z) { … }`");
    }
  }

  void compile_stmt(const If& branch, Code& code) {
    record_step(statement_, code);
    const Value condition = compile(branch.condition, code);
    const Value kept = fresh(types::u16, condition.varying);
    emit_step(code, [condition, kept, then_code = compile_block(branch.then_body),
                     else_code = compile_block(branch.else_body)](Worker& worker) {
      const bool* holds = worker.at<bool>(condition.slot);
      if (!condition.varying) return execute(*holds ? then_code : else_code, worker);
      const Worker::Lanes lanes = worker.lanes();
      auto* list = worker.at<uint16_t>(kept.slot);
      worker.run_on(filter(lanes, list, [&](int lane) { return holds[lane]; }), then_code);
      if (!else_code.empty()) worker.run_on(filter(lanes, list, [&](int lane) { return !holds[lane]; }), else_code);
    });
    release(condition);
    release(kept);
  }

  void compile_stmt(const For& loop, Code& code) {
    const Value begin = compile(loop.range.begin, code);
    const Value end = compile(loop.range.end, code);
    const bool on_lanes = loop.kind == LoopKind::GpuThread || (loop.on_gpu() && level() > 0);
    const Value var = fresh(types::i32, on_lanes || begin.varying);
    if (loop.kind == LoopKind::GpuBlock) block_vars_[loop.axis] = loop.var;
    if (loop.kind == LoopKind::GpuThread) plan_.thread_axes = std::max(plan_.thread_axes, loop.axis + 1);
    if (on_lanes) {
      const std::optional<int> axis = loop.kind == LoopKind::GpuThread ? std::optional(loop.axis) : std::nullopt;
      emit_step(code, [step = ThreadLoop{var, begin, end, axis, compile_level(loop.body, {&loop.var, 1}, {&var, 1})}](
                          Worker& worker) { worker.run_threads(step); });
    } else {
      name(loop.var, var);
      compile_plain_loop(loop, var, begin, end, code);
    }
    release(std::array{begin, end, var});
  }

  void compile_plain_loop(const For& loop, const Value& var, const Value& begin, const Value& end, Code& code) {
    if (loop.kind == LoopKind::GpuBlock) {
      BlockLoop step{var, begin, end, loop.axis, &loop == shared_loop_, !any_stmt(loop.body, is_block_loop)};
      step.body = compile_block(loop.body, {&loop.var, 1});
      return emit_step(code, [step = std::move(step)](Worker& worker) { worker.run_blocks(step); });
    }
    const auto compile_body = [&] { return compile_block(loop.body, {&loop.var, 1}, statement_); };
    if (!begin.varying && !end.varying) {
      return emit_step(code, [var, begin, end, body = compile_body()](Worker& worker) {
        for (int32_t i = worker.index(begin.slot); i < worker.index(end.slot); ++i) {
          worker.index(var.slot) = i;
          execute(body, worker);
          worker.pacer.spend(std::ssize(worker.lanes()) * (std::ssize(body) + 1));
        }
      });
    }
    // Each lane takes its own iterations, and drops out after its last.
    const Value kept = fresh(types::u16, true);
    emit_step(code, [var, begin, end, kept, body = compile_body()](Worker& worker) {
      Worker::Lanes lanes = worker.lanes();
      for (int64_t done = 0; !lanes.empty(); ++done) {
        lanes = filter(lanes, worker.at<uint16_t>(kept.slot), [&](int lane) {
          const int64_t index = worker.index_of(begin, lane) + done;
          worker.at<int32_t>(var.slot)[var.varying ? lane : 0] = static_cast<int32_t>(index);
          return index < worker.index_of(end, lane);
        });
        worker.run_on(lanes, body);
        worker.pacer.spend(std::ssize(lanes) * (std::ssize(body) + 1));
      }
    });
    release(kept);
  }

  void compile_stmt(const ThreadBody& threads, Code& code) {
    WholeBlock step{.where = origin_->source};
    for (int axis = 0; axis < 3; ++axis) step.extents[axis] = compile(threads.extents[axis], code);
    for (Value& var : step.vars) var = fresh(types::i32, true);
    thread_vars_ = threads.vars;
    step.body = compile_level(threads.body, threads.vars, step.vars);
    release(step.extents);
    release(step.vars);
    emit_step(code, [step = std::move(step)](Worker& worker) { worker.run_threads(step); });
  }

  void compile_stmt(const Barrier& barrier, Code& code) const {
    record_step(statement_, code);
    if (level() == 0) return;  // Thread loops have joined already.
    emit_step(code, [barrier, origin = origin_](Worker& worker) { worker.barrier(barrier, origin); });
  }

  Plan& plan_;
  const For* shared_loop_ = nullptr;
  bool knows_block_ = false;
  std::unordered_map<Buffer, size_t> buffers_;
  std::unordered_map<Var, int> var_levels_;
  /// Levels 1 and up.
  std::deque<OpenLevel> open_levels_;
  std::vector<Value> held_;
  bool for_recording_;
  /// By axis: what a kernel's block and thread indices stand for.
  std::array<Var, 3> block_vars_;
  std::array<Var, 3> thread_vars_;
  /// The statement being compiled: its origin, its place in Plan::statements, and its scope.
  Origin origin_;
  size_t statement_ = 0;
  int scope_ = -1;
};

}  // namespace

std::unique_ptr<Plan> make_plan(const RegionLaunch& launch, bool for_recording) {
  auto plan = std::make_unique<Plan>();
  plan->name = launch.name;
  Planner(*plan, for_recording).compile_launch(launch);
  return plan;
}

}  // namespace stepwell::exec
