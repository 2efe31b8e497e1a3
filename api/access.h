#pragma once

// Between the installed handles and the nodes that they hide.

#include "core/ir/stmt.h"
#include "core/support/error.h"
#include "stepwell/ir.h"

namespace stepwell::api {

struct Access {
  template <class Outer, class Inner>
  static Outer wrap(Inner inner) {
    return Outer(std::shared_ptr<const void>(std::make_shared<const Inner>(std::move(inner))));
  }
  static Error wrap_error(const stepwell::Error& error, const std::string& text) {
    return {text, std::make_shared<const stepwell::Error>(error)};
  }
  static const stepwell::Error& open_error(const Error& error) {
    return *static_cast<const stepwell::Error*>(error.data_.get());
  }
  template <class Inner>
  static const Inner& open(const Handle& handle) {
    return *static_cast<const Inner*>(handle.data_.get());
  }
};

inline Var outer(const stepwell::Var& var) {
  return Access::wrap<Var>(var);
}
inline Buffer outer(const stepwell::Buffer& buffer) {
  return Access::wrap<Buffer>(buffer);
}
inline Expr outer(const stepwell::Expr& expr) {
  return Access::wrap<Expr>(expr);
}
inline Stmt outer(const stepwell::Stmt& stmt) {
  return Access::wrap<Stmt>(stmt);
}
inline const stepwell::Var& inner(const Var& var) {
  return Access::open<stepwell::Var>(var);
}
inline const stepwell::Buffer& inner(const Buffer& buffer) {
  return Access::open<stepwell::Buffer>(buffer);
}
inline const stepwell::Expr& inner(const Expr& expr) {
  return Access::open<stepwell::Expr>(expr);
}
inline const stepwell::Stmt& inner(const Stmt& stmt) {
  return Access::open<stepwell::Stmt>(stmt);
}

template <class Item>
auto outer(const std::vector<Item>& items) {
  std::vector<decltype(outer(items[0]))> wrapped;
  wrapped.reserve(items.size());
  for (const Item& item : items) wrapped.push_back(outer(item));
  return wrapped;
}

template <class Item>
auto inner(const std::vector<Item>& items) {
  std::vector<std::remove_cvref_t<decltype(inner(items[0]))>> opened;
  opened.reserve(items.size());
  for (const Item& item : items) opened.push_back(inner(item));
  return opened;
}

inline Error outer(const stepwell::Error& error) {
  return Access::wrap_error(error, error.what());
}

/// A mistake of the program that calls the API.
template <class... Args>
Error misuse(fmt::format_string<Args...> format, Args&&... args) {
  return outer(stepwell::Error(ErrorKind::Fault, {}, fmt::format(format, std::forward<Args>(args)...)));
}

}  // namespace stepwell::api
