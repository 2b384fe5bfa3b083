#include <fmt/ranges.h>

#include "tests/engine/compiling.h"

namespace fusestep {
namespace {

using testing::HasSubstr;
using testing::Not;

struct TypeCase {
  DataType type;
  std::string torch;
};

class EveryFunction : public testing::TestWithParam<TypeCase> {
 protected:
  /// Every ordered pair of some awkward values, as two inputs.
  [[nodiscard]] std::string inputs() const {
    const DataType type = GetParam().type;
    std::vector<std::string> values = {"0", "1"};
    if (is_floating(type)) {
      values = {"0.0",   "-0.0", "1.0",  "-1.0", "0.3",          "-0.75",         "1.5",         "2.5",
                "-7.25", "40.0", "1e-4", "6e4",  "float('inf')", "float('-inf')", "float('nan')"};
    } else if (type != DataType::Bool) {
      values = {"0", "1", "-1", "2", "-7", "12", "31", "32", "64", "2147483647", "-2147483648"};
      if (type == DataType::Int)
        values.insert(values.end(), {"9223372036854775807", "-9223372036854775807 - 1"});
    }
    return fmt::format(
        "torch.tensor([a for a in [{0}] for b in [{0}]], dtype=torch.{1}), torch.tensor([b for a in [{0}] "
        "for b in [{0}]], dtype=torch.{1})",
        fmt::join(values, ", "), GetParam().torch);
  }

  [[nodiscard]] std::string fusion(const std::string& body) const {
    return script(fmt::format("\n    x = {0}\n    y = {0}{1}",
                              replaced(symbolic(1), "Float", name_of(GetParam().type)), body),
                  inputs());
  }
};

TEST_P(EveryFunction, AgreesWithTheHost) {
  std::string body;
  for (const Elementwise& function : all_elementwise()) {
    if (function.name == "cast" || function.name.starts_with("clamp_")) continue;
    if (function.rule == TypeRule::Bitwise && is_floating(GetParam().type)) continue;
    const std::string operands = function.name == "where" ? "fd.ops.lt(x, y), x, y"
                                 : function.arity == 1    ? "x"
                                 : function.arity == 2    ? "x, y"
                                                          : "x, y, 1";
    body += fmt::format("\n    {0}_ = fd.ops.{0}({1})\n    fd.add_output({0}_)", function.name, operands);
  }
  EXPECT_TRUE(runs_right(fusion(body + "\n    fd.add_output(fd.ops.clamp(x, y, 12))")));
}

TEST_P(EveryFunction, CastsToEveryType) {
  EXPECT_TRUE(runs_right(fusion(R"(
    for dtype in (DataType.Bool, DataType.Int32, DataType.Int, DataType.Half, DataType.BFloat16, DataType.Float, DataType.Double):
        fd.add_output(fd.ops.cast(x, dtype)))")));
}

TEST_P(EveryFunction, Reduces) {
  EXPECT_TRUE(runs_right(fusion(R"(
    finite = fd.ops.where(fd.ops.lt(fd.ops.abs(x), 3), x, fd.ops.eq(x, x))
    for reduce in (fd.ops.sum, fd.ops.prod, fd.ops.max, fd.ops.min):
        fd.add_output(reduce(x))
        fd.add_output(reduce(finite)))")));
}

INSTANTIATE_TEST_SUITE_P(Codegen, EveryFunction,
                         testing::Values(TypeCase{DataType::Bool, "bool"}, TypeCase{DataType::Int32, "int32"},
                                         TypeCase{DataType::Int, "int64"},
                                         TypeCase{DataType::Half, "float16"},
                                         TypeCase{DataType::BFloat16, "bfloat16"},
                                         TypeCase{DataType::Float, "float32"},
                                         TypeCase{DataType::Double, "float64"}),
                         [](const auto& each) { return each.param.torch; });

TEST(Codegen, TiesEachStatementToItsScriptLineAndTensor) {
  const Compilation compilation = compiled(two_segments());
  const CudaSource& cuda = compilation.segments.at(0).cuda;
  const size_t at = cuda.text.find("const float scaled = x_load * 3.25f;");
  ASSERT_NE(at, std::string::npos) << cuda.text;
  const auto line = std::count(cuda.text.begin(), cuda.text.begin() + static_cast<std::ptrdiff_t>(at), '\n');
  EXPECT_THAT(std::string(source_line(cuda.text, static_cast<int>(line) + 1)),
              testing::EndsWith("// line 5: mul"));
  EXPECT_EQ(compilation.script->graph[cuda.origins.at(line)].name, "scaled");
  EXPECT_THAT(std::string(source_line(cuda.text, cuda.kernel_line + 1)), HasSubstr("__global__"));
}

TEST(Codegen, LeavesOutDivisionsAndHelpersThatAreNotNeeded) {
  const std::string cuda = compiled(two_segments()).segments.at(0).cuda.text;
  for (const char* absent : {" % ", "bfloat16", "_reduce", "#include"})
    EXPECT_THAT(cuda, Not(HasSubstr(absent)));
}

TEST(Codegen, AvoidsNamesThatCudaUses) {
  EXPECT_TRUE(runs_right(script(fmt::format(R"(
    double = {}
    expf = fd.ops.exp(double)
    threadIdx = fd.ops.exp(expf)
    maximum = fd.ops.max(threadIdx, dims=[1])
    größe = fd.ops.neg(maximum)
    fd.add_output(größe))",
                                            symbolic(2)),
                                "torch.rand(5, 70)")));
}

TEST(Codegen, SpellsAwkwardConstantsAndTakesScalarsAsParameters) {
  EXPECT_TRUE(runs_right(script(R"(
    x = fd.define_tensor(shape=[-1], contiguity=True, dtype=DataType.Int)
    flag = fd.define_scalar(DataType.Bool)
    scale = fd.define_scalar(DataType.Half)
    fd.add_output(fd.ops.maximum(x, -9223372036854775807 - 1))
    fd.add_output(fd.ops.sub(x, -0.1))
    fd.add_output(fd.ops.where(flag, x, float('nan')))
    fd.add_output(fd.ops.mul(fd.ops.mul(x, scale), fd.ops.sqrt(x.size(0))))
    fd.add_output(fd.ops.add(x, fd.ops.iota(x.size(0), 0.5, -3, DataType.Float))))",
                                "torch.arange(9), True, 0.1")));
}

}  // namespace
}  // namespace fusestep
