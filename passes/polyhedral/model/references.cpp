#include "passes/polyhedral/model/references.h"

#include "core/analysis/simplify.h"
#include "core/ir/traverse.h"
#include "passes/wording.h"

namespace stepwell::poly {
namespace {

std::vector<Expr> in_c_order(const std::vector<Range>& shape) {
  std::vector<Expr> extents;
  for (size_t i = shape.size(); i-- > 0;) {
    if (!Prover().less_equal(0, shape[i].begin)) throw beyond_the_model("an array whose subscripts may be below 0");
    extents.push_back(shape[i].end);
  }
  return extents;
}

class ReferenceFinder {
 public:
  ReferenceFinder(Scop& scop, Storage& storage, int statement)
      : scop_(scop),
        storage_(storage),
        index_(statement),
        statement_(scop.statements[statement]),
        reader_(scop.parameters, scop.inner, statement_.domain.space(), scop.iterators_of(statement_)) {}

  void run() {
    std::vector<int> sure_writes;
    statement_.body = rewrite(statement_.body, {statement_.domain, false, &sure_writes});
    for (const int write : sure_writes) scop_.references[write].is_certain = true;
  }

 private:
  struct Control {
    isl::set instances;
    bool is_conditional;
    /// The writes that happen whenever the block runs.
    std::vector<int>* sure_writes;
  };

  Buffer add(const Stmt& stmt, const Buffer& buffer, Exprs indices, bool is_write, const Control& control) {
    const int array = storage_.array_for(buffer);
    if (array < 0) return buffer;
    const int number = static_cast<int>(scop_.references.size());
    Reference reference{buffer.twin(), array, index_, is_write, control.is_conditional};
    reference.subscripts.assign(indices.rbegin(), indices.rend());
    reference.access = isl::manage(isl_map_from_domain(control.instances.copy()));
    reference.origin = stmt.origin();
    reference.text = c_text(buffer, indices);
    if (is_write) control.sure_writes->push_back(number);
    if (is_write && statement_.text.empty()) {
      statement_.origin = stmt.origin();
      statement_.text = reference.text + " = …";
    }
    statement_.references.push_back(number);
    return scop_.references.emplace_back(std::move(reference)).placeholder;
  }

  Expr rewrite(const Stmt& stmt, const Expr& expr, const Control& control) {
    if (!expr->has_load) return expr;
    const Expr inner = map_args(expr, [&](const Expr& arg) { return rewrite(stmt, arg, control); });
    return expr->op == Op::Load ? load(add(stmt, expr->buffer, expr->args, false, control), inner->args) : inner;
  }

  Block rewrite(const Block& block, const Control& control) {
    Block out;
    for (const Stmt& stmt : block) {
      const Stmt read = map_exprs(stmt, [&](const Expr& expr) { return rewrite(stmt, expr, control); });
      if (const auto* store = read.as<Store>()) {
        if (store->atomic) throw beyond_the_model("an atomic store");
        const Buffer target = add(stmt, store->buffer, stmt.as<Store>()->indices, true, control);
        out.push_back(stmt.rewritten(Store{target, store->indices, store->value}));
      } else if (const auto* branch = read.as<If>()) {
        out.push_back(stmt.rewritten(rewrite_branches(*branch, control)));
      } else {
        std::vector<int> ignored;
        out.push_back(
            map_bodies(read, [&](const Block& body) { return rewrite(body, {control.instances, true, &ignored}); }));
      }
    }
    return out;
  }

  If rewrite_branches(const If& branch, const Control& control) {
    if (const std::optional<isl::set> holds = reader_.condition(branch.condition)) {
      Block then_body =
          rewrite(branch.then_body, {control.instances.intersect(*holds), control.is_conditional, control.sure_writes});
      return {
          branch.condition, std::move(then_body),
          rewrite(branch.else_body, {control.instances.subtract(*holds), control.is_conditional, control.sure_writes})};
    }
    std::vector<int> then_writes;
    std::vector<int> else_writes;
    If result{branch.condition, rewrite(branch.then_body, {control.instances, true, &then_writes})};
    result.else_body = rewrite(branch.else_body, {control.instances, true, &else_writes});
    // What both branches write is written. The later one stands for both, so that no read before it is hidden.
    for (const int later : else_writes) {
      const Reference& own = scop_.references[later];
      const auto is_same = [&](int earlier) {
        const Reference& other = scop_.references[earlier];
        return other.array == own.array && equal(other.subscripts, own.subscripts) && other.access.is_equal(own.access);
      };
      if (std::ranges::any_of(then_writes, is_same)) control.sure_writes->push_back(later);
    }
    return result;
  }

  Scop& scop_;
  Storage& storage_;
  int index_;
  Statement& statement_;
  AffineReader reader_;
};

}  // namespace

Storage::Storage(Scop& scop, const Program& program, const Block& region) : scop_(scop) {
  bool is_repeated = false;
  const auto visit = [&](const auto& self, const Block& block, bool in_loop) -> void {
    for (const Stmt& stmt : block) {
      if (std::ranges::count(region, stmt) > 0) {
        is_repeated |= in_loop;
        continue;
      }
      if (const auto* store = stmt.as<Store>()) written_outside_.insert(store->buffer);
      if (const auto* allocate = stmt.as<Allocate>()) {
        known_[allocate->buffer] = {
            .buffer = allocate->buffer, .origin = stmt.origin(), .extents = in_c_order(allocate->shape)};
      }
      for_each_expr(stmt, [&](const Expr& expr) {
        for_each_load(expr, [&](const Expr& read) { read_outside_.insert(read->buffer); });
      });
      for_each_body(stmt, [&](const Block& body) { self(self, body, in_loop || stmt.as<For>() != nullptr); });
    }
  };
  visit(visit, program.body, false);
  for (auto& [buffer, array] : known_) {
    array.is_live_in = is_repeated || written_outside_.contains(buffer);
    array.is_live_out = is_repeated || read_outside_.contains(buffer);
  }
  for (const Argument& argument : program.arguments) {
    known_[argument.buffer] = {.buffer = argument.buffer,
                               .origin = argument.origin,
                               .extents = {argument.extents.rbegin(), argument.extents.rend()},
                               .is_live_in = true,
                               .is_live_out = true};
  }
}

void Storage::declare(const Stmt& allocation, const std::vector<int>& loops) {
  const Allocate& allocate = *allocation.as<Allocate>();
  for (const Range& range : allocate.shape) {
    if (!range.end->has_load && !any_var(range.end, [&](const Var& var) { return scop_.inner.contains(var); }))
      continue;
    throw refusal(allocation.where(), "the size of the local array {} changes while the region runs",
                  allocate.buffer.name())
        .help("give it the largest size that it needs");
  }
  known_[allocate.buffer] = {.buffer = allocate.buffer,
                             .origin = allocation.origin(),
                             .extents = in_c_order(allocate.shape),
                             .private_loops = loops,
                             .is_local = true,
                             .is_live_out = is_used_outside(allocate.buffer)};
  array_for(allocate.buffer);
}

int Storage::array_for(const Buffer& buffer) {
  const auto found = known_.find(buffer);
  if (found == known_.end()) return -1;
  const auto [entry, fresh] = indices_.emplace(buffer, scop_.arrays.size());
  if (fresh) scop_.arrays.emplace_back(found->second).id = scop_.parameters.fresh_name(buffer.name());
  return entry->second;
}

bool Storage::is_scalar(const Buffer& buffer) const {
  const auto found = known_.find(buffer);
  return found != known_.end() && found->second.extents.empty();
}

void find_references(Scop& scop, Storage& storage, std::vector<Remark>& remarks) {
  if (scop.statements.empty()) return;
  for (int i = 0; i < std::ssize(scop.statements); ++i) {
    ReferenceFinder(scop, storage, i).run();
    Statement& statement = scop.statements[i];
    if (!statement.origin) statement.origin = statement.body.back().origin();
  }
  for (int array = 0; array < std::ssize(scop.arrays); ++array) {
    if (scop.arrays[array].extents.size() == 1) delinearise(scop, array, remarks);
    scop.set_elements(scop.arrays[array], scop.statements[0].domain.ctx());
  }
  for (Reference& reference : scop.references) {
    const std::vector<Var> copies = scop.iterators_of({.loops = scop.arrays[reference.array].private_loops});
    reference.subscripts.insert(reference.subscripts.begin(), copies.begin(), copies.end());
    scop.set_access(reference, reference.access.domain());
  }
}

std::string c_text(const Buffer& buffer, Exprs indices) {
  std::string text = buffer.name();
  for (size_t i = indices.size(); i-- > 0;) text += "[" + brief(simplify(indices[i])) + "]";
  return text;
}

}  // namespace stepwell::poly
