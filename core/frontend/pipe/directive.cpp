#include "core/frontend/pipe/directive.h"

#include <algorithm>
#include <span>

#include "core/frontend/pipe/expressions.h"
#include "core/ir/printer.h"
#include "core/support/text.h"

namespace stepwell::pipe_frontend {
namespace {

using Kind = Syntax::Kind;

std::string spelled(const Syntax& syntax);

std::string spelled(std::span<const Syntax> list) {
  std::vector<std::string> parts;
  for (const Syntax& part : list) parts.push_back(spelled(part));
  return join(parts, ", ");
}

std::string spelled(const Syntax& syntax) {
  const std::span<const Syntax> parts = syntax.parts;
  switch (syntax.kind) {
    case Kind::Prefix: return fmt::format("{}{}", syntax.text, spelled(parts[0]));
    case Kind::Infix: return fmt::format("({} {} {})", spelled(parts[0]), syntax.text, spelled(parts[1]));
    case Kind::Conditional: return fmt::format("select({})", spelled(parts));
    case Kind::Cast:
    case Kind::Call: return fmt::format("{}({})", syntax.text, spelled(parts));
    case Kind::Member: return fmt::format("{}.{}", spelled(parts[0]), syntax.text);
    case Kind::Method: return fmt::format("{}.{}({})", spelled(parts[0]), syntax.text, spelled(parts.subspan(1)));
    case Kind::Qualified: return fmt::format("{}::{}", spelled(parts[0]), syntax.text);
    case Kind::List: return "{" + spelled(parts) + "}";
    default: return std::string(syntax.text);
  }
}

/// `Var::outermost()`.
bool is_outermost(const Syntax& syntax) {
  return syntax.kind == Kind::Call && syntax.text == "outermost" && syntax.parts.empty();
}

}  // namespace

Directive::Directive(Environment& environment, const Syntax& call, std::string_view usage)
    : environment_(environment), call_(call), usage_(usage) {
  for (size_t i = 1; i < call.parts.size(); ++i) add_argument(call.parts[i]);
}

void Directive::add_argument(const Syntax& syntax) {
  if (syntax.kind != Kind::List) return args_.push_back(&syntax);
  for (const Syntax& item : syntax.parts) add_argument(item);
}

std::string Directive::text() const {
  return fmt::format(".{}({})", name(), spelled(std::span(call_.parts).subspan(1)));
}

std::optional<size_t> Directive::list_length() const {
  if (call_.parts.size() < 2 || call_.parts[1].kind != Kind::List) return std::nullopt;
  return call_.parts[1].parts.size();
}

void Directive::need(bool right_count) const {
  if (right_count) return;
  throw refusal(where(), "{} does not take {}", name(), count_of(count(), "argument"))
      .help(fmt::format("write {}", usage_));
}

bool Directive::ends_with_option(std::string_view kind) const {
  return !args_.empty() && args_.back()->kind == Kind::Qualified && args_.back()->parts[0].text == kind;
}

size_t Directive::choice(size_t index, const std::vector<std::string>& choices) const {
  const std::string given = spelled(arg(index));
  const auto found = std::ranges::find(choices, given);
  if (found != choices.end()) return found - choices.begin();
  throw refusal(arg(index).where, "{} does not take {}", name(), given)
      .note("it takes " + join(choices, ", "))
      .help(did_you_mean(given, choices));
}

void Directive::take_device() {
  if (!ends_with_option("DeviceAPI")) return;
  static_cast<void>(choice(count() - 1, {"DeviceAPI::CUDA", "DeviceAPI::Default_GPU"}));
  args_.pop_back();
}

std::vector<Tail> Directive::take_tails() {
  take_device();
  std::vector<Tail> tails;
  for (; !args_.empty() && args_.back()->kind == Kind::Qualified; args_.pop_back()) {
    const size_t chosen =
        choice(count() - 1, {"TailStrategy::RoundUp", "TailStrategy::ShiftInwards", "TailStrategy::GuardWithIf",
                             "TailStrategy::Auto", "TailStrategy::Predicate", "TailStrategy::PredicateLoads",
                             "TailStrategy::PredicateStores"});
    tails.insert(tails.begin(), chosen == 0 ? Tail::RoundUp : chosen == 1 ? Tail::ShiftInwards : Tail::Guard);
  }
  return tails;
}

void Directive::take_flag() {
  if (!args_.empty() && (args_.back()->text == "true" || args_.back()->text == "false")) args_.pop_back();
}

bool Directive::could_name_a_loop(size_t index) const {
  const Syntax& given = arg(index);
  if (given.kind != Kind::Name) return given.kind == Kind::Member || is_outermost(given);
  const Meaning* meaning = environment_.find(given.text);
  return meaning == nullptr || !meaning->scalar.expr;
}

LoopName Directive::loop(size_t index) const {
  const Syntax& given = arg(index);
  if (given.kind == Kind::Name) return {std::string(given.text), given.where};
  if (is_outermost(given)) return {LoopLevel::outermost, given.where};
  if (given.kind != Kind::Member || given.parts[0].kind != Kind::Name) {
    throw refusal(given.where, "expected the name of a loop").help(fmt::format("write {}", usage_));
  }
  const Meaning* owner = environment_.find(given.parts[0].text);
  const bool is_only_var =
      owner != nullptr && owner->rdom != nullptr && owner->rdom->ranges.size() == 1 && given.text == "x";
  return {is_only_var ? owner->rdom->name : spelled(given), given.where};
}

/// A const or param here means that the arguments have slipped.
LoopName Directive::new_loop(size_t index) const {
  LoopName given = loop(index);
  const Meaning* meaning = environment_.find(given.text);
  if (meaning != nullptr && meaning->scalar.expr) {
    throw refusal(given.where, "{} is a number, but the name of a new loop belongs here", given.text)
        .help(fmt::format("write {}", usage_));
  }
  return given;
}

int Directive::dimension(size_t index, const Function& function) const {
  const LoopName given = loop(index);
  std::vector<std::string> names;
  for (const Var& var : function.definitions[0].pure_vars) {
    if (var.name() == given.text) return static_cast<int>(names.size());
    names.push_back(var.name());
  }
  throw refusal(given.where, "{} is not an argument of {}", given.text, function.name)
      .note(names.empty() ? "it has none" : "its arguments are " + list_of(names))
      .help(fmt::format("{} takes a variable of the first definition, not a loop made by a split", name()));
}

Expr Directive::size(size_t index, std::string_view what) const {
  return ExpressionReader(environment_).read_size(arg(index), what);
}

Expr Directive::factor(size_t index, std::string_view what) const {
  Expr value = size(index, what);
  if (value->op == Op::Const && (as_integer(value) < 1 || as_integer(value) > LoopTransform::largest_factor)) {
    throw refusal(arg(index).where, "{} must be from 1 to {}, but this is {}", what, LoopTransform::largest_factor,
                  to_string(value));
  }
  return value;
}

}  // namespace stepwell::pipe_frontend
