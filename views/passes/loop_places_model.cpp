#include "views/passes/loop_places_model.h"

#include <QStringList>
#include <map>
#include <ranges>

#include "core/support/text.h"
#include "views/session/qt_text.h"

namespace stepwell {

std::vector<LoopPlace> loop_places(const Trace& trace, const std::string& value) {
  std::map<std::string, std::string> chosen;
  for (const QString& entry : to_qt(value).remove(' ').remove('%').replace(',', ';').split(';', Qt::SkipEmptyParts))
    chosen[entry.section(':', 0, 0).toStdString()] = entry.section(':', 1).replace('_', '.').toStdString();
  std::vector<LoopPlace> loops;
  for (const Snapshot& snapshot : std::views::reverse(trace.snapshots)) {
    for (const MappedLoop& loop : snapshot.facts->loops) {
      const bool goes_by_index = !chosen.contains(loop.name) && loop.name.ends_with(".id");
      loops.push_back({loop, chosen[goes_by_index ? loop.name.substr(0, loop.name.size() - 3) : loop.name]});
    }
    if (!loops.empty()) break;
  }
  return loops;
}

std::string with_place(const std::vector<LoopPlace>& loops, const std::string& name, const std::string& place) {
  std::vector<std::string> entries;
  for (const auto& [loop, chosen] : loops) {
    const std::string& own = loop.name == name ? place : chosen;
    if (!own.empty()) entries.push_back(fmt::format("{}:{}", loop.name, own));
  }
  return join(entries, ";");
}

}  // namespace stepwell
