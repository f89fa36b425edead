// Loops of every kind, with how each should run.

export const i = "for (let i = 0; i < n; i++)";
export const j = "for (let j = 0; j < m; j++)";
const k = "for (let k = 0; k < p; k++)";
export const all = "for (let i = 0; i < a.length; i++)";

/**
 * Each case gives how its loops run, by their first letters (parallel, reduction, scan, scatter as `x`, sequential as
 * `-`), then the axes of each launch for usual arguments (`s` for a sequential stage), then its code.
 */
export const CASES = {
  "once wrong": {
    "equal stores in two branches, to rows that may be short": [
      "p",
      "",
      `${i} if (i === shift - 1) grid[i][i] = 1; else grid[i][i] = 2;`,
    ],
    "a running sum stored by an inner counter": [
      "--",
      "s",
      `let s = 0; ${j} for (let i = j; i < n; i += m) { if (keys[i] < 1) break; s += keys[i]; counts[i] = s; }`,
    ],
    "a search for the greatest with an `else`": [
      "-",
      "s",
      `let best = 0, misses = 0; ${i} { if (a[i] > a[best]) best = i; else misses++; } return best + 100 * misses;`,
    ],
    "a cursor that each iteration starts afresh": [
      "-s",
      "",
      `let s = 0; ${i} { let at = 0; s += keys[i]; ${j} if (a[j] > 0) { counts[at] = counts[at] * 3 + s; at++; } }`,
    ],
    "a running sum in bytes, of large terms": [
      "s",
      "",
      "for (let i = 1; i < keys.length; i++) bytes[i] = bytes[i - 1] + (keys[i] * 2 ** 48 + 1);",
    ],
  },
  "values that may be NaN, and seem to cancel": {
    "in a test": ["-", "s", `${i} { if (keys[i + 4495] >= keys[i + 4495]) continue; a[i + 1] = a[i] + 1; }`],
    "in a bound": ["-", "s", `${i} { if (keys[i + 4495] + i > keys[i + 4495]) continue; a[i + 1] = a[i] + 1; }`],
    "in a loop that counts for an index": [
      "-p",
      "",
      `${i} { const at = keys[i + 4495]; let c = 0; for (let e = at; e < at + m; e++) b[i * m + c++] = i; }`,
    ],
    "on the host": ["r", "", "const at = keys[4500]; let s = 0; for (let e = at; e < at + m; e++) s++; return s;"],
    "on the host, in a test": [
      "p",
      "",
      `const at = keys[4500]; ${i} { if (at + i > at) continue; a[i + 1] = a[i] + 1; }`,
    ],
    "on the host, in two tests": [
      "p",
      "",
      `const at = keys[4500]; ${all} { if (i < at || i > at) continue; counts[0] = counts[0] * 3 + i; }`,
    ],
    "on the host, in the length of some points' loops": [
      "pp",
      "",
      `const at = keys[4500]; ${i} { const end = keys[i] > 3 ? at : m; for (let e = 0; e < end; e++) b[e * n + i] = 7; }`,
    ],
    "in a loop's length": [
      "pp",
      "",
      `${i} { const at = keys[i + 4495]; for (let e = at; e < at + 40; e += 2) b[i] = 1; }`,
    ],
    "in an axis's length": [
      "pp",
      "",
      `${i} { const at = keys[i + 4495]; for (let e = at; e < at + m; e++) b[i * m + e - at] = 1; }`,
    ],
    "in the length of a loop that stores a constant": [
      "pp",
      "",
      `${i} { const at = keys[i + 4495]; for (let e = at; e < at + m; e++) b[i] = 1; }`,
    ],
    "in the length of a loop that fills scratch": [
      "--",
      "",
      `const t = new Float64Array(1); ${i} { const at = keys[i + 4495]; for (let e = at; e < at + 2; e++) t[0] = i; b[i] = t[0]; }`,
    ],
  },
  "updates by way of a constant": {
    "the old value": ["x", "1", `${i} { const old = counts[keys[i]]; counts[keys[i]] = old + 1; }`],
    "the new value": ["x", "1", "keys.forEach((key) => ++counts[key]);"],
    "a maximum": ["x", "1", `${i} { const old = b[keys[i]]; if (a[i] > old) b[keys[i]] = a[i]; }`],
    "a default for a missing element": [
      "x",
      "1",
      `${i} { const at = keys[i] - 1; counts[at] = (counts[at] ?? 0) + 1; }`,
    ],
    "a default for zero": ["x", "1", `${i} counts[keys[i]] = (counts[keys[i]] || 0) + 1;`],
    "a default for NaN": ["-", "s", `${i} b[keys[i]] = (b[keys[i]] || 0) + a[i - 1];`],
    "an old value that is used again": [
      "-",
      "s",
      `${i} { const old = counts[keys[i]]; counts[keys[i]] = old + 1; b[i] = old; }`,
    ],
    "an old value that is returned": ["", "", "const old = counts[1]; counts[1] = old + 1; return old;"],
  },
  "columns that come from data": {
    "a label in each row": ["pp", "", `${i} { ${j} b[i * m + j] = a[i * m + j]; b[i * m + keys[i]] -= 1; }`],
    "a label of one byte": ["p", "", `${i} { b[i * 300 + bytes[i]] = i; b[i * 300 + bytes[i + 1]] *= 2; }`],
    "a label in the row before": ["-", "s", `${i} b[i * m + keys[i]] = b[(i - 1) * m + keys[i + 1]] + 1;`],
  },
  "two counters that meet": {
    "at a known place": [
      "p",
      "1",
      "for (let i = 0, j = 99; i < j; i++, j--) { const t = a[i]; a[i] = a[j]; a[j] = t; }",
    ],
  },
  "planes that are updated": {
    "a convolution's gradient": [
      "xxx--",
      "",
      `${i} ${j} ${k} for (let u = 0; u < 2; u++) for (let v = 0; v < 2; v++) b[(k * 30 + i + u) * 14 + j + v] += a[i * m + j];`,
    ],
  },
  "neighbouring loops": {
    "a chain of maps": ["ppp", "1", `${i} b[i] = a[i] + 1; ${i} c[i] = b[i] * 2; ${i} a[i] += c[i];`],
    "lengths that are equal": ["pp", "1", `${all} b[i] = a[i] + 1; for (let e = 0; e < b.length; e++) c[e] = b[e];`],
    "a length that isn't the size": ["pp", "11", `${all} b[i] = a[i] + 1; ${i} c[i] = b[i];`],
    "two dimensions": [
      "pppp",
      "2",
      `${i} ${j} b[i * m + j] = a[i * m + j + 1]; ${i} { const row = i * m; ${j} c[row + j] += b[row + j]; }`,
    ],
    "a map and its sum": ["pr", "10", `${all} a[i] -= b[i]; let s = 0; ${all} s += a[i] * a[i]; return s;`],
    "two reductions": [
      "rr",
      "10",
      `let s = 0; ${all} s += a[i]; let top = 0; ${all} top = Math.max(top, a[i]); return s + top;`,
    ],
    "a sum that the next loop needs": ["rp", "101", `let s = 0; ${all} s += a[i]; ${all} a[i] *= s;`],
    "a variable that the next loop changes": [
      "pr",
      "110",
      `let s = shift; ${all} a[i] *= s; ${all} s += a[i]; return s;`,
    ],
    "a neighbour's new value": ["pp", "11", `${i} b[i] = a[i]; ${i} c[i] = b[i + 1];`],
    "a neighbour's old value": ["pp", "11", `${i} b[i] = a[i + 1]; ${i} a[i] = b[i];`],
    "a neighbour in the row": [
      "pppp",
      "22",
      `${i} ${j} b[i * 16 + j] += 1; ${i} ${j} c[i * m + j] = b[i * 16 + j + 1];`,
    ],
    "a load between them": ["pp", "101", `${i} b[i] += 1; const last = b[1]; ${i} c[i] = b[i] * last;`],
    "two of three": ["ppp", "11", `${i} b[i] = a[i]; ${i} c[i] = b[i] + 1; ${i} a[i] = c[i + 1];`],
    "a product and a map": ["prp", "11", `${i} { let s = 0; ${j} s += a[i * m + j]; b[i] = s; } ${i} c[i] = b[i];`],
    "an array that would be uploaded": [
      "p-p",
      "11",
      `${i} for (let d = 0; d < 2; d++) b[2 * i + d] = d; ${i} c[i] = b[2 * i + 1];`,
    ],
  },
  "independent loops": {
    map: ["p", "1", `${all} b[i] = a[i] * 2;`],
    descending: ["p", "1", "for (let i = n; i >= 1; i -= 2) a[i] = i;"],
    "a step from the arguments": ["p", "1", "for (let i = 1; i <= n; i += shift) a[i] += 1;"],
    "a negative stride": ["p", "1", `const inc = 1 - shift; ${i} b[40 + i * inc] += a[i];`],
    "a fractional end": ["p", "1", "for (let i = 0; i < n / 2; i++) a[i] = i;"],
    "interleaved outputs": ["p", "1", `${i} { b[2 * i] = a[i]; b[2 * i + 1] = b[2 * i] + 1; }`],
    "outputs side by side": ["p", "1", `${i} { b[i] = a[i]; b[n + i] = 1; b[2 * n + i] = 2; }`],
    stencil: [
      "pp",
      "2",
      "for (let i = 1; i < n - 1; i++) for (let j = 1; j < m - 1; j++) b[i * m + j] = a[i * m + j - 1] + a[(i + 1) * m + j];",
    ],
    "three dimensions": ["ppp", "3", `${i} ${j} ${k} a[(i * m + j) * p + k] += i - k;`],
    channels: ["pp-", "2", `${i} ${j} for (let d = 0; d < 4; d++) bytes[4 * (i * m + j) + d] += d;`],
    "a shifted index": ["pp", "2", `${i} ${j} { const at = (i * m + j) << 2; bytes[at] = bytes[at + 1]; }`],
    "a constant stride": ["pp", "2", `${i} ${j} a[i * 16 + j] = i;`],
    "four dimensions with derived sizes": [
      "pppp",
      "4",
      `const high = n - shift + 1, wide = m - shift + 1; for (let t = 0; t < shift; t++) ${k} for (let y = 0; y < high; y++) for (let x = 0; x < wide; x++) b[((t * p + k) * high + y) * wide + x] = a[y * m + x];`,
    ],
    "every other row": [
      "pp",
      "2",
      "for (let y = 0; y < n; y += 2) for (let x = 0; x < m; x += 2) b[(y >> 1) * (m / 2) + x / 2] = a[y * m + x];",
    ],
    rotation: ["p", "1", `${i} b[(i + shift) % n] = a[(i + n - 1) % n];`],
    "one colour of a chessboard": [
      "pp",
      "2",
      "for (let i = 1; i < n; i++) for (let j = 1; j < m - 1; j++) if ((i + j) % 2 === shift - 2) a[i * m + j] = a[i * m + j + 1] + a[(i - 1) * m + j];",
    ],
    segments: [
      "spp",
      "01101",
      `${i} counts[i + 1] = counts[i] + keys[i]; ${i} for (let e = counts[i]; e < counts[i + 1]; e++) a[e] *= i;`,
    ],
    "a padded row": ["pp", "2", `${i} for (let j = 0; j <= m; j++) a[i * (m + 1) + j] *= 2;`],
    "unrelated strides": ["pp", "2", `const across = a.length >> 5; ${i} ${j} a[i * across + j * shift] += 1;`],
    "mirrored rows": [
      "pp",
      "2",
      `${i} for (let j = 0; j < Math.floor(m / 2); j++) { const t = a[i * m + j]; a[i * m + j] = a[i * m + m - 1 - j]; a[i * m + m - 1 - j] = t; }`,
    ],
    "reversal in place": [
      "p",
      "1",
      "for (let i = 0; i < n >> 1; i++) { const t = a[i]; a[i] = a[n - 1 - i]; a[n - 1 - i] = t; }",
    ],
    "transposition in place": [
      "pp",
      "2",
      `${i} for (let j = i + 1; j < n; j++) { const t = a[i * n + j]; a[i * n + j] = a[j * n + i]; a[j * n + i] = t; }`,
    ],
    tiles: [
      "pp",
      "2",
      "for (let t = 0; t < n; t += shift) for (let i = t; i < Math.min(t + shift, n); i++) a[i] += t;",
    ],
    "a shift past the loop": ["p", "1", `const far = shift * 100; ${i} a[i + far] = a[i];`],
    "counters that meet": ["p", "1", "for (let i = 0, j = n - 1; i < j; i++, j--) [a[i], a[j]] = [a[j], a[i]];"],
    "two ends": ["p", "1", "for (let i = 0; i < n && i < m; i++) a[i] += i;"],
    "a step in the test": ["p", "1", "let i = -1; while (++i < n) b[i] = a[i] + i;"],
    "a test at the end": ["p", "1", "let i = 0; do { a[i] += i; } while (++i < n); return i;"],
    "a test that breaks": ["p", "1", "for (let i = 0; ; i++) { if (i >= n) break; a[i] += i; }"],
    "an end that is met exactly": ["p", "1", "for (let i = 0; i !== 2 * a.length; i += 2) b[i] += i;"],
    "a counter taken apart": ["p", "2", "for (let t = 0; t < n * m; t++) b[(t % m) * n + Math.floor(t / m)] = a[t];"],
    "a counter put together again": ["p", "2", "for (let t = 0; t < n * m; t++) a[((t / m) | 0) * m + (t % m)] *= t;"],
    "rows as views": [
      "pp",
      "",
      `${i} { const row = a.subarray(i * m, (i + 1) * m); for (let j = 0; j < row.length; j++) row[j] += i; }`,
    ],
    "a guard": ["pp", "2", `${i} { if (keys[i] > 3) continue; ${j} a[i * m + j] = i; }`],
    "a counter of its own": ["pp", "2", `let at = shift; ${i} ${j} { a[at++] = i; a[at++] = j; } return at;`],
    marks: ["p", "1", `${all} bytes[keys[i]] = 1;`],
    rows: [
      "pp",
      "2",
      "for (let i = 0; i < rows.length; i++) for (let j = 0; j < rows[i].length; j++) rows[i][j] += j;",
    ],
    "sparse rows": ["pr", "1", `${i} for (let e = keys[i]; e < keys[i] + counts[i]; e++) b[i] += a[e];`],
    "a promise": ["x", "1", `// #pragma homp independent\n${i} a[(i * 13) % 1009] += 1;`],
    "a tree of sums": [
      "-p",
      "1111",
      "for (let gap = 1; gap < n; gap *= 2) for (let i = 0; i + gap < n; i += 2 * gap) a[i] += a[i + gap];",
    ],
    butterflies: [
      "-pp",
      "2222",
      "for (let size = 2; size <= 16; size *= 2) { const half = size / 2; for (let s = 0; s < 16; s += size) for (let j = s; j < s + half; j++) { const t = a[j + half]; a[j + half] = a[j] - t; a[j] += t; } }",
    ],
  },
  "reordered loops": {
    "i-j-k": [
      "ppr",
      "2",
      `${i} ${j} { c[i * m + j] = 0; ${k} c[i * m + j] += a[i * p + k] * b[k * m + j]; c[i * m + j] *= 2; }`,
    ],
    "i-k-j": [
      "pprp",
      "22",
      `${i} { ${j} c[i * m + j] *= 2; ${k} { const x = a[i * p + k]; ${j} c[i * m + j] += x * b[k * m + j]; } }`,
    ],
    "tiled for the cache": [
      "prpprp",
      "2",
      "for (let y = 0; y < n; y += shift) for (let z = 0; z < p; z += shift) for (let x = 0; x < m; x += shift) { const last = Math.min(m, x + shift); for (let i = y; i < Math.min(y + shift, n); i++) for (let k = z; k < z + shift && k < p; k++) { const f = a[i * p + k]; for (let j = x; j < last; j++) c[i * m + j] += f * b[k * m + j]; } }",
    ],
    "tiles whose order shows": [
      "----",
      "s",
      "for (let y = 0; y < n; y += 4) for (let x = 0; x < m; x += 4) for (let i = y; i < Math.min(y + 4, n); i++) for (let j = x; j < Math.min(x + 4, m); j++) c[0] = a[i * m + j] - c[0] * (j & 1);",
    ],
    "k-i-j": ["rpp", "2", `${k} ${i} ${j} c[i * m + j] += a[i * p + k] * b[k * m + j];`],
    "a product of rows": [
      "prp",
      "2",
      "for (let i = 0; i < rows.length; i++) for (let k = 0; k < rows.length; k++) for (let j = 0; j < rows[0].length; j++) grid[i][j] += rows[i][k] * rows[k][j];",
    ],
    triangular: ["prp", "2", `${i} ${k} for (let j = 0; j <= i; j++) c[i * n + j] += a[i * p + k] * a[j * p + k];`],
    "column sums": ["rp", "1", `${i} ${j} b[j] += a[i * m + j];`],
    "a recurrence down columns": [
      "-p",
      "1",
      `for (let i = 1; i < n; i++) ${j} a[i * m + j] -= 2 * a[(i - 1) * m + j];`,
    ],
    "both products": [
      "rr",
      "11",
      `${i} { let dot = 0; ${j} { b[j] += a[i * m + j]; dot += a[i * m + j]; } c[i] = dot; }`,
    ],
    "a scalar between loops": [
      "rrp",
      "11",
      `${i} { let dot = 0; ${j} dot += a[i * m + j]; ${j} b[j] += dot * a[i * m + j]; }`,
    ],
    "half a recurrence": ["p", "s1", "for (let i = 1; i < n; i++) { a[i] = b[i] - a[i - 1] * 2; c[i] = a[i] * 2; }"],
    knapsack: [
      "-p",
      "111",
      `for (let t = 1; t <= shift; t++) ${j} if (j >= keys[t]) a[t * m + j] = a[(t - 1) * m + j - keys[t]] + 1;`,
    ],
    "time steps": [
      "-pp",
      "111111",
      "for (let t = 0; t < shift; t++) { for (let i = 1; i < n; i++) b[i] = a[i - 1] + a[i]; for (let i = 1; i < n; i++) a[i] = b[i] - b[i + 1]; }",
    ],
    "elimination around a pivot row": [
      "-pp",
      "111",
      `for (let k = 0; k < shift; k++) ${i} { if (i === k) continue; const f = a[i * m + k]; ${j} a[i * m + j] -= f * a[k * m + j]; }`,
    ],
    "shortest paths": [
      "-pp",
      "222",
      `for (let k = 0; k < shift; k++) ${i} for (let j = 0; j < n; j++) { const via = keys[i * n + k] + keys[k * n + j]; if (via < keys[i * n + j]) keys[i * n + j] = via; }`,
    ],
    "shortest paths, with their next steps": [
      "-pp",
      "222",
      `for (let k = 0; k < shift; k++) ${i} for (let j = 0; j < n; j++) { const via = keys[i * n + k] + keys[k * n + j]; if (via < keys[i * n + j]) { keys[i * n + j] = via; counts[i * n + j] = counts[i * n + k]; } }`,
    ],
    "a transitive closure": [
      "-pp",
      "222",
      `for (let k = 0; k < shift; k++) ${i} for (let j = 0; j < n; j++) keys[i * n + j] |= keys[i * n + k] & keys[k * n + j];`,
    ],
    "a triangular solve": [
      "pr",
      "10",
      `${i} { b[i] = c[i]; for (let j = 0; j < i; j++) b[i] -= a[i * n + j] * b[j]; }`,
    ],
  },
  reductions: {
    several: [
      "r",
      "10",
      `let sum = 5, low = 9, odd = 0; ${all} { sum -= a[i]; low = Math.min(low, a[i]); if (keys[i] > 2) odd ^= keys[i]; } return [sum, low, odd];`,
    ],
    logical: [
      "r",
      "10",
      `let every = true, some = false; ${all} { every &&= a[i] < 5; some = some || a[i] > 9; } return [every, some];`,
    ],
    "first largest": [
      "r",
      "10",
      `let best = -9, where = -1; ${all} if (a[i] > best) { best = a[i]; where = i; } return where;`,
    ],
    "last smallest, backwards": [
      "r",
      "10",
      "let best = 9, where = -1; for (let i = a.length - 1; i >= 0; i--) if (keys[i] > 1 && best >= a[i]) { where = i; best = a[i]; } return [best, where];",
    ],
    "by position": [
      "r",
      "010",
      `let where = 0; ${all} { const x = Math.abs(a[i]); if (x > Math.abs(a[where])) where = i; } return where;`,
    ],
    "over two loops": [
      "rr",
      "110",
      `let best = -9, y = 0, x = 0; ${i} ${j} if (a[i * m + j] > best) { best = a[i * m + j]; y = i; x = j; } return [y, x];`,
    ],
    "last value": [
      "r",
      "10",
      `let last = -1, square = 0; ${all} { square = a[i] * a[i]; b[i] = square; if (square > 20) last = i; } return [last, square];`,
    ],
    "into an element": ["r", "010", `${all} b[shift] += a[i];`],
    "used by the next loop": ["rp", "101", `let sum = 0; ${all} sum += a[i]; ${all} a[i] -= sum;`],
    "within rows": [
      "prp",
      "1",
      `${i} { let top = -9; ${j} top = a[i * m + j] > top ? a[i * m + j] : top; ${j} a[i * m + j] -= top; }`,
    ],
    "until it settles": [
      "-r",
      "0101010",
      `let rounds = 0, excess = 1; while (excess > 0 && rounds < 3) { excess = 0; ${i} { a[i] -= 1; excess += Math.abs(a[i]); } rounds++; } return rounds;`,
    ],
    "a product of integers": ["r", "10", `let product = 1; ${i} product *= keys[i] + 1; return product;`],
    "a product too large to regroup": [
      "r",
      "10s",
      `let product = 1; ${all} if (i < 40) product *= keys[i] + 3; return product;`,
    ],
    "extremes with an else": [
      "s",
      "",
      `let low = a[0], high = a[0], at = 0; ${all} if (a[i] < low) low = a[i]; else if (a[i] > high) { high = a[i]; at = i; } return [low, high, at];`,
    ],
    "a checksum that wraps": [
      "r",
      "",
      `let sum = 7; ${all} sum = (sum + Math.imul(keys[i], -1640531535)) >>> 0; return sum;`,
    ],
    "wrapping sums": [
      "r",
      "10",
      `let s = 7, u = 0xfffffff0, low = 0; ${all} { s = (s + keys[i] * 0x3fffffff) | 0; if (i > 2) u = (u - (bytes[i] << 24)) >>> 0; low = (low + bytes[i] + 1) & 0xfff; } return [s, u, low];`,
    ],
    "a checksum from a seed": ["r", "10", `let h = -shift; ${all} h = (h + keys[i] * counts[i] * i) >>> 0; return h;`],
    "a checksum of each row": ["pr", "1", `${i} { let h = 0; ${j} h = (h + bytes[i * m + j]) & 255; b[i] = h; }`],
    "a wrapping sum of fractions": ["-", "s", `let s = 0; ${all} s = (s + a[i] / 2) | 0; return s;`],
    "a product of bytes": ["prp", "2", `${i} ${k} ${j} bytes[i * m + j] += (keys[i * p + k] & 7) * counts[k * m + j];`],
    "a product of integer matrices": [
      "ppr",
      "102",
      `${i} ${j} ${k} counts[i * m + j] += keys[i * p + k] * keys[k * m + j];`,
    ],
    "a maximum by choice": ["r", "010", `let top = a[0]; ${all} top = top > a[i] ? top : a[i]; return top;`],
    "the largest in each bin": ["x", "1", `${all} if (a[i] > b[keys[i]]) b[keys[i]] = a[i];`],
    "bits that may stay untouched": ["r", "10", `let mask = 0xffffffff; ${i} if (i > 8) mask &= keys[i]; return mask;`],
    search: ["r", "100", `${all} if (a[i] > 4 && i > n) return i; return -1;`],
    "bits from outside an array": ["x", "1", `${all} counts[keys[i]] |= keys[i + 5] * 1.5;`],
    histogram: ["x", "1", `${all} { counts[keys[i]]++; b[keys[i]] -= a[i]; }`],
    "a histogram per row": ["xx", "2", `${i} ${j} counts[i * p + keys[i * m + j]] += 2;`],
    convolution: ["xx", "2", `${i} ${j} c[i + j] += a[i] * b[j];`],
  },
  scans: {
    "running sum": ["s", "11", `let sum = 1; ${all} { sum += a[i]; a[i] = sum; }`],
    "running maximum and its place": [
      "s",
      "1110",
      `let top = -9, where = 0; ${all} { if (a[i] + i % 99 > top) { top = a[i] + i % 99; where = i; } b[i] = top; } return [top, where];`,
    ],
    "in the array": ["s", "0110", "for (let i = 0; i < keys.length - 1; i++) keys[i + 1] = keys[i] + counts[i];"],
    "with a first case": ["s", "0110", `${i} b[i] = (i > 0 ? b[i - 1] : 0) + a[i];`],
    "the largest integer so far": [
      "s",
      "",
      "for (let i = 1; i < keys.length; i++) keys[i] = Math.max(keys[i], keys[i - 1]);",
    ],
    "a running checksum": ["s", "11", `let h = -1; ${all} { b[i] = h; h = (h + (bytes[i] << 23)) >>> 0; }`],
    "forward fill": ["s", "11", `let held = 0; ${all} { if (keys[i] === 0) held = a[i]; b[i] = held; }`],
    compaction: [
      "s",
      "110",
      `let count = 0; ${all} if (a[i] > 0) { b[count++] = a[i]; b[count++] = i; } return count;`,
    ],
    "compaction of records": [
      "s-",
      "11",
      `let count = 0; ${all} if (a[i] > 3) { for (let d = 0; d < 3; d++) b[3 * count + d] = a[i] + d; count++; }`,
    ],
  },
  "local arrays": {
    small: [
      "p-",
      "1",
      `${i} { const t = new Float64Array(4); for (let d = 0; d < 6; d++) t[keys[i + d]] += 1; b[i] = t[1] + t[keys[i]]; }`,
    ],
    "sized at the call": [
      "p-r",
      "1",
      `${i} { const t = new Float64Array(m + i); ${j} t[keys[i + j]] += t[j] + 1; let sum = 0; for (const x of t) sum += x; b[i] = sum; }`,
    ],
    "windows that overlap": [
      "pp-",
      "1",
      `${i} { const t = a.slice(i * p, i * p + m); for (let d = 1; d < t.length; d++) t[d] *= t[d - 1]; b[i] = t[1]; }`,
    ],
    "sized by the data": ["-", "", `${i} { const t = new Float64Array(keys[i] + 1); t[counts[i]] = 1; b[i] = t[0]; }`],
    "shared scratch": [
      "ppprp",
      "2",
      `${i} ${j} { ${k} { c[k] = 0; for (let e = 0; e < p; e++) c[k] += a[(i * m + j) * p + e] * b[e * p + k]; } ${k} a[(i * m + j) * p + k] = c[k]; }`,
    ],
    "scratch with a recurrence": [
      "p-p",
      "1",
      `const t = new Float64Array(m); ${i} { t[0] = a[i]; for (let j = 1; j < m; j++) t[j] = b[j] - 2 * t[j - 1]; ${j} c[i * m + j] = t[m - 1 - j]; }`,
    ],
    "scratch under a guard": [
      "ppr",
      "1",
      `const t = new Float64Array(m); ${i} { if (a[i] < 0) continue; ${j} t[j] = a[i] * j; ${j} b[i] += t[m - 1 - j]; }`,
    ],
    "scratch by promise": [
      "p--",
      "1",
      `const t = new Float64Array(9);\n// #pragma homp independent\n${i} { let top = 0; for (let d = 0; d < 8; d++) if (keys[i + d] > 3) t[top++] = a[i + d]; while (top > 0) b[i] += t[--top]; }`,
    ],
    "scratch that is cleared": [
      "p--",
      "1",
      `const t = new Int32Array(20); ${i} { t.fill(0); ${j} t[keys[i * m + j]] += j; b[i] = t[3]; }`,
    ],
  },
  "dependent loops": {
    recurrence: ["-", "s", "for (let i = 1; i < n; i++) a[i] = b[i] - 2 * a[i - 1];"],
    "last writer": ["-", "s", `${all} b[keys[i]] = i;`],
    "a variable": ["-", "s", `let state = 1; ${all} { state = (state * 5 + keys[i]) % 11; b[i] = state; }`],
    "compaction in place": ["-", "s", `let count = 0; ${all} if (a[i] > 0) a[count++] = a[i]; return count;`],
    "an early exit with effects": [
      "-p",
      "s1",
      `${all} { if (a[i] > 4 && i > 900) return; if (a[i] > 4) break; a[i] = 0; } ${i} b[i] = 1;`,
    ],
    "scratch that carries values": [
      "---",
      "",
      `// #pragma homp independent\n${i} { ${j} c[j] += a[i * m + j] * c[0]; ${j} b[i] -= b[i] * c[j]; }`,
    ],
  },
};
