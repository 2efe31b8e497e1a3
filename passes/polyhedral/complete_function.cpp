// What a C function's declarations leave open, and its accesses tell.

#include "core/analysis/intervals.h"
#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/polyhedral/loop_assumptions.h"
#include "passes/polyhedral/model/model.h"
#include "passes/polyhedral/polyhedral_passes.h"
#include "passes/wording.h"

namespace stepwell {
namespace poly {
namespace {

/// More than one tile, and not a whole number of them.
constexpr int default_size = 40;
constexpr double default_real = 1.5;
/// Random integers are below this, so an array that they index needs as many elements.
constexpr int least_size_for_data = 256;

class Completer {
 public:
  Completer(const Isl& isl, CFunction& function, const std::map<std::string, std::string>& set)
      : isl_(isl), function_(function), program_(function.program), set_(set) {
    for (size_t i = 0; i < program_.params.size(); ++i) {
      Param& param = program_.params[i];
      if (set.contains(param.var.name())) continue;
      reasons_[i] = function.hints[i].source.empty() ? "" : "from " + function.hints[i].source;
      if (!reasons_[i].empty()) continue;
      const Type type = param.var.type();
      param.value = type.is_float() ? Scalar::from_real(type, default_real) : Scalar::from_integer(type, default_size);
      if (type == types::i32) open_sizes_.push_back(i);
    }
  }

  void analyse() {
    const auto has_open_extent = [](const Argument& argument) {
      return !std::ranges::all_of(argument.extents, [](const Expr& extent) { return static_cast<bool>(extent); });
    };
    if (open_sizes_.empty() && std::ranges::none_of(program_.arguments, has_open_extent)) return;
    std::vector<Remark> ignored;
    Scop scop = build_scop(isl_, program_, program_.body, {}, ignored);
    if (scop.statements.empty()) return;
    choose_sizes(scop);
    for (int i = 0; i < std::ssize(scop.arrays); ++i) {
      const auto argument = std::ranges::find(program_.arguments, scop.arrays[i].buffer, &Argument::buffer);
      if (argument != program_.arguments.end()) bound_extents(scop, i, *argument);
    }
  }

  void finish() {
    for (const auto& [index, reason] : reasons_) {
      const Param& param = program_.params[index];
      note(param.origin, fmt::format("{0} is {1}, {2}; --set {0}=… gives another value", param.var.name(),
                                     to_string(param.value), reason.empty() ? "by default" : reason));
    }
    for (Argument& argument : program_.arguments) {
      for (size_t d = 0; d < argument.extents.size(); ++d) {
        if (argument.extents[d]) continue;
        const int size = guess_extent(argument.buffer, d);
        argument.extents[d] = add_size(argument, d, size);
        note(argument.origin,
             fmt::format("the accesses to {} do not tell its extent, so {} is {} unless it is set or a file is given",
                         argument.buffer.name(), to_string(argument.extents[d]), size));
      }
    }
  }

 private:
  void note(const Origin& origin, std::string message) {
    function_.remarks.push_back({Severity::Note, std::move(message), origin->source, {origin}});
  }

  Var add_size(const Argument& argument, size_t dimension, int value) {
    const size_t in_c = argument.extents.size() - 1 - dimension;
    const Var size(argument.buffer.name() + (in_c == 0 ? ".size" : fmt::format(".size{}", in_c)));
    const auto given = set_.find(size.name());
    const std::optional<Scalar> chosen =
        given == set_.end() ? Scalar::from_integer(types::i32, value) : parse_scalar(types::i32, given->second);
    if (!chosen)
      throw refusal(argument.origin->source, "{} cannot be set to '{}', which is not a size", size.name(),
                    given->second);
    program_.params.push_back({size, *chosen, source_origin(argument.origin->source)});
    return size;
  }

  /// The params at which the requirements hold, every sure access is within its array, and as many statements as can
  /// run do.
  [[nodiscard]] isl::set sensible_params(Scop& scop, isl::set sensible) const {
    const auto prefer = [&](const isl::set& wish) {
      if (const isl::set both = coalesced(sensible.intersect(wish)); !both.is_empty()) sensible = both;
    };
    const AffineReader reader(scop.parameters, scop.inner, all_params(isl_.context()).space(), {});
    for (const Stmt& stmt : program_.body) {
      const auto* require = stmt.as<Require>();
      if (const auto holds = require != nullptr ? reader.condition(require->condition) : std::nullopt) prefer(*holds);
    }
    for (const Statement& statement : scop.statements) prefer(statement.domain.params());
    for (const Reference& reference : scop.references) {
      if (!reference.is_exact() || reference.is_conditional) continue;
      prefer(reference.access.range().subtract(scop.arrays[reference.array].elements).params().complement());
    }
    return sensible;
  }

  void choose_sizes(Scop& scop) {
    const isl::space space = all_params(isl_.context()).space();
    Bindings known = param_bindings(program_);
    for (const size_t index : open_sizes_) known.erase(program_.params[index].var);
    isl::set sensible = scop.parameters.at_values(isl_.context(), known);
    for (const size_t index : open_sizes_) {
      sensible = sensible.intersect(
          parameter(space, scop.parameters.name_for(program_.params[index].var)).ge_set(number(space, 0)));
    }
    if (!open_sizes_.empty()) sensible = sensible_params(scop, sensible);
    for (const size_t index : open_sizes_) {
      Param& param = program_.params[index];
      const isl::pw_aff own = parameter(space, scop.parameters.name_for(param.var));
      const isl::val most = isl::manage(isl_pw_aff_max_val(own.intersect_domain(sensible).release()));
      isl::val value = most;
      if (most.is_int()) {
        reasons_[index] = "the most that the arrays' extents allow";
      } else {
        const isl::set from_default = sensible.intersect(own.ge_set(number(space, default_size)));
        value = isl::manage(isl_pw_aff_min_val(own.intersect_domain(from_default).release()));
      }
      param.value = Scalar::from_integer(types::i32, integer_of(value));
      sensible = sensible.intersect(own.eq_set(number(space, param.value.integer())));
    }
    while (!flat_arrays_suffice(scop) && shrink_defaults()) {
    }
  }

  /// Of those indexed as rows, which isl cannot compare with a product.
  [[nodiscard]] bool flat_arrays_suffice(const Scop& scop) const {
    const Bindings values = param_bindings(program_);
    for (int i = 0; i < std::ssize(scop.arrays); ++i) {
      const Array& array = scop.arrays[i];
      const Expr needed = !array.strides.empty() && array.extents[0] ? needed_extent(scop, i, 0) : Expr();
      if (needed && evaluate_integer(needed, values) > evaluate_integer(array.extents[0], values).value_or(INT32_MAX))
        return false;
    }
    return true;
  }

  bool shrink_defaults() {
    bool shrank = false;
    for (const size_t index : open_sizes_) {
      Scalar& value = program_.params[index].value;
      if (value.integer() <= 1 || value.integer() > default_size) continue;
      value = Scalar::from_integer(types::i32, value.integer() - 1);
      reasons_[index] = "so that the arrays are large enough";
      shrank = true;
    }
    return shrank;
  }

  /// One past the last element that is touched, in C's order; null unless the params alone tell. In a flat array that
  /// is indexed as rows, that element is the last one of the last row, and other rows may be longer.
  [[nodiscard]] Expr needed_extent(const Scop& scop, int array, int dimension, bool only_sure = false) const {
    const Array& own = scop.arrays[array];
    const int first = static_cast<int>(own.private_loops.size()) + dimension;
    const int count = std::max<int>(1, static_cast<int>(own.strides.size()));
    isl::set touched;
    for (const int index : scop.references_to(array)) {
      const Reference& reference = scop.references[index];
      if (only_sure && reference.is_conditional) continue;
      for (int d = first; d < first + count; ++d) {
        if (!reference.subscripts[d]) return {};
      }
      isl_set* elements = isl_set_project_out(reference.access.range().release(), isl_dim_set, first + count,
                                              own.rank() - first - count);
      const isl::set part = isl::manage(isl_set_project_out(elements, isl_dim_set, 0, first));
      touched = touched.is_null() ? part : touched.unite(part);
    }
    if (touched.is_null() || touched.is_empty()) return 0;
    const isl::pw_multi_aff last = coalesced(touched).lexmax_pw_multi_aff();
    Expr extent = 1;
    for (int d = 0; d < count; ++d) {
      const isl::pw_aff largest = coalesced(last.at(d));
      const Expr coordinate = scop.parameters.to_expr(largest.gist(largest.domain()), largest.domain());
      extent = extent + (own.strides.empty() ? coordinate : coordinate * own.strides[d]);
    }
    return evaluate_integer(extent, param_bindings(program_)) ? simplify(extent) : Expr();
  }

  void bound_extents(const Scop& scop, int array, Argument& argument) {
    const int rank = static_cast<int>(argument.extents.size());
    for (int d = 0; d < rank; ++d) {
      const Expr needed = argument.extents[d] ? Expr() : needed_extent(scop, array, rank - 1 - d);
      if (!needed) continue;
      // The caller's array may be larger than what is touched of it.
      // It may also be smaller than what a condition may or may not let through.
      const Expr sure = needed_extent(scop, array, rank - 1 - d, true);
      const int64_t usual =
          !sure || equal(sure, needed) ? 0 : evaluate_integer(needed, param_bindings(program_)).value();
      const Expr least = usual > 0 ? sure : needed;
      argument.extents[d] = max(least, add_size(argument, d, static_cast<int>(usual)));
      note(argument.origin, fmt::format("{} has at least {} {}, to judge by its accesses; a file may have more",
                                        argument.buffer.name(), brief(least), d == 0 ? "elements" : "rows"));
    }
  }

  /// What data subscript is often as long as another array.
  [[nodiscard]] int64_t size_for_data() const {
    int64_t size = least_size_for_data;
    for (const Argument& other : program_.arguments) {
      if (other.extents.size() == 1 && other.extents[0])
        size = std::max(size, evaluate_integer(other.extents[0], param_bindings(program_)).value_or(0));
    }
    return size;
  }

  /// By interval arithmetic, at the present sizes.
  [[nodiscard]] int guess_extent(const Buffer& buffer, size_t dimension) const {
    constexpr int64_t largest_guess = 1 << 24;
    const Prover prover;
    Intervals intervals(prover);
    for (const Param& param : program_.params) intervals.define(param.var, constant(param.value));
    int64_t size = 1;
    const auto note_index = [&](const Expr& index) {
      const Expr high = intervals.of(index).high;
      const int64_t most = high ? evaluate_integer(high, {}).value_or(largest_guess) : largest_guess;
      size = std::max<int64_t>(size, most < largest_guess ? most + 1 : size_for_data());
    };
    for_each_stmt(program_.body, [&](const Stmt& stmt) {
      const auto* store = stmt.as<Store>();
      if (store != nullptr && store->buffer == buffer) note_index(store->indices[dimension]);
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_load(expr, [&](const Expr& read) {
          if (read->buffer == buffer) note_index(read->args[dimension]);
        });
      });
      intervals.learn(stmt);
    });
    return static_cast<int>(size);
  }

  const Isl& isl_;
  CFunction& function_;
  Program& program_;
  const std::map<std::string, std::string>& set_;
  /// For each param that the user has not set, why it has its value; empty for a default.
  std::map<size_t, std::string> reasons_;
  std::vector<size_t> open_sizes_;
};

}  // namespace
}  // namespace poly

Program complete_function(CFunction& function, const std::map<std::string, std::string>& set,
                          const Cancellation& cancellation) {
  const auto isl = std::make_shared<poly::Isl>();
  poly::settle_assumptions(*isl, function, cancellation);
  poly::Completer completer(*isl, function, set);
  // If the budget runs out, what is still open gets its default.
  try {
    static_cast<void>(isl->within(poly::pass_budget, cancellation, [&] { completer.analyse(); }));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
  }
  completer.finish();
  Program program = function.program;
  program.polyhedral =
      std::make_shared<const poly::Model>(isl, poly::State{function.program, function.region, function.independent});
  return program;
}

}  // namespace stepwell
