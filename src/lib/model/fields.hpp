// Turns the field tables of gwatt/field_tables.h into enums, descriptions and sets of fields.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "gwatt/field_tables.h"

namespace gwatt {

enum class FieldKind : std::uint8_t {
  gauge,    ///< A gauge is a number that goes up and down.
  counter,  ///< A counter only grows, until its source is reset.
  id,       ///< An id is a number that names something.
  text,
  causes,  ///< The value is a mask of throttle causes, which is printed as their names.
};

struct FieldInfo {
  std::string_view name;
  std::string_view unit;
  FieldKind kind;
  std::string_view help;
};

inline constexpr FieldInfo time_info{"time", "s", FieldKind::gauge,
                                     "When the sample was taken, in Unix time"};
inline constexpr FieldInfo hostname_info{"hostname", "", FieldKind::text, "The machine's name"};

constexpr std::string_view public_name(std::string_view name) {
  return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

template <class Field>
struct FieldTable;

#define GWATT_FIELD_NAME(name, unit, kind, help) name,
#define GWATT_FIELD_INFO(name, unit, kind, help) \
  FieldInfo{public_name(#name), unit, FieldKind::kind, help},
#define GWATT_FIELD_TABLE(Field, LIST)                        \
  enum class Field : std::uint8_t { LIST(GWATT_FIELD_NAME) }; \
  template <>                                                 \
  struct FieldTable<Field> {                                  \
    static constexpr std::array rows{LIST(GWATT_FIELD_INFO)}; \
  };

GWATT_FIELD_TABLE(HostField, GWATT_HOST_FIELDS)
GWATT_FIELD_TABLE(GpuField, GWATT_GPU_FIELDS)
GWATT_FIELD_TABLE(MigField, GWATT_MIG_FIELDS)
GWATT_FIELD_TABLE(ProcessField, GWATT_PROCESS_FIELDS)
GWATT_FIELD_TABLE(AllocationField, GWATT_ALLOCATION_FIELDS)
GWATT_FIELD_TABLE(RailField, GWATT_RAIL_FIELDS)
GWATT_FIELD_TABLE(SensorField, GWATT_SENSOR_FIELDS)
GWATT_FIELD_TABLE(CoreField, GWATT_CORE_FIELDS)
GWATT_FIELD_TABLE(EngineField, GWATT_ENGINE_FIELDS)
GWATT_FIELD_TABLE(EventField, GWATT_EVENT_FIELDS)

template <class Field>
inline constexpr std::size_t field_count = FieldTable<Field>::rows.size();

template <class Field>
constexpr std::size_t position_of(Field field) {
  return static_cast<std::size_t>(field);
}

template <class Field>
constexpr const FieldInfo& info_of(Field field) {
  return FieldTable<Field>::rows.at(position_of(field));
}

template <class Field>
constexpr std::array<Field, field_count<Field>> all_fields() {
  std::array<Field, field_count<Field>> fields{};
  for (std::size_t i = 0; i < fields.size(); ++i) fields.at(i) = static_cast<Field>(i);
  return fields;
}

template <class Field>
class FieldSet {
 public:
  FieldSet() = default;
  FieldSet(std::initializer_list<Field> fields) {
    for (const Field field : fields) add(field);
  }

  static FieldSet all() {
    FieldSet set;
    set.bits_.set();
    return set;
  }

  void add(Field field) { bits_.set(position_of(field)); }
  void remove(Field field) { bits_.reset(position_of(field)); }
  void add(const FieldSet& other) { bits_ |= other.bits_; }
  [[nodiscard]] bool has(Field field) const { return bits_.test(position_of(field)); }
  [[nodiscard]] bool overlaps(const FieldSet& other) const { return (bits_ & other.bits_).any(); }

 private:
  std::bitset<field_count<Field>> bits_;
};

}  // namespace gwatt
