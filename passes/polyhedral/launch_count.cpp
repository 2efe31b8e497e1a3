#include "passes/polyhedral/launch_count.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace stepwell::poly {
namespace {

class Estimator {
 public:
  explicit Estimator(Bindings values) : values_(std::move(values)) {}

  /// The block stands for `weight` runs of it, and may itself be sampled this many times.
  void visit(const Block& block, double weight, int64_t samples) {
    for (const Stmt& stmt : block) {
      if (const auto* let = stmt.as<Let>()) {
        if (const std::optional<Scalar> value = evaluate(let->value, values_)) values_[let->var] = *value;
      } else if (stmt.as<GpuRegion>() != nullptr) {
        count_launch(stmt, weight);
      } else if (const auto* branch = stmt.as<If>()) {
        visit(evaluate_integer(branch->condition, values_) == 0 ? branch->else_body : branch->then_body, weight,
              samples);
      } else if (const auto* loop = stmt.as<For>()) {
        visit_loop(*loop, weight, samples);
      }
    }
  }

  LaunchCount count;

 private:
  [[nodiscard]] int64_t extent(const For& loop) const {
    return std::max<int64_t>(0, evaluate_integer(loop.range.end - loop.range.begin, values_).value_or(0));
  }

  void visit_loop(const For& loop, double weight, int64_t samples) {
    const int64_t trips = extent(loop);
    if (trips == 0 || !any_stmt(loop.body, [](const Stmt& stmt) { return stmt.as<GpuRegion>() != nullptr; })) return;
    const int64_t begin = *evaluate_integer(loop.range.begin, values_);
    // An odd count, so that a guard on even iterations is met both ways.
    const int64_t taken = std::min({trips, samples, int64_t{31}});
    for (int64_t i = 0; i < taken; ++i) {
      values_[loop.var] = Scalar::from_integer(types::i32, begin + (2 * i + 1) * trips / (2 * taken));
      visit(loop.body, weight * static_cast<double>(trips) / static_cast<double>(taken),
            std::max<int64_t>(1, samples / taken));
    }
  }

  void count_launch(const Stmt& region, double weight) {
    std::array<int64_t, 6> extents = {1, 1, 1, 1, 1, 1};
    for_each_stmt({region}, [&](const Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      if (loop != nullptr && loop->on_gpu())
        extents[loop->axis + (loop->kind == LoopKind::GpuBlock ? 3 : 0)] = extent(*loop);
    });
    double threads = weight;
    for (const int64_t side : extents) threads *= static_cast<double>(side);
    count.launches += weight;
    count.threads += threads;
    const double own = by_region_[region.origin()] += weight;
    if (!count.most_launched || own > by_region_[count.most_launched]) count.most_launched = region.origin();
  }

  Bindings values_;
  std::unordered_map<Origin, double> by_region_;
};

}  // namespace

LaunchCount estimate_launches(const Block& body, const Bindings& values) {
  constexpr int64_t samples = 1000;
  Estimator estimator(values);
  estimator.visit(body, 1, samples);
  return estimator.count;
}

}  // namespace stepwell::poly
