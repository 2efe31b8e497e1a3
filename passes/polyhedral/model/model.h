#pragma once

// The state between the polyhedral passes.

#include "passes/polyhedral/model/dependences.h"

namespace stepwell::poly {

/// For each coordinate of an array, `size` elements, `stride` apart, from a `first` that depends on the tile.
struct Box {
  struct Side {
    isl::pw_aff first;
    int stride = 1;
    int64_t size = 1;
  };
  std::vector<Side> sides;

  [[nodiscard]] int64_t elements() const;
};

/// References to one array that must share their storage, or that gain by it.
struct Group {
  int array = 0;
  std::vector<int> references;
  /// Nothing if no box of a constant size holds what a tile touches.
  std::optional<Box> box;
  /// How many of the kernel's sequential tile loops are outside the box's lifetime.
  int depth = 0;

  // From promote.
  Memory memory = Memory::Auto;
  /// For registers, `box` is that of one point of the tile. In shared memory a row is this much longer than the box's.
  int padding = 0;
  Buffer buffer;
  Origin origin;
  /// The elements whose values come from outside the tile, and those whose values are needed there.
  Late<isl::set> copied_in;
  Late<isl::set> copied_out;
  /// A stencil's whole box comes in, with its coordinates clamped to the array. With no guard, the loads can overlap.
  bool fills_box = false;
};

/// A parallel loop's share of the hardware.
struct Axis {
  /// Its index in the kernel's bands.
  int member = 0;
  int threads = 1;
  /// The most points that a tile has, and so how many each thread takes.
  int points = 1;
  /// 0 for as many as there are tiles.
  int blocks = 0;

  [[nodiscard]] int steps() const { return (points + threads - 1) / threads; }
};

/// Either a band of tile loops with a band of point loops below it, or a part of the tree that one thread runs.
struct KernelPlan {
  std::string name;
  Origin origin;
  /// One for each member; empty for one thread.
  std::vector<int> tile;
  /// From map-to-gpu: x first.
  std::vector<Axis> axes;
  std::vector<Group> groups;

  /// The members that stay loops inside a block, outermost first.
  [[nodiscard]] std::vector<int> serial_members() const;
};

struct State {
  /// The function as written, which has the region to replace.
  Program source;
  std::vector<Origin> region;
  std::vector<IndependentLoop> independent;

  std::shared_ptr<const Scop> scop;
  std::shared_ptr<const Dependences> dependences;
  Tree tree;
  std::vector<KernelPlan> kernels;
  bool is_mapped = false;
};

class Model final : public Polyhedral {
 public:
  Model(std::shared_ptr<Isl> isl, State state);
  ~Model() override;
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  [[nodiscard]] const std::shared_ptr<Isl>& isl() const { return isl_; }
  [[nodiscard]] const State& state() const { return *state_; }

  // describe.cpp
  [[nodiscard]] std::vector<PolyhedralStatement> statements() const override;
  [[nodiscard]] std::optional<std::vector<PolyhedralDependence>> dependences() const override;
  [[nodiscard]] std::optional<ScheduleNode> tree() const override;
  [[nodiscard]] std::string tree_text() const override;
  [[nodiscard]] std::vector<KernelSizes> kernel_sizes() const override;
  [[nodiscard]] std::vector<Comment> comments() const override;
  // slice.cpp
  [[nodiscard]] IterationSlice slice(const SliceRequest& request) const override;

 private:
  std::shared_ptr<Isl> isl_;
  std::unique_ptr<const State> state_;
};

/// Those between two statements, of one kind and on one array, in the order of Polyhedral::dependences.
std::vector<std::vector<const Dependence*>> merged_dependences(const State& state);
KernelSizes sizes_of(const KernelPlan& kernel);

/// The first line of a saved schedule, with the format's version. To isl it is a comment.
constexpr std::string_view schedule_header = "# stepwell-schedule 1\n";
constexpr std::string_view schedule_header_start = "# stepwell-schedule ";

/// What a pass has changed.
enum class Change { Nothing, Model, Loops };

/// The most operations that isl may spend on one pass, other than scheduling.
constexpr int64_t pass_budget = 40'000'000;

/// Runs a pass on a copy of the program's state, and generates the loops anew if it says so. If isl's budget runs out,
/// it warns and returns the function as written. A program with no scop passes through.
Program transform(const Program& program, PassContext& context, FunctionRef<Change(State&)> pass);
/// The same for work that has no model yet.
Program within_budget(Isl& isl, const State& state, PassContext& context, FunctionRef<Program()> work);

/// A kernel's place in the tree, with the loops of the host around it as params.
struct KernelSite {
  const Tree* node = nullptr;
  /// Those of one launch.
  isl::union_set instances;
};
std::vector<KernelSite> kernel_sites(const Tree& tree);

/// The names of the params that stand for the loops outside a stage.
inline std::string host_param(size_t depth) {
  return fmt::format("_h{}", depth);
}
inline std::string tile_param(int member) {
  return fmt::format("_t{}", member);
}
inline std::string point_param(int member) {
  return fmt::format("_p{}", member);
}

/// The instances at which the member has the param's value.
isl::union_set at(const isl::union_set& instances, const Member& member, const std::string& param);

}  // namespace stepwell::poly
