#include "passes/polyhedral/sizes_option.h"

#include <charconv>

#include "core/support/text.h"

namespace stepwell::poly {
namespace {

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find_first_of(separators);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

}  // namespace

SizesOption::SizesOption(const std::string& name, const std::string& text, const std::vector<KernelPlan>& kernels,
                         std::optional<int> largest) {
  const int most = largest.value_or(INT32_MAX);
  std::vector<std::string> names;
  for (const KernelPlan& kernel : kernels) {
    if (!kernel.tile.empty()) names.push_back(kernel.name);
  }
  for (const std::string& entry : split(text, "; ")) {
    if (entry.empty()) continue;
    const size_t colon = entry.find(':');
    const std::string kernel = colon == std::string::npos ? "" : entry.substr(0, colon);
    if (!kernel.empty() && std::ranges::count(names, kernel) == 0) {
      throw refusal({}, "{} names {}, which is no parallel kernel", name, kernel)
          .help(names.empty() ? "this program has none" : "this program has " + list_of(names));
    }
    std::vector<int>& sizes = sizes_[kernel] = {};
    for (const std::string& word : split(entry.substr(colon + 1), "x,")) {
      const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), sizes.emplace_back());
      if (word == "all" && !largest) continue;
      if (problem != std::errc() || end != word.data() + word.size() || sizes.back() < 1 || sizes.back() > most) {
        throw refusal({}, "'{}' in {} is not a size from 1 to {}", word.empty() ? entry : word, name, most)
            .help("write 16x8 for every kernel, or kernel0:16x8;kernel1:64 for some");
      }
    }
  }
}

std::vector<int> SizesOption::of(const KernelPlan& kernel) const {
  const auto own = sizes_.find(kernel.name);
  const auto found = own != sizes_.end() ? own : sizes_.find("");
  return found == sizes_.end() ? std::vector<int>() : found->second;
}

std::string sizes_text(const std::vector<int>& sizes) {
  std::vector<std::string> parts;
  parts.reserve(sizes.size());
  for (const int size : sizes) parts.push_back(size == 0 ? "all" : std::to_string(size));
  return join(parts, "x");
}

}  // namespace stepwell::poly
