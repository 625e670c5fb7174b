target_sources(gwatt_core PRIVATE
  cgroup.cpp
  job_processes.cpp
  owners.cpp
  pod_names.cpp
  proc_files.cpp
  process_tree.cpp)
