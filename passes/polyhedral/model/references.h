#pragma once

#include "passes/polyhedral/model/scop.h"

namespace stepwell::poly {

/// The arrays of a region, which enter the scop when they are first asked for.
class Storage {
 public:
  Storage(Scop& scop, const Program& program, const Block& region);

  /// An allocation of the region, inside these loops, that several statements use.
  void declare(const Stmt& allocation, const std::vector<int>& loops);
  /// -1 for a buffer that lives within one statement.
  int array_for(const Buffer& buffer);
  [[nodiscard]] bool is_scalar(const Buffer& buffer) const;
  [[nodiscard]] bool is_used_outside(const Buffer& buffer) const {
    return read_outside_.contains(buffer) || written_outside_.contains(buffer);
  }

 private:
  Scop& scop_;
  std::unordered_map<Buffer, Array> known_;
  std::unordered_map<Buffer, int> indices_;
  std::unordered_set<Buffer> read_outside_;
  std::unordered_set<Buffer> written_outside_;
};

/// Fills in the references of the scop's statements, and puts their placeholders in the bodies.
void find_references(Scop& scop, Storage& storage, std::vector<Remark>& remarks);

/// "A[i][k]", from indices in the IR's order.
std::string c_text(const Buffer& buffer, Exprs indices);

}  // namespace stepwell::poly
