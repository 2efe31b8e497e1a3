#include <algorithm>
#include <unordered_set>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"
#include "passes/schedule/iterations.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/schedule/steady_state.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

/// The code generator unrolls a loop this short, which borders of varying length would prevent.
constexpr int64_t longest_short_loop = 16;
/// In nodes, once unrolled: what one loop's borders may add, and what all may.
constexpr int64_t most_growth = 8000;
constexpr int64_t most_total_growth = limits::ir_nodes / 10;

/// Whether it is a serial loop whose variable a comparison, a min or a max in it uses.
bool may_have_borders(const Stmt& stmt) {
  const For* loop = as_loop(stmt, LoopKind::Serial);
  return loop != nullptr && any_expr(loop->body, [&](const Expr& expr) {
           bool found = false;
           for_each_node(expr, [&](const Expr& node) {
             const bool compares = node->op == Op::Min || node->op == Op::Max || is_comparison(node->op);
             found = found || (compares && !node->has_load && uses(node, loop->var));
           });
           return found;
         });
}

bool is_parallel_code(const Stmt& stmt) {
  return is_gpu_loop(stmt) || stmt.as<GpuRegion>() != nullptr || stmt.as<ThreadBody>() != nullptr ||
         stmt.as<Barrier>() != nullptr || stmt.as<Launch>() != nullptr;
}

class Partitioner {
 public:
  Partitioner(const Program& program, PassContext& context)
      : context_(context), prover_(program), params_(param_bindings(program)) {}

  Block visit(const Block& block) {
    Block out;
    out.reserve(block.size());
    for (const Stmt& stmt : block) {
      context_.check_cancelled();
      prover_.learn(stmt);
      if (const auto* allocate = stmt.as<Allocate>()) {
        const bool asked = allocate->wanted == Memory::Register || allocate->memory == Memory::Register;
        if (asked || (place_.in_thread && allocate->wanted == Memory::Auto)) registers_.insert(allocate->buffer);
      }
      if (may_have_borders(stmt)) {
        partition(stmt, out);
      } else {
        out.push_back(descend(stmt));
      }
    }
    return out;
  }

 private:
  struct Place {
    bool on_gpu = false;
    bool in_thread = false;
    /// How many times unroll will repeat this code.
    int64_t copies = 1;
  };

  Stmt descend(const Stmt& stmt) {
    const auto* loop = stmt.as<For>();
    // The lanes of a vector or a warp must take the same iterations.
    const bool in_step = loop != nullptr && (loop->on_lanes || loop->kind == LoopKind::Vectorized);
    if (in_step || stmt.as<ThreadBody>() != nullptr) return stmt;
    const Place outside = place_;
    if (loop != nullptr) {
      place_.on_gpu |= loop->on_gpu();
      place_.in_thread |= loop->kind == LoopKind::GpuThread;
      place_.copies = saturating_multiply(place_.copies, copies_of(*loop));
    }
    Stmt result = map_bodies(stmt, [&](const Block& body) {
      const Prover::Scope scope(prover_);
      assume_entry(stmt, body, prover_);
      return visit(body);
    });
    place_ = outside;
    return result;
  }

  [[nodiscard]] int64_t copies_of(const For& loop) const {
    if (loop.kind != LoopKind::Unrolled) return 1;
    return std::max<int64_t>(prover_.maximum(extent_of(loop.range)).value_or(most_growth), 1);
  }

  [[nodiscard]] int64_t unrolled_size(const Block& block) const {
    int64_t size = 0;
    for (const Stmt& stmt : block) {
      int64_t own = 1;
      const int64_t copies = stmt.as<For>() != nullptr ? copies_of(*stmt.as<For>()) : 1;
      for_each_expr(stmt, [&](const Expr& expr) { own += expr->size; });
      for_each_body(stmt, [&](const Block& body) {
        own = saturating_add(own, saturating_multiply(unrolled_size(body), copies));
      });
      size = saturating_add(size, own);
    }
    return size;
  }

  void partition(Stmt stmt, Block& out) {
    std::string obstacle = obstacle_to_new_bounds(*stmt.as<For>());
    if (obstacle.empty()) stmt = without_idle_iterations(stmt);
    const For& loop = *stmt.as<For>();
    SteadyState steady(loop, prover_, params_);
    Block steady_body = steady.rewrite(loop.body);
    if (steady.guards() + steady.clamps() == 0) return out.push_back(descend(stmt));

    const int64_t growth = saturating_multiply(unrolled_size(loop.body), saturating_multiply(place_.copies, 2));
    if (obstacle.empty()) obstacle = obstacle_to_copies(loop, growth);
    if (!obstacle.empty()) {
      context_.note({stmt.origin()}, fmt::format("the loop over {} keeps {}, because {}", loop.var.name(),
                                                 removed_by(steady), obstacle));
      return out.push_back(descend(stmt));
    }
    total_growth_ += growth;

    // These three cover the loop in order, even where the steady state is empty.
    const auto& [first, end] = steady.iterations();
    const Range middle = intersect(steady.iterations(), loop.range, prover_);
    std::vector<Origin> subjects = {stmt.origin()};
    const auto add_border = [&](const Range& range) {
      if (prover_.less_equal(range.end, range.begin)) return;
      subjects.push_back(context_.derive(stmt.origin()));
      append(out, clone({Stmt(subjects.back(), loop.over(range, loop.body))}));
    };
    if (first) add_border(intersect({{}, first}, loop.range, prover_));
    // Only the steady state is split further, so a nest of n loops has 2n + 1 bodies and not 3^n.
    out.push_back(descend(stmt.rewritten(loop.over(middle, std::move(steady_body)))));
    if (end) add_border(intersect({end, {}}, {middle.begin, loop.range.end}, prover_));
    const size_t borders = subjects.size() - 1;
    context_.note(std::move(subjects),
                  fmt::format("the loop over {} gets a steady state, {}..{}, without {}{}", loop.var.name(),
                              brief(middle.begin), brief(middle.end), removed_by(steady),
                              borders == 0   ? ""
                              : borders == 1 ? "; a border does the rest"
                                             : "; two borders do the rest"));
  }

  /// A guard around a loop's whole body leaves its borders nothing to do, so the loop is only shortened.
  Stmt without_idle_iterations(const Stmt& stmt) {
    const For& loop = *stmt.as<For>();
    const auto* guard = loop.body.size() == 1 ? loop.body[0].as<If>() : nullptr;
    if (guard == nullptr || !guard->else_body.empty()) return stmt;
    SteadyState busy(loop, prover_, params_);
    const Expr rest = busy.rewrite_guard(guard->condition);
    if (busy.guards() == 0) return stmt;
    const Range range = intersect(loop.range, busy.iterations(), prover_);
    context_.note({stmt.origin()},
                  fmt::format("the loop over {} is shortened to {}..{}, because its guard lets no other iteration in",
                              loop.var.name(), brief(range.begin), brief(range.end)));
    Block body = is_constant(rest, 1) ? guard->then_body : Block{loop.body[0].rewritten(If{rest, guard->then_body})};
    const Stmt shortened = stmt.rewritten(loop.over(range, std::move(body)));
    prover_.learn(shortened);
    return without_idle_iterations(shortened);
  }

  [[nodiscard]] std::string obstacle_to_new_bounds(const For& loop) const {
    if (any_stmt(loop.body, [](const Stmt& stmt) { return is_parallel_code(stmt); })) {
      return place_.on_gpu ? "each border would repeat its stages and barriers"
                           : "each border would repeat its kernels";
    }
    if (loop.range.begin->has_load || loop.range.end->has_load) return "its range is read from memory";
    const std::optional<int64_t> most = prover_.maximum(extent_of(loop.range));
    // A loop whose steps wait becomes one serial task only if no guard stands before its acquires.
    if (!most || holds_any<Acquire>(loop.body)) return {};
    if (*most <= longest_short_loop) return fmt::format("it has at most {}", count_of(*most, "iteration"));
    const Buffer indexed = register_indexed_by(loop);
    return indexed ? fmt::format("it indexes {}, which can stay in registers only if it is unrolled", indexed.name())
                   : "";
  }

  [[nodiscard]] Buffer register_indexed_by(const For& loop) const {
    Buffer found;
    const auto look_at = [&](const Expr& element) {
      if (registers_.contains(element->buffer) && uses(element, loop.var)) found = element->buffer;
    };
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
      for_each_expr(stmt, [&](const Expr& expr) { for_each_load(expr, look_at); });
      if (const auto* store = stmt.as<Store>()) look_at(load(store->buffer, store->indices));
    });
    return found;
  }

  [[nodiscard]] std::string obstacle_to_copies(const For& loop, int64_t growth) const {
    if (place_.on_gpu && holds_any<Allocate>(loop.body)) {
      return "each border would need storage of its own";
    }
    if (std::ranges::any_of(loop.body, [](const Stmt& stmt) { return stmt.as<Acquire>() != nullptr; })) {
      return "it waits for a semaphore in each step, and is to become one task";
    }
    if (growth > most_growth) return fmt::format("its borders would add more than {} nodes", most_growth);
    return total_growth_ + growth > most_total_growth ? "other loops' borders have grown the program enough" : "";
  }

  static std::string removed_by(const SteadyState& steady) {
    std::vector<std::string> parts;
    if (steady.guards() > 0) parts.push_back(count_of(steady.guards(), "guard"));
    if (steady.clamps() > 0) parts.push_back(count_of(steady.clamps(), "clamp"));
    return list_of(parts);
  }

  PassContext& context_;
  Prover prover_;
  Bindings params_;
  Place place_;
  /// Buffers that are meant for registers.
  std::unordered_set<Buffer> registers_;
  int64_t total_growth_ = 0;
};

}  // namespace

Program partition_loops(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return may_have_borders(stmt); })) return program;
  return program.with_body(Partitioner(program, context).visit(program.body));
}

}  // namespace stepwell
