// The emitter's loads and stores.

#include <llvm/IR/MDBuilder.h>

#include "core/codegen/atomics.h"
#include "core/codegen/emitter.h"
#include "core/ir/vectors.h"

namespace stepwell::codegen {
namespace {

using llvm::Value;

bool is_dense(const Expr& index) {
  return index->op == Op::AlignedRamp || (index->op == Op::Ramp && is_constant(index->args[1], 1));
}

}  // namespace

Value* Emitter::emit_load(const Expr& expr) {
  const Storage& storage = buffers_.at(expr->buffer);
  const Places places = emit_places(expr->buffer, expr->args, storage.vectors);
  if (places.addresses.size() == 1) return load_from(storage, expr->type, places.addresses[0], places.alignment);
  return gather_lanes(builder_, expr->type.lanes, [&](int lane) {
    return load_from(storage, expr->type.element(), places.addresses[lane], places.alignment);
  });
}

void Emitter::emit_store(const Store& store) {
  const Storage& storage = buffers_.at(store.buffer);
  const Type type = store.value->type;
  Value* value = emit(store.value, exact_.contains(store.buffer) ? Use::Exact : Use::Data);
  const Places places = emit_places(store.buffer, store.indices, store.atomic ? WholeVectors::None : storage.vectors);
  if (places.addresses.size() == 1 && !store.atomic) {
    return store_to(storage, type, places.addresses[0], places.alignment, value);
  }
  for (int lane = 0; lane < type.lanes; ++lane) {
    Value* address = places.addresses[lane];
    Value* element = extract_lane(builder_, value, lane);
    if (store.atomic && storage.atomic_scope) {
      emit_atomic_update(builder_, *store.atomic, type.element(), address, element, *storage.atomic_scope);
      continue;
    }
    if (store.atomic) {
      Value* old = load_from(storage, type.element(), address, places.alignment);
      element = emit_binary(builder_, *store.atomic, type.element(), old, element);
    }
    store_to(storage, type.element(), address, places.alignment, element);
  }
}

Value* Emitter::load_from(const Storage& storage, Type type, Value* address, llvm::Align alignment) {
  llvm::LoadInst* loaded = builder_.CreateAlignedLoad(storage_type(builder_, type), address, alignment);
  loaded->setMetadata(llvm::LLVMContext::MD_tbaa, storage.alias_tag);
  if (storage.invariant) {
    loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder_.getContext(), {}));
  }
  return from_storage(builder_, type, loaded);
}

void Emitter::store_to(const Storage& storage, Type type, Value* address, llvm::Align alignment, Value* value) {
  builder_.CreateAlignedStore(to_storage(builder_, type, value), address, alignment)
      ->setMetadata(llvm::LLVMContext::MD_tbaa, storage.alias_tag);
}

Emitter::Places Emitter::emit_places(const Buffer& buffer, Exprs indices, WholeVectors whole) {
  const Use use = checks_accesses_ ? Use::Exact : Use::Address;
  const int lanes = indices.empty() ? 1 : indices[0]->type.lanes;
  Places places{.alignment = llvm::Align(buffer.type().bytes())};
  if (lanes == 1) {
    llvm::SmallVector<Value*, 4> coordinates;
    for (const Expr& index : indices) coordinates.push_back(emit(index, use));
    places.addresses = {emit_address(buffer, coordinates)};
    return places;
  }

  const Expr& index = indices[0];
  const bool is_aligned = whole == WholeVectors::Aligned && index->op == Op::AlignedRamp;
  if (is_aligned || (whole == WholeVectors::Dense && is_dense(index))) {
    Value* first = emit(index->args[0], use);
    places.addresses = {emit_address(buffer, first)};
    if (checks_accesses_) emit_address(buffer, builder_.CreateAdd(first, builder_.getInt32(lanes - 1)));
    if (is_aligned) places.alignment = llvm::Align(access_alignment(buffer, indices));
    return places;
  }
  Value* offsets = emit(index, use);
  for (int lane = 0; lane < lanes; ++lane) {
    places.addresses.push_back(emit_address(buffer, extract_lane(builder_, offsets, lane)));
  }
  return places;
}

Value* Emitter::emit_address(const Buffer& buffer, llvm::ArrayRef<Value*> indices) {
  const Storage& storage = buffers_.at(buffer);
  if (indices.empty()) return storage.base;
  const bool has_coordinates = indices.size() == storage.shape.size();
  Value* offset = nullptr;
  for (size_t i = indices.size(); i-- > 0;) {
    Value* index = indices[i];
    const Dimension* dimension = has_coordinates ? &storage.shape[i] : nullptr;
    if (checks_accesses_) emit_check(buffer, index, dimension != nullptr ? *dimension : flattened(storage.shape));
    if (dimension != nullptr && !is_zero(dimension->begin)) index = builder_.CreateNSWSub(index, dimension->begin);
    offset = offset == nullptr ? index
                               : builder_.CreateNSWAdd(builder_.CreateNSWMul(offset, storage.shape[i].extent), index);
  }
  return builder_.CreateInBoundsGEP(storage_type(builder_, buffer.type()), storage.base, offset);
}

Value* Emitter::emit_unchecked_address(const Expr& element) {
  return builder_.CreateGEP(storage_type(builder_, element->type), buffers_.at(element->buffer).base,
                            emit_exact(element->args[0]));
}

llvm::MDNode* Emitter::alias_tag(const std::string& name) {
  llvm::MDBuilder metadata(builder_.getContext());
  llvm::MDNode* type = metadata.createTBAAScalarTypeNode(name, metadata.createTBAARoot("buffers"));
  return metadata.createTBAAStructTagNode(type, type, 0);
}

Emitter::Dimension Emitter::flattened(const std::vector<Dimension>& shape) {
  Dimension flat = {builder_.getInt32(0), builder_.getInt32(1)};
  for (const Dimension& dimension : shape) {
    flat.extent =
        builder_.CreateMul(flat.extent, emit_binary(builder_, Op::Max, types::i32, dimension.extent, flat.begin));
  }
  return flat;
}

}  // namespace stepwell::codegen
