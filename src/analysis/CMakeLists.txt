target_sources(gwatt_presentation PRIVATE
  accounts.cpp
  activity.cpp
  cluster.cpp
  command_history.cpp
  counter_history.cpp
  findings.cpp
  free_gpus.cpp
  gpu_history.cpp
  program_rates.cpp
  recorded_job.cpp
  retimer.cpp
  step_pace.cpp
  summarizer.cpp
  summary.cpp
  sweep.cpp
  timeline.cpp
  working_part.cpp)
