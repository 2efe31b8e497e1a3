// `a[i*n + j]` is not affine, because n is no constant. Seen as row i and column j it is; and two such elements are the
// same only if their rows and columns are, so long as every column is from 0 to n - 1.

#include <numeric>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/polyhedral/model/scop.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

/// A number times some expressions that no loop changes.
struct Product {
  int64_t number = 1;
  std::vector<Expr> factors;

  /// Nothing unless it divides exactly.
  [[nodiscard]] std::optional<Product> over(const Product& divisor) const {
    if (number % divisor.number != 0) return std::nullopt;
    Product rest{number / divisor.number, factors};
    for (const Expr& factor : divisor.factors) {
      const auto found = std::ranges::find_if(rest.factors, [&](const Expr& own) { return equal(own, factor); });
      if (found == rest.factors.end()) return std::nullopt;
      rest.factors.erase(found);
    }
    return rest;
  }

  [[nodiscard]] Expr to_expr() const {
    Expr result = static_cast<int>(number);
    for (const Expr& factor : factors) result = result * factor;
    return simplify(result);
  }
};

struct Term {
  Product weight;
  /// What the loops change, affine or not; null for none.
  Expr varying;
};

using Terms = std::vector<Term>;

/// Rows shorter than this, such as a pixel's channels, are left as they are.
constexpr int64_t shortest_constant_row = 5;

class Delineariser {
 public:
  Delineariser(Scop& scop, int array)
      : scop_(scop), array_(scop.arrays[array]), references_(scop.references_to(array)) {}

  void run(std::vector<Remark>& remarks) {
    for (const int reference : references_) {
      sums_.push_back(expand(scop_.references[reference].subscripts[0], reader_for(reference)));
      is_written_ |= scop_.references[reference].is_write;
    }
    if (!find_strides()) return;
    assumed_ = all_params(scop_.statements[0].domain.ctx());
    std::vector<std::vector<Expr>> all;
    for (size_t i = 0; i < references_.size(); ++i) {
      all.push_back(sums_[i] ? coordinates(references_[i], *sums_[i]) : std::vector<Expr>());
      // With constant rows, the offsets were affine as they stood.
      if (all.back().empty() && sums_[i] && !is_symbolic_) return;
    }
    if (std::ranges::all_of(all, &std::vector<Expr>::empty)) return;
    for (size_t i = 0; i < references_.size(); ++i) {
      all[i].resize(strides_.size());
      scop_.references[references_[i]].subscripts.assign(all[i].rbegin(), all[i].rend());
    }
    for (size_t level = strides_.size(); level-- > 0;) array_.strides.push_back(strides_[level].to_expr());
    explain(remarks);
  }

 private:
  [[nodiscard]] AffineReader reader_for(int reference) const {
    const Statement& statement = scop_.statements[scop_.references[reference].statement];
    return {scop_.parameters, scop_.inner, statement.domain.space(), scop_.iterators_of(statement)};
  }

  /// As a sum. A sum that no loop changes stays whole where it is a factor, as in `i*(n + 2)`.
  static std::optional<Terms> expand(const Expr& expr, const AffineReader& reader, bool is_factor = false) {
    constexpr size_t most_terms = 64;

    if (const std::optional<int64_t> number = as_integer(expr)) return Terms{{{*number}}};
    const bool is_sum = expr->op == Op::Add || expr->op == Op::Sub;
    const bool is_fixed = !expr->has_load && reader.is_invariant(expr);
    if (expr->op != Op::Mul && (!is_sum || (is_fixed && is_factor))) {
      if (is_fixed) return Terms{{{1, {simplify(expr)}}}};
      return Terms{{{}, expr}};
    }
    std::optional<Terms> left = expand(expr->args[0], reader, !is_sum);
    std::optional<Terms> right = expand(expr->args[1], reader, !is_sum);
    if (!left || !right || left->size() * right->size() > most_terms) return std::nullopt;
    Terms terms = is_sum ? *left : Terms();
    for (Term& b : *right) {
      if (expr->op == Op::Sub) b.weight.number = -b.weight.number;
      if (is_sum) terms.push_back(b);
      for (Term a : is_sum ? Terms() : *left) {
        a.weight.number *= b.weight.number;
        if ((a.varying && b.varying) || std::abs(a.weight.number) > INT32_MAX) return std::nullopt;
        a.weight.factors.insert(a.weight.factors.end(), b.weight.factors.begin(), b.weight.factors.end());
        terms.push_back({a.weight, a.varying ? a.varying : b.varying});
      }
    }
    return terms;
  }

  /// From 1 upwards, each a multiple of the one before. Returns whether there is more than one.
  bool find_strides() {
    std::vector<Product> weights;
    for (const std::optional<Terms>& sum : sums_) {
      for (const Term& term : sum.value_or(Terms())) {
        if (term.varying && term.weight.number != 0)
          weights.push_back({std::abs(term.weight.number), term.weight.factors});
      }
    }
    is_symbolic_ = std::ranges::any_of(weights, [](const Product& weight) { return !weight.factors.empty(); });
    const auto size_of = [&](const Product& weight) {
      return is_symbolic_ ? std::ssize(weight.factors) : weight.number;
    };
    if (weights.empty() || (!is_symbolic_ && std::ranges::min(weights, {}, size_of).number >= shortest_constant_row))
      return false;
    strides_ = {Product()};
    while (true) {
      const Product last = strides_.back();
      std::erase_if(weights, [&](const Product& weight) {
        return !weight.over(last) ||
               (is_symbolic_ ? size_of(weight) <= size_of(last) : weight.number < shortest_constant_row * last.number);
      });
      if (weights.empty()) return strides_.size() > 1;
      Product next = std::ranges::min(weights, {}, size_of);
      for (const Product& weight : weights) {
        if (is_symbolic_ && weight.over({1, next.factors})) next.number = std::gcd(next.number, weight.number);
      }
      strides_.push_back(next);
    }
  }

  /// The column first; empty if some column may leave its row.
  std::vector<Expr> coordinates(int reference, const Terms& sum) {
    std::vector<Expr> result(strides_.size(), 0);
    for (Term term : sum) {
      for (size_t level = strides_.size(); level-- > 0 && term.weight.number != 0;) {
        // A constant is shared out, as the digits of a number are.
        const bool is_divisible = !term.varying && !is_symbolic_ && term.weight.factors.empty();
        const int64_t rest = is_divisible ? term.weight.number % strides_[level].number : 0;
        const std::optional<Product> part =
            Product{term.weight.number - rest, term.weight.factors}.over(strides_[level]);
        if (!part) continue;
        result[level] = result[level] + (term.varying ? term.varying * part->to_expr() : part->to_expr());
        term.weight.number = rest;
      }
    }
    for (size_t level = 0; level + 1 < strides_.size(); ++level) {
      const Expr length = strides_[level + 1].over(strides_[level])->to_expr();
      const std::optional<int> carry = carry_into_range(reference, simplify(result[level]), length);
      // Rows that overlap cannot hide a dependence if nothing is written.
      if (!carry && (is_written_ || !is_symbolic_)) return {};
      result[level] = result[level] - length * carry.value_or(0);
      result[level + 1] = result[level + 1] + carry.value_or(0);
    }
    for (Expr& coordinate : result) coordinate = simplify(coordinate);
    return result;
  }

  /// How many rows to take off a column, as one for `i*n + n + j`, so that it lies within its row.
  std::optional<int> carry_into_range(int reference, const Expr& column, const Expr& length) {
    const AffineReader reader = reader_for(reference);
    const std::optional<isl::pw_aff> position = reader.value(column);
    if (!position) return stays_in_row(reference, column, length) ? std::optional(0) : std::nullopt;
    const isl::pw_aff row = *reader.value(length);
    const isl::set instances = scop_.references[reference].access.domain();
    const isl::set present = scop_.present_sizes(instances.ctx());
    for (const bool may_assume : {false, true}) {
      for (const int carry : {0, 1, -1, 2, -2}) {
        const isl::set strays = instances.subtract(between(row.scale(carry), *position, row.scale(carry + 1))).params();
        if (may_assume ? !strays.is_disjoint(present) : !strays.is_empty()) continue;
        if (is_written_) assumed_ = assumed_.subtract(strays);
        return carry;
      }
    }
    return std::nullopt;
  }

  /// For a column that comes from data, or from a loop inside the statement.
  [[nodiscard]] bool stays_in_row(int reference, const Expr& column, const Expr& length) const {
    Prover prover;
    for_each_stmt(scop_.statements[scop_.references[reference].statement].body,
                  [&](const Stmt& stmt) { prover.learn(stmt); });
    return prover.less_equal(0, column) && prover.less_equal(column + 1, length);
  }

  void explain(std::vector<Remark>& remarks) {
    std::vector<std::string> lengths;
    for (size_t level = strides_.size() - 1; level > 0; --level) lengths.push_back(brief(strides_[level].to_expr()));
    std::string message = fmt::format("{} is indexed as {} dimensions, with {} {}", array_.name(), strides_.size(),
                                      lengths.size() == 1 ? "rows of" : "strides of", list_of(lengths));
    const Expr assumption = scop_.parameters.to_condition(assumed_, all_params(assumed_.ctx()));
    if (!is_constant(assumption, 1)) {
      message += fmt::format("; its rows must not overlap, so a run checks that {}", brief(assumption));
      scop_.preamble.emplace_back(
          source_origin(array_.origin->source),
          Require{assumption,
                  fmt::format("the rows of {} overlap at these sizes; lower it again with them", array_.name())});
    }
    remarks.push_back({Severity::Note, std::move(message), array_.origin->source, {array_.origin}});
  }

  Scop& scop_;
  Array& array_;
  std::vector<int> references_;
  std::vector<std::optional<Terms>> sums_;
  std::vector<Product> strides_;
  bool is_written_ = false;
  bool is_symbolic_ = false;

  isl::set assumed_;
};

}  // namespace

void delinearise(Scop& scop, int array, std::vector<Remark>& remarks) {
  Delineariser(scop, array).run(remarks);
}

}  // namespace stepwell::poly
