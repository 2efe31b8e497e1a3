#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/halide/lifter.h"
#include "core/ir/traverse.h"
#include "core/ir/verifier.h"
#include "core/support/text.h"

namespace stepwell::halide {
namespace {

using Kind = Node::Kind;

bool mentions(const Node& node, FunctionRef<bool(const Node&)> test) {
  bool found = false;
  for_each_node(node, [&](const Node& part) { found = found || test(part); });
  return found;
}

/// Copies, allocations and checks, none of which a single address space needs.
bool is_bookkeeping(const Node& value) {
  if (value.kind == Kind::LetIn) return is_bookkeeping(value.parts[1]);
  if (value.kind != Kind::Call) return true;
  if (value.text == "halide_buffer_copy" || value.text.starts_with("halide_memoization")) return false;
  return value.text.find("halide_") != std::string_view::npos || value.text == "register_destructor" ||
         value.text == "make_struct" || value.text == "alloca" || value.text == "prefetch" ||
         value.text == "reinterpret";
}

/// "blur.s0.x.xo.__block_id_x" is xo.
std::string loop_name(std::string_view name) {
  if (name.find("_id_") != std::string_view::npos) name = name.substr(0, name.rfind('.'));
  return plain_name(name.substr(name.rfind('.') + 1));
}

std::string kernel_name(const Node& loop) {
  const std::vector<std::string_view> parts = split_at(loop.text, ".");
  return plain_name(parts.size() < 2 || parts[1] == "s0" ? std::string(parts[0])
                                                         : fmt::format("{}.{}", parts[0], parts[1]));
}

/// `f[i] = f[i] + v` as one step.
std::optional<Store> as_atomic(const Store& store) {
  const Expr& value = store.value;
  if (!is_atomic_op(value->op)) return std::nullopt;
  const Expr old = load(store.buffer, store.indices);
  for (const int side : {0, 1}) {
    bool reads_again = false;
    for_each_load(value->args[1 - side], [&](const Expr& read) { reads_again |= read->buffer == store.buffer; });
    if (equal(value->args[side], old) && !reads_again)
      return Store{store.buffer, store.indices, value->args[1 - side], value->op};
  }
  return std::nullopt;
}

}  // namespace

bool is_block_loop(const Node& node) {
  return node.kind == Kind::Loop && node.word == "gpu_block";
}

std::vector<const Node*> kernels_in(std::span<const Node> nodes) {
  std::vector<const Node*> kernels;
  for (const Node& node : nodes) {
    const std::vector<const Node*> inside = is_block_loop(node) ? std::vector{&node} : kernels_in(node.body);
    kernels.insert(kernels.end(), inside.begin(), inside.end());
  }
  return kernels;
}

int axis_of(const Node& loop) {
  const int axis = loop.text.back() - 'x';
  if (axis < 0 || axis > 2 || !loop.text.substr(0, loop.text.size() - 1).ends_with("_id_"))
    throw refusal(loop.where, "the loop {} is on none of the axes x, y and z", loop.text);
  return axis;
}

Lifter::Lifter(const SourceFile& source, const std::vector<Node>* unfused, const HalideValues& values)
    : statements_(parse(source.text)),
      unfused_(unfused),
      values_(values),
      has_inclusive_loops_(source.text.find(halide_inclusive_loops) != std::string::npos) {}

LiftedStatement Lifter::lift() {
  survey();
  Block body;
  lift_block(statements_, body);
  result_.program.body = std::move(body);
  settle_params();
  const auto is_float = [](const Node& node) {
    return node.kind == Kind::Number && node.text.find('.') != std::string_view::npos;
  };
  if (std::ranges::any_of(statements_, [&](const Node& node) { return mentions(node, is_float); }))
    result_.remarks.push_back(
        {Severity::Note, "Halide prints six decimals of a float constant, so results may differ from its own"});
  verify(result_.program);
  return std::move(result_);
}

void Lifter::lift_block(const std::vector<Node>& nodes, Block& out) {
  const NameScope scope(*this);
  for (const Node& node : nodes) is_in_kernel_ ? lift_statement(node, out) : lift_on_host(node, out);
}

/// What cannot be lifted is left out, so that the other kernels can still be looked at.
void Lifter::lift_on_host(const Node& node, Block& out) {
  const bool is_kernel = is_block_loop(node);
  const size_t kernels = result_.kernels.size();
  if (is_kernel) result_.kernels.push_back({kernel_name(node), node.where.line});
  try {
    is_in_kernel_ = is_kernel;
    Block own;
    if (is_kernel && unfused_ != nullptr) {
      lift_fused_kernel(node, own);
    } else {
      lift_statement(node, own);
    }
    append(out, own);
  } catch (const Error& error) {
    result_.is_whole = is_atomic_ = false;
    result_.kernels.resize(kernels);
    for (const Node* lost : kernels_in({&node, 1}))
      result_.kernels.push_back({kernel_name(*lost), lost->where.line, error.what()});
    const std::string subject = is_kernel ? "the kernel " + kernel_name(node) : "a statement of the host";
    const SourceRange where = error.diagnostic.where.known() ? error.diagnostic.where : node.where;
    result_.remarks.push_back({Severity::Warning, fmt::format("{} is left out: {}", subject, error.what()), where});
  }
  is_in_kernel_ = false;
}

void Lifter::lift_statement(const Node& node, Block& out) {
  switch (node.kind) {
    case Kind::Let: return lift_let(node, out);
    case Kind::Assert: return lift_assertion(node, out);
    case Kind::If: return lift_condition(node, out);
    case Kind::Allocate: return lift_allocation(node, out);
    case Kind::Store: return lift_store(node, out);
    case Kind::Loop: return lift_loop(node, out);
    case Kind::Group: return lift_block(node.body, out);
    case Kind::Atomic: {
      const bool was_atomic = std::exchange(is_atomic_, is_in_kernel_);
      lift_block(node.body, out);
      is_atomic_ = was_atomic;
      return;
    }
    case Kind::Evaluate:
      // CUDA's barrier orders all memory, whatever its mask.
      if (node.parts[0].is_call("gpu_thread_barrier") && is_in_kernel_ && unfused_ != nullptr) {
        out.emplace_back(source_origin(node.where), Barrier{true, true});
      } else if (!is_bookkeeping(node.parts[0])) {
        throw refusal(node.where, "Stepwell has no {}", node.parts[0].text);
      }
      return;
    default:
      // It could not be parsed. An assertion changes no value.
      if (!node.text.starts_with("assert(")) throw refusal(node.where, "{}", node.word);
  }
}

void Lifter::lift_let(const Node& node, Block& out) {
  try {
    bind(node, is_atomic_ ? nullptr : &out);
  } catch (const Error& error) {
    bind(node.text, {.failure = error});
    // Such as an extern stage, whose result is only checked.
    if (is_in_kernel_ || (node.parts[0].kind == Kind::Call && !is_bookkeeping(node.parts[0]) &&
                          node.text.find("result") != std::string_view::npos))
      throw;
    const auto takes_buffer = [](const Node& part) { return part.text.ends_with(".buffer"); };
    if (!is_bookkeeping(node.parts[0]) && std::ranges::any_of(node.parts[0].parts, takes_buffer))
      throw refusal(node.where, "Stepwell cannot call {}", node.parts[0].text);
  }
}

void Lifter::lift_assertion(const Node& node, Block& out) {
  constexpr std::string_view prefix = "halide_error_";
  if (is_in_kernel_ || node.parts.size() != 2 || !node.parts[1].text.starts_with(prefix)) return;
  const Node& error = node.parts[1];
  // Stepwell makes these checks itself.
  for (const std::string_view own :
       {"_too_large", "_negative", "_is_null", "bad_type", "bad_dimensions", "unaligned_host_ptr"}) {
    if (error.text.ends_with(own) && !error.text.starts_with("halide_error_param")) return;
  }
  Expr condition;
  try {
    condition = lanes_of(node.parts[0], nullptr)[0];
  } catch (const Error&) {
    return;  // It is about Halide's runtime.
  }
  if (!condition->type.is_bool() || condition->has_load || is_constant(simplify(condition), 1)) return;
  std::string message = "Halide refuses these values: " + std::string(error.text.substr(prefix.size()));
  std::ranges::replace(message, '_', ' ');
  if (!error.parts.empty() && error.parts[0].kind == Kind::String) message += " of " + std::string(error.parts[0].text);
  std::erase(message, '{');
  out.emplace_back(source_origin(node.where), Require{condition, message});
}

void Lifter::lift_condition(const Node& node, Block& out) {
  if (node.parts[0].is_call("_halide_buffer_is_bounds_query")) return note_required_bounds(node, out);
  const Lanes lanes = lanes_of(node.parts[0], &out);
  if (lanes.size() != 1 || !lanes[0]->type.is_bool()) throw refusal(node.where, "this condition is not one bool");
  if (!is_in_kernel_ && is_constant(simplify(lanes[0]), 1)) return lift_statement(node.body[0], out);
  If branch{lanes[0]};
  lift_statement(node.body[0], branch.then_body);
  if (node.body.size() > 1) lift_statement(node.body[1], branch.else_body);
  if (!branch.then_body.empty() || !branch.else_body.empty())
    out.emplace_back(source_origin(node.where), std::move(branch));
}

Expr Lifter::size_of(const Node& allocation) {
  Expr size = allocation.lanes;
  for (const Node& extent : allocation.parts) size = size * integer_of(extent, nullptr);
  // The storage that a fused kernel has in global memory has its shape only in the struct that describes it.
  for (const Node& maker :
       allocation.text.ends_with(".buffer") ? std::span(allocation.body) : std::span<const Node>()) {
    for_each_node(maker, [&](const Node& call) {
      for (size_t place = 1; call.is_call("make_struct") && place < call.parts.size(); place += 4)
        size = size * integer_of(call.parts[place], nullptr);
    });
  }
  return simplify(size);
}

void Lifter::lift_allocation(const Node& node, Block& out) {
  const std::string_view name = node.text.ends_with(".buffer") ? node.text.substr(0, node.text.rfind('.')) : node.text;
  Allocate allocate{Buffer(plain_name(name), *node.type), {{0, size_of(node)}}};
  if (is_in_kernel_ && unfused_ != nullptr) {
    if (!as_integer(allocate.shape[0].end)) throw refusal(node.where, "a thread's {} has no constant size", name);
    allocate.memory = Memory::Register;
  } else if (is_in_kernel_) {
    allocate.wanted = node.word == "GPUShared"                          ? Memory::Shared
                      : node.word == "Heap"                             ? Memory::Pool
                      : node.word == "Register" || node.word == "Stack" ? Memory::Register
                                                                        : Memory::Auto;
  }
  buffers_[name] = {allocate.buffer};
  out.emplace_back(source_origin(node.where), std::move(allocate));
}

void Lifter::lift_store(const Node& node, Block& out) {
  Block* first = is_atomic_ ? nullptr : &out;
  const auto [buffer, indices] = element(node, first);
  Lanes values = lanes_of(node.parts[1], first);
  const Lanes predicates = node.parts.size() > 2 ? lanes_of(node.parts[2], first) : Lanes(values.size());
  if (values.size() != indices.size() || predicates.size() != values.size() || values[0]->type != buffer.type())
    throw refusal(node.where, "this store does not have the type of {}", node.text);
  const Origin origin = source_origin(node.where);
  // A vector is evaluated whole before any of it is stored.
  for (Expr& value : values) {
    bool reads_it = false;
    for_each_load(value, [&](const Expr& read) { reads_it |= read->buffer == buffer; });
    if (!reads_it || values.size() == 1 || is_atomic_) continue;
    const Var lane("lane", value->type);
    out.emplace_back(origin, Let{lane, value});
    value = lane;
  }
  for (size_t lane = 0; lane < values.size(); ++lane) {
    std::optional<Store> store = Store{buffer, {indices[lane]}, values[lane]};
    if (is_atomic_) store = as_atomic(*store);
    if (!store) throw refusal(node.where, "this atomic update is not one operation on the old value");
    const Stmt stmt(origin, std::move(*store));
    out.push_back(predicates[lane] ? Stmt(origin, If{predicates[lane], {stmt}}) : stmt);
  }
}

Range Lifter::range_of(const Node& loop) {
  const Expr first = integer_of(loop.parts[0], nullptr);
  const Expr second = integer_of(loop.parts[1], nullptr);
  return {first, has_inclusive_loops_ ? simplify(second + 1) : is_constant(first, 0) ? second : first + second};
}

void Lifter::lift_loop(const Node& node, Block& out) {
  For loop{Var(loop_name(node.text)), range_of(node)};
  if (node.word.starts_with("gpu_")) {
    if (unfused_ != nullptr || !is_in_kernel_) throw refusal(node.where, "this {} loop is out of place", node.word);
    if (node.text.starts_with('.')) throw refusal(node.where, "Halide has already fused these thread loops");
    loop.kind = node.word == "gpu_block" ? LoopKind::GpuBlock : LoopKind::GpuThread;
    loop.axis = axis_of(node);
    loop.on_lanes = node.word == "gpu_lane";
  }
  const NameScope scope(*this);
  bind(node.text, {{loop.var}});
  lift_block(node.body, loop.body);
  out.emplace_back(source_origin(node.where), std::move(loop));
}

}  // namespace stepwell::halide

namespace stepwell {

LiftedStatement lift_halide(const SourceFile& source, const HalideValues& values) {
  LiftedStatement lifted = halide::Lifter(source, nullptr, values).lift();
  lifted.program.next_pass = "simplify.2";
  return lifted;
}

LiftedStatement lift_fused_halide(const SourceFile& source, const SourceFile& unfused, const HalideValues& values) {
  const std::vector<halide::Node> earlier = halide::parse(unfused.text);
  LiftedStatement lifted = halide::Lifter(source, &earlier, values).lift();
  lifted.program.next_pass = "lower-shuffles";
  return lifted;
}

}  // namespace stepwell
