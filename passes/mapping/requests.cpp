#include "passes/mapping/requests.h"

#include <algorithm>
#include <ranges>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/mapping/nests.h"

namespace stepwell::mapping {
namespace {

/// Nothing stands for `auto`.
using Places = std::map<std::string, std::optional<Processor>>;

Places parse_places(std::string text) {
  std::erase(text, ' ');
  std::ranges::replace(text, ',', ';');
  Places places;
  for (const auto part : std::views::split(text, ';')) {
    const std::string entry(part.begin(), part.end());
    if (entry.empty()) continue;
    const size_t colon = std::min(entry.find(':'), entry.size());
    std::string place = entry.substr(std::min(colon + 1, entry.size()));
    std::ranges::replace(place, '_', '.');
    if (place != "auto" && !parse_processor(place)) {
      throw refusal({}, "'{}' in assign-processors.loops does not give a loop a place", entry)
          .help("write LOOP:PLACE, where a place is block.x, y or z, thread.x, y or z, sequential or auto");
    }
    const size_t start = entry.starts_with('%') ? 1 : 0;
    if (!places.emplace(entry.substr(start, colon - start), parse_processor(place)).second)
      throw refusal({}, "assign-processors.loops places {} twice", entry.substr(0, colon));
  }
  return places;
}

std::optional<int> parse_count(PassContext& context, const char* key) {
  const std::string& text = context.option(key);
  if (text.empty()) return std::nullopt;
  if (text.size() != 1 || text[0] < '0' || text[0] > '3')
    throw refusal({}, "assign-processors.{} is a number from 0 to 3, not '{}'", key, text);
  return text[0] - '0';
}

class Requester {
 public:
  explicit Requester(PassContext& context) : context_(context) {}

  Stmt place(const Stmt& stmt, std::optional<Processor> processor) {
    const For& loop = *stmt.as<For>();
    if (processor && processor->kind != LoopKind::Serial && loop.kind != LoopKind::Parallel) {
      const std::vector<MappedLoop>& known = context_.loop_facts();
      const auto facts = std::ranges::find(known, stmt.origin(), &MappedLoop::origin);
      throw refusal(stmt.where(), "{} cannot go on {}, because its iterations must run in order", loop.var.name(),
                    to_string(*processor))
          .note(facts != known.end() && !facts->dependence.empty() ? facts->dependence
                                                                   : "find-parallel-loops has not proved it parallel")
          .help("keep it sequential, or write it as an scf.parallel if you know better");
    }
    return stmt.rewritten(with_request(loop, [&](LoopRequest& request) {
      request.processor = processor;
      request.map = request.bound = {};
    }));
  }

  /// The first loops of each outermost nest go on x, y and z of the grid, the next on those of the block, and the rest
  /// stay in order.
  Block place_nests(const Block& block, int block_dims, int thread_dims) {
    std::vector<Processor> places;
    places.reserve(block_dims + thread_dims);
    for (int d = 0; d < block_dims + thread_dims; ++d)
      places.push_back(
          {d < block_dims ? LoopKind::GpuBlock : LoopKind::GpuThread, d < block_dims ? d : d - block_dims});
    Block out;
    for (const Stmt& stmt : block) {
      if (stmt.as<For>() == nullptr) {
        out.push_back(stmt.as<If>() == nullptr ? stmt : map_bodies(stmt, [&](const Block& body) {
          return place_nests(body, block_dims, thread_dims);
        }));
      } else if (!places.empty()) {
        out.push_back(place_perfectly(stmt, places));
      } else {
        const Stmt only(context_.derive(stmt.origin()),
                        For{Var("bx"), {0, 1}, LoopKind::Parallel, 0, in_order({stmt})});
        out.push_back(place(only, Processor{LoopKind::GpuBlock, 0}));
      }
    }
    return out;
  }

 private:
  Stmt place_perfectly(const Stmt& stmt, std::span<const Processor> places) {
    const auto place_inner = [&](Block body) {
      if (places.size() == 1) return in_order(body);
      const auto work = std::ranges::find_if(body, [](const Stmt& inner) { return inner.as<Let>() == nullptr; });
      if (work == body.end() || work + 1 != body.end() || work->as<For>() == nullptr) {
        throw refusal(stmt.where(), "block-dims and thread-dims need {} perfectly nested in {}",
                      count_of(std::ssize(places) - 1, "more loop"), stmt.as<For>()->var.name())
            .help("ask for fewer, or place the loops by name with assign-processors.loops");
      }
      body.back() = place_perfectly(body.back(), places.subspan(1));
      return body;
    };
    return place(map_bodies(stmt, place_inner), places[0]);
  }

  Block in_order(const Block& block) {
    return map_stmts(block, [&](const Stmt& stmt, Block& out) {
      const bool is_parallel = stmt.as<For>() != nullptr && stmt.as<For>()->kind == LoopKind::Parallel;
      out.push_back(is_parallel ? place(stmt, Processor()) : stmt);
    });
  }

  PassContext& context_;
};

}  // namespace

Block with_requested_places(const Block& body, PassContext& context) {
  Requester requester(context);
  const std::optional<int> block_dims = parse_count(context, "block-dims");
  const std::optional<int> thread_dims = parse_count(context, "thread-dims");
  const Block nests =
      block_dims || thread_dims ? requester.place_nests(body, block_dims.value_or(1), thread_dims.value_or(1)) : body;
  const Places places = parse_places(context.option("loops"));
  std::vector<std::string> names;
  for (const MappedLoop& loop : context.loop_facts()) names.push_back(loop.name);
  // A loop with a step answers to the name of its index too.
  const auto place_of = [&](const std::string& name) {
    const auto found = places.find(name);
    return found != places.end() || !name.ends_with(".id") ? found : places.find(name.substr(0, name.size() - 3));
  };
  for (auto place = places.begin(); place != places.end(); ++place) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return place_of(name) == place; })) continue;
    const std::string suggestion = did_you_mean(place->first, names);
    throw refusal({}, "assign-processors.loops names '{}', and there is no such loop", place->first)
        .help(!suggestion.empty() || names.empty() ? suggestion : "the loops are " + list_of(names));
  }
  return map_stmts(nests, [&](const Stmt& stmt, Block& out) {
    const auto* loop = stmt.as<For>();
    const auto place =
        loop != nullptr && std::ranges::count(names, loop->var.name()) > 0 ? place_of(loop->var.name()) : places.end();
    out.push_back(place == places.end() ? stmt : requester.place(stmt, place->second));
  });
}

}  // namespace stepwell::mapping
