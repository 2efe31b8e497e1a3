// The one symbol that the module exports.

#include "core/frontend/c/syntax.h"

extern "C" [[gnu::visibility("default")]] decltype(&stepwell::c::parse) const stepwell_parse_c = stepwell::c::parse;
