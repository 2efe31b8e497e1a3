#include "core/frontend/c/left_out.h"

namespace stepwell::c {
namespace {

using Kind = Node::Kind;

/// The variable that an lvalue or a pointer is reached from; null if there is none.
const Variable* root_of(const Node& node) {
  if (node.kind == Kind::Name) return node.variable;
  const bool leads_on = node.kind == Kind::Field || node.kind == Kind::Dereference || node.kind == Kind::Address ||
                        node.kind == Kind::Binary || node.kind == Kind::Unsupported || node.kind == Kind::Update;
  return leads_on && !node.children.empty() ? root_of(node[0]) : nullptr;
}

/// Taking such a pointer for an array of its own would hide dependences, and leaving a step out would shift accesses.
void refuse_aliases(const Node& node, const Diagnostic& reason) {
  const bool declares = node.kind == Kind::Declare;
  const CType* type = declares ? node.variable->type : node.type;
  const bool is_stepped = node.kind == Kind::Update && type->kind == CType::Kind::Pointer;
  if (is_stepped) throw refusal(reason.where, "{}", reason.message).help(reason.help);
  if ((!declares && node.kind != Kind::Assign) || type->kind != CType::Kind::Pointer) return;
  walk(node.children.back(), [&](const Node& part) {
    if (part.kind == Kind::Name && part.variable->type->has_elements()) {
      throw refusal(reason.where, "{}", reason.message).help(reason.help);
    }
    return part.kind != Kind::Call && !part.is_other_call;
  });
}

}  // namespace

void leave_out(const Node& statement, const Diagnostic& reason, bool is_after_region, Lessons& lessons) {
  const auto add = [](std::set<const Variable*>& set, const Variable* variable) {
    if (variable == nullptr) return;
    if (variable->kind == Variable::Kind::Local || (variable->initialiser && !variable->is_const)) set.insert(variable);
  };
  std::set<const Variable*> changed;
  std::set<const Variable*> used;
  std::set<const Variable*> counters;
  walk(statement, [&](const Node& node) {
    if (!is_after_region) refuse_aliases(node, reason);
    if (node.kind == Kind::Declare) add(changed, node.variable);
    if (node.kind == Kind::Assign || node.kind == Kind::Update || node.kind == Kind::Address)
      add(changed, root_of(node[0]));
    if (node.kind == Kind::Loop && node[0].kind == Kind::Assign) add(counters, root_of(node[0][0]));
    if (node.kind == Kind::Name) add(used, node.variable);
    if (node.kind == Kind::Name && node.variable->type->has_elements() && !node.variable->is_const)
      add(changed, node.variable);
    return &node == &statement || node.kind != Kind::Block || !holds_region(node);
  });
  lessons.left_out.emplace(&statement, reason);
  if (!is_after_region) return lessons.inputs.merge(changed);
  if (statement.kind == Kind::Declare) lessons.inputs.insert(statement.variable);
  for (const Variable* variable : used) {
    if (!counters.contains(variable) && lessons.written_in_region.contains(variable)) lessons.outputs.insert(variable);
  }
}

std::set<const Variable*> written_in_region(const Function& function) {
  std::set<const Variable*> written;
  walk(function.body, [&](const Node& region) {
    if (region.kind != Kind::Region) return true;
    walk(region, [&](const Node& node) {
      if (node.kind == Kind::Assign || node.kind == Kind::Update) written.insert(root_of(node[0]));
      return true;
    });
    return false;
  });
  written.erase(nullptr);
  return written;
}

}  // namespace stepwell::c
