#include <algorithm>

#include "core/architecture/architecture.h"
#include "core/codegen/cuda/writers.h"
#include "core/codegen/private_arrays.h"
#include "core/codegen/shared_arena.h"
#include "core/device/kernel_entry.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "core/support/error.h"
#include "core/support/text.h"

namespace stepwell::codegen::cu {
namespace {

/// Empty if CUDA has none.
std::string_view atomic_function(Op op, Type type) {
  if (type.is_float()) return op == Op::Add ? "atomicAdd" : "";
  if (type.bits < 32) return "";
  switch (op) {
    case Op::Add: return "atomicAdd";
    case Op::Min: return "atomicMin";
    case Op::Max: return "atomicMax";
    case Op::BitAnd: return "atomicAnd";
    case Op::BitOr: return "atomicOr";
    case Op::BitXor: return "atomicXor";
    default: return "";
  }
}

/// Whether each shared buffer can be an array of its own, which reads better than a view of the arena.
bool fits_separate_arrays(const Kernel& kernel, std::unordered_map<Buffer, int>& alignments) {
  const std::unordered_map<Buffer, int64_t> pieces = arena_pieces(kernel, Memory::Shared);
  std::unordered_set<int64_t> starts;
  int64_t bytes = 0;
  for (const Stmt& stmt : kernel.body) {
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr || allocate->memory != Memory::Shared) continue;
    const auto piece = pieces.find(allocate->buffer);
    if (piece == pieces.end() || !starts.insert(piece->second).second) return false;
    if (piece->second % std::max(alignments[allocate->buffer], 1) != 0) return false;
    bytes += *constant_elements(*allocate) * allocate->buffer.type().bytes() + widest_access_bytes;
  }
  // The word around a narrow element may reach past its array.
  const bool updates_words = any_stmt(kernel.body, [&](const Stmt& stmt) {
    const auto* store = stmt.as<Store>();
    return store != nullptr && store->atomic && store->buffer.type().bits < 32 && pieces.contains(store->buffer);
  });
  return !updates_words && bytes <= Architecture::static_shared_bytes;
}

class KernelWriter final : public FunctionWriter {
 public:
  KernelWriter(File& file, const Kernel& kernel, const KernelFacts* facts)
      : FunctionWriter(file, Side::Device, {}),
        kernel_(kernel),
        use_(file.kernels.at(kernel.name)),
        alignments_(vector_alignments(kernel.body)) {
    if (facts == nullptr) return;
    for (const BarrierFacts& barrier : facts->barriers) reasons_[barrier.origin.get()] = barrier.reason;
  }

  std::vector<Line> write() && {
    check_private_arrays(kernel_);
    unrolled_ = register_index_vars(kernel_.body);
    find_read_buffers(kernel_.body);
    const size_t mark = names_.mark();
    where_ = kernel_.origin->source;
    const auto& block = kernel_.block;
    const int threads = std::ranges::min(block) > 0 ? block[0] * block[1] * block[2] : Architecture::threads_per_block;
    // Without `static`, two such files could not be linked together.
    line(fmt::format("{}__global__ void __launch_bounds__({})", use_.is_launched ? "static " : "", threads));
    write_braced(fmt::format("{}({})", use_.function, join(declare_parameters(), ", ")), [&] {
      declare_arenas();
      write_block(kernel_.body);
    });
    names_.release(mark);
    return std::move(lines_);
  }

 private:
  std::vector<std::string> declare_parameters() {
    std::vector<std::string> parameters;
    for (size_t i = 0; i < kernel_.scalars.size(); ++i) {
      const Var& scalar = kernel_.scalars[i];
      names_.declare(scalar);
      parameters.push_back(fmt::format("{} {}", exprs_.type_name(scalar.type()), names_.of(scalar)));
      if (use_.is_launched && use_.least_scalars[i]) prover_.define(scalar, max(scalar.twin(), *use_.least_scalars[i]));
    }
    // A compiler may move accesses to a __restrict__ buffer across a barrier, which is wrong if other threads write it.
    const bool waits = has_barrier(kernel_.body);
    for (const auto& [buffer, read_only] : kernel_.buffers) {
      names_.declare(buffer);
      common_.insert(buffer);
      parameters.push_back(fmt::format("{}{}* {}{}", read_only ? "const " : "", exprs_.type_name(buffer.type()),
                                       read_only || !waits ? "__restrict__ " : "", names_.of(buffer)));
    }
    if (allocates_in(Memory::Pool, kernel_)) {
      names_.declare(pool_);
      stride_ = names_.fresh("pool_stride");
      parameters.insert(parameters.end(), {"unsigned char* " + names_.of(pool_), "size_t " + stride_});
    }
    return parameters;
  }

  void declare_arenas() {
    if (allocates_in(Memory::Pool, kernel_)) {
      line(comment("This block's part of the pool."));
      line(fmt::format("{} += ((size_t(blockIdx.z)*gridDim.y + blockIdx.y)*gridDim.x + blockIdx.x)*{};",
                       names_.of(pool_), stride_));
    }
    const std::optional<int64_t> bytes = use_.static_shared_bytes;
    if (!allocates_in(Memory::Shared, kernel_) || (bytes && fits_separate_arrays(kernel_, alignments_))) return;
    arena_ = Buffer("arena", types::u8);
    const Names::Id id = names_.declare(arena_);
    line(fmt::format("{}__shared__ __align__({}) unsigned char {}[{}];", bytes ? "" : "extern ", widest_access_bytes,
                     names_.of(arena_), bytes ? std::to_string(*bytes) : ""),
         id);
  }

  void write_special(const Stmt& stmt) override {
    if (stmt.as<Barrier>() != nullptr) return write_barrier(stmt.origin());
    if (const auto* prefetch = stmt.as<Prefetch>()) {
      return line(fmt::format("{}(&{});", file_.helpers.use("prefetch_line"), exprs_.write(prepare(prefetch->first))));
    }
    const auto* allocate = stmt.as<Allocate>();
    if (allocate == nullptr) throw internal_error("kernel {} holds a statement of the host", kernel_.name);
    const Buffer& buffer = allocate->buffer;
    declare_shape(buffer, allocate->shape);
    if (is_private(*allocate)) return declare_array(buffer, *constant_elements(*allocate));
    common_.insert(buffer);
    if (allocate->memory == Memory::Pool || arena_) return declare_view(*allocate);
    const int alignment = alignments_[buffer];
    declare_array(buffer, *constant_elements(*allocate),
                  alignment > 0 ? fmt::format("__shared__ __align__({}) ", alignment) : "__shared__ ");
  }

  void declare_view(const Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    overlapping_.insert(buffer);
    const std::string first_byte =
        exprs_.write(load(allocate.memory == Memory::Pool ? pool_ : arena_, {allocate.offset}));
    const Names::Id id = names_.declare(buffer);
    line(fmt::format("{0}* const {1} = reinterpret_cast<{0}*>(&{2});", exprs_.type_name(buffer.type()),
                     names_.of(buffer), first_byte),
         id);
  }

  void write_barrier(const Origin& origin) {
    for (const OriginNode* node = origin.get(); node != nullptr; node = node->parent.get()) {
      const auto reason = reasons_.find(node);
      if (reason == reasons_.end()) continue;
      if (!reason->second.empty()) line(comment(reason->second));
      break;
    }
    line("__syncthreads();");
  }

  void write_atomic(Op op, const Expr& element, const Expr& value, Rounding rounding) override {
    const Type type = element->type;
    std::string address = "&" + exprs_.write(element);
    const std::string operand = exprs_.write(value, rounding);
    if (const std::string_view function = atomic_function(op, type); !function.empty()) {
      const bool has_signed_form = op == Op::Min || op == Op::Max;
      if (type != types::i64 || has_signed_form) return line(fmt::format("{}({}, {});", function, address, operand));
      return line(fmt::format("{}(reinterpret_cast<unsigned long long*>({}), {});", function, address,
                              exprs_.write(cast(types::u64, value))));
    }
    const size_t mark = names_.mark();
    const Var a("a", type);
    const Var b("b", type);
    names_.declare(a);
    names_.declare(b);
    line(fmt::format("{0}({1}, {2}, []({3} {4}, {3} {5}) {{ return {6}; }});", file_.helpers.use("atomic_update"),
                     address, operand, exprs_.type_name(type), names_.of(a), names_.of(b),
                     exprs_.write(binary(op, a, b), Rounding::MayFuse)));
    names_.release(mark);
  }

  const Kernel& kernel_;
  const KernelUse& use_;
  std::unordered_map<Buffer, int> alignments_;
  std::unordered_map<const OriginNode*, std::string> reasons_;
  /// Null while each shared buffer is an array of its own.
  Buffer arena_;
  Buffer pool_{"pool", types::u8};
  std::string stride_;
};

}  // namespace

std::vector<Line> write_kernel(File& file, const Kernel& kernel, const KernelFacts* facts) {
  return KernelWriter(file, kernel, facts).write();
}

}  // namespace stepwell::codegen::cu
