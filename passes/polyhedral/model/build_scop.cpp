// Cuts a region into statements. Loops and conditions that are affine shape their domains; all else is in their bodies.

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "passes/polyhedral/loop_dependence.h"
#include "passes/polyhedral/model/references.h"

namespace stepwell::poly {
namespace {

/// A let up to this size is repeated where it is used, rather than tie its users together.
constexpr int largest_repeated_index = 200;
constexpr int largest_repeated_value = 24;

bool has_loop(const Stmt& stmt) {
  return any_stmt({stmt}, [](const Stmt& inner) { return inner.as<For>() != nullptr; });
}

/// For each variable and buffer, the last statement of the block that uses it.
std::unordered_map<const void*, size_t> last_uses(const Block& block) {
  std::unordered_map<const void*, size_t> last;
  for (size_t i = 0; i < block.size(); ++i) {
    for_each_access({block[i]}, [&](const Stmt&, const Buffer& buffer, bool) { last[buffer.identity()] = i; });
    for_each_stmt({block[i]}, [&](const Stmt& stmt) {
      for_each_expr(stmt, [&](const Expr& expr) {
        any_var(expr, [&](const Var& var) { return last[var.identity()] = i, false; });
      });
    });
  }
  return last;
}

class ScopBuilder {
 public:
  ScopBuilder(const Isl& isl, const Program& program, const Block& region,
              const std::vector<IndependentLoop>& independent, std::vector<Remark>& remarks)
      : isl_(isl), region_(region), independent_(independent), remarks_(remarks), storage_(scop_, program, region) {
    scop_.values = param_bindings(program);
    for_each_stmt(program.body, [&](const Stmt& stmt) {
      const auto* let = stmt.as<Let>();
      const std::optional<Scalar> value = let != nullptr ? evaluate(let->value, scop_.values) : std::nullopt;
      if (value) scop_.values[let->var] = *value;
    });
    for_each_stmt(region, [&](const Stmt& stmt) {
      for_each_declared_var(stmt, [&](const Var& var) { scop_.inner.insert(var); });
    });
    for_each_access(region, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      if (is_write) written_.insert(buffer);
    });
  }

  Scop run() {
    cut(region_, {isl::set::universe(tuple_space(isl_.context(), "", {}))});
    find_references(scop_, storage_, remarks_);
    return std::move(scop_);
  }

 private:
  /// What is around the statements of a block.
  struct Around {
    isl::set domain;
    std::vector<int> loops;
    /// Conditions on data, and lets to repeat, outermost first.
    Block wrappers;
    bool is_conditional = false;
  };

  [[nodiscard]] AffineReader reader(const Around& around) {
    return {scop_.parameters, scop_.inner, around.domain.space(), scop_.iterators_of({.loops = around.loops})};
  }

  [[nodiscard]] Expr resolved(const Expr& expr) const { return substitute(expr, inlined_); }

  [[nodiscard]] bool reads_what_changes(const Expr& expr, const Around& around) const {
    bool changes = false;
    for_each_load(expr, [&](const Expr& read) { changes |= written_.contains(read->buffer); });
    const auto is_repeated = [&](const Var& var) {
      return std::ranges::any_of(around.wrappers,
                                 [&](const Stmt& stmt) { return stmt.as<Let>() && stmt.as<Let>()->var == var; });
    };
    const auto is_iterator = [&](const Var& var) { return std::ranges::count(scop_.loops, var, &Loop::iterator) > 0; };
    return changes || any_var(expr, [&](const Var& var) {
             return scop_.inner.contains(var) && !is_iterator(var) && !is_repeated(var);
           });
  }

  void cut(const Block& block, Around around) {
    const auto last = last_uses(block);
    Block run;
    // The run has declared something that statements up to this one use.
    size_t open_until = 0;
    for (size_t i = 0; i < block.size(); ++i) {
      const Stmt& stmt = block[i];
      if (stmt.as<Require>() != nullptr) {
        take_out_check(substitute({stmt}, inlined_)[0], around);
        continue;
      }
      const auto* let = stmt.as<Let>();
      const auto* allocate = stmt.as<Allocate>();
      if (let != nullptr && take_out(stmt, around)) continue;
      const bool must_join = i < open_until;
      Stmt plain = substitute({stmt}, inlined_)[0];
      if (let != nullptr || allocate != nullptr) {
        const auto use = last.find(let != nullptr ? let->var.identity() : allocate->buffer.identity());
        const size_t end = use == last.end() ? i + 1 : use->second + 1;
        const bool spans_a_loop =
            std::any_of(block.begin() + std::ptrdiff_t(i), block.begin() + std::ptrdiff_t(end), has_loop);
        if (!spans_a_loop && (allocate == nullptr || !storage_.is_used_outside(allocate->buffer))) {
          open_until = std::max(open_until, end);
        } else if (allocate != nullptr) {
          storage_.declare(plain, around.loops);
          continue;
        } else {
          plain = in_memory(plain, around);
        }
      } else if (!must_join && is_structure(plain, around)) {
        add_statement(std::exchange(run, {}), around);
        descend(stmt, around);
        continue;
      }
      if (!must_join && !around.loops.empty() && !shares_a_scalar(run, plain))
        add_statement(std::exchange(run, {}), around);
      run.push_back(std::move(plain));
    }
    add_statement(std::move(run), around);
  }

  void take_out_check(const Stmt& stmt, const Around& around) {
    bool varies = !around.loops.empty() || around.is_conditional;
    for_each_expr(stmt, [&](const Expr& expr) { varies |= reads_what_changes(expr, around); });
    if (varies) throw beyond_the_model("a requirement that cannot be checked before the loops");
    scop_.preamble.push_back(stmt);
  }

  /// Returns whether the let need not be executed in its place.
  bool take_out(const Stmt& stmt, Around& around) {
    const Var& var = stmt.as<Let>()->var;
    const Expr value = resolved(stmt.as<Let>()->value);
    if (inlined_.contains(var) || std::ranges::count(scop_.loops, var, &Loop::iterator) > 0) return true;
    if (reads_what_changes(value, around)) return false;
    const bool is_fixed = !any_var(value, [&](const Var& used) { return scop_.inner.contains(used); });
    const bool always_runs = around.loops.empty() && !around.is_conditional;
    if (var.type() == types::i32 && !value->has_load && value->size <= largest_repeated_index) {
      inlined_[var] = value;
    } else if (is_fixed && (!value->has_load || always_runs)) {
      scop_.preamble.push_back(stmt.rewritten(Let{var, value}));
      scop_.inner.erase(var);
    } else if (value->size <= largest_repeated_value) {
      around.wrappers.push_back(stmt.rewritten(Let{var, value}));
    } else {
      return false;
    }
    return true;
  }

  /// The store that takes a let's place.
  Stmt in_memory(const Stmt& stmt, const Around& around) {
    const Let& let = *stmt.as<Let>();
    const Buffer cell(let.var.name(), let.var.type());
    storage_.declare(stmt.rewritten(Allocate{cell}), around.loops);
    written_.insert(cell);
    inlined_[let.var] = load(cell, {});
    return stmt.rewritten(Store{cell, {}, let.value});
  }

  /// Parting such statements would gain little, and cost an array for the scalar.
  [[nodiscard]] bool shares_a_scalar(const Block& run, const Stmt& next) const {
    bool shares = false;
    for_each_access({next}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
      if (!storage_.is_scalar(buffer)) return;
      for_each_access(run, [&](const Stmt&, const Buffer& other, bool was_write) {
        shares |= other == buffer && (is_write || was_write);
      });
    });
    return shares && !has_loop(next) && std::ranges::none_of(run, has_loop);
  }

  bool is_structure(const Stmt& stmt, const Around& around) {
    if (const auto* branch = stmt.as<If>()) return has_loop(stmt) || reader(around).condition(branch->condition);
    const auto* loop = stmt.as<For>();
    if (loop == nullptr) return false;
    if (reader(around).value(loop->range.begin) && reader(around).value(loop->range.end)) return true;
    remarks_.push_back(
        {Severity::Note,
         fmt::format("the bounds of the loop over {} are not affine, so it stays sequential, inside one statement",
                     loop->var.name()),
         stmt.where(),
         {stmt.origin()}});
    return false;
  }

  void descend(const Stmt& stmt, Around around) {
    if (const auto* loop = stmt.as<For>()) return enter_loop(stmt, *loop, std::move(around));
    const If& branch = *stmt.as<If>();
    const Expr condition = resolved(branch.condition);
    around.is_conditional = true;
    Around otherwise = around;
    if (const std::optional<isl::set> holds = reader(around).condition(condition)) {
      otherwise.domain = coalesced(around.domain.subtract(*holds));
      around.domain = coalesced(around.domain.intersect(*holds));
    } else {
      const Var taken("taken", types::boolean);
      add_statement({in_memory(Stmt(source_origin(stmt.where()), Let{taken, condition}), around)}, around);
      around.wrappers.push_back(stmt.rewritten(If{inlined_.at(taken)}));
      otherwise.wrappers.push_back(stmt.rewritten(If{unary(Op::Not, inlined_.at(taken))}));
    }
    cut(branch.then_body, std::move(around));
    cut(branch.else_body, std::move(otherwise));
  }

  void enter_loop(const Stmt& stmt, const For& written, Around around) {
    Loop loop{written.var, written.var.name(), written.var, false, stmt.origin()};
    const Let* own =
        written.body.empty() || written.body[0].origin()->parent != stmt.origin() ? nullptr : written.body[0].as<Let>();
    if (own != nullptr) {
      loop.name = own->var.name();
      loop.shown = resolved(own->value);
      // Counting down by one, the variable itself serves, and keeps its neighbours' distances plain.
      const Expr first = simplify(loop.shown + written.var);
      if (!uses(first, written.var) && reader(around).value(first)) {
        loop.shown = loop.iterator = own->var;
        loop.is_descending = true;
        inlined_[written.var] = first - own->var;
      }
    }
    const auto claim = std::ranges::find(independent_, stmt.origin(), &IndependentLoop::loop);
    if (claim != independent_.end()) loop.independent = *claim;
    around.loops.push_back(static_cast<int>(scop_.loops.size()));
    scop_.loops.push_back(loop);

    const auto depth = static_cast<unsigned>(around.loops.size() - 1);
    around.domain = isl::manage(isl_set_set_dim_name(isl_set_add_dims(around.domain.release(), isl_dim_set, 1),
                                                     isl_dim_set, depth, isl_name(loop.iterator.name()).c_str()));
    const AffineReader inside = reader(around);
    around.domain = coalesced(around.domain.intersect(between(*inside.value(resolved(written.range.begin)),
                                                              *inside.value(resolved(written.var)),
                                                              *inside.value(resolved(written.range.end)))));
    cut(written.body, std::move(around));
  }

  void add_statement(Block body, const Around& around) {
    const auto is_store = [](const Stmt& stmt) { return stmt.as<Store>() != nullptr; };
    if (!any_stmt(body, is_store) || around.domain.is_empty()) return;
    Statement statement{fmt::format("S{}", scop_.statements.size()), around.loops};
    for (size_t i = around.wrappers.size(); i-- > 0;) {
      const Stmt& wrapper = around.wrappers[i];
      if (const auto* branch = wrapper.as<If>()) {
        body = {wrapper.rewritten(If{branch->condition, std::move(body)})};
      } else if (last_uses(body).contains(wrapper.as<Let>()->var.identity())) {
        body.insert(body.begin(), wrapper);
      }
    }
    statement.domain = isl::manage(isl_set_set_tuple_name(around.domain.copy(), statement.name.c_str()));
    statement.body = std::move(body);
    scop_.statements.push_back(std::move(statement));
  }

  const Isl& isl_;
  const Block& region_;
  const std::vector<IndependentLoop>& independent_;
  std::vector<Remark>& remarks_;
  Scop scop_;
  Storage storage_;
  std::unordered_set<Buffer> written_;
  Substitution inlined_;
};

}  // namespace

Scop build_scop(const Isl& isl, const Program& program, const Block& region,
                const std::vector<IndependentLoop>& independent, std::vector<Remark>& remarks) {
  if (loop_depth(region) > limits::analysed_loop_depth)
    throw Error(ErrorKind::Budget, {},
                fmt::format("the nest is deeper than the limit of {} loops", limits::analysed_loop_depth));
  return ScopBuilder(isl, program, region, independent, remarks).run();
}

}  // namespace stepwell::poly
