#include "engine/pipeline/inputs.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "engine/data/npy.h"
#include "tests/engine/data/scratch_folder.h"

namespace fusestep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using enum DataType;

InputRecipe tensor(DataType type, const Shape& sizes, const Shape& strides, std::int64_t offset = 0) {
  return {{.type = type, .sizes = sizes, .strides = strides, .offset = offset},
          offset + slots_spanned(sizes, strides),
          {Fill::Kind::Ramp, 100, 1}};
}

InputRecipe scalar(std::int64_t value, int list_entry = -1) {
  return {.argument = {.is_tensor = false, .type = Int, .scalar = value}, .list_entry = list_entry};
}

class Inputs : public testing::Test {
 protected:
  void give(int position, DataType type, const Shape& sizes, const std::vector<Number>& values) const {
    write_npy(folder / fmt::format("in{}.npy", position), HostTensor::of(type, sizes, values));
  }

  void expect_refusal(const InputRecipe& recipe, const std::string& cause) const {
    EXPECT_THAT([&] { make_inputs({recipe}, source); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }

  ScratchFolder folder;
  InputSource source{folder.path()};
};

TEST_F(Inputs, AFileIsLaidOutInTheScriptsStridesAndTheGapsAreGenerated) {
  give(0, Int, {2, 2}, {1, 2, 3, 4});
  HostTensor input = make_inputs({tensor(Int32, {2, 2}, {1, 3}, 1)}, source).at(0);
  EXPECT_THAT(input.strides, ElementsAre(1, 3));
  EXPECT_EQ(input.storage, HostTensor::of(Int32, {6}, {100, 1, 3, 103, 2, 4}).storage);
}

TEST_F(Inputs, ElementsThatShareMemoryMustAgree) {
  give(0, Int, {2, 2}, {1, 2, 2, 3});
  EXPECT_THAT(make_inputs({tensor(Int, {2, 2}, {1, 1})}, source).at(0).values(),
              ElementsAre(Number{1}, Number{2}, Number{2}, Number{3}));
  expect_refusal(tensor(Int, {2, 2}, {0, 1}), "shares its memory");
}

TEST_F(Inputs, AFileMustFitItsInput) {
  give(0, Float, {2}, {1.0, 2.5});
  expect_refusal(tensor(Float, {3}, {1}), "has shape [2], but the script's input has shape [3]");
  expect_refusal(tensor(Int, {2}, {1}), "element [1] is 2.5, which Int cannot hold");
  expect_refusal(scalar(1), "a scalar");
  source.directory = folder / "missing";
  expect_refusal(scalar(1), "no such folder");
}

TEST_F(Inputs, CompilationSeesScalarsAndSmallIntegerVectors) {
  give(0, Int32, {}, {9});
  give(1, Int, {2}, {4, 5});
  const auto arguments = resolve_arguments(
      {scalar(1), tensor(Int, {2}, {1}), tensor(Int, {2}, {2}), tensor(Int, {65}, {1}), scalar(3)}, source);
  EXPECT_EQ(arguments[0].scalar, Number{9});
  EXPECT_THAT(arguments[1].elements, ElementsAre(4, 5));
  EXPECT_THAT(arguments[2].elements, ElementsAre(100, 102));
  EXPECT_THAT(arguments[3].elements, ElementsAre());
  EXPECT_EQ(arguments[4].scalar, Number{3});
}

TEST_F(Inputs, AListOfScalarsIsOneFile) {
  const std::vector<InputRecipe> saved = {scalar(6, 0), scalar(7, 1), scalar(8)};
  save_inputs(saved, make_inputs(saved, {}), folder.path());
  EXPECT_THAT(read_npy(folder / "in0.npy").sizes, ElementsAre(2));
  const auto arguments = resolve_arguments({scalar(0, 0), scalar(0, 1), scalar(0)}, source);
  for (size_t index = 0; index < saved.size(); ++index)
    EXPECT_EQ(arguments[index].scalar, saved[index].argument.scalar);
}

}  // namespace
}  // namespace fusestep
