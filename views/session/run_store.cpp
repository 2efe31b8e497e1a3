#include "views/session/run_store.h"

#include <QCryptographicHash>
#include <QDir>
#include <nlohmann/json.hpp>

#include "core/run/profile_json.h"
#include "views/session/qt_text.h"

namespace stepwell {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const RunRecord& run) {
  const CompileOptions& options = run.options;
  return {{"number", run.number},
          {"time", run.time.toString(Qt::ISODate).toStdString()},
          {"settings", run.settings},
          {"path", run.source.path},
          {"source", run.source.text},
          {"options",
           {{"values", options.values},
            {"skip", options.skip},
            {"pass_options", options.pass_options},
            {"arch", options.architecture->name},
            {"include_folders", options.include_folders},
            {"definitions", options.definitions},
            {"function", options.function}}},
          {"input_files", run.input_files},
          {"after", run.execution.snapshot},
          {"ir", run.ir},
          {"profile", as_json(run.profile)}};
}

/// As much as the timings view needs.
Execution execution_of(const Profile& profile, std::string snapshot) {
  Execution execution{.ran_on = profile.ran_on,
                      .device = profile.device,
                      .snapshot = std::move(snapshot),
                      .cpu_milliseconds = profile.cpu_milliseconds,
                      .checked = profile.checked,
                      .flushed_l2 = profile.flushed_l2};
  for (const KernelProfile& kernel : profile.kernels) {
    KernelRun& run = execution.result.kernels.emplace_back(
        KernelRun{.name = kernel.name, .launches = kernel.launches, .threads = kernel.threads, .time = kernel.time});
    if (!kernel.work || profile.ran_on != Target::Sim) continue;
    run.bank_conflicts = kernel.work->counters.bank_conflicts;
    run.global_sectors = kernel.work->counters.global_sectors;
    run.conflicts_estimated = kernel.work->counters.conflicts_estimated;
  }
  return execution;
}

RunRecord run_from(const Json& json) {
  const Json& options = json.at("options");
  RunRecord run{.number = json.at("number"),
                .settings = json.at("settings"),
                .time = QDateTime::fromString(to_qt(json.at("time").get<std::string>()), Qt::ISODate),
                .source = {json.at("path"), json.at("source")},
                .options = {.values = options.at("values"),
                            .skip = options.at("skip"),
                            .pass_options = options.at("pass_options"),
                            .architecture = &find_architecture(options.at("arch").get<std::string>()),
                            .include_folders = options.at("include_folders"),
                            .definitions = options.at("definitions"),
                            .function = options.at("function")},
                .input_files = json.at("input_files"),
                .ir = json.at("ir"),
                .profile = profile_from_json(json.at("profile"))};
  run.execution = execution_of(run.profile, json.at("after"));
  return run;
}

}  // namespace

RunStore::RunStore(const std::string& folder, const std::string& source_path) : folder_(folder) {
  if (folder.empty() || !source_path.starts_with('/')) return;
  const QByteArray digest = QCryptographicHash::hash(QByteArray::fromStdString(source_path), QCryptographicHash::Sha1);
  file_ = fmt::format("{}/{}.json", folder, digest.toHex().toStdString());
}

StoredRuns RunStore::load() const {
  if (file_.empty() || !QFileInfo::exists(to_qt(file_))) return {};
  try {
    const Json json = Json::parse(read_file(file_));
    if (json.at("format_version") != format_version)
      throw refusal({}, "the runs in {} are from another version of Stepwell", file_);
    StoredRuns stored{.baseline = json.at("baseline")};
    for (const Json& run : json.at("runs")) stored.runs.push_back(std::make_shared<const RunRecord>(run_from(run)));
    return stored;
  } catch (const Json::exception& error) {
    throw refusal({}, "the runs in {} are damaged", file_).note(error.what());
  }
}

void RunStore::save(const StoredRuns& stored) const {
  if (file_.empty()) return;
  Json runs = Json::array();
  for (const std::shared_ptr<const RunRecord>& run : stored.runs) runs.push_back(json_of(*run));
  QDir().mkpath(to_qt(folder_));
  const Json all = {{"format_version", format_version}, {"baseline", stored.baseline}, {"runs", std::move(runs)}};
  write_file(file_, all.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace stepwell
