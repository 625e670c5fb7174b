// Reads a snapshot from the tree that `nvidia-smi -q` writes, as XML or as text.
#pragma once

#include <cstddef>
#include <pugixml.hpp>

#include "lib/model/snapshot.hpp"

namespace gwatt::app::logs {

using XmlNode = pugi::xml_node;

/// The documented limits on one document.
inline constexpr int max_xml_depth = 32;
inline constexpr std::ptrdiff_t max_tags = 500'000;
inline constexpr std::size_t max_document_bytes = std::size_t{16} << 20U;

struct BadNode {
  XmlNode node;
  std::string problem;
};

/// Takes the <nvidia_smi_log> element of any driver version. Throws BadNode.
Snapshot read_document_tree(XmlNode root, const Value& previous_time);

}  // namespace gwatt::app::logs
