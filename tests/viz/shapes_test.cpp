#include <gmock/gmock.h>

#include "engine/data/generate.h"
#include "tests/viz/scripts.h"
#include "viz/dataflow.h"
#include "viz/input_form.h"
#include "viz/memory_map.h"
#include "viz/rewrites.h"

namespace fusestep::viz {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Integers = std::vector<std::int64_t>;

Document sample(const std::string& name) { return open_file(FUSESTEP_SOURCE_DIR "/samples/" + name + ".py"); }

std::string strides_after_resizing(InputForm form, const std::string& sizes) {
  form.sizes = sizes;
  follow_edit(form, InputField::Sizes);
  return form.strides;
}

TEST(InputForm, NewSizesKeepTheGapsAndTheZerosOfTheStrides) {
  const std::vector<InputForm> forms = forms_for(sample("strides_and_vectors"), 0);
  EXPECT_EQ(strides_after_resizing(forms[0], "3, 5"), "5, 1");
  EXPECT_EQ(strides_after_resizing(forms[1], "3, 5"), "7, 1");
  EXPECT_EQ(strides_after_resizing(forms[3], "[3 5]"), "1, 0");
  EXPECT_EQ(strides_after_resizing(forms[0], "3, 0"), "1, 1");
  EXPECT_EQ(strides_after_resizing(forms[0], "2, 3, 5"), "15, 5, 1");
}

TEST(InputForm, TypedStridesStayUntilTheyAreCleared) {
  InputForm form = forms_for(sample("strides_and_vectors"), 0)[0];
  form.strides = "64, 2";
  follow_edit(form, InputField::Strides);
  EXPECT_EQ(strides_after_resizing(form, "3, 5"), "64, 2");
  EXPECT_EQ(recipe_of(form).storage_elements, 9 * 64 + 31 * 2 + 1);
  form.strides = "";
  follow_edit(form, InputField::Strides);
  EXPECT_EQ(form.strides, "32, 1");
}

TEST(InputForm, TheValuesOfAShapeFollowItsStrides) {
  InputForm form = forms_for(sample("shape_from_an_input"), 0)[0];
  form.strides = "3";
  form.offset = "2";
  follow_edit(form, InputField::Strides);
  EXPECT_THAT(generate(recipe_of(form), 0).values(), ElementsAre(Number{5L}, Number{16L}));
  form.strides = "0";
  EXPECT_THAT([&] { recipe_of(form); }, ThrowsMessage<Error>(HasSubstr("element [1] is 16, but")));
  form.values = "2.5, 2.5";
  EXPECT_THAT([&] { recipe_of(form); }, ThrowsMessage<Error>(HasSubstr("Int cannot hold")));
}

TEST(InputForm, RefusesWhatIsNoLayout) {
  const InputForm dense = forms_for(sample("strides_and_vectors"), 0)[0];
  for (const char* sizes : {"3, x", "-1, 4", "2.5, 4", "99999999999999999999, 1", "4000000000, 4000000000"}) {
    InputForm form = dense;
    form.sizes = sizes;
    EXPECT_THROW((follow_edit(form, InputField::Sizes), recipe_of(form)), Error) << sizes;
  }
}

TEST(InputForm, WritesContiguityAsAScriptDoes) {
  const Contiguity found = contiguity_of({3, 5, 1, 4}, {1, 0, 100, 6});
  EXPECT_EQ(flags_text(found), "[None, None, False, True]");
  EXPECT_EQ(stride_order_text(found), "[0, 2, 3, 1]");
}

StoredTensor laid_out(Integers sizes, Integers strides, std::int64_t offset = 0) {
  return {.sizes = std::move(sizes), .strides = std::move(strides), .offset = offset};
}

TEST(MemoryMap, CountsAsAWalkOverAllElementsDoes) {
  for (const StoredTensor& tensor : {laid_out({4, 5}, {7, 1}, 3), laid_out({4, 5}, {2, 1}),
                                     laid_out({3, 4, 2}, {2, 3, 17}, 1), laid_out({}, {}, 9)}) {
    Integers walked(tensor.slots() + 10);
    SlotWalk walk(tensor.sizes, tensor.strides, tensor.offset);
    for (std::int64_t left = element_count(tensor.sizes); left > 0; --left) ++walked[walk.next()];
    for (std::int64_t first = 0; first < tensor.slots(); ++first) {
      Integers found;
      for (const Slot& slot : slots_from(tensor, first, 6).slots) found.push_back(slot.elements);
      EXPECT_EQ(found, Integers(walked.begin() + first, walked.begin() + first + 6));
    }
  }
}

TEST(MemoryMap, FindsAnElementFarIntoAHugeTensor) {
  const SlotRange range = slots_from(laid_out({1000000, 1000000}, {1, 1000000}), 999999000005, 1);
  EXPECT_TRUE(range.complete);
  EXPECT_THAT(range.slots[0].indices, ElementsAre(ElementsAre(5, 999999)));
  EXPECT_FALSE(slots_from(laid_out({1000000, 1000000}, {1, 1}), 999999, 1).complete);
}

TEST(MemoryMap, SumsUpOffsetGapsOverlapAndRepeats) {
  EXPECT_EQ(layout_summary(laid_out({2, 3}, {1, 2})), "6 elements in 6 slots: dense.");
  EXPECT_EQ(layout_summary(laid_out({2, 3}, {5, 1}, 4)),
            "6 elements in 8 slots from offset 4: 2 slots in gaps.");
  EXPECT_EQ(layout_summary(laid_out({2, 3}, {1, 1})), "6 elements in 4 slots: 2 elements on top of others.");
  EXPECT_EQ(layout_summary(laid_out({2, 3}, {0, 1})),
            "6 elements in 3 slots: stride 0 repeats each 2 times.");
  EXPECT_EQ(layout_summary(laid_out({2, 0}, {1, 1})), "It has no elements, and takes no memory.");
}

TEST(MemoryMap, ListsInputsCutsAndOutputs) {
  std::vector<std::string> listed;
  for (const StoredTensor& tensor : stored_tensors(compile(scripts::two_kernels())))
    listed.push_back(tensor.ref.name + " " + tensor.role);
  EXPECT_THAT(listed, ElementsAre("x input", "stored crosses a cut", "total output"));
}

TEST(Dataflow, AShapeTensorLeadsToTheOpThatItSizes) {
  const DataflowScene scene = dataflow_scene(sample("dynamic_to_static").compilation);
  std::vector<std::string> arrows;
  for (const Diagram::Edge& edge : scene.diagram.edges) {
    const TensorBox& to = scene.nodes[edge.to];
    arrows.push_back(scene.nodes[edge.from].tensor.name + " -> " + to.tensor.name + " " + to.type);
  }
  EXPECT_THAT(arrows, testing::Contains("sizes -> halves Float [4, 6]"));
}

std::string changes(const std::vector<Token>& tokens) {
  std::string text;
  for (const Token& token : tokens) text += token.changed ? "<" + token.text + ">" : token.text;
  return text;
}

TEST(Rewrites, MarkOnlyWhatChanged) {
  const Difference marked = difference("full([n, 6], 0.5)", "full([4, 6], 0.5)");
  EXPECT_EQ(changes(marked.before), "full([<n>, 6], 0.5)");
  EXPECT_EQ(changes(marked.after), "full([<4>, 6], 0.5)");
}

TEST(Rewrites, ShowADynamicFullBecomingStatic) {
  const std::vector<RewriteView> rewrites = rewrites_of(sample("dynamic_to_static").compilation);
  const auto full = std::ranges::find(rewrites, "halves", &RewriteView::tensor);
  ASSERT_NE(full, rewrites.end());
  EXPECT_EQ(changes(full->shape.after), "Float [<4>, <6>]");
  EXPECT_EQ(rewrite_at(rewrites, full->step), full - rewrites.begin());
  EXPECT_EQ(rewrite_at(rewrites, 0), 0);
}

}  // namespace
}  // namespace fusestep::viz
