#pragma once

#include <functional>
#include <string>

#include "core/ir/type.h"
#include "core/support/ref.h"

namespace stepwell {

/// A typed identity. Two symbols are the same only if one is a copy of the other: names are for printing.
/// Hash them freely, but never iterate over a hash table of them, or output would differ from run to run.
template <class Tag>
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string name, Type type = types::i32) : data_(new Data{{}, type, std::move(name)}) {}

  [[nodiscard]] const std::string& name() const { return data_->name; }
  /// A variable's type, or a buffer's element type.
  [[nodiscard]] Type type() const { return data_->type; }
  [[nodiscard]] const void* identity() const { return data_.get(); }
  /// A new identity with the same name and type.
  [[nodiscard]] Symbol twin() const { return Symbol(name(), type()); }

  explicit operator bool() const { return identity() != nullptr; }
  bool operator==(const Symbol&) const = default;

 private:
  struct Data : Counted {
    Type type;
    std::string name;

    [[gnu::noinline]] static void destroy(const Data* data) { delete data; }
  };
  Ref<Data> data_;
};

/// An immutable value: a parameter, a loop index or a let.
using Var = Symbol<struct VarTag>;
/// Storage. Its shape belongs to its declaration, which passes rewrite while the identity stays.
using Buffer = Symbol<struct BufferTag>;

}  // namespace stepwell

template <class Tag>
struct std::hash<stepwell::Symbol<Tag>> {
  size_t operator()(const stepwell::Symbol<Tag>& symbol) const noexcept {
    return reinterpret_cast<size_t>(symbol.identity());
  }
};
