// Rust's hash map, B-tree, heap, sort and string formatting: generic code, heavily inlined.
use std::collections::{BTreeMap, BinaryHeap, HashMap};

fn main() {
    let mut state: u64 = 7;
    let mut next = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state >> 33
    };
    let mut checksum = 0u64;
    for _ in 0..16 {
        let mut words: HashMap<String, u64> = HashMap::new();
        let mut tree = BTreeMap::new();
        let mut heap = BinaryHeap::new();
        for _ in 0..200_000 {
            *words.entry(format!("w{:x}", next() % 20_000)).or_default() += 1;
            *tree.entry(next() % 30_000).or_insert(0u64) += 1;
            heap.push(next());
            if heap.len() > 5_000 {
                checksum ^= heap.pop().unwrap();
            }
        }
        let mut ranked: Vec<_> = words.into_iter().map(|(word, count)| (count, word)).collect();
        ranked.sort();
        checksum += ranked.last().unwrap().0 + tree.range(100..9_000).map(|(_, n)| n).sum::<u64>();
    }
    println!("{checksum}");
}
