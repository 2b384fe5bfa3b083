#include "engine/frontend/script_writer.h"
#include "tests/engine/frontend/scripts.h"

namespace fusestep {
namespace {

/// A script whose `with` block has T0, a Float matrix, on line 2 and the lines of `body` from line 3.
std::string fusion(std::string_view body) {
  std::string text = "with FusionDefinition() as fd:\n  T0 = fd.define_tensor([-1, -1], True)\n  ";
  for (const char c : body) text += c == '\n' ? std::string("\n  ") : std::string(1, c);
  return text + "\n";
}

/// The declaration as the writer prints it.
std::string declared(const std::string& call) {
  const Script script = read_script("with FusionDefinition() as fd:\n  fd.add_output(fd." + call + ")");
  const std::string text = write_script(script, {});
  const size_t start = text.find("shape=");
  return text.substr(start, text.find(")\n", start) - start);
}

/// Every field but the source position.
std::vector<std::string> call_texts(const std::vector<ScheduleCall>& calls) {
  std::vector<std::string> texts;
  for (const ScheduleCall& call : calls) {
    std::string lists;
    for (const TensorId tensor : call.selected) lists += fmt::format(" T{}", tensor.index);
    for (const ParallelType type : call.parallel_types) lists += fmt::format(" {}", name_of(type));
    texts.push_back(fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}{}", static_cast<int>(call.kind),
                                call.tensor.index, call.other.index, call.axes, to_string(call.factor),
                                call.inner, call.moves, name_of(call.parallel), name_of(call.memory),
                                call.position, call.best_effort, call.name, lists));
  }
  return texts;
}

std::vector<std::string> input_texts(const Script& script) {
  std::vector<std::string> texts;
  for (const Execution& execution : script.executions) {
    for (const InputRecipe& input : execution.inputs) {
      texts.push_back(fmt::format("{} {} {} {} {}", name_of(input.argument.type), layout_text(input),
                                  fill_text(input), input.stream, input.list_entry));
    }
  }
  return texts;
}

void expect_round_trip(const std::string& text) {
  const Script original = read_script(text);
  const std::string written = write_script(original, original.schedule);
  SCOPED_TRACE(written);
  const Script again = read_script(written);
  EXPECT_EQ(to_string(again.graph), to_string(original.graph));
  EXPECT_EQ(input_texts(again), input_texts(original));
  EXPECT_EQ(call_texts(again.schedule), call_texts(original.schedule));
  EXPECT_EQ(write_script(again, again.schedule), written);
}

const std::string kLegacySchedule = R"(
class Rows(FusionDefinition):
    def __init__(self, width):
        super().__init__()
        self.width = width
    def definition(self):
        self.x = self.define_tensor([-1, -1], True)
        self.y = self.ops.exp(self.x)
        self.z = self.ops.sum(self.y, 1)
        self.add_output(self.z)
    def schedule(self):
        loaded = fd.sched.cache_after(self.x, LoadStoreOpType.set, CacheOp.unspecified)
        fd.sched.cache_before(self.z)
        fd.sched.set_memory_type(loaded, getattr(MemoryType, "global"))
        fd.sched.split(self.z, dim=1, factor=self.width, inner_split=False)
        fd.sched.merge(self.y, dim=0)
        fd.sched.reorder(self.z, {0: -1})
        part = fd.sched.reduction_factor(self.z, dims=[1])
        print(fd.sched.to_string(part), fd.sched.is_reduction(part))
        fd.sched.transform_like(part, [t for t in fd.sched.tensors() if t != self.x and t is not part])
        fd.sched.parallelize(part, axis := 0, ParallelType.grid_y)
        fd.sched.parallelize_like(part, 2, [loaded], {ParallelType.block_x})
        fd.sched.compute_at(self.y, part, -2)
        fd.sched.replay_as(loaded, self.y)
        fd.sched.inline_at(part, pos=1, best_effort=True)
        fd.sched.inline_most([loaded])
        fd.sched.cache_fork(self.z)
        fd.sched.schedule(SchedulerType.reduction)
fd = Rows(8)
fd.execute([torch.randn(4, 6)])
)";

TEST(Dialects, EveryFrameGivesTheSameFusion) {
  const std::string function =
      "def define(fd):\n  x = fd.define_tensor(2)\n  y = fd.ops.neg(x)\n  fd.add_output(y)\n";
  for (const char* frame :
       {"with FusionDefinition() as fd:\n  define(fd)\nfd.execute([torch.ones(2, 3)], profile=True)",
        "import nvfuser_direct as n\nwith n.FusionDefinition() as f:\n  "
        "define(f)\nf.validate(inputs=(torch.ones(2, 3),))",
        "from torch._C._nvfuser import *\nfs = Fusion()\nwith FusionDefinition(fs) as fd:\n  "
        "define(fd)\nfs.execute([torch.ones(2, 3)])",
        "class F(FusionDefinition):\n  def definition(self): define(self)\nF().execute([torch.ones(2, 3)])",
        "with FusionDefinition() as fd:\n  define(fd)\ninputs = [torch.ones(2, 3)]",
        "class T(NVFuserTest):\n  @skip_if(old())\n  def test_x(self):\n    out, _ = "
        "self.exec_nvfuser(define, [torch.ones(2, 3)])\n    self.assertEqual(out[0], 1)",
        "import pytest\n@pytest.mark.parametrize('m, n', [(2, 3), (4, 5)])\ndef test_x(nvfuser_direct_test, "
        "m, n):\n  nvfuser_direct_test.exec_nvfuser(define, [torch.ones(m, n)])"}) {
    SCOPED_TRACE(frame);
    const Script script = read_script(function + frame);
    EXPECT_THAT(op_texts(script), ElementsAre("y = neg(x)"));
    EXPECT_EQ(layout_text(script.executions.at(0).inputs.at(0)), "Float [2, 3] [3, 1] +0");
  }
}

TEST(Dialects, TheImportTellsThemApart) {
  EXPECT_EQ(read_script("from nvfuser import *\n" + kIdentity).dialect, Dialect::Legacy);
  EXPECT_EQ(read_script("from nvfuser_direct import *\n" + kIdentity).dialect, Dialect::Direct);
}

TEST(Dialects, OldSpellingsMeanTheSame) {
  const auto graph = [](std::string_view body) { return to_string(read_script(fusion(body)).graph); };
  EXPECT_EQ(graph("T1 = fd.define_tensor(symbolic_sizes=[1, -1], contiguous=[True])\n"
                  "T2 = fd.Ops.squeeze(T1, [1, 5], [0])\n"
                  "T3 = fd.ops.broadcast_in_dim(T2, output_shape=[2, -1], broadcast_dims=[1])\n"
                  "fd.add_output((T3 / fd.define_constant(val=2) - T0).sum(axes=[0]))"),
            graph("T1 = fd.define_tensor(shape=[1, -1], contiguity=[None, True])\n"
                  "T2 = fd.ops.squeeze(T1, dims=[0])\n"
                  "T3 = fd.ops.broadcast_in_dim(T2, fd.define_vector([2, -1]), [1])\n"
                  "fd.add_output(fd.ops.sum(fd.ops.sub(fd.ops.div(T3, 2), T0), dim=0))"));
}

TEST(Choices, ALoneDefinitionGetsInputsThatFitIt) {
  const Script script = read_script(R"(
def nvfuser_fusion_id3(fd : FusionDefinition) -> None :
    T0 = fd.define_tensor(shape=[-1, -1, -1], contiguity=[True, None, True], stride_order=[0, 1, 2])
    T1 = fd.define_tensor(shape=[5], dtype=DataType.Int32)
    S2 = fd.define_scalar(DataType.Double)
    fd.add_output(T0 * T1 + S2)
)");
  const std::vector<InputRecipe>& inputs = script.executions.at(0).inputs;
  EXPECT_EQ(layout_text(inputs.at(0)), "Float [16, 16, 5] [1, 0, 16] +0");
  EXPECT_EQ(layout_text(inputs.at(1)), "Int32 [5] [1] +0");
  EXPECT_EQ(layout_text(inputs.at(2)), "0.5");
  EXPECT_THAT(note_texts(script),
              ElementsAre(HasSubstr("never calls nvfuser_fusion_id3"), HasSubstr("made up")));
}

TEST(Choices, OfSeveralFusionsTheFirstExecutedIsRead) {
  const Script script =
      read_script(fusion("fd.add_output(fd.ops.unheard_of(T0))") + kIdentity + "fd.execute([torch.ones(2)])");
  EXPECT_EQ(script.graph.tensors.size(), 1);
  EXPECT_THAT(note_texts(script), ElementsAre(StartsWith("the script has 2 fusions")));
}

TEST(Choices, EveryExecutionIsRecordedEvenARepeat) {
  const Script script =
      read_script(kIdentity + "for n in [2, 3, 3]: fd.execute([torch.ones(n)])\nfd.execute([unknown])");
  ASSERT_EQ(script.executions.size(), 3);
  EXPECT_EQ(layout_text(script.executions[1].inputs[0]), "Float [3] [1] +0");
  EXPECT_EQ(script.executions[1].position, (SourcePosition{4, 21}));
  EXPECT_THAT(note_texts(script), ElementsAre(StartsWith("a later execution is left out")));
}

TEST(Choices, AScriptIsFoundInsideAPastedFailure) {
  const Script script = read_script(R"(Traceback (most recent call last):
  File "train.py", line 3, in <module>
[rank0]: E   The fusion didn't run (see below:
[rank0]: E   ```python
[rank0]: E   # two GPUs
[rank0]: E   with FusionDefinition() as fd:
[rank0]: E       E = fd.define_tensor([-1])
[rank0]: E
[rank0]: E       fd.add_output(fd.ops.neg(E))
[rank0]: E   fd.execute([torch.ones(7)])
frame #0: somewhere + 0x12 (in a library)
)");
  EXPECT_EQ(script.graph[TensorId{1}].position, (SourcePosition{9, 32}));
  EXPECT_EQ(layout_text(script.executions[0].inputs[0]), "Float [7] [1] +0");
  EXPECT_THAT(note_texts(script), ElementsAre(HasSubstr("pasted")));
}

TEST(Declarations, ContiguityIsInAllocationOrder) {
  const Script script = read_script(
      fusion("fd.add_output(fd.define_tensor([-1, 4, 5], [True, None, False], stride_order=[0, -1, 1]))"));
  const Tensor& tensor = script.graph[TensorId{1}];
  EXPECT_THAT(tensor.layout.stride_order, ElementsAre(0, 2, 1));
  EXPECT_THAT(tensor.layout.contiguous, ElementsAre(false, true, false));
  EXPECT_EQ(script.graph[tensor.logical[2]].expanded_extent, Scalar(5));
}

TEST(Declarations, SizesAndStridesGiveOrderAndContiguity) {
  EXPECT_EQ(
      declared("define_tensor([5, 2, 3], [1, 0, 7])"),
      "shape=[-1, -1, -1], contiguity=[False, None, True], dtype=DataType.Float, stride_order=[0, 1, 2]");
  EXPECT_EQ(declared("from_pytorch(torch.ones(2, 1, 6).half()[..., ::2], static_sizes=True)"),
            "shape=[2, 1, 3], contiguity=[True, None, False], dtype=DataType.Half");
}

TEST(Declarations, MistakesAreRefusedAtTheirArgument) {
  EXPECT_THAT(refusal(fusion("fd.define_tensor(sizes=[2, 3], strides=[1])")),
              StartsWith("2 3:3 the sizes have rank 2"));
  EXPECT_THAT(refusal(fusion("fd.define_tensor([2, 3], [True])")),
              StartsWith("2 3:28 contiguity has 1 entries"));
  EXPECT_THAT(refusal(fusion("fd.define_tensor([2, 3], stride_order=[1, 1])")),
              StartsWith("2 3:41 the stride_order [1, 1]"));
  EXPECT_THAT(refusal(fusion("fd.define_tensor([2], is_cpu=True)")), StartsWith("2 3:32 only a 0-d tensor"));
  EXPECT_THAT(refusal(fusion("pass")), StartsWith("2 1:6 this fusion has no outputs"));
}

TEST(Ops, TensorsTakeTheNameOfTheirFirstVariable) {
  const Script script = read_script(fusion(
      "scale = fd.define_scalar()\nx = same = T0 * scale\nx = -x\na, b = abs(x), x ** 2\nfd.add_output(a)"));
  EXPECT_THAT(op_texts(script),
              ElementsAre("x = mul(T0, scale)", "x_2 = neg(x)", "a = abs(x_2)", "b = pow(x_2, 2)"));
}

TEST(Ops, CompositesAreBuiltFromArithmetic) {
  const auto graph = [](const std::string& value) {
    return to_string(read_script(fusion("T1 = -T0\nT2 = -T1\nfd.add_output(" + value + ")")).graph);
  };
  EXPECT_EQ(graph("fd.ops.addcmul(T0, T1, T2, 3.0)"), graph("T0 + T1 * (T2 * 3.0)"));
  EXPECT_EQ(graph("fd.ops.lerp(T0, T1, T2)"), graph("T0 + T2 * (T1 - T0)"));
  EXPECT_EQ(graph("fd.ops.sub_alpha(T0, T1, 3.0)"), graph("T0 - T1 * 3.0"));
}

TEST(Ops, WrongCallsAreBadInputWithAHint) {
  EXPECT_EQ(refusal(fusion("fd.ops.permute(T0)")),
            "2 3:3 permute is missing the argument 'dims'; the call is permute(arg, dims)");
  EXPECT_THAT(refusal(fusion("fd.ops.neg(T0, T0)")), StartsWith("2 3:18 neg takes at most 1 argument,"));
  EXPECT_THAT(refusal(fusion("fd.ops.sum(T0, dimz=[0])")), StartsWith("2 3:23 sum has no argument 'dimz'"));
  EXPECT_THAT(refusal(fusion("fd.ops.sum(T0, [0], axes=[0])")),
              StartsWith("2 3:28 sum is given 'axes' twice"));
  EXPECT_THAT(refusal(fusion("fd.ops.sum(T0, [2])")), StartsWith("2 3:3 dimension 2 is out of range"));
  EXPECT_THAT(refusal(fusion("fd.ops.cast(T0, torch.half)")),
              StartsWith("2 3:19 'dtype' must be a member of DataType"));
  EXPECT_THAT(refusal(fusion("fd.ops.add(T0, T9)")), StartsWith("2 3:18 the name 'T9' is not defined"));
  EXPECT_THAT(refusal(fusion("fd.add_outptu(T0)")),
              StartsWith("2 3:6 a FusionDefinition has no known attribute"));
  EXPECT_THAT(refusal(fusion("df.add_output(T0)")), StartsWith("2 3:3 the name 'df' is not defined"));
  EXPECT_THAT(refusal(fusion("pass") + "with FusionDefinition() as g:\n  g.add_output(T0)\ng.execute([])"),
              StartsWith("2 5:16 this value belongs to another fusion"));
}

TEST(Ops, OneErrorNamesEverythingUnsupported) {
  EXPECT_THAT(
      refusal(fusion("a, b = fd.ops.first_op(T0)\nc = fd.ops.cast(a + 1, DataType.ComplexFloat)\n"
                     "for size in c.shape(): fd.ops.second_op(size)\nfd.ops.first_op(b)")),
      StartsWith("3 3:10 not supported yet: the op first_op, the dtype ComplexFloat, the op second_op;"));
}

TEST(Ops, ADefinitionThatUnknownCodeTakesPartInIsUnsupported) {
  EXPECT_THAT(refusal("import lib\n" + fusion("lib.finish(fd, T0)\nfd.add_output(T0)")),
              StartsWith("3 1:8 the fusion or its inputs depend on the module 'lib'"));
  EXPECT_THAT(refusal("import lib\n" + fusion("fd.add_output(T0)\nif lib.flag: fd.add_output(-T0)")),
              StartsWith("3 1:8 "));
}

TEST(Schedules, LegacyCallsAreRecordedAsWritten) {
  using enum ScheduleCall::Kind;
  const TensorId x{0};
  const TensorId y{1};
  const TensorId z{2};
  const TensorId loaded{3};
  const TensorId part{5};
  const std::vector<ScheduleCall> expected = {
      {.kind = CacheAfter, .tensor = x, .name = "loaded"},
      {.kind = CacheBefore, .tensor = z},
      {.kind = SetMemoryType, .tensor = loaded, .memory = MemoryType::Global},
      {.kind = Split, .tensor = z, .axes = {1}, .factor = 8, .inner = false},
      {.kind = Merge, .tensor = y, .axes = {0}},
      {.kind = Reorder, .tensor = z, .moves = {{0, -1}}},
      {.kind = Rfactor, .tensor = z, .axes = {1}, .name = "part"},
      {.kind = TransformLike, .tensor = part, .selected = {y, z, loaded, TensorId{4}}},
      {.kind = Parallelize, .tensor = part, .axes = {0}, .parallel = ParallelType::BIDy},
      {.kind = ParallelizeLike,
       .tensor = part,
       .position = 2,
       .selected = {loaded},
       .parallel_types = {ParallelType::TIDx}},
      {.kind = ComputeAt, .tensor = y, .other = part, .position = -2},
      {.kind = ReplayAs, .tensor = loaded, .other = y},
      {.kind = InlineAt, .tensor = part, .position = 1, .best_effort = true},
      {.kind = InlineMost, .selected = {loaded}},
      {.kind = CacheFork, .tensor = z},
      {.kind = Automatic, .name = "reduction"},
  };
  const Script script = read_script(kLegacySchedule);
  EXPECT_EQ(call_texts(script.schedule), call_texts(expected));
  EXPECT_EQ(script.schedule[0].source, (SourcePosition{12, 18}));
}

TEST(Schedules, DirectCallsChainAndNumberNewTensorsAfterTheWholeGraph) {
  using enum ScheduleCall::Kind;
  const Script script = read_script(
      "from nvfuser_direct import *\n" +
      fusion("copy = T0.cache_after()\nfd.add_output(-T0)\nprint(copy.get_loop_domain())\n"
             "copy.merge(1, 0).outer_split(0, T0.size(1)).axis(-1).parallelize(ParallelType.block_z)\n"
             "schedule.schedule(fd.fusion, SchedulerType.pointwise, [])"));
  ASSERT_EQ(script.schedule.size(), 5);
  const TensorId copy{2};
  EXPECT_EQ(call_texts(script.schedule),
            call_texts({{.kind = CacheAfter, .tensor = TensorId{0}, .name = "copy"},
                        {.kind = Merge, .tensor = copy, .axes = {1, 0}},
                        {.kind = Split,
                         .tensor = copy,
                         .axes = {0},
                         .factor = shape_of(script.graph, TensorId{0})[1],
                         .inner = false},
                        {.kind = Parallelize, .tensor = copy, .axes = {-1}, .parallel = ParallelType::TIDz},
                        {.kind = Automatic, .name = "pointwise"}}));
}

TEST(Schedules, RareValuesAndCallsAreNamed) {
  EXPECT_THAT(
      refusal(fusion("T0.axis(0).parallelize(ParallelType.tma)\nT0.set_memory_type(MemoryType.tensor)\n"
                     "T0.cache_after(LoadStoreOpType.cp_async)\nfd.sched.swizzle(T0)")),
      StartsWith("3 3:26 not supported yet: ParallelType.tma, MemoryType.tensor, LoadStoreOpType.cp_async, "
                 "the scheduling call swizzle;"));
  EXPECT_THAT(refusal(fusion("fd.add_output(T0)\nT0.get_loop_domain()[0].parallelize(ParallelType.grid_x)")),
              StartsWith("3 4:6 "));
}

TEST(Writer, EveryKindOfOpComesBackTheSame) {
  expect_round_trip(fusion(R"(n = fd.define_scalar(None, DataType.Int32)
h = fd.define_tensor([1, -1, 4], [True, None, None], DataType.Half, stride_order=[0, 1, 2])
V = fd.define_vector(2)
a = fd.ops.clamp(T0 * fd.define_scalar(0.1, DataType.Float) + float('-inf'), -1.0, n)
b = fd.ops.sum(h, [1], keepdim=True)
c = fd.ops.broadcast_in_dim(fd.ops.max(a, 0), [fd.ops.at(V, -1) * 2, a.size(1)], [1])
d = fd.ops.iota(fd.ops.cast(n / 2.0, DataType.Int), 1, V[0], DataType.Int32)
e = fd.ops.where(~(d > 2), fd.ops.prod(d, dtype=DataType.Int32), fd.ops.min(d))
f = fd.ops.squeeze(fd.ops.expand(b, [3, -1, -1]), [0], squeeze_expanded=True)
g = fd.ops.segment_set(fd.ops.permute(fd.ops.squeeze(b, [0]), [1, 0]))
fd.add_output(fd.ops.stride_order(c, [0, 1]))
fd.add_output(fd.ops.full(T0.shape(), True, DataType.Half), [0, 1])
for each in (e, f, g, n + 1, T0): fd.add_output(each))"));
}

TEST(Writer, EveryKindOfInputComesBackTheSame) {
  expect_round_trip(with_inputs("x = torch.rand(4, 6).half()\nfd.execute([torch.randn(2, 3), 1e300])", R"(
      x.t(), x[1:, ::2], True, [3, 4], -0.0, torch.randn(3) * 2 + 1, (torch.randn(2) * 5).int(),
      torch.randint(-4, 9, (2, 0)), torch.randint(5, (3,)).bool(), torch.full((), float('nan')),
      torch.arange(12).view(3, 4), torch.linspace(0, 1, 7), torch.tensor([[0.1, 2], [3, 4]]).t())"));
}

TEST(Writer, EveryKindOfSchedulingCallComesBackTheSame) { expect_round_trip(kLegacySchedule); }

TEST(Writer, TheGivenCallsReplaceTheScriptsOwn) {
  const std::vector<ScheduleCall> calls = {
      {.kind = ScheduleCall::Kind::Split, .tensor = TensorId{1}, .axes = {0}, .factor = 2}};
  EXPECT_EQ(write_script(read_script(kLegacySchedule), calls), R"(import torch
from nvfuser_direct import FusionDefinition, DataType

with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[-1, -1], contiguity=[True, True], dtype=DataType.Float)
    y = fd.ops.exp(x)
    z = fd.ops.sum(y, dims=[1])
    fd.add_output(z)

    y.split(0, 2)

inputs = [
    torch.randn((4, 6), dtype=torch.float32, device='cuda'),
]
fd.manual_execute(inputs)
)");
}

TEST(Writer, ATensorDoesNotHideANameThatTheScriptNeeds) {
  const Script script = read_script(
      "with FusionDefinition() as f:\n  fd = f.define_tensor([2])\n  torch = -fd\n  f.add_output(torch)");
  EXPECT_THAT(op_texts(read_script(write_script(script, {}))), ElementsAre("torch_ = neg(fd_)"));
}

}  // namespace
}  // namespace fusestep
