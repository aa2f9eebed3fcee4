// Traits, iterators, recursion and collections, to compare with Callgrind.
use std::collections::BTreeMap;

trait Shape {
    fn area(&self) -> u64;
}

struct Square(u64);
struct Pair(Box<dyn Shape>, Box<dyn Shape>);

impl Shape for Square {
    fn area(&self) -> u64 {
        self.0 * self.0
    }
}

impl Shape for Pair {
    fn area(&self) -> u64 {
        self.0.area() + self.1.area()
    }
}

fn grow(depth: u32, side: u64) -> Box<dyn Shape> {
    match depth {
        0 => Box::new(Square(side)),
        _ => Box::new(Pair(grow(depth - 1, side + 1), grow(depth - 1, side * 2))),
    }
}

fn main() {
    let mut areas: Vec<u64> = (0..50).map(|side| grow(3, side).area() % 97).collect();
    areas.sort();
    let mut seen = BTreeMap::new();
    for area in areas.iter().filter(|area| *area % 3 != 0) {
        *seen.entry(area % 17).or_insert(0) += 1;
    }
    println!("{:?}", seen);
}
