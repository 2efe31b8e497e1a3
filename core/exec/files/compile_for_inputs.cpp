#include "core/exec/compile_for_inputs.h"

namespace stepwell {

Trace compile_for_inputs(const Compiler& compile, const SourceFile& source, CompileOptions& options,
                         const InputRequest& request) {
  const auto compile_or_throw = [&] {
    Trace trace = compile(source, options);
    if (trace.snapshots.empty()) throw Error(*trace.failure);
    return trace;
  };
  Trace trace = compile_or_throw();
  if (add_implied_values(trace.snapshots.front().program, request, options.values)) return compile_or_throw();
  return trace;
}

}  // namespace stepwell
