#include "tests/passes/random_pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <vector>

#include "core/support/text.h"

namespace stepwell {
namespace {

struct Function {
  std::string name;
  std::string type;
  /// Each definition's loops, innermost first.
  std::vector<std::vector<std::string>> loops;
  std::vector<int> callers;
  bool is_inlined = true;
  /// The places inside it where a producer may go, each with how it runs there.
  enum class Runs { OnHost, InBlock, InThread };
  std::vector<std::pair<std::string, Runs>> sites;
};
using Runs = Function::Runs;

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  std::string text() {
    for (const char* size : {"w", "h"}) {
      const char* form = chance(70) ? "param {}: i32 = {};" : "const {} = {};";
      line(fmt::format(fmt::runtime(form), size, pick<int>({1, 2, 3, 7, 8, 9, 13, 16, 21})));
    }
    line(fmt::format("param n: i32 = {};", between(0, 3)));
    const std::string type = pick<std::string>({"u8", "i32", "f32"});
    line(
        fmt::format("input in: {}[w, h];\noutput out[w, h];\nrdom r(-1, 3);\nrdom q(0, n, 1, 2);\nrdom t(0, 3, 0, "
                    "3);\nt.where(t.x <= t.y);",
                    type));
    line(fmt::format("edge = {};", pick<std::string>({"repeat_edge(in)", "mirror_image(in)", "repeat_image(in)",
                                                      "constant_exterior(in, 1)"})));
    functions_.push_back({"edge", type, {{"_0", "_1"}}});
    for (int count = between(1, 5); count > 0; --count)
      define(count == 1 ? "out" : fmt::format("f{}", functions_.size()));
    for (size_t i = functions_.size(); i-- > 0;) schedule(functions_[i]);
    return text_;
  }

 private:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool chance(int percent) { return between(0, 99) < percent; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }
  void line(const std::string& text) { text_ += text + '\n'; }

  std::string coordinate(const std::string& own, const std::string& other) {
    if (chance(75)) return fmt::format("{} + {}", own, between(-2, 2));
    const char* form = pick<const char*>({"{0} / 2", "({0} + 1) / 3", "2 * {0}", "3 - {0}", "{1}", "{0} + {1}",
                                          "{0} % 3", "clamp({0}, 1, 5)", "min({0}, w - 1)", "2", "{0} + n",
                                          "i32(abs({0} - 2))", "{0} >> 1", "select({1} < 2, {0}, {0} + 1)",
                                          "clamp(i32(edge({0}, {1})), 0, 3)", "i32(floor({0} * 0.75f))"});
    if (std::string_view(form).find("edge") != std::string_view::npos)
      functions_[0].callers.push_back(static_cast<int>(functions_.size()));
    return fmt::format(fmt::runtime(form), own, other);
  }

  std::string call(const std::string& type, const std::string& x, const std::string& y) {
    const int count = static_cast<int>(functions_.size());
    Function& callee = functions_[chance(75) ? count - 1 : between(0, count - 1)];
    callee.callers.push_back(count);
    const std::string first = coordinate(x, y);
    const std::string second = coordinate(y, x);
    // Small values, so that i32 never overflows.
    return fmt::format("{}(i32({}({}, {})) % 50)", type, callee.name, first, second);
  }

  void define(const std::string& name) {
    Function function{name, pick<std::string>({"u8", "i16", "i32", "f32", "f64"}), {{"x", "y"}}};
    const auto read = [&](const std::string& x, const std::string& y) { return call(function.type, x, y); };
    std::string value = read("x", "y");
    for (int taps = between(0, 2); taps > 0; --taps) value += " + " + read("x", "y");
    if (chance(12)) value += fmt::format(" + sum({} + {}(r))", read("(x + r)", "y"), function.type);
    line(fmt::format("{}(x, y) = {};", name, value));
    while (chance(25)) {
      const int kind = between(0, name == "out" ? 3 : 5);
      const std::vector<std::vector<std::string>> loops = {
          {"x", "y"}, {"r", "x", "y"}, {"q.x", "q.y", "x", "y"}, {"t.x", "t.y", "x", "y"}, {"r", "x"}, {"t.x", "t.y"}};
      if (kind == 0) line(fmt::format("{0}(x, y) = {0}(x, y) * 2 + {1};", name, read("x", "y")));
      if (kind == 1) line(fmt::format("{}(x, y) += {} + {}(r);", name, read("x", "(y + r)"), function.type));
      if (kind == 2)
        line(fmt::format("{0}(x, y) = max({0}(x, y), {1} + {2}(q.x));", name, read("(x + q.x)", "(y - q.y)"),
                         function.type));
      if (kind == 3)
        line(fmt::format("{}(x, y) -= {} + {}(t.x);", name, read("(x + t.x)", "(y + t.y)"), function.type));
      if (kind == 4) line(fmt::format("{0}(x, r) += {0}(x, r - 1);", name));
      if (kind == 5) line(fmt::format("{}(t.x, t.y) += {};", name, read("t.y", "t.x")));
      function.loops.push_back(loops[kind]);
    }
    functions_.push_back(function);
  }

  static bool is_pure(const std::string& loop) { return loop[0] == 'x' || loop[0] == 'y' || loop[0] == '_'; }

  /// Some splits, fusions and reorderings.
  std::string reshape(std::vector<std::string>& loops) {
    std::string directives;
    for (int steps = between(0, 3); steps > 0; --steps) {
      const size_t i = random_() % loops.size();
      const size_t j = random_() % loops.size();
      const std::string name = loops[i];
      if (chance(60)) {
        std::string stem = name;
        std::erase(stem, '.');
        loops[i] = stem + "o";
        loops.insert(loops.begin() + i, stem + "i");
        directives += fmt::format(".split({}, {}o, {}i, {})", name, stem, stem,
                                  chance(8) ? "n + 1" : std::to_string(between(1, 5)));
      } else if (i != j && is_pure(name) && is_pure(loops[j]) && chance(35)) {
        loops[i] = name + loops[j] + "f";
        directives += fmt::format(".fuse({}, {}, {})", name, loops[j], loops[i]);
        loops.erase(loops.begin() + j);
      } else if (i != j && (is_pure(name) || is_pure(loops[j]))) {
        std::swap(loops[i], loops[j]);
        directives += fmt::format(".reorder({})", join(loops, ", "));
      }
    }
    return directives;
  }

  std::string schedule_loops(Function& function, std::vector<std::string>& loops, Runs runs, bool wants_kernel) {
    std::string directives = reshape(loops);

    int blocks = wants_kernel ? between(1, 2) : 0;
    int threads = runs == Runs::InBlock || wants_kernel ? between(0, 3) : 0;
    for (size_t i = loops.size(); i-- > 0;) {
      const bool free = is_pure(loops[i]);
      if (blocks > 0 && free && (runs == Runs::InBlock || chance(85))) {
        directives += fmt::format(".gpu_blocks({})", loops[i]);
        runs = Runs::InBlock;
        blocks = i > 1 && is_pure(loops[i - 1]) ? blocks - 1 : 0;
        if (blocks > 0) continue;
      } else if (threads > 0 && free && runs != Runs::OnHost && chance(80)) {
        directives += fmt::format(".gpu_threads({})", loops[i]);
        runs = Runs::InThread;
        --threads;
      } else if (loops[i].back() == 'i' && chance(30)) {
        directives += fmt::format(".unroll({})", loops[i]);
      }
      function.sites.emplace_back(loops[i], runs);
    }
    return directives;
  }

  void schedule(Function& function) {
    std::erase_if(function.callers,
                  [&](int caller) { return functions_[caller].callers.empty() && functions_[caller].name != "out"; });
    if (function.callers.empty() && function.name != "out") return;
    Runs runs = Runs::OnHost;
    const auto has_one_caller = [&](const Function& callee) {
      return std::ranges::min(callee.callers) == std::ranges::max(callee.callers);
    };
    int choice = function.name == "out" ? 0 : between(0, 9);
    if (choice > 0 && !has_one_caller(function) && chance(60)) choice = chance(50) ? 0 : 9;
    if (choice >= 8) return;
    // The last function that reads it is the likeliest to enclose every use.
    const Function* host = choice < 2 ? nullptr : &functions_[std::ranges::max(function.callers)];
    while (host != nullptr && host->name != "out" && (host->is_inlined || chance(30)))
      host = &functions_[std::ranges::max(host->callers)];
    if (host != nullptr && !host->sites.empty()) {
      const size_t site = chance(50) ? 0 : random_() % host->sites.size();
      runs = host->sites[site].second;
      line(fmt::format("{}.compute_at({}, {});", function.name, host->name, host->sites[site].first));
      if (site > 0 && host->sites[site - 1].second == runs && chance(30))
        line(fmt::format("{}.store_at({}, {});", function.name, host->name, host->sites[site - 1].first));
      if (runs == Runs::OnHost && chance(20)) line(function.name + ".store_root();");
      if (runs == Runs::InThread && chance(15)) runs = Runs::InBlock;  // Thread loops inside a thread loop.
    } else {
      line(function.name + ".compute_root();");
    }
    function.is_inlined = false;
    for (size_t i = function.loops.size(); i-- > 0;) {
      const std::string directives =
          schedule_loops(function, function.loops[i], runs, runs == Runs::OnHost && chance(80));
      if (!directives.empty())
        line(fmt::format("{}{}{};", function.name, i == 0 ? "" : fmt::format(".update({})", i - 1), directives));
    }
  }

  std::mt19937 random_;
  std::string text_;
  std::vector<Function> functions_;
};

}  // namespace

std::string random_pipeline(uint32_t seed) {
  return Generator(seed).text();
}

}  // namespace stepwell
