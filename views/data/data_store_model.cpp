#include "views/data/data_store_model.h"

namespace stepwell {
namespace {

/// About what can be decoded and scanned between two keystrokes.
constexpr double small_elements = 2e6;

}  // namespace

DataStore::DataStore(Session& session, std::function<void()> changed, QObject* job_owner)
    : session_(session),
      changed_(std::move(changed)),
      reading_inputs_(job_owner),
      reading_results_(job_owner),
      comparing_(job_owner) {}

void DataStore::forget() {
  for (Job* job : {&reading_inputs_, &reading_results_, &comparing_}) job->cancel();
  signature_.clear();
  trace_.reset();
  run_.reset();
  notes_.clear();
  input_failure_.reset();
  comparison_failure_.reset();
  replace(inputs_, {});
  replace(results_, {});
}

void DataStore::replace(std::vector<DataItem>& items, std::vector<DataItem> with) {
  items = std::move(with);
  ++generation_;
}

void DataStore::perform(Job& job, bool small, const Work& work, const std::function<void(const Error&)>& failed) {
  if (small) {
    job.cancel();
    try {
      work({})();
    } catch (const Error& error) {
      failed(error);
    }
    return;
  }
  const auto in_background = [this, work](const Job::Context& context) {
    return [this, deliver = work(context.cancellation)] {
      deliver();
      changed_();
    };
  };
  job.start("Reading data", in_background, [this, failed](const Error& error) {
    failed(error);
    changed_();
  });
}

void DataStore::update() {
  const std::shared_ptr<const RunRecord> run = session_.runs().latest();
  const bool new_run = std::exchange(run_, run) != run;
  const bool new_trace = std::exchange(trace_, session_.trace()) != session_.trace();
  // A run has read the files afresh, so its inputs are the ones to put beside its outputs.
  if (new_run || new_trace) update_inputs(new_run && run && run->trace == trace_ ? run->inputs : nullptr);
  if (!run && (new_run || new_trace)) replace(results_, awaited_items(trace_->snapshots.front().program));
  if (!new_run) return;
  comparing_.cancel();
  compared_ = false;
  comparison_failure_.reset();
  if (!run) return;
  double elements = 0;
  for (const auto* arrays : {&run->execution.result.outputs, &run->execution.result.intermediates}) {
    for (const NamedArray& each : *arrays) elements += static_cast<double>(each.array.size());
  }
  const auto work = [this, run](const Cancellation&) {
    return [this, items = result_items(run)] { replace(results_, items); };
  };
  perform(reading_results_, elements < small_elements, work, [this](const Error&) { replace(results_, {}); });
}

void DataStore::update_inputs(const std::shared_ptr<const Inputs>& from_run) {
  const Program& program = trace_->snapshots.front().program;
  const InputRequest request = session_.input_request();
  const std::string signature = inputs_signature(program, request);
  if (std::exchange(signature_, signature) == signature && !from_run && !input_failure_) return;
  input_failure_.reset();
  const auto work = [this, trace = trace_, request, from_run](const Cancellation&) {
    const Program& source = trace->snapshots.front().program;
    const auto inputs = from_run ? from_run : std::make_shared<const Inputs>(load_inputs(source, request));
    return [this, notes = inputs->notes, items = input_items(source, inputs, request)] {
      notes_ = notes;
      replace(inputs_, items);
    };
  };
  perform(reading_inputs_, argument_elements(program) < small_elements, work, [this](const Error& error) {
    input_failure_ = error;
    notes_.clear();
    replace(inputs_, {});
  });
}

void DataStore::compare() {
  if (!can_compare()) return;
  comparison_failure_.reset();
  const auto work = [this, run = run_, results = results_](const Cancellation& cancellation) {
    RunOptions options;
    options.cancellation = cancellation;
    return [this, items = compare_with_reference(*run, results, options)] {
      compared_ = true;
      replace(results_, items);
    };
  };
  perform(comparing_, false, work, [this](const Error& error) { comparison_failure_ = error; });
}

std::vector<const DataItem*> DataStore::items() const {
  std::vector<const DataItem*> all;
  for (const auto* items : {&inputs_, &results_}) {
    for (const DataItem& item : *items) all.push_back(&item);
  }
  return all;
}

}  // namespace stepwell
