language: en
intents:
  move:
    data:
      - sentences:
          - "{command} {colour} (at|by|in|with) {letter} {digit} (again|now|please|soon)"
lists:
  command:
    values: [bin, lay, place, set]
  colour:
    values: [blue, green, red, white]
  letter:
    values: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, x, y, z]
  digit:
    range: {from: 0, to: 9}
