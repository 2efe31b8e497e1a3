#include <unordered_map>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/limits.h"
#include "core/support/text.h"
#include "passes/schedule/requirements.h"
#include "passes/schedule/schedule_passes.h"
#include "passes/wording.h"

namespace stepwell {
namespace {

struct Dimension {
  Expr begin;
  Expr extent;
};

class Flattener {
 public:
  Flattener(const Program& program, PassContext& context)
      : context_(context), bindings_(host_bindings(program, program.body)) {
    for (const Argument& argument : program.arguments) {
      for (const Expr& extent : argument.extents) layouts_[argument.buffer].push_back({0, extent});
      explain(argument.buffer, argument.origin);
    }
  }

  Block flatten(const Block& block, bool on_gpu) {
    Block out;
    for (const Stmt& stmt : block) {
      if (const auto* produce = stmt.as<Produce>()) {
        append(out, flatten(produce->body, on_gpu));
        continue;
      }
      const auto* loop = stmt.as<For>();
      const bool inside_on_gpu = on_gpu || (loop != nullptr && loop->on_gpu());
      const Stmt flat = map_parts(
          stmt, [&](const Expr& expr) { return flatten_loads(expr); },
          [&](const Block& body) { return flatten(body, inside_on_gpu); });
      if (const auto* allocate = flat.as<Allocate>()) {
        flatten_allocation(flat, *allocate, on_gpu, out);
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

  std::vector<Expr> offset_of(const Buffer& buffer, const std::vector<Expr>& indices) {
    const std::vector<Dimension>& layout = layouts_[buffer];
    if (indices.size() != layout.size()) return indices;
    Expr offset = 0;
    for (size_t i = indices.size(); i-- > 0;) offset = offset * layout[i].extent + (indices[i] - layout[i].begin);
    return {simplify(offset)};
  }

  void flatten_allocation(const Stmt& stmt, Allocate allocate, bool on_gpu, Block& out) {
    Expr size = 1;
    Expr real_size;
    for (const Range& range : allocate.shape) {
      const Expr extent = extent_of(range);
      layouts_[allocate.buffer].push_back({range.begin, extent});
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
      if (size->op != Op::Const && allocate.shape.size() > 1 && !on_gpu)
        out.emplace_back(context_.derive(stmt.origin()), std::move(require));
    }
    explain(allocate.buffer, stmt.origin());
    const bool is_flat = allocate.shape.size() == 1 && is_constant(allocate.shape[0].begin, 0);
    if (allocate.shape.size() == 1 && !is_flat) {
      context_.note({stmt.origin()}, fmt::format("{} starts at {}, so that is taken off each of its coordinates",
                                                 allocate.buffer.name(), brief(allocate.shape[0].begin)));
    }
    allocate.shape = {{0, size}};
    out.push_back(is_flat ? stmt : stmt.rewritten(allocate));
  }

  void explain(const Buffer& buffer, const Origin& origin) {
    const std::vector<Dimension>& layout = layouts_[buffer];
    if (layout.size() < 2) return;
    std::vector<std::string> strides;
    Expr stride = 1;
    for (const Dimension& dimension : layout) {
      strides.push_back(brief(stride));
      stride = simplify(stride * dimension.extent);
    }
    context_.note({origin}, fmt::format("{} is dense with its first dimension contiguous, so its strides are {}",
                                        buffer.name(), list_of(strides)));
  }

  PassContext& context_;
  Bindings bindings_;
  std::unordered_map<Buffer, std::vector<Dimension>> layouts_;
};

}  // namespace

Program flatten_storage(const Program& program, PassContext& context) {
  Program flat = program.with_body(Flattener(program, context).flatten(program.body, false));
  if (any_stmt(program.body, [](const Stmt& stmt) { return stmt.as<Produce>() != nullptr; })) {
    context.note({}, "the produce markers go, since every region is now settled");
  }
  return flat;
}

}  // namespace stepwell
