#include <algorithm>
#include <bit>
#include <limits>
#include <ranges>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/mapping/mapping_passes.h"
#include "passes/mapping/nests.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

using namespace mapping;

constexpr int warp_size = Architecture::warp_size;

/// Storage for partial results. A combiner with no known identity needs a flag for "no term yet" beside each.
struct Partials {
  Buffer values;
  Buffer is_set;
};

struct Term {
  Expr value;
  /// Null if it surely is one.
  Expr is_set;
};

Term term_in(const Partials& partials, const Expr& index) {
  return {load(partials.values, {index}), partials.is_set ? load(partials.is_set, {index}) : Expr()};
}

Expr identity_of(Op op, Type type) {
  if (type.is_float()) {
    // -0 + x is x even for x = -0, and min and max return the operand that is not NaN.
    return constant(Scalar::from_real(type, op == Op::Add   ? -0.0
                                            : op == Op::Mul ? 1
                                                            : std::numeric_limits<double>::quiet_NaN()));
  }
  const int64_t least = type.is_signed() ? static_cast<int64_t>(~uint64_t{0} << (type.bits - 1)) : 0;
  return constant(type, op == Op::Mul || op == Op::And ? 1
                        : op == Op::BitAnd             ? -1
                        : op == Op::Max                ? least
                        : op == Op::Min                ? ~least
                                                       : 0);
}

/// An atomic update wraps, where the IR's own signed sums are assumed not to overflow.
Expr combined(Op op, const Expr& a, const Expr& b) {
  const Type type = a->type;
  if (!type.is_exact() || (op != Op::Add && op != Op::Mul)) return binary(op, a, b);
  const Type bits{TypeKind::UInt, type.bits};
  return cast(type, binary(op, cast(bits, a), cast(bits, b)));
}

bool writes(const Stmt& stmt, const Buffer& cell) {
  return any_stmt({stmt},
                  [&](const Stmt& inner) { return inner.as<Store>() != nullptr && inner.as<Store>()->buffer == cell; });
}

/// Lowers the one update of one reduction.
class Reducer {
 public:
  Reducer(const Stmt& cell, PassContext& context) : cell_(cell.as<Allocate>()->buffer), context_(context) {}

  /// Takes what follows the cell's declaration in its block. `kernel` is the nest that this block is in, if any.
  Block lower(const Block& block, const Stmt* kernel) {
    Block out;
    for (const Stmt& stmt : block) {
      const auto* loop = stmt.as<For>();
      if (!writes(stmt, cell_)) {
        out.push_back(stmt);
      } else if (const auto* store = stmt.as<Store>()) {
        out.push_back(store->atomic
                          ? stmt.rewritten(Store{cell_, {0}, combined(*store->atomic, load(cell_, {0}), store->value)})
                          : stmt);
      } else if (loop != nullptr && loop->on_gpu()) {
        find_update(stmt);
        weigh_lanes(kernel != nullptr ? *kernel : stmt);
        append(out, loop->kind == LoopKind::GpuBlock
                        ? across_blocks(stmt)
                        : across_threads(stmt, [&](const Term& term) { return fold({cell_}, 0, term); }));
      } else {
        out.push_back(map_bodies(stmt, [&](const Block& body) { return lower(body, kernel); }));
      }
    }
    return out;
  }

 private:
  using Delivery = FunctionRef<Block(const Term&)>;

  void find_update(const Stmt& nest) {
    const Let* previous = nullptr;
    int updates = 0;
    for_each_stmt({nest}, [&](const Stmt& stmt) {
      if (const auto* store = stmt.as<Store>(); store != nullptr && store->buffer == cell_) {
        update_ = store;
        origin_ = stmt.origin();
        term_ = store->atomic                                                 ? store->value
                : previous != nullptr && previous->var.type() == cell_.type() ? Expr(previous->var)
                                                                              : Expr();
        ++updates;
      }
      previous = stmt.as<Let>();
    });
    if (updates != 1 || !term_)
      throw refusal(origin_->source,
                    "a reduction needs one update in its loop: an atomic one, or one that follows the let of its term");
    std::unordered_set<Var> inner;
    for_each_stmt({nest},
                  [&](const Stmt& stmt) { for_each_declared_var(stmt, [&](const Var& var) { inner.insert(var); }); });
    if (!update_->atomic &&
        any_var(update_->value, [&](const Var& var) { return var != term_->var && inner.contains(var); })) {
      throw refusal(origin_->source, "this combiner uses a value that differs from one iteration to the next")
          .help("it may use its two arguments, and values from outside the loop");
    }
  }

  /// Shuffles need whole warps, which must not take the block past its limit.
  void weigh_lanes(const Stmt& kernel) {
    std::array<int64_t, 3> block = {1, 1, 1};
    for_each_stmt({kernel}, [&](const Stmt& stmt) {
      const auto* loop = stmt.as<For>();
      if (loop == nullptr || loop->kind != LoopKind::GpuThread) return;
      block[loop->axis] = std::max(
          block[loop->axis],
          as_integer(extent_of(loop->range)).value_or(loop->axis == 0 ? warp_size : Architecture::threads_per_block));
    });
    has_room_for_lanes_ =
        (block[0] + warp_size - 1) / warp_size * warp_size * block[1] * block[2] <= Architecture::threads_per_block;
  }

  template <class Node>
  Stmt make(Node node) {
    return {context_.derive(origin_), std::move(node)};
  }

  [[nodiscard]] Expr combine(const Expr& a, const Expr& b) const {
    if (update_->atomic) return combined(*update_->atomic, a, b);
    return map_nodes(update_->value, [&](const Expr& node) {
      return node->op == Op::Load && node->buffer == cell_ ? a : equal(node, term_) ? b : node;
    });
  }

  Partials declare(const char* suffix, const Expr& count, Memory wanted, Block& out) {
    const std::string name = cell_.name() + suffix;
    Partials partials{Buffer(name, cell_.type()), update_->atomic ? Buffer() : Buffer(name + ".set", types::boolean)};
    for (const Buffer& buffer : {partials.values, partials.is_set}) {
      if (buffer) out.push_back(make(Allocate{.buffer = buffer, .shape = {{0, count}}, .wanted = wanted}));
    }
    return partials;
  }

  Block assign(const Partials& into, const Expr& index, const Term& term) {
    Block code = {make(Store{into.values, {index}, term.value})};
    if (into.is_set) code.push_back(make(Store{into.is_set, {index}, term.is_set}));
    return code;
  }

  Block clear(const Partials& into, const Expr& index) {
    return assign(
        into, index,
        {update_->atomic ? identity_of(*update_->atomic, cell_.type()) : constant(cell_.type(), 0), boolean(false)});
  }

  Block fold(const Partials& into, const Expr& index, const Term& term) {
    const Term own = term_in(into, index);
    if (update_->atomic) return assign(into, index, {combine(own.value, term.value)});
    // A combiner may use each argument many times.
    const Var a(cell_.name() + ".a", cell_.type());
    const Var b(cell_.name() + ".b", cell_.type());
    Block code = {make(Let{a, own.value}), make(Let{b, term.value})};
    Expr value = own.is_set ? select(own.is_set, combine(a, b), b) : combine(a, b);
    if (term.is_set) value = select(term.is_set, value, a);
    append(code, assign(into, index,
                        {value, own.is_set && term.is_set ? binary(Op::Or, own.is_set, term.is_set) : boolean(true)}));
    return code;
  }

  Block with_update(const Block& block, Delivery deliver) {
    return map_stmts(block, [&](const Stmt& stmt, Block& out) {
      const auto* store = stmt.as<Store>();
      append(out, store != nullptr && store->buffer == cell_ ? deliver({term_}) : Block{stmt});
    });
  }

  /// The loops of one kind that nest directly, from this one in.
  static std::vector<const Stmt*> nest_from(const Stmt& outermost) {
    std::vector<const Stmt*> loops = {&outermost};
    for (const Block* body = &outermost.as<For>()->body; body->size() == 1; body = &loops.back()->as<For>()->body) {
      const auto* inner = body->front().as<For>();
      if (inner == nullptr || inner->kind != outermost.as<For>()->kind) break;
      loops.push_back(body->data());
    }
    return loops;
  }

  /// An iteration's number in a nest, and the number of its iterations.
  static std::pair<Expr, Expr> numbering(const std::vector<const Stmt*>& loops) {
    Expr number = 0;
    Expr count = 1;
    for (const Stmt* stmt : loops) {
      const For& loop = *stmt->as<For>();
      const Expr extent = max(extent_of(loop.range), 0);
      number = number * extent + (loop.var - loop.range.begin);
      count = count * extent;
    }
    return {simplify(number), simplify(count)};
  }

  static Stmt around(const std::vector<const Stmt*>& loops, Block body) {
    for (const Stmt* loop : std::views::reverse(loops)) body = {map_bodies(*loop, [&](const Block&) { return body; })};
    return body[0];
  }

  Block across_threads(const Stmt& nest, Delivery deliver) {
    const std::vector<const Stmt*> loops = nest_from(nest);
    const auto [thread, threads] = numbering(loops);
    Block out;
    const Partials each = declare(".partial", threads, Memory::Auto, out);
    Block body;
    const Partials own = declare(".own", 1, Memory::Auto, body);
    append(body, clear(own, 0));
    append(body, with_update(loops.back()->as<For>()->body, [&](const Term& term) { return fold(own, 0, term); }));
    append(body, assign(each, thread, term_in(own, 0)));
    out.push_back(around(loops, std::move(body)));
    append(out, gather(each, threads, *loops.back()->as<For>(), deliver));
    return out;
  }

  /// Up to a warp of threads, on the axis of `like`, each combine a share of the partial results. Then half of them
  /// take over the results of the other half, until one is left.
  Block gather(const Partials& each, const Expr& count, const For& like, Delivery deliver) {
    const bool on_lanes = like.axis == 0 && has_room_for_lanes_;
    const auto wide = static_cast<uint32_t>(
        std::clamp<int64_t>(as_integer(extent_of(like.range)).value_or(on_lanes ? warp_size : 1), 1, warp_size));
    const int width = static_cast<int>(on_lanes ? std::bit_ceil(wide) : std::bit_floor(wide));
    Block out;
    const Partials held = declare(".lane", width, on_lanes ? Memory::Register : Memory::Auto, out);
    const auto stage = [&](int threads, FunctionRef<Block(const Var&)> body) {
      const Var lane("lane");
      out.push_back(make(For{lane, {0, threads}, LoopKind::GpuThread, like.axis, body(lane), on_lanes, like.request}));
    };
    stage(width, [&](const Var& lane) {
      const Var turn("turn");
      Block body = clear(held, lane);
      const Block step = fold(held, lane, term_in(each, turn * width + lane));
      body.push_back(make(For{turn, {0, simplify((count - lane + (width - 1)) / width)}, LoopKind::Serial, 0, step}));
      return body;
    });
    for (int half = width / 2; half > 0; half /= 2)
      stage(half, [&](const Var& lane) { return fold(held, lane, term_in(held, lane + half)); });
    stage(1, [&](const Var& lane) { return deliver(term_in(held, lane)); });
    context_.note({origin_, out[0].origin()}, fmt::format("each thread combines its own terms of {}; then {} {} gather "
                                                          "the {} results, and halve their number in each step{}",
                                                          cell_.name(), width, on_lanes ? "lanes" : "threads",
                                                          brief(count), on_lanes ? " by a shuffle" : ""));
    return out;
  }

  /// Lowers the update within one block.
  Block in_block(const Block& body, Delivery deliver) {
    Block out;
    for (const Stmt& stmt : body) {
      const auto* loop = stmt.as<For>();
      if (!writes(stmt, cell_)) {
        out.push_back(stmt);
      } else if (loop != nullptr && loop->kind == LoopKind::GpuThread) {
        append(out, across_threads(stmt, deliver));
      } else if (stmt.as<Store>() != nullptr) {
        append(out, deliver({term_}));
      } else {
        out.push_back(map_bodies(stmt, [&](const Block& inner) { return in_block(inner, deliver); }));
      }
    }
    return out;
  }

  Block across_blocks(const Stmt& nest) {
    const std::vector<const Stmt*> loops = nest_from(nest);
    const Block& body = loops.back()->as<For>()->body;
    const auto [block, blocks] = numbering(loops);
    if (is_constant(blocks, 1))
      return {around(loops, in_block(body, [&](const Term& term) { return fold({cell_}, 0, term); }))};
    // The hardware has no atomic product.
    if (update_->atomic && update_->atomic != Op::Mul) {
      const Stmt lowered = around(loops, in_block(body, [&](const Term& term) {
                                    return Block{make(Store{cell_, {0}, term.value, update_->atomic})};
                                  }));
      context_.note(
          {origin_},
          fmt::format("blocks cannot wait for each other, so each combines its result into {} with an atomic update",
                      cell_.name()));
      return {lowered};
    }
    Block out;
    const Partials each = declare(".block", blocks, Memory::Auto, out);
    Block first = clear(each, block);
    append(first, in_block(body, [&](const Term& term) { return fold(each, block, term); }));
    out.push_back(around(loops, std::move(first)));
    has_room_for_lanes_ = true;
    const For warp{Var("lane"), {0, warp_size}, LoopKind::GpuThread, 0};
    const Block second = gather(each, blocks, warp, [&](const Term& term) { return fold({cell_}, 0, term); });
    out.emplace_back(context_.derive(nest.origin()), For{Var("bx"), {0, 1}, LoopKind::GpuBlock, 0, second});
    context_.note({out.back().origin()}, fmt::format("no atomic operation combines as {} does, so each block leaves "
                                                     "its result in global memory for a second kernel",
                                                     cell_.name()));
    return out;
  }

  Buffer cell_;
  PassContext& context_;
  const Store* update_ = nullptr;
  Origin origin_;
  Expr term_;
  bool has_room_for_lanes_ = false;
};

/// Inner reductions first. `kernel` is the nest that the block is in, if any.
Block lower_all(const Block& block, const Stmt* kernel, PassContext& context) {
  Block out;
  for (const Stmt& waiting : block) {
    const Stmt stmt = kernel == nullptr && is_waiting(waiting) ? with_wishes_granted(waiting) : waiting;
    const bool is_kernel = kernel == nullptr && stmt.as<For>() != nullptr && stmt.as<For>()->on_gpu();
    out.push_back(
        map_bodies(stmt, [&](const Block& body) { return lower_all(body, is_kernel ? &stmt : kernel, context); }));
  }
  for (size_t i = out.size(); i-- > 0;) {
    if (out[i].as<Allocate>() == nullptr || !out[i].as<Allocate>()->is_reduction) continue;
    const auto rest = out.begin() + static_cast<ptrdiff_t>(i) + 1;
    const Block lowered = Reducer(out[i], context).lower(Block(rest, out.end()), kernel);
    out.erase(rest, out.end());
    Allocate plain = *out[i].as<Allocate>();
    plain.is_reduction = false;
    out[i] = out[i].rewritten(std::move(plain));
    append(out, lowered);
  }
  return out;
}

}  // namespace

Program lower_reductions(const Program& program, PassContext& context) {
  const Block lowered = lower_all(program.body, nullptr, context);
  // What is still parallel has no processor, because assign-processors was skipped.
  return program.with_body(map_stmts(lowered, [](const Stmt& stmt, Block& out) {
    const auto* loop = stmt.as<For>();
    if (loop == nullptr || loop->kind != LoopKind::Parallel) return out.push_back(stmt);
    out.push_back(stmt.rewritten(For{loop->var, loop->range, LoopKind::Serial, 0, loop->body}));
  }));
}

}  // namespace stepwell
