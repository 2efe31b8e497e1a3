#pragma once

#include <QPainterPath>
#include <string_view>

#include "core/ir/polyhedral.h"

namespace stepwell {

struct ArrowLook {
  enum class Line { Solid, Dashed, Dotted };

  /// For the legend, which leaves it out if this is empty.
  std::string_view meaning;
  /// One of the theme's series, or -1 for grey.
  int colour = -1;
  Line line = Line::Solid;
  bool hollow = false;

  bool operator==(const ArrowLook&) const = default;
};

constexpr ArrowLook look_of(DependenceKind kind) {
  if (kind == DependenceKind::Flow) return {"flow: write, then read", 0};
  if (kind == DependenceKind::Anti) return {"anti: read, then write", 5, ArrowLook::Line::Dashed, true};
  return {"output: write, then write", 3, ArrowLook::Line::Dotted};
}

/// Adds a closed triangle.
inline void add_arrow_head(QPainterPath& heads, QPointF base, QPointF tip) {
  const QPointF across = QPointF(base.y() - tip.y(), tip.x() - base.x()) * 0.45;
  heads.addPolygon(QPolygonF({base + across, tip, base - across}));
  heads.closeSubpath();
}

}  // namespace stepwell
