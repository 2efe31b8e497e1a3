#pragma once

#include <string>
#include <vector>

#include "tests/random/sketch.h"

namespace stepwell::random_programs {

enum class Mark { Serial, Unrolled, Vectorized, Block, Thread, Lane, Parallel };

struct Loop {
  std::string name;
  bool is_pure = true;
  /// A constant bound on its extent, or 0 if none is known.
  int extent = 0;
  Mark mark = Mark::Serial;

  [[nodiscard]] bool is_on_threads() const { return mark == Mark::Thread || mark == Mark::Lane; }
};

/// The loops of one definition. Each method changes them as its directive does, and adds that to `directives`.
struct Nest {
  Nest() = default;
  explicit Nest(const Stage& stage);

  /// Returns the inner loop's name; the outer one is `outer_of(name)`. A factor of 0 is one known only at run time.
  std::string split(const std::string& name, int factor, const std::string& tail = "");
  /// Splits each loop, and puts the inner parts on threads and the outer ones on blocks. Returns the inner parts.
  Names gpu_tile(const Names& names, const std::vector<int>& factors, const std::string& tail);
  void fuse(const std::string& inner, const std::string& outer);
  void rename(const std::string& name);
  /// Puts these loops innermost, in this order.
  void move_inside(const Names& names);
  void move_outside(const std::string& name);
  void swap(size_t first, size_t second);
  void mark(const std::string& name, Mark mark);
  /// Adds a block loop and a thread loop that have no names.
  void single_thread();

  static std::string outer_of(const std::string& name);
  [[nodiscard]] size_t place_of(const std::string& name) const;
  [[nodiscard]] Names pure_names() const;
  [[nodiscard]] Names reduction_names() const;

  /// Innermost first.
  std::vector<Loop> loops;
  std::string directives;

 private:
  std::string divide(const std::string& name, int factor);
  void arrange(const Names& names);
  void write_order();
};

}  // namespace stepwell::random_programs
