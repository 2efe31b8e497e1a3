#include "core/codegen/native.h"

#include <llvm/Transforms/Utils/CodeExtractor.h>

#include <algorithm>
#include <cstddef>

#include "core/analysis/prefetch_lines.h"
#include "core/analysis/tasks.h"
#include "core/codegen/backend.h"
#include "core/codegen/emitter.h"
#include "core/codegen/loaded_object.h"
#include "core/codegen/native_closures.h"
#include "core/codegen/shared_arena.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"

namespace stepwell {
namespace codegen {
namespace {

using llvm::Value;

constexpr const char* entry_name = "stepwell_program";
/// The code runs on the stack of whichever thread started the run, and the rest goes to the heap.
constexpr int64_t most_frame_bytes = int64_t{128} * 1024;
constexpr int64_t most_bytes_of_a_frame_array = int64_t{16} * 1024;

/// LLVM's loop passes take time quadratic in a function's loops, so past this each nest gets a function of its own.
constexpr int most_loop_nests_in_a_row = 12;

/// `void body(NativeRuntime*, one noalias pointer for each argument)`.
llvm::Function* declare_body(const Program& program, llvm::Module& module) {
  Builder builder(module.getContext());
  const std::vector<llvm::Type*> parameters(1 + program.arguments.size(), builder.getPtrTy());
  llvm::Function* body = llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), parameters, false),
                                                llvm::Function::InternalLinkage, "body", module);
  for (unsigned i = 1; i < body->arg_size(); ++i) body->addParamAttr(i, llvm::Attribute::NoAlias);
  // Inlined, it would keep `noalias` only as metadata on every access.
  body->addFnAttr(llvm::Attribute::NoInline);
  return body;
}

/// The signature that NativeProgram calls, which unpacks the arguments for `body`.
void emit_entry(llvm::Function& body) {
  Builder builder(body.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Function* entry =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), {pointer, pointer}, false),
                             llvm::Function::ExternalLinkage, entry_name, body.getParent());
  entry->setDoesNotThrow();
  builder.SetInsertPoint(llvm::BasicBlock::Create(body.getContext(), "", entry));
  std::vector<Value*> arguments = {entry->getArg(0)};
  for (unsigned i = 0; i + 1 < body.arg_size(); ++i) {
    arguments.push_back(builder.CreateLoad(pointer, builder.CreateConstGEP1_32(pointer, entry->getArg(1), i)));
  }
  builder.CreateCall(&body, arguments);
  builder.CreateRetVoid();
}

/// The basic blocks from `first` up to, but without, `end`.
struct Region {
  llvm::BasicBlock* first = nullptr;
  llvm::BasicBlock* end = nullptr;
};

/// Moves each region to a function of its own. Inner regions must come before those around them.
void outline(llvm::Function& function, const std::vector<Region>& regions) {
  const llvm::CodeExtractorAnalysisCache cache(function);
  for (const Region& region : regions) {
    std::vector<llvm::BasicBlock*> blocks;
    for (llvm::BasicBlock* block = region.first; block != region.end; block = block->getNextNode())
      blocks.push_back(block);
    llvm::Function* part = llvm::CodeExtractor(blocks).extractCodeRegion(cache);
    if (part == nullptr) throw internal_error("LLVM cannot outline a loop nest");
    part->addFnAttr(llvm::Attribute::NoInline);
    // Each pointer that crosses a statement's border is the base of another buffer.
    for (llvm::Argument& parameter : part->args()) {
      if (parameter.getType()->isPointerTy()) parameter.addAttr(llvm::Attribute::NoAlias);
    }
  }
}

bool has_loop(const Stmt& stmt) {
  return any_stmt({stmt}, [](const Stmt& inner) { return inner.as<For>() != nullptr; });
}

bool meets_other_threads(const Block& block) {
  return any_stmt(block, [](const Stmt& stmt) { return stmt.as<Release>() != nullptr || stmt.as<Task>() != nullptr; });
}

class HostEmitter final : public Emitter {
 public:
  HostEmitter(llvm::Function& function, const ExactFloats& exact, std::vector<Stmt>& sites)
      : Emitter(function, exact, ""), exact_floats_(exact), sites_(sites) {}

  void emit_program(const Program& program, const Bindings& params, Accesses accesses) {
    checks_accesses_ = accesses == Accesses::Checked;
    for (const Param& param : program.params) values_[param.var] = emit_constant(builder_, params.at(param.var));
    llvm::Argument* parameter = function_.arg_begin();
    for (const Argument& argument : program.arguments) {
      Storage& storage =
          buffers_[argument.buffer] = {.base = ++parameter, .alias_tag = alias_tag(argument.buffer.name())};
      for (const Expr& extent : argument.extents) storage.shape.push_back({builder_.getInt32(0), emit_exact(extent)});
    }
    emit_function(program.body);
  }

 private:
  struct HeapArray {
    Value* site = nullptr;
    Value* elements = nullptr;
    Value* memory = nullptr;
  };

  void emit_function(const Block& body) {
    emit_block(body);
    builder_.CreateRetVoid();
    outline(function_, outlined_);
  }

  void emit_block(const Block& block) override {
    const size_t outside = heap_.size();
    const bool is_long = std::ranges::count_if(block, has_loop) > most_loop_nests_in_a_row;
    for (const Stmt& stmt : block) {
      if (is_long && has_loop(stmt) && !meets_other_threads({stmt})) {
        llvm::BasicBlock* first = start_block();
        emit_stmt(stmt);
        outlined_.push_back({first, start_block()});
      } else {
        emit_stmt(stmt);
      }
    }
    for (; heap_.size() > outside; heap_.pop_back()) {
      const HeapArray& array = heap_.back();
      call_runtime(offsetof(NativeRuntime, release), builder_.getVoidTy(), {array.site, array.elements, array.memory});
    }
  }

  llvm::BasicBlock* start_block() {
    llvm::BasicBlock* block = new_block("");
    builder_.CreateBr(block);
    continue_in(block);
    return block;
  }

  Value* emit_position(const Expr& /*expr*/) override { throw internal_error("a GPU index outside a kernel"); }
  Value* emit_shuffle(Type /*type*/, Value* /*value*/, Value* /*lane*/) override {
    throw internal_error("a shuffle outside a kernel");
  }

  void emit_special(const Stmt& stmt) override {
    if (const auto* allocate = stmt.as<Allocate>()) emit_allocate(stmt, *allocate);
    if (const auto* require = stmt.as<Require>()) emit_require(stmt, *require);
    if (const auto* prefetch = stmt.as<Prefetch>()) emit_prefetch(stmt, *prefetch);
    if (const auto* semaphore = stmt.as<Semaphore>())
      buffers_[semaphore->name] = {
          .base = pack(builder_, std::array{emit_exact(max(semaphore->initial, 0)), add_site(stmt)})};
    if (const auto* release = stmt.as<Release>())
      call_runtime(offsetof(NativeRuntime, signal), builder_.getVoidTy(),
                   {buffers_.at(release->semaphore).base, emit_exact(release->count)});
    if (const auto* fork = stmt.as<Fork>()) emit_tasks(fork->tasks);
    if (stmt.as<Task>() != nullptr) emit_tasks({stmt});
    // why_not_native leaves only barriers between thread loops, which run one after another here anyway.
  }

  /// A box that is meant for another processor is cut into this one's lines. One that is not flat yet is left out.
  void emit_prefetch(const Stmt& stmt, Prefetch prefetch) {
    if (prefetch.first->args.size() != 1 || prefetch.extents.size() != prefetch.strides.size()) return;
    if (!prefetch.extents.empty()) {
      prefetch.line_bytes = native_alignment;
      return emit_block(as_lines(stmt.rewritten(std::move(prefetch)), {}));
    }
    // For reading, into every level of the cache, as data.
    builder_.CreateIntrinsic(
        llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
        {emit_unchecked_address(prefetch.first), builder_.getInt32(0), builder_.getInt32(3), builder_.getInt32(1)});
  }

  void emit_tasks(const Block& tasks) {
    if (tasks.empty()) return;
    std::vector<std::vector<Value*>> list;
    for (const Stmt& stmt : tasks) {
      const Task& task = *stmt.as<Task>();
      std::vector<std::vector<Value*>> gates;
      gates.reserve(task.gates.size());
      for (const Acquire& gate : task.gates)
        gates.push_back({buffers_.at(gate.semaphore).base, emit_exact(gate.count)});
      const auto [function, closure] = emit_closure(task);
      list.push_back({function, closure, pack_each(builder_, gates), builder_.getInt32(gates.size()),
                      emit_exact(task.var ? task.range.begin : 0), emit_exact(task.var ? task.range.end : 1),
                      builder_.getInt32(task.is_serial ? 1 : 0), builder_.getInt32(threads_needed(task.body)),
                      add_site(stmt)});
    }
    call_runtime(offsetof(NativeRuntime, run_tasks), builder_.getVoidTy(),
                 {pack_each(builder_, list), builder_.getInt32(list.size())});
  }

  /// The task's function, and its packed captures. What is a constant here, as the params are, stays one there.
  std::pair<Value*, Value*> emit_closure(const Task& task) {
    std::unordered_map<Var, Value*> values;
    std::unordered_map<Buffer, Storage> buffers;
    std::vector<Value**> places;
    for (const Buffer& buffer : task.closure->buffers) {
      if (buffers.contains(buffer)) continue;
      Storage& storage = buffers[buffer] = buffers_.at(buffer);
      storage.atomic_scope = llvm::SyncScope::System;
      places.push_back(&storage.base);
      for (Dimension& dimension : storage.shape) places.insert(places.end(), {&dimension.begin, &dimension.extent});
    }
    for (const Expr& scalar : task.closure->scalars) places.push_back(&(values[scalar->var] = values_.at(scalar->var)));
    std::erase_if(places, [](Value** place) { return llvm::isa<llvm::Constant>(*place); });
    std::vector<Value*> captured;
    captured.reserve(places.size());
    for (Value** place : places) captured.push_back(*place);

    const TaskFunctions functions = declare_task(*function_.getParent(), captured, !meets_other_threads(task.body));
    for (size_t i = 0; i < places.size(); ++i) *places[i] = functions.body->getArg(i + 2);
    HostEmitter inner(*functions.body, exact_floats_, sites_);
    inner.checks_accesses_ = checks_accesses_;
    inner.values_ = std::move(values);
    inner.buffers_ = std::move(buffers);
    if (task.var) inner.values_[task.var] = functions.body->getArg(1);
    inner.emit_function(task.body);
    return {functions.entry, pack(builder_, captured)};
  }

  void emit_allocate(const Stmt& stmt, const Allocate& allocate) {
    Storage& storage = buffers_[allocate.buffer] = {.shape = emit_shape(allocate.shape),
                                                    .alias_tag = alias_tag(allocate.buffer.name())};
    if (const std::optional<int64_t> elements = constant_elements(allocate)) {
      const int64_t bytes = *elements * allocate.buffer.type().bytes();
      if (bytes <= most_bytes_of_a_frame_array && frame_bytes_ + bytes <= most_frame_bytes) {
        frame_bytes_ += bytes;
        storage.base = emit_frame_array(allocate.buffer, *elements);
        llvm::cast<llvm::AllocaInst>(storage.base)->setAlignment(llvm::Align(native_alignment));
        return;
      }
    }
    HeapArray array{.site = add_site(stmt), .elements = emit_element_count(storage.shape)};
    llvm::CallInst* call =
        call_runtime(offsetof(NativeRuntime, allocate), builder_.getPtrTy(), {array.site, array.elements});
    call->addRetAttr(llvm::Attribute::NoAlias);
    storage.base = array.memory = call;
    heap_.push_back(array);
  }

  /// Saturates just past the largest buffer, which the runtime refuses.
  Value* emit_element_count(const std::vector<Dimension>& shape) {
    Value* count = builder_.getInt64(1);
    for (const Dimension& dimension : shape) {
      // In 32 bits the extent of a very wide range has wrapped, but its end has not.
      llvm::Type* wide = builder_.getInt64Ty();
      Value* end = builder_.CreateSExt(builder_.CreateAdd(dimension.begin, dimension.extent), wide);
      Value* extent =
          emit_binary(builder_, Op::Max, types::i64,
                      builder_.CreateSub(end, builder_.CreateSExt(dimension.begin, wide)), builder_.getInt64(0));
      count = emit_binary(builder_, Op::Min, types::u64, builder_.CreateMul(count, extent),
                          builder_.getInt64(limits::buffer_elements + 1));
    }
    return count;
  }

  void emit_require(const Stmt& stmt, const Require& require) {
    Value* holds = emit_exact(require.condition);
    std::vector<Value*> values;
    values.reserve(require.values.size());
    for (const Expr& value : require.values)
      values.push_back(emit_exact(cast(value->type.is_float() ? types::f64 : types::i64, value)));
    emit_stop_unless(holds, offsetof(NativeRuntime, refuse), stmt, values);
  }

  void enter(const Stmt& stmt) override { origin_ = stmt.origin(); }

  void emit_check(const Buffer& buffer, Value* index, const Dimension& valid) override {
    Value* end = builder_.CreateAdd(valid.begin, valid.extent);
    Value* inside = builder_.CreateAnd(builder_.CreateICmpSGE(index, valid.begin), builder_.CreateICmpSLT(index, end));
    const Require description = {boolean(false), "index {} of " + buffer.name() + " is outside {}..{}", {0, 0, 0}};
    std::vector<Value*> values = {index, valid.begin, end};
    for (Value*& value : values) value = builder_.CreateSExt(value, builder_.getInt64Ty());
    emit_stop_unless(inside, offsetof(NativeRuntime, fault), Stmt(origin_, description), values);
  }

  /// Each of `values` has 64 bits.
  void emit_stop_unless(Value* condition, size_t runtime_member, const Stmt& site, const std::vector<Value*>& values) {
    llvm::BasicBlock* stop = new_block("stop");
    llvm::BasicBlock* go_on = new_block("go_on");
    builder_.CreateCondBr(condition, go_on, stop);

    continue_in(stop);
    if (values.size() > report_capacity_ || report_ == nullptr) {
      report_capacity_ = values.size();
      report_ = emit_frame_array(Buffer("report", types::u64), std::ssize(values));
    }
    for (size_t i = 0; i < values.size(); ++i)
      builder_.CreateStore(values[i], builder_.CreateConstGEP1_64(builder_.getInt64Ty(), report_, i));
    call_runtime(runtime_member, builder_.getVoidTy(), {add_site(site), report_});
    builder_.CreateUnreachable();
    continue_in(go_on);
  }

  Value* add_site(const Stmt& stmt) {
    sites_.push_back(stmt);
    return builder_.getInt32(sites_.size() - 1);
  }

  llvm::CallInst* call_runtime(size_t member_offset, llvm::Type* result, std::vector<Value*> arguments) {
    Value* runtime = function_.getArg(0);
    arguments.insert(arguments.begin(), runtime);
    std::vector<llvm::Type*> parameters;
    parameters.reserve(arguments.size());
    for (const Value* argument : arguments) parameters.push_back(argument->getType());
    Value* callee =
        builder_.CreateLoad(builder_.getPtrTy(), builder_.CreatePtrAdd(runtime, builder_.getInt64(member_offset)));
    return builder_.CreateCall(llvm::FunctionType::get(result, parameters, false), callee, arguments);
  }

  const ExactFloats& exact_floats_;
  std::vector<Stmt>& sites_;
  /// Those in scope, innermost last.
  std::vector<HeapArray> heap_;
  std::vector<Region> outlined_;
  int64_t frame_bytes_ = 0;
  /// Of the statement being emitted.
  Origin origin_;
  /// Room for the values of a failed check.
  Value* report_ = nullptr;
  size_t report_capacity_ = 0;
};

Program as_native(const Program& program) {
  if (const std::optional<Error> reason = why_not_native(program)) throw Error(*reason);
  return program.with_body(as_closures(program.body));
}

std::unique_ptr<llvm::Module> optimized_module(const Program& program, const Bindings& params, Accesses accesses,
                                               Backend& backend, std::vector<Stmt>& sites) {
  backend.context().setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> module = backend.new_module("program");
  llvm::Function* body = declare_body(program, *module);
  const ExactFloats exact(program);
  HostEmitter(*body, exact, sites).emit_program(program, params, accesses);
  emit_entry(*body);
  backend.optimize(*module);
  return module;
}

/// What the statement is, if it has no meaning once threads are plain loops.
std::string_view gpu_only_construct(const Stmt& stmt) {
  if (stmt.as<ThreadBody>() != nullptr) return "a thread body";
  if (stmt.as<Launch>() != nullptr) return "a kernel launch";
  const auto* allocate = stmt.as<Allocate>();
  if (allocate == nullptr) return {};
  if (allocate->memory == Memory::Device) return "device memory";
  if (allocate->offset) return "packed shared memory";
  return allocate->scope != Scope::Enclosing ? "registers that last from stage to stage" : "";
}

}  // namespace
}  // namespace codegen

std::optional<Error> why_not_native(const Program& program) {
  if (program.pipeline) {
    return refusal({}, "a pipeline has no loops to compile before build-loops")
        .help("run it on the simulator, with --on sim");
  }
  if (has_pending_bounds(program)) {
    return refusal({}, "a program cannot run before infer-bounds").help("choose a later pass");
  }
  std::optional<Error> reason;
  any_stmt(program.body, [&](const Stmt& stmt) {
    const std::string_view construct = codegen::gpu_only_construct(stmt);
    if (construct.empty()) return false;
    reason = refusal(stmt.where(), "the CPU cannot run a program that has {}", construct)
                 .help("run it on the simulator, with --on sim, or run the program from before the GPU passes");
    return true;
  });
  return reason;
}

NativeProgram::NativeProgram(const Program& program, const Bindings& params, Accesses accesses,
                             FunctionRef<void()> poll) {
  const Program lowered = codegen::as_native(program);
  if (has_tasks(lowered.body)) min_threads_ = threads_needed(lowered.body);
  codegen::Backend backend(poll);
  const std::unique_ptr<llvm::Module> module = codegen::optimized_module(lowered, params, accesses, backend, sites_);
  object_ = std::make_unique<LoadedObject>(backend.emit(*module));
  entry_ = reinterpret_cast<decltype(entry_)>(object_->address_of(codegen::entry_name));
  processor_ = backend.processor();
}

NativeProgram::~NativeProgram() = default;

std::string native_assembly(const Program& program, Accesses accesses) {
  const Program lowered = codegen::as_native(program);
  codegen::Backend backend([] {});
  std::vector<Stmt> sites;
  return backend.emit(*codegen::optimized_module(lowered, param_bindings(program), accesses, backend, sites), true);
}

}  // namespace stepwell
