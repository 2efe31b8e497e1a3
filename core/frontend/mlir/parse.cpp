#include "core/frontend/mlir/parse.h"

#include <algorithm>

#include "core/frontend/no_such_function.h"
#include "core/ir/lexer.h"
#include "core/support/limits.h"
#include "core/support/own_module.h"
#include "core/support/text.h"

namespace stepwell::ml {
namespace {

/// What lies between two `// -----`.
struct Part {
  std::string text;
  int first_line = 1;
};

std::vector<Part> split(std::string_view text) {
  std::vector<Part> parts(1);
  for (int line = 1; !text.empty(); ++line) {
    const std::string_view own = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(own.size());
    if (own.substr(std::min(own.find_first_not_of(" \t"), own.size())).starts_with("// -----") &&
        own.find("//", own.find("-----")) == std::string_view::npos) {
      parts.push_back({"", line + 1});
    } else {
      parts.back().text += own;
    }
  }
  return parts;
}

/// --transform-interpreter leaves its script in its output, in a dialect that is not loaded. Blanks keep all places.
void blank_transform_scripts(std::string& text) {
  const std::string_view keyword = "transform.named_sequence @";
  for (size_t start = text.find(keyword); start != std::string::npos; start = text.find(keyword, start + 1)) {
    const size_t line = text.rfind('\n', start) + 1;
    if (text.find_first_not_of(" \t", line) != start) continue;
    int depth = 0;
    for (size_t i = start; i < text.size(); ++i) {
      depth += text[i] == '(' || text[i] == '{' ? 1 : text[i] == ')' || text[i] == '}' ? -1 : 0;
      if (text[i] != '}' || depth > 0) continue;
      std::replace_if(&text[start], &text[i + 1], [](char letter) { return letter != '\n'; }, ' ');
      break;
    }
  }
}

/// Everything after the parser recurses as deeply as the text nests, and as an affine sum is long.
void check_depth(const Part& part) {
  int line = part.first_line;
  int depth = 0;
  int operators = 0;
  const std::string_view text = part.text;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("//")) i = std::min(text.find('\n', i), text.size()) - 1;
    if (text[i] == '"') i = std::min(text.find_first_of("\"\n", i + 1), text.size() - 1);
    line += text[i] == '\n' ? 1 : 0;
    depth += std::string_view("{[(").find(rest[0]) != std::string_view::npos ? 1 : 0;
    depth -= depth > 0 && std::string_view("}])").find(rest[0]) != std::string_view::npos ? 1 : 0;
    const bool is_operator = rest[0] == '+' || rest[0] == '-' || rest[0] == '*' || rest[0] == '<' ||
                             rest.starts_with("div") || rest.starts_with("mod");
    operators = rest[0] == ',' || rest[0] == '=' || rest[0] == ':' ? 0 : operators + (is_operator ? 1 : 0);
    if (std::max(depth, operators) > limits::nesting) throw too_deep({line, 1, line, 1});
  }
}

/// For a part that MLIR cannot parse.
std::vector<FunctionName> guess_functions(const Part& part) {
  std::vector<FunctionName> functions;
  std::string_view text = part.text;
  for (int line = part.first_line; !text.empty(); ++line) {
    const std::string_view own = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(own.size() + 1, text.size()));
    const size_t keyword = own.find("func.func");
    const size_t at = own.find('@', keyword);
    if (at == std::string_view::npos || own.find("//") < keyword) continue;
    functions.push_back(
        {std::string(own.substr(at + 1, own.find_first_of("( ", at) - at - 1)), {line, 1, line, 1}, false, true});
  }
  return functions;
}

Error refusal_of(const Problem& problem) {
  constexpr std::string_view unknown_dialect = "not found for custom op '";
  const size_t found = problem.message.find(unknown_dialect);
  if (found != std::string::npos) {
    const size_t start = found + unknown_dialect.size();
    const std::string name = problem.message.substr(start, problem.message.find('\'', start) - start);
    if (name.find('.') != std::string::npos)
      return refusal(problem.where, "{} is in a dialect that Stepwell does not read", name).help(remedy_for(name));
    return refusal(problem.where, "there is no operation named '{}'", name)
        .help(name == "func" ? "write func.func" : "write its dialect in front, as in arith.addf or memref.load");
  }
  Error error = refusal(problem.where, "{}", problem.message);
  error.diagnostic.notes = problem.notes;
  return error;
}

/// Names the functions of one part after another, and picks the first that will do.
class Picker {
 public:
  Picker(std::string wanted, FunctionChoice& choice) : wanted_(std::move(wanted)), choice_(choice) {}

  std::optional<size_t> offer(const std::vector<FunctionName>& functions) {
    std::optional<size_t> best;
    for (size_t i = 0; i < functions.size(); ++i) {
      const int count = ++counts_[functions[i].name];
      const std::string name = count == 1 ? functions[i].name : fmt::format("{}#{}", functions[i].name, count);
      choice_.candidates.push_back(name);
      if (!functions[i].is_called) roots.push_back(name);
      // What `main` calls is the kernel, and `main` is its test.
      const int likely = functions[i].name == "main" ? 1 : !functions[i].has_loops ? 2 : functions[i].is_called ? 3 : 4;
      const int rank = wanted_.empty() ? likely : name == wanted_ || "@" + name == wanted_ ? 1 : 0;
      if (rank <= rank_) continue;
      rank_ = rank;
      best = i;
      choice_.chosen = name;
      where = functions[i].where;
    }
    return best;
  }

  std::vector<std::string> roots;
  SourceRange where;

 private:
  std::string wanted_;
  FunctionChoice& choice_;
  std::map<std::string, int> counts_;
  int rank_ = 0;
};

}  // namespace

std::string remedy_for(std::string_view operation) {
  constexpr const char* bufferize = "--one-shot-bufferize=\"bufferize-function-boundaries\"";
  const std::pair<std::string_view, std::string> passes[] = {
      {"tensor", bufferize},
      {"bufferization.", bufferize},
      {"tosa.", "--tosa-to-linalg-pipeline, and then --one-shot-bufferize"},
      {"sparse_tensor.", "--sparsification-and-bufferization"},
      {"linalg.softmax", "--transform-interpreter, with transform.structured.decompose_interface"},
      {"linalg.", "--linalg-generalize-named-ops"},
      {"transform.", "--test-transform-dialect-erase-schedule"},
      {"cf.", "--lift-cf-to-scf"},
      {"scf.while", "--test-scf-uplift-while-to-for, which turns a loop that counts into an scf.for"},
      {"memref.realloc", "--expand-realloc"},
      {"math.", "--math-expand-ops"},
      {"arith.", "--arith-expand"},
      {"affine.", "--lower-affine"},
      {"builtin.unrealized", "--reconcile-unrealized-casts"},
      {"complex", "--convert-complex-to-standard, and keep real and imaginary parts in buffers of their own"},
      {"shape.", "--convert-shape-to-std"}};
  if (operation.starts_with("vector") || operation.starts_with("affine.vector"))
    return "Stepwell reads scalar code: give it the file from before mlir-opt --affine-super-vectorize or linalg's "
           "vectorization";
  if (operation.starts_with("gpu.")) return "write it with gpu.shuffle, gpu.all_reduce or workgroup memory";
  for (const auto& [prefix, flags] : passes) {
    if (operation.starts_with(prefix)) return "first run mlir-opt " + flags;
  }
  return "have mlir-opt convert it to func, affine, scf, arith, math, index, memref, linalg or gpu; "
         "mlir-opt --help lists the --convert passes";
}

Module parse(const SourceFile& source, const std::string& wanted, FunctionChoice& choice,
             std::vector<Remark>& remarks) {
  static const ReadModule read =
      reinterpret_cast<ReadModule>(load_own_module("stepwell-mlir.so", read_module_symbol, "the MLIR reader"));
  Picker picker(wanted, choice);
  const auto offer = [](const std::vector<FunctionName>& functions, void* data) {
    return static_cast<Picker*>(data)->offer(functions);
  };
  std::optional<Module> chosen;
  std::optional<Problem> first_problem;
  for (Part& part : split(source.text)) {
    blank_transform_scripts(part.text);
    check_depth(part);
    Module module;
    read(part.text, part.first_line, offer, &picker, module);
    if (!first_problem) first_problem = module.problem;
    const bool is_listed = !module.functions.empty();
    if (is_listed ? !module.symbols.empty() : module.problem && picker.offer(guess_functions(part)))
      chosen = std::move(module);
  }
  if (chosen && chosen->problem) throw refusal_of(*chosen->problem);
  if (choice.candidates.empty() && first_problem) throw refusal_of(*first_problem);
  if (choice.candidates.empty()) throw refusal({1, 1, 1, 1}, "this file defines no func.func with a body");
  if (!chosen) throw no_such_function(wanted, choice.candidates);
  std::erase(picker.roots, choice.chosen);
  if (wanted.empty() && !picker.roots.empty()) {
    remarks.push_back({Severity::Warning,
                       fmt::format("{} is lowered; the file also has {}, which --function chooses", choice.chosen,
                                   list_of(picker.roots)),
                       picker.where});
  }
  return std::move(*chosen);
}

}  // namespace stepwell::ml
