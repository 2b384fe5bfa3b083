#include <fmt/format.h>
#include <gmock/gmock.h>

#include "engine/lower/kernel.h"
#include "engine/lower/outline.h"
#include "engine/pipeline/run.h"

namespace fusestep {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Indices : public testing::Test {
 protected:
  Index loop(const Index& extent) { return algebra.loop_variable(AxisId{loops_++}, extent); }
  Index size(int dim) { return algebra.size(Scalar::symbol({Symbol::Kind::Size, 0, dim})); }

  Bindings bindings{.arguments = {{.sizes = {24, 7}}}};
  GuardedSizes sizes{bindings};
  IndexAlgebra algebra{sizes, 4};

 private:
  int loops_ = 0;
};

TEST_F(Indices, EqualSumsCompareEqual) {
  const Index first = loop(5);
  const Index second = loop(7);
  EXPECT_EQ((first + 2) * (second - 1), second * first + second * 2 - first - 2);
  EXPECT_EQ((first * 3 - first - first * 2).constant(), 0);
  EXPECT_EQ(loop(1), 0);
}

TEST_F(Indices, DivisionUndoesASplitOnlyIfTheRestIsBelowTheDivisor) {
  const Index outer = loop(5);
  const Index inner = loop(size(1));
  EXPECT_EQ(algebra.divide(outer * size(1) + inner, size(1)), std::pair(outer, inner));
  const Index longer = loop(7);
  EXPECT_EQ(algebra.divide(outer * 7 + longer, 7), std::pair(outer, longer));
  EXPECT_NE(algebra.divide(outer * 6 + longer, 6).first, outer);
}

TEST_F(Indices, AMergeCostsNoDivisionExactlyWhenItIsContiguous) {
  const Index merged = loop(size(0) * size(1));
  const auto [row, column] = algebra.divide(merged, size(1));
  EXPECT_EQ(algebra.recombine(row * size(1) + column), merged);
  EXPECT_EQ(algebra.recombine(row * size(1) * 2 + column * 2 + 1), merged * 2 + 1);
  const Index with_gap = row * (size(1) + 1) + column;
  EXPECT_EQ(algebra.recombine(with_gap - column + column * 2), with_gap + column);
  EXPECT_EQ(algebra.recombine(row + column * size(0)), row + column * size(0));
}

TEST_F(Indices, ALaneLeavesADivisionByAMultipleOfTheWidthUnderAGuard) {
  const Index vector = loop(100);
  const Index lane = loop(4);
  const auto depends_on_lane = [&](const Index& divisor) {
    return algebra.atoms().depends_on(algebra.divide(vector * 4 + lane, divisor).first,
                                      lane.terms()[0].atoms[0]);
  };
  EXPECT_TRUE(depends_on_lane(size(1)));
  EXPECT_TRUE(sizes.guards().empty());
  EXPECT_FALSE(depends_on_lane(size(0)));
  EXPECT_EQ(sizes.guards().size(), 1);
}

TEST_F(Indices, AnInnerLoopStaysOutOfADivisionByAMultipleOfItsLength) {
  const Index thread = loop(128);
  const Index inner = loop(6);
  const auto [row, column] = algebra.divide(thread, 5);
  EXPECT_EQ(algebra.divide(thread * 6 + inner, 30), std::pair(row, column * 6 + inner));
}

TEST_F(Indices, ARoundedUpQuotientIsKnownToTheHostToo) {
  const Scalar length = Scalar::symbol({Symbol::Kind::Size, 0, 1});
  EXPECT_TRUE(algebra.is_multiple(algebra.size(ceil_div(length, 2)), 4));
  EXPECT_FALSE(algebra.is_multiple(algebra.size(ceil_div(length, 3)), 2));
}

TEST_F(Indices, ATestIsDroppedOnlyByProof) {
  const Index index = loop(3) * 5 + loop(5);
  EXPECT_EQ(algebra.less(index, 15), std::nullopt);
  EXPECT_EQ(algebra.less(index, 14), (Condition{index, Condition::Relation::Less, 14}));
  EXPECT_EQ(algebra.not_negative(index), std::nullopt);
  EXPECT_NE(algebra.not_negative(index - 1), std::nullopt);
}

/// `definition` makes the output `out` from the input `x`, whose value is `input`.
Document lowered(std::string_view input, std::string_view definition, std::string_view schedule) {
  return open_text(fmt::format(R"(import torch
from nvfuser_direct import FusionDefinition, DataType, MemoryType, ParallelType as P
data = {}
with FusionDefinition() as fd:
    x = fd.from_pytorch(data, static_sizes=True)
    {}
    fd.add_output(out)
    {}
fd.manual_execute([data])
)",
                               input, definition, schedule),
                   "test.py");
}

const Kernel& kernel_of(const Document& document) {
  if (document.compilation.error) throw Error(*document.compilation.error);
  return *document.compilation.segments.at(0).kernel;
}

/// The kernel's text after its two lines of heading.
std::string body_of(const Document& document) {
  kernel_of(document);
  const std::string text = kernel_text(document.compilation.segments[0]);
  return text.substr(text.find('\n', text.find('\n') + 1));
}

std::map<std::string, std::int64_t> buffers_of(const Document& document) {
  const Kernel& kernel = kernel_of(document);
  std::map<std::string, std::int64_t> elements;
  for (const auto& [tensor, buffer] : kernel.buffers) elements[kernel.graph[tensor].name] = buffer.elements;
  return elements;
}

int count_of(const std::vector<Statement>& body, Statement::Kind kind) {
  int count = 0;
  for (const Statement& each : body) count += (each.kind == kind ? 1 : 0) + count_of(each.body, kind);
  return count;
}

std::string refusal_of(const Document& document) {
  const std::optional<Error>& error = document.compilation.error;
  if (!error) return "it was accepted";
  EXPECT_EQ(error->kind, ErrorKind::BadInput);
  EXPECT_TRUE(error->position.known());
  return fmt::format("{}; {}", error->what(), error->hint);
}

bool passes(const Document& document) { return run(document, {.device = DeviceChoice::Virtual}).ok; }

constexpr std::string_view kTwoOps = "y = fd.ops.abs(x); out = fd.ops.neg(y)";

TEST(Predicates, ASplitOfASplitTestsBoth) {
  const Document document =
      lowered("torch.ones(10)", "out = fd.ops.sum(x, dims=[0])", "out.split(0, 4); out.split(1, 3)");
  EXPECT_THAT(body_of(document), AllOf(HasSubstr(" < 10"), testing::ContainsRegex("(if|&&) [ir][0-9]+ < 4")));
  EXPECT_TRUE(passes(document));
}

TEST(Predicates, AnExactSplitOfAContiguousMergeNeedsNoTestAndNoDivision) {
  EXPECT_EQ(body_of(lowered("torch.ones(6, 10)", "out = fd.ops.neg(x)", "out.merge(0, 1); out.split(0, 4)")),
            R"(
  for i5 < 15:
    for i6 < 4:
      out[i5 * 4 + i6] = neg(x[i5 * 4 + i6])
)");
}

TEST(Predicates, OneThreadStoresTheResultOfABlockReduction) {
  const Document document =
      lowered("torch.ones(50)", "out = fd.ops.sum(x, dims=[0])", "out.axis(0).parallelize(P.block_x)");
  EXPECT_THAT(kernel_of(document).launch.block, ElementsAre(64, 1, 1));
  EXPECT_THAT(body_of(document),
              AllOf(HasSubstr("if threadIdx.x < 50:"), HasSubstr("if threadIdx.x == 0:\n    out[0]")));
}

TEST(Predicates, NothingIsStoredForAnOutputThatIsExpandedToSizeZero) {
  EXPECT_TRUE(passes(lowered("torch.ones(1, 5)", "out = fd.ops.expand(x, [0, 5])", "out.split(1, 2)")));
}

TEST(Predicates, AnEmptyLoopMayNotHoldATensorThatIsNeededElsewhere) {
  const std::string spread = "one = fd.ops.neg(x); out = fd.ops.slice(one, [0, 0], [0, 5])";
  EXPECT_TRUE(passes(lowered("torch.ones(1, 5)", spread, "fd.sched.inline_most()")));
  const std::string also_read = spread + "; kept = fd.ops.abs(one); fd.add_output(kept)";
  EXPECT_THAT(refusal_of(lowered("torch.ones(1, 5)", also_read, "fd.sched.inline_most()")),
              HasSubstr("kept would never be computed"));
  EXPECT_TRUE(passes(lowered("torch.ones(1, 5)", also_read, "one.split(1, 2)")));
}

TEST(Buffers, HoldWhatLiesInsideTheComputeAtPosition) {
  const auto elements = [](std::string_view more) {
    return buffers_of(
               lowered("torch.ones(3, 4, 2, 16, 5)", kTwoOps,
                       fmt::format("out.axis(0).parallelize(P.grid_x); out.axis(3).parallelize(P.block_x); "
                                   "fd.sched.parallelize_like(out); {}",
                                   more)))
        .at("y");
  };
  EXPECT_EQ(elements("pass"), 4 * 2 * 5);
  EXPECT_EQ(elements("y.compute_at(out, 2)"), 2 * 5);
  EXPECT_EQ(elements("y.compute_at(out, -1)"), 1);
  EXPECT_EQ(elements("y.set_memory_type(MemoryType.shared); y.compute_at(out, 2)"), 2 * 16 * 5);
  EXPECT_EQ(elements("y.set_memory_type(MemoryType.shared); y.compute_at(out, -1)"), 16);
}

TEST(Buffers, TakePromotedExtentsInsideThePositionToo) {
  const Document document =
      lowered("torch.ones(6, 10)",
              "y = fd.ops.sum(x, dims=[1]); z = fd.ops.broadcast(y, [False, True]); out = fd.ops.add(x, z)",
              "out.merge(0, 1); out.outer_split(0, 2); z.compute_at(out, 1)");
  EXPECT_EQ(buffers_of(document).at("z"), 30);
  EXPECT_TRUE(passes(document));
}

TEST(Buffers, TheOutlineShowsWhereEachIsAllocated) {
  const Document document = lowered("torch.ones(6, 8)", kTwoOps, "y.compute_at(out, 1)");
  const Compilation& compilation = document.compilation;
  std::vector<std::tuple<OutlineRow::Kind, int, std::int64_t>> rows;
  for (const OutlineRow& row : outline(compilation.segments.at(0).schedule.graph(), compilation.bindings))
    rows.emplace_back(row.kind, row.depth, row.count);
  using enum OutlineRow::Kind;
  using testing::FieldsAre;
  EXPECT_THAT(rows, ElementsAre(FieldsAre(Loop, 0, 6), FieldsAre(Allocate, 1, 8), FieldsAre(Loop, 1, 8),
                                FieldsAre(Compute, 2, 0), FieldsAre(Loop, 1, 8), FieldsAre(Compute, 2, 0)));
}

TEST(Buffers, PastTheLimitsAreRefused) {
  EXPECT_THAT(refusal_of(lowered("torch.ones(200000)", kTwoOps, "out.split(0, 4)")),
              AllOf(HasSubstr("200000 elements in each thread"), HasSubstr("inline_most")));
  EXPECT_THAT(refusal_of(lowered("torch.ones(100000)", kTwoOps, "y.set_memory_type(MemoryType.shared)")),
              HasSubstr("400000 bytes of shared memory"));
}

TEST(Barriers, StandWhereAThreadReadsAnothersValueAndAgainBeforeItIsOverwritten) {
  const auto barriers = [](int read_axis, std::string_view more) {
    const Document document =
        lowered("torch.randn(3, 40, 40)", kTwoOps,
                fmt::format("y.set_memory_type(MemoryType.shared); y.axis(2).parallelize(P.block_x); "
                            "out.axis({}).parallelize(P.block_x); {}",
                            read_axis, more));
    EXPECT_TRUE(passes(document));
    return count_of(kernel_of(document).body, Statement::Kind::Barrier);
  };
  EXPECT_EQ(barriers(2, "y.compute_at(out, 1)"), 0);
  EXPECT_EQ(barriers(1, "pass"), 1);
  EXPECT_EQ(barriers(1, "y.compute_at(out, 1)"), 2);
  EXPECT_EQ(barriers(1, "y.compute_at(out, 1); out.axis(0).parallelize(P.grid_x)"), 1);
}

TEST(IndexWidth, IsSixtyFourBitsOnceALoopNestOrAnOffsetPassesThirtyOne) {
  const auto width = [](std::string_view input, std::string_view schedule) {
    return kernel_of(lowered(input, "out = fd.ops.neg(x)", schedule)).index_type;
  };
  EXPECT_EQ(width("torch.ones(2**31 - 1)", "out.split(0, 1)"), DataType::Int32);
  EXPECT_EQ(width("torch.ones(2**31 - 1)", "out.split(0, 2)"), DataType::Int);
  EXPECT_EQ(width("torch.ones(2**31 + 1).as_strided((3,), (2**30,))", "out.split(0, 1)"), DataType::Int);
}

TEST(Visibility, ARegisterIsPrivateToItsThreadAndSharedMemoryToItsBlock) {
  EXPECT_THAT(refusal_of(lowered("torch.ones(8)", kTwoOps, "y.axis(0).parallelize(P.block_x)")),
              AllOf(HasSubstr("out needs values of y that another thread"), HasSubstr("i1{8}"),
                    HasSubstr("move y to shared memory")));
  EXPECT_THAT(refusal_of(lowered("torch.ones(8)", kTwoOps,
                                 "y.set_memory_type(MemoryType.shared); y.axis(0).parallelize(P.grid_x)")),
              HasSubstr("blocks cannot wait for each other"));
}

TEST(Visibility, TheCopyThatLaysOutAnExpandedOutputFollowsTheScriptsTensor) {
  const Document document = lowered("torch.randn(1, 7).expand(3, 7)", "out = fd.ops.stride_order(x, [0, 1])",
                                    "out.axis(1).parallelize(P.grid_x)");
  EXPECT_EQ(kernel_of(document).launch.grid[0], 7);
  EXPECT_TRUE(passes(document));
}

TEST(Visibility, OnlyTheLastBlockHasACrossBlockReduction) {
  EXPECT_THAT(refusal_of(lowered("torch.ones(8)", "y = fd.ops.sum(x, dims=[0]); out = fd.ops.sub(x, y)",
                                 "y.axis(0).parallelize(P.grid_x); out.axis(0).parallelize(P.grid_x)")),
              HasSubstr("only the last block can see"));
}

TEST(Bindings, MustBeDistinctAndFitALaunch) {
  const auto refusal = [](std::string_view second) {
    return refusal_of(
        lowered("torch.ones(40, 50)", "out = fd.ops.neg(x)",
                fmt::format("out.axis(0).parallelize(P.block_x); out.axis(1).parallelize({})", second)));
  };
  EXPECT_THAT(refusal("P.block_x"), HasSubstr("only their diagonal"));
  EXPECT_THAT(refusal("P.block_y"), HasSubstr("40 x 50 x 1 threads, but the limit is 1024"));
}

Document vectorized(std::string_view input, int width, std::string_view more = "pass") {
  return lowered(input, "out = fd.ops.neg(x)",
                 fmt::format("y = x.cache_after(); y.split(-1, {}); y.axis(-1).parallelize(P.vectorize); {}",
                             width, more));
}

TEST(Vectors, MoveAdjacentAlignedElementsAtOnce) {
  const Document document = vectorized("torch.randn(3, 8)", 4);
  EXPECT_THAT(body_of(document), AllOf(HasSubstr("= vector of 4 from x["), Not(HasSubstr("if "))));
  EXPECT_TRUE(passes(document));
}

TEST(Vectors, AreRefusedWithTheRuleThatTheyBreak) {
  EXPECT_THAT(refusal_of(vectorized("torch.ones(3, 10)", 4)), HasSubstr("does not divide"));
  EXPECT_THAT(refusal_of(vectorized("torch.ones(3, 6)", 3)), HasSubstr("power of two"));
  EXPECT_THAT(refusal_of(vectorized("torch.ones(3, 8)", 8)), HasSubstr("at most 16 bytes"));
  EXPECT_THAT(refusal_of(vectorized("torch.ones(3, 8)", 4, "y.reorder({2: 0})")),
              HasSubstr("not the innermost"));
  EXPECT_THAT(refusal_of(vectorized("torch.ones(8, 4).t()", 4)), HasSubstr("adjacent in x"));
  EXPECT_THAT(refusal_of(vectorized("torch.ones(30).as_strided((3, 8), (9, 1))", 4)),
              HasSubstr("its strides"));
  EXPECT_THAT(refusal_of(vectorized("torch.ones(30).as_strided((3, 8), (8, 1), 2)", 4)),
              HasSubstr("its storage offset"));
  EXPECT_THAT(
      refusal_of(lowered("torch.ones(4)", "out = fd.ops.neg(x)", "out.axis(0).parallelize(P.vectorize)")),
      AllOf(HasSubstr("only a copy"), HasSubstr("cache_after")));
}

}  // namespace
}  // namespace fusestep
