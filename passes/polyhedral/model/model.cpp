#include "passes/polyhedral/model/model.h"

#include "core/analysis/constant_range.h"
#include "passes/polyhedral/loops/generate.h"

namespace stepwell::poly {

int64_t Box::elements() const {
  int64_t product = 1;
  for (const Side& side : sides) product = saturating_multiply(product, side.size);
  return product;
}

std::vector<int> KernelPlan::serial_members() const {
  std::vector<int> members;
  for (int i = 0; i < std::ssize(tile); ++i) {
    if (std::ranges::count(axes, i, &Axis::member) == 0) members.push_back(i);
  }
  return members;
}

Model::Model(std::shared_ptr<Isl> isl, State state)
    : isl_(std::move(isl)), state_(std::make_unique<const State>(std::move(state))) {}

Model::~Model() {
  const auto held = isl_->lock();
  state_.reset();
}

Program within_budget(Isl& isl, const State& state, PassContext& context, FunctionRef<Program()> work) {
  std::string why = "isl's budget ran out";
  try {
    Program result;
    if (isl.within(pass_budget, context.cancellation(), [&] { result = work(); })) return result;
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    why = error.diagnostic.message;
  }
  context.warn({state.region.front()},
               why + ", so the loops stay as they were written, on the CPU; a smaller region may help");
  return state.source;
}

Program transform(const Program& program, PassContext& context, FunctionRef<Change(State&)> pass) {
  const auto* model = static_cast<const Model*>(program.polyhedral.get());
  if (model == nullptr || !model->state().scop) return program;
  return within_budget(*model->isl(), model->state(), context, [&] {
    Program result = program;
    State state = model->state();
    const Change change = pass(state);
    if (change == Change::Nothing) return result;
    if (change == Change::Loops) result.body = generate_body(state);
    result.arguments = state.source.arguments;
    result.polyhedral = std::make_shared<const Model>(model->isl(), std::move(state));
    return result;
  });
}

isl::union_set at(const isl::union_set& instances, const Member& member, const std::string& param) {
  return instances.intersect(member.value.bind(param));
}

std::vector<KernelSite> kernel_sites(const Tree& tree) {
  std::vector<KernelSite> sites;
  const auto visit = [&](const auto& self, const Tree& node, isl::union_set instances, size_t depth) -> void {
    if (!node.has_kernel()) return;
    instances = instances.intersect(node.instances);
    if (node.kernel >= 0) return sites.push_back({&node, instances});
    for (const Member& member : node.members) instances = at(instances, member, host_param(depth++));
    for (const Tree& child : node.children) self(self, child, instances, depth);
  };
  visit(visit, tree, tree.instances, 0);
  return sites;
}

}  // namespace stepwell::poly
