#include "views/threads/walk_model.h"

#include <algorithm>

#include "core/exec/advice.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"
#include "core/trace/statement_lines.h"

namespace stepwell {
namespace {

/// The name that follows `let` or `for`.
std::string declared_name(std::string_view line) {
  line.remove_prefix(std::min(line.size(), line.find(' ') + 1));
  return std::string(line.substr(0, line.find_first_of(" :")));
}

std::string value_for(const Recording& recording, const Recording::Binding& binding, int thread) {
  Position position = recording.thread_at(thread).at;
  for (int axis = 0; axis < 3; ++axis) position[axis] = binding.axes[axis] ? position[axis] : 0;
  const std::optional<int> place = place_of(binding.threads, recording.number_of(position));
  if (!place) return "";
  std::vector<std::string> elements;
  elements.reserve(binding.values.size());
  for (const Array& values : binding.values) elements.push_back(to_string(values.at(values.size() == 1 ? 0 : *place)));
  return elements.size() == 1 ? elements[0] : "<" + join(elements, ", ") + ">";
}

}  // namespace

std::optional<int> place_of(const ThreadList& threads, int thread) {
  const auto found = std::ranges::lower_bound(*threads, thread);
  return found != threads->end() && *found == thread ? std::optional<int>(found - threads->begin()) : std::nullopt;
}

Walk::Walk(std::shared_ptr<const Trace> trace, const Snapshot& snapshot, Recording recording)
    : trace_(std::move(trace)), recording_(std::move(recording)), bindings_(recording_.variables.size()) {
  const StatementLines lines = statement_lines(snapshot);
  for (const Recording::Statement& statement : recording_.statements) {
    const auto line = lines.find(statement.stmt.identity());
    lines_.push_back(line == lines.end() ? 0 : line->second + 1);
    std::string_view text = line == lines.end() ? "" : snapshot.listing().line(line->second);
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
    texts_.emplace_back(text.ends_with(" {") ? text.substr(0, text.size() - 2) : text);
  }
  name_variables();
  for (const Recording::Binding& binding : recording_.bindings) bindings_[binding.variable].push_back(&binding);
  for (const Recording::Storage& buffer : recording_.buffers) {
    // Each answer walks the trace, and a picture of more buffers than this has no room for their rows.
    constexpr size_t most_buffers = 32;
    const bool is_drawn = buffer.space == Recording::Space::Shared && recording_.buffers.size() <= most_buffers;
    const std::optional<Rows> rows = is_drawn ? rows_of(*trace_, buffer.origin) : std::nullopt;
    row_lengths_.push_back(rows ? rows->dimensions[0].extent : 0);
  }
}

/// Where two variables share a name, the listing tells them apart, and so must we.
void Walk::name_variables() {
  std::unordered_map<Var, std::string> printed;
  for (size_t i = 0; i < texts_.size(); ++i) {
    const Stmt& stmt = recording_.statements[i].stmt;
    if (texts_[i].empty() || (stmt.as<Let>() == nullptr && stmt.as<For>() == nullptr)) continue;
    for_each_declared_var(stmt, [&](const Var& var) { printed[var] = declared_name(texts_[i]); });
  }
  for (const Recording::Variable& variable : recording_.variables) {
    names_.push_back(printed.try_emplace(variable.var, variable.var.name()).first->second);
  }
}

const Stmt& Walk::statement_of(int step) const {
  return recording_.statements[recording_.steps[step].statement].stmt;
}

void Walk::go_to(int step) {
  position_ = std::clamp(step, 0, step_count() - 1);
}

bool Walk::go_until(int direction, FunctionRef<bool(int)> test) {
  int step = position_ + direction;
  while (step >= 0 && step < step_count() && !test(step)) step += direction;
  go_to(step);
  return step == position_;
}

bool Walk::go_to(const Selection& selection) {
  const auto rank_of = [&](int step) {
    const Stmt& stmt = statement_of(step);
    if (!selection.relates_to(stmt.origin())) return 0;
    const bool makes_request =
        std::ranges::any_of(recording_.steps[step].accesses, [&](const Recording::Access& access) {
          return recording_.buffers[access.buffer].space != Recording::Space::Private;
        });
    const int interest = (makes_request ? 2 : 0) + (stmt.as<Store>() != nullptr ? 1 : 0);
    // A selected statement is meant as it is, and one of a selected line before any that was made for it.
    return std::ranges::count(selection.origins, stmt.origin()) > 0
               ? 9
               : 1 + interest + (selection.holds(stmt.origin()) ? 4 : 0);
  };
  int best = position_;
  for (int step = 0, rank = rank_of(best); step < step_count(); ++step) {
    if (rank_of(step) > rank) rank = rank_of(best = step);
  }
  position_ = best;
  return rank_of(best) > 0;
}

std::optional<std::pair<int, int>> Walk::find(const Actor& actor) const {
  const int wanted = actor.thread ? recording_.number_of(actor.thread->at) : -1;
  std::optional<std::pair<int, int>> nearest;
  for (int step = 0; step < step_count(); ++step) {
    if (!descends_from(statement_of(step).origin(), actor.statement)) continue;
    for (const Recording::Access& access : recording_.steps[step].accesses) {
      if (recording_.buffers[access.buffer].name != actor.buffer) continue;
      for (size_t i = 0; i < access.elements.size(); ++i) {
        const int thread = (*access.threads)[i];
        if (access.elements[i] == actor.element && (wanted < 0 || thread == wanted)) return std::pair(step, thread);
      }
    }
    // An access outside its buffer is not recorded, and a thread that misses a barrier is not in its step.
    const bool is_there = place_of(recording_.steps[step].threads, wanted).has_value();
    const bool fits = statement_of(step).origin() == actor.statement && is_there != actor.buffer.empty();
    if (!nearest || (fits && statement_of(nearest->first).origin() != actor.statement)) nearest = {step, wanted};
  }
  if (nearest) nearest->second = std::clamp(wanted, 0, recording_.thread_count() - 1);
  return nearest;
}

bool Walk::is_active(int thread) const {
  return place_of(step().threads, thread).has_value();
}

std::vector<Walk::Variable> Walk::variables(int thread) const {
  std::vector<Variable> variables;
  const int innermost = recording_.statements[step().statement].scope;
  for (int number = innermost; number >= 0; number = recording_.variables[number].outer) {
    const std::vector<const Recording::Binding*>& all = bindings_[number];
    const auto later =
        std::ranges::upper_bound(all, static_cast<size_t>(position_), {}, &Recording::Binding::first_step);
    Variable& variable = variables.emplace_back(Variable{names_[number]});
    if (later != all.begin()) variable.value = value_for(recording_, **std::prev(later), thread);
    for_each_declared_var(statement(),
                          [&](const Var& var) { variable.is_new |= var == recording_.variables[number].var; });
  }
  return variables;
}

}  // namespace stepwell
