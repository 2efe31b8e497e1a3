#include <utility>

#include "core/codegen/ptx.h"
#include "core/codegen/shared_arena.h"
#include "core/device/runner.h"
#include "core/exec/meter.h"
#include "core/run/targets.h"

namespace stepwell {
namespace {

/// The runner knows only the bundle's text. This ties what it says to the statements that the text was printed from.
void restore_origins(Reply& reply, const std::vector<ListingLine>& lines) {
  const auto origin_at = [&](SourceRange where) -> Origin {
    return where.known() && std::cmp_less_equal(where.line, lines.size()) ? lines[where.line - 1].origin : nullptr;
  };
  const auto restore = [&](auto& items) {
    for (auto& item : items) item.origin = item.origin ? origin_at(item.origin->source) : nullptr;
  };
  restore(reply.result.kernels);
  restore(reply.result.events);
  restore(reply.result.findings);
  if (!reply.failure) return;
  const Origin origin = origin_at(reply.failure->diagnostic.where);
  reply.failure->diagnostic.where = origin ? origin->source : SourceRange{};
}

}  // namespace

CompiledBundle compile_bundle(const Trace& trace, const Program& program, const Cancellation& cancellation) {
  if (const std::optional<Error> reason = why_not_cuda(program)) throw Error(*reason);
  const Program placed = place_shared_buffers(program);
  KernelCode code = generate_kernel_code(placed, *trace.architecture,
                                         {.source_path = trace.source.path, .cancellation = cancellation});
  Listing listing = print(placed);
  return {.bundle = {.program = std::move(listing.text),
                     .architecture = std::string(trace.architecture->name),
                     .ptx = std::move(code.ptx.text),
                     .entries = std::move(code.entries),
                     .uses_libdevice = code.uses_libdevice},
          .lines = std::move(listing.lines)};
}

Execution execute_on_cuda(const Trace& trace, const Snapshot& snapshot, const Inputs& inputs,
                          const ExecuteOptions& options) {
  Meter meter(options.run);
  CompiledBundle compiled = compile_bundle(trace, snapshot.program, options.run.cancellation);
  compiled.bundle.params = inputs.params;
  compiled.bundle.arrays = inputs.arrays;
  const Request request = {encode_bundle(compiled.bundle), options.run.budget};
  compiled.bundle = {};

  Charge received(meter);
  Reply reply = ask_runner(request, options.launcher, [&](size_t output_bytes) {
    meter.poll();
    received.set(output_bytes, "the runner's reply");
  });
  restore_origins(reply, compiled.lines);
  if (reply.failure) throw Error(*reply.failure);

  return {.ran_on = Target::Cuda,
          .device = reply.survey.gpus.at(0).name,
          .snapshot = snapshot.name,
          .result = std::move(reply.result),
          .notes = std::move(reply.notes)};
}

}  // namespace stepwell
