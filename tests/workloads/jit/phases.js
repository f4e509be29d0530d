// Two phases of equal CPU time. The code of the first is collected, and the second's takes its place.
function run(name) {
  const hot = new Function(
    `return function ${name}(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }`)();
  for (const start = process.cpuUsage(); process.cpuUsage(start).user < 30000;) hot(200000);
}

function steady(count) {
  let x = 0;
  for (let i = 0; i < count; i++) x = (x * 31 + i) | 0; // the line in steady
  return x;
}

for (let i = 0; i < 15; i++) run(`first${i}`);
for (let i = 0; i < 3; i++) globalThis.gc?.();
for (let i = 0; i < 15; i++) run(`second${i}`);
for (let i = 0; i < 100; i++) steady(1000000);
console.log(process.pid);
