#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/expr.h"

namespace stepwell {

/// Gives each symbol a spelling that no other symbol in scope has: `x`, then `x_2`, `x_3`, …
class NameTable {
 public:
  NameTable();

  template <class Tag>
  const std::string& declare(const Symbol<Tag>& symbol) {
    return declare(symbol.identity(), symbol.name());
  }
  /// A symbol that was never declared keeps its own name.
  template <class Tag>
  [[nodiscard]] const std::string& operator[](const Symbol<Tag>& symbol) const {
    const auto found = spellings_.find(symbol.identity());
    return found == spellings_.end() ? symbol.name() : found->second;
  }

  /// Leaving a scope frees the spellings declared since its mark.
  [[nodiscard]] size_t mark() const { return declared_.size(); }
  void release(size_t mark);

 private:
  struct Declared {
    std::string name;
    std::string spelling;
    int earlier_count;
  };
  const std::string& declare(const void* identity, const std::string& name);

  std::unordered_map<const void*, std::string> spellings_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> counts_;
  std::vector<Declared> declared_;
};

/// A load is `f[x]` in loops, and `f(x)` in a pipeline's definitions.
enum class LoadStyle { Index, Call };

std::string print_expr(const Expr& expr, const NameTable& names, LoadStyle style = LoadStyle::Index);

}  // namespace stepwell
