#include "api/access.h"
#include "core/support/error_names.h"
#include "core/trace/pass.h"
#include "stepwell/plugin.h"

namespace stepwell::api {
namespace {

PassContext& own(const Context& context) {
  return *Access::open<PassContext*>(context);
}

template <class Node>
Stmt make(const Context& context, const Stmt& from, Node node) {
  return outer(stepwell::Stmt(own(context).derive(inner(from).origin()), std::move(node)));
}

}  // namespace

std::string Error::kind() const {
  return kind_name(Access::open_error(*this).kind);
}

std::string Context::option(const std::string& key) const {
  try {
    return own(*this).option(key);
  } catch (const std::out_of_range&) {
    throw misuse("it has no option '{}', which Pass::with_option would declare", key);
  }
}

std::string Context::architecture() const {
  return std::string(own(*this).architecture().name);
}
void Context::check_cancelled() const {
  if (own(*this).cancellation().requested()) throw outer(stepwell::Error(ErrorKind::Cancelled, {}, "cancelled"));
}
void Context::note(const Stmt& about, std::string message) const {
  own(*this).note({inner(about).origin()}, std::move(message));
}
void Context::warn(const Stmt& about, std::string message) const {
  own(*this).warn({inner(about).origin()}, std::move(message));
}
void Context::refuse(const Stmt& about, std::string message) const {
  throw outer(stepwell::Error(ErrorKind::Refused, inner(about).where(), std::move(message)));
}

Stmt Context::loop(const Stmt& from, const Var& var, const Expr& begin, const Expr& end, const Block& body) const {
  return make(*this, from, For{.var = inner(var), .range = {inner(begin), inner(end)}, .body = inner(body)});
}

Stmt Context::branch(const Stmt& from, const Expr& condition, const Block& then_body, const Block& else_body) const {
  return make(*this, from, If{inner(condition), inner(then_body), inner(else_body)});
}

Stmt Context::let(const Stmt& from, const Var& var, const Expr& value) const {
  return make(*this, from, stepwell::Let{inner(var), inner(value)});
}

Stmt Context::store(const Stmt& from, const Buffer& buffer, const std::vector<Expr>& indices, const Expr& value) const {
  return make(*this, from, stepwell::Store{inner(buffer), inner(indices), inner(value)});
}

Stmt Context::allocation(const Stmt& from, const Buffer& buffer, const std::vector<Expr>& extents) const {
  Allocate allocate{inner(buffer)};
  for (const Expr& extent : extents) allocate.shape.push_back({0, inner(extent)});
  return make(*this, from, std::move(allocate));
}

Stmt Context::barrier(const Stmt& from) const {
  return make(*this, from, stepwell::Barrier{.fences_shared = true, .fences_global = true});
}

}  // namespace stepwell::api
