#pragma once

// Clang recurses as deeply as its input nests, and does not check its stack. So it is given a large one, and is stopped
// long before the end of that.

#include <optional>

#include "core/support/error.h"
#include "core/support/function_ref.h"

namespace clang {
class Preprocessor;
}

namespace stepwell::c {

/// `action` must not throw.
void run_on_large_stack(FunctionRef<void()> action);

/// For what the preprocessor itself would recurse on: a directive, or the arguments of a macro.
void refuse_deep_text(const SourceFile& source);

/// Ends the file where the parser gets too deep, and says so in `refusal`. Call it on the large stack.
void guard_depth(clang::Preprocessor& preprocessor, std::optional<Error>& refusal);

}  // namespace stepwell::c
