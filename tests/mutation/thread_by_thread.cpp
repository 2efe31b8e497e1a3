#include "tests/mutation/thread_by_thread.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <unordered_set>

#include "core/exec/host.h"
#include "core/ir/traverse.h"

namespace stepwell::testing {
namespace {

constexpr int warp_size = Architecture::warp_size;
/// What unwritten memory holds, so that reading it shows.
constexpr std::byte rubbish{0x5b};

struct Crash {};

std::vector<Expr> shuffles_in(const Stmt& stmt) {
  std::vector<Expr> shuffles;
  for_each_expr(stmt, [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      if (node->op == Op::Shuffle) shuffles.insert(shuffles.begin(), node);
    });
  });
  return shuffles;
}

struct BlockState {
  std::vector<std::byte> shared;
  std::vector<std::byte> pool;
  /// The barriers, and the statements with a shuffle.
  std::unordered_set<const void*> waits;
};

class Thread {
 public:
  Thread(const KernelLaunch& launch, Position block, Position thread, BlockState& state)
      : block_(block), thread_(thread), state_(&state), frames_{{&launch.kernel->body}} {
    for (size_t i = 0; i < launch.scalars.size(); ++i) values_[launch.kernel->scalars[i]] = {launch.scalars[i]};
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      buffers_[launch.kernel->buffers[i].buffer] = {reinterpret_cast<std::byte*>(launch.buffers[i]->address),
                                                    launch.buffers[i]->elements};
    }
  }

  /// Runs to a barrier or a statement with a shuffle, and returns it; null at the end.
  const Stmt* run_ahead() {
    for (; !frames_.empty(); released_ = false) {
      Frame& frame = frames_.back();
      if (frame.next == frame.block->size()) {
        end_iteration(frame);
        continue;
      }
      const Stmt& stmt = (*frame.block)[frame.next];
      if (!released_ && state_->waits.contains(stmt.identity())) return &stmt;
      ++frame.next;
      stmt.visit([&](const auto& node) { run(node); });
    }
    return nullptr;
  }

  /// Lets it pass the statement that it waits at, where its whole warp waits too.
  void release(const Stmt& stmt, std::span<Thread> warp) {
    for (const Expr& shuffle : shuffles_in(stmt)) {
      if (warp.size() != warp_size) throw Crash();
      shuffled_[shuffle.get()] = warp[value(shuffle->args[1]).integer() & (warp_size - 1)].value(shuffle->args[0]);
    }
    released_ = true;
  }

 private:
  struct Frame {
    const Block* block = nullptr;
    size_t next = 0;
    const For* loop = nullptr;
    int64_t end = 0;
  };
  struct Storage {
    std::byte* data = nullptr;
    int64_t elements = 0;
  };

  void end_iteration(Frame& frame) {
    if (frame.loop == nullptr) return frames_.pop_back();
    Scalar& index = values_[frame.loop->var][0];
    index = Scalar::from_integer(types::i32, index.integer() + 1);
    frame.next = 0;
    if (index.integer() >= frame.end) frames_.pop_back();
  }

  std::byte* element(const Buffer& buffer, Exprs indices, int lane) {
    const Storage& storage = buffers_.at(buffer);
    const int64_t index = indices.empty() ? 0 : value(indices[0], lane).integer();
    if (index < 0 || index >= storage.elements) throw Crash();
    return storage.data + index * buffer.type().bytes();
  }

  static Scalar read(Type type, const std::byte* from) {
    return with_native_type(type, [&]<class T>(T native) {
      std::memcpy(&native, from, sizeof native);
      if constexpr (std::is_same_v<T, bool>) native = *from != std::byte{};
      return Scalar::from_native(type, native);
    });
  }

  static Scalar same_bits_as(Type type, Scalar from) {
    return with_native_type(from.type, [&]<class T>(T) {
      const T native = from.as<T>();
      return read(type, reinterpret_cast<const std::byte*>(&native));
    });
  }

  /// Of one lane of a vector.
  Scalar value(const Expr& expr, int lane = 0) {
    const auto arg = [&](size_t i) { return value(expr->args[i], lane); };
    const auto index = [](int64_t number) { return Scalar::from_integer(types::i32, number); };
    switch (expr->op) {
      case Op::Const: return expr->value;
      case Op::Var: return values_.at(expr->var)[expr->type.is_vector() ? lane : 0];
      case Op::Load: return read(expr->type.element(), element(expr->buffer, expr->args, lane));
      case Op::BlockIndex: return index(block_[expr->axis]);
      case Op::ThreadIndex: return index(thread_[expr->axis]);
      case Op::Cast: return convert(expr->type.element(), arg(0));
      case Op::Bitcast: return same_bits_as(expr->type.element(), arg(0));
      case Op::Select: return std::array{arg(2), arg(1)}[arg(0).bits];
      case Op::Ramp: return index(arg(0).integer() + lane * arg(1).integer());
      case Op::AlignedRamp: return index(arg(0).integer() + lane);
      case Op::Broadcast: return arg(0);
      case Op::Shuffle: return shuffled_.at(expr.get());
      default: return is_unary(expr->op) ? apply(expr->op, arg(0)) : apply(expr->op, arg(0), arg(1));
    }
  }

  std::vector<Scalar> lanes_of(const Expr& expr) {
    std::vector<Scalar> lanes(expr->type.lanes);
    for (int lane = 0; lane < expr->type.lanes; ++lane) lanes[lane] = value(expr, lane);
    return lanes;
  }

  template <class Node>
  void run(const Node& /*nothing to do*/) {}
  void run(const Let& let) { values_[let.var] = lanes_of(let.value); }
  void run(const If& branch) {
    frames_.push_back({value(branch.condition).bits != 0 ? &branch.then_body : &branch.else_body});
  }

  void run(const For& loop) {
    const int64_t end = value(loop.range.end).integer();
    values_[loop.var] = {value(loop.range.begin)};
    if (values_[loop.var][0].integer() < end) frames_.push_back({&loop.body, 0, &loop, end});
  }

  void run(const Store& store) {
    const std::vector<Scalar> lanes = lanes_of(store.value);
    for (int lane = 0; lane < std::ssize(lanes); ++lane) {
      std::byte* to = element(store.buffer, store.indices, lane);
      const Type type = store.buffer.type();
      const Scalar result = store.atomic ? apply(*store.atomic, read(type, to), lanes[lane]) : lanes[lane];
      with_native_type(type, [&]<class T>(T) {
        const T native = result.as<T>();
        std::memcpy(to, &native, sizeof native);
      });
    }
  }

  void run(const Allocate& allocate) {
    const int64_t elements = allocate.shape.empty() ? 1 : value(allocate.shape[0].end).integer();
    if (allocate.offset) {
      std::vector<std::byte>& arena = allocate.memory == Memory::Shared ? state_->shared : state_->pool;
      buffers_[allocate.buffer] = {arena.data() + value(allocate.offset).integer(), elements};
    } else {
      std::vector<std::byte>& own = registers_[allocate.buffer];
      own.assign(elements * allocate.buffer.type().bytes(), rubbish);
      buffers_[allocate.buffer] = {own.data(), elements};
    }
  }

  Position block_;
  Position thread_;
  BlockState* state_;
  std::vector<Frame> frames_;
  bool released_ = false;
  std::unordered_map<Var, std::vector<Scalar>> values_;
  std::unordered_map<Buffer, Storage> buffers_;
  std::unordered_map<Buffer, std::vector<std::byte>> registers_;
  std::unordered_map<const ExprNode*, Scalar> shuffled_;
};

class ThreadByThread final : public Device {
 public:
  explicit ThreadByThread(Order order) : order_(order) {}

  DeviceAddress allocate(size_t bytes) override {
    return reinterpret_cast<DeviceAddress>(memory_.emplace_back(bytes, rubbish).data());
  }
  void release(DeviceAddress /*address*/) noexcept override {}
  std::optional<Timing> copy_to_device(DeviceAddress to, std::span<const std::byte> from) override {
    std::ranges::copy(from, reinterpret_cast<std::byte*>(to));
    return std::nullopt;
  }
  std::optional<Timing> copy_to_host(std::span<std::byte> to, DeviceAddress from) override {
    std::copy_n(reinterpret_cast<const std::byte*>(from), to.size(), to.begin());
    return std::nullopt;
  }

  LaunchReport launch(const KernelLaunch& launch) override {
    for (const int64_t block : in_order(volume(launch.grid))) run_block(launch, position(block, launch.grid));
    return {};
  }

 private:
  using Shape = std::array<int64_t, 3>;

  static int64_t volume(const Shape& shape) { return shape[0] * shape[1] * shape[2]; }
  static Position position(int64_t number, const Shape& shape) {
    return {static_cast<int32_t>(number % shape[0]), static_cast<int32_t>(number / shape[0] % shape[1]),
            static_cast<int32_t>(number / shape[0] / shape[1])};
  }

  [[nodiscard]] std::vector<int64_t> in_order(int64_t count) const {
    std::vector<int64_t> numbers(count);
    for (int64_t i = 0; i < count; ++i) numbers[i] = order_ == Order::Forwards ? i : count - 1 - i;
    return numbers;
  }

  /// Takes the warp to a barrier or its end, and returns where all its threads wait.
  [[nodiscard]] const Stmt* run_warp(std::span<Thread> warp) const {
    while (true) {
      std::vector<const Stmt*> waits;
      for (const int64_t lane : in_order(std::ssize(warp))) waits.push_back(warp[lane].run_ahead());
      if (std::ranges::count(waits, waits[0]) != std::ssize(waits)) throw Crash();
      if (waits[0] == nullptr || waits[0]->as<Barrier>() != nullptr) return waits[0];
      for (Thread& thread : warp) thread.release(*waits[0], warp);
    }
  }

  void run_block(const KernelLaunch& launch, Position block) const {
    BlockState state{std::vector(launch.shared_bytes, rubbish), std::vector(launch.pool_bytes, rubbish)};
    for_each_stmt(launch.kernel->body, [&](const Stmt& stmt) {
      if (stmt.as<Barrier>() != nullptr || !shuffles_in(stmt).empty()) state.waits.insert(stmt.identity());
    });
    std::vector<Thread> threads;
    const int64_t count = volume(launch.block);
    threads.reserve(count);
    for (int64_t number = 0; number < count; ++number)
      threads.emplace_back(launch, block, position(number, launch.block), state);
    while (true) {
      std::vector<const Stmt*> waits;
      for (const int64_t warp : in_order((count + warp_size - 1) / warp_size)) {
        waits.push_back(run_warp(
            std::span(threads).subspan(warp * warp_size, std::min<int64_t>(warp_size, count - warp * warp_size))));
      }
      if (std::ranges::count(waits, waits[0]) != std::ssize(waits)) throw Crash();
      if (waits[0] == nullptr) return;
      for (Thread& thread : threads) thread.release(*waits[0], {});
    }
  }

  Order order_;
  std::list<std::vector<std::byte>> memory_;
};

}  // namespace

std::optional<std::vector<NamedArray>> run_thread_by_thread(const Program& program, const Inputs& inputs, Order order) {
  ThreadByThread device(order);
  try {
    return run_host(program, inputs, device, {.budget = {.seconds = 600}}).outputs;
  } catch (const Crash&) {
    return std::nullopt;
  }
}

}  // namespace stepwell::testing
