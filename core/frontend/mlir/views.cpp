// The operations that make one memref from another. Each only changes how subscripts reach the buffer.

#include "core/analysis/simplify.h"
#include "core/frontend/mlir/importer.h"

namespace stepwell::ml {
namespace {

std::vector<Expr> narrowed(std::vector<Expr> values) {
  for (Expr& value : values) value = Integers::low(value);
  return values;
}

std::vector<Expr> picked(const std::vector<Expr>& values, const Attribute& group) {
  std::vector<Expr> result;
  result.reserve(group.items.size());
  for (const Attribute& place : group.items) result.push_back(values[place.integer]);
  return result;
}

View transposed(const View& source, const Attribute& permutation) {
  View result = source;
  for (size_t d = 0; d < source.sizes.size(); ++d) {
    result.sizes[d] = source.sizes[permutation.affine[d].number];
    if (source.offset) result.strides[d] = source.strides[permutation.affine[d].number];
  }
  result.locate = [inner = source.locate, order = permutation.affine](const std::vector<Expr>& indices) {
    std::vector<Expr> own(indices.size());
    for (size_t d = 0; d < indices.size(); ++d) own[order[d].number] = indices[d];
    return inner(std::move(own));
  };
  return result;
}

void need_known_layout(const View& source, const Operation& op) {
  if (source.offset) return;
  throw refusal(op.where, "{} depends on where the elements of {} lie in memory, which Stepwell does not keep here",
                op.name, source.buffer.name())
      .help("apply it to a memref with the identity layout, or to a subview of one");
}

}  // namespace

std::vector<Expr> delinearised(Expr offset, const std::vector<Expr>& sizes) {
  std::vector<Expr> indices(sizes.size());
  for (size_t d = sizes.size(); d-- > 0;) {
    indices[d] = d == 0 ? offset : offset % Integers::low(sizes[d]);
    offset = offset / Integers::low(sizes[d]);
  }
  return indices;
}

bool Importer::read_view(const Operation& op) {
  const std::string& name = op.name;
  if (name == "memref.cast" || name == "memref.memory_space_cast" || name == "memref.assume_alignment" ||
      name == "memref.distinct_objects") {
    for (size_t i = 0; i < op.results.size(); ++i) meanings_[op.results[i]] = meanings_[op.operands[i]];
    return true;
  }
  if (name == "memref.extract_strided_metadata") {
    const View& source = view(op.operands[0]);
    need_known_layout(source, op);
    View base = source;
    base.sizes = base.strides = {};
    base.is_whole = base.covers_buffer = false;
    base.locate = [rank = source.buffer_sizes.size()](const std::vector<Expr>&) { return std::vector<Expr>(rank, 0); };
    meanings_[op.results[0]] = {.view = std::make_shared<const View>(std::move(base))};
    define(op.results[1], source.offset);
    for (size_t d = 0; d < source.sizes.size(); ++d) {
      define(op.results[2 + d], source.sizes[d]);
      define(op.results[2 + source.sizes.size() + d], source.strides[d]);
    }
    return true;
  }
  std::optional<View> result;
  if (name == "memref.subview") result = subview(op);
  if (name == "memref.reinterpret_cast") result = reinterpreted(op);
  if (name == "memref.expand_shape") result = expanded(op);
  if (name == "memref.collapse_shape") result = collapsed(op);
  if (name == "memref.transpose") result = transposed(view(op.operands[0]), op.attributes.at("permutation"));
  if (name == "memref.view") result = view_of_arena(op);
  if (!result) return false;
  result->is_whole = false;
  result->covers_buffer &= name.ends_with("_shape");
  meanings_[op.results[0]] = {.view = std::make_shared<const View>(std::move(*result))};
  return true;
}

View Importer::subview(const Operation& op) {
  const View& source = view(op.operands[0]);
  const std::vector<Expr> offsets = narrowed(mixed_list(op.attributes.at("static_offsets"), segment(op, 1)));
  const std::vector<Expr> sizes = mixed_list(op.attributes.at("static_sizes"), segment(op, 2));
  const std::vector<Expr> steps = narrowed(mixed_list(op.attributes.at("static_strides"), segment(op, 3)));
  View result = source;
  result.sizes = result.strides = {};
  std::vector<size_t> kept;
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (source.offset) result.offset = simplify(result.offset + offsets[d] * source.strides[d]);
    if (op.attributes.at("dropped").items[d].integer != 0) continue;
    kept.push_back(d);
    result.sizes.push_back(sizes[d]);
    if (source.offset) result.strides.push_back(simplify(steps[d] * source.strides[d]));
  }
  result.locate = [inner = source.locate, offsets, steps, kept](const std::vector<Expr>& indices) {
    std::vector<Expr> own = offsets;
    for (size_t i = 0; i < kept.size(); ++i) own[kept[i]] = own[kept[i]] + indices[i] * steps[kept[i]];
    return inner(std::move(own));
  };
  return result;
}

View Importer::reinterpreted(const Operation& op) {
  View result = view(op.operands[0]);
  need_known_layout(result, op);
  result.offset = Integers::low(mixed_list(op.attributes.at("static_offsets"), segment(op, 1))[0]);
  result.sizes = mixed_list(op.attributes.at("static_sizes"), segment(op, 2));
  result.strides = narrowed(mixed_list(op.attributes.at("static_strides"), segment(op, 3)));
  const bool takes_offsets = result_.program.find_argument(result.buffer) != nullptr;
  result.locate = [start = result.offset, strides = result.strides, sizes = result.buffer_sizes,
                   takes_offsets](const std::vector<Expr>& indices) {
    Expr offset = start;
    for (size_t d = 0; d < indices.size(); ++d) offset = offset + indices[d] * strides[d];
    return takes_offsets ? std::vector{offset} : delinearised(offset, sizes);
  };
  return result;
}

View Importer::expanded(const Operation& op) {
  View result = view(op.operands[0]);
  result.sizes = mixed_list(op.attributes.at("static_output_shape"), Ids(op.operands).subspan(1));
  result.offset = {};
  result.locate = [inner = result.locate, groups = op.attributes.at("reassociation").items,
                   sizes = narrowed(result.sizes)](const std::vector<Expr>& indices) {
    std::vector<Expr> own;
    for (const Attribute& group : groups) {
      own.emplace_back(0);
      for (const Attribute& place : group.items)
        own.back() = own.back() * sizes[place.integer] + indices[place.integer];
    }
    return inner(std::move(own));
  };
  return result;
}

View Importer::collapsed(const Operation& op) {
  const View& source = view(op.operands[0]);
  const std::vector<Attribute>& groups = op.attributes.at("reassociation").items;
  View result = source;
  result.sizes = {};
  result.offset = {};
  for (const Attribute& group : groups) {
    Expr size = 1;
    for (const Expr& part : picked(source.sizes, group)) size = integers_.wrapping(Op::Mul, size, part);
    result.sizes.push_back(size);
  }
  if (source.is_whole && groups.size() == 1 && result_.program.find_argument(source.buffer) != nullptr) return result;
  result.locate = [inner = source.locate, groups, sizes = source.sizes](const std::vector<Expr>& indices) {
    std::vector<Expr> own;
    for (size_t i = 0; i < groups.size(); ++i) {
      for (const Expr& index : delinearised(indices[i], picked(sizes, groups[i]))) own.push_back(index);
    }
    own.resize(sizes.size(), 0);
    return inner(std::move(own));
  };
  return result;
}

}  // namespace stepwell::ml
