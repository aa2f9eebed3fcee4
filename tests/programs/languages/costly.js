// costly() is the hot spot. modest() spends its time in the runtime's library.
function costly(n) {
  let total = 0;
  for (let i = 0; i < n; i++) total = (total + i * i) % 1000003;
  return total;
}

function modest() {
  return JSON.parse(JSON.stringify(Array.from({ length: 20000 }, (_, a) => ({ a })))).length;
}

function outer() {
  let total = modest();
  for (let i = 0; i < 100; i++) total += costly(200000);
  return total;
}

console.log(outer());
