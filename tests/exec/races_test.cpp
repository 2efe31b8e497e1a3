#include <algorithm>
#include <map>
#include <random>

#include "tests/exec/helpers.h"

namespace stepwell::testing {
namespace {

/// The findings for one block of four threads that run `body`, which starts on line 8.
std::string in_block(const std::string& body) {
  return checked(
      "\ninout g: i32[8]\ngpu k block(4, 1, 1) shared(16) {\nfor b in 0..1 on block.x {\n"
      "shared s: i32[4] at 0\nshared alias: i16[8] at 0\nthreads(t < 4) {\n" +
      body + "\n}\n}\n}");
}

TEST(Races, AMissingBarrierIsARaceThoughLockstepHidesIt) {
  EXPECT_EQ(
      in_block("s[t] = t\ng[t] = s[(t + 1)%4]"),
      "line 9: race ×4: thread 0 reads s[1] on line 9 while thread 1 writes it on line 8; no barrier between them\n");
  EXPECT_EQ(in_block("s[t] = t\nbarrier shared\ng[t] = s[(t + 1)%4]"), "");
  EXPECT_EQ(in_block("s[t] = t\ng[t] = s[t]"), "");
}

TEST(Races, ABarrierOrdersOnlyTheMemoryItFences) {
  EXPECT_TRUE(mentions(in_block("s[t] = t\nbarrier global\ng[t] = s[3 - t]"), "race ×4: thread 0 reads s[3]"));
  EXPECT_TRUE(mentions(in_block("g[t] = t\nbarrier shared\ns[t] = g[3 - t]"), "race ×4: thread 0 reads g[3]"));
  EXPECT_EQ(in_block("g[t] = t\nbarrier global\ns[t] = g[3 - t]"), "");
}

TEST(Races, ALoopNeedsABarrierOnItsBackEdge) {
  const std::string loop = "for i in 0..2 {\ns[t] = i\nbarrier shared\ng[t] = s[3 - t]\n";
  EXPECT_TRUE(mentions(in_block(loop + "}"), "thread 0 writes s[0] on line 9 while thread 3 reads it on line 11"));
  EXPECT_EQ(in_block(loop + "barrier shared\n}"), "");
}

TEST(Races, TheLastOfManyReadersStillRacesWithTheOthers) {
  for (const char* writer : {"0", "3"}) {
    EXPECT_TRUE(mentions(in_block(fmt::format("s[t] = g[7]\nif t == {} {{\ng[7] = 1\n}}", writer)),
                         fmt::format("race ×1: thread {} writes g[7]", writer)));
  }
}

TEST(Races, AWriteRacesWithAReadHoweverManyCameBetween) {
  for (const int between : {0, 255, 600}) {
    const std::string reads =
        fmt::format("s[t] = t\nbarrier shared\nlet first = s[3 - t]\nfor i in 0..{} {{\nlet own = s[t]\n}}\n", between);
    EXPECT_TRUE(mentions(in_block(reads + "s[t] = 0"), "reads it on line 10")) << between;
    EXPECT_EQ(in_block(reads + "barrier shared\ns[t] = 0"), "") << between;
  }
}

TEST(Races, BuffersThatShareBytesRace) {
  const std::string first = "s[t] = t\nbarrier shared\ng[t] = s[t]\n";
  EXPECT_TRUE(mentions(in_block(first + "alias[7 - 2*t] = 0i16"),
                       "writes alias[7] on line 11 while thread 3 reads the same bytes as s[3] on line 10"));
  EXPECT_EQ(in_block(first + "alias[2*t + 1] = 0i16"), "");
  EXPECT_EQ(in_block(first + "barrier shared\nalias[7 - 2*t] = 0i16"), "");
}

TEST(Races, StoringTheSameValueIsANoteUnlessItIsRead) {
  EXPECT_EQ(in_block("g[0] = 5"),
            "line 8: note race ×3: thread 1 writes g[0] on line 8 while thread 0 writes it on line 8; both store the "
            "same value\n");
  EXPECT_TRUE(mentions(in_block("g[0] = t/3"), "line 8: race ×1"));
  EXPECT_TRUE(mentions(in_block("g[0] = g[0] + 1"), "line 8: race ×4"));
  for (const char* reader : {"0", "3"}) {
    EXPECT_TRUE(
        mentions(in_block(fmt::format("g[0] = 5\nif t == {} {{\ns[0] = g[0]\n}}", reader)), "line 10: race ×1"));
  }
}

TEST(Races, EqualStoresAreNoExcuseAfterADifferentOneInEitherOrder) {
  const std::string twice = "if t == 0 {\ns[0] = 1\ns[0] = 2\n}\n";
  const std::string once = "if t == 1 {\ns[0] = 2\n}\n";
  EXPECT_TRUE(mentions(in_block(twice + once), ": race ×1"));
  EXPECT_TRUE(mentions(in_block(once + twice), ": race ×1"));
  EXPECT_TRUE(mentions(in_block("if t == 0 {\ns[0] = 1\n}\nbarrier shared\ns[0] = 2"), ": note race ×3"));
  for (const int block : {0, 1}) {
    const std::string text =
        "\ninout g: i32[1]\nfor b in 0..2 on block.x {{\nif b == {} {{\ng[0] = 1\n}}\ng[0] = 2\n}}";
    EXPECT_TRUE(mentions(checked(fmt::format(fmt::runtime(text), block)), ": race ×1")) << block;
  }
}

TEST(Races, NoBarrierOrdersBlocksButLaunchesAreOrdered) {
  const std::string kernel =
      "\ninout g: i32[3]\nkernel k(n: i32, p: i32[]) block(1, 1, 1) {\n"
      "let v = p[n + block.x + 1]\nbarrier shared global\np[n + block.x] = v\n}\n";
  EXPECT_EQ(checked(kernel + "launch k(0, g) grid(2, 1, 1) block(1, 1, 1) shared(0)"),
            "line 6: race ×1: thread 0 of block 1 writes p[1] on line 6 while thread 0 of block 0 reads it on line 4; "
            "nothing "
            "orders one block against another\n");
  EXPECT_EQ(checked(kernel + "for n in 0..2 {\nlaunch k(n, g) grid(1, 1, 1) block(1, 1, 1) shared(0)\n}"), "");
}

TEST(Races, NameTheThreadOfAnEarlierBlockWhateverItsLoopsWere) {
  const std::string head = "\ninout g: i32[99]\nfor b in 0..2 on block.x {\n";
  EXPECT_TRUE(mentions(checked(head + "for y in 0..3 on thread.y {\nfor x in 0..5 - 3*b on thread.x {\n"
                                      "g[14*b + 5*y + x] = b\n}\n}\n}"),
                       "thread (0,0) of block 1 writes g[14] on line 6 while thread (4,2) of block 0 writes it"));
  EXPECT_TRUE(mentions(checked(head + "for x in 0..4 on thread.x {\ng[4*b + x] = 1\n}\ng[4*b + 4] = 2\n}"),
                       "while block 0 writes it on line 7"));
}

TEST(Races, SharedMemoryStartsUnwrittenInEachBlock) {
  for (const char* place : {"", " at 0"}) {
    EXPECT_EQ(
        checked(fmt::format("\ninout g: i32[2]\ngpu k shared(4) {{\nfor b in 0..2 on block.x {{\nshared s: i32[1]{}\n"
                            "if b == 0 {{\ns[0] = 1\n}}\ng[b] = s[0]\n}}\n}}",
                            place)),
        "line 9: uninitialized ×1: s[0] is read by block 1, but has not been written\n");
  }
}

TEST(Races, ThreadsFarApartInALongLoopRace) {
  EXPECT_TRUE(mentions(checked("\ninout g: i32[3000]\nfor t in 0..3001 on thread.x {\ng[t%3000] = t\n}"),
                       "race ×1: thread 3000 writes g[0] on line 4 while thread 0 writes it"));
}

TEST(Races, BetweenFarBlocksAreTheSameOnAnyNumberOfCores) {
  // Only the first and the last of many blocks meet.
  const std::string text =
      "\ninout g: i32[1280000]\nfor b in 0..5001 on block.x {\nfor t in 0..256 on thread.x {\n"
      "g[(b*256 + t)%1280000] = b\n}\n}";
  for (const int workers : {1, 2, 7}) {
    EXPECT_EQ(listed(run_loop(text, {.workers = workers}).findings),
              "line 5: race ×256: thread 0 of block 5000 writes g[0] on line 5 while thread 0 of block 0 writes it on "
              "line 5; "
              "nothing orders one block against another\n");
  }
}

TEST(Races, NeedLittleMemoryWhereThereAreNone) {
  const auto run = [](int modulus) {
    return run_loop(
        fmt::format("\ninout g: i32[256000]\nfor b in 0..1000 on block.x {{\nfor t in 0..256 on thread.x {{\n"
                    "g[(b*256 + t)%{0}] = g[(b*256 + t)%{0}] + 1\n}}\n}}",
                    modulus),
        {.budget = {.memory_bytes = 5 << 20}, .workers = 2});
  };
  EXPECT_EQ(listed(run(256000).findings), "");
  EXPECT_EQ(error_of([&] { run(255999); }).kind, ErrorKind::Budget) << "a suspicion that is not settled must not pass";
}

TEST(Races, WithManyBarriersBetweenThemAreStillToldFromOrderedAccesses) {
  const std::string waits = "g[t] = t\nfor i in 0..32768 {\nbarrier global\n}\n";
  EXPECT_EQ(in_block(waits + "s[t] = g[3 - t]"), "");
  EXPECT_TRUE(mentions(in_block(waits + "g[t] = 1\ns[t] = g[3 - t]"), "race ×4"));
}

TEST(Bounds, AStrayAccessNamesTheNeighbourThatItWouldHit) {
  EXPECT_EQ(checked("\ninout g: i32[1]\ngpu k shared(32) {\nfor b in 0..1 on block.x {\nshared a: i32[4] at 0\n"
                    "shared c: i32[4] at 16\na[5] = 1\n}\n}"),
            "line 7: out-of-bounds ×1: a[5] is written by block 0, outside a[0..4] and in the bytes of c\n");
}

TEST(Barriers, MustBeReachedByAllThreadsTogether) {
  EXPECT_EQ(
      in_block("if t != 2 {\nbarrier shared\n}"),
      "line 9: divergent-barrier ×1: only 3 of 4 threads reach this barrier together; thread 2 of block 0 does not\n");
  EXPECT_TRUE(mentions(in_block("for i in 0..t/3 + 1 {\nbarrier shared\n}"), "only 1 of 4"));
  EXPECT_EQ(in_block("if t < 4 {\nbarrier shared\n}\nif t > 4 {\nbarrier shared\n}"), "");
}

/// A random nest of parallel and serial loops around a few accesses, and the answer by comparing every pair of them.
class RandomNest {
 public:
  explicit RandomNest(unsigned seed) : random_(seed), body_(make_body(0, 0)) {}

  [[nodiscard]] std::string text() const {
    return "\ninout g: i32[999]\nfor b in 0..1 on block.z {\n" + text(body_, 0) + "}";
  }

  bool has_race() {
    run(body_, {}, {});
    for (const Access& a : accesses_) {
      for (const Access& b : accesses_) {
        if (a.element != b.element || !a.is_store) continue;
        const auto [at_a, at_b] = std::ranges::mismatch(a.path, b.path);
        if (at_a != a.path.end() && at_b != b.path.end() && at_a->first == at_b->first) return true;
      }
    }
    return false;
  }

 private:
  struct Node {
    /// A loop if `extent` is not 0.
    int extent = 0;
    std::string placement;
    std::vector<Node> body;
    bool is_store = false;
    /// By enclosing loop: the weight of its index in the element, and the index it must have, or -1.
    std::vector<int> weights;
    std::vector<int> only;
  };
  /// By enclosing parallel loop: which execution of it, and which iteration.
  using Path = std::vector<std::pair<int, int>>;
  struct Access {
    int element = 0;
    bool is_store = false;
    Path path;
  };

  int below(int limit) { return static_cast<int>(random_() % limit); }

  std::vector<Node> make_body(int depth, int thread_depth) {
    std::vector<Node> body(1 + below(3));
    for (Node& node : body) {
      if (depth < 4 && below(5) >= depth) {
        const int kind = below(6);
        node.extent = 2 + below(2);
        node.placement = kind == 0 ? "" : kind <= 2 && thread_depth == 0 ? "on block.x" : "on thread.x";
        node.body = make_body(depth + 1, thread_depth + (node.placement == "on thread.x" ? 1 : 0));
        continue;
      }
      node.is_store = below(4) == 0;
      for (int level = 0, weight = 1; level < depth; ++level, weight *= 3) {
        node.weights.push_back(below(node.is_store ? 20 : 5) == 0 ? 0 : weight);
        node.only.push_back(below(node.is_store ? 2 : 4) == 0 ? below(3) : -1);
      }
    }
    return body;
  }

  static std::string text(const std::vector<Node>& body, int depth) {
    std::string result;
    for (const Node& node : body) {
      if (node.extent > 0) {
        result += fmt::format("for v{} in 0..{} {} {{\n{}}}\n", depth, node.extent, node.placement,
                              text(node.body, depth + 1));
        continue;
      }
      std::string index = "0";
      std::string condition = "true";
      for (int level = 0; level < depth; ++level) {
        index += fmt::format(" + v{}*{}", level, node.weights[level]);
        if (node.only[level] >= 0) condition += fmt::format(" && v{} == {}", level, node.only[level]);
      }
      result += fmt::format("if {} {{\n{}\n}}\n", condition,
                            node.is_store ? "g[" + index + "] = 1" : "let x = g[" + index + "]");
    }
    return result;
  }

  void run(const std::vector<Node>& body, const std::vector<int>& indices, const Path& path) {
    for (const Node& node : body) {
      const int execution = ++executions_;
      for (int i = 0; i < node.extent; ++i) {
        std::vector<int> inner_indices = indices;
        inner_indices.push_back(i);
        Path inner_path = path;
        if (!node.placement.empty()) inner_path.emplace_back(execution, i);
        run(node.body, inner_indices, inner_path);
      }
      bool happens = node.extent == 0;
      int element = 0;
      for (size_t level = 0; level < node.weights.size(); ++level) {
        happens = happens && (node.only[level] < 0 || node.only[level] == indices[level]);
        element += node.weights[level] * indices[level];
      }
      if (happens) accesses_.push_back({element, node.is_store, path});
    }
  }

  std::mt19937 random_;
  std::vector<Node> body_;
  std::vector<Access> accesses_;
  int executions_ = 0;
};

TEST(Races, AreFoundExactlyWhereComparingAllPairsFindsThem) {
  std::map<bool, int> seen;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    RandomNest nest(seed);
    const bool has_race = nest.has_race();
    ++seen[has_race];
    ASSERT_EQ(!checked(nest.text()).empty(), has_race) << nest.text();
  }
  EXPECT_GT(seen[true], 200);
  EXPECT_GT(seen[false], 200);
}

}  // namespace
}  // namespace stepwell::testing
