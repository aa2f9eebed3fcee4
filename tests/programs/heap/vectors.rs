// Vectors that grow, boxes, and one block that is never freed.
use std::collections::BTreeMap;

#[inline(never)]
fn squares(count: u64) -> Vec<u64> {
    (0..count).filter(|n| n % 3 != 0).map(|n| n * n).collect()
}

fn main() {
    let mut table = BTreeMap::new();
    for count in 1..300 {
        table.insert(count % 100, Box::new(squares(count * 10)));
    }
    let zeros = vec![0u8; 5000 + table.len()];
    let leaked = zeros.leak();
    println!("{}", leaked.len() + unsafe { std::ptr::read_volatile(&leaked[0]) } as usize);
}
