// Files as people have them: each gives the result of the clean file, or a message that names the cause.

#include <regex>

#include "engine/data/npy.h"
#include "tests/app/cli/cli_fixture.h"

namespace fusestep {
namespace {

using testing::ContainsRegex;

constexpr const char* kImports = "import torch\nfrom nvfuser import FusionDefinition, DataType\n";
constexpr const char* kCleanBody = R"(with FusionDefinition() as fd:
    x = fd.define_tensor(shape=[5, 7], contiguity=True, dtype=DataType.Float)  # größe 😀
    y = fd.ops.sum(fd.ops.exp(fd.ops.exp(x)), dims=[1])
    fd.add_output(y)
fd.execute([torch.randn(5, 7)])
)";

std::string each_line_after(const std::string& prefix, const std::string& text) {
  return std::regex_replace(text, std::regex("(.*\n)"), prefix + "$1");
}

std::string as_utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::filesystem::path(text).u16string()) {
    for (const int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  }
  return bytes;
}

class PeoplesFiles : public Cli {
 protected:
  /// The bytes of the first output.
  [[nodiscard]] std::string result_of(const std::string& text, const std::string& name = "repro.py") const {
    folder.write(name, text);
    std::filesystem::remove_all(folder / "saved");
    const Finished run = fusestep(fmt::format("run '{}' --save saved", name));
    return run.exit == 0 ? read_file(folder / "saved/out0.npy") : run.err;
  }

  void expect_clean_result(const std::string& text) const {
    EXPECT_EQ(result_of(text), clean_result) << text;
  }

  void expect_refusal(const std::string& text, int exit, const std::string& words) const {
    folder.write("file.txt", text);
    expect_error("run file.txt", exit, words);
  }

  void SetUp() override { ASSERT_THAT(clean_result, StartsWith("\x93NUMPY")); }

  const std::string clean = std::string(kImports) + kCleanBody;
  const std::string clean_result = result_of(clean);
};

TEST_F(PeoplesFiles, EncodingsAndLineEndsMakeNoDifference) {
  const std::string windows = std::regex_replace(clean, std::regex("\n"), "\r\n");
  for (const std::string& text :
       {"\xEF\xBB\xBF" + clean, windows, as_utf16(windows, false), as_utf16(clean, true),
        std::regex_replace(clean, std::regex("\n"), "\r"),
        std::regex_replace(clean, std::regex("    "), "\t"), clean.substr(0, clean.size() - 1),
        each_line_after("    ", clean), each_line_after("\t", windows),
        replaced(clean, "größe 😀", "gr\xF6\xDF")}) {
    expect_clean_result(text);
  }
}

TEST_F(PeoplesFiles, NorDoesWhatSurroundsAPaste) {
  const std::string traceback =
      "Traceback (most recent call last):\n  File \"train.py\", line 3, in <module>\n    "
      "step()\nRuntimeError: it failed\n";
  const std::string prompts =
      std::regex_replace(each_line_after(">>> ", clean), std::regex(">>>     "), "...     ") +
      "[tensor([1., 2.])]\n";
  for (const std::string& text : {"## Repro\n\n```python\n" + clean + "```\nIt's wrong on an H100.\n",
                                  "~~~\n" + clean + "~~~\n", traceback + clean, clean + traceback,
                                  "Hi all, this one doesn't work:\n\n" + clean + "\nAny idea why?\n",
                                  each_line_after("> ", clean), each_line_after("E   ", clean), prompts}) {
    expect_clean_result(text);
  }
}

TEST_F(PeoplesFiles, NorTheMarksOfALog) {
  expect_clean_result(each_line_after("2025-03-01T12:00:00.1234567Z ", "Run tests\n" + clean));
  expect_clean_result(each_line_after(" 3: ", clean));
  expect_clean_result(std::regex_replace(clean, std::regex("(.*)\n"), "\033[1m\033[31mE   $1\033[0m\n"));
}

TEST_F(PeoplesFiles, InputsAreFoundApartFromTheDefinition) {
  const std::string execution = "fd.execute([torch.randn(5, 7)])\n";
  const std::string open = replaced(replaced(clean, execution, ""), "[5, 7]", "[-1, -1]");
  expect_clean_result(open + "def test_it():\n    " + execution);
  expect_clean_result("```\n" + open + "```\nand then:\n```py\n" + execution + "```\n");
  const std::string inputs = "```\ninputs = [torch.randn(5, 7)]\n```\n";
  const std::string traceback = "```\nTraceback (most recent call last):\n    fd.execute(inputs)\n```\n";
  expect_clean_result("```\n" + open + "```\ngives\n" + traceback + "with\n" + inputs);
  expect_clean_result("Inputs:\n" + inputs + "Fusion:\n```\n" + open + "```\n");
  expect_clean_result("```\n" + open + "```\n" + inputs +
                      "```\npip install it\n```\n```\nfd.execute(inputs)\n```\n");
  expect_clean_result(open + "x = torch.randn(5, 7)\ntriton.testing.do_bench(lambda: fd.execute([x]))\n");
  expect_clean_result(open +
                      "import unittest\nclass It(unittest.TestCase):\n"
                      "    def setUp(self):\n        super().setUp()\n        self.x = torch.randn(5, 7)\n"
                      "    def test_it(self):\n        fd.execute([self.x])\n");
}

TEST_F(PeoplesFiles, ADocstringOrAQuotedLineDoesNotEndAPaste) {
  const std::string documented =
      "def f(x):\n    \"\"\"Does it.\n\n    Returns\n    -------\n    x\n    \"\"\"\n";
  expect_clean_result("```\n" + replaced(clean, "fd.execute", documented + "fd.execute") + "```\n");
  expect_clean_result("It fails in\n```\nfd.add_output(y)\n```\nAll of it:\n```\n" + clean + "```\n");
}

TEST_F(PeoplesFiles, WhatIsLeftOutIsNoted) {
  folder.write("both.md", "Works:\n```\n" + clean + "```\nFails:\n```\n" + clean + "```\n");
  EXPECT_THAT(fusestep("run both.md").err, ContainsRegex("both.md:16.*defines tensors here too"));
  folder.write("hidden.py",
               replaced(clean, "fd.execute([torch.randn(5, 7)])", "f'{fd.execute([torch.randn(5, 7)])}'"));
  EXPECT_THAT(fusestep("run hidden.py").err, ContainsRegex("hidden.py:7.*execution is not reached"));
}

TEST_F(PeoplesFiles, ASizeNeverWrapsThoughAValueDoes) {
  for (const char* scalar :
       {"fd.ops.pow(n - 3, 64)", "fd.ops.bitwise_left_shift(n - 1, 62)", "n - 2**62 - 2**62 - 2**62",
        "n * 2**62 * 4", "fd.ops.mul(fd.define_scalar(2**62), 4)"}) {
    const auto with = [&](const std::string& op) {
      return fmt::format(
          "with FusionDefinition() as fd:\n  x = fd.define_tensor([-1], dtype=DataType.Int)\n  n = "
          "x.size(0)\n"
          "  s = {}\n  fd.add_output({})\nfd.execute([torch.arange(5)])\n",
          scalar, op);
    };
    SCOPED_TRACE(scalar);
    expect_refusal(with("fd.ops.full([s], 1.0, DataType.Float)"), 2, "a size overflows 64 bits");
    EXPECT_THAT(result_of(with("fd.ops.add(x, s)")), StartsWith("\x93NUMPY"));
  }
}

TEST_F(PeoplesFiles, SavingLeavesTheUsersArraysAlone) {
  std::filesystem::create_directory(folder / "mine");
  write_npy(folder / "mine/in0.npy", HostTensor::of(DataType::Double, {5, 7}, std::vector<Number>(35, 0.1)));
  const std::string mine = read_file(folder / "mine/in0.npy");
  expect_error("run repro.py --save mine", 2, "in0.npy");
  for (const char* name : {"mine/out0.npy", "mine/out1.npy"}) {
    folder.write(name, mine);
    expect_error("run repro.py --inputs mine --save mine", 2, name);
    EXPECT_EQ(read_file(folder / name), mine);
    std::filesystem::remove(folder / name);
  }
  EXPECT_EQ(fusestep("run repro.py --inputs mine --save mine").exit, 0);
  EXPECT_EQ(read_file(folder / "mine/in0.npy"), mine);
  EXPECT_EQ(fusestep("run mine").exit, 0);
}

TEST_F(PeoplesFiles, ASavedNumberMustFitItsType) {
  ASSERT_EQ(fusestep("run repro.py --seed 18446744073709551615 --save saved").exit, 0);
  EXPECT_EQ(fusestep("run saved").exit, 0);
  const std::string manifest = read_file(folder / "saved/run.json");
  for (const char* format : {"1.5", "4294967297", "1e200"}) {
    folder.write("saved/run.json",
                 replaced(manifest, "\"format\": 1", fmt::format("\"format\": {}", format)));
    expect_error("run saved", 2, "a whole number in range");
  }
}

TEST_F(PeoplesFiles, AFolderOfInputsThatIsNotUsedIsNoted) {
  std::filesystem::create_directory(folder / "mine");
  folder.write("mine/input0.npy", clean_result);
  EXPECT_THAT(fusestep("run repro.py --inputs mine").err, HasSubstr("every input is generated"));
  folder.write("mine/in1.npy", clean_result);
  EXPECT_THAT(fusestep("run repro.py --inputs mine").err, HasSubstr("in1.npy is not used"));
  EXPECT_EQ(fusestep("run repro.py --inputs saved").err, "");
}

TEST_F(PeoplesFiles, NorHowThePythonIsOrganised) {
  const std::string other =
      replaced(replaced(kCleanBody, "sum", "max"), "fd.execute([torch.randn(5, 7)])\n", "");
  expect_clean_result(kImports + other + kCleanBody);
  expect_clean_result(kImports +
                      ("import pytest\n@pytest.mark.skipif(False, reason='no')\ndef test_sum():\n" +
                       each_line_after("    ", kCleanBody)));
  expect_clean_result(
      replaced(kImports + ("def grow(fd, t):\n    for _ in range(2):\n        t = fd.ops.exp(t)\n"
                           "    return t\n" +
                           std::string(kCleanBody)),
               "fd.ops.exp(fd.ops.exp(x))", "grow(fd, x)"));
  expect_clean_result(replaced(clean, "fd.execute([torch.randn(5, 7)])\n", ""));
}

TEST_F(PeoplesFiles, AFusionNeedsNoInputs) {
  EXPECT_THAT(result_of(script("\n    fd.add_output(fd.ops.iota(5, 0, 1, dtype=DataType.Int))", "")),
              StartsWith("\x93NUMPY"));
}

TEST_F(PeoplesFiles, PathsMayHaveSpacesAndAnyLetters) {
  std::filesystem::create_directory(folder / "Mes données");
  EXPECT_EQ(result_of(clean, "Mes données/修复 (1).py"), clean_result);
  EXPECT_EQ(fusestep("run repro.py --save 'Mes données/é 1'").exit, 0);
  EXPECT_EQ(fusestep("run 'Mes données/é 1' --recorded").exit, 0);
}

TEST_F(PeoplesFiles, WhatIsAmbiguousIsNamedAtItsLine) {
  expect_refusal(replaced(clean, "    y =", "\xC2\xA0   y ="), 2, "no-break space");
  expect_refusal(replaced(clean, "    fd.add", "    this looks wrong\n    fd.add"), 2, "file.txt:6");
  expect_refusal(as_utf16(clean, false).substr(2), 2, "UTF-16");
}

TEST_F(PeoplesFiles, OtherFormatsAreRecognisedWithTheWayToAScript) {
  expect_refusal("TEST_F(NVFuserTest, Sum) {\n  Fusion fusion;\n  auto tv0 = makeSymbolicTensor(2);\n}\n", 3,
                 "NVFUSER_DUMP=fusion_ir");
  expect_refusal("graph():\n    %x : [num_users=1] = placeholder[target=x]\n    return x\n", 3,
                 "NVFUSER_DUMP=python_definition");
  expect_refusal("class GraphModule(torch.nn.Module):\n    def forward(self, x):\n        return x.exp()\n",
                 3, "FX graph");
  expect_refusal(R"({"cells": [], "nbformat": 4})", 3, "nbconvert");
  expect_refusal("__global__ void k() {}\n", 2, "fusestep launch");
  expect_refusal(clean_result, 2, "--inputs");
}

TEST_F(PeoplesFiles, OpeningAScriptNeverExecutesIt) {
  folder.write("file.py", "import os\nos.system('touch ran')\nopen('ran', 'w').write('x')\n" + clean);
  EXPECT_EQ(fusestep("run file.py").exit, 0);
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
}

TEST_F(PeoplesFiles, PastALimitAFileIsRefused) {
  const auto with_op = [&](const std::string& op) {
    return replaced(clean, "    y =", "    " + op + "\n    y =");
  };
  expect_error("run /dev/zero", 2, "limit of 64 MiB");
  expect_refusal(with_op("n = " + std::string(5000, '(') + "1" + std::string(5000, ')')), 2, "nest");
  expect_refusal(with_op("while True: pass"), 2, "file.txt:5");
  expect_refusal(with_op("for _ in range(10**6): x = fd.ops.neg(x)"), 2, "file.txt:5");
  expect_refusal(with_op("while True: x = fd.ops.triu(x)"), 2, "more than 50000 ops");
  expect_refusal(with_op("fd.define_tensor(shape=[1] * 33, dtype=DataType.Float)"), 2, "32");
  expect_refusal(with_op("n = 1" + std::string(1'600'000, ',')), 2, "limit of 1500000 tokens");
  expect_refusal(with_op("n = [0] * 2**40"), 2, "file.txt:5");
  const std::string huge = std::regex_replace(clean, std::regex("5, 7"), "2**40, 2**40");
  expect_refusal(huge, 2, "file.txt:");
  expect_refusal(std::regex_replace(clean, std::regex("5, 7"), "2**22, 2**22"), 2, "--shrink");
}

TEST_F(PeoplesFiles, PastItsLimitADumpIsRefused) {
  std::string dump;
  for (int each = 1; each < 50'010; ++each)
    dump += fmt::format("T{0}_l[iS{0}{{4}}] = -T{1}_l[iS{1}{{4}}];\n", each, each - 1);
  expect_refusal(dump, 2, "more than 50000 statements");
}

TEST_F(PeoplesFiles, PastItsLimitPtxIsRefused) {
  const std::string header = ".version 8.0\n.target sm_90\n.address_size 64\n";
  std::string body;
  for (int each = 0; each <= 1'000'000; ++each) body += "ret;";
  folder.write("long.ptx", header + ".visible .entry k() {" + body + "}");
  expect_error("launch long.ptx --grid 1 --block 1", 3, "long.ptx:1:1: error: the PTX has more than 1000000");

  std::string doubling = header + ".func f0() { ret; }\n";
  for (int each = 1; each < 30; ++each)
    doubling += fmt::format(".func f{0}() {{ call f{1}; call f{1}; ret; }}\n", each, each - 1);
  folder.write("doubling.ptx", doubling + ".visible .entry k() { call f29; ret; }");
  expect_error("launch doubling.ptx --grid 1 --block 1", 3, "too long once its calls are inlined");
}

TEST_F(PeoplesFiles, ALongNpyHeaderIsRefusedBeforeTheDataIsRead) {
  folder.write("file.py", clean);
  std::filesystem::create_directory(folder / "inputs");
  folder.write("inputs/in0.npy", std::string("\x93NUMPY\2\0\0\0\2\0", 12));
  std::filesystem::resize_file(folder / "inputs/in0.npy", std::uintmax_t{1} << 36);
  expect_error("run file.py --inputs inputs", 2, "header is past the limit of 64 KiB");
}

}  // namespace
}  // namespace fusestep
