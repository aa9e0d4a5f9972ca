<?xml version="1.0"?>
<!-- A desk stapler, 16 cm long. Its nose points along x, and its arm opens upwards. -->
<robot name="stapler">
  <material name="red"><color rgba="0.72 0.09 0.1 1"/></material>
  <material name="black"><color rgba="0.1 0.1 0.11 1"/></material>
  <material name="steel"><color rgba="0.74 0.75 0.78 1"/></material>

  <link name="base">
    <visual>
      <origin xyz="-0.01 0 0.006"/>
      <geometry><box size="0.14 0.04 0.012"/></geometry>
      <material name="black"/>
    </visual>
    <visual>
      <origin xyz="0.06 0 0.006"/>
      <geometry><cylinder radius="0.02" length="0.012"/></geometry>
      <material name="black"/>
    </visual>
    <visual>
      <origin xyz="0.057 0 0.0125"/>
      <geometry><box size="0.026 0.022 0.002"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="-0.062 0.0175 0.024"/>
      <geometry><box size="0.032 0.003 0.026"/></geometry>
      <material name="black"/>
    </visual>
    <visual>
      <origin xyz="-0.062 -0.0175 0.024"/>
      <geometry><box size="0.032 0.003 0.026"/></geometry>
      <material name="black"/>
    </visual>
    <visual>
      <origin xyz="-0.064 0 0.029" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.003" length="0.04"/></geometry>
      <material name="steel"/>
    </visual>
  </link>

  <link name="arm">
    <visual>
      <origin xyz="0.062 0 -0.003"/>
      <geometry><box size="0.136 0.017 0.014"/></geometry>
      <material name="steel"/>
    </visual>
    <visual>
      <origin xyz="0.058 0 0.011"/>
      <geometry><box size="0.128 0.031 0.014"/></geometry>
      <material name="red"/>
    </visual>
    <visual>
      <origin xyz="0.122 0 0.011"/>
      <geometry><cylinder radius="0.0155" length="0.014"/></geometry>
      <material name="red"/>
    </visual>
    <visual>
      <origin xyz="-0.002 0 0.006" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.012" length="0.031"/></geometry>
      <material name="red"/>
    </visual>
    <visual>
      <origin xyz="0.105 0 0.0185"/>
      <geometry><box size="0.04 0.02 0.002"/></geometry>
      <material name="black"/>
    </visual>
  </link>

  <joint name="hinge" type="revolute">
    <parent link="base"/>
    <child link="arm"/>
    <origin xyz="-0.064 0 0.029"/>
    <axis xyz="0 -1 0"/>
    <limit lower="0" upper="1.6" effort="10" velocity="3"/>
  </joint>
</robot>
