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

/// Always clamped, which changes nothing for the periodic borders but tells bounds inference their range.
Expr coordinate_inside(std::string_view border, const Expr& x, const Expr& extent) {
  if (border == "repeat_image") return clamp(x % extent, 0, extent - 1);
  if (border != "mirror_image") return clamp(x, 0, extent - 1);
  const Expr phase = x % (extent * 2);
  return clamp(min(phase, extent * 2 - 1 - phase), 0, extent - 1);
}

const Argument& bordered_input(const Environment& environment, const Syntax& call) {
  const size_t needed = call.text == "constant_exterior" ? 2 : 1;
  if (call.parts.size() != needed) {
    throw refusal(call.where, "{} takes an input{}", call.text, needed == 2 ? " and the value outside it" : "");
  }
  const Syntax& name = call.parts[0];
  const Meaning* meaning = name.kind == Syntax::Kind::Name ? environment.find(name.text) : nullptr;
  if (meaning == nullptr && name.kind == Syntax::Kind::Name) throw environment.unknown(name, "input");
  if (meaning == nullptr || meaning->input == nullptr) {
    throw refusal(name.where, "{} needs the name of an input, for only an input has edges", call.text)
        .help("for a function, clamp the coordinates: f(clamp(x, 0, w - 1))");
  }
  return *meaning->input;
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
  const Argument& input = bordered_input(environment, call);
  std::vector<Var> vars;
  std::vector<Expr> indices;
  Expr inside;
  for (const Expr& extent : input.extents) {
    const Var x = vars.emplace_back(fmt::format("_{}", vars.size()));
    indices.push_back(simplify(coordinate_inside(call.text, x, extent)));
    inside = both(both(inside, binary(Op::Ge, x, 0)), less(x, extent));
  }
  Expr value = load(input.buffer, std::move(indices));
  if (call.text == "constant_exterior") {
    const Expr outside = ExpressionReader(environment).read(call.parts[1]).as(value->type);
    if (inside) value = select(inside, value, outside);
  }
  NamedFunction& function =
      environment.add_function(std::string(name.text), pure_definition(vars, {value}, statement.where));
  environment.declare(name.text, {.where = name.where, .function = &function});
}

}  // namespace stepwell::pipe_frontend
