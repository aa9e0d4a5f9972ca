name: cabinet
parts: [base, door]
joints:
  - {name: hinge, type: revolute, child: door, axis: [0, 0, -1], limits: [0, 3.2], rest: 1.0}
width: 0.46
spread: 0.22
margin: 1.55
mirrors: true
handles: true
recessed: true
