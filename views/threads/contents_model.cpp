#include "views/threads/contents_model.h"

namespace stepwell {
namespace {

using Space = Recording::Space;

bool overlap(const Recording::Storage& a, const Recording::Storage& b) {
  if (a.space != Space::Shared || b.space != Space::Shared || !a.offset || !b.offset) return false;
  return *a.offset < *b.offset + b.elements * b.type.bytes() && *b.offset < *a.offset + a.elements * a.type.bytes();
}

}  // namespace

Contents::Contents(const Recording& recording)
    : recording_(recording), elements_(recording.buffers.size()), neighbours_(recording.buffers.size()) {
  const int count = static_cast<int>(recording.buffers.size());
  for (int buffer = 0; buffer < count; ++buffer) {
    for (int other = 0; other < count; ++other) {
      if (other != buffer && overlap(recording.buffers[buffer], recording.buffers[other])) {
        neighbours_[buffer].push_back(other);
      }
    }
  }
}

void Contents::advance_to(int step) {
  if (step < step_) {
    for (std::vector<Element>& elements : elements_) elements.clear();
    step_ = -1;
  }
  while (step_ < step) {
    const Recording::Step& next = recording_.steps[++step_];
    for (const int buffer : next.allocated) elements_[buffer].clear();
    for (const Recording::Access& access : next.accesses) {
      if (access.is_store && recording_.buffers[access.buffer].space != Space::Global) store(step_, access);
    }
  }
}

size_t Contents::index_of(int buffer, int64_t element, int thread) const {
  const Recording::Storage& storage = recording_.buffers[buffer];
  const int copies = storage.sharers == 0 ? 1 : (recording_.thread_count() + storage.sharers - 1) / storage.sharers;
  return element * copies + (storage.sharers == 0 ? 0 : thread / storage.sharers);
}

const Contents::Element& Contents::at(int buffer, int64_t element, int thread) const {
  static const Element unwritten;
  const size_t index = index_of(buffer, element, thread);
  return index < elements_[buffer].size() ? elements_[buffer][index] : unwritten;
}

void Contents::store(int step, const Recording::Access& access) {
  std::vector<Element>& elements = elements_[access.buffer];
  for (size_t i = 0; i < access.elements.size(); ++i) {
    const int thread = (*access.threads)[i];
    const size_t index = index_of(access.buffer, access.elements[i], thread);
    if (index >= elements.size()) elements.resize(index + 1);
    elements[index] = {step, thread, -1, access.values.at(static_cast<int64_t>(i))};
    overwrite_neighbours(access.buffer, access.elements[i]);
  }
}

void Contents::overwrite_neighbours(int buffer, int64_t element) {
  const Recording::Storage& storage = recording_.buffers[buffer];
  for (const int other : neighbours_[buffer]) {
    const Recording::Storage& neighbour = recording_.buffers[other];
    const int64_t first = *storage.offset + element * storage.type.bytes() - *neighbour.offset;
    for (int64_t byte = std::max<int64_t>(first, 0); byte < first + storage.type.bytes(); ++byte) {
      const size_t index = byte / neighbour.type.bytes();
      if (index < elements_[other].size()) elements_[other][index].lost_to = buffer;
    }
  }
}

}  // namespace stepwell
