#include "core/exec/finding.h"

#include <algorithm>

namespace stepwell {

std::string_view to_string(FindingKind kind) {
  switch (kind) {
    case FindingKind::Race: return "race";
    case FindingKind::OutOfBounds: return "out-of-bounds";
    case FindingKind::Uninitialized: return "uninitialized";
    case FindingKind::Misaligned: return "misaligned";
    case FindingKind::DivergentBarrier: return "divergent-barrier";
    case FindingKind::Deadlock: return "deadlock";
    case FindingKind::Mismatch: break;
  }
  return "mismatch";
}

Diagnostic Finding::diagnostic() const {
  Diagnostic result{severity, where(), fmt::format("{}: {}", to_string(kind), message), {}, help};
  if (actors.size() == 2 && actors[0].block == actors[1].block && !actors[0].kernel.empty()) {
    result.notes.push_back(fmt::format("in block {} of {}", to_string(actors[0].block), actors[0].kernel));
  }
  if (!sizes.empty()) result.notes.push_back("with " + describe_sizes(sizes));
  if (count > 1) result.notes.push_back(fmt::format("and {} more like it", count - 1));
  if (!pass.empty()) result.notes.push_back(pass == "source" ? "the source itself has it" : "first seen after " + pass);
  return result;
}

std::string describe_sizes(const std::map<std::string, Scalar>& sizes) {
  std::string text;
  for (const auto& [name, value] : sizes)
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, to_string(value));
  return text;
}

const Finding* first_fault(const std::vector<Finding>& findings) {
  const auto found = std::ranges::find_if(findings, &Finding::is_fault);
  return found == findings.end() ? nullptr : &*found;
}

size_t fold_into(std::vector<Finding>& findings, Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.kind == finding.kind && other.severity == finding.severity && other.origin == finding.origin &&
           other.buffer == finding.buffer;
  });
  const size_t place = same - findings.begin();
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
  } else {
    same->count += finding.count;
  }
  return place;
}

}  // namespace stepwell
