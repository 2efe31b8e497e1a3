#include "passes/host/handover.h"

#include <algorithm>
#include <span>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host/slice.h"

namespace stepwell {
namespace {

/// Where the producer must now and then wait for all its slots, they have to be counted.
constexpr int most_counted_slots = 1024;

class Connector {
 public:
  Connector(const AsyncProducer& producer, PassContext& context)
      : producer_(producer), buffer_(producer.components[0]), context_(context) {}

  Block run(Block& tasks, size_t own, std::string& reason) {
    find_sites(tasks[own].as<Task>()->body, nullptr, 0);
    count_slots();
    for_each_stmt(tasks, [&](const Stmt& stmt) { stand_ins_ += is_stand_in(stmt) ? 1 : 0; });
    for (size_t i = 0; i < tasks.size(); ++i) {
      if (i != own) tasks[i] = in_readers({tasks[i]}, "")[0];
    }
    Block drains;
    tasks[own] = in_producer({tasks[own]}, drains)[0];
    const int slots = sites_.empty() ? 0 : sites_.front().slots;
    reason = slots == 0 ? "it overwrites nothing that they have yet to read, so it never waits for them"
             : slots == 1
                 ? "it has one slot, so it waits until they have read each production before it starts the next"
             : slots == most_counted_slots
                 ? "it runs ahead along its innermost loop, and waits for them at that loop's end"
                 : fmt::format("it has {} slots, so it may run {} ahead of them", slots, count_of(slots - 1, "step"));
    return std::move(declarations_);
  }

 private:
  struct Channel {
    Buffer ready;
    Buffer free;
  };
  /// One place where the function is computed.
  struct Site {
    Origin origin;
    /// The innermost loop around it, if any, and how many there are.
    const For* loop = nullptr;
    int loops = 0;
    /// Whether that loop holds another site too, whose values the slots know nothing of.
    bool has_neighbour = false;
    /// 0 if it need never wait.
    int slots = 0;
    /// The slots only tell steps of the innermost loop apart, so after that loop it waits for all of them.
    bool drains = false;
    std::vector<Channel> channels;
  };

  [[nodiscard]] bool is_stand_in(const Stmt& stmt) const {
    return stmt.as<Acquire>() != nullptr && stmt.as<Acquire>()->semaphore == buffer_;
  }
  /// Null if it stores nothing, and so has gone.
  Site* site_of(const Origin& origin) {
    const auto found = std::ranges::find(sites_, origin, &Site::origin);
    return found == sites_.end() ? nullptr : &*found;
  }

  void find_sites(const Block& block, const For* around, int loops) {
    for (const Stmt& stmt : block) {
      if (produces(stmt, buffer_)) {
        sites_.push_back({stmt.origin(), around, loops});
        continue;
      }
      const auto* loop = stmt.as<For>();
      const size_t before = sites_.size();
      for_each_body(stmt, [&](const Block& body) {
        find_sites(body, loop != nullptr ? loop : around, loops + (loop != nullptr ? 1 : 0));
      });
      for (Site& site : std::span(sites_).subspan(before))
        site.has_neighbour |= site.loop == loop && sites_.size() > before + 1;
    }
  }

  void count_slots() {
    for (Site& site : sites_) {
      const int slots = site.loops == 0 || site.has_neighbour ? 1 : producer_.slots;
      site.drains = sites_.size() > 1 || (site.loops > 1 && slots > 1);
      const bool never_waits = !site.drains && (site.loops == 0 || slots == Allocate::unlimited_slots);
      site.slots = never_waits ? 0 : std::min(slots, most_counted_slots);
    }
  }

  template <class Node>
  Stmt make(const Origin& parent, Node node) {
    return {context_.derive(parent, producer_.origin->source), std::move(node)};
  }

  Channel open_channel(Site& site, const std::string& task) {
    const auto declare = [&](const char* role, int initial) {
      const Buffer name(fmt::format("{}.{}{}", buffer_.name(), role, stand_ins_ > 1 ? "." + task : ""));
      declarations_.push_back(make(producer_.origin, Semaphore{name, initial}));
      return name;
    };
    return site.channels.emplace_back(
        Channel{declare("ready", 0), site.slots > 0 ? declare("free", site.slots) : Buffer()});
  }

  /// A task waits only just before its first read, and frees the slot straight after its last.
  Block in_readers(Block block, const std::string& task) {
    for (Stmt& stmt : block) {
      const std::string& inner = stmt.as<Task>() != nullptr ? stmt.as<Task>()->name : task;
      stmt = map_bodies(stmt, [&](const Block& body) { return in_readers(body, inner); });
    }
    const auto reads = [&](const Stmt& stmt) { return touches(stmt, producer_.components); };
    for (size_t i = 0; i < block.size(); ++i) {
      if (!is_stand_in(block[i])) continue;
      const Origin site = block[i].origin()->parent;
      block.erase(block.begin() + i);
      const auto first = std::find_if(block.begin() + i, block.end(), reads) - block.begin();
      if (first == std::ssize(block) || site_of(site) == nullptr) {
        --i;
        continue;
      }
      const Channel channel = open_channel(*site_of(site), task);
      if (channel.free)
        block.insert(std::find_if(block.rbegin(), block.rend(), reads).base(), make(site, Release{channel.free, 1}));
      block.insert(block.begin() + first, make(site, Acquire{channel.ready, 1}));
    }
    return block;
  }

  /// `drains` gets what belongs after the nearest loop around the block.
  Block in_producer(const Block& block, Block& drains) {
    Block out;
    for (auto stmt = block.begin(); stmt != block.end();) {
      if (!produces(*stmt, buffer_)) {
        Block after;
        out.push_back(map_bodies(*stmt, [&](const Block& body) { return in_producer(body, after); }));
        append(stmt++->as<For>() != nullptr ? out : drains, after);
        continue;
      }
      const Site& site = *site_of(stmt->origin());
      for (const Channel& channel : site.channels) {
        if (channel.free) out.push_back(make(site.origin, Acquire{channel.free, 1}));
      }
      append(out, stmt++->as<Produce>()->body);
      for (const Channel& channel : site.channels) out.push_back(make(site.origin, Release{channel.ready, 1}));
      for (const Channel& channel : site.channels) {
        if (!site.drains) break;
        append(site.loops > 0 && !site.has_neighbour ? drains : out,
               {make(site.origin, Acquire{channel.free, site.slots}),
                make(site.origin, Release{channel.free, site.slots})});
      }
    }
    return out;
  }

  const AsyncProducer& producer_;
  Buffer buffer_;
  PassContext& context_;
  std::vector<Site> sites_;
  int stand_ins_ = 0;
  Block declarations_;
};

}  // namespace

Stmt stand_in_for(const Stmt& production, PassContext& context) {
  return {context.derive(production.origin()), Acquire{production.as<Produce>()->buffer, 1}};
}

Block with_whole_productions(const Block& block, const Buffer& buffer) {
  const auto is_own = [&](const Stmt& stmt) { return produces(stmt, buffer); };
  Block out;
  for (auto stmt = block.begin(); stmt != block.end();) {
    if (!is_own(*stmt)) {
      out.push_back(map_bodies(*stmt++, [&](const Block& body) { return with_whole_productions(body, buffer); }));
      continue;
    }
    const auto end = std::find_if_not(stmt, block.end(), is_own);
    out.push_back(
        stmt->rewritten(Produce{.buffer = buffer, .body = {stmt, end}, .siblings = stmt->as<Produce>()->siblings}));
    stmt = end;
  }
  return out;
}

Block connect(const AsyncProducer& producer, Block& tasks, size_t own, PassContext& context, std::string& reason) {
  return Connector(producer, context).run(tasks, own, reason);
}

}  // namespace stepwell
