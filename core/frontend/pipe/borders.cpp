#include "core/frontend/pipe/borders.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/frontend/pipe/expressions.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

const std::vector<std::string>& border_names() {
  static const std::vector<std::string> names = {"repeat_edge", "constant_exterior", "mirror_image", "repeat_image"};
  return names;
}

/// What a border extends.
struct Source {
  std::vector<Buffer> components;
  std::vector<Var> vars;
  std::vector<Range> ranges;
  /// Whether it is computed, so that tight bounds on what is read of it save work.
  bool is_function = false;
};

/// For `x` counted from the first element. Clamps that change nothing tell bounds inference the result's range.
Expr coordinate_inside(std::string_view border, const Expr& x, const Expr& extent, bool needs_tight_bounds) {
  if (border == "repeat_image") return clamp(x % extent, 0, extent - 1);
  if (border != "mirror_image") return clamp(x, 0, extent - 1);
  const Expr phase = x % (extent * 2);
  Expr mirrored = min(phase, extent * 2 - 1 - phase);
  // No later reflection lies further in than the first one at either end.
  if (needs_tight_bounds) mirrored = clamp(mirrored, min(x, extent * 2 - 1 - x), max(x, Expr(-1) - x));
  return clamp(mirrored, 0, extent - 1);
}

void read_sizes(Environment& environment, const Syntax& syntax, std::vector<Expr>& sizes) {
  if (syntax.kind != Syntax::Kind::List)
    return sizes.push_back(ExpressionReader(environment).read_size(syntax, "a border's bound"));
  for (const Syntax& item : syntax.parts) read_sizes(environment, item, sizes);
}

Source read_source(Environment& environment, const Syntax& call, std::string_view border_name) {
  const size_t leading = call.text == "constant_exterior" ? 2 : 1;
  if (call.parts.size() < leading) {
    throw refusal(call.where, "{} takes an input{}", call.text, leading == 2 ? " and the value outside it" : "");
  }
  const Syntax& name = call.parts[0];
  const Meaning* meaning = name.kind == Syntax::Kind::Name ? environment.find(name.text) : nullptr;
  if (meaning == nullptr && name.kind == Syntax::Kind::Name) throw environment.unknown(name, "input");
  if (meaning == nullptr || (meaning->input == nullptr && meaning->function == nullptr))
    throw refusal(name.where, "{} needs the name of an input or a function", call.text);
  Source source;
  if (NamedFunction* named = meaning->function) {
    source = {named->function.components(), twins(named->function.definitions[0].pure_vars), {}, true};
    if (named->caller.empty()) named->caller = border_name;
  } else {
    source.components = {meaning->input->buffer};
    for (const Expr& extent : meaning->input->extents) {
      source.vars.emplace_back(fmt::format("_{}", source.vars.size()));
      source.ranges.push_back({0, extent});
    }
  }
  std::vector<Expr> sizes;
  for (size_t i = leading; i < call.parts.size(); ++i) read_sizes(environment, call.parts[i], sizes);
  if (sizes.size() % 2 != 0 || sizes.size() > 2 * source.vars.size() || (sizes.empty() && source.is_function)) {
    throw refusal(call.where, "{} needs to know {}'s edges: a minimum and an extent for each bordered dimension",
                  call.text, name.text)
        .help(fmt::format("write {}({}, {}{{{{0, w}}, {{0, h}}}})", call.text, name.text, leading == 2 ? "0, " : ""));
  }
  if (!sizes.empty()) source.ranges.clear();
  for (size_t i = 0; i < sizes.size(); i += 2) {
    if (const int64_t extent = as_integer(simplify(sizes[i + 1])).value_or(1); extent < 1) {
      throw refusal(call.where, "{} needs at least one element of {}, but this extent is {}", call.text, name.text,
                    extent)
          .help("each pair is a minimum and an extent");
    }
    source.ranges.push_back({sizes[i], sizes[i] + sizes[i + 1]});
  }
  return source;
}

}  // namespace

bool is_border(std::string_view name) {
  return std::ranges::count(border_names(), name) > 0;
}

void define_border(Environment& environment, const Statement& statement) {
  const Syntax& name = statement.list[0];
  const Syntax& call = statement.value;
  if (call.kind != Syntax::Kind::Call || !is_border(call.text) || statement.token.text != "=") {
    const std::string suggestion = did_you_mean(call.text, border_names());
    throw refusal(name.where, "only a border can be defined without arguments")
        .help(!suggestion.empty()
                  ? suggestion
                  : fmt::format("write {0}(x, y) = …; for a function, or const {0} = …; for a number", name.text));
  }
  const Source source = read_source(environment, call, name.text);
  std::vector<Expr> indices(source.vars.begin(), source.vars.end());
  Expr inside;
  for (size_t i = 0; i < source.ranges.size(); ++i) {
    const Var& x = source.vars[i];
    const auto& [begin, end] = source.ranges[i];
    indices[i] = simplify(begin + coordinate_inside(call.text, x - begin, end - begin, source.is_function));
    inside = both(both(inside, binary(Op::Ge, x, begin)), less(x, simplify(end)));
  }
  std::vector<Expr> values = calls_to(source.components, indices);
  if (call.text == "constant_exterior") {
    const std::vector<Value> outside = ExpressionReader(environment).read_tuple(call.parts[1]);
    if (outside.size() != values.size()) {
      throw refusal(call.parts[1].where, "this has {}, but {} has {}", count_of(outside.size(), "value"),
                    call.parts[0].text, values.size());
    }
    for (size_t i = 0; inside && i < values.size(); ++i)
      values[i] = select(inside, values[i], outside[i].as(values[i]->type));
  }
  NamedFunction& function =
      environment.add_function(std::string(name.text), pure_definition(source.vars, values, statement.where));
  environment.declare(name.text, {.where = name.where, .function = &function});
}

}  // namespace stepwell::pipe_frontend
