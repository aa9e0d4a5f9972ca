name: laptop
parts: [base, lid]
joints:
  # `axis` is in the base's frame; `rest` is the opening at which the template is learned.
  - {name: hinge, type: revolute, child: lid, axis: [0, -1, 0], limits: [0, 3.2], rest: 1.9}
# The size prior: the base's extent along y, in metres.
width: 0.325
# From one key to the next.
pitch: 0.019
# Closed, it looks the same after a half turn about this axis of the base.
closed_symmetry: [0, 0, 1]
