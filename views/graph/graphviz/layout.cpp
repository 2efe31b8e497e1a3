#include "views/graph/graphviz/layout.h"

#include <gvc.h>

#include <algorithm>
#include <chrono>
#include <span>

#include "core/device/wire.h"

/// Linked in, so that no other plug-in is searched for or loaded.
extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace stepwell {

template <class Archive>
static void fields(Archive& archive, LayoutPoint& point) {
  archive(point.x, point.y);
}

template <class Archive>
static void fields(Archive& archive, LayoutRequest::Node& node) {
  archive(node.size, node.group);
}

template <class Archive>
static void fields(Archive& archive, LayoutRequest::Edge& edge) {
  archive(edge.from, edge.to, edge.both_ways, edge.label, edge.reversed);
}

template <class Archive>
static void fields(Archive& archive, LayoutRequest& request) {
  archive(request.tree, request.nodes, request.edges, request.group_titles);
}

template <class Archive>
static void fields(Archive& archive, Layout::Route& route) {
  archive(route.curve, route.tail, route.head, route.label);
}

template <class Archive>
static void fields(Archive& archive, Layout::Box& box) {
  archive(box.top_left, box.bottom_right);
}

template <class Archive>
static void fields(Archive& archive, Layout& layout) {
  archive(layout.size, layout.centres, layout.routes, layout.groups);
}

namespace {

constexpr wire::Format graph_format = {"graph", 1};
constexpr wire::Format layout_format = {"layout", 1};
constexpr std::chrono::seconds patience(20);

/// Graphviz takes inches and answers in points, which serve as pixels.
std::string inches(double pixels) {
  return fmt::format("{:.4f}", pixels / 72);
}

void set(void* object, std::string name, std::string value) {
  std::string none;
  agsafeset(object, name.data(), value.data(), none.data());
}

/// Only a label makes room. Each of these letters is 0.6 times as wide as the font's size.
void make_room_for_text(void* object, double width, int size) {
  set(object, "label", std::string(static_cast<size_t>(width / (0.6 * size)) + 1, 'x'));
  set(object, "fontname", "Courier");
  set(object, "fontsize", std::to_string(size));
}

/// One run of `dot`.
class Dot {
 public:
  explicit Dot(const LayoutRequest& request) : graph_(agopen(std::string("graph").data(), Agdirected, nullptr)) {
    set(graph_, "rankdir", request.tree ? "TB" : "LR");
    set(graph_, "ranksep", inches(request.tree ? 22 : 20));
    set(graph_, "nodesep", inches(request.tree ? 8 : 12));
    if (request.tree) set(graph_, "ordering", "out");
    if (request.tree) set(graph_, "splines", "line");
    for (const double title : request.group_titles) add_group(title);
    for (const LayoutRequest::Node& node : request.nodes) add_node(node);
    for (const LayoutRequest::Edge& edge : request.edges) add_edge(edge);
    if (request.tree) straighten_chains(request);
  }

  Dot(const Dot&) = delete;
  Dot& operator=(const Dot&) = delete;
  ~Dot() {
    gvFreeLayout(context_, graph_);
    agclose(graph_);
    gvFreeContext(context_);
  }

  /// Nothing if it fails.
  std::optional<Layout> run() {
    gvAddLibrary(context_, &gvplugin_dot_layout_LTX_library);
    if (gvLayout(context_, graph_, "dot") != 0) return std::nullopt;
    const boxf whole = GD_bb(graph_);
    Layout layout{.size = {whole.UR.x - whole.LL.x, whole.UR.y - whole.LL.y}};
    for (Agnode_t* node : nodes_) layout.centres.push_back(flipped(ND_coord(node)));
    for (Agedge_t* edge : edges_) layout.routes.push_back(route_of(edge));
    for (Agraph_t* group : groups_) {
      const boxf box = GD_bb(group);
      layout.groups.push_back({flipped({box.LL.x, box.UR.y}), flipped({box.UR.x, box.LL.y})});
    }
    return layout;
  }

 private:
  void add_group(double title_width) {
    Agraph_t* group = groups_.emplace_back(agsubg(graph_, fmt::format("cluster{}", groups_.size()).data(), 1));
    make_room_for_text(group, title_width, 10);
  }

  void add_node(const LayoutRequest::Node& wanted) {
    Agraph_t* parent = wanted.group < 0 ? graph_ : groups_[wanted.group];
    Agnode_t* node = nodes_.emplace_back(agnode(parent, std::to_string(nodes_.size()).data(), 1));
    set(node, "shape", "box");
    set(node, "label", "");
    set(node, "fixedsize", "true");
    set(node, "width", inches(wanted.size.x));
    set(node, "height", inches(wanted.size.y));
  }

  void add_edge(const LayoutRequest::Edge& wanted) {
    Agedge_t* edge = edges_.emplace_back(agedge(graph_, nodes_[wanted.from], nodes_[wanted.to], nullptr, 1));
    set(edge, "dir", wanted.both_ways ? "both" : wanted.reversed ? "back" : "forward");
    set(edge, "arrowsize", "0.6");
    if (wanted.label > 0) make_room_for_text(edge, wanted.label + 12, 15);
  }

  /// An only child stays in line with its parent.
  void straighten_chains(const LayoutRequest& request) {
    for (size_t index = 0; index < edges_.size(); ++index) {
      const auto children = std::ranges::count(request.edges, request.edges[index].from, &LayoutRequest::Edge::from);
      set(edges_[index], "weight", children == 1 ? "8" : "1");
    }
  }

  [[nodiscard]] LayoutPoint flipped(pointf point) const {
    return {point.x - GD_bb(graph_).LL.x, GD_bb(graph_).UR.y - point.y};
  }

  /// Without a curve where `dot` found no way.
  [[nodiscard]] Layout::Route route_of(Agedge_t* edge) const {
    Layout::Route route;
    if (ED_spl(edge) == nullptr || ED_spl(edge)->size == 0) return route;
    const bezier& spline = ED_spl(edge)->list[0];
    for (const pointf& point : std::span(spline.list, spline.size)) route.curve.push_back(flipped(point));
    if (spline.sflag != 0) route.tail = flipped(spline.sp);
    if (spline.eflag != 0) route.head = flipped(spline.ep);
    if (ED_label(edge) != nullptr) route.label = flipped(ED_label(edge)->pos);
    return route;
  }

  GVC_t* context_ = gvContextPlugins(nullptr, 0);
  Agraph_t* graph_;
  std::vector<Agraph_t*> groups_;
  std::vector<Agnode_t*> nodes_;
  std::vector<Agedge_t*> edges_;
};

/// Empty if `dot` fails.
std::string answer(std::string_view request) {
  const std::optional<Layout> layout = Dot(wire::decode<LayoutRequest>(graph_format, request, "the graph")).run();
  return layout ? wire::encode(layout_format, *layout) : "";
}

}  // namespace

Graphviz::Graphviz() : worker_(answer) {}

Layout Graphviz::lay_out(const LayoutRequest& request, const Cancellation& cancellation) {
  if (request.nodes.empty()) return {};
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const ChildOutcome outcome = worker_.ask(wire::encode(graph_format, request), [&](size_t) {
    cancellation.check();
    if (std::chrono::steady_clock::now() < deadline) return;
    throw Error(ErrorKind::Budget, {}, fmt::format("Graphviz found no layout within {} s", patience.count()));
  });
  if (outcome.output.empty()) {
    const std::string ending = outcome.signal != 0 || outcome.status != 0 ? outcome.ending() + " and " : "";
    throw Error(ErrorKind::Internal, {}, "Graphviz " + ending + "gave no layout").help(outcome.errors);
  }
  return wire::decode<Layout>(layout_format, outcome.output, "the layout");
}

}  // namespace stepwell
