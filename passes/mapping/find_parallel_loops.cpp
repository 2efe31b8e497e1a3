#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "passes/mapping/mapping_passes.h"
#include "passes/mapping/nests.h"
#include "passes/polyhedral/loop_dependence.h"

namespace stepwell {
namespace {

using namespace mapping;

class ParallelFinder {
 public:
  ParallelFinder(const Program& program, PassContext& context)
      : context_(context), analyser_(program, context.cancellation()), reductions_(reductions_of(program.body)) {}

  Block mark(const Block& block) {
    const size_t outer = known_.size();
    Block out;
    for (const Stmt& stmt : block) {
      if (const auto* require = stmt.as<Require>()) known_.push_back(require->condition);
      if (const auto* let = stmt.as<Let>(); let != nullptr && let->var.type() == types::i32 && !let->value->has_load)
        known_.push_back(binary(Op::Eq, let->var, let->value));
      const auto* loop = stmt.as<For>();
      const bool is_on_gpu = stmt.as<GpuRegion>() != nullptr || (loop != nullptr && loop->on_gpu());
      out.push_back(is_on_gpu         ? stmt
                    : loop != nullptr ? mark_loop(stmt, *loop)
                                      : map_bodies(stmt, [&](const Block& body) { return mark_branch(stmt, body); }));
    }
    known_.resize(outer);
    return out;
  }

  /// Gathers single parallel loops that nest as a box into levels, as the dimensions of one `scf.parallel` are. Of a
  /// box with nothing parallel around it or in it, the innermost loop stays a level of its own, for the threads.
  Block join_levels(const Block& block, bool is_inside_parallel) {
    Block out;
    for (const Stmt& stmt : block) {
      const auto* loop = stmt.as<For>();
      const bool is_parallel = loop != nullptr && loop->kind == LoopKind::Parallel;
      Stmt joined = stmt;
      std::vector<const Stmt*> box;
      for (const Stmt* next = is_parallel ? &stmt : nullptr; next != nullptr && stands_alone(*next->as<For>());) {
        box.push_back(next);
        next = box_neighbour(*next->as<For>());
        if (next != nullptr && moves_with(*next->as<For>(), box)) break;
      }
      if (box.size() > 1 && !is_inside_parallel && !holds_parallel_loop(box.back()->as<For>()->body)) box.pop_back();
      for (size_t i = 1; i < box.size() && !joined_.contains(stmt.origin().get()); ++i)
        joined_.insert(box[i]->origin().get());
      if (joined_.contains(stmt.origin().get()))
        joined = stmt.rewritten(with_request(*loop, [](LoopRequest& request) { request.joins_outer = true; }));
      out.push_back(
          map_bodies(joined, [&](const Block& body) { return join_levels(body, is_inside_parallel || is_parallel); }));
    }
    return out;
  }

 private:
  /// Parallel, with no mapping, and not one of several dimensions of an operation.
  static bool stands_alone(const For& loop) {
    const For* inner = loop.body.size() == 1 ? loop.body[0].as<For>() : nullptr;
    const bool is_joined = inner != nullptr && inner->request && inner->request->joins_outer;
    return loop.kind == LoopKind::Parallel && !loop.request && !is_joined;
  }

  static bool holds_parallel_loop(const Block& body) {
    return any_stmt(
        body, [](const Stmt& stmt) { return stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Parallel; });
  }

  Block mark_branch(const Stmt& stmt, const Block& body) {
    const auto* branch = stmt.as<If>();
    known_.push_back(branch == nullptr             ? boolean(true)
                     : &body == &branch->then_body ? branch->condition
                                                   : negate(branch->condition));
    Block marked = mark(body);
    known_.pop_back();
    return marked;
  }

  std::string give_up(const Stmt& stmt) {
    const std::string reason =
        fmt::format("the nest is deeper than the limit of {} loops", limits::analysed_loop_depth);
    if (depth_ == 0) context_.warn({stmt.origin()}, reason + ", so no loop of it is proven parallel");
    return reason;
  }

  Stmt mark_loop(const Stmt& stmt, For loop) {
    const bool is_serial = loop.kind == LoopKind::Serial;
    const bool is_too_deep = depth_ + loop_depth({stmt}) > limits::analysed_loop_depth;
    std::string dependence = !is_serial ? "" : is_too_deep ? give_up(stmt) : prove(stmt, loop);
    if (loop.kind == LoopKind::Parallel && !is_too_deep) weigh_claim(stmt, loop);
    const bool is_proven = is_serial && dependence.empty();
    context_.loop_facts().push_back({loop.var.name(), stmt.origin(), depth_, std::move(dependence)});
    known_.push_back(both(less_equal(loop.range.begin, loop.var), less(loop.var, loop.range.end)));
    ++depth_;
    Stmt marked = map_bodies(stmt, [&](const Block& body) { return mark(body); });
    --depth_;
    known_.pop_back();
    if (!is_proven) return marked;

    loop = *marked.as<For>();
    loop.kind = LoopKind::Parallel;
    return stmt.rewritten(std::move(loop));
  }

  /// Returns why the loop must stay in order, or nothing.
  std::string prove(const Stmt& stmt, const For& loop) {
    const std::string& name = loop.var.name();
    if (const std::string part = host_only_part(loop.body); !part.empty()) {
      context_.note({stmt.origin()}, fmt::format("{} stays in order on the host, because it holds {}", name, part));
      return "it holds " + part;
    }
    const std::optional<LoopDependence> found = analyser_.carried_by(stmt, known_);
    if (!found) {
      context_.note(
          {stmt.origin()},
          fmt::format("{} is parallel: no two of its iterations touch one element with a write among them", name));
      return "";
    }
    std::vector<Origin> subjects = {stmt.origin()};
    subjects.insert(subjects.end(), found->statements.begin(), found->statements.end());
    const std::string text = fmt::format("{}dependence: {}", found->is_certain ? "" : "possible ", found->witness);
    context_.note(std::move(subjects), fmt::format("{} stays in order; {}", name, text));
    return text;
  }

  void weigh_claim(const Stmt& stmt, const For& loop) {
    // A reduction's update is no dependence.
    const Block body = map_stmts(loop.body, [&](const Stmt& inner, Block& out) {
      if (inner.as<Store>() == nullptr || !reductions_.contains(inner.as<Store>()->buffer)) out.push_back(inner);
    });
    const std::optional<LoopDependence> found =
        analyser_.carried_by(stmt.rewritten(loop.over(loop.range, body)), known_);
    if (!found || !found->is_certain)
      return context_.note({stmt.origin()}, fmt::format("{} is parallel by the program's word", loop.var.name()));
    context_.warn(
        {stmt.origin()},
        fmt::format(
            "{} is taken as parallel by the program's word, but it carries a dependence: {}, so on threads it races; "
            "make it an scf.for, or map it to sequential",
            loop.var.name(), found->witness));
  }

  PassContext& context_;
  LoopAnalyser analyser_;
  std::unordered_set<Buffer> reductions_;
  /// What holds at the current statement.
  std::vector<Expr> known_;
  /// The loops that join the level of the loop around them.
  std::unordered_set<const OriginNode*> joined_;
  int depth_ = 0;
};

}  // namespace

Program find_parallel_loops(const Program& program, PassContext& context) {
  ParallelFinder finder(program, context);
  return program.with_body(finder.join_levels(finder.mark(program.body), false));
}

}  // namespace stepwell
