#pragma once

#include <map>
#include <unordered_map>

#include "core/exec/host_buffer.h"
#include "core/exec/strands.h"

namespace stepwell::exec {

/// Finds two accesses to one element, with a write among them, that nothing orders between the host's tasks. That does
/// not depend on which of them happened to come first.
class TaskRaces {
 public:
  /// One load or store in the text.
  struct Site {
    const HostBuffer* buffer = nullptr;
    Origin origin;
    int strand = 0;
    /// The innermost task and the innermost parallel loop's variable; either may be empty.
    std::string task;
    std::string loop;
    bool is_write = false;
    bool is_atomic = false;
  };

  /// `findings` gets each race.
  TaskRaces(const Program& program, std::vector<Finding>& findings, Meter& meter);

  /// Whether some task writes it, and shares it with another.
  [[nodiscard]] bool is_shared(const Buffer& buffer) const { return histories_.contains(buffer); }
  uint32_t add_site(Site site);
  /// For storage that is made anew.
  void forget(const HostBuffer& buffer);
  /// `changes_nothing` is for a write of the value that is already there.
  void record(uint32_t site, int64_t offset, bool changes_nothing, const Strands& strands);

 private:
  struct Visit {
    /// 0 for none.
    uint32_t time;
    uint32_t site;
    int32_t iteration;
  };
  /// The last plain write, and a few of the reads and atomic updates since. Neither kind races with itself.
  struct History {
    Visit write;
    std::array<Visit, 3> others;
  };

  void find_shared(const Block& block, int depth, std::unordered_map<Buffer, int>& depths);
  void report(const Visit& earlier, const Visit& later, int64_t offset, bool is_harmless);

  std::vector<Finding>& findings_;
  Meter& meter_;
  std::unordered_map<Buffer, Bytes> histories_;
  std::vector<std::pair<Site, Bytes*>> sites_;
  /// Where each pair of sites has its finding, harmless or not.
  std::map<std::tuple<uint32_t, uint32_t, bool>, size_t> reported_;
};

}  // namespace stepwell::exec
