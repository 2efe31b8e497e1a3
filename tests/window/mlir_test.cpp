// The real window on MLIR files.

#include "tests/window/fixture.h"
#include "views/code/code_view.h"

namespace stepwell {
namespace {

using testing::HasSubstr;

constexpr std::string_view two_functions = R"(func.func @scan(%a: memref<8x64xf32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 64 {
      %x = affine.load %a[%i - 1, %j] : memref<8x64xf32>
      affine.store %x, %a[%i, %j] : memref<8x64xf32>
    }
  }
  return
}
// -----
func.func @fill(%x: f32, %a: memref<300xf32>) {
  linalg.fill ins(%x : f32) outs(%a : memref<300xf32>)
  return
}
)";

class MlirWindow : public Window {
 protected:
  void SetUp() override {}

  void open_text(std::string_view text) {
    path = folder.filePath("f.mlir").toStdString();
    write_file(path, text);
    start({path});
  }
  QComboBox& places(const QString& loop) { return child<QComboBox>("assign-processors.loops:" + loop); }
  void place(const QString& loop, const QString& where) {
    Q_EMIT places(loop).activated(places(loop).findText(where));
    user->window.settle();
  }
  std::string block() {
    const KernelFacts& kernel = user->session->trace()->result().facts->kernels.at(0);
    return fmt::format("{}x{}", kernel.block[0].value(), kernel.block[1].value());
  }
};

TEST_F(MlirWindow, EachLoopTakesAnotherPlaceAndARefusedOneCanBeCorrected) {
  open_sample("mapped_matmul.mlir");
  go_to("assign-processors");
  EXPECT_EQ(places("j").currentText(), "thread.x (auto)");
  place("j", "thread.y");
  EXPECT_THAT(user->session->failure().value().what(), HasSubstr("mapped twice"));
  EXPECT_TRUE(places("i").isVisible());
  place("i", "thread.x");
  EXPECT_FALSE(user->session->failure());
  EXPECT_EQ(user->session->options().pass_options.at("assign-processors.loops"), "i:thread.x;j:thread.y");
  place("j", "sequential");
  EXPECT_EQ(block(), "16x1");
  user->press(Qt::Key_F6);
  EXPECT_THAT(status(), HasSubstr("Check passed"));
  user->session->reset_options();
  user->window.settle();
  EXPECT_EQ(places("j").currentText(), "thread.x (auto)");
  EXPECT_EQ(block(), "16x16");
}

TEST_F(MlirWindow, ALoopWithADependenceIsOfferedNoProcessor) {
  open_text(two_functions);
  go_to("assign-processors");
  EXPECT_THAT(places("i").toolTip().toStdString(), HasSubstr("a[1, 0] is written at i=1 and read at i=2"));
  turn("assign-processors.loops:i", Qt::Key_Down);
  EXPECT_EQ(places("i").currentText(), "sequential");
  turn("assign-processors.loops:j", Qt::Key_Down);
  EXPECT_EQ(places("j").currentText(), "block.x");
}

TEST_F(MlirWindow, AFunctionIsChosenAndLinalgBecomesLoopsAsAStep) {
  open_text(two_functions);
  EXPECT_EQ(child<QComboBox>("function").currentText(), "@scan");
  turn("function", Qt::Key_Down);
  EXPECT_EQ(user->session->function(), "fill");
  go_to("source");
  EXPECT_THAT(text_of(diff()), HasSubstr("linalg.fill"));
  user->press(Qt::Key_F10);
  EXPECT_THAT(text_of(diff()), HasSubstr("scf.parallel"));
  user->window.panels().show("code");
  user->window.panels().choose_mode("code", "mlir");
  user->window.settle();
  EXPECT_THAT(text_of(user->view<CodeView>("code").source_pane()), HasSubstr("gpu.launch"));
}

TEST_F(MlirWindow, AParseErrorIsAtItsLine) {
  open_text("func.func @f() {\n  %x = arith.addf %y, %y : f32\n  return\n}\n");
  const Diagnostic& error = user->session->failure().value().diagnostic;
  EXPECT_THAT(error.message, HasSubstr("undeclared SSA value"));
  EXPECT_EQ(error.where.line, 2);
}

TEST_F(MlirWindow, CheckFindsTheRaceOfAFalseClaim) {
  open_sample("false_claim.mlir");
  user->press(Qt::Key_F6);
  EXPECT_THAT(status(), HasSubstr("assign-processors"));
}

}  // namespace
}  // namespace stepwell
