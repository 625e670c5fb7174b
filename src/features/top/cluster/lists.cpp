#include "features/top/cluster/lists.hpp"

#include <algorithm>
#include <map>

#include "features/top/state/process_list.hpp"
#include "features/top/state/sorting.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

class ClusterFilter {
 public:
  explicit ClusterFilter(const std::string& typed) : text_(text::lower(typed)) {}

  /// Of several words with the same key, any will do.
  [[nodiscard]] bool passes(const HostGpu& place, Availability status,
                            const Process* tenant) const {
    return std::ranges::all_of(words_, [&](std::string_view word) {
      const std::string_view key = key_of(word);
      if (key.empty()) return has_anywhere(place, tenant, word);
      return std::ranges::any_of(words_, [&](std::string_view other) {
        return other.starts_with(key) &&
               (other == key || has_exactly(place, status, tenant, key, other.substr(key.size())));
      });
    });
  }

 private:
  static std::string_view key_of(std::string_view word) {
    for (const std::string_view key : {"is:", "host:", "gpu:", "user:", "job:"}) {
      if (word.starts_with(key)) return key;
    }
    return "";
  }

  static bool has_exactly(const HostGpu& place, Availability status, const Process* tenant,
                          std::string_view key, std::string_view wanted) {
    if (key == "is:")
      return wanted == name_of(status) || (wanted == "free" && status == Availability::free_mig);
    if (key == "host:") {
      return wanted == text::lower(place.host->hostname.text_or("")) ||
             wanted == text::lower(place.host->name) || wanted == text::lower(place.host->instance);
    }
    if (key == "gpu:") return place.gpu != nullptr && wanted == std::to_string(place.gpu->index());
    if (tenant == nullptr) return false;
    if (key == "job:") return wanted == text::lower(job_of(*tenant));
    return wanted == text::lower((*tenant)[ProcessField::user].text_or(""));
  }

  static bool has_anywhere(const HostGpu& place, const Process* tenant, std::string_view word) {
    using enum ProcessField;
    const auto has = [&](const Value& value) {
      return value.text() != nullptr && has_word(*value.text(), word);
    };
    return has_word(place.host->name, word) ||
           (place.gpu != nullptr && has((*place.gpu)[GpuField::name])) ||
           (tenant != nullptr &&
            std::ranges::any_of(std::array{user, job, pod, namespace_, container},
                                [&](ProcessField field) { return has((*tenant)[field]); }));
  }

  std::string text_;
  std::vector<std::string_view> words_ = text::words(text_);
};

HostRow add_up(const ClusterHost& host) {
  const auto total = [&](GpuField field, bool is_mean = false) {
    Value amount;
    double count = 0;
    for (const Gpu& gpu : host.gpus) {
      if (gpu[field].present()) amount = count++ == 0 ? gpu[field] : sum(amount, gpu[field]);
    }
    return scaled(amount, 1, is_mean ? count : 1);
  };
  return {&host, total(GpuField::gpu_util, true), total(GpuField::mem_used),
          total(GpuField::mem_total), total(GpuField::power)};
}

std::string job_key(const ClusterHost& host, const Process& tenant) {
  using enum ProcessField;
  if (const std::string* const number = tenant[job].text()) return "job " + *number;
  if (const std::string* const name = tenant[pod].text())
    return "pod " + tenant[namespace_].text_or("") + "/" + *name;
  if (const std::string* const id = tenant[container].text()) return "container " + *id;
  return "user " + tenant[user].text_or("") + "@" + host.instance;
}

void add_tenant(const HostGpu& place, std::size_t position, JobRow& row) {
  const ClusterGpu& gpu = *place.gpu;
  const Process& tenant = gpu.processes.items[position];
  const TenantLoad& tenancy = gpu.tenant_loads[position];
  Value util = tenant[ProcessField::gpu_util];
  if (gpu.tenant_loads.size() == 1 && !gpu.processes.missing)
    fill_if_absent(util, gpu[GpuField::gpu_util]);
  const auto share = tenancy.power_share.number();
  if (row.first == nullptr) {
    row.first = &tenant;
    row.memory = row.util = row.power = 0;
    row.idle = tenancy.idle_seconds;
  }
  row.memory = sum(row.memory, tenant[ProcessField::mem_used]);
  row.util = sum(row.util, util);
  row.power = sum(row.power, share ? scaled(gpu[GpuField::power], *share) : Value());
  if (tenancy.idle_seconds.number() < row.idle.number()) row.idle = tenancy.idle_seconds;
  if (tenant[ProcessField::age].number() > row.age.number()) row.age = tenant[ProcessField::age];
  if (const std::string* const user = tenant[ProcessField::user].text()) row.users.insert(*user);
  if (!job_of(tenant).empty()) row.jobs.emplace(job_of(tenant));
  if (row.places.empty() || row.places.back() != place) row.places.push_back(place);
}

// Tells whether the GPU passes the filter, by itself or by a tenant.
bool add_gpu(const HostGpu& place, const ClusterFilter& filter, bool by_user,
             std::map<std::string, JobRow>& jobs) {
  bool passes = filter.passes(place, place.gpu->status, nullptr);
  for (std::size_t i = 0; i < place.gpu->tenant_loads.size(); ++i) {
    const Process& tenant = place.gpu->processes.items[i];
    if (!is_compute_process(tenant) || !filter.passes(place, place.gpu->status, &tenant)) continue;
    const std::string key =
        by_user ? tenant[ProcessField::user].text_or("?") : job_key(*place.host, tenant);
    add_tenant(place, i, jobs[key]);
    passes = true;
  }
  return passes;
}

// The most free GPUs first, then free MIG instances, then what needs attention.
double free_gpu_score(const ClusterHost& host) {
  const bool has_trouble =
      host.count(Availability::faulty) > 0 || host.exporter_status != ExporterStatus::ok;
  return static_cast<double>(4 * host.count(Availability::free)) +
         (host.count(Availability::free_mig) > 0 ? 2 : 0) + (has_trouble ? 1 : 0);
}

void sort_hosts(const Cluster& cluster, const ViewState& view, std::vector<HostRow>& rows) {
  const auto key_of = [&](const HostRow& row) -> SortKey {
    switch (view.sort) {
      case ListColumn::host: return {static_cast<double>(row.host - cluster.hosts.data())};
      case ListColumn::memory: return {row.memory.number()};
      case ListColumn::util: return {row.util.number()};
      case ListColumn::power: return {row.power.number()};
      case ListColumn::gpu: return {free_gpu_score(*row.host)};
      default: return {free_gpu_score(*row.host) * (descends(view) ? 1 : -1)};
    }
  };
  sort_rows(rows, key_of, descends(view));
}

void sort_jobs(const Cluster& cluster, const ViewState& view, std::vector<JobRow>& rows) {
  const auto by_first = [](const std::set<std::string>& names) {
    return names.empty() ? SortKey() : SortKey{{}, *names.begin()};
  };
  const auto key_of = [&](const JobRow& row) -> SortKey {
    switch (view.sort) {
      case ListColumn::job: return by_first(row.jobs);
      case ListColumn::user: return by_first(row.users);
      case ListColumn::host:
        return {static_cast<double>(row.places[0].host - cluster.hosts.data())};
      case ListColumn::memory: return {row.memory.number()};
      case ListColumn::util: return {row.util.number()};
      case ListColumn::power: return {row.power.number()};
      case ListColumn::idle: return {row.idle.number()};
      case ListColumn::age: return {row.age.number()};
      default: return {static_cast<double>(row.places.size())};
    }
  };
  sort_rows(rows, key_of, descends(view));
}

}  // namespace

bool descends(const ViewState& view) {
  return (view.sort == ListColumn::gpu || info_of(view.sort).largest_first) != view.reversed;
}

ClusterLists lists_of(const Cluster& cluster, const ViewState& view) {
  const ClusterFilter filter(view.host.empty() ? view.filter : "");
  const bool by_user = view.grouping == Grouping::user;
  ClusterLists lists;
  std::map<std::string, JobRow> jobs;
  for (const ClusterHost& host : cluster.hosts) {
    if (!view.host.empty() && host.instance != view.host) continue;
    const std::size_t before = lists.places.size();
    for (const ClusterGpu& gpu : host.gpus) {
      if (add_gpu({&host, &gpu}, filter, by_user, jobs)) lists.places.push_back({&host, &gpu});
    }
    const HostGpu rest{&host, nullptr};
    const bool lacks_gpus = host.gpus_missing + host.gpus_unseen > 0 || host.gpus.empty();
    if (lacks_gpus &&
        filter.passes(rest, host.gpus_missing > 0 ? Availability::faulty : Availability::unknown,
                      nullptr))
      lists.places.push_back(rest);
    if (lists.places.size() > before) lists.hosts.push_back(add_up(host));
  }
  lists.jobs.reserve(jobs.size());
  for (auto& [key, row] : jobs) {
    row.key = key;
    row.util = scaled(row.util, 1, static_cast<double>(row.places.size()));
    lists.jobs.push_back(std::move(row));
  }
  sort_hosts(cluster, view, lists.hosts);
  sort_jobs(cluster, view, lists.jobs);
  return lists;
}

}  // namespace gwatt::app
