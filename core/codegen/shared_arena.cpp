#include "core/codegen/shared_arena.h"

#include <algorithm>

#include "core/architecture/architecture.h"
#include "core/device/kernel_entry.h"
#include "core/ir/evaluate.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "core/support/error.h"
#include "core/support/limits.h"

namespace stepwell {
namespace {

const Allocate* as_allocation_in(Memory memory, const Stmt& stmt) {
  const auto* allocate = stmt.as<Allocate>();
  return allocate != nullptr && allocate->memory == memory ? allocate : nullptr;
}

bool lacks_offset(Memory memory, const Stmt& stmt) {
  const Allocate* allocate = as_allocation_in(memory, stmt);
  return allocate != nullptr && !allocate->offset;
}

Expr folded(const Expr& expr) {
  const std::optional<Scalar> value = evaluate(expr, {});
  return value ? constant(*value) : expr;
}

Expr bytes_of(const Allocate& allocate) {
  Expr bytes = allocate.buffer.type().bytes();
  for (const Range& range : allocate.shape) bytes = bytes * max(range.end - range.begin, 0);
  return bytes;
}

/// Lays out one kernel's arena, in terms of the kernel's scalars.
class ArenaLayout {
 public:
  ArenaLayout(Kernel& kernel, Memory memory) {
    for (const Stmt& stmt : kernel.body) {
      if (const auto* let = stmt.as<Let>()) lets_[let->var] = substitute(let->value, lets_);
      const Allocate* shared = as_allocation_in(memory, stmt);
      if (shared != nullptr && shared->offset) end_ = folded(max(end_, end_of(*shared, stmt)));
    }
    std::unordered_map<Buffer, int> alignments = vector_alignments(kernel.body);
    for (Stmt& stmt : kernel.body) {
      if (!lacks_offset(memory, stmt)) continue;
      Allocate placed = *stmt.as<Allocate>();
      const int alignment = std::max(placed.buffer.type().bytes(), alignments[placed.buffer]);
      placed.offset = folded((end_ + (alignment - 1)) / alignment * alignment);
      end_ = folded(end_of(placed, stmt));
      stmt = stmt.rewritten(placed);
    }
  }

  [[nodiscard]] const Expr& bytes() const { return end_; }

 private:
  [[nodiscard]] Expr end_of(const Allocate& shared, const Stmt& stmt) const {
    Expr end = substitute(shared.offset + bytes_of(shared), lets_);
    bool varies = end->has_load;
    for_each_node(end, [&](const Expr& node) { varies |= node->op == Op::BlockIndex || node->op == Op::ThreadIndex; });
    if (varies) {
      throw refusal(stmt.where(), "the size of {} buffer {} is not known before the launch",
                    shared.memory == Memory::Pool ? "pool" : "shared", shared.buffer.name())
          .help("size it by the kernel's scalar parameters, or give every such buffer an offset with 'at'");
    }
    return end;
  }

  Substitution lets_;
  Expr end_ = 0;
};

void place_buffers(Memory memory, Expr Launch::* size, Kernel& kernel, Block& host) {
  if (std::ranges::none_of(kernel.body, [&](const Stmt& stmt) { return lacks_offset(memory, stmt); })) return;
  const ArenaLayout layout(kernel, memory);
  host = map_stmts(host, [&](const Stmt& stmt, Block& out) {
    const auto* launch = stmt.as<Launch>();
    if (launch == nullptr || launch->kernel != kernel.name) return out.push_back(stmt);
    Substitution arguments;
    for (size_t i = 0; i < kernel.scalars.size(); ++i) arguments[kernel.scalars[i]] = launch->scalars[i];
    Launch grown = *launch;
    grown.*size = substitute(layout.bytes(), arguments);
    out.push_back(stmt.rewritten(grown));
  });
}

}  // namespace

Program place_shared_buffers(const Program& program) {
  Program result = program;
  for (Kernel& kernel : result.kernels) {
    place_buffers(Memory::Shared, &Launch::shared_bytes, kernel, result.body);
    place_buffers(Memory::Pool, &Launch::pool_bytes, kernel, result.body);
  }
  return result;
}

std::optional<int64_t> static_arena_bytes(const Program& program, const Kernel& kernel) {
  if (!allocates_in(Memory::Shared, kernel)) return 0;
  std::optional<int64_t> largest;
  const bool needs_dynamic = any_stmt(program.body, [&](const Stmt& stmt) {
    const auto* launch = stmt.as<Launch>();
    if (launch == nullptr || launch->kernel != kernel.name) return false;
    const std::optional<int64_t> bytes = launch->shared_bytes ? evaluate_integer(launch->shared_bytes, {}) : 0;
    largest = std::max(largest, bytes);
    return !bytes || *bytes <= 0 || *bytes > Architecture::static_shared_bytes;
  });
  if (needs_dynamic || !largest) return std::nullopt;
  return in_whole_words(*largest);
}

std::unordered_map<Buffer, int64_t> arena_pieces(const Kernel& kernel, Memory memory) {
  struct Span {
    int64_t begin;
    int64_t end;
    Buffer buffer;
  };
  std::vector<Span> spans;
  for (const Stmt& stmt : kernel.body) {
    const Allocate* shared = as_allocation_in(memory, stmt);
    if (shared == nullptr) continue;
    const std::optional<int64_t> offset = as_integer(shared->offset);
    const std::optional<int64_t> elements = constant_elements(*shared);
    if (offset && elements)
      spans.push_back({*offset, *offset + *elements * shared->buffer.type().bytes(), shared->buffer});
  }
  std::ranges::sort(spans, {}, &Span::begin);

  std::unordered_map<Buffer, int64_t> pieces;
  int64_t begin = 0;
  int64_t end = 0;
  for (const Span& span : spans) {
    if (span.begin >= end) begin = span.begin;
    end = std::max(end, span.end);
    pieces[span.buffer] = begin;
  }
  return pieces;
}

std::unordered_map<Buffer, int> vector_alignments(const Block& body) {
  std::unordered_map<Buffer, int> alignments;
  map_indices(body, [&](const Buffer& buffer, const Expr& index) {
    if (index->op == Op::AlignedRamp)
      alignments[buffer] = std::max(alignments[buffer], access_alignment(buffer, {index}));
    return index;
  });
  return alignments;
}

bool has_barrier(const Block& body) {
  return any_stmt(body, [](const Stmt& stmt) { return stmt.as<Barrier>() != nullptr; });
}

std::optional<int64_t> constant_elements(const Allocate& allocate) {
  int64_t elements = 1;
  for (const Range& range : allocate.shape) {
    const std::optional<int64_t> begin = evaluate_integer(range.begin, {});
    const std::optional<int64_t> end = evaluate_integer(range.end, {});
    if (!begin || !end) return std::nullopt;
    elements = std::min(elements * std::max<int64_t>(*end - *begin, 0), limits::buffer_elements + 1);
  }
  return elements;
}

}  // namespace stepwell
