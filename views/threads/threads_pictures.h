#pragma once

// The parts of the Threads view. Each draws one step of a walk, for the thread that has been chosen.

#include "views/canvas/frame.h"
#include "views/threads/contents_model.h"
#include "views/threads/request_model.h"
#include "views/threads/walk_model.h"

namespace stepwell {

/// A thread that a finding names, and where it does what the finding says.
struct Suspect {
  int step = 0;
  int thread = 0;
  std::string buffer;
  std::optional<int64_t> element;
};

struct ThreadsScene {
  [[nodiscard]] int warp() const { return thread / Architecture::warp_size; }
  /// "A" or "B" for a suspect, else empty.
  [[nodiscard]] std::string letter_of(int number) const;
  [[nodiscard]] std::string name_of(int number) const {
    return "thread " + to_string(walk.recording().thread_at(number));
  }

  const Walk& walk;
  const Contents& contents;
  /// By statement: whether it has a breakpoint.
  const std::vector<bool>& stops;
  const std::vector<Suspect>& suspects;
  int thread = 0;
  /// Goes to a step and a thread.
  std::function<void(int step, int thread)> choose;
};

/// As draw_block has them: a long row is wrapped at each warp.
int threads_in_a_row(const Recording& recording);

/// The statement, over a strip of all the steps with their barriers and breakpoints.
void draw_timeline(Frame& frame, QRectF area, const ThreadsScene& scene);
/// Which threads take the step.
void draw_block(Frame& frame, QRectF area, const ThreadsScene& scene);
/// The step's requests, and the lanes of one of them against banks or sectors.
void draw_requests(Frame& frame, QRectF area, const ThreadsScene& scene, const std::vector<ServedRequest>& requests,
                   int chosen, const std::function<void(int)>& choose_request);
/// What the thread touches, its variables and its registers; beside them those of the other suspect.
void draw_variables(Frame& frame, QRectF area, const ThreadsScene& scene, Viewport& viewport);
void draw_shared_memory(Frame& frame, QRectF area, const ThreadsScene& scene, Viewport& viewport);

}  // namespace stepwell
