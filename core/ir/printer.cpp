#include "core/ir/printer.h"

#include <fmt/core.h>

#include <utility>

#include "core/ir/expr_printer.h"
#include "core/ir/pipeline.h"
#include "core/ir/polyhedral.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

using Role = ListingLine::Role;

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

std::string alias_text(const std::string& alias) {
  return alias.empty() ? "" : " alias " + alias;
}

std::string attributes_text(const std::string& attributes) {
  return attributes.empty() ? "" : " attributes " + quoted(attributes);
}

std::string request_text(const LoopRequest& request) {
  std::string text = request.joins_outer ? " jointly" : "";
  if (request.processor) text += (request.is_settled ? " awaits " : " wants ") + to_string(*request.processor);
  if (request.map) text += fmt::format(" map({}: {})", request.argument.name(), to_string(request.map));
  if (request.bound) text += fmt::format(" bound({}: {})", request.argument.name(), to_string(request.bound));
  text += attributes_text(request.attributes);
  return text.empty() ? " requested" : text;
}

std::string layout_text(const std::vector<StoredDimension>& layout) {
  std::vector<std::string> parts;
  for (const auto& [dimension, alignment, fold] : layout) {
    parts.push_back(std::to_string(dimension));
    if (alignment != 1) parts.back() += fmt::format(" align {}", alignment);
    if (fold != 0) parts.back() += fmt::format(" fold {}", fold);
  }
  return " layout(" + join(parts, ", ") + ")";
}

class Printer {
 public:
  explicit Printer(const Program& program)
      : program_(program), style_(program.pipeline ? LoadStyle::Call : LoadStyle::Index) {}

  Listing print() {
    const std::string next = program_.next_pass.empty() ? "" : " next " + program_.next_pass;
    line(Role::Header, nullptr, fmt::format("stepwell-loop {}{}", loop_format_version, next));
    blank();
    declarations();
    for (const Kernel& kernel : program_.kernels) Printer::kernel(kernel);
    blank();
    if (program_.pipeline) pipeline(*program_.pipeline);
    statements(program_.body);
    if (program_.polyhedral) comments(*program_.polyhedral);
    return std::move(listing_);
  }

 private:
  void line(Role role, const Origin& origin, std::string_view text) {
    const size_t offset = listing_.text.size();
    listing_.text.append(2 * depth_, ' ').append(text);
    listing_.lines.push_back({role, origin, depth_, offset, listing_.text.size() - offset});
    listing_.text += '\n';
  }
  void line(const Origin& origin, std::string_view text) { line(Role::Statement, origin, text); }
  void blank() {
    if (listing_.lines.back().length > 0) line(Role::Header, nullptr, "");
  }

  std::string text(const Expr& expr) const { return print_expr(expr, names_, style_); }
  std::string text(const Range& range) const { return text(range.begin) + ".." + text(range.end); }
  std::string list(Exprs exprs) const {
    std::vector<std::string> parts;
    parts.reserve(exprs.size());
    for (const Expr& expr : exprs) parts.push_back(text(expr));
    return join(parts, ", ");
  }

  void comments(const Polyhedral& model) {
    for (const auto& [origin, text] : model.comments()) {
      if (!origin) blank();
      line(origin ? Role::Statement : Role::Header, origin, "// " + text);
    }
  }

  void declarations() {
    for (const Constant& fixed : program_.constants) {
      std::vector<Expr> choices;
      choices.reserve(fixed.choices.size());
      for (const Scalar& choice : fixed.choices) choices.push_back(constant(choice));
      line(fixed.origin,
           fmt::format("const {}: {} = {}{}", fixed.name, to_string(fixed.value.type), text(constant(fixed.value)),
                       choices.empty() ? "" : " in {" + list(choices) + "}"));
    }
    for (const Param& param : program_.params) {
      line(param.origin, fmt::format("param {}: {} = {}{}", names_.declare(param.var), to_string(param.var.type()),
                                     text(constant(param.value)), alias_text(param.alias)));
    }
    for (const Argument& argument : program_.arguments) {
      line(argument.origin,
           fmt::format("{} {}: {}[{}]{}{}{}", keyword_of(argument.direction), names_.declare(argument.buffer),
                       to_string(argument.buffer.type()), list(argument.extents),
                       argument.file.empty() ? "" : " from " + quoted(argument.file),
                       argument.overwritten ? " overwritten" : "", alias_text(argument.alias)));
    }
  }

  void kernel(const Kernel& kernel) {
    NameTable host_names = std::exchange(names_, NameTable());
    std::vector<std::string> params;
    params.reserve(kernel.scalars.size() + kernel.buffers.size());
    for (const Var& var : kernel.scalars) params.push_back(names_.declare(var) + ": " + to_string(var.type()));
    for (const auto& [buffer, read_only] : kernel.buffers) {
      params.push_back(
          fmt::format("{}: {}{}[]", names_.declare(buffer), read_only ? "const " : "", to_string(buffer.type())));
    }
    blank();
    nest(kernel.origin,
         fmt::format("kernel {}({}) block({}, {}, {})", kernel.name, join(params, ", "), kernel.block[0],
                     kernel.block[1], kernel.block[2]),
         kernel.body, names_.mark());
    names_ = std::move(host_names);
  }

  void pipeline(const Pipeline& pipeline) {
    for (const Function& function : pipeline.functions) {
      for (const Buffer& buffer : function.components()) {
        if (program_.find_argument(buffer) == nullptr) names_.declare(buffer);
      }
      for (const Definition& definition : function.definitions) {
        const std::string values = list(definition.values);
        line(definition.origin,
             fmt::format("{}({}) = {}{}", name_of(function), list(definition.indices),
                         function.siblings.empty() ? values : "{" + values + "}", domain(definition)));
      }
    }
    blank();
    for (const Function& function : pipeline.functions) {
      for (const WrittenDirective& directive : function.directives)
        line(directive.origin, name_of(function) + directive.text);
    }
  }

  std::string name_of(const Function& function) const {
    return function.siblings.empty() ? names_[function.buffer] : function.name;
  }

  std::string domain(const Definition& definition) const {
    if (!definition.domain) return "";
    std::string result;
    for (size_t i = definition.domain->vars.size(); i-- > 0;) {
      result += fmt::format(" for {} in {}", names_[definition.domain->vars[i]], text(definition.domain->ranges[i]));
    }
    return definition.domain->predicate ? result + " if " + text(definition.domain->predicate) : result;
  }

  void statements(const Block& block) {
    for (const Stmt& stmt : block) stmt.visit([&](const auto& node) { statement(stmt.origin(), node); });
  }

  void body(const Block& block, size_t scope) {
    ++depth_;
    statements(block);
    --depth_;
    names_.release(scope);
  }

  /// `scope` marks the names from before the head declared its own.
  void nest(const Origin& origin, const std::string& head, const Block& block, size_t scope) {
    line(origin, head + " {");
    body(block, scope);
    line(Role::Close, origin, "}");
  }

  void statement(const Origin& origin, const Let& let) {
    const std::string value = text(let.value);
    line(origin, fmt::format("let {} = {}", names_.declare(let.var), value));
  }

  void statement(const Origin& origin, const Allocate& allocate) {
    std::vector<std::string> shape;
    shape.reserve(allocate.shape.size());
    for (const Range& range : allocate.shape) {
      shape.push_back(!range.end ? "?" : is_constant(range.begin, 0) ? text(range.end) : text(range));
    }
    std::string result = fmt::format("{} {}: {}[{}]", keyword_of(allocate.memory), names_.declare(allocate.buffer),
                                     to_string(allocate.buffer.type()), join(shape, ", "));
    if (allocate.is_reduction) result += " reduction";
    if (allocate.async_slots > 0)
      result += allocate.async_slots == Allocate::unlimited_slots ? " async(all)"
                                                                  : fmt::format(" async({})", allocate.async_slots);
    if (!allocate.layout.empty()) result += layout_text(allocate.layout);
    if (allocate.wanted != Memory::Auto) result += fmt::format(" in {}", keyword_of(allocate.wanted));
    if (allocate.scope != Scope::Enclosing) result += allocate.scope == Scope::Thread ? " per thread" : " per warp";
    if (allocate.offset) result += " at " + text(allocate.offset);
    if (allocate.live) result += fmt::format(" live {}..{}", allocate.live->first, allocate.live->last);
    line(origin, result);
  }

  void statement(const Origin& origin, const Store& store) {
    line(origin,
         fmt::format("{}{}[{}] {}= {}", store.atomic ? "atomic " : "", names_[store.buffer], list(store.indices),
                     store.atomic ? op_info(*store.atomic).spelling : "", text(store.value)));
  }

  void statement(const Origin& origin, const For& loop) {
    const size_t scope = names_.mark();
    const std::string range = text(loop.range);
    std::string head = fmt::format("for {} in {}", names_.declare(loop.var), range);
    if (loop.kind == LoopKind::Unrolled) head += " unrolled";
    if (loop.kind == LoopKind::Vectorized) head += " vectorized";
    if (loop.kind == LoopKind::Parallel) head += " parallel";
    if (loop.kind == LoopKind::Cores) head += " on cores";
    if (loop.on_lanes) {
      head += " on lanes";
    } else if (loop.on_gpu()) {
      head += " on " + to_string(Processor{loop.kind, loop.axis});
    }
    if (loop.request) head += request_text(*loop.request);
    nest(origin, head, loop.body, scope);
  }

  void statement(const Origin& origin, const If& branch) {
    line(origin, fmt::format("if {} {{", text(branch.condition)));
    body(branch.then_body, names_.mark());
    if (!branch.else_body.empty()) {
      line(Role::Else, origin, "} else {");
      body(branch.else_body, names_.mark());
    }
    line(Role::Close, origin, "}");
  }

  void statement(const Origin& origin, const Produce& produce) {
    std::string head = "produce " + names_[produce.buffer];
    for (const Buffer& sibling : produce.siblings) head += ", " + names_[sibling];
    for (size_t i = 0; i < produce.holds.size(); ++i) head += (i == 0 ? " holds [" : ", ") + text(produce.holds[i]);
    if (!produce.holds.empty()) head += "]";
    if (!produce.slides_along.empty()) head += " along " + list(produce.slides_along);
    const size_t scope = names_.mark();
    std::vector<std::string> ranges;
    for (const PendingRange& range : produce.pending) {
      ranges.resize(range.dimension, "_");
      const std::string begin = names_.declare(range.begin);
      ranges.push_back(begin + ".." + names_.declare(range.end));
    }
    const std::string over = ranges.empty() ? "" : " over [" + join(ranges, ", ") + "]";
    nest(origin, head + over, produce.body, scope);
  }

  void statement(const Origin& origin, const Require& require) {
    line(origin, fmt::format("require {}, {}{}", text(require.condition), quoted(require.message),
                             require.values.empty() ? "" : ", " + list(require.values)));
  }

  void statement(const Origin& origin, const Assume& assume) { line(origin, "assume " + text(assume.condition)); }

  void statement(const Origin& origin, const GpuRegion& region) {
    std::string head = "gpu " + region.name;
    if (region.block[0]) head += " block(" + list(region.block) + ")";
    if (region.shared_bytes) head += " shared(" + text(region.shared_bytes) + ")";
    if (region.pool_bytes) head += " pool(" + text(region.pool_bytes) + ")";
    nest(origin, head + attributes_text(region.attributes), region.body, names_.mark());
  }

  void statement(const Origin& origin, const ThreadBody& threads) {
    const size_t scope = names_.mark();
    std::vector<std::string> axes;
    for (int axis = 0; axis < 3; ++axis) {
      if (!threads.vars[axis]) continue;
      axes.resize(axis, "_");
      axes.push_back(names_.declare(threads.vars[axis]) + " < " + text(threads.extents[axis]));
    }
    nest(origin, "threads(" + join(axes, ", ") + ")", threads.body, scope);
  }

  void statement(const Origin& origin, const Barrier& barrier) {
    line(origin,
         fmt::format("barrier{}{}", barrier.fences_shared ? " shared" : "", barrier.fences_global ? " global" : ""));
  }

  void statement(const Origin& origin, const Launch& launch) {
    std::vector<std::string> args;
    args.reserve(launch.scalars.size() + launch.buffers.size());
    for (const Expr& scalar : launch.scalars) args.push_back(text(scalar));
    for (const Buffer& buffer : launch.buffers) args.push_back(names_[buffer]);
    line(origin, fmt::format("launch {}({}) grid({}) block({}) shared({}){}{}", launch.kernel, join(args, ", "),
                             list(launch.grid), list(launch.block), text(launch.shared_bytes),
                             launch.pool_bytes ? " pool(" + text(launch.pool_bytes) + ")" : "",
                             attributes_text(launch.attributes)));
  }

  void statement(const Origin& origin, const Copy& copy) {
    line(origin, fmt::format("copy {} -> {}", names_[copy.from], names_[copy.to]));
  }

  void statement(const Origin& origin, const PrefetchRequest& request) {
    const auto& names = request.names;
    const std::string what =
        names ? fmt::format("{} at {} from {}", quoted(names->buffer), quoted(names->at), quoted(names->from))
              : fmt::format("{} from {}", names_[request.buffer], text(request.from));
    line(origin, fmt::format("prefetch {} ahead {} {}", what, text(request.offset),
                             prefetch_bounds_words[static_cast<int>(request.bounds)]));
  }

  void statement(const Origin& origin, const Prefetch& prefetch) {
    std::string result = "prefetch " + text(prefetch.first);
    if (!prefetch.extents.empty()) result += " extents(" + list(prefetch.extents) + ")";
    if (!prefetch.strides.empty()) result += " strides(" + list(prefetch.strides) + ")";
    if (prefetch.after) result += " after(" + text(prefetch.after) + ")";
    if (prefetch.line_bytes > 0) result += fmt::format(" line({})", prefetch.line_bytes);
    line(origin, result);
  }

  void statement(const Origin& origin, const Semaphore& semaphore) {
    const std::string initial = text(semaphore.initial);
    line(origin, fmt::format("semaphore {} = {}", names_.declare(semaphore.name), initial));
  }

  void statement(const Origin& origin, const Acquire& acquire) {
    line(origin, fmt::format("acquire {}({})", names_[acquire.semaphore], text(acquire.count)));
  }

  void statement(const Origin& origin, const Release& release) {
    line(origin, fmt::format("release {}({})", names_[release.semaphore], text(release.count)));
  }

  void statement(const Origin& origin, const Fork& fork) {
    const bool is_lowered =
        !fork.tasks.empty() && fork.tasks[0].as<Task>() != nullptr && fork.tasks[0].as<Task>()->closure;
    line(origin, is_lowered ? "task_list {" : "fork {");
    ++depth_;
    for (const Stmt& stmt : fork.tasks) {
      if (const auto* side = stmt.as<Task>()) task(stmt.origin(), "task", *side);
    }
    --depth_;
    line(Role::Close, origin, "}");
  }

  void statement(const Origin& origin, const Task& loop) { task(origin, "parallel_for", loop); }

  void task(const Origin& origin, const char* keyword, const Task& task) {
    std::string tail = task.is_serial ? " serial" : "";
    std::vector<std::string> parts;
    parts.reserve(task.gates.size());
    for (const Acquire& gate : task.gates)
      parts.push_back(fmt::format("{}({})", names_[gate.semaphore], text(gate.count)));
    if (!parts.empty()) tail += " acquires(" + join(parts, ", ") + ")";
    if (task.closure) {
      parts.clear();
      for (const Buffer& buffer : task.closure->buffers) parts.push_back(names_[buffer]);
      for (const Expr& scalar : task.closure->scalars) parts.push_back(text(scalar));
      tail += " captures(" + join(parts, ", ") + ")";
      if (task.closure->min_threads > 0) tail += fmt::format(" min_threads({})", task.closure->min_threads);
    }
    const size_t scope = names_.mark();
    const std::string range = task.var ? text(task.range) : "";
    const std::string index = task.var ? fmt::format("({} in {})", names_.declare(task.var), range) : "";
    nest(origin, fmt::format("{} {}{}{}", keyword, task.name, index, tail), task.body, scope);
  }

  const Program& program_;
  LoadStyle style_;
  NameTable names_;
  Listing listing_;
  int depth_ = 0;
};

}  // namespace

Listing print(const Program& program) {
  return program.mlir.empty() ? Printer(program).print() : *program.mlir.front();
}

}  // namespace stepwell
