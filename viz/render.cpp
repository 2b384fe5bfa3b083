#include "viz/render.h"

#include "engine/data/files.h"

namespace fusestep::viz {

void save_picture(const Picture& picture, Colour background, const std::filesystem::path& path) {
  write_file(path, path.extension() == ".svg" ? to_svg(picture, background) : to_png(picture, background));
}

}  // namespace fusestep::viz
