#include "core/exec/check/awkward_sizes.h"

#include <algorithm>

#include "core/analysis/overflow.h"
#include "core/ir/traverse.h"

namespace stepwell::exec {
namespace {

/// For a size that no loop splits.
constexpr int64_t stand_in_tile = 4;
/// Elements in all arguments that are cheap to check, whatever the present sizes are.
constexpr double few_elements = 1 << 16;

struct SizeParam {
  Var var;
  int64_t smallest_tile = stand_in_tile;
  int64_t largest_tile = stand_in_tile;
};

/// For each variable, the constants that loops divide it by, as in `0..(w + 31)/32`.
std::unordered_map<Var, std::set<int64_t>> find_tiles(const Program& program) {
  std::unordered_map<Var, std::set<int64_t>> tiles;
  std::unordered_map<Var, Expr> lets;
  std::set<std::pair<const void*, int64_t>> followed;
  const auto visit = [&](const auto& self, const Expr& expr, int64_t divisor) -> void {
    if (expr->op == Op::Var) {
      if (divisor > 1) tiles[expr->var].insert(divisor);
      const auto let = lets.find(expr->var);
      if (let != lets.end() && followed.emplace(expr->var.identity(), divisor).second) self(self, let->second, divisor);
      return;
    }
    const int64_t factor = expr->op == Op::Div ? as_integer(expr->args[1]).value_or(1) : 1;
    for (const Expr& arg : expr->args) self(self, arg, std::clamp<int64_t>(divisor * factor, 1, INT32_MAX));
  };
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) lets[let->var] = let->value;
    if (const auto* loop = stmt.as<For>()) visit(visit, loop->range.end, 1);
    if (const auto* launch = stmt.as<Launch>()) {
      for (const Expr& extent : launch->grid) visit(visit, extent, 1);
    }
  });
  return tiles;
}

std::vector<SizeParam> size_params(const Program& program, const Inputs& inputs) {
  const auto tiles = find_tiles(program);
  std::vector<SizeParam> sizes;
  for (const Param& param : program.params) {
    const auto is_sized_by_it = [&](const Argument& argument) {
      return std::ranges::any_of(argument.extents, [&](const Expr& extent) { return uses(extent, param.var); });
    };
    if (!inputs.unpinned.contains(param.var.name()) || !param.var.type().is_integer()) continue;
    if (std::ranges::none_of(program.arguments, is_sized_by_it)) continue;
    const auto own = tiles.find(param.var);
    sizes.push_back(own == tiles.end() ? SizeParam{param.var}
                                       : SizeParam{param.var, *own->second.begin(), *own->second.rbegin()});
  }
  return sizes;
}

int64_t next_prime(int64_t after) {
  for (int64_t number = after + 1;; ++number) {
    int64_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) return number;
  }
}

/// In all arguments; nothing if an extent is negative or overflows.
std::optional<double> count_elements(const Program& program, const Bindings& params) {
  double sum = 0;
  for (const Argument& argument : program.arguments) {
    double product = 1;
    for (const Expr& extent : argument.extents) {
      const int64_t value = evaluate_integer(extent, params).value_or(-1);
      if (value < 0 || overflows(extent, params)) return std::nullopt;
      product *= static_cast<double>(value);
    }
    sum += product;
  }
  return sum;
}

}  // namespace

std::vector<Sizes> awkward_sizes(const Trace& trace, const Inputs& inputs) {
  const auto with_bounds = std::ranges::find_if(trace.snapshots, [](const Snapshot& snapshot) {
    return !snapshot.program.pipeline && !has_pending_bounds(snapshot.program);
  });
  if (with_bounds == trace.snapshots.end()) return {};
  const Program& program = with_bounds->program;
  const std::vector<SizeParam> params = size_params(program, inputs);
  const Bindings present = param_bindings(program, inputs);
  const double most_elements = std::max(few_elements, 2 * count_elements(program, present).value_or(0));

  std::vector<Sizes> all;
  const auto propose = [&](FunctionRef<int64_t(const SizeParam&)> value_of) {
    Sizes sizes;
    Bindings bindings = present;
    for (const SizeParam& param : params) {
      sizes[param.var.name()] = bindings[param.var] = Scalar::from_integer(param.var.type(), value_of(param));
    }
    const std::optional<double> elements = count_elements(program, bindings);
    if (bindings == present || !elements || *elements > most_elements || std::ranges::count(all, sizes) > 0) return;
    all.push_back(std::move(sizes));
  };
  propose([](const SizeParam&) -> int64_t { return 1; });
  for (int64_t SizeParam::* tile : {&SizeParam::smallest_tile, &SizeParam::largest_tile}) {
    for (const int step : {-1, 1}) propose([&](const SizeParam& param) { return param.*tile + step; });
  }
  // All different, so that one size used for another shows.
  std::set<int64_t> primes;
  propose([&](const SizeParam& param) {
    int64_t prime = next_prime(2 * param.largest_tile);
    while (!primes.insert(prime).second) prime = next_prime(prime);
    return prime;
  });
  return all;
}

}  // namespace stepwell::exec
