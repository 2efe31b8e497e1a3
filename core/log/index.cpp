// Log::open: one pass over the file, in chunks that stay in the cache.

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/log/body_filter.h"
#include "core/log/log.h"
#include "core/log/symbols.h"
#include "core/support/table.h"

namespace stepwell {
namespace {

constexpr size_t chunk_bytes = size_t{256} << 10;
/// A longer line is no compiler's.
constexpr size_t longest_line = size_t{64} << 20;

/// Numbers texts in the order of their first appearance.
class Numbering {
 public:
  /// The number, and whether it is new.
  std::pair<int, bool> of(std::string_view text) {
    if (const auto found = numbers_.find(text); found != numbers_.end()) return {found->second, false};
    return {numbers_.emplace(text, numbers_.size()).first->second, true};
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  std::unordered_map<std::string, int, Hash, std::equal_to<>> numbers_;
};

class Indexer {
 public:
  explicit Indexer(Log& log) : log_(log) {}

  /// Whole lines, but for the file's last.
  void add_lines(std::string_view bytes, uint64_t offset) {
    const bool needs_cleaning = is_dirty(bytes);
    for (const char* at = bytes.begin(); at < bytes.end();) {
      const auto* newline = static_cast<const char*>(std::memchr(at, '\n', bytes.end() - at));
      const std::string_view raw(at, newline != nullptr ? newline : bytes.end());
      at = newline != nullptr ? newline + 1 : bytes.end();
      ++line_;
      const std::string_view line = needs_cleaning ? clean_line(raw, room_) : raw;
      if (const std::optional<DumpHeader> header = may_be_header(line) ? read_header(line) : std::nullopt) {
        end_dump(offset + (raw.begin() - bytes.begin()));
        if (!header->is_ignored) begin_dump(*header, offset + (at - bytes.begin()));
      } else if (is_in_dump_ && filter_.accepts(line)) {
        add_own(line, newline != nullptr && line.size() == raw.size());
      } else if (line.size() > 1 && line[0] != ' ') {
        add_foreign(line);
      }
    }
    hash_pending();
  }

  void finish() {
    end_dump(log_.file->size());
    separate_nested_modules();
    list_holders();
    log_.has_only_befores = std::ranges::all_of(log_.dumps, &Dump::is_before);
    for (int index = 0; index < std::ssize(log_.dumps); ++index) {
      const Dump& dump = log_.dumps[index];
      if (!dump.is_cut_short && !dump.has_failed) continue;
      const std::string place = fmt::format("{}, at line {}", log_.name_of(index), with_commas(dump.line));
      if (dump.is_cut_short) log_.notes.push_back("the log is cut short in the dump of " + place);
      if (dump.has_failed) log_.notes.push_back("a pass failed: " + place);
      if (std::ssize(log_.notes) >= most_notes) break;
    }
    if (has_diffs_) log_.notes.emplace_back("the log has LLVM's own diffs, which lack the IR: leave out the =diff");
  }

 private:
  static constexpr int most_notes = 10;

  static bool may_be_header(std::string_view line) {
    return !line.empty() && (line[0] == 'L' || line.back() == '*' || line.back() == '/' || line.back() == ':');
  }

  int function_named(std::string_view name) {
    const auto [number, is_new] = functions_.of(name);
    if (is_new) log_.functions.push_back({std::string(name)});
    return number;
  }

  void begin_pipeline() {
    ++program_;
    const std::string name = next_pipeline_.empty() ? "pipeline" : std::exchange(next_pipeline_, "");
    const int count = ++pipelines_[name];
    subject_ = function_named(count == 1 ? name : fmt::format("{}.{}", name, count));
  }

  void begin_dump(const DumpHeader& header, uint64_t offset) {
    const auto [pass, is_new] = passes_.of(header.name);
    if (is_new) log_.passes.push_back({std::string(header.name), std::string(header.title)});
    counts_.resize(log_.passes.size());
    const bool is_halide = header.format == LogFormat::Halide;
    if (is_halide && (pipelines_.empty() || header.name == "creating initial loop nests")) begin_pipeline();
    if (!header.subject.empty()) subject_ = function_named(header.subject);
    log_.dumps.push_back({.format = header.format,
                          .kind = header.kind,
                          .is_before = header.is_before,
                          .has_failed = header.has_failed,
                          .pass = pass,
                          .occurrence = ++counts_[pass][header.is_before ? 1 : 0],
                          .program = program_,
                          .subject = is_halide || !header.subject.empty() ? subject_ : -1,
                          .line = line_,
                          .begin = offset});
    is_in_dump_ = header.kind == DumpKind::Text;
    filter_ = BodyFilter(header.format);
    if (is_in_dump_) XXH3_64bits_reset(hash_.get());
  }

  void add_own(std::string_view line, bool is_as_in_file) {
    if (is_as_in_file && line.data() == pending_.data() + pending_.size()) {
      pending_ = {pending_.data(), pending_.size() + line.size() + 1};
    } else {
      hash_pending();
      pending_ = {line.data(), line.size() + (is_as_in_file ? 1 : 0)};
      if (!is_as_in_file) {
        hash_pending();
        XXH3_64bits_update(hash_.get(), "\n", 1);
      }
    }
    if (line[0] == ' ' && line.back() != '{') return;
    Dump& dump = log_.dumps.back();
    const std::optional<SymbolLine> symbol = read_symbol(dump.format, line);
    if (symbol && line[0] != ' ' && dump.format == LogFormat::Mlir && filter_.is_whole()) {
      named_modules_.emplace_back(log_.dumps.size() - 1, symbol->name);
    } else if (symbol) {
      add_symbol(*symbol);
    }
    if (line.starts_with("; ModuleID") && line != module_) {
      if (!module_.empty()) dump.program = ++program_;
      module_ = line;
    }
  }

  void add_symbol(const SymbolLine& symbol) {
    const int function = function_named(symbol.name);
    log_.dumps.back().symbols.push_back(function);
    if (log_.dumps.back().format != LogFormat::Mlir) return;
    if (symbol.operation == "module" || symbol.operation == "builtin.module") nested_modules_.emplace(symbol.name);
    last_seen_.resize(log_.functions.size());
    auto& [dumps, operation] = last_seen_[function];
    log_.functions[function].has_namesakes |= dumps == log_.dumps.size() && operation == symbol.operation;
    dumps = log_.dumps.size();
    operation = symbol.operation;
  }

  /// The dump of a module does not say whether another is around it, but other dumps do.
  void separate_nested_modules() {
    for (const auto& [index, name] : named_modules_) {
      Dump& dump = log_.dumps[index];
      if (!nested_modules_.contains(name)) continue;
      dump.is_whole = false;
      dump.subject = function_named(name);
      dump.symbols.insert(dump.symbols.begin(), dump.subject);
    }
  }

  void list_holders() {
    for (int index = 0; index < std::ssize(log_.dumps); ++index) {
      const Dump& dump = log_.dumps[index];
      if (dump.kind == DumpKind::Text && dump.is_whole) log_.wholes.push_back(index);
      if (dump.kind != DumpKind::Text || dump.is_whole) continue;
      for (const int symbol : dump.symbols) {
        std::vector<int>& holders = log_.functions[symbol].holders;
        if (holders.empty() || holders.back() != index) holders.push_back(index);
      }
    }
  }

  void add_foreign(std::string_view line) {
    constexpr std::string_view realization = "Injecting realization of { ";
    if (line.starts_with("Creating initial loop nests")) next_pipeline_.clear();
    // Halide schedules its output first.
    if (line.starts_with(realization) && next_pipeline_.empty())
      next_pipeline_ =
          line.substr(realization.size(), line.find_first_of(" ,", realization.size()) - realization.size());
    has_diffs_ |= is_in_dump_ && !filter_.has_text() && (line.starts_with("-  ") || line.starts_with("+  "));
  }

  void hash_pending() {
    if (!pending_.empty()) XXH3_64bits_update(hash_.get(), pending_.data(), pending_.size());
    pending_ = {};
  }

  void end_dump(uint64_t offset) {
    if (!std::exchange(is_in_dump_, false)) return;
    hash_pending();
    Dump& dump = log_.dumps.back();
    dump.end = offset;
    dump.hash = XXH3_64bits_digest(hash_.get());
    dump.is_whole = filter_.is_whole();
    dump.is_loop = filter_.is_loop();
    dump.is_cut_short = filter_.has_text() ? !filter_.is_complete() : offset == log_.file->size();
    if (!filter_.has_text()) dump.kind = DumpKind::Missing;
    if (dump.kind != DumpKind::Text || dump.is_whole) return;
    if (dump.symbols.empty() && (dump.subject >= 0 || (dump.is_loop && subject_ >= 0))) dump.symbols = {subject_};
    if (dump.symbols.empty()) dump.symbols = {function_named("(unnamed)")};
    if (dump.subject < 0) dump.subject = subject_ = dump.symbols[0];
  }

  Log& log_;
  Numbering passes_;
  Numbering functions_;
  /// For each pass, of its dumps after and before.
  std::vector<std::array<int, 2>> counts_;
  std::unordered_map<std::string, int> pipelines_;
  /// For each function, the count of dumps when it was last met, and as what operation.
  std::vector<std::pair<size_t, std::string>> last_seen_;
  std::vector<std::pair<size_t, std::string>> named_modules_;
  std::set<std::string> nested_modules_;
  std::string next_pipeline_;
  std::string module_;
  int program_ = 0;
  /// The last that was named.
  int subject_ = -1;
  int64_t line_ = 0;
  bool has_diffs_ = false;

  bool is_in_dump_ = false;
  BodyFilter filter_{LogFormat::Halide};
  std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> hash_{XXH3_createState(), XXH3_freeState};
  /// Lines of the dump that lie together in the chunk, and so can be hashed at once.
  std::string_view pending_;
  std::string room_;
};

bool is_halide_statement(std::string_view start) {
  if (start.starts_with("module name=")) return true;
  const auto has = [&](std::string_view words) { return start.find(words) != std::string_view::npos; };
  return (start.starts_with("assert(") || start.starts_with("let ")) && has(".buffer") && has("halide_");
}

}  // namespace

Log Log::open(const std::string& path, const Cancellation& cancellation) {
  Log log{.file = std::make_shared<const LogFile>(path, cancellation)};
  Indexer indexer(log);
  std::string chunk(chunk_bytes, '\0');
  for (uint64_t offset = 0; offset < log.file->size();) {
    cancellation.check();
    std::string_view bytes(chunk.data(), log.file->read(offset, chunk));
    if (bytes.empty()) break;
    const size_t last = bytes.rfind('\n');
    if (bytes.size() == chunk.size() && last == std::string_view::npos && chunk.size() < longest_line) {
      chunk.resize(4 * chunk.size());
      continue;
    }
    if (bytes.size() == chunk.size() && last != std::string_view::npos) bytes = bytes.substr(0, last + 1);
    indexer.add_lines(bytes, offset);
    offset += bytes.size();
  }
  indexer.finish();
  if (log.dumps.empty() && is_halide_statement(log.file->read(0, 4096))) {
    log.is_statement = true;
    log.has_only_befores = false;
    log.passes = {{"statement", "statement"}};
    log.dumps = {{.is_whole = true, .line = 1, .end = log.file->size()}};
    log.wholes = {0};
  }
  return log;
}

}  // namespace stepwell
