$ nvidia-smi -q -x -l 1
<nvidia_smi_log><gpu><fan_speed>30 %</fan_speed><processes>None</processes></gpu></nvidia_smi_log><nvidia_smi_log><gpu><fan_speed>30 %</fan_speed><processes>None</processes></gpu></nvidia_smi_log>
<nvidia_smi_log><gpu><fan_spee
<nvidia_smi_log><gpu><fan_speed>30 %</fan_speed><processes>None</processes></gpu></nvidia_smi_log>
d>30 %</fan_speed><processes>None</processes></gpu></nvidia_smi_log>
<?xml ver