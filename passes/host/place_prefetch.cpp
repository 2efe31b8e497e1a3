#include <algorithm>
#include <ranges>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host/host_passes.h"

namespace stepwell {
namespace {

bool is_unplaced(const Stmt& stmt) {
  return stmt.as<PrefetchRequest>() != nullptr && stmt.as<PrefetchRequest>()->names;
}

/// Null if there is none. Only where the request was read back from `.loop` text may `y` have become `y_2`.
template <class Tag>
Symbol<Tag> named(const std::vector<Symbol<Tag>>& symbols, const std::string& name, const Stmt& request) {
  if (const auto exact = std::ranges::find(symbols, name, &Symbol<Tag>::name); exact != symbols.end()) return *exact;
  if (request.origin()->parent != nullptr) return {};
  const auto numbered = std::ranges::find_if(symbols, [&](const Symbol<Tag>& symbol) {
    return symbol.name().starts_with(name + "_") &&
           symbol.name().find_first_not_of("0123456789", name.size() + 1) == std::string::npos;
  });
  return numbered == symbols.end() ? Symbol<Tag>() : *numbered;
}

/// A definition's own loops, outermost first, without those of the producers in it.
void list_loops(const Block& block, std::vector<Var>& loops) {
  for (const Stmt& stmt : block) {
    if (const auto* loop = stmt.as<For>()) loops.push_back(loop->var);
    if (stmt.as<Produce>() == nullptr) for_each_body(stmt, [&](const Block& body) { list_loops(body, loops); });
  }
}

class Placer {
 public:
  Placer(const Program& program, PassContext& context) : context_(context) {
    for (const Argument& argument : program.arguments) in_scope_.push_back(argument.buffer);
    for_each_stmt(program.body, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) stored_.push_back(allocate->buffer);
    });
  }

  Block visit(const Block& block) {
    const size_t outside = in_scope_.size();
    Block out;
    for (const Stmt& stmt : block) {
      if (is_unplaced(stmt)) continue;
      if (const auto* allocate = stmt.as<Allocate>()) in_scope_.push_back(allocate->buffer);
      if (const auto* produce = stmt.as<Produce>()) find_loops(*produce);
      out.push_back(map_bodies(stmt, [&](const Block& body) {
        Block placed;
        for (const Wish& wish : wishes_) {
          if (stmt.as<For>() != nullptr && wish.at == stmt.as<For>()->var) placed.push_back(place(wish));
        }
        append(placed, visit(body));
        return placed;
      }));
    }
    in_scope_.resize(outside);
    return out;
  }

 private:
  struct Wish {
    Stmt stmt;
    Var at;
    Var from;
  };

  void find_loops(const Produce& produce) {
    std::vector<Var> loops;
    for (auto stmt = produce.body.begin(); stmt != produce.body.end(); ++stmt) {
      if (!is_unplaced(*stmt)) continue;
      const PrefetchRequest::Names& names = *stmt->as<PrefetchRequest>()->names;
      const auto later = std::find_if(stmt + 1, produce.body.end(), [&](const Stmt& other) {
        return is_unplaced(other) && other.as<PrefetchRequest>()->names->buffer == names.buffer;
      });
      if (later != produce.body.end()) {
        context_.note({stmt->origin()}, fmt::format("this prefetch of {} gives way to the later one, on line {}",
                                                    names.buffer, later->where().line));
        continue;
      }
      if (loops.empty()) list_loops(produce.body, loops);
      const Wish& wish = wishes_.emplace_back(
          Wish{*stmt, loop_named(names.at, loops, *stmt, produce), loop_named(names.from, loops, *stmt, produce)});
      if (std::ranges::find(loops, wish.from) <= std::ranges::find(loops, wish.at)) continue;
      throw refusal(stmt->where(), "a prefetch at {0} cannot look ahead along {1}, because {1} does not enclose {0}",
                    names.at, names.from)
          .help("the `from` loop is the `at` loop or one around it: swap the two, or reorder the loops");
    }
  }

  static Var loop_named(const std::string& name, const std::vector<Var>& loops, const Stmt& stmt,
                        const Produce& produce) {
    if (Var found = named(loops, name, stmt)) return found;
    std::vector<std::string> names;
    names.reserve(loops.size());
    for (const Var& loop : loops) names.push_back(loop.name());
    throw refusal(stmt.where(), "{} has no loop named {}", produce.buffer.name(), name)
        .note(names.empty() ? "it has no loops" : "its loops are " + list_of(names))
        .help(did_you_mean(name, names));
  }

  Stmt place(const Wish& wish) {
    PrefetchRequest request = *wish.stmt.as<PrefetchRequest>();
    const std::string name = request.names->buffer;
    request.buffer = named(in_scope_, name, wish.stmt);
    if (!request.buffer && !named(stored_, name, wish.stmt)) {
      throw refusal(wish.stmt.where(), "{} cannot be prefetched, because it is inlined, and so is not in memory", name)
          .help(fmt::format("prefetch what {0} reads, or give {0} storage with compute_root", name));
    }
    if (!request.buffer) {
      throw refusal(wish.stmt.where(), "{} cannot be prefetched at {}, because it is not yet allocated there", name,
                    wish.at.name())
          .help(fmt::format(
              "give {} storage outside that loop, with compute_root or store_at, or prefetch at a loop further in",
              name));
    }
    request.names.reset();
    request.from = wish.from;
    context_.note({wish.stmt.origin()},
                  fmt::format("each iteration of {} will fetch what it needs of {} further along {}", wish.at.name(),
                              name, wish.from.name()));
    return wish.stmt.rewritten(std::move(request));
  }

  PassContext& context_;
  std::vector<Buffer> in_scope_;
  /// Anywhere in the program.
  std::vector<Buffer> stored_;
  std::vector<Wish> wishes_;
};

}  // namespace

Program place_prefetch(const Program& program, PassContext& context) {
  return any_stmt(program.body, [](const Stmt& stmt) { return is_unplaced(stmt); })
             ? program.with_body(Placer(program, context).visit(program.body))
             : program;
}

}  // namespace stepwell
