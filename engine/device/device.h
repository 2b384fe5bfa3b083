#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "engine/support/id.h"

namespace fusestep {

using BufferId = Id<struct BufferTag>;

struct BufferAddress {
  BufferId buffer;
  std::int64_t byte_offset = 0;
};

/// A pointer, or the bytes of a value.
using LaunchArgument = std::variant<BufferAddress, std::vector<std::byte>>;

struct Launch {
  std::string ptx;
  std::string kernel_name;
  std::array<std::int64_t, 3> grid = {1, 1, 1};
  std::array<int, 3> block = {1, 1, 1};
  std::int64_t dynamic_shared_bytes = 0;
  std::vector<LaunchArgument> arguments;
  std::stop_token stop;  ///< The virtual GPU gives up, with an error, soon after a stop is requested.
};

/// Something that a kernel did wrong.
struct Finding {
  std::string kind;  ///< "out-of-bounds", "misaligned", "barrier", "hang" and so on.
  int line = 0;      ///< In the CUDA source.
  std::string message;
  std::array<std::int64_t, 3> block = {};
  std::array<int, 3> thread = {};
};

struct LaunchResult {
  std::vector<Finding> findings;
};

/// Something that runs PTX. It knows nothing of fusions.
class Device {
 public:
  virtual ~Device() = default;

  /// "gpu" or "virtual".
  [[nodiscard]] virtual std::string name() const = 0;

  /// For people, such as "NVIDIA H100 (sm_90)".
  [[nodiscard]] virtual std::string description() const = 0;

  /// The architecture to compile for: 90 is compute_90.
  [[nodiscard]] virtual int architecture() const = 0;

  /// Aligned to 256 bytes, and unwritten. Findings call it `name` and count in elements. May be empty.
  virtual BufferId allocate(const std::string& name, std::int64_t bytes, int element_bytes) = 0;
  virtual void release(BufferId buffer) = 0;

  /// Both copy from the start of the buffer.
  virtual void write(BufferId buffer, std::span<const std::byte> bytes) = 0;
  virtual void read(BufferId buffer, std::span<std::byte> bytes) = 0;

  /// Runs the kernel to its end. Arguments that do not fit its parameters are bad input.
  virtual LaunchResult launch(const Launch& launch) = 0;
};

std::unique_ptr<Device> open_virtual_gpu();

/// Loads the CUDA driver. Throws a fault that says what is missing.
std::unique_ptr<Device> open_gpu();

/// The GPU if there is one, else the virtual GPU.
std::unique_ptr<Device> open_any_device();

}  // namespace fusestep
