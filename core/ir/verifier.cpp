#include "core/ir/verifier.h"

#include <algorithm>
#include <bit>
#include <memory_resource>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/ir/lexer.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

/// Checks one function: the host program, or a kernel.
class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program) {}

  void check_host() {
    for (const Param& param : program_.params) declare(param.var.identity(), param.var.name(), {});
    for (const Argument& argument : program_.arguments) {
      origin_ = argument.origin.get();
      for (const Expr& extent : argument.extents) check_size(extent, "an extent");
      declare(
          argument.buffer.identity(), argument.buffer.name(),
          {.rank = argument.extents.size(), .may_be_flat = true, .read_only = argument.direction == Direction::Input});
    }
    check(program_.body);
  }

  void check_kernel(const Kernel& kernel) {
    origin_ = kernel.origin.get();
    if (program_.find_kernel(kernel.name) != &kernel) fail("there are two kernels named {}", kernel.name);
    if (std::ranges::min(kernel.block) < 0) fail("a block's extent cannot be negative");
    place_ = {.in_kernel = true, .on_device = true};
    for (const Var& var : kernel.scalars) declare(var.identity(), var.name(), {});
    for (const auto& [buffer, read_only] : kernel.buffers) {
      declare(buffer.identity(), buffer.name(), {.rank = 1, .read_only = read_only});
    }
    check(kernel.body);
  }

 private:
  struct Declaration {
    size_t rank = 0;
    bool may_be_flat = false;
    bool read_only = false;
    Memory memory = Memory::Auto;
    bool in_scope = true;
    bool is_semaphore = false;
    /// How many closures are around it.
    size_t closures = 0;
  };
  struct Place {
    bool in_kernel = false;
    bool on_device = false;
    bool in_thread_loop = false;
    bool in_thread_body = false;
    bool in_fork = false;
    int depth = 0;
  };

  [[nodiscard]] SourceRange where() const { return origin_ != nullptr ? origin_->source : SourceRange(); }

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw refusal(where(), format, std::forward<Args>(args)...);
  }

  [[noreturn]] static void exceed(Error error) {
    error.kind = ErrorKind::Budget;
    throw error;
  }

  void declare(const void* identity, const std::string& name, Declaration declaration) {
    declaration.closures = closures_.size();
    const auto [entry, fresh] = declarations_.emplace(identity, declaration);
    if (!fresh) fail("{} is declared twice", name);
    scope_.push_back(&entry->second);
  }

  template <class Tag>
  const Declaration& find(const Symbol<Tag>& symbol) const {
    const auto found = declarations_.find(symbol.identity());
    if (found == declarations_.end() || !found->second.in_scope) fail("{} is not in scope here", symbol.name());
    if (found->second.closures < closures_.size() && !closures_.back().contains(symbol.identity()))
      fail("{} is not among the captures of its task", symbol.name());
    return found->second;
  }

  void leave_scope(size_t mark) {
    for (; scope_.size() > mark; scope_.pop_back()) scope_.back()->in_scope = false;
  }

  void check(const Block& block) {
    const size_t mark = scope_.size();
    if (++place_.depth > limits::nesting) exceed(too_deep(where()));
    for (const Stmt& stmt : block) check(stmt);
    --place_.depth;
    leave_scope(mark);
  }

  void check(const Stmt& stmt) {
    if (!stmt.origin()) fail("a statement has no origin");
    origin_ = stmt.origin().get();
    for_each_expr(stmt, [&](const Expr& expr) {
      if (expr->depth > limits::nesting) exceed(too_deep(where()));
      nodes_ += expr->size;
      if (nodes_ > limits::ir_nodes) exceed(refusal(where(), "the program has grown past {} nodes", limits::ir_nodes));
      check(expr);
    });
    const Place outside = place_;
    stmt.visit([&](const auto& node) { check_node(node); });
    const size_t mark = scope_.size();
    const size_t closures = closures_.size();
    if (const auto* task = stmt.as<Task>(); task != nullptr && task->closure) enter(*task->closure);
    place_.in_fork = stmt.as<Fork>() != nullptr;
    for_each_declared_var(stmt, [&](const Var& var) { declare(var.identity(), var.name(), {}); });
    for_each_body(stmt, [&](const Block& body) { check(body); });
    if (stmt.as<Let>() == nullptr) leave_scope(mark);
    closures_.resize(closures);
    place_ = outside;
  }

  void check(const Expr& expr) {
    for (const Expr& arg : expr->args) check(arg);
    switch (expr->op) {
      case Op::Const:
      case Op::Cast: return;
      case Op::Bitcast:
        if (expr->type.bits != expr->args[0]->type.bits) fail("{} changes the number of bits", to_string(expr));
        return;
      case Op::Var: find(expr->var); return;
      case Op::Load: check_access(expr->buffer, expr->args); return;
      case Op::BlockIndex:
      case Op::ThreadIndex:
        if (!place_.in_kernel) fail("{} exists only in a kernel", to_string(expr));
        return;
      case Op::Ramp:
      case Op::AlignedRamp:
      case Op::Broadcast:
      case Op::Shuffle: return check_lane_operation(expr);
      case Op::Select:
        check_type(expr->args[0], types::boolean.with_lanes(expr->type.lanes), "a condition");
        return check_type(expr->args[2], expr->args[1]->type, "select's last value");
      default: break;
    }
    const Type type = expr->args[0]->type;
    if (expr->args.back()->type != type) {
      fail("'{}' mixes {} and {} in {}", op_info(expr->op).spelling, to_string(type),
           to_string(expr->args.back()->type), to_string(expr));
    }
    if (!accepts(expr->op, type)) fail("'{}' is not defined for {}", op_info(expr->op).spelling, to_string(type));
  }

  void check_lane_operation(const Expr& expr) const {
    const Expr& first = expr->args[0];
    if (first->type.is_vector()) fail("{} needs a scalar, but {} is a vector", to_string(expr), to_string(first));
    if (expr->op == Op::Broadcast) return;
    if (expr->op == Op::Shuffle) {
      if (!place_.in_kernel && !place_.in_thread_body) fail("a shuffle belongs in a thread body or a kernel");
      return check_type(expr->args[1], types::i32, "a shuffle's lane");
    }
    for (const Expr& arg : expr->args) check_type(arg, types::i32, "a ramp's base or stride");
    if (expr->op == Op::AlignedRamp && !std::has_single_bit(expr->type.lanes)) {
      fail("an aligned ramp's lanes must be a power of two");
    }
  }

  void check_type(const Expr& expr, Type type, std::string_view what) const {
    if (!expr) fail("{} is missing", what);
    if (expr->type != type) {
      fail("{} must be {}, but {} is {}", what, to_string(type), to_string(expr), to_string(expr->type));
    }
  }

  void check_size(const Expr& expr, std::string_view what) {
    check_type(expr, types::i32, what);
    if (expr->has_load) fail("{} cannot read memory", what);
    check(expr);
  }

  const Declaration& find_storage(const Buffer& buffer) const {
    const Declaration& declaration = find(buffer);
    if (declaration.is_semaphore) fail("{} is a semaphore, which can only be acquired and released", buffer.name());
    return declaration;
  }

  const Declaration& check_access(const Buffer& buffer, Exprs indices) const {
    const Declaration& declaration = find_storage(buffer);
    if (indices.size() != declaration.rank && !(declaration.may_be_flat && indices.size() == 1)) {
      fail("{} has {}, not {}", buffer.name(), count_of(declaration.rank, "dimension"), indices.size());
    }
    if (declaration.memory == Memory::Device && !place_.on_device)
      fail("{} is on the device; pass it to a kernel, or copy it", buffer.name());
    for (const Expr& index : indices) {
      check_type(index, types::i32.with_lanes(indices.size() == 1 ? index->type.lanes : 1), "an index");
    }
    return declaration;
  }

  void need_host(std::string_view what) const {
    if (place_.on_device) fail("{} belongs on the host, not in GPU code", what);
  }

  void check_node(const Let& let) const { check_type(let.value, let.var.type(), "the value"); }

  void check_node(const Allocate& allocate) {
    const std::string& name = allocate.buffer.name();
    for (const Range& range : allocate.shape) {
      if (!range.begin && !range.end && place_.in_kernel) fail("in a kernel, {} needs its bounds", name);
      if (!range.begin && !range.end) continue;
      check_type(range.begin, types::i32, "a bound");
      check_type(range.end, types::i32, "a bound");
    }
    const bool in_thread = place_.in_thread_loop || place_.in_thread_body;
    if (allocate.memory == Memory::Device) need_host("a device allocation");
    const bool in_arena = allocate.memory == Memory::Shared || allocate.memory == Memory::Pool;
    if ((in_arena || allocate.memory == Memory::Register) && !place_.on_device) {
      fail("{} is in GPU memory, but outside any block", name);
    }
    if (in_arena && (in_thread || (place_.in_kernel && place_.depth > 1))) {
      fail("{} {} must be declared at the level of the block", allocate.memory == Memory::Pool ? "pool" : "shared",
           name);
    }
    if (allocate.scope != Scope::Enclosing && allocate.memory != Memory::Register)
      fail("only registers are per thread or per warp");
    if (allocate.scope == Scope::Warp && (in_thread || place_.in_kernel))
      fail("{} is per warp, so it belongs outside the threads", name);
    if (allocate.offset && !in_arena) fail("only shared memory has an offset, or the pool");
    check_wishes(allocate);
    if (allocate.async_slots < 0) fail("an async buffer needs at least one slot");
    if (allocate.offset) check_size(allocate.offset, "an offset");
    const std::optional<int64_t> offset = as_integer(allocate.offset);
    if (offset && (*offset < 0 || *offset % allocate.buffer.type().bytes() != 0)) {
      fail("{} cannot start at byte {}: its elements are {} bytes wide", name, *offset, allocate.buffer.type().bytes());
    }
    if (allocate.live && (allocate.live->first < 0 || allocate.live->last < allocate.live->first)) {
      fail("{}'s lifetime ends before it begins", name);
    }
    declare(allocate.buffer.identity(), name, {.rank = allocate.shape.size(), .memory = allocate.memory});
  }

  void check_wishes(const Allocate& allocate) const {
    if (allocate.wanted == Memory::Device || (allocate.wanted != Memory::Auto && allocate.memory != Memory::Auto)) {
      fail("only an alloc can ask for a memory, and only for shared, register or pool");
    }
    for (size_t i = 0; i < allocate.layout.size(); ++i) {
      if (allocate.layout.size() != allocate.shape.size() ||
          std::ranges::count(allocate.layout, static_cast<int>(i), &StoredDimension::dimension) != 1) {
        fail("{}'s layout must list each of its dimensions once, numbered from 0", allocate.buffer.name());
      }
      if (allocate.layout[i].alignment < 1 || allocate.layout[i].fold < 0)
        fail("an alignment or a fold must be positive");
    }
  }

  void check_node(const Store& store) const {
    if (check_access(store.buffer, store.indices).read_only) fail("{} is read-only", store.buffer.name());
    const Type type = store.buffer.type();
    check_type(store.value, type.with_lanes(store.indices.empty() ? 1 : store.indices[0]->type.lanes),
               "the stored value");
    if (store.atomic && (!is_atomic_op(*store.atomic) || !accepts(*store.atomic, type))) {
      fail("there is no atomic '{}' for {}", op_info(*store.atomic).spelling, to_string(type));
    }
  }

  void check_node(const For& loop) {
    check_type(loop.range.begin, types::i32, "a loop bound");
    check_type(loop.range.end, types::i32, "a loop bound");
    if (loop.on_lanes && (loop.kind != LoopKind::GpuThread || loop.axis != 0)) fail("lanes lie along thread.x");
    if (loop.request) check_request(*loop.request);
    if (loop.kind == LoopKind::Cores) need_host("a loop on the cores");
    if (!loop.on_gpu()) return;
    if (place_.in_kernel || place_.in_thread_body) fail("a kernel or thread body cannot hold block or thread loops");
    if (loop.axis < 0 || loop.axis > 2) fail("there are only three axes");
    place_.on_device = true;
    place_.in_thread_loop |= loop.kind == LoopKind::GpuThread;
  }

  void check_request(const LoopRequest& request) {
    for (const Expr& function : {request.map, request.bound}) {
      if (!function) continue;
      check_type(function, types::i32, "a map or a bound");
      if (function->has_load || any_var(function, [&](const Var& var) { return var != request.argument; }))
        fail("a map or a bound may use only its own argument");
      check(substitute(function, {{request.argument, 0}}));
    }
  }

  void check_node(const If& branch) const { check_type(branch.condition, types::boolean, "a condition"); }
  void check_node(const Assume& assume) const { check_type(assume.condition, types::boolean, "a condition"); }

  void check_node(const Produce& produce) const {
    const size_t rank = find_storage(produce.buffer).rank;
    for (const Buffer& sibling : produce.siblings) {
      if (find_storage(sibling).rank != rank)
        fail("{} and {} differ in their dimensions", produce.buffer.name(), sibling.name());
    }
    if (!produce.holds.empty() && produce.holds.size() != rank) {
      fail("{} has {}, not {}", produce.buffer.name(), count_of(rank, "dimension"), produce.holds.size());
    }
    for (const Range& range : produce.holds) {
      for (const Expr& end : {range.begin, range.end}) check_type(end, types::i32, "a bound");
    }
    if (!produce.pending.empty() && place_.in_kernel) fail("in a kernel, {} needs its bounds", produce.buffer.name());
    if (!produce.pending.empty() && std::cmp_greater_equal(produce.pending.back().dimension, rank)) {
      fail("{} has only {}", produce.buffer.name(), count_of(rank, "dimension"));
    }
  }

  void check_node(const Require& require) const {
    need_host("require");
    check_type(require.condition, types::boolean, "a condition");
    for (const Expr& value : require.values) check_type(value, value->type.element(), "a message's value");
  }

  void check_node(const GpuRegion& region) {
    need_host("a GPU region");
    if (!region_names_.insert(region.name).second || program_.find_kernel(region.name) != nullptr) {
      fail("there are two kernels named {}", region.name);
    }
    for (const Expr& extent : region.block) {
      if (region.block[0]) check_size(extent, "a block's extent");
    }
    if (region.shared_bytes) check_size(region.shared_bytes, "the shared size");
    if (region.pool_bytes) check_size(region.pool_bytes, "the pool's size");
    place_.on_device = true;
  }

  void check_node(const ThreadBody& threads) {
    if (!place_.on_device || place_.in_kernel || place_.in_thread_loop || place_.in_thread_body) {
      fail("a thread body belongs directly in a block");
    }
    for (const Expr& extent : threads.extents) check_size(extent, "a block's extent");
    place_.in_thread_body = true;
  }

  void check_node(const Barrier& /*barrier*/) const {
    if (!place_.on_device || place_.in_thread_loop) fail("a barrier belongs in a block, outside its thread loops");
  }

  void check_node(const Launch& launch) {
    need_host("a launch");
    const Kernel* kernel = program_.find_kernel(launch.kernel);
    if (kernel == nullptr) fail("there is no kernel named {}", launch.kernel);
    if (launch.scalars.size() != kernel->scalars.size() || launch.buffers.size() != kernel->buffers.size()) {
      fail("{} takes {} and {}", kernel->name, count_of(kernel->scalars.size(), "scalar"),
           count_of(kernel->buffers.size(), "buffer"));
    }
    for (size_t i = 0; i < launch.scalars.size(); ++i) {
      check_type(launch.scalars[i], kernel->scalars[i].type(), "the argument");
    }
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      const Buffer& buffer = launch.buffers[i];
      const KernelBuffer& parameter = kernel->buffers[i];
      if (buffer.type() != parameter.buffer.type()) fail("{} has the wrong element type", buffer.name());
      if (find_storage(buffer).read_only && !parameter.read_only) fail("{} is read-only", buffer.name());
      if (std::ranges::count(launch.buffers, buffer) > 1) fail("{} is passed twice", buffer.name());
    }
    for (int axis = 0; axis < 3; ++axis) {
      check_type(launch.grid[axis], types::i32, "a grid's extent");
      check_type(launch.block[axis], types::i32, "a block's extent");
      if (kernel->block[axis] != 0 && !is_constant(launch.block[axis], kernel->block[axis])) {
        fail("{} needs {} threads on axis {}", kernel->name, kernel->block[axis], axis_names[axis]);
      }
    }
    check_type(launch.shared_bytes, types::i32, "the shared size");
    if (launch.pool_bytes) check_type(launch.pool_bytes, types::i32, "the pool's size");
  }

  void check_node(const Copy& copy) const {
    need_host("a copy");
    if (copy.from.type() != copy.to.type()) fail("{} and {} differ in type", copy.from.name(), copy.to.name());
    if ((find_storage(copy.from).memory == Memory::Device) == (find_storage(copy.to).memory == Memory::Device)) {
      fail("a copy goes between a host buffer and a device buffer");
    }
    if (find(copy.to).read_only) fail("{} is read-only", copy.to.name());
  }

  void check_node(const PrefetchRequest& request) const {
    check_type(request.offset, types::i32, "an offset");
    if (request.names) return;
    check_type(request.from, types::i32, "a loop's index");
    find_storage(request.buffer);
  }

  void check_node(const Prefetch& prefetch) const {
    const Expr& first = prefetch.first;
    if (first->op != Op::Load || first->type.is_vector()) fail("a prefetch starts at one element");
    const size_t count = prefetch.extents.size();
    if (prefetch.strides.empty() ? count != 0 && count != first->args.size()
                                 : count != prefetch.strides.size() || first->args.size() != 1)
      fail("a prefetch has an extent for each coordinate, or else one offset, and a stride for each extent");
    for (const Expr& extent : prefetch.extents) check_type(extent, types::i32, "an extent");
    for (const Expr& stride : prefetch.strides) check_type(stride, types::i32, "a stride");
    if (prefetch.after) check_type(prefetch.after, types::i32, "an offset");
    if (prefetch.line_bytes != 0 &&
        (prefetch.line_bytes < 8 || !std::has_single_bit(static_cast<unsigned>(prefetch.line_bytes))))
      fail("a cache line's size is a power of two, from 8 on");
  }

  void check_node(const Semaphore& semaphore) {
    need_host("a semaphore");
    check_count(semaphore.initial);
    declare(semaphore.name.identity(), semaphore.name.name(), {.read_only = true, .is_semaphore = true});
  }

  void check_count(const Expr& count) const {
    check_type(count, types::i32, "a count");
    if (as_integer(count).value_or(0) < 0) fail("a count cannot be negative");
  }

  void check_signal(const Buffer& semaphore, const Expr& count) const {
    need_host("a semaphore");
    if (!find(semaphore).is_semaphore) fail("{} is not a semaphore", semaphore.name());
    check_count(count);
  }
  void check_node(const Acquire& acquire) const { check_signal(acquire.semaphore, acquire.count); }
  void check_node(const Release& release) const { check_signal(release.semaphore, release.count); }

  void check_node(const Fork& fork) const {
    need_host("a fork");
    for (const Stmt& side : fork.tasks) {
      if (side.as<Task>() == nullptr) fail("a fork holds only tasks");
      if (side.as<Task>()->closure.has_value() != fork.tasks[0].as<Task>()->closure.has_value())
        fail("either all tasks of a list have captures, or none has");
    }
  }

  void check_node(const Task& task) const {
    need_host("a task");
    const bool is_parallel_for = task.var && task.closure && !task.is_serial && task.gates.empty();
    if (!place_.in_fork && !is_parallel_for) fail("a task belongs in a fork; only a parallel_for stands by itself");
    if (!task.closure && (task.var || !task.gates.empty()))
      fail("a task with an index or semaphores lists its captures");
    if (task.var) check_type(task.range.begin, types::i32, "a loop bound");
    if (task.var) check_type(task.range.end, types::i32, "a loop bound");
    for (const Acquire& gate : task.gates) check_node(gate);
    if (!task.closure) return;
    for (const Buffer& buffer : task.closure->buffers) find(buffer);
    for (const Expr& scalar : task.closure->scalars) {
      if (scalar->op != Op::Var) fail("a capture is a name, not {}", to_string(scalar));
    }
    if (task.closure->min_threads < 0) fail("a number of threads cannot be negative");
  }

  void enter(const Closure& closure) {
    std::unordered_set<const void*>& captured = closures_.emplace_back();
    for (const Buffer& buffer : closure.buffers) captured.insert(buffer.identity());
    for (const Expr& scalar : closure.scalars) captured.insert(scalar->var.identity());
  }

  const Program& program_;
  /// What each closure around the present place captures.
  std::vector<std::unordered_set<const void*>> closures_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<const void*, Declaration> declarations_{&arena_};
  std::vector<Declaration*> scope_;
  std::unordered_set<std::string> region_names_;
  Place place_;
  const OriginNode* origin_ = nullptr;
  int64_t nodes_ = 0;
};

}  // namespace

void verify(const Program& program) {
  for (const Kernel& kernel : program.kernels) Verifier(program).check_kernel(kernel);
  Verifier(program).check_host();
}

}  // namespace stepwell
