// A tenth of the cost is in checksum(), which is inlined, and most of that in the library's
// iterators and arithmetic. The tests raise either constant.
const CHECKSUM_LENGTH: usize = 100;
const CHECKSUM_CALLS: u32 = 1000;

#[inline(always)]
fn checksum(words: &[u32], mut seed: u32) -> u32 {
    for word in words.iter().take(black_box(CHECKSUM_LENGTH)) {
        seed = black_box(seed.wrapping_mul(31).wrapping_add(*word));
    }
    seed
}

#[inline(never)]
fn handle(words: &[u32], mut seed: u32) -> u32 {
    for i in 0..black_box(CHECKSUM_CALLS) {
        seed = seed.wrapping_add(checksum(words, seed ^ i));
    }
    for i in 0..1000000 {
        seed = (seed ^ words[seed as usize % 256]).wrapping_mul(2654435761).wrapping_add(i);
    }
    seed
}

fn main() {
    let words: Vec<u32> = (0..256).collect();
    println!("{}", handle(black_box(&words), 1) == 1);
}

// As std::hint::black_box, which Debian 12's compiler lacks.
#[inline(always)]
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}
