#pragma once

#include <optional>
#include <string>

#include "core/analysis/intervals.h"
#include "core/analysis/sweep.h"
#include "core/ir/evaluate.h"
#include "core/support/error.h"
#include "core/support/function_ref.h"
#include "core/trace/pass.h"
#include "passes/statements.h"

namespace stepwell {

/// For a hand-written program that lacks the form an earlier pass gives.
Error not_ready(SourceRange where, std::string_view problem, std::string_view pass);

/// Whether a constant bound will do where the parameters' current values need less, as below one tile.
enum class Slack { Allowed, None };

/// A GPU region, with what is known where the host launches it.
class Region {
 public:
  Region(const Stmt& stmt, Prover& prover, Bindings& bindings)
      : stmt(stmt), node(*stmt.as<GpuRegion>()), prover_(prover), bindings_(bindings) {}

  /// The block loops, outermost first. Each holds nothing but the next.
  [[nodiscard]] std::vector<const Stmt*> grid_loops() const;
  /// Whether there are no other block loops, and no extent depends on another's index.
  [[nodiscard]] bool has_perfect_grid() const;
  /// Whether its threads are one thread body, and no longer thread loops.
  [[nodiscard]] bool is_fused() const;
  [[nodiscard]] Dim3 grid() const;
  /// Refuses a region that measure-block has not seen.
  [[nodiscard]] const Dim3& block() const;
  /// What one block runs.
  [[nodiscard]] const Block& block_body() const;
  [[nodiscard]] GpuRegion with_block_body(const Block& body) const;
  /// The region itself if the body is the one it has.
  [[nodiscard]] Stmt rewritten(const Block& body) const;

  [[nodiscard]] const Bindings& bindings() const { return bindings_; }
  /// For the parameters' current values; empty if it differs from launch to launch.
  [[nodiscard]] Size value(const Expr& expr) const { return evaluate_integer(expr, bindings_); }

  /// Knows the range of every variable in the region.
  Prover& prover();
  /// Over the region's own loops.
  LoopSweep sweep(const Expr& expr);
  /// An upper bound over all blocks and loops, which the host can work out before the launch; null if there is none.
  Expr maximum(const Expr& expr, Slack slack = Slack::Allowed);
  /// As `maximum`, but where that would be loose, the host searches for the largest value and calls it `name`.
  Expr tight_maximum(const Expr& expr, const std::string& name, const Origin& cause, PassContext& context,
                     Slack slack = Slack::Allowed);
  /// What `tight_maximum` comes to, for the parameters' current values.
  Size largest(const Expr& expr, Slack slack = Slack::Allowed);
  /// As `largest`, with slack unless that passes `room`.
  Size largest_within(const Expr& expr, Size room);
  /// An upper bound for all values of the parameters, and at least 0.
  Size constant_maximum(const Expr& expr);

  const Stmt& stmt;
  const GpuRegion& node;
  /// What the host is to run just before it.
  Block prelude;

 private:
  /// Whether `maximum` is, or may well be, above every value that the expression takes.
  bool has_loose_bound(const Expr& expr, Slack slack);

  Prover& prover_;
  Bindings& bindings_;
  bool learnt_ = false;
  std::optional<Intervals> intervals_;
  std::optional<Declarations> declarations_;
};

/// Replaces each GPU region by what `rewrite` returns.
Program map_regions(const Program& program, FunctionRef<Stmt(Region&)> rewrite);

/// The same for those that consist of stages, which an imported `gpu.launch` does not.
Program map_unfused_regions(const Program& program, FunctionRef<Stmt(Region&)> rewrite);

Size3 sizes(const Dim3& extents, const Bindings& bindings);
/// Empty if an extent is.
Size product(const Size3& extents);
/// "32×10", leaving out trailing axes of extent 1.
std::string shape_text(const Dim3& extents);

}  // namespace stepwell
