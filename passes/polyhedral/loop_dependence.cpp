#include "passes/polyhedral/loop_dependence.h"

#include <algorithm>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/polyhedral/model/affine.h"

namespace stepwell {
namespace poly {
namespace {

constexpr int64_t loop_budget = 3'000'000;

/// One load or store in the loop.
struct Touch {
  Origin origin;
  std::vector<Expr> indices;
  bool is_write = false;
  std::optional<Op> atomic;
  /// The loop itself, and those between it and the access.
  std::vector<Var> iterators;
  std::vector<Expr> conditions;
};

/// The accesses to the buffers that the loop's iterations share, with the lets of indices substituted.
class Touches {
 public:
  explicit Touches(const Stmt& loop) { visit({loop}); }

  std::vector<std::pair<Buffer, std::vector<Touch>>> by_buffer;
  /// Every variable that the loop declares.
  std::unordered_set<Var> inner;
  Prover prover;

 private:
  void visit(const Block& block) {
    for (const Stmt& original : block) {
      const Stmt stmt = map_exprs(original, [&](const Expr& expr) { return substitute(expr, lets_); });
      for_each_expr(original, [&](const Expr& expr) {
        // A loop's own bounds are read once, before it starts.
        if (!iterators_.empty())
          for_each_load(expr, [&](const Expr& read) { add(stmt, read->buffer, read->args, false); });
      });
      for_each_declared_var(stmt, [&](const Var& var) { inner.insert(var); });
      prover.learn(stmt);
      if (const auto* store = stmt.as<Store>()) add(stmt, store->buffer, store->indices, true);
      if (const auto* allocate = stmt.as<Allocate>()) own_.insert(allocate->buffer);
      if (const auto* let = stmt.as<Let>(); let != nullptr && !let->value->has_load && let->value->size < 200)
        lets_[let->var] = let->value;
      for_each_body(stmt, [&](const Block& body) { visit_body(stmt, body); });
    }
  }

  void visit_body(const Stmt& stmt, const Block& body) {
    const size_t conditions = conditions_.size();
    const auto* loop = stmt.as<For>();
    if (loop != nullptr) {
      iterators_.push_back(loop->var);
      add_bound(loop->range.begin, Op::Max, [&](const Expr& low) { return less_equal(low, loop->var); });
      add_bound(loop->range.end, Op::Min, [&](const Expr& end) { return less(loop->var, end); });
    }
    if (const auto* branch = stmt.as<If>())
      add_bound(&body == &branch->then_body ? branch->condition : negate(branch->condition), Op::And, std::identity());
    visit(body);
    conditions_.resize(conditions);
    if (loop != nullptr) iterators_.pop_back();
  }

  /// Each part of a chain is a condition of its own, so that one which is not affine does not cost the others.
  void add_bound(const Expr& bound, Op chain, FunctionRef<Expr(const Expr&)> condition) {
    if (bound->op != chain) return conditions_.push_back(condition(bound));
    for (const Expr& part : bound->args) add_bound(part, chain, condition);
  }

  void add(const Stmt& stmt, const Buffer& buffer, Exprs indices, bool is_write) {
    if (own_.contains(buffer)) return;
    const auto [place, is_new] = places_.emplace(buffer, by_buffer.size());
    if (is_new) by_buffer.emplace_back(buffer, std::vector<Touch>());
    Touch touch{stmt.origin(), indices,    is_write, is_write ? stmt.as<Store>()->atomic : std::nullopt,
                iterators_,    conditions_};
    for (Expr& index : touch.indices) index = simplify(substitute(index, lets_));
    by_buffer[place->second].second.push_back(std::move(touch));
  }

  Substitution lets_;
  std::vector<Var> iterators_;
  std::vector<Expr> conditions_;
  std::unordered_set<Buffer> own_;
  std::unordered_map<Buffer, size_t> places_;
};

/// From an iteration of the loop to the elements that one access may touch in it.
struct Footprint {
  const Touch* touch;
  isl::map elements;
  /// Why it may hold more than is touched; empty if it is exact.
  std::string doubt;
};

class DependenceFinder {
 public:
  DependenceFinder(const Program& program, isl::ctx context, const Stmt& loop, std::span<const Expr> known)
      : program_(program), context_(context), var_(loop.as<For>()->var), touches_(loop), known_(known) {
    for (const Expr& condition : known) touches_.prover.assume(condition);
  }

  std::optional<LoopDependence> find() {
    std::optional<LoopDependence> doubtful;
    for (auto& [buffer, touches] : touches_.by_buffer) {
      const auto is_like_first = [&](const Touch& touch) { return touch.atomic && touch.atomic == touches[0].atomic; };
      if (std::ranges::none_of(touches, &Touch::is_write) || std::ranges::all_of(touches, is_like_first)) continue;
      give_one_rank(buffer, touches);
      if (are_in_own_rows(touches)) continue;
      std::optional<LoopDependence> found = find_among(buffer, touches);
      if (found && found->is_certain) return found;
      if (!doubtful) doubtful = std::move(found);
    }
    return doubtful;
  }

 private:
  /// An argument may be indexed both by coordinates and by offsets.
  void give_one_rank(const Buffer& buffer, std::vector<Touch>& touches) const {
    const auto has_first_rank = [&](const Touch& touch) { return touch.indices.size() == touches[0].indices.size(); };
    if (std::ranges::all_of(touches, has_first_rank)) return;
    const std::vector<Expr>& extents = program_.find_argument(buffer)->extents;
    for (Touch& touch : touches) {
      Expr offset = 0;
      for (size_t d = touch.indices.size(); d-- > 0;)
        offset = (d + 1 < touch.indices.size() ? offset * extents[d] : 0) + touch.indices[d];
      touch.indices = {simplify(offset)};
    }
  }

  /// `i*n + j` with a run-time `n` is not affine, but its iterations are apart if every `j` is from 0 to n - 1.
  [[nodiscard]] bool are_in_own_rows(const std::vector<Touch>& touches) const {
    const auto varies = [&](const Expr& expr) {
      return expr->has_load || any_var(expr, [&](const Var& var) { return touches_.inner.contains(var); });
    };
    for (size_t d = 0; d < touches[0].indices.size(); ++d) {
      const Linear first(touches[0].indices[d]);
      for (const auto& [row, factor] : first.terms) {
        if (row->op != Op::Mul || factor != 1) continue;
        const size_t own = row->args[0]->var == var_ ? 0 : 1;
        if (row->args[own]->var != var_ || varies(row->args[1 - own])) continue;
        Linear fixed;
        for (const auto& [atom, coefficient] : first.terms) fixed.add_term(atom, varies(atom) ? 0 : coefficient);
        const auto is_within_row = [&](const Expr& column) {
          return touches_.prover.less_equal(0, column) && touches_.prover.less_equal(column + 1, row->args[1 - own]);
        };
        for (const int start : {0, static_cast<int>(first.constant)}) {
          const auto fits = [&](const Touch& touch) {
            return is_within_row(simplify(touch.indices[d] - row - fixed.to_expr() - start));
          };
          if (std::ranges::all_of(touches, fits)) return true;
        }
      }
    }
    return false;
  }

  Footprint footprint_of(const Touch& touch) {
    std::vector<Var> coordinates = touch.iterators;
    for (size_t d = 0; d < touch.indices.size(); ++d) coordinates.emplace_back("e");
    const auto count = static_cast<unsigned>(coordinates.size());
    const isl::space space = isl::space::unit(context_).add_unnamed_tuple(count);
    const AffineReader reader(parameters_, touches_.inner, space, coordinates);
    isl::set points = isl::set::universe(space);
    std::string doubt;
    for (const Expr& condition : known_) points = points.intersect(reader.condition(condition).value_or(points));
    for (const Expr& condition : touch.conditions) {
      const std::optional<isl::set> holds = reader.condition(condition);
      if (holds) points = points.intersect(*holds);
      if (!holds) doubt = "a bound or a condition around it is not affine";
    }
    for (size_t d = 0; d < touch.indices.size(); ++d) {
      const std::optional<isl::pw_aff> index = reader.value(touch.indices[d]);
      if (index)
        points = points.intersect(index->eq_set(coordinate(space, static_cast<int>(touch.iterators.size() + d))));
      if (!index) doubt = "its subscript is not affine";
    }
    isl_set* outer = isl_set_project_out(points.release(), isl_dim_set, 1, touch.iterators.size() - 1);
    return {&touch,
            coalesced(isl::manage(isl_map_move_dims(isl_map_from_range(outer), isl_dim_in, 0, isl_dim_out, 0, 1))),
            doubt};
  }

  std::optional<LoopDependence> find_among(const Buffer& buffer, const std::vector<Touch>& touches) {
    std::vector<Footprint> footprints;
    for (const Touch& touch : touches) {
      const Footprint own = footprint_of(touch);
      const auto repeats = [&](const Footprint& other) {
        return other.touch->is_write == touch.is_write && other.touch->atomic == touch.atomic &&
               other.doubt == own.doubt && truth(isl_map_plain_is_equal(other.elements.get(), own.elements.get()));
      };
      if (std::ranges::none_of(footprints, repeats)) footprints.push_back(own);
    }
    std::optional<LoopDependence> doubtful;
    // A value that flows from one iteration to another is the witness that says most.
    for (const auto& [writes_first, writes_later] : {std::pair(true, false), {false, true}, {true, true}}) {
      for (const Footprint& first : footprints) {
        for (const Footprint& later : footprints) {
          if (first.touch->is_write != writes_first || later.touch->is_write != writes_later) continue;
          if (first.touch->atomic && first.touch->atomic == later.touch->atomic) continue;
          std::optional<LoopDependence> found = find_between(buffer, first, later);
          if (found && found->is_certain) return found;
          if (!doubtful) doubtful = std::move(found);
        }
      }
    }
    return doubtful;
  }

  std::optional<LoopDependence> find_between(const Buffer& buffer, const Footprint& first, const Footprint& later) {
    // Its points are an element, the earlier iteration, and the later one.
    isl::set clashes = first.elements.reverse().range_product(later.elements.reverse()).wrap().flatten();
    const int rank = static_cast<int>(first.touch->indices.size());
    clashes = clashes.intersect(coordinate(clashes.space(), rank).lt_set(coordinate(clashes.space(), rank + 1)));
    if (clashes.is_empty()) return std::nullopt;
    LoopDependence found{.statements = {first.touch->origin, later.touch->origin}};
    const auto verb = [](const Footprint& side) { return side.touch->is_write ? "written" : "read"; };
    if (const Footprint& vague = first.doubt.empty() ? later : first; !vague.doubt.empty()) {
      found.witness =
          fmt::format("an element of {} that is {} in one iteration may be {} in a later one: on line {}, {}",
                      buffer.name(), verb(first), verb(later), vague.touch->origin->source.line, vague.doubt);
      return found;
    }
    const isl::set now = clashes.intersect_params(parameters_.at_values(context_, param_bindings(program_)));
    found.is_certain = !now.is_empty();
    const std::vector<int64_t> point = earliest(found.is_certain ? now : clashes, rank);
    std::vector<std::string> subscripts;
    for (int d = rank; d-- > 0;) subscripts.push_back(std::to_string(point[d]));
    const bool is_cell = rank == 0 || (rank == 1 && is_constant(first.touch->indices[0], 0) &&
                                       program_.find_argument(buffer) == nullptr);
    found.witness =
        fmt::format("{0}{1} is {2} at {3}={4} and {5} at {3}={6}{7}", buffer.name(),
                    is_cell ? "" : "[" + join(subscripts, ", ") + "]", verb(first), var_.name(), point[rank],
                    verb(later), point[rank + 1], found.is_certain ? "" : ", for other values of the arguments");
    return found;
  }

  /// The point with the first iterations, if there is a first.
  static std::vector<int64_t> earliest(const isl::set& clashes, int rank) {
    isl::set points = clashes.project_out_all_params();
    for (int step = 0; step < rank + 2; ++step) {
      const int d = (rank + step) % (rank + 2);
      const isl::val least = points.dim_min_val(d);
      if (least.is_int())
        points = points.intersect(coordinate(points.space(), d).eq_set(number(points.space(), integer_of(least))));
    }
    return coordinates_of(points.sample_point());
  }

  const Program& program_;
  isl::ctx context_;
  Var var_;
  Touches touches_;
  std::span<const Expr> known_;
  Parameters parameters_;
};

}  // namespace
}  // namespace poly

LoopAnalyser::LoopAnalyser(const Program& program, Cancellation cancellation)
    : program_(program), cancellation_(std::move(cancellation)), isl_(std::make_unique<poly::Isl>()) {}

LoopAnalyser::~LoopAnalyser() = default;

namespace {

/// False if the search spends its budget, or meets a number past 32 bits.
bool finishes(const poly::Isl& isl, const Cancellation& cancellation, FunctionRef<void()> search) {
  try {
    return isl.within(poly::loop_budget, cancellation, search);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::Budget) throw;
    return false;
  }
}

}  // namespace

std::optional<LoopDependence> LoopAnalyser::carried_by(const Stmt& loop, std::span<const Expr> known) const {
  std::optional<LoopDependence> found;
  const auto search = [&] { found = poly::DependenceFinder(program_, isl_->context(), loop, known).find(); };
  if (finishes(*isl_, cancellation_, search)) return found;
  return LoopDependence{"isl could not rule one out within its budget and 32 bits"};
}

std::optional<int64_t> LoopAnalyser::badly_covered(const LoopRequest& request, std::optional<int64_t> trips) const {
  using namespace poly;
  std::optional<int64_t> bad = trips.value_or(1);
  const auto search = [&] {
    const Var count("count");
    const Var iteration("iteration");
    const Var id("id");
    const Var other("other");
    const isl::space space = isl::space::unit(isl_->context()).add_unnamed_tuple(4);
    Parameters parameters;
    const std::unordered_set<Var> inner = {count, iteration, id, other};
    const AffineReader reader(parameters, inner, space, {count, iteration, id, other});
    const auto at = [&](const Expr& function, const Var& var) {
      return function ? substitute(function, {{request.argument, var}}) : var;
    };
    const auto reaches = [&](const Var& var) {
      return reader.condition(both(both(less_equal(0, var), less(var, at(request.bound, count))),
                                   binary(Op::Eq, at(request.map, var), iteration)));
    };
    const std::optional<isl::set> once = reaches(id);
    if (!once) return;
    Expr is_wanted = both(less_equal(0, iteration), less(iteration, count));
    if (trips) is_wanted = both(is_wanted, binary(Op::Eq, count, static_cast<int>(*trips)));
    const auto without_ids = [](const isl::set& set) {
      return isl::manage(isl_set_project_out(set.copy(), isl_dim_set, 2, 2));
    };
    const isl::set wanted = without_ids(reader.condition(is_wanted).value());
    const isl::set twice = once->intersect(reaches(other).value()).intersect(reader.condition(less(id, other)).value());
    const isl::set wrong = wanted.subtract(without_ids(*once)).unite(wanted.intersect(without_ids(twice)));
    bad = wrong.is_empty() ? std::nullopt : std::optional(integer_of(wrong.dim_min_val(0)));
  };
  static_cast<void>(finishes(*isl_, cancellation_, search));
  return bad;
}

}  // namespace stepwell
