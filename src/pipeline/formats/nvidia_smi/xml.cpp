// Reads the documents that `nvidia-smi -q -x` writes, one after another.

#include "lib/text/strings.hpp"
#include "pipeline/formats/log_reader.hpp"
#include "pipeline/formats/nvidia_smi/document_tree.hpp"

namespace gwatt::app::logs {
namespace {

struct NestingCheck : pugi::xml_tree_walker {
  bool for_each(XmlNode& node) override {
    if (depth() < max_xml_depth) return true;
    throw BadNode{node, "elements nest deeper than the limit of 32. Is this from nvidia-smi?"};
  }
};

// Reads one <nvidia_smi_log> element of any driver version. `file` and `first_line` locate errors.
Snapshot read_document(const std::string& xml, const CleanLines& file, std::size_t first_line,
                       const Value& previous_time) {
  const auto error_at = [&](std::ptrdiff_t offset, const std::string& problem) {
    const auto end = xml.begin() + std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(xml));
    const auto lines = static_cast<std::size_t>(std::count(xml.begin(), end, '\n'));
    return file.error_at(first_line + lines, problem);
  };
  if (std::ranges::count(xml, '<') > max_tags) {
    throw error_at(0,
                   "the document has more tags than the limit of 500000. Is it from nvidia-smi?");
  }
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) {
    throw error_at(parsed.offset, "the XML is malformed (" + text::lower(parsed.description()) +
                                      "). Mend it, or remove this document from the file");
  }
  try {
    NestingCheck check;
    document.document_element().traverse(check);
    return read_document_tree(document.document_element(), previous_time);
  } catch (const BadNode& bad) {
    throw error_at(bad.node.offset_debug(), bad.problem);
  }
}

constexpr std::string_view opening = "<nvidia_smi_log";
constexpr std::string_view closing = "</nvidia_smi_log>";

// A process chooses its own name, and nvidia-smi may pass it on unescaped.
std::string with_process_name_escaped(std::string_view line) {
  constexpr std::string_view tag = "<process_name>";
  const std::string_view content = text::trim(line);
  if (!content.starts_with(tag) || !content.ends_with("</process_name>") ||
      text::contains(content, "<![CDATA[")) {
    return std::string(line);
  }
  const std::size_t end = content.rfind('<');
  std::string escaped(tag);
  for (const char letter : content.substr(tag.size(), end - tag.size())) {
    escaped += letter == '<' ? std::string_view("&lt;") : std::string_view(&letter, 1);
  }
  return escaped.append(content.substr(end));
}

// Returns the text up to the end of the first `opening` or `closing`, or all of it.
std::string_view through_root_tag(std::string_view text) {
  for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
    for (const std::string_view tag : {opening, closing}) {
      if (text.substr(at).starts_with(tag)) return text.substr(0, at + tag.size());
    }
  }
  return text;
}

// Cuts the stream into documents. What lies between them (declarations, prompts) is never parsed,
// so no DTD is read and no entity expands.
class XmlReader : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (!rest_.empty() || next_line()) {
      if (!scan()) continue;
      Snapshot snapshot = read_document(document_, *lines_, start_line_, last_time_);
      last_time_ = snapshot.time;
      ++whole_documents_;
      document_.clear();
      bytes_ = declaration_line_ = 0;
      return Tick{std::move(snapshot)};
    }
    finish();
    return std::nullopt;
  }

 private:
  bool next_line() {
    const auto line = lines_->next();
    if (!line) return false;
    line_ = with_process_name_escaped(*line) + '\n';
    rest_ = line_;
    return true;
  }

  // Consumes the line up to the next root tag. Returns whether that ended a document.
  bool scan() {
    const std::string_view part = through_root_tag(rest_);
    const bool closes = part.ends_with(closing);
    rest_.remove_prefix(part.size());
    bytes_ += part.size();
    if (bytes_ > max_document_bytes) {
      throw lines_->error(
          "no <nvidia_smi_log> document ends within the limit of 16 MiB. Is this "
          "the output of `nvidia-smi -q -x`?");
    }
    if (part.ends_with(opening)) {
      if (!document_.empty()) warn_cut_off(start_line_);
      document_ = opening;
      start_line_ = lines_->line_number();
      bytes_ = 0;
    } else if (!document_.empty()) {
      document_ += part;
      return closes;
    } else if (closes) {
      warn("skipped a document whose start is missing");
    } else if (declaration_line_ == 0 && text::trim(part).starts_with('<')) {
      declaration_line_ = lines_->line_number();
    } else if (part.size() == line_.size() && !text::trim(part).starts_with('<')) {
      input_->strays.add(part.substr(0, part.size() - 1));
    }
    return false;
  }

  void finish() {
    const std::size_t begun = document_.empty() ? declaration_line_ : start_line_;
    if (whole_documents_ == 0) {
      throw lines_->error(document_.empty()
                              ? "the file has no <nvidia_smi_log> document. Make one with "
                                "`nvidia-smi -q -x`"
                              : "the file is cut off before its first document ends. Save the "
                                "whole output of `nvidia-smi -q -x`");
    }
    if (begun != 0) warn_cut_off(begun);
    document_.clear();
    declaration_line_ = 0;
  }

  void warn_cut_off(std::size_t line) {
    warn("skipped the document that starts here, which is cut off", line);
  }

  std::string line_;
  std::string_view rest_;
  std::string document_;
  std::size_t start_line_ = 0;
  std::size_t declaration_line_ = 0;
  std::size_t bytes_ = 0;
  std::size_t whole_documents_ = 0;
  Value last_time_;
};

bool is_xml_start(std::string_view line, const LogOptions& /*options*/) {
  line = text::trim(line);
  return line.starts_with("<?xml") || line.starts_with("<!DOCTYPE") || line.starts_with("<html") ||
         text::contains(line, opening);
}

}  // namespace

extern const LogFormat xml_format{is_xml_start, open_reader<XmlReader>, {}, true};

}  // namespace gwatt::app::logs
