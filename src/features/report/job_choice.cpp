#include "features/report/job_choice.hpp"

#include "lib/energy/power_split.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Only the scheduler knows which array a job is a task of.
bool is_in_batch_job(const Gpu& gpu, const Value& job, const std::string& id) {
  if (job.text() == nullptr) return false;
  return *job.text() == id ||
         std::ranges::any_of(gpu.allocations.items, [&](const Allocation& allocation) {
           const std::string* const array = allocation[AllocationField::array_job].text();
           return array != nullptr && allocation[AllocationField::job] == job &&
                  (id == *array ||
                   id == *array + "_" + allocation[AllocationField::array_task].text_or(""));
         });
}

}  // namespace

bool JobChoice::matches(const Gpu& gpu, const Process& process) const {
  // A user's desktop stays listed all day, and is no job.
  return (pid ? pid_of(process) == *pid : energy::uses_gpu(process)) &&
         (!user || process[ProcessField::user].text_or("") == *user) &&
         (!job || is_in_batch_job(gpu, process[ProcessField::job], *job));
}

std::string JobChoice::in_words() const {
  std::vector<std::string> parts;
  if (pid) parts.push_back("process " + std::to_string(*pid));
  if (job) parts.push_back("job " + *job);
  if (user) parts.push_back(parts.empty() ? "user " + *user : *user);
  return text::join(parts, " of ");
}

}  // namespace gwatt::app
