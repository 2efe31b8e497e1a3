// The passes that take a flat box to the instructions of one target.

#include <algorithm>

#include "core/analysis/prefetch_lines.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "passes/host/host_passes.h"
#include "passes/schedule/iterations.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

struct PrefetchTarget {
  const char* name;
  int dimensions;
  /// 0 if one instruction takes a whole box.
  int line_bytes;
};

constexpr PrefetchTarget gpu_target = {"a GPU", 1, 128};

PrefetchTarget host_target(const std::string& option) {
  return option == "arm"       ? PrefetchTarget{"Arm", 1, 32}
         : option == "hexagon" ? PrefetchTarget{"Hexagon", 2, 0}
                               : PrefetchTarget{"x86", 1, 64};
}

bool is_prefetch(const Stmt& stmt) {
  return stmt.as<Prefetch>() != nullptr;
}

using Lowering = FunctionRef<Block(const Stmt& prefetch, const Prover& prover, bool on_gpu)>;

Block lower_each(const Block& block, Prover& prover, bool on_gpu, Lowering lower) {
  Block out;
  for (const Stmt& stmt : block) {
    // Where inject-prefetch was skipped.
    if (stmt.as<PrefetchRequest>() != nullptr) continue;
    prover.learn(stmt);
    const auto* prefetch = stmt.as<Prefetch>();
    if (prefetch != nullptr &&
        (prefetch->first->args.size() != 1 || prefetch->strides.size() != prefetch->extents.size())) {
      throw refusal(stmt.where(), "this prefetch is not flat")
          .help("resume earlier, with 'next flatten-storage' in the first line");
    }

    append(out, prefetch != nullptr ? lower(stmt, prover, on_gpu) : Block{map_bodies(stmt, [&](const Block& body) {
             const Prover::Scope scope(prover);
             assume_entry(stmt, body, prover);
             return lower_each(body, prover, on_gpu || is_gpu_loop(stmt), lower);
           })});
  }
  return out;
}

Program lower_each(const Program& program, Lowering lower) {
  if (!holds_any<Prefetch, PrefetchRequest>(program.body)) return program;
  Prover prover(program);
  return program.with_body(lower_each(program.body, prover, false, lower));
}

/// A prefetch, or guards and loops around nothing else.
bool only_prefetches(const Stmt& stmt) {
  const auto does_more = [](const Stmt& own) {
    return !is_prefetch(own) && own.as<If>() == nullptr && own.as<Let>() == nullptr &&
           as_loop(own, LoopKind::Serial) == nullptr;
  };
  return !any_stmt({stmt}, does_more) && holds_any<Prefetch>({stmt});
}

/// Whether the prefetch uses what `earlier` declares, or has to wait for it.
bool must_follow(const Stmt& prefetch, const Stmt& earlier) {
  if (earlier.as<Require>() != nullptr || earlier.as<Acquire>() != nullptr || only_prefetches(earlier)) return true;
  const auto* let = earlier.as<Let>();
  const auto* allocate = earlier.as<Allocate>();
  return any_stmt({prefetch}, [&](const Stmt& stmt) {
    bool depends = false;
    for_each_expr(stmt, [&](const Expr& expr) {
      depends |= let != nullptr && uses(expr, let->var);
      for_each_load(expr, [&](const Expr& read) {
        const bool is_address = is_prefetch(stmt) && read.same_as(stmt.as<Prefetch>()->first);
        depends |= !is_address || (allocate != nullptr && allocate->buffer == read->buffer);
      });
    });
    return depends;
  });
}

Block hoisted(const Block& block, PassContext& context) {
  Block out;
  for (const Stmt& stmt : block) {
    if (!only_prefetches(stmt)) {
      out.push_back(map_bodies(stmt, [&](const Block& body) { return hoisted(body, context); }));
      continue;
    }
    const auto place =
        std::find_if(out.rbegin(), out.rend(), [&](const Stmt& earlier) { return must_follow(stmt, earlier); });
    if (place != out.rbegin()) {
      context.note({stmt.origin()}, fmt::format("this moves in front of {}, so that its lines have longer to arrive",
                                                count_of(place - out.rbegin(), "statement")));
    }
    out.insert(place.base(), stmt);
  }
  return out;
}

}  // namespace

Program reduce_prefetch(const Program& program, PassContext& context) {
  for_each_stmt(program.body, [&](const Stmt& stmt) {
    if (stmt.as<PrefetchRequest>() != nullptr) context.note({stmt.origin()}, "this marker never got a box, so it goes");
  });
  return lower_each(program, [&](const Stmt& stmt, const Prover& prover, bool on_gpu) {
    const auto [name, dimensions, line_bytes] = on_gpu ? gpu_target : host_target(context.option("target"));
    Block runs = as_runs(stmt, dimensions, line_bytes, prover);
    int loops = 0;
    for_each_stmt(runs, [&](const Stmt& own) { loops += own.as<For>() != nullptr ? 1 : 0; });
    context.note({stmt.origin()},
                 fmt::format("{} fetches {}, {}", name,
                             line_bytes == 0 ? "a box of two dimensions at once"
                                             : fmt::format("dense runs, in lines of {} bytes", line_bytes),
                             loops == 0 ? "and this is one already"
                                        : fmt::format("so this gets {} around it", count_of(loops, "loop"))));
    return runs;
  });
}

Program split_prefetch(const Program& program, PassContext& context) {
  return lower_each(program, [&](const Stmt& stmt, const Prover& prover, bool) {
    const Prefetch& prefetch = *stmt.as<Prefetch>();
    if (prefetch.line_bytes == 0) {
      context.note({stmt.origin()}, "the target takes this box in one instruction, so it stays whole");
      return Block{stmt};
    }
    const Buffer& buffer = prefetch.first->buffer;
    context.note({stmt.origin()},
                 fmt::format("a line of {} bytes holds {} elements of {}, so there is one prefetch for each line from "
                             "the first element's to the last's",
                             prefetch.line_bytes, prefetch.line_bytes / buffer.type().bytes(), buffer.name()));
    return as_lines(stmt, prover);
  });
}

Program hoist_prefetch(const Program& program, PassContext& context) {
  if (!holds_any<Prefetch>(program.body)) return program;
  return program.with_body(hoisted(program.body, context));
}

}  // namespace stepwell
