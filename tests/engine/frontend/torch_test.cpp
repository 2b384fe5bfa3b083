#include "tests/engine/frontend/scripts.h"

namespace fusestep {
namespace {

InputRecipe input(const std::string& expression, const std::string& code = "") {
  return read_script(with_inputs(code, expression)).executions[0].inputs.at(0);
}

TEST(Torch, ViewsAndCopiesHavePyTorchsStrides) {
  const std::pair<const char*, const char*> cases[] = {
      {"torch.randn(())", "Float [] [] +0"},
      {"torch.ones(2, 0, 3, dtype=torch.int)", "Int32 [2, 0, 3] [3, 3, 1] +0"},
      {"torch.tensor(3)", "Int [] [] +0"},
      {"torch.randn(30)[2:].as_strided((2, 3), (9, 0))", "Float [2, 3] [9, 0] +2"},
      {"torch.randn(2, 3, 4).permute(2, 0, 1).half()", "Half [4, 2, 3] [1, 12, 4] +0"},
      {"torch.randn(2, 3, 4).transpose(0, -1).contiguous()", "Float [4, 3, 2] [6, 2, 1] +0"},
      {"torch.randn(4, 6, 8)[1:, None, ..., 1::3]", "Float [3, 1, 6, 3] [48, 48, 8, 3] +49"},
      {"torch.randn(4, 6, 8)[-1, :, 2]", "Float [6] [8] +146"},
      {"torch.randn(3, 1).expand(2, -1, 4)", "Float [2, 3, 4] [0, 1, 0] +0"},
      {"torch.randn(3, 1).expand(3, 4).to(torch.bfloat16)", "BFloat16 [3, 4] [4, 1] +0"},
      {"torch.randn(4, 6).t().unsqueeze(1)", "Float [6, 1, 4] [1, 24, 6] +0"},
      {"torch.randn(4, 6).t().reshape(2, 3, 4)", "Float [2, 3, 4] [3, 1, 6] +0"},
      {"torch.randn(4, 6).t().reshape(-1)", "Float [24] [1] +0"},
      {"torch.randn(4, 6, 8)[:, :, :4].view(24, 2, 2)", "Float [24, 2, 2] [8, 2, 1] +0"},
      {"torch.randn(4, 6).t()[::2].double()", "Double [3, 4] [1, 3] +0"},
      {"torch.zeros_like(torch.randn(4, 6).T, dtype=torch.bool)", "Bool [6, 4] [1, 6] +0"},
      {"torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)",
       "Float [2, 3, 4, 5] [60, 1, 15, 3] +0"},
      {"torch.randn(2, 1, 4, 5).squeeze().flatten(1)", "Float [2, 20] [20, 1] +0"},
      {"torch.randn(9, 2).unfold(0, 3, 2).narrow(0, 1, 2)", "Float [2, 2, 3] [4, 1, 2] +4"},
      {"torch.transpose(torch.empty_strided((2, 3), (1, 4)), 0, 1)", "Float [3, 2] [4, 1] +0"},
      {"torch.testing.make_tensor(2, 3, dtype=torch.long, device='cpu', noncontiguous=True)",
       "Int [2, 3] [6, 2] +1"},
  };
  for (const auto& [expression, layout] : cases)
    EXPECT_EQ(layout_text(input(expression)), layout) << expression;
}

TEST(Torch, FillsSayHowValuesAreDrawn) {
  const std::pair<const char*, const char*> cases[] = {
      {"torch.randn(30).as_strided((2, 3), (9, 2), 1)", "normal 0 1 of 30"},
      {"torch.randn(2) * -3 + 1", "normal 1 3 of 2"},
      {"1 - torch.rand(2) * 4", "uniform -3 1 of 2"},
      {"torch.empty(2).uniform_(1, 2)", "uniform 1 2 of 2"},
      {"torch.randint(7, (2,))", "integer 0 7 of 2"},
      {"torch.randint(low=-3, high=7, size=(2,)) + 1", "integer -2 8 of 2"},
      {"torch.testing.make_tensor((2,), dtype=torch.half, device='cuda')", "uniform -9 9 of 2"},
      {"torch.testing.make_tensor((2,), dtype=torch.int32, device='cuda')", "integer -9 10 of 2"},
      {"torch.testing.make_tensor((2,), dtype=torch.bool, device='cuda')", "integer 0 2 of 2"},
      {"torch.full((2,), 2.5).int().float()", "ramp 2 0 of 2"},
      {"torch.arange(1, 10, 3)", "ramp 1 3 of 3"},
      {"torch.arange(6).view(2, 3).t().contiguous()", "[0, 3, 1, 4, 2, 5]"},
      {"torch.arange(4) % 2 == 1", "[0, 1, 0, 1]"},
      {"torch.tensor([[1.5, 2], [3, 4]], dtype=torch.long)", "[1, 2, 3, 4]"},
  };
  for (const auto& [expression, fill] : cases) EXPECT_EQ(fill_text(input(expression)), fill) << expression;
}

TEST(Torch, AChangeInPlaceShowsThroughEveryView) {
  EXPECT_EQ(fill_text(input("y", "x = torch.randn(2, 3)\ny = x.t()\nx *= 5")), "normal 0 5 of 6");
}

TEST(Torch, ViewsOfOneTensorShareAStream) {
  const auto inputs =
      read_script(with_inputs("x = torch.randn(4)", "x[1:], torch.randn(4), x")).executions[0].inputs;
  EXPECT_EQ(inputs[0].stream, inputs[2].stream);
  EXPECT_NE(inputs[0].stream, inputs[1].stream);
}

TEST(Torch, AListAmongTheInputsCountsAsItsEntries) {
  const Script script = read_script(with_inputs("", "True, [4, 5], 0.5"));
  std::vector<std::string> texts;
  for (const InputRecipe& each : script.executions[0].inputs) {
    texts.push_back(fmt::format("{} {} {}", name_of(each.argument.type), layout_text(each), each.list_entry));
  }
  EXPECT_THAT(texts, ElementsAre("Bool 1 -1", "Int 4 0", "Int 5 1", "Double 0.5 -1"));
}

TEST(Torch, WhatPyTorchRefusesIsRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"torch.randn(5).as_strided((2, 3), (3, 1))",
       "2 5:13 these sizes and strides need a storage of 6 elements"},
      {"torch.randn(6).as_strided((2, 3), (1,))", "2 5:47 the sizes have rank 2 and the strides rank 1"},
      {"torch.randn(2, -3)", "2 5:13 the shape [2, -3] has a negative size"},
      {"torch.randn(2 ** 40, 2 ** 40)", "2 5:13 this tensor is too large"},
      {"torch.randn(2, 3).t().view(6)", "2 5:13 this shape cannot be a view"},
      {"torch.randn(2, 3).reshape(4, -1)", "2 5:13 a tensor of 6 elements cannot reshape to [4, -1]"},
      {"torch.randn(2, 3).expand(4, 3)", "2 5:13 a tensor of shape [2, 3] cannot expand to [4, 3]"},
      {"torch.randn(2)[2]", "2 5:28 index 2 is out of range"},
      {"torch.tensor([[1, 2], [3]])", "2 5:26 the nested lists of a tensor differ"},
      {"torch.randint(3, 3, (2,))", "2 5:13 there are no whole numbers"},
      {"'x'", "2 5:12 'inputs[...]' must be a torch tensor or a number, not a string"},
      {"torch.ones(2, dtype=torch.uint8)", "3 5:33 the dtype torch.uint8 is not supported"},
  };
  for (const auto& [expression, error] : cases)
    EXPECT_THAT(refusal(with_inputs("", expression)), StartsWith(error));
}

}  // namespace
}  // namespace fusestep
