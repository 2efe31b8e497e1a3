#pragma once

#include <QString>
#include <string_view>

namespace stepwell {

inline QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

}  // namespace stepwell
