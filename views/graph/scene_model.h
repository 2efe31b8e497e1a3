#pragma once

// A graph with a place for everything in it, in pixels at its natural size.

#include <QPainterPath>
#include <QRectF>

#include "core/support/function_ref.h"
#include "views/graph/graph_model.h"
#include "views/graph/graphviz/layout.h"

namespace stepwell {

struct GraphScene {
  /// A row's lines of text. Each area is as wide as its text.
  struct Row {
    QRectF area;
    QRectF text;
    QRectF note;
    QRectF caption;

    void move(QPointF by) {
      for (QRectF* part : {&area, &text, &note, &caption}) part->translate(by);
    }
  };
  struct Node {
    QRectF box;
    std::vector<Row> rows;
  };
  struct Edge {
    QPainterPath line;
    QPainterPath arrows;
    Row label;
  };
  struct Group {
    QRectF box;
    Row title;
  };

  Graph graph;
  QSizeF size;
  /// These match the graph's lists.
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<Group> groups;

  LayoutRequest request;
  Layout layout;
};

/// The width of a row's text, or of its quieter note or caption.
using TextWidth = FunctionRef<double(const std::string& words, const GraphRow& row, bool quiet)>;

/// Most passes and edits leave a graph's shape as it was. The layout of `earlier`, which may be null, then serves
/// again.
GraphScene make_scene(Graph graph, TextWidth width_of, const GraphScene* earlier, Graphviz& graphviz,
                      const Cancellation& cancellation);

}  // namespace stepwell
