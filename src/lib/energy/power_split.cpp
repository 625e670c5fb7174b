#include "lib/energy/power_split.hpp"

#include <map>

#include "lib/text/strings.hpp"

namespace gwatt::energy {
namespace {

// A video engine at full use draws far less than the multiprocessors do.
constexpr double video_weight = 0.1;
// This is more than a desktop takes, and more than the reserve that an old driver counts as used.
constexpr double min_holder_mib = 1024;

double percent_in(const Value& value) { return range_checked(value, 0, 1e4).number_or(0); }

template <class Field>
double video_use(const Record<Field>& record) {
  return percent_in(record[Field::enc_util]) + percent_in(record[Field::dec_util]);
}

template <class Field>
double activity_of(const Record<Field>& record) {
  return percent_in(record[Field::gpu_util]) + video_weight * video_use(record);
}

// The driver charges MPS clients' work to the server. The kernel keeps 15 bytes of its name.
bool is_mps_server(const Process& process) {
  const std::string* const command = process[ProcessField::command].text();
  return command != nullptr &&
         text::contains(std::string_view(*command).substr(0, command->find(' ')),
                        "nvidia-cuda-mps");
}

}  // namespace

void add_split_fields(Query& query) {
  query.gpu_fields.add({GpuField::gpu_util, GpuField::enc_util, GpuField::dec_util,
                        GpuField::mem_used, GpuField::mem_unattributed});
  using enum ProcessField;
  query.process_fields.add({pid, type, mem_used, gpu_util, enc_util, dec_util, gpu_instance});
  query.mig_fields.add(
      {MigField::mig, MigField::gpu_instance, MigField::sm_count, MigField::mem_total});
}

std::optional<bool> is_idle(const Gpu& gpu) {
  const Value util = range_checked(gpu[GpuField::gpu_util], 0, 100);
  if (util.reason() == Reason::asleep) return true;
  // Video work leaves the utilisation at 0.
  const auto does_video = [](const Process& process) { return video_use(process) > 0; };
  if (video_use(gpu) > 0 || std::ranges::any_of(gpu.processes.items, does_video)) return false;
  return util.present() ? std::optional(util.number() == 0.0) : std::nullopt;
}

std::optional<bool> is_idle(const Gpu& gpu, const Process& process) {
  if (activity_of(process) > 0) return false;
  if (process[ProcessField::gpu_util].present()) return true;
  if (gpu[GpuField::gpu_util].number() == 0.0 && video_use(gpu) == 0) return true;
  for (const MigInstance& instance : gpu.mig.items) {
    const auto activity = instance[MigField::sm_activity].number();
    if (activity && instance[MigField::gpu_instance] == process[ProcessField::gpu_instance]) {
      return *activity == 0;
    }
  }
  return std::nullopt;
}

bool holds_gpu(const Process& process) {
  return is_compute_job(process) && !is_mps_server(process);
}

bool uses_gpu(const Process& process) {
  return (activity_of(process) > 0 || is_compute_job(process)) && !is_mps_server(process);
}

bool has_unlisted_holder(const Gpu& gpu) {
  if (gpu.shares_host_memory()) return false;
  const GpuField field =
      gpu.processes.items.empty() ? GpuField::mem_used : GpuField::mem_unattributed;
  return gpu[field].number() >= min_holder_mib;
}

PowerSplit::PowerSplit(const Gpu& gpu)
    : is_idle_(energy::is_idle(gpu) == true), shares_(gpu.processes.items.size(), 0.0) {
  for (const Process& process : gpu.processes.items) is_user_.push_back(uses_gpu(process));
  is_idle_ ? divide_idle_power(gpu) : divide_work(gpu);
  if (!is_idle_ && !gpu.processes.missing) divide_among_instances(gpu);
  users_ = std::count(is_user_.begin(), is_user_.end(), true);
}

void PowerSplit::divide_idle_power(const Gpu& gpu) {
  const std::vector<Process>& listed = gpu.processes.items;
  for (std::size_t i = 0; i < listed.size(); ++i) is_user_[i] = holds_gpu(listed[i]);
  const auto holders = static_cast<double>(std::count(is_user_.begin(), is_user_.end(), true));
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (is_user_[i]) shares_[i] = 1 / holders;
  }
}

void PowerSplit::divide_work(const Gpu& gpu) {
  const std::vector<Process>& listed = gpu.processes.items;
  std::vector<std::size_t> users;
  double activity = 0;
  bool all_report_util = true;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (!is_user_[i]) continue;
    users.push_back(i);
    activity += activity_of(listed[i]);
    all_report_util = all_report_util && listed[i][ProcessField::gpu_util].present();
  }
  const bool has_holder = has_unlisted_holder(gpu);
  const bool memory_is_explained = gpu[GpuField::mem_unattributed].present() && !has_holder;
  const bool list_hides_some = gpu.processes.missing && !memory_is_explained;
  const double busy = gpu[GpuField::gpu_util].present() ? activity_of(gpu) : 100;

  // A GPU and its processes are sampled separately, so only a wide difference shows unlisted work.
  const bool is_unexplained = list_hides_some || (has_holder && activity < 0.8 * busy) ||
                              (activity > 0 && activity < busy / 2 && !memory_is_explained);
  const double whole = is_unexplained ? std::max(activity, busy) : activity;
  if (all_report_util && whole > 0 && (!users.empty() || has_holder))
    unlisted_ = 1 - activity / whole;
  share_of_all_users_ = all_report_util || !list_hides_some ? Value(1 - unlisted_) : Value();

  for (const std::size_t i : users) {
    const Value& util = listed[i][ProcessField::gpu_util];
    if (users.size() == 1) {
      shares_[i] = share_of_all_users_;
    } else if (!util.present() && activity_of(listed[i]) == 0) {
      shares_[i] = util;
    } else if (whole > 0) {
      shares_[i] = activity_of(listed[i]) / whole;
    } else if (all_report_util) {
      shares_[i] = Reason::pending;
    }
  }
}

// MIG tells no process's utilisation. An instance gets power by its size, and by its activity where
// that is measured. Its processes get even parts.
void PowerSplit::divide_among_instances(const Gpu& gpu) {
  const std::vector<Process>& listed = gpu.processes.items;
  std::map<const MigInstance*, std::vector<std::size_t>> users;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (!is_user_[i]) continue;
    const Value& id = listed[i][ProcessField::gpu_instance];
    const MigInstance* const instance = find_by(
        gpu.mig.items, id, [](const MigInstance& one) { return one[MigField::gpu_instance]; });
    if (!id.present() || instance == nullptr || !(*instance)[MigField::mem_total].present()) return;
    users[instance].push_back(i);
  }
  const auto have_all = [&](MigField field) {
    return std::ranges::all_of(users,
                               [&](const auto& entry) { return (*entry.first)[field].present(); });
  };
  const MigField size = have_all(MigField::sm_count) ? MigField::sm_count : MigField::mem_total;
  const bool goes_by_activity =
      have_all(MigField::sm_activity) && std::ranges::any_of(users, [](const auto& entry) {
        return (*entry.first)[MigField::sm_activity].number() > 0.0;
      });
  const auto weight_of = [&](const MigInstance& instance) {
    return instance[size].number_or(0) *
           (goes_by_activity ? instance[MigField::sm_activity].number_or(0) : 1);
  };
  double total = 0;
  for (const auto& [instance, processes] : users) total += weight_of(*instance);
  for (const auto& [instance, processes] : users) {
    for (const std::size_t i : processes) {
      if (total > 0)
        shares_[i] = weight_of(*instance) / total / static_cast<double>(processes.size());
    }
  }
}

Value PowerSplit::share_of(std::span<const std::size_t> processes) const {
  const auto users = std::ranges::count_if(processes, [&](std::size_t i) { return is_user_[i]; });
  if (users > 0 && users == users_) return share_of_all_users_;
  double total = 0;
  for (const std::size_t i : processes) {
    const auto share = shares_.at(i).number();
    if (!share) return shares_[i];
    total += *share;
  }
  return total;
}

}  // namespace gwatt::energy
