// The forms of NVIDIA's messages, as the open kernel modules print them.
#include "lib/health/kernel_message.hpp"

#include <gtest/gtest.h>

namespace gwatt::health {
namespace {

std::string parsed(std::string_view text) {
  const auto message = parse_kernel_message(text);
  if (!message) return "nothing";
  constexpr std::array kinds{"xid", "sxid", "start failed", "reset", "driver", "boot"};
  std::string words = kinds.at(static_cast<std::size_t>(message->kind));
  for (const std::string& part :
       {message->device, message->code != 0 ? std::to_string(message->code) : "",
        std::string(message->is_fatal ? "fatal" : ""), message->recovery_action,
        message->process}) {
    if (!part.empty()) words += " " + part;
  }
  return words;
}

TEST(KernelMessage, AnXidMayNameAProcessAndADomain) {
  EXPECT_EQ(parsed("NVRM: Xid (PCI:0000:9B:00): 31, pid=42, name=python3, Ch 00000008"),
            "xid 0000:9b:00 31 python3 (PID 42)");
  EXPECT_EQ(parsed("NVRM: Xid (PCI:0000:05:00): 79, pid='<unknown>', name=<unknown>, GPU has "
                   "fallen off the bus."),
            "xid 0000:05:00 79");
  EXPECT_EQ(parsed("NVRM: Xid (0000:03:00): 14, Channel 00000001"), "xid 0000:03:00 14");
  EXPECT_EQ(parsed("NVRM: Xid (PCI:0018:01:00 GPU-I:05): 94, pid=7, Contained: CE User Channel"),
            "xid 0018:01:00 94 PID 7");
}

TEST(KernelMessage, AnNvlinkErrorSaysWhetherItIsFatal) {
  EXPECT_EQ(parsed("NVRM: Xid (PCI:0018:01:00): 149, NETIR Fatal XC0 i0 Link 08 (0x1 0x2)"),
            "xid 0018:01:00 149 fatal");
  EXPECT_EQ(parsed("NVRM: Xid (PCI:0018:01:00): 145, RLW Nonfatal XC0 i0 Link 08 (0x1 0x2)"),
            "xid 0018:01:00 145");
  EXPECT_EQ(parsed("NVRM: Xid (PCI:0018:01:00): 31, pid=1, name=a Fatal b, fault"),
            "xid 0018:01:00 31 a Fatal b (PID 1)");
}

TEST(KernelMessage, Xid154NamesTheNewAction) {
  const std::string start = "NVRM: Xid (PCI:0009:01:00): 154, GPU recovery action changed from ";
  EXPECT_EQ(parsed(start + "0x0 (None) to 0x4 (Drain and Reset)"),
            "xid 0009:01:00 154 drain_and_reset");
  EXPECT_EQ(parsed(start + "0x1 (GPU Reset Required) to 0x2 (Node Reboot Required)"),
            "xid 0009:01:00 154 reboot");
  EXPECT_EQ(parsed(start + "0x1 (GPU Reset Required) to 0x0 (None)"), "reset 0009:01:00 154 none");
}

TEST(KernelMessage, AGpuCanFallOffTheBusWithoutAnXid) {
  EXPECT_EQ(parsed("NVRM: GPU 0000:18:00.0: GPU has fallen off the bus."), "xid 0000:18:00 79");
  EXPECT_EQ(parsed("NVRM: GPU at 0000:18:00.0 has fallen off the bus."), "xid 0000:18:00 79");
  EXPECT_EQ(parsed("NVRM: The NVIDIA GPU 0000:29:00.0"), "xid 0000:29:00 79");
  EXPECT_EQ(parsed("NVRM: The NVIDIA GPU 0000:29:00.0\\x0aNVRM: (PCI ID: 10de:26b5) installed in "
                   "this system has"),
            "xid 0000:29:00 79");
  EXPECT_EQ(parsed("NVRM: The NVIDIA GPU 0000:29:00.0 (PCI ID: 10de:26b5)"), "nothing");
}

TEST(KernelMessage, AnSxidCountsByItsFirstLine) {
  const std::string start = "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 20034, ";
  EXPECT_EQ(parsed(start + "Fatal, Link 30 LTSSM Fault Up"), "sxid 0000:05:00 20034 fatal");
  EXPECT_EQ(parsed(start + "Non-fatal, Link 30 egress error"), "sxid 0000:05:00 20034");
  EXPECT_EQ(parsed(start + "Severity 1 Engine instance 30"), "nothing");
}

TEST(KernelMessage, OthersTextIsNoXid) {
  for (const char* text : {"audit: comm=\"NVRM: Xid (PCI:0000:05:00): 79,\"",
                           "NVRM: Xid (PCI:nowhere): 79, x", "NVRM: Xid (PCI:0000:05:00): x",
                           "NVRM: Xid (", "NVRM: GPU at PCI:0000:91:00: GPU-1234", ""})
    EXPECT_EQ(parsed(text), "nothing") << text;
}

}  // namespace
}  // namespace gwatt::health
