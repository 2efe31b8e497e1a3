#pragma once

#include <QFontMetricsF>

#include "views/canvas/frame.h"
#include "views/graph/scene_model.h"

namespace stepwell {

/// Which part of a graph is in view. Until the user zooms, all of it if it can then be read, and otherwise a part.
class GraphCamera {
 public:
  /// Makes the area zoomable, and returns what takes the scene to the frame.
  QTransform aim(Frame& frame, const QRectF& area, QSizeF scene);
  /// Brings this part of the scene into view at the next frame, unless it is in view.
  void reveal(const QRectF& part) { wanted_ = part; }
  /// Another scene follows. It keeps the user's zoom, unless that was only to fit the last one.
  void scene_changed() { automatic_ |= !viewport_.zoomed(); }

 private:
  Viewport viewport_;
  bool automatic_ = true;
  /// At the last frame: the scale that fitted the scene, and the zoom on top of that.
  double fit_ = 1;
  double zoom_ = 1;
  std::optional<QRectF> wanted_;
};

struct GraphPicture {
  const GraphScene& scene;
  /// Its frame stands out if there are several.
  std::string current_kernel;
  /// For a click on a pile.
  std::function<void(int node)> unfold;
};

Face face_of(const GraphRow& row, bool quiet);

/// A TextWidth for Frame::fonts_of, which must outlive it.
template <class Fonts>
auto text_widths(const Fonts& fonts) {
  return [&fonts](const std::string& words, const GraphRow& row, bool quiet) {
    return QFontMetricsF(fonts[static_cast<int>(face_of(row, quiet))]).horizontalAdvance(to_qt(words));
  };
}

/// The frame's hotspots point into the scene.
void draw_graph(Frame& frame, const GraphPicture& picture, GraphCamera& camera);

}  // namespace stepwell
