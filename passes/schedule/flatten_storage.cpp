#include <unordered_map>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "core/support/limits.h"
#include "core/support/text.h"
#include "passes/requirements.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/statements.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

struct Dimension {
  /// Its place among an access's coordinates.
  size_t index = 0;
  Expr begin;
  /// With any padding.
  Expr extent;
};

/// The contiguous one first.
std::vector<Dimension> dimensions_of(const Allocate& allocate) {
  std::vector<Dimension> dimensions;
  for (size_t i = 0; i < allocate.shape.size(); ++i) {
    const StoredDimension stored = allocate.layout.empty() ? StoredDimension{static_cast<int>(i)} : allocate.layout[i];
    const Range& range = allocate.shape[stored.dimension];
    const int unit = stored.alignment;
    const Expr extent = unit == 1 ? extent_of(range) : simplify((extent_of(range) + (unit - 1)) / unit * unit);
    dimensions.push_back({static_cast<size_t>(stored.dimension), range.begin, extent});
  }
  return dimensions;
}

/// The innermost kind of GPU loop around a statement.
enum class Level { Host, Block, Thread };

Level level_inside(const Stmt& stmt, Level outside) {
  const auto* loop = stmt.as<For>();
  if (loop == nullptr || !loop->on_gpu()) return outside;
  return loop->kind == LoopKind::GpuBlock ? Level::Block : Level::Thread;
}

class Flattener {
 public:
  Flattener(const Program& program, PassContext& context)
      : context_(context), bindings_(host_bindings(program, program.body)) {
    for (const Argument& argument : program.arguments) {
      std::vector<Dimension>& layout = layouts_[argument.buffer];
      for (const Expr& extent : argument.extents) layout.push_back({layout.size(), 0, extent});
      explain(argument.buffer, argument.origin);
    }
  }

  Block flatten(const Block& block, Level level) {
    Block out;
    for (const Stmt& stmt : block) {
      // What a producer assumes is for finding regions, and goes with its marker.
      if (open_producers_ > 0 && stmt.as<Assume>() != nullptr) continue;
      if (const auto* produce = stmt.as<Produce>()) {
        ++open_producers_;
        append(out, flatten(produce->body, level));
        --open_producers_;
        continue;
      }
      const Stmt flat = map_parts(
          stmt, [&](const Expr& expr) { return flatten_loads(expr); },
          [&](const Block& body) { return flatten(body, level_inside(stmt, level)); });
      if (const auto* allocate = flat.as<Allocate>()) {
        flatten_allocation(flat, *allocate, level, out);
      } else if (const auto* prefetch = flat.as<Prefetch>()) {
        out.push_back(prefetch->extents.size() == prefetch->strides.size() ? flat
                                                                           : flat.rewritten(with_strides(*prefetch)));
      } else if (const auto* store = flat.as<Store>()) {
        const std::vector<Expr> offset = offset_of(store->buffer, store->indices);
        out.push_back(equal(offset, store->indices) ? flat : flat.rewritten(store->at(offset)));
      } else {
        out.push_back(flat);
      }
    }
    return out;
  }

 private:
  Expr flatten_loads(const Expr& expr) {
    if (!expr->has_load) return expr;
    const Expr flat = map_args(expr, [&](const Expr& arg) { return flatten_loads(arg); });
    return flat->op == Op::Load ? with_args(flat, offset_of(flat->buffer, flat->args)) : flat;
  }

  Prefetch with_strides(const Prefetch& box) {
    Prefetch flat{box.first};
    Expr stride = 1;
    for (const Dimension& dimension : layouts_[box.first->buffer]) {
      if (dimension.index >= box.extents.size()) continue;
      flat.extents.push_back(box.extents[dimension.index]);
      flat.strides.push_back(stride);
      stride = simplify(stride * dimension.extent);
    }
    return flat;
  }

  std::vector<Expr> offset_of(const Buffer& buffer, const std::vector<Expr>& indices) {
    const std::vector<Dimension>& layout = layouts_[buffer];
    if (indices.size() != layout.size()) return indices;
    if (indices.size() == 1 && indices[0]->type.is_vector() && !is_constant(layout[0].begin, 0)) {
      return {scaled_index(indices[0], 1, simplify(0 - layout[0].begin))};
    }
    if (indices.size() == 1 && indices[0]->type.is_vector()) return indices;
    Expr offset = 0;
    for (size_t i = layout.size(); i-- > 0;) {
      offset = offset * layout[i].extent + (indices[layout[i].index] - layout[i].begin);
    }
    return {simplify(offset)};
  }

  void flatten_allocation(const Stmt& stmt, Allocate allocate, Level level, Block& out) {
    const bool starts_at_zero = allocate.shape.size() == 1 && is_constant(allocate.shape[0].begin, 0);
    const bool is_flat = starts_at_zero && allocate.layout.empty();
    if (level == Level::Block) drop_idle_padding(allocate, stmt.origin());
    Expr size = 1;
    Expr real_size;
    for (const auto& [index, begin, extent] : layouts_[allocate.buffer] = dimensions_of(allocate)) {
      size = size * extent;
      // In floating point, so that the check cannot overflow as the size it guards would.
      const Expr factor = cast(types::f64, extent);
      real_size = real_size ? real_size * factor : factor;
    }
    size = simplify(size);
    if (real_size) {
      real_size = simplify(real_size);
      Require require{less_equal(real_size, constant(types::f64, limits::buffer_elements)),
                      fmt::format("{} needs {{}} elements, and a buffer can hold {}", allocate.buffer.name(),
                                  limits::buffer_elements),
                      {cast(types::i64, real_size)}};
      refuse_if_broken(require, bindings_, stmt.where(),
                       "compute it at an inner loop, or clamp the coordinates that read it");
      if (size->op != Op::Const && allocate.shape.size() > 1 && level == Level::Host)
        out.emplace_back(context_.derive(stmt.origin()), std::move(require));
    }
    explain(allocate.buffer, stmt.origin());
    explain_padding(allocate, stmt.origin());
    if (allocate.shape.size() == 1 && !starts_at_zero) {
      context_.note({stmt.origin()}, fmt::format("{} starts at {}, so that is taken off each of its coordinates",
                                                 allocate.buffer.name(), brief(allocate.shape[0].begin)));
    }
    allocate.shape = {{0, size}};
    allocate.layout.clear();
    out.push_back(is_flat ? stmt : stmt.rewritten(allocate));
  }

  void drop_idle_padding(Allocate& allocate, const Origin& origin) {
    const bool is_shared = allocate.wanted == Memory::Auto || allocate.wanted == Memory::Shared;
    if (!is_shared || allocate.layout.empty() || std::exchange(allocate.layout.back().alignment, 1) == 1) return;
    context_.note({origin},
                  fmt::format("{} is not padded in dimension {}: that is its outermost, so padding would change "
                              "no stride, and only cost shared memory",
                              allocate.buffer.name(), allocate.layout.back().dimension));
  }

  void explain(const Buffer& buffer, const Origin& origin) {
    const std::vector<Dimension>& layout = layouts_[buffer];
    if (layout.size() < 2) return;
    std::vector<std::string> strides(layout.size());
    Expr stride = 1;
    for (const Dimension& dimension : layout) {
      strides[dimension.index] = brief(stride);
      stride = simplify(stride * dimension.extent);
    }
    const std::string contiguous =
        layout[0].index == 0 ? "its first dimension" : fmt::format("dimension {}", layout[0].index);
    context_.note({origin}, fmt::format("{} is stored with {} contiguous, so its strides are {}", buffer.name(),
                                        contiguous, list_of(strides)));
  }

  void explain_padding(const Allocate& allocate, const Origin& origin) {
    for (size_t i = 0; i < allocate.layout.size(); ++i) {
      const StoredDimension& stored = allocate.layout[i];
      if (stored.alignment == 1) continue;
      context_.note({origin},
                    fmt::format("{} is padded from {} to {} in dimension {}, a multiple of {} as asked",
                                allocate.buffer.name(), brief(extent_of(allocate.shape[stored.dimension])),
                                brief(layouts_[allocate.buffer][i].extent), stored.dimension, stored.alignment));
    }
  }

  PassContext& context_;
  Bindings bindings_;
  std::unordered_map<Buffer, std::vector<Dimension>> layouts_;
  int open_producers_ = 0;
};

}  // namespace

Program flatten_storage(const Program& program, PassContext& context) {
  Program flat = program.with_body(Flattener(program, context).flatten(program.body, Level::Host));
  if (holds_any<Produce>(program.body)) {
    context.note({}, "the produce markers go, since every region is now settled");
  }
  return flat;
}

}  // namespace stepwell
