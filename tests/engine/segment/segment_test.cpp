#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

std::string on_matrix(const std::string& body, const std::string& input = "torch.randn(33, 130)") {
  return script(fmt::format("\n    x = {}{}", symbolic(2), body), input);
}

std::string only_cut(const Compilation& compilation) {
  const std::vector<Cut>& cuts = compilation.segmentation.value().cuts;
  return cuts.size() == 1 ? cuts[0].reason : fmt::format("{} cuts", cuts.size());
}

TEST(Segmenter, CutsWhereTheScriptAsks) {
  const Compilation compilation = compiled(two_segments());
  EXPECT_THAT(schedulers_of(compilation), ElementsAre("pointwise", "pointwise"));
  EXPECT_EQ(only_cut(compilation), "the script asks for a cut after kept with segment_set");
}

TEST(Segmenter, SeparatesReductionsOverDifferentAxes) {
  const std::string text = on_matrix(R"(
    rows = fd.ops.sum(x, dims=[1])
    total = fd.ops.max(rows, dims=[0])
    fd.add_output(total))");
  EXPECT_THAT(only_cut(compiled(text)),
              HasSubstr("rows reduces dimensions [1] of x, and total reduces dimensions [0] of rows"));
  EXPECT_TRUE(runs_right(text));
}

TEST(Segmenter, JoinsReductionsOfOnePatternThatShareOnlyAnInput) {
  EXPECT_THAT(schedulers_of(compiled(on_matrix(R"(
    fd.add_output(fd.ops.sum(x, dims=[1]))
    fd.add_output(fd.ops.sum(x, dims=[0]))
    fd.add_output(fd.ops.min(x, dims=[0])))"))),
              ElementsAre("reduction", "reduction"));
}

TEST(Segmenter, NeverMergesAroundAnotherKernel) {
  const std::string text = on_matrix(R"(
    first = fd.ops.exp(x)
    middle = fd.ops.neg(fd.ops.segment_set(fd.ops.sin(fd.ops.segment_set(first))))
    fd.add_output(fd.ops.add(first, middle)))");
  const Compilation compilation = compiled(text);
  EXPECT_THAT(reasons_for(compilation, "merge groups"), Contains(HasSubstr("lies on a path between them")));
  for (const Cut& cut : compilation.segmentation->cuts) EXPECT_LT(cut.from, cut.to);
  EXPECT_TRUE(runs_right(text));
}

TEST(Segmenter, CutsATensorThatMeetsItsOwnTranspose) {
  const std::string text = on_matrix(R"(
    y = fd.ops.exp(x)
    fd.add_output(fd.ops.add(y, fd.ops.permute(y, [1, 0]))))",
                                     "torch.randn(37, 37)");
  EXPECT_THAT(compiled(text).segmentation->cuts,
              Contains(testing::Field(&Cut::reason, HasSubstr("x + transpose(x)"))));
  EXPECT_TRUE(runs_right(text));
}

TEST(Segmenter, CutsARowThatDoesNotFitOnChip) {
  const std::string body = "\n    fd.add_output(fd.ops.sub(x, fd.ops.sum(x, dims=[1], keepdim=True)))";
  EXPECT_THAT(schedulers_of(compiled(on_matrix(body, "torch.randn(2, 32768)"))),
              ElementsAre("inner_persistent"));
  EXPECT_THAT(only_cut(compiled(on_matrix(body, "torch.randn(2, 32769)"))),
              HasSubstr("a row of 32769 elements needs 131076 bytes on chip"));
}

}  // namespace
}  // namespace fusestep
