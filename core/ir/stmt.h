#pragma once

// Statements. docs/loop-ir.md shows the text form of each.
//
// A Let or an Allocate is in scope to the end of its block, so a long pipeline is a long list and not a deep tree.
// Each variable and buffer is declared once in the host program, and once in each kernel that uses it.

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/ir/expr.h"
#include "core/ir/origin.h"

namespace stepwell {

/// What every statement has. The fields of its kind follow, in a StmtOf, so that each kind takes only its own size.
struct StmtNode : Counted {
  /// A position in StmtKinds.
  uint8_t kind = 0;
  Origin origin;

  static void destroy(const StmtNode* node);
};

/// A shared, immutable statement. Equality compares nodes, which tells whether a pass changed anything.
class Stmt {
 public:
  template <class Node>
  Stmt(Origin origin, Node node);

  [[nodiscard]] const Origin& origin() const { return node_->origin; }
  [[nodiscard]] SourceRange where() const { return origin()->source; }
  /// The node if it has this kind, else null.
  template <class Node>
  [[nodiscard]] const Node* as() const;
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const;
  /// Another node with this statement's origin.
  template <class Node>
  [[nodiscard]] Stmt rewritten(Node node) const {
    return Stmt(origin(), std::move(node));
  }
  [[nodiscard]] const void* identity() const { return node_.get(); }

  bool operator==(const Stmt&) const = default;

 private:
  Ref<StmtNode> node_;
};

using Block = std::vector<Stmt>;

/// One i32 value for each of the axes x, y and z.
using Dim3 = std::array<Expr, 3>;
constexpr std::array<char, 3> axis_names = {'x', 'y', 'z'};

struct Let {
  Var var;
  Expr value;
};

enum class Memory {
  Auto,      ///< `alloc`: on the host, host memory; in a GPU region, not yet placed
  Shared,    ///< `shared`: one copy for each block, declared outside thread loops and thread bodies
  Register,  ///< `register`: of constant size. At block level, hoist-registers has yet to share it out to its owners
  Pool,      ///< `pool`: as Shared, but its bytes are the block's part of one allocation in global memory
  Device,    ///< `device`: global memory, which only kernels and copies may touch
};

/// The word that declares it.
constexpr const char* keyword_of(Memory memory) {
  return std::array{"alloc", "shared", "register", "pool", "device"}[static_cast<int>(memory)];
}

enum class Scope {
  Enclosing,  ///< one copy each time the statement runs; in a thread loop, thread body or kernel, for each thread
  Thread,     ///< `per thread`: declared at block level, one copy for each thread, kept from stage to stage
  /// `per warp`: registers declared at block level, one copy for each 32 threads in the order of their numbers in the
  /// block. Element i belongs to lane i % 32, which alone stores to it. A warp's accesses happen in the order of the
  /// text, with no barrier.
  Warp,
};

/// The first and last stage of its kernel in which a buffer holds values.
struct Lifetime {
  int first = 0;
  int last = 0;
};

/// What a schedule asks of one dimension's storage. Running ignores it: flatten-storage and fold-storage carry it out.
struct StoredDimension {
  int dimension = 0;
  /// Its extent is rounded up to a multiple of this.
  int alignment = 1;
  /// If not 0, it is a circular buffer of this many elements.
  int fold = 0;

  bool operator==(const StoredDimension&) const = default;
};

/// Uninitialised storage, dense, with the first dimension contiguous.
struct Allocate {
  Buffer buffer;
  /// The valid coordinates. A range of nulls is pending until infer-bounds.
  std::vector<Range> shape;
  Memory memory = Memory::Auto;
  Scope scope = Scope::Enclosing;
  /// After pack-shared: the byte offset in the block's shared arena or pool, where buffers may overlap.
  Expr offset;
  std::optional<Lifetime> live;
  /// Where the schedule wants it, until place-allocations: Register, Shared, Pool, or Auto for no wish.
  Memory wanted = Memory::Auto;
  /// Every dimension, the contiguous one first; or empty for the order of `shape`, with no padding and no folding.
  std::vector<StoredDimension> layout;
  /// One element, into which the iterations of a parallel loop combine their terms in any order, until
  /// lower-reductions. The one store in that loop is atomic, or follows the let that names its term.
  bool is_reduction = false;
  /// From `async`, until fork-async: how many of its productions may be in use at once, since they touch different
  /// elements. 0 if it is not async.
  int async_slots = 0;

  static constexpr int unlimited_slots = 1 << 20;
};

/// A vector store evaluates its index and value whole, and then stores lane by lane, in order.
struct Store {
  Buffer buffer;
  std::vector<Expr> indices;
  Expr value;
  /// If set, the element becomes `element op value` in one indivisible step, and atomic stores do not race each other.
  std::optional<Op> atomic;

  [[nodiscard]] Store at(std::vector<Expr> new_indices) const {
    return {buffer, std::move(new_indices), value, atomic};
  }
};

/// Block and thread loops run their iterations in any order, and join at their end.
/// Unrolled and vectorized loops run as serial ones until their pass replaces them.
/// So does a parallel loop, whose iterations are independent by proof or by the program's word, until it is mapped.
/// The iterations of a loop on the cores are tasks of the host, which run in any order and join at its end.
enum class LoopKind { Serial, Unrolled, Vectorized, GpuBlock, GpuThread, Parallel, Cores };

/// Where a loop's iterations run: in order, or on one axis of the grid or of the block.
struct Processor {
  /// Serial, GpuBlock or GpuThread.
  LoopKind kind = LoopKind::Serial;
  int axis = 0;

  bool operator==(const Processor&) const = default;
};

/// "sequential", "block.x" or "thread.y".
std::string to_string(Processor processor);
std::optional<Processor> parse_processor(std::string_view text);

/// What a program says of a parallel loop's place on the GPU. Running ignores it: the mapping passes carry it out.
struct LoopRequest {
  /// It forms one level with the loop around it, as the dimensions of one `scf.parallel` do.
  bool joins_outer = false;
  std::optional<Processor> processor;
  /// assign-processors chose it, and lower-reductions has only to put the loop there.
  bool is_settled = false;
  /// Functions of `argument`, null for the identity. `map` takes a hardware index to the number of an iteration, and
  /// `bound` takes the number of iterations to the number of hardware indices.
  Var argument;
  Expr map;
  Expr bound;
  /// For the launch, in MLIR's syntax.
  std::string attributes;
};

struct For {
  Var var;
  /// Evaluated once, before the first iteration.
  Range range;
  LoopKind kind = LoopKind::Serial;
  /// Block and thread loops: 0, 1 or 2 for x, y or z.
  int axis = 0;
  Block body;
  /// A loop on thread.x whose iterations lie in one warp, so that they may read one another's registers.
  bool on_lanes = false;
  /// Thread loops that have one may nest in any order of their axes, until split-stages.
  std::shared_ptr<const LoopRequest> request;

  [[nodiscard]] For over(Range new_range, Block new_body) const {
    return {var, std::move(new_range), kind, axis, std::move(new_body), on_lanes, request};
  }

  [[nodiscard]] bool on_gpu() const { return kind == LoopKind::GpuBlock || kind == LoopKind::GpuThread; }
};

struct If {
  Expr condition;
  Block then_body;
  Block else_body;
};

/// Stand-ins for the range of one dimension that a producer must compute.
struct PendingRange {
  int dimension = 0;
  Var begin;
  Var end;
};

/// Marks the loops of one definition of a function. It runs as its body, once nothing is pending.
struct Produce {
  Buffer buffer;
  /// In scope in the body, until infer-bounds finds their values.
  std::vector<PendingRange> pending;
  Block body;
  /// For a tuple: the buffers of its other components, which are computed over the same region.
  std::vector<Buffer> siblings;
  /// Only on the last definition of a function that is stored further out: the box in which its values are now right.
  /// What follows in the block reads no others, and a value depends only on its coordinates.
  std::vector<Range> holds;
  /// From slide-windows: the variables of the loops from whose previous iteration it keeps values, innermost first.
  std::vector<Expr> slides_along;
};

/// On the host: refuses the run unless the condition holds. Each `{}` in the message stands for a value.
struct Require {
  Expr condition;
  std::string message;
  std::vector<Expr> values;
};

/// Something true here that analysis could not work out. Running it does nothing.
struct Assume {
  Expr condition;
};

/// The block loops that will become one kernel, with what is known of its launch. It runs as its body.
struct GpuRegion {
  std::string name;
  /// Threads in a block; null until measure-block.
  Dim3 block;
  /// Size of the shared arena; null until pack-shared.
  Expr shared_bytes;
  Block body;
  /// Size of each block's part of the pool; null until pack-shared, and if nothing is in the pool.
  Expr pool_bytes;
  /// For the launch, in MLIR's syntax.
  std::string attributes;
};

/// Every thread of the block runs the body. Only barriers order one thread's accesses against another's.
struct ThreadBody {
  /// Null for an axis that is not used; its extent is 1.
  std::array<Var, 3> vars;
  Dim3 extents;
  Block body;
};

/// Waits for all threads of the block. Outside a thread body or a kernel, thread loops join anyway.
struct Barrier {
  bool fences_shared = false;
  bool fences_global = false;
};

/// Runs a kernel to completion. A grid with an extent of 0 or less runs nothing.
struct Launch {
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  Expr shared_bytes;
  std::vector<Expr> scalars;
  /// Host buffers until insert-copies, for host and device share one address space; Memory::Device buffers after.
  std::vector<Buffer> buffers;
  /// For each block; null if the kernel has nothing in the pool. The device provides it, 256-byte aligned per block.
  Expr pool_bytes;
  /// In MLIR's syntax. They mean nothing here, and are written back by `emit --as mlir`.
  std::string attributes;
};

/// Copies a whole buffer to another of the same type and size, one of them on the device.
struct Copy {
  Buffer from;
  Buffer to;
};

/// What becomes of a prefetch that reaches outside its buffer.
enum class PrefetchBounds {
  GuardWithIf,  ///< `guarded`: it is left out
  Clamp,        ///< `clamped`: the part inside is fetched
  NonFaulting,  ///< `unchecked`: it is issued as it is, for a prefetch cannot fault
};
constexpr std::array<const char*, 3> prefetch_bounds_words = {"guarded", "clamped", "unchecked"};

/// A `prefetch` directive, until inject-prefetch. Running it does nothing.
struct PrefetchRequest {
  /// Until place-prefetch it stands at the start of its definition, and only names the buffer and the two loops.
  struct Names {
    std::string buffer;
    std::string at;
    std::string from;
  };
  std::optional<Names> names;
  /// Afterwards: fetch what the rest of the block will read once the index `from` has grown by `offset`.
  Buffer buffer;
  Expr from;
  Expr offset;
  PrefetchBounds bounds = PrefetchBounds::GuardWithIf;
};

/// Asks for elements to be brought into the cache. It changes no value, and never faults.
struct Prefetch {
  /// A load that is never made. As one, it follows every change to its buffer's layout.
  Expr first;
  /// Of a box from there on; empty for the one cache line that holds `first`.
  std::vector<Expr> extents;
  /// From flatten-storage on: for each extent, the distance between neighbours in elements. Before, a box has an extent
  /// for each coordinate.
  std::vector<Expr> strides;
  /// From reduce-prefetch on; may be null. The line that holds this offset has just been fetched, so is left out.
  Expr after;
  /// From reduce-prefetch on: what one instruction fetches, or 0 if that is the whole box.
  int line_bytes = 0;
};

/// A count that tasks share, in scope to the end of its block.
struct Semaphore {
  Buffer name;
  Expr initial;
};

/// Waits until the semaphore has this count, and takes it. What came before its release then comes before what follows.
struct Acquire {
  Buffer semaphore;
  Expr count;
};

struct Release {
  Buffer semaphore;
  Expr count;
};

/// All that a task uses from outside, in the order in which it is packed: the buffers, then the scalars.
struct Closure {
  /// Semaphores too.
  std::vector<Buffer> buffers;
  std::vector<Expr> scalars;
  /// The threads that the task needs to be sure of progress; 0 if it never waits.
  int min_threads = 0;
};

/// One side of a Fork or, from lower-tasks on, a parallel-for that stands by itself.
struct Task {
  std::string name;
  Block body;
  /// This and the rest are from lower-tasks on.
  std::optional<Closure> closure;
  /// Null for a task that runs once.
  Var var;
  Range range;
  /// Its iterations run one after another, in order.
  bool is_serial = false;
  /// An iteration starts only once it can take all of these, so no thread waits for them.
  std::vector<Acquire> gates;
};

/// Runs its statements, which are all tasks, side by side, and waits for them. With closures it is a task list.
struct Fork {
  Block tasks;
};

template <class Node>
struct StmtOf : StmtNode {
  Node fields;
};

template <class... Nodes>
struct KindList {
  template <class Node>
  static constexpr uint8_t position_of = [] {
    uint8_t position = 0;
    static_cast<void>(((std::is_same_v<Node, Nodes> || (++position, false)) || ...));
    return position;
  }();

  /// Calls `visitor` with the StmtOf that `node` is.
  template <class Visitor>
  static decltype(auto) visit(const StmtNode& node, Visitor&& visitor) {
    return visit_from<Visitor, Nodes...>(node, visitor);
  }

 private:
  template <class Visitor, class First, class... Rest>
  static decltype(auto) visit_from(const StmtNode& node, Visitor& visitor) {
    if constexpr (sizeof...(Rest) > 0) {
      if (node.kind != position_of<First>) return visit_from<Visitor, Rest...>(node, visitor);
    }
    return visitor(static_cast<const StmtOf<First>&>(node));
  }
};

using StmtKinds = KindList<Let, Allocate, Store, For, If, Produce, Require, Assume, GpuRegion, ThreadBody, Barrier,
                           Launch, Copy, PrefetchRequest, Prefetch, Semaphore, Acquire, Release, Task, Fork>;

template <class Node>
const Node* Stmt::as() const {
  if (node_->kind != StmtKinds::position_of<Node>) return nullptr;
  return &static_cast<const StmtOf<Node>*>(node_.get())->fields;
}

template <class Visitor>
decltype(auto) Stmt::visit(Visitor&& visitor) const {
  return StmtKinds::visit(*node_.get(), [&](const auto& node) -> decltype(auto) { return visitor(node.fields); });
}

}  // namespace stepwell
