// Nearly all the cost is one line that copies strings.
#[inline(always)]
fn copy_tags(tags: &[String]) -> Vec<String> {
    tags.to_vec() // the costly line
}

fn main() {
    let tags = vec!["x".repeat(40); 10];
    let mut copies = Vec::new();
    for _ in 0..2000 {
        copies.push(copy_tags(&tags));
    }
    println!("{}", copies.len());
    std::mem::forget(copies);
}
