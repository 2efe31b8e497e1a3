#include "passes/polyhedral/model/isl.h"

#include <isl/local_space.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/version.h>

#include <pthread.h>

#include <condition_variable>
#include <ctime>
#include <thread>

#include "passes/polyhedral/polyhedral_passes.h"

namespace stepwell {

std::string isl_version_in_use() {
  const std::string version = isl_version();
  return version.substr(0, version.find('\n'));
}

namespace poly {
namespace {

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

/// An operation on numbers that have grown huge can take thousands of times longer than usual.
double most_seconds(int64_t operations) {
  return 1 + static_cast<double>(operations) * 0.3e-6;
}

}  // namespace

Isl::Isl() : context_(isl_ctx_alloc()) {
  isl_options_set_on_error(context_, ISL_ON_ERROR_CONTINUE);
  isl_options_set_ast_build_detect_min_max(context_, 1);
}

Isl::~Isl() {
  isl_ctx_free(context_);
}

bool Isl::within(int64_t operations, const Cancellation& cancellation, FunctionRef<void()> work) const {
  const auto held = lock();
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  const double deadline = seconds_on(clock) + most_seconds(operations);
  bool is_late = false;
  // isl calls nobody while it works, so another thread has to notice a cancellation or the deadline.
  std::jthread watcher([&](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock waiting(mutex);
    while (!cancellation.requested() && !is_late) {
      std::condition_variable_any().wait_for(waiting, stop, std::chrono::milliseconds(5), [] { return false; });
      if (stop.stop_requested()) return;
      is_late = seconds_on(clock) > deadline;
    }
    isl_ctx_abort(context_);
  });
  isl_ctx_reset_operations(context_);
  isl_ctx_set_max_operations(context_, operations);
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  watcher.request_stop();
  watcher.join();
  isl_ctx_resume(context_);
  // Once the budget is spent, even this fails.
  isl_val* probe = isl_val_zero(context_);
  const bool is_spent = probe == nullptr || is_late;
  isl_val_free(probe);
  isl_ctx_set_max_operations(context_, 0);
  isl_ctx_reset_error(context_);
  cancellation.check();
  if (failure && !is_spent) std::rethrow_exception(failure);
  return !is_spent;
}

bool truth(isl_bool answer) {
  if (answer == isl_bool_error) throw internal_error("isl failed");
  return answer == isl_bool_true;
}

int64_t integer_of(const isl::val& value) {
  if (!value.is_int() || value.abs().gt(INT32_MAX)) {
    throw Error(ErrorKind::Budget, {},
                fmt::format("the loops would need the number {}, which is past 32 bits", text_of(value)));
  }
  return value.num_si();
}

isl::space tuple_space(isl::ctx context, const std::string& name, const std::vector<std::string>& dimensions) {
  isl_space* space = isl_space_set_alloc(context.get(), 0, dimensions.size());
  if (!name.empty()) space = isl_space_set_tuple_name(space, isl_dim_set, name.c_str());
  for (unsigned i = 0; i < dimensions.size(); ++i) {
    if (!dimensions[i].empty()) space = isl_space_set_dim_name(space, isl_dim_set, i, dimensions[i].c_str());
  }
  return isl::manage(space);
}

isl::pw_aff coordinate(const isl::space& space, int dimension) {
  return isl::manage(isl_pw_aff_var_on_domain(isl_local_space_from_space(space.copy()), isl_dim_set, dimension));
}

isl::pw_aff parameter(const isl::space& space, const std::string& name) {
  return space.add_param(name).param_aff_on_domain(name);
}

isl::pw_aff number(const isl::space& space, int64_t value) {
  return space.zero_aff_on_domain().add_constant(value);
}

isl::set all_params(isl::ctx context) {
  return isl::set::universe(isl::space::unit(context));
}

isl::set params_of(const isl::union_set& set) {
  return isl::manage(isl_union_set_params(set.copy()));
}

isl::set simple_hull(const isl::set& set) {
  return isl::manage(isl_set_simple_hull(isl_set_remove_divs(set.copy())));
}

isl::set values_of(const isl::set& set, int dimension) {
  return set.apply(coordinate(set.space(), dimension).as_map());
}

isl::set between(const isl::pw_aff& low, const isl::pw_aff& value, const isl::pw_aff& high) {
  return low.le_set(value).intersect(value.lt_set(high));
}

std::string name_of(const isl::set& set) {
  return isl_set_get_tuple_name(set.get());
}

std::vector<int64_t> coordinates_of(const isl::point& point) {
  const isl::multi_val values = point.multi_val();
  std::vector<int64_t> coordinates(values.size());
  for (int i = 0; i < std::ssize(coordinates); ++i) coordinates[i] = values.at(i).num_si();
  return coordinates;
}

isl::union_map as_map(const isl::union_pw_aff& function) {
  return isl::manage(isl_union_map_from_union_pw_aff(function.copy()));
}

isl::union_map to_nothing(const isl::union_set& set) {
  return isl::union_map::from_domain(set);
}

isl::union_map with_coordinate(const isl::union_map& map, const isl::union_pw_aff& last) {
  return isl::manage(isl_union_map_flat_range_product(map.copy(), as_map(last).release()));
}

isl::set as_one_set(const isl::union_set& sets, int rank) {
  return sets.extract_set(tuple_space(sets.ctx(), "", std::vector<std::string>(rank)));
}

}  // namespace poly
}  // namespace stepwell
