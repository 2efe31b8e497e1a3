#pragma once

// What the generator knows of the program that it is writing: enough to choose a schedule that is likely to be legal.

#include <deque>
#include <string>
#include <vector>

#include "tests/random/dice.h"

namespace stepwell::random_programs {

using Names = std::vector<std::string>;

/// How a call's coordinates follow the caller's variables, from the simplest to the least so.
enum class Reach { Pointwise, Stencil, Irregular };

struct Func;

/// The calls that one definition makes to a function.
struct Use {
  Func* caller = nullptr;
  size_t stage = 0;
  Reach reach = Reach::Pointwise;
  /// Roughly how many values it reads for each point that it defines.
  int reads = 1;
};

/// One definition.
struct Stage {
  Names reduction_vars;
  Names pure_vars;
  /// Whether `atomic` and `rfactor` apply.
  bool is_associative = false;
  /// Whether each point of the domain has an element to itself.
  bool is_race_free = false;
};

struct Func {
  /// What a schedule calls it.
  std::string name;
  /// One for each component.
  Names types;
  std::vector<Stage> stages;
  std::vector<Use> uses;
  bool is_input = false;
  bool is_output = false;
  /// Whether its values are whole numbers of at most 255, which any sum or product here holds exactly.
  bool is_small = false;

  [[nodiscard]] const Names& vars() const { return stages.front().pure_vars; }
};

struct Sketch {
  /// Each comes after those that it calls, apart from the ones that the schedule adds.
  std::deque<Func> funcs;
  std::string text;
  /// Its schedule keeps most functions on the CPU, and draws parallel, async and prefetch.
  bool favours_host = false;

  void line(const std::string& statement) { text += statement + '\n'; }
};

void write_algorithm(Sketch& sketch, Dice& dice);
void write_schedule(Sketch& sketch, Dice& dice);

}  // namespace stepwell::random_programs
