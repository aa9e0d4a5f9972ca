<?xml version="1.0" encoding="UTF-8"?>
<!-- A Fast DDS profile for processes that publish raw images. The default shared-memory segment holds 512 KB, so a
     larger image overwrites its own start before a busy subscriber has read it. The network transports stay as they are. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>13000000</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
