name: eyeglasses
parts: [base, left_temple, right_temple]
joints:
  - {name: left_hinge, type: revolute, child: left_temple, axis: [0, 0, -1], limits: [0, 1.8], rest: 1.2}
  - {name: right_hinge, type: revolute, child: right_temple, axis: [0, 0, 1], limits: [0, 1.8], rest: 1.2}
width: 0.14
spread: 0.05
