#include "core/log/control_flow.h"

#include <algorithm>
#include <map>

#include "core/log/body_filter.h"
#include "core/log/symbols.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

constexpr size_t none = std::string_view::npos;

std::string_view label_of(std::string_view line) {
  if (line.starts_with("bb.") && line.find_first_not_of("0123456789", 3) > 3)
    return line.substr(0, line.find_first_not_of("0123456789", 3));
  return leading_label(line);
}

void add_targets(std::string_view line, std::vector<std::string_view>& targets) {
  const bool is_machine_code = line.starts_with("successors:");
  const std::string_view mark = is_machine_code ? " %" : "label %";
  if (is_machine_code) line = line.substr(0, line.find(';'));
  for (size_t at = line.find(mark); at != none; at = line.find(mark, at + 1)) {
    const std::string_view rest = line.substr(at + mark.size());
    const std::string_view target =
        rest.substr(0, rest.starts_with('"') ? rest.find('"', 1) + 1 : rest.find_first_of(" ,(]"));
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
}

std::string_view loop_header(std::string_view loop) {
  constexpr std::string_view mark = "; Loop:\n";
  const size_t start = loop.find(mark);
  return start == none ? "" : label_of(loop.substr(start + mark.size()));
}

/// The function's blocks next to the loop's body that its dump lacks. It prints every such block, so these are gone.
std::vector<const BasicBlock*> lost_neighbours(const std::vector<BasicBlock>& function,
                                               const std::vector<BasicBlock>& loop, std::pair<int, int> body_lines) {
  const auto printed = [&](const BasicBlock& block) {
    return std::ranges::find(loop, block.label, &BasicBlock::label);
  };
  std::vector<const BasicBlock*> lost;
  const auto consider = [&](const BasicBlock& inside, const BasicBlock& next) {
    const auto own = printed(inside);
    const bool is_in_body =
        own != loop.end() && own->first_line >= body_lines.first && own->first_line < body_lines.second;
    if (is_in_body && printed(next) == loop.end() && std::ranges::count(lost, &next) == 0) lost.push_back(&next);
  };
  for (const BasicBlock& block : function) {
    for (const int successor : block.successors) {
      consider(block, function[successor]);
      consider(function[successor], block);
    }
  }
  return lost;
}

}  // namespace

std::vector<BasicBlock> basic_blocks(std::string_view text) {
  std::vector<BasicBlock> blocks;
  std::vector<std::vector<std::string_view>> targets;
  std::string_view function;
  bool is_in_block = false;
  int number = -1;
  for (const std::string_view numbered : lines_of(text)) {
    ++number;
    const std::string_view line = without_slot(numbered);
    const size_t indent = line.find_first_not_of(" \t");
    if (const std::optional<SymbolLine> symbol = read_symbol(LogFormat::Llvm, line)) {
      function = symbol->name;
      is_in_block = false;
    }
    if (indent == none || line[indent] == ';') continue;
    const std::string_view label = indent == 0 ? label_of(line) : "";
    const bool is_first = indent > 0 && !is_in_block && !line.substr(indent).starts_with("fi#") &&
                          !line.substr(indent).starts_with("cp#");
    if (!label.empty() || is_first) {
      blocks.push_back({label, function, number, number + 1});
      targets.emplace_back();
      is_in_block = true;
    }
    if (indent == 0 || !is_in_block) continue;
    add_targets(line.substr(indent), targets.back());
    if (!line.substr(indent).starts_with("successors:")) blocks.back().instructions.push_back(line.substr(indent));
    blocks.back().end_line = number + 1;
  }
  std::map<std::pair<std::string_view, std::string_view>, int> places;
  for (int index = 0; const BasicBlock& block : blocks) places[{block.function, block.label}] = index++;
  for (size_t index = 0; index < blocks.size(); ++index) {
    for (const std::string_view target : targets[index]) {
      const auto place = places.find({blocks[index].function, target});
      if (place != places.end()) blocks[index].successors.push_back(place->second);
    }
  }
  return blocks;
}

bool is_same_loop(std::string_view first, std::string_view second) {
  return loop_header(first) == loop_header(second);
}

std::string blocks_like(std::string_view function, std::string_view loop) {
  const std::vector<std::string_view> own_lines = lines_of(loop);
  const std::vector<std::string_view> other_lines = lines_of(function);
  const std::vector<BasicBlock> others = basic_blocks(function);
  std::string text;
  const auto copy = [&](const std::vector<std::string_view>& lines, int begin, int end) {
    for (int line = begin; line < end; ++line) text.append(lines[line]) += '\n';
  };
  const std::vector<BasicBlock> blocks = basic_blocks(loop);
  int done = 0;
  for (const BasicBlock& block : blocks) {
    copy(own_lines, done, block.first_line);
    if (block.first_line > 0 && own_lines[block.first_line - 1] == "; Loop:" && own_lines[0] == "; Preheader:") {
      const auto exits = static_cast<int>(std::ranges::find(own_lines, "; Exit blocks") - own_lines.begin());
      for (const BasicBlock* lost : lost_neighbours(others, blocks, {block.first_line, exits}))
        copy(other_lines, lost->first_line, lost->end_line);
    }

    done = block.end_line;
    const auto other = std::ranges::find(others, block.label, &BasicBlock::label);
    if (other != others.end()) copy(other_lines, other->first_line, other->end_line);
  }
  return text;
}

}  // namespace stepwell
