#include "core/codegen/mlir/source.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/codegen/launchable.h"
#include "core/codegen/mlir/values.h"
#include "core/codegen/shared_arena.h"
#include "core/codegen/size_checks.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/files.h"
#include "core/support/text.h"

namespace stepwell {
namespace codegen::ml {
namespace {

constexpr const char* workgroup = ", #gpu.address_space<workgroup>";

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text)
    result += c == '"' || c == '\\' || c == '\n' ? fmt::format("\\{:02X}", static_cast<int>(c)) : std::string(1, c);
  return result + '"';
}

std::string memref_type(const std::vector<Expr>& sizes, Type element, const char* space = "") {
  std::string text = "memref<";
  for (const Expr& size : sizes) text += as_integer(size) ? fmt::format("{}x", *as_integer(size)) : "?x";
  return text + type_text(element) + space + ">";
}

std::string sign_attribute(Type type) {
  return type.is_unsigned() ? " {stepwell.unsigned}" : "";
}

Expr size_of(const std::vector<Range>& shape) {
  Expr size = 1;
  for (const Range& range : shape) size = size * max(extent_of(range), 0);
  return simplify(size);
}

const char* atomic_kind(Op op, Type type) {
  switch (op) {
    case Op::Add: return type.is_float() ? "addf" : "addi";
    case Op::Mul: return type.is_float() ? "mulf" : "muli";
    case Op::Min: return type.is_float() ? "minnumf" : type.is_signed() ? "mins" : "minu";
    case Op::Max: return type.is_float() ? "maxnumf" : type.is_signed() ? "maxs" : "maxu";
    case Op::And:
    case Op::BitAnd: return "andi";
    case Op::BitXor: return "xori";
    default: return "ori";
  }
}

class FunctionWriter {
 public:
  explicit FunctionWriter(const Program& program) : program_(program) { out_.prover = Prover(program); }

  GeneratedText write(const std::string& file, const std::string& name) {
    out_.line(fmt::format("// {} in the gpu dialect, written by Stepwell. Lower it to PTX with", file));
    out_.line("//   mlir-opt --gpu-lower-to-nvvm-pipeline=cubin-format=isa");
    const std::vector<std::string> parameters = declare_parameters();
    out_.line(fmt::format("func.func @{}({}", out_.fresh(name).substr(1), parameters.empty() ? ") {" : ""));
    for (const std::string& parameter : parameters)
      out_.line("    " + parameter + (&parameter == &parameters.back() ? ") {" : ","));
    out_.nest([&] {
      for (const Argument& argument : program_.arguments) flatten(argument);
      statements(program_.body);
      out_.line("return");
    });
    out_.line("}");
    return std::move(out_.text);
  }

 private:
  /// The attributes say what a type cannot, so that Stepwell reads the function back as the same program.
  std::vector<std::string> declare_parameters() {
    std::vector<std::string> parameters;
    const auto add = [&](const std::string& name, const std::string& type, Type element,
                         std::vector<std::string> attributes, const std::string& alias) {
      if (element.is_unsigned()) attributes.emplace_back("stepwell.unsigned");
      if (!alias.empty()) attributes.push_back("stepwell.alias = " + in_quotes(alias));
      parameters.push_back(
          fmt::format("{}: {}{}", name, type, attributes.empty() ? "" : " {" + join(attributes, ", ") + "}"));
    };
    for (const Param& param : program_.params) {
      const std::string name = out_.fresh(param.var.name());
      out_.bind(param.var, name);
      add(name, type_text(param.var.type()), param.var.type(), {"stepwell.value = " + literal_text(param.value)},
          param.alias);
    }
    for (const Argument& argument : program_.arguments) {
      std::vector<Expr> sizes;
      std::vector<std::string> texts;
      Memref& memref = out_.buffers[argument.buffer];
      for (const Expr& extent : std::views::reverse(argument.extents)) {
        sizes.push_back(simplify(extent));
        texts.push_back(to_string(extent));
        memref.shape.insert(memref.shape.begin(), {0, extent});
      }
      memref.name = out_.fresh(argument.buffer.name());
      memref.type = memref_type(sizes, argument.buffer.type());
      std::vector<std::string> attributes;
      if (argument.direction == Direction::Output) attributes.emplace_back("stepwell.output");
      if (memref.type.find('?') != std::string::npos)
        attributes.push_back("stepwell.extents = " + in_quotes(join(texts, ", ")));
      add(memref.name, memref.type, argument.buffer.type(), std::move(attributes), argument.alias);
    }
    return parameters;
  }

  void flatten(const Argument& argument) {
    Memref& memref = out_.buffers[argument.buffer];
    const size_t rank = argument.extents.size();
    if (rank == 1) return;
    std::vector<std::string> dimensions;
    dimensions.reserve(rank);
    for (size_t d = 0; d < rank; ++d) dimensions.push_back(std::to_string(d));
    const bool is_static = memref.type.find('?') == std::string::npos;
    const std::string flat = memref_type({is_static ? size_of(memref.shape) : Expr()}, argument.buffer.type());
    out_.where = argument.origin->source;
    memref.name = out_.define(rank == 0 ? fmt::format("memref.expand_shape {} [] output_shape [1] : {} into {}",
                                                      memref.name, memref.type, flat)
                                        : fmt::format("memref.collapse_shape {} [[{}]] : {} into {}", memref.name,
                                                      join(dimensions, ", "), memref.type, flat),
                              argument.buffer.name() + ".flat");
    memref.type = flat;
  }

  void statements(const Block& block) {
    std::vector<const Allocate*> to_free;
    for (const Stmt& stmt : block) {
      out_.where = stmt.where();
      stmt.visit([&](const auto& node) { statement(node); });
      if (stmt.as<Let>() != nullptr) out_.prover.learn(stmt);
      if (stmt.as<Allocate>() != nullptr && !is_in_kernel_) to_free.push_back(stmt.as<Allocate>());
    }
    for (const Allocate* allocate : std::views::reverse(to_free))
      release(allocate->buffer, allocate->memory == Memory::Device);
  }

  void body(const std::string& head, const Block& block) {
    out_.line(head + " {");
    out_.nest([&] { statements(block); });
  }

  /// MLIR lowers only the asynchronous forms of the operations on device memory.
  void on_device(const std::string& result, const std::string& operation, const std::string& rest) {
    const std::string start = out_.define("gpu.wait async", "start");
    const std::string done = out_.fresh("done");
    out_.line(
        fmt::format("{}{} = {} async [{}] {}", result.empty() ? "" : result + ", ", done, operation, start, rest));
    out_.line(fmt::format("gpu.wait [{}]", done));
  }

  void release(const Buffer& buffer, bool is_on_device) {
    const Memref& memref = out_.buffers.at(buffer);
    const std::string operand = memref.name + " : " + memref.type;
    is_on_device ? on_device("", "gpu.dealloc", operand) : out_.line("memref.dealloc " + operand);
  }

  void allocate(const Allocate& node, const Expr& size, const std::string& operation) {
    const Type type = node.buffer.type();
    const Memref memref{out_.fresh(node.buffer.name()), memref_type({size}, type), node.shape};
    const std::string rest =
        fmt::format("({}){} : {}", as_integer(size) ? "" : out_.index(size), sign_attribute(type), memref.type);
    operation == "gpu.alloc" ? on_device(memref.name, operation, rest)
                             : out_.line(fmt::format("{} = {}{}", memref.name, operation, rest));
    out_.buffers[node.buffer] = memref;
  }

  template <class Node>
  static void statement(const Node& /*node*/) {
    throw internal_error("a lowered program holds a statement that has no form in MLIR");
  }

  static void statement(const Assume& /*assume*/) {}
  static void statement(const PrefetchRequest& /*request*/) {}
  /// MLIR's own has no lowering for a GPU.
  static void statement(const Prefetch& /*prefetch*/) {}
  void statement(const Barrier& /*barrier*/) { out_.line("gpu.barrier"); }
  void statement(const Let& let) { out_.let(let.var, let.value); }
  void statement(const Produce& produce) { statements(produce.body); }

  /// A kernel's are made at its start.
  void statement(const Allocate& node) {
    if (!is_in_kernel_)
      allocate(node, size_of(node.shape), node.memory == Memory::Device ? "gpu.alloc" : "memref.alloc");
  }

  void statement(const Store& store) {
    std::vector<std::string> lines;
    for (int lane = 0; lane < store.value->type.lanes; ++lane) {
      std::vector<Expr> indices;
      indices.reserve(store.indices.size());
      for (const Expr& index : store.indices) indices.push_back(out_.lane(index, lane));
      const std::string value = out_.value(out_.lane(store.value, lane));
      const auto [place, type] = out_.element(store.buffer, indices);
      const std::string element = type_text(store.buffer.type());
      lines.push_back(store.atomic
                          ? fmt::format("{0} = memref.atomic_rmw {1} {2}, {3} : ({4}, {5}) -> {4}", out_.fresh("old"),
                                        atomic_kind(*store.atomic, store.buffer.type()), value, place, element, type)
                          : fmt::format("memref.store {}, {} : {}", value, place, type));
    }
    for (const std::string& line : lines) out_.line(line);
  }

  void statement(const For& loop) {
    const std::string begin = out_.value(loop.range.begin);
    const std::string end = out_.value(loop.range.end);
    const std::string step = out_.value(1);
    const std::string index = out_.fresh(loop.var.name());
    out_.bind(loop.var, index);
    out_.prover.declare(loop.var, loop.range);
    body(fmt::format("scf.for {} = {} to {} step {} : i32", index, begin, end, step), loop.body);
    out_.line("}");
  }

  void statement(const If& branch) {
    body("scf.if " + out_.value(branch.condition), branch.then_body);
    if (!branch.else_body.empty()) body("} else", branch.else_body);
    out_.line("}");
  }

  void statement(const Require& require) {
    std::string message = require.message;
    for (const Expr& value : require.values) {
      if (const size_t hole = message.find("{}"); hole != std::string::npos) message.replace(hole, 2, to_string(value));
    }
    out_.line(fmt::format("cf.assert {}, {}", out_.value(require.condition), in_quotes(message)));
  }

  void statement(const Copy& copy) {
    const Memref& from = out_.buffers.at(copy.from);
    const Memref& to = out_.buffers.at(copy.to);
    on_device("", "gpu.memcpy", fmt::format("{}, {} : {}, {}", to.name, from.name, to.type, from.type));
  }

  void statement(const Launch& launch) {
    Expr has_blocks = boolean(true);
    for (const Expr& extent : launch.grid) has_blocks = both(has_blocks, less(0, extent));
    has_blocks = simplify(has_blocks, out_.prover);
    if (is_constant(has_blocks, 0)) return;
    if (is_constant(has_blocks, 1)) return write_launch(launch);
    out_.line("scf.if " + out_.value(has_blocks) + " {");
    out_.nest([&] { write_launch(launch); });
    out_.line("}");
  }

  /// The kernel's body, in terms of the host's own values and buffers.
  Block instantiate(const Kernel& kernel, const Launch& launch) {
    Substitution arguments;
    for (size_t i = 0; i < kernel.scalars.size(); ++i) arguments[kernel.scalars[i]] = launch.scalars[i];
    for (size_t i = 0; i < kernel.buffers.size(); ++i) {
      if (kernel.buffers[i].buffer == launch.buffers[i]) continue;
      Memref passed = out_.buffers.at(launch.buffers[i]);
      passed.shape.clear();
      hidden_.emplace_back(kernel.buffers[i].buffer, std::exchange(out_.buffers[kernel.buffers[i].buffer], passed));
    }
    return clone(kernel.body, std::move(arguments));
  }

  void write_launch(const Launch& launch) {
    const Kernel& kernel = *program_.find_kernel(launch.kernel);
    const Block code = instantiate(kernel, launch);
    std::vector<Buffer> pooled;
    std::vector<std::pair<const Allocate*, std::string>> views;
    Substitution lets;
    for (const Stmt& stmt : code) {
      if (const auto* let = stmt.as<Let>()) lets[let->var] = substitute(let->value, lets);
      const auto* node = stmt.as<Allocate>();
      if (node == nullptr || (node->memory != Memory::Pool && node->memory != Memory::Shared)) continue;
      const Expr size = simplify(substitute(size_of(node->shape), lets));
      if (node->memory == Memory::Pool) {
        allocate_pool(*node, size, launch.grid);
        pooled.push_back(node->buffer);
      } else {
        const std::string offset = out_.index(simplify(substitute(node->offset, lets)));
        out_.buffers[node->buffer] = {"", memref_type({size}, node->buffer.type(), workgroup), node->shape};
        views.emplace_back(node, fmt::format("[{}][{}]", offset, as_integer(size) ? "" : out_.index(size)));
      }
    }
    const std::string blocks = dimensions('b', launch.grid, out_.block_ids);
    const std::string threads = dimensions('t', launch.block, out_.thread_ids);
    const std::string shared = views.empty() ? "" : " dynamic_shared_memory_size " + out_.value(launch.shared_bytes);
    out_.line("gpu.launch blocks" + blocks);
    out_.line(fmt::format("           threads{}{} function(@{}) {{", threads, shared, in_quotes(kernel.name)));
    out_.nest([&] { write_kernel(code, views); });
    out_.line(launch.attributes.empty() ? "}" : "} {" + launch.attributes + "}");
    for (const Buffer& buffer : pooled) release(buffer, true);
    for (; !hidden_.empty(); hidden_.pop_back()) out_.buffers[hidden_.back().first] = hidden_.back().second;
  }

  /// One allocation for each buffer, with a part for each block.
  void allocate_pool(const Allocate& node, const Expr& size, const Dim3& grid) {
    allocate(node, simplify(size * grid[0] * grid[1] * grid[2]), "gpu.alloc");
    out_.buffers[node.buffer].start =
        simplify(((block_index(2) * grid[1] + block_index(1)) * grid[0] + block_index(0)) * size);
  }

  std::string dimensions(char letter, const Dim3& extents, std::array<std::string, 3>& ids) {
    std::vector<std::string> sizes;
    for (int axis = 0; axis < 3; ++axis) {
      ids[axis] = out_.fresh(fmt::format("{}id.{}", letter, axis_names[axis]));
      const std::string extent = out_.index(extents[axis]);
      sizes.push_back(out_.fresh(fmt::format("{}dim.{}", letter == 'b' ? 'g' : 'b', axis_names[axis])) + " = " +
                      extent);
    }
    return fmt::format("({}) in ({})", join({ids.begin(), ids.end()}, ", "), join(sizes, ", "));
  }

  void write_kernel(const Block& code, const std::vector<std::pair<const Allocate*, std::string>>& views) {
    const std::string bytes = memref_type({Expr()}, types::i8, workgroup);
    const std::string arena = views.empty() ? "" : out_.define("gpu.dynamic_shared_memory : " + bytes, "arena");
    for (const auto& [node, place] : views) {
      Memref& memref = out_.buffers[node->buffer];
      memref.name = out_.define(fmt::format("memref.view {}{}{} : {} to {}", arena, place,
                                            sign_attribute(node->buffer.type()), bytes, memref.type),
                                node->buffer.name());
    }
    // An alloca in a loop would take more of the stack in each iteration.
    for_each_stmt(code, [&](const Stmt& stmt) {
      const auto* node = stmt.as<Allocate>();
      if (node == nullptr || node->memory == Memory::Shared || node->memory == Memory::Pool) return;
      const std::optional<int64_t> elements = constant_elements(*node);
      if (!elements)
        throw refusal(stmt.where(), "{} is in a thread's own memory, so it needs a constant size", node->buffer.name());
      allocate(*node, static_cast<int>(*elements), "memref.alloca");
    });
    is_in_kernel_ = true;
    statements(code);
    is_in_kernel_ = false;
    out_.line("gpu.terminator");
  }

  const Program& program_;
  ValueWriter out_;
  bool is_in_kernel_ = false;
  /// A kernel may know a buffer by the identity of the host's copy.
  std::vector<std::pair<Buffer, Memref>> hidden_;
};

}  // namespace
}  // namespace codegen::ml

GeneratedText generate_mlir(const Trace& trace) {
  const Program program = codegen::with_size_checks(as_one_launcher(trace.result().program));
  const std::string file = file_name_of(trace.source.path);
  std::string name = trace.function.empty() ? file.substr(0, file.find_last_of('.')) : trace.function;
  std::ranges::replace(name, '-', '_');
  return codegen::ml::FunctionWriter(program).write(file, name.empty() ? "program" : name);
}

}  // namespace stepwell
