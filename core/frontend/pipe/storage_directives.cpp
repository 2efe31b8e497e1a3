#include "core/frontend/pipe/storage_directives.h"

#include <algorithm>

namespace stepwell::pipe_frontend::storage_directives {
namespace {

/// The entry of the function's layout for the dimension that an argument names.
StoredDimension& stored(const Directive& directive, size_t index, Function& function) {
  while (function.layout.size() < function.bounds.size())
    function.layout.push_back({static_cast<int>(function.layout.size())});
  function.storage_where = directive.where();
  return *std::ranges::find(function.layout, directive.dimension(index, function), &StoredDimension::dimension);
}

int fixed_factor(const Directive& directive, std::string_view what) {
  if (const std::optional<int64_t> value = as_integer(directive.factor(1, what))) return static_cast<int>(*value);
  throw refusal(directive.arg(1).where, "{} must be known at compile time", what).help("use a number or a const");
}

}  // namespace

void bound(Directive& directive, Function& function) {
  directive.need(directive.count() == 3);
  const int dimension = directive.dimension(0, function);
  const Expr begin = directive.size(1, "a minimum");
  const Expr extent = directive.size(2, "an extent");
  if (extent->op == Op::Const && as_integer(extent) < 0)
    throw refusal(directive.arg(2).where, "an extent cannot be negative");
  function.bounds[dimension] = {begin, is_constant(begin, 0) ? extent : begin + extent};
  function.bounds_where = directive.where();
}

void store_in(Directive& directive, Function& function) {
  directive.need(directive.count() == 1);
  constexpr Memory memories[] = {Memory::Auto, Memory::Register, Memory::Register, Memory::Shared, Memory::Pool};
  function.wanted = memories[directive.choice(0, {"MemoryType::Auto", "MemoryType::Register", "MemoryType::Stack",
                                                  "MemoryType::GPUShared", "MemoryType::Heap"})];
  function.storage_where = directive.where();
}

/// The named dimensions, the most contiguous first, take the places that they hold between them.
void reorder_storage(Directive& directive, Function& function) {
  directive.need(directive.count() > 0);
  std::vector<StoredDimension*> places;
  std::vector<StoredDimension> moved;
  for (size_t i = 0; i < directive.count(); ++i) {
    StoredDimension& entry = stored(directive, i, function);
    if (std::ranges::count(places, &entry) > 0)
      throw refusal(directive.arg(i).where, "{} is named twice", directive.arg(i).text);
    places.push_back(&entry);
    moved.push_back(entry);
  }
  std::ranges::sort(places);
  for (size_t i = 0; i < places.size(); ++i) *places[i] = moved[i];
}

void align_storage(Directive& directive, Function& function) {
  directive.need(directive.count() == 2);
  stored(directive, 0, function).alignment = fixed_factor(directive, "an alignment");
}

/// Halide's flag gives the direction of travel, which a circular buffer does not need to be told.
void fold_storage(Directive& directive, Function& function) {
  directive.take_flag();
  directive.need(directive.count() == 2);
  stored(directive, 0, function).fold = fixed_factor(directive, "a fold's size");
}

void async(Directive& directive, Function& function) {
  directive.need(directive.count() == 0);
  function.async = directive.where();
}

}  // namespace stepwell::pipe_frontend::storage_directives
