#include "core/log/log.h"

#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "core/log/body_filter.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace stepwell {

bool Log::is_log() const {
  const std::string extension = extension_of(file->path());
  if (extension == ".mlir" && !file->is_copy()) return dumps.size() > 1;
  // A comment in a program may quote a header.
  const bool is_source = extension == ".pipe" || extension == ".c" || extension == ".loop";
  return is_source ? std::ranges::count(dumps, DumpKind::Text, &Dump::kind) > 1 : !dumps.empty();
}

std::string Log::name_of(int dump) const {
  const Dump& own = dumps[dump];
  std::string name = own.is_before && !has_only_befores ? "before " + passes[own.pass].name : passes[own.pass].name;
  return own.occurrence == 1 ? name : name + "." + std::to_string(own.occurrence);
}

std::string Log::text_of(int dump) const {
  const Dump& own = dumps[dump];
  if (own.kind != DumpKind::Text) return {};
  const std::string bytes = file->read(own.begin, own.end);
  const bool needs_cleaning = is_dirty(bytes);
  const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> hash(XXH3_createState(), XXH3_freeState);
  XXH3_64bits_reset(hash.get());
  BodyFilter filter(own.format);
  std::string text;
  std::string room;
  bool follows_blank = false;
  for (std::string_view line : lines_of(bytes)) {
    if (needs_cleaning) line = clean_line(line, room);
    if (!is_statement && !filter.accepts(line)) {
      follows_blank |= line.empty() && own.format == LogFormat::Llvm && !text.empty();
      continue;
    }
    if (std::exchange(follows_blank, false)) text += '\n';
    text.append(line) += '\n';
    XXH3_64bits_update(hash.get(), &text[text.size() - line.size() - 1], line.size() + 1);
  }
  if (is_statement ? bytes.size() != own.end : XXH3_64bits_digest(hash.get()) != own.hash)
    throw refusal({}, "'{}' has changed since it was opened", file->path()).help("open it again");
  return text;
}

std::string Log::compilers() const {
  std::vector<std::string> names;
  for (const LogFormat format : {LogFormat::Halide, LogFormat::Mlir, LogFormat::Llvm}) {
    if (std::ranges::find(dumps, format, &Dump::format) != dumps.end()) names.emplace_back(to_string(format));
  }
  return list_of(names);
}

int Log::find_function(const std::string& name) const {
  if (name.empty()) return -1;
  const auto found = std::ranges::find(functions, name.substr(name.starts_with('@') ? 1 : 0), &LogFunction::name);
  if (found != functions.end()) return static_cast<int>(found - functions.begin());
  const auto has_it = [&](const LogFunction& function) { return function.name.find(name) != std::string::npos; };
  if (std::ranges::count_if(functions, has_it) == 1)
    return static_cast<int>(std::ranges::find_if(functions, has_it) - functions.begin());
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const LogFunction& function : functions) names.push_back(function.name);
  const std::string suggestion = did_you_mean(name, names);
  throw refusal({}, "the log has no function '{}'", name)
      .help(!suggestion.empty() ? suggestion
            : names.empty()     ? "it names none"
                                : "it has " + list_of(names));
}

}  // namespace stepwell
