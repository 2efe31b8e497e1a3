#include "passes/gpu/barriers/constraints.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>
#include <tuple>

#include "core/ir/arithmetic.h"

namespace stepwell::barriers {
namespace {

/// A sum of two products of such numbers fits in 64 bits.
bool is_small(int64_t number) {
  return number >= -INT32_MAX && number <= INT32_MAX;
}

Affine combined(const Affine& a, int64_t a_factor, const Affine& b, int64_t b_factor) {
  Affine sum;
  bool fits = !a.is_lost && !b.is_lost;
  for (size_t i = 0; i < sum.numbers.size(); ++i) {
    if ((a.numbers[i] | b.numbers[i]) == 0) continue;
    const int64_t number = a.numbers[i] * a_factor + b.numbers[i] * b_factor;
    fits &= is_small(number);
    sum.numbers[i] = static_cast<int32_t>(number);
  }
  return fits ? sum : Affine::lost();
}

using Row = std::span<int64_t>;

/// Rows of one width, each a constant and then the coefficients.
class Matrix {
 public:
  explicit Matrix(size_t width) : width_(width) { cells_.reserve(32 * width); }

  [[nodiscard]] size_t size() const { return rows_; }
  Row operator[](size_t row) { return {cells_.data() + row * width_, width_}; }
  Row add_row() {
    if (cells_.size() < ++rows_ * width_) cells_.resize(rows_ * width_);
    return (*this)[rows_ - 1];
  }
  void add_row(const Affine& form) {
    if (!form.is_lost) std::copy_n(form.numbers.begin(), width_, add_row().begin());
  }
  void shrink(size_t rows) { rows_ = rows; }

 private:
  size_t width_;
  size_t rows_ = 0;
  std::vector<int64_t> cells_;
};

/// Every step keeps all integer solutions, so a contradiction is a proof. Where a step is too large, it gives up.
class Eliminator {
 public:
  Eliminator(int unknowns, std::span<const Affine> non_negatives, const Affine& extra, std::span<const Affine> zeros,
             std::span<const Affine> more_zeros)
      : width_(unknowns + 1), rows_(width_), next_(width_) {
    for (const Affine& form : non_negatives) rows_.add_row(form);
    rows_.add_row(extra);
    inequalities_ = rows_.size();
    for (const Affine& form : zeros) rows_.add_row(form);
    for (const Affine& form : more_zeros) rows_.add_row(form);
  }

  bool finds_contradiction() {
    while (rows_.size() > inequalities_ && is_open()) solve_last_equation();
    if (!is_open()) return contradicted_;
    for (size_t i = 0; i < rows_.size(); ++i) keep(rows_[i]);
    while (is_open() && next_.size() > 0) {
      std::swap(rows_, next_);
      next_.shrink(0);
      eliminate(cheapest_unknown());
    }
    return contradicted_;
  }

 private:
  static constexpr size_t most_rows = 300;

  [[nodiscard]] bool is_open() const { return !contradicted_ && !gave_up_; }

  /// Renames an unknown so that column `to` gains `factor` times column `from`.
  void shear(size_t to, size_t from, int64_t factor) {
    for (size_t i = 0; i < rows_.size() && factor != 0; ++i) {
      const Row row = rows_[i];
      row[to] += factor * row[from];
      gave_up_ |= !is_small(row[to]);
    }
  }

  /// Euclid's algorithm on the columns leaves one unknown in the equation, which then has a known value.
  void solve_last_equation() {
    const Row equation = rows_[rows_.size() - 1];
    size_t pivot = 0;
    for (bool is_alone = false; !is_alone && !gave_up_;) {
      for (size_t i = 1; i < width_; ++i) {
        if (equation[i] != 0 && (pivot == 0 || std::abs(equation[i]) < std::abs(equation[pivot]))) pivot = i;
      }
      is_alone = true;
      for (size_t i = 1; i < width_; ++i) {
        if (i == pivot || equation[i] == 0) continue;
        shear(i, pivot, -equation[i] / equation[pivot]);
        is_alone &= equation[i] == 0;
      }
    }
    if (gave_up_) return;
    if (pivot != 0) shear(0, pivot, -equation[0] / equation[pivot]);
    contradicted_ = equation[0] != 0;
    rows_.shrink(rows_.size() - 1);
    for (size_t i = 0; i < rows_.size() && pivot != 0; ++i) rows_[i][pivot] = 0;
  }

  /// Rounds `4x - 3 >= 0` to `x - 1 >= 0`, and adds it to the next rows unless they already say as much.
  void keep(Row row) {
    int64_t divisor = 0;
    for (size_t i = 1; i < width_ && divisor != 1; ++i) {
      if (row[i] != 0) divisor = std::gcd(divisor, row[i]);
    }
    contradicted_ |= divisor == 0 && row[0] < 0;
    if (divisor == 0) return;
    if (divisor > 1) {
      for (int64_t& number : row) number = arithmetic::div_euclid(number, divisor);
    }
    if (!std::ranges::all_of(row, is_small)) return;
    for (size_t i = 0; i < next_.size(); ++i) {
      const Row known = next_[i];
      if (std::mismatch(row.begin() + 1, row.end(), known.begin() + 1).first != row.end()) continue;
      known[0] = std::min(known[0], row[0]);
      return;
    }
    std::ranges::copy(row, next_.add_row().begin());
    gave_up_ |= next_.size() > most_rows;
  }

  /// Small coefficients first, since eliminating those loses nothing; then the one that makes the fewest rows.
  size_t cheapest_unknown() {
    size_t best = 0;
    std::tuple<int64_t, int64_t> least;
    for (size_t column = 1; column < width_; ++column) {
      int64_t lower = 0;
      int64_t upper = 0;
      int64_t largest = 0;
      for (size_t i = 0; i < rows_.size(); ++i) {
        const int64_t coefficient = rows_[i][column];
        lower += coefficient > 0 ? 1 : 0;
        upper += coefficient < 0 ? 1 : 0;
        largest = std::max(largest, std::abs(coefficient));
      }
      if (largest == 0) continue;
      if (lower * upper == 0) return column;
      const std::tuple cost(largest, lower * upper - lower - upper);
      if (best == 0 || cost < least) std::tie(best, least) = std::pair(column, cost);
    }
    return best;
  }

  /// Each lower bound of the unknown must be at most each upper bound.
  void eliminate(size_t column) {
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (rows_[i][column] == 0) std::ranges::copy(rows_[i], next_.add_row().begin());
    }
    std::array<int64_t, Affine::most_unknowns + 1> sum{};
    for (size_t i = 0; i < rows_.size(); ++i) {
      const Row lower = rows_[i];
      for (size_t j = 0; lower[column] > 0 && j < rows_.size() && is_open(); ++j) {
        const Row upper = rows_[j];
        if (upper[column] >= 0) continue;
        for (size_t k = 0; k < width_; ++k) sum[k] = upper[k] * lower[column] - lower[k] * upper[column];
        keep({sum.data(), width_});
      }
    }
  }

  size_t width_;
  /// The inequalities, and then the equations.
  Matrix rows_;
  size_t inequalities_ = 0;
  Matrix next_;
  bool contradicted_ = false;
  bool gave_up_ = false;
};

}  // namespace

Affine::Affine(int64_t constant) : is_lost(!is_small(constant)) {
  if (!is_lost) numbers[0] = static_cast<int32_t>(constant);
}

Affine Affine::lost() {
  return INT64_MAX;
}

bool Affine::is_constant() const {
  return !is_lost && std::all_of(numbers.begin() + 1, numbers.end(), [](int32_t number) { return number == 0; });
}

int Affine::content() const {
  int divisor = 0;
  bool is_negative = false;
  for (size_t i = numbers.size(); i-- > 0;) {
    if (numbers[i] == 0) continue;
    divisor = std::gcd(divisor, numbers[i]);
    if (i > 0) is_negative = numbers[i] < 0;
  }
  return divisor == 0 ? 1 : is_negative ? -divisor : divisor;
}

Affine Affine::divided(int divisor) const {
  Affine quotient = *this;
  for (int32_t& number : quotient.numbers) {
    if (number != 0) number /= divisor;
  }
  return quotient;
}

Affine operator+(const Affine& a, const Affine& b) {
  return combined(a, 1, b, 1);
}

Affine operator-(const Affine& a, const Affine& b) {
  return combined(a, 1, b, -1);
}

Affine operator*(const Affine& a, int64_t factor) {
  return is_small(factor) ? combined(a, factor, a, 0) : Affine::lost();
}

Affine Constraints::new_unknown() {
  if (unknowns_ == Affine::most_unknowns) return Affine::lost();
  Affine unknown;
  unknown.numbers[++unknowns_] = 1;
  return unknown;
}

void Constraints::add_at_most(const Affine& a, const Affine& b) {
  non_negatives_.push_back(b - a);
}

void Constraints::add_equal(const Affine& a, const Affine& b) {
  zeros_.push_back(b - a);
}

void Constraints::add_either_zero(const Affine& a, const Affine& b) {
  constexpr size_t most_choices = 6;
  const std::array choice = {a, b};
  if (choices_.size() < most_choices && std::ranges::count(choices_, choice) == 0) choices_.push_back(choice);
}

bool Constraints::allows_at_most(const Affine& a, const Affine& b) const {
  std::vector<Affine> chosen;
  return allows(b - a, chosen);
}

bool Constraints::allows(const Affine& non_negative, std::vector<Affine>& chosen) const {
  if (Eliminator(unknowns_, non_negatives_, non_negative, zeros_, chosen).finds_contradiction()) return false;
  if (chosen.size() == choices_.size()) return true;
  return std::ranges::any_of(choices_[chosen.size()], [&](const Affine& zero) {
    chosen.push_back(zero);
    const bool is_allowed = allows(non_negative, chosen);
    chosen.pop_back();
    return is_allowed;
  });
}

}  // namespace stepwell::barriers
