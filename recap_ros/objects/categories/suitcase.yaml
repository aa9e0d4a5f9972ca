name: suitcase
parts: [base, lid]
joints:
  - {name: hinge, type: revolute, child: lid, axis: [0, -1, 0], limits: [0, 3.2], rest: 1.2}
width: 0.38
spread: 0.45
closed_symmetry: [0, 0, 1]
