#include "api/access.h"

namespace stepwell::api {

std::string Error::kind() const {
  switch (Access::open_error(*this).kind) {
    case ErrorKind::Fault: return "fault";
    case ErrorKind::Refused: return "refused";
    case ErrorKind::Missing: return "missing";
    case ErrorKind::Budget: return "budget";
    case ErrorKind::Cancelled: return "cancelled";
    case ErrorKind::Internal: break;
  }
  return "internal";
}

}  // namespace stepwell::api
