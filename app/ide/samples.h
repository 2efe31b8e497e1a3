#pragma once

#include <QFileInfoList>

namespace stepwell {

/// The programs in the samples folder, by name; empty if the folder is gone.
QFileInfoList find_samples();

/// Or its file's name, if it cannot be read.
QString title_of_lesson(const std::string& path);

}  // namespace stepwell
