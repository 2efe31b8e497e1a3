#include <algorithm>

#include "core/frontend/c/clang/reader.h"

namespace stepwell::c {
namespace {

using Kind = Node::Kind;

/// Returns whether both pragmas stand in this block, or in one below it.
bool mark_region(Node& node, const SourceRange& scop, const SourceRange& endscop) {
  if (!encloses(node.where, scop) || !encloses(node.where, endscop)) return false;
  for (Node& child : node.children) {
    if (mark_region(child, scop, endscop)) return true;
  }
  const auto is_cut = [&](const Node& child) { return encloses(child.where, scop) || encloses(child.where, endscop); };
  if (node.kind != Kind::Block || std::ranges::any_of(node.children, is_cut)) return false;
  const auto first_after = [&](const SourceRange& pragma) {
    return std::ranges::find_if(node.children, [&](const Node& child) { return starts_before(pragma, child.where); });
  };
  const auto begin = first_after(scop);
  const auto end = first_after(endscop);
  Node region{
      Kind::Region, scop.through(endscop), nullptr, {std::make_move_iterator(begin), std::make_move_iterator(end)}};
  node.children.insert(node.children.erase(begin, end), std::move(region));
  return true;
}

void find_region(const std::vector<Pragma>& pragmas, Function& function) {
  std::vector<SourceRange> marks;
  for (const Pragma& pragma : pragmas) {
    if (!pragma.is("scop") && !pragma.is("endscop")) continue;
    if (pragma.is("scop") != (marks.size() % 2 == 0)) {
      throw refusal(
          pragma.where, "{}",
          pragma.is("scop") ? "this #pragma scop is inside another" : "this #pragma endscop follows no #pragma scop");
    }
    marks.push_back(pragma.where);
  }
  if (marks.empty()) {
    function.body.kind = Kind::Region;
    return;
  }
  if (marks.size() % 2 == 1) {
    throw refusal(marks.back(), "this #pragma scop is never closed").help("end the region with #pragma endscop");
  }
  if (!mark_region(function.body, marks.front(), marks.back())) {
    throw refusal(marks.back(), "this #pragma endscop is not in the same block as the #pragma scop on line {}",
                  marks.front().line)
        .help("put both between the statements of one pair of braces");
  }
  if (marks.size() > 2) {
    function.remarks.push_back({Severity::Note,
                                "the function has several regions; they are taken as one, with what stands between",
                                marks[2]});
  }
}

bool has_word(const Pragma& pragma, std::string_view word) {
  return std::ranges::count(pragma.words, word) > 0;
}

bool claims_independence(const Pragma& pragma) {
  return (pragma.is("pencil") && has_word(pragma, "independent")) ||
         (pragma.is("omp") && has_word(pragma, "parallel") && has_word(pragma, "for"));
}

/// Those in the brackets of the clauses that give each thread a copy.
std::vector<std::string> copied_names(const Pragma& pragma) {
  std::vector<std::string> names;
  bool is_inside = false;
  for (const std::string& word : pragma.words) {
    if (is_inside) names.push_back(word);
    if (word.ends_with("private") || word == "reduction" || word == "linear") is_inside = true;
    if (word == ")") is_inside = false;
  }
  return names;
}

/// The first statement that starts after the pragma.
Node* statement_after(Node& node, const SourceRange& pragma) {
  if (node.kind != Kind::Region && starts_before(pragma, node.where)) return &node;
  for (Node& child : node.children) {
    if (Node* found = statement_after(child, pragma)) return found;
  }
  return nullptr;
}

void mark_independent(const Pragma& pragma, const std::vector<Pragma>& all, Function& function) {
  const std::string name = pragma.is("omp") ? "#pragma omp parallel for" : "#pragma pencil independent";
  const auto ignore = [&](const std::string& why) {
    function.remarks.push_back(
        {Severity::Warning, fmt::format("this {} is ignored, because {}", name, why), pragma.where});
  };
  Node* loop = statement_after(function.body, pragma.where);
  if (loop == nullptr || loop->kind != Kind::Loop) return ignore("no loop follows it");
  for (const Pragma& other : all) {
    const bool orders =
        other.words.empty() || has_word(other, "atomic") || has_word(other, "critical") || has_word(other, "ordered");
    if (orders && encloses(loop->where, other.where)) {
      return ignore(fmt::format("the pragma on line {} may order the loop's iterations", other.where.line));
    }
  }
  const auto collapse = std::ranges::find(pragma.words, "collapse");
  const bool has_count = pragma.words.end() - collapse > 2 && collapse[2].size() == 1;
  for (int count = has_count ? collapse[2][0] - '0' : 1; count > 0 && loop->kind == Kind::Loop; --count) {
    loop->pragma = name;
    loop->clause_names = copied_names(pragma);
    loop = &loop->children[3];
    while (loop->kind == Kind::Block && loop->children.size() == 1) loop = loop->children.data();
  }
}

}  // namespace

void apply_pragmas(const std::vector<Pragma>& pragmas, Function& function) {
  for (const Pragma& pragma : pragmas) {
    if (claims_independence(pragma)) mark_independent(pragma, pragmas, function);
  }
  find_region(pragmas, function);
}

}  // namespace stepwell::c
