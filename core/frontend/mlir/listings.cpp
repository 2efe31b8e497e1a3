#include "core/frontend/mlir/listings.h"

#include <algorithm>
#include <set>

#include "core/ir/printer.h"
#include "core/ir/traverse.h"

namespace stepwell::ml {
namespace {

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
        const bool is_first_with_body = has_body && with_body_.insert(stmt.where().line).second;
        if (!known || is_first_with_body) known = stmt.origin();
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

std::vector<std::shared_ptr<const Listing>> listings_of(const Module& module, const Block& body) {
  ListingMaker maker(body);
  std::vector<std::shared_ptr<const Listing>> listings;
  listings.reserve(module.printed.size());
  for (const PrintedFunction& printed : module.printed) listings.push_back(maker.listing_of(printed));
  return listings;
}

}  // namespace stepwell::ml
