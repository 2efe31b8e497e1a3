#include "core/codegen/cuda/function_writer.h"

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "core/support/error.h"

namespace stepwell::codegen::cu {
namespace {

/// nvcc obeys a request to unroll at any cost.
constexpr int64_t most_unrolled_iterations = 256;

/// Unrolled, such a loop has its loads merged into wide ones. Left to itself, nvcc stops at smaller bodies.
bool is_short(const Block& body, int64_t iterations) {
  constexpr int64_t most_iterations = 16;
  constexpr int64_t most_nodes = 6000;
  const auto loops_or_waits = [](const Stmt& stmt) {
    return stmt.as<For>() != nullptr || stmt.as<Barrier>() != nullptr;
  };
  return iterations <= most_iterations && !any_stmt(body, loops_or_waits) &&
         iterations * count_nodes(body) <= most_nodes;
}

}  // namespace

FunctionWriter::FunctionWriter(File& file, Side side, Prover prover)
    : file_(file),
      names_(file.names),
      prover_(std::move(prover)),
      exprs_(side, file.names, file.helpers, prover_),
      side_(side) {}

void FunctionWriter::line(std::string text, std::optional<Names::Id> declares) {
  lines_.push_back({std::move(text), depth_, where_, names_.take_uses(), declares});
}

void FunctionWriter::write_braced(const std::string& header, FunctionRef<void()> write_inside) {
  const SourceRange where = where_;
  const size_t mark = names_.mark();
  const Prover::Scope conditions(prover_);
  line(header.empty() ? "{" : header + " {");
  ++depth_;
  write_inside();
  --depth_;
  names_.release(mark);
  where_ = where;
  line("}");
}

void FunctionWriter::write_block(const Block& block) {
  for (const Stmt& stmt : block) write_stmt(stmt);
}

void FunctionWriter::write_stmt(const Stmt& stmt) {
  where_ = stmt.where();
  enter(stmt);
  stmt.visit(Overloaded{
      [&](const Let& let) { write_let(let); },
      [&](const Store& store) { write_store(store); },
      [&](const If& branch) { write_if(branch); },
      [&](const For& loop) { write_for(loop); },
      [&](const Produce& produce) { write_produce(produce); },
      [&](const Assume& assume) { prover_.assume(assume.condition); },
      [](const PrefetchRequest&) {},
      [&](const auto&) { write_special(stmt); },
  });
}

Expr FunctionWriter::prepare(const Expr& expr, Rounding rounding, bool is_conditional) {
  const Op op = expr->op;
  if (op == Op::Ramp || op == Op::AlignedRamp) return prepare_ramp(expr);
  if (op == Op::Load && moves_packets(expr->buffer, expr->args)) return load_packets(expr, expr->buffer.name() + "_v");

  // C++ skips operands of these, but every thread of a warp must come to a shuffle.
  const bool short_circuits = op == Op::Select || op == Op::And || op == Op::Or;
  const Rounding inner = op == Op::Load ? Rounding::Exact : rounding_of_operands(expr, rounding);
  Expr result = map_args(expr, [&](const Expr& arg) { return prepare(arg, inner, is_conditional || short_circuits); });
  if (op == Op::Shuffle && is_conditional) return named("shuffled", result, rounding);
  if (op == Op::Broadcast) return broadcast(named("s", result->args[0], rounding), expr->type.lanes);
  return op == Op::Load ? load(expr->buffer, {offset_of(expr->buffer, result->args)}) : result;
}

Expr FunctionWriter::named(const std::string& name, const Expr& value, Rounding rounding) {
  return is_as_short_as_a_name(value) ? value : declare_constant(name, value, rounding);
}

Expr FunctionWriter::declare_constant(const std::string& name, const Expr& value, Rounding rounding) {
  const Var var(name, value->type);
  declare(var, value, rounding);
  return var;
}

void FunctionWriter::declare(const Var& var, const Expr& value, Rounding rounding) {
  const bool is_position = value->op == Op::BlockIndex || value->op == Op::ThreadIndex;
  const std::string text =
      is_position ? fmt::format("{}Idx.{}", value->op == Op::BlockIndex ? "block" : "thread", axis_names[value->axis])
                  : exprs_.write(value, rounding);
  const Names::Id id = names_.declare(var);
  line(fmt::format("const {} {} = {};", exprs_.type_name(var.type()), names_.of(var), text), id);
  prover_.define(var, value);
}

std::vector<Expr> FunctionWriter::declare_shape(const Buffer& buffer, const std::vector<Range>& shape) {
  // Memory may change while the buffer lives.
  const auto pinned = [&](const Expr& bound) { return bound->has_load ? named("bound", prepare(bound)) : bound; };
  std::vector<Range>& ranges = shapes_[buffer] = {};
  std::vector<Expr> extents;
  for (const Range& range : shape) {
    const auto& [begin, end] = ranges.emplace_back(Range{pinned(range.begin), pinned(range.end)});
    extents.push_back(is_constant(begin, 0) ? end : simplify(end - begin));
  }
  return extents;
}

Expr FunctionWriter::offset_of(const Buffer& buffer, Exprs indices) {
  if (indices.empty()) return 0;
  const auto found = shapes_.find(buffer);
  if (found == shapes_.end() || found->second.size() != indices.size()) return indices[0];
  const std::vector<Range>& shape = found->second;
  if (shape.size() == 1 && is_constant(shape[0].begin, 0)) return indices[0];
  if (indices[0]->type.is_vector()) return indices[0] - broadcast(shape[0].begin, indices[0]->type.lanes);
  Expr offset = 0;
  for (size_t i = shape.size(); i-- > 0;)
    offset = offset * (shape[i].end - shape[i].begin) + (indices[i] - shape[i].begin);
  return simplify(offset);
}

void FunctionWriter::find_read_buffers(const Block& body) {
  for_each_access(body, [&](const Stmt&, const Buffer& buffer, bool is_write) {
    if (!is_write) read_.insert(buffer);
  });
}

void FunctionWriter::declare_array(const Buffer& buffer, int64_t elements, const std::string& qualifiers) {
  const Names::Id id = names_.declare(buffer);
  line(fmt::format("{}{}{} {}[{}];", read_.contains(buffer) ? "" : "[[maybe_unused]] ", qualifiers,
                   exprs_.type_name(buffer.type()), names_.of(buffer), std::max<int64_t>(elements, 1)),
       id);
}

void FunctionWriter::write_let(const Let& let) {
  const Rounding rounding = file_.exact.contains(let.var) ? Rounding::Exact : Rounding::MayFuse;
  if (let.var.type().is_vector()) return write_vector_let(let, rounding);
  declare(let.var, prepare(let.value, rounding), rounding);
}

void FunctionWriter::write_store(const Store& store) {
  const Rounding rounding = file_.exact.contains(store.buffer) ? Rounding::Exact : Rounding::MayFuse;
  if (store.value->type.is_vector()) return write_vector_store(store, rounding);
  const Expr value = prepare(store.value, rounding);
  write_element_store(store, prepare(load(store.buffer, store.indices))->args[0], value, rounding);
}

void FunctionWriter::write_element_store(const Store& store, const Expr& offset, const Expr& value, Rounding rounding) {
  if (store.atomic && common_.contains(store.buffer))
    return write_atomic(*store.atomic, load(store.buffer, {offset}), value, rounding);
  const Expr element = load(store.buffer, {store.atomic ? named("at", offset) : offset});
  const Expr result = store.atomic ? binary(*store.atomic, element, value) : value;
  const bool adds_to_itself = result->op == Op::Add && equal(result->args[0], element) && result->type.bits >= 32;
  line(fmt::format("{} {} {};", exprs_.write(element), adds_to_itself ? "+=" : "=",
                   exprs_.write(adds_to_itself ? result->args[1] : result, rounding)));
}

void FunctionWriter::write_if(const If& branch) {
  const auto write_side = [&](const std::string& header, const Expr& known, const Block& body) {
    write_braced(header, [&] {
      prover_.assume(known);
      write_block(body);
    });
  };
  write_side(fmt::format("if ({})", exprs_.write(prepare(branch.condition))), branch.condition, branch.then_body);
  if (branch.else_body.empty()) return;
  lines_.pop_back();
  write_side("} else", negate(branch.condition), branch.else_body);
}

void FunctionWriter::write_for(const For& loop) {
  const Expr begin = prepare(loop.range.begin);
  Expr end = prepare(loop.range.end);
  if (end->has_load) end = named(loop.var.name() + "_end", end);
  const std::optional<int64_t> iterations = as_integer(simplify(end - begin));
  if (side_ == Side::Device && iterations && *iterations <= most_unrolled_iterations) {
    const bool is_wanted = loop.kind == LoopKind::Unrolled || unrolled_.contains(loop.var);
    if (is_wanted || is_short(loop.body, *iterations)) line("#pragma unroll");
  }

  const size_t mark = names_.mark();
  const std::string first = exprs_.write(begin);
  names_.declare(loop.var);
  write_braced(
      fmt::format("for (int {0} = {1}; {2}; ++{0})", names_.of(loop.var), first, exprs_.write(less(loop.var, end))),
      [&] {
        prover_.declare(loop.var, {begin, end});
        write_block(loop.body);
      });
  names_.release(mark);
}

void FunctionWriter::write_produce(const Produce& produce) {
  line(comment("Compute " + produce.buffer.name() + "."));
  const bool allocates =
      std::ranges::any_of(produce.body, [](const Stmt& stmt) { return stmt.as<Allocate>() != nullptr; });
  if (!allocates) return write_block(produce.body);
  write_braced("", [&] { write_block(produce.body); });
}

}  // namespace stepwell::codegen::cu
