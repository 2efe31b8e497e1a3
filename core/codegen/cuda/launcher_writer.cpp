#include <algorithm>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/codegen/cuda/writers.h"
#include "core/codegen/shared_arena.h"
#include "core/codegen/size_checks.h"
#include "core/device/kernel_entry.h"
#include "core/exec/device.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/error.h"
#include "core/support/limits.h"
#include "core/support/text.h"

namespace stepwell::codegen::cu {
namespace {

constexpr int64_t most_bytes_on_the_stack = 1024;

/// `w < 1` reads better than `1 > w`.
Expr opposite(const Expr& condition) {
  Expr result = negate(condition);
  const bool is_backwards = (result->op == Op::Gt || result->op == Op::Ge) && result->args[0]->op == Op::Const;
  return is_backwards ? binary(result->op == Op::Gt ? Op::Lt : Op::Le, result->args[1], result->args[0]) : result;
}

class LauncherWriter final : public FunctionWriter {
 public:
  explicit LauncherWriter(File& file)
      : FunctionWriter(file, Side::Host, Prover(file.program)),
        program_(file.program),
        size_checks_(find_size_checks(file.program)) {}

  std::vector<Line> write(const std::string& name) && {
    const size_t mark = names_.mark();
    find_read_buffers(program_.body);
    const std::vector<std::string> parameters = declare_parameters();
    describe_parameters();
    write_braced(fmt::format("void {}({})", name, join(parameters, ", ")), [&] {
      check_arguments();
      write_block(program_.body);
    });
    names_.release(mark);
    return std::move(lines_);
  }

 private:
  std::vector<std::string> declare_parameters() {
    std::vector<std::string> parameters;
    for (const Param& param : program_.params) {
      names_.declare(param.var);
      parameters.push_back(fmt::format("{} {}", exprs_.type_name(param.var.type()), names_.of(param.var)));
    }
    for (const Argument& argument : program_.arguments) {
      names_.declare(argument.buffer);
      parameters.push_back(fmt::format("{}{}* {}", argument.direction == Direction::Input ? "const " : "",
                                       exprs_.type_name(argument.buffer.type()), names_.of(argument.buffer)));
    }
    return parameters;
  }

  void describe_parameters() {
    line(comment("Runs the program. The arrays are in host memory, dense, and must not overlap."));
    for (const Param& param : program_.params) {
      line(comment(fmt::format("  {}: {} in the source", names_.of(param.var), to_string(param.value))));
    }
    for (const Argument& argument : program_.arguments) {
      std::string shape;
      for (const Expr& extent : argument.extents) shape.insert(0, "[" + exprs_.write(extent) + "]");
      const Direction direction = argument.direction;
      const char* role = direction == Direction::Input    ? "read"
                         : direction == Direction::Output ? "written"
                                                          : "read and written";
      line(comment(fmt::format("  {}{}: {}", names_.of(argument.buffer), shape, role)));
    }
    line(comment(
        "Throws std::invalid_argument for sizes that it cannot take, and std::runtime_error if a CUDA call fails."));
  }

  void enter(const Stmt& stmt) override {
    const auto found = size_checks_.before.find(stmt.identity());
    if (found != size_checks_.before.end()) write_checks(found->second);
  }

  void write_checks(const std::vector<SizeCheck>& checks) {
    for (const auto& [size, exact, guard] : checks) {
      line(fmt::format("{}{}({}, {});", guard ? fmt::format("if ({}) ", exprs_.write(guard)) : "",
                       file_.helpers.use("check_size"), string_literal(to_string(size)), exprs_.write(exact)));
    }
  }

  void check_arguments() {
    write_checks(size_checks_.of_arguments);
    std::unordered_set<Expr, ExprHash, ExprEqual> checked;
    for (const Argument& argument : program_.arguments) {
      where_ = argument.origin->source;
      std::vector<Range> shape;
      for (const Expr& extent : argument.extents) {
        shape.push_back({0, extent});
        if (as_integer(extent) >= 0 || !checked.insert(extent).second) continue;
        write_require({less_equal(0, extent), argument.buffer.name() + " cannot have an extent of {}", {extent}});
      }
      const std::vector<Expr>& extents = extents_[argument.buffer] = declare_shape(argument.buffer, shape);
      if (extents.size() > 1 && !small_count(extents)) line(element_count(argument.buffer) + ";");
    }
  }

  /// The product, if it is a constant that an index can reach.
  static std::optional<int64_t> small_count(const std::vector<Expr>& extents) {
    int64_t count = 1;
    for (const Expr& extent : extents) {
      if (!as_integer(extent)) return std::nullopt;
      count *= std::max<int64_t>(*as_integer(extent), 0);
      if (count > limits::buffer_elements) return std::nullopt;
    }
    return count;
  }

  std::string element_count(const Buffer& buffer) {
    const std::vector<Expr>& extents = extents_.at(buffer);
    if (const std::optional<int64_t> count = small_count(extents)) return std::to_string(*count);
    return fmt::format("{}({}, {{{}}})", file_.helpers.use("element_count"), string_literal(buffer.name()),
                       write_list(extents));
  }

  std::string write_list(Exprs values) {
    std::vector<std::string> texts;
    for (const Expr& value : values) texts.push_back(exprs_.write(value));
    return join(texts, ", ");
  }

  void write_special(const Stmt& stmt) override {
    stmt.visit(Overloaded{
        [&](const Allocate& allocate) { write_allocate(allocate); },
        [&](const Require& require) { write_require(require); },
        [&](const Copy& copy) { write_copy(copy); },
        [&](const Launch& launch) { write_launch(launch); },
        [&](const auto&) { throw internal_error("the host holds a statement of a kernel"); },
    });
  }

  void write_atomic(Op /*op*/, const Expr& /*element*/, const Expr& /*value*/, Rounding /*rounding*/) override {
    throw internal_error("the host has only one thread");
  }

  void write_allocate(const Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    const std::string type = exprs_.type_name(buffer.type());
    extents_[buffer] = declare_shape(buffer, allocate.shape);
    const std::optional<int64_t> count = small_count(extents_[buffer]);
    if (allocate.memory != Memory::Device && count && *count * buffer.type().bytes() <= most_bytes_on_the_stack) {
      return declare_array(buffer, *count);
    }
    names_.declare(buffer);
    if (allocate.memory == Memory::Device) {
      on_device_.insert(buffer);
      return line(fmt::format("const {}<{}> {}{{{}}};", file_.helpers.use("DeviceArray"), type, names_.of(buffer),
                              element_count(buffer)));
    }
    on_heap_.insert(buffer);
    file_.helpers.include("memory");
    line(fmt::format("const auto {} = std::make_unique<{}[]>({});", names_.of(buffer), type, element_count(buffer)));
  }

  void write_require(const Require& require) {
    const Expr condition = prepare(opposite(require.condition));
    std::vector<Expr> values;
    values.reserve(require.values.size());
    for (const Expr& value : require.values)
      values.push_back(prepare(value->type == types::f16 ? cast(types::f32, value) : value));
    file_.helpers.include("stdexcept");
    file_.helpers.include("string");
    write_braced(fmt::format("if ({})", exprs_.write(condition)), [&] {
      line(fmt::format("throw std::invalid_argument({});", write_message(require.message, values)));
    });
    prover_.assume(require.condition);
  }

  std::string write_message(std::string_view message, const std::vector<Expr>& values) {
    std::vector<std::string> parts;
    std::string words;
    for (const Expr& value : values) {
      const size_t gap = message.find("{}");
      if (gap == std::string_view::npos) break;
      words += message.substr(0, gap);
      message.remove_prefix(gap + 2);
      if (value->op == Op::Const) {
        words += to_string(value->value);
        continue;
      }
      if (!words.empty()) parts.push_back(string_literal(std::exchange(words, "")));
      parts.push_back(fmt::format("std::to_string({})", exprs_.write(value)));
    }
    words += message;
    if (!words.empty() || parts.empty()) parts.push_back(string_literal(words));
    return join(parts, " + ");
  }

  std::string pointer_to(const Buffer& buffer) {
    return names_.use(buffer) + (on_device_.contains(buffer) ? ".data" : on_heap_.contains(buffer) ? ".get()" : "");
  }

  void write_checked(const std::string& call, const std::string& action) {
    line(fmt::format("{}({}, {});", file_.helpers.use("check_cuda"), call, string_literal(action)));
  }

  void write_copy(const Copy& copy) {
    require_one_size(copy);
    const bool to_device = on_device_.contains(copy.to);
    write_checked(fmt::format("cudaMemcpy({}, {}, {}.bytes, {})", pointer_to(copy.to), pointer_to(copy.from),
                              names_.of(to_device ? copy.to : copy.from),
                              to_device ? "cudaMemcpyHostToDevice" : "cudaMemcpyDeviceToHost"),
                  to_device ? "copy " + copy.from.name() + " to the GPU" : "copy " + copy.to.name() + " from the GPU");
  }

  /// Those that insert-copies makes have one size, but someone may have edited the program since.
  void require_one_size(const Copy& copy) {
    if (is_constant(simplify(product(extents_.at(copy.from)) - product(extents_.at(copy.to))), 0)) return;
    const auto count_of = [&](const Buffer& buffer) {
      std::vector<Expr> extents = extents_.at(buffer);
      for (Expr& extent : extents) extent = exprs_.at_least(extent, 0) ? extent : max(extent, 0);
      return product(extents);
    };
    const Expr same = binary(Op::Eq, count_of(copy.from), count_of(copy.to));
    write_require({same, fmt::format("{} and {} differ in size", copy.from.name(), copy.to.name())});
  }

  void write_launch(const Launch& written) {
    const Launch launch =
        *map_exprs(Stmt(nullptr, written), [&](const Expr& expr) { return prepare(expr); }).as<Launch>();
    const Kernel& kernel = *program_.find_kernel(launch.kernel);
    // CUDA takes an empty grid for an error.
    Expr has_blocks;
    for (const Expr& extent : launch.grid) {
      if (!exprs_.at_least(extent, 1)) has_blocks = both(has_blocks, binary(Op::Gt, extent, 0));
    }
    if (!has_blocks && !allocates_in(Memory::Pool, kernel)) return write_call(kernel, launch);
    write_braced(has_blocks ? fmt::format("if ({})", exprs_.write(has_blocks)) : "", [&] {
      if (has_blocks) prover_.assume(has_blocks);
      write_call(kernel, launch);
    });
  }

  std::string write_dim3(const Dim3& extents) {
    const size_t axes = !is_constant(extents[2], 1) ? 3 : !is_constant(extents[1], 1) ? 2 : 1;
    return fmt::format("dim3({})", write_list(Exprs(extents.data(), axes)));
  }

  void write_call(const Kernel& kernel, const Launch& launch) {
    KernelUse& use = file_.kernels.at(kernel.name);
    note_scalars(use, launch);
    const Expr shared_bytes = use.static_shared_bytes ? Expr() : write_shared_request(kernel, launch.shared_bytes);
    const std::vector<std::string> pool =
        allocates_in(Memory::Pool, kernel) ? write_pool(launch) : std::vector<std::string>();

    std::vector<std::string> arguments;
    arguments.reserve(launch.scalars.size() + launch.buffers.size() + pool.size());
    for (const Expr& scalar : launch.scalars) arguments.push_back(exprs_.write(scalar));
    for (const Buffer& buffer : launch.buffers) arguments.push_back(pointer_to(buffer));
    arguments.insert(arguments.end(), pool.begin(), pool.end());
    line(fmt::format("{}<<<{}, {}{}>>>({});", use.function, write_dim3(launch.grid), write_dim3(launch.block),
                     shared_bytes ? ", " + exprs_.write(shared_bytes) : "", join(arguments, ", ")));
    write_checked("cudaGetLastError()", "launch " + use.function);
  }

  /// What the kernel may assume of its scalars decides where it can divide as C++ does.
  void note_scalars(KernelUse& use, const Launch& launch) {
    if (!use.is_launched) use.least_scalars.assign(launch.scalars.size(), 1);
    use.is_launched = true;
    for (size_t i = 0; i < launch.scalars.size(); ++i) {
      std::optional<int>& least = use.least_scalars[i];
      const Expr& scalar = launch.scalars[i];
      while (least && (scalar->type != types::i32 || !exprs_.at_least(scalar, *least))) {
        least = *least == 1 ? std::optional(0) : std::nullopt;
      }
    }
  }

  /// Returns the bytes of dynamic shared memory to launch with.
  Expr write_shared_request(const Kernel& kernel, const Expr& bytes) {
    const Expr in_words = simplify((bytes + 3) / 4 * 4);
    Expr size = in_words->op == Op::Const ? in_words : declare_constant("shared_bytes", in_words);
    if (prover_.less_equal(size, Architecture::static_shared_bytes)) return size;
    const std::string& function = file_.kernels.at(kernel.name).function;
    line(comment("A kernel must ask for more than 48 KiB of shared memory."));
    write_checked(fmt::format("cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {})", function,
                              exprs_.write(size)),
                  "give " + function + " its shared memory");
    return size;
  }

  /// Returns the kernel's last two arguments.
  std::vector<std::string> write_pool(const Launch& launch) {
    const std::string stride = names_.fresh("pool_stride");
    const std::string pool = names_.fresh("pool");
    constexpr int64_t step = KernelLaunch::pool_alignment;
    line(fmt::format("const size_t {} = (size_t({}) + {})/{}*{};", stride,
                     exprs_.write(launch.pool_bytes ? launch.pool_bytes : 0), step - 1, step, step));
    line(fmt::format("const {}<unsigned char> {}{{{}({}, {})}};", file_.helpers.use("DeviceArray"), pool,
                     file_.helpers.use("pool_size"), write_dim3(launch.grid), stride));
    return {pool + ".data", stride};
  }

  const Program& program_;
  SizeChecks size_checks_;
  std::unordered_map<Buffer, std::vector<Expr>> extents_;
  std::unordered_set<Buffer> on_device_;
  std::unordered_set<Buffer> on_heap_;
};

}  // namespace

std::vector<Line> write_launcher(File& file, const std::string& name) {
  return LauncherWriter(file).write(name);
}

}  // namespace stepwell::codegen::cu
