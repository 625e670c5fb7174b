// Reads the output of `dcgmi dmon`.

#include "lib/text/strings.hpp"
#include "pipeline/formats/rows/row_reader.hpp"

namespace gwatt::app::logs {
namespace {

// These are DCGM's short names for its fields.
constexpr auto dcgmi_names = std::to_array<ColumnName>({
    {"entity", GpuField::gpu},
    {"powinst", GpuField::power},
    {"power", GpuField::power},
    {"totec", GpuField::energy, "mJ"},
    {"eplmt", GpuField::power_limit},
    {"pmlmt", GpuField::power_limit},
    {"tmptr", GpuField::temp},
    {"mmtmp", GpuField::mem_temp},
    {"fansp", GpuField::fan_speed},
    {"gputl", GpuField::gpu_util},
    {"gract", GpuField::gpu_util, "ratio"},
    {"mcutl", GpuField::mem_util},
    {"ecutl", GpuField::enc_util},
    {"dcutl", GpuField::dec_util},
    {"smact", GpuField::sm_activity, "ratio"},
    {"smocc", GpuField::sm_occupancy, "ratio"},
    {"tenso", GpuField::tensor_activity, "ratio"},
    {"drama", GpuField::mem_bandwidth_util, "ratio"},
    {"fbusd", GpuField::mem_used},
    {"fbfre", GpuField::mem_free},
    {"fbttl", GpuField::mem_total},
    {"smclk", GpuField::gpu_clock},
    {"mmclk", GpuField::mem_clock},
    {"pcitx", GpuField::pci_tx, "B/s"},
    {"pcirx", GpuField::pci_rx, "B/s"},
    {"nvltx", GpuField::nvlink_tx, "B/s"},
    {"nvlrx", GpuField::nvlink_rx, "B/s"},
});

bool is_dcgmi_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  line = text::trim(line);
  return line.starts_with('#') && text::trim(line.substr(1)).starts_with("Entity ");
}

class DcgmiReader final : public RowReader {
 public:
  using RowReader::RowReader;

 private:
  std::optional<Cells> split(std::string_view line) override {
    if (line == header_line_) return std::nullopt;
    if (is_dcgmi_start(line)) {
      header_line_ = line;
      set_columns({split_words(text::trim(line).substr(1)),
                   [](std::string_view heading) { return find_column(dcgmi_names, heading); }});
      return std::nullopt;
    }
    Cells cells = split_words(line);
    // The header's second line has the units. MIG instances are parts of the GPU above them.
    if (!cells.empty() && contains(std::array{"ID", "Id", "GPU-I", "GPU-CI"}, cells.front()))
      return std::nullopt;
    if (cells.size() > 1 && cells.front() == "GPU") {
      cells.erase(cells.begin());
      return cells;
    }
    input_->strays.add(line);
    return std::nullopt;
  }

  void complete(Row& row, const Cells& /*cells*/) const override { complete_logged_gpu(row.gpu); }

  std::string header_line_;
};

}  // namespace

extern const LogFormat dcgmi_format{is_dcgmi_start, open_reader<DcgmiReader>,
                                    "add the fields 155 and 156 to -e"};

}  // namespace gwatt::app::logs
