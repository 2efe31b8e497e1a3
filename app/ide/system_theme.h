#pragma once

#include "views/theme/theme.h"

namespace stepwell {

/// Call it before a Theme replaces the application's palette.
Theme::Mode system_theme();

}  // namespace stepwell
