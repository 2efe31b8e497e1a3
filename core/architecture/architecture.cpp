#include "core/architecture/architecture.h"

#include "core/support/error.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr int kib = 1024;

// clang-format off
constexpr Architecture table[] = {
    {"sm_75",   75, 1024, 16,  64 * kib,  64 * kib,    0, 63},
    {"sm_80",   80, 2048, 32, 164 * kib, 163 * kib, 1024, 70},
    {"sm_86",   86, 1536, 16, 100 * kib,  99 * kib, 1024, 71},
    {"sm_89",   89, 1536, 24, 100 * kib,  99 * kib, 1024, 78},
    {"sm_90",   90, 2048, 32, 228 * kib, 227 * kib, 1024, 78},
    {"sm_100", 100, 2048, 32, 228 * kib, 227 * kib, 1024, 86},
    {"sm_120", 120, 1536, 24, 100 * kib,  99 * kib, 1024, 87},
};
// clang-format on

}  // namespace

std::span<const Architecture> architectures() {
  return table;
}

const Architecture& default_architecture() {
  return find_architecture("sm_90");
}

const Architecture& find_architecture(std::string_view name) {
  std::vector<std::string> names;
  for (const Architecture& architecture : table) {
    if (architecture.name == name) return architecture;
    names.emplace_back(architecture.name);
  }
  throw refusal({}, "unknown architecture '{}'", name).help("the known ones are " + list_of(names));
}

}  // namespace stepwell
