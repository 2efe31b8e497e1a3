#include <QPushButton>
#include <QTextBrowser>
#include <filesystem>

#include "app/ide/lesson_dock.h"
#include "passes/compile.h"
#include "tests/window/fixture.h"
#include "views/code/code_view.h"
#include "views/passes/pass_example.h"
#include "views/passes/pass_example_model.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

class Lessons : public Window {
 protected:
  void push(const QString& name) {
    ASSERT_TRUE(child<QPushButton>("lesson " + name).isVisible());
    child<QPushButton>("lesson " + name).click();
    user->window.settle();
  }
  std::string graded() {
    push("grade");
    return child<QLabel>("lesson result").text().toStdString();
  }
  LessonView& view() { return user->window.lessons().view(); }
};

TEST_F(Lessons, EachIsPlayedToItsEndAndSolved) {
  ASSERT_EQ(shipped_lessons().size(), 10);
  for (const std::string& lesson : shipped_lessons()) {
    user->window.lessons().open(lesson);
    user->window.settle();
    for (const LessonStep& step : view().lesson().steps) {
      SCOPED_TRACE(step.title);
      EXPECT_FALSE(user->session->failure());
      EXPECT_EQ(user->session->source().text, view().lesson().program(step.file)->text);
      EXPECT_EQ(user->session->snapshot()->name, step.pass);
      EXPECT_EQ(user->session->options().skip, step.options.skip);
      EXPECT_EQ(user->session->selection().empty(), step.highlight.empty());
      EXPECT_TRUE(step.view.empty() || user->view(to_qt(step.view).section(':', 0, 0)).isVisible());
      EXPECT_EQ(QApplication::activeModalWidget(), nullptr);
      if (!step.show.empty()) {
        TextPane& pane = step.view.starts_with("code") ? user->view<CodeView>("code").source_pane() : diff();
        EXPECT_TRUE(pane.reveal_words()) << step.show;
      }
      if (&step != &view().lesson().steps.back()) push("next");
    }
    EXPECT_THAT(graded(), HasSubstr("Not yet"));
    const std::filesystem::path name = std::filesystem::path(lesson).filename().replace_extension(
        std::filesystem::path(view().step().file).extension());
    tab().editor().replace_contents(read_file(STEPWELL_SOURCE_DIR "/tests/lessons/answers" / name));
    EXPECT_THAT(graded(), HasSubstr("Solved"));
  }
}

TEST_F(Lessons, AMarkLastsUntilAnEditAndLeadsToTheNextLesson) {
  start({find_lesson("blocks")});
  view().go_to(9);
  tab().editor().replace_contents(read_file(STEPWELL_SOURCE_DIR "/tests/lessons/answers/01-blocks.pipe"));
  graded();
  EXPECT_TRUE(child<QTextBrowser>("lesson text").toPlainText().contains("✓ threads a block: 128"));
  user->select_text(0, 0);
  user->type(" ");
  EXPECT_TRUE(child<QLabel>("lesson result").isHidden());
  graded();
  push("next lesson");
  EXPECT_EQ(view().lesson().title, "Bounds and halos");
}

TEST_F(Lessons, OnlyASolvedOneIsTickedAtTheNextStart) {
  start({find_lesson("halos")});
  view().go_to(9);
  graded();
  user->window.lessons().open(find_lesson("blocks"));
  view().go_to(9);
  tab().editor().replace_contents(read_file(STEPWELL_SOURCE_DIR "/tests/lessons/answers/01-blocks.pipe"));
  graded();
  start({path});
  user->window.welcome();
  EXPECT_TRUE(child<QPushButton>("01-blocks.md").text().endsWith("✓"));
  EXPECT_FALSE(child<QPushButton>("02-halos.md").text().endsWith("✓"));
}

TEST_F(Lessons, ATaskThatOnlyTakesTurnsDoesNotOverlap) {
  start({find_lesson("tasks")});
  view().go_to(9);
  tab().editor().replace_contents(view().lesson().program("in_turn.pipe")->text +
                                  "slow.async().prefetch(in, y, y, 2);");
  EXPECT_THAT(graded(), HasSubstr("Not yet"));
}

TEST_F(Window, AnEmptyViewOffersASampleThatFillsIt) {
  for (const char* name : {"prefetch", "iterations"}) {
    user->window.panels().show(name);
    user->window.settle();
    user->view<View>(name).shown_empty_state()->findChild<QPushButton*>()->click();
    QApplication::processEvents();
    user->window.settle();
    EXPECT_EQ(user->view<View>(name).shown_empty_state(), nullptr) << name;
  }
}

TEST_F(Lessons, HintsComeOneByOneAndWorkSurvivesALookBack) {
  start({find_lesson("barriers")});
  user->press(Qt::Key_Right, Qt::AltModifier);
  push("next");
  push("hint");
  const QString text = child<QTextBrowser>("lesson text").toPlainText();
  EXPECT_TRUE(text.contains("Hint 1") && !text.contains("Hint 2"));
  user->select_text(user->session->source().text.size(), 0);
  user->type("// mine");
  push("back");
  push("next");
  EXPECT_THAT(user->session->source().text, testing::EndsWith("// mine"));
}

TEST_F(Lessons, AnUnknownPassOrViewIsRefusedAndMarkupStaysText) {
  const std::string own = folder.filePath("own.md").toStdString();
  const auto write = [&](std::string_view setting) {
    write_file(own, fmt::format("<!-- stepwell-lesson 1 -->\n# T\n## S\n<b>bold</b>\n```step\nfile: "
                                "a.pipe\n{}\n```\n```pipe file=a.pipe\n{}```\n",
                                setting, blur));
  };
  for (const char* setting : {"pass: absent", "view: absent"}) {
    write(setting);
    EXPECT_THAT([&] { user->window.lessons().open(own); }, testing::ThrowsMessage<Error>(HasSubstr("own.md:3: ")));
  }
  write("pass: unroll");
  user->window.lessons().open(own);
  EXPECT_TRUE(child<QTextBrowser>("lesson text").toPlainText().contains("<b>bold</b>"));
}

TEST_F(Lessons, TheWelcomePageOpensASampleOrALesson) {
  user->window.welcome();
  child<QPushButton>("wavefront.c").click();
  user->window.settle();
  EXPECT_THAT(user->session->source().path, testing::EndsWith("wavefront.c"));
  QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
  user->window.welcome();
  EXPECT_EQ(user->window.findChildren<QPushButton*>("wavefront.c").size(), 2) << "as a sample, and as a recent file";
  child<QPushButton>("02-halos.md").click();
  user->window.settle();
  EXPECT_EQ(view().lesson().title, "Bounds and halos");
  EXPECT_EQ(QApplication::activeModalWidget(), nullptr);
}

TEST_F(Lessons, F1ShowsThePassOnATinyProgram) {
  go_to("guard-threads");
  user->press(Qt::Key_F1);
  const auto& example = dynamic_cast<PassExample&>(child<QDialog>("pass example"));
  ASSERT_TRUE(QTest::qWaitFor([&] { return example.session().snapshot() != nullptr; }));
  EXPECT_EQ(example.session().snapshot()->name, "guard-threads");
  EXPECT_TRUE(example.session().snapshot()->changed);
  EXPECT_EQ(user->session->source().text, blur);
}

TEST(PassExamples, EveryPassHasOneThatItChanges) {
  std::map<std::string, Trace> traces;
  const Compiler once = [&](const SourceFile& source, const CompileOptions&) {
    return traces.contains(source.path) ? traces[source.path] : traces[source.path] = compile(source);
  };
  for (const std::span<const Pass> route : {pipe_route(), c_route(), mlir_route()}) {
    for (const Pass& pass : route) {
      const std::optional<SourceFile> example = example_for(pass.name, once);
      ASSERT_TRUE(example) << pass.name;
      EXPECT_EQ(traces[example->path].after(pass.name).changed, pass.name != "review-kernels") << pass.name;
    }
  }
}

}  // namespace
}  // namespace stepwell
