#include "passes/route.h"

#include "passes/cleanup/cleanup_passes.h"
#include "passes/compile.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/host/host_passes.h"
#include "passes/mapping/mapping_passes.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/schedule/schedule_passes.h"

namespace stepwell {
namespace {

Pass simplify(const char* name, const char* phase) {
  return {
      name, phase, "Tidies the expressions that the passes before it made",
      "Folds constants, cancels terms, and uses the ranges of loops to drop guards and clamps that can never matter. "
      "It changes no result, and never reorders floating-point arithmetic.",
      simplify_program};
}

std::vector<Pass> pipe_passes() {
  return {
      {"build-loops", "Schedule", "Turns definitions and their schedule into loop nests",
       "Functions with no schedule are inlined. The others get a loop for each variable, split and ordered as the "
       "schedule says, inside the consumer's loop that compute_at names. How much of each producer is needed is not "
       "known yet, so its bounds are placeholders.",
       build_loops, "the other passes work on loops"},
      {"place-prefetch", "Schedule", "Puts a marker for each prefetch in its 'at' loop",
       "prefetch(f, at, from, offset) asks each iteration of 'at' to fetch what it will need of f once 'from' is "
       "'offset' further on. So 'from' must be that loop or one around it, and f must have storage by then. Of two "
       "directives for one buffer, the last wins.",
       place_prefetch, "inject-prefetch needs the markers; skip that pass to leave the prefetches out"},
      {"infer-bounds", "Schedule", "Finds the region that each stage must compute and store",
       "Works from the output backwards. Interval arithmetic turns a consumer's loops and coordinates into the box "
       "that it reads, and that box becomes the producer's loops and storage. A stencil's halo appears here. Inputs "
       "are checked against the box that is read of them.",
       infer_bounds, "loops and buffers have no sizes without it"},
      simplify("simplify", "Schedule"),
      {"slide-windows", "Schedule", "Computes only what the iteration before did not",
       "A producer that is stored outside a serial loop still has the last iteration's values. If the region it needs "
       "moves one way, it computes the whole of it once, and from then on only the new edge. The first iteration is "
       "the largest, so on a GPU it sets the size of the block.",
       slide_windows},
      {"fold-storage", "Schedule", "Stores a moving window in a circular buffer",
       "If only a few rows of a buffer are needed at any one time, a new row can take the place of a dead one. Each "
       "coordinate is taken modulo the window's size, rounded up to a power of two unless fold_storage gives another.",
       fold_storage},
      {"inject-prefetch", "Schedule", "Replaces each marker by the box that a later iteration touches",
       "The box is the footprint of the marker's loop, with the index of 'from' moved on. Near the end it leaves the "
       "buffer: GuardWithIf then fetches nothing, Clamp fetches the part inside, and NonFaulting fetches it anyway, "
       "which is harmless.",
       inject_prefetch},
      {"fork-async", "Schedule", "Runs each async producer beside its consumer",
       "The loops around the producer are copied. One copy keeps the producer, and the other everything else. A "
       "semaphore tells the consumer when data are ready, and another tells the producer when a slot of its circular "
       "buffer is free again.",
       fork_async},
      {"flatten-storage", "Schedule", "Turns coordinates into offsets",
       "Memory has one dimension. Each access becomes the sum of its coordinates times the buffer's strides, measured "
       "from the corner of the region that the buffer holds.",
       flatten_storage, "kernels address memory by offset"},
      {"gather-blocks", "Schedule", "Moves what stands between two block loops inside them both",
       "A kernel has one grid, and its blocks can neither share memory nor wait for each other. So a serial loop or a "
       "producer between two block loops is run by each block for itself.",
       gather_blocks},
      {"partition-loops", "Schedule", "Splits a loop into a steady state and its borders",
       "A tail's guard or a border's clamp matters only in the first or last few iterations of a loop. Those get loops "
       "of their own, so that the rest run without it. Loops around stages stay whole, for a copy would repeat their "
       "barriers.",
       partition_loops},
      {"unroll", "Schedule", "Replaces unrolled loops by copies of their bodies",
       "Each copy has the loop's index as a constant. That removes the loop's overhead, and lets small arrays live in "
       "registers, which cannot be indexed by a variable.",
       unroll_loops},
      {"vectorize", "Schedule", "Replaces vectorized loops by operations on vectors",
       "The loop's index becomes a ramp, 0, 1, 2, 3, and whatever depends on it becomes a vector with a lane for each "
       "iteration. On a GPU the gain is in memory: a thread moves up to 16 bytes with one instruction.",
       vectorize_loops},
      simplify("simplify.2", "Schedule"),
      {"drop-unread", "Schedule", "Removes what no result depends on",
       "Simplifying can remove the last read of a producer, and a tuple may have a component that nothing reads. Such "
       "a buffer goes with the loops that fill it, and so do its shared memory and its barriers.",
       drop_unread},
      {"reduce-prefetch",
       "Schedule",
       "Turns the dimensions of a prefetch that the target cannot take into loops",
       "x86, Arm and a GPU fetch along one dense run, and Hexagon's l2fetch takes a box of two dimensions. Dimensions "
       "that continue one another are merged first. Whatever the target, the program still runs on this machine.",
       reduce_prefetch,
       "split-prefetch needs the size of a line",
       {{"target",
         "the processor whose prefetch instruction the host code is to use",
         {"x86", "arm", "hexagon"},
         "x86"}}},
      {"split-prefetch", "Schedule", "Makes one prefetch for each cache line",
       "An instruction fetches the line that holds its address: 64 bytes on x86, 32 on Arm, 128 on a GPU. A run that "
       "starts within a line may touch one more than its length suggests, so the loop goes from the first element's "
       "line to the last's.",
       split_prefetch, "an instruction fetches only one line"},
      {"hoist-prefetch", "Schedule", "Moves prefetches to the front of their block",
       "Unrolling leaves prefetches scattered between the work. The earlier one is issued, the more of the memory's "
       "latency it hides. Its guard and its loops move with it.",
       hoist_prefetch},

      {"validate-gpu-nest", "GPU", "Checks the nesting of blocks and threads, and marks each future kernel",
       "A GPU runs a grid of blocks, each a box of threads. So thread loops must be inside block loops, with at most "
       "three axes of each, in order, and no other work between two block loops.",
       validate_gpu_nest, "the GPU passes work on the regions that it marks"},
      {"zero-loop-mins", "GPU", "Makes block and thread loops start at 0",
       "The hardware numbers blocks and threads from 0. A loop that started elsewhere adds its old start to each use "
       "of its index.",
       zero_loop_mins, "block and thread indices start at 0"},
      simplify("simplify.3", "GPU"),
      {"split-stages", "GPU", "Makes each block a sequence of perfect thread-loop nests",
       "A stage is one nest of thread loops; barriers can stand only between stages. Guards move inside the thread "
       "loops, a thread loop that holds several others is distributed over them, and statements outside any thread "
       "loop become a stage of one thread.",
       split_stages, "the later passes work on stages"},
      {"measure-block", "GPU", "Sizes the block as the most threads that any stage needs",
       "All stages of a kernel run on the same threads, so on each axis the block is as wide as the widest of them. "
       "A producer with a halo is often what sets it.",
       measure_block, "a launch needs the size of its block"},
      {"place-allocations", "GPU", "Chooses shared memory, registers or the pool for each buffer in a kernel",
       "Storage at the level of the block goes in shared memory, which all its threads see. Storage inside a thread "
       "goes in that thread's registers, or in a pool of global memory if its size is known only at run time. All are "
       "reserved before the launch, so each takes its largest size. store_in overrides the choice.",
       place_allocations, "every buffer in a kernel needs a kind of memory"},
      {"normalize-threads", "GPU", "Gives every stage every thread axis",
       "A one-dimensional stage in a two-dimensional block would run once in every row of threads. A loop of extent 1 "
       "on each missing axis says that only the first row runs it.",
       normalize_threads, "a stage with fewer axes would run more than once"},
      {"hoist-registers", "GPU", "Gives each thread its own registers, and only those it touches",
       "Registers are reserved for the whole of a kernel, not each time a loop comes round. Their declarations move "
       "out of the stages, with one copy for each thread. A tile that the whole block keeps in registers is dealt out "
       "to the threads that touch it, so that 64×64 sums become 4×4 in each of 256 threads.",
       hoist_registers, "the hardware has no registers that belong to a whole block"},
      {"align-vectors", "GPU", "Finds the vectors that can move with one wide access",
       "A 16-byte load or store needs an address that is a multiple of 16. Buffers start at such an address, so it is "
       "enough to prove that a dense vector's first index is a multiple of its length.",
       align_vectors},
      {"pack-shared",
       "GPU",
       "Lets shared buffers that are never live together use the same bytes",
       "A block has one arena of shared memory, and the less it takes, the more blocks fit on a multiprocessor. Each "
       "buffer is live from the stage that first touches it to the last, and through any loop that may come back to "
       "it.",
       pack_shared,
       "shared buffers need offsets; pack-shared.strategy=none turns off their reuse",
       {{"strategy",
         "none gives each buffer its own bytes; slots lets a buffer take over a dead one's, as Halide does; offsets "
         "searches for the smallest arena",
         {"none", "slots", "offsets"},
         "offsets"}}},
      {"insert-barriers",
       "GPU",
       "Puts barriers where one thread could race another",
       "So far each thread loop has finished before the next began. Real threads run ahead of one another unless a "
       "barrier holds them. One is needed between two accesses by different threads that may touch the same bytes, "
       "if either is a write. Skip this pass and run Check to see the race that it prevents.",
       insert_barriers,
       "",
       {{"strategy",
         "hazards puts the fewest that keep threads from racing; all puts one between every two stages, and at the "
         "end of a loop around stages",
         {"hazards", "all"},
         "hazards"}}},
      {"review-kernels", "GPU", "Warns of what is legal but slow",
       "Changes nothing. It looks for threads that mostly wait, for a block that leaves part of its last warp empty, "
       "and for shared memory that lets fewer blocks fit on a multiprocessor, and says what to change.",
       review_kernels},
      {"guard-threads", "GPU", "Widens every thread loop to the block, and guards the smaller stages",
       "Every thread of the block exists in every stage. Those that a stage has no work for skip it with an if, and "
       "wait at the next barrier.",
       guard_threads, "fuse-threads needs stages of one size"},
      {"partition-blocks", "GPU", "Gives interior blocks a version of a stage without clamps",
       "A border's clamps do nothing in a block that lies clear of the border, and most blocks do. All threads of a "
       "block agree on whether it does, so the test divides no warp. It stands inside the stage, which leaves barriers "
       "and storage as they were.",
       partition_blocks},
      {"fuse-threads", "GPU", "Merges the stages into one body that every thread runs",
       "The thread loops are now all alike, so one set of them can hold every stage. This is the point of view of CUDA "
       "code: the program of one thread, in which only barriers order it against the others.",
       fuse_threads, "a kernel is the program of one thread"},
      {"lower-shuffles", "GPU", "Turns reads of another lane's registers into shuffles",
       "The 32 lanes of a warp can hand each other register values, with no shared memory and no barrier. A lane gives "
       "a value only by running the shuffle too, so shuffles move out of the guards that some lanes fail.",
       lower_shuffles, "the hardware has no registers that a whole warp can address"},
      {"share-subexpressions", "GPU", "Names repeated and loop-invariant expressions",
       "An expression that is needed several times is computed once, and one that does not change in a loop is "
       "computed before it. Reads of memory are shared only within a statement.",
       share_subexpressions},
      {"outline-kernels", "GPU", "Moves each GPU region into a kernel, and launches it",
       "Block and thread loops disappear: the launch supplies their indices. Whatever the body used from outside "
       "becomes an argument.",
       outline_kernels, "a GPU runs only kernels"},
      {"insert-copies", "GPU", "Allocates device memory, and copies data in and out",
       "Host and device have separate memories. A buffer is copied only when the side that is about to use it has "
       "older values than the other, and one that only kernels touch is never copied.",
       insert_copies, "kernels cannot reach host memory"},

      {"lower-tasks", "Host", "Turns parallel loops, forks and acquires into closures for a thread pool",
       "A task's body becomes a function, and what it uses from outside is packed into a closure. A loop that starts "
       "with acquires becomes a serial task, whose iterations the pool starts when their semaphores allow, so no "
       "thread waits inside it. Each task says how many threads it needs to be sure of progress.",
       lower_tasks, "a thread pool runs only closures"},
  };
}

std::vector<Pass> polyhedral_passes() {
  const std::string per_kernel = "; kernel0:16x8;kernel1:64 sets them for single kernels";
  return {
      {"extract-scop", "Polyhedral", "Describes the region as sets of instances, and the elements they touch",
       "Where bounds, conditions and subscripts are affine, the instances of a statement are the integer points of a "
       "polyhedron, and each access is a map from those to elements. The loops are then only one of many orders in "
       "which to visit the points. The model is printed below them.",
       extract_scop, "the other polyhedral passes work on its model"},
      {"compute-dependences", "Polyhedral", "Finds which instances must run before which",
       "A read must follow the write whose value it sees (flow), and a write must follow earlier reads (anti) and "
       "writes (output) of its element. The last two come only from reusing memory, so a scalar that each iteration "
       "starts afresh gets a copy in each. Instances whose results nothing uses are removed.",
       compute_dependences, "without dependences no other order is known to be right"},
      {"schedule",
       "Polyhedral",
       "Chooses an order with parallel loops outermost",
       "isl looks for loops that keep every dependence, bring dependent instances close, and carry no dependence at "
       "all, which makes them parallel. It may fuse, split, interchange and skew loops. If no outer loop can be "
       "parallel, one loop takes all the dependences, and those inside it are parallel: a wavefront.",
       schedule_statements,
       "it marks the parallel loops; schedule.reschedule=false keeps the written order",
       {{"reschedule", "false keeps the written order, and only marks what is parallel", {"true", "false"}, "true"},
        {"load", "a file with a schedule tree to use, as emit --as schedule writes it", {}, ""},
        {"budget", "millions of isl's operations, after which the written order is kept", {}, "12"}}},
      {"tile",
       "Polyhedral",
       "Cuts each outermost parallel band into tiles",
       "The loops of a permutable band may be nested in any order, so each can be split into a loop over tiles and a "
       "loop over a tile's points, with all the tile loops outside. A tile is the work of one block, and touches "
       "little enough to keep close at hand.",
       tile_bands,
       "it finds the kernels; tile.sizes=1 gives each point a tile",
       {{"sizes", "a tile's sides, outermost first, the last serving for the rest" + per_kernel, {}, ""}}},
      {"map-to-gpu",
       "Polyhedral",
       "Puts parallel tile loops on blocks, and parallel point loops on threads",
       "The loop along which most accesses are contiguous goes on thread.x, so that a warp reads neighbouring "
       "elements. Threads take a tile's points in turn. Sequential loops outside stay on the host, and launch a kernel "
       "in each iteration. Skip this pass to keep the tiled loops on the CPU.",
       map_to_gpu,
       "",
       {{"block", "threads on x, y and z" + per_kernel, {}, ""},
        {"grid", "the most blocks on x, y and z, or all for one for each tile" + per_kernel, {}, ""}}},
      {"group-references", "Polyhedral", "Finds the box of elements that a tile touches of each array",
       "References that may touch the same element, with a write among them, form a group, for an element can have "
       "only one copy. If a box of a constant size holds all that the group touches in a tile, it could be copied "
       "closer.",
       group_references},
      {"promote",
       "Polyhedral",
       "Moves reused or scattered boxes to registers and shared memory",
       "An element that one thread uses many times goes in its registers. A box that several threads use, or that a "
       "warp would read scattered, goes in shared memory, and all threads copy it in and out together, row by row.",
       promote_groups,
       "",
       {{"max-shared", "the most shared memory for a block, in bytes or as in 48K", {}, "48K"}}},
      {"generate-loops", "Polyhedral", "Leaves the model, and keeps its loops",
       "Each snapshot so far has shown the loops that its schedule tree stands for. From here on they are the program, "
       "and go through the same passes as a pipeline's.",
       generate_loops, "the later passes work on loops"},
  };
}

std::vector<Pass> mapping_passes() {
  return {
      {"linalg-to-loops", "Mapping", "Turns linalg operations into loops, with MLIR's own conversion",
       "A structured operation names its iteration space and the element of each operand that a point touches. Its "
       "parallel dimensions become an scf.parallel, and its reductions an scf.for, around loads and a store.",
       linalg_to_loops, "the other passes work on loops"},
      {"import-mlir", "Mapping", "Reads the function as statements over expressions",
       "Calls are inlined, and a value that is used once joins the expression that uses it. Views become subscripts "
       "of the buffer under them, and a value that a loop carries gets a cell. A loop with a step counts its "
       "iterations, and its index is id*step + lower. Subscripts are listed with the contiguous one first, which is "
       "the reverse of MLIR's order.",
       import_mlir, "the other passes work on Stepwell's own loops"},
      {"find-parallel-loops", "Mapping", "Proves which loops carry no dependence",
       "A loop is parallel if no two of its iterations touch the same element with a write among them. Where "
       "subscripts and bounds are affine, isl decides that exactly, and gives two such iterations if there are any. "
       "An scf.parallel is taken at its word. Skip this pass to map only those.",
       find_parallel_loops},
      {"assign-processors",
       "Mapping",
       "Puts parallel loops on blocks and threads",
       "A mapping attribute is obeyed. Otherwise the outer parallel level goes on blocks and the next on threads. A "
       "nest with one level, or too wide for a block, is tiled: tiles go on blocks, and their points on threads. "
       "Sequential loops outside stay on the host. Skip this pass to keep all loops on the CPU.",
       assign_processors,
       "",
       {{"loops", "the places of single loops, as in i:block.x;j:thread.x;k:sequential", {}, ""},
        {"block-dims", "how many outer loops of each perfect nest go on block.x, y and z", {}, ""},
        {"thread-dims", "how many loops after those go on thread.x, y and z", {}, ""},
        {"block", "the most threads on x, y and z for loops that nothing else places, as in 32x8", {}, ""}}},
      {"bound-thread-loops", "Mapping", "Gives each thread loop a bound that all blocks share",
       "Every block of a launch has the same threads, but the last tile may be short, and a triangle's rows differ. "
       "The loop gets the most iterations that it can have, and a guard turns away the threads that are too many.",
       bound_thread_loops, "a reduction needs to know how many threads take part"},
      {"lower-reductions", "Mapping", "Combines the threads' terms in stages, and the blocks' results after that",
       "Each thread first combines its own terms. One warp then gathers the threads' results from shared memory, and "
       "halves their number with each shuffle. Across blocks, a simple operation is one atomic update for each block; "
       "any other takes a second kernel. The initial value enters once.",
       lower_reductions, "threads would race for the result"},
  };
}

/// A route's own passes, then those of the `.pipe` route that loops from any source need.
std::vector<Pass> with_shared_passes(std::vector<Pass> route) {
  bool is_shared = false;
  for (Pass pass : pipe_route()) {
    is_shared |= pass.name == "validate-gpu-nest";
    const bool tidies =
        pass.name == "simplify" || pass.name == "flatten-storage" || pass.name == "unroll" || pass.name == "simplify.2";
    if (tidies) pass.phase = "Loops";
    if (tidies || (is_shared && pass.name != "lower-tasks")) route.push_back(std::move(pass));
  }
  return route;
}

}  // namespace

std::span<const Pass> c_route() {
  static const std::vector<Pass> route = with_shared_passes(polyhedral_passes());
  return route;
}

std::span<const Pass> mlir_route() {
  static const std::vector<Pass> route = with_shared_passes(mapping_passes());
  return route;
}

std::span<const Pass> pipe_route() {
  static const std::vector<Pass> route = pipe_passes();
  return route;
}

std::span<const Ordering> pass_orderings() {
  static constexpr Ordering orderings[] = {
      {"compute-dependences", "schedule", "a schedule must keep every dependence"},
      {"schedule", "tile", "only a permutable band may be tiled"},
      {"tile", "map-to-gpu", "a tile is the work of one block"},
      {"map-to-gpu", "group-references", "a box is what one block touches"},
      {"group-references", "promote", "an element that is written may have only one copy"},
      {"generate-loops", "validate-gpu-nest", "the loops are made anew for as long as there is a tree"},
      {"linalg-to-loops", "import-mlir", "only loops can be read"},
      {"find-parallel-loops", "assign-processors", "only a parallel loop may go on blocks or threads"},
      {"assign-processors", "bound-thread-loops", "only a thread loop needs a bound"},
      {"bound-thread-loops", "lower-reductions", "there is a partial result for each thread"},
      {"lower-reductions", "validate-gpu-nest", "a reduction may need a second kernel"},
      {"build-loops", "infer-bounds", "regions are read off the consumers' loops"},
      {"place-prefetch", "inject-prefetch", "a box is measured at its marker"},
      {"fold-storage", "inject-prefetch", "a fold changes the coordinates that are touched"},
      {"fold-storage", "fork-async", "a fold decides how far a producer may run ahead"},
      {"inject-prefetch", "fork-async", "a prefetch goes with the task that needs its buffer"},
      {"fork-async", "flatten-storage", "producers are found by their markers"},
      {"flatten-storage", "reduce-prefetch", "a run is dense only in offsets"},
      {"reduce-prefetch", "split-prefetch", "only a dense run is cut into lines"},
      {"unroll", "hoist-prefetch", "unrolling scatters prefetches"},
      {"insert-copies", "lower-tasks", "a closure captures device buffers too"},
      {"infer-bounds", "slide-windows", "a window is the region that a producer holds"},
      {"slide-windows", "fold-storage", "sliding makes values live longer"},
      {"fold-storage", "flatten-storage", "a fold applies to one coordinate"},
      {"partition-loops", "unroll", "one loop is split, and not each copy of it"},
      {"infer-bounds", "flatten-storage", "strides come from regions"},
      {"infer-bounds", "unroll", "an unrolled loop needs a bounded extent"},
      {"simplify.2", "drop-unread", "simplifying may remove the last read of a buffer"},
      {"drop-unread", "validate-gpu-nest", "a producer that goes leaves no kernel behind"},
      {"unroll", "validate-gpu-nest", "each copy of a block loop is a kernel of its own"},
      {"flatten-storage", "split-stages", "a slice of a buffer is an offset into it"},
      {"zero-loop-mins", "split-stages", "a thread's index picks its slice"},
      {"simplify.3", "measure-block", "simplifying may remove a stage, and facts refer to stages by number"},
      {"split-stages", "measure-block", "the block is measured over stages"},
      {"place-allocations", "hoist-registers", "only registers are hoisted"},
      {"flatten-storage", "vectorize", "a dense access is seen only in its offset"},
      {"gather-blocks", "unroll", "unrolling a loop between block loops would make several grids"},
      {"place-allocations", "align-vectors", "interleaving makes a dense vector strided"},
      {"align-vectors", "pack-shared", "a buffer is aligned to its widest access"},
      {"fuse-threads", "lower-shuffles", "lanes outside a stage's guard must run its shuffles"},
      {"place-allocations", "pack-shared", "only shared buffers are packed, at their largest size"},
      {"pack-shared", "insert-barriers", "reusing bytes makes hazards too"},
      {"pack-shared", "review-kernels", "occupancy depends on the size of the arena"},
      {"review-kernels", "guard-threads", "afterwards every stage is as wide as the block"},
      {"measure-block", "guard-threads", "loops are widened to the block"},
      {"normalize-threads", "guard-threads", "a missing axis could not be guarded"},
      {"guard-threads", "fuse-threads", "only loops of one extent can be fused"},
      {"guard-threads", "partition-blocks", "a whole tile needs no guard either"},
      {"partition-blocks", "fuse-threads", "each stage gets a test of its own"},
      {"insert-barriers", "fuse-threads", "barriers take over from the joins that fusing removes"},
      {"fuse-threads", "share-subexpressions", "stages share expressions once they share thread indices"},
      {"fuse-threads", "outline-kernels", "a kernel is one thread body"},
      {"outline-kernels", "insert-copies", "copies follow from each launch's arguments"},
  };
  return orderings;
}

}  // namespace stepwell
