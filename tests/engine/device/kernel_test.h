#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <functional>
#include <numeric>

#include "engine/device/virtual/virtual_gpu.h"
#include "engine/nvrtc/nvrtc.h"
#include "engine/support/error.h"

namespace fusestep {

/// Runs kernels named `k` on a device.
class KernelTest : public testing::Test {
 public:
  struct Shape {
    std::array<std::int64_t, 3> grid = {1, 1, 1};
    std::array<int, 3> block = {1, 1, 1};
    std::int64_t shared_bytes = 0;
  };

  static Shape line_of(std::int64_t blocks, int threads) { return {{blocks, 1, 1}, {threads, 1, 1}}; }

  /// `KERNEL` declares the kernel. Line 1 is the rest of the line on which the source starts.
  static std::string ptx_of(std::string cuda, int architecture = 90) {
    cuda.replace(cuda.find("KERNEL"), 6, "extern \"C\" __global__ void k");
    return compile_to_ptx(cuda, {.architecture = architecture});
  }

  template <typename Value>
  BufferAddress unwritten(std::int64_t count, const std::string& name = "out") {
    return {device->allocate(name, count * sizeof(Value), sizeof(Value))};
  }

  template <typename Value>
  BufferAddress upload(const std::vector<Value>& values, const std::string& name = "in") {
    const BufferAddress address = unwritten<Value>(std::ssize(values), name);
    device->write(address.buffer, std::as_bytes(std::span(values)));
    return address;
  }

  template <typename Value>
  std::vector<Value> download(BufferAddress address, size_t count) {
    std::vector<Value> values(count);
    device->read(address.buffer, std::as_writable_bytes(std::span(values)));
    return values;
  }

  template <typename Value>
  static LaunchArgument by_value(const Value& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return std::vector(bytes.begin(), bytes.end());
  }

  static std::vector<int> table(int count, const std::function<int(int)>& entry) {
    std::vector<int> values;
    for (int index = 0; index < count; ++index) values.push_back(entry(index));
    return values;
  }

  std::vector<Finding> run(const std::string& ptx, const Shape& shape,
                           std::vector<LaunchArgument> arguments) {
    return device->launch({ptx, "k", shape.grid, shape.block, shape.shared_bytes, std::move(arguments)})
        .findings;
  }

  void run_clean(const std::string& ptx, const Shape& shape, std::vector<LaunchArgument> arguments) {
    for (const Finding& finding : run(ptx, shape, std::move(arguments))) {
      ADD_FAILURE() << finding.kind << " on line " << finding.line << ": " << finding.message;
    }
  }

  /// For a kernel whose one parameter is an array of `count` ints, which starts as zeros.
  std::vector<int> output_of(const std::string& cuda, const Shape& shape, int count) {
    const BufferAddress out = upload(std::vector<int>(count), "out");
    run_clean(ptx_of(cuda), shape, {out});
    return download<int>(out, count);
  }

  static Error error_of(const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      return error;
    }
    throw std::logic_error("there was no error");
  }

  std::unique_ptr<Device> device = open_virtual_gpu({.work_limit = 20'000'000});
};

MATCHER_P2(is_error, kind, text, "") {
  *result_listener << "whose kind is " << static_cast<int>(arg.kind);
  return arg.kind == kind && std::string_view(arg.what()).find(text) != std::string_view::npos;
}

}  // namespace fusestep
