#include "tests/gpu/every_operation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ir/printer.h"
#include "core/ir/traverse.h"

namespace stepwell::test {
namespace {

struct HalfLimits {
  static Half lowest() { return -max(); }
  static Half max() { return 65504; }
  static double denorm_min() { return 0x1p-24; }
};

std::vector<Scalar> awkward_values(Type type) {
  return with_native_type(type, [&]<class T>(T) {
    using Limits = std::conditional_t<std::is_same_v<T, Half>, HalfLimits, std::numeric_limits<T>>;
    std::vector<Scalar> values = {Scalar::from_native(type, Limits::lowest()),
                                  Scalar::from_native(type, Limits::max())};
    if (type.is_float()) {
      const double tiny = Limits::denorm_min();
      for (const double value : {0.0, tiny, 0.5, 1.0, 1.5, 2.0, 2.5, 127.9, 255.5, 256.0, 32768.5, 65536.0, 0x1p31,
                                 0x1p32, 0x1p63, 0x1p64, std::numeric_limits<double>::infinity()}) {
        values.insert(values.end(), {Scalar::from_real(type, value), Scalar::from_real(type, -value)});
      }
      values.push_back(Scalar::from_real(type, std::nan("")));
      // As an f64 it is past the middle of two f16s, but as an f32 it is on it.
      values.push_back(Scalar::from_real(type, 1 + 0x1p-11 + 0x1p-30));
    } else if (type.is_integer()) {
      const int64_t lowest = values[0].integer();
      for (const int64_t value :
           std::initializer_list<int64_t>{0, 1, -1, 2, 3, -4, 7, -7, 100, type.bits - 1, type.bits, lowest + 1}) {
        values.push_back(Scalar::from_integer(type, value));
      }
    }
    return values;
  });
}

bool has_code_for_constants(Op op) {
  return (op >= Op::Div && op <= Op::Max) || op == Op::Shl || op == Op::Shr;
}

std::vector<Expr> expressions(const Var& a, const Var& b, const std::vector<Scalar>& values) {
  std::vector<Expr> all = {select(binary(Op::Eq, a, b), constant(values[0]), b)};
  for (const Type type : types::all) all.push_back(cast(type, a));
  for (int number = static_cast<int>(Op::Add); number <= static_cast<int>(Op::Tanh); ++number) {
    const auto op = static_cast<Op>(number);
    if (!accepts(op, a.type())) continue;
    all.push_back(is_unary(op) ? unary(op, a) : binary(op, a, b));
    if (!has_code_for_constants(op)) continue;
    for (const Scalar value : values) all.push_back(binary(op, a, constant(value)));
  }
  return all;
}

bool same_value(Scalar got, Scalar right) {
  return got == right || (std::isnan(got.real()) && std::isnan(right.real()));
}

}  // namespace

EveryOperation::EveryOperation(Type type)
    : a_("a", type.element()), b_("b", type.element()), operands_("operands", type.element()), lanes_(type.lanes) {
  const std::vector<Scalar> values = awkward_values(type.element());
  pairs_ = (static_cast<int>(values.size() * values.size()) + lanes_ - 1) / lanes_ * lanes_;
  Array& operands = inputs_.arrays["operands"] = Array::zeros(type.element(), {2 * pairs_});
  for (int pair = 0; pair < pairs_; ++pair) {
    operands.set(pair, values[pair / values.size() % values.size()]);
    operands.set(pairs_ + pair, values[pair % values.size()]);
  }
  const std::vector<Expr> all = expressions(a_, b_, values);
  for (const Type result : types::all) {
    auto& [buffer, exprs] = outputs_.emplace_back(Buffer("out_" + to_string(result), result), std::vector<Expr>());
    std::ranges::copy_if(all, std::back_inserter(exprs), [&](const Expr& expr) { return expr->type == result; });
  }
}

Program EveryOperation::declarations() const {
  const Origin origin = source_origin({});
  Program program{.arguments = {{operands_, Direction::Input, {2 * pairs_}, "", origin}}};
  for (const auto& [buffer, exprs] : outputs_) {
    program.arguments.push_back({buffer, Direction::Output, {pairs_ * static_cast<int>(exprs.size())}, "", origin});
  }
  return program;
}

Block EveryOperation::body(const Expr& step) const {
  const Origin origin = source_origin({});
  const auto in_row = [&](int row) {
    const Expr first = step * lanes_ + row * pairs_;
    return lanes_ == 1 ? first : aligned_ramp(first, lanes_);
  };
  const Var a("a", a_.type().with_lanes(lanes_));
  const Var b("b", b_.type().with_lanes(lanes_));
  const auto widen = [&](const Expr& node) -> Expr {
    if (node->op == Op::Var) return node->var == a_ ? a : b;
    return node->op == Op::Const ? broadcast(node, lanes_) : node;
  };
  Block block = {{origin, Let{a, load(operands_, {in_row(0)})}}, {origin, Let{b, load(operands_, {in_row(1)})}}};
  for (const auto& [buffer, exprs] : outputs_) {
    for (int i = 0; i < std::ssize(exprs); ++i)
      block.emplace_back(origin, Store{buffer, {in_row(i)}, map_nodes(exprs[i], widen)});
  }
  return block;
}

Program EveryOperation::as_loop() const {
  const Var pair("pair");
  return declarations().with_body(
      {{source_origin({}), For{.var = pair, .range = {0, pairs_ / lanes_}, .body = body(pair)}}});
}

Program EveryOperation::as_kernel() const {
  const Origin origin = source_origin({});
  Program program = declarations();
  Kernel kernel{.name = "every_operation", .body = body(block_index(0)), .origin = origin};
  Launch launch{.kernel = kernel.name, .grid = {pairs_ / lanes_, 1, 1}, .block = {1, 1, 1}, .shared_bytes = 0};
  for (const Argument& argument : program.arguments) {
    kernel.buffers.push_back({argument.buffer, argument.direction == Direction::Input});
    launch.buffers.emplace_back(argument.buffer.name() + ".dev", argument.buffer.type());
    program.body.emplace_back(origin, Allocate{launch.buffers.back(), {{0, argument.extents[0]}}, Memory::Device});
  }
  program.body.emplace_back(origin, Copy{operands_, launch.buffers[0]});
  program.body.emplace_back(origin, launch);
  for (size_t i = 1; i < launch.buffers.size(); ++i)
    program.body.emplace_back(origin, Copy{launch.buffers[i], program.arguments[i].buffer});
  program.kernels = {kernel};
  return program;
}

void EveryOperation::expect_right(const RunResult& result, Zeros zeros) const {
  const Array& operands = inputs_.arrays.at("operands");
  for (const auto& [buffer, exprs] : outputs_) {
    const Array* output = result.find_output(buffer.name());
    ASSERT_NE(output, nullptr);
    for (int i = 0; i < std::ssize(exprs); ++i) {
      for (int pair = 0; pair < pairs_; ++pair) {
        const Scalar a = operands.at(pair);
        const Scalar b = operands.at(pairs_ + pair);
        const Scalar right = *evaluate(exprs[i], {{a_, a}, {b_, b}});
        const Scalar got = output->at(i * pairs_ + pair);
        const bool is_extreme = exprs[i]->op == Op::Min || exprs[i]->op == Op::Max;
        const bool either_zero =
            zeros == Zeros::EitherInMinAndMax && is_extreme && got.real() == 0 && right.real() == 0;
        if (same_value(got, right) || either_zero) continue;
        ADD_FAILURE() << fmt::format("{} with {} a = {}, b = {} is {}, but should be {}", to_string(exprs[i]),
                                     to_string(a.type), to_string(a), to_string(b), to_string(got), to_string(right));
        break;
      }
    }
  }
}

}  // namespace stepwell::test
