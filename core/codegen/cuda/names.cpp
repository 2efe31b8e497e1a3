#include "core/codegen/cuda/names.h"

#include <algorithm>
#include <utility>

#include "core/codegen/cuda/helpers.h"

namespace stepwell::codegen::cu {
namespace {

constexpr std::string_view keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default "
    "delete do double dynamic_cast else enum explicit export extern float for friend goto if inline int long mutable "
    "namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast "
    "requires restrict return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while "
    "xor "
    "xor_eq ";
constexpr std::string_view lower_case_macros =
    "errno i386 linux math_errhandling sched_priority stderr stdin stdout unix ";
constexpr std::string_view cuda_names =
    "atomicAdd atomicAnd atomicMax atomicMin atomicOr atomicXor blockDim blockIdx dim3 gridDim threadIdx warpSize ";
constexpr std::string_view library_names = "int8_t int16_t max min size_t std uint8_t uint16_t ";
/// Each also with an `f` at its end.
constexpr std::string_view maths_names =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor fmax fmin "
    "fmod hypot log log10 log1p log2 pow rint sin sinh sqrt tan tanh ";
/// Each has a vector of 2 and of 4, and a function that makes it.
constexpr std::string_view vector_stems = "char uchar short ushort int uint longlong ulonglong float double ";

template <class Action>
void for_each_word(std::string_view words, const Action& action) {
  for (size_t end = 0; (end = words.find(' ')) != std::string_view::npos; words.remove_prefix(end + 1)) {
    action(std::string(words.substr(0, end)));
  }
}

bool is_lower(char letter) {
  return letter >= 'a' && letter <= 'z';
}

bool is_upper(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

/// Headers define thousands, so this goes by their looks: EOF, M_PIf, L_tmpnam, cudaStreamDefault.
bool may_be_macro(std::string_view name) {
  if (name.size() >= 3 && is_upper(name[0]) && std::ranges::none_of(name, is_lower)) return true;
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(std::initializer_list<std::string_view>{"M_", "L_", "P_", "NV_", "CUDA", "cuda"}, starts);
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string result;
  for (const char letter : name) {
    if (is_lower(letter) || is_upper(letter) || is_digit(letter)) {
      result += letter;
    } else if (!result.empty() && result.back() != '_') {
      result += '_';
    }
  }
  if (result.ends_with('_')) result.pop_back();
  if (result.empty() || is_digit(result[0])) result.insert(0, "v");
  return may_be_macro(result) ? result + "_" : result;
}

Names::Names() {
  const auto reserve = [&](const std::string& name) { table_.declare(Var(name)); };
  for (const std::string_view words : {keywords, lower_case_macros, cuda_names, library_names})
    for_each_word(words, reserve);
  for_each_word(maths_names, [&](const std::string& name) {
    reserve(name);
    reserve(name + "f");
  });
  for_each_word(vector_stems, [&](const std::string& stem) {
    for (const std::string& name : {stem + "2", stem + "4", "make_" + stem + "2", "make_" + stem + "4"}) reserve(name);
  });
  for (const std::string_view name : Helpers::names()) reserve(std::string(name));
}

Names::Spelling Names::spell(std::string_view name) {
  return {table_.declare(Var(identifier(name))), next_id_++};
}

void Names::declare_part(const Var& part, const Var& whole, std::string_view suffix) {
  Spelling spelling = vars_.at(whole);
  spelling.text += suffix;
  vars_[part] = std::move(spelling);
}

const std::string& Names::note(const Spelling& spelling) {
  uses_.push_back(spelling.id);
  return spelling.text;
}

std::vector<Names::Id> Names::take_uses() {
  return std::exchange(uses_, {});
}

}  // namespace stepwell::codegen::cu
