#include "core/frontend/halide/sizes.h"

#include <algorithm>
#include <array>

#include "core/ir/evaluate.h"
#include "core/ir/traverse.h"

namespace stepwell::halide {
namespace {

using Candidates = std::array<int, 12>;
/// Partial tiles show more faults, but a schedule may insist on whole ones.
constexpr Candidates awkward = {3, 5, 11, 19, 37, 70, 135, 270, 530, 1100, 2100, 4200};
constexpr Candidates whole = {4, 8, 16, 32, 64, 96, 128, 256, 512, 1024, 2048, 4096};
constexpr int64_t enough_iterations = 3;
constexpr int query_rounds = 4;

/// What the program comes to in the first iteration of each loop.
struct Outline {
  explicit Outline(const Program& program) : values(param_bindings(program)) { walk(program.body, true); }

  Bindings values;
  std::vector<int64_t> iterations;
  bool is_accepted = true;

 private:
  void walk(const Block& block, bool is_certain) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) bind(let->var, let->value);
      if (const auto* require = stmt.as<Require>(); require != nullptr && is_certain)
        is_accepted &= evaluate_integer(require->condition, values) != 0;
      if (const auto* loop = stmt.as<For>()) {
        iterations.push_back(evaluate_integer(loop->range.end - loop->range.begin, values).value_or(0));
        bind(loop->var, loop->range.begin);
      }
      for_each_body(stmt, [&](const Block& body) { walk(body, false); });
    }
  }

  void bind(const Var& var, const Expr& value) {
    if (const std::optional<Scalar> known = evaluate(value, values)) values[var] = *known;
  }
};

class Sizer {
 public:
  Sizer(Program& program, const std::vector<FreeField>& fields, const std::unordered_set<Var>& pinned)
      : program_(program), fields_(fields), pinned_(pinned) {}

  void choose(const Candidates& candidates) {
    std::vector<Var> sizes;
    for (const Param& param : program_.params) {
      const auto field = std::ranges::find(fields_, param.var, &FreeField::param);
      const bool is_first = field != fields_.end() && !field->is_extent;
      if (param.var.type() != types::i32 || pinned_.contains(param.var)) continue;
      set(param.var, is_first ? 0 : candidates.back());
      if (!is_first) sizes.push_back(param.var);
    }
    for (const Var& size : sizes) shrink(size, candidates);
    // With a boundary condition an input may be of any size.
    for (const FreeField& input : fields_) {
      for (const FreeField& output : fields_) {
        if (input.is_input && !output.is_input && input.is_extent && output.is_extent &&
            input.dimension == output.dimension)
          set(input.param, std::max(value_of(input.param).integer(), value_of(output.param).integer()));
      }
    }
    for (int round = 0; round < query_rounds; ++round) {
      const Outline outline(program_);
      for (const FreeField& field : fields_) {
        const auto required = outline.values.find(field.required);
        if (required != outline.values.end()) set(field.param, required->second.integer());
      }
    }
  }

 private:
  Scalar& value_of(const Var& var) { return std::ranges::find(program_.params, var, &Param::var)->value; }

  void set(const Var& var, int64_t value) {
    if (!pinned_.contains(var)) value_of(var) = Scalar::from_integer(types::i32, value);
  }

  void shrink(const Var& size, const Candidates& candidates) {
    const std::vector<int64_t> most = Outline(program_).iterations;
    for (const int candidate : candidates) {
      set(size, candidate);
      const auto is_enough = [](int64_t now, int64_t at_most) { return now >= std::min(enough_iterations, at_most); };
      if (std::ranges::equal(Outline(program_).iterations, most, is_enough)) return;
    }
  }

  Program& program_;
  const std::vector<FreeField>& fields_;
  const std::unordered_set<Var>& pinned_;
};

}  // namespace

void choose_sizes(Program& program, const std::vector<FreeField>& fields, const std::unordered_set<Var>& pinned) {
  Sizer sizer(program, fields, pinned);
  // If the program accepts neither, the awkward ones stay.
  for (const Candidates& candidates : {awkward, whole, awkward}) {
    sizer.choose(candidates);
    if (Outline(program).is_accepted) return;
  }
}

}  // namespace stepwell::halide
