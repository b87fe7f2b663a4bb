// Coordinate descent on Q′, for box constraints. Usage: node solver.mjs PROBLEMS ANSWERS
import fs from "node:fs";
const [from, to] = process.argv.slice(2), sum = (v, f) => v.reduce((s, x, i) => s + f(x, i), 0);
fs.mkdirSync(to, { recursive: true });
for (const name of fs.readdirSync(from)) {
  const P = JSON.parse(fs.readFileSync(`${from}/${name}`)), f = P.features, c = P.importance;
  const shares = P.membership.map(k => k.map((m, y) => m * P.counts[y] / sum(k, (n, z) => n * P.counts[z])));
  const A = [...c.map((_, y) => c.map((_, z) => +(y == z))), ...shares], B = [...P.class_widths, ...P.group_widths];
  const w = B.map(row => row.map(() => 0)), coef = P.means.map(row => row.map(() => 0));
  const p = c.map((_, y) => P.base ? [...(P.base[y] ?? P.base[0])] : f.map(() => 1));
  const mean = (y, g) => sum(p[y], (q, x) => q * g(f[x])) / sum(p[y], q => q);
  for (let sweep = 0; sweep < 300; sweep++) A.forEach((a, k) => B[k].forEach((width, j) => {
    const r = c.map((_, y) => a[y] && mean(y, x => x[j] - P.means[y][j]));
    const h = sum(a, (s, y) => s && s * s / c[y] * mean(y, x => (x[j] - P.means[y][j]) ** 2));
    if (width == "Inf" || !h) return;
    const free = w[k][j] - sum(a, (s, y) => s * r[y]) / h;
    const step = Math.sign(free) * Math.max(Math.abs(free) - width / h, 0) - w[k][j];
    w[k][j] += step;
    a.forEach((s, y) => { coef[y][j] += s * step / c[y]; p[y] = p[y].map((q, x) => q * Math.exp(s * step / c[y] * (f[x][j] - P.means[y][j]))); });
  }));
  fs.writeFileSync(`${to}/${name}`, JSON.stringify({ coef }));
}
