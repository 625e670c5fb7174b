#include "lib/metrics/exposition.hpp"

#include <array>
#include <charconv>

#include "lib/text/prometheus.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::metrics {
namespace {

class IntegerFormatter {
 public:
  template <class Integer>
  std::string_view of(Integer number) {
    return {buffer_.data(), std::to_chars(buffer_.begin(), buffer_.end(), number).ptr};
  }

 private:
  std::array<char, 20> buffer_{};
};

}  // namespace

std::string label_text(const ExportedNames& names, std::span<const std::string_view> values) {
  std::string labels;
  for (std::size_t i = 0; i < values.size(); ++i) {
    text::append_label(labels, names.labels[i], values[i]);
  }
  return labels;
}

std::string_view help_of(const MetricDefinition& definition) {
  return text::trim(definition.description).empty() ? definition.name : definition.description;
}

SeriesWriter::SeriesWriter(std::string& out, std::string name, const MetricDefinition& definition)
    : out_(out), name_(std::move(name)), kind_(definition.kind) {
  if (kind_ != MetricKind::sampler) return;
  for (const double edge : definition.edges) {
    bucket_ends_.push_back("le=\"" + text::prometheus_number(edge) + "\"} ");
  }
  bucket_ends_.emplace_back("le=\"+Inf\"} ");
}

void SeriesWriter::write(std::string_view labels, std::span<const Word64> totals,
                         std::string_view text) {
  IntegerFormatter digits;
  switch (kind_) {
    case MetricKind::counter: return text::append_sample(out_, name_, labels, digits.of(totals[0]));
    case MetricKind::int_gauge:
    case MetricKind::bool_gauge:
      return text::append_sample(out_, name_, labels,
                                 digits.of(static_cast<std::int64_t>(totals[0])));
    case MetricKind::gauge:
      return text::append_sample(out_, name_, labels,
                                 text::prometheus_number(as_double(totals[0])));
    case MetricKind::string_gauge: {
      std::string with_value(labels);
      text::append_label(with_value, "value", text);
      return text::append_sample(out_, name_, with_value, "1");
    }
    case MetricKind::sampler: return write_histogram(labels, totals);
  }
}

void SeriesWriter::write_histogram(std::string_view labels, std::span<const Word64> totals) {
  std::string start = name_;
  start.append("_bucket{").append(labels).append(labels.empty() ? "" : ",");
  IntegerFormatter digits;
  Word64 count = 0;
  for (std::size_t i = 0; i < bucket_ends_.size(); ++i) {
    count += totals[i];
    out_.append(start).append(bucket_ends_[i]).append(digits.of(count)) += '\n';
  }
  text::append_sample(out_, name_ + "_sum", labels,
                      text::prometheus_number(as_double(totals.back())));
  text::append_sample(out_, name_ + "_count", labels, digits.of(count));
}

}  // namespace gwatt::metrics
