// Uses only the installed headers. What compiles and passes here is a promise to other programs.

#include <gmock/gmock.h>
#include <stepwell/compiler.h>

namespace {

using namespace stepwell::api;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* samples = STEPWELL_SOURCE_DIR "/samples/";
constexpr const char* split_loops = STEPWELL_BINARY_DIR "/tests/api/split_loops.so";

constexpr const char* doubling = R"(stepwell-loop 1 next simplify
param n: i32 = 10
input a: f32[n]
output b: f32[n]
alloc twice: f32[n]
for i in 0..n {
  let x = a[i]
  if x < 0.5f {
    twice[i] = x*2.0f
  } else {
    twice[i] = x + x
  }
}
for j in 0..n {
  b[j] = twice[j]
}
)";

Lowering lower_sample(const std::string& name, const Options& options = {}) {
  return Lowering::of_file(samples + name, options);
}

Lowering with_pass(const Pass::Function& run) {
  return Lowering::of_text("a.loop", doubling, Options().pass(Pass("mine", "simplify", run)));
}

std::vector<std::string> texts(const std::vector<Message>& messages) {
  std::vector<std::string> all(messages.size());
  std::ranges::transform(messages, all.begin(), &Message::text);
  return all;
}

template <class Action>
void expect_error(Action action, const std::string& text) {
  EXPECT_THAT(action, ThrowsMessage<Error>(HasSubstr(text)));
}

TEST(Api, LowersEachLanguageToPtx) {
  for (const char* sample : {"blur.pipe", "wavefront.c", "affine_blur.mlir"}) {
    const Lowering lowering = lower_sample(sample, Options().architecture("sm_80"));
    EXPECT_FALSE(lowering.error()) << lowering.error()->printed();
    EXPECT_THAT(lowering.ptx(), HasSubstr(".target sm_80"));
    EXPECT_THAT(lowering.text("outline-kernels"), HasSubstr("launch "));
    EXPECT_TRUE(lowering.changed("outline-kernels"));
    EXPECT_EQ(lowering.bodies("outline-kernels").size(), 2);
  }
}

TEST(Api, OptionsAreThoseOfTheCommandLine) {
  const Options small = Options().set("steps", "2").option("tile.sizes", "16").function("heat");
  const Lowering lowering = lower_sample("heat_steps.c", small);
  EXPECT_THAT(lowering.text("generate-loops"), HasSubstr("steps: i32 = 2"));
  EXPECT_THAT(lowering.text("generate-loops"), HasSubstr("f32[18, 18]"));
  EXPECT_EQ(lowering.check().verdict(), "ok");

  const Check racy = lower_sample("heat_steps.c", small.skip("insert-barriers")).check();
  EXPECT_EQ(racy.verdict(), "fault");
  EXPECT_EQ(racy.first_bad_pass(), "fuse-threads");
  EXPECT_THAT(texts(racy.findings()), Contains(HasSubstr("race")));
}

TEST(Api, ErrorsHaveTheirPlace) {
  expect_error([] { Lowering::of_text("a.pipe", "output out[4];\nout(x) = y;"); }, "a.pipe:2:10: error:");
  EXPECT_THAT([] { lower_sample("missing.pipe"); }, testing::Throws<Error>(testing::Property(&Error::kind, "refused")));
  expect_error([] { return Options().architecture("sm_1"); }, "sm_1");
  expect_error([] { return lower_sample("blur.pipe").text("unrol"); }, "unroll");
}

TEST(Api, StatementsShowTheirParts) {
  const Block body = Lowering::of_text("a.loop", doubling).bodies("source")[0];
  const Allocation allocation = body.at(0).as<Allocation>().value();
  EXPECT_EQ(allocation.buffer().name() + allocation.buffer().element_type() + allocation.memory(), "twicef32alloc");
  const Loop loop = body.at(1).as<Loop>().value();
  EXPECT_EQ(loop.kind() + loop.var().name() + loop.var().type(), "serialii32");
  EXPECT_EQ(loop.line(), 6);
  EXPECT_EQ(loop.begin().as_integer(), 0);
  EXPECT_TRUE(loop.end().equals(allocation.extents().at(0)));
  EXPECT_EQ(allocation.begins().at(0).as_integer(), 0);
  EXPECT_FALSE(loop.as<Store>());

  const Let let = loop.body().at(0).as<Let>().value();
  EXPECT_EQ(let.value().loaded_buffer().value().name(), "a");
  EXPECT_TRUE(let.value().reads_memory() && let.value().uses(loop.var()));
  const Branch branch = loop.body().at(1).as<Branch>().value();
  EXPECT_EQ(branch.condition().operation() + branch.condition().type(), "<bool");
  EXPECT_EQ(branch.condition().operands().at(0).as_var(), let.var());
  EXPECT_EQ(branch.condition().operands().at(1).as_real(), 0.5);
  const Store store = branch.else_body().at(0).as<Store>().value();
  EXPECT_EQ(store.buffer(), allocation.buffer());
  EXPECT_EQ(store.indices().at(0).text() + store.value().text() + store.atomic_operation(), "ix + x");
  EXPECT_EQ(store.expressions().size(), 2);

  const Branch swapped = branch.with_bodies({branch.else_body(), branch.then_body()}).as<Branch>().value();
  EXPECT_EQ(swapped.bodies().at(0).at(0).line(), store.line());
  expect_error([&] { return branch.with_bodies({}); }, "has 2 bodies, not 0");

  std::vector<std::string> accesses;
  for_each_access({body[2]}, [&](const Stmt&, const Buffer& buffer, bool is_write) {
    accesses.push_back((is_write ? "write " : "read ") + buffer.name());
  });
  EXPECT_THAT(accesses, ElementsAre("read twice", "write b"));
}

TEST(Api, CopiesAndLaunchesAreAccessesAndAStoreStaysAtomic) {
  const std::vector<Block> bodies = lower_sample("histogram.pipe").bodies("insert-copies");
  std::set<std::string> written;
  for_each_access(bodies[0], [&](const Stmt&, const Buffer& buffer, bool is_write) {
    if (is_write) written.insert(buffer.name());
  });
  EXPECT_THAT(written, testing::IsSupersetOf({"bins", "bins.dev"}));
  std::set<std::string> operations;
  for_each_statement(bodies.back(), [&](const Stmt& stmt) {
    if (const std::optional<Store> store = stmt.as<Store>())
      operations.insert(store->with(store->buffer(), {0}, store->value()).atomic_operation());
  });
  EXPECT_THAT(operations, Contains("+"));
}

TEST(Api, BuildersCheckTheirOperands) {
  const Var x("x");
  EXPECT_EQ(simplify((x + 3) * 2 - x - x).text(), "6");
  EXPECT_EQ(operate("select", {operate("<", {x % 2, x / 2}), operate("-", {x}), operate("min", {x, 1})}).text(),
            "select(x % 2 < x/2, -x, min(x, 1))");
  EXPECT_EQ((cast("f32", x) * constant("f32", "0.5")).type(), "f32");
  EXPECT_NE(x, Var("x"));
  EXPECT_TRUE(operate((x + 1).operation(), (x + size_t{1}).operands()).equals(x + 1));
  expect_error([&] { return x + (int64_t{1} << 31); }, "not a value of type i32");
  static_assert(!std::is_convertible_v<double, Expr> && !std::is_convertible_v<bool, Expr>);
  expect_error([&] { return x + constant("f32", "1"); }, "x is i32 and 1.0f is f32");
  expect_error([&] { return operate("sqrt", {x}); }, "not defined on i32");
  expect_error([&] { return operate("min", {}); }, "with 0 operands");
  expect_error([&] { return operate("select", {x, x, x}); }, "needs a bool");
  expect_error([] { return constant("u8", "256"); }, "not a value of type u8");
  expect_error([] { return Buffer("b", "float"); }, "no type 'float'");
}

TEST(AddedPass, BuildsEveryKindOfStatement) {
  const Lowering lowering = with_pass([](const Block& body, const Context& context) {
    return rewrite_statements(body, [&](const Stmt& stmt) -> Block {
      const std::optional<Store> store = stmt.as<Store>();
      if (!store || store->buffer().name() != "b") return {stmt};
      const Buffer cells("cells", "f32");
      const Var value("value", "f32");
      const Var k("k");
      context.warn(stmt, "a detour on " + context.architecture());
      return {context.allocation(stmt, cells, {2}), context.let(stmt, value, store->value()),
              context.loop(stmt, k, 0, 2,
                           {context.branch(stmt, operate("==", {k, 1}), {context.store(stmt, cells, {k}, value)})}),
              context.store(stmt, store->buffer(), store->indices(), load(cells, {1}))};
    });
  });
  EXPECT_THAT(lowering.text("mine"), HasSubstr("b[j] = cells[1]"));
  EXPECT_THAT(texts(lowering.remarks("mine")), ElementsAre("a detour on sm_90"));
  EXPECT_EQ(lowering.remarks("mine").at(0).severity(), "warning");
  EXPECT_EQ(lowering.remarks("mine").at(0).line(), 15);
  EXPECT_EQ(lowering.check().verdict(), "ok");
}

TEST(AddedPass, ThatTouchesNothingChangesNothing) {
  EXPECT_FALSE(with_pass([](const Block& body, const Context&) {
                 return rewrite_expressions(body, [](const Expr& node) { return node; });
               }).changed("mine"));
}

TEST(AddedPass, IsBlamedForAWrongResult) {
  const Check check = with_pass([](const Block& body, const Context&) {
                        return rewrite_expressions(
                            body, [](const Expr& node) { return node.as_real() == 2 ? constant("f32", "3") : node; });
                      }).check();
  EXPECT_EQ(check.verdict() + " " + check.first_bad_pass(), "fault mine");
}

TEST(AddedPass, IsBlamedForAnInvalidResultAndForWhatItThrows) {
  const auto error_of = [](const Pass::Function& run) { return with_pass(run).error().value().printed(); };
  EXPECT_THAT(error_of([](const Block& body, const Context&) { return Block{body[1]}; }),
              HasSubstr("the added pass mine failed: its result is not valid"));
  EXPECT_THAT(error_of([](const Block& body, const Context&) { return Block{body.at(9)}; }),
              HasSubstr("the added pass mine failed"));
  EXPECT_THAT(error_of([](const Block&, const Context&) -> Block { throw 1; }), HasSubstr("not a std::exception"));
  EXPECT_THAT(error_of([](const Block& body, const Context& context) {
                return context.option("size").empty() ? body : Block();
              }),
              HasSubstr("no option 'size'"));
  EXPECT_THAT(error_of([](const Block& body, const Context&) {
                return rewrite_expressions(body, [](const Expr&) { return 1; });
              }),
              HasSubstr("cannot replace"));
  EXPECT_THAT(
      error_of([](const Block& body, const Context& context) -> Block { context.refuse(body[1], "not this loop"); }),
      HasSubstr("a.loop:6:1: error: not this loop"));
}

TEST(AddedPass, CanDoTheWorkOfOneThatIsSkipped) {
  const Pass barriers("my-barriers", "insert-barriers", [](const Block& body, const Context& context) {
    return rewrite_statements(body, [&](const Stmt& stmt) -> Block {
      const std::optional<Loop> loop = stmt.as<Loop>();
      return loop && loop->kind() == "thread.y" ? Block{stmt, context.barrier(stmt)} : Block{stmt};
    });
  });
  const Lowering lowering =
      lower_sample("heat_steps.c", Options().set("steps", "1").skip("insert-barriers").pass(barriers));
  int count = 0;
  for_each_statement(lowering.bodies("my-barriers")[0], [&](const Stmt& stmt) { count += stmt.as<Barrier>() ? 1 : 0; });
  EXPECT_EQ(count, 3);
  EXPECT_THAT(texts(lowering.remarks("insert-barriers")), testing::IsEmpty());
  EXPECT_EQ(lowering.check().verdict(), "ok");
}

TEST(AddedPass, NeedsANameOfItsOwnAndAPlaceWhereItsResultIsKept) {
  const auto add = [](const char* name, const char* after) {
    return [=] {
      lower_sample("blur.pipe",
                   Options().pass(Pass(name, after, [](const Block& body, const Context&) { return body; })));
    };
  };
  expect_error(add("unroll", "simplify"), "already a pass named unroll");
  expect_error(add("my.pass", "simplify"), "cannot be the name");
  expect_error(add("mine", "unrol"), "did you mean 'unroll'");
  expect_error(add("mine", "build-loops"), "after infer-bounds");
  expect_error(add("mine", "tile"), "after generate-loops");
  expect_error(add("mine", "linalg-to-loops"), "after import-mlir");
}

TEST(AddedPass, MayFollowAnyPassFromThereOnAndLoweringResumesAtIt) {
  const auto copy = [](const Block& body, const Context&) { return body.empty() ? body : clone(body); };
  for (const auto& [sample, earliest] : {std::pair("matmul.pipe", "infer-bounds"),
                                         {"wavefront.c", "generate-loops"},
                                         {"min_tiles.mlir", "import-mlir"}}) {
    const Lowering plain = lower_sample(sample);
    const std::vector<std::string> passes = plain.snapshots();
    for (auto after = std::ranges::find(passes, earliest); after != passes.end(); ++after) {
      SCOPED_TRACE(sample + (" after " + *after));
      const Options options = Options().pass(Pass("mine", *after, copy));
      const Lowering lowering = lower_sample(sample, options);
      ASSERT_FALSE(lowering.error()) << lowering.error()->printed();
      EXPECT_EQ(lowering.text(passes.back()).substr(lowering.text(passes.back()).find('\n')),
                plain.text(passes.back()).substr(plain.text(passes.back()).find('\n')));
      const Lowering resumed = Lowering::of_text("a.loop", lowering.text(*after), options);
      EXPECT_FALSE(resumed.error()) << resumed.error()->printed();
      EXPECT_EQ(resumed.snapshots().at(1), "mine");
    }
  }
}

TEST(Plugin, IsLoadedByAProgramThatUsesTheLibrary) {
  const Lowering lowering =
      Lowering::of_text("a.loop", doubling, Options().plugin(split_loops).option("split-loops.factor", "2"));
  EXPECT_THAT(texts(lowering.remarks("split-loops")), Contains("j runs 2 iterations at a time"));
  EXPECT_EQ(lowering.check().verdict(), "ok");
  expect_error([] { return Options().plugin(STEPWELL_BINARY_DIR "/bin/stepwell-mlir.so"); }, "is not a plugin");
  expect_error([] { return Options().plugin("libm.so.6"); }, "cannot load the plugin");
}

}  // namespace
