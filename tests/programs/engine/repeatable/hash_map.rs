//! The order of a HashMap, and so the work of sorting its keys, depends on a random seed.
use std::collections::HashMap;

fn main() {
    let map: HashMap<String, usize> = (0..500).map(|n| (format!("key{n}"), n)).collect();
    let mut keys: Vec<&String> = map.keys().collect();
    println!("{}", keys[0]);
    keys.sort();
    println!("{}", keys[0]);
}
