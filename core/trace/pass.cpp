#include "core/trace/pass.h"

#include <algorithm>

namespace stepwell {

PassContext::PassContext(const Pass& pass, const Architecture& architecture, std::map<std::string, std::string> options,
                         std::shared_ptr<const Facts> facts, Cancellation cancellation)
    : pass_(pass),
      architecture_(architecture),
      options_(std::move(options)),
      facts_(std::move(facts)),
      cancellation_(std::move(cancellation)) {
  for (const PassOption& option : pass.options) options_.emplace(option.key, option.default_choice);
}

Origin PassContext::derive(const Origin& parent, SourceRange where) const {
  return std::make_shared<const OriginNode>(OriginNode{where.known() ? where : parent->source, parent, pass_.name});
}

void PassContext::note(std::vector<Origin> subjects, std::string message) {
  remark(Severity::Note, std::move(subjects), std::move(message));
}

void PassContext::warn(std::vector<Origin> subjects, std::string message) {
  remark(Severity::Warning, std::move(subjects), std::move(message));
}

void PassContext::remark(Severity severity, std::vector<Origin> subjects, std::string message) {
  const SourceRange where = subjects.empty() ? SourceRange() : subjects.front()->source;
  // Unrolled copies of one statement would each say the same.
  if (!remarks_.empty() && remarks_.back().message == message && remarks_.back().where == where) {
    remarks_.back().subjects.insert(remarks_.back().subjects.end(), subjects.begin(), subjects.end());
    return;
  }
  remarks_.push_back({severity, std::move(message), where, std::move(subjects)});
}

Facts& PassContext::edited_facts() {
  if (!edited_facts_) edited_facts_ = std::make_shared<Facts>(*facts_);
  return *edited_facts_;
}

KernelFacts& PassContext::kernel_facts(const std::string& name) {
  std::vector<KernelFacts>& kernels = edited_facts().kernels;
  const auto found = std::ranges::find(kernels, name, &KernelFacts::name);
  return found != kernels.end() ? *found : kernels.emplace_back(KernelFacts{.name = name});
}

}  // namespace stepwell
