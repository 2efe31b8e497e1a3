#include "core/codegen/kernel_module.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include <algorithm>

#include "core/codegen/emitter.h"
#include "core/codegen/private_arrays.h"
#include "core/codegen/shared_arena.h"
#include "core/ir/traverse.h"

namespace stepwell::codegen {
namespace {

using llvm::Attribute;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// Enough for the widest access. The driver aligns its allocations to more.
constexpr llvm::Align base_alignment = llvm::Align::Constant<16>();

/// A PTX name that no user's name can turn into a keyword, a library function or another kernel's.
std::string entry_symbol(const std::string& name, const llvm::Module& module) {
  std::string stem = name;
  std::ranges::replace_if(stem, [](char letter) { return !llvm::isAlnum(letter); }, '_');
  if (stem.empty() || !llvm::isAlpha(stem[0])) stem.insert(0, "k");
  std::string symbol = stem + "_kernel";
  for (int copy = 2; module.getFunction(symbol) != nullptr; ++copy) symbol = fmt::format("{}_{}_kernel", stem, copy);
  return symbol;
}

/// PTX is ASCII, and its strings have no escapes.
std::string printable_path(std::string path) {
  std::ranges::replace_if(
      path, [](char letter) { return !llvm::isPrint(letter) || letter == '"' || letter == '\\'; }, '_');
  return path.empty() ? "program" : path;
}

void set_launch_bounds(llvm::Function& function, const std::array<int, 3>& block) {
  if (std::ranges::min(block) > 0) {
    function.addFnAttr("nvvm.reqntid", fmt::format("{},{},{}", block[0], block[1], block[2]));
  } else {
    // Keeps the register count low enough for the largest block.
    function.addFnAttr("nvvm.maxntid", std::to_string(Architecture::threads_per_block));
  }
}

llvm::Function* declare_kernel(const Kernel& kernel, llvm::Module& module) {
  // Counting each as 8 bytes, which leaves room for padding, a launch can pass 4096 bytes.
  constexpr size_t most_parameters = 512;
  const bool has_pool = allocates_in(Memory::Pool, kernel);
  const size_t room = most_parameters - (has_pool ? 2 : 0);
  if (kernel.scalars.size() + kernel.buffers.size() > room) {
    throw refusal(kernel.origin->source, "kernel {} uses {} scalars and buffers of the host; a launch can pass {}",
                  kernel.name, kernel.scalars.size() + kernel.buffers.size(), room)
        .help("split it into several kernels");
  }
  Builder builder(module.getContext());
  std::vector<llvm::Type*> parameters;
  parameters.reserve(kernel.scalars.size() + kernel.buffers.size());
  for (const Var& scalar : kernel.scalars) parameters.push_back(storage_type(builder, scalar.type()));
  llvm::Type* global_pointer = builder.getPtrTy(llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL);
  parameters.insert(parameters.end(), kernel.buffers.size(), global_pointer);
  if (has_pool) parameters.insert(parameters.end(), {global_pointer, builder.getInt64Ty()});
  llvm::Function* function =
      llvm::Function::Create(llvm::FunctionType::get(builder.getVoidTy(), parameters, false),
                             llvm::Function::ExternalLinkage, entry_symbol(kernel.name, module), module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setConvergent();
  set_launch_bounds(*function, kernel.block);
  return function;
}

/// An arena of unknown size is the launch's dynamic shared memory.
llvm::GlobalVariable* declare_arena(llvm::Function& kernel, std::optional<int64_t> bytes) {
  llvm::Module& module = *kernel.getParent();
  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), bytes.value_or(0));
  auto* arena = new llvm::GlobalVariable(
      module, type, false, bytes ? llvm::GlobalValue::InternalLinkage : llvm::GlobalValue::ExternalLinkage,
      bytes ? llvm::UndefValue::get(type) : nullptr, kernel.getName() + "_shared", nullptr,
      llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  arena->setAlignment(base_alignment);
  return arena;
}

class KernelEmitter final : public Emitter {
 public:
  KernelEmitter(const Kernel& kernel, llvm::Function& function, std::optional<int64_t> arena_bytes,
                const ExactFloats& exact, SourceIndex& sources)
      : Emitter(function, exact, std::string(libdevice_prefix)),
        kernel_(kernel),
        arena_bytes_(arena_bytes),
        sources_(sources) {}

  void emit_kernel() {
    check_private_arrays(kernel_);
    locate(kernel_.origin->source);
    bind_parameters();

    unrolled_ = register_index_vars(kernel_.body);
    emit_block(kernel_.body);
    locate(kernel_.origin->source);
    builder_.CreateRetVoid();
  }

 private:
  void bind_parameters() {
    // To LLVM a barrier is a call, and a call cannot touch `noalias` memory that it was not given. It would move
    // accesses across barriers, so a buffer that other threads may write must go without the attribute.
    // Its alias tag still tells it from the other buffers.
    const bool waits = has_barrier(kernel_.body);
    llvm::Argument* parameter = function_.arg_begin();
    for (const Var& scalar : kernel_.scalars) {
      parameter->setName(scalar.name());
      values_[scalar] = from_storage(builder_, scalar.type(), parameter++);
    }
    for (const auto& [buffer, read_only] : kernel_.buffers) {
      parameter->setName(buffer.name());
      parameter->addAttr(Attribute::getWithAlignment(builder_.getContext(), base_alignment));
      if (read_only) parameter->addAttr(Attribute::ReadOnly);
      if (read_only || !waits) parameter->addAttr(Attribute::NoAlias);
      Storage& storage = buffers_[buffer] = {.base = parameter,
                                             .invariant = read_only,
                                             .vectors = WholeVectors::Aligned,
                                             .atomic_scope = scope_named("device")};
      if (!parameter->hasNoAliasAttr())
        storage.alias_tag = alias_tag(fmt::format("parameter {}", parameter->getArgNo()));
      ++parameter;
    }
    if (parameter != function_.arg_end()) bind_pool(*parameter, *(parameter + 1));
  }

  /// Finds this block's part of the pool. The whole may pass 4 GiB, so all of this is in 64 bits.
  void bind_pool(llvm::Argument& pool, llvm::Argument& stride) {
    pool.setName("pool");
    stride.setName("pool_stride");
    const auto wide = [&](Value* value) { return builder_.CreateZExt(value, builder_.getInt64Ty()); };
    Value* block = wide(emit_position(block_index(2)));
    for (const auto& [axis, extent] :
         {std::pair(1, intrinsic::nvvm_read_ptx_sreg_nctaid_y), std::pair(0, intrinsic::nvvm_read_ptx_sreg_nctaid_x)}) {
      block = builder_.CreateMul(block, wide(builder_.CreateIntrinsic(extent, {})));
      block = builder_.CreateAdd(block, wide(emit_position(block_index(axis))));
    }
    pool_ = builder_.CreateInBoundsPtrAdd(&pool, builder_.CreateMul(block, &stride), "pool.block");
  }

  llvm::SyncScope::ID scope_named(llvm::StringRef name) { return builder_.getContext().getOrInsertSyncScopeID(name); }

  void enter(const Stmt& stmt) override { locate(stmt.where()); }

  void locate(SourceRange where) {
    sources_.add(where);
    builder_.SetCurrentDebugLocation(
        llvm::DILocation::get(builder_.getContext(), where.line, where.column, function_.getSubprogram()));
  }

  Value* emit_position(const Expr& expr) override {
    constexpr std::array<intrinsic::ID, 3> block_ids = {intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                                        intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                                        intrinsic::nvvm_read_ptx_sreg_ctaid_z};
    constexpr std::array<intrinsic::ID, 3> thread_ids = {
        intrinsic::nvvm_read_ptx_sreg_tid_x, intrinsic::nvvm_read_ptx_sreg_tid_y, intrinsic::nvvm_read_ptx_sreg_tid_z};
    if (expr->op == Op::BlockIndex) return builder_.CreateIntrinsic(block_ids[expr->axis], {});
    llvm::CallInst* index = builder_.CreateIntrinsic(thread_ids[expr->axis], {});
    // LLVM would bound each axis only by the size of the whole block.
    if (const int extent = kernel_.block[expr->axis]; extent > 0)
      index->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, extent)});
    return index;
  }

  /// A warp exchanges 32 bits at a time.
  Value* emit_shuffle(Type type, Value* value, Value* lane) override {
    constexpr int word_bits = 32;
    const int words = (type.bits + word_bits - 1) / word_bits;
    llvm::Type* bits = builder_.getIntNTy(type.bits);
    Value* padded = builder_.CreateZExt(builder_.CreateBitCast(value, bits), builder_.getIntNTy(words * word_bits));
    Value* sent = builder_.CreateBitCast(padded, value_type(builder_, types::u32.with_lanes(words)));
    Value* every_lane = builder_.getInt32(~0U);
    Value* last_lane = builder_.getInt32(Architecture::warp_size - 1);
    // The instruction reads only the low five bits of the lane's number.
    Value* received = gather_lanes(builder_, words, [&](int word) {
      return builder_.CreateIntrinsic(intrinsic::nvvm_shfl_sync_idx_i32,
                                      {every_lane, extract_lane(builder_, sent, word), lane, last_lane});
    });
    received = builder_.CreateTrunc(builder_.CreateBitCast(received, padded->getType()), bits);
    return builder_.CreateBitCast(received, value->getType());
  }

  void emit_special(const Stmt& stmt) override {
    if (stmt.as<Barrier>() != nullptr) {
      // `bar.sync` orders shared and global memory alike.
      builder_.CreateIntrinsic(intrinsic::nvvm_barrier_cta_sync_aligned_all, {builder_.getInt32(0)});
      return;
    }
    if (const auto* prefetch = stmt.as<Prefetch>()) return emit_prefetch(*prefetch);
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr) throw internal_error("kernel {} holds a statement of the host", kernel_.name);
    // A private array's vectors go lane by lane, or LLVM could not split it into registers.
    Storage storage = is_private(*allocate)
                          ? Storage{.base = emit_frame_array(allocate->buffer, *constant_elements(*allocate)),
                                    .vectors = WholeVectors::None}
                          : emit_in_arena(*allocate);
    storage.shape = emit_shape(allocate->shape);
    buffers_[allocate->buffer] = std::move(storage);
  }

  /// LLVM's own intrinsic for this needs sm_90, and the instruction does not.
  void emit_prefetch(const Prefetch& prefetch) {
    llvm::Type* global = builder_.getPtrTy(llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL);
    // Shared memory and registers are behind no cache.
    if (prefetch.first->args.size() != 1 || buffers_.at(prefetch.first->buffer).base->getType() != global) return;
    llvm::InlineAsm* instruction = llvm::InlineAsm::get(llvm::FunctionType::get(builder_.getVoidTy(), {global}, false),
                                                        "prefetch.global.L2 [$0];", "l", true);
    builder_.CreateCall(instruction, {emit_unchecked_address(prefetch.first)})->setOnlyAccessesInaccessibleMemory();
  }

  Storage emit_in_arena(const Allocate& allocate) {
    const bool is_shared = allocate.memory == Memory::Shared;
    if (is_shared && arena_ == nullptr) arena_ = declare_arena(function_, arena_bytes_);
    Storage storage{.base = builder_.CreateInBoundsPtrAdd(is_shared ? arena_ : pool_, emit_exact(allocate.offset),
                                                          allocate.buffer.name()),
                    .vectors = WholeVectors::Aligned,
                    .atomic_scope = scope_named("block")};
    // To LLVM an arena is one array, so without tags a sum in it would be stored after every term. Tags go by bytes and
    // not by types, since buffers of any types may share a piece.
    const auto& pieces = is_shared ? shared_pieces_ : pool_pieces_;
    if (const auto piece = pieces.find(allocate.buffer); piece != pieces.end()) {
      storage.alias_tag = alias_tag(fmt::format("{} from byte {}", is_shared ? "shared" : "pool", piece->second));
    }
    return storage;
  }

  const Kernel& kernel_;
  std::unordered_map<Buffer, int64_t> shared_pieces_ = arena_pieces(kernel_, Memory::Shared);
  std::unordered_map<Buffer, int64_t> pool_pieces_ = arena_pieces(kernel_, Memory::Pool);
  std::optional<int64_t> arena_bytes_;
  SourceIndex& sources_;
  llvm::GlobalVariable* arena_ = nullptr;
  /// This block's part.
  Value* pool_ = nullptr;
};

}  // namespace

void SourceIndex::add(SourceRange range) {
  if (range.known()) ranges_.try_emplace({range.line, range.column}, range);
}

SourceRange SourceIndex::find(int line, int column) const {
  // LLVM drops the column of an instruction that it merged from two statements of one line.
  const auto found = ranges_.lower_bound({line, column});
  return found != ranges_.end() && found->first.first == line ? found->second : SourceRange{};
}

KernelModule build_kernel_module(const Program& program, const std::string& source_path, Backend& backend,
                                 const std::string& only_kernel) {
  const Program placed = place_shared_buffers(program);
  const ExactFloats exact(placed);
  const std::string path = printable_path(source_path);
  KernelModule result{.module = backend.new_module(path)};
  llvm::Module& module = *result.module;

  // Any fuller kind of debug information marks the PTX as `debug`, which costs registers.
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  llvm::DIBuilder lines(module);
  llvm::DIFile* file = lines.createFile(path, "");
  lines.createCompileUnit(llvm::dwarf::DW_LANG_C, file, "Stepwell", true, "", 0, "",
                          llvm::DICompileUnit::DebugDirectivesOnly);
  llvm::DISubroutineType* signature = lines.createSubroutineType(lines.getOrCreateTypeArray({}));

  for (const Kernel& kernel : placed.kernels) {
    if (!only_kernel.empty() && kernel.name != only_kernel) continue;
    llvm::Function* function = declare_kernel(kernel, module);
    const unsigned line = kernel.origin->source.line;
    function->setSubprogram(
        lines.createFunction(file, function->getName(), "", file, line, signature, line, llvm::DINode::FlagZero,
                             llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized));
    const std::optional<int64_t> arena_bytes = static_arena_bytes(placed, kernel);
    KernelEmitter(kernel, *function, arena_bytes, exact, result.sources).emit_kernel();
    result.entries.push_back({.symbol = function->getName().str(), .dynamic_shared = !arena_bytes});
  }
  lines.finalize();
  return result;
}

}  // namespace stepwell::codegen
