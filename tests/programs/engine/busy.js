// Optimised code, a worker thread, WebAssembly and a child process.
const { execFileSync } = require("node:child_process");
const { Worker } = require("node:worker_threads");

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const words = Array.from({ length: 100000 }, (_, i) => `w${(i * 7919) % 10007}`).sort();
console.log(fibonacci(28), new Set(words).size, /w(\d+)9$/.test(words.join(" ")));

// (func (export "f") (result i32) (i32.load (i32.const 70000))), with one page of memory
const bytes = "0061736d010000000105016000017f030201000503010001070501016600000a0b01090041f0a2042802000b";
try {
  new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(bytes, "hex"))).exports.f();
} catch (error) {
  console.log(error.message);
}
console.log(execFileSync("echo", ["child"]).toString());
new Worker("console.log(6 * 7)", { eval: true });
