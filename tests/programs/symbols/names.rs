mod shapes {
    #[inline(always)]
    pub fn wait() {
        std::hint::spin_loop();
    }

    #[inline(never)]
    pub fn rest(turns: usize) {
        for _ in 0..turns {
            wait();
        }
    }
}

fn main() {
    shapes::rest(std::env::args().count());
}
