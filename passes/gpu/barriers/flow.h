#pragma once

// The order in which a block's threads may pass its stages, and the gaps between them where a barrier can stand.

#include <vector>

#include "passes/gpu/stages.h"

namespace stepwell::barriers {

/// The memories that a barrier can order. The pool is global.
enum class Fence { Shared, Global };

inline bool& fence_of(Barrier& barrier, Fence fence) {
  return fence == Fence::Shared ? barrier.fences_shared : barrier.fences_global;
}

/// One item of the block's text. Each body that holds stages has a gap before each of its parts, and one at its end.
struct Point {
  enum class Kind { Gap, Stage, Barrier, Loop, If, Else, End };

  Kind kind;
  /// The statement; for a gap, the loop or `if` around it, or null.
  const Stmt* stmt = nullptr;
  /// The number of stages before it.
  int stage = 0;
  /// The number of serial loops around it.
  int depth = 0;
  /// For Loop, If and Else: the point that ends its body. That of an If is its Else.
  int end = 0;
  /// For a Loop: whether it has at least one iteration.
  bool always_runs = false;
  /// The innermost Loop, If or Else around it whose body may not run, or -1.
  int optional_body = -1;
};

/// From one point to a later one; or through the back edge of a loop, to any point of its body.
struct Journey {
  int from = 0;
  int to = 0;
  /// The point of that loop, or -1.
  int loop = -1;
};

class Flow {
 public:
  explicit Flow(Region& region);

  /// Whether some way to make the journey passes no barrier: neither a written one that has the fence, nor a gap
  /// that `is_barred`. If so, `gaps` gets the gaps along it.
  bool is_open(const Journey& journey, Fence fence, FunctionRef<bool(int gap)> is_barred, std::vector<int>& gaps) const;
  /// Whether the stages lie in different branches of one `if`.
  [[nodiscard]] bool are_alternatives(int earlier_point, int later_point) const;

  [[nodiscard]] bool starts_loop(int gap) const { return gap > 0 && points[gap - 1].kind == Point::Kind::Loop; }
  [[nodiscard]] bool ends_loop(int gap) const;

  /// The block's body, with what `fill` appends in each gap.
  [[nodiscard]] Block rebuild(FunctionRef<void(int gap, Block& out)> fill) const;

  std::vector<Point> points;
  /// The point of each stage.
  std::vector<int> stages;

 private:
  void add_body(const Block& body, Point around, Region& region);
  void add_branches(const Stmt& stmt, const Point& around, Region& region);
  int add(Point::Kind kind, const Stmt* stmt, Point like);
  bool walk(int from, int to, Fence fence, FunctionRef<bool(int)> is_barred, std::vector<int>& gaps) const;

  const Block& body_;
};

}  // namespace stepwell::barriers
