#pragma once

// What the mapping passes ask about loops.

#include <optional>
#include <span>
#include <unordered_set>

#include "core/analysis/prover.h"
#include "core/support/function_ref.h"
#include "core/trace/pass.h"

namespace stepwell::mapping {

/// The processor that the loop's request names.
std::optional<Processor> wish_of(const For& loop);
For with_request(For loop, FunctionRef<void(LoopRequest&)> change);

/// The loop that is all of this one's body, if its range does not depend on this one.
const Stmt* box_neighbour(const For& loop);

/// Whether its range uses the variable of one of these loops.
bool moves_with(const For& loop, std::span<const Stmt* const> outer);

/// The parts of a list of attributes in MLIR's syntax.
std::vector<std::string> split_attributes(const std::string& text);

/// What in the block only the host can do, such as "a launch"; empty if nothing.
std::string host_only_part(const Block& block);

/// The most iterations that a loop can have, whatever the parameters and the loops around it are.
std::optional<int64_t> static_bound(const Expr& extent, const Prover& prover);

/// Knows the program's variables and what it requires of its parameters, and which variables come from memory.
struct Knowledge {
  explicit Knowledge(const Program& program);
  [[nodiscard]] bool is_data(const Expr& expr) const;

  Prover prover;
  std::unordered_set<Var> data;
};

/// Threads cannot share a reduction whose update is not atomic, so until lower-reductions a nest with one keeps its
/// loops parallel, and their processors only as wishes that are `settled`. These turn such a nest into one form or the
/// other.
Stmt as_wishes(const Stmt& nest);
bool is_waiting(const Stmt& nest);
Stmt with_wishes_granted(const Stmt& nest);
/// Whether some block or thread loop in the nest holds the update of such a reduction from outside that loop.
bool shares_a_plain_update(const Stmt& nest, const std::unordered_set<Buffer>& reductions);
std::unordered_set<Buffer> reductions_of(const Block& block);

}  // namespace stepwell::mapping
