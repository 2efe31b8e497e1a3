// The loops and branches of `affine` and `scf`. A value that crosses from one iteration to the next, or out of a
// branch, does so through a cell of one element.

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "core/analysis/simplify.h"
#include "core/frontend/mlir/importer.h"
#include "core/frontend/mlir/scalars.h"
#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

/// A dense attribute whose elements are all the same has only one.
int64_t item_of(const Attribute& list, size_t place) {
  return list.items[std::min(place, list.items.size() - 1)].integer;
}

Expr identity_of(const std::string& name, Type type) {
  using Limits = std::numeric_limits<double>;
  if (type.is_float()) {
    const double sign = name.starts_with("max") ? -1 : 1;
    const double extreme = name.ends_with("numf") ? Limits::quiet_NaN() : sign * Limits::infinity();
    return constant(Scalar::from_real(type, name == "addf" ? 0 : name == "mulf" ? 1 : extreme));
  }
  const auto least = static_cast<int64_t>(~uint64_t{0} << (type.bits - 1));
  const int64_t value = name == "muli"                      ? 1
                        : name == "andi" || name == "minui" ? -1
                        : name == "maxsi"                   ? least
                        : name == "minsi"                   ? ~least
                                                            : 0;
  return Integers::literal(type.bits, value);
}

bool is_pure(const Block& block) {
  return std::ranges::all_of(
      block, [](const Stmt& stmt) { return stmt.as<Let>() != nullptr && !stmt.as<Let>()->value->has_load; });
}

}  // namespace

bool Importer::read_control(const Operation& op) {
  const std::string& name = op.name;
  const std::vector<Region>& regions = op.regions;
  if (name == "affine.for") {
    read_for(op,
             {regions[0].arguments[0], extremum(Op::Max, apply_map(op.attributes.at("lowerBoundMap"), segment(op, 0))),
              extremum(Op::Min, apply_map(op.attributes.at("upperBoundMap"), segment(op, 1))),
              Integers::literal(64, op.attributes.at("step").integer)},
             segment(op, 2));
  } else if (name == "scf.for") {
    const int bits = type_of(op.operands[0]).bits;
    const bool is_signed = !op.attributes.contains("unsignedCmp");
    if (!is_signed && bits == 64 &&
        std::min(integers_.range(scalar(op.operands[0])).low, integers_.range(scalar(op.operands[1])).low) < 0)
      throw refusal(op.where, "Stepwell reads an unsigned loop of 64 bits only if its bounds cannot be negative");
    const auto operand = [&](size_t i) { return integers_.resize(scalar(op.operands[i]), bits, 64, is_signed); };
    read_for(op, {regions[0].arguments[0], operand(0), operand(1), operand(2)}, Ids(op.operands).subspan(3));
  } else if (name == "scf.parallel") {
    read_scf_parallel(op);
  } else if (name == "affine.parallel") {
    read_affine_parallel(op);
  } else if (name == "scf.forall") {
    read_forall(op);
  } else if (name == "scf.if") {
    read_branches(op, {scalar(op.operands[0])}, std::array{regions.data(), &regions[1]});
  } else if (name == "affine.if") {
    const Attribute& set = op.attributes.at("condition");
    const std::vector<Expr> sides = apply_map(set, op.operands);
    Expr holds = boolean(true);
    for (size_t i = 0; i < sides.size(); ++i)
      holds = both(holds, integers_.as_signed(set.items[i].integer != 0 ? Op::Eq : Op::Ge, sides[i], 0));
    read_branches(op, {simplify(holds)}, std::array{regions.data(), &regions[1]});
  } else if (name == "scf.index_switch") {
    std::vector<Expr> conditions;
    std::vector<const Region*> bodies;
    for (const Attribute& value : op.attributes.at("cases").items) {
      conditions.push_back(integers_.as_signed(Op::Eq, scalar(op.operands[0]), Integers::literal(64, value.integer)));
      bodies.push_back(&regions[conditions.size()]);
    }
    bodies.push_back(regions.data());
    read_branches(op, conditions, bodies);
  } else {
    return false;
  }
  return true;
}

Buffer Importer::cell_for(ValueId id, const char* otherwise, bool is_reduction) {
  if (module_.values[id].type.is_memref) {
    meanings_[id] = {};
    static_cast<void>(scalar(id));  // Refuses it.
  }
  Buffer cell(name_of(id, otherwise), type_of(id));
  emit(Allocate{.buffer = cell,
                .shape = {{0, 1}},
                .memory = launch_ ? Memory::Register : Memory::Auto,
                .is_reduction = is_reduction});
  return cell;
}

void Importer::read_for(const Operation& op, const Dimension& dimension, Ids initial) {
  const Region& body = op.regions[0];
  std::vector<Buffer> cells;
  const auto store_all = [&](Ids values) {
    for (size_t i = 0; i < cells.size(); ++i) emit(Store{cells[i], {0}, stored(scalar(values[i]), cells[i].type())});
  };
  const auto load_all = [&](Ids values) {
    for (size_t i = 0; i < cells.size(); ++i) define(values[i], load(cells[i], {0}));
  };
  const Ids carried = Ids(body.arguments).subspan(1);
  for (const ValueId id : carried) cells.push_back(cell_for(id, "carried"));
  store_all(initial);
  emit_loops({&dimension, 1}, LoopKind::Serial, [&] {
    load_all(carried);
    const Operation& yield = read_region(body);
    where_ = yield.where;
    store_all(yield.operands);
  });
  load_all(op.results);
}

void Importer::read_scf_parallel(const Operation& op) {
  std::vector<Dimension> dimensions;
  for (size_t d = 0; d < segment(op, 0).size(); ++d) {
    dimensions.push_back(
        {op.regions[0].arguments[d], scalar(segment(op, 0)[d]), scalar(segment(op, 1)[d]), scalar(segment(op, 2)[d])});
  }
  std::vector<Reduction> reductions;
  for (size_t i = 0; i < op.results.size(); ++i) {
    reductions.push_back(reduction_of(op.regions[0].operations.back().regions[i], op.results[i]));
    reductions.back().initial = scalar(segment(op, 3)[i]);
  }
  read_parallel(op, std::move(dimensions), reductions);
}

void Importer::read_affine_parallel(const Operation& op) {
  const Attribute& lower_map = op.attributes.at("lowerBoundsMap");
  const std::vector<Expr> all_lower = apply_map(lower_map, Ids(op.operands).first(lower_map.integer));
  const std::vector<Expr> all_upper =
      apply_map(op.attributes.at("upperBoundsMap"), Ids(op.operands).subspan(lower_map.integer));
  std::span lower(all_lower);
  std::span upper(all_upper);
  const auto next_group = [&](Op combine, std::span<const Expr>& bounds, const char* groups, size_t d) {
    const int64_t count = item_of(op.attributes.at(groups), d);
    return extremum(combine, std::exchange(bounds, bounds.subspan(count)).first(count));
  };
  std::vector<Dimension> dimensions;
  for (const ValueId index : op.regions[0].arguments) {
    const size_t d = dimensions.size();
    dimensions.push_back({index, next_group(Op::Max, lower, "lowerBoundsGroups", d),
                          next_group(Op::Min, upper, "upperBoundsGroups", d),
                          Integers::literal(64, item_of(op.attributes.at("steps"), d))});
  }
  std::vector<Reduction> reductions;
  for (const ValueId result : op.results) {
    const std::string name = atomic_kind_name(item_of(op.attributes.at("reductions"), reductions.size()));
    reductions.push_back(named_reduction(name, type_of(result)));
    reductions.back().initial = identity_of(name, type_of(result));
  }
  read_parallel(op, std::move(dimensions), reductions);
}

void Importer::read_forall(const Operation& op) {
  const std::vector<Expr> lower = mixed_list(op.attributes.at("staticLowerBound"), segment(op, 0));
  const std::vector<Expr> upper = mixed_list(op.attributes.at("staticUpperBound"), segment(op, 1));
  const std::vector<Expr> steps = mixed_list(op.attributes.at("staticStep"), segment(op, 2));
  std::vector<Dimension> dimensions;
  dimensions.reserve(lower.size());
  for (size_t d = 0; d < lower.size(); ++d)
    dimensions.push_back({op.regions[0].arguments[d], lower[d], upper[d], steps[d]});
  read_parallel(op, std::move(dimensions), {});
}

Importer::Reduction Importer::named_reduction(const std::string& name, Type type) {
  return {{}, name, [this, name, type](const Expr& a, const Expr& b) { return apply_named(name, a, b, type); }};
}

Importer::Reduction Importer::reduction_of(const Region& region, ValueId result) {
  const Operation& first = region.operations.front();
  const bool is_one_operation = region.operations.size() == 2 && first.results == region.operations[1].operands &&
                                std::ranges::is_permutation(first.operands, region.arguments);
  if (const std::string name(scalar_name(first.name)); is_one_operation && atomic_op_for(name, type_of(result)))
    return named_reduction(name, type_of(result));
  return {{}, "", [this, &region](const Expr& a, const Expr& b) {
            meanings_[region.arguments[0]] = {a};
            meanings_[region.arguments[1]] = {b};
            Expr combined;
            const bool outer = std::exchange(inlines_all_, true);
            const Block statements = collect([&] { combined = scalar(read_region(region).operands[0]); });
            inlines_all_ = outer;
            bool reads_memory = false;
            for_each_load(combined, [&](const Expr& read) { reads_memory |= !equal(read, a) && !equal(read, b); });
            if (statements.empty() && !reads_memory) return combined;
            throw refusal(where_, "this combiner has a loop, or touches memory")
                .help("it must be arithmetic on its two values");
          }};
}

LoopRequest Importer::request_of(const Attribute& mapping) {
  LoopRequest request;
  if (mapping.items.size() != 2) {
    // Those of scf.forall: `#gpu.block<x>`, or `#gpu.thread<linear_dim_0>`.
    const std::string word = last_word(mapping.text);
    const size_t axis = word.empty() ? 0 : std::string_view(word.size() == 1 ? "xyz" : "012").find(word.back());
    const bool is_block = mapping.text.starts_with("#gpu.block<");
    if (axis < 3 && (is_block || mapping.text.starts_with("#gpu.thread<"))) {
      request.processor = {is_block ? LoopKind::GpuBlock : LoopKind::GpuThread, static_cast<int>(axis)};
    } else {
      warn(fmt::format("Stepwell maps loops to three axes of blocks and of threads, so it ignores {}", mapping.text));
    }
    return request;
  }
  std::string name = mapping.text;
  std::ranges::replace(name, '_', '.');
  request.processor = parse_processor(name);
  request.argument = Var("d0");
  integers_.declare(request.argument, {0, 1 << 24});
  const auto function = [&](const Attribute& map) {
    if (map.affine.empty()) return Expr();
    if (map.integer != 1 || map.affine.size() != 1)
      throw refusal(where_, "a mapping's map and bound each take one value and give one");
    const Expr value = Integers::low(apply_affine(map.affine[0], std::array{Expr(request.argument)}));
    return equal(value, request.argument) ? Expr() : value;
  };
  request.map = function(mapping.items[0]);
  request.bound = function(mapping.items[1]);
  return request;
}

void Importer::read_parallel(const Operation& op, std::vector<Dimension> dimensions,
                             const std::vector<Reduction>& reductions) {
  const auto mapping = op.attributes.find("mapping");
  const bool is_mapped = mapping != op.attributes.end() && !mapping->second.items.empty();
  if (is_mapped && mapping->second.items.size() < dimensions.size()) {
    throw refusal(op.where, "this loop has {} dimensions, but its mapping names {}", dimensions.size(),
                  mapping->second.items.size())
        .help("give each dimension a processor; `sequential` keeps one in order");
  }
  if (is_mapped && launch_) {
    throw refusal(op.where, "this loop has a mapping, but it is in a launch, where each thread would run all of it")
        .help("finish mapping it with MLIR, or give Stepwell the loops from before the launch was made");
  }
  // A loop in a launch belongs to one thread.
  for (size_t d = 0; d < dimensions.size() && !launch_; ++d) {
    LoopRequest request = is_mapped ? request_of(mapping->second.items[d]) : LoopRequest();
    request.joins_outer = d > 0;
    if (d == 0) request.attributes = other_attributes(op);
    if (d > 0 || request.processor || !request.attributes.empty())
      dimensions[d].request = std::make_shared<const LoopRequest>(std::move(request));
  }
  std::vector<Buffer> cells;
  for (size_t i = 0; i < reductions.size(); ++i) {
    cells.push_back(cell_for(op.results[i], "total", !launch_));
    emit(Store{cells[i], {0}, stored(reductions[i].initial, cells[i].type())});
  }
  emit_loops(dimensions, launch_ ? LoopKind::Serial : LoopKind::Parallel, [&] {
    const Operation& terminator = read_region(op.regions[0]);
    where_ = terminator.where;
    for (size_t i = 0; i < cells.size(); ++i) {
      const Type type = cells[i].type();
      const Expr value = stored(scalar(terminator.operands[i]), type);
      if (const std::optional<Op> atomic = atomic_op_for(reductions[i].name, type); atomic && !launch_) {
        emit(Store{cells[i], {0}, value, atomic});
        continue;
      }
      const Var term(cells[i].name() + ".term", type);
      emit(Let{term, value});
      if (!launch_) result_.terms.insert(term);
      emit(Store{cells[i], {0}, stored(reductions[i].combine(load(cells[i], {0}), term), type)});
    }
  });
  for (size_t i = 0; i < cells.size(); ++i) define(op.results[i], load(cells[i], {0}));
}

/// Each loop has a name of its own, by which an option can place it.
Var Importer::loop_var(const std::string& wanted, const char* suffix) {
  std::string name = wanted + suffix;
  for (int count = 2; external_names_.contains(name) || !loop_names_.insert(name).second; ++count)
    name = fmt::format("{}_{}{}", wanted, count, suffix);
  Var var(name);
  if (launch_) launch_->inner.insert(var);
  return var;
}

Expr Importer::trip_count(const Dimension& loop) {
  const Expr length = integers_.wrapping(Op::Sub, loop.upper, loop.lower, 64, true);
  Expr count = integers_.ceil_div(length, loop.step);
  // The length of an empty range, as from the largest index to the least, may overflow.
  if (is_constant(loop.lower, 0) || integers_.range(length).has_low()) return count;
  return integers_.choose(integers_.as_signed(Op::Lt, loop.lower, loop.upper), count, 0);
}

void Importer::emit_loops(std::span<const Dimension> dimensions, LoopKind kind, FunctionRef<void()> body) {
  if (dimensions.empty()) return body();
  const Dimension& own = dimensions.front();
  if (as_integer(own.step).value_or(1) <= 0) throw refusal(where_, "a loop's step must be positive");
  give_role(own.lower, Role::LowerBound);
  give_role(own.step, Role::Step);
  if (own.step->op != Op::Const && is_of_params(own.step)) {
    checks_.emplace_back(source_origin(where_), Require{integers_.as_signed(Op::Gt, own.step, 0),
                                                        "a loop's step is {}, and must be positive",
                                                        {integers_.stored(own.step, 64)}});
  }
  const ConstantRange values = {integers_.range(own.lower).low, saturating_add(integers_.range(own.upper).high, -1)};
  Range range;
  if (is_constant(own.step, 1)) range = {checked_bound(own.lower), checked_bound(own.upper)};
  const bool counts = !range.begin || !range.end;
  if (counts) range = {0, size_of(trip_count(own))};

  const std::string name = name_of(own.index, std::string(1, static_cast<char>('i' + loop_depth_ % 6)).c_str());
  const Var var = loop_var(name, counts ? ".id" : "");
  const int64_t first = std::max<int64_t>(integers_.range(range.begin).low, -INT32_MAX);
  integers_.declare(var, {first, std::clamp<int64_t>(integers_.range(range.end).high, first + 1, INT32_MAX) - 1});
  ++loop_depth_;
  Block inside = collect([&] {
    Expr index =
        counts ? integers_.wrapping(Op::Add, integers_.wrapping(Op::Mul, var, own.step, 64, true), own.lower, 64, true)
               : var;
    if (!integers_.fits(index) && values.fits(types::i32)) index = named(name, Integers::low(index), values);
    define(own.index, integers_.resize(index, 64, type_of(own.index).bits, true));
    emit_loops(dimensions.subspan(1), kind, body);
  });
  --loop_depth_;
  emit(For{var, range, kind, 0, std::move(inside), false, own.request});
}

/// There is one more region than conditions. Branches that only compute become a select.
void Importer::read_branches(const Operation& op, const std::vector<Expr>& conditions,
                             std::span<const Region* const> regions) {
  std::vector<Block> bodies;
  std::vector<std::vector<Expr>> values;
  std::vector<SourceRange> ends;
  for (const Region* region : regions) {
    values.emplace_back();
    ends.push_back(where_);
    bodies.push_back(collect([&] {
      if (region->operations.empty()) return;
      const Operation& yield = read_region(*region);
      where_ = ends.back() = yield.where;
      values.back() = scalars(yield.operands);
    }));
  }
  const auto reads_memory = [](const std::vector<Expr>& list) {
    return std::ranges::any_of(list, [](const Expr& value) { return value->has_load; });
  };
  if (std::ranges::all_of(bodies, is_pure) && (inlines_all_ || std::ranges::none_of(values, reads_memory))) {
    for (const Block& body : bodies) append(*out_, body);
    for (size_t i = 0; i < op.results.size(); ++i) {
      Expr value = values.back()[i];
      for (size_t b = conditions.size(); b-- > 0;) value = integers_.choose(conditions[b], values[b][i], value);
      define(op.results[i], value);
    }
    return;
  }
  std::vector<Buffer> cells;
  for (size_t i = 0; i < op.results.size(); ++i) {
    cells.push_back(cell_for(op.results[i], "chosen"));
    for (size_t b = 0; b < bodies.size(); ++b)
      bodies[b].emplace_back(source_origin(ends[b]), Store{cells[i], {0}, stored(values[b][i], cells[i].type())});
  }
  Block chain = std::move(bodies.back());
  for (size_t b = conditions.size(); b-- > 0;)
    chain = {Stmt(source_origin(where_), If{conditions[b], std::move(bodies[b]), std::move(chain)})};
  append(*out_, chain);
  for (size_t i = 0; i < cells.size(); ++i) define(op.results[i], load(cells[i], {0}));
}

}  // namespace stepwell::ml
