#include "core/exec/host.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <unordered_set>

#include "core/analysis/tasks.h"
#include "core/exec/code.h"
#include "core/exec/dispatcher.h"
#include "core/exec/host_access.h"
#include "core/exec/task_races.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"

namespace stepwell {
namespace {

using namespace exec;

/// Who runs a statement. The names are empty outside any task or parallel loop.
struct TaskPlace {
  int strand = 0;
  std::string task;
  std::string loop;
};

std::vector<Scalar> scalars_of(const std::vector<Value>& values, const Frame& frame) {
  std::vector<Scalar> scalars;
  scalars.reserve(values.size());
  for (const Value& value : values) scalars.push_back(frame.get(value));
  return scalars;
}

class HostEvaluator : ExprCompiler {
 public:
  HostEvaluator(const Program& program, Device& device, const RunOptions& options, Meter& meter)
      : program_(program),
        device_(device),
        options_(options),
        meter_(meter),
        pacer_(meter),
        dispatcher_(device, *options.architecture, result_),
        kept_bytes_(meter) {
    if (options.checks && device.simulated()) races_.emplace(program, result_.findings, meter);
  }

  RunResult run(const Inputs& inputs) {
    const Bindings params = param_bindings(program_, inputs);
    for (const Param& param : program_.params) bind(param.var, constant_value(params.at(param.var)));
    for (const Argument& argument : program_.arguments) {
      const Extents extents = argument_extents(argument, params);
      HostBuffer& buffer = declare(argument.buffer, argument.origin, extents.size(), false);
      buffer.allocate(std::vector<int32_t>(extents.size()), extents);
      if (races_) races_->forget(buffer);
      if (argument.direction != Direction::Output) buffer.fill(input_array(argument, params, inputs));
      if (argument.overwritten) buffer.count_as_unwritten();
    }
    const Code code = compile_block(program_.body);
    Bytes slots(meter_);
    Frame frame;
    layout().prepare(slots, frame);
    meter_.poll();
    strands_.emplace(strand_count_, options_.interleaving);
    try {
      execute(code, frame);
    } catch (const Deadlock& deadlock) {
      result_.findings.push_back(deadlock.finding);
      is_cut_short_ = true;
    }
    dispatcher_.collect_counters();
    for (const Argument& argument : program_.arguments) {
      if (argument.direction != Direction::Input) hand_back(*buffers_.at(argument.buffer));
    }
    explain_broken_promises();
    return std::move(result_);
  }

 private:
  HostBuffer& declare(const Buffer& buffer, const Origin& origin, size_t rank, bool on_device) {
    const bool tracked = options_.checks && device_.simulated();
    HostBuffer& made = storage_.emplace_back(buffer, origin, rank, on_device ? &device_ : nullptr, tracked, meter_);
    if (options_.watched_element) made.watch(*options_.watched_element);
    buffers_[buffer] = &made;
    return made;
  }

  void hand_back(HostBuffer& buffer) {
    result_.outputs.push_back(buffer.contents());
    if (buffer.view.written != nullptr && !is_cut_short_) {
      const std::span written(buffer.view.written, buffer.view.elements);
      const auto first = std::ranges::find(written, 0);
      if (first != written.end()) {
        const std::string& name = buffer.buffer.name();
        const std::vector<int64_t> element = result_.outputs.back().array.coordinates(first - written.begin());
        result_.findings.push_back({.kind = FindingKind::Uninitialized,
                                    .buffer = name,
                                    .origin = buffer.origin,
                                    .message = subscripted(name, element) + " is an output, and is never written",
                                    .count = std::ranges::count(written, 0)});
      }
    }
    buffer.release();
  }

  void explain_broken_promises() {
    for (const Argument& argument : program_.arguments) {
      for (Finding& finding : result_.findings) {
        if (argument.overwritten && finding.kind == FindingKind::Uninitialized &&
            finding.buffer == argument.buffer.name())
          finding.help =
              "'overwritten' promises that every element is written before it is read; remove that word from its "
              "declaration to keep the old values";
      }
    }
  }

  Code compile_block(const Block& block) {
    Code code;
    std::vector<HostBuffer*> allocated;
    for (const Stmt& stmt : block) {
      origin_ = stmt.origin();
      stmt.visit([&](const auto& node) { compile_stmt(stmt, node, code); });
      if (const auto* allocate = stmt.as<Allocate>()) allocated.push_back(buffers_.at(allocate->buffer));
    }
    for (HostBuffer* buffer : allocated) {
      if (loop_depth_ == 0 && options_.keep_intermediates) emit(code, [this, buffer](Frame&) { keep(*buffer); });
      // In a loop, host memory stays for the next iteration.
      if (loop_depth_ == 0 || buffer->on_device()) emit(code, [buffer](Frame&) { buffer->release(); });
    }
    return code;
  }

  void keep(const HostBuffer& buffer) {
    kept_bytes_.set(kept_bytes_.bytes() + buffer.bytes(), "a copy of " + buffer.buffer.name());
    result_.intermediates.push_back(buffer.contents());
  }

  /// For statements that are slow or can fail, unlike arithmetic.
  void emit_located(const Stmt& stmt, Code& code, std::function<void(Frame&)> action) {
    emit(code, [where = stmt.where(), action = std::move(action)](Frame& frame) {
      try {
        action(frame);
      } catch (Error& error) {
        if (!error.diagnostic.where.known() && error.kind != ErrorKind::Cancelled) error.diagnostic.where = where;
        throw;
      }
    });
  }

  void compile_stmt(const Stmt& /*stmt*/, const Let& let, Code& code) {
    const std::vector<Value> values = compile_elements(let.value, code);
    const std::vector<Var> names = elements_of(let.var);
    for (size_t i = 0; i < names.size(); ++i) bind(names[i], values[i]);
  }

  static void compile_stmt(const Stmt& /*stmt*/, const Assume& /*assume*/, Code& /*code*/) {}
  static void compile_stmt(const Stmt& /*stmt*/, const Barrier& /*barrier*/, Code& /*code*/) {}
  void compile_stmt(const Stmt& stmt, const GpuRegion& /*region*/, Code& code) { compile_region(stmt, code); }
  void compile_stmt(const Stmt& stmt, const ThreadBody& /*body*/, Code& code) { compile_region(stmt, code); }

  void compile_stmt(const Stmt& /*stmt*/, const Produce& produce, Code& code) {
    std::ranges::move(compile_block(produce.body), std::back_inserter(code));
  }

  void compile_stmt(const Stmt& stmt, const Allocate& allocate, Code& code) {
    std::vector<Value> bounds;
    for (const Range& range : allocate.shape) {
      bounds.push_back(compile(range.begin, code));
      bounds.push_back(compile(range.end, code));
    }
    const size_t rank = allocate.shape.size();
    HostBuffer* buffer = &declare(allocate.buffer, stmt.origin(), rank, allocate.memory == Memory::Device);
    emit_located(
        stmt, code,
        [this, buffer, bounds, begins = std::vector<int32_t>(rank), extents = Extents(rank)](Frame& frame) mutable {
          for (size_t d = 0; d < extents.size(); ++d) {
            begins[d] = frame.index(bounds[2 * d].slot);
            extents[d] = std::max<int64_t>(int64_t{frame.index(bounds[2 * d + 1].slot)} - begins[d], 0);
          }
          buffer->allocate(begins, extents);
          if (races_) races_->forget(*buffer);
        });
    release(bounds);
  }

  void compile_stmt(const Stmt& stmt, const For& loop, Code& code) {
    if (loop.on_gpu()) return compile_region(stmt, code);
    if (loop.kind == LoopKind::Cores)
      return compile_task(stmt, {.var = loop.var, .range = loop.range}, loop.body, code);
    const std::vector<Value> range = compile({loop.range.begin, loop.range.end}, code);
    const Slot index = bind(loop.var).slot;
    ++loop_depth_;
    emit(code,
         [this, begin = range[0].slot, end = range[1].slot, index, body = compile_block(loop.body)](Frame& frame) {
           const int32_t last = frame.index(end);
           for (int32_t i = frame.index(begin); i < last; ++i) {
             frame.index(index) = i;
             execute(body, frame);
             pacer_.spend(std::ssize(body) + 1);
           }
         });
    --loop_depth_;
    release(range);
  }

  static void compile_stmt(const Stmt& /*stmt*/, const PrefetchRequest& /*request*/, Code& /*code*/) {}
  static void compile_stmt(const Stmt& /*stmt*/, const Prefetch& /*prefetch*/, Code& /*code*/) {}

  void compile_stmt(const Stmt& /*stmt*/, const Semaphore& node, Code& code) {
    const Value initial = compile(node.initial, code);
    emit(code, [this, &semaphore = semaphores_[node.name] = {node.name.name()}, initial](Frame& frame) {
      strands_->reset(semaphore, frame.index(initial.slot));
    });
    release(initial);
  }

  void compile_stmt(const Stmt& /*stmt*/, const Release& node, Code& code) {
    const Value count = compile(node.count, code);
    emit(code, [this, &semaphore = semaphores_.at(node.semaphore), count](Frame& frame) {
      strands_->release(semaphore, frame.index(count.slot));
    });
    release(count);
  }

  void compile_stmt(const Stmt& stmt, const Acquire& acquire, Code& code) { compile_gates(stmt, {acquire}, code); }
  void compile_stmt(const Stmt& stmt, const Task& task, Code& code) { compile_task(stmt, task, task.body, code); }

  void compile_gates(const Stmt& stmt, const std::vector<Acquire>& gates, Code& code) {
    if (gates.empty()) return;
    std::vector<Value> counts;
    std::vector<Strands::Wanted> wanted;
    for (const Acquire& gate : gates) {
      counts.push_back(compile(gate.count, code));
      wanted.push_back({&semaphores_.at(gate.semaphore)});
    }
    emit(code, [this, counts, wanted, origin = stmt.origin()](Frame& frame) mutable {
      for (size_t i = 0; i < counts.size(); ++i) wanted[i].count = frame.index(counts[i].slot);
      strands_->acquire(wanted, origin);
    });
    release(counts);
  }

  /// Or a loop on the cores.
  void compile_task(const Stmt& stmt, const Task& task, const Block& statements, Code& code) {
    const std::vector<Value> range = compile({task.var ? task.range.begin : 0, task.var ? task.range.end : 1}, code);
    const Slot index = bind(task.var ? task.var : Var("once")).slot;
    const bool is_parallel = task.var && !task.is_serial;
    if (is_parallel) require_independent_iterations(stmt, statements);
    const TaskPlace outside = place_;
    place_ = {place_.strand, task.name.empty() ? place_.task : task.name, is_parallel ? task.var.name() : place_.loop};
    const int first_inner = strand_count_;
    loop_depth_ += task.var ? 1 : 0;
    Code body;
    compile_gates(stmt, task.gates, body);
    std::ranges::move(compile_block(statements), std::back_inserter(body));
    loop_depth_ -= task.var ? 1 : 0;
    place_ = outside;
    emit(code, [this, range, index, body, is_parallel, first_inner, end_inner = strand_count_](Frame& frame) {
      const auto iteration = [&](int32_t i) {
        frame.index(index) = i;
        execute(body, frame);
        pacer_.spend(std::ssize(body) + 1);
      };
      const int32_t end = frame.index(range[1].slot);
      if (is_parallel)
        return strands_->parallel_loop(frame.index(range[0].slot), end, first_inner, end_inner, iteration);
      for (int32_t i = frame.index(range[0].slot); i < end; ++i) iteration(i);
    });
    release(range);
  }

  /// The semaphores that are known by now are those declared outside the loop.
  void require_independent_iterations(const Stmt& loop, const Block& body) const {
    std::unordered_set<Buffer> acquired;
    for_each_stmt({loop}, [&](const Stmt& stmt) {
      for (const Buffer& semaphore : awaited_by(stmt)) acquired.insert(semaphore);
    });
    for_each_stmt(body, [&](const Stmt& stmt) {
      const auto* release = stmt.as<Release>();
      if (release == nullptr || !acquired.contains(release->semaphore) || !semaphores_.contains(release->semaphore))
        return;
      throw Error(
          ErrorKind::Budget, loop.where(),
          fmt::format("the simulator cannot follow iterations that wait for one another, as these may through {}",
                      release->semaphore.name()))
          .help("write them as the tasks of a fork, or run it with --on cpu");
    });
  }

  /// The sides share one frame, and no slot in it.
  void compile_stmt(const Stmt& /*stmt*/, const Fork& fork, Code& code) {
    if (fork.tasks.size() == 1) return compile_stmt(fork.tasks[0], *fork.tasks[0].as<Task>(), code);
    std::vector<Strands::Side> sides;
    std::vector<Code> codes;
    const int outside = place_.strand;
    for (const Stmt& side : fork.tasks) {
      retire_slots();
      sides.push_back({place_.strand = strand_count_++, side.as<Task>()->name});
      compile_stmt(side, *side.as<Task>(), codes.emplace_back());
    }
    retire_slots();
    place_.strand = outside;
    emit(code, [this, sides, codes](Frame& frame) mutable {
      for (size_t i = 0; i < sides.size(); ++i) sides[i].run = [&frame, &own = codes[i]] { execute(own, frame); };
      strands_->fork(sides);
    });
  }

  /// In front of an access that a task makes to what another may touch.
  void watch_for_races(const Buffer& buffer, const std::vector<Value>& indices, const Value* stored, bool is_atomic,
                       Code& code) {
    if (!races_ || (place_.task.empty() && place_.loop.empty()) || !races_->is_shared(buffer)) return;
    const HostAccess access = make_access(buffer, indices, stored != nullptr);
    const uint32_t site =
        races_->add_site({access.buffer, origin_, place_.strand, place_.task, place_.loop, access.is_store, is_atomic});
    emit(code, [this, access, site, value = stored != nullptr ? *stored : Value()](Frame& frame) {
      const int64_t offset = access.offset(frame);
      if (offset < 0) return;
      const int bytes = access.buffer->buffer.type().bytes();
      races_->record(site, offset,
                     access.is_store && std::memcmp(access.buffer->view.host + offset * bytes,
                                                    frame.at<std::byte>(value.slot), bytes) == 0,
                     *strands_);
    });
  }

  void compile_stmt(const Stmt& /*stmt*/, const If& branch, Code& code) {
    const Value condition = compile(branch.condition, code);
    release(condition);
    emit(code, [condition = condition.slot, then_code = compile_block(branch.then_body),
                else_code = compile_block(branch.else_body)](Frame& frame) {
      execute(*frame.at<bool>(condition) ? then_code : else_code, frame);
    });
  }

  void compile_stmt(const Stmt& stmt, const Require& require, Code& code) {
    const Value condition = compile(require.condition, code);
    const std::vector<Value> values = compile(require.values, code);
    emit(code, [&require, where = stmt.where(), condition, values](Frame& frame) {
      if (*frame.at<bool>(condition.slot)) return;
      throw Error(ErrorKind::Refused, where, fill_message(require.message, scalars_of(values, frame)));
    });
    release(condition);
    release(values);
  }

  void compile_stmt(const Stmt& stmt, const Copy& copy, Code& code) {
    const HostBuffer* from = buffers_.at(copy.from);
    HostBuffer* to = buffers_.at(copy.to);
    emit_located(stmt, code, [this, from, to, origin = stmt.origin()](Frame&) {
      meter_.poll();
      dispatcher_.copy(*from, *to, origin);
    });
  }

  void compile_stmt(const Stmt& stmt, const Launch& node, Code& code) {
    KernelLaunch launch{.kernel = program_.find_kernel(node.kernel), .origin = stmt.origin()};
    if (launch.kernel == nullptr) throw internal_error("there is no kernel named {}", node.kernel);
    for (const Buffer& buffer : node.buffers) {
      if (!buffers_.at(buffer)->on_device()) require_simulator(stmt, "passes " + buffer.name() + " in host memory");
      launch.buffers.push_back(&buffers_.at(buffer)->view);
    }
    const std::vector<Value> grid = compile({node.grid.begin(), node.grid.end()}, code);
    const std::vector<Value> block = compile({node.block.begin(), node.block.end()}, code);
    const Value shared_bytes = compile(node.shared_bytes, code);
    const Value pool_bytes = compile(node.pool_bytes ? node.pool_bytes : 0, code);
    std::vector<Value> scalars;
    for (const Expr& scalar : node.scalars) {
      std::ranges::copy(compile_elements(scalar, code), std::back_inserter(scalars));
    }
    emit_located(stmt, code, [this, launch, grid, block, shared_bytes, pool_bytes, scalars](Frame& frame) mutable {
      meter_.poll();
      for (int axis = 0; axis < 3; ++axis) {
        launch.grid[axis] = frame.index(grid[axis].slot);
        launch.block[axis] = frame.index(block[axis].slot);
      }
      launch.shared_bytes = frame.index(shared_bytes.slot);
      launch.pool_bytes = frame.index(pool_bytes.slot);
      launch.scalars = scalars_of(scalars, frame);
      dispatcher_.launch(launch);
    });
    for (const auto* values : {&grid, &block}) release(*values);
    release(scalars);
    release(shared_bytes);
    release(pool_bytes);
  }

  void compile_region(const Stmt& stmt, Code& code) {
    require_simulator(stmt, "has GPU loops that are not yet a kernel");
    RegionLaunch launch{.region = stmt, .name = "kernel"};
    std::vector<Value> values;
    std::unordered_set<const void*> seen;
    for_each_stmt({stmt}, [&](const Stmt& inner) {
      for_each_expr(inner, [&](const Expr& expr) {
        for_each_node(expr, [&](const Expr& node) {
          if (node->op != Op::Var || !is_bound(node->var) || !seen.insert(node->var.identity()).second) return;
          launch.vars.push_back(node->var);
          for (const Var& element : elements_of(node->var)) values.push_back(variable(element));
        });
      });
    });
    for_each_access({stmt}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      if (!buffers_.contains(buffer)) return;
      if (is_write) launch.name = buffer.name();
      if (!seen.insert(buffer.identity()).second) return;
      launch.buffers.push_back(buffer);
      launch.views.push_back(&buffers_.at(buffer)->view);
    });
    if (const auto* region = stmt.as<GpuRegion>()) launch.name = region->name;
    emit_located(stmt, code, [this, launch, values](Frame& frame) mutable {
      meter_.poll();
      launch.values = scalars_of(values, frame);
      dispatcher_.launch(launch);
    });
  }

  void require_simulator(const Stmt& stmt, const std::string& reason) const {
    if (device_.simulated()) return;
    throw refusal(stmt.where(), "this program {}, so a GPU cannot run it", reason)
        .help("lower it through insert-copies, or run it on the simulator");
  }

  void compile_stmt(const Stmt& /*stmt*/, const Store& store, Code& code) {
    const std::vector<std::vector<Value>> coordinates = compile_coordinates(store.indices, code);
    const std::vector<Value> values = compile_elements(store.value, code);
    const AtomicUpdate update = store.atomic ? find_atomic_update(*store.atomic, store.buffer.type()) : nullptr;
    result_.computed_on_host = true;
    check_alignment(store.buffer, store.indices, coordinates[0], true, code);
    for (size_t i = 0; i < values.size(); ++i) emit_store(store.buffer, coordinates[i], values[i], update, code);
  }

  void emit_store(const Buffer& buffer, const std::vector<Value>& indices, const Value& value, AtomicUpdate update,
                  Code& code) {
    watch_for_races(buffer, indices, &value, update != nullptr, code);
    emit(code, [this, access = make_access(buffer, indices, true), value, update](Frame& frame) mutable {
      const int64_t offset = locate(access, frame);
      if (offset < 0) return;
      const BufferView& view = access.buffer->view;
      std::byte* element = view.host + offset * value.type.bytes();
      if (update == nullptr) {
        copy_element(element, frame.at<std::byte>(value.slot), value.type.bytes());
      } else {
        if (view.written != nullptr && view.written[offset] == 0)
          access.report(FindingKind::Uninitialized, frame, result_.findings);
        update(element, frame.at<std::byte>(value.slot));
      }
      if (view.written != nullptr) view.written[offset] = 1;
      if (view.watch != nullptr && view.watch->element == offset) {
        view.watch->writer = {.statement = access.origin, .buffer = access.buffer->buffer.name(), .element = offset};
      }
    });
    release(indices);
    release(value);
  }

  Value compile_load(const Expr& load, Code& code) override {
    return emit_load(load->buffer, compile(load->args, code), code);
  }

  std::vector<Value> compile_vector_load(const Expr& load, Code& code) override {
    const std::vector<std::vector<Value>> coordinates = compile_coordinates(load->args, code);
    check_alignment(load->buffer, load->args, coordinates[0], false, code);
    std::vector<Value> values;
    values.reserve(coordinates.size());
    for (const std::vector<Value>& indices : coordinates) values.push_back(emit_load(load->buffer, indices, code));
    return values;
  }

  /// Holds an aligned ramp to its promise. `first` are the coordinates of its first element.
  void check_alignment(const Buffer& buffer, Exprs indices, const std::vector<Value>& first, bool is_store,
                       Code& code) {
    const int elements = access_alignment(buffer, indices) / buffer.type().bytes();
    if (elements == 1) return;
    emit(code, [this, access = make_access(buffer, first, is_store), elements](Frame& frame) mutable {
      const int64_t begin = access.flat ? 0 : access.buffer->view.begins[0];
      if ((frame.index(access.indices[0]) - begin) % elements != 0)
        access.report(FindingKind::Misaligned, frame, result_.findings);
    });
  }

  Value emit_load(const Buffer& buffer, const std::vector<Value>& indices, Code& code) {
    watch_for_races(buffer, indices, nullptr, false, code);
    const Value result = fresh(buffer.type());
    emit(code, [this, access = make_access(buffer, indices, false), result](Frame& frame) mutable {
      const int64_t offset = locate(access, frame);
      if (offset < 0) return frame.set(result, {result.type});
      const BufferView& view = access.buffer->view;
      copy_element(frame.at<std::byte>(result.slot), view.host + offset * result.type.bytes(), result.type.bytes());
      if (view.written != nullptr && view.written[offset] == 0)
        access.report(FindingKind::Uninitialized, frame, result_.findings);
    });
    release(indices);
    return result;
  }

  HostAccess make_access(const Buffer& buffer, const std::vector<Value>& indices, bool is_store) const {
    HostAccess access{.buffer = buffers_.at(buffer), .origin = origin_, .is_store = is_store};
    for (const Value& index : indices) access.indices.push_back(index.slot);
    access.flat = indices.size() != access.buffer->rank;
    if (access.buffer->on_device() || (access.flat && indices.size() != 1)) {
      throw internal_error("the host cannot make this access to {}", buffer.name());
    }
    return access;
  }

  /// The element's offset; or -1, after a finding.
  int64_t locate(HostAccess& access, const Frame& frame) {
    const int64_t offset = access.offset(frame);
    if (offset < 0) access.report(FindingKind::OutOfBounds, frame, result_.findings);
    return offset;
  }

  const Program& program_;
  Device& device_;
  const RunOptions& options_;
  Meter& meter_;
  Pacer pacer_;
  RunResult result_;
  Dispatcher dispatcher_;
  Charge kept_bytes_;
  std::deque<HostBuffer> storage_;
  std::unordered_map<Buffer, HostBuffer*> buffers_;
  /// Of the statement being compiled.
  Origin origin_;
  int loop_depth_ = 0;
  TaskPlace place_;
  int strand_count_ = 1;
  std::unordered_map<Buffer, SimulatedSemaphore> semaphores_;
  std::optional<Strands> strands_;
  std::optional<TaskRaces> races_;
  bool is_cut_short_ = false;
};

}  // namespace

RunResult run_host(const Program& program, const Inputs& inputs, Device& device, const RunOptions& options) {
  Meter meter(options);
  return run_host(program, inputs, device, options, meter);
}

RunResult run_host(const Program& program, const Inputs& inputs, Device& device, const RunOptions& options,
                   Meter& meter) {
  if (program.pipeline || has_pending_bounds(program)) {
    throw refusal({}, "this program's bounds are not known yet, so it cannot run")
        .help("run it after infer-bounds, or any later pass");
  }
  return HostEvaluator(program, device, options, meter).run(inputs);
}

}  // namespace stepwell
