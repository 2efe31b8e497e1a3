#pragma once

#include <string>

#include "passes/compile.h"

namespace stepwell {

/// Two folded producers in a row, of which only the second is read by the output.
inline const std::string async_chain = R"(input in: i32[20, 42];
output out[20, 40];
a(x, y) = in(x, y) * 2;
b(x, y) = a(x, y) + a(x, y + 1);
out(x, y) = b(x, y) - b(x, y + 1) * 3;
a.store_root().compute_at(out, y).fold_storage(y, 4).async();
b.store_root().compute_at(out, y).fold_storage(y, 4).async();
)";

/// A fork in each iteration of a parallel loop, with a parallel loop in its producer.
inline const std::string forks_in_strips = R"(input in: i32[16, 26];
output out[16, 24];
a(x, y) = in(x, y) * 2;
out(x, y) = a(x, y) + a(x, y + 2);
out.split(y, yo, yi, 6).parallel(yo);
a.store_at(out, yo).compute_at(out, yi).parallel(x, 4).async();
)";

/// Each side waits for the other before it would release it. The acquires are on lines 6 and 7.
inline const std::string deadlocked = R"(stepwell-loop 1 next lower-tasks
output out: i32[2]
semaphore left = 0
semaphore right = 0
fork {
  task one { acquire left(1) out[0] = 1 release right(1) }
  task two { acquire right(2) out[1] = 2 release left(1) }
}
)";

/// The producer fails on line 9, in its sixth step, while the consumer waits for it.
inline const std::string failing_producer = R"(stepwell-loop 1 next lower-tasks
output out: i32[9]
alloc slot: i32[1]
semaphore ready = 0
semaphore free = 1
fork {
  task producer { for i in 0..9 {
    acquire free(1)
    for j in 0..4 on cores { require i*j != 15, "step {} cannot go on", i }
    slot[0] = i
    release ready(1)
  } }
  task consumer { for i in 0..9 { acquire ready(1) out[i] = slot[0] release free(1) } }
}
)";

inline Trace from_loop_text(const std::string& text) {
  return compile(SourceFile::from_text("test.loop", text), {});
}

}  // namespace stepwell
