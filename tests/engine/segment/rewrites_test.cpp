// Rewrites that are kept only where they save a kernel.

#include "tests/engine/segment/fusions.h"

namespace fusestep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Centres groups of `x`'s channels, and scales each channel.
std::string group_norm(std::string_view groups = "[n, 3, -1]") {
  return script(fmt::format(R"(
    x = {}
    weight = {}
    n = x.size(0)
    grouped = fd.ops.reshape(fd.ops.exp(x), {})
    centred = fd.ops.sub(grouped, fd.ops.max(grouped, [2], keepdim=True))
    back = fd.ops.reshape(centred, x.shape())
    y = fd.ops.mul(back, fd.ops.broadcast_in_dim(weight, x.shape(), [1]))
    fd.add_output(y))",
                            symbolic(3), symbolic(1), groups),
                "torch.randn(2, 6, 10), torch.randn(6)");
}

TEST(SplitAxes, GroupNormIsOneKernel) {
  const Compilation compilation = compiled(group_norm());
  EXPECT_THAT(schedulers_of(compilation), ElementsAre("inner_persistent", "view"));
  EXPECT_THAT(reasons_for(compilation, "split axes"), testing::Contains(HasSubstr("[2, 3, 2, 10]")));
  EXPECT_THAT(only_cut(compilation), HasSubstr("costs no kernel"));
  EXPECT_TRUE(runs_right(group_norm()));
}

TEST(SplitAxes, AnOutputKeepsTheLayoutThatTheScriptAsksFor) {
  const std::string text = replaced(group_norm(), "add_output(y)", "add_output(y, stride_order=[2, 0, 1])");
  EXPECT_THAT(schedulers_of(compiled(text)), ElementsAre("inner_persistent", "view"));
  EXPECT_TRUE(runs_right(text));
}

TEST(SplitAxes, ShapesWithNoCommonFactorsStayAsTheyAre) {
  const std::string text = group_norm("[n, 4, -1]");
  EXPECT_THAT(reasons_for(compiled(text), "split axes"), IsEmpty());
  EXPECT_TRUE(runs_right(text));
}

TEST(SplitAxes, ACutCanStillBeForcedAfterATensorOfTheScript) {
  const Document document =
      open_text(group_norm(), "norm.py", {}, DeviceChoice::Virtual, {.cuts = {"centred"}});
  EXPECT_THAT(crossing(document.compilation), testing::Contains("centred"));
}

TEST(SplitAxes, NothingIsRewrittenIfNoKernelIsSaved) {
  const Compilation compilation = compiled(on_matrix(R"(
    y = fd.ops.exp(x)
    fd.add_output(fd.ops.reshape(fd.ops.mul(y, y), [33, 10, 13]) + 1.0))"));
  EXPECT_THAT(schedulers_of(compilation), ElementsAre("pointwise"));
  EXPECT_THAT(reasons_for(compilation, "split axes"), IsEmpty());
}

TEST(Recompute, ALookupInAPointwiseResultReadsItsOperands) {
  const std::string text = on_matrix(fmt::format(R"(
    shift = {}
    labels = fd.define_tensor(shape=[-1, -1], contiguity=True, dtype=DataType.Int)
    shifted = fd.ops.exp(fd.ops.sub(x, fd.ops.broadcast_in_dim(shift, x.shape(), [0])))
    fd.add_output(fd.ops.take_along_axis(shifted, labels, 1)))",
                                                 symbolic(1)),
                                     "torch.randn(5, 9), torch.randn(5), torch.randint(0, 9, (5, 2))");
  EXPECT_THAT(schedulers_of(compiled(text)), ElementsAre("pointwise"));
  EXPECT_TRUE(runs_right(text));
}

TEST(Recompute, AMaskMayCompareAnIotaWithItself) {
  const std::string text = on_matrix(R"(
    places = fd.ops.iota(x.size(0))
    seen = fd.ops.ge(fd.ops.broadcast(places, [False, True]), fd.ops.broadcast(places, [True, False]))
    fd.add_output(fd.ops.sum(fd.ops.where(seen, x, 0.0), [1])))",
                                     "torch.randn(9, 9)");
  EXPECT_THAT(schedulers_of(compiled(text)), ElementsAre("reduction"));
  EXPECT_TRUE(runs_right(text));
}

}  // namespace
}  // namespace fusestep
