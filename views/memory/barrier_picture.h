#pragma once

#include "views/memory/lane_picture.h"

namespace stepwell {

/// The barriers over a timeline's lanes, each with the two accesses that it separates.
class BarrierPicture {
 public:
  /// The lines span `area`, and the accesses are spelt out in `captions`, beneath it.
  BarrierPicture(Frame& frame, const MemoryTimeline& timeline, const Cells& stages, const QRectF& area,
                 const QRectF& captions);

  void draw_lines() const;
  /// An arrow from the mark of one access to that of the other, and their text.
  void draw_hazards(const std::vector<LanePicture>& lanes) const;
  void draw_sample(const QRectF& box) const;

 private:
  [[nodiscard]] double x_of(size_t barrier) const;
  [[nodiscard]] Hotspot hotspot_of(const BarrierFacts& barrier, const QRectF& area) const;
  void draw_line(double x, double top, double bottom) const;
  void draw_arrow(const Hazard& hazard, const std::vector<LanePicture>& lanes, bool chosen) const;
  void draw_caption(size_t barrier) const;
  void draw_chosen_caption(size_t barrier) const;
  void draw_access(QRectF area, const AccessFacts& access, const std::string& words, const TextStyle& style) const;

  Frame& frame_;
  const MemoryTimeline& timeline_;
  Cells stages_;
  QRectF area_;
  QRectF captions_;
  /// The barrier that is pointed at or pinned; past the end if none is.
  size_t chosen_;
};

}  // namespace stepwell
