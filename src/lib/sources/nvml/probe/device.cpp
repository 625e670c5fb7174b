#include "lib/sources/nvml/probe/device.hpp"

#include <cstring>

namespace gwatt::nvml {
namespace {

template <class Number>
Value decoded(std::uint64_t bits) {
  Number number{};
  std::memcpy(&number, &bits, sizeof number);
  if constexpr (std::is_unsigned_v<Number>) {
    if (number == static_cast<Number>(no_u64)) return Reason::unsupported;
  }
  return static_cast<double>(number);
}

Value number_in(const FieldValue& entry) {
  switch (entry.type) {
    case ValueType::f64: return decoded<double>(entry.bits);
    case ValueType::u32: return decoded<std::uint32_t>(entry.bits);
    case ValueType::ulong:
    case ValueType::u64: return decoded<std::uint64_t>(entry.bits);
    case ValueType::i64: return decoded<std::int64_t>(entry.bits);
    case ValueType::i32: return decoded<std::int32_t>(entry.bits);
    case ValueType::u16: return decoded<std::uint16_t>(entry.bits);
  }
  return Reason::error;
}

}  // namespace

Value ProbeDevice::text(const NvmlFunction<Handle, char*, unsigned>& call, Handle of) {
  std::array<char, text_size> buffer{};
  const Status status = check(call(of, buffer.data(), text_size));
  return status == Status::success ? Value(text_in(buffer)) : reason_for(status);
}

std::vector<Value> ProbeDevice::fields(unsigned id, unsigned first_scope, unsigned count) {
  // Some drivers succeed without filling in an entry, which must not be read as a zero.
  std::vector<FieldValue> entries(
      count, {id, first_scope, 0, 0, ValueType::u64, Status::not_supported, 0});
  for (unsigned i = 0; i < count; ++i) entries[i].scope += i;
  const Status whole =
      nvml.nvmlDeviceGetFieldValues(handle, static_cast<int>(count), entries.data());
  return mapped(entries, [&](const FieldValue& entry) {
    const Status status = check(whole == Status::success ? entry.status : whole);
    return status == Status::success ? number_in(entry) : reason_for(status);
  });
}

Value mebibytes(std::uint64_t bytes) {
  if (bytes == no_u64) return Reason::unsupported;
  return std::ceil(static_cast<double>(bytes) / bytes_per_mib);
}

MemoryReading read_memory(ProbeDevice& device, Handle of) {
  MemoryV2 memory{struct_version<MemoryV2>(2), 0, 0, 0, 0};
  Status status = device.nvml.nvmlDeviceGetMemoryInfo_v2(of, &memory);
  if (is_unavailable(status) || status == Status::invalid_argument) {
    MemoryV1 old{};
    status = device.nvml.nvmlDeviceGetMemoryInfo(of, &old);
    memory = {0, old.total, no_u64, old.free, old.used};
  }
  if (status == Status::success && memory.total == 0) status = Status::not_supported;
  if (device.check(status) != Status::success) {
    const Reason reason = reason_for(status);
    return {status, reason, reason, reason, reason};
  }
  return {status, mebibytes(memory.used), mebibytes(memory.free), mebibytes(memory.reserved),
          mebibytes(memory.total)};
}

}  // namespace gwatt::nvml
