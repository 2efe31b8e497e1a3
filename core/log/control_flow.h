#pragma once

// The basic blocks in a text of LLVM IR, or of LLVM's machine code.

#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

struct BasicBlock {
  /// Empty for a function's first block, if it has none.
  std::string_view label;
  /// The function's name; empty in the dump of a loop.
  std::string_view function;
  /// Of the text, from 0: its label or its first instruction, and one past its last.
  int first_line = 0;
  int end_line = 0;
  std::vector<std::string_view> instructions;
  /// Indices of blocks, in the order of the branch. One that the text lacks is left out.
  std::vector<int> successors;
};

/// They point into the text.
std::vector<BasicBlock> basic_blocks(std::string_view text);

/// Whether two dumps of loops have the same header block.
bool is_same_loop(std::string_view first, std::string_view second);

/// The dump of a loop, with each block as a function's text has it.
std::string blocks_like(std::string_view function, std::string_view loop);

}  // namespace stepwell
