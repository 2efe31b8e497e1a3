#pragma once

#include "core/support/error.h"

namespace stepwell {

/// As `--json` and the library give it.
constexpr const char* kind_name(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::Fault: return "fault";
    case ErrorKind::Refused: return "refused";
    case ErrorKind::Missing: return "missing";
    case ErrorKind::Budget: return "budget";
    case ErrorKind::Cancelled: return "cancelled";
    case ErrorKind::Internal: break;
  }
  return "internal";
}

}  // namespace stepwell
