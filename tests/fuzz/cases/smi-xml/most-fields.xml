<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
<timestamp>Tue Jul 14 08:12:50 2026</timestamp>
<driver_version>550.54</driver_version>
<gpu id="00000000:3B:00.0">
<product_name>Tésla &amp; 🚀</product_name>
<mig_devices><mig_device><index>0</index><gpu_instance_id>1</gpu_instance_id></mig_device></mig_devices>
<pci><tx_util>12 MB/s</tx_util></pci>
<fan_speed>N/A</fan_speed>
<clocks_event_reasons>
<clocks_event_reason_sw_power_cap>Active</clocks_event_reason_sw_power_cap>
<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
</clocks_event_reasons>
<fb_memory_usage><total>81559 MiB</total><used>754 MiB</used></fb_memory_usage>
<utilization><gpu_util>97 %</gpu_util></utilization>
<ecc_errors><volatile><sram_correctable>1</sram_correctable><dram_correctable>2</dram_correctable></volatile></ecc_errors>
<temperature><gpu_temp>50 C</gpu_temp></temperature>
<gpu_power_readings><power_draw>217.24 W</power_draw></gpu_power_readings>
<processes>
<process_info><pid>77</pid><type>C+G</type><used_memory>100 MiB</used_memory>
<process_name>a<b & c</process_name>
</process_info>
</processes>
</gpu>
</nvidia_smi_log>
