#pragma once

#include "views/data/data_model.h"
#include "views/session/session.h"

namespace stepwell {

/// Keeps the arrays of a session's program and latest run. It reads each only once, large ones in the background, and
/// only when asked to.
class DataStore {
 public:
  /// `changed` is called when background work has ended.
  DataStore(Session& session, std::function<void()> changed, QObject* job_owner = nullptr);

  /// Catches up with the session, which must have a trace.
  void update();
  void forget();
  /// Compares the latest run's outputs with the reference, in the background.
  void compare();
  void cancel_comparison() { comparing_.cancel(); }

  /// Inputs, outputs, intermediates, then references. Valid until `generation()` changes.
  [[nodiscard]] std::vector<const DataItem*> items() const;
  [[nodiscard]] int generation() const { return generation_; }
  [[nodiscard]] bool reading() const { return reading_inputs_.busy() || reading_results_.busy(); }
  [[nodiscard]] bool comparing() const { return comparing_.busy(); }
  [[nodiscard]] bool can_compare() const { return run_ && !reading_results_.busy() && !comparing() && !compared_; }
  /// Why there are no inputs, or why the comparison gave no result.
  [[nodiscard]] const std::optional<Error>& input_failure() const { return input_failure_; }
  [[nodiscard]] const std::optional<Error>& comparison_failure() const { return comparison_failure_; }
  /// Conversions that were made to the inputs.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  using Work = std::function<Job::Delivery(const Cancellation&)>;

  void update_inputs(const std::shared_ptr<const Inputs>& from_run);
  void replace(std::vector<DataItem>& items, std::vector<DataItem> with);
  /// Small work is done at once, which spares the view a flicker.
  void perform(Job& job, bool small, const Work& work, const std::function<void(const Error&)>& failed);

  Session& session_;
  std::function<void()> changed_;
  std::string signature_;
  std::shared_ptr<const Trace> trace_;
  std::shared_ptr<const RunRecord> run_;
  std::vector<DataItem> inputs_;
  std::vector<DataItem> results_;
  std::vector<std::string> notes_;
  int generation_ = 0;
  bool compared_ = false;
  std::optional<Error> input_failure_;
  std::optional<Error> comparison_failure_;
  Job reading_inputs_;
  Job reading_results_;
  Job comparing_;
};

}  // namespace stepwell
