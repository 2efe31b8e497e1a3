#include <algorithm>
#include <span>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host/host_passes.h"
#include "passes/schedule/footprint.h"
#include "passes/schedule/iterations.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

class Injector {
 public:
  Injector(const Program& program, PassContext& context) : context_(context), prover_(program), values_(program) {
    for (const Argument& argument : program.arguments) {
      std::vector<Range>& shape = shapes_[argument.buffer];
      for (const Expr& extent : argument.extents) shape.push_back({0, extent});
    }
  }

  Block visit(const Block& block, bool on_gpu) {
    const size_t outside = declarations_.size();
    Block out;
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
      if (const auto* request = stmt->as<PrefetchRequest>()) {
        const std::string why_not = inject(*stmt, *request, {stmt + 1, block.end()}, on_gpu, out);
        if (!why_not.empty()) context_.warn({stmt->origin()}, "this prefetch is dropped, because " + why_not);
        continue;
      }
      prover_.learn(*stmt);
      if (const auto* allocate = stmt->as<Allocate>(); allocate != nullptr && !on_gpu)
        shapes_[allocate->buffer] = allocate->shape;
      if (stmt->as<Let>() != nullptr || stmt->as<For>() != nullptr) declarations_.push_back(*stmt);
      out.push_back(map_bodies(*stmt, [&](const Block& body) {
        const Prover::Scope scope(prover_);
        assume_entry(*stmt, body, prover_);
        return visit(body, on_gpu || is_gpu_loop(*stmt));
      }));
      if (stmt->as<For>() != nullptr) declarations_.pop_back();
    }
    declarations_.erase(declarations_.begin() + outside, declarations_.end());
    return out;
  }

 private:
  /// Returns why there is nothing to fetch, if so.
  std::string inject(const Stmt& stmt, const PrefetchRequest& request, const Block& rest, bool on_gpu, Block& out) {
    if (request.names) return "it has no place; resume from place-prefetch";
    const std::string& name = request.buffer.name();
    if (!shapes_.contains(request.buffer)) return name + " is the kernel's own storage, which no cache holds";
    const auto is_from = [&](const Stmt& own) {
      return own.as<For>() != nullptr && own.as<For>()->var == request.from->var;
    };
    const auto from = std::ranges::find_if(declarations_, is_from);
    if (from == declarations_.end()) return "its `from` loop has no later iteration to look to";

    Substitution later = {{request.from->var, request.from + request.offset}};
    for (const Stmt& between : std::span(from, declarations_.end())) {
      if (const auto* let = between.as<Let>()) later[let->var] = substitute(let->value, later);
    }
    Footprints footprints(prover_, values_);
    footprints.watch(request.buffer);
    // The host's caches are of no use to a kernel.
    const Block users = map_stmts(substitute(rest, later), [&](const Stmt& own, Block& kept) {
      if (on_gpu || !is_gpu_loop(own)) kept.push_back(own);
    });
    for (const Stmt& user : users) footprints.add(user);
    if (footprints.of(request.buffer).empty())
      return fmt::format("its box is empty: {} does not touch {} in that loop", on_gpu ? "the kernel" : "the host",
                         name);
    return fetch_box(stmt, request, footprints.box({request.buffer}), out);
  }

  std::string fetch_box(const Stmt& stmt, const PrefetchRequest& request, const std::vector<Interval>& box,
                        Block& out) {
    const std::vector<Range>& shape = shapes_.at(request.buffer);
    const std::string& name = request.buffer.name();
    if (box.size() != shape.size()) return name + " is indexed by offsets already";
    std::vector<Expr> corner;
    std::vector<Expr> extents;
    std::vector<std::string> ranges;
    Expr is_inside = boolean(true);
    for (size_t d = 0; d < box.size(); ++d) {
      Range range = {box[d].low ? box[d].low : shape[d].begin, box[d].high ? box[d].high + 1 : shape[d].end};
      if (request.bounds == PrefetchBounds::Clamp) range = intersect(range, shape[d], prover_);
      if (request.bounds == PrefetchBounds::GuardWithIf)
        is_inside = both(is_inside, both(less_equal(shape[d].begin, range.begin), less_equal(range.end, shape[d].end)));
      if (prover_.less_equal(range.end, range.begin)) return "its box is empty in every iteration";
      corner.push_back(simplify(range.begin, prover_));
      extents.push_back(extent_of(range, prover_));
      ranges.push_back(brief(corner.back()) + ".." + brief(simplify_bound(range.end, prover_)));
    }
    is_inside = simplify(is_inside, prover_);
    if (is_constant(is_inside, 0))
      return fmt::format("its box never lies wholly inside {}; use a smaller offset, or Clamp", name);
    const Stmt prefetch = stmt.rewritten(Prefetch{load(request.buffer, corner), extents});
    const bool is_guarded = !is_constant(is_inside, 1);
    out.push_back(is_guarded ? Stmt(context_.derive(stmt.origin()), If{is_inside, {prefetch}}) : prefetch);
    const char* border = is_guarded                                ? ", and left out where that leaves the buffer"
                         : request.bounds == PrefetchBounds::Clamp ? ", cut to the buffer"
                         : request.bounds == PrefetchBounds::NonFaulting
                             ? ", even outside the buffer, for a prefetch cannot fault"
                             : "";
    context_.note({stmt.origin()},
                  fmt::format("{}[{}] is what is touched at {}, so it is fetched now{}", name, join(ranges, ", "),
                              brief(simplify(request.from + request.offset)), border));
    return "";
  }

  PassContext& context_;
  Prover prover_;
  ValueBounds values_;
  /// Of the buffers in the host's memory or in global memory.
  std::unordered_map<Buffer, std::vector<Range>> shapes_;
  /// The loops and lets in scope, outermost first.
  Block declarations_;
};

}  // namespace

Program inject_prefetch(const Program& program, PassContext& context) {
  if (!holds_any<PrefetchRequest>(program.body)) return program;
  return program.with_body(Injector(program, context).visit(program.body, false));
}

}  // namespace stepwell
