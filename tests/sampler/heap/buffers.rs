// Allocates 1 GiB that it drops, and 1 GiB that it forgets.
#[inline(never)]
fn scratch() -> Vec<u8> {
    Vec::with_capacity(4096)
}

#[inline(never)]
fn forgotten() -> Vec<u8> {
    Vec::with_capacity(1 << 17)
}

fn main() {
    for _ in 0..1 << 18 {
        drop(scratch());
    }
    for _ in 0..1 << 13 {
        std::mem::forget(forgotten());
    }
}
