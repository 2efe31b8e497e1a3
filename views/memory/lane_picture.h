#pragma once

#include "views/canvas/frame.h"
#include "views/memory/memory_model.h"

namespace stepwell {

/// One lane's buffers, with stages across and bytes or rows up.
class LanePicture {
 public:
  struct Geometry {
    /// What is in view, and where all of the lane lies at the current zoom.
    QRectF area;
    QRectF whole;
    Cells stages;
    /// The value at the top of `whole`.
    int64_t top = 1;
  };

  LanePicture(Frame& frame, const MemoryTimeline& timeline, const MemoryLane& lane, const Geometry& geometry);

  [[nodiscard]] const MemoryLane& lane() const { return lane_; }
  [[nodiscard]] const QRectF& area() const { return geometry_.area; }
  [[nodiscard]] double y_of(int64_t bytes) const;
  /// Where the buffer would be if it started at `bottom`.
  [[nodiscard]] QRectF box_of(const TimelineBuffer& buffer, int64_t bottom) const;

  struct Mark {
    QPointF centre;
    /// Its buffer is too flat for a label above the marks.
    bool beside_label = false;
  };
  /// Nothing if the buffer is in another lane.
  [[nodiscard]] std::optional<Mark> mark_of(const AccessFacts& access) const;

  /// With labels to the left of the area. Nothing unless the lane is to scale.
  void draw_byte_axis(double label_width) const;
  void draw_buffer(const TimelineBuffer& buffer) const;
  void draw_level(int64_t bytes, const QColor& colour) const;

 private:
  void draw_label(const TimelineBuffer& buffer, const QRectF& box) const;
  [[nodiscard]] double mark_size(const TimelineBuffer& buffer, const BufferUse& use) const;
  [[nodiscard]] Mark mark_of(const TimelineBuffer& buffer, const BufferUse& use, bool is_write) const;

  Frame& frame_;
  const MemoryTimeline& timeline_;
  const MemoryLane& lane_;
  Geometry geometry_;
};

/// Whether stages this wide have room for the marks of reads and writes.
inline bool shows_marks(const Cells& stages) {
  return stages.size >= 12;
}

/// Whether stages are so narrow that lines between them would cut the buffers to ribbons.
inline bool crowded(const Cells& stages) {
  return stages.size < 24;
}

}  // namespace stepwell
