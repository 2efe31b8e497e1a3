#pragma once

// Each asks for a file, and tells the user what goes wrong.

class QWidget;

namespace stepwell {

class Session;

void save_schedule(const Session& session, QWidget* parent);
/// Sets schedule.load, and turns to that pass.
void load_schedule(Session& session, QWidget* parent);

}  // namespace stepwell
