#include "views/graph/scene_model.h"

#include <QTransform>
#include <algorithm>
#include <cmath>

namespace stepwell {
namespace {

constexpr double line_height = 16;
constexpr double indent_width = 5;
constexpr double note_gap = 5;
constexpr double top_margin = 3;
constexpr double loop_width = 16;
constexpr double loop_margin = 7;

double side_margin(const NodeLook& look) {
  return look.shape == NodeLook::Shape::Hexagon || look.shape == NodeLook::Shape::Cylinder ? 11 : 7;
}

QPointF point_of(const LayoutPoint& point) {
  return {point.x, point.y};
}

/// With its top left at the origin.
GraphScene::Row measure(const GraphRow& row, TextWidth width_of) {
  const auto quiet_width = [&](const std::string& words) { return words.empty() ? 0 : width_of(words, row, true); };
  GraphScene::Row measured{.text = {row.indent * indent_width, 0, width_of(row.text, row, false), line_height}};
  measured.note = {measured.text.right() + (row.note.empty() ? 0 : note_gap), 0, quiet_width(row.note), line_height};
  measured.caption = {0, line_height, quiet_width(row.caption), row.caption.empty() ? 0 : line_height - 2};
  measured.area = {0, 0, std::max(measured.note.right(), measured.caption.width()), measured.caption.bottom()};
  return measured;
}

bool is_loop(const GraphEdge& edge) {
  return edge.from == edge.to;
}

/// Makes a row for an edge from a node to itself. `dot` would draw several such edges through one another's labels.
void add_loop(GraphScene::Node& node, GraphScene::Row& label) {
  label.caption.translate(note_gap, 0);
  label.note.moveLeft(note_gap);
  label.area = {-loop_width, 0, loop_width + note_gap + label.area.width(), label.area.height()};
  label.move({loop_margin + loop_width, node.box.bottom() - top_margin + 1});
  node.box.setBottom(label.area.bottom() + top_margin);
  const double growth = std::max(0.0, std::ceil(label.area.right()) + loop_margin - node.box.right());
  node.box.adjust(0, 0, growth, 0);
  for (GraphScene::Row& row : node.rows) {
    row.move({growth / 2, 0});
    row.area.adjust(-growth / 2, 0, growth / 2, 0);
  }
}

/// An arrow that turns back, before the label.
void lay_in(GraphScene::Edge& edge, const QRectF& node) {
  edge.label.move(node.topLeft());
  const QRectF box(edge.label.area.topLeft() + QPointF(0, 4), QSizeF(loop_width, 8));
  edge.line.moveTo(box.topLeft());
  edge.line.arcTo({box.right() - box.height(), box.top(), box.height(), box.height()}, 90, -180);
  edge.line.lineTo(box.left() + 6, box.bottom());
  add_arrow_head(edge.arrows, edge.line.currentPosition(), box.bottomLeft());
}

GraphScene::Node measure(const GraphNode& node, TextWidth width_of) {
  GraphScene::Node measured;
  double width = 0;
  double top = top_margin;
  for (const GraphRow& row : node.rows) {
    GraphScene::Row& placed = measured.rows.emplace_back(measure(row, width_of));
    width = std::max(width, std::ceil(placed.area.width()));
    placed.move({side_margin(node.look), top});
    top = placed.area.bottom();
  }
  measured.box = {0, 0, width + 2 * side_margin(node.look), top + top_margin};
  for (GraphScene::Row& row : measured.rows) {
    if (!row.caption.isEmpty()) {
      const double shift = (width - (row.note.right() - row.text.left())) / 2;
      row.text.translate(shift, 0);
      row.note.translate(shift, 0);
      row.caption.translate((width - row.caption.width()) / 2, 0);
    }
    row.area = {0, row.area.top(), measured.box.width(), row.area.height()};
  }
  return measured;
}

/// A sideways tree is laid out as an upright one, and mirrored in the diagonal. Mirroring twice changes nothing.
QTransform mirror_of(const Graph& graph) {
  return graph.sideways ? QTransform(0, 1, 1, 0, 0, 0) : QTransform();
}

LayoutRequest request_for(const GraphScene& scene) {
  const Graph& graph = scene.graph;
  LayoutRequest request{.tree = graph.tree};
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const QRectF box = mirror_of(graph).mapRect(scene.nodes[node].box);
    request.nodes.push_back({{box.width(), box.height()}, graph.nodes[node].group});
  }
  for (size_t index = 0; index < graph.edges.size(); ++index) {
    const GraphEdge& edge = graph.edges[index];
    if (is_loop(edge)) continue;
    request.edges.push_back({edge.backward ? edge.to : edge.from, edge.backward ? edge.from : edge.to, edge.both_ways,
                             scene.edges[index].label.area.width(), edge.backward});
  }
  for (const GraphScene::Group& group : scene.groups) request.group_titles.push_back(group.title.area.width());
  if (!graph.tree) return request;
  // The nodes of one level hang from a line, so each is given the room of the tallest.
  std::vector<size_t> depths(graph.nodes.size());
  std::vector<double> tallest(graph.nodes.size());
  for (const GraphEdge& edge : graph.edges) depths[edge.to] = depths[edge.from] + 1;
  for (size_t node = 0; node < depths.size(); ++node) {
    tallest[depths[node]] = std::max(tallest[depths[node]], request.nodes[node].size.y);
  }
  for (size_t node = 0; node < depths.size(); ++node) request.nodes[node].size.y = tallest[depths[node]];
  return request;
}

void lay_along(GraphScene::Edge& edge, const Layout::Route& route, const QRectF& from, const QRectF& to) {
  const std::vector<LayoutPoint>& curve = route.curve;
  edge.label.move((route.label ? point_of(*route.label) : (from.center() + to.center()) / 2) -
                  edge.label.area.center());
  edge.line.moveTo(curve.empty() ? from.center() : point_of(curve.front()));
  if (curve.empty()) edge.line.lineTo(to.center());
  for (size_t i = 1; i + 2 < curve.size(); i += 3) {
    edge.line.cubicTo(point_of(curve[i]), point_of(curve[i + 1]), point_of(curve[i + 2]));
  }
  if (route.tail) add_arrow_head(edge.arrows, point_of(curve.front()), point_of(*route.tail));
  if (route.head) add_arrow_head(edge.arrows, point_of(curve.back()), point_of(*route.head));
}

/// Down, across and down, so that the edges to many children merge into one line.
QPainterPath elbow(const QRectF& parent, const QRectF& child) {
  const double level = child.top() - 10;
  QPainterPath line({parent.center().x(), parent.bottom()});
  // Rounding would put a kink in the line to an only child.
  const double end = std::abs(child.center().x() - parent.center().x()) <= 1 ? parent.center().x() : child.center().x();
  line.lineTo(parent.center().x(), level);
  line.lineTo(end, level);
  line.lineTo(end, child.top());
  return line;
}

}  // namespace

GraphScene make_scene(Graph graph, TextWidth width_of, const GraphScene* earlier, Graphviz& graphviz,
                      const Cancellation& cancellation) {
  GraphScene scene{std::move(graph)};
  for (const GraphNode& node : scene.graph.nodes) scene.nodes.push_back(measure(node, width_of));
  for (const GraphGroup& group : scene.graph.groups) scene.groups.push_back({{}, measure(group.title, width_of)});
  for (const GraphEdge& edge : scene.graph.edges) {
    scene.edges.push_back({.label = edge.label ? measure(*edge.label, width_of) : GraphScene::Row()});
    if (is_loop(edge)) add_loop(scene.nodes[edge.from], scene.edges.back().label);
  }
  scene.request = request_for(scene);
  scene.layout =
      earlier && earlier->request == scene.request ? earlier->layout : graphviz.lay_out(scene.request, cancellation);

  const Layout& layout = scene.layout;
  const QTransform mirror = mirror_of(scene.graph);
  scene.size = mirror.mapRect(QRectF({}, point_of(layout.size))).size();
  for (size_t index = 0; index < scene.nodes.size(); ++index) {
    GraphScene::Node& node = scene.nodes[index];
    const QPointF corner = point_of(layout.centres[index]) - point_of(scene.request.nodes[index].size) / 2;
    node.box.moveTopLeft(mirror.map(corner).toPoint());
    for (GraphScene::Row& row : node.rows) row.move(node.box.topLeft());
  }
  for (size_t index = 0, route = 0; index < scene.edges.size(); ++index) {
    const QRectF& from = scene.nodes[scene.graph.edges[index].from].box;
    const QRectF& to = scene.nodes[scene.graph.edges[index].to].box;
    if (scene.graph.tree) {
      scene.edges[index].line = mirror.map(elbow(mirror.mapRect(from), mirror.mapRect(to)));
    } else if (is_loop(scene.graph.edges[index])) {
      lay_in(scene.edges[index], from);
    } else {
      lay_along(scene.edges[index], layout.routes[route++], from, to);
    }
  }
  for (size_t index = 0; index < scene.groups.size(); ++index) {
    GraphScene::Group& group = scene.groups[index];
    group.box = {point_of(layout.groups[index].top_left), point_of(layout.groups[index].bottom_right)};
    group.title.move(group.box.topLeft() + QPointF(8, 4));
  }
  return scene;
}

}  // namespace stepwell
