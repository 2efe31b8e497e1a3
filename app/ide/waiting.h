#pragma once

#include <QCoreApplication>

#include "core/support/function_ref.h"

namespace stepwell {

/// Handles events until the work has ended and everything is painted.
inline void wait_while(FunctionRef<bool()> is_busy, QEventLoop::ProcessEventsFlags flags = {}) {
  do {
    while (is_busy()) QCoreApplication::processEvents(flags | QEventLoop::WaitForMoreEvents);
    // A change asks for a layout, and the layout for a paint.
    for (int round = 0; round < 3; ++round) QCoreApplication::processEvents(flags);
  } while (is_busy());
}

}  // namespace stepwell
