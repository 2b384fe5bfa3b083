#include "app/window/widgets/pixel_texture.h"

#include <imgui_internal.h>

#include <cstring>

namespace fusestep::window {
namespace {

struct Texture {
  ImTextureData data;
  std::weak_ptr<const Pixels> holds;
};

/// The hook that frees a texture at shutdown is also where it is found again.
Texture& texture_named(const char* name) {
  ImGuiContext* imgui = ImGui::GetCurrentContext();
  const ImGuiID id = ImHashStr(name);
  for (const ImGuiContextHook& hook : imgui->Hooks) {
    if (hook.Owner == id) return *static_cast<Texture*>(hook.UserData);
  }
  auto* texture = new Texture;
  texture->data.Create(ImTextureFormat_RGBA32, kTextureSide, kTextureSide);
  texture->data.SetStatus(ImTextureStatus_WantCreate);
  texture->data.RefCount = 1;
  ImGui::RegisterUserTexture(&texture->data);

  ImGuiContextHook hook;
  hook.Type = ImGuiContextHookType_Shutdown;
  hook.Owner = id;
  hook.UserData = texture;
  hook.Callback = [](ImGuiContext*, ImGuiContextHook* own) { delete static_cast<Texture*>(own->UserData); };
  ImGui::AddContextHook(imgui, &hook);
  return *texture;
}

void upload(ImTextureData& data, const Pixels& pixels) {
  for (int y = 0; y < pixels.height; ++y)
    std::memcpy(data.GetPixelsAt(0, y), &pixels.colours[size_t(y) * pixels.width],
                pixels.width * sizeof(ImU32));
  if (data.Status == ImTextureStatus_WantCreate) return;
  data.UpdateRect = {0, 0, static_cast<unsigned short>(pixels.width),
                     static_cast<unsigned short>(pixels.height)};
  data.Updates.clear();
  data.Updates.push_back(data.UpdateRect);
  data.SetStatus(ImTextureStatus_WantUpdates);
}

}  // namespace

void draw_pixels(ImDrawList& list, const char* name, const std::shared_ptr<const Pixels>& pixels,
                 const Rect& area) {
  Texture& texture = texture_named(name);
  if (texture.holds.lock() != pixels) upload(texture.data, *pixels);
  texture.holds = pixels;
  // Sampling stays half a texel inside, or it would blend in what an earlier picture left.
  const Point inset{0.5F, 0.5F};
  const Point size{float(pixels->width), float(pixels->height)};
  list.AddImage(texture.data.GetTexRef(), im(area.min), im(area.max), im(inset * (1.0F / kTextureSide)),
                im((size - inset) * (1.0F / kTextureSide)));
}

}  // namespace fusestep::window
