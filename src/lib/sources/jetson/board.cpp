#include "lib/sources/jetson/board.hpp"

#include "lib/model/jetson_rails.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::jetson {
namespace {

void find_gpu(const SystemRoot& root, JetsonBoard& board) {
  static constexpr std::array<std::string_view, 6> nodes{"gpu",   "gm20b", "gp10b",
                                                         "gv11b", "ga10b", "gb10b"};
  for (const std::string& entry : root.entries("/sys/class/devfreq")) {
    const std::string name = base_name(entry);
    if (name == "gpu-gpc-0") {  // Thor's gpu-nvd-0 is a second clock, not a second GPU.
      board.devfreq = entry;
      return;
    }
    const std::string node =
        root.text(entry + "/device/of_node/name").text_or(name.substr(name.rfind('.') + 1));
    if (!contains(nodes, node)) continue;
    // Other makers' chips have a node named gpu too, but not nvgpu's files.
    const bool ours = node != "gpu" || name == "17000000.gpu" || name == "57000000.gpu" ||
                      board.release.present() || root.exists(entry + "/device/railgate_enable") ||
                      root.exists(entry + "/device/load");
    if (!ours) continue;
    board.devfreq = entry;
    board.nvgpu = true;
    return;
  }
}

// The first line looks like "# R36 (release), REVISION: 4.3, GCID: ...".
Value read_release(const SystemRoot& root) {
  Value file = root.text("/etc/nv_tegra_release");
  if (!file.present()) return file;
  const std::vector<std::string_view> words = text::words(*file.text());
  if (words.size() < 5 || !words[1].starts_with('R') || words[3] != "REVISION:")
    return Reason::error;
  return std::string(words[1].substr(1)) + "." +
         std::string(words[4].substr(0, words[4].find(',')));
}

Value read_device_tree(const SystemRoot& root, const std::string& name) {
  Value content = root.bytes("/proc/device-tree/" + name);
  return content.present() ? content : root.bytes("/sys/firmware/devicetree/base/" + name);
}

void read_identity(const SystemRoot& root, JetsonBoard& board) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> capabilities{{
      {"tegra210", "5.3"},
      {"tegra186", "6.2"},
      {"tegra194", "7.2"},
      {"tegra234", "8.7"},
      {"tegra264", "11.0"},
      {".gp10b", "6.2"},
      {".gv11b", "7.2"},
      {".ga10b", "8.7"},
  }};
  board.model = read_device_tree(root, "model");
  if (const std::string* model = board.model.text()) {
    const std::string name(text::trim(std::string_view(*model).substr(0, model->find('\0'))));
    board.model = name.empty() ? Reason::error : Value(name);
  }
  const std::string identifiers = read_device_tree(root, "compatible").text_or("") + board.devfreq;
  for (const auto& [chip, capability] : capabilities) {
    if (text::contains(identifiers, chip))
      fill_if_absent(board.compute_capability, std::string(capability));
  }
}

void add_rail(JetsonBoard& board, const Value& label, RailFiles files) {
  if (!label.present() && label.reason() != Reason::unsupported)
    board.unread_label = label.reason();
  files.label = label.text_or("NC");
  if (files.label != "NC" && !contains(board.rails, files.label, &RailFiles::label)) {
    board.rails.push_back(std::move(files));
  }
}

// Channels above 3 are shunt voltages and their sum.
void add_hwmon(const SystemRoot& root, const std::string& hwmon, std::string_view name,
               JetsonBoard& board) {
  if (name == "ina3221") {
    for (const char* channel : {"1", "2", "3"}) {
      const std::string in = hwmon + "/in" + channel;
      add_rail(board, root.text(in + "_label"),
               {"", in + "_input", hwmon + "/curr" + channel + "_input", ""});
    }
  } else if (name == "ina238") {
    add_rail(board, root.text(hwmon + "/label").text_or("VIN"),
             {"", hwmon + "/in1_input", hwmon + "/curr1_input", hwmon + "/power1_input", 1e6});
  } else if (name == "pwmfan" && board.fan_pwm.empty()) {
    board.fan_pwm = hwmon + "/pwm1";
    if (board.fan_rpm.empty()) board.fan_rpm = hwmon + "/fan1_input";
  } else if (name == "pwm_tach") {
    board.fan_rpm = hwmon + "/rpm";
  } else if (name == "soctherm_oc") {
    for (const std::string& path : root.entries(hwmon, "oc")) {
      if (path.ends_with("_event_cnt")) board.overcurrent_counters.push_back(path);
    }
  }
}

void find_monitors(const SystemRoot& root, JetsonBoard& board) {
  const std::string drivers = "/sys/bus/i2c/drivers/";
  for (const std::string& chip : root.entries(drivers + "ina3221x")) {
    for (const std::string& iio : root.entries(chip, "iio:device")) {
      for (const char* channel : {"0", "1", "2"}) {
        const auto input = [&](const char* quantity) {
          return iio + "/in_" + quantity + channel + "_input";
        };
        add_rail(board, root.text(iio + "/rail_name_" + channel),
                 {"", input("voltage"), input("current"), input("power")});
      }
    }
  }
  for (const char* driver : {"ina3221", "ina238"}) {
    for (const std::string& chip : root.entries(drivers + driver)) {
      for (const std::string& hwmon : root.entries(chip + "/hwmon"))
        add_hwmon(root, hwmon, driver, board);
    }
  }
  for (const std::string& hwmon : root.entries("/sys/class/hwmon")) {
    add_hwmon(root, hwmon, root.text(hwmon + "/name").text_or(""), board);
  }
  if (const std::string fan = "/sys/devices/pwm-fan"; root.exists(fan + "/target_pwm")) {
    board.fan_pwm = fan + "/target_pwm";
    board.fan_rpm = fan + "/rpm_measured";
  }
}

void find_zones(const SystemRoot& root, JetsonBoard& board) {
  for (const std::string& entry : root.entries("/sys/class/thermal")) {
    const Value type = root.text(entry + "/type");
    if (!type.present()) {
      board.incomplete = true;
    } else if (base_name(entry).starts_with("thermal_zone")) {
      const std::string name = sensor_name(*type.text());
      if (name != "pmic")
        board.zones.push_back({name, entry + "/temp"});  // The PMIC's zone reports a constant.
    } else if (*type.text() == "devfreq-" + base_name(board.devfreq) ||
               *type.text() == "thermal-devfreq-0") {
      // Linux 5.10 numbers its cooling devices instead of naming them.
      board.cooling_state = entry + "/cur_state";
    }
  }
}

}  // namespace

JetsonBoard find_board(const SystemRoot& root) {
  JetsonBoard board;
  board.release = read_release(root);
  find_gpu(root, board);
  if (!board.is_jetson()) return board;
  read_identity(root, board);
  find_monitors(root, board);
  find_zones(root, board);
  board.incomplete = board.incomplete || board.devfreq.empty() || board.unread_label;
  return board;
}

}  // namespace gwatt::jetson
