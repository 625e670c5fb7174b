// Reads the output of `nvidia-smi dmon`.

#include "pipeline/formats/nvidia_smi/monitor_header.hpp"
#include "pipeline/formats/rows/row_reader.hpp"

namespace gwatt::app::logs {
namespace {

constexpr auto dmon_names = std::to_array<ColumnName>({
    {"gpu", GpuField::gpu},
    {"pwr", GpuField::power},
    {"gtemp", GpuField::temp},
    {"temp", GpuField::temp},
    {"mtemp", GpuField::mem_temp},
    {"sm", GpuField::gpu_util},
    {"mem", GpuField::mem_util},
    {"enc", GpuField::enc_util},
    {"dec", GpuField::dec_util},
    {"mclk", GpuField::mem_clock},
    {"pclk", GpuField::gpu_clock},
    {"fb", GpuField::mem_used},
    {"sbecc", GpuField::ecc_corrected},
    {"dbecc", GpuField::ecc_uncorrected},
    {"pci", GpuField::pcie_replays},
    {"rxpci", GpuField::pci_rx, "MB/s"},
    {"txpci", GpuField::pci_tx, "MB/s"},
});

Columns dmon_columns(const Cells& headings) {
  return {headings, [](std::string_view heading) { return find_column(dmon_names, heading); }};
}

bool is_dmon_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  const Columns columns = dmon_columns(monitor_headings(line));
  return columns.known().size() > 1 && 2 * columns.known().size() >= columns.size();
}

class DmonReader final : public RowReader {
 public:
  using RowReader::RowReader;

 private:
  std::optional<Cells> split(std::string_view line) override {
    if (line == header_line_ || is_monitor_units_line(line)) return std::nullopt;
    if (!is_dmon_start(line)) {
      Cells cells = split_words(line);
      std::erase(cells, "^C");
      return cells;
    }
    header_line_ = line;
    set_columns(dmon_columns(monitor_headings(line)), false);
    return std::nullopt;
  }

  void complete(Row& row, const Cells& /*cells*/) const override { complete_logged_gpu(row.gpu); }

  std::string header_line_;
};

}  // namespace

extern const LogFormat dmon_format{is_dmon_start, open_reader<DmonReader>, "add p to dmon's -s"};

}  // namespace gwatt::app::logs
