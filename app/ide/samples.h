#pragma once

#include <QFileInfoList>

namespace stepwell {

/// The programs in the samples folder, by name; empty if the folder is gone.
QFileInfoList find_samples();

}  // namespace stepwell
