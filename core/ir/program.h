#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/ir/stmt.h"

namespace stepwell {

struct Pipeline;
class Polyhedral;
struct Listing;

/// A scalar passed at run time.
struct Param {
  Var var;
  /// The declared default, or what the user set. Facts and remarks are for this value; a run may pass another.
  Scalar value;
  Origin origin;
  /// A second name that the command line may use, such as `arg0`; may be empty.
  std::string alias;
};

/// A value that was fixed at compile time. No expression refers to it; it is kept so that tools can list it.
struct Constant {
  std::string name;
  Scalar value;
  /// Other values worth trying.
  std::vector<Scalar> choices;
  Origin origin;
};

enum class Direction { Input, Output, InOut };

/// The word that declares it.
constexpr const char* keyword_of(Direction direction) {
  return std::array{"input", "output", "inout"}[static_cast<int>(direction)];
}

/// An array that the caller provides: dense, with coordinates from 0 and the first dimension contiguous.
/// An access has one index for each extent or, after flatten-storage, a single offset.
struct Argument {
  Buffer buffer;
  Direction direction = Direction::Input;
  /// i32 expressions of the parameters. A run with a negative extent is refused.
  std::vector<Expr> extents;
  /// Default data, relative to the source file's folder; may be empty.
  std::string file;
  Origin origin;
  /// For Direction::InOut: every element is written before it is read, so a device needs none of the caller's values.
  bool overwritten = false;
  /// As Param::alias.
  std::string alias;
};

struct KernelBuffer {
  Buffer buffer;
  bool read_only = false;
};

/// Code that every thread of a launch runs. Its buffers are flat, and no two of them overlap.
/// Shared and pool allocations stand at the top level of the body.
struct Kernel {
  std::string name;
  std::vector<Var> scalars;
  std::vector<KernelBuffer> buffers;
  /// The block that every launch uses, or 0 on an axis where that is known only at run time.
  std::array<int, 3> block = {1, 1, 1};
  Block body;
  Origin origin;
};

struct Program {
  std::vector<Constant> constants;
  std::vector<Param> params;
  std::vector<Argument> arguments;
  /// A `.pipe` program before build-loops has definitions and a schedule in place of a body.
  std::shared_ptr<const Pipeline> pipeline;
  std::vector<Kernel> kernels;
  Block body;
  /// The pass at which lowering resumes; empty when it is complete.
  std::string next_pass;
  /// Between the polyhedral passes: the model from which the loops of the body were generated.
  std::shared_ptr<const Polyhedral> polyhedral;
  /// Until import-mlir: the function in MLIR's own syntax, which is printed in place of the body. The first is how it
  /// stands now, and a second is how it stands after linalg-to-loops.
  std::vector<std::shared_ptr<const Listing>> mlir;

  [[nodiscard]] const Kernel* find_kernel(std::string_view name) const;
  [[nodiscard]] const Argument* find_argument(const Buffer& buffer) const;
  /// Without the pipeline, the model or the text that the old body stood for.
  [[nodiscard]] Program with_body(Block new_body) const;
};

/// What the user gave for params or arguments, with each alias replaced by the name that it stands for.
/// Refuses two entries for one thing.
std::map<std::string, std::string> by_own_names(const Program& program, std::map<std::string, std::string> given);

/// Whether two programs are made of the very same statements.
bool same_code(const Program& a, const Program& b);

/// Whether some region or allocation still waits for infer-bounds, in which case the program cannot run.
bool has_pending_bounds(const Program& program);

}  // namespace stepwell
