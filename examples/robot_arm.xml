<mujoco model="arm at a table">
  <compiler angle="radian"/>
  <option integrator="implicitfast"/>
  <statistic extent="1"/>
  <visual>
    <global offwidth="1024" offheight="768"/>
    <quality shadowsize="1024" numslices="20" numstacks="10"/>
    <map znear="0.1" zfar="20"/>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.3 0.3 0.3"/>
  </visual>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="128" height="128"
             rgb1="0.2 0.28 0.38" rgb2="0.27 0.36 0.47"/>
    <material name="table" texture="tiles" texrepeat="5 5" texuniform="true"/>
  </asset>
  <default>
    <joint damping="3" armature="0.05"/>
    <position kp="120"/>
    <default class="link"><geom type="capsule" rgba="0.93 0.93 0.95 1" density="300"/></default>
    <default class="motor">
      <geom type="cylinder" zaxis="0 1 0" rgba="1 0.45 0.1 1" density="300"/>
    </default>
    <default class="hand"><geom type="box" rgba="0.15 0.15 0.17 1"/></default>
  </default>
  <worldbody>
    <light pos="0.8 -0.6 2.2" dir="-0.3 0.3 -1" diffuse="0.6 0.6 0.6" cutoff="35" exponent="2"/>
    <camera name="overseer" pos="0.75 -0.85 0.85" xyaxes="0.85 0.55 0 -0.27 0.42 0.85" fovy="42"/>
    <geom type="plane" size="4 4 1" material="table"/>
    <geom class="hand" type="cylinder" size="0.11 0.015" pos="0 0 0.015"/>
    <body pos="0 0 0.04">
      <joint name="waist" axis="0 0 1"/>
      <geom class="link" type="cylinder" size="0.065 0.055" pos="0 0 0.05"/>
      <body pos="0 0 0.13">
        <joint name="shoulder" axis="0 1 0"/>
        <geom class="motor" size="0.055 0.07"/>
        <geom class="link" size="0.038" fromto="0 0 0 0 0 0.32"/>
        <body pos="0 0 0.32">
          <joint name="elbow" axis="0 1 0"/>
          <geom class="motor" size="0.046 0.055"/>
          <geom class="link" size="0.03" fromto="0 0 0 0.3 0 0"/>
          <body pos="0.3 0 0">
            <joint name="wrist" axis="0 1 0"/>
            <geom class="motor" size="0.035 0.042"/>
            <geom class="hand" size="0.015 0.055 0.018" pos="0.05 0 0"/>
            <geom class="hand" size="0.04 0.006 0.013" pos="0.1 0.045 0"/>
            <geom class="hand" size="0.04 0.006 0.013" pos="0.1 -0.045 0"/>
          </body>
        </body>
      </body>
    </body>
    <body pos="0.42 0.05 0.035" euler="0 0 0.4">
      <freejoint/>
      <geom type="box" size="0.035 0.035 0.035" rgba="0.9 0.15 0.2 1"/>
    </body>
    <body pos="0.3 -0.2 0.045">
      <freejoint/>
      <geom type="sphere" size="0.045" rgba="0.2 0.8 0.4 1"/>
    </body>
    <body pos="0.45 0.3 0.06">
      <freejoint/>
      <geom type="cylinder" size="0.04 0.06" rgba="1 0.8 0.15 1"/>
    </body>
  </worldbody>
  <actuator>
    <position joint="waist"/>
    <position joint="shoulder"/>
    <position joint="elbow"/>
    <position joint="wrist"/>
  </actuator>
</mujoco>
