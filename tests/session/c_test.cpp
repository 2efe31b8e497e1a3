// The session on a C file.

#include <future>

#include "tests/session/fixture.h"
#include "views/passes/kernel_sizes_model.h"

namespace stepwell {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view two_functions = R"(void clear(int n, float a[n]) { for (int i = 0; i < n; i++) a[i] = 0; }
void twice(float b[N]) { for (int i = 0; i < N; i++) b[i] *= 2; }
)";

class CSession : public SessionTest {
 protected:
  void SetUp() override {
    session.open({path_of("two.c"), std::string(two_functions)}, {.definitions = {"N=50"}});
    settle();
  }
  void edit_c(std::string text) {
    session.edit({path_of("two.c"), std::move(text)});
    settle();
  }
};

TEST_F(CSession, AnotherFunctionDropsTheValuesAndKeepsTheDefinitions) {
  EXPECT_THAT(session.functions(), ElementsAre("clear", "twice"));
  EXPECT_EQ(session.function(), "clear");
  session.set_value("n", "7");
  session.set_c_options({.definitions = {"N=50"}, .function = "twice"});
  settle();
  ASSERT_FALSE(session.failure());
  EXPECT_THAT(session.overrides(), IsEmpty());
  EXPECT_THAT(session.snapshot()->listing().text, HasSubstr("b: f32[50]"));

  session.reset_options();
  settle();
  EXPECT_THAT(session.snapshot()->listing().text, HasSubstr("b: f32[50]"));
}

TEST_F(CSession, TheFunctionsOutlastASyntaxErrorAndFollowARenaming) {
  session.set_c_options({.definitions = {"N=50"}, .function = "twice"});
  settle();
  edit_c(replaced(two_functions, "*= 2", "*="));
  EXPECT_TRUE(session.stale());
  EXPECT_THAT(session.functions(), ElementsAre("clear", "twice"));

  edit_c(replaced(two_functions, "twice", "doubled"));
  ASSERT_TRUE(session.failure());
  EXPECT_THAT(session.failure()->what(), HasSubstr("twice"));
  EXPECT_THAT(session.functions(), ElementsAre("clear", "doubled"));
}

TEST_F(CSession, TheCursorCanStandOnThePassThatRefusedAnOption) {
  session.go_to_pass("tile");
  session.set_pass_option("tile.sizes", "wide");
  settle();
  ASSERT_NE(session.failed_pass(), nullptr);
  EXPECT_EQ(session.pass()->name, "tile");
  EXPECT_EQ(session.snapshot()->name, "schedule");
  session.step(1);
  EXPECT_EQ(session.pass()->name, "tile");

  session.set_pass_option("tile.sizes", "8");
  settle();
  EXPECT_EQ(session.snapshot()->name, "tile");
  EXPECT_EQ(sizes_in_use(*session.trace()).at(0).tile, "8");
}

TEST_F(CSession, TheLastTraceCanBeBrowsedWhileTheNextIsCompiled) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future().share();
  Session slow([released](SourceFile source, const CompileOptions& options) {
    if (!options.values.empty()) released.wait();
    return compile(std::move(source), options);
  });
  const auto finish = [&] {
    while (!slow.idle()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  };
  slow.open(session.source(), session.options());
  finish();
  const std::shared_ptr<const Trace> first = slow.trace();
  slow.set_value("n", "7");
  slow.go_to_pass("tile");
  QCoreApplication::processEvents();
  EXPECT_TRUE(slow.compiling());
  EXPECT_THAT(slow.snapshot()->listing().text, HasSubstr("Schedule tree"));
  EXPECT_EQ(slow.trace(), first);

  release.set_value();
  finish();
  EXPECT_THAT(slow.snapshot()->listing().text, HasSubstr("n: i32 = 7"));
}

}  // namespace
}  // namespace stepwell
