#include "views/passes/kernel_sizes_model.h"

#include <QRegularExpression>
#include <QStringList>

#include "core/support/text.h"
#include "views/session/polyhedral_snapshots.h"
#include "views/session/qt_text.h"

namespace stepwell {

std::string KernelSizes::* reported_size(std::string_view option) {
  if (option == "tile.sizes") return &KernelSizes::tile;
  if (option == "map-to-gpu.block") return &KernelSizes::block;
  return option == "map-to-gpu.grid" ? &KernelSizes::grid : nullptr;
}

std::map<std::string, std::string> sizes_by_kernel(const std::string& value) {
  std::map<std::string, std::string> sizes;
  for (const QString& entry : to_qt(value).replace(' ', ';').split(';', Qt::SkipEmptyParts)) {
    const qsizetype colon = entry.indexOf(':');
    sizes[colon < 0 ? "" : entry.left(colon).toStdString()] = entry.mid(colon + 1).toStdString();
  }
  return sizes;
}

std::string with_sizes(const std::string& value, const std::string& kernel, const std::string& sizes) {
  // People write "16 × 8" and "16 8", and in the option a space would start another entry.
  static const QRegularExpression between_sizes(R"(\s*[x×*,]\s*|\s+)");
  std::map<std::string, std::string> all = sizes_by_kernel(value);
  all[kernel] = to_qt(sizes).trimmed().replace(between_sizes, "x").toStdString();
  std::vector<std::string> entries;
  for (const auto& [name, own] : all) {
    if (!own.empty()) entries.push_back(name.empty() ? own : fmt::format("{}:{}", name, own));
  }
  return join(entries, ";");
}

std::vector<KernelSizes> sizes_in_use(const Trace& trace) {
  const Snapshot* last = last_with_model(trace, trace.snapshots.back());
  return last == nullptr ? std::vector<KernelSizes>() : last->program.polyhedral->kernel_sizes();
}

}  // namespace stepwell
