#include <gtest/gtest.h>

#include "lib/model/generic.hpp"
#include "pipeline/hosts/host_list.hpp"
#include "pipeline/hosts/remote_processes.hpp"

namespace gwatt::app {
namespace {

TEST(HostList, TakesEachFormOnce) {
  const std::vector<RemoteHost> hosts = parse_hosts(
      "node1, ada@node2,ssh://[::1]:2222,fe80::1,node1,https://:token@node3:9400/metrics");
  EXPECT_EQ(mapped(hosts, &RemoteHost::name),
            (std::vector<std::string>{"node1", "ada@node2", "ssh://[::1]:2222", "fe80::1",
                                      "https://node3:9400"}));
  EXPECT_EQ(hosts.back().url, "https://:token@node3:9400/snapshot");
}

TEST(HostList, HasALimit) {
  std::string list;
  for (std::size_t host = 0; host < max_hosts; ++host) list += "n" + std::to_string(host) + ",";
  EXPECT_EQ(parse_hosts(list).size(), max_hosts);
  EXPECT_ANY_THROW(parse_hosts(list + "another"));
}

TEST(RemoteProcesses, OnlyWellFormedLinesOfListedProcessesCount) {
  using enum ProcessField;
  std::vector<Gpu> gpus(1);
  for (const double number : {42, 43}) gpus[0].processes.items.emplace_back()[pid] = number;
  EXPECT_EQ(ps_command(gpus).back(), "42,43");
  add_ps_output("ps: warning\n   42 ada    3600  2048 python  train.py\n43 bob\n44 eve 1 1 x\n",
                gpus);
  const Process &first = gpus[0].processes.items[0], &second = gpus[0].processes.items[1];
  EXPECT_EQ(first[user].text_or(""), "ada");
  EXPECT_EQ(first[command].text_or(""), "python  train.py");
  EXPECT_EQ(first[age].number(), 3600);
  EXPECT_EQ(first[ram_used].number(), 2);
  EXPECT_FALSE(second[user].present());
}

}  // namespace
}  // namespace gwatt::app
