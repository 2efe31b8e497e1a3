#pragma once

// A kernel's grid of blocks, and the threads of one chosen block. Shapes come from the kernel's facts; which threads
// work, and on which elements, comes from probing the IR.

#include "core/trace/trace.h"
#include "views/extents/buffer_shapes.h"
#include "views/extents/kernel_probe.h"

namespace stepwell {

struct GridAxis {
  int64_t blocks = 1;
  /// How much of a tile the last block on this axis writes, from 0 to 1.
  double last_fill = 1;
  /// The elements that a tile spans in the dimension of the output that this axis moves along; 0 if unknown.
  int64_t tile = 0;
};

/// A thread in one stage, by its linear index.
struct StageThread {
  int stage = 0;
  int64_t thread = 0;
  bool operator==(const StageThread&) const = default;
};

class ExtentsModel {
 public:
  /// Starts at the first block.
  ExtentsModel(const Trace& trace, KernelFacts kernel);

  [[nodiscard]] const KernelFacts& facts() const { return facts_; }
  /// Whether grid() and block_shape() could be found, and hold at least one thread.
  [[nodiscard]] bool drawable() const { return drawable_; }
  /// False for a file that starts after normalize-threads, of which only the shapes are known.
  [[nodiscard]] bool probed() const { return probe_.has_value(); }
  [[nodiscard]] Index3 grid() const { return {axes_[0].blocks, axes_[1].blocks, axes_[2].blocks}; }
  [[nodiscard]] const GridAxis& axis(int index) const { return axes_[index]; }
  [[nodiscard]] const Index3& block_shape() const { return block_shape_; }
  [[nodiscard]] int stage_count() const { return static_cast<int>(facts_.stages.size()); }
  /// Whether the block is the last on an axis where the last tile is cut short.
  [[nodiscard]] bool partial(const Index3& block) const;
  [[nodiscard]] int64_t partial_count() const;

  [[nodiscard]] const Index3& block() const { return block_; }
  /// The nearest block that exists.
  void choose_block(const Index3& block);
  /// In the chosen block, by linear index.
  [[nodiscard]] const std::vector<bool>& working(int stage) const { return activity_.working[stage]; }
  [[nodiscard]] int64_t working_count(int stage) const;
  /// The threads of earlier stages that wrote what this one reads.
  [[nodiscard]] std::vector<StageThread> suppliers(const StageThread& reader) const;

  /// "3×5 blocks over out[70, 37]"
  [[nodiscard]] std::string grid_title() const;
  /// "Block (2, 4)"
  [[nodiscard]] std::string block_name(const Index3& block) const;
  /// "out[64..70, 32..37]"; empty if unknown.
  [[nodiscard]] std::string tile_of(const Index3& block) const;
  /// "x and y": the axes whose extent this stage set.
  [[nodiscard]] std::string axes_set_by(int stage) const;
  /// Why the picture of the chosen block is not exact; empty if it is.
  [[nodiscard]] std::string caveat() const;
  /// Tooltips: plain text, whose first line is a heading.
  [[nodiscard]] std::string describe_block(const Index3& block) const;
  [[nodiscard]] std::string describe_stage(int stage) const;
  [[nodiscard]] std::string describe_thread(const StageThread& thread) const;

 private:
  void measure_tiles();
  /// In coordinates where the buffer's shape is known, else in offsets.
  [[nodiscard]] ElementBox bounds(const Touched& elements) const;
  [[nodiscard]] std::string describe(const Touched& elements, bool complete) const;

  KernelFacts facts_;
  std::optional<KernelProbe> probe_;
  std::unordered_map<Buffer, ElementBox> shapes_;
  std::array<GridAxis, 3> axes_;
  Index3 block_shape_ = {1, 1, 1};
  bool drawable_ = true;
  Index3 block_ = {0, 0, 0};
  BlockActivity activity_;
};

}  // namespace stepwell
