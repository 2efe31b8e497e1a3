#pragma once

// A hazard is a pair of accesses by different threads that may touch the same bytes, one of them a write.

#include <vector>

#include "passes/gpu/barriers/accesses.h"

namespace stepwell::barriers {

/// How two accesses to overlapping storage stand to each other, from the most harmless.
enum class Relation { Unrelated, Disjoint, Commuting, SameValue, SameThread, Hazard };

/// `loop` is the point of the loop in different iterations of which they happen, or null.
Relation relate(const Accesses& accesses, const Access& earlier, const Access& later, const Point* loop);

/// Each way to make the journey must pass a barrier with the fence.
struct Need {
  Journey journey;
  Fence fence = Fence::Shared;
  /// Null where there were too many stages to compare.
  const Access* earlier = nullptr;
  const Access* later = nullptr;
};

/// Why a stage need not wait for the one before it.
struct Clearance {
  Relation relation = Relation::Unrelated;
  const Storage* storage = nullptr;
};

struct Hazards {
  /// Meeting these meets all. A hazard is left out if its journey takes in the whole of another's.
  std::vector<Need> needs;
  /// For each stage.
  std::vector<Clearance> clearances;
};

Hazards find_hazards(const Flow& flow, const Accesses& accesses);

}  // namespace stepwell::barriers
