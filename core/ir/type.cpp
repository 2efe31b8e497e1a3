#include "core/ir/type.h"

namespace stepwell {

std::string to_string(Type type) {
  if (type.is_vector()) return to_string(type.element()) + "x" + std::to_string(type.lanes);
  if (type.is_bool()) return "bool";
  return (type.is_signed() ? "i" : type.is_unsigned() ? "u" : "f") + std::to_string(type.bits);
}

std::optional<Type> parse_type(std::string_view name) {
  if (name.size() > 4) return std::nullopt;
  for (const Type type : types::all) {
    if (to_string(type) == name) return type;
  }
  return std::nullopt;
}

}  // namespace stepwell
