// A function's value at a point is worked out when it is first asked for, and kept. Each definition is a stage with its
// own values; where an update has written nothing, those of the stage before show through.
//
// No stage ever waits for itself, because calls form no cycle. So a stage that needs a missing value keeps its place in
// its own state while the other runs, and a long chain of functions takes no machine stack.

#include "core/exec/reference/evaluator.h"

#include <algorithm>

#include "core/exec/code.h"
#include "core/exec/host_buffer.h"
#include "core/exec/reference/memo.h"
#include "core/ir/pipeline.h"

namespace stepwell::exec {
namespace {

struct Stage;

/// Where a buffer's values are: among those of a function's last stage so far, which keeps a tuple's side by side.
struct Component {
  Stage* stage = nullptr;
  int offset = 0;
  int bytes = 0;
};

/// Arithmetic, and then the call that it leads up to.
struct Call {
  Code before;
  Buffer buffer;
  /// One of these two is set.
  Component component;
  const Array* input = nullptr;
  std::vector<Value> arguments;
  Value result;
  Memo::Page* hint = nullptr;
  /// Where its finding is in the result, once it has one.
  std::optional<size_t> finding;
};

/// Some expressions, cut at their calls.
struct Sequence {
  std::vector<Call> calls;
  Code after;
};

struct DomainAxis {
  Slot var = 0;
  int32_t begin = 0;
  int32_t end = 0;
};

struct Stage {
  Origin origin;
  Stage* previous = nullptr;
  /// The dimensions whose coordinates give the pure variables their values, with the variables' slots.
  std::vector<std::pair<size_t, Slot>> pure;
  std::vector<DomainAxis> domain;
  std::optional<Value> predicate;
  Sequence test;
  Sequence body;
  std::vector<Value> indices;
  std::vector<Value> results;

  std::unique_ptr<Memo> values;
  /// For an update: the values of its pure variables for which it has run.
  std::unique_ptr<Memo> slices;
  Memo::Page* value_hint = nullptr;
  Memo::Page* slice_hint = nullptr;

  // Where it is, while it runs or waits.
  bool testing = false;
  size_t next_call = 0;
  bool waiting = false;
};

class ReferenceEvaluator : ExprCompiler {
 public:
  ReferenceEvaluator(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter)
      : program_(program),
        params_(param_bindings(program, inputs)),
        options_(options),
        meter_(meter),
        pacer_(meter),
        slots_(meter),
        output_bytes_(meter) {
    for (const Param& param : program.params) bind(param.var, constant_value(params_.at(param.var)));
    for (const Argument& argument : program.arguments) {
      if (argument.direction == Direction::Input) inputs_[argument.buffer] = &input_array(argument, params_, inputs);
    }
    for (const Function& function : program.pipeline->functions) {
      for (const Definition& definition : function.definitions) add_stage(function, definition);
    }
    layout().prepare(slots_, frame_);
  }

  RunResult run() {
    for (const Argument& argument : program_.arguments) {
      if (argument.direction != Direction::Input)
        result_.outputs.push_back({argument.buffer.name(), realize(argument)});
    }
    result_.computed_on_host = true;
    return std::move(result_);
  }

 private:
  void add_stage(const Function& function, const Definition& definition) {
    retire_slots();  // A waiting stage's values must outlast the stages it waits for.
    Stage& stage = stages_.emplace_back();
    stage.origin = definition.origin;
    stage.previous = components_[function.buffer].stage;
    int bytes = 0;
    for (const Buffer& buffer : function.components()) {
      components_[buffer] = {&stage, bytes, buffer.type().bytes()};
      bytes += buffer.type().bytes();
    }
    const std::vector<Var>& pure = definition.pure_vars;
    for (size_t d = 0; d < pure.size(); ++d) {
      if (pure[d] && std::ranges::find(pure, pure[d]) == pure.begin() + d)
        stage.pure.emplace_back(d, bind(pure[d]).slot);
    }
    if (const auto& domain = definition.domain) {
      for (size_t i = 0; i < domain->vars.size(); ++i) {
        stage.domain.push_back(
            {bind(domain->vars[i]).slot, bound(domain->ranges[i].begin), bound(domain->ranges[i].end)});
      }
      sequence_ = &stage.test;
      if (domain->predicate) stage.predicate = compile(domain->predicate, stage.test.after);
    }
    sequence_ = &stage.body;
    stage.indices = compile(definition.indices, stage.body.after);
    stage.results = compile(definition.values, stage.body.after);

    const size_t rank = definition.indices.size();
    stage.values = std::make_unique<Memo>(rank, bytes, function.name, meter_);
    if (stage.previous != nullptr) stage.slices = std::make_unique<Memo>(stage.pure.size(), 0, function.name, meter_);
    make_room_for(rank);
  }

  void make_room_for(size_t rank) {
    point_.resize(std::max(point_.size(), rank));
    slice_.resize(point_.size());
  }

  [[nodiscard]] int32_t bound(const Expr& expr) const {
    const std::optional<int64_t> value = evaluate_integer(expr, params_);
    if (!value) throw internal_error("a reduction domain depends on more than parameters");
    return static_cast<int32_t>(*value);
  }

  Value compile_load(const Expr& load, Code& code) override {
    Call call{.buffer = load->buffer, .arguments = compile(load->args, code), .result = fresh(load->type)};
    if (inputs_.contains(load->buffer)) {
      call.input = inputs_.at(load->buffer);
    } else {
      call.component = components_.at(load->buffer);
    }
    call.before = std::exchange(code, {});
    release(call.arguments);
    make_room_for(call.arguments.size());
    return sequence_->calls.emplace_back(std::move(call)).result;
  }

  Array realize(const Argument& output) {
    const std::string& name = output.buffer.name();
    const Extents extents = argument_extents(output, params_);
    const int64_t elements = element_count(extents, name);
    const bool samples = options_.sampled_elements > 0;
    const int64_t size = samples ? std::min(elements, options_.sampled_elements) : elements;
    const int width = output.buffer.type().bytes();
    output_bytes_.set(output_bytes_.bytes() + size * width, name);
    Array array = Array::zeros(output.buffer.type(), samples ? Extents{size} : extents);
    const Component& component = components_.at(output.buffer);
    std::vector<int32_t> point(extents.size());
    Memo::Page* hint = nullptr;
    for (int64_t offset = 0; offset < size; ++offset) {
      int64_t rest = samples ? sampled_offset(offset, size, elements) : 0;
      for (size_t d = 0; samples && d < point.size(); rest /= extents[d++])
        point[d] = static_cast<int32_t>(rest % extents[d]);
      while (Stage* missing = look_up(component, point.data(), nullptr, hint, &array.bytes[offset * width])) {
        complete(*missing, point.data());
      }
      for (size_t d = 0; d < point.size() && ++point[d] == extents[d]; ++d) point[d] = 0;
      pacer_.spend(1);
      if (options_.progress && offset % 1024 == 0)
        meter_.report(name, static_cast<double>(offset) / static_cast<double>(size));
    }
    return array;
  }

  /// Copies the value at the point to `result`; or returns the stage that must run first.
  Stage* look_up(const Component& component, const int32_t* point, const Stage* caller, Memo::Page*& hint,
                 std::byte* result) {
    Stage* stage = component.stage;
    const std::byte* found = stage->values->find(point, hint);
    while (found == nullptr) {
      if (stage->previous == nullptr) return stage;
      // An update reads only its own slice, as far as it has got with it.
      if (stage != caller && stage->slices->find(slice_of(*stage, point), stage->slice_hint) == nullptr) return stage;
      stage = stage->previous;
      found = stage->values->find(point, stage->value_hint);
    }
    copy_element(result, found + component.offset, component.bytes);
    return nullptr;
  }

  const int32_t* slice_of(const Stage& stage, const int32_t* point) {
    for (size_t i = 0; i < stage.pure.size(); ++i) slice_[i] = point[stage.pure[i].first];
    return slice_.data();
  }

  /// Runs the stage for the point, and before that whatever it needs.
  void complete(Stage& stage, const int32_t* point) {
    start(stage, point);
    while (!running_.empty()) {
      if (Stage* missing = resume(*running_.back())) {
        start(*missing, point_.data());
      } else {
        running_.pop_back();
      }
    }
  }

  void start(Stage& stage, const int32_t* point) {
    if (stage.slices) stage.slices->insert(slice_of(stage, point), stage.slice_hint);
    for (const auto& [dimension, slot] : stage.pure) frame_.index(slot) = point[dimension];
    for (const DomainAxis& axis : stage.domain) {
      if (axis.begin >= axis.end) return;
      frame_.index(axis.var) = axis.begin;
    }
    stage.testing = stage.predicate.has_value();
    running_.push_back(&stage);
  }

  /// Goes on until the stage is done, or needs the stage it returns to run for `point_`.
  Stage* resume(Stage& stage) {
    do {
      if (stage.testing) {
        if (Stage* missing = advance(stage, stage.test)) return missing;
        if (!*frame_.at<bool>(stage.predicate->slot)) continue;
        stage.testing = false;
      }
      if (Stage* missing = advance(stage, stage.body)) return missing;
      std::byte* kept = stage.values->insert(gather(stage.indices), stage.value_hint);
      for (const Value& result : stage.results) {
        copy_element(kept, frame_.at<std::byte>(result.slot), result.type.bytes());
        kept += result.type.bytes();
      }
      stage.testing = stage.predicate.has_value();
    } while (next_point(stage));
    return nullptr;
  }

  [[nodiscard]] bool next_point(const Stage& stage) const {
    for (const DomainAxis& axis : stage.domain) {
      if (++frame_.index(axis.var) < axis.end) return true;
      frame_.index(axis.var) = axis.begin;
    }
    return false;
  }

  Stage* advance(Stage& stage, Sequence& sequence) {
    for (const size_t count = sequence.calls.size(); stage.next_call < count; ++stage.next_call) {
      Call& call = sequence.calls[stage.next_call];
      if (!std::exchange(stage.waiting, false)) execute(call.before, frame_);
      const int32_t* point = gather(call.arguments);
      if (call.input != nullptr) {
        read_input(call, stage.origin);
      } else if (Stage* missing =
                     look_up(call.component, point, &stage, call.hint, frame_.at<std::byte>(call.result.slot))) {
        stage.waiting = true;
        return missing;
      }
    }
    execute(sequence.after, frame_);
    pacer_.spend(4 * std::ssize(sequence.calls) + std::ssize(sequence.after) + 1);
    stage.next_call = 0;
    return nullptr;
  }

  const int32_t* gather(const std::vector<Value>& coordinates) {
    for (size_t d = 0; d < coordinates.size(); ++d) point_[d] = frame_.index(coordinates[d].slot);
    return point_.data();
  }

  void read_input(Call& call, const Origin& origin) {
    const Extents& extents = call.input->extents;
    int64_t offset = 0;
    for (size_t d = extents.size(); d-- > 0;) {
      if (point_[d] < 0 || point_[d] >= extents[d]) return report_out_of_bounds(call, origin);
      offset = offset * extents[d] + point_[d];
    }
    const int width = call.result.type.bytes();
    copy_element(frame_.at<std::byte>(call.result.slot), &call.input->bytes[offset * width], width);
  }

  void report_out_of_bounds(Call& call, const Origin& origin) {
    frame_.set(call.result, {call.result.type});
    if (call.finding) {
      ++result_.findings[*call.finding].count;
      return;
    }
    const std::string& name = call.buffer.name();
    const std::vector<int32_t> extents(call.input->extents.begin(), call.input->extents.end());
    const std::string element = subscripted(name, {point_.begin(), point_.begin() + std::ssize(extents)});
    const std::string ranges = describe_ranges(std::vector<int32_t>(extents.size()), extents);
    call.finding = fold_into(result_.findings,
                             {.kind = FindingKind::OutOfBounds,
                              .buffer = name,
                              .origin = origin,
                              .message = fmt::format("{} is read, outside {}[{}]", element, name, ranges),
                              .help = fmt::format("clamp the index, or give it a border with repeat_edge({})", name)});
  }

  const Program& program_;
  Bindings params_;
  const RunOptions& options_;
  Meter& meter_;
  Pacer pacer_;
  Bytes slots_;
  Charge output_bytes_;
  Frame frame_;
  std::unordered_map<Buffer, const Array*> inputs_;
  std::deque<Stage> stages_;
  std::unordered_map<Buffer, Component> components_;
  /// The one being compiled.
  Sequence* sequence_ = nullptr;
  /// Each waits for the next.
  std::vector<Stage*> running_;
  std::vector<int32_t> point_;
  std::vector<int32_t> slice_;
  RunResult result_;
};

}  // namespace

RunResult run_reference(const Program& program, const Inputs& inputs, const RunOptions& options, Meter& meter) {
  if (!program.pipeline) throw internal_error("only a program with a pipeline has a reference");
  meter.poll();
  return ReferenceEvaluator(program, inputs, options, meter).run();
}

}  // namespace stepwell::exec
