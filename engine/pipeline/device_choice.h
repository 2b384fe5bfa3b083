#pragma once

#include <cstdint>
#include <memory>

#include "engine/device/device.h"

namespace fusestep {

enum class DeviceChoice : std::uint8_t { Auto, Gpu, Virtual, Reference };

/// The reference is no device, so it cannot be opened.
inline std::unique_ptr<Device> open_device(DeviceChoice choice) {
  if (choice == DeviceChoice::Gpu) return open_gpu();
  return choice == DeviceChoice::Virtual ? open_virtual_gpu() : open_any_device();
}

}  // namespace fusestep
