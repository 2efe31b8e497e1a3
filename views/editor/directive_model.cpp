#include "views/editor/directive_model.h"

#include <algorithm>
#include <set>
#include <span>

#include "views/text/syntax_model.h"

namespace stepwell {
namespace {

struct Signature {
  std::string_view call;
  std::string_view meaning;

  [[nodiscard]] std::string_view name() const { return call.substr(0, call.find('(')); }
};

constexpr Signature directives[] = {
    {"align_storage(x, multiple)", "Pads the storage's extent in x up to a multiple."},
    {"allow_race_conditions()", "Lets this update's iterations run in parallel unchecked."},
    {"async()", "Computes it in a task of its own, which runs ahead of its consumer."},
    {"atomic()", "Makes this update's stores indivisible, so they may run in parallel."},
    {"bound(x, min, extent)", "Computes exactly this range of x."},
    {"compute_at(consumer, loop)", "Computes what each iteration of that loop needs."},
    {"compute_inline()", "Substitutes the definition into every caller."},
    {"compute_root()", "Computes all of it first, outside every loop."},
    {"fold_storage(x, size)", "Keeps only this many values of x, in a circular buffer."},
    {"fuse(inner, outer, fused)", "Joins two loops into one."},
    {"gpu(xo, yo, xi, yi)", "Puts the first half of the loops on blocks, and the rest on threads."},
    {"gpu_blocks(x, y, z)", "Runs one to three loops across the blocks of a grid."},
    {"gpu_lanes(x)", "Runs a loop across the lanes of a warp, which exchange registers."},
    {"gpu_single_thread()", "Runs all its loops in one thread of the GPU."},
    {"gpu_threads(x, y, z)", "Runs one to three loops across the threads of a block."},
    {"gpu_tile(x, y, xo, yo, xi, yi, width, height, tail)", "A block for each tile, and a thread for each point."},
    {"in(caller)", "A copy with a schedule of its own, for this caller or else for all."},
    {"parallel(x, task_size, tail)", "Runs a loop's iterations as tasks on the CPU. With a size it splits first."},
    {"prefetch(f, at, from, offset, strategy)",
     "In each `at`, fetches what is needed of f `offset` further along `from`."},
    {"rename(old, new)", "Gives a loop another name."},
    {"reorder(innermost, …)", "Nests the loops in this order."},
    {"reorder_storage(contiguous, …)", "Lays the dimensions out in memory in this order."},
    {"rfactor(r, u)", "Makes a function of partial results, one for each u, and merges them."},
    {"serial(x)", "Makes a loop an ordinary one again."},
    {"split(x, outer, inner, factor, tail)", "Makes two loops of one. The tail strategy is optional."},
    {"store_at(consumer, loop)", "Allocates the storage in each iteration of that loop."},
    {"store_in(MemoryType)", "Keeps it in registers, shared memory or global memory."},
    {"store_root()", "Allocates the storage once, outside every loop."},
    {"tile(x, y, xo, yo, xi, yi, width, height, tail)", "Splits two loops, and puts the inner parts inside."},
    {"unroll(x, factor, tail)", "Repeats the body. With a factor it splits the loop first."},
    {"unscheduled()", "Says that this update is meant to have no schedule."},
    {"update(n)", "Schedules the nth update, counting from 0."},
    {"vectorize(x, lanes, tail)", "Does the iterations as one vector. With a number it splits first."},
    {"where(condition)", "Leaves out the points of a domain where this is false."},
};

constexpr Signature functions[] = {
    {"absd(a, b)", "The distance between two values."},
    {"argmax(expression)", "A tuple: where in its domain the largest value is, then that value."},
    {"argmin(expression)", "A tuple: where in its domain the smallest value is, then that value."},
    {"clamp(value, low, high)", "The nearest value in low..high, inclusive."},
    {"constant_exterior(input, value)", "Gives this value outside the input."},
    {"lerp(zero, one, weight)", "Blends two values."},
    {"maximum(expression)", "The largest value over its reduction domain."},
    {"minimum(expression)", "The smallest value over its reduction domain."},
    {"mirror_image(input)", "Reflects the input at its borders."},
    {"pow(base, exponent)", "Raises a float to a power."},
    {"product(expression)", "Multiplies over its reduction domain."},
    {"repeat_edge(input)", "Extends the input with its nearest edge."},
    {"repeat_image(input)", "Tiles the plane with the input."},
    {"select(condition, then, else)", "Chooses a value. Both are evaluated."},
    {"sum(expression)", "Adds over its reduction domain."},
};

constexpr std::string_view other_words =
    "abs bool cast ceil const cos exp f16 f32 f64 floor i8 i16 i32 i64 input log max min output param rdom round sin "
    "sqrt tan asin acos atan atan2 hypot sinh cosh erf tanh u8 u16 u32 u64 MemoryType PrefetchBoundStrategy "
    "TailStrategy";
constexpr std::string_view prefetch_strategies = "Clamp GuardWithIf NonFaulting";
constexpr std::string_view tail_strategies = "Auto GuardWithIf RoundUp ShiftInwards";
constexpr std::string_view memory_types = "Auto GPUShared Heap Register Stack";

/// Looks this far around the caret, so that typing in a huge file stays quick.
constexpr size_t reach = 1 << 15;

std::string_view last_word(std::string_view text) {
  size_t begin = text.size();
  while (begin > 0 && is_word_letter(text[begin - 1])) --begin;
  return text.substr(begin);
}

std::string_view without_comment(std::string_view line) {
  return line.substr(0, line.find("//"));
}

void add_words(std::string_view text, std::set<std::string_view>& words) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    for (std::string_view code = without_comment(line); !code.empty();) {
      const std::string_view word = last_word(code);
      code.remove_suffix(word.size());
      if (!word.empty() && !code.ends_with('.')) words.insert(word);
      if (!code.empty()) code.remove_suffix(1);
    }
  }
}

bool in_comment_or_string(std::string_view before) {
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return without_comment(line).size() < line.size() || std::ranges::count(line, '"') % 2 == 1;
}

CallTip tip_for(const Signature& signature, int argument) {
  const std::string_view call = signature.call;
  size_t begin = call.find('(') + 1;
  for (; argument > 0 && call.find(',', begin) != std::string_view::npos; --argument) begin = call.find(',', begin) + 2;
  return {std::string(call) + "\n" + std::string(signature.meaning), static_cast<int>(begin),
          static_cast<int>(call.find_first_of(",)", begin))};
}

}  // namespace

Completion complete(std::string_view text, size_t caret) {
  const std::string_view typed = last_word(text.substr(0, caret));
  const std::string_view before = text.substr(0, caret - typed.size());
  const std::string_view owner = before.ends_with('.') ? last_word(before.substr(0, before.size() - 1)) : typed;
  const bool in_number = !owner.empty() && owner.front() >= '0' && owner.front() <= '9';
  if (in_number || in_comment_or_string(before)) return {};

  Completion completion{.typed = static_cast<int>(typed.size()), .exhaustive = true};
  std::set<std::string_view> words;
  if (before.ends_with("TailStrategy::")) {
    add_words(tail_strategies, words);
  } else if (before.ends_with("PrefetchBoundStrategy::")) {
    add_words(prefetch_strategies, words);
  } else if (before.ends_with("MemoryType::")) {
    add_words(memory_types, words);
  } else if (before.ends_with('.')) {
    for (const Signature& directive : directives) words.insert(directive.name());
  } else {
    completion.exhaustive = false;
    for (const Signature& function : functions) words.insert(function.name());
    add_words(other_words, words);
    add_words(text.substr(caret - std::min(caret, reach), 2 * reach), words);
  }
  for (const std::string_view word : words) {
    const bool is_name = word.front() > '9';
    if (is_name && word.starts_with(typed) && word != typed) completion.words.emplace_back(word);
  }
  return completion;
}

std::optional<CallTip> call_tip(std::string_view text, size_t caret) {
  std::string_view before = text.substr(0, caret);
  if (in_comment_or_string(before)) return std::nullopt;
  int argument = 0;
  for (int depth = 0; depth >= 0; before.remove_suffix(1)) {
    if (before.empty() || before.back() == ';' || caret - before.size() > reach) return std::nullopt;
    const char letter = before.back();
    // A list in braces is one argument, even while it is still open.
    if (letter == '{' && depth == 0) argument = 0;
    depth += (letter == ')' || letter == '}') - (letter == '(' || (letter == '{' && depth > 0));
    argument += depth == 0 && letter == ',';
  }
  const std::string_view name = last_word(before);
  const bool is_directive = before.substr(0, before.size() - name.size()).ends_with('.');
  const auto known = is_directive ? std::span<const Signature>(directives) : std::span<const Signature>(functions);
  const auto found = std::ranges::find(known, name, &Signature::name);
  return found == known.end() ? std::nullopt : std::optional(tip_for(*found, argument));
}

}  // namespace stepwell
