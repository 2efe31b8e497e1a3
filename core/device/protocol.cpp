#include "core/device/protocol.h"

#include <unistd.h>

#include "core/device/wire.h"

namespace stepwell {
namespace wire {

template <class Archive>
void fields(Archive& archive, SourceRange& range) {
  archive(range.line, range.column, range.end_line, range.end_column);
}

template <class Archive>
void fields(Archive& archive, Origin& origin) {
  SourceRange source = origin ? origin->source : SourceRange{};
  archive(source);
  if (!origin && source.known()) origin = source_origin(source);
}

template <class Archive>
void fields(Archive& archive, std::optional<Error>& error) {
  bool present = error.has_value();
  archive(present);
  if (!present) return;
  if (!error) error.emplace(ErrorKind::Internal, SourceRange{}, "");
  Diagnostic& diagnostic = error->diagnostic;
  archive(error->kind, diagnostic.where, diagnostic.message, diagnostic.notes, diagnostic.help);
}

template <class Archive>
void fields(Archive& archive, Gpu& gpu) {
  archive(gpu.name, gpu.capability, gpu.multiprocessors, gpu.memory_bytes);
}

template <class Archive>
void fields(Archive& archive, GpuSurvey& survey) {
  archive(survey.driver_version, survey.gpus, survey.why_not, survey.help);
}

template <class Archive>
void fields(Archive& archive, Timing& time) {
  archive(time.median_us, time.min_us, time.max_us, time.samples, time.spread_us);
}

template <class Archive>
void fields(Archive& archive, Ceilings& ceilings) {
  archive(ceilings.gigabytes_per_second, ceilings.gigaflops);
}

template <class Archive>
void fields(Archive& archive, TimingOptions& timing) {
  archive(timing.most_repeats, timing.seconds, timing.flushes_l2, timing.measures_ceilings, timing.profiles);
}

template <class Archive>
void fields(Archive& archive, KernelRun& kernel) {
  archive(kernel.name, kernel.origin, kernel.launches, kernel.threads, kernel.time, kernel.batch, kernel.registers,
          kernel.local_bytes, kernel.measured_conflicts, kernel.measured_sectors);
}

template <class Archive>
void fields(Archive& archive, RunEvent& event) {
  archive(event.kind, event.name, event.origin, event.grid, event.block, event.bytes, event.time);
}

template <class Archive>
void fields(Archive& archive, NamedArray& array) {
  archive(array.name, array.array, array.begins);
}

template <class Archive>
void fields(Archive& archive, Finding& finding) {
  archive(finding.kind, finding.severity, finding.buffer, finding.origin, finding.message, finding.help, finding.count);
}

template <class Archive>
void fields(Archive& archive, RunResult& result) {
  archive(result.kernels, result.events, result.dropped_events, result.copies, result.copied_bytes, result.outputs,
          result.findings, result.computed_on_host);
}

template <class Archive>
void fields(Archive& archive, Request& request) {
  archive(request.bundle, request.budget.memory_bytes, request.budget.seconds, request.gpu, request.timing);
}

template <class Archive>
void fields(Archive& archive, Reply& reply) {
  archive(reply.failure, reply.survey, reply.result, reply.notes, reply.ceilings);
}

}  // namespace wire

namespace {

constexpr int protocol_version = 1;
constexpr wire::Format request_format = {"request", protocol_version};
constexpr wire::Format reply_format = {"reply", protocol_version};

}  // namespace

std::string encode_request(const Request& request) {
  return wire::encode(request_format, request);
}

Request read_request(int descriptor) {
  const std::string marker = request_format.marker();
  const auto wants_more = [&](std::string_view bytes) {
    if (!bytes.starts_with(marker)) return marker.starts_with(bytes);
    return bytes.size() < wire::frame_size(bytes).value_or(UINT64_MAX);
  };
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (wants_more(bytes)) {
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EINTR)) break;
    if (count > 0) bytes.append(chunk.data(), count);
  }
  try {
    return wire::decode<Request>(request_format, bytes, "the request to stepwell-run");
  } catch (Error& error) {
    // The fault is the connection's, not that of the user's program.
    error.kind = ErrorKind::Missing;
    throw;
  }
}

std::string encode_reply(const Reply& reply) {
  return wire::encode(reply_format, reply);
}

std::optional<Reply> find_reply(std::string_view output) {
  const size_t start = output.find(reply_format.marker());
  if (start == std::string_view::npos) return std::nullopt;
  return wire::decode<Reply>(reply_format, output.substr(start), "the reply of stepwell-run");
}

}  // namespace stepwell
