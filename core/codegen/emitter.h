#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "core/codegen/contraction.h"
#include "core/codegen/operations.h"
#include "core/ir/program.h"

namespace stepwell::codegen {

/// Fills one LLVM function from statements. This class has what a kernel and a host function share: expressions, lets,
/// stores, conditions and loops. Lets become SSA values and loop indices phis, so LLVM has nothing to clean up.
class Emitter {
 public:
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  virtual ~Emitter() = default;

 protected:
  struct Dimension {
    llvm::Value* begin = nullptr;
    llvm::Value* extent = nullptr;
  };

  /// The vector accesses that move all their lanes at once. The others go lane by lane.
  enum class WholeVectors {
    None,
    Aligned,  ///< at an aligned ramp, as a GPU demands
    Dense,    ///< at any ramp of stride 1
  };

  struct Storage {
    llvm::Value* base = nullptr;
    /// Empty for a buffer that is only ever indexed by an offset.
    std::vector<Dimension> shape;
    /// Nothing writes to it while the function runs.
    bool invariant = false;
    /// `!tbaa` metadata: buffers with different tags never share a byte. Null says nothing.
    llvm::MDNode* alias_tag = nullptr;
    WholeVectors vectors = WholeVectors::Dense;
    /// The threads that can reach it; empty if only one can, for which an atomic store is a load and a store.
    std::optional<llvm::SyncScope::ID> atomic_scope;
  };

  /// `library_prefix` goes before the C name of a maths function: "__nv_" makes "__nv_expf".
  Emitter(llvm::Function& function, const ExactFloats& exact, std::string library_prefix);

  /// The statements that depend on the target: Allocate, Require, Barrier, ThreadBody, Launch, Copy, Prefetch and all
  /// that belongs to tasks.
  virtual void emit_special(const Stmt& stmt) = 0;
  /// Op::BlockIndex and Op::ThreadIndex.
  virtual llvm::Value* emit_position(const Expr& expr) = 0;
  /// Op::Shuffle, of a value of this type.
  virtual llvm::Value* emit_shuffle(Type type, llvm::Value* value, llvm::Value* lane) = 0;
  /// Called before the instructions of each statement.
  virtual void enter(const Stmt& /*stmt*/) {}
  /// With `checks_accesses_`: called with each coordinate of an access, or with its offset.
  virtual void emit_check(const Buffer& /*buffer*/, llvm::Value* /*index*/, const Dimension& /*valid*/) {}
  /// Emits the statements of one scope.
  virtual void emit_block(const Block& block);
  void emit_stmt(const Stmt& stmt);

  /// With no contraction to FMA.
  llvm::Value* emit_exact(const Expr& expr) { return emit(expr, Use::Exact); }
  std::vector<Dimension> emit_shape(const std::vector<Range>& shape);
  /// Uninitialised elements in the function's frame, which LLVM moves to registers where every index is constant.
  llvm::Value* emit_frame_array(const Buffer& buffer, int64_t elements);
  /// Of a flat load's element, which need not lie in its buffer.
  llvm::Value* emit_unchecked_address(const Expr& element);
  /// Storage::alias_tag for buffers of this name.
  llvm::MDNode* alias_tag(const std::string& name);
  llvm::BasicBlock* new_block(const llvm::Twine& name);
  void continue_in(llvm::BasicBlock* block);

  llvm::Function& function_;
  Builder builder_;
  std::unordered_map<Var, llvm::Value*> values_;
  std::unordered_map<Buffer, Storage> buffers_;
  /// Serial loops that LLVM is to unroll whole, if they are short enough.
  std::unordered_set<Var> unrolled_;
  bool checks_accesses_ = false;

 private:
  /// What a value is computed for.
  enum class Use {
    Data,     ///< floats may be contracted
    Exact,    ///< floats round after every operation
    Address,  ///< as Exact; besides, sums and products cannot overflow, because they give a valid index
  };

  /// Where an access goes: one address for each lane, or one for the whole vector.
  struct Places {
    llvm::SmallVector<llvm::Value*, 4> addresses;
    llvm::Align alignment;
  };

  /// How much the function holds so far.
  struct Emitted {
    /// Expression nodes, one for each lane, as they will be after unrolling.
    int64_t nodes = 0;
    /// Loops that are too long to unroll, or of no known length.
    int open_loops = 0;
  };

  llvm::Value* emit(const Expr& expr, Use use);
  llvm::Value* emit_ramp(const Expr& expr, Use use);
  llvm::Value* emit_operation(const Expr& expr, Use use);
  llvm::Value* emit_library_call(Op op, Type type, llvm::SmallVector<llvm::Value*, 2> operands);

  llvm::Value* emit_load(const Expr& expr);
  void emit_store(const Store& store);
  llvm::Value* load_from(const Storage& storage, Type type, llvm::Value* address, llvm::Align alignment);
  void store_to(const Storage& storage, Type type, llvm::Value* address, llvm::Align alignment, llvm::Value* value);
  Places emit_places(const Buffer& buffer, Exprs indices, WholeVectors whole);
  llvm::Value* emit_address(const Buffer& buffer, llvm::ArrayRef<llvm::Value*> indices);
  Dimension flattened(const std::vector<Dimension>& shape);

  void emit_let(const Let& let);
  void emit_if(const If& branch);
  void emit_for(const Stmt& stmt, const For& loop);
  /// Once the body has been emitted.
  void decide_unrolling(const For& loop, llvm::Value* begin, llvm::Value* end, Emitted before_body,
                        llvm::BranchInst& back_edge);

  const ExactFloats& exact_;
  std::string library_prefix_;
  Emitted emitted_;
};

}  // namespace stepwell::codegen
