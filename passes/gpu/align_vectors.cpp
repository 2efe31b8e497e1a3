#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "core/support/text.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/gpu/stages.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// Proves that indices are multiples of a power of two, if need be from conditions on the parameters.
class Divisibility {
 public:
  explicit Divisibility(const Region& region) : region_(region) {
    for_each_stmt(region.node.body, [&](const Stmt& stmt) {
      if (const auto* let = stmt.as<Let>()) lets_[let->var] = let->value;
    });
  }

  /// The condition under which it is one, which holds for the parameters' current values; null if there is none.
  Expr when_multiple(const Expr& index, int64_t factor) {
    budget_ = 200;
    const Expr condition = of_sum(index, factor);
    return condition ? simplify(condition) : condition;
  }

 private:
  static Expr all_of(const Expr& a, const Expr& b) { return a && b ? both(a, b) : Expr(); }

  Expr of_sum(const Expr& expr, int64_t factor) {
    const Linear form(expr);
    if (!form.fits() || --budget_ < 0) return {};
    Expr condition = boolean(true);
    Linear fixed;
    fixed.constant = form.constant % factor;
    for (const auto& [atom, coefficient] : form.terms) {
      const int64_t lacking = factor / std::gcd(factor, coefficient);
      if (lacking == 1) continue;
      const Expr own = of_atom(atom, lacking);
      if (region_.value(atom) && (!own || !is_constant(simplify(own), 1))) {
        fixed.add_term(atom, coefficient);
      } else {
        condition = all_of(condition, own);
      }
    }
    const Expr remainder = fixed.to_expr() % static_cast<int>(factor);
    return region_.value(remainder) == 0 ? all_of(condition, binary(Op::Eq, remainder, 0)) : Expr();
  }

  Expr of_atom(const Expr& atom, int64_t factor) {
    const Exprs args = atom->args;
    switch (atom->op) {
      case Op::Var: return lets_.contains(atom->var) ? of_sum(lets_.at(atom->var), factor) : Expr();
      case Op::Min:
      case Op::Max:
      case Op::Mod:
      case Op::Select: return all_of(of_sum(args[args.size() - 2], factor), of_sum(args.back(), factor));
      case Op::Mul: {
        const Expr second = of_sum(args[1], factor);
        const Expr first = second && is_constant(simplify(second), 1) ? Expr() : of_sum(args[0], factor);
        return first ? first : second;
      }
      default: return {};
    }
  }

  const Region& region_;
  Substitution lets_;
  int budget_ = 0;
};

class Aligner {
 public:
  Aligner(Region& region, PassContext& context) : region_(region), context_(context), divisibility_(region) {
    for_each_stmt(region.node.body, [&](const Stmt& stmt) {
      const auto* allocate = stmt.as<Allocate>();
      if (allocate != nullptr && allocate->memory == Memory::Register) registers_.insert(allocate->buffer);
      if (allocate != nullptr && allocate->memory == Memory::Shared)
        shared_sizes_[allocate->buffer] = region.value(flat_size(stmt)).value_or(INT64_MAX);
    });
  }

  Stmt run() {
    return region_.rewritten(
        map_stages(region_.block_body(), [&](const Stmt& stage, Block& out) { out.push_back(align(stage)); }));
  }

 private:
  struct Outcome {
    Buffer buffer;
    bool is_aligned = false;
    std::string remark;
  };

  Stmt align(const Stmt& stmt) {
    const Block& body = stmt.as<For>()->body;
    if (body.size() == 1 && as_loop(body[0], LoopKind::GpuThread) != nullptr) {
      return map_bodies(stmt, [&](const Block&) { return Block{align(body[0])}; });
    }
    outcomes_.clear();
    assumed_ = boolean(true);
    Block result = marked(body, true);
    if (const Expr assumed = simplify(assumed_); !is_constant(assumed, 1)) {
      result = {Stmt(context_.derive(stmt.origin()), If{assumed, result, clone(marked(body, false))})};
      context_.note(
          {result[0].origin()},
          fmt::format("some vectors are aligned only if {}, so this stage has a version for that case and one "
                      "for all others",
                      brief(assumed)));
    }
    for (const Outcome& outcome : outcomes_) context_.note({stmt.origin()}, outcome.remark);
    return map_bodies(stmt, [&](const Block&) { return result; });
  }

  Block marked(const Block& body, bool may_assume) {
    return map_indices(body, [&](const Buffer& buffer, const Expr& index) {
      const int lanes = index->type.lanes;
      const bool is_dense = index->op == Op::Ramp && is_constant(index->args[1], 1);
      if (!is_dense || registers_.contains(buffer) || !std::has_single_bit(index->type.lanes)) return index;
      // No vector fits in it at the current sizes, so aligning it would only cost padding.
      if (shared_sizes_.contains(buffer) && shared_sizes_.at(buffer) < lanes) return index;
      Expr aligned = aligned_ramp(index->args[0], lanes);
      const int bytes = access_alignment(buffer, {aligned});
      const int elements = bytes / buffer.type().bytes();
      const Expr condition = divisibility_.when_multiple(index->args[0], elements);
      if (may_assume) explain(buffer, index->args[0], static_cast<bool>(condition), bytes);
      if (!condition || (!may_assume && !is_constant(condition, 1))) return index;
      assumed_ = both(assumed_, condition);
      return aligned;
    });
  }

  void explain(const Buffer& buffer, const Expr& base, bool is_aligned, int bytes) {
    const auto is_told = [&](const Outcome& told) { return told.buffer == buffer && told.is_aligned == is_aligned; };
    if (std::ranges::any_of(outcomes_, is_told)) return;
    const int elements = bytes / buffer.type().bytes();
    std::string remark =
        is_aligned
            ? fmt::format("vectors of {} start at multiples of {} elements, so they move {} bytes at once",
                          buffer.name(), elements, bytes)
            : fmt::format(
                  "a vector of {} starts at {}, which may not be a multiple of {}, so it moves one element at a time",
                  buffer.name(), brief(base), elements);
    outcomes_.push_back({buffer, is_aligned, std::move(remark)});
  }

  Region& region_;
  PassContext& context_;
  Divisibility divisibility_;
  std::unordered_set<Buffer> registers_;
  std::unordered_map<Buffer, int64_t> shared_sizes_;
  /// For the current stage.
  Expr assumed_;
  std::vector<Outcome> outcomes_;
};

/// A vector that is read is in the end stored.
bool stores_vector(const Stmt& stmt) {
  return stmt.as<Store>() != nullptr && stmt.as<Store>()->value->type.is_vector();
}

}  // namespace

Program align_vectors(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return stores_vector(stmt); })) return program;
  return map_unfused_regions(program, [&](Region& region) { return Aligner(region, context).run(); });
}

}  // namespace stepwell
