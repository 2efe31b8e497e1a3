// Allocations, and the operations that read and write them.

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/mlir/importer.h"

namespace stepwell::ml {

std::string atomic_kind_name(int64_t kind) {
  constexpr const char* names[] = {"addf",     "addi",    "andi",  "assign", "maximumf", "maxnumf", "maxsi", "maxui",
                                   "minimumf", "minnumf", "minsi", "minui",  "mulf",     "muli",    "ori",   "xori"};
  return names[kind];
}

std::optional<Op> atomic_op_for(const std::string& name, Type type) {
  if (type.is_bool())
    return name == "andi" ? std::optional(Op::And) : name == "ori" ? std::optional(Op::Or) : std::nullopt;
  if (name == "addf" || name == "addi") return Op::Add;
  if (name == "mulf" || name == "muli") return Op::Mul;
  if (name == "maxnumf" || name == (type.is_unsigned() ? "maxui" : "maxsi")) return Op::Max;
  if (name == "minnumf" || name == (type.is_unsigned() ? "minui" : "minsi")) return Op::Min;
  if (name == "andi") return Op::BitAnd;
  if (name == "ori") return Op::BitOr;
  return name == "xori" ? std::optional(Op::BitXor) : std::nullopt;
}

bool Importer::read_memory(const Operation& op) {
  const std::string& name = op.name;
  if (name == "memref.load" || name == "memref.store" || name == "affine.load" || name == "affine.store") {
    read_access(op);
  } else if (name == "memref.alloc" || name == "memref.alloca" || name == "gpu.alloc") {
    const ValueId id = op.results[0];
    const Type type = op.attributes.contains("stepwell.unsigned") ? unsigned_type(type_of(id).bits) : type_of(id);
    const bool is_gpu = name == "gpu.alloc";
    meanings_[id] = allocate(name_of(id, "buffer"), module_.values[id].type, type, segment(op, is_gpu ? 1 : 0),
                             is_gpu && !op.attributes.contains("hostShared"));
  } else if (name == "memref.atomic_rmw") {
    read_atomic(op);
  } else if (name == "memref.get_global") {
    read_global(op);
  } else if (name == "memref.copy") {
    read_copy(op, view(op.operands[0]), view(op.operands[1]));
  } else if (name == "gpu.memcpy") {
    read_copy(op, view(op.operands.back()), view(op.operands[op.operands.size() - 2]));
  } else if (name == "memref.dim") {
    const std::vector<Expr>& sizes = view(op.operands[0]).sizes;
    const Expr& which = scalar(op.operands[1]);
    if (sizes.empty() || static_cast<uint64_t>(as_integer(which).value_or(0)) >= sizes.size())
      throw refusal(op.where, "this memref has no such dimension");
    Expr size = sizes.back();
    for (int d = static_cast<int>(sizes.size()) - 1; d-- > 0;)
      size = integers_.choose(integers_.as_signed(Op::Eq, which, d), sizes[d], size);
    define(op.results[0], size);
  } else if (name == "memref.rank") {
    define(op.results[0], static_cast<int>(view(op.operands[0]).sizes.size()));
  } else {
    return name == "memref.dealloc" || name == "gpu.dealloc" || name == "memref.prefetch" || name == "affine.prefetch";
  }
  return true;
}

const View& Importer::view(ValueId id) const {
  if (!meanings_[id].view) throw refusal(where_, "Stepwell cannot tell which buffer this memref is");
  return *meanings_[id].view;
}

Importer::Meaning Importer::whole_view(const Buffer& buffer, const std::vector<Expr>& sizes, bool is_dense) {
  View whole{buffer, sizes, [](std::vector<Expr> indices) { return indices; }, is_dense ? 0 : Expr(), sizes, sizes};
  Expr stride = 1;
  for (size_t d = sizes.size(); d-- > 0;) {
    whole.strides[d] = stride;
    stride = simplify(stride * Integers::low(sizes[d]));
  }
  return {.view = std::make_shared<const View>(std::move(whole))};
}

Importer::Meaning Importer::allocate(const std::string& name, const ValueType& type, Type element, Ids dynamic_sizes,
                                     bool on_device) {
  Allocate node{Buffer(name, element)};
  std::vector<Expr> sizes;
  auto next = dynamic_sizes.begin();
  for (const int64_t size : type.shape) {
    sizes.push_back(size == dynamic ? scalar(*next++) : Integers::literal(64, size));
    node.shape.insert(node.shape.begin(), {0, size_of(sizes.back())});
  }
  Meaning meaning = whole_view(node.buffer, sizes, type.has_identity_layout);
  if (launch_ && type.space == ValueType::Space::Workgroup) {
    share(std::move(node));
    return meaning;
  }
  if (launch_ && !std::ranges::all_of(sizes, [](const Expr& size) { return size->op == Op::Const; }))
    throw refusal(where_, "inside a launch, a thread's own buffer must have a constant size");
  if (on_device) on_device_.insert(node.buffer);
  node.memory = launch_ ? Memory::Register : on_device ? Memory::Device : Memory::Auto;
  if (node.memory == Memory::Auto && type.space == ValueType::Space::Workgroup && loop_depth_ > 0)
    node.wanted = Memory::Shared;
  emit(std::move(node));
  return meaning;
}

std::vector<Expr> Importer::subscripts(const View& of, const std::vector<Expr>& indices) {
  std::vector<Expr> narrow;
  narrow.reserve(indices.size());
  for (const Expr& index : indices) narrow.push_back(Integers::low(index));
  std::vector<Expr> result;
  const std::vector<Expr> located = of.locate(std::move(narrow));
  result.reserve(located.size());
  for (const Expr& index : std::views::reverse(located)) result.push_back(simplify(index));
  return result;
}

void Importer::read_access(const Operation& op) {
  const bool is_store = op.results.empty();
  const Ids operands = Ids(op.operands).subspan(is_store ? 1 : 0);
  const View& of = view(operands[0]);
  const std::vector<Expr> indices =
      subscripts(of, op.name.starts_with("affine") ? apply_map(op.attributes.at("map"), operands.subspan(1))
                                                   : scalars(operands.subspan(1)));
  if (is_store) return emit(Store{of.buffer, indices, stored(scalar(op.operands[0]), of.buffer.type())});
  define(op.results[0], cast(type_of(op.results[0]), load(of.buffer, indices)));
}

void Importer::read_atomic(const Operation& op) {
  const View& of = view(op.operands[1]);
  const std::string kind = atomic_kind_name(op.attributes.at("kind").integer);
  const std::optional<Op> atomic = atomic_op_for(kind, of.buffer.type());
  if (!atomic) {
    throw refusal(op.where, "Stepwell has no atomic {} on {}", kind, module_.values[op.operands[0]].type.text)
        .help("it has add, mul, and, or, xor, maxs, mins, maxnumf and minnumf; an scf.reduce can combine in any way");
  }
  if (module_.values[op.results[0]].is_used)
    throw refusal(op.where, "the old value of this atomic update is used, and Stepwell's atomic updates give none");
  emit(Store{of.buffer, subscripts(of, scalars(Ids(op.operands).subspan(2))),
             stored(scalar(op.operands[0]), of.buffer.type()), atomic});
}

/// A global with no values is the caller's. Any other starts each run with its initial values.
void Importer::read_global(const Operation& op) {
  const ValueId id = op.results[0];
  const ValueType& type = module_.values[id].type;
  const bool is_shared = launch_ && type.space == ValueType::Space::Workgroup;
  Meaning& known = (is_shared ? launch_->globals : globals_)[op.target.value()];
  const Operation& global = module_.symbols[*op.target];
  const std::string name = identifier(global.attributes.at("sym_name").text, "global");
  const auto initial = global.attributes.find("initial_value");
  if (!known.view && is_shared) known = allocate(name, type, type_of(id), {}, false);
  if (!known.view && (initial == global.attributes.end() || initial->second.text == "unit")) {
    add_array(id, external_name(name), "");
    known = meanings_[id];
  }
  if (!known.view) {
    const std::vector<Attribute>& values = initial->second.items;
    if (values.empty())
      throw refusal(global.where, "Stepwell reads a global's values only if they are written dense<…>");
    std::optional<OpenLaunch> launch = std::exchange(launch_, std::nullopt);
    Block* const outer = std::exchange(out_, &prelude_);
    where_ = global.where;
    known = allocate(name, type, type_of(id), {}, false);
    const View& whole = *known.view;
    const auto fill = [&](const std::vector<Expr>& indices, const Attribute& value) {
      emit(Store{whole.buffer, subscripts(whole, indices), stored(literal(type_of(id), value), type_of(id))});
    };
    if (values.size() == 1)
      for_each_element(whole, [&](const std::vector<Expr>& indices) { fill(indices, values[0]); });
    for (int i = 0; values.size() > 1 && std::cmp_less(i, values.size()); ++i)
      fill(delinearised(i, whole.sizes), values[i]);
    out_ = outer;
    launch_ = std::move(launch);
  }
  meanings_[id] = known;
}

void Importer::read_copy(const Operation& op, const View& from, const View& to) {
  const bool crosses = on_device_.contains(from.buffer) != on_device_.contains(to.buffer);
  if (crosses && from.covers_buffer && to.covers_buffer && !launch_) return emit(Copy{from.buffer, to.buffer});
  if (!launch_ && (on_device_.contains(from.buffer) || on_device_.contains(to.buffer)))
    throw refusal(op.where, "Stepwell copies device memory only whole, and only to or from the host");
  for_each_element(to, [&](const std::vector<Expr>& indices) {
    emit(Store{to.buffer, subscripts(to, indices),
               cast(to.buffer.type(), load(from.buffer, subscripts(from, indices)))});
  });
}

void Importer::for_each_element(const View& over, FunctionRef<void(const std::vector<Expr>&)> body) {
  std::vector<Expr> indices;
  indices.reserve(over.sizes.size());
  for (size_t d = 0; d < over.sizes.size(); ++d) indices.emplace_back(loop_var(fmt::format("c{}", d), ""));
  Block nest = collect([&] { body(indices); });
  for (size_t d = indices.size(); d-- > 0;) {
    For loop{indices[d]->var,
             {0, size_of(over.sizes[d])},
             launch_ ? LoopKind::Serial : LoopKind::Parallel,
             0,
             std::move(nest)};
    if (d > 0 && !launch_) loop.request = std::make_shared<const LoopRequest>(LoopRequest{.joins_outer = true});
    nest = {Stmt(source_origin(where_), std::move(loop))};
  }
  out_->insert(out_->end(), nest.begin(), nest.end());
}

}  // namespace stepwell::ml
