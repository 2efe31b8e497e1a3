// Vectors as scalars, but for the aligned accesses, which move a packet of up to 16 bytes at a time.

#include <algorithm>

#include "core/analysis/simplify.h"
#include "core/codegen/cuda/function_writer.h"
#include "core/ir/traverse.h"
#include "core/ir/vectors.h"
#include "core/support/error.h"
#include "core/support/text.h"

namespace stepwell::codegen::cu {
namespace {

/// Such as "float4"; empty if CUDA has no such vector.
std::string built_in_vector(Type type) {
  if (type.lanes > 4 || type.is_bool() || type.element() == types::f16) return "";
  if (type.is_float()) return fmt::format("{}{}", type.bits == 32 ? "float" : "double", type.lanes);
  const char* stem = type.bits == 8 ? "char" : type.bits == 16 ? "short" : type.bits == 32 ? "int" : "longlong";
  return fmt::format("{}{}{}", type.is_signed() ? "" : "u", stem, type.lanes);
}

Type packet_of(const Buffer& buffer, Exprs indices) {
  return buffer.type().with_lanes(access_alignment(buffer, indices) / buffer.type().bytes());
}

bool has_distinct_lanes(const Expr& index) {
  return index->op == Op::AlignedRamp || (index->op == Op::Ramp && as_integer(index->args[1]).value_or(0) != 0);
}

}  // namespace

bool FunctionWriter::moves_packets(const Buffer& buffer, Exprs indices) const {
  return common_.contains(buffer) && access_alignment(buffer, indices) > buffer.type().bytes();
}

std::string FunctionWriter::packet_type(Type type) {
  std::string built_in = built_in_vector(type);
  if (!built_in.empty()) return built_in;
  return fmt::format("{}<{}, {}>", file_.helpers.use("Packet"), exprs_.type_name(type), type.lanes);
}

/// A stand-in, which is never written.
Expr FunctionWriter::vector_of(std::vector<Expr> lanes) {
  const Var vector("", lanes[0]->type.with_lanes(static_cast<int>(lanes.size())));
  lanes_[vector] = std::move(lanes);
  return vector;
}

std::vector<Expr> FunctionWriter::lanes_of(const Expr& prepared) {
  std::vector<Expr> lanes(prepared->type.lanes);
  for (int lane = 0; lane < prepared->type.lanes; ++lane) {
    lanes[lane] = lane_of(prepared, lane, [&](const Var& var, int which) { return lanes_.at(var)[which]; });
  }
  return lanes;
}

Expr FunctionWriter::prepare_ramp(const Expr& ramp) {
  const Expr base = named("first", prepare(ramp->args[0]));
  const Expr stride = ramp->op == Op::Ramp ? named("stride", prepare(ramp->args[1])) : 1;
  std::vector<Expr> lanes(ramp->type.lanes);
  for (int lane = 0; lane < ramp->type.lanes; ++lane) lanes[lane] = simplify(base + stride * lane);
  return vector_of(std::move(lanes));
}

std::vector<Expr> FunctionWriter::packet_elements(const Buffer& buffer, const Expr& index) {
  const int step = packet_of(buffer, {index}).lanes;
  Expr first = offset_of(buffer, {prepare(index->args[0])});
  if (index->type.lanes > step) first = named("first", first);
  std::vector<Expr> elements = {load(buffer, {first})};
  for (int lane = step; lane < index->type.lanes; lane += step)
    elements.push_back(load(buffer, {simplify(first + lane)}));
  return elements;
}

Expr FunctionWriter::load_packets(const Expr& load, const std::string& name) {
  const Type type = packet_of(load->buffer, load->args);
  const bool has_letters = !built_in_vector(type).empty();
  std::vector<Expr> lanes;
  for (const Expr& element : packet_elements(load->buffer, load->args[0])) {
    Packet packet{Var(name, type)};
    const Names::Id id = names_.declare(packet.whole);
    line(fmt::format("const {0} {1} = *reinterpret_cast<const {0}*>(&{2});", packet_type(type), names_.of(packet.whole),
                     exprs_.write(element)),
         id);
    for (int lane = 0; lane < type.lanes; ++lane) {
      const Var part(name, type.element());
      names_.declare_part(part, packet.whole,
                          has_letters ? fmt::format(".{}", "xyzw"[lane]) : fmt::format(".lane[{}]", lane));
      packet.lanes.emplace_back(part);
    }
    lanes.insert(lanes.end(), packet.lanes.begin(), packet.lanes.end());
    packets_.emplace(packet.lanes[0]->var, packet);
  }
  return vector_of(std::move(lanes));
}

/// Evaluates all the lanes now, into an array.
Expr FunctionWriter::declare_lanes(const std::string& name, const Expr& prepared, Rounding rounding) {
  std::vector<Expr> lanes = lanes_of(prepared);
  if (std::ranges::all_of(lanes, is_as_short_as_a_name)) return vector_of(std::move(lanes));
  const Var array(name, prepared->type);
  const Names::Id id = names_.declare(array);
  std::vector<std::string> values;
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    values.push_back(exprs_.write_typed(lanes[lane], rounding));
    const Var part(name, array.type().element());
    names_.declare_part(part, array, fmt::format("[{}]", lane));
    prover_.define(part, lanes[lane]);
    lanes[lane] = part;
  }
  line(fmt::format("const {} {}[{}] = {{{}}};", exprs_.type_name(array.type()), names_.of(array), lanes.size(),
                   join(values, ", ")),
       id);
  return vector_of(std::move(lanes));
}

void FunctionWriter::write_vector_let(const Let& let, Rounding rounding) {
  const Expr& value = let.value;
  const bool is_packets = value->op == Op::Load && moves_packets(value->buffer, value->args);
  lanes_[let.var] = lanes_of(is_packets ? load_packets(value, let.var.name())
                                        : declare_lanes(let.var.name(), prepare(value, rounding), rounding));
}

/// Whether a lane of `part`, the store's value or its index, may read what an earlier lane has stored.
bool FunctionWriter::disturbs(const Store& store, const Expr& part) const {
  bool found = false;
  for_each_load(part, [&](const Expr& load) {
    if (moves_packets(load->buffer, load->args)) return;
    if (load->buffer == store.buffer) {
      found |= !equal(load->args, store.indices) || !has_distinct_lanes(store.indices[0]);
    } else {
      found |= overlapping_.contains(load->buffer) && overlapping_.contains(store.buffer);
    }
  });
  return found;
}

void FunctionWriter::write_vector_store(const Store& store, Rounding rounding) {
  const auto evaluate = [&](const Expr& part, const std::string& name, Rounding part_rounding) {
    const Expr prepared = prepare(part, part_rounding);
    return disturbs(store, part) ? declare_lanes(name, prepared, part_rounding) : prepared;
  };
  const std::vector<Expr> values = lanes_of(evaluate(store.value, store.buffer.name() + "_new", rounding));
  if (!store.atomic && moves_packets(store.buffer, store.indices)) {
    const std::vector<Expr> elements = packet_elements(store.buffer, store.indices[0]);
    const size_t step = values.size() / elements.size();
    for (size_t i = 0; i < elements.size(); ++i) store_packet(elements[i], Exprs(&values[i * step], step), rounding);
    return;
  }
  const std::vector<Expr> indices = lanes_of(evaluate(store.indices[0], "at", Rounding::Exact));
  for (size_t lane = 0; lane < values.size(); ++lane) {
    write_element_store(store, offset_of(store.buffer, {indices[lane]}), values[lane], rounding);
  }
}

void FunctionWriter::store_packet(const Expr& element, Exprs lanes, Rounding rounding) {
  const Type type = element->type.with_lanes(static_cast<int>(lanes.size()));
  const auto loaded = lanes[0]->op == Op::Var ? packets_.find(lanes[0]->var) : packets_.end();
  std::string value;
  if (loaded != packets_.end() && equal(lanes, loaded->second.lanes)) {
    value = names_.use(loaded->second.whole);
  } else {
    std::vector<std::string> values;
    for (const Expr& lane : lanes) values.push_back(exprs_.write_typed(lane, rounding));
    value = built_in_vector(type).empty() ? "{{" + join(values, ", ") + "}}"
                                          : fmt::format("make_{}({})", packet_type(type), join(values, ", "));
  }
  line(fmt::format("*reinterpret_cast<{}*>(&{}) = {};", packet_type(type), exprs_.write(element), value));
}

}  // namespace stepwell::codegen::cu
