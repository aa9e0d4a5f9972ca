name: scissors
# x runs towards the tips and z towards the camera. The halves look alike; `blade` is the one whose tip opens to +y.
parts: [base, blade]
joints:
  - {name: pivot, type: revolute, child: blade, axis: [0, 0, 1], limits: [0, 2.0], rest: 0.6}
width: 0.19
width_axis: 0
spread: 0.2
