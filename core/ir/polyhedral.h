#pragma once

// What the polyhedral passes know of a loop nest, for printing and drawing. Sets and relations are in isl's notation.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/origin.h"

namespace stepwell {

/// Code that is scheduled as a whole. Each combination of its loops' values is an instance.
struct PolyhedralStatement {
  /// "S0".
  std::string name;
  Origin origin;
  /// Its first store.
  std::string text;
  /// Outermost first.
  std::vector<std::string> loops;
  std::string domain;
  /// "reads", "writes" or "may write", with a relation from instances to elements.
  std::vector<std::pair<std::string, std::string>> accesses;
};

enum class DependenceKind { Flow, Anti, Output };

constexpr const char* name_of(DependenceKind kind) {
  return kind == DependenceKind::Flow ? "flow" : kind == DependenceKind::Anti ? "anti" : "output";
}

/// Instances of one statement that must run before instances of another, because of one array.
struct PolyhedralDependence {
  /// What one pair of references contributes. A stencil has one for each neighbour.
  struct Part {
    /// "a[i][j] → a[i - 1][j]".
    std::string references;
    /// It holds where both instances exist, and does not repeat their domains.
    std::string relation;
    /// Along the loops around both: "(0, 1)", with + or - for a distance that varies, and * if its sign does too.
    /// It goes on along loops of the same name for as long as it is constant.
    std::string distance;
  };

  /// Indices of statements.
  int source = 0;
  int sink = 0;
  DependenceKind kind = DependenceKind::Flow;
  std::string array;
  /// No two have the same relation.
  std::vector<Part> parts;
  /// "a[3] is written at i=3 and read at i=4".
  std::string witness;
};

/// What runs the iterations of a loop.
enum class LoopRole { Sequential, Parallel, Block, Thread };

struct ScheduleLoop {
  std::string name;
  Origin origin;
  LoopRole role = LoopRole::Sequential;
  /// For blocks and threads.
  int axis = 0;
  /// Its value in each statement: "S0: i + j".
  std::vector<std::string> values;
};

struct ScheduleNode {
  enum class Kind { Band, Sequence, Leaf };
  Kind kind = Kind::Leaf;
  /// A band's, outermost first.
  std::vector<ScheduleLoop> loops;
  /// Whether they may be interchanged, and so tiled.
  bool permutable = false;
  /// The kernel that starts here, if any.
  std::string kernel;
  /// What its tiles touch: "A[i][k]: 32×32 in shared memory".
  std::vector<std::string> marks;
  /// Indices of the statements at or below it.
  std::vector<int> statements;
  std::vector<ScheduleNode> children;
};

/// The sizes that a kernel was given, as the values of options. One is empty until its pass has run.
struct KernelSizes {
  std::string kernel;
  Origin origin;
  std::string tile;
  std::string block;
  std::string grid;
};

struct SliceRequest {
  int statement = 0;
  /// Indices of its loops; -1 for the innermost two that suit.
  int across = -1;
  int down = -1;
  /// By index: where the two start, and the values of the others. The default has many points, and a tile's border.
  std::map<int, int64_t> fixed;
  /// The most values of each of the two loops.
  int side = 12;
};

/// Instances of a statement in the plane of two of its loops, at the present sizes.
struct IterationSlice {
  struct Point {
    /// The two loops' values as written, across then down.
    std::array<int64_t, 2> written = {};
    /// The same for the two loops of the schedule that stand for them.
    std::array<int64_t, 2> scheduled = {};
    /// Its place in the order of the points. Those that may run at once share one.
    int step = 0;
    /// After `tile`: numbers of tiles, from 0.
    int tile = -1;
    /// After map-to-gpu, by axis.
    std::optional<std::array<int64_t, 3>> block;
    std::optional<std::array<int64_t, 3>> thread;
    /// The elements that it touches: "writes a[3][4]".
    std::vector<std::string> accesses;
  };
  struct Arrow {
    /// Indices of points.
    int from = 0;
    int to = 0;
    DependenceKind kind = DependenceKind::Flow;
    std::string array;
  };
  struct Fixed {
    int loop = 0;
    int64_t value = 0;
    int64_t lowest = 0;
    int64_t highest = 0;
  };

  /// Indices of loops; `down` is -1 for a statement in one loop, and both are for one in none.
  int across = -1;
  int down = -1;
  /// "i + j", for each of Point::scheduled.
  std::array<std::string, 2> scheduled_names;
  std::vector<Fixed> fixed;
  std::vector<Point> points;
  std::vector<Arrow> arrows;
  /// Dependences on or of this statement with a part that has no arrow here, by their indices.
  std::vector<int> unseen_dependences;
  /// Whether the loops go on beyond these points. With no `fixed` at all: their bounds are in memory, and unknown.
  bool is_cut = false;
  int steps = 0;
};

/// Each answer is worked out when asked for. Safe to use from several threads.
class Polyhedral {
 public:
  virtual ~Polyhedral() = default;

  /// Empty before extract-scop.
  [[nodiscard]] virtual std::vector<PolyhedralStatement> statements() const = 0;
  /// Nothing before compute-dependences.
  [[nodiscard]] virtual std::optional<std::vector<PolyhedralDependence>> dependences() const = 0;
  /// Nothing before extract-scop.
  [[nodiscard]] virtual std::optional<ScheduleNode> tree() const = 0;
  /// The tree as isl writes it, which the option schedule.load reads.
  [[nodiscard]] virtual std::string tree_text() const = 0;
  [[nodiscard]] virtual std::vector<KernelSizes> kernel_sizes() const = 0;
  [[nodiscard]] virtual IterationSlice slice(const SliceRequest& request) const = 0;

  struct Comment {
    /// Null for a heading.
    Origin origin;
    std::string text;
  };
  /// The statements, the dependences and the tree, as lines to print after the loops.
  [[nodiscard]] virtual std::vector<Comment> comments() const = 0;
};

}  // namespace stepwell
