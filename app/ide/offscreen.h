#pragma once

namespace stepwell {

/// Makes the QApplication that is created next paint into memory, and silences Qt's remarks about having no desktop.
void use_offscreen_platform();

}  // namespace stepwell
