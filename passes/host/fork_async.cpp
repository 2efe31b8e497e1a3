// The statements from a producer's first production to its last reader are copied. One copy keeps only what the
// producer needs, and the other everything else, so the two run through the same loops at their own pace.

#include <algorithm>
#include <span>

#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host/handover.h"
#include "passes/host/host_passes.h"
#include "passes/host/slice.h"
#include "passes/schedule/producer.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

/// Another function must be async too, or this one cannot be. The pass starts again with that settled.
struct Revision : std::exception {
  Revision(Buffer buffer, bool is_async, Origin origin, std::string reason)
      : buffer(std::move(buffer)), is_async(is_async), origin(std::move(origin)), reason(std::move(reason)) {}

  Buffer buffer;
  bool is_async;
  Origin origin;
  std::string reason;
};

std::string last_written(const Block& block) {
  std::string name = "rest";
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (const auto* store = stmt.as<Store>()) name = store->buffer.name();
  });
  return name;
}

/// Whether a production has another in the rest of its block. Its readers keep their slot until that block's last read,
/// so the second would wait for ever.
bool is_produced_again(const Block& block, const Buffer& buffer) {
  const auto is_own = [&](const Stmt& stmt) { return produces(stmt, buffer); };
  const auto first = std::ranges::find_if(block, is_own);
  bool found = first != block.end() && any_stmt({first + 1, block.end()}, is_own);
  for (auto stmt = block.begin(); stmt != first; ++stmt)
    for_each_body(*stmt, [&](const Block& body) { found |= is_produced_again(body, buffer); });
  return found;
}

/// An async function, and the statements of its storage's block that concern it.
struct Member {
  AsyncProducer producer;
  size_t first = 0;
  size_t end = 0;
  /// How many buffers it takes to compute it, which is more than for any function that it reads.
  size_t order = 0;

  [[nodiscard]] const Buffer& buffer() const { return producer.components[0]; }
};

class Forker {
 public:
  Forker(const Program& program, const std::vector<Revision>& revisions, PassContext& context)
      : program_(program), revisions_(revisions), context_(context) {}

  Block run() { return visit(program_.body, true); }

  std::vector<std::pair<Origin, std::string>> notes;

 private:
  /// By name, for each try clones the tasks, which gives the buffers inside them new identities.
  [[nodiscard]] int slots_of(const Buffer& buffer, int asked) const {
    const auto revised = std::ranges::find(revisions_.rbegin(), revisions_.rend(), buffer.name(),
                                           [](const Revision& own) { return own.buffer.name(); });
    return revised == revisions_.rend() ? asked : revised->is_async ? 1 : 0;
  }

  std::vector<Member> members_of(const Block& block, bool is_root) {
    std::unordered_map<Buffer, AsyncProducer> stored;
    const auto offer = [&](const Buffer& buffer, int asked, const Origin& origin) {
      if (const int slots = slots_of(buffer, asked); slots > 0) stored[buffer] = {{}, slots, origin};
    };
    for (const Stmt& stmt : block) {
      if (const auto* allocate = stmt.as<Allocate>()) offer(allocate->buffer, allocate->async_slots, stmt.origin());
    }
    for (size_t i = 0; is_root && i < program_.arguments.size(); ++i)
      offer(program_.arguments[i].buffer, 0, program_.arguments[i].origin);
    std::vector<Member> members;
    const auto find = [&](const auto& self, const Stmt& stmt, size_t place) -> void {
      for_each_body(stmt, [&](const Block& body) {
        for (const Stmt& inner : body) self(self, inner, place);
      });
      const auto* produce = stmt.as<Produce>();
      auto entry = produce != nullptr ? stored.extract(produce->buffer) : decltype(stored)::node_type();
      if (!entry) return;
      entry.mapped().components = held_[produce->buffer] = components_of(*produce);
      for (const Buffer& sibling : produce->siblings) {
        if (stored.contains(sibling)) entry.mapped().slots = std::min(entry.mapped().slots, stored.at(sibling).slots);
      }
      members.push_back({entry.mapped(), place, place + 1});
    };
    for (size_t i = 0; i < block.size() && !stored.empty(); ++i) find(find, block[i], i);
    for (Member& member : members) {
      member.end = end_of_uses(block, member);
      Buffers needed(member.producer.components.begin(), member.producer.components.end());
      slice(block, needed, held_);
      member.order = needed.size();
    }
    return members;
  }

  /// A let that reads memory stays in its task, so all that could use it must be there too.
  static size_t end_of_uses(const Block& block, const Member& member) {
    size_t end = member.end;
    for (size_t i = member.first; i < block.size(); ++i)
      end = touches(block[i], member.producer.components) ? i + 1 : end;
    const auto reads = [](const Stmt& stmt) { return stmt.as<Let>() != nullptr && stmt.as<Let>()->value->has_load; };
    return std::any_of(block.begin() + member.first, block.begin() + end, reads) ? block.size() : end;
  }

  /// Launches and copies go to one device in order, so they cannot take turns with the host through a buffer.
  [[nodiscard]] bool can_be_sliced(std::span<const Stmt> statements) const {
    return !any_stmt({statements.begin(), statements.end()}, [&](const Stmt& stmt) {
      return is_gpu_loop(stmt) || stmt.as<Launch>() != nullptr || stmt.as<Copy>() != nullptr ||
             stmt.as<Fork>() != nullptr || stmt.as<Release>() != nullptr || stmt.as<Semaphore>() != nullptr ||
             (stmt.as<Acquire>() != nullptr && !held_.contains(stmt.as<Acquire>()->semaphore));
    });
  }

  Block visit(const Block& block, bool is_root = false) {
    std::vector<Member> members = members_of(block, is_root);
    std::vector<Member> beside_gpu;
    std::erase_if(members, [&](const Member& member) {
      if (can_be_sliced(std::span(block).subspan(member.first, member.end - member.first))) return false;
      if (!produces(block[member.first], member.buffer())) {
        throw Revision(member.buffer(), false, member.producer.origin,
                       "kernels run between its productions, and launches and copies keep their order; compute it at "
                       "the root, or keep its consumer on the CPU");
      }
      beside_gpu.push_back(member);
      return true;
    });
    std::ranges::sort(members, {}, [](const Member& member) { return std::pair(member.first, member.order); });
    Block out;
    auto next = members.begin();
    for (size_t i = 0; i < block.size();) {
      if (next == members.end() || next->first != i) {
        out.push_back(map_bodies(block[i++], [&](const Block& body) { return visit(body); }));
        continue;
      }
      std::vector<Member> group;
      size_t end = i + 1;
      for (; next != members.end() && next->first < end; ++next) end = std::max(end, group.emplace_back(*next).end);
      std::ranges::sort(group, {}, [](const Member& member) { return std::pair(member.order, member.first); });
      fork(group, without_declarations({block.begin() + i, block.begin() + end}, out), out);
      i = end;
    }
    for (const Member& member : beside_gpu) fork_until_read(member, out);
    return out;
  }

  /// Moves to `in_front` what all tasks can share.
  static Block without_declarations(const Block& statements, Block& in_front) {
    std::unordered_set<Var> left;
    Block rest;
    for (const Stmt& stmt : statements) {
      bool is_shared = stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr || stmt.as<Require>() != nullptr;
      for_each_expr(stmt, [&](const Expr& expr) {
        is_shared &= !any_var(expr, [&](const Var& var) { return left.contains(var); });
        // An earlier acquire may be what makes the memory safe to read.
        is_shared &= !expr->has_load;
      });
      if (!is_shared) for_each_declared_var(stmt, [&](const Var& var) { left.insert(var); });
      (is_shared ? in_front : rest).push_back(stmt);
    }
    return rest;
  }

  void fork(const std::vector<Member>& group, Block rest, Block& out) {
    Block tasks;
    for (const Member& member : group) {
      Block own = clone(split_off(member, rest));
      tasks.emplace_back(context_.derive(member.producer.origin), Task{member.buffer().name(), visit(own)});
    }
    const Origin& origin = group.front().producer.origin;
    tasks.emplace_back(context_.derive(origin), Task{last_written(rest), visit(rest)});
    for (size_t i = 0; i < group.size(); ++i) {
      std::string reason;
      append(out, connect(group[i].producer, tasks, i, context_, reason));
      notes.emplace_back(tasks[i].origin(),
                         fmt::format("{} becomes a task beside its readers; {}", group[i].buffer().name(), reason));
    }
    out.emplace_back(context_.derive(origin), Fork{std::move(tasks)});
  }

  /// Returns the member's part of the statements, and leaves them the rest.
  Block split_off(const Member& member, Block& statements) {
    const std::vector<Buffer>& components = member.producer.components;
    Buffers own_needs(components.begin(), components.end());
    statements = with_whole_productions(statements, member.buffer());
    if (is_produced_again(statements, member.buffer()))
      throw Revision(member.buffer(), false, member.producer.origin,
                     "it is computed again before its readers have ended");
    Block own = slice(statements, own_needs, held_);
    statements = with_stand_ins(statements, member.buffer());
    const Buffers written = buffers_written_in(statements);
    Buffers other_needs = written;
    std::erase_if(other_needs, [&](const Buffer& buffer) { return own_needs.contains(buffer); });
    statements = slice(statements, other_needs, held_);

    Buffers local;
    for_each_stmt(own, [&](const Stmt& stmt) {
      if (const auto* allocate = stmt.as<Allocate>()) local.insert(allocate->buffer);
      const auto* produce = stmt.as<Produce>();
      if (produce == nullptr) return;
      if (produce->buffer == member.buffer() && local.contains(member.buffer()))
        throw Revision(member.buffer(), false, member.producer.origin,
                       "its size is not known until its consumer has started");
      if (written.contains(produce->buffer) && other_needs.contains(produce->buffer))
        share(member, stmt, local.contains(produce->buffer));
    });
    return own;
  }

  /// For a function that both the member and the rest need.
  void share(const Member& member, const Stmt& production, bool is_local) {
    const Buffer& helper = production.as<Produce>()->buffer;
    const std::string reason =
        fmt::format("both {} and what runs beside it read {}", member.buffer().name(), helper.name());
    if (is_local) {
      const std::string text =
          fmt::format("{}, which is stored inside the loops that they share, so each computes its own copy", reason);
      if (notes.empty() || notes.back().second != text) notes.emplace_back(production.origin(), text);
      return;
    }
    const auto is_helper = [&](const Revision& revision) { return revision.buffer.name() == helper.name(); };
    if (std::ranges::any_of(revisions_, is_helper))
      throw Revision(member.buffer(), false, member.producer.origin, reason + ", which cannot be a task");
    throw Revision(helper, true, production.origin(), reason);
  }

  Block with_stand_ins(const Block& block, const Buffer& buffer) {
    Block out;
    for (const Stmt& stmt : block) {
      out.push_back(produces(stmt, buffer) ? stand_in_for(stmt, context_) : map_bodies(stmt, [&](const Block& body) {
        return with_stand_ins(body, buffer);
      }));
    }
    return out;
  }

  /// With kernels about, the producer runs beside what does not read it, and the join does the work of a semaphore.
  void fork_until_read(const Member& member, Block& block) {
    const auto is_production = [&](const Stmt& stmt) { return produces(stmt, member.buffer()); };
    const auto first = std::ranges::find_if(block, is_production);
    const auto others = std::find_if_not(first, block.end(), is_production);
    const Block own(first, others);
    const auto must_keep_order = [&](const Stmt& stmt) {
      const auto* produce = stmt.as<Produce>();
      if (produce == nullptr) return stmt.as<Allocate>() == nullptr && stmt.as<Require>() == nullptr;
      const Buffers written = buffers_written_in({stmt});
      return touches(stmt, member.producer.components) || std::ranges::any_of(own, [&](const Stmt& part) {
               return touches(part, {written.begin(), written.end()});
             });
    };
    const auto end = std::find_if(others, block.end(), must_keep_order);
    const auto begin = std::find_if(std::make_reverse_iterator(first), block.rend(), must_keep_order).base();
    Block around(begin, first);
    around.insert(around.end(), others, end);
    Block out(block.begin(), begin);
    const Block beside = without_declarations(around, out);
    const std::string& name = member.buffer().name();
    const Origin& origin = member.producer.origin;
    if (beside.empty() ||
        !std::ranges::all_of(beside, [](const Stmt& stmt) { return stmt.as<Produce>() != nullptr; })) {
      throw Revision(
          member.buffer(), false, origin,
          "it or its readers launch kernels, which keep their order, and no independent stage stands beside it");
    }
    out.emplace_back(context_.derive(origin),
                     Fork{{Stmt(context_.derive(origin), Task{name, own}),
                           Stmt(context_.derive(origin), Task{last_written(beside), beside})}});
    notes.emplace_back(
        out.back().origin(),
        fmt::format(
            "{} runs beside {}, and both end before its first reader, because kernels cannot wait for a semaphore",
            name, last_written(beside)));
    out.insert(out.end(), end, block.end());
    block = std::move(out);
  }

  const Program& program_;
  const std::vector<Revision>& revisions_;
  PassContext& context_;
  /// The functions that may have stand-ins.
  Components held_;
};

void check_on_host(const Block& block, const For* gpu_loop) {
  for (const Stmt& stmt : block) {
    if (gpu_loop != nullptr && is_async_storage(stmt)) {
      throw refusal(stmt.where(), "{} cannot be async inside the GPU loop {}, since tasks run on the host",
                    stmt.as<Allocate>()->buffer.name(), gpu_loop->var.name())
          .help("remove 'async'");
    }
    for_each_body(stmt, [&](const Block& body) { check_on_host(body, is_gpu_loop(stmt) ? stmt.as<For>() : gpu_loop); });
  }
}

Block without_marks(const Block& body) {
  return map_stmts(body, [](const Stmt& stmt, Block& out) {
    if (!is_async_storage(stmt)) return out.push_back(stmt);
    Allocate plain = *stmt.as<Allocate>();
    plain.async_slots = 0;
    out.push_back(stmt.rewritten(std::move(plain)));
  });
}

}  // namespace

Program fork_async(const Program& program, PassContext& context) {
  if (!any_stmt(program.body, [](const Stmt& stmt) { return is_async_storage(stmt); })) return program;
  check_on_host(program.body, nullptr);
  for (std::vector<Revision> revisions;; context.check_cancelled()) {
    Forker forker(program, revisions, context);
    try {
      const Block body = without_marks(forker.run());
      for (const Revision& revision : revisions) {
        const std::string& name = revision.buffer.name();
        revision.is_async
            ? context.note({revision.origin}, fmt::format("{} is made async too, because {}", name, revision.reason))
            : context.warn({revision.origin},
                           fmt::format("{} is computed in step with its consumer, because {}", name, revision.reason));
      }
      for (auto& [origin, message] : forker.notes) context.note({origin}, std::move(message));
      return program.with_body(body);
    } catch (const Revision& revision) {
      revisions.push_back(revision);
    }
  }
}

}  // namespace stepwell
