// Writes a random algorithm: a few stencils, gathers and reductions, each over those before it.

#include <fmt/core.h>

#include <algorithm>

#include "core/support/text.h"
#include "tests/random/sketch.h"

namespace stepwell::random_programs {
namespace {

bool is_float(const std::string& type) {
  return type[0] == 'f';
}

std::string call_of(const Func& func, const Names& coordinates) {
  return fmt::format("{}({})", func.name, join(coordinates, ", "));
}

class AlgorithmWriter {
 public:
  AlgorithmWriter(Sketch& sketch, Dice& dice) : sketch_(sketch), dice_(dice) {}

  void write() {
    declare_sizes();
    const int helpers = dice_.pick<int>({0, 1, 1, 1, 2, 2, 2, 3, 3, 4});
    declare_input();
    for (int i = 1; i <= helpers; ++i) define(fmt::format("f{}", i), false);
    define("dst", true);
    if (dice_.chance(12)) define("dst2", true);
  }

 private:
  void declare_sizes() {
    rank_ = dice_.pick<size_t>({1, 1, 2, 2, 2, 2, 2, 2, 2, 3});
    const int width = rank_ == 1 ? dice_.pick<int>({1, 3, 7, 16, 30, 33, 64, 70, 97})
                                 : dice_.pick<int>({1, 2, 3, 7, 8, 9, 13, 16, 16, 21, 32, 35});
    const int height = rank_ == 3 ? dice_.between(1, 4) : dice_.pick<int>({1, 2, 3, 4, 5, 7, 8, 9});
    const auto declare = [&](const char* name, int value, int percent_params) {
      sketch_.line(dice_.chance(percent_params) ? fmt::format("param {}: i32 = {};", name, value)
                                                : fmt::format("const {} = {};", name, value));
    };
    const int percent_params = dice_.pick<int>({0, 60, 100});
    declare("w", width, percent_params);
    declare("h", height, percent_params);
    declare("n", dice_.between(0, 3), 90);
  }

  [[nodiscard]] std::string extents(bool with_margin) const {
    Names sizes = with_margin ? Names{"w + 64", "h + 36", "16"} : Names{"w", "h", "2"};
    sizes.resize(rank_);
    return join(sizes, ", ");
  }

  /// Either the input has a margin that holds every stencil, or a border extends it to all coordinates.
  void declare_input() {
    has_margin_ = dice_.chance(25);
    Names vars = {"_0", "_1", "_2"};
    vars.resize(rank_);
    const auto type = dice_.pick<std::string>({"u8", "u8", "i32", "f32", "f32", "i16", "f16", "u64"});
    Func& input = sketch_.funcs.emplace_back(Func{"src", {type}, {{.pure_vars = vars}}});
    input.is_input = true;
    input.is_small = !is_float(type);
    sketch_.line(fmt::format("input src: {}[{}];", type, extents(has_margin_)));
    readable_ = {&input};
    if (has_margin_) return;

    Func& border = sketch_.funcs.emplace_back(Func{"ext", {type}, input.stages});
    border.is_small = input.is_small;
    input.uses.push_back({&border, 0, Reach::Irregular});
    sketch_.line(
        fmt::format("ext = {};", dice_.pick<std::string>({"repeat_edge(src)", "repeat_edge(src)", "mirror_image(src)",
                                                          "repeat_image(src)", "constant_exterior(src, 1)"})));
    readable_ = {&border};
  }

  /// Declares a domain, and returns its variables. Each definition has its own, so that it can be shrunk alone.
  Names domain(const std::string& ranges) {
    const std::string name = fmt::format("r{}", ++domains_);
    sketch_.line(fmt::format("rdom {}({});", name, ranges));
    return std::ranges::count(ranges, ',') == 1 ? Names{name} : Names{name + ".x", name + ".y"};
  }

  Names triangle() {
    Names vars = domain("0, 3, 0, 3");
    sketch_.line(fmt::format("r{}.where({} <= {});", domains_, vars[0], vars[1]));
    return vars;
  }

  void record(Func& callee, Reach reach) {
    callee.uses.push_back({func_, func_->stages.size() - 1, reach, reads_per_call_});
  }

  std::string irregular(const std::string& own, const std::string& other) {
    if (dice_.chance(8)) {
      record(*readable_.front(), Reach::Irregular);
      const std::string datum = call_of(*readable_.front(), Names(rank_, own));
      return fmt::format("clamp(i32({}{}), 0, 3)", datum, readable_.front()->is_small ? " % 5" : " * 5");
    }
    // Squares of squares would need buffers too large to check.
    if (!has_square_ && dice_.chance(15)) {
      has_square_ = true;
      return fmt::format("({0} - 5) * ({0} - 5) / {1}", own, rank_ == 1 ? 16 : 8);
    }
    const char* form =
        dice_.pick<const char*>({"{0} / 2", "({0} + 1) / 3", "2 * {0}", "3 - {0}", "{1}", "{0} + {1}", "{0} % 3",
                                 "clamp({0}, 1, 5)", "min({0}, w - 1)", "2", "{0} + n", "{0} + n", "i32(abs({0} - 2))",
                                 "{0} >> 1", "select({1} < 2, {0}, {0} + 1)", "i32(floor({0} * 0.75f))"});
    return fmt::format(fmt::runtime(form), own, other);
  }

  /// A value of `type` from an earlier function, read near `at`. `reach` is how `at` itself follows the variables.
  std::string read(const std::string& type, Names at, Reach reach = Reach::Pointwise) {
    Func& callee = dice_.chance(70) ? *readable_.back() : *dice_.pick(readable_);
    if (at.size() != callee.vars().size()) reach = Reach::Irregular;
    at.resize(callee.vars().size(), "1");
    Names coordinates = at;
    for (size_t i = 0; i < at.size() && style_ != Reach::Pointwise; ++i) {
      const int offset = i == 2 ? 0 : has_margin_ ? dice_.between(0, 2) : dice_.between(-1, 2);
      if (style_ == Reach::Irregular && dice_.chance(40)) {
        coordinates[i] = irregular(at[i], at[(i + 1) % at.size()]);
      } else if (offset != 0) {
        coordinates[i] += fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset));
      }
    }
    record(callee, std::max(reach, style_));

    const size_t component = dice_.below(callee.types.size());
    const std::string& from = callee.types[component];
    std::string value = call_of(callee, coordinates);
    if (callee.types.size() > 1) value += fmt::format("[{}]", component);
    if (callee.is_small && type != "f16") {
      func_->is_small = false;
      return from == type ? value : fmt::format("{}({})", type, value);
    }
    if (is_float(from) && callee.vars().front() == "_0") value += " * 40";  // Random floats are in [0, 1).
    return fmt::format("{}(i32({}) % {})", type, value, type == "f16" ? 11 : 47);
  }

  static Names shifted(Names at, const Names& offsets) {
    for (size_t i = 0; i < std::min(at.size(), offsets.size()); ++i)
      if (!offsets[i].empty()) at[i] = fmt::format("({} + {})", at[i], offsets[i]);
    return at;
  }

  std::string pure_value(const std::string& type) {
    const Names at = func_->vars();
    reads_per_call_ = 1;
    std::string value = read(type, at);
    for (int taps = dice_.between(0, 2); taps > 0; --taps) {
      const std::string tap = read(type, at);
      const char* form = dice_.pick<const char*>(
          {"{0} + {1}", "{0} + {1}", "{0} + {1}", "max({0}, {1})", "select({2} % 3 == 1, {0}, {1})"});
      value = fmt::format(fmt::runtime(form), value, tap, at.front());
    }
    if (dice_.chance(12)) {
      const std::string r = domain(dice_.chance(50) ? "0, n" : "0, 3").front();
      reads_per_call_ = 3;
      value += fmt::format(" + sum({} + {}({}))", read(type, shifted(at, {r}), Reach::Stencil), type, r);
      func_->is_small = false;
    }
    return value;
  }

  /// Starts the next update, whose domain has about `points` points.
  Stage& begin_update(Names reduction_vars, int points) {
    reads_per_call_ = points;
    const bool is_associative = !reduction_vars.empty();
    return func_->stages.emplace_back(Stage{std::move(reduction_vars), func_->vars(), is_associative});
  }

  void update_tuple() {
    const Names at = func_->vars();
    const std::string self = call_of(*func_, at);
    const Names& types = func_->types;
    const std::string r = begin_update(domain("0, 3"), 3).reduction_vars.front();
    const std::string first = read(types[0], shifted(at, {r}), Reach::Stencil);
    if (dice_.chance(50)) {
      const std::string second = read(types[1], shifted(at, {r}), Reach::Stencil);
      sketch_.line(fmt::format("{0} = {{{0}[0] + {1}, max({0}[1], {2})}};", self, first, second));
      return;
    }
    // Each component reads the other's old value.
    func_->stages.back().is_associative = false;
    sketch_.line(fmt::format("{0} = {{{1}(i32({0}[1]) % 11) + {3}, {2}(i32({0}[0]) % 7 + {4})}};", self, types[0],
                             types[1], first, r));
  }

  /// An update that defines each point from a domain of reads.
  void gather() {
    const Names at = func_->vars();
    const std::string self = call_of(*func_, at);
    const std::string& type = func_->types.front();
    const auto term = [&](const Names& offsets, const std::string& r) {
      return fmt::format("{} + {}({})", read(type, shifted(at, offsets), Reach::Stencil), type, r);
    };
    const int kind = dice_.between(0, 5);
    if (kind == 0) {
      begin_update({}, 1);
      sketch_.line(fmt::format("{0} = {0} * 2 + {1};", self, read(type, at)));
    } else if (kind == 1) {
      const std::string r = begin_update(domain(has_margin_ ? "0, 3" : "-1, 3"), 3).reduction_vars.front();
      sketch_.line(fmt::format("{} += {};", self, term(rank_ == 1 ? Names{r} : Names{"", r}, r)));
    } else if (kind == 2) {
      const Names r = begin_update(domain("0, n, 1, 2"), 4).reduction_vars;
      sketch_.line(fmt::format("{0} = {1}({0}, {2});", self, dice_.chance(50) ? "max" : "min", term(r, r[0])));
    } else if (kind == 3) {
      const Names r = begin_update(triangle(), 6).reduction_vars;
      sketch_.line(fmt::format("{} {}= {};", self, dice_.chance(50) ? '-' : '+', term(r, r[0])));
    } else {  // As in a matrix product.
      const std::string k = begin_update(domain(dice_.chance(50) ? "0, 8" : "0, 5"), 8).reduction_vars.front();
      Names row = at;
      Names column = at;
      row.front() = column.back() = k;
      const std::string left = read(type, row, Reach::Irregular);
      const std::string right = read(type, rank_ == 1 ? at : column, Reach::Irregular);
      sketch_.line(fmt::format("{} += {} {} {};", self, left, type == "f16" ? '+' : '*', right));
    }
  }

  /// An update whose domain chooses the point that it defines.
  void scatter() {
    Names at = func_->vars();
    const std::string& type = func_->types.front();
    const int kind = func_->is_output ? 2 : dice_.pick<int>({0, 1, 1, 2});
    if (kind == 0) {  // A scan.
      Stage& stage = begin_update(domain("0, 3"), 1);
      stage.is_associative = false;
      stage.pure_vars.pop_back();
      at.back() = stage.reduction_vars.front();
      Names before = at;
      before.back() += " - 1";
      sketch_.line(fmt::format("{} += {};", call_of(*func_, at), call_of(*func_, before)));
    } else if (kind == 1) {  // A transposition.
      Stage& stage = begin_update(at.size() == 1 ? domain("0, 5") : triangle(), 1);
      const Names& r = stage.reduction_vars;
      stage.is_race_free = true;
      stage.pure_vars.erase(stage.pure_vars.begin(), stage.pure_vars.begin() + r.size());
      std::ranges::copy(r, at.begin());
      sketch_.line(fmt::format("{} += {};", call_of(*func_, at), read(type, {r.back(), r.front()}, Reach::Irregular)));
    } else {  // A histogram.
      Stage& stage = begin_update(domain(at.size() == 1 ? "0, w" : "0, 5, 0, 3"), at.size() == 1 ? 6 : 2);
      const Names& r = stage.reduction_vars;
      stage.pure_vars.erase(stage.pure_vars.begin());
      at.front() =
          fmt::format("clamp({} % 6, 0, {})", read("i32", r, Reach::Irregular), func_->is_output ? "w - 1" : "4");
      sketch_.line(fmt::format("{} += {}({});", call_of(*func_, at), type, type == "f16" ? "1" : r.back() + " + 1"));
    }
  }

  void define(const std::string& name, bool is_output) {
    const auto any_type = [&] {
      return dice_.pick<std::string>(
          {"u8", "i8", "u16", "i16", "u32", "i32", "i32", "i64", "u64", "f16", "f32", "f32", "f32", "f64"});
    };
    Names vars = {"x", "y", "z"};
    vars.resize(!is_output && rank_ > 1 && dice_.chance(8) ? rank_ - 1 : rank_);
    func_ = &sketch_.funcs.emplace_back(Func{name, {any_type()}, {{.pure_vars = vars}}});
    func_->is_output = is_output;
    func_->is_small = true;
    if (!is_output && dice_.chance(10)) func_->types.push_back(any_type());
    if (is_output) sketch_.line(fmt::format("output {}[{}];", name, extents(false)));
    style_ = dice_.chance(25) ? Reach::Pointwise : has_margin_ || dice_.chance(65) ? Reach::Stencil : Reach::Irregular;

    Names values;
    for (const std::string& type : func_->types) values.push_back(pure_value(type));
    const std::string value = values.size() == 1 ? values.front() : fmt::format("{{{}}}", join(values, ", "));
    sketch_.line(fmt::format("{} = {};", call_of(*func_, vars), value));
    while (func_->stages.size() < 3 && dice_.chance(28)) {
      func_->is_small = false;
      if (values.size() > 1) {
        update_tuple();
      } else if (!has_margin_ && dice_.chance(30)) {
        scatter();
      } else {
        gather();
      }
    }
    if (!is_output) readable_.push_back(func_);
  }

  Sketch& sketch_;
  Dice& dice_;
  size_t rank_ = 2;
  bool has_margin_ = false;
  bool has_square_ = false;
  int domains_ = 0;
  std::vector<Func*> readable_;

  // The function being defined.
  Func* func_ = nullptr;
  Reach style_ = Reach::Stencil;
  int reads_per_call_ = 1;
};

}  // namespace

void write_algorithm(Sketch& sketch, Dice& dice) {
  AlgorithmWriter(sketch, dice).write();
}

}  // namespace stepwell::random_programs
