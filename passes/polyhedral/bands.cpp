#include "passes/polyhedral/bands.h"

#include "core/analysis/linear.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

class Classifier {
 public:
  Classifier(const State& state, Order order) : scop_(*state.scop), dependences_(*state.dependences), order_(order) {}

  /// `open` are the dependences that the loops outside leave in one iteration, and `outside` gives those iterations.
  void classify(Tree& node, const isl::union_map& open, isl::union_map outside) {
    outside = outside.intersect_domain(node.instances);
    if (node.is_band()) return classify_band(node, open, outside);
    if (node.children.empty()) {
      if (!open.is_empty()) throw broken(open);
      if (!outside.is_injective())
        throw refusal({}, "the schedule gives two instances of {} the same time",
                      scop_.statements[node.statements()[0]].name);
    }
    isl::union_set earlier = isl::union_set::empty(open.ctx());
    for (Tree& child : node.children) {
      const isl::union_map from_child = open.intersect_domain(child.instances);
      if (const isl::union_map back = from_child.intersect_range(earlier); !back.is_empty()) throw broken(back);
      classify(child, from_child.intersect_range(child.instances), outside);
      earlier = earlier.unite(child.instances);
    }
  }

  std::vector<Remark> remarks;

 private:
  [[nodiscard]] Error broken(const isl::union_map& pairs) const {
    return refusal({}, "the schedule breaks a dependence: {}", witness(scop_, dependences_, pairs));
  }

  void classify_band(Tree& band, isl::union_map open, isl::union_map outside) {
    std::vector<Member> candidates = std::exchange(band.members, {});
    const isl::union_map at_start = open;
    auto next = candidates.begin();
    for (; next != candidates.end(); ++next) {
      Member member = *next;
      // A loop of one iteration orders nothing.
      if (outside.reverse().apply_range(as_map(member.value)).is_single_valued()) continue;
      const bool must_stay_outside =
          order_ == Order::AsWritten && band.is_band() && band.members[0].role == LoopRole::Sequential;
      const isl::union_map backwards = falling_on(at_start, member);
      if (!backwards.is_empty() && !band.is_band()) throw broken(backwards);
      if (!backwards.is_empty() || must_stay_outside) break;
      const isl::union_map carried = rising_on(at_start, member);
      member.role = carried.is_empty() ? LoopRole::Parallel : LoopRole::Sequential;
      if (member.name.empty()) name(member, band);
      explain(member, band, carried, rising_on(open, member));
      open = equal_on(open, member);
      outside = with_coordinate(outside, member.value);
      band.members.push_back(std::move(member));
    }
    if (next != candidates.end())
      band.children = {Tree{band.instances, {next, candidates.end()}, std::move(band.children)}};
    band.is_permutable = true;
    classify(band.children[0], open, outside);
    if (!band.is_band()) band = Tree(std::move(band.children[0]));
  }

  /// After the loop of the source that it is, in the deepest statement in which it varies.
  void name(Member& member, const Tree& band) const {
    std::vector<const Loop*> loops;
    int64_t direction = 1;
    size_t depth = 0;
    for (const int index : band.statements()) {
      const Statement& statement = scop_.statements[index];
      const Expr value = expr_in(scop_, member, statement);
      std::vector<const Loop*> own;
      for (const int loop : statement.loops) {
        if (uses(value, scop_.loops[loop].iterator)) own.push_back(&scop_.loops[loop]);
      }
      if (own.empty() || statement.loops.size() < depth) continue;
      depth = statement.loops.size();
      loops = own;
      direction = Linear(value).coefficient_of(own[0]->iterator);
    }
    // A parallel loop may as well run upwards.
    if (loops.size() == 1 && direction < 0 && member.role == LoopRole::Parallel) {
      member.value = isl::manage(isl_union_pw_aff_neg(member.value.release()));
      direction = 1;
    }
    const Origin& parent = loops.empty() ? deepest_statement(scop_, band).origin : loops[0]->origin;
    member.origin = made_for(parent, "schedule");
    member.name = loops.size() != 1 ? "wave" : loops[0]->iterator.name() + (direction < 0 ? ".neg" : "");
  }

  /// `its_own` are the carried dependences that the band's earlier loops do not carry already.
  void explain(const Member& member, const Tree& band, const isl::union_map& carried, const isl::union_map& its_own) {
    const Statement& statement = deepest_statement(scop_, band);
    const std::string value = brief(expr_in(scop_, member, statement));
    const std::string loop =
        value == member.name ? "the loop over " + value
                             : fmt::format("the loop over {}, which is {} in {},", member.name, value, statement.name);
    std::string message = member.role == LoopRole::Parallel
                              ? fmt::format("{} is parallel: no dependence joins two of its iterations", loop)
                              : fmt::format("{} stays sequential, because of a dependence: {}", loop,
                                            witness(scop_, dependences_, its_own.is_empty() ? carried : its_own));
    remarks.push_back({Severity::Note, std::move(message), {}, {member.origin}});
  }

  const Scop& scop_;
  const Dependences& dependences_;
  Order order_;
};

}  // namespace

void classify_bands(const State& state, Tree& tree, Order order, PassContext& context) {
  if (tree.instances.is_empty()) return;
  Classifier classifier(state, order);
  classifier.classify(tree, state.dependences->order, to_nothing(tree.instances));
  for (Remark& remark : classifier.remarks) context.note(std::move(remark.subjects), std::move(remark.message));
}

}  // namespace stepwell::poly
