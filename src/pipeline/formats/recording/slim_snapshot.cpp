#include "pipeline/formats/recording/slim_snapshot.hpp"

#include "lib/model/throttle.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Appends one object to a line.
class SlimObject {
 public:
  explicit SlimObject(std::string& line) : line_(&line) { line += '{'; }

  /// Appends the key, and returns the line, to which the caller appends the value.
  std::string& key(std::string_view name) {
    return line_->append(std::exchange(is_empty_, false) ? "\"" : ",\"").append(name).append("\":");
  }

  void add(std::string_view name, const Value& value, FieldKind kind = FieldKind::gauge) {
    if (const auto reason = value.reason()) {
      if (reason == Reason::unsupported) return;
      missing_.append(missing_.empty() ? "\"" : ",\"").append(name).append("\":\"");
      missing_.append(name_of(*reason)).append("\"");
    } else if (kind == FieldKind::causes) {
      key(name) += json_array(throttle_names(value), json_string);
    } else if (const auto number = value.number()) {
      key(name) += text::format_number(*number);
    } else {
      key(name) += json_string(*value.text());
    }
  }

  template <class Field>
  void add_fields(const Record<Field>& record) {
    for (const Field field : all_fields<Field>())
      add(info_of(field).name, record[field], info_of(field).kind);
  }

  template <class Item>
  void add_list(std::string_view name, const std::vector<Item>& items) {
    key(name) += '[';
    for (const Item& item : items) {
      if (&item != items.data()) *line_ += ',';
      SlimObject object(*line_);
      object.add_fields(item);
      if constexpr (std::is_same_v<Item, Gpu>) {
        object.add_listing("mig", item.mig);
        object.add_listing("processes", item.processes);
        object.add_listing("allocations", item.allocations);
      }
      object.finish();
    }
    *line_ += ']';
  }

  template <class Item>
  void add_listing(const std::string& name, const Listing<Item>& listing) {
    if (listing.missing && listing.items.empty()) return add(name, *listing.missing);
    add_list(name, listing.items);
    if (listing.missing) add(name + "_incomplete", std::string(name_of(*listing.missing)));
  }

  // The reader refuses an item without any key.
  void finish() {
    if (!missing_.empty() || is_empty_) key("missing").append("{").append(missing_).append("}");
    *line_ += '}';
  }

 private:
  std::string* line_;
  std::string missing_;
  bool is_empty_ = true;
};

}  // namespace

std::string slim_snapshot_line(const Snapshot& snapshot) {
  std::string line;
  SlimObject whole(line);
  whole.key("type") += "\"snapshot\"";
  whole.add("time", snapshot.time);
  whole.add("hostname", snapshot.hostname);
  whole.key("simulated") += snapshot.simulated ? "true" : "false";
  SlimObject host(whole.key("host"));
  host.add_fields(snapshot.host);
  const auto add_unless_empty = [&](std::string_view name, const auto& items) {
    if (!items.empty()) host.add_list(name, items);
  };
  add_unless_empty("rails", snapshot.host.rails);
  add_unless_empty("sensors", snapshot.host.sensors);
  add_unless_empty("cores", snapshot.host.cores);
  add_unless_empty("engines", snapshot.host.engines);
  host.finish();
  whole.add_list("gpus", snapshot.gpus);
  whole.finish();
  return line += '\n';
}

}  // namespace gwatt::app
