#pragma once

#include <string>

namespace stepwell {

class Session;

/// Writes the session's trace, with pictures and its current run, as one HTML page. Handles events meanwhile, but not
/// the user's. Throws if the source cannot be read, or the file cannot be written.
void export_page(Session& session, const std::string& path);

}  // namespace stepwell
