# The protocol for data/objects/assets. It was fixed before any model was measured on them, and nothing trains on them.
#
# An asset's entry is a `Framing`: `scale` is metres per unit, chosen for a realistic size of the thing that it shows, and
# `closed` is the joint's value at which the moving part lies parallel to the base (to 0.5 degrees), or its drawer is home.
# The two room doors are left out: a leaf in a frame has no body behind it, so it is no `cabinet`.

seed: 0
views: 16  # of each asset, each one clear and occluded
camera: {width: 640, height: 480, fx: 525, fy: 525, cx: 319.5, cy: 239.5}
distance: [2.8, 4.8]  # in radii of the object; of a drawer, in those of its opening and what is pulled out
nearest: 0.3  # metres
least_part: 0.04  # each part has at least this share of the object's pixels, or the view is drawn again
hidden: [0.2, 0.4]  # the share of the object's pixels behind an arm and a patch of another picture

# Degrees. Azimuth is from the front. The openings are spread evenly from closed to `widest`, or to the URDF's limit.
categories:
  laptop:
    viewing: {azimuth: 70, elevation: [15, 55], widest: 140}
    framing: {front: [-1, 0, 0]}
    assets:
      laptop/9748: {scale: 0.25, closed: {joint_0: -2.0923}}  # 33 cm wide
      laptop/9960: {scale: 0.27, closed: {joint_0: -1.8326}}  # 31
      laptop/10101: {scale: 0.29, closed: {joint_1: -2.0923}}  # 34
      laptop/10306: {scale: 0.27, closed: {joint_1: -1.5708}}  # 32
      laptop/10707: {scale: 0.24, closed: {joint_1: -1.5708}}  # 36
      laptop/11854: {scale: 0.21, closed: {joint_0: -1.8347}}  # 30
  suitcase:
    viewing: {azimuth: 70, elevation: [15, 55], widest: 120}
    framing: {front: [-1, 0, 0]}
    assets:
      box/47645: {scale: 0.55, closed: {joint_0: 0}}  # a blanket chest, 87 cm
      box/100189: {scale: 0.2, closed: {joint_0: -0.6929}}  # a case, 29
      box/100221: {scale: 0.5, closed: {joint_0: -1.0472}}  # a trunk, 58
      box/100671: {scale: 0.5, closed: {joint_0: -0.3896}}  # a toy box, 79
      box/102456: {scale: 0.5, closed: {joint_0: -0.7854}}  # a blanket chest, 68
      # These stand on their hinges, and are laid flat.
      suitcase/100776: {scale: 0.4, closed: {joint_3: 0}, front: [0, 0, 1], up: [-1, 0, 0]}  # 63
      suitcase/101668: {scale: 0.35, closed: {joint_2: -0.7854}, front: [0, 0, 1], up: [-1, 0, 0]}  # 44
      suitcase/103755: {scale: 0.33, closed: {joint_1: -1.0472}, front: [0, 0, 1], up: [-1, 0, 0]}  # 45
  cabinet:
    viewing: {azimuth: 50, elevation: [5, 35], widest: 120}
    framing: {front: [-1, 0, 0], handles: true}
    assets:
      microwave/7119: {scale: 0.32, closed: {joint_0: 0}}  # 51 cm
      microwave/7263: {scale: 0.46, closed: {joint_0: 0}}  # over a range, 75
      microwave/7296: {scale: 0.33, closed: {joint_1: 0}}  # 47
      microwave/7304: {scale: 0.36, closed: {joint_1: 0}}  # 48
      microwave/7310: {scale: 0.36, closed: {joint_0: 0}}  # 47
      microwave/7320: {scale: 0.46, closed: {joint_0: 0}}  # over a range, 74
      safe/101593: {scale: 0.4, closed: {joint_0: 0}}  # 42
      safe/101599: {scale: 0.38, closed: {joint_14: 0}}  # 35
      safe/101612: {scale: 0.38, closed: {joint_0: 0}}  # 42
      safe/101619: {scale: 0.7, closed: {joint_0: -0.5152}}  # a gun safe, 59
      safe/102309: {scale: 0.7, closed: {joint_0: 0}}  # a gun safe, 57
      safe/102387: {scale: 0.4, closed: {joint_0: -0.7854}}  # 38
  drawer:
    viewing: {azimuth: 50, elevation: [15, 50]}
    framing: {front: [-1, 0, 0], handles: true, inset: true}
    assets:
      drawer/19179: {scale: 0.42, closed: {joint_1: 0}}  # a bedside chest, 50 cm high
      drawer/20453: {scale: 0.95, closed: {joint_0: 0}}  # a desk, 74
      drawer/20555: {scale: 0.55, closed: {joint_0: 0}}  # a side table, 69
      drawer/22692: {scale: 0.5, closed: {joint_1: 0}}  # a bedside chest, 45
      drawer/23472: {scale: 0.48, closed: {joint_1: -0.264}, opened: {joint_1: 0.3}}  # a bedside cupboard, 72
      drawer/29921: {scale: 0.52, closed: {joint_1: 0}}  # a side table, 62
  scissors:
    viewing: {azimuth: 180, elevation: [40, 85]}
    assets:
      scissors/10495: {scale: 0.4, closed: {joint_0: -0.5969}, front: [0.244, 1, 0]}  # 20 cm long
  eyeglasses:
    viewing: {azimuth: 180, elevation: [20, 60]}
    # Scanned in metres, as worn. Folded is a quarter turn from there.
    framing:
      joints: [joint_base_link-link1, joint_base_link-link2]
      closed: {joint_base_link-link1: 1.5708, joint_base_link-link2: -1.5708}
    assets:
      eyeglasses/scan1: {}
      eyeglasses/scan3: {front: [1, -0.109, 0]}
