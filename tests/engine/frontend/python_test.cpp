#include <random>

#include "engine/frontend/python/tokenizer.h"
#include "tests/engine/frontend/scripts.h"

namespace fusestep {
namespace {

using python::TokenKind;

/// The values of the comma-separated `expressions` after `code` has run.
std::string values(const std::string& expressions, const std::string& code = "") {
  std::vector<std::string> texts;
  const Script script = read_script(with_inputs(code, expressions));
  for (const InputRecipe& input : script.executions[0].inputs) texts.push_back(layout_text(input));
  return fmt::format("{}", fmt::join(texts, " "));
}

std::string repeated(std::string_view piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(Highlight, ColoursEachLineOfEvenABrokenScript) {
  const std::string text = "def f(): # why\r\n  '''a\r\nb''' $ 1e-5 'open";
  std::vector<std::tuple<int, TokenKind, std::string>> spans;
  for (const python::Span& span : python::highlight(text)) {
    spans.emplace_back(span.line, span.kind, text.substr(span.begin, span.end - span.begin));
  }
  const decltype(spans) expected = {
      {1, TokenKind::Keyword, "def"}, {1, TokenKind::Name, "f"},       {1, TokenKind::Operator, "("},
      {1, TokenKind::Operator, ")"},  {1, TokenKind::Operator, ":"},   {1, TokenKind::Comment, "# why"},
      {2, TokenKind::String, "'''a"}, {3, TokenKind::String, "b'''"},  {3, TokenKind::Invalid, "$"},
      {3, TokenKind::Number, "1e-5"}, {3, TokenKind::Invalid, "'open"}};
  EXPECT_EQ(spans, expected);
}

TEST(Syntax, AcceptsByteOrderMarkCarriageReturnsTabsAndNoFinalNewline) {
  const Script script = read_script(
      "\xEF\xBB\xBFwith FusionDefinition() as fd:\r\n\tT0 = fd.define_tensor(\r\n[4])\r\n\r\n  # aside\r\n"
      "\tT1 = \\\r\n fd.ops.neg(T0); fd.add_output(T1)");
  EXPECT_THAT(op_texts(script), ElementsAre("T1 = neg(T0)"));
  EXPECT_EQ(script.graph[TensorId{1}].position, (SourcePosition{7, 2}));
}

TEST(Syntax, ErrorsGiveLineColumnAndCause) {
  EXPECT_THAT(refusal("x = [1, 2\ny = 3\n"), StartsWith("2 1:5 this '[' is never closed"));
  EXPECT_THAT(refusal("x = (1]\n"), StartsWith("2 1:7 this ']' does not match the '(' on line 1"));
  EXPECT_THAT(refusal("x = 1\ny = 'abc\n"), StartsWith("2 2:5 this string is never closed"));
  EXPECT_THAT(refusal("x = f(1 2)\n"),
              StartsWith("2 1:9 syntax error: expected ')', but found '2'; is a comma"));
  EXPECT_THAT(refusal("if x\n  y\n"), StartsWith("2 1:5 syntax error: expected ':'"));
  EXPECT_THAT(refusal("def f():\nx = 1\n"), StartsWith("2 2:1 syntax error: expected an indented block"));
  EXPECT_THAT(refusal("if x:\n    a\n  b\n"),
              StartsWith("2 3:3 this indentation matches no enclosing block"));
  EXPECT_THAT(refusal("f(a=1, 2)\n"), StartsWith("2 1:8 syntax error: expected a keyword argument"));
  EXPECT_THAT(refusal("1 = x\n"), StartsWith("2 1:1 syntax error: this cannot be assigned to"));
  EXPECT_THAT(refusal("x = 12ab\n"), StartsWith("2 1:5 '12ab' is not a number"));
  EXPECT_THAT(refusal(std::string("x\0y", 3)), StartsWith("2 1:2 this is not text: it has a zero byte"));
  EXPECT_THAT(refusal("x = MemoryType.global\n"), HasSubstr("getattr"));
  EXPECT_THAT(refusal("x = 1\nreturn\n"), StartsWith("2 2:1 syntax error: this statement has no function"));
  EXPECT_THAT(refusal(""), StartsWith("2 1:1 the script defines no fusion"));
  EXPECT_THAT(refusal("match x:\n  case 1: pass\n"), StartsWith("3 1:1 Python's 'match'"));
}

TEST(Python, ArithmeticFollowsPython) {
  EXPECT_EQ(
      values("-7 // 2, -7 % 2, 7 % -2, 7 / 2, -2 ** 2, 2 ** -1, 2 ** 3 ** 2, 1 << 4 | 1, ~5, -7.5 // 2"),
      "-4 1 -1 3.5 -4 0.5 512 17 -6 -4");
  EXPECT_EQ(values("0x1F, 1_000, 1e3, .5, -9223372036854775808, float('-inf'), int(-2.7), round(2.5)"),
            "31 1000 1000 0.5 -9223372036854775808 -inf -2 2");
  EXPECT_EQ(values("1 < 2 <= 2, 1 < 2 < 1, 0 or 5, 0 and 5, 3 if [] else 4, 2 not in [1], (1, 2) < (1, 3)"),
            "1 0 5 0 4 1 1");
  EXPECT_EQ(values("math.prod([2, 3]), math.sqrt(16), max(1, 5, 3), min([4, 2]), sum(range(5)), abs(-3)"),
            "6 4 5 2 10 3");
}

TEST(Python, CollectionsFollowPython) {
  EXPECT_EQ(values("*([1] * 2 + [3])[::-1], len({1, 1, 2}), {'a': 7}['a'], *sorted([3, 1, 2], reverse=True)"),
            "3 1 1 2 7 3 2 1");
  EXPECT_EQ(values("*[i * j for i, j in zip(range(4), [5, 6, 7]) if i]"), "6 14");
  EXPECT_EQ(values("a, *b, c", "a, *b, c = range(4)\nd = b\nd += [8]\nd.insert(0, d.pop())\nd[-1] = 9"),
            "0 8 1 9 3");
  EXPECT_EQ(values("*[k + v for k, v in d.items()]", "d = {i: v for i, v in enumerate([5, 6], 1)}\nd[9] = 1"),
            "6 8 10");
}

TEST(Python, FunctionsClassesAndLoopsFollowPython) {
  EXPECT_EQ(values("g(), g(), f(1, 2, 3, z=4), partial(f, 1, scale=2)(), (lambda x=n: x)()", R"(
from functools import partial
def counter():
    count = 0
    def bump() -> int:
        """Counts."""
        nonlocal count
        count += 1
        return count
    return bump
def f(x: int, *rest, scale=10, **more): return scale * (x + len(rest) + len(more))
g = counter()
n = 0
while (n := n + 1) < 9:
    if n < 3: continue
    elif n == 4: break
else:
    n = -1)"),
            "1 2 40 2 4");
  EXPECT_EQ(values("B(3).total(), caught", R"(
class A:
    base = 100
    def __init__(self, x): self.x = x
    def total(self): return self.base + self.x
class B(A):
    def __init__(self, x): super().__init__(x * 2)
try:
    raise ValueError("no")
except ValueError as error:
    caught = 1)"),
            "106 1");
}

TEST(Python, RecordsTakeTheirFieldsAsArguments) {
  EXPECT_EQ(values("A(5).n, A(k=6).k, A().k, B(1, 2, 3).area, N(8, k=9).k, C(7).k", R"(
from dataclasses import dataclass
from typing import ClassVar, NamedTuple
@dataclass
class A:
    count: ClassVar[int] = 0
    n: int = 1
    k: int = 2
@dataclass(eq=False)
class B(A):
    depth: int = 0
    def __post_init__(self): self.area = self.n * self.k * self.depth
class N(NamedTuple):
    n: int
    k: int = 0
class C(A):
    def __init__(self, k): super().__init__(k=k))"),
            "5 6 2 6 9 7");
  EXPECT_EQ(values("len('é日'), *itertools.product([1, 2], [3, 4])[1]", "import itertools"), "2 1 4");
}

TEST(Python, AParametrizedTestIsReadWithItsFirstCase) {
  const std::string body =
      "with FusionDefinition() as fd:\n      fd.add_output(fd.define_tensor([-1]))\n"
      "    fd.execute([m, n])\n";
  const auto read = [](const std::string& text) {
    const Script script = read_script("import itertools, lib, pytest\n" + text);
    return layout_text(script.executions[0].inputs.at(0)) + layout_text(script.executions[0].inputs.at(1));
  };
  for (const char* arguments :
       {"'m, n', [(5, 7), (9, 9)]", "('m', 'n'), [[5, 7]]", "'m,n,', [pytest.param(5, 7, id='a')]",
        "['m', 'n'], itertools.product([5, 6], [7])",
        "'m', [pytest.param(5)])\n@pytest.mark.parametrize('n', [7]"}) {
    const std::string mark = fmt::format("@pytest.mark.parametrize({})\n", arguments);
    EXPECT_EQ(read(fmt::format("{}def test_it(m, n):\n    {}", mark, body)), "57") << arguments;
    EXPECT_EQ(read(fmt::format("{}class TestIt:\n  def test_it(self, m, n):\n    {}", mark, body)), "57")
        << arguments;
  }
  EXPECT_THAT(
      refusal("import lib, pytest\n@pytest.mark.parametrize('m, n', lib.SIZES)\ndef test_it(m, n):\n    " +
              body),
      testing::AllOf(StartsWith("3 "), HasSubstr("'lib'")));
}

TEST(Opaque, AnObjectThatUnknownCodeMadeOrChangedDoesNotKeepItsDefaults) {
  for (const char* code :
       {"class C(lib.Model):\n  n: int = 1\nc = C(n=2)", "@lib.define\nclass C:\n  n: int = 1\nc = C(2)",
        "class C:\n  n = 1\nc = C()\nlib.load_into(c)", "class C:\n  n = 1\nc = C()\nexec('c.n = 2')"}) {
    EXPECT_THAT(refusal(with_inputs(fmt::format("import lib\n{}", code), "c.n")), StartsWith("3 ")) << code;
  }
  EXPECT_EQ(values("c.get()",
                   "import lib\nclass C:\n  def get(self): return self.n\nc = C()\nlib.touch(c)\nc.n = 3"),
            "3");
}

TEST(Opaque, ValidPythonThatIsNotKnownHereIsNotCalledAMistake) {
  for (const char* code : {"a = [3, 1]\na.sort()\nn = a[0]", "n = {}.setdefault(1, 2)", "n = round(1.25, 1)",
                           "n = pow(2, 5, 3)", "n = len('a,b'.split(','))"})
    EXPECT_THAT(refusal(with_inputs(code, "n")), StartsWith("3 ")) << code;
  EXPECT_THAT(refusal(with_inputs("n = [1].srot()", "n")), StartsWith("2 "));
}

TEST(Opaque, WhatTheFusionDoesNotNeedIsPassedOver) {
  const Script script = read_script(with_inputs(R"(
import numpy as np, some.library
x = torch.randn(4)
expected = torch.nn.functional.gelu(x * 2).sum(dim=0) + np.zeros(3)[1:]
expected += undefined_name
if expected.item() > 3: print(f"{expected:.3f}", 1 / 0)
for row in expected: total = row
with torch.no_grad(): torch.testing.assert_close(x, expected))",
                                                "x"));
  EXPECT_EQ(layout_text(script.executions[0].inputs[0]), "Float [4] [1] +0");
  EXPECT_THAT(script.notes, IsEmpty());
}

TEST(Opaque, WhatTheFusionNeedsIsReportedWhereItBecameUnknown) {
  EXPECT_THAT(refusal(with_inputs("n = 1 // 0", "torch.ones(n)")), StartsWith("2 4:5 division by zero"));
  EXPECT_THAT(refusal(with_inputs("count = 1", "cuont")),
              StartsWith("2 5:13 the name 'cuont' is not defined; did you mean 'count'?"));
  EXPECT_THAT(refusal(with_inputs("x = torch.load('x.pt')", "x")),
              StartsWith("3 4:5 the fusion or its inputs depend on torch.load"));
  EXPECT_THAT(refusal(with_inputs("", "2 ** 64")), StartsWith("3 5:13 an integer beyond 64 bits"));
}

TEST(Opaque, WhatUnknownCodeMayHaveChangedIsNeverUsed) {
  for (const char* code : {"x.clamp_(0, 1)",
                           "x[0] = 5",
                           "x[1:].zero_()",
                           "x.chunk(2)[0].mul_(2)",
                           "x += torch.ones(4)",
                           "lib.fill(x)",
                           "lib.shuffle(all)",
                           "torch.nn.init.eye_(x)",
                           "torch.add(x, x, out=x)",
                           "torch.nn.functional.relu(x, inplace=True)",
                           "if lib.flag: x = torch.zeros(4)",
                           "if lib.flag: x.zero_()",
                           "if lib.flag: all.append(1)",
                           "all[lib.i].zero_()",
                           "for i in lib.items: all[0] = x",
                           "lib.flag and all.pop()",
                           "y = x if lib.flag else None\ny.zero_()",
                           "for i in range(3):\n  if lib.flag: break\n  x = x[1:]",
                           "while True:\n  x = x[:]\n  if lib.done(): break",
                           "def f():\n  if lib.flag: return x[1:]\n  return x\nx = f()",
                           "try: {}[1]\nexcept KeyError: x = x[1:]",
                           "torch.set_default_dtype(torch.half)\nx = torch.ones(4)"}) {
    const std::string prelude = "import lib\nx = torch.randn(4)\nall = [x]\n";
    EXPECT_THAT(refusal(with_inputs(prelude + code, "x, *all")), StartsWith("3 ")) << code;
  }
}

TEST(Opaque, AnInputThatAnUnknownFunctionOnlySeemsToReadGetsANote) {
  const Script script = read_script(with_inputs("import lib\nx = torch.randn(4)\ny = lib.reference(x)", "x"));
  EXPECT_THAT(note_texts(script), ElementsAre(HasSubstr("assumed to stay unchanged")));
}

TEST(Limits, EndlessAndHugeScriptsAreRefused) {
  for (const char* code :
       {"while True: pass", "def f(): return f()\nf()", "x = [0] * 10 ** 12", "x = 'a'\nwhile True: x += x",
        "x = []\nx.append(x)\nx == x", "x = []\nwhile True: x = [x]"}) {
    EXPECT_THAT(refusal(with_inputs(code, "")), testing::AllOf(StartsWith("2 "), HasSubstr("past the limit")))
        << code;
  }
  EXPECT_THAT(refusal(std::string(9 << 20, ' ')), HasSubstr("past the limit of 8 MiB"));
  EXPECT_THAT(
      refusal("with FusionDefinition() as fd:\n  s = fd.define_scalar()\n  for i in range(99): s = s + s\n"),
      HasSubstr("limit of 1000 terms"));
}

TEST(Limits, DeepNestingIsRefused) {
  for (const std::string& code :
       {repeated("(", 50'000) + repeated(")", 50'000), repeated("-", 50'000) + "x",
        repeated("not ", 50'000) + "x", "x" + repeated("+x", 50'000), "x" + repeated(".y", 50'000),
        "x" + repeated("**x", 50'000), repeated("lambda: ", 50'000) + "x",
        "if x: pass\n" + repeated("elif x: pass\n", 50'000)}) {
    EXPECT_THAT(refusal(code), HasSubstr("nested too deeply")) << code.substr(0, 20);
  }
}

TEST(Limits, AnEndlessLoopAfterTheExecutionOnlyGetsANote) {
  const Script script = read_script(kIdentity + "while True: fd.execute([torch.ones(2)])");
  EXPECT_EQ(script.executions.size(), 32);
  EXPECT_THAT(note_texts(script),
              ElementsAre(StartsWith("reading stopped here"), StartsWith("after 32 executions")));
}

TEST(Limits, ScrambledScriptsAreReadOrRefusedAtAPlace) {
  const std::string original = R"(import torch
class F(FusionDefinition):
    def definition(self):
        self.a = self.define_tensor(shape=[-1, 4], contiguity=[True, True], stride_order=[1, 0])
        self.b = self.ops.sum(self.ops.broadcast_in_dim(self.a, [2, *self.a.shape()], [1, 2]) * 2.5, dims=[-1])
        self.add_output(self.b, [0, 1])
    def schedule(self):
        for t in [self.b, self.sched.cache_after(self.a)]: self.sched.reorder(t, {i: 1 - i for i in range(2)})
F().execute([torch.arange(24).view(2, 12).t()[1:9:2, None].expand(4, 2, 2).reshape(-1, 4).float()])
)";
  ASSERT_EQ(refusal(original), "accepted");
  std::vector<std::string> tokens;
  size_t end = 0;
  for (const python::Span& span : python::highlight(original)) {
    tokens.push_back(original.substr(end, span.end - end));
    end = span.end;
  }
  std::mt19937 random(1);  // NOLINT(*-random-generator-seed): a failure must repeat.
  for (int round = 0; round < 3000; ++round) {
    std::vector<std::string> changed = tokens;
    for (int edit = 0; edit <= round % 2; ++edit)
      changed[random() % tokens.size()] = tokens[random() % tokens.size()];
    const std::string text = fmt::format("{}", fmt::join(changed, ""));
    const std::string outcome = refusal(text);
    ASSERT_TRUE(outcome == "accepted" || (outcome[0] < '4' && outcome[2] != '0')) << outcome << "\n" << text;
  }
}

}  // namespace
}  // namespace fusestep
