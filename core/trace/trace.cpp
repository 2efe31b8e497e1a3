#include "core/trace/trace.h"

#include <algorithm>
#include <mutex>

#include "core/support/text.h"

namespace stepwell {

struct Snapshot::Text {
  std::once_flag printed;
  Listing listing;
};

Snapshot::Snapshot() : text_(std::make_shared<Text>()) {}

const Listing& Snapshot::listing() const {
  std::call_once(text_->printed, [&] { text_->listing = print(program); });
  return text_->listing;
}

const Snapshot* Trace::find(std::string_view name) const {
  const auto found = std::ranges::find(snapshots, name, &Snapshot::name);
  return found == snapshots.end() ? nullptr : &*found;
}

const Snapshot& Trace::after(std::string_view name) const {
  if (const Snapshot* snapshot = find(name)) return *snapshot;
  std::vector<std::string> names = {"source"};
  for (const Pass& pass : route) names.push_back(pass.name);
  if (failure && (snapshots.empty() || std::ranges::count(names, name) > 0)) throw Error(*failure);
  const std::string suggestion = did_you_mean(name, names);
  throw refusal({}, "this program has no pass named '{}'", name)
      .help(suggestion.empty() ? "its passes are " + join(names, ", ") : suggestion);
}

const Snapshot& Trace::result() const {
  if (failure) throw Error(*failure);
  return snapshots.back();
}

}  // namespace stepwell
