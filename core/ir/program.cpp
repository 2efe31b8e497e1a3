#include "core/ir/program.h"

#include <algorithm>

#include "core/ir/traverse.h"
#include "core/support/error.h"

namespace stepwell {

const Kernel* Program::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find(kernels, name, &Kernel::name);
  return found == kernels.end() ? nullptr : &*found;
}

const Argument* Program::find_argument(const Buffer& buffer) const {
  const auto found = std::ranges::find(arguments, buffer, &Argument::buffer);
  return found == arguments.end() ? nullptr : &*found;
}

Program Program::with_body(Block new_body) const {
  return {constants, params, arguments, nullptr, kernels, std::move(new_body), next_pass};
}

std::map<std::string, std::string> by_own_names(const Program& program, std::map<std::string, std::string> given) {
  const auto rename = [&](const std::string& alias, const std::string& name) {
    auto entry = given.extract(alias);
    if (entry.empty()) return;
    entry.key() = name;
    if (!given.insert(std::move(entry)).inserted) throw refusal({}, "{} is given twice, once as {}", name, alias);
  };
  for (const Param& param : program.params) rename(param.alias, param.var.name());
  for (const Argument& argument : program.arguments) rename(argument.alias, argument.buffer.name());
  return given;
}

bool same_code(const Program& a, const Program& b) {
  return a.pipeline == b.pipeline && a.body == b.body &&
         std::ranges::equal(a.kernels, b.kernels, {}, &Kernel::body, &Kernel::body);
}

bool has_pending_bounds(const Program& program) {
  return any_stmt(program.body, [](const Stmt& stmt) {
    if (const auto* produce = stmt.as<Produce>()) return !produce->pending.empty();
    const auto* allocate = stmt.as<Allocate>();
    return allocate != nullptr && std::ranges::any_of(allocate->shape, [](const Range& range) { return !range.end; });
  });
}

}  // namespace stepwell
