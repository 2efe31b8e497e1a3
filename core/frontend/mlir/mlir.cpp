#include "core/frontend/mlir/mlir.h"

#include <algorithm>

#include "core/frontend/mlir/defaults.h"
#include "core/frontend/mlir/parse.h"
#include "core/frontend/mlir/tidy.h"
#include "core/ir/traverse.h"
#include "core/ir/verifier.h"

namespace stepwell {
namespace ml {
namespace {

Imported import(const Module& module, const std::map<std::string, std::string>& values,
                const Cancellation& cancellation) {
  Imported imported = Importer(module, values, cancellation).run();
  imported.program.body = without_single_use_lets(imported.program.body, imported.terms);
  try {
    verify(imported.program);
  } catch (Error& error) {
    error.kind = ErrorKind::Refused;
    throw;
  }
  return imported;
}

/// The widths of indices depend on the params, and their defaults on the indices. So a large default takes two rounds.
Imported import_with_defaults(const Module& module, const CompileOptions& options) {
  Imported first = import(module, options.values, options.cancellation);
  choose_defaults(first, options.cancellation);
  std::map<std::string, std::string> values;
  bool is_within_limits = true;
  for (size_t i = 0; i < first.uses.size(); ++i) {
    const Param& param = first.program.params[i];
    values[param.var.name()] = to_string(param.value);
    is_within_limits &= param.var.type() != types::i32 || param.value.integer() <= first.uses[i].limit;
  }
  if (is_within_limits) return first;
  Imported second = import(module, values, options.cancellation);
  second.remarks.push_back(first.remarks.back());
  return second;
}

/// Gives each line of MLIR's text the origin of the statement that was made from it, so that views can link the two.
class ListingMaker {
 public:
  explicit ListingMaker(const Block& body) {
    for (const bool wants_lets : {false, true}) {
      for_each_stmt(body, [&](const Stmt& stmt) {
        const bool is_minor =
            stmt.as<Let>() != nullptr || stmt.as<Allocate>() != nullptr || stmt.as<Require>() != nullptr;
        if (is_minor != wants_lets) return;
        Origin& known = origins_[stmt.where().line];
        const bool has_body = stmt.as<For>() != nullptr || stmt.as<If>() != nullptr || stmt.as<GpuRegion>() != nullptr;
        if (!known || (has_body && with_body_.insert(stmt.where().line).second)) known = stmt.origin();
        if (has_body) with_body_.insert(stmt.where().line);
      });
    }
  }

  std::shared_ptr<const Listing> listing_of(const PrintedFunction& printed) {
    using Role = ListingLine::Role;
    Listing listing{printed.text};
    std::vector<Origin> open;
    size_t offset = 0;
    for (const SourceRange& where : printed.lines) {
      const size_t length = printed.text.find('\n', offset) - offset;
      const std::string_view text = std::string_view(printed.text).substr(offset, length);
      const size_t indent = std::min(text.find_first_not_of(' '), text.size());
      const size_t depth = indent / 2;
      ListingLine line{Role::Header, nullptr, static_cast<int>(depth), offset, length};
      if (where.known()) {
        Origin& origin = origins_[where.line];
        if (!origin) origin = source_origin(where);
        open.resize(depth + 1);
        line.origin = open[depth] = origin;
        line.role = Role::Statement;
      } else if (depth < open.size() && open[depth] && indent < text.size()) {
        line.origin = open[depth];
        line.role = text[indent] == '}' && !text.ends_with('{') ? Role::Close : Role::Else;
      }
      listing.lines.push_back(std::move(line));
      offset += length + 1;
    }
    return std::make_shared<const Listing>(std::move(listing));
  }

 private:
  std::map<int, Origin> origins_;
  std::set<int> with_body_;
};

}  // namespace
}  // namespace ml

MlirFunction read_mlir(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice) {
  MlirFunction function;
  const ml::Module module = ml::parse(source, options.function, choice, function.remarks);
  ml::Imported imported = ml::import_with_defaults(module, options);
  function.program = std::move(imported.program);
  function.remarks.insert(function.remarks.end(), imported.remarks.begin(), imported.remarks.end());
  ml::mark_overwritten(function.program);
  ml::ListingMaker maker(function.program.body);
  for (const ml::PrintedFunction& printed : module.printed) function.program.mlir.push_back(maker.listing_of(printed));
  return function;
}

}  // namespace stepwell
