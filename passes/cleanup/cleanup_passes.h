#pragma once

#include "core/trace/pass.h"

namespace stepwell {

/// Folds constants, cancels terms, inlines index lets, and removes guards, loops and lets that do nothing.
Program simplify_program(const Program& program, PassContext& context);

/// Removes the storage on which no result depends, with the loops that fill it. Needs flatten-storage.
Program drop_unread(const Program& program, PassContext& context);

/// Names each repeated or loop-invariant expression once. Comes after the last simplify, which would undo it.
Program share_subexpressions(const Program& program, PassContext& context);

}  // namespace stepwell
