#include "core/device/discovery.h"

#include <chrono>

#include "core/device/runner.h"
#include "core/support/text.h"

namespace stepwell {

GpuSurvey survey_gpus(const std::string& launcher, const Cancellation& cancellation) {
  constexpr std::chrono::seconds patience(30);
  constexpr size_t most_output = 1 << 20;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  GpuSurvey survey;
  try {
    Reply reply = ask_runner({}, launcher, [&](size_t output_bytes) {
      cancellation.check();
      if (output_bytes > most_output) throw refusal({}, "the launcher printed much text, but no reply of stepwell-run");
      if (std::chrono::steady_clock::now() > deadline)
        throw refusal({}, "stepwell-run did not answer within {} s", patience.count());
    });
    survey = std::move(reply.survey);
    if (reply.failure) throw Error(*reply.failure);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::Cancelled) throw;
    survey.why_not = error.diagnostic.message;
    survey.help = error.diagnostic.help;
    for (const std::string& note : error.diagnostic.notes) survey.why_not += "; " + note;
  }
  return survey;
}

const Gpu& GpuSurvey::choose(int index) const {
  if (index >= 0 && index < std::ssize(gpus)) return gpus[index];
  std::vector<std::string> choices;
  choices.reserve(gpus.size());
  for (const Gpu& gpu : gpus) choices.push_back(fmt::format("{} ({})", choices.size(), gpu.name));
  throw Error(ErrorKind::Missing, {}, fmt::format("there is no GPU {}", index))
      .help(gpus.empty() ? why_not : "--gpu can be " + list_of(choices));
}

const Architecture* architecture_of(const Gpu& gpu) {
  // An unlisted GPU takes the listed one before it. Jetson Orin (8.7) so gets the limits of 8.6, which are lower.
  const Architecture* newest = nullptr;
  for (const Architecture& architecture : architectures()) {
    if (architecture.capability <= gpu.capability) newest = &architecture;
  }
  return newest;
}

const Architecture& default_architecture(const GpuSurvey& survey, int gpu) {
  const Architecture* local = gpu < std::ssize(survey.gpus) ? architecture_of(survey.gpus[gpu]) : nullptr;
  return local != nullptr ? *local : default_architecture();
}

}  // namespace stepwell
