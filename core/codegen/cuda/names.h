#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/expr_printer.h"

namespace stepwell::codegen::cu {

/// The nearest thing to `name` that C++ allows, and that is no macro of a system header.
std::string identifier(std::string_view name);

/// Spells symbols as the user did, as far as C++ and CUDA allow. No name hides another, or anything that the generated
/// code calls.
class Names {
 public:
  /// Tells one declaration from all others.
  using Id = int;

  Names();

  Id declare(const Var& var) { return (vars_[var] = spell(var.name())).id; }
  Id declare(const Buffer& buffer) { return (buffers_[buffer] = spell(buffer.name())).id; }
  /// Spells `part` as `whole` and a suffix, such as ".x".
  void declare_part(const Var& part, const Var& whole, std::string_view suffix);
  /// For what is no symbol.
  std::string fresh(std::string_view name) { return spell(name).text; }

  [[nodiscard]] const std::string& of(const Var& var) const { return vars_.at(var).text; }
  [[nodiscard]] const std::string& of(const Buffer& buffer) const { return buffers_.at(buffer).text; }
  /// As `of`, and notes that the declaration is needed.
  const std::string& use(const Var& var) { return note(vars_.at(var)); }
  const std::string& use(const Buffer& buffer) { return note(buffers_.at(buffer)); }
  /// Those noted since the last call.
  std::vector<Id> take_uses();

  /// Leaving a scope frees the spellings declared since its mark.
  [[nodiscard]] size_t mark() const { return table_.mark(); }
  void release(size_t mark) { table_.release(mark); }

 private:
  struct Spelling {
    std::string text;
    Id id = 0;
  };
  Spelling spell(std::string_view name);
  const std::string& note(const Spelling& spelling);

  NameTable table_;
  std::unordered_map<Var, Spelling> vars_;
  std::unordered_map<Buffer, Spelling> buffers_;
  std::vector<Id> uses_;
  Id next_id_ = 0;
};

}  // namespace stepwell::codegen::cu
