#include "core/run/write_back.h"

#include <algorithm>
#include <map>

#include "core/ir/lexer.h"
#include "core/trace/source_options.h"

namespace stepwell {
namespace {

const Constant* constant_named(const Trace& trace, const std::string& name) {
  if (trace.snapshots.empty() || !trace.snapshots[0].program.pipeline) return nullptr;
  const std::vector<Constant>& all = trace.snapshots[0].program.constants;
  const auto found = std::ranges::find(all, name, &Constant::name);
  return found == all.end() ? nullptr : &*found;
}

Error unwritable(const std::string& name) {
  return refusal({}, "the value of {} cannot be written into the source", name).help("pass it with --set");
}

/// The text of a declaration's value, and then of each choice.
std::vector<std::string_view> expressions_of(std::string_view text, const std::string& name) {
  TokenStream tokens(text, false);
  while (!tokens.at_end() && !(tokens.at("const") && tokens.peek(1).text == name)) tokens.next();
  while (!tokens.at_end() && !tokens.accept("=")) tokens.next();
  std::vector<std::string_view> expressions;
  while (!tokens.at_end() && !tokens.at(";") && !tokens.at("}")) {
    const char* begin = tokens.peek().text.data();
    const auto is_over = [&] { return tokens.at(";") || tokens.at(",") || tokens.at("}") || tokens.at("in"); };
    for (int depth = 0; !tokens.at_end() && (depth > 0 || !is_over()); tokens.next())
      depth += static_cast<int>(tokens.at("(")) - static_cast<int>(tokens.at(")"));
    expressions.emplace_back(begin, std::max(begin, tokens.previous().text.end()));
    if (!tokens.accept(",") && !(tokens.accept("in") && tokens.accept("{"))) break;
  }
  if (expressions.empty()) throw unwritable(name);
  return expressions;
}

std::string literal_of(Scalar value) {
  std::string text = to_string(value);
  if (value.type.is_float() && text.find_first_of(".e") == std::string::npos) text += ".0";
  if (value.type == types::f32) return text + "f";
  return value.type == types::i32 || value.type.is_bool() ? text : fmt::format("{}({})", to_string(value.type), text);
}

void write_value(std::string& text, const Constant& fixed, Scalar value) {
  const std::vector<std::string_view> expressions = expressions_of(text, fixed.name);
  const size_t choice = std::ranges::find(fixed.choices, value) - fixed.choices.begin();
  // A choice as the user spelt it, where that gives its type.
  const bool is_spelt = choice < fixed.choices.size() && choice + 1 < expressions.size() &&
                        (value.type == types::i32 || expressions[choice + 1].starts_with(to_string(value.type)));
  const std::string written = is_spelt ? std::string(expressions[choice + 1]) : literal_of(value);
  const size_t end = expressions[0].end() - text.data();
  text.replace(end - expressions[0].size(), expressions[0].size(), text[end] == 'i' ? written + " " : written);
}

}  // namespace

bool can_write_back(const Trace& trace, const Knob& knob) {
  return knob.is_option() || constant_named(trace, knob.name) != nullptr;
}

std::string with_values(const Trace& trace, const std::vector<Knob>& knobs, const std::vector<std::string>& values,
                        const Compiler& compile) {
  PassOptions options;
  // In the order of their declarations, for a new value changes the consts that are computed from it.
  std::map<const Constant*, Scalar> wanted;
  for (size_t i = 0; i < knobs.size(); ++i) {
    const std::string& name = knobs[i].name;
    if (knobs[i].is_option()) {
      options[name] = values[i];
      continue;
    }
    const Constant* fixed = constant_named(trace, name);
    const std::optional<Scalar> value = fixed != nullptr ? parse_scalar(fixed->value.type, values[i]) : std::nullopt;
    if (!value) throw unwritable(name);
    wanted[fixed] = *value;
  }
  SourceFile source = trace.source;
  const auto read_back = [&] { return compile(source, {.architecture = trace.architecture}); };
  Trace written = read_back();
  for (const auto& [fixed, value] : wanted) {
    const Constant* now = constant_named(written, fixed->name);
    if (now != nullptr && now->value == value) continue;
    write_value(source.text, now != nullptr ? *now : *fixed, value);
    written = read_back();
  }
  for (const auto& [fixed, value] : wanted) {
    const Constant* now = constant_named(written, fixed->name);
    if (now == nullptr || now->value != value) throw unwritable(fixed->name);
  }
  return options.empty() ? source.text : with_source_options(source, trace.route, options);
}

}  // namespace stepwell
