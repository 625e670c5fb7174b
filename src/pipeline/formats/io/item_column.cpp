#include "pipeline/formats/io/item_column.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_items_in_list = 2048;

template <class Field>
struct ItemList {
  std::string_view word;
  std::vector<Record<Field>> Host::* items;
  Field key, main_field;
};

constexpr ItemList<RailField> list_of(RailField /*field*/) {
  return {"rail", &Host::rails, RailField::name, RailField::power};
}
constexpr ItemList<SensorField> list_of(SensorField /*field*/) {
  return {"sensor", &Host::sensors, SensorField::name, SensorField::temp};
}
constexpr ItemList<CoreField> list_of(CoreField /*field*/) {
  return {"core", &Host::cores, CoreField::core, CoreField::util};
}
constexpr ItemList<EngineField> list_of(EngineField /*field*/) {
  return {"engine", &Host::engines, EngineField::name, EngineField::state};
}

std::string list_word(const ItemColumn::Field& any) {
  return std::string(std::visit([](auto field) { return list_of(field).word; }, any));
}

// Returns the fields of the same list, except the one that names an item.
std::vector<ItemColumn::Field> sibling_fields(const ItemColumn::Field& any) {
  std::vector<ItemColumn::Field> fields;
  std::visit(
      [&]<class Field>(Field field) {
        for (const Field other : all_fields<Field>()) {
          if (other != list_of(field).key) fields.emplace_back(other);
        }
      },
      any);
  return fields;
}

const FieldInfo& item_field_info(const ItemColumn::Field& any) {
  return std::visit([](auto field) -> const FieldInfo& { return info_of(field); }, any);
}

std::vector<std::string> item_names(const ItemColumn::Field& any, const Host& host) {
  return std::visit(
      [&](auto field) {
        return mapped(host.*list_of(field).items, [&](const auto& item) {
          const Value& key = item[list_of(field).key];
          const auto number = key.number();
          return number ? text::format_number(*number) : key.text_or("");
        });
      },
      any);
}

// Returns the value that the item of this name has in its key field.
template <class Field>
Value item_key(Field field, const std::string& name) {
  if (info_of(list_of(field).key).kind == FieldKind::text) return name;
  const auto number = text::parse_integer<unsigned>(name);
  return number ? Value(*number) : Value();
}

// `host` may be const or not.
template <class Field>
auto* find_item(Field field, const Value& key, auto& host) {
  return find_by(host.*list_of(field).items, key, [&](const Record<Field>& item) -> const Value& {
    return item[list_of(field).key];
  });
}

}  // namespace

std::optional<ItemColumn> ItemColumn::named(std::string_view name) {
  const std::size_t dot = name.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  for (const Field& any :
       std::initializer_list<Field>{RailField{}, SensorField{}, CoreField{}, EngineField{}}) {
    if (name.substr(0, dot) != list_word(any)) continue;
    ItemColumn column;
    column.field_ = std::visit([](auto field) { return Field(list_of(field).main_field); }, any);
    std::string_view item = name.substr(dot + 1);
    const std::size_t last_dot = item.rfind('.');
    for (const Field& field : sibling_fields(any)) {
      if (last_dot == std::string_view::npos ||
          item.substr(last_dot + 1) != item_field_info(field).name)
        continue;
      column.field_ = field;
      column.names_field_ = true;
    }
    if (column.names_field_) item = item.substr(0, last_dot);
    if (item == "*") return column;
    if (std::holds_alternative<CoreField>(any) && !text::parse_integer<unsigned>(item)) break;
    column.item_ = std::string(item);
    return column;
  }
  return std::nullopt;
}

std::string ItemColumn::name() const {
  std::string name = list_word(field_) + "." + item_.value_or("*");
  if (names_field_) name.append(".").append(info().name);
  return name;
}

const FieldInfo& ItemColumn::info() const { return item_field_info(field_); }

std::vector<ItemColumn> ItemColumn::expanded(const Host& host) const {
  if (item_) return {*this};
  return mapped(item_names(field_, host), [&](const std::string& item) {
    ItemColumn column = *this;
    column.item_ = item;
    // Otherwise the end of the item's name might be read as a field.
    column.names_field_ = names_field_ || text::contains(item, ".");
    return column;
  });
}

std::optional<std::string> ItemColumn::absence_from(const Host& host) const {
  const std::vector<std::string> names = item_names(field_, host);
  const std::string word = list_word(field_);
  if (names.empty()) return "there are no " + word + "s for '" + name() + "'";
  if (!item_ || contains(names, *item_)) return std::nullopt;
  const auto fields = mapped(sibling_fields(field_), [](const Field& field) {
    return std::string(item_field_info(field).name);
  });
  return "there is no " + word + " '" + *item_ + "'. The " + word + "s are " +
         text::join(names, ", ") + ". Their fields are " + text::join(fields, ", ");
}

bool ItemColumn::may_appear_later() const {
  return std::holds_alternative<SensorField>(field_) || std::holds_alternative<EngineField>(field_);
}

void ItemColumn::add_to(Query& query) const {
  if (const auto* const core = std::get_if<CoreField>(&field_)) {
    query.core_fields.add({CoreField::core, *core});
  } else if (const auto* const engine = std::get_if<EngineField>(&field_)) {
    query.engine_fields.add({EngineField::name, *engine});
  } else if (std::holds_alternative<SensorField>(field_)) {
    query.sensors = true;
  } else if (item_) {
    query.named_rails.push_back(*item_);
  } else {
    query.rails = true;
  }
}

Value ItemColumn::in(const Host& host) const {
  return std::visit(
      [&](auto field) {
        const auto* const item = find_item(field, item_key(field, item_.value_or("")), host);
        return item != nullptr ? (*item)[field] : Value();
      },
      field_);
}

void ItemColumn::set(Host& host, Value value) const {
  std::visit(
      [&](auto field) {
        const Value key = item_ ? item_key(field, *item_) : Value();
        if (!key.present() || value == Reason::unsupported) return;
        auto& items = host.*list_of(field).items;
        auto* item = find_item(field, key, host);
        if (item == nullptr && items.size() >= max_items_in_list) return;
        if (item == nullptr) item = &items.emplace_back();
        (*item)[list_of(field).key] = key;
        (*item)[field] = std::move(value);
      },
      field_);
}

}  // namespace gwatt::app
