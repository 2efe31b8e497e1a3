#pragma once

#include <memory>
#include <string>

#include "core/support/source.h"

namespace stepwell {

struct OriginNode;

/// Where a statement comes from, and its identity across passes: a pass that rewrites a statement keeps its
/// origin, and a new statement gets a new one. So equal pointers in two snapshots are "the same line" in a diff.
/// One snapshot may hold an origin more than once, where a pass has repeated a statement.
using Origin = std::shared_ptr<const OriginNode>;

struct OriginNode {
  SourceRange source;
  /// The statement this one was made from or for; null for one read from the source.
  Origin parent;
  /// The pass that made it, or "source".
  std::string pass;
};

inline Origin source_origin(SourceRange source) {
  return std::make_shared<const OriginNode>(OriginNode{source, nullptr, "source"});
}

/// Whether `origin` is `ancestor`, or was made from it.
inline bool descends_from(const Origin& origin, const Origin& ancestor) {
  for (const OriginNode* node = origin.get(); node != nullptr; node = node->parent.get()) {
    if (node == ancestor.get()) return true;
  }
  return false;
}

}  // namespace stepwell
