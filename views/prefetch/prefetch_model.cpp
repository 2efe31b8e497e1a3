#include "views/prefetch/prefetch_model.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "core/analysis/prefetch_lines.h"
#include "core/ir/evaluate.h"
#include "core/ir/traverse.h"

namespace stepwell {
namespace {

constexpr int64_t most_statements = 1'000'000;
/// For the other iterations together, so that the view keeps up with typing.
constexpr int64_t statements_for_samples = 20'000;
constexpr int64_t fewest_samples = 4;
constexpr int64_t most_samples = 48;
/// Hexagon's instruction takes a box, which this machine then fetches in its own lines.
constexpr int host_line_bytes = 64;

using Visitor = FunctionRef<void(const Block& path, std::span<const Stmt> from_here)>;

/// Each statement, with the loops, conditions and declarations that lead to it.
void visit_with_paths(const Block& block, Block& path, Visitor visit) {
  const size_t outside = path.size();
  for (size_t i = 0; i < block.size(); ++i) {
    const Stmt& stmt = block[i];
    visit(path, std::span(block).subspan(i));
    const auto* branch = stmt.as<If>();
    for_each_body(stmt, [&](const Block& body) {
      const bool is_else = branch != nullptr && &body == &branch->else_body;
      path.push_back(is_else ? stmt.rewritten(If{unary(Op::Not, branch->condition)}) : stmt);
      visit_with_paths(body, path, visit);
      path.pop_back();
    });
    if (stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr) path.push_back(stmt);
  }
  path.erase(path.begin() + outside, path.end());
}

/// The prefetch that the statement is, or guards. Null if there is none.
const Stmt* guarded_prefetch(const Stmt& stmt) {
  const auto* guard = stmt.as<If>();
  const bool is_guard = guard != nullptr && guard->then_body.size() == 1 && stmt.origin()->pass == "inject-prefetch";
  const Stmt& inner = is_guard ? guard->then_body[0] : stmt;
  return inner.as<Prefetch>() != nullptr ? &inner : nullptr;
}

bool is_gpu_loop(const Stmt& stmt) {
  return stmt.as<For>() != nullptr && stmt.as<For>()->on_gpu();
}

class AddressWalk {
 public:
  AddressWalk(const Program& program, const PrefetchSite& site, PrefetchUse& use, const Cancellation& cancellation)
      : site_(site),
        use_(use),
        cancellation_(cancellation),
        values_(param_bindings(program)),
        on_gpu_(std::ranges::any_of(site.path, is_gpu_loop)) {}

  /// Binds what is declared on the way to the site. False if this iteration does not get there.
  bool enter(FunctionRef<int64_t(const For& loop, int64_t begin, int64_t end)> index_of) {
    bool is_reached = true;
    for (const Stmt& stmt : site_.path) {
      if (const auto* let = stmt.as<Let>()) bind(*let);
      if (const auto* branch = stmt.as<If>()) is_reached &= evaluate_integer(branch->condition, values_) != 0;
      if (const auto* loop = stmt.as<For>()) {
        const int64_t begin = known(loop->range.begin);
        const int64_t end = known(loop->range.end);
        const int64_t index = index_of(*loop, begin, end);
        is_reached &= begin <= index && index < end;
        values_[loop->var] = Scalar::from_integer(types::i32, index);
      }
    }
    return is_reached;
  }

  [[nodiscard]] int64_t known(const Expr& expr) const {
    if (const std::optional<int64_t> value = evaluate_integer(expr, values_)) return *value;
    throw refusal(site_.origin->source, "the sizes around this prefetch depend on data");
  }

  void run(std::span<const Stmt> statements, bool is_fetching) {
    for (const Stmt& stmt : statements) {
      if (++use_.cost > most_statements)
        throw refusal(site_.origin->source, "one iteration of this loop is too long to draw").help("use smaller sizes");
      cancellation_.check();
      if (const auto* prefetch = stmt.as<Prefetch>()) {
        if (is_fetching) use_.fetched.insert(use_.line_of(known(prefetch->first->args[0])));
      } else if (on_gpu_ || !is_gpu_loop(stmt)) {
        if (!is_fetching) note_accesses(stmt);
        step_into(stmt, is_fetching);
      }
    }
  }

 private:
  void bind(const Let& let) {
    const std::optional<Scalar> value = evaluate(let.value, values_);
    value ? void(values_[let.var] = *value) : void(values_.erase(let.var));
  }

  void step_into(const Stmt& stmt, bool is_fetching) {
    if (const auto* let = stmt.as<Let>()) return bind(*let);
    const auto* loop = stmt.as<For>();
    const auto* branch = stmt.as<If>();
    const std::optional<int64_t> holds =
        branch != nullptr ? evaluate_integer(branch->condition, values_) : std::nullopt;
    if (holds) return run(*holds != 0 ? branch->then_body : branch->else_body, is_fetching);
    if (loop == nullptr) return for_each_body(stmt, [&](const Block& body) { run(body, is_fetching); });
    const int64_t end = known(loop->range.end);
    for (int64_t index = known(loop->range.begin); index < end; ++index) {
      values_[loop->var] = Scalar::from_integer(types::i32, index);
      run(loop->body, is_fetching);
    }
  }

  void note_accesses(const Stmt& stmt) {
    const auto touch = [&](const Expr& index) {
      const std::optional<int64_t> element = evaluate_integer(index, values_);
      use_.depends_on_data |= !element;
      if (element && use_.touched_elements.insert(*element).second) use_.touched.insert(use_.line_of(*element));
    };
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_load(expr, [&](const Expr& load) {
        if (load->buffer == use_.buffer) touch(load->args[0]);
      });
    });
    if (const auto* store = stmt.as<Store>(); store != nullptr && store->buffer == use_.buffer)
      touch(store->indices[0]);
  }

  const PrefetchSite& site_;
  PrefetchUse& use_;
  const Cancellation& cancellation_;
  Bindings values_;
  bool on_gpu_;
};

int64_t count_elements(const Program& program, const PrefetchSite& site, const Buffer& buffer,
                       const AddressWalk& walk) {
  int64_t elements = 1;
  if (const Argument* argument = program.find_argument(buffer)) {
    for (const Expr& extent : argument->extents) elements *= walk.known(extent);
  }
  for (const Stmt& stmt : site.path) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr || allocate->buffer != buffer) continue;
    for (const Range& range : allocate->shape) elements *= walk.known(range.end - range.begin);
  }
  return elements;
}

}  // namespace

std::vector<PrefetchSite> find_prefetches(const Trace& trace) {
  const auto find = [&](std::string_view name) { return std::ranges::find(trace.snapshots, name, &Snapshot::name); };
  const auto injected = find("inject-prefetch");
  const auto reduced = find("reduce-prefetch");
  if (injected == trace.snapshots.end() || reduced == trace.snapshots.end()) return {};

  // A marker says how far it looks along which loop, and only the reduced prefetch knows its target.
  std::map<Origin, std::pair<Origin, Expr>> markers;
  Block path;
  visit_with_paths(injected[-1].program.body, path, [&](const Block& around, std::span<const Stmt> rest) {
    const auto* request = rest[0].as<PrefetchRequest>();
    for (const Stmt& outer : request != nullptr && request->from ? around : Block()) {
      if (outer.as<For>() != nullptr && outer.as<For>()->var == request->from->var)
        markers[rest[0].origin()] = {outer.origin(), request->offset};
    }
  });
  if (markers.empty()) return {};
  std::map<Origin, int> line_bytes;
  for_each_stmt(reduced->program.body, [&](const Stmt& stmt) {
    if (const auto* prefetch = stmt.as<Prefetch>()) line_bytes[stmt.origin()] = prefetch->line_bytes;
  });

  std::vector<PrefetchSite> sites;
  const Stmt* last = nullptr;
  const Program& flat = trace.after("flatten-storage").program;
  visit_with_paths(flat.body, path, [&](const Block& around, std::span<const Stmt> rest) {
    const Stmt* prefetch = guarded_prefetch(rest[0]);
    if (prefetch == nullptr || std::exchange(last, prefetch) == prefetch || !markers.contains(prefetch->origin()))
      return;
    const auto& [from_origin, offset] = markers.at(prefetch->origin());
    const auto is_loop = [](const Stmt& stmt) { return stmt.as<For>() != nullptr; };
    const auto from =
        std::ranges::find_if(around, [&](const Stmt& stmt) { return is_loop(stmt) && stmt.origin() == from_origin; });
    if (from == around.end()) return;
    const int bytes = line_bytes[prefetch->origin()];
    sites.push_back({fmt::format("{} at {}", prefetch->as<Prefetch>()->first->buffer.name(),
                                 std::find_if(around.rbegin(), around.rend(), is_loop)->as<For>()->var.name()),
                     prefetch->origin(),
                     around,
                     {rest.begin(), rest.end()},
                     static_cast<size_t>(from - around.begin()),
                     offset,
                     bytes > 0 ? bytes : host_line_bytes});
  });
  return sites;
}

PrefetchUse::PrefetchUse(const Program& program, const PrefetchSite& site, const std::map<int, int64_t>& values,
                         const Cancellation& cancellation)
    : origin(site.origin) {
  Prefetch box = *guarded_prefetch(site.statements[0])->as<Prefetch>();
  box.line_bytes = site.line_bytes;
  buffer = box.first->buffer;
  line_elements = site.line_bytes / buffer.type().bytes();

  AddressWalk walk(program, site, *this, cancellation);
  is_reached = walk.enter([&](const For& loop, int64_t begin, int64_t end) {
    const int depth = static_cast<int>(loops.size());
    if (&loop == site.path[site.from].as<For>()) from = depth;
    const int64_t wish = values.contains(depth) ? values.at(depth) : begin;
    return loops.emplace_back(Loop{loop.var.name(), begin, end, std::max(begin, std::min(wish, end - 1))}).value;
  });
  offset = walk.known(site.offset);
  elements = count_elements(program, site, buffer, walk);
  row_length = std::max<int64_t>(box.strides.size() > 1 ? walk.known(box.strides[1]) : elements, 1);
  if (!is_reached) return;
  walk.run(map_stmts({site.statements[0]},
                     [&](const Stmt& stmt, Block& out) {
                       append(out, stmt.as<Prefetch>() != nullptr ? as_lines(stmt.rewritten(box), {}) : Block{stmt});
                     }),
           true);

  int depth = 0;
  has_later_iteration = walk.enter([&](const For&, int64_t, int64_t) {
    const int own = depth++;
    return loops[own].value + (own == from ? offset : 0);
  });
  if (has_later_iteration) walk.run(std::span(site.statements).subspan(1), false);
}

LineShares PrefetchUse::shares() const {
  const int64_t both = std::ranges::count_if(fetched, [&](int64_t line) { return touched.contains(line); });
  return {both, std::ssize(fetched) - both, std::ssize(touched) - both};
}

int64_t PrefetchUse::line_of(int64_t element) const {
  return (element < 0 ? element - line_elements + 1 : element) / line_elements;
}

std::string PrefetchUse::iteration(int64_t ahead) const {
  return fmt::format("{} = {}", loops[from].name, loops[from].value + ahead);
}

std::string PrefetchUse::caveat() const {
  if (!is_reached) return "A guard keeps this iteration from the prefetch.";
  if (!has_later_iteration && fetched.empty())
    return fmt::format("There is no {}, and nothing is fetched.", iteration(offset));
  if (!has_later_iteration)
    return fmt::format("There is no {}, so these lines are wasted unless another loop reads them.", iteration(offset));
  if (depends_on_data) return "Some addresses depend on data, and are not drawn, so more lines may be useful.";
  if (fetched.empty() && !touched.empty())
    return "The box leaves the buffer, so GuardWithIf drops it; Clamp would not.";
  return "";
}

PrefetchReport::PrefetchReport(const Program& program, const PrefetchSite& site, std::map<int, int64_t> values,
                               const Cancellation& cancellation)
    : use(program, site, values, cancellation) {
  const PrefetchUse::Loop& loop = use.loops[use.from];
  const int64_t count = loop.end - loop.begin;
  // The chosen iteration may be an idle one, so the first one's cost counts too.
  int64_t cost = std::max<int64_t>(use.cost, 1);
  const auto sample = [&](int64_t index) {
    if (index < loop.begin || index >= loop.end || along.contains(index)) return;
    values[use.from] = index;
    const PrefetchUse other(program, site, values, cancellation);
    cost = std::max(cost, other.cost);
    along[index] = other.shares();
  };
  along[loop.value] = use.shares();
  for (const int64_t end : {loop.begin, loop.end - 1, loop.end - 1 - use.offset}) sample(end);
  const int64_t samples = std::min(count, std::clamp(statements_for_samples / cost, fewest_samples, most_samples));
  for (int64_t i = 1; i < samples; ++i) sample(loop.begin + i * count / samples);
}

}  // namespace stepwell
