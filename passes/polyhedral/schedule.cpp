#include <isl/options.h>

#include <charconv>

#include "passes/polyhedral/bands.h"
#include "passes/polyhedral/polyhedral_passes.h"

namespace stepwell {
namespace poly {
namespace {

Tree load_tree(const State& state, const std::string& path) {
  const std::string text = read_file(path, size_t{1} << 20);
  if (text.starts_with(schedule_header_start) && !text.starts_with(schedule_header)) {
    throw refusal({}, "{} was saved by a newer Stepwell", path);
  }
  const isl::union_set& instances = state.tree.instances;
  isl_schedule* parsed = isl_schedule_read_from_str(instances.ctx().get(), text.c_str());
  const std::string help = "stepwell emit FILE --as schedule writes one to start from";
  if (parsed == nullptr) throw refusal({}, "{} is not a schedule tree in isl's notation", path).help(help);
  isl::schedule schedule = isl::manage(parsed);
  if (!instances.is_subset(schedule.domain())) {
    throw refusal({}, "the schedule in {} leaves out {}", path, text_of(instances.subtract(schedule.domain())))
        .help(help);
  }
  schedule = isl::manage(isl_schedule_intersect_domain(schedule.release(), instances.copy()));
  const std::optional<Tree> tree = from_isl(schedule);
  if (!tree) throw refusal({}, "the schedule in {} has nodes other than bands, sequences, sets and marks", path);
  const bool has_holes = tree->any([&](const Tree& node) {
    return std::ranges::any_of(node.members,
                               [&](const Member& member) { return !node.instances.is_subset(member.value.domain()); });
  });
  if (has_holes || !tree->instances.is_equal(instances) || !schedule.map().is_single_valued()) {
    throw refusal({}, "the schedule in {} does not give each instance exactly one time", path).help(help);
  }
  return *tree;
}

/// Nothing if isl finds no loop that carries the dependences. It looks among rational points, so strides can defeat it.
std::optional<Tree> compute_tree(const State& state, bool wants_wavefronts) {
  isl_ctx* context = state.tree.instances.ctx().get();
  // Where no outer loop is parallel, this has one loop carry every dependence, so that those inside it are: a
  // wavefront.
  isl_options_set_schedule_outer_coincidence(context, wants_wavefronts ? 1 : 0);
  isl_options_set_schedule_maximize_band_depth(context, 1);
  isl_options_set_schedule_maximize_coincidence(context, 1);
  isl_options_set_schedule_whole_component(context, 0);
  const isl::union_map& order = state.dependences->order;
  try {
    return from_isl(isl::schedule_constraints::on_domain(state.tree.instances)
                        .set_validity(order)
                        .set_coincidence(order)
                        .set_proximity(order)
                        .compute_schedule());
  } catch (const isl::exception_unknown&) {
    return wants_wavefronts ? compute_tree(state, false) : std::nullopt;
  }
}

int64_t budget_of(const std::string& text) {
  int64_t millions = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), millions);
  if (problem != std::errc() || end != text.data() + text.size() || millions < 0 || millions > 1'000'000) {
    throw refusal({}, "schedule.budget is a whole number of millions of operations, not '{}'", text);
  }
  return std::max<int64_t>(millions * 1'000'000, 1);
}

}  // namespace
}  // namespace poly

Program schedule_statements(const Program& program, PassContext& context) {
  using namespace poly;
  const auto* model = static_cast<const Model*>(program.polyhedral.get());
  if (model == nullptr || !model->state().dependences) return program;
  const auto held = model->isl()->lock();
  const std::string& saved = context.option("load");
  const int64_t budget = budget_of(context.option("budget"));
  std::optional<Tree> found;
  if (saved.empty() && context.option("reschedule") == "true" && !model->state().tree.instances.is_empty()) {
    const Origin& region = model->state().region.front();
    if (!model->isl()->within(budget, context.cancellation(), [&] { found = compute_tree(model->state(), true); })) {
      found.reset();
      context.warn(
          {region},
          "isl's scheduler used up its budget, so the loops keep their written order; schedule.budget gives it more");
    } else if (!found) {
      context.warn({region},
                   "isl's scheduler found no order for these dependences, so the loops keep their written one");
    }
  }
  return transform(program, context, [&](State& state) {
    if (!saved.empty()) found = load_tree(state, saved);
    if (found) state.tree = *found;
    classify_bands(state, state.tree, found ? Order::MayChange : Order::AsWritten, context);
    if (!state.tree.any([](const Tree& node) { return node.has_parallel_member(); })) {
      context.note({}, "no loop is parallel, so there will be no kernel");
    }
    return found ? Change::Loops : Change::Model;
  });
}

}  // namespace stepwell
