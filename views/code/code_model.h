#pragma once

#include "core/codegen/ptx.h"
#include "views/text/page_model.h"

namespace stepwell {

/// Generated text for reading: tabs become spaces and, unless `everything`, blank lines and the line information go.
/// Lines keep their numbers, and their links to the source.
Page page_of(const GeneratedText& generated, Language language, bool everything);

/// Indented lines that are not directives, comments or braces.
int count_instructions(const Page& page);

}  // namespace stepwell
