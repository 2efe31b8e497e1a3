#include "core/exec/sim/lane_arithmetic.h"

#include <algorithm>
#include <bit>

#include "core/ir/arithmetic.h"

namespace stepwell::exec {
namespace {

/// Sets each lane of the result to `compute(lane)`. The compiler turns these loops into vector instructions.
template <class Compute>
void fill_lanes(const Instruction& step, const Frame& frame, Compute compute) {
  auto* __restrict result = frame.at<decltype(compute(0))>(step.result);
  const int end = frame.end_lane;
  for (int lane = frame.first_lane; lane < end; ++lane) result[lane] = compute(lane);
}

template <class T, bool varying>
auto reader(const Instruction& step, const Frame& frame, int operand) {
  const T* values = frame.at<T>(step.operands[operand]);
  if constexpr (varying) {
    return [values](int lane) { return values[lane]; };
  } else {
    return [value = *values](int) { return value; };
  }
}

template <Op op, class T>
void unary_lanes(const Instruction& step, Frame& frame) {
  fill_lanes(step, frame, [a = reader<T, true>(step, frame, 0)](int lane) { return arithmetic::apply<op>(a(lane)); });
}

template <Op op, class T, bool a_varies, bool b_varies>
void binary_lanes(const Instruction& step, Frame& frame) {
  fill_lanes(step, frame, [a = reader<T, a_varies>(step, frame, 0), b = reader<T, b_varies>(step, frame, 1)](int lane) {
    return arithmetic::apply<op>(a(lane), b(lane));
  });
}

/// Indices are divided all the time, and processors have no vector instruction for it. A double holds the quotient of
/// two 32-bit integers closely enough to truncate exactly.
template <Op op>
void divide_indices(const Instruction& step, Frame& frame) {
  const int32_t divisor = frame.index(step.operands[1]);
  if (divisor <= 0) return binary_lanes<op, int32_t, true, false>(step, frame);
  fill_lanes(step, frame, [a = reader<int32_t, true>(step, frame, 0), divisor](int lane) {
    const auto quotient = static_cast<int32_t>(static_cast<double>(a(lane)) / divisor);
    const int32_t remainder = a(lane) - quotient * divisor;
    if (op == Op::Div) return remainder < 0 ? quotient - 1 : quotient;
    return remainder < 0 ? remainder + divisor : remainder;
  });
}

template <class To, class From>
void convert_lanes(const Instruction& step, Frame& frame) {
  fill_lanes(step, frame,
             [a = reader<From, true>(step, frame, 0)](int lane) { return arithmetic::convert<To>(a(lane)); });
}

template <class To, class From>
void reinterpret_lanes(const Instruction& step, Frame& frame) {
  fill_lanes(step, frame, [a = reader<From, true>(step, frame, 0)](int lane) { return std::bit_cast<To>(a(lane)); });
}

template <class T>
void select_lanes(const Instruction& step, Frame& frame) {
  fill_lanes(step, frame,
             [condition = reader<bool, true>(step, frame, 0), a = reader<T, true>(step, frame, 1),
              b = reader<T, true>(step, frame, 2)](int lane) {
               const T then_value = a(lane);
               const T else_value = b(lane);
               return condition(lane) ? then_value : else_value;
             });
}

template <class T>
void broadcast(const Instruction& step, Frame& frame) {
  fill_lanes(step, frame, reader<T, false>(step, frame, 0));
}

/// Only the two commonest types get versions with a uniform operand, for each version costs build time.
template <Op op, class T>
Operation find_binary(bool a_varies, bool b_varies) {
  if (a_varies && b_varies) return binary_lanes<op, T, true, true>;
  if constexpr (std::is_same_v<T, int32_t> && (op == Op::Div || op == Op::Mod)) {
    if (a_varies) return divide_indices<op>;
  }
  if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, float>) {
    return a_varies ? binary_lanes<op, T, true, false> : binary_lanes<op, T, false, true>;
  }
  return nullptr;
}

}  // namespace

Operation find_lane_operation(Op wanted, Type result, std::span<const Value> operands) {
  return with_native_type(operands.back().type, [&]<class T>(T) -> Operation {
    if (wanted == Op::Select) return std::ranges::all_of(operands, &Value::varying) ? select_lanes<T> : nullptr;
    if (wanted == Op::Bitcast) {
      return with_native_type(result, []<class To>(To) -> Operation {
        if constexpr (sizeof(To) == sizeof(T)) return reinterpret_lanes<To, T>;
        return nullptr;
      });
    }
    if (wanted == Op::Cast) {
      return with_native_type(result, []<class To>(To) -> Operation { return convert_lanes<To, T>; });
    }
    return arithmetic::with_op(wanted, [&]<Op op>(std::integral_constant<Op, op>) -> Operation {
      if constexpr (!arithmetic::accepts<op, T>()) {
        return nullptr;
      } else if constexpr (is_unary(op)) {
        return unary_lanes<op, T>;
      } else {
        return find_binary<op, T>(operands[0].varying, operands[1].varying);
      }
    });
  });
}

Operation find_broadcast(Type type) {
  return with_native_type(type, []<class T>(T) -> Operation { return broadcast<T>; });
}

}  // namespace stepwell::exec
