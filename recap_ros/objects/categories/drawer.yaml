name: drawer
parts: [base, drawer]
joints:
  - {name: slide, type: prismatic, child: drawer, axis: [1, 0, 0], limits: [0, 0.7], rest: 0.4}
width: 0.45
spread: 0.3
closed_symmetry: [1, 0, 0]
margin: 1.45
handles: true
recessed: true
