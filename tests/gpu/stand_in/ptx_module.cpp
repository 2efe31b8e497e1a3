#include "tests/gpu/stand_in/ptx_module.h"

#include <sstream>

namespace stepwell::stand_in {
namespace {

unsigned number_after(const std::string& line, const std::string& prefix) {
  return std::stoul(line.substr(line.find(prefix) + prefix.size()));
}

/// ".reqntid 32, 10", where a missing extent is 1.
std::array<unsigned, 3> read_extents(std::istream& words) {
  std::array<unsigned, 3> extents = {1, 1, 1};
  std::string word;
  for (size_t axis = 0; axis < 3 && words >> word; ++axis) extents[axis] = std::stoul(word);
  return extents;
}

/// ".u32 name", ".align 4 .f32 name" or ".align 2 .b8 name[2]".
size_t bytes_declared(std::istream& words, const std::string& line) {
  std::string type;
  words >> type;
  if (type == ".align") words >> type >> type;
  return std::stoul(type.substr(2)) / 8 * (line.find('[') != std::string::npos ? number_after(line, "[") : 1);
}

void read_entry_line(const std::string& directive, std::istream& words, const std::string& line, PtxEntry& entry) {
  // With a semicolon it is an argument of a call in the body.
  if (directive == ".param" && !line.ends_with(";")) {
    entry.parameter_bytes.push_back(bytes_declared(words, line));
  } else if (directive == ".reqntid") {
    entry.required_block = read_extents(words);
  } else if (directive == ".maxntid") {
    const std::array<unsigned, 3> most = read_extents(words);
    entry.most_threads = most[0] * most[1] * most[2];
  } else if (directive == ".shared") {
    entry.static_shared_bytes += bytes_declared(words, line);
  }
}

}  // namespace

PtxModule read_ptx(const std::string& ptx) {
  PtxModule module;
  PtxEntry* entry = nullptr;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string directive;
    words >> directive;
    if (directive == ".version") {
      module.version = 10 * number_after(line, " ") + (line.back() - '0');
    } else if (directive == ".target") {
      module.target = number_after(line, "sm_");
    } else if (line.starts_with(".visible .entry ")) {
      std::string name;
      words >> directive >> name;
      entry = &module.entries[name.substr(0, name.find('('))];
    } else if (line.starts_with("}")) {
      entry = nullptr;
    } else if (entry != nullptr) {
      read_entry_line(directive, words, line, *entry);
    }
  }
  return module;
}

}  // namespace stepwell::stand_in
