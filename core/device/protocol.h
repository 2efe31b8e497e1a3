#pragma once

// What Stepwell and `stepwell-run --serve` say to each other: one request on standard input, one reply on standard
// output. Whatever else is on standard output, such as a login banner, is skipped.

#include <optional>
#include <string>

#include "core/device/discovery.h"
#include "core/exec/run.h"

namespace stepwell {

struct Request {
  /// An encoded bundle to run; empty to ask only which GPUs there are.
  std::string bundle;
  Budget budget;
  int gpu = 0;
  TimingOptions timing;
};

/// Origins and positions in it are those of the bundle's `.loop` text.
struct Reply {
  std::optional<Error> failure;
  GpuSurvey survey;
  RunResult result;
  std::vector<std::string> notes;
  std::optional<Ceilings> ceilings;
};

/// What the runner says as soon as it starts, so that one which was killed can be told from one which is not there.
constexpr std::string_view runner_greeting = "stepwell-run has started\n";

std::string encode_request(const Request& request);
/// Reads to the end of one request, and no further.
Request read_request(int descriptor);

std::string encode_reply(const Reply& reply);
/// Nothing if no reply starts in `output`. Refuses one that is cut short or damaged.
std::optional<Reply> find_reply(std::string_view output);

}  // namespace stepwell
