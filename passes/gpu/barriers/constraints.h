#pragma once

// Linear constraints over the integers, and a test of whether they can all hold.

#include <array>
#include <cstdint>
#include <vector>

namespace stepwell::barriers {

/// `constant + Σ coefficient × unknown`.
struct Affine {
  static constexpr int most_unknowns = 63;

  Affine(int64_t constant = 0);
  /// A value that is too large or too involved to represent. It spreads like NaN, and constrains nothing.
  static Affine lost();

  [[nodiscard]] int64_t constant() const { return numbers[0]; }
  [[nodiscard]] bool is_constant() const;
  /// The greatest divisor of all its numbers, with the sign of the first coefficient.
  [[nodiscard]] int content() const;
  [[nodiscard]] Affine divided(int divisor) const;
  bool operator==(const Affine&) const = default;

  /// The constant, and then a coefficient for each unknown.
  std::array<int32_t, most_unknowns + 1> numbers = {};
  bool is_lost = false;
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator-(const Affine& a, const Affine& b);
Affine operator*(const Affine& a, int64_t factor);

class Constraints {
 public:
  Affine new_unknown();
  [[nodiscard]] int unknowns() const { return unknowns_; }
  void add_at_most(const Affine& a, const Affine& b);
  void add_equal(const Affine& a, const Affine& b);
  /// One of the two is 0. Each such choice may double the work, so only the first few are kept.
  void add_either_zero(const Affine& a, const Affine& b);

  /// False only if no integers satisfy the constraints. It eliminates one unknown after another, as Fourier and
  /// Motzkin did, and rounds each result to the integers, as Pugh's Omega test does.
  [[nodiscard]] bool may_hold() const { return allows_at_most(0, 0); }
  /// The same, with `a <= b` as one more constraint.
  [[nodiscard]] bool allows_at_most(const Affine& a, const Affine& b) const;
  [[nodiscard]] bool implies_less(const Affine& a, const Affine& b) const { return !allows_at_most(b, a); }

 private:
  [[nodiscard]] bool allows(const Affine& non_negative, std::vector<Affine>& chosen) const;

  int unknowns_ = 0;
  std::vector<Affine> zeros_;
  std::vector<Affine> non_negatives_;
  std::vector<std::array<Affine, 2>> choices_;
};

}  // namespace stepwell::barriers
