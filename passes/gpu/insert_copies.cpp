#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/gpu/gpu_passes.h"
#include "passes/statements.h"

namespace stepwell {
namespace {

enum Side { Host, Device };

constexpr const char* host_needs_it = "the host uses it next, and a kernel has changed it";

/// What some statements do to one buffer, on each side.
struct Use {
  Buffer buffer;
  std::array<bool, 2> touched = {};
  std::array<bool, 2> written = {};
  /// The first kernel among them that uses it.
  std::string kernel;
};

class CopyInserter {
 public:
  CopyInserter(const Program& program, PassContext& context) : program_(program), context_(context) {
    for (const Kernel& kernel : program.kernels) kernels_[kernel.name] = &kernel;
    for (const Use& use : uses_in(program.body)) overall_[use.buffer] = use;
  }

  Block run() {
    const auto first =
        std::ranges::find_if(program_.body, [](const Stmt& stmt) { return stmt.as<Require>() == nullptr; });
    Block out(program_.body.begin(), first);
    for (const Argument& argument : program_.arguments) {
      Expr size = 1;
      for (const Expr& extent : argument.extents) size = size * extent;
      mirror(argument.buffer, simplify(size), argument.origin, out);
      if (mirrors_.contains(argument.buffer))
        mirrors_[argument.buffer].fresh[Device] = argument.direction == Direction::Output || argument.overwritten;
    }
    append(out, rewrite(Block(first, program_.body.end())));
    for (const Argument& argument : program_.arguments) {
      if (mirrors_.contains(argument.buffer)) refresh(argument.buffer, Host, argument.origin, "it is a result", out);
    }
    return out;
  }

 private:
  /// A host buffer's copy on the device, and which of the two hold its latest values.
  struct Mirror {
    Buffer device;
    std::array<bool, 2> fresh = {true, true};
  };

  [[nodiscard]] std::vector<Use> uses_in(const Block& block) const {
    std::vector<Use> uses;
    std::unordered_map<Buffer, size_t> index;
    const auto record = [&](const Buffer& buffer, Side side, bool is_write) -> Use& {
      const auto [entry, fresh] = index.emplace(buffer, uses.size());
      Use& use = fresh ? uses.emplace_back(Use{buffer}) : uses[entry->second];
      use.touched[side] = true;
      use.written[side] |= is_write;
      return use;
    };
    for_each_access(block, [&](const Stmt&, const Buffer& buffer, bool is_write) { record(buffer, Host, is_write); });
    for_each_stmt(block, [&](const Stmt& stmt) {
      if (const auto* copy = stmt.as<Copy>()) {
        record(copy->from, Host, false);
        record(copy->to, Host, true);
      }
      const auto* launch = stmt.as<Launch>();
      for (size_t i = 0; launch != nullptr && i < launch->buffers.size(); ++i) {
        Use& use = record(launch->buffers[i], Device, !kernels_.at(launch->kernel)->buffers[i].read_only);
        if (use.kernel.empty()) use.kernel = launch->kernel;
      }
    });
    return uses;
  }

  [[nodiscard]] std::vector<Use> mirrored_uses_in(const Stmt& stmt) const {
    std::vector<Use> uses = uses_in({stmt});
    std::erase_if(uses, [&](const Use& use) { return !mirrors_.contains(use.buffer); });
    return uses;
  }

  void mirror(const Buffer& buffer, const Expr& size, const Origin& origin, Block& out) {
    if (!overall_[buffer].touched[Device]) return;
    const Buffer device(buffer.name() + ".dev", buffer.type());
    mirrors_[buffer] = {device};
    out.emplace_back(context_.derive(origin), Allocate{device, {{0, size}}, Memory::Device});
  }

  void refresh(const Buffer& buffer, Side side, const Origin& origin, const std::string& reason, Block& out) {
    Mirror& mirror = mirrors_.at(buffer);
    if (std::exchange(mirror.fresh[side], true)) return;
    out.emplace_back(context_.derive(origin),
                     side == Device ? Copy{buffer, mirror.device} : Copy{mirror.device, buffer});
    context_.note({out.back().origin()}, fmt::format("{} is copied {}, because {}", buffer.name(),
                                                     side == Device ? "to the device" : "back to the host", reason));
  }

  void allocate(const Stmt& stmt, Allocate node, Block& out) {
    const Use& use = overall_[node.buffer];
    if (node.memory == Memory::Device || !use.touched[Device]) return out.push_back(stmt);
    if (use.touched[Host]) {
      Expr size = 1;
      for (const Range& range : node.shape) size = size * extent_of(range);
      out.push_back(stmt);
      return mirror(node.buffer, simplify(size), stmt.origin(), out);
    }
    context_.note({stmt.origin()}, fmt::format("only kernels touch {}, so it lives on the device and is never copied",
                                               node.buffer.name()));
    node.memory = Memory::Device;
    node.wanted = Memory::Auto;
    out.push_back(stmt.rewritten(std::move(node)));
  }

  Block rewrite(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) {
      const std::vector<Use> uses = mirrored_uses_in(stmt);
      // The statement's own expressions run on the host, before whatever it launches.
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_load(expr, [&](const Expr& read) {
          if (mirrors_.contains(read->buffer)) refresh(read->buffer, Host, stmt.origin(), host_needs_it, out);
        });
      });
      for (const Use& use : uses) prepare(use, stmt.origin(), out);
      if (const auto* node = stmt.as<Allocate>()) {
        allocate(stmt, *node, out);
      } else if (const auto* launch = stmt.as<Launch>()) {
        Launch moved = *launch;
        for (Buffer& buffer : moved.buffers) buffer = mirrors_.contains(buffer) ? mirrors_[buffer].device : buffer;
        out.push_back(moved.buffers == launch->buffers ? stmt : stmt.rewritten(moved));
      } else if (const auto* fork = stmt.as<Fork>()) {
        Fork moved = rewrite_tasks(*fork, uses, stmt);
        out.push_back(moved.tasks == fork->tasks ? stmt : stmt.rewritten(moved));
      } else {
        out.push_back(map_bodies(stmt, [&](const Block& body) { return rewrite_body(body, uses, stmt.origin()); }));
      }
      for (const Use& use : uses) assume_invariant(use);
    }
    return out;
  }

  /// Copies are placed by the order of the text, which says nothing of tasks that take turns.
  Fork rewrite_tasks(Fork fork, const std::vector<Use>& uses, const Stmt& stmt) {
    const bool takes_turns = holds_any<Release>(fork.tasks);
    for (const Use& use : uses) {
      if (!takes_turns || !use.touched[Device] || !use.touched[Host] || !(use.written[Host] || use.written[Device]))
        continue;
      throw refusal(stmt.where(), "these tasks take turns, and pass {} between the host and the kernel {}",
                    use.buffer.name(), use.kernel)
          .help("launch the kernel before or after the fork");
    }
    for (Stmt& task : fork.tasks) {
      const std::vector<Use> own = mirrored_uses_in(task);
      for (const Use& use : uses) assume_invariant(use);
      task = map_bodies(task, [&](const Block& body) { return rewrite_body(body, own, task.origin()); });
    }
    return fork;
  }

  /// Which side is up to date after a statement, and at both ends of every body in it, however often that runs:
  /// if only one side writes, that side; if both do, the host.
  void assume_invariant(const Use& use) {
    if (use.written[Host] || use.written[Device]) mirrors_[use.buffer].fresh = {use.written[Host], !use.written[Host]};
  }

  /// Copies in front of a statement, and so outside it if it is a loop, what can be copied once for all of it.
  void prepare(const Use& use, const Origin& origin, Block& out) {
    if (use.written[Host] || (use.touched[Host] && !use.written[Device])) {
      refresh(use.buffer, Host, origin, host_needs_it, out);
    }
    if (use.touched[Device] && !use.written[Host]) {
      refresh(use.buffer, Device, origin, fmt::format("{} uses it, and only the host has its values", use.kernel), out);
    }
  }

  Block rewrite_body(const Block& body, const std::vector<Use>& uses, const Origin& origin) {
    for (const Use& use : uses) assume_invariant(use);
    Block out = rewrite(body);
    for (const Use& use : uses) {
      if (use.written[Host]) refresh(use.buffer, Host, origin, "both sides write it in this loop", out);
    }
    return out;
  }

  const Program& program_;
  PassContext& context_;
  std::unordered_map<std::string, const Kernel*> kernels_;
  std::unordered_map<Buffer, Use> overall_;
  std::unordered_map<Buffer, Mirror> mirrors_;
};

}  // namespace

Program insert_copies(const Program& program, PassContext& context) {
  return program.kernels.empty() ? program : program.with_body(CopyInserter(program, context).run());
}

}  // namespace stepwell
