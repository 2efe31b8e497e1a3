#pragma once

// A statement's instances in the plane of two loops, at one pass. It asks isl, so it is made in the background.

#include "core/ir/polyhedral.h"
#include "views/iterations/plot_model.h"
#include "views/session/selection.h"

namespace stepwell {

/// What is the same at every pass of one trace, taken from its last model.
struct LoopNests {
  LoopNests(std::shared_ptr<const Polyhedral> model, const SourceFile& source);

  /// The first of those in the most loops.
  [[nodiscard]] int deepest() const;

  /// `current` if the selection relates to it or to no statement, and else the deepest that it relates to.
  [[nodiscard]] int statement_for(const Selection& selection, int current) const;
  /// The same for the statements of a kernel.
  [[nodiscard]] int statement_in(const std::string& kernel, int current) const;
  /// With a value for every loop. Taking them from the last pass keeps the same points in view at each, and puts a
  /// tile's border among them before there are tiles.
  [[nodiscard]] SliceRequest placed(SliceRequest request) const;

  std::shared_ptr<const Polyhedral> last;
  std::vector<PolyhedralStatement> statements;
  /// For each statement; empty for one that the host runs.
  std::vector<std::string> kernels;
  std::vector<PolyhedralDependence> dependences;
};

struct Iterations {
  /// How far the passes have taken the program.
  enum class Stage { Extracted, WithDependences, Scheduled, Tiled, Mapped };
  /// What a point says and looks like, at this stage.
  struct Mark {
    std::string label;
    /// One of the theme's series, or -1.
    int colour = -1;
  };

  /// `snapshot` has a model.
  Iterations(std::shared_ptr<const LoopNests> all, const Trace& trace, const Snapshot& snapshot,
             const SliceRequest& request);

  [[nodiscard]] const PolyhedralStatement& statement() const { return nests->statements[index]; }
  [[nodiscard]] bool has_tiles() const { return !slice.points.empty() && slice.points[0].tile >= 0; }
  [[nodiscard]] bool has_threads() const;

  std::shared_ptr<const LoopNests> nests;
  int index;
  Stage stage;
  IterationSlice slice;
  /// The statement's, once there are kernels; and the sides of its tiles, as in "32x32", unless one thread runs it.
  std::string kernel;
  std::string tile_sizes;
  /// Whether some of these points are in different launches of it.
  bool spans_launches = false;

  /// As written and, from `schedule` on, as scheduled. None if there are no points.
  std::vector<Plot> plots;
  /// One for each point, and what their labels are: "step", or "thread.x".
  std::vector<Mark> marks;
  std::string label_meaning;
  /// One for each tile: the series of its block, or -1 before there are blocks.
  std::vector<int> tile_colours;
  /// Indices of arrows. Of several between the same two points only the first is drawn, and flow comes first.
  std::vector<int> drawn_arrows;

 private:
  void add_scheduled_plot(const Polyhedral& model);
  void mark_steps();
  void mark_threads();
};

}  // namespace stepwell
