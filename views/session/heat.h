#pragma once

#include <QObject>
#include <map>
#include <span>

#include "core/exec/counters.h"
#include "core/trace/trace.h"

namespace stepwell {

class Session;
struct RunRecord;

struct HeatMetric {
  const char* title;
  int64_t (*of)(const Counters&);
};

/// What a margin shows beside one line.
struct HeatCell {
  /// At most four letters: "512", "3.9k".
  std::string label;
  /// From 0 to 1, against the hottest line.
  double level = 0;
  /// All of the line's counters, under a heading.
  std::string tip;
};

/// By line, counted from 1.
using HeatMargin = std::map<int, HeatCell>;

/// The counters of the newest simulated run, line by line, for as long as the program is the one that ran.
class Heat : public QObject {
  Q_OBJECT

 public:
  static std::span<const HeatMetric> metrics();
  static constexpr int hidden = -1;

  explicit Heat(Session& session);

  [[nodiscard]] bool available() const { return run_ != nullptr; }
  /// An index into metrics(), or `hidden`. Until one is chosen: bank conflicts if there are any, else sectors.
  [[nodiscard]] int metric() const;
  void choose_metric(int metric);

  [[nodiscard]] HeatMargin in_source() const;
  /// Where another snapshot ran, a line has the counts of all that was made from it.
  [[nodiscard]] HeatMargin in_listing(const Snapshot& snapshot) const;

 Q_SIGNALS:
  void changed();

 private:
  void follow_runs();
  [[nodiscard]] HeatMargin margin_of(const std::map<int, Counters>& lines, const std::string& heading) const;

  Session& session_;
  std::shared_ptr<const RunRecord> run_;
  std::optional<int> chosen_;
};

}  // namespace stepwell
