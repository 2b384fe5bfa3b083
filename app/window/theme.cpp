#include "app/window/theme.h"

#include "viz/fonts.h"

namespace fusestep::window {
namespace {

ImFont* add_font(viz::Font font, bool merged) {
  const auto file = viz::font_file(font);
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  config.MergeMode = merged;
  return ImGui::GetIO().Fonts->AddFontFromMemoryTTF(const_cast<unsigned char*>(file.data()),
                                                    static_cast<int>(file.size()), kTextSize, &config);
}

ImFont* add_font_with_symbols(viz::Font font) {
  add_font(font, false);
  return add_font(viz::Font::Symbols, true);
}

void set_sizes(ImGuiStyle& style) {
  style.WindowPadding = {10, 8};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {6, 6};
  style.WindowBorderSize = 0;
  style.ChildBorderSize = 0;
  style.FrameRounding = 5;
  style.PopupRounding = 6;
  style.GrabRounding = 4;
  style.ScrollbarSize = 11;
  style.ScrollbarRounding = 6;
  style.DisabledAlpha = 0.4F;
}

void set_colours(ImGuiStyle& style, const viz::Palette& palette) {
  const auto set = [&](Colour colour, std::initializer_list<ImGuiCol> slots) {
    for (const ImGuiCol slot : slots) style.Colors[slot] = ImGui::ColorConvertU32ToFloat4(im(colour));
  };
  const bool light = palette.backdrop.green > palette.text.green;
  const Colour control = mix(palette.raised, palette.border, light ? 0.75F : 0.45F);
  set(palette.text, {ImGuiCol_Text, ImGuiCol_InputTextCursor});
  set(palette.faint, {ImGuiCol_TextDisabled, ImGuiCol_ScrollbarGrabHovered, ImGuiCol_ScrollbarGrabActive});
  // The light backdrop is the white of paper, on which panes would not stand out.
  set(light ? mix(palette.surface, palette.border, 0.3F) : palette.backdrop, {ImGuiCol_WindowBg});
  set(Colour{0, 0, 0, 255}.faded(light ? 0.25F : 0.5F), {ImGuiCol_ModalWindowDimBg});
  set(palette.border, {ImGuiCol_TableBorderStrong, ImGuiCol_TableBorderLight});
  set(control, {ImGuiCol_TableHeaderBg});
  set(palette.text.faded(0.04F), {ImGuiCol_TableRowBgAlt});
  set({}, {ImGuiCol_ChildBg, ImGuiCol_MenuBarBg, ImGuiCol_ScrollbarBg});
  set(palette.raised, {ImGuiCol_PopupBg});
  set(palette.border, {ImGuiCol_Border, ImGuiCol_Separator, ImGuiCol_ScrollbarGrab});
  set(control, {ImGuiCol_Button, ImGuiCol_FrameBg});
  set(mix(control, palette.selection, 0.2F),
      {ImGuiCol_ButtonHovered, ImGuiCol_FrameBgHovered, ImGuiCol_HeaderHovered, ImGuiCol_Header});
  set(mix(control, palette.selection, 0.35F),
      {ImGuiCol_ButtonActive, ImGuiCol_FrameBgActive, ImGuiCol_HeaderActive});
  set(palette.selection, {ImGuiCol_CheckMark, ImGuiCol_PlotHistogram});
  set(palette.selection.faded(0.55F),
      {ImGuiCol_SliderGrab, ImGuiCol_SliderGrabActive, ImGuiCol_TextSelectedBg});
}

}  // namespace

void restyle(Theme& theme, const viz::Palette& palette, float scale) {
  theme.colours = palette;
  ImGuiStyle& style = ImGui::GetStyle();
  style = {};  // Sizes are scaled in place, so they start afresh.
  set_sizes(style);
  set_colours(style, palette);
  style.ScaleAllSizes(scale);
  style.FontScaleDpi = scale;
  style.FontSizeBase = kTextSize;
}

Theme install_theme(const viz::Palette& palette, float scale) {
  Theme theme{.text = add_font_with_symbols(viz::Font::Text),
              .bold = add_font_with_symbols(viz::Font::TextBold),
              .code = add_font_with_symbols(viz::Font::Code),
              .code_bold = add_font_with_symbols(viz::Font::CodeBold)};
  restyle(theme, palette, scale);
  ImGui::GetIO().ConfigInputTextCursorBlink = false;  // An idle window draws no frames.
  return theme;
}

}  // namespace fusestep::window
