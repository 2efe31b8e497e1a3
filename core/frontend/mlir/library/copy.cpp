// Copies MLIR's operations into the plain tree.

#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/IR/IntegerSet.h>
#include <mlir/Interfaces/FunctionInterfaces.h>

#include "core/frontend/mlir/library/library.h"

namespace stepwell::ml {
namespace {

template <class Object>
std::string text_of(Object object) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  object.print(stream);
  return text;
}

ValueType::Space space_of(mlir::Attribute space) {
  constexpr int nvvm_shared = 3;
  constexpr int nvvm_local = 5;
  const auto named = llvm::dyn_cast_or_null<mlir::gpu::AddressSpaceAttr>(space);
  const auto numbered = llvm::dyn_cast_or_null<mlir::IntegerAttr>(space);
  const auto is = [&](mlir::gpu::AddressSpace name, int number) {
    return (named && named.getValue() == name) || (numbered && numbered.getValue() == number);
  };
  return is(mlir::gpu::AddressSpace::Workgroup, nvvm_shared) ? ValueType::Space::Workgroup
         : is(mlir::gpu::AddressSpace::Private, nvvm_local)  ? ValueType::Space::Private
                                                             : ValueType::Space::Global;
}

ValueType copy_type(mlir::Type type) {
  ValueType copy{.text = text_of(type)};
  if (auto memref = llvm::dyn_cast<mlir::MemRefType>(type)) {
    copy.is_memref = true;
    copy.shape = memref.getShape().vec();
    copy.has_identity_layout = memref.getLayout().isIdentity();
    copy.space = space_of(memref.getMemorySpace());
    llvm::SmallVector<int64_t> strides;
    int64_t offset = 0;
    if (mlir::succeeded(memref.getStridesAndOffset(strides, offset)))
      copy.strides.assign(strides.begin(), strides.end());
    type = memref.getElementType();
  }
  if (type.isIndex()) copy.kind = ValueType::Kind::Index;
  if (type.isInteger()) copy.kind = ValueType::Kind::Integer;
  if (type.isF16() || type.isF32() || type.isF64()) copy.kind = ValueType::Kind::Float;
  if (llvm::isa<mlir::gpu::AsyncTokenType>(type)) copy.kind = ValueType::Kind::Token;
  copy.bits = type.isIntOrFloat() ? static_cast<int>(type.getIntOrFloatBitWidth()) : 64;
  copy.is_unsigned = type.isUnsignedInteger();
  return copy;
}

AffineExpr copy_affine(mlir::AffineExpr expr, unsigned dimensions) {
  using Kind = AffineExpr::Kind;
  if (const auto fixed = llvm::dyn_cast<mlir::AffineConstantExpr>(expr)) return {Kind::Constant, fixed.getValue()};
  if (const auto dimension = llvm::dyn_cast<mlir::AffineDimExpr>(expr)) return {Kind::Operand, dimension.getPosition()};
  if (const auto symbol = llvm::dyn_cast<mlir::AffineSymbolExpr>(expr))
    return {Kind::Operand, dimensions + symbol.getPosition()};
  const auto both = llvm::cast<mlir::AffineBinaryOpExpr>(expr);
  const mlir::AffineExprKind kind = expr.getKind();
  AffineExpr copy{kind == mlir::AffineExprKind::Add        ? Kind::Add
                  : kind == mlir::AffineExprKind::Mul      ? Kind::Mul
                  : kind == mlir::AffineExprKind::Mod      ? Kind::Mod
                  : kind == mlir::AffineExprKind::FloorDiv ? Kind::FloorDiv
                                                           : Kind::CeilDiv};
  copy.args.push_back(copy_affine(both.getLHS(), dimensions));
  copy.args.push_back(copy_affine(both.getRHS(), dimensions));
  return copy;
}

Attribute copy_map(mlir::AffineMap map) {
  if (!map) return {};
  Attribute copy{.integer = map.getNumInputs()};
  for (const mlir::AffineExpr result : map.getResults()) copy.affine.push_back(copy_affine(result, map.getNumDims()));
  return copy;
}

Attribute copy_set(mlir::IntegerSet set) {
  Attribute copy{.integer = set.getNumInputs()};
  for (unsigned i = 0; i < set.getNumConstraints(); ++i) {
    copy.affine.push_back(copy_affine(set.getConstraint(i), set.getNumDims()));
    copy.items.push_back({.integer = set.isEq(i) ? 1 : 0});
  }
  return copy;
}

Attribute copy_attribute(mlir::Attribute attribute);

template <class Range>
Attribute copy_items(const Range& range) {
  Attribute copy;
  for (const auto item : range) {
    if constexpr (std::is_integral_v<std::remove_const_t<decltype(item)>>) {
      copy.items.push_back({.integer = item});
    } else {
      copy.items.push_back(copy_attribute(item));
    }
  }
  return copy;
}

Attribute copy_attribute(mlir::Attribute attribute) {
  using llvm::dyn_cast;
  if (const auto integer = dyn_cast<mlir::IntegerAttr>(attribute))
    return {.integer = integer.getValue().sextOrTrunc(64).getSExtValue()};
  if (const auto real = dyn_cast<mlir::FloatAttr>(attribute)) return {.real = real.getValueAsDouble()};
  if (const auto string = dyn_cast<mlir::StringAttr>(attribute)) return {.text = string.str()};
  if (const auto map = dyn_cast<mlir::AffineMapAttr>(attribute)) return copy_map(map.getValue());
  if (const auto set = dyn_cast<mlir::IntegerSetAttr>(attribute)) return copy_set(set.getValue());
  if (const auto array = dyn_cast<mlir::ArrayAttr>(attribute)) return copy_items(array.getValue());
  if (const auto array = dyn_cast<mlir::DenseI32ArrayAttr>(attribute)) return copy_items(array.asArrayRef());
  if (const auto array = dyn_cast<mlir::DenseI64ArrayAttr>(attribute)) return copy_items(array.asArrayRef());
  if (const auto dense = dyn_cast<mlir::DenseIntOrFPElementsAttr>(attribute)) {
    const auto values = dense.getValues<mlir::Attribute>();
    return dense.isSplat() ? copy_items(llvm::ArrayRef<mlir::Attribute>(*values.begin())) : copy_items(values);
  }
  if (const auto mapping = dyn_cast<mlir::gpu::ParallelLoopDimMappingAttr>(attribute)) {
    return {.text = mlir::gpu::stringifyProcessor(mapping.getProcessor()).str(),
            .items = {copy_map(mapping.getMap()), copy_map(mapping.getBound())}};
  }
  return {.text = text_of(attribute)};
}

class Copier {
 public:
  Copier(llvm::ArrayRef<mlir::Operation*> symbols, Module& module) : symbols_(symbols), module_(module) {}

  Operation copy(mlir::Operation* operation) {
    Operation result{operation->getName().getStringRef().str(), range_of(operation->getLoc())};
    for (const mlir::Value operand : operation->getOperands()) result.operands.push_back(id_of(operand));
    for (const mlir::Value value : operation->getResults()) result.results.push_back(id_of(value));
    copy_attributes(operation, result);
    if (const auto* found = llvm::find(symbols_, target_of(operation)); found != symbols_.end())
      result.target = found - symbols_.begin();
    for (mlir::Region& region : operation->getRegions()) {
      Region& body = result.regions.emplace_back();
      if (region.empty()) continue;
      for (const mlir::Value argument : region.getArguments()) body.arguments.push_back(id_of(argument));
      for (mlir::Operation& inner : region.front()) body.operations.push_back(copy(&inner));
    }
    if (auto function = llvm::dyn_cast<mlir::FunctionOpInterface>(operation); function && !function.isExternal()) {
      for (unsigned i = 0; i < function.getNumArguments(); ++i) {
        for (const mlir::NamedAttribute named : function.getArgAttrs(i))
          module_.values[result.regions[0].arguments[i]].attributes[named.getName().str()] =
              copy_attribute(named.getValue());
      }
    }
    return result;
  }

 private:
  static void copy_attributes(mlir::Operation* operation, Operation& result) {
    for (const mlir::NamedAttribute named : operation->getAttrDictionary()) {
      const std::string name = named.getName().str();
      const bool is_own = operation->getInherentAttr(name).has_value() || name == "mapping" ||
                          name == "workgroup_attributions" || name == "condition";
      result.attributes[name] = is_own ? copy_attribute(named.getValue())
                                       : Attribute{.text = text_of(named.getValue()), .is_discardable = true};
    }
    if (auto subview = llvm::dyn_cast<mlir::memref::SubViewOp>(operation)) {
      const llvm::SmallBitVector dropped = subview.getDroppedDims();
      for (unsigned i = 0; i < dropped.size(); ++i) result.attributes["dropped"].items.push_back({dropped[i] ? 1 : 0});
    }
    if (auto launch = llvm::dyn_cast<mlir::gpu::LaunchOp>(operation); launch && launch.getFunction())
      result.attributes["function"].text = launch.getFunction()->str();
  }

  ValueId id_of(mlir::Value value) {
    const auto [entry, is_new] = ids_.try_emplace(value, module_.values.size());
    if (!is_new) return entry->second;
    const auto named = llvm::dyn_cast<mlir::NameLoc>(value.getLoc());
    module_.values.push_back(
        {copy_type(value.getType()), named ? named.getName().str() : "", range_of(value.getLoc()), !value.use_empty()});
    return entry->second;
  }

  llvm::ArrayRef<mlir::Operation*> symbols_;
  Module& module_;
  llvm::DenseMap<mlir::Value, ValueId> ids_;
};

}  // namespace

void copy_symbols(llvm::ArrayRef<mlir::Operation*> symbols, Module& module) {
  Copier copier(symbols, module);
  for (mlir::Operation* symbol : symbols) module.symbols.push_back(copier.copy(symbol));
}

}  // namespace stepwell::ml
